/* The kernels, compiled for AVX-512. */
#include <math.h>
#include <string.h>

#ifdef __x86_64__
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512vl"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,avx512f,avx512vl")
#endif

#undef LANES
#define LANES 16
#define KERNELS avx512_kernels
#include "kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
