/* Frames of stable-retro's Genesis core without their sound, and if asked without their picture.
 *
 * The core draws and synthesises through function pointers. For the length of one frame they point
 * at stand-ins, which keep only what a game can read back. No code is patched, and between two
 * calls the core is as stable-retro left it.
 */
#include <dlfcn.h>

#include "core.h"

typedef void (*Display)(const void *pixels, unsigned width, unsigned height, size_t pitch);

uint8_t *core;
static LineStep real_planes, real_sprites;
static int fast, with_layer, drawing, drawing_line, buffer_is_true, picture_is_true, widest;

/* Finds the core that stable-retro has loaded, without keeping it loaded. */
void attach(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    core = (uint8_t *)dlsym(library, "retro_run") - AT_retro_run;
    dlclose(library);
}

static void planes(int line)
{
    /* What the last line leaves in the buffer counts as a sprite's mark if the screen then narrows. */
    drawing_line = drawing || line == SCREEN->height - 1;
    if (!drawing)
        SCREEN->y = -256; /* The core converts no line to colours that lies above its bitmap. */
    if (drawing && shows_leftovers())
        picture_is_true &= buffer_is_true;
    else
        buffer_is_true = drawing;
    if (!drawing_line)
        clear_planes(line);
    else if (!fast || real_planes != CALL(render_bg_m5, int) || !draw_planes(line))
        real_planes(line);
}

static void sprites(int parity)
{
    if (with_layer)
        draw_layer_line(real_sprites, parity);
    if (drawing || drawing_line || sprites_can_be_noticed(parity))
        real_sprites(parity);
    else
        VALUE(uint8_t, spr_ovr) = 0; /* Only a full line masks the next one's sprites. */
}

static void divert(LineStep *pointer, LineStep stand_in, LineStep *real)
{
    if (*pointer != stand_in)
        *real = *pointer, *pointer = stand_in;
}

static void undivert(LineStep *pointer, LineStep stand_in, LineStep real)
{
    if (*pointer == stand_in)
        *pointer = real;
}

static void divert_drawing(void)
{
    divert(ARRAY(LineStep, render_bg), planes, &real_planes);
    divert(ARRAY(LineStep, render_obj), sprites, &real_sprites);
}

static void before_line(int line_before)
{
    widest = SCREEN->width > widest ? SCREEN->width : widest;
    (fast ? list_sprites : CALL(parse_satb_m5, int))(line_before);
    divert_drawing(); /* A write to the video chip may have pointed them back. */
}

enum { WHOLE = 1, SPRITES = 2 }; /* The pictures of a frame. */

static void begin(int pictures)
{
    drawing = pictures & WHOLE, with_layer = pictures & SPRITES;
    picture_is_true = 1, buffer_is_true = 0, widest = SCREEN->width;
    if (with_layer)
        clear_layer();
    /* The Master System's video mode has other rules, and is left to the core. */
    if (VALUE(LineStep, parse_satb) == CALL(parse_satb_m5, int)) {
        VALUE(LineStep, parse_satb) = before_line;
        divert_drawing();
    }
}

/* These two go around a frame of stable-retro's own, whose sprites are wanted too. */
void begin_plain_frame(void)
{
    fast = 0;
    begin(WHOLE | SPRITES);
}

void end_frame(void)
{
    undivert(ARRAY(LineStep, parse_satb), before_line, CALL(parse_satb_m5, int));
    undivert(ARRAY(LineStep, render_bg), planes, real_planes);
    undivert(ARRAY(LineStep, render_obj), sprites, real_sprites);
}

/* SHRANK: the picture is smaller than the last, whose edge stays in the bitmap, where stable-retro
 * shows it. SPOILT: the picture has leftovers of lines that were not drawn. */
enum { FINE, SHRANK, SPOILT };

int run_frame(int pictures)
{
    int height = SCREEN->height;
    fast = 1;
    begin(pictures);
    silence();

    CALL(system_frame_gen, int)(0);

    end_silence();
    end_frame();
    SCREEN->y = 0;
    if (SCREEN->changed & 1) {
        CALL(update_viewport, void)();
        SCREEN->changed &= ~1;
    }
    VALUE(Display, video_cb)(SCREEN->pixels, VALUE(int, vwidth), VALUE(int, vheight), SCREEN->pitch);
    int shrank = SCREEN->width < widest || SCREEN->height < height;
    return !picture_is_true ? SPOILT : shrank ? SHRANK : FINE;
}

/* The last drawn frame stays in the core's bitmap, as RGB565. */
const uint16_t *bitmap_pixels(void) { return (uint16_t *)SCREEN->pixels; }

static uint16_t greater(uint16_t a, uint16_t b) { return a > b ? a : b; }

VECTORISED void brighten(uint16_t *restrict picture, const uint16_t *restrict other, int count)
{
    for (int n = 0; n < count; n++) {
        uint16_t a = picture[n], b = other[n];
        picture[n] = greater(a & 0xF800, b & 0xF800) | greater(a & 0x07E0, b & 0x07E0)
            | greater(a & 0x001F, b & 0x001F);
    }
}
