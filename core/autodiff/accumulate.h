/* Adds up the gradients that a node gets from each of its uses. */
#ifndef CORE_AUTODIFF_ACCUMULATE_H
#define CORE_AUTODIFF_ACCUMULATE_H

#include "core/tape/value.h"

/* The state of one backward sweep, of which there are two kinds. An eager sweep (wgt_backward)
 * computes the adjoint of every node that takes a gradient, keeps only the numbers, and clears the
 * adjoints a page at a time, as it reaches them. A recorded sweep (wgt_gradients) visits only the
 * nodes on paths from its xs to its roots, and leaves its ops on the tape. */
typedef struct wgi_sweep {
    wgt_tape *tape;
    wgi_adjoint *adjoints; /* adjoints[i] belongs to node base + i */
    uint32_t base, end;
    bool merges;     /* twins share their adjoints: see core/tape/twins.h */
    bool has_merged; /* and some have */

    /* An eager sweep only. */
    bool *touched;   /* by page: whether its adjoints have been cleared */
    uint32_t floor;  /* the first node of the lowest such page */
    bool only_twins; /* pass gradients to nothing else */
    void *scratch;   /* working memory for small_sweep.c, or NULL before it is needed */

    /* A recorded sweep only. */
    wgi_set nodes;        /* the roots and their ancestors; no other has an adjoint or marks */
    const uint8_t *marks; /* indexed like `adjoints`; NULL in an eager sweep */
    /* Some x takes no gradient (it is data, say). WGI_AFTER_POLE is tracked only for nodes that
     * take a gradient, so every rule must then assume that a pole follows. */
    bool wrt_data;
} wgi_sweep;

/* Clears the adjoints in the node's page, unless this eager sweep has done so. */
void wgi_touch(wgi_sweep *sweep, uint32_t index);

/* Adds a term to the adjoint of node `index`. The nodes from `fresh` on were recorded for this term
 * alone. Returns true if its numbers were added in place, so that the caller may drop those. */
bool wgi_add_term(wgi_sweep *sweep, uint32_t index, wgt_var term, uint32_t fresh);

/* wgi_add_term for a scalar in a recorded sweep. */
static inline void wgi_add_to_node(const wgi_sweep *sweep, uint32_t index, wgt_var term) {
    wgi_adjoint *adjoint = &sweep->adjoints[index - sweep->base];
    if (!wgi_is_absent(adjoint->scalar))
        term = sweep->tape->hooks->add(wgi_var_at(sweep->tape, (uint32_t)adjoint->node), term);
    adjoint->node = wgi_index(term);
}

/* In an eager sweep, the elements of a small tensor's adjoint, or NULL if there is no memory. If
 * this is their first use, it sets `is_new`, and the caller must write them. */
void *wgi_small_adjoint(wgi_sweep *sweep, uint32_t index, bool *is_new);

/* The complete adjoint of an eager sweep, which is not absent, as a node. */
wgt_var wgi_adjoint_as_leaf(wgt_tape *tape, uint32_t index, const wgi_adjoint *adjoint);

/* In an eager sweep, lets later ops reuse the memory of the nodes from `first` on, except where it
 * holds an adjoint. */
void wgi_free_temporaries(const wgi_sweep *sweep, uint32_t first);

/* Adds the gradient of `indexer`, a node that indexes node `index`. It waits in a list until
 * wgi_total: see wgi_hooks.indexing_adjoint. */
void wgi_add_partial(wgi_sweep *sweep, uint32_t index, wgt_var indexer, wgt_var upstream);

/* In a recorded sweep, lets the term of a product for its second input, node `index`, wait to be
 * joined with others: see wgi_op.joined_rule. Returns false if the term is to be added on its own,
 * as the first one always is. */
bool wgi_join_product(wgi_sweep *sweep, uint32_t index, const wgi_node_info *info,
                      wgt_var upstream);

/* Takes the list that wgi_add_partial has made at a node with several results, or NULL. */
const wgi_partial_gradient *wgi_take_partials(wgi_sweep *sweep, uint32_t index);

/* Completes a node's adjoint and returns it, or WGI_NONE if no gradient arrived. An eager sweep
 * replaces the sum with its result, so only a recorded sweep may ask twice. */
wgt_var wgi_total(wgi_sweep *sweep, uint32_t index);

#endif
