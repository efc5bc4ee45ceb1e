/* Sets of a Jacobian's columns: for one element of a value, those that it depends on. A set is a
 * number, and 0 is the empty one. A small set lists its members. The union of larger ones only
 * names its two parts, so that a sum of n terms costs n and not n^2. */
#ifndef OPS_DERIVATIVES_COLUMN_SETS_H
#define OPS_DERIVATIVES_COLUMN_SETS_H

#include "ops/ops.h"

typedef struct wgi_words {
    uint32_t *at;
    size_t count, capacity;
} wgi_words;

/* Without memory, the calls fail the tape, and give empty sets. */
typedef struct wgi_column_sets {
    wgt_tape *tape;
    wgi_words words, stack;
    uint32_t *listed; /* by column: the number of the last listing that met it */
    uint32_t listings;
} wgi_column_sets;

bool wgi_start_column_sets(wgi_column_sets *all, wgt_tape *tape, size_t columns);
void wgi_free_column_sets(wgi_column_sets *all);

static inline uint32_t wgi_single_column(size_t column) { return (uint32_t)(1 + 2 * column); }

uint32_t wgi_union(wgi_column_sets *all, uint32_t a, uint32_t b);

/* The members in order, after their count. They last until the next call. */
const uint32_t *wgi_members(wgi_column_sets *all, uint32_t set);

#endif
