/* All of the game's state, at fixed addresses from FF8000 up.
 *
 * The variables that a trainer reads lie where Street Fighter II keeps its own, so that one profile
 * serves both games. RAM holds only 16-bit words and no pointers, and single bytes go through
 * BYTE_IN: the same code therefore runs on a little-endian host, over the word-swapped RAM of a
 * save state. */
#ifndef RAM_H
#define RAM_H

#include "../view.h"

#ifdef __m68k__
#define AT(address) ((void *)(0xFFFF0000u | (address)))
#define BYTE_IN(base, offset) (((u8 *)(base))[offset])
#else
extern u16 work_ram[0x8000];
#define AT(address) ((void *)&work_ram[(address) / 2])
#define BYTE_IN(base, offset) (((u8 *)(base))[(offset) ^ 1])
#endif
#define WORD(address) (*(u16 *)AT(address))
#define BYTE(address) BYTE_IN(AT((address) & ~1), (address) & 1)

enum { FULL_HEALTH = 176, KNOCKED_OUT = -1, LEFT_WALL = 148, RIGHT_WALL = 364, LEVELS = 8 };
enum { FRAMES_A_TICK = 0x28, SHOT_LIVE = 0x0101 };

enum Status {
    STATUS_ABSENT = 0, STATUS_STANDING = 512, STATUS_CROUCHING = 514, STATUS_JUMPING = 516,
    STATUS_GUARD_HIGH = 518, STATUS_GUARD_LOW = 520, STATUS_ATTACK = 522, STATUS_SPECIAL = 524,
    STATUS_STUNNED = 526, STATUS_BEATEN = 528, STATUS_ROUND_OVER = 530, STATUS_THROWN = 532,
    STATUS_INTRO = 1024
};

typedef struct {
    u16 clock;       /* Frames of this round. It starts high, so that 0 is long ago. */
    u16 held;        /* Controls */
    u16 held_at[11]; /* When each direction was last held. */
    u16 back_frames, back_charged_at, down_frames, down_charged_at;
    u16 punch_frames, mashes, mashed_at;
    u16 wish, wish_controls, wish_frames; /* A move that waits for the fighter to be free. */
} Input;

typedef struct {
    u16 mode, frames, move, step;
} Cpu;

/* Speeds and the fractions of x and y are in sixteenths of a pixel. */
typedef struct {
    u16 state, status, age;
    s16 x, x_fraction, y, y_fraction, vx, vy;
    s16 slide;      /* Pushback, which dies away. */
    u16 on_right;   /* Of the opponent. This decides what forward means on the pad. */
    u16 faces_left; /* Follows on_right whenever the fighter is free to turn. */
    u16 crouched, move, connected, stun, freeze, air_frames, throw_proof;
    u16 habit, repeats; /* The move that the fighter leans on lately, and how hard. */
    u16 unused[11];
    s16 health_copy, health;
    Input input;
    Cpu cpu;
} Fighter;

typedef struct {
    u16 live, move, age;
    s16 x, x_fraction, y, y_fraction, vx, vy;
} Projectile;

typedef struct {
    u16 scene, phase, clock; /* The clock counts the frames of a phase. */
    u16 frame, round, paused, cursor, count, sounds;
    u16 pad[2], pressed[2];
    u16 spark, spark_age;
    s16 spark_x, spark_y;
} Game;

_Static_assert(__builtin_offsetof(Fighter, status) == 0x02, "status is at FF8002");
_Static_assert(__builtin_offsetof(Fighter, x) == 0x06, "x is at FF8006");
_Static_assert(__builtin_offsetof(Fighter, y) == 0x0A, "y is at FF800A");
_Static_assert(__builtin_offsetof(Fighter, health) == 0x42, "health is at FF8042");
_Static_assert(__builtin_offsetof(Projectile, x) == 0x06, "a projectile's x is at FF8506");

#define P1 ((Fighter *)AT(0x8000))
#define P2 ((Fighter *)AT(0x8280))
#define HUMAN(fighter) BYTE_IN(fighter, 0x1D8)
#define ROUNDS_WON(fighter) BYTE_IN(fighter, 0x1DA)
#define CHARACTER(fighter) BYTE_IN(fighter, 0x1DB)
#define P1_SHOT ((Projectile *)AT(0x8500))
#define P2_SHOT ((Projectile *)AT(0x8580))
#define GAME ((Game *)AT(0x9000))
#define HUMAN_MASK BYTE(0x96AF)
#define RANK BYTE(0x96B7)
#define RANK_FLOOR BYTE(0x96B9)
#define RANK_CEILING BYTE(0x96BB)
#define RANK_POINTS BYTE(0x96BD)
#define RUNG BYTE(0x96C5)
#define TIMER WORD(0x972A)
#define SETTING BYTE(0x97B3)
#define SIGNATURE(index) BYTE_IN(AT(0xC004), index)
#define GENERATOR WORD(0xFE42)
#define MENU_SETTING BYTE(0xFE44)
#define P1_BUTTON(index) BYTE_IN(AT(0xFE54), 1 + (index))

static inline Fighter *fighter_on(u16 side) { return side ? P2 : P1; }
static inline Fighter *foe_of(const Fighter *f) { return f == P1 ? P2 : P1; }
static inline Projectile *shot_of(const Fighter *f) { return f == P1 ? P1_SHOT : P2_SHOT; }

/* Trainers write to RAM, so whatever indexes a table is brought into range. */
static inline u16 character_of(const Fighter *f) {
    return CHARACTER(f) < CHARACTERS ? CHARACTER(f) : KAZE;
}
static inline u16 level_index(void) { return SETTING < LEVELS ? SETTING : LEVELS - 1; }

void set_level_index(u16 index);
void clear_words(void *start, u16 bytes);
u16 random_byte(void);
static inline u16 chance(u16 in_256) { return random_byte() < in_256; }

#endif
