#include "picture.h"

#define DATA (*(volatile u16 *)0xC00000)
#define CONTROL (*(volatile u16 *)0xC00004)
#define COMMAND (*(volatile unsigned long *)0xC00004)

void picture_start(void)
{
    static const u16 registers[] = {0x8174, 0x8004, 0x8230, 0x8407, 0x8578, 0x8C00, 0x8D3F, 0x8F02};
    for (u16 i = 0; i < 8; i++)
        CONTROL = registers[i];
    COMMAND = 0xC0020000;
    DATA = 0xEEE;
    COMMAND = 0x40200000;
    for (u16 i = 0; i < 256; i++)
        DATA = 0x1111;
}

void picture_draw(const View *view)
{
    COMMAND = 0x70000003;
    for (u16 side = 0; side < 2; side++) {
        DATA = view->fighter[side].y + 96;
        DATA = 0xF00 | !side;
        DATA = 1;
        DATA = view->fighter[side].x - 16;
    }
}
