#include "tests/support/random_loop.h"

enum { STEPS = 5, SAMPLES = 3, NUMBER = 0, VECTOR, CLOCK, STATES };

random_loop random_loop_of(uint64_t seed, loop_form form, bool for_export) {
    const random_graph body = {seed, 3, WGT_FLOAT64, 3, .scalars_only = seed % 5 == 0, for_export};
    return (random_loop){body, .form = form};
}

static bool stops(const random_loop *loop) { return loop->body.seed % 3 == 1; }

/* x times a few different numbers, along a new first axis. */
static wgt_var variations(wgt_var x, int64_t count) {
    wgt_var rows[STEPS];
    for (int64_t i = 0; i < count; i++)
        rows[i] = wgt_scale(x, 1 - 0.17 * (double)i);
    return wgt_stack(rows, (size_t)count, 0);
}

static wgt_var weighted_sum(wgt_var x) {
    const wgt_var weights =
        seeded_leaf(x.tape, WGT_FLOAT64, wgt_shape_of(x), 7, 0.5, 1.5, WGT_CONSTANT);
    return wgt_sum(wgt_mul(wgt_sin(x), weights), WGT_ALL_AXES);
}

/* ---- A loop ---- */

typedef struct closure {
    const random_loop *loop;
    const wgt_var *leaves;
} closure;

/* It stops after 3 steps or 4, by the sign of a leaf. */
static void take_step(void *user, wgt_scan_step *step) {
    const closure *of = user;
    wgt_var *state = step->state;
    const wgt_var in[] = {state[NUMBER], state[VECTOR], step->xs[0], of->leaves[3]};
    state[NUMBER] = random_graph_record((void *)&of->loop->body, step->tape, in);
    step->ys[0] = wgt_mul(state[VECTOR], state[NUMBER]);
    state[VECTOR] = wgt_tanh(wgt_add(state[VECTOR], state[NUMBER]));
    state[CLOCK] = wgt_add(state[CLOCK], wgt_constant(step->tape, 1));
    const wgt_var extra = wgt_greater(of->leaves[0], wgt_constant(step->tape, 0));
    if (stops(of->loop))
        step->stop = wgt_greater(wgt_sub(state[CLOCK], extra), wgt_constant(step->tape, 2));
}

static wgt_var step_by_step(closure *of, wgt_var *state, wgt_var xs) {
    wgt_var rows[STEPS];
    bool has_stopped = false;
    for (int t = 0; t < STEPS; t++) {
        wgt_scan_step step = {xs.tape, state, (wgt_var[]){wgt_select(xs, 0, t)}, .ys = &rows[t]};
        if (has_stopped)
            rows[t] = wgt_full(xs.tape, WGT_FLOAT64, wgt_shape_of(rows[0]), 0);
        else
            take_step(of, &step);
        has_stopped = has_stopped || (step.stop.tape && wgt_peek(step.stop) != 0);
    }
    return wgt_stack(rows, STEPS, 0);
}

static wgt_var run_loop(const random_loop *loop, wgt_tape *tape, const wgt_var *leaves) {
    closure of = {loop, leaves};
    wgt_var state[STATES] = {leaves[0], leaves[1], wgt_constant(tape, 0)};
    wgt_var xs = variations(leaves[2], STEPS), ys;
    const wgt_scan_options options = {
        sizeof options, &xs, 1, &ys, 1, .save_memory = loop->body.seed % 4 == 2};
    if (loop->is_unrolled)
        ys = step_by_step(&of, state, xs);
    else
        wgt_scan(tape, take_step, &of, STEPS, state, STATES, &options);
    return wgt_add(wgt_add(weighted_sum(ys), weighted_sum(state[VECTOR])), state[NUMBER]);
}

/* ---- A batch ---- */

/* Leaves 0 and 1, or 1 and 2, or 2 and 3 differ between the samples. */
static size_t first_batched(const random_loop *loop) { return loop->body.seed / 3 % 3; }

static void of_one_sample(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    const closure *of = user;
    wgt_var in[GRAPH_LEAVES];
    memcpy(in, of->leaves, sizeof in);
    memcpy(in + first_batched(of->loop), xs, 2 * sizeof *xs);
    ys[0] = of->loop->form == AS_VMAP ? random_graph_record((void *)&of->loop->body, tape, in)
                                      : run_loop(of->loop, tape, in);
}

static wgt_var run_batch(const random_loop *loop, wgt_tape *tape, const wgt_var *leaves) {
    closure of = {loop, leaves};
    const wgt_var *varied = leaves + first_batched(loop);
    wgt_var xs[] = {variations(varied[0], SAMPLES), variations(varied[1], SAMPLES)}, ys[SAMPLES];
    if (!loop->is_unrolled) {
        wgt_vmap(of_one_sample, &of, xs, 2, ys, 1);
        return weighted_sum(ys[0]);
    }
    for (int i = 0; i < SAMPLES; i++)
        of_one_sample(&of, tape, (wgt_var[]){wgt_select(xs[0], 0, i), wgt_select(xs[1], 0, i)},
                      &ys[i]);
    return weighted_sum(wgt_stack(ys, SAMPLES, 0));
}

static wgt_var run_either(void *user, wgt_tape *tape, const wgt_var *leaves) {
    const random_loop *loop = user;
    return (loop->form == AS_SCAN ? run_loop : run_batch)(loop, tape, leaves);
}

wgt_var random_loop_record(random_loop loop, int order, wgt_tape *tape, const wgt_var *leaves) {
    return derivative_record(&(derivative){run_either, &loop, GRAPH_LEAVES, order}, tape, leaves);
}
