/* wgt_scan: records a body once, and makes a loop of it. */
#include "ops/control/scan.h"

#include "core/base/options.h"
#include "core/tape/record_scan.h"
#include "core/tape/replay.h"
#include "ops/control/batch.h"
#include "ops/control/nesting.h"

#include <inttypes.h>
#include <math.h>

bool wgi_check_results(wgt_tape *tape, const char *what, wgt_var *values, size_t count) {
    for (size_t i = 0; i < count && wgi_ok(tape); i++)
        if (values[i].tape != tape)
            wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s[%zu] to a value of the tape that it is given",
                     what, i);
        else
            wgi_check_operands("a function's result", &values[i], 1);
    return wgi_ok(tape);
}

/* ---- The body ---- */

static void check_next_states(const wgt_var *before, const wgt_var *after, size_t count) {
    for (size_t i = 0; i < count && wgi_ok(before[i].tape); i++) {
        const wgi_tensor was = wgi_value(before[i]), now = wgi_value(after[i]);
        if (wgi_mismatch(&now, &was))
            wgt_fail(before[i].tape, wgi_mismatch(&now, &was),
                     "scan: state[%zu] is %s, but the body makes it %s", i,
                     wgi_tensor_text(&was).text, wgi_tensor_text(&now).text);
    }
}

static wgt_var as_flag(wgt_tape *tape, wgt_var stop) {
    if (!wgi_check_values("scan", tape, &stop, 1) || !wgi_check_operands("scan", &stop, 1))
        return wgi_failed(tape);
    if (wgt_size(stop) != 1)
        return wgt_fail(tape, WGT_ERROR_SHAPE, "scan: `stop` is %s, and not one element",
                        wgi_operand_text(stop).text);
    if (wgi_is_float(wgt_type_of(stop)))
        stop = wgt_not_equal(stop, wgi_number_like(stop, 0));
    return wgi_converted(wgi_reshaped(stop, WGT_SCALAR_SHAPE), WGT_INDEX);
}

/* `outputs` gets the next states, the ys, and the flag to stop by, if there is one. */
static void call_body(wgt_tape *tape, const wgi_loop_call *loop, wgt_var *arguments,
                      wgt_var *outputs) {
    const size_t states = loop->how.states;
    for (size_t i = 0; i < states; i++)
        outputs[i] = arguments[i] = wgi_add_placeholder(loop->state[i], false, WGI_TAKES_GRADIENT);
    for (size_t i = 0; i < loop->x_count; i++)
        arguments[states + i] = wgi_add_placeholder(loop->xs[i], true, 0);
    /* The body cannot rewind past a placeholder, and so cannot free the loop's own lists. */
    if (!states && !loop->x_count)
        wgi_add_placeholder(wgt_constant(tape, 0), false, 0);
    wgt_var no_x = WGI_NONE, no_y = WGI_NONE; /* for a body that uses more than the options name */
    wgt_scan_step step = {tape, outputs, loop->x_count ? arguments + states : &no_x,
                          loop->y_count ? outputs + states : &no_y, WGI_NONE};
    if (wgi_ok(tape))
        loop->body(loop->user, &step);
    if (no_y.tape)
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "scan: the body sets ys[0], but the option y_count is 0");
    if (wgi_check_results(tape, "scan: the body must set state", outputs, states) &&
        wgi_check_results(tape, "scan: the body must set ys", outputs + states, loop->y_count))
        check_next_states(arguments, outputs, states);
    if (step.stop.tape && wgi_ok(tape))
        outputs[states + loop->y_count] = as_flag(tape, step.stop);
}

/* ---- The loop ---- */

/* `results` gets the last states, the ys, the rows of the stop, and the number of steps. */
static void record_results(const wgi_loop_call *loop, wgt_var node, const uint32_t *outputs,
                           bool stops, wgt_var *results) {
    const size_t states = loop->how.states, count = states + loop->y_count;
    for (uint32_t i = 0; i < count + (stops && loop->stop_rows); i++)
        results[i] = wgi_record_result(node, i < states ? (wgi_result_attr){WGI_LAST_STATE, i}
                                                        : (wgi_result_attr){WGI_ROWS, outputs[i]});
    /* Even a loop with no other result must run, for its guards. */
    if (loop->steps_taken || !count)
        results[count + 1] = wgi_record_result(node, (wgi_result_attr){.kind = WGI_STEPS_TAKEN});
    wgi_run_if_eager(results, count + 2);
}

