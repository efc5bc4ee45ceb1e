/* What the ops on batches of matrices share. All of these accept failed values. */
#ifndef OPS_LINALG_MATRICES_H
#define OPS_LINALG_MATRICES_H

#include "ops/derivatives/absent.h"

/* These check that *a is a batch of float matrices, or of square ones. */
bool wgi_check_matrix(const char *op, wgt_var *a);
bool wgi_check_square(const char *op, wgt_var *a);

/* Checks the a and b of a x = b, and makes a column of a b that is a vector. `shape` gets that of
 * x, with such a column too. */
bool wgi_check_system(const char *op, wgt_var in[2], wgt_shape *shape);

/* x as the result of op(a, b), which is a vector again if b was. */
wgt_var wgi_as_solution(const char *op, wgt_var a, wgt_var b, wgt_var x);

/* For x = a^-1 b, the gradient of a if `of_matrix`, or else that of b. `solved` is a^-T g. */
wgt_var wgi_solve_gradient(const wgi_node_info *info, bool of_matrix, wgt_var g, wgt_var solved);

/* Two solves for rules, whose errors name the op that is being differentiated. The first is
 * wgt_solve for wgt_root. The second takes the R of wgt_qr, and a b of the same batch. */
wgt_var wgi_solve_for_root(wgt_var a, wgt_var b);
wgt_var wgi_solve_by_r(wgt_var r, wgt_var b);

/* A rule's term, which is absent for each matrix whose whole gradient g is. */
wgt_var wgi_absent_with(const wgi_node_info *info, wgt_var term, wgt_var g);

/* A triangle of a gradient, with absent zeros in the rest. `offset` is as for wgt_tril. */
wgt_var wgi_gradient_triangle(wgt_var g, wgt_triangle triangle, int64_t offset);

/* (a + a^T) / 2 */
wgt_var wgi_symmetric_part(wgt_var a);

/* Records an op with the type of its first input. */
wgt_var wgi_record_matrices(const wgi_op *op, const wgt_var *in, size_t count, wgt_shape shape,
                            const void *attr, size_t attr_size);

#endif
