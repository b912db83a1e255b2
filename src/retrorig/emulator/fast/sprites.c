/* Sprites. A game can read whether they overflowed a line, and whether two of them touched. */
#include "core.h"

typedef struct { uint16_t y, x, tile, size; } Sprite;
typedef struct { uint16_t y; uint8_t next, size; uint16_t unused[2]; } Link;

enum {
    SPRITES = 80,
    SPRITES_PER_LINE = 20,
    LINES = 240,
    SPRITE_ORIGIN = 0x80, /* A sprite's x and y at the screen's corner. */
    COLLISION = 0x20,     /* In the video chip's status. */
    OVERFLOW = 0x40,
};

/* The core walks the whole chain of sprites on every line. Here it is walked once after each change,
 * when it has held still for a line. */

static struct {
    Link table[SPRITES];
    int width, pixels, interlace, walked;
    uint8_t counts[LINES], members[LINES][SPRITES_PER_LINE];
} chain;

static int top_of(int n) { return (chain.table[n].y >> chain.interlace & 0x1FF) - SPRITE_ORIGIN; }
static int size_of(int n) { return chain.table[n].size & 15; }

static int chain_has_changed(void)
{
    int pixels = VALUE(uint16_t, max_sprite_pixels), interlace = VALUE(uint8_t, im2_flag);
    if (chain.width == SCREEN->width && chain.pixels == pixels && chain.interlace == interlace
        && !memcmp(chain.table, ARRAY(Link, sat), sizeof chain.table))
        return 0;
    memcpy(chain.table, ARRAY(Link, sat), sizeof chain.table);
    chain.width = SCREEN->width, chain.pixels = pixels, chain.interlace = interlace, chain.walked = 0;
    return 1;
}

static void walk_chain(void)
{
    memset(chain.counts, 0, sizeof chain.counts);
    chain.walked = 1;
    for (int n = 0, left = chain.pixels / 4; left--;) {
        int top = top_of(n), bottom = top + 8 + 8 * (size_of(n) & 3);
        for (int line = top < 0 ? 0 : top; line < bottom && line < LINES; line++)
            if (chain.counts[line]++ < SPRITES_PER_LINE)
                chain.members[line][chain.counts[line] - 1] = n;
        if (!(n = chain.table[n].next & 0x7F) || n >= chain.width / 4)
            break;
    }
}

void list_sprites(int line_before)
{
    int line = line_before + 1, most = SCREEN->width / 16;
    if (chain_has_changed()) {
        CALL(parse_satb_m5, int)(line_before);
        return;
    }
    if (!chain.walked)
        walk_chain();
    int count = chain.counts[line];
    if (count > most)
        VALUE(uint16_t, status) |= OVERFLOW, count = most;
    ARRAY(uint8_t, object_count)[line & 1] = count;
    Sprite *listed = ARRAY(Sprite, obj_info) + (line & 1) * SPRITES_PER_LINE;
    const uint16_t *in_vram = (uint16_t *)(ARRAY(uint8_t, vram) + VALUE(uint16_t, satb));
    for (int at = 0; at < count; at++) {
        int n = chain.members[line][at];
        const uint16_t *own = in_vram + 4 * n;
        listed[at] = (Sprite){line - top_of(n), own[3] & 0x1FF, own[2], size_of(n)};
    }
}

/* Whether drawing a line's sprites could change more than the picture. The core finds a touch by
 * marks in its line buffer, and those that lie outside the screen outlast their line. */
int sprites_can_be_noticed(int parity)
{
    const Sprite *sprites = ARRAY(Sprite, obj_info) + parity * SPRITES_PER_LINE;
    int left[SPRITES_PER_LINE], right[SPRITES_PER_LINE], pixels = 0;
    int touched = VALUE(uint16_t, status) & COLLISION;
    for (int n = 0; n < ARRAY(uint8_t, object_count)[parity]; n++) {
        left[n] = sprites[n].x - SPRITE_ORIGIN;
        right[n] = left[n] + 8 + 2 * (sprites[n].size & 12);
        pixels += right[n] - left[n];
        if (right[n] <= 0 || left[n] >= SCREEN->width)
            continue;
        if (left[n] < 0 || right[n] > SCREEN->width)
            return 1;
        for (int other = 0; other < n && !touched; other++)
            if (left[n] < right[other] && left[other] < right[n])
                return 1;
    }
    return pixels >= VALUE(uint16_t, max_sprite_pixels);
}
