/* The title and the choice of fighters. */
#include "scenes.h"

enum { ONE_PLAYER, TWO_PLAYERS, CPU_LEVEL };
enum { CONFIRM = PAD_START | PAD_A | PAD_B | PAD_C | PAD_X | PAD_Y | PAD_Z, BOTH_CHOSEN = 3 };

void title_begin(void) {
    scene_enter(SCENE_TITLE);
    scene_clear_stage();
    HUMAN(P1) = HUMAN(P2) = RUNG = 0;
    CHARACTER(P1) = KAZE;
    CHARACTER(P2) = VOLTA;
}

static void select_begin(u16 first_plays, u16 second_plays) {
    scene_enter(SCENE_SELECT);
    HUMAN(P1) = first_plays;
    HUMAN(P2) = second_plays;
    CHARACTER(lone_player()) = KAZE;
    CHARACTER(foe_of(lone_player())) = VOLTA;
}

void title_tick(void) {
    u16 pressed = GAME->pressed[0] | GAME->pressed[1], level = level_index();
    if (pressed) GAME->sounds |= SOUND_MENU;
    if (pressed & PAD_UP && GAME->cursor > ONE_PLAYER) GAME->cursor--;
    if (pressed & PAD_DOWN && GAME->cursor < CPU_LEVEL) GAME->cursor++;
    if (pressed & PAD_LEFT && level > 0) set_level_index(level - 1);
    if (pressed & PAD_RIGHT && level < LEVELS - 1) set_level_index(level + 1);
    if (!(pressed & CONFIRM)) return;
    u16 by_first = (GAME->pressed[0] & CONFIRM) != 0;
    if (GAME->cursor == TWO_PLAYERS) select_begin(1, 1);
    else select_begin(by_first, !by_first);
}

static void choose(u16 side, u16 pressed) {
    Fighter *f = fighter_on(side);
    u16 character = character_of(f);
    if (!pressed || GAME->cursor & 1 << side) return;
    GAME->sounds |= SOUND_MENU;
    if (pressed & PAD_LEFT) CHARACTER(f) = character ? character - 1 : CHARACTERS - 1;
    if (pressed & PAD_RIGHT) CHARACTER(f) = character < CHARACTERS - 1 ? character + 1 : 0;
    if (pressed & CONFIRM) GAME->cursor |= 1 << side;
}

/* A lone player chooses a fighter, and then the first opponent. */
void select_tick(void) {
    u16 side = lone_player() == P2;
    if (two_players()) {
        choose(0, GAME->pressed[0]);
        choose(1, GAME->pressed[1]);
    } else {
        choose(GAME->cursor ? !side : side, GAME->pressed[side]);
    }
    if (GAME->cursor == BOTH_CHOSEN) ladder_begin_match();
}
