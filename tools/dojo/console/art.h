/* The tables that the Python in art/ generates. A cell is an entry of a tile map. */
#ifndef ART_H
#define ART_H

#include "video.h"

/* One hardware sprite of a figure, placed from the anchor. x is for facing right, then left. */
typedef struct { s16 y; u16 size, tile; s16 x[2]; } Piece;
typedef struct { const u16 *pixels; const Piece *pieces; u16 words, count; } Figure;
typedef struct { const u16 *cells; u16 width, height; } Panel;

enum Tint { WHITE, GOLD, BLUE, TINTS };
enum { LETTERS = 'Z' - ' ' + 1 };

extern const u16 resident_tiles[], resident_words;
extern const u16 stage_palette[16], ink_palette[16], fighter_palettes[CHARACTERS][2][16];
extern const u16 courtyard_cells[SCREEN_CELLS], menu_cells[SCREEN_CELLS];
extern const u16 small_letters[TINTS][LETTERS], large_letters[LETTERS][6];
extern const u16 bar_cells[9][2]; /* By pixels filled; upper and lower. */
extern const u16 round_marks[2];
extern const u16 shot_tiles[3][2], spark_tiles[2][3], shadow_tile;
extern const Panel portraits[CHARACTERS], logo_panel, fight_panel, knock_out_panel, versus_panel;
extern const Figure figures[CHARACTERS][POSES];

#endif
