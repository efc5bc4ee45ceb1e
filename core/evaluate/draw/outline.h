/* The graph as the user wrote it, which is what a drawing shows. An op that records several nodes
 * is one node here, and a constant number is written inside the formula that uses it. */
#ifndef CORE_EVALUATE_DRAW_OUTLINE_H
#define CORE_EVALUATE_DRAW_OUTLINE_H

#include "core/tape/value.h"

typedef struct wgi_outline_node {
    const wgi_composite *composite; /* NULL if the node's own op and inputs are the ones to show */
    const wgi_scope *scope;
    uint32_t fan_out; /* the edges from it along which a gradient can come back */
    uint32_t height;  /* the most edges from it to a result */
    bool is_shown, has_user, is_in_derivative;
    bool is_blocked; /* it is pending, and cannot be computed */
} wgi_outline_node;

typedef struct wgi_outline {
    wgt_tape *tape;
    wgi_outline_node *nodes; /* by index on the tape, below `end` */
    uint32_t end, shown_count, height;
} wgi_outline;

/* A node's op and inputs, as they are shown. */
typedef struct wgi_shown_op {
    const char *name;
    const uint32_t *in;
    size_t count;
} wgi_shown_op;

/* Of the whole tape, or with a target, of what leads to that node. Takes memory from tape->work. */
bool wgi_make_outline(wgi_outline *outline, wgt_tape *tape, const wgt_var *target);
wgi_shown_op wgi_shown_op_at(const wgi_outline *outline, uint32_t index);

/* Whether a node is a constant number with no name. */
bool wgi_is_literal(wgt_tape *tape, uint32_t index);

/* Whether wgt_grad would give a gradient for the node. */
static inline bool wgi_has_gradient(const wgt_tape *tape, uint32_t index) {
    return wgi_node_at(tape, index)->flags & WGI_TAKES_GRADIENT && index < tape->sweep.count;
}

/* Whether the last sweep has come back along the edge from `input` to `user`. */
static inline bool wgi_was_swept(const wgt_tape *tape, uint32_t input, uint32_t user) {
    return user < tape->sweep.end && wgi_has_gradient(tape, user) && wgi_has_gradient(tape, input);
}

/* The root of the last sweep, or UINT32_MAX if there is none or it is not in the outline. */
uint32_t wgi_shown_root(const wgi_outline *outline);

#endif
