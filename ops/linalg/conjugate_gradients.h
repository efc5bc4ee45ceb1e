/* The iterations of conjugate gradients. Their derivatives are in ops/derivatives/implicit.c. */
#ifndef OPS_LINALG_CONJUGATE_GRADIENTS_H
#define OPS_LINALG_CONJUGATE_GRADIENTS_H

#include "ops/ops.h"

/* A user's function of one value, whose result has the same type and shape. */
typedef struct wgi_operator {
    wgt_function f;
    void *user;
    bool is_for_root; /* for errors: it serves wgt_root */
} wgi_operator;

static inline const char *wgi_call_of(const wgi_operator *a) {
    return a->is_for_root ? "root" : "conjugate_gradients";
}

/* Calls it, and checks its result. */
wgt_var wgi_apply(const wgi_operator *a, wgt_var x);

/* The x with a(x) = b, which takes no gradient. The options have been checked; zeros in them are
 * the defaults. */
wgt_var wgi_iterate(const wgi_operator *a, wgt_var b, const wgt_cg_options *options);

#endif
