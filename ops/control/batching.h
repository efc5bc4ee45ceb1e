/* Records a subgraph that was written for one sample, for a whole batch. A value is batched if it
 * differs between the samples, and then has them along a new first axis. */
#ifndef OPS_CONTROL_BATCHING_H
#define OPS_CONTROL_BATCHING_H

#include "core/tape/subgraph.h"

typedef struct wgi_batch {
    wgt_tape *tape;
    int64_t size;
    const wgi_subgraph *graph;
    wgt_var *values;  /* by node */
    bool *is_batched; /* likewise */
} wgi_batch;

/* Between these two calls, the caller sets `values` and `is_batched` for the graph's inputs. */
bool wgi_start_batch(wgi_batch *all, wgt_tape *tape, int64_t size, const wgi_subgraph *graph);
void wgi_record_batch(const wgi_batch *all);

/* A node's value with the batch axis: a broadcast, if it is the same for all samples. */
wgt_var wgi_batched_value(const wgi_batch *all, uint32_t node);

#endif
