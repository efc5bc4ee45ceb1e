/* wgt_vmap, for a batch whose inner values may be too large to hold at once. */
#ifndef OPS_CONTROL_VMAP_H
#define OPS_CONTROL_VMAP_H

#include "ops/ops.h"

/* f(i) for i = 0, 1, ... count - 1, stacked. f has one x, a float64 scalar, and one y. If the
 * values in f would take more than a few times the memory of the result, it runs on part of the
 * batch at a time. */
wgt_var wgi_tabulate(wgt_tape *tape, wgt_vmap_function f, void *user, int64_t count);

#endif
