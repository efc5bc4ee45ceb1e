/* Gets from a handle to its node's value, op, inputs and gradient. */
#ifndef CORE_TAPE_VALUE_H
#define CORE_TAPE_VALUE_H

#include "core/tape/tape.h"

/* The kinds of leaf, as indices into wgi_leaves. Kinds 0 to 2 are the public roles: WGT_VARIABLE,
 * WGT_DATA and WGT_CONSTANT. */
enum {
    WGI_PARAMETER_LEAF = WGT_CONSTANT + 1,
    WGI_GRADIENT_LEAF, /* a copy of a result of wgt_grad */
    WGI_UNREACHED_LEAF /* the constant zeros of dy/dx where y does not depend on x */
};
extern const wgi_op wgi_leaves[];

static inline const wgi_op *wgi_op_of(const wgt_tape *tape, const wgi_node *node) {
    if (node->flags & WGI_HAS_DETAILS)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the flag says so */
        return node->details->op;
    return node->flags & WGI_SCALAR_OP ? &tape->hooks->elementwise_ops[node->opcode]
                                       : &wgi_leaves[node->opcode];
}

static inline bool wgi_is_leaf(const wgi_node *node, int leaf) {
    return node->flags & WGI_HAS_DETAILS && node->details->op == &wgi_leaves[leaf];
}
static inline bool wgi_is_parameter(const wgi_node *node) {
    return wgi_is_leaf(node, WGI_PARAMETER_LEAF);
}

/* A node's type, shape and strides. `data` is NULL unless the node has details. */
extern const wgi_tensor wgi_scalar_layout, wgi_single_layout;
static inline const wgi_tensor *wgi_layout_of(const wgi_node *node) {
    if (node->flags & WGI_HAS_DETAILS)
        return &node->details->value;
    return node->is_single ? &wgi_single_layout : &wgi_scalar_layout;
}

static inline wgi_tensor wgi_node_value(const wgi_node *node) {
    wgi_tensor value = *wgi_layout_of(node);
    if (!(node->flags & WGI_HAS_DETAILS))
        value.data = (void *)&node->scalar;
    return value;
}

/* One 0, broadcast to this type and shape. */
wgi_tensor wgi_zeros_like(const wgi_tensor *like);

/* The value, op and inputs of a handle that wgi_check_operands has passed. */
static inline wgi_tensor wgi_value(wgt_var x) { return wgi_node_value(wgi_node_of(x)); }
wgi_node_info wgi_node_info_at(wgt_tape *tape, uint32_t index);

/* Only the inputs of that, for loops over many nodes. */
static inline size_t wgi_inputs_of(const wgi_node *node, const uint32_t **in) {
    *in = node->flags & WGI_HAS_DETAILS ? node->details->in : node->in;
    return node->flags & WGI_HAS_DETAILS ? node->details->count
           : node->flags & WGI_SCALAR_OP ? wgi_opcodes[node->opcode].arity
                                         : 0;
}

static inline wgt_var wgi_input(const wgi_node_info *info, size_t which) {
    return wgi_var_at(info->y.tape, info->in[which]);
}

/* The node whose memory holds this one's value: itself, unless it is a view. */
static inline uint32_t wgi_holder_of(const wgt_tape *tape, uint32_t index) {
    const wgi_node *node = wgi_node_at(tape, index);
    return wgi_is_view(node) ? node->details->holder : index;
}

static inline bool wgi_has_value(const wgi_node *node) {
    return !wgi_is_pending(node) && !wgi_is_overwritten(node);
}

/* An array of all the inputs, with room for `extra` more, in the tape's memory. Out of memory, it
 * fails the tape and returns NULL. */
wgt_var *wgi_list_inputs(const wgi_node_info *info, size_t extra);

/* A tensor's gradient after an eager sweep. Its absent zeros (-0) are turned into +0 only when it
 * is first read, because most gradients never are. */
typedef struct wgi_result {
    const wgi_tensor *value; /* NULL for a small tensor, whose gradient is in `elements` */
    bool may_be_absent;
    double elements[]; /* of the node's type */
} wgi_result;

/* The gradient that an eager sweep has left at a tensor, with its absent zeros. */
static inline wgi_tensor wgi_result_value(const wgi_node *node, const wgi_result *result) {
    wgi_tensor value = result->value ? *result->value : node->details->value;
    if (!result->value)
        value.data = (void *)result->elements;
    return value;
}

/* The node's adjoint from the last eager sweep, or NULL if no gradient arrived there. */
wgi_adjoint *wgi_find_adjoint(const wgt_tape *tape, uint32_t index);

/* The last sweep's gradient at a node. */
wgi_tensor wgi_gradient_at(const wgt_tape *tape, uint32_t index);

/* Finds the value of a node or a gradient, even on a failed tape. A stale handle fails the tape and
 * gives false. With `needs_data`, a pending value is computed. Without it, the leaf of an
 * overwritten parameter is accepted, since its type and shape are still right. */
bool wgi_look_up(const char *call, wgt_var x, bool needs_data, wgi_tensor *value);

/* The two cases of wgi_look_up, for an x that has a tape. They compute nothing. On failure they
 * return NULL and false. */
const wgi_node *wgi_look_up_node(const char *call, wgt_var x, bool needs_data);
bool wgi_look_up_gradient(const char *call, wgt_var x, wgi_tensor *value);

#endif
