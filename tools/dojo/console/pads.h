/* The two control pads. */
#ifndef PADS_H
#define PADS_H

#include "view.h"

void pads_start(void);
u16 pad_read(u16 side); /* PAD_ bits. At most once a frame: a pad needs a rest between reads. */

#endif
