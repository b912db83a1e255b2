/* Snapshots. Unlike a save state, one holds every variable that has a bearing on later frames. */
#include "core.h"

enum { /* Within ext */
    CART_REGISTERS = 0x58, /* The handler of a bootleg cartridge's own hardware. */
    CART_ROM = 0x60,
    CART_RAM = CART_ROM + 0x800000,
    CART_RAM_SIZE = 0x10000,
};

#define WHOLE(name) {AT_##name, SIZE_##name}
static const struct { size_t start, size; } LEFT_OUT[] = {
    WHOLE(lut), WHOLE(bp_lut), WHOLE(bg_pattern_cache), WHOLE(SZHVC_sub), WHOLE(SZHVC_add),
    WHOLE(lfo_pm_table), WHOLE(bitmap_data_), WHOLE(temp),
    {AT_ext + CART_ROM, CART_RAM - CART_ROM},
    {AT_ext + CART_RAM + CART_RAM_SIZE, SIZE_ext - CART_RAM - CART_RAM_SIZE},
    {VARIABLES_END, 0},
};

/* Copies the core into `to`, or `from` into the core, or neither. Returns the size. */
static size_t copy_variables(uint8_t *to, const uint8_t *from)
{
    size_t done = 0, start = VARIABLES_START;
    for (size_t n = 0; n < sizeof LEFT_OUT / sizeof *LEFT_OUT; n++) {
        size_t size = LEFT_OUT[n].start - start;
        if (to)
            memcpy(to + done, core + start, size);
        if (from)
            memcpy(core + start, from + done, size);
        done += size;
        start = LEFT_OUT[n].start + LEFT_OUT[n].size;
    }
    return done;
}

size_t take_snapshot(uint8_t *snapshot) { return copy_variables(snapshot, NULL); }

void restore_snapshot(const uint8_t *snapshot)
{
    copy_variables(NULL, snapshot);
    int tiles = VALUE(uint16_t, bg_list_index) = ARRAY(uint8_t, reg)[1] & 4 ? 0x800 : 0x200;
    for (int tile = 0; tile < tiles; tile++) { /* Their cache is made afresh. */
        ARRAY(uint16_t, bg_name_list)[tile] = tile;
        ARRAY(uint8_t, bg_name_dirty)[tile] = 0xFF;
    }
}

/* Some cartridges keep variables in the ROM's place, which snapshots leave out. */
int cartridge_is_ordinary(void)
{
    return VALUE(uint8_t, system_hw) == 0x80 && !VALUE(void *, svp)
        && !*(void **)(core + AT_ext + CART_REGISTERS);
}
