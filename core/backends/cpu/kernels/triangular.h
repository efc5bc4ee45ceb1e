/* Triangles, the triangular solve, and the Cholesky factor with its gradient, on batches of
 * matrices. See blocks.h for the signs. */
#ifndef CORE_BACKENDS_CPU_KERNELS_TRIANGULAR_H
#define CORE_BACKENDS_CPU_KERNELS_TRIANGULAR_H

#include "core/backends/cpu/kernels/blocks.h"

enum {
    WGI_TRIANGLE,        /* with zeros in the rest */
    WGI_ABSENT_TRIANGLE, /* of a gradient: with absent zeros (-0) in the rest */
    WGI_SOLVE,
    WGI_CHOLESKY,
    WGI_CHOLESKY_GRADIENT, /* from the factor and its gradient */
    WGI_SOLVE_BY_R         /* for the gradient of QR, whose R must have independent columns */
};

typedef struct wgi_triangular_attr {
    int64_t kind, is_lower;
    int64_t offset; /* of a triangle's last diagonal, to the right of the main one */
} wgi_triangular_attr;

static inline void copy_triangle(const wgi_call *call, size_t index) {
    const wgi_triangular_attr *how = call->attr;
    const wgt_type type = call->out->type;
    const wgi_matrix a = wgi_input_matrix(call, 0, index, false),
                     out = wgi_matrix_at(call->out, call->out, index);
    const double zero = how->kind == WGI_TRIANGLE ? 0.0 : -0.0;
    for (size_t i = 0, cols = wgi_cols_of(call->out); i < wgi_rows_of(call->out); i++)
        for (size_t j = 0; j < cols; j++) {
            const int64_t diagonal = (int64_t)j - (int64_t)i;
            const bool is_kept = how->is_lower ? diagonal <= how->offset : diagonal >= how->offset;
            wgi_put(out.data, type, i * cols + j, is_kept ? wgi_entry_of(&a, type, i, j) : zero);
        }
}

static inline wgt_status solve_triangle(const wgi_call *call, size_t index) {
    const wgi_triangular_attr *how = call->attr;
    const size_t n = wgi_rows_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    const wgi_rect t = wgi_read_rect(&room, n, n, wgi_input_matrix(call, 0, index, false));
    const bool is_r = how->kind == WGI_SOLVE_BY_R;
    size_t i = 0;
    while (i < n && *wgi_at(t, i, i) != 0)
        i++;
    if (i == n && is_r)
        i = wgi_find_lost_pivot(call, t, WGI_OF_QR, wgi_new_rect(&room, 2, n).data);
    if (i < n)
        return wgi_error_set(
            call->error, WGT_ERROR_VALUE,
            is_r ? "qr: matrix %zu has no gradient: column %zu depends on those before it"
                 : "solve_triangular: matrix %zu is singular: element %zu of its diagonal is 0",
            index, i);
    const wgi_rect x = wgi_load_rect(&room, n, wgi_cols_of(call->out),
                                     wgi_input_matrix(call, 1, index, false), -1);
    wgi_solve_negated(call, t, how->is_lower != 0, x);
    wgi_store_rect(call, index, x, 1);
    return WGT_OK;
}

/* ---- Cholesky ----
 * It works on u = L^T, whose blocks are [u11 u12; 0 u22]. */

/* NOLINTBEGIN(misc-no-recursion): log n deep */

/* c += a b, in the upper triangle and a little below it. */
static inline void add_upper_product(const wgi_call *call, wgi_rect c, wgi_rect a, wgi_rect b) {
    const size_t n = c.rows, top = n > 48 ? wgi_half(n) : n, left = top < n ? top : 0, k = a.cols;
    wgi_add_product(call, wgi_subrect(c, 0, top, left, n), wgi_subrect(a, 0, top, 0, k),
                    wgi_subrect(b, 0, k, left, n));
    if (top == n)
        return;
    add_upper_product(call, wgi_subrect(c, 0, top, 0, top), wgi_subrect(a, 0, top, 0, k),
                      wgi_subrect(b, 0, k, 0, top));
    add_upper_product(call, wgi_subrect(c, top, n, top, n), wgi_subrect(a, top, n, 0, k),
                      wgi_subrect(b, 0, k, top, n));
}

/* Turns the upper triangle of -a into u: u12 = u11^-T a12, and u22 is the factor of
 * a22 - u12^T u12. Returns how many rows have a positive pivot before the first that has none. */
static inline size_t factor_upper(const wgi_call *call, wgi_rect u) {
    const size_t n = u.rows, half = wgi_half(n);
    if (n == 1) {
        *u.data = sqrt(-*u.data);
        return *u.data > 0;
    }
    const wgi_rect u11 = wgi_subrect(u, 0, half, 0, half), u12 = wgi_subrect(u, 0, half, half, n),
                   u22 = wgi_subrect(u, half, n, half, n);
    const size_t done = factor_upper(call, u11);
    if (done < half)
        return done;
    wgi_solve_negated(call, wgi_transposed(u11), WGI_LOWER_HALF, u12);
    add_upper_product(call, u22, wgi_transposed(u12), u12);
    return half + factor_upper(call, u22);
}

