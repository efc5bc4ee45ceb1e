/* The gradient rules of the elementwise ops on tensors, and their descriptors. */
#include "ops/ops.h"

#include <math.h>

#define UNARY(prefix, name, ...)                                                                   \
    __attribute__((unused)) static wgt_var op_##name(wgt_var a) { return prefix##_##name(a); }
#define BINARY(prefix, name, ...)                                                                  \
    __attribute__((unused)) static wgt_var op_##name(wgt_var a, wgt_var b) {                       \
        return prefix##_##name(a, b);                                                              \
    }
#include "core/program/elementwise.def"

/* Makes the term absent where `factor` is 0, if the factor is held constant. Most held factors are
 * nonzero constants, like the 1 in 1 / x, and for those no node is recorded. */
static wgt_var masked(wgt_var term, wgt_var factor, bool is_held) {
    const wgi_node *node = wgi_node_of(factor);
    const bool is_never_zero = wgi_is_scalar(node) && !(node->flags & (WGI_VARIES | WGI_PENDING)) &&
                               wgi_number_of(node) != 0;
    return is_held && !is_never_zero ? op_absent_at_zero(term, factor) : term;
}

#define K(number) wgi_number_like(g, number)
#define ZERO WGI_NONE
#define A_HELD (held & WGI_INPUT(0))
#define B_HELD (held & WGI_INPUT(1))
#define TIMES(g, factor, is_held) ((is_held) ? op_mul_by_mask : op_mul_or_zero)(g, factor)
#define MASKED(term, factor, is_held) masked(term, factor, is_held)
#define UNARY(prefix, name, traits, value, to_a) BINARY(prefix, name, traits, value, to_a, ZERO)
#define BINARY(prefix, name, traits, value, to_a, to_b)                                            \
    static wgt_var name##_rule(size_t which, unsigned held, wgt_var g, wgt_var a, wgt_var b,       \
                               wgt_var y) {                                                        \
        (void)held, (void)g, (void)a, (void)b, (void)y;                                            \
        return which == 0 ? (to_a) : (to_b); /* NOLINT(bugprone-branch-clone) */                   \
    }
#include "core/program/elementwise.def"

static wgt_var (*const rules[OPCODE_COUNT])(size_t which, unsigned held, wgt_var g, wgt_var a,
                                            wgt_var b, wgt_var y) = {
#define UNARY(prefix, name, ...) name##_rule,
#define BINARY UNARY
#include "core/program/elementwise.def"
};

wgt_var wgi_upstream_of_square(wgt_var g, wgt_var n) {
    const wgi_op *ops = wgi_elementwise_ops;
    const wgi_node_info product = wgi_node_info_at(g.tape, wgi_index(g));
    if (product.op != &ops[OP_mul_or_zero])
        return WGI_NONE;
    const wgi_node_info twice = wgi_node_info_at(g.tape, product.in[1]);
    const bool found =
        twice.op == &ops[OP_add] && twice.in[0] == wgi_index(n) && twice.in[1] == wgi_index(n);
    return found ? wgi_input(&product, 0) : WGI_NONE;
}

/* hypot has a corner at the origin, but its square is smooth, and has the slopes 2 a and 2 b. */
static wgt_var rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_var a = wgi_input(info, 0), b = wgi_input(info, info->count - 1);
    const wgt_var above =
        info->op->opcode == OP_hypot ? wgi_upstream_of_square(g, info->y) : WGI_NONE;
    if (above.tape)
        return wgi_mul_or_zero(above, which ? wgt_add(b, b) : wgt_add(a, a));
    return rules[info->op->opcode](which, info->held, g, a, b, info->y);
}

static wgt_var cast_rule(wgi_node_info *info, size_t which, wgt_var g) {
    return wgi_converted(g, wgi_value(wgi_input(info, which)).type);
}

const wgi_op wgi_elementwise_ops[OP_cast + 1] = {
#define ENTRY(op, traits)                                                                          \
    {#op,                                                                                          \
     WGI_KERNEL_elementwise,                                                                       \
     rule,                                                                                         \
     WGI_ELEMENTWISE,                                                                              \
     .detached = DETACH & (traits),                                                                \
     .poles = POLES_OF(traits),                                                                    \
     .opcode = OP_##op},
#define UNARY(prefix, op, traits, ...) ENTRY(op, traits)
#define BINARY(prefix, op, traits, ...) ENTRY(op, traits)
#include "core/program/elementwise.def"
    {"cast", WGI_KERNEL_copy, cast_rule, WGI_CAST, .opcode = OP_cast}};
