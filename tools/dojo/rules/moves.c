#include "moves.h"

const Move MOVES[MOVE_COUNT] = {
    /*         startup, active, recovery, damage, stun, reach, bottom, top, speed, traits, poses */
    [STAND_LP]  = { 4,  3,  8,  7, 12, 36, 48, 68,  0, 0, POSE_PUNCH_READY, POSE_PUNCH_LIGHT, 0},
    [STAND_MP]  = { 6,  3, 13, 13, 16, 42, 46, 68,  0, 0, POSE_PUNCH_READY, POSE_PUNCH_HEAVY, 0},
    [STAND_HP]  = { 9,  4, 18, 20, 20, 46, 44, 72,  0, 0, POSE_PUNCH_READY, POSE_PUNCH_HEAVY, 0},
    [STAND_LK]  = { 5,  3,  9,  8, 12, 40, 24, 44,  0, 0, POSE_KICK_READY, POSE_KICK_LIGHT, 0},
    [STAND_MK]  = { 7,  3, 13, 14, 16, 44, 24, 48,  0, 0, POSE_KICK_READY, POSE_KICK_LIGHT, 0},
    [STAND_HK]  = {11,  4, 19, 22, 20, 52, 44, 72,  0, 0, POSE_KICK_READY, POSE_KICK_HEAVY, 0},
    [CROUCH_LP] = { 4,  3,  8,  6, 12, 38, 28, 44,  0, 0, POSE_LOW_READY, POSE_LOW_PUNCH, 0},
    [CROUCH_MP] = { 6,  3, 12, 12, 16, 40, 28, 44,  0, 0, POSE_LOW_READY, POSE_LOW_PUNCH, 0},
    [CROUCH_HP] = { 6,  9, 19, 19, 20, 30, 36, 96,  0, 0, POSE_LOW_READY, POSE_UPPERCUT, 0},
    [CROUCH_LK] = { 5,  3, 10,  6, 12, 40,  0, 14,  0, HITS_LOW, POSE_LOW_READY, POSE_LOW_KICK, 0},
    [CROUCH_MK] = { 7,  3, 15, 13, 16, 44,  0, 14,  0, HITS_LOW, POSE_LOW_READY, POSE_LOW_KICK, 0},
    [CROUCH_HK] = {10,  4, 24, 19, 20, 54,  0, 14,  0, HITS_LOW | FLOORS,
                   POSE_LOW_READY, POSE_SWEEP, 0},

    [AIR_LP]    = { 3, 30,  0,  8, 12, 34, 12, 34,  0, HITS_HIGH, POSE_TUCK, POSE_AIR_PUNCH, 0},
    [AIR_MP]    = { 4, 24,  0, 13, 16, 34, 12, 34,  0, HITS_HIGH, POSE_TUCK, POSE_AIR_PUNCH, 0},
    [AIR_HP]    = { 5, 20,  0, 20, 20, 34, 12, 34,  0, HITS_HIGH, POSE_TUCK, POSE_AIR_PUNCH, 0},
    [AIR_LK]    = { 3, 30,  0,  8, 12, 42,  2, 22,  0, HITS_HIGH, POSE_TUCK, POSE_AIR_KICK, 0},
    [AIR_MK]    = { 5, 24,  0, 13, 16, 42,  2, 22,  0, HITS_HIGH, POSE_TUCK, POSE_AIR_KICK, 0},
    [AIR_HK]    = { 6, 20,  0, 19, 20, 42,  2, 22,  0, HITS_HIGH, POSE_TUCK, POSE_AIR_KICK, 0},

    [THROW]     = { 3,  2, 22, 24,  0, 30, 20, 60,  0, GRABS, POSE_GRAB, POSE_GRAB, 0},

    [FIREBALL]  = {14,  1, 34, 16, 16, 10, 42, 58, 52, SHOOTS, POSE_CAST_READY, POSE_CAST, 0},
    [UPPERCUT]  = { 3, 14, 20, 24, 11, 30, 24, 96, 14, LEAPS | FLOORS,
                   POSE_LOW_READY, POSE_UPPERCUT, 0},
    [SPIN_KICK] = {14, 18, 26, 18,  9, 46, 40, 60, 36, FLOORS | SHOT_PROOF,
                   POSE_KICK_READY, POSE_SPIN_1, POSE_SPIN_2},
    [WAVE]      = {12,  1, 26, 17, 16, 10, 42, 58, 44, SHOOTS, POSE_CAST_READY, POSE_CAST, 0},
    [FLIP_KICK] = { 4, 14, 20, 26, 11, 40, 24, 88,  6, LEAPS | FLOORS,
                   POSE_LOW_READY, POSE_FLIP_1, POSE_FLIP_2},
    [RUSH]      = {11, 14, 24, 22, 11, 44, 36, 62, 68, FLOORS, POSE_LOW_READY, POSE_RUSH, 0},
    [SLAM]      = { 4,  3, 30, 36,  0, 38, 20, 60,  0, GRABS, POSE_GRAB, POSE_GRAB, 0},
    [FLURRY]    = { 4, 32, 16,  8, 14, 46, 40, 70, 14, REPEATS,
                   POSE_PUNCH_READY, POSE_PUNCH_HEAVY, POSE_PUNCH_LIGHT},
    [HAYMAKER]  = {10, 12, 22, 30, 11, 46, 40, 66, 60, FLOORS | SHOT_PROOF,
                   POSE_PUNCH_READY, POSE_RUSH, 0},
};

const Build BUILDS[CHARACTERS] = {
    [KAZE] = {28, 22, 38, 0},
    [VOLTA] = {32, 24, 40, 0},
    [BRUNO] = {24, 18, 34, 3},
};
