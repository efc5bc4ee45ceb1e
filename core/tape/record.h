/* Computes a value and appends its node. Inputs have passed wgi_check_operands. */
#ifndef CORE_TAPE_RECORD_H
#define CORE_TAPE_RECORD_H

#include "core/tape/value.h"

typedef struct wgi_node_spec {
    const wgi_op *op;
    const wgt_var *in;
    size_t count;
    wgt_type type;
    wgt_shape shape;
    const void *attr; /* is copied */
    size_t attr_size;
    ptrdiff_t offset; /* of a view, in bytes from the start of its first input */
} wgi_node_spec;

/* Runs the op's kernel into new memory, unless the op is deferred. */
wgt_var wgi_record(const wgi_node_spec *spec);

/* Records a view of the first input, with the type, shape and strides of `view`. The spec's type
 * and shape are ignored. */
wgt_var wgi_record_view(const wgi_node_spec *spec, const wgi_tensor *view);

/* Records a pending node, with the type, shape and strides of `layout`. */
wgt_var wgi_record_pending(const wgi_node_spec *spec, const wgi_tensor *layout);

/* An elementwise op on scalars of `type`, or a cast of a scalar to it. A unary op has its operand
 * twice. */
wgt_var wgi_record_scalar_op(const wgi_op *op, wgt_type type, wgt_var a, wgt_var b);

/* x, as a node that a sweep stops at. The compiler takes barriers with different numbers for
 * different values, so it does not merge what is computed from them. */
wgt_var wgi_record_barrier(wgt_var x, uintptr_t number);

/* A leaf on another tape that borrows x's memory. Like x, it is a variable, data or a constant. */
wgt_var wgi_borrow(wgt_tape *inner, wgt_var x);

/* A dense copy of x, which passes its gradient back as it is. */
wgt_var wgi_record_dense_copy(wgt_var x);

/* These record a leaf; `leaf` is an index into wgi_leaves. The first borrows the memory of `value`,
 * the second copies it, and the third borrows the parameter's. */
wgt_var wgi_record_leaf(wgt_tape *tape, unsigned leaf, const wgi_tensor *value);
wgt_var wgi_record_copy(wgt_tape *tape, unsigned leaf, const wgi_tensor *value);
wgt_var wgi_record_parameter(wgt_tape *tape, wgi_parameter *parameter);

/* A dense leaf that stays pending, and so stands for any value: see subgraph.h. */
wgt_var wgi_record_placeholder(wgt_tape *tape, wgt_type type, const wgt_shape *shape,
                               unsigned flags);

/* wgt_constant, for either float type. */
wgt_var wgi_scalar_constant(wgt_tape *tape, wgt_type type, double value);

/* Appends a scalar node, one without wgi_details. Unlike wgi_append, it tests for an earlier error,
 * makes room, and applies check_finite. */
wgt_var wgi_record_node(wgt_tape *tape, wgi_node node);

/* Fills in all but the value, the attribute and the inputs. */
static inline void wgi_start_details(wgi_details *details, const wgt_tape *tape, const wgi_op *op,
                                     size_t count) {
    details->op = op;
    details->offset = 0;
    details->source = NULL;
    details->version = 0;
    details->count = count;
    details->twin = details->repeats = 0;
    details->checkpoint = tape->checkpoints.open;
    details->is_borrowed = details->is_result = details->is_settled = false;
}

static inline unsigned wgi_role_flags(unsigned role) {
    return role == WGT_CONSTANT ? 0
           : role == WGT_DATA   ? WGI_VARIES
                                : WGI_VARIES | WGI_TAKES_GRADIENT;
}

static inline unsigned wgi_role_of(unsigned flags) {
    return flags & WGI_TAKES_GRADIENT ? WGT_VARIABLE : flags & WGI_VARIES ? WGT_DATA : WGT_CONSTANT;
}

/* The flags that a node gets from one input. */
static inline unsigned wgi_inherited(unsigned flags, bool is_detached, bool has_pole) {
    const unsigned pole = has_pole && flags & WGI_TAKES_GRADIENT ? WGI_AFTER_POLE : 0;
    return is_detached ? flags & WGI_VARIES : (flags & WGI_INHERITED) | pole;
}

/* Makes `node` a scalar that holds `value`, rounded to `type`. */
static inline void wgi_set_scalar(wgi_node *node, wgt_type type, double value, unsigned opcode,
                                  unsigned flags) {
    if (type == WGT_FLOAT32)
        node->single = (float)value;
    else
        node->scalar = value;
    node->opcode = (uint8_t)opcode, node->is_single = type == WGT_FLOAT32;
    node->flags = (uint16_t)(flags | (type == WGT_FLOAT32 ? WGI_SLOW_PATH : WGI_SCALAR));
}

/* The flags of op(a, b), from those of a and b. */
static inline unsigned wgi_inherited_by(unsigned detached, unsigned poles, unsigned a, unsigned b) {
    return wgi_inherited(a, detached & WGI_INPUT(0), poles & WGI_INPUT(0)) |
           wgi_inherited(b, detached & WGI_INPUT(1), poles & WGI_INPUT(1));
}

/* Makes `node` that of `value` = op(a, b) on scalars. A unary op has its operand twice. */
static inline void wgi_set_scalar_op(wgi_node *node, wgt_type type, double value, unsigned opcode,
                                     unsigned flags, uint32_t a, uint32_t b) {
    node->in[0] = a, node->in[1] = b;
    wgi_set_scalar(node, type, value, opcode, flags | WGI_SCALAR_OP);
}

/* For the check_finite option: fails the tape if x has an infinite or NaN element. `sweep`, `what`
 * and `index` word the message, as in "backward", "the gradient at" and node 3. */
bool wgi_check_finite(wgt_var x, const char *sweep, const char *what, uint32_t index);

#endif
