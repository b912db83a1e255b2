/* The layer of lettering in front of everything else. Places are in cells of 8x8 pixels. */
#ifndef TEXT_H
#define TEXT_H

#include "art.h"

extern const char *const character_names[CHARACTERS];

static inline void text_seek(u16 column, u16 row) {
    video_seek(TEXT_MAP + (row * COLUMNS + column) * 2);
}

static inline void text_put(u16 cell) { VIDEO_DATA = cell | IN_FRONT; }

void text_clear(u16 row, u16 rows);

/* These centre what they draw on the left edge of the column `middle`. */
void text_small(u16 middle, u16 row, const char *text, enum Tint tint);
void text_large(u16 middle, u16 row, const char *text); /* 2x3 cells a letter. */
void text_panel(u16 middle, u16 row, const Panel *panel, u16 attributes);

/* The pattern with a number, up to 99, in place of its #. Valid until the next call. */
const char *text_with_number(const char *pattern, u16 number);

#endif
