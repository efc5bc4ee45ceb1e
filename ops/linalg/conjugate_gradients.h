/* The iterations of conjugate gradients. ops/derivatives/implicit.c gives them their derivatives.
 */
#ifndef OPS_LINALG_CONJUGATE_GRADIENTS_H
#define OPS_LINALG_CONJUGATE_GRADIENTS_H

#include "ops/ops.h"

/* A user's function of one value, whose result has the same type and shape. */
typedef struct wgi_operator {
    const char *call; /* for errors */
    wgt_function f;
    void *user;
} wgi_operator;

/* Calls it, and checks its result. */
wgt_var wgi_apply(const wgi_operator *a, wgt_var x);

/* x, or an error if the scalar `residual` is above `bound`. It takes no gradient. `kind` chooses
 * the message: see kernels/converged.h. */
wgt_var wgi_converged(int kind, wgt_var x, wgt_var residual, wgt_var bound);

/* The x with a(x) = b, which takes no gradient. The options have been checked; zeros in them are
 * the defaults. */
wgt_var wgi_iterate(const wgi_operator *a, wgt_var b, const wgt_cg_options *options);

#endif
