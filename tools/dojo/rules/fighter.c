#include "fighter.h"

#include "input.h"

/* Frames. The take-off is long enough for a motion that passes through up to end in a special. */
enum { TAKE_OFF = 4, LANDING_LAG = 4, TIME_FLOORED = 26, THROW_PROOF = 6, REPEAT_MASK = 7 };
enum { JUMP_SPEED = -136, LEAP_SPEED = -116, FRICTION = 4, GUARD_RANGE = 84, SHOT_HEIGHT = 50 };
enum { MOST_REPEATS = 6 };

void fighter_place(Fighter *f, s16 x, u16 on_right) {
    clear_words(f, sizeof *f);
    f->x = x;
    f->y = GROUND;
    f->on_right = f->faces_left = on_right;
    f->health = f->health_copy = FULL_HEALTH;
    f->status = STATUS_INTRO;
    f->input.clock = 0x100;
}

void fighter_enter(Fighter *f, u16 state) {
    f->state = state;
    f->age = 0;
}

void fighter_launch(Fighter *f, u16 state, s16 vx, s16 vy) {
    fighter_enter(f, state);
    f->crouched = f->slide = 0;
    f->vx = vx;
    f->vy = vy;
}

void fighter_find_side(Fighter *f) {
    s16 other = foe_of(f)->x;
    if (f->x != other) f->on_right = f->x > other;
}

u16 fighter_can_be_thrown(const Fighter *f) {
    return !in_air(f) && f->state < BLOCKING && !f->throw_proof;
}

/* Whether holding back should raise the opponent's guard, and not walk away. */
u16 fighter_threatens(const Fighter *f) {
    const Projectile *shot = shot_of(f);
    if (shot->live && gap(shot->x, foe_of(f)->x) < GUARD_RANGE - 24) return 1;
    return f->state == ATTACKING && !is_recovering(f) && distance() < GUARD_RANGE;
}

/* One other move does not hide a habit, but two or three do. */
static void note_habit(Fighter *f, u16 move) {
    if (move == f->habit) {
        if (f->repeats < MOST_REPEATS) f->repeats++;
    } else if (f->repeats > 2) {
        f->repeats -= 2;
    } else {
        f->habit = move;
        f->repeats = 0;
    }
}

static void begin_move(Fighter *f, u16 move) {
    fighter_enter(f, ATTACKING);
    note_habit(f, move);
    f->move = move;
    f->connected = 0;
    f->crouched = is_crouching(move);
    f->input.wish = NO_MOVE;
    if (!is_aerial(move)) {
        f->vx = 0;
        f->faces_left = f->on_right;
    }
    if (is_special(move)) f->input.mashes = f->input.back_charged_at = f->input.down_charged_at = 0;
    GAME->sounds |= is_special(move) ? SOUND_SPECIAL : SOUND_SWING;
}

static u16 wished_on_ground(const Fighter *f) {
    u16 wish = f->input.wish, controls = f->input.wish_controls;
    if (is_special(wish)) return wish;
    if (controls & DOWN) return wish + (CROUCH_LP - STAND_LP);
    if (wish == STAND_HP && controls & FORWARD && distance() <= THROW_RANGE &&
        fighter_can_be_thrown(foe_of(f)))
        return THROW;
    return wish;
}

static void act_freely(Fighter *f) {
    const Build *build = &BUILDS[character_of(f)];
    u16 held = f->input.held;
    f->faces_left = f->on_right;
    f->crouched = (held & DOWN) != 0;
    f->vx = 0;
    if (f->throw_proof) f->throw_proof--;
    if (f->input.wish) {
        f->throw_proof = 0;
        begin_move(f, wished_on_ground(f));
    } else if (held & UP) {
        fighter_enter(f, TAKING_OFF);
    } else if (held & BACK && fighter_threatens(foe_of(f))) {
        f->state = GUARDING;
    } else if (held & (BACK | FORWARD) && !f->crouched) {
        f->state = WALKING;
        f->vx = ahead(f, held & FORWARD ? build->forward_speed : -build->back_speed);
    } else {
        f->state = STANDING;
    }
}

static void take_off(Fighter *f) {
    s16 speed = BUILDS[character_of(f)].jump_speed;
    u16 held = f->input.held;
    if (is_special(f->input.wish)) {
        begin_move(f, f->input.wish);
    } else if (f->age >= TAKE_OFF) {
        s16 forward = held & FORWARD ? speed : held & BACK ? -speed : 0;
        fighter_launch(f, JUMPING, f->on_right ? -forward : forward, JUMP_SPEED);
    }
}

