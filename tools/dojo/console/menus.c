#include "menus.h"

#include "text.h"

enum { MIDDLE = COLUMNS / 2, SPECIALS = 3 };

/* The small font has arrows in place of these signs. */
#define DOWN "$"
#define DOWN_FORWARD "%"
#define FORWARD "&"
#define UP "'"
#define BACK "("
#define DOWN_BACK ")"

static const struct { const char *name, *input; } specials[CHARACTERS][SPECIALS] = {
    [KAZE] = {
        {"FIREBALL", DOWN DOWN_FORWARD FORWARD " PUNCH"},
        {"UPPERCUT", FORWARD DOWN DOWN_FORWARD " PUNCH"},
        {"SPIN KICK", DOWN DOWN_BACK BACK " KICK"},
    },
    [VOLTA] = {
        {"WAVE", "HOLD " BACK "," FORWARD " PUNCH"},
        {"RUSH", "HOLD " BACK "," FORWARD " KICK"},
        {"FLIP KICK", "HOLD " DOWN "," UP " KICK"},
    },
    [BRUNO] = {
        {"SLAM", FORWARD DOWN BACK UP " PUNCH"},
        {"FLURRY", "MASH PUNCH"},
        {"HAYMAKER", "HOLD PUNCH"},
    },
};

static void draw_title(const View *view) {
    static const char *const items[] = {"1 PLAYER ", "2 PLAYERS", "LEVEL #  "};
    for (u16 i = 0; i < 3; i++) {
        enum Tint tint = i == view->cursor ? GOLD : WHITE;
        text_small(MIDDLE, 16 + i * 2, text_with_number(items[i], view->number), tint);
        text_small(MIDDLE - 6, 16 + i * 2, i == view->cursor ? ">" : " ", GOLD);
    }
}

static void draw_card(const View *view, u16 side) {
    u16 middle = side ? 24 : 8, character = view->fighter[side].character;
    text_large(middle, 2, character_names[character]);
    for (u16 i = 0; i < SPECIALS; i++) {
        text_small(middle, 5 + i * 3, specials[character][i].name, BLUE);
        text_small(middle, 6 + i * 3, specials[character][i].input, WHITE);
    }
    const char *player = !view->fighter[side].human ? "CPU" : side ? "2P" : "1P";
    text_small(middle, 26, player, WHITE);
}

static void draw_arrows(const View *view, u16 side) {
    /* A lone player chooses a fighter first, and only then the opponent. */
    u16 waits = !view->fighter[side].human && !view->cursor;
    u16 shows = !waits && !(view->cursor & 1 << side);
    text_small(side ? 17 : 1, 3, shows ? "<" : " ", GOLD);
    text_small(side ? 30 : 14, 3, shows ? ">" : " ", GOLD);
}

void menus_draw(const View *view, u16 from_scratch) {
    static u16 cursor, number, characters[2];
    u16 new_fighters = from_scratch || characters[0] != view->fighter[0].character ||
                       characters[1] != view->fighter[1].character;
    if (!new_fighters && cursor == view->cursor && number == view->number) return;
    cursor = view->cursor;
    number = view->number;
    characters[0] = view->fighter[0].character;
    characters[1] = view->fighter[1].character;

    switch (view->scene) {
    case SCENE_TITLE:
        if (from_scratch) {
            text_panel(MIDDLE, 3, &logo_panel, 0);
            text_small(MIDDLE, 25, "PRESS  START", WHITE);
        }
        draw_title(view);
        break;
    case SCENE_SELECT:
        if (new_fighters) {
            text_clear(2, 11);
            text_small(MIDDLE, 26, "CHOOSE", GOLD);
            draw_card(view, 0);
            draw_card(view, 1);
        }
        draw_arrows(view, 0);
        draw_arrows(view, 1);
        break;
    case SCENE_VERSUS:
        text_clear(2, 11);
        text_small(MIDDLE, 26, text_with_number("BATTLE #", number), GOLD);
        draw_card(view, 0);
        draw_card(view, 1);
        text_panel(MIDDLE, 15, &versus_panel, 0);
        break;
    case SCENE_CONTINUE:
        text_clear(11, 3);
        text_large(MIDDLE, 6, "CONTINUE?");
        text_large(MIDDLE, 11, text_with_number("#", number));
        text_small(MIDDLE, 25, "PRESS  START", WHITE);
        break;
    case SCENE_ENDING:
        text_large(MIDDLE, 4, "CHAMPION!");
        text_small(MIDDLE, 8, "THE DOJO HAS A NEW MASTER.", WHITE);
        text_small(MIDDLE, 25, "THANKS FOR PLAYING", GOLD);
        break;
    }
}
