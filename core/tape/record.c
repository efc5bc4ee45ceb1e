/* Records nodes: allocates each result, runs the op's kernel unless the op is deferred, and
 * appends the node to the tape. */
#include "core/tape/record.h"

#include "core/backends/cpu/map.h"
#include "core/backends/cpu/scalars.h"
#include "core/tape/compute.h"
#include "core/tape/deferral.h"
#include "core/tape/names.h"
#include "core/tape/twins.h"

#include <math.h>
#include <string.h>

bool wgi_check_finite(wgt_var x, const char *sweep, const char *what, uint32_t index) {
    const wgi_tensor value = wgi_value(x);
    const size_t element = wgi_first_beyond(&value, INFINITY);
    wgi_node_of(x)->flags |= WGI_CHECKED;
    if (element != SIZE_MAX)
        wgt_fail(x.tape, WGT_ERROR_VALUE, "%s sweep: %s at element %zu of %s %s", sweep,
                 wgi_nonfinite_name(wgi_element(&value, element)), element, what,
                 wgi_describe(x.tape, index).text);
    return element == SIZE_MAX;
}

static wgt_var checked(wgt_var y) {
    /* A sweep checks what its rules return, and a loop's results are checked once it has run. */
    if (!y.tape->check_finite || y.tape->pinned || wgi_is_pending(wgi_node_of(y)))
        return y;
    return wgi_check_finite(y, "forward", "the value of", wgi_index(y)) ? y : wgi_failed(y.tape);
}

wgt_var wgi_record_node(wgt_tape *tape, wgi_node node) {
    if (!wgi_ok(tape) || !wgi_make_room(tape))
        return wgi_failed(tape);
    wgt_var y;
    node.stamp = tape->stamp;
    *wgi_append(tape, &y) = node;
    return checked(y);
}

wgt_var wgi_record_scalar_op(const wgi_op *op, wgt_type type, wgt_var a, wgt_var b) {
    const wgi_node *left = wgi_node_of(a), *right = wgi_node_of(b);
    const bool waits = (left->flags | right->flags) & WGI_PENDING;
    const bool is_deferred = waits && wgi_may_defer(a.tape);
    if (waits && !is_deferred && !wgi_compute((wgt_var[]){a, b}, 2))
        return wgi_failed(a.tape);
    const unsigned flags = wgi_inherited_by(op->detached, op->poles, left->flags, right->flags) |
                           (is_deferred ? WGI_PENDING | WGI_SLOW_PATH : 0);
    const double value = wgi_scalar_value(op->opcode, wgi_number_of(left), wgi_number_of(right));
    wgi_node node = {0};
    wgi_set_scalar_op(&node, type, value, op->opcode, flags, wgi_index(a), wgi_index(b));
    return wgi_record_node(a.tape, node);
}

static wgi_details *new_details(wgt_tape *tape, const wgi_node_spec *spec) {
    size_t size = wgi_round_up(sizeof(wgi_details) + spec->count * sizeof(uint32_t), 16);
    wgi_details *details =
        wgi_ok(tape) ? wgi_take(tape, &tape->values, size + spec->attr_size) : NULL;
    if (!details)
        return NULL;
    wgi_start_details(details, tape, spec->op, spec->count);
    details->attr = spec->attr ? memcpy((char *)details + size, spec->attr, spec->attr_size) : NULL;
    details->attr_size = spec->attr_size;
    details->offset = spec->offset;
    for (size_t i = 0; i < spec->count; i++)
        details->in[i] = wgi_index(spec->in[i]);
    return details;
}

static uint8_t count_if_small(const wgi_tensor *x) {
    const size_t count = wgi_count(&x->shape);
    const bool is_small = count <= WGI_FEW && x->shape.rank && wgi_is_float(x->type);
    return is_small && wgi_is_dense(x) ? (uint8_t)count : 0;
}

