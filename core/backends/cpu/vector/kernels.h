/* The interface of the vector kernels, which are loops over plain arrays. Their source is compiled
 * for each instruction set and float type, and each such build gives one wgi_kernels. */
#ifndef CORE_BACKENDS_CPU_VECTOR_KERNELS_H
#define CORE_BACKENDS_CPU_VECTOR_KERNELS_H

#include "core/backends/cpu/vector/prefetch.h"
#include "core/base/types.h"

/* A matrix in memory: element (i, j) is data[i * row_stride + j * col_stride]. */
typedef struct wgi_matrix {
    void *data;
    ptrdiff_t row_stride, col_stride;
} wgi_matrix;

/* out = f(a, b) on rows x cols elements, at least one. The column stride of out is 1, and those of
 * a and b are 0 or 1. */
typedef void wgi_map_kernel(size_t rows, size_t cols, const wgi_matrix *out, const wgi_matrix *a,
                            const wgi_matrix *b);

/* out = condition != 0 ? a : b, with sizes and strides as for wgi_map_kernel. */
typedef void wgi_select_kernel(size_t rows, size_t cols, const wgi_matrix *out,
                               const wgi_matrix *condition, const wgi_matrix *a,
                               const wgi_matrix *b);

/* Copies between any types and strides, converting as wgt_cast does. */
void wgi_convert(size_t rows, size_t cols, const wgi_matrix *out, wgt_type to, const wgi_matrix *in,
                 wgt_type from);

/* The commonest epilogues, which the microkernel applies to a tile before it leaves the registers:
 * y = c times *factor, or minus that; y += addend; and y = relu(y) or gate(y, gate). Each is
 * optional. The matrices are shaped like c, with column stride 1. */
typedef struct wgi_short_epilogue {
    void *factor;
    bool negates, has_relu;
    wgi_matrix addend, gate;
} wgi_short_epilogue;

/* A factor may be some rows of a table, which `picks` lists. Without picks it has them all. */
static inline size_t wgi_pick(const int64_t *picks, size_t i) {
    return picks ? (size_t)picks[i] : i;
}

/* c = a b, or with `add` c += a b, for a [rows, k] and b [k, cols]. */
typedef struct wgi_product {
    size_t rows, cols, k;
    wgi_matrix a, b, c;
    ptrdiff_t b_panel_stride; /* microkernel: elements from one NR-column panel of b to the next */
    bool add;
    /* Makes a sum of -0 +0. One that has underflowed is -0, or +0 after one more term of 0, so this
     * hides whether the sparse kernel has skipped that term. */
    bool clears_zeros;
    wgi_prefetcher *ahead;
    const wgi_short_epilogue *then; /* or NULL; not with `add` */
    wgi_matrix claimed;     /* optional, shaped like c: memory that is about to be written */
    const int64_t *a_picks; /* optional: see wgi_pick */
} wgi_product;

typedef void wgi_multiplier(const wgi_product *product);

/* The limits of the sparse kernel. */
enum { WGI_LEAST_SPARSE_K = 32, WGI_MOST_SPARSE_ROWS = 48 };

/* Reduces the middle axis of x, an [outer, length, inner]. */
typedef enum wgi_reduce_kind { WGI_SUM, WGI_SQUARES, WGI_NORM, WGI_MAX, WGI_MIN } wgi_reduce_kind;
typedef struct wgi_reduce_job {
    size_t length, inner;
    double divisor; /* of a sum, or a sum of squares */
    wgi_reduce_kind kind;

    /* NULL if x is a dense array. Otherwise only this function reads x: it copies out `count`
     * elements, from number `first` on in row-major order. */
    void (*fetch)(const void *x, size_t first, size_t count, void *to);
} wgi_reduce_job;

/* What to compute from each row of a dense [rows, length]. The first three kinds give a row, and
 * the last two one number. */
typedef enum wgi_softmax_kind {
    WGI_SOFTMAX,
    WGI_LOG_SOFTMAX,
    WGI_ENTROPY_SLOPE, /* softmax, minus 1 at the label */
    WGI_ENTROPY,       /* -log softmax at the label */
    WGI_LOGSUMEXP
} wgi_softmax_kind;
typedef struct wgi_softmax {
    wgi_softmax_kind kind;
    size_t length;
    const void *x;
    const int64_t *labels; /* each in [0, length), or equal to *ignored, which gives zeros */
    const int64_t *ignored;
    void *out;
    void *entropies; /* optional, with WGI_ENTROPY_SLOPE: where WGI_ENTROPY's results go too */
    bool across;     /* each row takes a lane of a vector, and is no longer than WGI_SHORT_ROW */
} wgi_softmax;
#define WGI_SHORT_ROW(lanes) (4 * (lanes) > 32 ? 4 * (lanes) : 32)

/* How a window slides along one axis of an image. A tap is one position in the window. Tap k of
 * output i reads position `i * stride + k * dilation - padding`. Input j lies at position
 * `j * spread`, and all other positions hold zeros. A spread above 1 is for transposed
 * convolution. */
typedef struct wgi_slide {
    int64_t in, out, taps, stride, padding, dilation, spread;
} wgi_slide;

/* A convolution of dense images [images, height, width, channels] with dense filters [height,
 * width, channels / groups, filters]. The kernels' unit of work, which `first` and `end` count, is
 * one output row of a stack: `stack` consecutive images. */
typedef struct wgi_convolution {
    wgi_slide slide[2];
    size_t images, channels, filters, groups;
    size_t stack;
    size_t nr, packed_size; /* panel width and elements of each group's packed filters; or 0 */
} wgi_convolution;

static inline bool wgi_is_depthwise(const wgi_convolution *how) {
    return how->groups > 1 && how->channels == how->groups && how->filters == how->groups;
}

