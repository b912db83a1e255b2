/* The lettering of a fight and of the bonus stage: health, names, timer, round marks and banners. */
#ifndef HUD_H
#define HUD_H

#include "view.h"

void hud_draw(const View *view, u16 from_scratch);

#endif