static wgt_var push_details(wgt_tape *tape, wgi_details *details, unsigned flags) {
    for (size_t i = 0; i < details->count; i++)
        flags |=
            wgi_inherited(wgi_node_at(tape, details->in[i])->flags, wgi_is_detached(details->op, i),
                          i < 2 && details->op->poles & WGI_INPUT(i));
    if (!wgi_is_float(details->value.type))
        flags &= ~(unsigned)(WGI_TAKES_GRADIENT | WGI_AFTER_POLE);
    if (details->value.type == WGT_FLOAT64 && details->value.shape.rank == 0)
        flags |= WGI_SCALAR;
    flags |= details->source || !(flags & WGI_SCALAR) || flags & WGI_PENDING ? WGI_SLOW_PATH : 0;
    if (!wgi_ok(tape) || !wgi_make_room(tape))
        return wgi_failed(tape);
    wgt_var y;
    wgi_node *node = wgi_append(tape, &y);
    node->scalar = 0, node->opcode = 0;
    node->details = details;
    node->is_single = details->value.type == WGT_FLOAT32 && details->value.shape.rank == 0;
    if (details->op->kind == WGI_VIEW)
        details->holder = wgi_holder_of(tape, details->in[0]);
    details->small_count = count_if_small(&details->value);
    node->flags = (uint16_t)(flags | WGI_HAS_DETAILS | (details->source ? WGI_IN_STORE : 0));
    if (flags & WGI_PENDING)
        wgi_note_pending(y);
    else if (details->value.data)
        wgi_keep_number(node, details->value.data);
    return checked(y);
}

static bool allocate(wgt_tape *tape, wgi_tensor *value, wgt_type type, const wgt_shape *shape) {
    wgi_set_dense(value, type, shape);
    const size_t size = wgi_bytes(value);
    const bool may_reuse = tape->sweep.spares && size >= WGI_SMALLEST_SPARE;
    value->data = may_reuse ? wgi_take_spare(tape->sweep.spares, size) : NULL;
    if (!value->data)
        value->data = wgi_take(tape, &tape->values, size);
    return value->data != NULL;
}

/* A gradient rule reads its inputs straight from the tape, without wgi_check_operands. One of them
 * may be a parameter that has been overwritten since the forward pass. */
static bool inputs_are_current(const wgi_node_spec *spec) {
    for (size_t i = 0; i < spec->count; i++)
        if (wgi_is_overwritten(wgi_node_of(spec->in[i])))
            return wgi_look_up_node(spec->op->name, spec->in[i], true) != NULL;
    return true;
}

/* Whether the op is deferred. If not, this computes its pending inputs, which may fail the tape. */
static bool defer_or_prepare(const wgi_node_spec *spec, wgt_type type, const wgt_shape *shape) {
    unsigned flags = 0;
    for (size_t i = 0; i < spec->count; i++)
        flags |= wgi_node_of(spec->in[i])->flags;
    if (wgi_may_defer(spec->in[0].tape) &&
        wgi_defers(spec->in[0].tape, spec->op, flags, wgi_count(shape) * wgi_width(type)))
        return true;
    if (flags & WGI_PENDING)
        wgi_compute(spec->in, spec->count);
    return false;
}

wgt_var wgi_record_pending(const wgi_node_spec *spec, const wgi_tensor *layout) {
    wgt_tape *tape = spec->in[0].tape;
    wgi_details *details = new_details(tape, spec);
    if (!details)
        return wgi_failed(tape);
    details->value = *layout;
    details->value.data = NULL;
    return push_details(tape, details, WGI_PENDING);
}

wgt_var wgi_record(const wgi_node_spec *spec) {
    wgt_tape *tape = spec->in[0].tape;
    if (!wgi_ok(tape) || !inputs_are_current(spec))
        return wgi_failed(tape);
    if (wgi_check_shape(spec->op->name, &spec->shape, &tape->error))
        return wgi_halt(tape);
    if (defer_or_prepare(spec, spec->type, &spec->shape)) {
        const wgi_tensor layout = wgi_dense(spec->type, &spec->shape, NULL);
        return wgi_record_pending(spec, &layout);
    }
    wgi_details *details = new_details(tape, spec);
    if (details && allocate(tape, &details->value, spec->type, &spec->shape))
        wgi_run_kernel(tape, details);
    return details && wgi_ok(tape) ? push_details(tape, details, 0) : wgi_failed(tape);
}

