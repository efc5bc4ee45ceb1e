/* The short path for small tensors, on which the bookkeeping of an op would cost many times its
 * arithmetic. An elementwise op calls its vector kernel directly, and so does its gradient: see
 * core/autodiff/small_sweep.c. */
#ifndef CORE_TAPE_SMALL_H
#define CORE_TAPE_SMALL_H

#include "core/tape/value.h"

static inline bool wgi_is_small(const wgi_node *node) {
    return node->flags & WGI_HAS_DETAILS && node->details->small_count;
}

/* Whether the node is a scalar of the type of `small`, or a small tensor of its type and shape. */
static inline bool wgi_goes_with(const wgi_node *node, const wgi_details *small) {
    if (!wgi_is_small(node))
        return small->value.type == WGT_FLOAT32 ? node->is_single : node->flags & WGI_SCALAR;
    const wgi_tensor *a = &node->details->value, *b = &small->value;
    return a->type == b->type && a->shape.rank == b->shape.rank &&
           node->details->small_count == small->small_count &&
           (a->shape.rank == 1 || wgi_same_shape(&a->shape, &b->shape));
}

/* Such a node as an operand of a wgi_map_kernel. */
static inline wgi_matrix wgi_as_operand(const wgi_node *node) {
    return wgi_is_small(node) ? (wgi_matrix){node->details->value.data, 0, 1}
                              : (wgi_matrix){(void *)&node->scalar, 0, 0};
}

/* Records an elementwise op on operands that have values, of which one is small and the other goes
 * with it. Needs room for the node. A unary op has its operand twice. */
wgt_var wgi_record_small(wgt_tape *tape, const wgi_op *op, uint32_t a, uint32_t b,
                         const wgi_details *small);

#endif
