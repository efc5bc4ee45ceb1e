/* What the factorizations share. They work on a copy in doubles, whatever the type, and halve their
 * matrix again and again, so that nearly all the arithmetic is in products of blocks.
 *
 * Those products can only add. So an element that is not final yet is kept with its sign flipped:
 * c -= a b is done as (-c) += a b. */
#ifndef CORE_BACKENDS_CPU_KERNELS_BLOCKS_H
#define CORE_BACKENDS_CPU_KERNELS_BLOCKS_H

#include "core/backends/cpu/kernels/matrices.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* For functions with many callers, whose copies would only make the library larger. */
#ifdef WGI_EXPORTED
#define WGI_NO_COPIES static inline
#else
#define WGI_NO_COPIES static __attribute__((noinline, unused))
#endif

/* A matrix of doubles, or a rectangle in one. */
typedef struct wgi_rect {
    double *data;
    size_t rows, cols;
    ptrdiff_t down, across;
} wgi_rect;

static inline double *wgi_at(wgi_rect x, size_t row, size_t col) {
    return x.data + (ptrdiff_t)row * x.down + (ptrdiff_t)col * x.across;
}

/* The rows from `top` up to `bottom`, in the columns from `left` up to `right`. */
static inline wgi_rect wgi_subrect(wgi_rect x, size_t top, size_t bottom, size_t left,
                                   size_t right) {
    return (wgi_rect){wgi_at(x, top, left), bottom - top, right - left, x.down, x.across};
}

static inline wgi_rect wgi_transposed(wgi_rect x) {
    return (wgi_rect){x.data, x.cols, x.rows, x.across, x.down};
}

static inline wgi_matrix wgi_rect_matrix(wgi_rect x) {
    return (wgi_matrix){x.data, x.down, x.across};
}

/* Where to halve n rows. Large halves are whole tiles of every microkernel. */
static inline size_t wgi_half(size_t n) { return n > 48 ? wgi_round_up(n / 2 - 12, 24) : n / 2; }

/* ---- Scratch ---- */

/* Rows that lie a power of two apart would crowd into a few sets of the cache. */
static inline size_t wgi_pitch(size_t cols) { return cols % 64 ? cols : cols + 8; }

static inline size_t wgi_rect_size(size_t rows, size_t cols) {
    return rows * wgi_pitch(cols) * sizeof(double);
}

/* The call's scratch starts with the room for products. The matrices follow, from `next` on. */
typedef struct wgi_scratch {
    const wgi_call *call;
    char *next;
} wgi_scratch;

/* For matrices of so many bytes, and products with no side above `longest`. */
WGI_NO_COPIES void wgi_set_up_scratch(const wgi_call *call, wgi_setup *setup, size_t bytes,
                                      size_t longest) {
    setup->blocks.split.part_size = 0;
#ifndef WGI_EXPORTED
    setup->blocks.split.part_size = wgi_gemm_add_scratch(call->cpu, longest);
#endif
    setup->work = longest * wgi_min(longest, WGI_GRAIN);
    setup->scratch = wgi_count(&call->out->shape) ? setup->blocks.split.part_size + bytes : 0;
}

static inline wgi_scratch wgi_whole_scratch(const wgi_call *call) {
    return (wgi_scratch){call, (char *)call->scratch + call->setup->blocks.split.part_size};
}

static inline wgi_rect wgi_new_rect(wgi_scratch *room, size_t rows, size_t cols) {
    const wgi_rect rect = {(double *)(void *)room->next, rows, cols, (ptrdiff_t)wgi_pitch(cols), 1};
    room->next += wgi_rect_size(rows, cols);
    return rect;
}

WGI_NO_COPIES void wgi_clear_rect(wgi_rect x) {
    for (size_t i = 0; i < x.rows; i++)
        memset(wgi_at(x, i, 0), 0, x.cols * sizeof(double));
}

/* ---- Copies ---- */

static inline void scale_row(size_t count, const wgi_matrix *to, wgt_type to_type,
                             const wgi_matrix *from, wgt_type from_type, double factor) {
    if (to_type == WGT_FLOAT64 && from_type == WGT_FLOAT64)
        for (ptrdiff_t j = 0; j < (ptrdiff_t)count; j++)
            ((double *)to->data)[j] = factor * ((double *)from->data)[j * from->col_stride] + 0.0;
    else
        for (size_t j = 0; j < count; j++)
            wgi_put(to->data, to_type, j, factor * wgi_entry_of(from, from_type, 0, j) + 0.0);
}

/* to = factor from, with every zero +0. `to` has contiguous rows. If `from` has not, it is read in
 * panels that stay in the cache. */
static inline void wgi_scale_matrix(size_t rows, size_t cols, wgi_matrix to, wgt_type to_type,
                                    wgi_matrix from, wgt_type from_type, double factor) {
    const size_t panel = from.col_stride == 1 ? cols : 32;
    for (size_t j = 0; j < cols; j += panel)
        for (size_t i = 0; i < rows; i++)
            scale_row(wgi_min(panel, cols - j),
                      &(wgi_matrix){wgi_entry_at(&to, to_type, i, j), 0, 1}, to_type,
                      &(wgi_matrix){wgi_entry_at(&from, from_type, i, j), 0, from.col_stride},
                      from_type, factor);
}