wgt_var wgi_record_view(const wgi_node_spec *spec, const wgi_tensor *view) {
    wgt_tape *tape = spec->in[0].tape;
    const wgi_node *viewed = wgi_node_of(spec->in[0]);
    if (wgi_is_pending(viewed) && defer_or_prepare(spec, view->type, &view->shape))
        return wgi_find_twins(wgi_record_pending(spec, view));
    wgi_details *details = new_details(tape, spec);
    if (!details)
        return wgi_failed(tape);
    details->value = *view;
    details->value.data = (char *)wgi_node_value(viewed).data + spec->offset;
    if (viewed->flags & WGI_IN_STORE) {
        details->source = viewed->details->source;
        details->version = viewed->details->version;
    }
    return wgi_find_twins(push_details(tape, details, 0));
}

wgt_var wgi_record_barrier(wgt_var x, uintptr_t number) {
    static const wgi_op barrier_op = {"barrier", .kind = WGI_VIEW, .detached = WGI_ALL_INPUTS};
    if (!wgi_ok(x.tape))
        return wgi_failed(x.tape);
    const wgi_node_spec spec = {&barrier_op, &x, 1, .attr = &number, .attr_size = sizeof number};
    const wgt_var y = wgi_record_view(&spec, wgi_layout_of(wgi_node_of(x)));
    if (wgi_ok(x.tape))
        wgi_node_of(y)->flags |= wgi_node_of(x)->flags & WGI_INHERITED;
    return y;
}

static wgt_var copy_rule(wgi_node_info *info, size_t which, wgt_var g) {
    (void)info, (void)which;
    return g;
}

wgt_var wgi_record_dense_copy(wgt_var x) {
    static const wgi_op copy_op = {"contiguous", WGI_KERNEL_copy, copy_rule, .kind = WGI_CAST};
    const wgi_tensor *layout = wgi_layout_of(wgi_node_of(x));
    return wgi_record(&(wgi_node_spec){&copy_op, &x, 1, layout->type, .shape = layout->shape});
}

wgt_var wgi_record_leaf(wgt_tape *tape, unsigned leaf, const wgi_tensor *value) {
    wgi_details *details = new_details(tape, &(wgi_node_spec){.op = &wgi_leaves[leaf]});
    if (!details)
        return wgi_failed(tape);
    details->value = *value;
    return push_details(tape, details,
                        wgi_role_flags(leaf == WGI_UNREACHED_LEAF ? WGT_CONSTANT : leaf));
}

wgt_var wgi_record_placeholder(wgt_tape *tape, wgt_type type, const wgt_shape *shape,
                               unsigned flags) {
    wgi_details *details = new_details(tape, &(wgi_node_spec){.op = &wgi_leaves[WGT_DATA]});
    if (!details)
        return wgi_failed(tape);
    details->value = wgi_dense(type, shape, NULL);
    return push_details(tape, details, (flags & WGI_INHERITED) | WGI_VARIES | WGI_PENDING);
}

wgt_var wgi_borrow(wgt_tape *inner, wgt_var x) {
    wgi_tensor value;
    if (!wgi_look_up("checkpoint", x, true, &value))
        return wgt_fail(inner, x.tape->error.status, "%s", x.tape->error.text);
    const unsigned flags = wgi_node_of(x)->flags;
    const wgt_var borrowed = wgi_record_leaf(inner, wgi_role_of(flags), &value);
    if (wgi_ok(inner))
        wgi_node_of(borrowed)->flags |= flags & WGI_AFTER_POLE;
    return borrowed;
}

wgt_var wgi_record_copy(wgt_tape *tape, unsigned leaf, const wgi_tensor *value) {
    wgi_tensor copy;
    if (!wgi_ok(tape) || !allocate(tape, &copy, value->type, &value->shape))
        return wgi_failed(tape);
    wgi_copy(tape->cpu, &copy, value);
    return wgi_record_leaf(tape, leaf, &copy);
}

/* The leaf's attribute is a wgi_origin, a copy of the store's address and the parameter's name, so
 * that inspecting the tape is safe after the store has been freed. */
wgt_var wgi_record_parameter(wgt_tape *tape, wgi_parameter *parameter) {
    const wgi_node_spec spec = {.op = &wgi_leaves[WGI_PARAMETER_LEAF],
                                .attr = &parameter->store,
                                .attr_size = sizeof(wgi_origin) + strlen(parameter->name) + 1};
    wgi_details *details = new_details(tape, &spec);
    if (!details)
        return wgi_failed(tape);
    details->value = parameter->value;
    details->source = parameter;
    details->version = parameter->version;
    return push_details(tape, details, wgi_role_flags(parameter->role));
}
