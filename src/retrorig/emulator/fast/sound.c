/* Silence. A game can read the FM chip's two timers, and nothing else of either sound chip. */
#include "core.h"

typedef void (*Synthesiser)(int *buffer, int samples);
typedef struct {
    uint16_t address;
    uint8_t status;
    uint32_t mode;
    uint8_t latch;
    int32_t a, a_period, a_left, b, b_period, b_left;
} Timers;

enum {
    TIMERS = 0x968,  /* Within ym2612. */
    NEXT_EDGES = 18, /* Within psg, in ints: when each channel's wave next turns. */
};

static Synthesiser synthesiser;

static void run_timers(int *buffer, int samples)
{
    (void)buffer;
    Timers *timers = (Timers *)(core + AT_ym2612 + TIMERS);
    int raises = timers->mode >> 2 & 3;
    if (timers->mode & 1)
        for (timers->a_left -= samples; timers->a_left <= 0; timers->a_left += timers->a_period)
            timers->status |= raises & 1;
    if (timers->mode & 2)
        for (timers->b_left -= samples; timers->b_left <= 0; timers->b_left += timers->b_period)
            timers->status |= raises & 2;
}

void silence(void)
{
    synthesiser = VALUE(Synthesiser, YM_Update);
    VALUE(Synthesiser, YM_Update) = run_timers;
    for (int channel = 0; channel < 4; channel++)
        ARRAY(int, psg)[NEXT_EDGES + channel] = 1 << 30;
}

/* In place of the mixing that ends a frame, this only carries the chips' clocks over. */
void end_silence(void)
{
    uint32_t end = VALUE(uint32_t, mcycles_vdp), period = VALUE(uint32_t, fm_cycles_ratio);
    CALL(psg_end_frame, unsigned)(end);
    CALL(fm_read, unsigned, unsigned)(end, 0); /* A read brings the chip up to date. */
    uint32_t lead = (period - (end - VALUE(uint32_t, fm_cycles_start)) % period) % period;
    VALUE(uint32_t, fm_cycles_start) = VALUE(uint32_t, fm_cycles_count) = lead;
    VALUE(int *, fm_ptr) = ARRAY(int, fm_buffer);
    VALUE(Synthesiser, YM_Update) = synthesiser;
}
