#include "cpu.h"

#include "fighter.h"
#include "input.h"

typedef struct {
    u8 reaction; /* Frames until it notices an attack, a jump or a projectile. */
    u8 rest;     /* Frames between its own attacks, on average. */
    u8 naivety;  /* Repeats of one move that it takes to see the next one coming. */
    /* Chances in 256: */
    u8 guard;    /* to block what it has noticed, and to rest behind its guard; */
    u8 counter;  /* to meet a jump with a rising blow, and a projectile with a jump; */
    u8 punish;   /* to strike back at once while the opponent recovers. */
} __attribute__((aligned(8))) Skill;

enum { NEVER = 255 };

/* tools/dojo/calibrate.py measures what these add up to. */
static const Skill SKILLS[LEVELS] = {
    {18, 12, NEVER,  60,  44, 136},
    {17, 12,     6,  76,  62, 148},
    {16, 12,     4,  94,  84, 162},
    {15, 11,     2, 106, 102, 174},
    {14, 11,     2, 122, 120, 188},
    {13, 10,     2, 136, 138, 202},
    {11, 10,     2, 152, 156, 216},
    { 9,  9,     2, 176, 176, 232},
};

enum Mode { RESTING, WARY, CLOSING_IN, PERFORMING, DEFENDING, WATCHING_SKY };
enum { PATIENCE = 56 }; /* Frames spent on getting within range, or charging. */
enum { JUMP_IN_RANGE = 124, HURDLE_RANGE = 72, MARGIN = 32 };
enum { NEAR = 64, FAR = 112 };

typedef struct {
    u16 controls, frames;
} Step;

#define SCRIPT(...) ((const Step[]){__VA_ARGS__, {0, 0}})
#define MASH {LP, 2}, {0, 2}
static const Step *const SCRIPTS[MOVE_COUNT] = {
    [STAND_LP] = SCRIPT({LP, 2}),
    [STAND_MP] = SCRIPT({MP, 2}),
    [STAND_HP] = SCRIPT({HP, 2}),
    [STAND_MK] = SCRIPT({MK, 2}),
    [STAND_HK] = SCRIPT({HK, 2}),
    [CROUCH_HP] = SCRIPT({DOWN | HP, 2}),
    [CROUCH_LK] = SCRIPT({DOWN | BACK | LK, 2}),
    [CROUCH_MK] = SCRIPT({DOWN | BACK | MK, 2}),
    [CROUCH_HK] = SCRIPT({DOWN | BACK | HK, 2}),
    [AIR_HK] = SCRIPT({UP | FORWARD, 22}, {HK, 2}),
    [THROW] = SCRIPT({FORWARD | HP, 2}),
    [FIREBALL] = SCRIPT({DOWN, 2}, {DOWN | FORWARD, 2}, {FORWARD | HP, 2}),
    [UPPERCUT] = SCRIPT({FORWARD, 2}, {DOWN, 2}, {DOWN | FORWARD | HP, 2}),
    [SPIN_KICK] = SCRIPT({DOWN, 2}, {DOWN | BACK, 2}, {BACK | HK, 2}),
    [WAVE] = SCRIPT({FORWARD | HP, 2}),
    [FLIP_KICK] = SCRIPT({UP | HK, 2}),
    [RUSH] = SCRIPT({FORWARD | HK, 2}),
    [SLAM] = SCRIPT({FORWARD, 2}, {DOWN, 2}, {BACK, 2}, {UP | HP, 2}),
    [FLURRY] = SCRIPT(MASH, MASH, MASH, MASH, MASH),
    [HAYMAKER] = SCRIPT({LP, 2}, {LP | DOWN | BACK, 44}, {0, 2}),
};

