/* Every attack's timing and reach, and what sets the characters apart. */
#ifndef MOVES_H
#define MOVES_H

#include "../view.h"

/* Each group of six is in the order of the buttons. */
enum MoveId {
    NO_MOVE,
    STAND_LP, STAND_MP, STAND_HP, STAND_LK, STAND_MK, STAND_HK,
    CROUCH_LP, CROUCH_MP, CROUCH_HP, CROUCH_LK, CROUCH_MK, CROUCH_HK,
    AIR_LP, AIR_MP, AIR_HP, AIR_LK, AIR_MK, AIR_HK,
    THROW,
    FIREBALL, UPPERCUT, SPIN_KICK, WAVE, FLIP_KICK, RUSH, SLAM, FLURRY, HAYMAKER,
    MOVE_COUNT,
    FIRST_SPECIAL = FIREBALL
};

enum Trait {
    HITS_LOW = 1,   /* Must be blocked crouching. */
    HITS_HIGH = 2,  /* Must be blocked standing. */
    GRABS = 4,      /* Cannot be blocked, but misses whoever is in the air or stunned. */
    FLOORS = 8,
    SHOOTS = 16,    /* The speed, box and damage are the projectile's. */
    LEAPS = 32,     /* Cannot be hit as it begins, and recovers only after landing. */
    REPEATS = 64,
    SHOT_PROOF = 128
};

typedef struct {
    u8 startup, active, recovery; /* Frames. */
    u8 damage, stun;
    u8 reach, bottom, top; /* The blow's box: pixels forward of the feet, and above them. */
    u8 speed;              /* Forward while active, in sixteenths of a pixel. */
    u8 traits;
    u8 ready_pose, pose, second_pose;
} __attribute__((aligned(16))) Move; /* A power of two, which the 68000 indexes with a shift. */

typedef struct {
    u8 forward_speed, back_speed, jump_speed, extra_damage;
} Build;

extern const Move MOVES[MOVE_COUNT];
extern const Build BUILDS[CHARACTERS];

static inline u16 is_special(u16 move) { return move >= FIRST_SPECIAL; }
static inline u16 is_aerial(u16 move) { return move >= AIR_LP && move <= AIR_HK; }
static inline u16 is_crouching(u16 move) { return move >= CROUCH_LP && move <= CROUCH_HK; }

#endif
