/* The CPU opponent. It holds a pad like anyone else, and never sees the other one. */
#ifndef CPU_H
#define CPU_H

#include "ram.h"

u16 cpu_controls(Fighter *f);

#endif
