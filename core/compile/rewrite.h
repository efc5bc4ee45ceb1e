/* What a plan computes for a node. Mostly that is the node's own op, but two patterns become one
 * instruction each, with the same bits:
 *
 *   add(a, neg_gradient(b))          ->  sub_gradient(a, b)
 *   add(when(a, c), unless(b, c))    ->  select(c, a, b)      which is how wgt_where is recorded
 *
 * And a guard on a scalar becomes an instruction of scalar code, such as expect_true. */
#ifndef CORE_COMPILE_REWRITE_H
#define CORE_COMPILE_REWRITE_H

#include "core/tape/value.h"

typedef struct wgi_rewritten {
    unsigned opcode; /* if the op is elementwise, a cast or such a guard */
    size_t count;
    const uint32_t *in; /* the inputs: the node's own, or `new_inputs` */
    uint32_t new_inputs[WGI_MAX_ARITY];
} wgi_rewritten;

void wgi_match_patterns(const wgt_tape *tape, const wgi_node *node, wgi_rewritten *result);

/* The node must not be a leaf. Most nodes of a large tape are scalar ops that start no pattern. */
static inline void wgi_rewrite(const wgt_tape *tape, const wgi_node *node, wgi_rewritten *result) {
    if (node->flags & WGI_SCALAR_OP && node->opcode != OP_add)
        result->opcode = node->opcode, result->count = wgi_opcodes[node->opcode].arity,
        result->in = node->in;
    else
        wgi_match_patterns(tape, node, result);
}

#endif
