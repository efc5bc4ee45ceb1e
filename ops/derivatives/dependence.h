/* Which elements of an op's inputs can pass a derivative to which elements of its result. That is
 * judged from shapes and constants alone, so it holds for any other values. Of an op that has no
 * rule here, every element counts as depending on all. */
#ifndef OPS_DERIVATIVES_DEPENDENCE_H
#define OPS_DERIVATIVES_DEPENDENCE_H

#include "core/tape/subgraph.h"
#include "ops/derivatives/column_sets.h"

typedef struct wgi_dependent {
    const uint32_t *sets; /* by element, in row-major order; NULL if all are empty */
    const wgi_tensor *layout;
    wgt_var constant; /* the value, if no run can change it; or else WGI_NONE */
} wgi_dependent;

/* Computes a constant if it is pending. False for any other value. */
bool wgi_read_constant(const wgi_dependent *x, wgi_tensor *value);

/* Adds to the sets of the result, `out`, those that come from input `which`. */
void wgi_add_dependence(wgi_column_sets *all, const wgi_subgraph_node *node,
                        const wgi_dependent *in, size_t which, uint32_t *out);

#endif
