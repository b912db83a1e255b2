#include "hud.h"

#include "text.h"

enum { TOP_ROW = 2, NAME_ROW = 4, BANNER_ROW = 7, BANNER_ROWS = 5, MIDDLE = COLUMNS / 2 };
enum { BAR_CELLS = 11, FULL_HEALTH = 176 }; /* Two points of health to a pixel. */

/* What is on the screen. Only differences are drawn, since a frame has little time. */
static struct { u16 character, pixels, rounds_won; } shown[2];
static u16 shown_timer, shown_banner, shown_number;

static inline u16 differs(u16 *old, u16 value, u16 from_scratch) {
    if (*old == value && !from_scratch) return 0;
    *old = value;
    return 1;
}

static void draw_identity(u16 side, u16 character) {
    static const char *const labels[2][CHARACTERS] = {
        {" KAZE ", " VOLTA", " BRUNO"}, {" KAZE ", "VOLTA ", "BRUNO "}
    };
    u16 attributes = side ? 2 * PALETTE | FLIP_X : PALETTE;
    text_panel(side ? COLUMNS - 2 : 1, TOP_ROW, &portraits[character], attributes);
    text_small(side ? COLUMNS - 6 : 6, NAME_ROW, labels[side][character], WHITE);
}

/* Redraws the cells between two lengths of a bar, which grows from the timer outwards. */
static void draw_bar(u16 side, u16 pixels, u16 old_pixels) {
    u16 low = pixels < old_pixels ? pixels : old_pixels, high = pixels + old_pixels - low;
    u16 flip = side ? FLIP_X : 0;
    for (u16 cell = low / 8; cell * 8 < high; cell++) {
        s16 filled = pixels - cell * 8;
        const u16 *cells = bar_cells[filled < 0 ? 0 : filled > 8 ? 8 : filled];
        u16 column = side ? MIDDLE + 2 + cell : MIDDLE - 3 - cell;
        text_seek(column, TOP_ROW);
        text_put(cells[0] ^ flip);
        text_seek(column, TOP_ROW + 1);
        text_put(cells[1] ^ flip);
    }
}

static void draw_marks(u16 side, u16 won) {
    text_seek(side ? MIDDLE + 3 : MIDDLE - 5, NAME_ROW);
    text_put(round_marks[won > !side]);
    text_put(round_marks[won > side]);
}

static inline __attribute__((always_inline)) void draw_side(const View *view, u16 side, u16 all) {
    s16 health = view->fighter[side].health;
    u16 pixels = health < 0 ? 0 : health > FULL_HEALTH ? BAR_CELLS * 8 : (u16)(health + 1) / 2;
    if (all) {
        draw_bar(side, pixels, 0);
        draw_bar(side, pixels, BAR_CELLS * 8);
    } else if (pixels != shown[side].pixels) {
        draw_bar(side, pixels, shown[side].pixels);
    }
    shown[side].pixels = pixels;
    if (differs(&shown[side].character, view->fighter[side].character, all))
        draw_identity(side, shown[side].character);
    if (differs(&shown[side].rounds_won, view->fighter[side].rounds_won, all))
        draw_marks(side, shown[side].rounds_won);
}

static void draw_timer(u16 timer) {
    const u16 *tens = large_letters['0' - ' ' + (timer >> 4 & 15)];
    const u16 *units = large_letters['0' - ' ' + (timer & 15)];
    for (u16 row = TOP_ROW; row < TOP_ROW + 3; row++) {
        text_seek(MIDDLE - 2, row);
        text_put(*tens++);
        text_put(*tens++);
        text_put(*units++);
        text_put(*units++);
    }
}

static void draw_banner(const View *view) {
    static const char *const wins[CHARACTERS] = {"KAZE WINS", "VOLTA WINS", "BRUNO WINS"};
    const char *text;
    switch (view->banner) {
    case BANNER_FIGHT: text_panel(MIDDLE, BANNER_ROW, &fight_panel, 0); return;
    case BANNER_KO: text_panel(MIDDLE, BANNER_ROW, &knock_out_panel, 0); return;
    case BANNER_ROUND: text = text_with_number("ROUND #", view->number); break;
    case BANNER_TIME: text = "TIME UP"; break;
    case BANNER_DRAW: text = "DRAW"; break;
    case BANNER_P1_WINS: text = wins[view->fighter[0].character]; break;
    case BANNER_P2_WINS: text = wins[view->fighter[1].character]; break;
    case BANNER_BONUS: text = "BREAK THE POTS"; break;
    case BANNER_PAUSE: text = "PAUSE"; break;
    default: return;
    }
    text_large(MIDDLE, BANNER_ROW + 1, text);
}

void hud_draw(const View *view, u16 from_scratch) {
    u16 new_number = differs(&shown_number, view->number, from_scratch);
    if (view->scene == SCENE_FIGHT) {
        draw_side(view, 0, from_scratch);
        draw_side(view, 1, from_scratch);
    } else if (new_number) {
        text_small(6, TOP_ROW + 1, text_with_number("POTS #", view->number), WHITE);
    }
    if (differs(&shown_timer, view->timer, from_scratch)) draw_timer(view->timer);

    u16 had_banner = shown_banner != BANNER_NONE && !from_scratch;
    if (differs(&shown_banner, view->banner, from_scratch || new_number)) {
        if (had_banner) text_clear(BANNER_ROW, BANNER_ROWS);
        draw_banner(view);
    }
}