/* What each character likes to try when near, at middle distance and far. */
static const u8 TASTES[CHARACTERS][3][8] = {
    [KAZE] = {
        {THROW, STAND_LP, STAND_MP, STAND_HP, CROUCH_LK, CROUCH_MK, CROUCH_HK, UPPERCUT},
        {STAND_HK, STAND_HP, STAND_MK, CROUCH_MK, CROUCH_HK, AIR_HK, FIREBALL, SPIN_KICK},
        {FIREBALL, FIREBALL, FIREBALL, AIR_HK, AIR_HK, STAND_HK, CROUCH_HK, SPIN_KICK},
    },
    [VOLTA] = {
        {THROW, STAND_MP, STAND_HP, STAND_HK, STAND_MK, CROUCH_LK, CROUCH_MK, CROUCH_HK},
        {STAND_HK, STAND_HK, STAND_MK, CROUCH_MK, CROUCH_HK, AIR_HK, WAVE, RUSH},
        {WAVE, WAVE, WAVE, AIR_HK, AIR_HK, STAND_HK, CROUCH_HK, RUSH},
    },
    [BRUNO] = {
        {THROW, SLAM, SLAM, FLURRY, STAND_MP, STAND_HP, CROUCH_MK, CROUCH_HK},
        {STAND_HK, STAND_HP, CROUCH_MK, CROUCH_HK, AIR_HK, SLAM, FLURRY, HAYMAKER},
        {AIR_HK, AIR_HK, AIR_HK, HAYMAKER, STAND_HK, STAND_HP, CROUCH_HK, SLAM},
    },
};

static void enter(Cpu *cpu, u16 mode, u16 frames) {
    cpu->mode = mode;
    cpu->frames = frames;
    cpu->step = 0;
}

static void attempt(Cpu *cpu, u16 move) {
    enter(cpu, CLOSING_IN, PATIENCE);
    cpu->move = move;
}

static void perform(Cpu *cpu, u16 move) {
    enter(cpu, PERFORMING, 0);
    cpu->move = move;
}

static void rest(Cpu *cpu, const Skill *skill) {
    u16 frames = (u16)((u16)(random_byte() + 128) * (u16)skill->rest) >> 8;
    enter(cpu, chance(skill->guard) ? WARY : RESTING, frames);
}

/* The distance from which a move can land. */
static s16 range(u16 id) {
    const Move *move = &MOVES[id];
    if (id == THROW) return THROW_RANGE - 2;
    if (id == AIR_HK) return JUMP_IN_RANGE;
    if (move->traits & SHOOTS) return RIGHT_WALL - LEFT_WALL;
    return move->reach + HALF_WIDTH - 2 + ((u16)((u16)move->speed * (u16)move->active) >> 5);
}

static u16 reads_habit(const Fighter *foe, const Skill *skill) {
    return foe->repeats >= skill->naivety;
}

static void choose_attack(Fighter *f) {
    s16 apart = distance();
    u16 band = apart < NEAR ? 0 : apart < FAR ? 1 : 2;
    attempt(&f->cpu, TASTES[character_of(f)][band][random_byte() >> 5]);
}

static void punish(Fighter *f) {
    const Fighter *foe = foe_of(f);
    const Move *move = move_of(foe);
    s16 apart = distance(), frames = move->startup + move->active + move->recovery - foe->age;
    s16 to_limb = apart - (move->reach >> 2), has_time = frames > MOVES[STAND_HP].startup;
    if (apart <= range(THROW)) perform(&f->cpu, THROW);
    else if (has_time && to_limb <= range(STAND_HP)) perform(&f->cpu, STAND_HP);
    else if (to_limb <= range(CROUCH_MK)) perform(&f->cpu, CROUCH_MK);
    else if (to_limb <= range(CROUCH_HK)) perform(&f->cpu, CROUCH_HK);
    else attempt(&f->cpu, CROUCH_HK);
}

static u16 shot_is_coming(const Fighter *f) {
    const Projectile *shot = shot_of(foe_of(f));
    return shot->live && (shot->vx < 0) == (shot->x > f->x);
}

static u16 is_jumping(const Fighter *f) {
    return f->state == JUMPING || (f->state == ATTACKING && is_aerial(f->move));
}

static u16 is_shooting(const Fighter *f) {
    return f->state == ATTACKING && move_of(f)->traits & SHOOTS;
}

static u16 is_swinging_near(const Fighter *f) {
    return f->state == ATTACKING && distance() < range(f->move) + MARGIN;
}

/* From nearer, or later, a jump would rise into the projectile. */
static u16 can_hurdle(const Fighter *f) {
    return is_free(f) && distance() > HURDLE_RANGE + 3 * foe_of(f)->age;
}

/* Each deed of the opponent is judged once, on the frame when the CPU notices it. */
static void react(Fighter *f, const Skill *skill) {
    const Fighter *foe = foe_of(f);
    Cpu *cpu = &f->cpu;
    if (foe->freeze || (is_jumping(foe) ? foe->air_frames : foe->age) != skill->reaction) return;
    if (is_jumping(foe)) {
        if (chance(skill->counter)) enter(cpu, WATCHING_SKY, 0);
        else if (chance(skill->guard)) enter(cpu, DEFENDING, 0);
    } else if (is_shooting(foe) && can_hurdle(f) && chance(skill->counter)) {
        perform(cpu, AIR_HK);
    } else if (is_swinging_near(foe) && chance(skill->guard)) {
        enter(cpu, DEFENDING, 0);
    }
}

