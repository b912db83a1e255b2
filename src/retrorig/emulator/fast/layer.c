/* The sprites alone, in a bitmap of their own. The game and its whole picture are left as they are. */
#include "core.h"

enum {
    ROWS = 240,
    COLUMNS = 320,
    GROUND = 0xFFFF, /* White, as RGB565. Of all greys, Street Fighter's cast is furthest from it. */
    MARK = 0x80,     /* In a line buffer's pixel: a sprite is there. */
    SHADOWS = 0x3E,  /* With shadows on, this colour and the next only shade what is behind. */
};

static uint16_t layer[ROWS][COLUMNS];

const uint16_t *layer_pixels(void) { return *layer; }

void clear_layer(void)
{
    for (int n = 0; n < ROWS * COLUMNS; n++)
        ((uint16_t *)layer)[n] = GROUND;
}

void draw_layer_line(LineStep draw_sprites, int parity)
{
    int line = VALUE(uint16_t, v_counter), shadows = ARRAY(uint8_t, reg)[12] & 8;
    if (line >= ROWS || !ARRAY(uint8_t, object_count)[parity])
        return;
    uint8_t kept[2 * LINE_BUFFER], *buffers = ARRAY(uint8_t, linebuf), masks = VALUE(uint8_t, spr_ovr);
    uint16_t status = VALUE(uint16_t, status);
    memcpy(kept, buffers, sizeof kept);
    memset(buffers, 0, LINE_BUFFER);

    draw_sprites(parity);
    const uint8_t *drawn = buffers + (shadows ? LINE_BUFFER : 0) + MARGIN;
    const uint16_t *palette = ARRAY(uint16_t, pixel) + 0x40;
    for (int x = 0, width = SCREEN->width; x < width; x += 8) {
        uint64_t eight;
        memcpy(&eight, drawn + x, 8);
        for (int n = x; eight; n++, eight >>= 8)
            if (eight & MARK && !(shadows && (eight & SHADOWS) == SHADOWS))
                layer[line][n] = palette[eight & 0x3F];
    }

    memcpy(buffers, kept, sizeof kept);
    VALUE(uint8_t, spr_ovr) = masks, VALUE(uint16_t, status) = status;
}
