/* A round, from its intro to its verdict, and the count of rounds that makes a match. */
#include "contact.h"
#include "cpu.h"
#include "fighter.h"
#include "input.h"
#include "scenes.h"

enum { LEFT_START = 205, RIGHT_START = 307, ROUND_TIMER = 0x9900 | FRAMES_A_TICK };
enum { INTRO_FRAMES = 70, OVER_FRAMES = 50, VERDICT_FRAMES = 50 };
enum { ROUNDS_TO_WIN = 2, LAST_ROUND = 4 };

void round_begin(u16 number) {
    scene_enter(SCENE_FIGHT);
    GAME->round = number;
    fighter_place(P1, LEFT_START, 0);
    fighter_place(P2, RIGHT_START, 1);
    TIMER = ROUND_TIMER;
}

Fighter *round_winner(void) {
    if (P1->health == P2->health || (P1->health < 0 && P2->health < 0)) return 0;
    return P1->health > P2->health ? P1 : P2;
}

static void move_fighters(u16 first_controls, u16 second_controls) {
    input_read(P1, first_controls);
    input_read(P2, second_controls);
    fighter_tick(P1);
    fighter_tick(P2);
    contact_separate();
}

static u16 controls_of(Fighter *f, u16 pad) {
    return HUMAN(f) ? input_from_pad(f, pad) : cpu_controls(f);
}

static void stop_fighting(Fighter *f) {
    f->status = f->health < 0 ? STATUS_BEATEN : STATUS_ROUND_OVER;
    f->input.wish = NO_MOVE;
    f->input.punch_frames = 0;
    if (f->health >= 0 || f->state == THROWN) return;
    fighter_launch(f, FALLING, ahead(f, -32), -96);
}

static void play(void) {
    u16 time_is_up = scene_count_down();
    fighter_find_side(P1);
    fighter_find_side(P2);
    u16 first_controls = controls_of(P1, GAME->pad[0]);
    move_fighters(first_controls, controls_of(P2, GAME->pad[1]));
    contact_move_shot(P1_SHOT);
    contact_move_shot(P2_SHOT);
    contact_resolve();
    P1->status = fighter_status(P1);
    P2->status = fighter_status(P2);
    if (!time_is_up && P1->health >= 0 && P2->health >= 0) return;
    stop_fighting(P1);
    stop_fighting(P2);
    GAME->sounds |= SOUND_GONG;
    scene_enter_phase(PHASE_OVER);
}

static void wind_down(void) {
    Fighter *winner = round_winner();
    move_fighters(0, 0);
    P1_SHOT->live = P2_SHOT->live = 0;
    if (GAME->phase == PHASE_VERDICT && winner && is_free(winner)) fighter_enter(winner, CHEERING);
}

static void give_verdict(void) {
    Fighter *winner = round_winner();
    if (winner) ROUNDS_WON(winner)++;
    scene_enter_phase(PHASE_VERDICT);
}

static void go_on(void) {
    u16 first = ROUNDS_WON(P1), second = ROUNDS_WON(P2);
    if (first < ROUNDS_TO_WIN && second < ROUNDS_TO_WIN && GAME->round < LAST_ROUND)
        round_begin(GAME->round + 1);
    else
        ladder_end_match(first == second ? 0 : first > second ? P1 : P2);
}

void round_tick(void) {
    switch (GAME->phase) {
    case PHASE_INTRO:
        if (GAME->clock == FIGHT_CALL) GAME->sounds |= SOUND_GONG;
        if (GAME->clock >= INTRO_FRAMES) scene_enter_phase(PHASE_LIVE);
        break;
    case PHASE_LIVE:
        if (pressed_by_humans() & PAD_START) GAME->paused = !GAME->paused;
        if (!GAME->paused) play();
        break;
    case PHASE_OVER:
        wind_down();
        if (GAME->clock >= OVER_FRAMES) give_verdict();
        break;
    default:
        wind_down();
        if (GAME->clock >= VERDICT_FRAMES) go_on();
        break;
    }
}
