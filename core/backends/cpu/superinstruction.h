/* A superinstruction is one kernel for several elementwise instructions, which keeps what passes
 * between them in registers. vector/superinstructions.c has the list. */
#ifndef CORE_BACKENDS_CPU_SUPERINSTRUCTION_H
#define CORE_BACKENDS_CPU_SUPERINSTRUCTION_H

#include "core/backends/cpu/vector/kernels.h"

enum { WGI_MAX_ARRAYS = 6, WGI_MAX_NUMBERS = 9, WGI_MAX_FUSED = 15, WGI_MAX_RESULTS = 3 };

/* The registers of a pattern: its inputs, which are arrays with stride 1 or one number for each
 * row, and then the result of each instruction. */
enum {
    WGI_FIRST_NUMBER = WGI_MAX_ARRAYS,
    WGI_MAX_INPUTS = WGI_FIRST_NUMBER + WGI_MAX_NUMBERS,
    WGI_REGISTERS = WGI_MAX_INPUTS + WGI_MAX_FUSED
};

/* One instruction of a pattern. A unary one names its input twice. */
typedef struct wgi_pattern {
    uint8_t opcode, a, b;
    bool is_stored;
} wgi_pattern;

/* The numbers of the operands that an op reads, and of those that it writes, in order. */
typedef struct wgi_op_operands {
    uint8_t in[WGI_MAX_INPUTS], out[WGI_MAX_RESULTS];
} wgi_op_operands;

typedef void wgi_superinstruction_kernel(size_t rows, size_t cols, const wgi_matrix *operands,
                                         const wgi_op_operands *ids);

typedef struct wgi_superinstruction {
    wgi_superinstruction_kernel *kernel;
    const wgi_pattern *patterns;
    size_t length;
} wgi_superinstruction;

#endif