static void shoot(const Fighter *f) {
    Projectile *shot = shot_of(f);
    clear_words(shot, sizeof *shot);
    shot->live = SHOT_LIVE;
    shot->move = f->move;
    shot->x = f->x + ahead(f, 30);
    shot->y = GROUND - SHOT_HEIGHT;
    shot->vx = ahead(f, move_of(f)->speed);
}

/* A special may cut short a plain blow that has landed. The flurry may cut any, since its own
 * first presses start one. */
static u16 can_cancel(const Fighter *f) {
    u16 wish = f->input.wish;
    return is_special(wish) && f->move <= CROUCH_HK &&
           (wish == FLURRY || (f->connected && !is_recovering(f)));
}

static void attack(Fighter *f) {
    const Move *move = move_of(f);
    u16 active_until = move->startup + move->active;
    if (is_aerial(f->move)) return;
    if (can_cancel(f)) {
        begin_move(f, f->input.wish);
    } else if (f->age == move->startup) {
        if (move->traits & SHOOTS) shoot(f);
        else f->vx = ahead(f, move->speed);
        if (move->traits & LEAPS) f->vy = LEAP_SPEED;
    } else if (f->age < active_until) {
        if (move->traits & REPEATS && !((f->age - move->startup) & REPEAT_MASK)) f->connected = 0;
    } else if (in_air(f)) {
        f->age = active_until;
    } else {
        f->vx = 0;
        /* No new move starts on this frame, so two specials never share one run of status. */
        if (f->age >= active_until + move->recovery) fighter_enter(f, STANDING);
    }
}

static void recover(Fighter *f) {
    fighter_enter(f, STANDING);
    f->throw_proof = THROW_PROOF;
    act_freely(f);
}

static void land(Fighter *f) {
    f->y = GROUND;
    f->y_fraction = f->vx = f->vy = f->air_frames = 0;
    if (f->state == FALLING || f->state == THROWN) {
        fighter_enter(f, FLOORED);
        GAME->sounds |= SOUND_FALL;
    } else if (f->state == JUMPING || (f->state == ATTACKING && is_aerial(f->move))) {
        fighter_enter(f, LANDING);
    }
}

static void travel(Fighter *f) {
    advance(&f->x, &f->x_fraction, f->vx + f->slide);
    if (f->slide > FRICTION) f->slide -= FRICTION;
    else if (f->slide < -FRICTION) f->slide += FRICTION;
    else f->slide = 0;
    if (f->x < LEFT_WALL) f->x = LEFT_WALL;
    if (f->x > RIGHT_WALL) f->x = RIGHT_WALL;
    if (!in_air(f)) return;
    advance(&f->y, &f->y_fraction, f->vy);
    f->vy += GRAVITY;
    f->air_frames++;
    if (f->y >= GROUND) land(f);
}

void fighter_tick(Fighter *f) {
    u16 wish = f->input.wish;
    if (f->freeze) {
        f->freeze--;
        return;
    }
    f->age++;
    switch (f->state) {
    case STANDING:
    case WALKING:
    case GUARDING: act_freely(f); break;
    case TAKING_OFF: take_off(f); break;
    case JUMPING:
        if (wish && !is_special(wish)) begin_move(f, wish + (AIR_LP - STAND_LP));
        break;
    case LANDING:
        if (f->age >= LANDING_LAG) fighter_enter(f, STANDING);
        break;
    case ATTACKING: attack(f); break;
    case BLOCKING:
        f->crouched = (f->input.held & DOWN) != 0;
        /* fall through */
    case REELING:
        if (f->age >= f->stun) recover(f);
        break;
    case FLOORED:
        if (f->age >= TIME_FLOORED && f->health > KNOCKED_OUT) recover(f);
        break;
    }
    travel(f);
}

u16 fighter_status(const Fighter *f) {
    switch (f->state) {
    case GUARDING:
    case BLOCKING: return f->crouched ? STATUS_GUARD_LOW : STATUS_GUARD_HIGH;
    case TAKING_OFF:
    case JUMPING: return STATUS_JUMPING;
    case ATTACKING: return is_special(f->move) ? STATUS_SPECIAL : STATUS_ATTACK;
    case REELING:
    case FALLING:
    case FLOORED: return STATUS_STUNNED;
    case THROWN: return STATUS_THROWN;
    default: return f->crouched ? STATUS_CROUCHING : STATUS_STANDING;
    }
}
