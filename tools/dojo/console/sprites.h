/* What moves: the fighters, their shadows, projectiles and sparks. */
#ifndef SPRITES_H
#define SPRITES_H

#include "view.h"

void sprites_draw(const View *view);

#endif
