/* The bonus stage: pots are lobbed in from either side, to be broken before they land.
 * A pot is the absent opponent's projectile, and the opponent's x follows it, so that the player
 * turns to face it. */
#include "contact.h"
#include "fighter.h"
#include "input.h"
#include "scenes.h"

enum { BONUS_TIMER = 0x1000 | FRAMES_A_TICK, INTRO_FRAMES = 40, OVER_FRAMES = 40 };
enum { MIDDLE = (LEFT_WALL + RIGHT_WALL) / 2, POT_GRAVITY = 2 };
enum { POT_SIZE = 24, POT_RADIUS = POT_SIZE / 2 };

void bonus_begin(void) {
    scene_enter(SCENE_BONUS);
    scene_clear_stage();
    fighter_place(lone_player(), MIDDLE, lone_player() == P2);
    foe_of(lone_player())->state = CHEERING; /* Out of reach of throws. */
    TIMER = BONUS_TIMER;
}

static void lob(Projectile *pot) {
    u16 from_left = chance(128);
    s16 speed = 30 + (random_byte() >> 4);
    clear_words(pot, sizeof *pot);
    pot->live = SHOT_LIVE;
    pot->x = from_left ? LEFT_WALL - POT_RADIUS : RIGHT_WALL + POT_RADIUS;
    pot->y = GROUND - 50;
    pot->vx = from_left ? speed : -speed;
    pot->vy = -36;
}

static u16 is_struck(const Projectile *pot, const Fighter *player) {
    Projectile *shot = shot_of(player);
    s16 height = GROUND - pot->y;
    Box box = {pot->x - POT_RADIUS, pot->x + POT_RADIUS, height - POT_RADIUS, height + POT_RADIUS};
    if (shot->live && gap(shot->x, pot->x) < POT_SIZE && gap(shot->y, pot->y) < POT_SIZE) {
        shot->live = 0;
        return 1;
    }
    return contact_blow_meets(player, &box);
}

static void fly(Projectile *pot, const Fighter *player) {
    contact_move_shot(pot);
    advance(&pot->y, &pot->y_fraction, pot->vy);
    pot->vy += POT_GRAVITY;
    if (is_struck(pot, player)) {
        pot->live = 0;
        GAME->count++;
        contact_spark(SPARK_HIT, pot->x, pot->y);
    } else if (pot->y >= GROUND - POT_RADIUS) {
        pot->live = 0;
        contact_spark(SPARK_BLOCK, pot->x, pot->y);
    }
}

static void play(Fighter *player) {
    Fighter *absent = foe_of(player);
    Projectile *pot = shot_of(absent);
    if (!pot->live) lob(pot);
    absent->x = pot->x;
    fighter_find_side(player);
    input_read(player, input_from_pad(player, GAME->pad[player == P2]));
    fighter_tick(player);
    player->status = fighter_status(player);
    contact_move_shot(shot_of(player));
    fly(pot, player);
    if (!scene_count_down()) return;
    player->status = STATUS_ROUND_OVER;
    GAME->sounds |= SOUND_GONG;
    scene_enter_phase(PHASE_OVER);
}

void bonus_tick(void) {
    Fighter *player = lone_player();
    if (GAME->phase == PHASE_INTRO) {
        if (GAME->clock >= INTRO_FRAMES) scene_enter_phase(PHASE_LIVE);
    } else if (GAME->phase == PHASE_LIVE) {
        play(player);
    } else {
        input_read(player, 0);
        fighter_tick(player);
        P1_SHOT->live = P2_SHOT->live = 0;
        if (is_free(player)) fighter_enter(player, CHEERING);
        if (GAME->clock >= OVER_FRAMES) ladder_begin_match();
    }
}
