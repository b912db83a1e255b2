#include "contact.h"

#include "fighter.h"
#include "input.h"

enum { STANDING_HEIGHT = 80, CROUCHING_HEIGHT = 52, JUMPING_HEIGHT = 56 };
enum { BODY_GAP = 30, CLEARANCE = 44, NEAR_WALL = 12, OFF_STAGE = 32 };
enum { HIT_FREEZE = 4, LEAP_IMMUNITY = 8, BLOCK_RELIEF = 5 }; /* Frames. */

static void shove(Fighter *left, Fighter *right, s16 overlap) {
    left->x -= overlap >> 1;
    right->x += overlap >> 1;
    s16 back_in = left->x < LEFT_WALL     ? LEFT_WALL - left->x
                  : right->x > RIGHT_WALL ? RIGHT_WALL - right->x
                                          : 0;
    left->x += back_in;
    right->x += back_in;
}

void contact_separate(void) {
    s16 overlap = BODY_GAP - distance();
    if (overlap <= 0 || gap(P1->y, P2->y) >= CLEARANCE) return;
    if (P1->state == THROWN || P2->state == THROWN) return;
    /* Even, so that neither side gives more ground; and gradual, so that nobody jumps a step. */
    overlap = overlap > 10 ? 10 : (overlap + 1) & ~1;
    if (P1->x == P2->x ? P1->on_right : P1->x > P2->x) shove(P2, P1, overlap);
    else shove(P1, P2, overlap);
}

void contact_move_shot(Projectile *shot) {
    if (!shot->live) return;
    shot->age++;
    advance(&shot->x, &shot->x_fraction, shot->vx);
    if (shot->x < LEFT_WALL - OFF_STAGE || shot->x > RIGHT_WALL + OFF_STAGE) shot->live = 0;
}

void contact_spark(u16 kind, s16 x, s16 y) {
    GAME->spark = kind;
    GAME->spark_age = 0;
    GAME->spark_x = x;
    GAME->spark_y = y;
    GAME->sounds |= kind == SPARK_HIT ? SOUND_HIT : SOUND_BLOCK;
}

static u16 meets(const Box *box, s16 x1, s16 x2, s16 bottom, s16 top) {
    s16 left = x1 < x2 ? x1 : x2, right = x1 < x2 ? x2 : x1;
    return left <= box->right && right >= box->left && bottom <= box->top && top >= box->bottom;
}

u16 contact_blow_meets(const Fighter *f, const Box *target) {
    const Move *move = move_of(f);
    s16 feet = GROUND - f->y;
    return is_striking(f) && !f->connected && !(move->traits & SHOOTS) &&
           meets(target, f->x, f->x + ahead(f, move->reach), feet + move->bottom, feet + move->top);
}

static u16 attacks_with(const Fighter *f, u16 trait) {
    return f->state == ATTACKING && move_of(f)->traits & trait;
}

/* Returns 0 for a fighter who cannot be hit. */
static u16 find_body(const Fighter *f, Box *body) {
    if (f->state >= FALLING || (attacks_with(f, LEAPS) && f->age < LEAP_IMMUNITY)) return 0;
    if (attacks_with(f, GRABS) && f->connected) return 0;
    body->left = f->x - HALF_WIDTH;
    body->right = f->x + HALF_WIDTH;
    body->bottom = GROUND - f->y;
    body->top = body->bottom + (in_air(f)     ? JUMPING_HEIGHT
                                : f->crouched ? CROUCHING_HEIGHT
                                              : STANDING_HEIGHT);
    /* A limb that is out can be struck, which makes a missed blow a risk. */
    if (is_recovering(f) && !in_air(f)) {
        s16 limb = move_of(f)->reach >> 2;
        if (f->faces_left) body->left -= limb;
        else body->right += limb;
    }
    return 1;
}

static u16 blow_lands(const Fighter *f) {
    const Fighter *foe = foe_of(f);
    Box body;
    if (!is_striking(f) || !find_body(foe, &body)) return 0;
    if (attacks_with(f, GRABS) && !fighter_can_be_thrown(foe)) return 0;
    /* Everyone has one answer to a jump that needs no special. */
    if (is_aerial(f->move) && foe->move == CROUCH_HP && is_striking(foe)) return 0;
    return contact_blow_meets(f, &body);
}

