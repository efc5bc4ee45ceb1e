/* Checkpoints, which trade time for memory. A function runs on an inner tape, and only its result
 * is kept. Its gradient is another checkpoint, of a function that runs it again and sweeps back
 * (rerun.h), so derivatives of every order work. Each value that it assigns is one more node of the
 * same kind.
 *
 * A deferred tape keeps no values anyway. There the function's nodes are only marked, and a plan
 * computes them twice: see core/compile/copy.h. */
#include "core/tape/assign.h"
#include "core/tape/deferral.h"
#include "ops/control/nesting.h"
#include "ops/control/pieces.h"
#include "ops/control/rerun.h"

static const wgi_checkpoint_attr *attr_of(wgt_var checkpoint) {
    return wgi_node_of(checkpoint)->details->attr;
}

static void fail_outside(wgt_tape *tape, const wgt_tape *inner) {
    if (!wgi_ok(inner))
        wgt_fail(tape, wgt_tape_status(inner), "%s", wgt_tape_error(inner));
}

static wgt_var *borrow_all(wgt_tape *inner, const wgt_var *xs, size_t count) {
    wgt_var *borrowed = inner ? wgi_take(inner, &inner->values, count * sizeof *borrowed) : NULL;
    for (size_t i = 0; borrowed && i < count; i++)
        borrowed[i] = wgi_borrow(inner, xs[i]);
    return wgi_ok(inner) ? borrowed : NULL;
}

/* ---- The op ---- */

static bool ignores(const void *attr, size_t which) {
    return ((const wgi_checkpoint_attr *)attr)->inputs[which].is_unreached;
}

static wgt_var record_gradients(const wgi_node_info *info, wgt_var g, bool all) {
    const size_t passed = attr_of(info->y)->closure->passed;
    wgt_var *in = wgi_list_inputs(info, 2);
    if (!in || !wgi_check_operands("checkpoint", in, info->count))
        return wgi_failed(g.tape);
    in[passed] = wgt_stop_gradient(info->y);
    in[passed + 1] = g;
    return wgt_checkpoint(all ? wgi_all_gradients : wgi_variables_gradients, (void *)info->attr, in,
                          passed + 2);
}

static wgt_var checkpoint_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_checkpoint_input *input = &attr_of(info->y)->inputs[which];
    if (input->starts[1] < 0)
        return WGI_NONE;
    const bool had_all = info->memo.tape && attr_of(info->memo)->closure->f == wgi_all_gradients;
    const bool all = had_all || input->starts[0] < 0;
    if (!info->memo.tape || all != had_all)
        info->memo = record_gradients(info, g, all);
    if (!wgi_ok(g.tape) || input->is_unreached)
        return wgi_ok(g.tape) ? WGI_NONE : wgi_failed(g.tape);
    const wgi_tensor like = wgi_value(wgi_input(info, which));
    wgt_var part =
        wgt_slice(info->memo, 0, input->starts[all], input->starts[all] + input->size, 1);
    if (g.tape->sweep.spares) /* so that an eager sweep can give the rest back */
        part = wgi_dense_copy(part);
    return wgi_converted(wgi_reshaped(part, like.shape), like.type);
}

/* The function is about to be called long after its first run, so first this checks on the inner
 * tape that it still gives the same result. */
static wgt_var expand(const wgi_node_info *info, wgt_var *inputs) {
    const wgi_checkpoint_attr *of = info->attr;
    const wgi_tensor value = wgi_value(info->y);
    wgt_tape *tape = info->y.tape, *copy = inputs[0].tape, *inner = wgi_inner_tape(tape);
    const wgt_var *given = wgi_list_inputs(info, 0);
    const wgt_var *borrowed = given ? borrow_all(inner, given, of->closure->passed) : NULL;
    const uint32_t pinned = wgi_pin(tape);
    if (borrowed && !of->state)
        wgi_check_rerun(&value, wgi_replay(of->closure, NULL, inner, borrowed));
    fail_outside(copy, tape);
    fail_outside(copy, inner);
    for (size_t i = 0; i < of->closure->passed; i++)
        inputs[i] = wgi_record_barrier(inputs[i], (uintptr_t)of->closure);
    const wgt_var y =
        wgi_ok(copy) ? wgi_replay(of->closure, of->state, copy, inputs) : wgi_failed(copy);
    tape->pinned = pinned;
    return wgi_check_rerun(&value, y) ? y : wgi_failed(copy);
}

static const wgi_op checkpoint_op = {"checkpoint", WGI_KERNEL_stored, checkpoint_rule,
                                     .ignores = ignores, .expand = expand};

/* ---- On an ordinary tape ---- */

/* The inputs of the node, in the order that closure.h gives, or NULL. */
static wgt_var *list_inputs(wgi_closure *closure, const wgt_var *given, const wgt_var *borrowed,
                            wgt_var result) {
    wgt_tape *tape = given[0].tape;
    const size_t whole = wgi_first_piece(closure);
    wgt_var *inside = wgi_take(tape, &tape->values, whole * sizeof *inside);
    if (!inside)
        return NULL;
    for (size_t i = 0; i < whole; i++)
        inside[i] = i < closure->given    ? borrowed[i]
                    : i < closure->passed ? WGI_NONE
                                          : closure->captures[i - closure->passed].leaf;
    wgt_var *in = wgi_find_pieces(closure, inside, result)
                      ? wgi_take(tape, &tape->values, (whole + closure->piece_count) * sizeof *in)
                      : NULL;
    if (!in)
        return NULL;
    memcpy(in, given, closure->given * sizeof *in);
    for (size_t i = 0, start = closure->given; i < closure->capture_count && wgi_ok(tape); i++) {
        const wgt_var leaf = in[closure->passed + i] =
            wgi_param(tape, closure->captures[i].parameter);
        if (closure->captures[i].accumulates && wgi_ok(tape))
            in[start++] = wgi_next_value(leaf);
    }
    for (size_t i = 0; i < closure->piece_count && wgi_ok(tape); i++)
        in[whole + i] = wgi_record_piece(&closure->pieces[i], in);
    return wgi_ok(tape) ? in : NULL;
}

