/* Matrix products c = a b: cuts one into blocks that fit the caches, and shares them among threads.
 * K is the number of terms in each sum; tuning.h has MC, KC and NC.
 *
 * A slice is a range of K that is summed into a c of its own (split-K). A part is what a thread
 * takes at a time: a rectangle of c, over one slice. A strip is a few consecutive rows of a block
 * of c. A prologue makes a, block by block, as it is needed. An epilogue is elementwise work on c,
 * such as adding a bias, that is done strip by strip. */
#ifndef CORE_BACKENDS_CPU_GEMM_H
#define CORE_BACKENDS_CPU_GEMM_H

#include "core/backends/cpu/context.h"
#include "core/base/memory.h"
#include "core/base/tensor.h"

static inline wgi_matrix wgi_swap_axes(wgi_matrix x) {
    return (wgi_matrix){x.data, x.col_stride, x.row_stride};
}

typedef enum wgi_gemm_method {
    WGI_BY_TILES,   /* the microkernel */
    WGI_BY_DOTS,    /* dot products */
    WGI_BY_ROUNDED, /* the microkernel, on factors that packing has rounded to bfloat16 */
    WGI_BY_PAIRS    /* the same, with two terms in each element of the packed factors */
} wgi_gemm_method;

/* How to compute a dense c = a b for given sizes and strides. The order in which an element's terms
 * are added depends on these and the instruction set alone, never on the threads. */
typedef struct wgi_gemm {
    wgi_product product; /* its pointers are ignored */
    wgt_type type;
    wgi_gemm_method method;
    bool packs_a, packs_b, prefetches;
    bool claims;                 /* c, which another core may hold, is prefetched for writing */
    bool skips_zeros;            /* of a, where there are many */
    size_t mc, kc, nc;           /* see tuning.h */
    size_t strip_rows;           /* the rows of c that an epilogue gets at a time */
    size_t slices, slice_k;      /* how many ranges K is split into, and the terms in each */
    size_t row_parts, col_parts; /* how many ways the rows and columns of c are split */
    size_t part_rows, part_cols;
    bool slices_are_inner; /* neighbouring parts are slices of one rectangle, and not the reverse */
    size_t workers;
    /* A worker's scratch holds packed b, a prologue's block of a, packed a, and a strip of c. These
     * are in bytes. */
    size_t fetched_at, packed_a_at, strip_at, worker_size;
} wgi_gemm;

/* How to compute a batch of products. */
typedef struct wgi_matmul {
    wgi_gemm gemm;
    size_t batch_threads; /* if above 1, each of so many threads takes whole matrices */
    bool swapped;         /* computes the single column c as the row b^T a^T */
} wgi_matmul;

/* With `fetches`, a prologue makes each block of a in scratch. The strides of product->a then only
 * say whether its rows or its columns will be contiguous. */
wgi_gemm wgi_gemm_layout(wgi_cpu *cpu, wgt_type type, const wgi_product *product, size_t threads,
                         bool fetches);

/* The threads that a batch of such products can keep busy. */
size_t wgi_gemm_threads(wgi_cpu *cpu, const wgi_product *product, size_t batch);

/* Lays the same product out again, with as many threads as suit it together with an epilogue of
 * `cost` instructions for each element. */
wgi_gemm wgi_gemm_with_epilogue(wgi_cpu *cpu, const wgi_gemm *gemm, size_t cost);

/* Some rows of the same product, for one thread. They get the same bits. */
wgi_gemm wgi_gemm_of_rows(wgi_cpu *cpu, const wgi_gemm *gemm, size_t rows);

size_t wgi_gemm_scratch(const wgi_gemm *gemm);

static inline size_t wgi_gemm_result_size(const wgi_gemm *gemm) {
    return gemm->product.rows * gemm->product.cols * wgi_width(gemm->type);
}

/* Whether all K terms are summed in one pass. Each strip of c is then final when first written, and
 * can go to an epilogue without c being stored. */
static inline bool wgi_gemm_streams(const wgi_gemm *gemm) {
    return gemm->slices == 1 && gemm->product.k <= gemm->kc;
}

/* The number of elements from element `index` of an aligned array to the next cache line. This also
 * holds for a strip of whole rows in scratch, which is given the alignment that it would have had
 * in c. */
static inline size_t wgi_unaligned_head(wgt_type type, size_t index) {
    const size_t bytes = -index * wgi_width(type) % WGI_ALIGNMENT;
    return type == WGT_FLOAT32 ? bytes / 4 : bytes / 8;
}

/* `finish` is called on each finished region of c, by the thread that computed it, while it is
 * still in the cache. */
