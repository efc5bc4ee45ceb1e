/* The orthogonal factor of QR, and the eigenvalues and eigenvectors of a symmetric matrix. Both use
 * Householder's reflections H = I - v v^T, with |v|^2 = 2 or v = 0. Each v is kept as a row, and
 * row j starts with j zeros. */
#ifndef CORE_BACKENDS_CPU_KERNELS_ORTHOGONAL_H
#define CORE_BACKENDS_CPU_KERNELS_ORTHOGONAL_H

#include "core/backends/cpu/kernels/blocks.h"

enum {
    WGI_QR,  /* Q for a matrix that is not wide, such that R has no negative diagonal element */
    WGI_EIGH /* [n + 1, n]: the eigenvectors as rows, and then the eigenvalues, ascending */
};

typedef struct wgi_orthogonal_attr {
    int64_t kind;
} wgi_orthogonal_attr;

/* ---- Reflections ---- */

enum { REFLECTIONS_AT_ONCE = 48 };

/* Replaces row j, from column `start` on, with the v that reflects it onto its first axis, and the
 * rest with zeros. Returns what the reflection leaves on that axis. */
static inline double make_reflection(wgi_rect rows, size_t j, size_t start) {
    const wgi_rect x = wgi_subrect(rows, j, j + 1, start, rows.cols);
    const double first = *x.data, rest = wgi_largest_in(wgi_subrect(x, 0, 1, 1, x.cols));
    wgi_clear_rect(wgi_subrect(rows, j, j + 1, 0, start + (rest == 0)));
    if (rest == 0)
        return first;
    const double scale = fmax(fabs(first), rest);
    double squares = 0;
    for (size_t i = 0; i < x.cols; i++)
        x.data[i] /= scale, squares += x.data[i] * x.data[i];
    const double norm = copysign(sqrt(squares), first);
    *x.data += norm;
    const double factor = 1 / sqrt(norm * *x.data);
    for (size_t i = 0; i < x.cols; i++)
        x.data[i] *= factor;
    return -norm * scale;
}

/* x = x H_1 H_2 ..., or the reverse order, for a few rows v. That product is I - v^T t^-1 v, where
 * t is a triangle of v v^T with ones on its diagonal. */
static inline void reflect_rows(wgi_scratch room, wgi_rect v, wgi_rect x, bool in_reverse) {
    const wgi_rect t = wgi_new_rect(&room, v.rows, v.rows), y = wgi_new_rect(&room, v.rows, x.rows);
    wgi_clear_rect(t), wgi_clear_rect(y);
    wgi_add_product(room.call, t, v, wgi_transposed(v));
    wgi_add_product(room.call, y, v, wgi_transposed(x));
    wgi_solve_negated(room.call, t, WGI_UNIT | (in_reverse ? WGI_UPPER_HALF : WGI_LOWER_HALF), y);
    wgi_add_product(room.call, x, wgi_transposed(y), v);
}

/* Multiplies a diagonal q by all the reflections in reverse, which gives rows of Q^T. */
static inline void multiply_reflections(wgi_scratch room, wgi_rect v, wgi_rect q) {
    for (size_t end = v.rows, first; end; end = first) {
        first = end - wgi_min(end, REFLECTIONS_AT_ONCE);
        reflect_rows(room, wgi_subrect(v, first, end, first, v.cols),
                     wgi_subrect(q, first, q.rows, first, q.cols), true);
    }
}

/* ---- QR, on the rows of a^T ---- */

/* NOLINTNEXTLINE(misc-no-recursion): log REFLECTIONS_AT_ONCE deep */
static inline void triangulate(wgi_scratch room, wgi_rect v, wgi_rect q, size_t first, size_t end) {
    while (end - first > 1) {
        const size_t middle = first + wgi_min((end - first) / 2, REFLECTIONS_AT_ONCE);
        triangulate(room, v, q, first, middle);
        reflect_rows(room, wgi_subrect(v, first, middle, first, v.cols),
                     wgi_subrect(v, middle, end, first, v.cols), false);
        first = middle;
    }
    *wgi_at(q, first, first) = make_reflection(v, first, first) < 0 ? -1 : 1;
}

