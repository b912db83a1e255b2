#include "sprites.h"

#include "art.h"

enum { SIZE_32X32 = 0xF00, SIZE_24X8 = 0x800 };

/* The chip puts the screen's corner at 128, 128. */
enum { LEFT = 128 - WORLD_LEFT, TOP = 128 };

static const Figure *loaded_figure[2];
static const u16 *loaded_palette[2];
static u16 has_waited[2];

/* Sprites form a list, each naming the next; earlier ones cover later ones. */
static inline void put(u16 *count, s16 x, s16 y, u16 size, u16 tile) {
    VIDEO_DATA = y;
    VIDEO_DATA = size | ++*count;
    VIDEO_DATA = tile;
    VIDEO_DATA = x;
}

static inline u16 slot(u16 side) { return FIGURE_SLOTS + (side ? FIGURE_TILES * TILE_BYTES : 0); }

/* Only the pose on show is in video memory. */
static inline void load(u16 side, u16 character, u16 pose, u16 at_once) {
    static const Figure *const poses[] = {figures[KAZE], figures[VOLTA], figures[BRUNO]};
    const Figure *figure = poses[character] + pose;
    if (figure == loaded_figure[side]) return;

    const u16 *palette = fighter_palettes[character][side];
    u16 may_wait = !at_once && !has_waited[side] && palette == loaded_palette[side];
    has_waited[side] = may_wait && !video_has_time(figure->words);
    if (has_waited[side]) return;

    if (figure->words) video_upload(slot(side), figure->pixels, figure->words);
    if (palette != loaded_palette[side]) video_palette(1 + side, palette);
    loaded_palette[side] = palette;
    loaded_figure[side] = figure;
}

void sprites_load(const View *view, u16 at_once) {
    load(0, view->fighter[0].character, view->fighter[0].pose, at_once);
    load(1, view->fighter[1].character, view->fighter[1].pose, at_once);
}

static inline s16 fighter_x(const View *view, u16 side) {
    s16 room_for_menu = view->scene != SCENE_TITLE ? 0 : side ? 22 : -22;
    return LEFT + view->fighter[side].x + room_for_menu;
}

static inline void put_fighter(u16 *count, const View *view, u16 side) {
    const Figure *figure = loaded_figure[side];
    u16 flipped = view->fighter[side].faces_left != 0;
    u16 first = slot(side) / TILE_BYTES + PALETTE * (1 + side) + (flipped ? FLIP_X : 0);
    s16 x = fighter_x(view, side), y = TOP + view->fighter[side].y;
    const Piece *piece = figure->pieces;
    for (u16 left = figure->count; left; left--, piece++)
        put(count, x + piece->x[flipped], y + piece->y, piece->size, first + piece->tile);
}

static inline void put_shadow(u16 *count, const View *view, u16 side) {
    s16 x = fighter_x(view, side);
    if (view->fighter[side].pose == POSE_HIDDEN) return;
    put(count, x - 24, TOP + GROUND - 4, SIZE_24X8, INK | shadow_tile);
    put(count, x, TOP + GROUND - 4, SIZE_24X8, INK | FLIP_X | shadow_tile);
}

static inline void put_shot(u16 *count, const View *view, u16 side) {
    if (view->shot[side].kind == SHOT_NONE) return;
    u16 tile = INK | shot_tiles[view->shot[side].kind - 1][view->frame >> 2 & 1];
    if (view->shot[side].faces_left) tile |= FLIP_X;
    put(count, LEFT + view->shot[side].x - 16, TOP + view->shot[side].y - 16, SIZE_32X32, tile);
}

static inline void put_spark(u16 *count, const View *view) {
    if (view->spark.kind == SPARK_NONE) return;
    u16 phase = view->spark.age < 2 ? 0 : view->spark.age < 6 ? 1 : 2;
    u16 tile = INK | spark_tiles[view->spark.kind - 1][phase];
    put(count, LEFT + view->spark.x - 16, TOP + view->spark.y - 16, SIZE_32X32, tile);
}

static inline u16 attacks(u16 pose) { return pose >= POSE_PUNCH_READY && pose <= POSE_RUSH; }

void sprites_draw(const View *view) {
    u16 count = 0;
    video_seek(SPRITE_TABLE);
    put_spark(&count, view);
    put_shot(&count, view, 0);
    put_shot(&count, view, 1);
    /* A blow must not vanish behind the body that it strikes. */
    u16 second_in_front = attacks(view->fighter[1].pose) && !attacks(view->fighter[0].pose);
    if (second_in_front) put_fighter(&count, view, 1);
    put_fighter(&count, view, 0);
    if (!second_in_front) put_fighter(&count, view, 1);
    put_shadow(&count, view, 0);
    put_shadow(&count, view, 1);
    VIDEO_DATA = 0; /* The list ends with a sprite above the screen that names no next one. */
    VIDEO_DATA = 0;
}
