/* The triangular solve and the Cholesky factor. */
#include "core/backends/cpu/kernels/triangular.h"
#include "ops/control/batch.h"
#include "ops/linalg/matrices.h"

static wgt_var record(const wgi_op *op, const wgt_var *in, size_t count, wgt_shape shape,
                      wgi_triangular_attr attr) {
    return wgi_record_matrices(op, in, count, shape, &attr, sizeof attr);
}

/* ---- Solve ---- */

static wgt_var solve_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const bool is_lower = ((const wgi_triangular_attr *)info->attr)->is_lower;
    if (!info->memo.tape)
        info->memo = wgt_solve_triangular(wgt_transpose(wgi_input(info, 0)), g,
                                          is_lower ? WGT_UPPER : WGT_LOWER);
    const wgt_var term = wgi_solve_gradient(info, which == 0, g, info->memo);
    return which == 0 ? wgi_gradient_triangle(term, is_lower ? WGT_LOWER : WGT_UPPER, 0) : term;
}

static const wgi_op solve_op = {"solve_triangular", WGI_KERNEL_triangular, solve_rule,
                                .batch = wgi_batch_broadcasting, .can_fail = true};

wgt_var wgt_solve_triangular(wgt_var a, wgt_var b, wgt_triangle triangle) {
    wgt_var in[] = {a, b};
    wgt_shape shape;
    if (!wgi_check_system(solve_op.name, in, &shape))
        return wgi_failed(in[0].tape);
    if (triangle != WGT_LOWER && triangle != WGT_UPPER)
        return wgt_fail(a.tape, WGT_ERROR_ARGUMENT, "solve_triangular: %d is not a triangle",
                        (int)triangle);
    const wgi_triangular_attr how = {WGI_SOLVE, .is_lower = triangle == WGT_LOWER};
    return wgi_as_solution(solve_op.name, a, b, record(&solve_op, in, 2, shape, how));
}

wgt_var wgi_solve_by_r(wgt_var r, wgt_var b) {
    return record(&solve_op, (wgt_var[]){r, b}, 2, wgt_shape_of(b),
                  (wgi_triangular_attr){.kind = WGI_SOLVE_BY_R});
}

/* ---- Cholesky ----
 * For a = L L^T, and the gradient G of L, that of a is the symmetric part of
 * L^-T lower(L^T G) L^-1, where lower() takes the lower triangle with half its diagonal. A kernel
 * computes that with a sixth of the arithmetic. */

/* With W the symmetric part of g, and M = L^-1 W L^-T, the gradient of G is L lower(M), and that of
 * L is G lower(M)^T - 2 y L M. */
static wgt_var gradient_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgt_var factor = wgi_input(info, 0);
    if (!info->memo.tape) {
        info->memo = wgi_symmetric_part(g);
        for (int side = 0; side < 2; side++)
            info->memo = wgt_transpose(wgt_solve_triangular(factor, info->memo, WGT_LOWER));
    }
    const wgt_var m = info->memo, lower = wgt_scale(wgt_add(wgt_tril(m, 0), wgt_tril(m, -1)), 0.5);
    wgt_var term;
    if (which == 1) {
        term = wgt_matmul(factor, lower);
    } else {
        term = wgt_matmul(wgt_tril(wgi_input(info, 1), 0), wgt_transpose(lower));
        term = wgt_sub(term, wgt_scale(wgt_matmul(info->y, wgt_matmul(factor, m)), 2));
    }
    return wgi_gradient_triangle(wgi_absent_with(info, term, g), WGT_LOWER, 0);
}

static const wgi_op gradient_op = {"cholesky_gradient", WGI_KERNEL_triangular, gradient_rule,
                                   .batch = wgi_batch_broadcasting, .never_absent = true};

static wgt_var cholesky_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgt_var term =
        record(&gradient_op, (wgt_var[]){info->y, g}, 2, wgi_input_shape(info, which),
               (wgi_triangular_attr){.kind = WGI_CHOLESKY_GRADIENT});
    return wgi_absent_with(info, term, g);
}

static const wgi_op cholesky_op = {"cholesky", WGI_KERNEL_triangular, cholesky_rule,
                                   .batch = wgi_batch_broadcasting, .can_fail = true};

wgt_var wgt_cholesky(wgt_var a) {
    if (!wgi_check_square("cholesky", &a))
        return wgi_failed(a.tape);
    return record(&cholesky_op, &a, 1, wgi_value(a).shape,
                  (wgi_triangular_attr){.kind = WGI_CHOLESKY});
}
