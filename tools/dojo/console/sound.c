#include "sound.h"

#define PSG (*(volatile u8 *)0xC00011)

enum { MELODY, BASS, TONE, NOISE };
enum { SILENT = 15, LONGEST_PERIOD = 1023 };
enum { HISS = 4, CRUNCH = 5, RUMBLE = 6, SLOWEST = 3 }; /* Kinds of noise. */

/* A pitch that slides while it fades. Quietness is in 16ths of the chip's steps of 2 dB. */
typedef struct { u16 period; s16 slide; u16 quietness, fade; } Voice;

/* In the order of the SOUND_ bits. The noise channel's period is its kind. */
static const struct { Voice tone, noise; } effects[] = {
    {{0}, {HISS, 0, 112, 24}},
    {{420, 70, 16, 30}, {CRUNCH, 0, 0, 22}},
    {{90, 4, 48, 40}, {HISS, 0, 64, 56}},
    {{520, -20, 32, 10}, {CRUNCH, 0, 96, 8}},
    {{700, 24, 16, 18}, {RUMBLE, 0, 0, 12}},
    {{762, 0, 0, 4}, {RUMBLE, 0, 64, 10}},
    {{127, -6, 48, 28}, {0}},
};

/* Periods of the notes of a pentatonic scale. A rest lets the last note ring. */
enum {
    __, A2 = 1017, C3 = 855, D3 = 762, E3 = 679, G3 = 571, A3 = 508,
    E4 = 339, G4 = 285, A4 = 254, C5 = 214, D5 = 190, E5 = 170, G5 = 143, A5 = 127
};
static const u16 melody[64] = {
    A4, __, A4, C5, D5, __, E5, __, G5, E5, D5, __, E5, __, __, __,
    D5, __, D5, E5, C5, __, A4, __, G4, A4, C5, G4, E4, __, __, __,
    A4, __, A4, C5, D5, __, E5, __, A5, __, G5, E5, G5, __, __, E5,
    D5, E5, D5, C5, D5, __, G4, __, A4, __, __, E4, A4, __, __, __,
};
static const u16 bass[32] = {
    A2, A3, A2, E3, C3, G3, C3, G3, D3, A3, D3, A3, E3, G3, E3, C3,
    A2, A3, A2, E3, C3, G3, C3, G3, D3, A3, G3, E3, A2, E3, A2, __,
};

static Voice voices[4];
static u16 sounding; /* A bit per channel. */
static u16 tune_frame;

static void set_period(u16 channel, u16 period) {
    PSG = 0x80 | channel << 5 | (period & 15);
    if (channel != NOISE) PSG = period >> 4 & 63;
}

static void set_quietness(u16 channel, u16 steps) { PSG = 0x90 | channel << 5 | steps; }

/* An emulator works out every edge of a wave, even a silent one, so a silent one is made slow. */
static void silence(u16 channel) {
    set_quietness(channel, SILENT);
    set_period(channel, channel == NOISE ? SLOWEST : LONGEST_PERIOD);
    sounding &= ~(1 << channel);
}

static void begin(u16 channel, Voice voice) {
    if (!voice.period) return;
    voices[channel] = voice;
    sounding |= 1 << channel;
    set_period(channel, voice.period);
}

static void advance(u16 channel) {
    Voice *voice = &voices[channel];
    if (voice->quietness >= SILENT * 16) {
        silence(channel);
        return;
    }
    set_quietness(channel, voice->quietness / 16);
    if (voice->slide) set_period(channel, voice->period);
    voice->quietness += voice->fade;
    voice->period += voice->slide;
}

static void play_tune(void) {
    if (tune_frame % 8 == 0) begin(MELODY, (Voice){melody[tune_frame / 8 % 64], 0, 48, 6});
    if (tune_frame % 16 == 0) begin(BASS, (Voice){bass[tune_frame / 16 % 32], 0, 64, 8});
    tune_frame++;
}

void sound_start(void) {
    for (u16 channel = MELODY; channel <= NOISE; channel++) silence(channel);
}

void sound_play(const View *view) {
    u16 scene = view->scene;
    if (scene == SCENE_TITLE || scene == SCENE_SELECT || scene == SCENE_ENDING) play_tune();
    else tune_frame = 0;

    for (u16 i = 0, bits = view->sounds & (SOUND_MENU * 2 - 1); bits; i++, bits >>= 1) {
        if (!(bits & 1)) continue;
        begin(TONE, effects[i].tone);
        begin(NOISE, effects[i].noise);
    }
    for (u16 channel = MELODY; sounding >> channel; channel++)
        if (sounding >> channel & 1) advance(channel);
}
