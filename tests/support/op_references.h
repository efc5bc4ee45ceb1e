/* What each op should give, by the most direct loops, without the library. */
#ifndef TESTS_SUPPORT_OP_REFERENCES_H
#define TESTS_SUPPORT_OP_REFERENCES_H

#include "tests/support/op_table.h"

#define LAYER_NORM_EPSILON 0.25

dense dense_zeros(wgt_shape shape);

/* Whether two shapes broadcast, and if so to what. */
bool broadcast_together(wgt_shape a, wgt_shape b, wgt_shape *both);

/* The element of an array of shape `part` that broadcasts to element `index` of `whole`. */
size_t broadcast_source(wgt_shape part, wgt_shape whole, size_t index);

dense expect_elementwise(const reference *op, const dense *x);

typedef dense expectation(const dense *x, const op_setting *s);

/* op_references.c */
expectation expect_where, expect_float32, expect_scale, expect_a_sin_b, expect_sum, expect_mean,
    expect_product, expect_max, expect_min, expect_norm, expect_logsumexp, expect_variance,
    expect_layer_norm, expect_rms_norm, expect_group_norm, expect_argmax, expect_softmax,
    expect_std, expect_cumprod, expect_log_softmax, expect_cumsum, expect_cross_entropy,
    expect_svm_loss, expect_squared_error, expect_sigmoid_cross_entropy;

/* op_references_shapes.c */
expectation expect_reshape, expect_transpose, expect_permute, expect_broadcast, expect_slice,
    expect_select, expect_at, expect_concat, expect_stack, expect_pad, expect_gather,
    expect_scatter_add, expect_scatter, expect_attention, expect_matmul, expect_cholesky,
    expect_solve, expect_take_along_axis, expect_sort, expect_argsort, expect_top_k, expect_interp;

/* op_references_matrices.c */
extern const char *const einsum_formulas[3];
expectation expect_general_solve, expect_symmetric_solve, expect_root, expect_inverse,
    expect_logdet, expect_qr, expect_eigh, expect_einsum, expect_tril, expect_triu, expect_diagonal,
    expect_diagonal_matrix;

/* op_references_images.c */
expectation expect_conv1d, expect_conv2d, expect_conv_transpose1d, expect_conv_transpose2d,
    expect_upsample2d, expect_max_pool2d, expect_avg_pool2d, expect_batch_norm;

#endif
