#include "input.h"

#include "moves.h"

/* All in frames. A wish outlasts five frames, so that a player who acts every sixth frame can
 * still strike on the first free one. */
enum {
    WISH = 6, MOTION = 16, CIRCLE = 28, AFTER_MOTION = 5,
    CHARGE = 45, AFTER_CHARGE = 9, HOLD = 45, MASH_GAP = 12
};
enum { MASHES = 5, BUTTONS = 6 };

/* A button table names, for each blow, a bit of the pad as the console's port delivers it. */
static const u8 DEFAULT_BUTTONS[BUTTONS] = {0x0A, 0x09, 0x08, 0x06, 0x04, 0x05};
static const u16 PORT_BITS[16] = {
    PAD_UP, PAD_DOWN, PAD_LEFT, PAD_RIGHT, PAD_B, PAD_C, PAD_A, PAD_START,
    PAD_Z, PAD_Y, PAD_X, PAD_MODE,
};

void input_reset_buttons(void) {
    for (u16 i = 0; i < BUTTONS; i++) P1_BUTTON(i) = DEFAULT_BUTTONS[i];
}

u16 input_from_pad(const Fighter *f, u16 pad) {
    u16 controls = 0, sideways = pad & (PAD_LEFT | PAD_RIGHT), upright = pad & (PAD_UP | PAD_DOWN);
    if (upright == PAD_UP) controls = UP;
    if (upright == PAD_DOWN) controls = DOWN;
    if (sideways == PAD_LEFT) controls |= f->on_right ? FORWARD : BACK;
    if (sideways == PAD_RIGHT) controls |= f->on_right ? BACK : FORWARD;
    if (pad == (sideways | upright)) return controls;
    for (u16 i = 0; i < BUTTONS; i++) {
        u16 bit = f == P1 ? P1_BUTTON(i) & 15 : DEFAULT_BUTTONS[i];
        if (pad & PORT_BITS[bit]) controls |= LP << i;
    }
    return controls;
}

static u16 within(const Input *in, u16 moment, u16 frames) {
    return (u16)(in->clock - moment) <= frames;
}

/* Only the latest use of each direction counts. So walking forward into a fireball's quarter
 * circle is a fireball, although an uppercut's motion lies inside it. */
static u16 motion(const Input *in, u16 first, u16 second, u16 last) {
    const u16 *at = in->held_at;
    return at[first] < at[second] && at[second] < at[last] && within(in, at[first], MOTION) &&
           within(in, at[last], AFTER_MOTION);
}

static u16 full_circle(const Input *in) {
    const u16 *at = in->held_at;
    return in->held & UP && within(in, at[FORWARD], CIRCLE) && within(in, at[DOWN], CIRCLE) &&
           within(in, at[BACK], CIRCLE);
}

u16 input_charged(const Fighter *f, u16 direction) {
    const Input *in = &f->input;
    return within(in, direction == BACK ? in->back_charged_at : in->down_charged_at, AFTER_CHARGE);
}

static u16 special(const Fighter *f, u16 pressed, u16 let_go) {
    const Input *in = &f->input;
    u16 punch = pressed & PUNCHES, kick = pressed & KICKS, can_shoot = !shot_of(f)->live;
    switch (character_of(f)) {
    case KAZE:
        if (punch && motion(in, FORWARD, DOWN, DOWN | FORWARD)) return UPPERCUT;
        if (punch && can_shoot && motion(in, DOWN, DOWN | FORWARD, FORWARD)) return FIREBALL;
        if (kick && motion(in, DOWN, DOWN | BACK, BACK)) return SPIN_KICK;
        break;
    case VOLTA:
        if (kick && in->held & UP && input_charged(f, DOWN)) return FLIP_KICK;
        if (!(in->held & FORWARD && input_charged(f, BACK))) break;
        if (punch && can_shoot) return WAVE;
        if (kick) return RUSH;
        break;
    case BRUNO:
        if (punch && full_circle(in)) return SLAM;
        if (punch && in->mashes >= MASHES) return FLURRY;
        if (let_go) return HAYMAKER;
        break;
    }
    return NO_MOVE;
}

/* Of several buttons, the heaviest counts. The fighter picks the stance when it can act. */
static u16 normal(u16 pressed) {
    if (pressed & (HP | HK)) return pressed & HP ? STAND_HP : STAND_HK;
    if (pressed & (MP | MK)) return pressed & MP ? STAND_MP : STAND_MK;
    return pressed & LP ? STAND_LP : pressed & LK ? STAND_LK : NO_MOVE;
}

static void remember(Input *in, u16 controls, u16 pressed) {
    in->clock++;
    in->held = controls;
    in->held_at[controls & DIRECTIONS] = in->clock;
    in->back_frames = controls & BACK ? in->back_frames + 1 : 0;
    in->down_frames = controls & DOWN ? in->down_frames + 1 : 0;
    in->punch_frames = controls & PUNCHES ? in->punch_frames + 1 : 0;
    if (in->back_frames >= CHARGE) in->back_charged_at = in->clock;
    if (in->down_frames >= CHARGE) in->down_charged_at = in->clock;
    if (pressed & PUNCHES) {
        in->mashes = within(in, in->mashed_at, MASH_GAP) ? in->mashes + 1 : 1;
        in->mashed_at = in->clock;
    }
}

void input_read(Fighter *f, u16 controls) {
    Input *in = &f->input;
    u16 pressed = controls & ~in->held & (PUNCHES | KICKS);
    u16 let_go = in->punch_frames >= HOLD && !(controls & PUNCHES);
    remember(in, controls, pressed);
    if (in->wish && !f->freeze && !--in->wish_frames) in->wish = NO_MOVE;
    if (!pressed && !let_go) return;
    u16 wish = special(f, pressed, let_go);
    if (!wish) wish = normal(pressed);
    if (!wish) return;
    in->wish = wish;
    in->wish_controls = controls;
    in->wish_frames = WISH;
}
