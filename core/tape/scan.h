/* A loop on the tape. Its node has the body and the inputs, and no value: it stays pending. Each
 * result is a node of its own, whose input is the loop's node. More can be added at any time, which
 * is how the gradient rule asks for the values that the body had at each step. Only a plan runs a
 * loop, and it computes all the results that it needs in one run. */
#ifndef CORE_TAPE_SCAN_H
#define CORE_TAPE_SCAN_H

#include "core/tape/subgraph.h"

/* The inputs of the node are those of the body, and then the number of steps:
 *
 *   states      their values before the first step
 *   sequences   `length` rows, each dense; step t gets row t
 *   the rest    the same at every step
 *   count       an index from 0 to `length`: the steps are those below it */
typedef struct wgi_scan {
    wgi_subgraph body;
    size_t states, sequences;
    const uint32_t *next; /* by state: the body's node that has its next value */
    int64_t length;
    uint32_t stop;    /* 1 + a node, of one index; the loop ends after a step that sets it. Or 0. */
    bool must_stop;   /* to get to the end without that is an error */
    bool is_reversed; /* the steps run from count - 1 down to 0; then it has no `stop` */
    bool checks_finite; /* the tape had the option check_finite */
    bool is_gradient;   /* the rows of steps that did not run are absent, and not 0 */
} wgi_scan;

typedef struct wgi_scan_attr {
    const wgi_scan *scan;
    const uint8_t *flags; /* see wgi_flags_in_body */
} wgi_scan_attr;

typedef struct wgi_result_attr {
    enum {
        WGI_LAST_STATE, /* state `which` after the last step */
        WGI_ROWS,       /* the body's node `which` at each step, as `length` rows */
        WGI_STEPS_TAKEN
    } kind;
    uint32_t which;
} wgi_result_attr;

static inline const wgi_scan *wgi_scan_of(const wgi_details *node) {
    return ((const wgi_scan_attr *)node->attr)->scan;
}

/* WGI_TAKES_GRADIENT and WGI_AFTER_POLE, if a node of the body has them at some step. */
unsigned wgi_flags_in_body(const wgi_scan_attr *loop, uint32_t node);

/* Whether a plan must keep the node although nothing uses it. */
static inline bool wgi_is_guard_node(const wgi_node *node) {
    if (!(node->flags & WGI_HAS_DETAILS))
        return false;
    const wgi_kind kind = node->details->op->kind;
    return kind == WGI_GUARD ||
           (kind == WGI_SCAN_NODE && wgi_scan_of(node->details)->body.has_guard);
}

/* `bits` has flags by node, set for the body's inputs. This copies them along the edges that pass a
 * gradient, also from one step to the next. Those in the mask `by_value` go along every edge. */
void wgi_spread_forward(const wgi_scan *scan, uint8_t *bits, unsigned by_value);

/* Marks what the marked nodes depend on, also at earlier steps. With `smoothly`, it follows only
 * the edges that pass a gradient. */
void wgi_spread_backward(const wgi_scan *scan, bool *is_marked, bool smoothly);

/* The `flags` of a loop with these inputs, in the memory of the tape's values; or NULL. */
const uint8_t *wgi_find_flags_in_body(const wgi_scan *scan, const wgt_var *in);

#endif