/* A habit gets its answer every time, and at once. Returns whether the opponent is at it. */
static u16 foresee(Fighter *f) {
    const Fighter *foe = foe_of(f);
    Cpu *cpu = &f->cpu;
    if (is_jumping(foe) && is_aerial(foe->habit)) enter(cpu, WATCHING_SKY, 0);
    else if (foe->move != foe->habit || !is_swinging_near(foe)) return 0;
    else if (is_shooting(foe) && can_hurdle(f)) perform(cpu, AIR_HK);
    else if (!is_recovering(foe)) enter(cpu, DEFENDING, 0);
    return 1;
}

static u16 defend(Fighter *f, const Skill *skill) {
    const Fighter *foe = foe_of(f);
    u16 attacking = foe->state == ATTACKING;
    if (is_jumping(foe)) return BACK;
    if (!is_free(f) || shot_is_coming(f) || (attacking && (!is_recovering(foe) || in_air(foe))))
        return DOWN | BACK;
    if (reads_habit(foe, skill) || chance(skill->punish)) punish(f);
    else rest(&f->cpu, skill);
    return DOWN | BACK;
}

static u16 watch_sky(Fighter *f, const Skill *skill) {
    const Fighter *foe = foe_of(f);
    u16 character = character_of(f);
    if (!in_air(foe) || foe->state > ATTACKING) {
        rest(&f->cpu, skill);
    } else if (is_free(f) && foe->vy > -48 && distance() < 66) {
        perform(&f->cpu, character == KAZE                              ? UPPERCUT
                         : character == VOLTA && input_charged(f, DOWN) ? FLIP_KICK
                                                                        : CROUCH_HP);
    }
    return DOWN | BACK;
}

static u16 close_in(Fighter *f, const Skill *skill) {
    Cpu *cpu = &f->cpu;
    u16 charging = (cpu->move == WAVE || cpu->move == RUSH) && !input_charged(f, BACK);
    if (!cpu->frames--) {
        rest(cpu, skill);
        return 0;
    }
    if (charging) return DOWN | BACK;
    if (distance() > range(cpu->move) && cpu->move != RUSH) return FORWARD;
    if (foe_of(f)->state < FALLING) perform(cpu, cpu->move);
    return f->input.held & DOWN ? DOWN | BACK : 0;
}

static u16 follow_script(Cpu *cpu, const Skill *skill) {
    const Step *step = &SCRIPTS[cpu->move][cpu->step];
    if (++cpu->frames >= step->frames) {
        cpu->frames = 0;
        cpu->step++;
        if (!step[1].frames) rest(cpu, skill);
    }
    return step->controls;
}

static u16 bide(Fighter *f, const Skill *skill) {
    const Fighter *foe = foe_of(f);
    Cpu *cpu = &f->cpu;
    u16 controls = cpu->mode == WARY ? DOWN | BACK : 0;
    if (!is_free(f)) return controls;
    /* No guard stops a throw, so a known thrower is kept off with kicks. */
    if (reads_habit(foe, skill) && MOVES[foe->habit].traits & GRABS && is_free(foe) &&
        distance() <= range(CROUCH_MK))
        perform(cpu, CROUCH_MK);
    else if (!cpu->frames--)
        choose_attack(f);
    return controls;
}

u16 cpu_controls(Fighter *f) {
    const Skill *skill = &SKILLS[level_index()];
    Cpu *cpu = &f->cpu;
    if (f->state == BLOCKING) enter(cpu, DEFENDING, 0);
    if (f->state >= REELING && !f->age) rest(cpu, skill);
    if (cpu->mode != PERFORMING && !in_air(f) && !(reads_habit(foe_of(f), skill) && foresee(f)))
        react(f, skill);
    switch (cpu->mode) {
    case CLOSING_IN: return close_in(f, skill);
    case PERFORMING: return follow_script(cpu, skill);
    case DEFENDING: return defend(f, skill);
    case WATCHING_SKY: return watch_sky(f, skill);
    default: return bide(f, skill);
    }
}
