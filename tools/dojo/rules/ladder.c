/* What lies between matches: the versus screen, the way up, the continue screen and the ending. */
#include "scenes.h"

enum { RUNGS = 4, BONUS_BEFORE_RUNG = 2, CONTINUE_FROM = 9 };
enum { VERSUS_FRAMES = 60, SECOND = 60, ENDING_FRAMES = 600 };

void ladder_begin_match(void) {
    scene_enter(SCENE_VERSUS);
    scene_clear_stage();
}

void versus_tick(void) {
    if (GAME->clock >= VERSUS_FRAMES) round_begin(1);
}

static void climb(void) {
    Fighter *opponent = foe_of(lone_player());
    u16 next = character_of(opponent) + 1;
    CHARACTER(opponent) = next < CHARACTERS ? next : 0;
    if (++RUNG == BONUS_BEFORE_RUNG) bonus_begin();
    else ladder_begin_match();
}

void ladder_end_match(const Fighter *winner) {
    if (two_players()) {
        title_begin();
    } else if (!winner || !HUMAN(winner)) {
        scene_enter(SCENE_CONTINUE);
        GAME->count = CONTINUE_FROM;
    } else if (RUNG >= RUNGS - 1) {
        scene_enter(SCENE_ENDING);
    } else {
        climb();
    }
}

void continue_tick(void) {
    if (pressed_by_humans() & PAD_START) {
        ladder_begin_match();
    } else if (GAME->clock >= SECOND) {
        GAME->clock = 0;
        GAME->sounds |= SOUND_MENU;
        if (!GAME->count--) title_begin();
    }
}

void ending_tick(void) {
    if (GAME->clock >= ENDING_FRAMES || pressed_by_humans() & PAD_START) title_begin();
}
