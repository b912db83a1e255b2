/* The video chip, and what is where in its memory. */
#ifndef VIDEO_H
#define VIDEO_H

#include "view.h"

typedef unsigned long u32;

#define VIDEO_DATA (*(volatile u16 *)0xC00000)
#define VIDEO_CONTROL (*(volatile u16 *)0xC00004)
#define VIDEO_COMMAND (*(volatile u32 *)0xC00004)
#define VIDEO_BEAM (*(volatile u16 *)0xC00008)

enum { COLUMNS = 32, ROWS = 28, SCREEN_CELLS = COLUMNS * ROWS, TILE_BYTES = 32 };

/* Both backdrops stay loaded, so that a change of scene is quick. A map starts on a multiple of
 * 0x2000; the fighters' tiles and the small tables fill the gaps. */
enum {
    MENU_MAP = 0xA000, COURTYARD_MAP = 0xC000, FIGURE_SLOTS = 0xC800, TEXT_MAP = 0xE000,
    SPRITE_TABLE = 0xF000, SCROLL_TABLE = 0xFC00,
    RESIDENT_TILES = MENU_MAP / TILE_BYTES, FIGURE_TILES = 96
};

/* Bits of a cell or a sprite. A player's palette is PALETTE * (1 + side). */
enum { FLIP_X = 0x800, PALETTE = 0x2000, INK = 3 * PALETTE, IN_FRONT = 0x8000 };

void video_start(void);
void video_backdrop(u16 map);
void video_palette(u16 line, const u16 *colours);
void video_upload(u16 address, const u16 *words, u16 count);

/* Uploads are ten times as fast while the screen is off. */
static inline void video_show(u16 on) { VIDEO_CONTROL = on ? 0x8174 : 0x8134; }

/* Whether an upload begun now, with the screen off, would end before the beam leaves the empty
 * lines at the top. The line counter runs from 224 to 255 before the picture starts. */
static inline u16 video_has_time(u16 words) {
    enum { EMPTY_LINES = 16, WORDS_A_LINE = 80, SETUP_LINES = 2 };
    s16 line = VIDEO_BEAM >> 8;
    if (line >= ROWS * 8) line -= 256;
    return (s16)words <= (s16)(EMPTY_LINES - SETUP_LINES - line) * WORDS_A_LINE;
}

static inline u32 video_write_command(u16 address) {
    return (u32)((address & 0x3FFF) | 0x4000) << 16 | address >> 14;
}

/* Says where the next words written to VIDEO_DATA go. */
static inline void video_seek(u16 address) { VIDEO_COMMAND = video_write_command(address); }

#endif
