/* The state of the game as the picture wants it. Nothing here writes to the game's RAM. */
#include "fighter.h"
#include "scenes.h"

static u16 attack_pose(const Fighter *f) {
    const Move *move = move_of(f);
    s16 since_start = f->age - move->startup, since_end = since_start - move->active;
    if (since_start < 0) return move->ready_pose;
    if (move->traits & GRABS && f->connected) return POSE_LIFT;
    if (since_end < 0) return move->second_pose && since_start & 4 ? move->second_pose : move->pose;
    if (in_air(f)) return POSE_JUMP;
    if (move->traits & SHOOTS) return move->pose;
    /* The limb lingers, so that even a jab is in a picture taken every sixth frame. */
    if (since_end < move->recovery >> 1 && !(move->traits & LEAPS)) return move->pose;
    return move->ready_pose;
}

static u16 idle_pose(void) { return GAME->frame & 16 ? POSE_IDLE_2 : POSE_IDLE_1; }
static u16 cheering_pose(void) { return GAME->frame & 16 ? POSE_WIN_2 : POSE_WIN_1; }

static u16 fighting_pose(const Fighter *f) {
    switch (f->state) {
    case WALKING: return POSE_WALK_1 + (ahead(f, f->x) >> 3 & 3);
    case GUARDING:
    case BLOCKING: return f->crouched ? POSE_BLOCK_LOW : POSE_BLOCK_HIGH;
    case TAKING_OFF:
    case LANDING: return POSE_CROUCH;
    case JUMPING: return gap(f->vy, 0) < 88 ? POSE_TUCK : POSE_JUMP;
    case ATTACKING: return attack_pose(f);
    case REELING: return f->crouched ? POSE_HURT_LOW : POSE_HURT_HIGH;
    case FALLING:
    case THROWN: return POSE_FALL;
    case FLOORED: return f->age < 20 || f->health < 0 ? POSE_DOWN : POSE_CROUCH;
    case CHEERING: return cheering_pose();
    default: return f->crouched ? POSE_CROUCH : idle_pose();
    }
}

static u16 pose(const Fighter *f, u16 side) {
    u16 is_player = f == lone_player();
    switch (GAME->scene) {
    case SCENE_FIGHT: return fighting_pose(f);
    case SCENE_BONUS: return is_player ? fighting_pose(f) : POSE_HIDDEN;
    case SCENE_SELECT: return GAME->cursor & 1 << side ? POSE_WIN_1 : idle_pose();
    case SCENE_CONTINUE: return is_player ? POSE_DOWN : POSE_HIDDEN;
    case SCENE_ENDING: return is_player ? cheering_pose() : POSE_HIDDEN;
    default: return idle_pose();
    }
}

static u16 banner(void) {
    if (GAME->scene == SCENE_BONUS) return GAME->phase == PHASE_INTRO ? BANNER_BONUS : BANNER_NONE;
    if (GAME->scene != SCENE_FIGHT) return BANNER_NONE;
    switch (GAME->phase) {
    case PHASE_INTRO: return GAME->clock < FIGHT_CALL ? BANNER_ROUND : BANNER_FIGHT;
    case PHASE_LIVE: return GAME->paused ? BANNER_PAUSE : BANNER_NONE;
    case PHASE_OVER: return P1->health < 0 || P2->health < 0 ? BANNER_KO : BANNER_TIME;
    default:
        if (!round_winner()) return BANNER_DRAW;
        return round_winner() == P1 ? BANNER_P1_WINS : BANNER_P2_WINS;
    }
}

static u16 number(void) {
    switch (GAME->scene) {
    case SCENE_TITLE: return level_index() + 1;
    case SCENE_VERSUS: return RUNG + 1;
    case SCENE_FIGHT: return GAME->round;
    default: return GAME->count;
    }
}

static u16 shot_kind(const Projectile *shot) {
    if (!shot->live) return SHOT_NONE;
    return shot->move == FIREBALL ? SHOT_FIRE : shot->move == WAVE ? SHOT_WAVE : SHOT_POT;
}

/* Off the stage RAM holds no positions, so the fighters are shown on their marks. */
static inline __attribute__((always_inline)) void describe_side(View *view, u16 side) {
    const Fighter *f = fighter_on(side);
    const Projectile *shot = shot_of(f);
    u16 on_stage = GAME->scene == SCENE_FIGHT || GAME->scene == SCENE_BONUS;
    s16 mark = GAME->scene >= SCENE_CONTINUE ? 256 : side ? 320 : 192;
    view->fighter[side].character = character_of(f);
    view->fighter[side].pose = pose(f, side);
    view->fighter[side].faces_left = on_stage ? f->faces_left : side;
    view->fighter[side].rounds_won = ROUNDS_WON(f);
    view->fighter[side].human = HUMAN(f);
    view->fighter[side].x = on_stage ? f->x : mark;
    view->fighter[side].y = on_stage ? f->y : GROUND;
    view->fighter[side].health = f->health;
    view->shot[side].kind = shot_kind(shot);
    view->shot[side].faces_left = shot->vx < 0;
    view->shot[side].x = shot->x;
    view->shot[side].y = shot->y;
}

void game_view(View *view) {
    view->scene = GAME->scene;
    view->banner = banner();
    view->number = number();
    view->cursor = GAME->cursor;
    view->sounds = GAME->sounds;
    view->frame = GAME->frame;
    view->timer = TIMER >> 8;
    describe_side(view, 0);
    describe_side(view, 1);
    view->spark.kind = GAME->spark;
    view->spark.age = GAME->spark_age;
    view->spark.x = GAME->spark_x;
    view->spark.y = GAME->spark_y;
}
