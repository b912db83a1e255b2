#include "picture.h"

#include "hud.h"
#include "menus.h"
#include "sprites.h"
#include "text.h"

static u16 shown_scene;

void picture_start(void) {
    video_start();
    video_upload(0, resident_tiles, resident_words);
    video_upload(COURTYARD_MAP, courtyard_cells, SCREEN_CELLS);
    video_upload(MENU_MAP, menu_cells, SCREEN_CELLS);
    video_palette(0, stage_palette);
    video_palette(3, ink_palette);
    shown_scene = -1;
}

/* The screen is off for the large uploads. That hides nothing, since the top lines are kept empty,
 * except on the first frame of a scene. The rest is written just ahead of the beam. */
void picture_draw(const View *view) {
    u16 scene = view->scene, is_new = scene != shown_scene;
    shown_scene = scene;
    video_show(0);
    if (is_new) {
        video_backdrop(scene == SCENE_SELECT || scene == SCENE_VERSUS ? MENU_MAP : COURTYARD_MAP);
        text_clear(0, ROWS);
    }
    sprites_load(view, is_new);
    video_show(!is_new);
    sprites_draw(view);
    if (scene == SCENE_FIGHT || scene == SCENE_BONUS) hud_draw(view, is_new);
    else menus_draw(view, is_new);
    video_show(1);
}
