/* Jacobians by batches of sweeps. A sweep gives the sum of a group of rows, or of columns. For a
 * dense matrix each group is one of them. */
#ifndef OPS_DERIVATIVES_JACOBIANS_H
#define OPS_DERIVATIVES_JACOBIANS_H

#include "ops/ops.h"

typedef struct wgi_jacobian {
    wgt_var y;
    const wgt_var *xs;
    size_t count;
    wgt_type type; /* of the xs */
    size_t cols;   /* their elements */
} wgi_jacobian;

/* Checks y, xs and count, and fills in the rest. For a Hessian, y must have one element. */
bool wgi_check_jacobian(const char *call, wgi_jacobian *of, bool is_hessian);

/* Replaces y with its flattened gradient, whose Jacobian is the Hessian. */
bool wgi_take_gradient(wgi_jacobian *of);

/* `groups` is a float64 vector with the group of each row or column, below `count`; or -1 for none.
 * The results are [count, cols] and [count, rows]. */
wgt_var wgi_sums_of_rows(const wgi_jacobian *of, wgt_var groups, int64_t count);
wgt_var wgi_sums_of_columns(const wgi_jacobian *of, wgt_var groups, int64_t count);

#endif
