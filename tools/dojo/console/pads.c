#include "pads.h"

#define DATA ((volatile u8 *)0xA10003)
#define DIRECTION ((volatile u8 *)0xA10009)

enum { SELECT = 0x40 };

void pads_start(void) {
    DATA[0] = DATA[2] = SELECT;
    DIRECTION[0] = DIRECTION[2] = SELECT;
}

/* Sets the select line, lets the pad settle, and gives the lines that it pulls low. */
static inline u8 sample(volatile u8 *port, u8 select) {
    *port = select;
    __asm__ volatile("nop; nop");
    return ~*port;
}

u16 pad_read(u16 side) {
    volatile u8 *port = side ? DATA + 2 : DATA;
    u8 high = sample(port, SELECT); /* C B right left down up */
    u8 low = sample(port, 0);       /* start A . . . . */
    sample(port, SELECT);
    sample(port, 0);
    sample(port, SELECT);
    u8 six_buttons = (sample(port, 0) & 15) == 15; /* Its answer to the third pulse. */
    u8 extra = sample(port, SELECT);               /* mode X Y Z */
    sample(port, 0);
    *port = SELECT;

    u16 pad = (high & 15) << 4;
    if (high & 16) pad |= PAD_B;
    if (high & 32) pad |= PAD_C;
    if (low & 16) pad |= PAD_A;
    if (low & 32) pad |= PAD_START;
    if (six_buttons) {
        if (extra & 1) pad |= PAD_Z;
        if (extra & 2) pad |= PAD_Y;
        if (extra & 4) pad |= PAD_X;
        if (extra & 8) pad |= PAD_MODE;
    }
    return pad;
}
