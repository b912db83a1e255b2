/* The lettering of a fight or the bonus stage: health, names, timer, round marks, banners. */
#ifndef HUD_H
#define HUD_H

#include "view.h"

void hud_draw(const View *view, u16 from_scratch);

#endif