static inline wgt_status factor_qr(const wgi_call *call, size_t index) {
    const size_t m = wgi_rows_of(call->out), n = wgi_cols_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    const wgi_rect v = wgi_load_rect(&room, n, m, wgi_input_matrix(call, 0, index, true), 1);
    const wgi_rect q = wgi_new_rect(&room, n, m);
    if (!isfinite(wgi_largest_in(v)))
        return wgi_refuse_matrix(call, "qr", index);
    wgi_clear_rect(q);
    triangulate(room, v, q, 0, n);
    multiply_reflections(room, v, q);
    wgi_store_rect(call, index, wgi_transposed(q), 1);
    return WGT_OK;
}

/* ---- Eigenvalues ---- */

/* A symmetric tridiagonal matrix, and the basis in which a has that form, as rows. */
typedef struct tridiagonal {
    double *diagonal, *off_diagonal;
    wgi_rect basis;
} tridiagonal;

/* b = H b H = b + v w^T + w v^T, where w = (v^T b v / 2) v - b v. */
static inline void reflect_both_sides(wgi_scratch room, wgi_rect v, wgi_rect b) {
    const size_t n = b.rows;
    const wgi_rect vwv = wgi_new_rect(&room, 3, n), w = wgi_subrect(vwv, 1, 2, 0, n);
    wgi_clear_rect(w);
    wgi_add_product(room.call, w, v, wgi_transposed(b));
    double half = 0;
    for (size_t i = 0; i < n; i++)
        half += v.data[i] * w.data[i] / 2;
    for (size_t i = 0; i < n; i++) {
        *wgi_at(vwv, 0, i) = *wgi_at(vwv, 2, i) = v.data[i];
        w.data[i] = half * v.data[i] - w.data[i];
    }
    wgi_add_product(room.call, b, wgi_transposed(wgi_subrect(vwv, 0, 2, 0, n)),
                    wgi_subrect(vwv, 1, 3, 0, n));
}

static inline void tridiagonalize(wgi_scratch room, wgi_rect a, const tridiagonal *t) {
    const size_t n = a.rows;
    wgi_clear_rect(t->basis);
    for (size_t j = 0; j < n; j++) {
        t->diagonal[j] = *wgi_at(a, j, j), *wgi_at(t->basis, j, j) = 1;
        if (j + 1 == n)
            break;
        t->off_diagonal[j] = make_reflection(a, j, j + 1);
        reflect_both_sides(room, wgi_subrect(a, j, j + 1, j + 1, n),
                           wgi_subrect(a, j + 1, n, j + 1, n));
    }
    multiply_reflections(room, wgi_subrect(a, 0, n - 1, 1, n), wgi_subrect(t->basis, 1, n, 1, n));
}

static inline void rotate_rows(wgi_rect x, size_t k, double c, double s) {
    double *a = wgi_at(x, k, 0), *b = wgi_at(x, k + 1, 0);
    for (size_t j = 0; j < x.cols; j++) {
        const double p = a[j], q = b[j];
        a[j] = c * p + s * q, b[j] = c * q - s * p;
    }
}

/* One QR step, with Wilkinson's shift, on the rows from `first` to `last`. Each rotation removes
 * the element z that the one before left outside the three diagonals. */
static inline void chase_bulge(const tridiagonal *t, size_t first, size_t last) {
    double *d = t->diagonal, *e = t->off_diagonal;
    const double gap = (d[last - 1] - d[last]) / 2, corner = e[last - 1];
    const double shift = d[last] - corner * (corner / (gap + copysign(hypot(gap, corner), gap)));
    double x = d[first] - shift, z = e[first];
    for (size_t k = first; k < last; k++) {
        const double r = hypot(x, z), c = r == 0 ? 1 : x / r, s = r == 0 ? 0 : z / r;
        const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
        if (k > first)
            e[k - 1] = r;
        d[k] += s * mixed, d[k + 1] -= s * mixed;
        x = e[k] = c * mixed - e[k];
        if (k + 1 < last)
            z = s * e[k + 1], e[k + 1] *= c;
        rotate_rows(t->basis, k, c, s);
    }
}

