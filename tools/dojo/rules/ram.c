/* The variables that have rules of their own: the difficulty and the generator. */
#include "ram.h"

#ifndef __m68k__
u16 work_ram[0x8000];
#endif

/* Only the setting steers the CPU. The rank is kept so that tools find all six bytes as they
 * expect them. */
void set_level_index(u16 index) {
    static const u8 POINTS[LEVELS] = {0, 0, 0, 32, 48, 96, 128, 255};
    static const u8 CEILING[LEVELS] = {0, 0, 0, 48, 64, 96, 136, 255};
    SETTING = MENU_SETTING = index;
    RANK_FLOOR = RANK_POINTS = POINTS[index];
    RANK_CEILING = CEILING[index];
    RANK = POINTS[index] >> 4;
}

u16 random_byte(void) {
    u16 seed = GENERATOR, high = (u16)(seed + seed + seed) >> 8, low = (seed + high) & 0xFF;
    GENERATOR = high << 8 | low;
    return low;
}

/* Volatile, or the compiler would call a memset that the cartridge does not have. */
void clear_words(void *start, u16 bytes) {
    for (volatile u16 *word = start; bytes; bytes -= 2) *word++ = 0;
}
