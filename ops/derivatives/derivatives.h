/* What the products with Jacobians share with the matrices themselves. */
#ifndef OPS_DERIVATIVES_DERIVATIVES_H
#define OPS_DERIVATIVES_DERIVATIVES_H

#include "core/autodiff/sweep.h"
#include "ops/ops.h"

/* Records the gradients of y for an upstream whose elements are all `fill`, and stores that
 * upstream in *upstream. Returns NULL after an error. */
wgt_var *wgi_gradients_under(double fill, wgt_var y, const wgt_var *xs, size_t count,
                             wgt_var *upstream);

#endif
