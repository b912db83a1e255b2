/* What moves: the fighters, their shadows, projectiles and sparks. */
#ifndef SPRITES_H
#define SPRITES_H

#include "view.h"

/* Uploads the fighters' poses, for which the screen must be off. One that there is no time for
 * comes a frame late, unless `at_once`. */
void sprites_load(const View *view, u16 at_once);

void sprites_draw(const View *view);

#endif