/* Input `which`, for matrix `index` of the result. */
WGI_NO_COPIES wgi_matrix wgi_input_matrix(const wgi_call *call, size_t which, size_t index,
                                          bool transposed) {
    const wgi_matrix x = wgi_matrix_at(&call->in[which], call->out, index);
    return transposed ? (wgi_matrix){x.data, x.col_stride, x.row_stride} : x;
}

/* A new matrix that holds `factor` times a matrix of the call's type. */
WGI_NO_COPIES wgi_rect wgi_load_rect(wgi_scratch *room, size_t rows, size_t cols, wgi_matrix x,
                                     double factor) {
    const wgi_rect rect = wgi_new_rect(room, rows, cols);
    wgi_scale_matrix(rows, cols, wgi_rect_matrix(rect), WGT_FLOAT64, x, room->call->out->type,
                     factor);
    return rect;
}

/* The same for a matrix that is only read, so that doubles need no copy. */
WGI_NO_COPIES wgi_rect wgi_read_rect(wgi_scratch *room, size_t rows, size_t cols, wgi_matrix x) {
    return room->call->out->type == WGT_FLOAT64
               ? (wgi_rect){x.data, rows, cols, x.row_stride, x.col_stride}
               : wgi_load_rect(room, rows, cols, x, 1);
}

static inline size_t wgi_read_size(const wgi_call *call, size_t rows, size_t cols) {
    return call->out->type == WGT_FLOAT64 ? 0 : wgi_rect_size(rows, cols);
}

WGI_NO_COPIES void wgi_store_rect(const wgi_call *call, size_t index, wgi_rect x, double factor) {
    wgi_scale_matrix(x.rows, x.cols, wgi_matrix_at(call->out, call->out, index), call->out->type,
                     wgi_rect_matrix(x), WGT_FLOAT64, factor);
}

WGI_NO_COPIES void wgi_swap_rows(wgi_rect x, size_t i, size_t k) {
    double *a = wgi_at(x, i, 0), *b = wgi_at(x, k, 0);
    for (size_t j = 0; i != k && j < x.cols; j++) {
        const double kept = a[j];
        a[j] = b[j], b[j] = kept;
    }
}

/* ---- Checks ---- */

/* The largest |x_ij|, or infinity if one is NaN. */
WGI_NO_COPIES double wgi_largest_in(wgi_rect x) {
    double top = 0;
    for (size_t i = 0; i < x.rows; i++)
        for (size_t j = 0; j < x.cols; j++) {
            const double size = fabs(*wgi_at(x, i, j));
            if (!(size <= top))
                top = isnan(size) ? INFINITY : size;
        }
    return top;
}

#define wgi_refuse_matrix(call, op, index)                                                         \
    wgi_error_set((call)->error, WGT_ERROR_VALUE, "%s: matrix %zu holds an infinity or a NaN", op, \
                  index)

/* Replaces both triangles with their mean. Returns the first row i in which x_ij and x_ji
 * differ by more than scale_i scale_j / 1000, or else the number of rows. Rounding errors and the
 * steps of finite differences stay well below that. */
WGI_NO_COPIES size_t wgi_symmetrize(wgi_rect x, const double *scale) {
    size_t first = x.rows;
    for (size_t panel = 0; panel < x.rows; panel += 32)
        for (size_t j = 0; j < wgi_min(panel + 32, x.rows); j++)
            for (size_t i = wgi_max(panel, j + 1); i < wgi_min(panel + 32, x.rows); i++) {
                const double upper = *wgi_at(x, j, i), lower = *wgi_at(x, i, j);
                if (upper == lower)
                    continue;
                if (fabs(upper - lower) > 1e-3 * scale[i] * scale[j])
                    first = wgi_min(first, i);
                *wgi_at(x, j, i) = *wgi_at(x, i, j) = upper / 2 + lower / 2;
            }
    return first;
}

#define wgi_refuse_asymmetry(call, op, index, row)                                                 \
    wgi_error_set((call)->error, WGT_ERROR_VALUE,                                                  \
                  op ": matrix %zu is not symmetric: row %zu differs from its column; fill in "    \
                     "both triangles, or pass (a + a^T) / 2",                                      \
                  index, row)

/* ---- Products and solves ---- */

