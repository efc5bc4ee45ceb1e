/* Checks of matrices, their triangles, and the parts of gradient rules that the solves share. */
#include "ops/linalg/matrices.h"

#include "core/backends/cpu/kernels/triangular.h"
#include "ops/control/batch.h"

bool wgi_check_matrix(const char *op, wgt_var *a) {
    if (wgi_check_floats(op, a, 1) && wgi_value(*a).shape.rank < 2)
        wgt_fail(a->tape, WGT_ERROR_SHAPE, "%s: %s is not a matrix", op, wgi_operand_text(*a).text);
    return wgi_ok(a->tape);
}

bool wgi_check_square(const char *op, wgt_var *a) {
    if (!wgi_check_floats(op, a, 1))
        return false;
    const wgi_tensor value = wgi_value(*a);
    if (value.shape.rank < 2 || wgi_rows_of(&value) != wgi_cols_of(&value))
        wgt_fail(a->tape, WGT_ERROR_SHAPE, "%s: %s is not a square matrix", op,
                 wgi_shape_text(&value.shape).text);
    return wgi_ok(a->tape);
}

wgt_var wgi_record_matrices(const wgi_op *op, const wgt_var *in, size_t count, wgt_shape shape,
                            const void *attr, size_t attr_size) {
    if (!wgi_ok(in[0].tape))
        return wgi_failed(in[0].tape);
    return wgi_record(&(wgi_node_spec){op, in, count, wgi_value(in[0]).type, shape, attr,
                                       .attr_size = attr_size});
}

wgt_var wgi_absent_with(const wgi_node_info *info, wgt_var term, wgt_var g) {
    return info->before_pole ? wgi_absent_unless(term, wgi_any_present(g, WGT_KEEP_AXES(-2, -1)))
                             : term;
}

wgt_var wgi_symmetric_part(wgt_var a) { return wgt_scale(wgt_add(a, wgt_transpose(a)), 0.5); }

/* ---- Systems of equations ---- */

bool wgi_check_system(const char *op, wgt_var in[2], wgt_shape *shape) {
    if (!wgi_check_floats(op, in, 2) || !wgi_check_square(op, in))
        return false;
    const wgt_shape left = wgi_value(in[0]).shape, given = wgi_value(in[1]).shape;
    const wgt_shape right = given.rank == 1 ? WGT_SHAPE(given.size[0], 1) : given;
    if (!right.rank || right.size[right.rank - 2] != left.size[left.rank - 1] ||
        !wgi_product_shape(left, right, shape))
        wgt_fail(in[0].tape, WGT_ERROR_SHAPE, "%s: %s does not fit a right side %s", op,
                 wgi_shape_text(&left).text, wgi_shape_text(&given).text);
    in[1] = wgi_reshaped(in[1], right);
    return wgi_ok(in[0].tape);
}

wgt_var wgi_as_solution(const char *op, wgt_var a, wgt_var b, wgt_var x) {
    if (!wgi_ok(x.tape))
        return wgi_failed(x.tape);
    wgt_shape shape = wgi_value(x).shape;
    shape.rank -= wgt_shape_of(b).rank == 1;
    return wgi_as_one_op(op, (wgt_var[]){a, b}, 2, wgi_reshaped(x, shape));
}

/* The gradient of a is -(a^-T g) x^T. */
wgt_var wgi_solve_gradient(const wgi_node_info *info, bool of_matrix, wgt_var g, wgt_var solved) {
    if (of_matrix)
        return wgi_absent_with(info, wgt_matmul(wgt_neg(solved), wgt_transpose(info->y)), g);
    return info->before_pole ? wgi_absent_unless(solved, wgi_any_present(g, WGT_KEEP_AXES(-2)))
                             : solved;
}

/* ---- Triangles ---- */

static wgt_var triangle_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_triangular_attr *how = info->attr;
    (void)which;
    return wgi_gradient_triangle(g, how->is_lower ? WGT_LOWER : WGT_UPPER, how->offset);
}

#define TRIANGLE(name)                                                                             \
    { name, WGI_KERNEL_triangular, triangle_rule, .batch = wgi_batch_broadcasting }
static const wgi_op triangle_ops[] = {
    [WGT_LOWER] = TRIANGLE("tril"), [WGT_UPPER] = TRIANGLE("triu")};

static wgt_var record_triangle(int kind, wgt_var a, wgt_triangle triangle, int64_t offset) {
    const wgi_triangular_attr how = {kind, triangle == WGT_LOWER, offset};
    if (!wgi_check_matrix(triangle_ops[triangle].name, &a))
        return wgi_failed(a.tape);
    return wgi_record_matrices(&triangle_ops[triangle], &a, 1, wgi_value(a).shape, &how,
                               sizeof how);
}

wgt_var wgi_gradient_triangle(wgt_var g, wgt_triangle triangle, int64_t offset) {
    return record_triangle(WGI_ABSENT_TRIANGLE, g, triangle, offset);
}

wgt_var wgt_tril(wgt_var a, int64_t offset) {
    return record_triangle(WGI_TRIANGLE, a, WGT_LOWER, offset);
}

wgt_var wgt_triu(wgt_var a, int64_t offset) {
    return record_triangle(WGI_TRIANGLE, a, WGT_UPPER, offset);
}
