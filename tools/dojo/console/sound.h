/* Sound effects and a tune, on the square-wave chip. */
#ifndef SOUND_H
#define SOUND_H

#include "view.h"

void sound_start(void);
void sound_play(const View *view); /* Once a frame. */

#endif
