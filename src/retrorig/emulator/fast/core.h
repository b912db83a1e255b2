/* The variables and functions of the core that stable-retro has loaded. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "symbols.h"

#pragma GCC visibility push(hidden)

extern uint8_t *core;

#define ARRAY(type, name) ((type *)(core + AT_##name))
#define VALUE(type, name) (*ARRAY(type, name))
#define CALL(name, ...) ((void (*)(__VA_ARGS__))(core + AT_##name))
#define VECTORISED __attribute__((target_clones("avx2", "default")))

typedef struct {
    uint8_t *pixels;
    int columns, rows, pitch, x, y, width, height, old_width, old_height, changed;
} Bitmap;

typedef void (*LineStep)(int line);

enum {
    LINE_BUFFER = 0x200, /* There are two. */
    MARGIN = 0x20,       /* Their pixels before the screen's left edge. */
};

#define SCREEN ARRAY(Bitmap, bitmap)

/* sound.c */
void silence(void);
void end_silence(void);

/* planes.c */
int draw_planes(int line);
int shows_leftovers(void);
void clear_planes(int line);

/* sprites.c */
void list_sprites(int line_before);
int sprites_can_be_noticed(int parity);

/* layer.c */
void clear_layer(void);
void draw_layer_line(LineStep draw_sprites, int parity);

#pragma GCC visibility pop