/* The stride between the pixels that `correlate` copies. It is an odd number of vectors, as an even
 * one would crowd them into a few sets of the cache. */
static inline size_t wgi_copy_pitch(size_t size, size_t lanes) {
    return ((size + lanes - 1) / lanes | 1) * lanes;
}

/* Pooling between dense images [batch, height, width, channels]: `large` has the windows, and
 * `small` one pixel for each. The elements of a window that count are those where x is largest, or
 * all if x is NULL.
 *
 * MAX sets `small` to the maximum of x. COLLECT sets it to the mean of `large` over the elements
 * that count. SPREAD is the adjoint of COLLECT: it shares `small` equally among them. */
typedef enum wgi_pool_kind { WGI_POOL_MAX, WGI_POOL_COLLECT, WGI_POOL_SPREAD } wgi_pool_kind;
typedef struct wgi_pooling {
    wgi_slide slide[2];
    size_t channels;
    wgi_pool_kind kind;
    const void *x;
    void *large, *small;
} wgi_pooling;

/* Down each column of dense a and b: the sums of a - a_center, and of that times b - b_center. */
typedef struct wgi_moments {
    size_t cols;
    const void *a, *b, *a_center, *b_center;
} wgi_moments;

/* Reads rows x cols elements of `in`, and writes them to `out` in another form. Both have column
 * stride 1. */
typedef void wgi_matrix_copy(size_t rows, size_t cols, const wgi_matrix *out, const wgi_matrix *in);

/* Offsets along two axes that are walked as one: position i is at
 * (i % inner) * stride + (i / inner) * outer_stride. */
typedef struct wgi_two_axes {
    size_t inner;
    ptrdiff_t stride, outer_stride;
    size_t first, end; /* the positions to visit */
} wgi_two_axes;

/* to[offset of row i + j] = from[offset of column j + i] */
typedef struct wgi_transposition {
    wgi_two_axes rows, cols;
} wgi_transposition;

/* Part of a matrix. */
typedef struct wgi_region {
    size_t row, col, rows, cols;
} wgi_region;

typedef struct wgi_kernels {
    size_t lanes;      /* elements in a vector */
    size_t mr, nr, kc; /* the microkernel's register tile, and the most terms for one call */
    size_t k_unroll;   /* the terms for which it prefetches once */
    bool keeps_panel;  /* it wants many rows at a time, for which a panel of b stays in the cache */
    bool reads_parts;  /* it reads no element past the end of a row of b */

    /* A product as a sum of outer products. b and c have column stride 1. Unless `reads_parts` is
     * set, each row of b must be readable up to a whole number of vectors. */
    wgi_multiplier *microkernel;
    /* The same for a packed, finite b and an a with column stride 1, with the same bits. It is
     * faster if about half of a is zeros, and there are at least `sparse_cols` columns. May be
     * NULL. */
    wgi_multiplier *sparse;
    size_t sparse_cols;
    /* Whether to call that: a judgement by a few elements of a, and a check of all of b. 0 times an
     * infinity is NaN, so such a term cannot be skipped. */
    bool (*looks_sparse)(const wgi_product *product), (*has_finite_b)(const wgi_product *product);
    /* A product as dot products. The rows of a and the columns of b must be contiguous. */
    wgi_multiplier *dots;
    /* Copies b to [panels, k, nr], with zeros up to a whole vector after the last column. The
     * picks, if any, are those of b's contiguous rows, or else columns. */
    void (*pack)(size_t k, size_t cols, const wgi_matrix *b, const int64_t *picks, size_t nr,
                 void *packed);

    /* For bfloat16, in float32 only. `round` keeps each number in a float of its own. The others
     * are NULL unless the set has instructions for pairs, which are two bfloat16 in the room of one
     * float. `pair_down` pairs neighbouring rows, and `pair_across` neighbouring columns, with 0
     * for a last one that has no partner. `out` may be `in`. */
    wgi_matrix_copy *round, *pair_down, *pair_across;
    wgi_multiplier *pairs_microkernel;

    /* Turns g, the gradient of a row p of a softmax, into that of the softmax's input. */
    void (*softmax_gradient)(size_t length, const void *p, void *g);

    void (*transpose)(const wgi_transposition *job, const void *from, void *to);

    /* Copies a region of the matrix [output pixels, taps * channels] that holds each window's
     * inputs (im2col), with zeros for the padding. It may write a vector past the end of each row.
     */
    void (*patches)(const wgi_convolution *how, const void *x, const wgi_region *region,
                    const wgi_matrix *to);
    const struct wgi_winograd *winograd; /* in float32 only */

    /* The elementwise kernels. `maps` is by opcode. An export has none of these. */
    wgi_map_kernel *const *maps;
    const struct wgi_superinstruction *superinstructions; /* ends with a length of 0 */
    wgi_select_kernel *select;
    wgi_map_kernel *add;

    /* wgi_convert from bytes to this float type. */
    wgi_map_kernel *from_bytes;

    /* These take the results, rows or images from `first` up to `end`. */
    void (*reduce)(const wgi_reduce_job *reduce, const void *x, void *out, size_t first,
                   size_t end);
    void (*softmax)(const wgi_softmax *job, size_t first, size_t end);
    void (*convolve)(const wgi_convolution *how, const void *x, const void *filters, void *y,
                     size_t first, size_t end);
    void (*correlate)(const wgi_convolution *how, const void *x, const void *g, void *sums,
                      void *copies, size_t first, size_t end);
    void (*pool)(const wgi_pooling *job, size_t first, size_t end);
    void (*moments)(const wgi_moments *job, size_t first, size_t end, void *sums);
} wgi_kernels;

#endif
