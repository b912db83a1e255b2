/* Power-on, the frame's dispatch, and what all scenes share. */
#include "input.h"
#include "scenes.h"

enum { FIRST_SEED = 0x01C3, FIRST_LEVEL = 3, SPARK_FRAMES = 9 };

void game_boot(void) {
    for (u16 i = 0; i < 8; i++) SIGNATURE(i) = "DOJO"[i & 3];
    GENERATOR = FIRST_SEED;
    set_level_index(FIRST_LEVEL - 1);
    input_reset_buttons();
    title_begin();
}

void scene_enter_phase(u16 phase) {
    GAME->phase = phase;
    GAME->clock = 0;
}

void scene_enter(u16 scene) {
    GAME->scene = scene;
    GAME->cursor = GAME->count = GAME->paused = GAME->spark = 0;
    P1_SHOT->live = P2_SHOT->live = 0;
    P1->status = P2->status = STATUS_ABSENT;
    scene_enter_phase(PHASE_INTRO);
}

void scene_clear_stage(void) {
    clear_words(P1, sizeof(Fighter));
    clear_words(P2, sizeof(Fighter));
    ROUNDS_WON(P1) = ROUNDS_WON(P2) = 0;
    TIMER = 0;
}

/* Takes a frame off the timer, and returns whether time is up. */
u16 scene_count_down(void) {
    u16 ticks = TIMER >> 8, frames = TIMER & 0xFF;
    if (!ticks) return 1;
    if (frames > 1) {
        TIMER--;
        return 0;
    }
    ticks -= ticks & 15 ? 1 : 7; /* In BCD, 0x09 follows 0x10. */
    TIMER = ticks << 8 | FRAMES_A_TICK;
    return !ticks;
}

static void note_pad(u16 side, u16 pad) {
    GAME->pressed[side] = pad & ~GAME->pad[side];
    GAME->pad[side] = pad;
}

void game_tick(u16 pad1, u16 pad2) {
    note_pad(0, pad1);
    note_pad(1, pad2);
    GAME->frame++;
    GAME->clock++;
    GAME->sounds = 0;
    if (GAME->spark && ++GAME->spark_age >= SPARK_FRAMES) GAME->spark = SPARK_NONE;
    random_byte(); /* So that when a player acts changes what the CPU does. */
    switch (GAME->scene) {
    case SCENE_TITLE: title_tick(); break;
    case SCENE_SELECT: select_tick(); break;
    case SCENE_VERSUS: versus_tick(); break;
    case SCENE_FIGHT: round_tick(); break;
    case SCENE_BONUS: bonus_tick(); break;
    case SCENE_CONTINUE: continue_tick(); break;
    default: ending_tick(); break;
    }
    HUMAN_MASK = (HUMAN(P1) ? 1 : 0) | (HUMAN(P2) ? 2 : 0);
    P1->health_copy = P1->health;
    P2->health_copy = P2->health;
}
