/* The lettering of the scenes around the fights. */
#ifndef MENUS_H
#define MENUS_H

#include "view.h"

void menus_draw(const View *view, u16 from_scratch);

#endif
