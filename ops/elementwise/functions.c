/* The functions of the elementwise ops, such as wgt_mul. Each first tries the fast path for
 * scalars, which appends one small node and calls nothing. A float32 is computed as a double, and
 * rounded. */
#include "ops/elementwise/functions.h"

#include "core/backends/cpu/scalar_ops.h"
#include "core/tape/record.h"

#define LIKELY(condition) __builtin_expect(condition, true)

/* To load a field again is cheaper than to save a register for it. */
#define FORGET_LOADS() __asm__("" ::: "memory")

typedef double formula(double a, double b);

INLINE wgt_var append(unsigned opcode, unsigned traits, formula *f, bool is_single, wgt_tape *tape,
                      const wgi_node *left, const wgi_node *right, uint32_t a, uint32_t b) {
    const unsigned flags =
        wgi_inherited_by(traits & DETACH, POLES_OF(traits), left->flags, right->flags);
    const double value =
        is_single ? f(left->single, right->single) : f(left->scalar, right->scalar);
    wgt_var y;
    wgi_set_scalar_op(wgi_append(tape, &y), is_single ? WGT_FLOAT32 : WGT_FLOAT64, value, opcode,
                      flags, a, b);
    return y;
}

INLINE bool has_room(wgt_var a, wgt_var b) {
    return a.tape && b.tape == a.tape && a.tape->count < a.tape->limit;
}

INLINE bool are_plain(const wgi_node *left, const wgi_node *right) {
    return !((left->flags | right->flags) & (WGI_PENDING | WGI_IN_STORE));
}

INLINE bool have_values(const wgi_node *left, const wgi_node *right) {
    return LIKELY(are_plain(left, right)) || (wgi_has_value(left) && wgi_has_value(right));
}

/* The ops that are seldom used, or whose formula takes longer than the recording, share one
 * function. */
__attribute__((noinline)) static wgt_var any_op(wgt_var a, wgt_var b, unsigned opcode, formula *f) {
    const wgi_node *left = has_room(a, b) ? wgi_live_node(a) : NULL;
    const wgi_node *right = left ? wgi_live_node(b) : NULL;
    if (!right)
        return wgi_elementwise(a, b, opcode);
    const bool is_single = left->is_single && right->is_single;
    if ((is_single || left->flags & right->flags & WGI_SCALAR) && have_values(left, right))
        return append(opcode, wgi_opcodes[opcode].traits, f, is_single, a.tape, left, right,
                      wgi_index(a), wgi_index(b));
    return wgi_elementwise_on(a.tape, wgi_index(a), wgi_index(b), opcode);
}

/* abs, max and min are not LIGHT, but scalar programs use them often. */
INLINE bool is_inlined(unsigned opcode, unsigned traits) {
    return traits & LIGHT || opcode == OP_abs || opcode == OP_max || opcode == OP_min;
}

/* Each other op has three functions, and each of those ends in a jump to the next, so that the
 * first needs no stack frame. The first takes recent scalars outside a store. The second finds
 * older nodes, and the third takes any scalars that have values. */
#define FUNCTIONS(function, name, traits, parameters, b)                                           \
    __attribute__((noinline)) static wgt_var on_nodes_##name(                                      \
        wgt_tape *tape, uint32_t i, const wgi_node *left, uint32_t j, const wgi_node *right) {     \
        if (left->is_single && right->is_single && have_values(left, right))                       \
            return append(OP_##name, traits, value_of_##name, true, tape, left, right, i, j);      \
        if (left->flags & right->flags & WGI_SCALAR && have_values(left, right))                   \
            return append(OP_##name, traits, value_of_##name, false, tape, left, right, i, j);     \
        return wgi_elementwise_on(tape, i, j, OP_##name);                                          \
    }                                                                                              \
    __attribute__((noinline)) static wgt_var on_handles_##name parameters {                        \
        const wgi_node *left = has_room(a, b) ? wgi_live_node(a) : NULL;                           \
        const wgi_node *right = left ? wgi_live_node(b) : NULL;                                    \
        if (right)                                                                                 \
            return on_nodes_##name(a.tape, wgi_index(a), left, wgi_index(b), right);               \
        return wgi_elementwise(a, b, OP_##name);                                                   \
    }                                                                                              \
    wgt_var function parameters {                                                                  \
        if (!is_inlined(OP_##name, traits))                                                        \
            return any_op(a, b, OP_##name, wgi_scalar_##name);                                     \
        if (!LIKELY(has_room(a, b) && wgi_is_recent(a.tape, a) && wgi_is_recent(a.tape, b)))       \
            return on_handles_##name ARGUMENTS_##b;                                                \
        FORGET_LOADS();                                                                            \
        const uint32_t i = wgi_index(a), j = wgi_index(b);                                         \
        const wgi_node *left = wgi_node_at(a.tape, i), *right = wgi_node_at(a.tape, j);            \
        if (LIKELY(!((left->flags | right->flags) & WGI_SLOW_PATH)))                               \
            return append(OP_##name, traits, value_of_##name, false, a.tape, left, right, i, j);   \
        if (left->is_single && right->is_single && LIKELY(are_plain(left, right)))                 \
            return append(OP_##name, traits, value_of_##name, true, a.tape, left, right, i, j);    \
        return on_nodes_##name(a.tape, i, left, j, right);                                         \
    }
#define ARGUMENTS_a (a)
#define ARGUMENTS_b (a, b)
#define UNARY(prefix, name, traits, ...) FUNCTIONS(prefix##_##name, name, traits, (wgt_var a), a)
#define BINARY(prefix, name, traits, ...)                                                          \
    FUNCTIONS(prefix##_##name, name, traits, (wgt_var a, wgt_var b), b)
#include "core/program/elementwise.def"

wgt_var wgt_scale(wgt_var a, double factor) {
    const wgi_node *node = wgi_ok(a.tape) ? wgi_live_node(a) : NULL;
    if (!node || !wgi_has_value(node) || !wgi_is_float(wgi_layout_of(node)->type))
        return wgi_elementwise_as("scale", OP_mul, a, wgt_constant(a.tape, factor));
    return wgt_mul(a, wgi_scalar_constant(a.tape, wgi_layout_of(node)->type, factor));
}
