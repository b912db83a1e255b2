#include "text.h"

const char *const character_names[CHARACTERS] = {"KAZE", "VOLTA", "BRUNO"};

static u16 length(const char *text) {
    u16 count = 0;
    while (*text++) count++;
    return count;
}

void text_clear(u16 row, u16 rows) {
    static const u16 empty[SCREEN_CELLS];
    video_upload(TEXT_MAP + row * COLUMNS * 2, empty, rows * COLUMNS);
}

void text_small(u16 middle, u16 row, const char *text, enum Tint tint) {
    const u16 *letters = small_letters[(u16)tint];
    text_seek(middle - length(text) / 2, row);
    while (*text) text_put(letters[*text++ - ' ']);
}

void text_large(u16 middle, u16 row, const char *text) {
    u16 left = middle - length(text);
    for (u16 line = 0; line < 3; line++) {
        text_seek(left, row + line);
        for (const char *letter = text; *letter; letter++) {
            const u16 *cells = large_letters[(u8)(*letter - ' ')] + line * 2;
            text_put(cells[0]);
            text_put(cells[1]);
        }
    }
}

void text_panel(u16 middle, u16 row, const Panel *panel, u16 attributes) {
    const u16 *cells = panel->cells;
    u16 width = panel->width;
    for (u16 line = 0; line < panel->height; line++, cells += width) {
        text_seek(middle - width / 2, row + line);
        if (attributes & FLIP_X)
            for (const u16 *cell = cells + width; cell > cells;) text_put(*--cell ^ attributes);
        else
            for (const u16 *cell = cells; cell < cells + width;) text_put(*cell++ ^ attributes);
    }
}

const char *text_with_number(const char *pattern, u16 number) {
    static char text[COLUMNS + 1];
    char *out = text, tens = '0';
    if (number > 99) number = 99;
    for (; number >= 10; number -= 10) tens++;
    for (; *pattern; pattern++) {
        if (*pattern == '#' && tens > '0') *out++ = tens;
        *out++ = *pattern == '#' ? '0' + number : *pattern;
    }
    *out = 0;
    return text;
}
