/* One line of the two background planes, into the core's line buffer. */
#include "core.h"

enum { A, B };
enum {
    COLOUR = 0x0F, /* In a pixel. Colour 0 is transparent. */
    PRIORITY = 0x40,
};

typedef struct { uint8_t left, right, shown; } Span; /* In columns of 16 pixels. */

static int scroll_of(int plane, int line)
{
    int entry = VALUE(uint16_t, hscb) + 4 * (line & VALUE(uint8_t, hscroll_mask));
    return ((uint16_t *)(ARRAY(uint8_t, vram) + entry))[plane];
}

/* A scrolled plane is drawn in whole columns, which reach into the margins. */
static int overhang(int scroll) { return -scroll & 15; }
static int length(int scroll) { return SCREEN->width + (scroll & 15 ? 16 : 0); }

/* For a line that nobody sees: wipes the sprites' marks wherever drawing would. */
void clear_planes(int line)
{
    int scroll = scroll_of(B, line);
    memset(ARRAY(uint8_t, linebuf) + MARGIN - overhang(scroll), 0, length(scroll));
}

static void draw_plane(int plane, int names_at, int line, uint8_t *edge)
{
    int scroll = scroll_of(plane, line), wrap = 2 * VALUE(uint8_t, playfield_col_mask) + 1;
    int y = (line + ARRAY(uint16_t, vsram)[plane]) & VALUE(uint16_t, playfield_row_mask);
    int row_at = (y / 8 << VALUE(uint8_t, playfield_shift)) & 0x1FC0;
    const uint16_t *names = (uint16_t *)(ARRAY(uint8_t, vram) + names_at + row_at);
    const uint64_t *patterns = ARRAY(uint64_t, bg_pattern_cache) + y % 8;
    uint64_t *out = (uint64_t *)(edge - overhang(scroll));
    int first = -(scroll + overhang(scroll)) / 8, tiles = length(scroll) / 8;
    for (int n = 0; n < tiles; n++) {
        int name = names[(first + n) & wrap];
        uint64_t pixels = patterns[8 * (name & 0x1FFF)] | (name >> 13) * 0x1010101010101010u;
        memcpy(out + n, &pixels, 8);
    }
}

typedef int8_t Pixels __attribute__((vector_size(32), aligned(1))); /* A comparison gives a mask. */

/* With shadows, the top bit says that either plane has priority there. */
VECTORISED static void merge(const Pixels *a, Pixels *b, int width, int shadows)
{
    for (int n = 0; n < width / 32; n++) {
        Pixels front = a[n] & ((a[n] & COLOUR) != 0), back = b[n] & ((b[n] & COLOUR) != 0);
        Pixels hidden = (front == 0) | ((back & PRIORITY) > (front & PRIORITY));
        Pixels lit = (a[n] | b[n]) & (int8_t)(shadows ? PRIORITY : 0);
        b[n] = (back & hidden) | (front & ~hidden) | (lit + lit);
    }
}

/* If the screen is narrowed in mid-frame, the core shows what earlier lines left at the right. */
int shows_leftovers(void)
{
    return SCREEN->width > (ARRAY(uint8_t, reg)[12] & 1 ? 320 : 256);
}

/* The usual kind of line, faster than the core draws it. Returns 0 for one that has a window. */
int draw_planes(int line)
{
    const uint8_t *registers = ARRAY(uint8_t, reg);
    const Span *plane = ARRAY(Span, clip), *window = plane + 1;
    if (registers[18] >> 7 == (line >= 8 * (registers[18] & 31)) || window->shown
        || !plane->shown || plane->left || 16 * plane->right != SCREEN->width)
        return 0;
    uint8_t *back = ARRAY(uint8_t, linebuf), *front = back + LINE_BUFFER;
    draw_plane(A, VALUE(uint16_t, ntab), line, front + MARGIN);
    draw_plane(B, VALUE(uint16_t, ntbb), line, back + MARGIN);
    merge((Pixels *)(front + MARGIN), (Pixels *)(back + MARGIN), SCREEN->width, registers[12] & 8);
    return 1;
}
