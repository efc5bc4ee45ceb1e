/* Wraps a loop's body in a mask. A loop that stops gets two more states, for which samples are
 * still running and how many steps each has taken. One with a count for each sample gets the
 * numbers of its steps as one more sequence. */
#include "ops/control/masked_loop.h"

enum { RUNNING, TAKEN, MORE_STATES };

/* Whether the op's rule keeps an absent gradient absent, even beside a NaN that an ended sample has
 * computed. A matrix product's does not, and those of fused and custom ops may not. */
static bool keeps_samples_apart(const wgi_op *op) {
    return op->kind == WGI_ELEMENTWISE || op->kind == WGI_CAST || op->kind == WGI_VIEW ||
           op->kernel == WGI_KERNEL_concat || op->kernel == WGI_KERNEL_assemble ||
           op->kernel == WGI_KERNEL_reduce || op->kernel == WGI_KERNEL_softmax ||
           op->kernel == WGI_KERNEL_product;
}

static bool can_be_masked(const wgi_subgraph_node *node) {
    return wgi_is_float(node->layout->type) && node->layout->shape.rank < WGT_MAX_RANK - 1;
}

bool wgi_can_mask(const wgi_scan *scan, const wgi_subgraph_node *nodes, const uint32_t *results,
                  size_t result_count) {
    const wgi_subgraph *body = &scan->body;
    bool can = !body->can_fail && !body->has_guard && !scan->checks_finite;
    for (uint32_t k = body->input_count; k < body->count; k++)
        can = can && keeps_samples_apart(body->nodes[k].op);
    for (size_t i = 0; i < scan->states; i++)
        can = can && can_be_masked(&body->nodes[i]);
    for (size_t i = 0; i < result_count; i++) {
        const wgi_result_attr *what = nodes[results[i]].attr;
        can = can && (what->kind != WGI_ROWS || can_be_masked(&body->nodes[what->which]));
    }
    return can;
}

typedef struct masked_loop {
    const wgi_loop_call *inner;
    wgt_var counts;  /* in float64, or WGI_NONE if the loop stops */
    wgt_var *before; /* room for the states */
} masked_loop;

static wgt_var where_running(wgt_var running, wgt_var x, wgt_var otherwise) {
    wgt_shape shape = wgt_shape_of(x);
    for (int axis = 1; axis < shape.rank; axis++)
        shape.size[axis] = 1;
    return wgt_where(wgi_reshaped(running, shape), x, otherwise);
}

static void take_masked_step(void *user, wgt_scan_step *step) {
    const masked_loop *loop = user;
    const wgi_loop_call *inner = loop->inner;
    wgt_var *more = step->state + inner->how.states;
    const wgt_var running =
        loop->counts.tape ? wgt_less(step->xs[inner->x_count], loop->counts) : more[RUNNING];
    memcpy(loop->before, step->state, inner->how.states * sizeof *loop->before);
    inner->body(inner->user, step);
    for (size_t i = 0; i < inner->how.states && wgi_ok(step->tape); i++)
        step->state[i] = where_running(running, step->state[i], loop->before[i]);
    for (size_t i = 0; i < inner->y_count && wgi_ok(step->tape); i++)
        step->ys[i] =
            where_running(running, step->ys[i],
                          wgi_number_like(step->ys[i], inner->how.is_gradient ? WGI_ABSENT : 0));
    if (loop->counts.tape || !wgi_ok(step->tape))
        return;
    const wgt_var zero = wgi_number_like(running, 0);
    more[TAKEN] = wgt_add(more[TAKEN], running);
    more[RUNNING] = wgt_mul(running, wgt_equal(wgt_cast(step->stop, WGT_FLOAT64), zero));
    step->stop = wgt_equal(wgt_sum(more[RUNNING], WGT_ALL_AXES), zero);
}

bool wgi_run_masked_loop(wgt_tape *tape, const wgi_loop_call *loop, int64_t size) {
    const size_t states = loop->how.states;
    wgt_var *state = wgi_new_list(tape, states + MORE_STATES),
            *xs = wgi_new_list(tape, loop->x_count + 1);
    masked_loop masked = {loop, WGI_NONE, wgi_new_list(tape, states)};
    if (!masked.before)
        return false;
    memcpy(state, loop->state, states * sizeof *state);
    memcpy(xs, loop->xs, loop->x_count * sizeof *xs);
    wgi_loop_call outer = *loop;
    outer.body = take_masked_step, outer.user = &masked, outer.state = state, outer.xs = xs;
    outer.steps_taken = NULL;
    if (wgi_value(loop->steps).shape.rank) {
        masked.counts = wgt_cast(loop->steps, WGT_FLOAT64);
        outer.steps = wgt_cast(wgt_max_over(masked.counts, WGT_ALL_AXES), WGT_INDEX);
        xs[outer.x_count++] = wgt_arange(tape, WGT_FLOAT64, loop->how.length);
    } else {
        state[states + RUNNING] = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(size), 1);
        state[states + TAKEN] = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(size), 0);
        outer.how.states += MORE_STATES;
    }
    if (!wgi_ok(tape) || !wgi_run_loop(tape, &outer))
        return false;
    memcpy(loop->state, state, states * sizeof *state);
    *loop->steps_taken =
        masked.counts.tape ? loop->steps : wgt_cast(state[states + TAKEN], WGT_INDEX);
    return wgi_ok(tape);
}
