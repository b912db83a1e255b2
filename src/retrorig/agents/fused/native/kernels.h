/* Every kernel. This file is compiled once for each set of instructions, with its own LANES.
   No kernel's result for a row depends on the other rows that it is given, so work can be shared
   out in any way. */
#include <math.h>
#include <string.h>

#include "program.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define VECTORISED _Pragma("omp simd")
#define ROW(matrix, i) ((matrix).data + (matrix).row[i])

/* Channels come in eights, so a narrow vector has at most eight lanes. */
#define NARROW (LANES < 8 ? LANES : 8)
typedef float Wide __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float Narrow __attribute__((vector_size(4 * NARROW), aligned(4), may_alias));
typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));

#define ZEROED_WHERE(lanes, x) ((__typeof__(x))((__typeof__(lanes))(x) & ~(lanes)))

/* ReLU. Like PyTorch's, it lets a NaN through. */
#define RECTIFIED(x) ZEROED_WHERE((x) < 0, x)
INLINE float rectified(float x) { return x < 0 ? 0 : x; }

#include "products.h"
#include "pixels.h"
#include "rows.h"
#include "winograd.h"

#include "losses.h"

#define NAMED(kernel) {#kernel, kernel}
const NamedKernel KERNELS[] = {
    NAMED(matmul), NAMED(sparse_matmul), NAMED(dots),
    NAMED(clear), NAMED(copy), NAMED(sum), NAMED(relu_backward),
    NAMED(guess_background), NAMED(convolve_pixels), NAMED(convolve_pixels_backward),
    NAMED(layer_norm), NAMED(layer_norm_backward), NAMED(lstm_cell), NAMED(lstm_cell_backward),
    NAMED(histogram_means), NAMED(dqn_loss), NAMED(side_loss), NAMED(sum_squares), NAMED(adamw),
    NAMED(input_tiles), NAMED(input_tiles_backward),
    NAMED(output_tiles), NAMED(output_tiles_backward),
    {0, 0},
};
