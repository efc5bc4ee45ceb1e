/* The sparsity pattern of a Jacobian: the entries that can be nonzero, for any values. */
#ifndef OPS_DERIVATIVES_PATTERN_H
#define OPS_DERIVATIVES_PATTERN_H

#include "ops/ops.h"

/* Compressed rows: the entries of row i are those from starts[i] up to starts[i + 1], in the order
 * of their columns. */
typedef struct wgi_sparsity {
    size_t rows, cols;
    size_t *starts;
    uint32_t *columns;
} wgi_sparsity;

static inline size_t wgi_row_length(const wgi_sparsity *pattern, size_t row) {
    return pattern->starts[row + 1] - pattern->starts[row];
}

/* The xs have `cols` elements in all. The pattern is in the tape's work arena. */
bool wgi_find_pattern(wgt_var y, const wgt_var *xs, size_t count, size_t cols,
                      wgi_sparsity *pattern);

#endif
