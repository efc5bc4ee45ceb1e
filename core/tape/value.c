/* Resolves handles to values and gradients, and reports those that are stale. */
#include "core/tape/value.h"

#include "core/backends/cpu/map.h"
#include "core/tape/twins.h"

static const double zero_of_any_type;

const wgi_tensor wgi_scalar_layout = {.type = WGT_FLOAT64},
                 wgi_single_layout = {.type = WGT_FLOAT32};

const wgi_op wgi_leaves[] = {
    [WGT_VARIABLE] = {.name = "variable", .kind = WGI_LEAF},
    [WGT_DATA] = {.name = "data", .kind = WGI_LEAF},
    [WGT_CONSTANT] = {.name = "constant", .kind = WGI_LEAF},
    [WGI_PARAMETER_LEAF] = {.name = "parameter", .kind = WGI_LEAF},
    [WGI_GRADIENT_LEAF] = {.name = "gradient", .kind = WGI_LEAF},
    [WGI_UNREACHED_LEAF] = {.name = "constant", .kind = WGI_LEAF, .never_absent = true},
};

wgi_tensor wgi_zeros_like(const wgi_tensor *like) {
    return (wgi_tensor){(void *)&zero_of_any_type, like->type, like->shape, {0}};
}

wgi_node_info wgi_node_info_at(wgt_tape *tape, uint32_t index) {
    const wgi_node *node = wgi_node_at(tape, index);
    wgi_node_info info = {.op = wgi_op_of(tape, node), .y = wgi_var_at(tape, index)};
    info.count = wgi_inputs_of(node, &info.in);
    info.attr = node->flags & WGI_HAS_DETAILS ? node->details->attr : NULL;
    return info;
}

wgt_var *wgi_list_inputs(const wgi_node_info *info, size_t extra) {
    wgt_tape *tape = info->y.tape;
    wgt_var *list = wgi_take(tape, &tape->values, (info->count + extra) * sizeof *list);
    for (size_t i = 0; list && i < info->count; i++)
        list[i] = wgi_input(info, i);
    return list;
}

wgi_adjoint *wgi_find_adjoint(const wgt_tape *tape, uint32_t index) {
    const wgi_node *node = wgi_node_at(tape, index);
    const bool was_swept = index < tape->sweep.end && tape->sweep.touched[index / WGI_PAGE] &&
                           node->flags & WGI_TAKES_GRADIENT &&
                           !(tape->sweep.has_merged && wgi_first_twin(node));
    return was_swept && !wgi_is_absent(tape->sweep.adjoints[index].scalar)
               ? &tape->sweep.adjoints[index]
               : NULL;
}

/* Turns each -0 into +0, in place. */
static void clear_absent(wgi_cpu *cpu, const wgi_tensor *gradient) {
    const wgi_tensor zero = {.data = (void *)&zero_of_any_type, .type = gradient->type};
    const wgi_tensor distinct = wgi_without_repeats(gradient);
    wgi_map(cpu, OP_add, &distinct, &distinct, &zero);
}

wgi_tensor wgi_gradient_at(const wgt_tape *tape, uint32_t index) {
    wgi_node *node = wgi_node_at(tape, index);
    wgi_adjoint *adjoint = wgi_find_adjoint(tape, index);
    const wgi_tensor *layout = wgi_layout_of(node);
    if (!adjoint)
        return wgi_zeros_like(layout);
    if (node->is_single) {
        node->single_gradient = (float)adjoint->scalar + 0.0F;
        return (wgi_tensor){&node->single_gradient, .type = WGT_FLOAT32};
    }
    if (node->flags & WGI_SCALAR)
        return (wgi_tensor){&adjoint->scalar, .type = WGT_FLOAT64};
    const wgi_tensor gradient = wgi_result_value(node, adjoint->result);
    if (adjoint->result->may_be_absent)
        clear_absent(tape->cpu, &gradient);
    adjoint->result->may_be_absent = false;
    return gradient;
}

/* A gradient's handle carries the tape's stamp from when wgt_grad made it. It is stale if that is
 * older than the last sweep or than the node. Stamps wrap around, so the code compares ages: the
 * current stamp minus each one. */
bool wgi_look_up_gradient(const char *call, wgt_var x, wgi_tensor *value) {
    wgt_tape *tape = x.tape;
    uint32_t index = wgi_index(x) & ~WGI_GRADIENT_BIT, age = tape->stamp - wgi_stamp(x);
    if (index >= tape->count || age > tape->stamp - wgi_node_at(tape, index)->stamp ||
        age > tape->stamp - tape->sweep.stamp) {
        wgt_fail(tape, WGT_ERROR_STALE,
                 "%s: a stale gradient: a later sweep, reset or rewind has dropped it", call);
        return false;
    }
    *value = wgi_gradient_at(tape, index);
    return true;
}

const wgi_node *wgi_look_up_node(const char *call, wgt_var x, bool needs_data) {
    const wgi_node *node = wgi_live_node(x);
    if (!x.id)
        wgt_fail(x.tape, WGT_ERROR_STALE, "%s: a failed value, whose error was cleared", call);
    else if (!node)
        wgt_fail(x.tape, WGT_ERROR_STALE,
                 "%s: a stale value: a reset or rewind has dropped it, or the end of the scan or "
                 "vmap that made it",
                 call);
    else if (needs_data && wgi_is_overwritten(node))
        wgt_fail(x.tape, WGT_ERROR_STALE,
                 "%s: a stale value: parameter \"%s\" was overwritten; call wgt_param again", call,
                 node->details->source->name);
    else
        return node;
    return NULL;
}

/* As on an ordinary tape, a value from before an error can still be read. */
static bool evaluate(wgt_var x) {
    wgi_earlier_error earlier;
    wgi_put_error_aside(x.tape, &earlier);
    x.tape->hooks->evaluate(x.tape, &(wgi_request){&x, .count = 1});
    return wgi_restore_error(x.tape, &earlier);
}

bool wgi_look_up(const char *call, wgt_var x, bool needs_data, wgi_tensor *value) {
    if (!x.tape)
        return false;
    if (wgi_is_gradient(x))
        return wgi_look_up_gradient(call, x, value);
    const wgi_node *node = wgi_look_up_node(call, x, needs_data);
    if (!node || (needs_data && wgi_is_pending(node) && !evaluate(x)))
        return false;
    *value = wgi_node_value(node);
    return true;
}
