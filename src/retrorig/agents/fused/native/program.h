/* A program is a list of tasks, a task a list of calls, and a call a kernel with its operands.
   program.py writes these structures, and must lay them out alike. */
#pragma once

#include <stdint.h>

/* The element (i, j) is at data[row[i] + column[j]]. Tables of offsets let one kernel read a
   transposed matrix, or the windows of a convolution, where they lie. Most kernels need adjacent
   columns, and do not read `column`. */
typedef struct {
    float *data;
    const int32_t *row, *column;
    int32_t rows, columns;
    int64_t thread_step; /* Not 0 for scratch memory, of which each thread has its own. */
    int64_t repeat_step;
} Matrix;

enum { ADD = 1, RELU = 2, MASK_BLANKS = 4 };
enum { MOST_OPERANDS = 12 };

typedef void Kernel(const Matrix *operands, int flags);

typedef struct {
    const char *name;
    Kernel *kernel;
} NamedKernel;

typedef struct {
    Kernel *kernel;
    int32_t first_operand, operands, repeats, flags;
} Call;

typedef struct {
    int32_t first_call, calls;
    int32_t after; /* This many of the program's first tasks must be done before it begins. */
    int32_t done;
} Task;

extern const NamedKernel plain_kernels[], avx2_kernels[], avx512_kernels[];
