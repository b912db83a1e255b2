/* A cartridge that misuses the Genesis at random, and copies into RAM all that it can read back:
 * the sprites' collision and overflow bits, the FM timers, and the moments at which they rise. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned long u32;

#define PORT(type, address) (*(volatile type *)(address))
#define DATA PORT(u16, 0xC00000)
#define CONTROL PORT(u16, 0xC00004)
#define BEAM PORT(u16, 0xC00008)
#define PSG PORT(u8, 0xC00011)
#define FM PORT(u8, 0xA04000)
#define PAD PORT(u8, 0xA10003)
#define SEEN ((volatile u16 *)0xFF8000)
#define SEED SEEN[6]

enum { COLLISIONS, OVERFLOWS, TIMER_A, TIMER_B, HISTORY, FRAMES };
enum { SPRITES = 0xF000, SCROLL = 0xF400 };

static u16 draw(u16 mask)
{
    u16 x = SEED + 1;
    x ^= x << 7, x ^= x >> 9, x ^= x << 8;
    return (SEED = x) & mask;
}

static void set(u16 number, u16 value) { CONTROL = 0x8000 | number << 8 | value; }
static void vram(u16 address) { CONTROL = 0x4000 | (address & 0x3FFF), CONTROL = address >> 14; }
static void colour(u16 n) { CONTROL = 0xC000 | n << 1, CONTROL = 0, DATA = draw(0xEEE); }
static void fm(u8 address, u8 value) { FM = address, (&FM)[1] = value; }

static void note(u16 kind, u16 happened)
{
    if (happened)
        SEEN[kind]++, SEEN[HISTORY] = SEEN[HISTORY] * 31 + BEAM + kind;
}

static u16 watch(void)
{
    u16 video = CONTROL, timers = FM & 3;
    note(COLLISIONS, video & 0x20);
    note(OVERFLOWS, video & 0x40);
    note(TIMER_A, timers & 1);
    note(TIMER_B, timers & 2);
    if (timers)
        fm(0x27, timers << 4 | 15);
    return video;
}

static void place_sprites(void)
{
    u16 crowded = !draw(3), count = crowded ? 24 + draw(15) : 1 + draw(7);
    vram(SPRITES);
    for (u16 n = 1; n <= count; n++) {
        DATA = 128 + (crowded ? 100 + draw(7) : draw(1) ? draw(255) : 200 + draw(15));
        DATA = draw(crowded && count & 1 ? 0x300 : 0xF00) | (n < count ? n : 0);
        DATA = draw(0xF81F);
        DATA = draw(15) ? 100 + draw(255) + draw(127) : 0;
    }
}

static void begin_frame(void)
{
    SEEN[FRAMES]++;
    SEED += PAD;
    if (SEEN[FRAMES] < 600 || draw(3)) /* Later, the display may be off as a frame begins. */
        set(1, 0x44);
    else
        set(1, 0x04);
    place_sprites();
    vram(SCROLL);
    DATA = draw(63), DATA = draw(1) ? draw(63) : 0;
    vram(draw(0x3FE));
    DATA = draw(0xFFFF);
    if (!draw(3)) /* Width, shadows, and now and then interlace. */
        set(12, (draw(1) ? 0x81 : 0) | draw(8) | (draw(7) ? 0 : draw(6)));
    set(11, draw(7));
    set(16, draw(0x11));
    CONTROL = 0x4000, CONTROL = 0x10; /* The planes' vertical scroll. */
    DATA = draw(511), DATA = draw(511);
    fm(0x24, 0x80 | draw(127)), fm(0x26, 0xC0 | draw(63)), fm(0x27, draw(7) ? 15 : draw(0x8F));
    fm(0x30 + draw(0x7F), draw(255)), fm(0x28, draw(0xF7));
    PSG = draw(255);
}

static void meddle(void)
{
    switch (draw(7)) {
    case 0: set(11, draw(7)); break;
    case 1: set(1, 0x04), watch(), set(1, 0x44); break;
    case 2: set(2, 0x30); break;
    case 4: set(17, draw(3) ? 0 : draw(0x8F)), set(18, draw(3) ? 0 : draw(0x9F)); break;
    case 3: place_sprites(); break;
    default: colour(draw(63));
    }
}

void main(void)
{
    PORT(u16, 0xA11100) = PORT(u16, 0xA11200) = 0x100; /* The FM chip is on the Z80's bus. */
    set(0, 4), set(1, 4), set(2, 0x30), set(4, 7), set(5, SPRITES >> 9), set(13, SCROLL >> 10);
    set(12, 0x81), set(15, 2);
    vram(0);
    for (u16 n = 0; n < 0x400; n++)
        DATA = draw(0xFFFF) & draw(0x3333);
    vram(0xE000);
    for (u16 n = 0; n < 0x400; n++)
        DATA = draw(0xF83F);
    for (u16 n = 0; n < 64; n++)
        colour(n);
    fm(0x27, 15);
    set(1, 0x44);
    for (;;) {
        begin_frame();
        for (u16 n = 0; watch() & 8; n++)
            if (n == 150)
                set(12, draw(1) ? 0x81 : 0), set(1, 0x44);
        while (!(watch() & 8))
            if (!draw(127))
                meddle();
    }
}
