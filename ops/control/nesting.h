/* Limits how deep users' functions nest, in checkpoints, loops, batches and equations together.
 * Recording, sweeping and compiling each take a few kilobytes of stack for each level. */
#ifndef OPS_CONTROL_NESTING_H
#define OPS_CONTROL_NESTING_H

#include "ops/ops.h"

enum { WGI_DEEPEST = 128 };

/* Whether there is room for one more level. False after any error. */
static inline bool wgi_can_nest(wgt_tape *tape, const char *call) {
    if (wgi_ok(tape) && tape->nesting >= WGI_DEEPEST)
        wgt_fail(tape, WGT_ERROR_MEMORY, "%s: nested more than %d deep", call, WGI_DEEPEST);
    return wgi_ok(tape);
}

static inline void wgi_enter_function(wgt_tape *tape) { tape->nesting++; }
static inline void wgi_leave_function(wgt_tape *tape) { tape->nesting--; }

#endif
