/* Finds a kernel by its name, among those for one set of instructions. */
#include <stddef.h>
#include <string.h>

#include "program.h"

static const NamedKernel *kernels_for(const char *instructions) {
#ifdef __x86_64__
    if (!strcmp(instructions, "AVX-512")) return avx512_kernels;
    if (!strcmp(instructions, "AVX2")) return avx2_kernels;
#endif
    return strcmp(instructions, "plain C") ? NULL : plain_kernels;
}

Kernel *find_kernel(const char *instructions, const char *name) {
    for (const NamedKernel *one = kernels_for(instructions); one && one->name; one++)
        if (!strcmp(one->name, name)) return one->kernel;
    return NULL;
}