typedef struct wgi_epilogue {
    void (*finish)(const void *context, const wgi_region *region, const wgi_matrix *c);
    const void *context;
    const wgi_matrix *operands; /* its other matrices, shaped like c, for prefetching */
    size_t operand_count;
    const wgi_matrix *result;           /* the last that it writes */
    const wgi_short_epilogue *is_short; /* if not NULL, the microkernel does this instead */
} wgi_epilogue;

/* `fetch` returns the elements of a in a region, which it may have put in `room`. */
typedef struct wgi_prologue {
    wgi_matrix (*fetch)(const void *context, const wgi_region *region, void *room);
    const void *context;
} wgi_prologue;

/* The stride of the contiguous rows or columns of a block in a prologue's room. It leaves a vector
 * to spare, and is an odd number of cache lines, so that they spread over the cache's sets. */
static inline size_t wgi_fetched_pitch(wgt_type type, size_t length) {
    const size_t line = WGI_ALIGNMENT / wgi_width(type);
    return ((wgi_divide_up(length, line) + 1) | 1) * line;
}

/* With picks, the matrix is a table, and the factor is made of the rows that they list; or if its
 * columns are the contiguous ones, of those. */
typedef struct wgi_factor {
    wgi_matrix matrix;
    const int64_t *picks;
} wgi_factor;

/* Whether a (0) or b (1) may have picks. The kernels follow those of a's rows, and packing any. */
static inline bool wgi_gemm_can_pick(const wgi_gemm *gemm, size_t which) {
    return gemm->method < WGI_BY_ROUNDED &&
           (which ? gemm->packs_b : gemm->packs_a || gemm->product.a.col_stride == 1);
}

typedef struct wgi_gemm_call {
    const void *a, *b;
    void *c; /* may be NULL if there is an epilogue and wgi_gemm_streams holds */
    void *scratch;
    const void *packed_b;         /* optional: from wgi_gemm_pack */
    const wgi_prologue *prologue; /* optional: stands for a */
    const wgi_epilogue *epilogue; /* optional */
    const int64_t *picks[2];      /* optional, of a and of b: see wgi_gemm_can_pick */
} wgi_gemm_call;

void wgi_gemm_run(wgi_cpu *cpu, const wgi_gemm *gemm, const wgi_gemm_call *call);

static inline wgi_multiplier *wgi_gemm_kernel(const wgi_kernels *kernels, const wgi_gemm *gemm) {
    return gemm->method == WGI_BY_DOTS    ? kernels->dots
           : gemm->method == WGI_BY_PAIRS ? kernels->pairs_microkernel
                                          : kernels->microkernel;
}

/* ---- Products whose sizes are not known in advance: gemm_add.c ---- */

/* Fewer multiply-adds than this are done sooner by plain loops. */
enum { WGI_LEAST_GEMM = 768 };

/* Scratch that is enough for wgi_gemm_add on any product with no side above `longest`. */
size_t wgi_gemm_add_scratch(wgi_cpu *cpu, size_t longest);

/* Lays out and runs c += a b in float64. If that needs more scratch, it does nothing and returns
 * false. */
bool wgi_gemm_add(wgi_cpu *cpu, wgi_product product, void *scratch, size_t scratch_size);

/* ---- Packing: gemm_pack.c ---- */

/* The elements that `k` terms take in a packed factor. */
static inline size_t wgi_packed_terms(const wgi_gemm *gemm, size_t k) {
    return gemm->method == WGI_BY_PAIRS ? (k + 1) / 2 : k;
}

/* These pack one block of a factor, whose first element its matrix points at, and return it as the
 * microkernel is to read it. b becomes panels of `nr` columns. */
wgi_matrix wgi_pack_a(const wgi_kernels *kernels, const wgi_gemm *gemm, size_t rows, size_t k,
                      const wgi_factor *factor, void *to);
wgi_matrix wgi_pack_b(const wgi_kernels *kernels, const wgi_gemm *gemm, size_t k, size_t cols,
                      const wgi_factor *factor, size_t nr, void *to);

/* The bytes of all of b, packed; or 0 if the product would gain little from that. */
size_t wgi_gemm_packed_size(const wgi_cpu *cpu, const wgi_gemm *gemm);

/* Packs all of b, for many runs. The blocks of KC terms lie one after another, in each slice. */
void wgi_gemm_pack(wgi_cpu *cpu, const wgi_gemm *gemm, const void *b, void *packed);

/* The offset in that, in bytes, of the panel that has this column and starts at this term. */
size_t wgi_packed_offset(const wgi_kernels *kernels, const wgi_gemm *gemm, size_t k_start, size_t k,
                         size_t col);

#endif
