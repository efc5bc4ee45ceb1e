/* P a = L U, by Gaussian elimination with partial pivoting, and solves with that. See blocks.h for
 * the signs. The factors of an [n, n] are one [n + 1, n]: L below the diagonal, U from it on, and
 * in the last row, for each row in turn, the row that it was swapped with. */
#ifndef CORE_BACKENDS_CPU_KERNELS_LU_H
#define CORE_BACKENDS_CPU_KERNELS_LU_H

#include "core/backends/cpu/kernels/blocks.h"

/* The first four factor, and differ in the name that their errors give. A solve takes the factors
 * and the right side. */
enum {
    WGI_LU_TO_SOLVE,
    WGI_LU_TO_INVERT,
    WGI_LU_FOR_LOGDET,
    WGI_LU_FOR_ROOT,
    WGI_LU_SOLVE,
    WGI_LU_SOLVE_TRANSPOSED
};

typedef struct wgi_lu_attr {
    int64_t kind;
} wgi_lu_attr;

/* A pivot is a_jj less the sum of l_jk u_kj. If it is lost in the rounding of those terms, the
 * matrix cannot be told from a singular one. To scale a row or a column does not change that. */
static inline bool is_pivot(const wgi_call *call, wgi_rect lu, size_t j) {
    const double epsilon = call->out->type == WGT_FLOAT32 ? FLT_EPSILON : 0;
    double terms = 0;
    for (size_t k = 0; k < j; k++)
        terms += fabs(*wgi_at(lu, j, k) * *wgi_at(lu, k, j));
    return fabs(*wgi_at(lu, j, j)) > terms * (epsilon + 4 * (double)lu.cols * DBL_EPSILON);
}

static inline bool eliminate_column(const wgi_call *call, wgi_rect lu, size_t j) {
    const size_t n = lu.cols;
    size_t best = j;
    for (size_t i = j + 1; i < n; i++)
        best = fabs(*wgi_at(lu, i, j)) > fabs(*wgi_at(lu, best, j)) ? i : best;
    wgi_swap_rows(lu, j, best);
    *wgi_at(lu, n, j) = (double)best;
    const double negated = *wgi_at(lu, j, j);
    *wgi_at(lu, j, j) = -negated;
    for (size_t i = j + 1; i < n; i++)
        *wgi_at(lu, i, j) /= negated;
    return is_pivot(call, lu, j);
}

/* Factors the columns from `first` up to `end`. Returns `end`, or else the one with no pivot. */
/* NOLINTNEXTLINE(misc-no-recursion): log n deep */
static inline size_t eliminate_columns(const wgi_call *call, wgi_rect lu, size_t first,
                                       size_t end) {
    if (end - first == 1)
        return first + eliminate_column(call, lu, first);
    const size_t n = lu.cols, middle = first + wgi_half(end - first);
    const size_t done = eliminate_columns(call, lu, first, middle);
    if (done < middle)
        return done;
    const wgi_rect u12 = wgi_subrect(lu, first, middle, middle, end);
    wgi_solve_negated(call, wgi_subrect(lu, first, middle, first, middle),
                      WGI_LOWER_HALF | WGI_UNIT, u12);
    wgi_add_product(call, wgi_subrect(lu, middle, n, middle, end),
                    wgi_subrect(lu, middle, n, first, middle), u12);
    return eliminate_columns(call, lu, middle, end);
}

static inline wgt_status factor_lu(const wgi_call *call, size_t index) {
    static const char names[][8] = {"solve", "inverse", "logdet"};
    const size_t n = wgi_cols_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    wgi_rect lu = wgi_load_rect(&room, n, n, wgi_input_matrix(call, 0, index, false), -1);
    lu.rows++;
    double *spare = wgi_new_rect(&room, 3, n).data + n; /* after that last row */
    const int64_t kind = ((const wgi_lu_attr *)call->attr)->kind;
    const bool is_finite = isfinite(wgi_largest_in(wgi_subrect(lu, 0, n, 0, n)));
    size_t column = is_finite ? eliminate_columns(call, lu, 0, n) : 0;
    if (column == n)
        column = wgi_find_lost_pivot(call, lu, WGI_OF_LU, spare);
    if (column < n && kind == WGI_LU_FOR_ROOT)
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "root: df/dx is singular or not finite, so there is no derivative");
    if (!is_finite)
        return wgi_refuse_matrix(call, names[kind], index);
    if (column < n)
        return wgi_error_set(
            call->error, WGT_ERROR_VALUE,
            "%s: matrix %zu is singular: to within rounding, column %zu depends on those before it",
            names[kind], index, column);
    wgi_store_rect(call, index, lu, 1);
    return WGT_OK;
}

/* The signs of the two solves cancel. */
static inline void solve_by_lu(const wgi_call *call, size_t index, bool transposed) {
    const size_t n = wgi_rows_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    const wgi_rect all = wgi_read_rect(&room, n + 1, n, wgi_input_matrix(call, 0, index, false));
    const wgi_rect lu =
        transposed ? wgi_transposed(wgi_subrect(all, 0, n, 0, n)) : wgi_subrect(all, 0, n, 0, n);
    const wgi_rect x =
        wgi_load_rect(&room, n, wgi_cols_of(call->out), wgi_input_matrix(call, 1, index, false), 1);
    for (size_t i = 0; i < n && !transposed; i++)
        wgi_swap_rows(x, i, (size_t)*wgi_at(all, n, i));
    wgi_solve_negated(call, lu, WGI_LOWER_HALF | (transposed ? 0 : WGI_UNIT), x);
    wgi_solve_negated(call, lu, WGI_UPPER_HALF | (transposed ? WGI_UNIT : 0), x);
    for (size_t i = n; transposed && i--;)
        wgi_swap_rows(x, i, (size_t)*wgi_at(all, n, i));
    wgi_store_rect(call, index, x, 1);
}

static inline void wgi_lu_setup(const wgi_call *call, wgi_setup *setup) {
    const size_t rows = wgi_rows_of(call->out), cols = wgi_cols_of(call->out);
    const bool solves = ((const wgi_lu_attr *)call->attr)->kind >= WGI_LU_SOLVE;
    wgi_set_up_scratch(call, setup,
                       wgi_rect_size(rows, cols) +
                           (solves ? wgi_read_size(call, rows + 1, rows) : wgi_rect_size(2, cols)),
                       wgi_max(rows, cols));
}

static inline wgt_status wgi_lu_kernel(const wgi_call *call) {
    const int64_t kind = ((const wgi_lu_attr *)call->attr)->kind;
    wgt_status status = WGT_OK;
    for (size_t index = 0, batch = wgi_batch_of(call->out); index < batch && !status; index++)
        if (kind < WGI_LU_SOLVE)
            status = factor_lu(call, index);
        else
            solve_by_lu(call, index, kind == WGI_LU_SOLVE_TRANSPOSED);
    return status;
}

#endif
