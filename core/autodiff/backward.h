/* What the eager sweep of backward.c shares with the second one of separate_twins.c. */
#ifndef CORE_AUTODIFF_BACKWARD_H
#define CORE_AUTODIFF_BACKWARD_H

#include "core/autodiff/sweep.h"

/* A sweep's memory is the adjoints, and then a flag for each page of them. */
static inline size_t wgi_sweep_size(size_t nodes) {
    return nodes * sizeof(wgi_adjoint) + nodes / WGI_PAGE + 1;
}

static inline wgi_sweep wgi_eager_sweep(wgt_tape *tape, wgi_adjoint *memory, uint32_t end) {
    return (wgi_sweep){tape, memory, .end = end, .floor = end,
                       .touched = memset(memory + end, 0, end / WGI_PAGE + 1)};
}

/* Gradient rules record ordinary nodes, none of them deferred. The arenas are swapped meanwhile, so
 * their values go to tape->gradients. Afterwards the nodes are dropped and the values stay. */
typedef struct wgi_rule_memory {
    uint32_t count;
    size_t work;
    wgi_spares spares;
} wgi_rule_memory;

void wgi_start_rules(wgt_tape *tape, wgi_rule_memory *memory);
void wgi_end_rules(wgt_tape *tape, const wgi_rule_memory *memory);

#endif
