#include "video.h"

enum { BY_DMA = 0x80 };

static inline void set_register(u16 number, u8 value) {
    VIDEO_CONTROL = 0x8000 | number << 8 | value;
}

void video_start(void) {
    video_show(0); /* First, since it also leaves the Master System mode, which locks registers. */
    set_register(0, 4); /* Full colour, and no interrupts between lines. */
    set_register(2, TEXT_MAP >> 10);
    set_register(5, SPRITE_TABLE >> 9);
    set_register(7, 0);  /* The background is colour 0. */
    set_register(11, 0); /* One scroll value for the whole screen. */
    set_register(12, 0); /* 256 pixels wide. */
    set_register(13, SCROLL_TABLE >> 10);
    set_register(15, 2); /* A write moves on by a word. */
    set_register(16, 0); /* Maps of 32x32 cells. */
    set_register(17, 0); /* No window. */
    set_register(18, 0);

    video_seek(SCROLL_TABLE);
    VIDEO_DATA = 0;
    VIDEO_DATA = 0;
    VIDEO_COMMAND = 0x40000010; /* The vertical scroll. */
    VIDEO_DATA = 0;
    VIDEO_DATA = 0;
}

void video_backdrop(u16 map) { set_register(4, map >> 13); }

static inline void transfer(u32 command, const u16 *words, u16 count) {
    u32 source = (u32)words >> 1;
    set_register(19, count);
    set_register(20, count >> 8);
    set_register(21, source);
    set_register(22, source >> 8);
    set_register(23, source >> 16);
    VIDEO_COMMAND = command | BY_DMA;
}

void video_palette(u16 line, const u16 *colours) {
    VIDEO_COMMAND = (u32)(0xC000 | line << 5) << 16;
    for (u16 i = 0; i < 16; i++) VIDEO_DATA = colours[i];
}

void video_upload(u16 address, const u16 *words, u16 count) {
    /* A transfer's source wraps round at a multiple of 128 KiB, so it must be split there. */
    u16 before_wrap = -(u16)((u32)words >> 1);
    if (before_wrap && before_wrap < count) {
        transfer(video_write_command(address), words, before_wrap);
        address += before_wrap * 2;
        words += before_wrap;
        count -= before_wrap;
    }
    transfer(video_write_command(address), words, count);
}