static void hand_over(const wgi_loop_call *loop, const wgi_closed_subgraph *closed,
                      const wgt_var *results) {
    const size_t states = loop->how.states, count = states + loop->y_count;
    for (size_t i = 0; i < count; i++)
        *(i < states ? &loop->state[i] : &loop->ys[i - states]) =
            wgi_as_one_op("scan", closed->inputs, closed->graph.input_count, results[i]);
    if (loop->stop_rows)
        *loop->stop_rows = results[count];
    if (loop->steps_taken)
        *loop->steps_taken =
            wgi_as_one_op("scan", closed->inputs, closed->graph.input_count, results[count + 1]);
}

bool wgi_run_loop(wgt_tape *tape, const wgi_loop_call *loop) {
    const size_t states = loop->how.states, count = states + loop->y_count;
    wgt_var *arguments = wgi_new_list(tape, states + loop->x_count),
            *outputs = wgi_new_list(tape, count + 1), *results = wgi_new_list(tape, count + 2);
    if (!results)
        return false;
    const wgi_opening opening = wgi_open_subgraph(tape);
    call_body(tape, loop, arguments, outputs);
    const bool stops = outputs[count].tape != NULL;
    const wgi_subgraph_ends ends = {"scan",        arguments,
                                    outputs,       states + loop->x_count,
                                    count + stops, .kept_arguments = states};
    wgi_closed_subgraph closed;
    if (!wgi_close_subgraph(&opening, &ends, &closed))
        return false;
    for (size_t i = 0; i < states + loop->x_count; i++)
        wgi_give_argument(&closed, i, i < states ? loop->state[i] : loop->xs[i - states]);
    wgi_closed_loop whole = {loop->how, &closed, loop->x_count,
                             stops ? &closed.outputs[count] : NULL, loop->steps};
    whole.how.must_stop &= stops;
    if (!whole.steps.tape)
        whole.steps =
            wgt_tensor(tape, WGT_INDEX, WGT_SCALAR_SHAPE, &loop->how.length, WGT_CONSTANT);
    record_results(loop, wgi_record_loop(&whole), closed.outputs, stops, results);
    if (wgi_ok(tape))
        hand_over(loop, &closed, results);
    return wgi_ok(tape);
}

/* ---- Saving memory ----
 * The steps are cut into about sqrt(n) segments of sqrt(n). The gradient of the loop over segments
 * keeps the state at the start of each, and runs a segment again to get what lies inside. */

typedef struct segments {
    const wgi_loop_call *whole;
    int64_t length;
} segments;

/* The last state is the number of steps that are left. */
static void run_segment(void *user, wgt_scan_step *step) {
    const segments *cut = user;
    wgt_var *left = &step->state[cut->whole->how.states], taken, stops;
    wgi_loop_call inner = *cut->whole;
    inner.how.length = cut->length, inner.how.must_stop = false;
    inner.steps = wgt_min(*left, wgi_number_like(*left, (double)cut->length));
    inner.state = step->state, inner.xs = step->xs, inner.ys = step->ys;
    inner.steps_taken = &taken, inner.stop_rows = &stops;
    if (!wgi_run_loop(step->tape, &inner))
        return;
    *left = wgt_sub(*left, taken);
    if (stops.tape)
        step->stop = wgt_sum(wgt_cast(stops, WGT_FLOAT64), WGT_ALL_AXES);
}

/* [n, ...] -> [segments, length, ...] */
static wgt_var cut_rows(wgt_var x, int64_t count, int64_t length) {
    wgt_shape shape = wgt_shape_of(x);
    if (shape.rank == WGT_MAX_RANK)
        return wgt_fail(x.tape, WGT_ERROR_SHAPE, "scan: save_memory needs xs of at most %d axes",
                        WGT_MAX_RANK - 1);
    if (shape.size[0] < count * length)
        x = wgt_pad(x, 0, 0, count * length - shape.size[0], 0);
    shape.size[0] = length;
    return wgt_reshape(x, wgi_with_first_axis(count, shape));
}

static wgt_var join_rows(wgt_var y, int64_t rows) {
    wgt_shape shape = wgt_shape_of(y);
    shape.size[1] *= shape.size[0];
    memmove(shape.size, shape.size + 1, (size_t)--shape.rank * sizeof *shape.size);
    return wgt_slice(wgt_reshape(y, shape), 0, 0, rows, 1);
}

