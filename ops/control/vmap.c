/* wgt_vmap records its function once, for one sample, and then records each of those ops again for
 * the whole batch: see batching.h. */
#include "ops/control/vmap.h"

#include "ops/control/batch.h"
#include "ops/control/batching.h"
#include "ops/control/nesting.h"
#include "ops/control/scan.h"

#include <inttypes.h>

typedef struct function {
    size_t x_count, y_count;
    wgi_closed_subgraph closed;
} function;

static bool record_once(function *once, wgt_vmap_function f, void *user, const wgt_var *xs) {
    wgt_tape *tape = xs[0].tape;
    wgt_var *samples = wgi_new_list(tape, once->x_count), *ys = wgi_new_list(tape, once->y_count);
    if (!ys)
        return false;
    const wgi_opening opening = wgi_open_subgraph(tape);
    for (size_t i = 0; i < once->x_count; i++)
        samples[i] = wgi_add_placeholder(xs[i], true, 0);
    if (wgi_can_nest(tape, "vmap")) {
        wgi_enter_function(tape);
        f(user, tape, samples, ys);
        wgi_leave_function(tape);
    }
    wgi_check_results(tape, "vmap: the function must set ys", ys, once->y_count);
    const wgi_subgraph_ends ends = {"vmap", samples, ys, once->x_count,
                                    .output_count = once->y_count};
    return wgi_close_subgraph(&opening, &ends, &once->closed);
}

static void apply(const function *once, const wgt_var *xs, wgt_var *ys) {
    const wgi_closed_subgraph *closed = &once->closed;
    wgi_batch all;
    if (!wgi_start_batch(&all, xs[0].tape, wgt_shape_of(xs[0]).size[0], &closed->graph))
        return;
    memcpy(all.values, closed->inputs, closed->graph.input_count * sizeof *all.values);
    for (size_t i = 0; i < once->x_count; i++)
        if (closed->arguments[i] != WGI_NOT_USED)
            all.values[closed->arguments[i]] = xs[i], all.is_batched[closed->arguments[i]] = true;
    wgi_record_batch(&all);
    for (size_t i = 0; i < once->y_count && wgi_ok(all.tape); i++)
        if (closed->graph.nodes[closed->outputs[i]].layout->shape.rank == WGT_MAX_RANK)
            wgt_fail(all.tape, WGT_ERROR_SHAPE, "vmap: ys[%zu] would have more than %d axes", i,
                     WGT_MAX_RANK);
        else
            ys[i] = wgi_batched_value(&all, closed->outputs[i]);
}

static bool check_samples(const wgt_var *xs, size_t count) {
    for (size_t i = 0; i < count && wgi_ok(xs[0].tape); i++) {
        const wgt_shape shape = wgi_value(xs[i]).shape;
        if (!shape.rank)
            wgt_fail(xs[0].tape, WGT_ERROR_SHAPE,
                     "vmap: xs[%zu] has no axis of samples; the function can use it as it is", i);
        else if (shape.size[0] != wgi_value(xs[0]).shape.size[0])
            wgt_fail(xs[0].tape, WGT_ERROR_SHAPE,
                     "vmap: xs[0] is %s, but xs[%zu] has %" PRId64 " samples",
                     wgi_operand_text(xs[0]).text, i, shape.size[0]);
    }
    return wgi_ok(xs[0].tape);
}

wgt_status wgt_vmap(wgt_vmap_function f, void *user, const wgt_var *xs, size_t x_count, wgt_var *ys,
                    size_t y_count) {
    wgt_var failed, *in = wgi_check_list("vmap", xs, x_count, &failed);
    function once = {x_count, .y_count = y_count};
    if (!f || (!ys && y_count))
        wgt_fail(failed.tape, WGT_ERROR_ARGUMENT, "vmap: the function or the ys are NULL");
    else if (in && check_samples(in, x_count) && record_once(&once, f, user, in))
        apply(&once, in, ys);
    for (size_t i = 0; ys && i < y_count && !wgi_ok(failed.tape); i++)
        ys[i] = failed;
    return xs && x_count ? wgt_tape_status(failed.tape) : WGT_ERROR_ARGUMENT;
}

/* ---- Part of the batch at a time ---- */

static void apply_to_part(void *user, wgt_scan_step *step) { apply(user, step->xs, step->ys); }

/* How many samples to take at once, so that their inner values need about as much memory as the
 * result. To cut the batch means to compile a loop, which takes memory too, for each op. */
static size_t affordable_samples(const function *once, size_t count) {
    enum { PLAN_BYTES_AN_OP = 4 << 10, LEAST_BYTES = 4 << 20 };
    const wgi_subgraph *graph = &once->closed.graph;
    double each = 1;
    for (uint32_t k = graph->input_count; k < graph->count; k++)
        each +=
            graph->nodes[k].op->kind == WGI_VIEW ? 0 : (double)wgi_bytes(graph->nodes[k].layout);
    const double result =
        (double)count * (double)wgi_bytes(graph->nodes[once->closed.outputs[0]].layout);
    const double most = LEAST_BYTES + result + (double)graph->count * PLAN_BYTES_AN_OP;
    return each * (double)count <= 3 * most ? count : wgi_max((size_t)(most / each), 1);
}

wgt_var wgi_tabulate(wgt_tape *tape, wgt_vmap_function f, void *user, int64_t count) {
    wgt_var numbers = wgt_arange(tape, WGT_FLOAT64, count), y = wgi_failed(tape);
    function once = {1, .y_count = 1};
    if (!wgi_ok(tape) || !record_once(&once, f, user, &numbers))
        return y;
    const size_t parts = wgi_divide_up((size_t)count, affordable_samples(&once, (size_t)count));
    const int64_t each = (int64_t)wgi_divide_up((size_t)count, parts);
    if (parts == 1) {
        apply(&once, &numbers, &y);
        return y;
    }
    numbers = wgt_pad(numbers, 0, 0, (int64_t)parts * each - count, 0);
    numbers = wgt_reshape(numbers, WGT_SHAPE((int64_t)parts, each));
    wgi_run_loop(tape, &(wgi_loop_call){apply_to_part,
                                        &once,
                                        {.length = (int64_t)parts},
                                        .xs = &numbers,
                                        .x_count = 1,
                                        .ys = &y,
                                        .y_count = 1});
    const wgt_shape shape = wgi_with_first_axis(
        (int64_t)parts * each, once.closed.graph.nodes[once.closed.outputs[0]].layout->shape);
    return wgt_slice(wgt_reshape(y, shape), 0, 0, count, 1);
}
