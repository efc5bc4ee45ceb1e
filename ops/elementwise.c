/* The elementwise ops on tensors: their checks, their kernel and their rules. */
#include "core/map.h"
#include "ops/ops.h"

#include <math.h>

#define UNARY(prefix, name, ...)                                                                   \
    __attribute__((unused)) static wgt_var op_##name(wgt_var a) { return prefix##_##name(a); }
#define BINARY(prefix, name, ...)                                                                  \
    __attribute__((unused)) static wgt_var op_##name(wgt_var a, wgt_var b) {                       \
        return prefix##_##name(a, b);                                                              \
    }
#include "ops/elementwise.def"

#define K(number) wgi_number_like(g, number)
#define ZERO WGI_NONE
#define UNARY(prefix, name, traits, value, to_a) BINARY(prefix, name, traits, value, to_a, ZERO)
#define BINARY(prefix, name, traits, value, to_a, to_b)                                            \
    static wgt_var name##_rule(size_t which, wgt_var g, wgt_var a, wgt_var b, wgt_var y) {         \
        (void)g, (void)a, (void)b, (void)y;                                                        \
        return which == 0 ? (to_a) : (to_b); /* NOLINT(bugprone-branch-clone) */                   \
    }
#include "ops/elementwise.def"

static wgt_var (*const rules[ROW_COUNT])(size_t which, wgt_var g, wgt_var a, wgt_var b,
                                         wgt_var y) = {
#define UNARY(prefix, name, ...) name##_rule,
#define BINARY UNARY
#include "ops/elementwise.def"
};

static wgt_var rule(wgi_site *site, size_t which, wgt_var g) {
    wgt_var a = wgi_input(site, 0), b = wgi_input(site, site->count - 1);
    return wgi_sum_to(rules[site->op->row](which, g, a, b, site->y), wgi_input_shape(site, which));
}

static bool is_exact(const wgi_tensor *x) { return wgi_first_beyond(x, 0x1p53) == SIZE_MAX; }

static wgt_status kernel(const wgi_call *call) {
    const wgi_tensor *a = &call->in[0], *b = &call->in[call->count - 1];
    wgi_map(call->machine, call->op->row, call->out, a, b);
    if (call->out->type == WGT_INDEX && !(is_exact(a) && is_exact(b) && is_exact(call->out)))
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "%s: arithmetic on indices needs sizes below 2^53", call->op->name);
    return WGT_OK;
}

const wgi_op wgi_rows[ROW_COUNT] = {
#define ROW(op, traits, operands)                                                                  \
    {#op,                                                                                          \
     kernel,                                                                                       \
     rule,                                                                                         \
     WGI_ELEMENTWISE,                                                                              \
     .fixed = FIXED & (traits),                                                                    \
     .row = ROW_##op,                                                                              \
     .arity = (operands),                                                                          \
     .scalar = wgi_##op##_value,                                                                   \
     .scalar_run = wgi_##op##_scalar_run},
#define UNARY(prefix, op, traits, ...) ROW(op, traits, 1)
#define BINARY(prefix, op, traits, ...) ROW(op, traits, 2)
#include "ops/elementwise.def"
};

static const uint8_t traits_of[ROW_COUNT] = {
#define UNARY(prefix, name, traits, ...) traits,
#define BINARY UNARY
#include "ops/elementwise.def"
};

static wgt_var record_row(const char *name, unsigned row, wgt_var a, wgt_var b) {
    const wgi_op *op = &wgi_rows[row];
    if (!wgi_unify_types(name, &a, &b))
        return wgi_failed(a.tape);
    const wgi_node *left = wgi_node_of(a), *right = wgi_node_of(b);
    if (left->flags & right->flags & WGI_SCALAR)
        return wgi_record_node(a.tape, wgi_quick_node(row, op->fixed,
                                                      op->scalar(left->scalar, right->scalar), a,
                                                      left->flags, b, right->flags));
    wgi_tensor x = wgi_value(a), y = wgi_value(b);
    if (!wgi_is_float(x.type) && !(x.type == WGT_INDEX && traits_of[row] & INDICES))
        return wgt_fail(a.tape, WGT_ERROR_TYPE, "%s: cannot take type %s; wgt_cast it to a float",
                        name, wgi_type_name(x.type));
    wgi_recipe recipe = {op, (wgt_var[]){a, b}, op->arity, .type = x.type};
    if (!wgi_broadcast_shapes(&x.shape, &y.shape, &recipe.shape))
        return wgt_fail(a.tape, WGT_ERROR_SHAPE, "%s: %s and %s do not broadcast", name,
                        wgi_shape_text(&x.shape).text, wgi_shape_text(&y.shape).text);
    return wgi_record(&recipe);
}

static wgt_var apply(const char *name, unsigned row, wgt_var a, wgt_var b) {
    wgt_var in[] = {a, b};
    size_t count = wgi_rows[row].arity;
    return wgi_open(name, in, count) ? record_row(name, row, in[0], in[count - 1]) : in[0];
}

wgt_var wgi_elementwise(wgt_var a, wgt_var b, unsigned row) {
    return apply(wgi_rows[row].name, row, a, b);
}

wgt_var wgt_scale(wgt_var a, double factor) {
    return apply("scale", ROW_mul, a, wgt_constant(a.tape, factor));
}

wgt_var wgt_clamp(wgt_var a, wgt_var low, wgt_var high) {
    return apply("clamp", ROW_at_most, apply("clamp", ROW_at_least, a, low), high);
}

wgt_var wgt_where(wgt_var condition, wgt_var a, wgt_var b) {
    wgt_var in[] = {condition, a, b};
    if (!wgi_open("where", in, 3) || !wgi_unify_types("where", &in[1], &in[2]))
        return wgi_failed(in[0].tape);
    wgt_type given = wgi_value(in[0]).type, type = wgi_value(in[1]).type;
    if (given != type && wgi_is_float(given)) /* a cast could round it to 0 */
        in[0] = wgt_not_equal(in[0], wgi_number_like(in[0], 0));
    condition = wgi_converted(in[0], type);
    wgt_var taken = apply("where", ROW_when, in[1], condition);
    return apply("where", ROW_add, taken, apply("where", ROW_unless, in[2], condition));
}
