/* A fused loop: several elementwise instructions, and perhaps the product that feeds them, run a
 * tile at a time so that what passes between them never leaves the first-level cache. */
#ifndef CORE_BACKENDS_CPU_LOOP_H
#define CORE_BACKENDS_CPU_LOOP_H

#include "core/backends/cpu/grid.h"
#include "core/backends/cpu/kernels/call.h"
#include "core/backends/cpu/superinstruction.h"
#include "core/program/opcodes.h"

/* What the compiler may fuse: an instruction into a loop, and a loop onto the product c = a b as
 * its epilogue. `layouts` are those of the instruction's result and then of its inputs. */
bool wgi_cpu_can_fuse(unsigned opcode, const wgi_tensor *const *layouts);
bool wgi_cpu_takes_epilogue(const wgi_tensor *c, const wgi_tensor *a, const wgi_tensor *b);

/* An epilogue sees its operands as matrices, whose columns are the last axis of `shape`. This gives
 * x that form once it is broadcast to `shape`, or returns false if strides cannot. */
bool wgi_as_matrix(const wgi_tensor *x, const wgt_shape *shape, wgi_tensor *matrix);

/* The bytes that a loop's temporaries share, on the stack of each thread. */
#define WGI_TEMPORARY_BYTES ((size_t)16 << 10)

#define WGI_NO_OPERAND UINT8_MAX

/* An instruction of a prepared loop: its kernel, and the numbers of its operands. A plain one has
 * WGI_MAX_ARITY inputs, of which the unused repeat the last. If all three kernels are NULL, it is a
 * cast that wgi_convert does. */
typedef struct wgi_tile_op {
    wgi_map_kernel *map;
    wgi_select_kernel *select;
    wgi_superinstruction_kernel *superinstruction;
    wgi_op_operands ids;
    uint8_t opcode;
    wgt_type from;
} wgi_tile_op;

/* A loop's instructions while they are being prepared. Each result still has a number of its own.
 */
typedef struct wgi_tile_ops {
    wgi_tile_op ops[WGI_MAX_OPERANDS];
    size_t count;

    /* A bit for each operand that has stride 1; is one number along each row; has no memory; or is
     * written where another value lay. */
    uint64_t arrays, numbers, temporaries, overwriting;
} wgi_tile_ops;

/* Replaces groups of instructions by superinstructions that compute the same. */
void wgi_find_superinstructions(wgi_tile_ops *all, const wgi_superinstruction *candidates);

/* A product that is one call of its kernel, perhaps after one to pack b. */
typedef struct wgi_small_product {
    wgi_multiplier *multiply;
    wgi_product product;
    wgi_matrix unpacked; /* b, if it is to be packed */
    wgi_prefetcher no_prefetching;
} wgi_small_product;

typedef struct wgi_loop {
    wgi_cpu *cpu;
    wgt_type type;
    const wgi_tile_op *ops;
    size_t op_count;
    size_t operand_count, temporary_count; /* the temporaries are numbered after the others */
    size_t result;                         /* the operand that is written last */
    size_t cost;                           /* of an element, in instructions */
    size_t tile;                           /* the most elements in a tile */

    /* The loop walks a grid over `data`; or else its operands are matrices of rows x cols. */
    const wgi_grid *grid;
    void **data;
    wgi_matrix *operands;
    size_t rows, cols;
    bool dense; /* no operand has gaps between rows, so several rows can be taken as one */

    /* What computes operand 0, if anything does. */
    wgi_small_product *small;
    const wgi_gemm *gemm;
    wgi_gemm_call product;
    const wgi_short_epilogue *then; /* if not NULL, it stands for all the ops */
    const struct wgi_prepared_call *call;
} wgi_loop;

typedef struct wgi_prepared_call {
    wgi_call call;
    wgt_status (*kernel)(const wgi_call *call);
} wgi_prepared_call;

/* The ways to run a wgi_loop: as one tile, perhaps after a small product; over its grid; and as the
 * epilogue of its product, or of its call. */
wgt_status wgi_run_one_tile(const void *work);
wgt_status wgi_run_grid(const void *work);
wgt_status wgi_run_product(const void *work);
wgt_status wgi_run_call_with_epilogue(const void *work);

#endif
