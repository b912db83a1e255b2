/* The kernels for any processor. The tests set LANES, to try the wider code where it cannot run. */
#ifndef LANES
#define LANES 4
#endif
#define KERNELS plain_kernels
#include "kernels.h"