/* The same steps in reverse. They turn the upper triangle of -g, for the gradient g of u, into s,
 * which is twice the symmetric gradient of a: s12 = u11^-1 (g12 - u12 s22), and then
 * g11 -= u12 s12^T. */
static inline void pass_factor_back(const wgi_call *call, wgi_rect u, wgi_rect s) {
    const size_t n = u.rows, half = wgi_half(n);
    if (n == 1) {
        *s.data /= -*u.data;
        return;
    }
    const wgi_rect u11 = wgi_subrect(u, 0, half, 0, half), u12 = wgi_subrect(u, 0, half, half, n);
    const wgi_rect s11 = wgi_subrect(s, 0, half, 0, half), s12 = wgi_subrect(s, 0, half, half, n),
                   s21 = wgi_subrect(s, half, n, 0, half), s22 = wgi_subrect(s, half, n, half, n);
    pass_factor_back(call, wgi_subrect(u, half, n, half, n), s22);
    wgi_add_product(call, s12, u12, s22);
    wgi_solve_negated(call, u11, WGI_UPPER_HALF, s12);
    wgi_scale_matrix(n - half, half, wgi_rect_matrix(s21), WGT_FLOAT64,
                     wgi_rect_matrix(wgi_transposed(s12)), WGT_FLOAT64, 1);
    add_upper_product(call, s11, u12, s21);
    pass_factor_back(call, u11, s11);
}
/* NOLINTEND(misc-no-recursion) */

/* In a positive definite matrix, sqrt(a_ii a_jj) bounds |a_ij|. */
static inline wgt_status factor_cholesky(const wgi_call *call, size_t index) {
    const size_t n = wgi_rows_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    const wgi_rect u = wgi_load_rect(&room, n, n, wgi_input_matrix(call, 0, index, false), -1);
    double *roots = wgi_new_rect(&room, 2, n).data;
    for (size_t i = 0; i < n; i++)
        roots[i] = sqrt(-*wgi_at(u, i, i));
    const size_t asymmetric = wgi_symmetrize(u, roots);
    if (asymmetric < n)
        return wgi_refuse_asymmetry(call, "cholesky", index, asymmetric);
    size_t row = factor_upper(call, u);
    if (row == n)
        row = wgi_find_lost_pivot(call, u, WGI_OF_CHOLESKY, roots);
    if (row < n)
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "cholesky: matrix %zu is not positive definite: row %zu has no "
                             "positive pivot, to within rounding",
                             index, row);
    for (size_t i = 1; i < n; i++)
        wgi_clear_rect(wgi_subrect(u, i, i + 1, 0, i));
    wgi_store_rect(call, index, wgi_transposed(u), 1);
    return WGT_OK;
}

static inline void find_cholesky_gradient(const wgi_call *call, size_t index) {
    const size_t n = wgi_rows_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    const wgi_rect u = wgi_read_rect(&room, n, n, wgi_input_matrix(call, 0, index, true));
    const wgi_rect s = wgi_load_rect(&room, n, n, wgi_input_matrix(call, 1, index, true), -1);
    pass_factor_back(call, u, s);
    wgi_store_rect(call, index, s, 0.5);
}

/* ---- The kernel ---- */

static inline void wgi_triangular_setup(const wgi_call *call, wgi_setup *setup) {
    const int64_t kind = ((const wgi_triangular_attr *)call->attr)->kind;
    const size_t n = wgi_rows_of(call->out), cols = wgi_cols_of(call->out);
    const size_t more =
        wgi_rect_size(2, n) + (kind == WGI_CHOLESKY ? 0 : wgi_read_size(call, n, n));
    if (kind >= WGI_SOLVE)
        wgi_set_up_scratch(call, setup, wgi_rect_size(n, cols) + more, wgi_max(n, cols));
}

static inline wgt_status wgi_triangular_kernel(const wgi_call *call) {
    const int64_t kind = ((const wgi_triangular_attr *)call->attr)->kind;
    wgt_status status = WGT_OK;
    for (size_t index = 0, batch = wgi_batch_of(call->out); index < batch && !status; index++)
        if (kind == WGI_SOLVE || kind == WGI_SOLVE_BY_R)
            status = solve_triangle(call, index);
        else if (kind == WGI_CHOLESKY)
            status = factor_cholesky(call, index);
        else if (kind == WGI_CHOLESKY_GRADIENT)
            find_cholesky_gradient(call, index);
        else
            copy_triangle(call, index);
    return status;
}

#endif