static void run_in_segments(wgt_tape *tape, const wgi_loop_call *whole) {
    const int64_t steps = whole->how.length;
    segments cut = {whole, (int64_t)ceil(sqrt((double)steps))};
    const size_t states = whole->how.states;
    wgt_var *state = wgi_new_list(tape, states + 1), *xs = wgi_new_list(tape, whole->x_count);
    if (!xs)
        return;
    wgi_loop_call outer = {run_segment,    &cut,      whole->how,
                           WGI_NONE,       state,     xs,
                           whole->x_count, whole->ys, .y_count = whole->y_count};
    outer.how.states++, outer.how.length = (steps + cut.length - 1) / cut.length;
    for (size_t i = 0; i < states; i++)
        state[i] = whole->state[i];
    const wgt_var all = state[states] =
        wgt_tensor(tape, WGT_INDEX, WGT_SCALAR_SHAPE, &steps, WGT_CONSTANT);
    for (size_t i = 0; i < whole->x_count; i++)
        xs[i] = cut_rows(whole->xs[i], outer.how.length, cut.length);
    wgi_enter_function(tape); /* two loops take the stack of two levels */
    wgi_run_loop(tape, &outer);
    wgi_leave_function(tape);
    if (!wgi_ok(tape))
        return;
    for (size_t i = 0; i < states; i++)
        whole->state[i] = state[i];
    for (size_t i = 0; i < whole->y_count; i++)
        whole->ys[i] = join_rows(whole->ys[i], steps);
    if (whole->steps_taken)
        *whole->steps_taken = wgt_sub(all, state[states]);
}

/* ---- The public call ---- */

/* A checked copy, or NULL. */
static wgt_var *check_values(wgt_tape *tape, const wgt_var *values, size_t count) {
    wgt_var *copy =
        wgi_check_values("scan", tape, values, count) ? wgi_new_list(tape, count) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = values[i], wgi_check_operands("scan", &copy[i], 1);
    return wgi_ok(tape) ? copy : NULL;
}

static bool check_loop(wgt_tape *tape, const wgi_loop_call *loop) {
    const int64_t steps = loop->how.length;
    if (!loop->body || (!loop->ys && loop->y_count))
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "scan: the body or the ys are NULL");
    if (steps < 0 || steps > WGI_MOST_STEPS)
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "scan: %" PRId64 " is not a number of steps from 0 to 2^53 - 1", steps);
    for (size_t i = 0; i < loop->x_count && wgi_ok(tape); i++)
        if (!wgi_value(loop->xs[i]).shape.rank || wgi_value(loop->xs[i]).shape.size[0] != steps)
            wgt_fail(tape, WGT_ERROR_SHAPE,
                     "scan: xs[%zu] is %s, but needs a row for each of the %" PRId64 " steps", i,
                     wgi_operand_text(loop->xs[i]).text, steps);
    return wgi_can_nest(tape, "scan");
}

wgt_status wgt_scan(wgt_tape *tape, wgt_scan_body body, void *user, int64_t steps, wgt_var *state,
                    size_t count, const wgt_scan_options *options) {
    wgt_scan_options known;
    wgi_error fault = {0};
    if (wgi_read_sized(&known, sizeof known, options, &fault))
        wgt_fail(tape, fault.status, "%s", fault.text);
    const wgi_scan how = {.states = count,
                          .length = steps,
                          .must_stop = !known.may_run_out,
                          .checks_finite = tape && tape->check_finite};
    wgt_var *first = check_values(tape, state, count),
            *xs = check_values(tape, known.xs, known.x_count);
    const wgi_loop_call loop = {
        body, user,          how,      WGI_NONE,      first,
        xs,   known.x_count, known.ys, known.y_count, .steps_taken = known.steps_taken};
    if (first && xs && check_loop(tape, &loop)) {
        wgi_enter_function(tape);
        if (known.save_memory && steps > 3)
            run_in_segments(tape, &loop);
        else
            wgi_run_loop(tape, &loop);
        wgi_leave_function(tape);
    }
    for (size_t i = 0; state && i < count; i++)
        state[i] = first && wgi_ok(tape) ? first[i] : wgi_failed(tape);
    for (size_t i = 0; known.ys && i < known.y_count && !wgi_ok(tape); i++)
        known.ys[i] = wgi_failed(tape);
    if (known.steps_taken && !wgi_ok(tape))
        *known.steps_taken = wgi_failed(tape);
    return wgt_tape_status(tape);
}
