/* The scenes: each has a way in, and a function that plays one frame of it. */
#ifndef SCENES_H
#define SCENES_H

#include "ram.h"

enum Phase { PHASE_INTRO, PHASE_LIVE, PHASE_OVER, PHASE_VERDICT };
enum { FIGHT_CALL = 42 }; /* The frame of the intro on which the round's number gives way. */

void scene_enter(u16 scene);
void scene_enter_phase(u16 phase);
void scene_clear_stage(void);
u16 scene_count_down(void);

void title_begin(void);
void title_tick(void);
void select_tick(void);

void ladder_begin_match(void);
void ladder_end_match(const Fighter *winner);
void versus_tick(void);
void continue_tick(void);
void ending_tick(void);

void round_begin(u16 number);
void round_tick(void);
Fighter *round_winner(void); /* Null for a draw. */

void bonus_begin(void);
void bonus_tick(void);

/* The human of a one-player game. */
static inline Fighter *lone_player(void) { return HUMAN(P2) && !HUMAN(P1) ? P2 : P1; }
static inline u16 two_players(void) { return HUMAN(P1) && HUMAN(P2); }
static inline u16 pressed_by_humans(void) {
    return (HUMAN(P1) ? GAME->pressed[0] : 0) | (HUMAN(P2) ? GAME->pressed[1] : 0);
}

#endif