static wgi_checkpoint_input *describe_inputs(const wgi_closure *closure, const wgt_var *in,
                                             size_t count) {
    wgi_checkpoint_input *inputs = wgi_take(in->tape, &in->tape->values, count * sizeof *inputs);
    if (!inputs)
        return NULL;
    memset(inputs, 0, count * sizeof *inputs);
    for (size_t i = 0; i < closure->piece_count; i++)
        inputs[closure->pieces[i].input].is_unreached = true;
    int64_t next[2] = {0, 0};
    for (size_t i = 0; i < count; i++) {
        const bool wanted[] = {wgi_node_of(in[i])->flags & WGI_TAKES_GRADIENT,
                               wgi_is_float(wgi_value(in[i]).type)};
        inputs[i].size = (int64_t)wgt_size(in[i]);
        for (int all = 0; all < 2; all++) {
            inputs[i].starts[all] = wanted[all] && !inputs[i].is_unreached ? next[all] : -1;
            next[all] += inputs[i].starts[all] < 0 ? 0 : inputs[i].size;
        }
    }
    return inputs;
}

/* A node for one value of the inner tape. */
static wgt_var record(const wgi_closure *closure, const wgi_capture *state, const wgt_var *in,
                      wgt_var value) {
    const size_t count = wgi_first_piece(closure) + closure->piece_count;
    const wgi_checkpoint_attr attr = {wgi_value(value), closure, state,
                                      describe_inputs(closure, in, count)};
    const wgt_var y =
        wgi_record(&(wgi_node_spec){&checkpoint_op, in, count, attr.result.type, attr.result.shape,
                                    &attr, .attr_size = sizeof attr});
    wgi_set_after_pole(y, wgi_is_after_pole(value));
    if (state && wgi_ok(y.tape)) {
        const unsigned own = WGI_TAKES_GRADIENT | WGI_TRAINS;
        wgi_node_of(y)->flags =
            (uint16_t)((wgi_node_of(y)->flags & ~own) | (wgi_node_of(value)->flags & own));
    }
    return y;
}

static wgt_var record_all(const wgi_closure *closure, const wgt_var *in, wgt_var result) {
    const wgt_var y = record(closure, NULL, in, result);
    for (size_t i = 0; i < closure->capture_count && wgi_ok(y.tape); i++) {
        const wgi_capture *state = &closure->captures[i];
        if (state->assigned.tape)
            wgi_assign(in[closure->passed + i], record(closure, state, in, state->assigned),
                       state->accumulates);
    }
    return wgi_ok(y.tape) ? y : wgi_failed(y.tape);
}

static bool check_result(wgt_tape *tape, wgt_var *result) {
    if (result->tape != tape)
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "checkpoint: the function must get every value through its inputs or from "
                 "wgt_param, and record on the tape that it is given");
    return wgi_ok(tape) && wgi_check_operands("checkpoint", result, 1);
}

static wgt_var run_inside(wgt_function f, void *user, const wgt_var *given, size_t count) {
    wgt_tape *tape = given[0].tape;
    wgi_closure *closure = wgi_take(tape, &tape->values, sizeof *closure);
    if (!closure || wgt_evaluate(given, count))
        return wgi_failed(tape);
    *closure = (wgi_closure){f, user, count, .passed = count};
    wgt_tape *inner = wgi_inner_tape(tape);
    const wgt_var *borrowed = borrow_all(inner, given, count);
    const uint32_t pinned = wgi_pin(tape);
    wgt_var result = borrowed ? f(user, inner, borrowed) : wgi_failed(inner);
    tape->pinned = pinned;
    if (!borrowed || !check_result(inner, &result)) {
        fail_outside(tape, inner);
        return wgi_failed(tape);
    }
    const wgt_var *in = wgi_ok(tape) && wgi_find_captures(closure, inner)
                            ? list_inputs(closure, given, borrowed, result)
                            : NULL;
    return in ? record_all(closure, in, result) : wgi_failed(tape);
}

/* ---- On a deferred tape ---- */

static wgt_var run_marked(wgt_function f, void *user, const wgt_var *given) {
    wgt_tape *tape = given[0].tape;
    const uint32_t outermost = tape->checkpoints.open;
    tape->checkpoints.open = outermost ? outermost : tape->count + 1;
    wgi_enter_function(tape);
    wgt_var result = f(user, tape, given);
    wgi_leave_function(tape);
    tape->checkpoints.open = outermost;
    if (!check_result(tape, &result))
        return wgi_failed(tape);
    const wgi_node *holder = wgi_node_at(tape, wgi_holder_of(tape, wgi_index(result)));
    if (!outermost && holder->flags & WGI_HAS_DETAILS)
        holder->details->is_result = true;
    return result;
}

wgt_var wgt_checkpoint(wgt_function f, void *user, const wgt_var *inputs, size_t count) {
    wgt_var failed, *in = wgi_check_list("checkpoint", inputs, count, &failed);
    wgt_tape *tape = failed.tape;
    if (!in)
        return failed;
    if (!f)
        return wgt_fail(tape, WGT_ERROR_ARGUMENT, "checkpoint: the function is NULL");
    if (!wgi_can_nest(tape, "checkpoint"))
        return failed;
    tape->checkpoints.any = true;
    return tape->deferral.always && wgi_may_defer(tape) ? run_marked(f, user, in)
                                                        : run_inside(f, user, in, count);
}
