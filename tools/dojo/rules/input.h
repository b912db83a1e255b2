/* From a pad to the move that it asks for. People and the CPU both go through here. */
#ifndef INPUT_H
#define INPUT_H

#include "ram.h"

/* Controls: a pad with its buttons named for their blows, and its sides for the opponent. */
enum {
    UP = 1, DOWN = 2, BACK = 4, FORWARD = 8,
    LP = 0x10, MP = 0x20, HP = 0x40, LK = 0x80, MK = 0x100, HK = 0x200,
    DIRECTIONS = 15, PUNCHES = LP | MP | HP, KICKS = LK | MK | HK
};

void input_reset_buttons(void);
u16 input_from_pad(const Fighter *f, u16 pad);
void input_read(Fighter *f, u16 controls);
u16 input_charged(const Fighter *f, u16 direction); /* BACK or DOWN */

#endif
