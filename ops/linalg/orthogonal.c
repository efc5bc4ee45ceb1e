/* QR, and the eigenvalues and eigenvectors of a symmetric matrix. */
#include "core/backends/cpu/kernels/orthogonal.h"
#include "ops/control/batch.h"
#include "ops/linalg/matrices.h"

static wgt_var record(const wgi_op *op, int kind, wgt_var a, wgt_shape shape) {
    const wgi_orthogonal_attr how = {kind};
    return wgi_record_matrices(op, &a, 1, shape, &how, sizeof how);
}

/* a^T b */
static wgt_var inner_products(wgt_var a, wgt_var b) { return wgt_matmul(wgt_transpose(a), b); }

/* ---- QR ----
 * The kernel gives Q alone, and R is the upper triangle of Q^T a. */

/* With M = Q^T g, the gradient of a is (g - Q S) R^-T, where S is the symmetric matrix with M's
 * upper triangle. */
static wgt_var q_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgt_var q = info->y, r = inner_products(q, wgi_input(info, which));
    const wgt_var m = inner_products(q, g), upper = wgt_triu(m, 0);
    const wgt_var rest = wgt_sub(g, wgt_matmul(q, wgt_add(upper, wgt_transpose(wgt_triu(m, 1)))));
    return wgi_absent_with(info, wgt_transpose(wgi_solve_by_r(r, wgt_transpose(rest))), g);
}

static const wgi_op q_op = {"qr", WGI_KERNEL_orthogonal, q_rule, .batch = wgi_batch_broadcasting,
                            .can_fail = true};

wgt_var wgt_qr(wgt_var a, wgt_var *r) {
    wgt_var in = a, q = wgi_failed(a.tape);
    if (wgi_check_matrix("qr", &in)) {
        const wgi_tensor value = wgi_value(in);
        const wgt_var first = wgt_slice(in, -1, 0, (int64_t)wgi_rows_of(&value), 1);
        q = wgi_as_one_op("qr", &a, 1, record(&q_op, WGI_QR, first, wgt_shape_of(first)));
    }
    if (r)
        *r = wgi_ok(a.tape) ? wgt_triu(inner_products(q, in), 0) : q;
    return wgi_ok(a.tape) ? q : wgi_failed(a.tape);
}

/* ---- Eigenvalues ----
 * The kernel's result takes no gradient. The values w and the vectors V are copies of its parts,
 * with rules of their own, so that the values have a gradient even where they repeat. */

/* The inputs of both. OTHER is V for the values, and the kernel's whole result for the vectors. */
enum { PART, MATRIX, OTHER };

/* [..., n] -> [..., 1, n] */
static wgt_var as_row(wgt_var w) {
    wgt_shape shape = wgt_shape_of(w);
    if (!wgi_ok(w.tape))
        return w;
    shape.size[shape.rank] = shape.size[shape.rank - 1];
    shape.size[shape.rank++ - 1] = 1;
    return wgt_reshape(w, shape);
}

/* V diag(g) V^T */
static wgt_var values_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgt_var v = wgi_input(info, OTHER), row = as_row(g), scaled = wgt_mul(v, row);
    (void)which;
    return wgi_absent_with(info, wgt_matmul(scaled, wgt_transpose(v)), row);
}

static const wgi_op values_op = {"eigh", WGI_KERNEL_copy, values_rule,
                                 .detached = ~WGI_INPUT(MATRIX), .batch = wgi_batch_rows};

static wgt_var values_of(wgt_var both, wgt_var a, wgt_var vectors) {
    const wgt_var part = wgt_select(both, -2, -1);
    return wgi_record_matrices(&values_op, (wgt_var[]){part, a, vectors}, 3, wgt_shape_of(part),
                               NULL, 0);
}

/* 1 / (w_j - w_i) off the diagonal, and 0 on it. A gap that rounding could explain counts as 0. */
static wgt_var inverse_gaps(wgt_var w) {
    const wgt_var row = as_row(w);
    const wgt_shape shape = wgt_shape_of(row);
    const int64_t n = shape.rank ? shape.size[shape.rank - 1] : 0;
    const double epsilon =
        4 * (double)n * DBL_EPSILON + (wgt_type_of(w) == WGT_FLOAT32 ? FLT_EPSILON : 0);
    const wgt_var noise = wgt_scale(wgt_max_over(wgt_abs(row), WGT_KEEP_AXES(-1)), epsilon);
    const wgt_var gaps = wgt_hardshrink(wgt_sub(row, wgt_transpose(row)), noise);
    const wgt_var eye = wgt_eye(w.tape, wgt_type_of(w), n);
    return wgt_sub(wgt_reciprocal(wgt_add(gaps, eye)), eye);
}

/* The symmetric part of V (V^T g / gaps) V^T. A vector that gets no gradient adds nothing, even if
 * its eigenvalue repeats. */
static wgt_var vectors_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgt_var v = info->y;
    if (!wgt_size(v))
        return g;
    const wgt_var w = values_of(wgi_input(info, OTHER), wgi_input(info, which), v);
    const wgt_var turns =
        wgi_absent_unless(inner_products(v, g), wgi_any_present(g, WGT_KEEP_AXES(-2)));
    const wgt_var mixed = wgt_matmul(v, wgi_mul_or_zero(turns, inverse_gaps(w)));
    return wgi_absent_with(info, wgi_symmetric_part(wgt_matmul(mixed, wgt_transpose(v))), g);
}

static const wgi_op vectors_op = {"eigenvectors", WGI_KERNEL_copy, vectors_rule,
                                  .detached = ~WGI_INPUT(MATRIX), .batch = wgi_batch_rows};

static const wgi_op both_op = {"eigenpairs", WGI_KERNEL_orthogonal, .detached = WGI_ALL_INPUTS,
                               .batch = wgi_batch_broadcasting, .can_fail = true};

wgt_var wgt_eigh(wgt_var a, wgt_var *vectors) {
    wgt_var in = a, w = wgi_failed(a.tape), v = w;
    if (wgi_check_square("eigh", &in)) {
        wgt_shape shape = wgi_value(in).shape;
        shape.size[shape.rank - 2]++;
        const wgt_var both = record(&both_op, WGI_EIGH, in, shape);
        const wgt_var part = wgt_transpose(wgt_slice(both, -2, 0, -1, 1));
        v = wgi_record_matrices(&vectors_op, (wgt_var[]){part, in, both}, 3, wgt_shape_of(part),
                                NULL, 0);
        v = wgi_as_one_op(vectors_op.name, &a, 1, v);
        w = wgi_as_one_op("eigh", &a, 1, values_of(both, in, v));
    }
    if (vectors)
        *vectors = wgi_ok(a.tape) ? v : w;
    return w;
}
