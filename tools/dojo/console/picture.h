/* Turns a View into what is on the screen. */
#ifndef PICTURE_H
#define PICTURE_H

#include "view.h"

void picture_start(void);
void picture_draw(const View *view);

#endif