/* The matrix has been scaled to about 1. */
static inline bool splits_after(const tridiagonal *t, size_t k) {
    return fabs(t->off_diagonal[k]) <=
           DBL_EPSILON / 2 * (fabs(t->diagonal[k]) + fabs(t->diagonal[k + 1]) + DBL_EPSILON);
}

/* An eigenvalue takes about two steps. */
static inline bool diagonalize(const tridiagonal *t) {
    size_t last = t->basis.rows - 1;
    for (size_t steps = 0; last && steps < 40 * t->basis.rows; steps++) {
        size_t first = last;
        while (first && !splits_after(t, first - 1))
            first--;
        if (first < last)
            chase_bulge(t, first, last);
        else
            last--;
    }
    return !last;
}

/* Sorts by eigenvalue, and makes each vector's largest element positive. */
static inline void order_eigenvectors(const tridiagonal *t) {
    const size_t n = t->basis.rows;
    for (size_t i = 0; i < n; i++) {
        size_t least = i, top = 0;
        for (size_t k = i + 1; k < n; k++)
            least = t->diagonal[k] < t->diagonal[least] ? k : least;
        wgi_swap_rows((wgi_rect){t->diagonal, n, 1, 1, 1}, i, least);
        wgi_swap_rows(t->basis, i, least);
        double *vector = wgi_at(t->basis, i, 0);
        for (size_t j = 1; j < n; j++)
            top = fabs(vector[j]) > fabs(vector[top]) ? j : top;
        const double sign = copysign(1, vector[top]);
        for (size_t j = 0; j < n; j++)
            vector[j] *= sign;
    }
}

static inline wgt_status find_eigenvectors(const wgi_call *call, size_t index) {
    const size_t n = wgi_cols_of(call->out);
    wgi_scratch room = wgi_whole_scratch(call);
    const wgi_rect a = wgi_load_rect(&room, n, n, wgi_input_matrix(call, 0, index, false), 1);
    const wgi_rect out = wgi_new_rect(&room, n + 2, n);
    const tridiagonal t = {wgi_at(out, n, 0), wgi_at(out, n + 1, 0), wgi_subrect(out, 0, n, 0, n)};
    const double top = wgi_largest_in(a);
    if (!isfinite(top))
        return wgi_refuse_matrix(call, "eigh", index);
    const double scale = ldexp(1, ilogb(fmax(top, DBL_MIN)));
    wgi_scale_matrix(n, n, wgi_rect_matrix(a), WGT_FLOAT64, wgi_rect_matrix(a), WGT_FLOAT64,
                     1 / scale);
    for (size_t i = 0; i < n; i++)
        t.off_diagonal[i] = 1;
    const size_t asymmetric = wgi_symmetrize(a, t.off_diagonal);
    if (asymmetric < n)
        return wgi_refuse_asymmetry(call, "eigh", index, asymmetric);
    tridiagonalize(room, a, &t);
    if (!diagonalize(&t))
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "eigh: the eigenvalues of matrix %zu did not converge", index);
    order_eigenvectors(&t);
    for (size_t i = 0; i < n; i++)
        t.diagonal[i] *= scale;
    wgi_store_rect(call, index, wgi_subrect(out, 0, n + 1, 0, n), 1);
    return WGT_OK;
}

/* ---- The kernel ---- */

static inline void wgi_orthogonal_setup(const wgi_call *call, wgi_setup *setup) {
    const size_t m = wgi_rows_of(&call->in[0]), n = wgi_cols_of(&call->in[0]);
    const size_t few = wgi_min(n, REFLECTIONS_AT_ONCE) + 2;
    const bool is_qr = ((const wgi_orthogonal_attr *)call->attr)->kind == WGI_QR;
    wgi_set_up_scratch(
        call, setup,
        wgi_rect_size(2 * n + (is_qr ? 0 : 2), m) + few * (few + n + 8) * sizeof(double), m);
}

static inline wgt_status wgi_orthogonal_kernel(const wgi_call *call) {
    const bool is_qr = ((const wgi_orthogonal_attr *)call->attr)->kind == WGI_QR;
    wgt_status status = WGT_OK;
    for (size_t index = 0, batch = wgi_batch_of(call->out); index < batch && !status; index++)
        status = is_qr ? factor_qr(call, index) : find_eigenvectors(call, index);
    return status;
}

#endif
