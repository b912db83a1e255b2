/* One fighter's body: what it does with its wishes, and how it moves. */
#ifndef FIGHTER_H
#define FIGHTER_H

#include "moves.h"
#include "ram.h"

enum State {
    STANDING, WALKING, GUARDING, /* Free to act. */
    TAKING_OFF, JUMPING, LANDING, ATTACKING, BLOCKING, REELING,
    FALLING, THROWN, FLOORED, CHEERING /* Out of reach. */
};

enum { HALF_WIDTH = 14, THROW_RANGE = 40, GRAVITY = 7 };

void fighter_place(Fighter *f, s16 x, u16 on_right);
void fighter_enter(Fighter *f, u16 state);
void fighter_launch(Fighter *f, u16 state, s16 vx, s16 vy);
void fighter_find_side(Fighter *f);
void fighter_tick(Fighter *f);
u16 fighter_status(const Fighter *f);
u16 fighter_threatens(const Fighter *f);
u16 fighter_can_be_thrown(const Fighter *f);

static inline u16 is_free(const Fighter *f) { return f->state <= GUARDING; }
static inline u16 in_air(const Fighter *f) { return f->y < GROUND || f->vy < 0; }
static inline s16 ahead(const Fighter *f, s16 amount) { return f->faces_left ? -amount : amount; }
static inline s16 gap(s16 a, s16 b) { return a > b ? a - b : b - a; }
static inline s16 distance(void) { return gap(P1->x, P2->x); }
static inline const Move *move_of(const Fighter *f) { return &MOVES[f->move]; }

static inline u16 is_recovering(const Fighter *f) {
    return f->state == ATTACKING && f->age >= move_of(f)->startup + move_of(f)->active;
}
static inline u16 is_striking(const Fighter *f) {
    return f->state == ATTACKING && f->age >= move_of(f)->startup && !is_recovering(f);
}

static inline void advance(s16 *pixels, s16 *fraction, s16 speed) {
    s16 sum = *fraction + speed;
    *pixels += sum >> 4;
    *fraction = sum & 15;
}

#endif
