/* Records the nodes of a subgraph again. */
#ifndef CORE_TAPE_REPLAY_H
#define CORE_TAPE_REPLAY_H

#include "core/tape/subgraph.h"

/* One node, on inputs of the types and shapes that it had. A view's input also has the same
 * strides. A result of a loop is left pending. */
wgt_var wgi_replay_node(const wgi_subgraph_node *node, const wgt_var *in);

/* `values` has an entry for each node, and holds the inputs, which are dense. This fills in the
 * others, or those for which `is_needed`, if it is given, is true. */
void wgi_replay_subgraph(const wgi_subgraph *graph, const bool *is_needed, wgt_tape *tape,
                         wgt_var *values);

/* Computes new results of loops together, unless the tape is deferring. It skips WGI_NONE. */
void wgi_run_if_eager(const wgt_var *results, size_t count);

/* Returns x. If it is a pending result of a loop, and the tape is not deferring, computes it. */
wgt_var wgi_computed_if_eager(wgt_var x);

#endif
