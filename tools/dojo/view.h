/* What the rules hand to the picture and the sound, once a frame. Nothing flows back. */
#ifndef VIEW_H
#define VIEW_H

typedef unsigned char u8;
typedef unsigned short u16;
typedef short s16;

/* The screen is 256x224 and does not scroll. Screen x is world x - WORLD_LEFT; y is the same. */
enum { WORLD_LEFT = 128, GROUND = 192 };

enum Character { KAZE, VOLTA, BRUNO, CHARACTERS };

enum Scene {
    SCENE_TITLE,    /* number: the CPU level, 1 to 8; cursor: 0 one player, 1 two, 2 the level */
    SCENE_SELECT,   /* fighter[].character under each cursor; cursor: a bit per side that has chosen */
    SCENE_VERSUS,   /* the two fighters and their names; number: the rung of the ladder, from 1 */
    SCENE_FIGHT,
    SCENE_BONUS,    /* one fighter; the other is hidden, and shot[] are the pots to break; number: broken */
    SCENE_CONTINUE, /* number: the countdown */
    SCENE_ENDING
};

enum Banner {
    BANNER_NONE, BANNER_ROUND /* with number */, BANNER_FIGHT, BANNER_KO, BANNER_TIME, BANNER_DRAW,
    BANNER_P1_WINS, BANNER_P2_WINS, BANNER_BONUS, BANNER_PAUSE
};

/* A fighter's anchor is the point between the feet. The body is about 32 wide, and 80 high standing,
 * 52 crouching and 56 tucked in a jump. Comments give where a blow's tip is: forward, up. */
enum Pose {
    POSE_HIDDEN,
    POSE_IDLE_1, POSE_IDLE_2, POSE_WALK_1, POSE_WALK_2, POSE_WALK_3, POSE_WALK_4,
    POSE_CROUCH, POSE_JUMP, POSE_TUCK, POSE_BLOCK_HIGH, POSE_BLOCK_LOW,
    POSE_PUNCH_READY, POSE_PUNCH_LIGHT /* 36, 62 */, POSE_PUNCH_HEAVY /* 46, 60 */,
    POSE_KICK_READY, POSE_KICK_LIGHT /* 40, 34 */, POSE_KICK_HEAVY /* 52, 58 */,
    POSE_LOW_READY, POSE_LOW_PUNCH /* 38, 36 */, POSE_LOW_KICK /* 44, 8 */, POSE_SWEEP /* 54, 8 */,
    POSE_AIR_PUNCH /* 34, 24 */, POSE_AIR_KICK /* 42, 10 */,
    POSE_GRAB /* 30, 52 */, POSE_LIFT,
    POSE_CAST_READY, POSE_CAST /* 36, 50 */,
    POSE_UPPERCUT /* 20, 92 */, POSE_SPIN_1 /* 48, 48 */, POSE_SPIN_2,
    POSE_FLIP_1 /* 40, 70 */, POSE_FLIP_2, POSE_RUSH /* 46, 52 */,
    POSE_HURT_HIGH, POSE_HURT_LOW, POSE_FALL, POSE_DOWN, POSE_WIN_1, POSE_WIN_2,
    POSES
};

enum Shot { SHOT_NONE, SHOT_FIRE, SHOT_WAVE, SHOT_POT }; /* About 24x24, anchored at the centre. */
enum Spark { SPARK_NONE, SPARK_HIT, SPARK_BLOCK };

/* Bits of View.sounds, each set on the frame that it starts. */
enum {
    SOUND_SWING = 1, SOUND_HIT = 2, SOUND_BLOCK = 4, SOUND_SPECIAL = 8, SOUND_FALL = 16,
    SOUND_GONG = 32, SOUND_MENU = 64
};

typedef struct {
    u16 scene, banner, number, cursor, sounds;
    u16 frame; /* Rises by one a frame, for animation. */
    u16 timer; /* BCD */
    struct { u16 character, pose, faces_left, rounds_won, human; s16 x, y, health; } fighter[2];
    struct { u16 kind, faces_left; s16 x, y; } shot[2];
    struct { u16 kind, age; s16 x, y; } spark;
} View;

/* Bits of a pad, in stable-retro's order. */
enum {
    PAD_B = 1, PAD_A = 2, PAD_MODE = 4, PAD_START = 8, PAD_UP = 16, PAD_DOWN = 32, PAD_LEFT = 64,
    PAD_RIGHT = 128, PAD_C = 256, PAD_Y = 512, PAD_X = 1024, PAD_Z = 2048
};

void game_boot(void); /* RAM is all zero. */
void game_tick(u16 pad1, u16 pad2);
void game_view(View *view);

#endif
