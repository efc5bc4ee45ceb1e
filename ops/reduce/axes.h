/* Lays a value out so that the axes of a reduction are neighbours in dense memory. */
#ifndef OPS_REDUCE_AXES_H
#define OPS_REDUCE_AXES_H

#include "ops/ops.h"

/* x, seen as [outer, length, inner]. `length` is the product of the reduced axes, which
 * are [first, last), and `inner` that of the axes after them. */
typedef struct wgi_reduction {
    wgt_var x;
    int first, last;
    size_t length, inner;
    wgt_shape result;
} wgi_reduction;

/* Checks that x is a float and that the axes fit it, and fills in `reduction`. With `rows`, the
 * reduced axes are always moved to the end, so that each result comes from one contiguous row.
 * After a failure, reduction->x is a failed value. */
bool wgi_check_reduction(const char *op, wgt_var x, wgt_axes axes, bool rows,
                         wgi_reduction *reduction);

/* The same without `rows`, for a kernel that can read a strided x. A large x is left where it lies.
 * A small one is still copied, since that is quicker. */
bool wgi_check_strided_reduction(const char *op, wgt_var x, wgt_axes axes,
                                 wgi_reduction *reduction);

/* Reshapes `value`, which has one element for each row of x, from [...] to [..., 1], so that it
 * broadcasts along x's last axis. */
wgt_var wgi_per_row(wgt_var value, wgt_var x);

/* reduction->x with the reduced axes merged into one last axis. The reduction must have been
 * checked with `rows`. */
wgt_var wgi_as_rows(const wgi_reduction *reduction);

/* Indices are added up as doubles. The first checks x, and tells whether it has that type. The
 * second turns the sums back, and fails unless they were exact: `bound` adds up the terms' sizes.
 */
bool wgi_has_indices(const char *op, wgt_var *x);
wgt_var wgi_exact_sums(const char *op, wgt_var sums, wgt_var bound);

#define WGI_EACH_ROW WGT_KEEP_AXES(-1)

#endif