static u16 shot_lands(const Projectile *shot, const Fighter *target) {
    const Move *move = &MOVES[shot->move];
    Box body;
    if (!shot->live || !find_body(target, &body)) return 0;
    if (attacks_with(target, SHOT_PROOF) && is_striking(target)) return 0;
    return meets(&body, shot->x - move->reach, shot->x + move->reach, move->bottom, move->top);
}

static u16 blocks(const Fighter *f, const Move *move) {
    u16 held = f->input.held;
    if (move->traits & GRABS) return 0;
    if (f->state != BLOCKING && !((is_free(f) || f->state == LANDING) && held & BACK)) return 0;
    return !(move->traits & (held & DOWN ? HITS_HIGH : HITS_LOW));
}

static void wound(Fighter *f, s16 damage) {
    f->health = f->health < damage ? KNOCKED_OUT : f->health - damage;
}

static void stun(Fighter *f, u16 state, u16 frames, s16 push) {
    fighter_enter(f, state);
    f->stun = frames;
    f->vx = f->vy = 0;
    f->slide = push;
}

/* Returns the pushback that a wall keeps the victim from taking. */
static s16 suffer(Fighter *f, u16 id, u16 leftwards, s16 height) {
    const Move *move = &MOVES[id];
    s16 away = leftwards ? -1 : 1, push = 16 + 2 * move->stun;
    s16 room = leftwards ? f->x - LEFT_WALL : RIGHT_WALL - f->x;
    u16 blocked = blocks(f, move);
    if (leftwards) push = -push;
    contact_spark(blocked ? SPARK_BLOCK : SPARK_HIT, f->x - away * HALF_WIDTH, GROUND - height);
    f->freeze = HIT_FREEZE;
    if (blocked) {
        if (is_special(id)) wound(f, move->damage >> 2);
        f->crouched = (f->input.held & DOWN) != 0;
        stun(f, BLOCKING, move->stun - BLOCK_RELIEF, push);
        return room < NEAR_WALL ? push : 0;
    }
    wound(f, move->damage + (is_special(id) ? 0 : BUILDS[character_of(foe_of(f))].extra_damage));
    f->faces_left = !leftwards;
    if (move->traits & GRABS) {
        fighter_launch(f, THROWN, away * -52, -120);
        return 0;
    }
    if (move->traits & FLOORS || in_air(f)) fighter_launch(f, FALLING, away * 30, -64);
    else stun(f, REELING, move->stun, push);
    return room < NEAR_WALL ? push : 0;
}

/* The caller has noted what the attacker was doing, since a trade may already have felled it. */
static void strike(Fighter *f, u16 leftwards) {
    const Move *move = move_of(f);
    s16 height = GROUND - f->y + ((move->bottom + move->top) >> 1);
    s16 recoil = suffer(foe_of(f), f->move, leftwards, height);
    f->connected = 1;
    f->freeze = HIT_FREEZE;
    if (f->state != ATTACKING || in_air(f)) return;
    f->slide = -recoil;
    /* A charging blow stops where it lands. */
    if (move->speed && !(move->traits & REPEATS)) f->age = move->startup + move->active - 1;
}

static void resolve_shot(Projectile *shot, Fighter *target) {
    if (!shot_lands(shot, target)) return;
    shot->live = 0;
    suffer(target, shot->move, shot->vx < 0, GROUND - shot->y);
}

void contact_resolve(void) {
    /* Both blows are judged before either is dealt, so that they can trade. */
    u16 first = blow_lands(P1), second = blow_lands(P2);
    u16 first_leftwards = P1->faces_left, second_leftwards = P2->faces_left;
    if (first && second) {
        /* A blow beats a grab, and two grabs undo each other. */
        first = !attacks_with(P1, GRABS);
        second = !attacks_with(P2, GRABS);
    }
    if (first) strike(P1, first_leftwards);
    if (second) strike(P2, second_leftwards);

    if (P1_SHOT->live && P2_SHOT->live && gap(P1_SHOT->x, P2_SHOT->x) < 20) {
        P1_SHOT->live = P2_SHOT->live = 0;
        contact_spark(SPARK_BLOCK, (P1_SHOT->x + P2_SHOT->x) >> 1, P1_SHOT->y);
    }
    resolve_shot(P1_SHOT, P2);
    resolve_shot(P2_SHOT, P1);
}
