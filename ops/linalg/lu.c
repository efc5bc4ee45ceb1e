/* Solve, inverse and log-determinant. Each factors its matrix once. The factors take no gradient:
 * a node has both them and the matrix as inputs, and its rule is the closed form in the matrix. */
#include "core/backends/cpu/kernels/lu.h"
#include "ops/control/batch.h"
#include "ops/linalg/matrices.h"

static const wgi_op factor_op = {"lu", WGI_KERNEL_lu, .detached = WGI_ALL_INPUTS,
                                 .batch = wgi_batch_broadcasting, .can_fail = true};

static wgt_var factors_of(wgt_var a, int purpose) {
    const wgi_lu_attr how = {purpose};
    wgt_shape shape = wgi_value(a).shape;
    shape.size[shape.rank - 2]++;
    return wgi_record_matrices(&factor_op, &a, 1, shape, &how, sizeof how);
}

/* ---- Solve ---- */

enum { FACTORS, RIGHT_SIDE, MATRIX };

static wgi_rule solve_rule;
static const wgi_op solve_op = {"solve",
                                WGI_KERNEL_lu,
                                solve_rule,
                                .detached = WGI_INPUT(FACTORS),
                                .batch = wgi_batch_broadcasting,
                                .never_absent = true};

static wgt_var solved(wgt_var factors, wgt_var b, wgt_var a, wgt_shape shape, bool transposed) {
    const wgi_lu_attr how = {transposed ? WGI_LU_SOLVE_TRANSPOSED : WGI_LU_SOLVE};
    return wgi_record_matrices(&solve_op, (wgt_var[]){factors, b, a}, 3, shape, &how, sizeof how);
}

static wgt_var solve_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const bool transposed = ((const wgi_lu_attr *)info->attr)->kind == WGI_LU_SOLVE_TRANSPOSED;
    if (!info->memo.tape)
        info->memo = solved(wgi_input(info, FACTORS), g, wgi_input(info, MATRIX),
                            wgi_value(info->y).shape, !transposed);
    const wgt_var term = wgi_solve_gradient(info, which == MATRIX, g, info->memo);
    return which == MATRIX && transposed ? wgt_transpose(term) : term;
}

static wgt_var solve(wgt_var a, wgt_var b, int purpose) {
    wgt_var in[] = {a, b};
    wgt_shape shape;
    if (!wgi_check_system("solve", in, &shape))
        return wgi_failed(in[0].tape);
    const wgt_var factors = factors_of(in[0], purpose);
    return wgi_as_solution("solve", a, b, solved(factors, in[1], in[0], shape, false));
}

wgt_var wgt_solve(wgt_var a, wgt_var b) { return solve(a, b, WGI_LU_TO_SOLVE); }
wgt_var wgi_solve_for_root(wgt_var a, wgt_var b) { return solve(a, b, WGI_LU_FOR_ROOT); }

static wgt_var inverted(wgt_var factors, wgt_var a, bool transposed) {
    const wgi_tensor value = wgi_value(a);
    const wgt_var eye = wgt_eye(a.tape, value.type, (int64_t)wgi_cols_of(&value));
    return solved(factors, eye, a, value.shape, transposed);
}

wgt_var wgt_inverse(wgt_var a) {
    wgt_var in = a;
    if (!wgi_check_square("inverse", &in))
        return wgi_failed(a.tape);
    return wgi_as_one_op("inverse", &a, 1, inverted(factors_of(in, WGI_LU_TO_INVERT), in, false));
}

/* ---- Log-determinant ---- */

/* g a^-T. The inputs are the value, the factors and a. */
static wgt_var logdet_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_shape shape = wgi_input_shape(info, which);
    shape.size[shape.rank - 2] = shape.size[shape.rank - 1] = 1;
    const wgt_var slope = inverted(wgi_input(info, 1), wgi_input(info, which), true);
    return wgi_mul_or_zero(wgi_reshaped(g, shape), slope);
}

static const wgi_op logdet_op = {"logdet", WGI_KERNEL_copy, logdet_rule,
                                 .detached = WGI_INPUT(0) | WGI_INPUT(1), .batch = wgi_batch_rows};

/* Each negative pivot and each swap of two rows flips it. */
static wgt_var sign_of(wgt_var factors, wgt_var pivots) {
    const wgt_shape shape = wgt_shape_of(pivots);
    const wgt_var rows = wgt_arange(pivots.tape, wgt_type_of(pivots), shape.size[shape.rank - 1]);
    const wgt_var stays = wgt_equal(wgt_select(factors, -2, -1), rows);
    return wgt_product(wgt_sign(wgt_where(stays, pivots, wgt_neg(pivots))), WGT_AXES(-1));
}

wgt_var wgt_logdet(wgt_var a, wgt_var *sign) {
    wgt_var in = a, y = wgi_failed(a.tape), own_sign = y;
    if (wgi_check_square("logdet", &in)) {
        const wgt_var factors = factors_of(in, WGI_LU_FOR_LOGDET),
                      pivots = wgt_diagonal(factors, 0);
        y = wgt_sum(wgt_log(wgt_abs(pivots)), WGT_AXES(-1));
        own_sign = wgi_ok(a.tape) ? sign_of(factors, pivots) : y;
        y = sign ? y : wgt_add(y, wgt_log(own_sign));
        y = wgi_record_matrices(&logdet_op, (wgt_var[]){y, factors, in}, 3, wgt_shape_of(y), NULL,
                                0);
    }
    if (sign)
        *sign = wgi_ok(a.tape) ? own_sign : y;
    return wgi_as_one_op("logdet", &a, 1, y);
}