/* c += a b, for a c with contiguous rows. */
static inline void wgi_add_product(const wgi_call *call, wgi_rect c, wgi_rect a, wgi_rect b) {
#ifndef WGI_EXPORTED
    if (c.rows * c.cols * a.cols >= WGI_LEAST_GEMM &&
        wgi_gemm_add(call->cpu,
                     (wgi_product){c.rows, c.cols, a.cols, wgi_rect_matrix(a), wgi_rect_matrix(b),
                                   .c = wgi_rect_matrix(c)},
                     call->scratch, call->setup->blocks.split.part_size))
        return;
#endif
    (void)call;
    for (size_t i = 0; i < c.rows; i++)
        for (size_t k = 0; k < a.cols; k++) {
            const double factor = *wgi_at(a, i, k), *from = wgi_at(b, k, 0);
            double *to = wgi_at(c, i, 0);
            for (ptrdiff_t j = 0; j < (ptrdiff_t)c.cols; j++)
                to[j] += factor * from[j * b.across];
        }
}

/* Which elements of a square matrix to read. WGI_UNIT takes its diagonal for ones. */
enum { WGI_UPPER_HALF = 0, WGI_LOWER_HALF = 1, WGI_UNIT = 2 };

/* x = -t^-1 x, for a triangular t. */
/* NOLINTNEXTLINE(misc-no-recursion): log n deep */
static inline void wgi_solve_negated(const wgi_call *call, wgi_rect t, unsigned form, wgi_rect x) {
    const size_t n = t.rows, half = wgi_half(n);
    if (n == 1) {
        const double divisor = form & WGI_UNIT ? -1 : -*t.data;
        for (size_t j = 0; j < x.cols; j++)
            x.data[j] /= divisor;
        return;
    }
    /* The rows from a up to b need no others. Those from c up to d come next. */
    const size_t a = form & WGI_LOWER_HALF ? 0 : half, b = form & WGI_LOWER_HALF ? half : n;
    const size_t c = half - a, d = half + n - b;
    wgi_solve_negated(call, wgi_subrect(t, a, b, a, b), form, wgi_subrect(x, a, b, 0, x.cols));
    wgi_add_product(call, wgi_subrect(x, c, d, 0, x.cols), wgi_subrect(t, c, d, a, b),
                    wgi_subrect(x, a, b, 0, x.cols));
    wgi_solve_negated(call, wgi_subrect(t, c, d, c, d), form, wgi_subrect(x, c, d, 0, x.cols));
}

/* ---- Pivots that are only rounding errors ----
 * Take the x with x_j = 1 for which the first j elements of u x are 0. If the terms u_km x_m are
 * huge beside the pivot u_jj, their rounding explains it, however large each other pivot is. */

/* x[k] = the sum over m of (u_km x_m / u_jj)^2, for each k up to j. */
WGI_NO_COPIES void weigh_terms(const wgi_call *call, wgi_rect u, unsigned form, size_t j,
                               double *x) {
    x[j] = form & WGI_UNIT ? 1 : 1 / *wgi_at(u, j, j);
    for (size_t k = 0; k < j; k++)
        x[k] = *wgi_at(u, k, j) * x[j];
    wgi_solve_negated(call, wgi_subrect(u, 0, j, 0, j), form, (wgi_rect){x, j, 1, 1, 1});
    for (size_t k = 0; k <= j; k++) {
        double sum = 0;
        for (size_t m = k; m <= j; m++) {
            const double term = m == k && form & WGI_UNIT ? x[m] : *wgi_at(u, k, m) * x[m];
            sum += term * term;
        }
        x[k] = sum;
    }
}

enum { WGI_OF_LU, WGI_OF_CHOLESKY, WGI_OF_QR };

/* The column of such a pivot, or else n. To take only n^2 steps, it tests just the pivot that is
 * smallest beside its column. None may be 0, and x has room for 2 n numbers. For
 * Cholesky, it starts with the norms of the columns. */
WGI_NO_COPIES size_t wgi_find_lost_pivot(const wgi_call *call, wgi_rect u, int kind, double *x) {
    const size_t n = u.cols;
    const double epsilon =
        4 * sqrt((double)n) * DBL_EPSILON + (call->out->type == WGT_FLOAT32 ? FLT_EPSILON : 0);
    const double limit = 1 / (kind == WGI_OF_CHOLESKY ? epsilon : epsilon * epsilon);
    size_t j = 0;
    if (kind != WGI_OF_CHOLESKY)
        memset(x, 0, n * sizeof *x);
    for (size_t k = 0; k < n; k++) {
        x[k] /= fabs(*wgi_at(u, k, k));
        j = x[k] > x[j] ? k : j;
        for (size_t m = k + 1; kind != WGI_OF_CHOLESKY && m < n; m++)
            x[m] += fabs(wgi_at(u, k, 0)[m]);
    }
    if (!j || x[j] * x[j] < 1e-10 * limit)
        return n;
    weigh_terms(call, u, WGI_UPPER_HALF, j, x);
    if (kind == WGI_OF_LU)
        weigh_terms(call, wgi_transposed(u), WGI_UPPER_HALF | WGI_UNIT, j, x + n);
    double sum = 0;
    for (size_t k = 0; k <= j; k++)
        sum += kind == WGI_OF_LU ? x[k] * x[n + k] : x[k];
    return sum >= limit && isfinite(sum) ? j : n;
}

#endif
