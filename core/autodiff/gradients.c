/* The recorded sweep: gradients as nodes, which can be differentiated in their turn. */
#include "core/autodiff/absent.h"
#include "core/autodiff/sweep.h"
#include "core/tape/composite.h"
#include "core/tape/operands.h"
#include "core/tape/record.h"
#include "core/tape/twins.h"

/* The marks that a node gets from its inputs. A copy of a result of wgt_grad has no inputs, yet may
 * depend on any x. It is marked as wanted, so that a sweep that reaches it reports an error. */
static uint8_t inherited_marks(const wgi_sweep *sweep, uint32_t index) {
    const wgi_node *node = wgi_node_at(sweep->tape, index);
    if (wgi_is_leaf(node, WGI_GRADIENT_LEAF))
        return WGI_WANTED;
    if (node->flags & WGI_HAS_DETAILS && !wgi_is_float(node->details->value.type))
        return 0;
    const wgi_op *op = wgi_op_of(sweep->tape, node);
    const uint32_t *in;
    uint8_t marks = 0;
    for (size_t which = 0, count = wgi_inputs_of(node, &in); which < count; which++)
        if (!wgi_is_detached(op, which) && wgi_is_member(&sweep->nodes, in[which]))
            marks |= sweep->marks[in[which] - sweep->base];
    return marks;
}

static uint32_t oldest(uint32_t index, const wgt_var *xs, size_t count) {
    for (size_t i = 0; i < count; i++)
        index = (uint32_t)wgi_min(index, wgi_index(xs[i]));
    return index;
}

static void mark(const wgi_sweep *sweep, uint8_t *marks, const wgt_var *xs, size_t count,
                 uint8_t with) {
    for (size_t i = 0; i < count; i++)
        if (wgi_is_member(&sweep->nodes, wgi_index(xs[i])))
            marks[wgi_index(xs[i]) - sweep->base] |= with;
}

static inline void add_node(wgi_sweep *sweep, uint8_t *marks, uint32_t index) {
    if (index < sweep->base)
        return;
    wgi_add_member(&sweep->nodes, index);
    sweep->adjoints[index - sweep->base].scalar = WGI_ABSENT;
    marks[index - sweep->base] = 0;
}

/* Goes back from the roots, but not past the oldest x, so the rest of the tape costs nothing. If
 * all the xs take a gradient, only nodes that take one can depend on them. */
static void find_nodes(wgi_sweep *sweep, uint8_t *marks, const wgi_derivatives *job) {
    const unsigned needed = sweep->wrt_data || job->moving_count ? 0 : WGI_TAKES_GRADIENT;
    for (size_t k = 0; k < job->roots; k++)
        add_node(sweep, marks, wgi_index(job->ys[k]));
    for (uint32_t index = sweep->end; wgi_previous_member(&sweep->nodes, &index);) {
        const uint32_t *in;
        for (size_t which = 0, count = wgi_inputs_of(wgi_node_at(sweep->tape, index), &in);
             which < count; which++) {
            const wgi_node *input = wgi_node_at(sweep->tape, in[which]);
            if ((input->flags & needed) != needed)
                continue;
            add_node(sweep, marks, in[which]);
            if (sweep->merges && wgi_first_twin(input))
                add_node(sweep, marks, wgi_first_twin(input) - 1);
        }
    }
}

static bool start_sweep(wgi_sweep *sweep, const wgi_derivatives *job) {
    wgt_tape *tape = sweep->tape;
    for (size_t k = 0; k < job->roots; k++)
        sweep->end = (uint32_t)wgi_max(sweep->end, wgi_index(job->ys[k]) + 1);
    sweep->base = oldest(oldest(sweep->end, job->xs, job->count), job->moving, job->moving_count);
    sweep->merges = true, sweep->wrt_data = job->before_pole;
    for (size_t i = 0; i < job->count; i++) {
        sweep->wrt_data |= !(wgi_node_of(job->xs[i])->flags & WGI_TAKES_GRADIENT);
        sweep->merges &= !wgi_first_twin(wgi_node_of(job->xs[i]));
    }
    const size_t span = sweep->end - sweep->base;
    sweep->adjoints = wgi_take(tape, &tape->work, span * (sizeof(wgi_adjoint) + 1));
    if (!sweep->adjoints || !wgi_new_set(tape, &sweep->nodes, sweep->end))
        return false;
    uint8_t *marks = (uint8_t *)(sweep->adjoints + span);
    sweep->marks = marks;
    find_nodes(sweep, marks, job);
    mark(sweep, marks, job->xs, job->count, WGI_WANTED);
    mark(sweep, marks, job->moving, job->moving_count, WGI_MOVES);
    for (uint32_t index = sweep->base; wgi_next_member(&sweep->nodes, &index); index++)
        marks[index - sweep->base] |= inherited_marks(sweep, index);
    return true;
}

