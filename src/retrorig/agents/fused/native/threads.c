/* Runs a program's tasks, in order, on the calling thread and its helpers. Idle threads sleep. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "program.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Task *tasks;
    const Call *calls;
    const Matrix *operands;
    int count, taken, done; /* The first `done` tasks are all done. */
    int helpers, numbered, closing;
    pthread_t threads[];
} Team;

static void run_task(const Team *team, const Task *task, int thread) {
#ifdef __x86_64__
    /* Adam's averages for idle units decay into denormals, on which a CPU is many times slower. */
    unsigned modes = _mm_getcsr();
    _mm_setcsr(0x9FC0);
#endif
    for (int i = 0; i < task->calls; i++) {
        const Call *call = &team->calls[task->first_call + i];
        for (int repeat = 0; repeat < call->repeats; repeat++) {
            Matrix own[MOST_OPERANDS];
            for (int j = 0; j < call->operands; j++) {
                own[j] = team->operands[call->first_operand + j];
                if (own[j].data)
                    own[j].data += thread * own[j].thread_step + repeat * own[j].repeat_step;
            }
            call->kernel(own, call->flags);
        }
    }
#ifdef __x86_64__
    _mm_setcsr(modes);
#endif
}

/* Do the next task, or sleep until something changes. The lock is held before and after. */
static void work_or_sleep(Team *team, int thread) {
    if (team->taken == team->count || team->tasks[team->taken].after > team->done) {
        pthread_cond_wait(&team->changed, &team->lock);
        return;
    }
    Task *task = &team->tasks[team->taken++];
    pthread_mutex_unlock(&team->lock);
    run_task(team, task, thread);
    pthread_mutex_lock(&team->lock);
    task->done = 1;
    while (team->done < team->count && team->tasks[team->done].done) team->done++;
    int open = team->taken < team->count && team->tasks[team->taken].after <= team->done;
    if (open || (thread && team->done == team->count)) pthread_cond_broadcast(&team->changed);
}

static void *help(void *argument) {
    Team *team = argument;
    pthread_mutex_lock(&team->lock);
    int thread = ++team->numbered;
    while (!team->closing) work_or_sleep(team, thread);
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* A helper that cannot be started is done without: the results are the same. */
Team *open_team(int threads) {
    Team *team = calloc(1, sizeof(Team) + threads * sizeof(pthread_t));
    if (!team) return NULL;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->changed, NULL);
    sigset_t all, before; /* Signals are for Python's threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 1; i < threads; i++)
        team->helpers += !pthread_create(&team->threads[team->helpers], NULL, help, team);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return team;
}

void close_team(Team *team) {
    pthread_mutex_lock(&team->lock);
    team->closing = 1;
    pthread_cond_broadcast(&team->changed);
    pthread_mutex_unlock(&team->lock);
    for (int i = 0; i < team->helpers; i++) pthread_join(team->threads[i], NULL);
    pthread_cond_destroy(&team->changed);
    pthread_mutex_destroy(&team->lock);
    free(team);
}

void run_program(Team *team, Task *tasks, int count, const Call *calls, const Matrix *operands) {
    pthread_mutex_lock(&team->lock);
    for (int i = 0; i < count; i++) tasks[i].done = 0;
    team->tasks = tasks;
    team->calls = calls;
    team->operands = operands;
    team->count = count;
    team->taken = team->done = 0;
    pthread_cond_broadcast(&team->changed);
    while (team->done < count) work_or_sleep(team, 0);
    pthread_mutex_unlock(&team->lock);
}
