/* Finds the nodes that a value was computed from. */
#ifndef CORE_TAPE_ANCESTORS_H
#define CORE_TAPE_ANCESTORS_H

#include "core/tape/tape.h"

typedef enum wgi_edges {
    WGI_BY_GRADIENTS, /* only the edges that a gradient passes back along */
    WGI_BY_VALUES     /* also those into a comparison, a cast to indices or wgt_stop_gradient */
} wgi_edges;

/* Makes the set of y and the nodes that it depends on. The set is in the tape's work arena, which
 * the caller must rewind. Out of memory, it fails the tape and returns false. */
bool wgi_find_ancestors(wgt_var y, wgi_edges edges, wgi_set *ancestors);

/* The same into an empty set that has room for y. */
void wgi_add_ancestors(wgt_var y, wgi_edges edges, wgi_set *ancestors);

#endif