static wgt_var result_at(wgi_sweep *sweep, wgt_var x) {
    const wgt_var total =
        wgi_is_member(&sweep->nodes, wgi_index(x)) ? wgi_total(sweep, wgi_index(x)) : WGI_NONE;
    if (total.tape)
        return total;
    const wgi_tensor zeros = wgi_zeros_like(wgi_layout_of(wgi_node_of(x)));
    return wgi_record_leaf(x.tape, WGI_UNREACHED_LEAF, &zeros);
}

void wgi_record_gradients(const wgi_derivatives *wanted, wgt_var *out) {
    wgt_tape *tape = wanted->ys[0].tape;
    size_t position = tape->work.position;
    wgi_sweep sweep = {.tape = tape};
    if (wgi_ok(tape) && start_sweep(&sweep, wanted)) {
        for (size_t k = 0; k < wanted->roots; k++)
            if (wgi_index(wanted->ys[k]) >= sweep.base)
                wgi_add_term(&sweep, wgi_index(wanted->ys[k]), wanted->upstreams[k], UINT32_MAX);
        wgi_sweep_back(&sweep);
    }
    for (size_t i = 0; i < wanted->count && wgi_ok(tape); i++)
        out[i] = result_at(&sweep, wanted->xs[i]);
    for (size_t i = 0; i < wanted->count && !wgi_ok(tape); i++)
        out[i] = wgi_failed(tape);
    wgi_arena_back_to(&tape->work, position);
}

void wgi_all_for_caller(wgt_var *derivatives, size_t count) {
    for (size_t i = 0; i < count; i++)
        derivatives[i] = wgi_for_caller(derivatives[i]);
    for (size_t i = 0; i < count && wgi_ok(derivatives[i].tape); i++)
        wgi_node_of(derivatives[i])->flags |= WGI_TRAINS;
    for (size_t i = 0; i < count && !wgi_ok(derivatives[i].tape); i++)
        derivatives[i] = wgi_failed(derivatives[i].tape);
}

static wgt_status differentiate(const char *call, wgt_var y, const wgt_var *given,
                                const wgt_var *xs, size_t count, wgt_var *out) {
    if (!out && count) {
        wgt_fail(y.tape, WGT_ERROR_ARGUMENT, "%s: out is NULL", call);
        return wgt_tape_status(y.tape);
    }
    if (!wgi_check_derivative(call, &y, xs, count, out))
        return wgt_tape_status(y.tape);
    wgt_var in[] = {y, given ? *given : WGI_NONE};
    if ((!given || wgi_check_operands(call, in, 2)) && wgi_check_root(call, y, in[1])) {
        wgi_tensor root = wgi_value(y);
        const uint32_t first = y.tape->count;
        wgt_scope_open(y.tape, "gradients");
        wgt_defer_open(y.tape);
        y.tape->deferral.loss = wgi_index(y) + 1;
        wgt_var upstream =
            given ? wgi_from_caller(in[1]) : wgt_full(y.tape, root.type, root.shape, 1);
        wgi_record_gradients(&(wgi_derivatives){&y, &upstream, 1, xs, .count = count}, out);
        wgi_all_for_caller(out, count);
        wgt_defer_close(y.tape, out, count);
        for (size_t i = 0; i < count; i++)
            wgi_as_derivative("gradient", y, &xs[i], 1, first, out[i]);
        wgt_scope_close(y.tape);
        for (size_t i = 0; i < count && !wgi_ok(y.tape); i++)
            out[i] = wgi_failed(y.tape);
    }
    return wgt_tape_status(y.tape);
}

wgt_status wgt_gradients(wgt_var y, const wgt_var *xs, size_t count, wgt_var *out) {
    return differentiate("gradients", y, NULL, xs, count, out);
}

wgt_status wgt_vjp(wgt_var y, wgt_var upstream, const wgt_var *xs, size_t count, wgt_var *out) {
    return differentiate("vjp", y, &upstream, xs, count, out);
}
