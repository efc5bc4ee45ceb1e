/* The calls that record a user's function. That function goes on with the script, so it may make
 * any call, also one that it must not, and leaves its placeholders behind for later ones. */
#include "tests/fuzz/world.h"

enum { DEEPEST = 3, MOST_STEPS = 17 };

typedef struct callback {
    world *w;
    size_t states, xs, ys;
} callback;

static void make_calls(world *w, const wgt_var *arguments, size_t count) {
    for (size_t i = 0; i < count; i++)
        keep(w, arguments[i]);
    w->depth++;
    for (size_t left = pick(w, 4); left > 0 && w->depth <= DEEPEST; left--)
        make_call(w);
    w->depth--;
}

/* Mostly a value that is shaped like x, and depends on it and on another. */
static wgt_var mixed_into(world *w, wgt_var x) {
    const size_t kind = pick(w, 4);
    const wgt_var other = value(w);
    if (kind >= 2)
        return kind == 2 ? x : other;
    return wgt_add(x, wgt_cast(wgt_sum(wgt_sin(other), WGT_ALL_AXES), wgt_type_of(x)));
}

static void take_step(void *user, wgt_scan_step *step) {
    const callback *call = user;
    world *w = call->w;
    for (size_t i = 0; i < call->xs; i++)
        keep(w, step->xs[i]);
    make_calls(w, step->state, call->states);
    for (size_t i = 0; i < call->states; i++)
        step->state[i] = mixed_into(w, step->state[i]);
    for (size_t i = 0; i < call->ys; i++)
        step->ys[i] = value(w);
    if (pick(w, 2))
        step->stop = wgt_greater(root(w), wgt_constant(step->tape, 0));
}

void run_loop(world *w) {
    wgt_var state[LISTED], xs[LISTED], ys[LISTED] = {{0}}, taken;
    callback call = {.w = w};
    call.states = values(w, state), call.xs = values(w, xs), call.ys = pick(w, LISTED + 1);
    const size_t flags = pick(w, 8);
    const wgt_scan_options options = {
        sizeof options,          xs, call.xs, ys, call.ys, &taken, .may_run_out = !(flags & 1),
        .save_memory = flags & 2};
    int64_t steps = call.xs && !(flags & 4) ? wgt_shape_of(xs[0]).size[0] : next_whole(&w->script);
    if (steps > MOST_STEPS && steps < INT64_C(1) << 53)
        steps = MOST_STEPS;
    const wgt_status status =
        wgt_scan(w->tape, take_step, &call, steps, state, call.states, &options);
    REQUIRE(status == wgt_tape_status(taken.tape));
    keep(w, taken);
    for (size_t i = 0; i < call.ys + call.states; i++)
        keep(w, i < call.ys ? ys[i] : state[i - call.ys]);
}

static void take_sample(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    const callback *call = user;
    (void)tape;
    make_calls(call->w, xs, call->xs);
    for (size_t i = 0; i < call->ys; i++)
        ys[i] = value(call->w);
}

void run_batch(world *w) {
    wgt_var xs[LISTED], ys[LISTED] = {{0}};
    callback call = {.w = w};
    call.xs = values(w, xs), call.ys = pick(w, LISTED + 1);
    wgt_vmap(take_sample, &call, xs, call.xs, ys, call.ys);
    for (size_t i = 0; i < call.ys; i++)
        keep(w, ys[i]);
}

static wgt_var take_guess(void *w, wgt_tape *tape, const wgt_var *x) {
    (void)tape;
    make_calls(w, x, 1);
    return mixed_into(w, *x);
}

/* Any number is a root to within infinity. */
void solve_equation(world *w) {
    const size_t kind = pick(w, 4);
    const wgt_var x = value(w), guess = value(w);
    const double number = next_number(&w->script);
    const wgt_root_options of_root = {sizeof of_root, number == 0 ? INFINITY : number, kind == 1};
    const wgt_cg_options of_solver = {sizeof of_solver, number, 5, kind == 3 ? &guess : NULL};
    if (wgt_size(x) <= MOST_STEPS)
        keep(w, kind < 2 ? wgt_root(take_guess, w, x, &of_root)
                         : wgt_conjugate_gradients(take_guess, w, x, &of_solver));
}
