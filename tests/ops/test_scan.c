/* wgt_scan on cases that can be worked by hand, its errors, and what it costs. */
#include <wengert_models.h>

#include "tests/support/support.h"

#define BODY(name, statements)                                                                     \
    static void name(void *user, wgt_scan_step *step) {                                            \
        wgt_tape *tape = step->tape;                                                               \
        wgt_var *s = step->state, *c = user;                                                       \
        (void)tape, (void)s, (void)c;                                                              \
        statements; /* NOLINT(bugprone-macro-parentheses) */                                       \
    }
#define OPTIONS(...) (&(wgt_scan_options){.size = sizeof(wgt_scan_options), __VA_ARGS__})

BODY(times_c, *s = wgt_mul(*s, *c))
BODY(horner, step->ys[0] = *s = wgt_add(wgt_mul(*s, *c), step->xs[0]))
BODY(halve, step->ys[0] = *s = wgt_mul(*s, *c); step->stop = wgt_less(*s, wgt_constant(tape, 1)))

static wgt_var after(wgt_scan_body body, wgt_var *captured, int64_t steps, wgt_var state) {
    wgt_scan(state.tape, body, captured, steps, &state, 1, NULL);
    return state;
}

static void a_power_has_all_its_derivatives(void **state) {
    wgt_tape *tape = *state;
    wgt_var c = wgt_scalar(tape, 2), y = after(times_c, &c, 5, wgt_constant(tape, 1));
    assert_values(wgt_jvp(y, &c, (wgt_var[]){wgt_constant(tape, 1)}, 1), 0, 80);
    const double want[] = {32, 80, 160, 240, 240, 120, 0};
    for (size_t order = 0; order < COUNT(want); order++) {
        assert_values(y, 0, want[order]);
        wgt_gradients(y, &c, 1, &y);
    }
}

static void a_captured_constant_has_a_derivative_too(void **state) {
    wgt_tape *tape = *state;
    wgt_var c = wgt_constant(tape, 2), slope;
    wgt_gradients(after(times_c, &c, 3, wgt_constant(tape, 1)), &c, 1, &slope);
    assert_values(slope, 0, 12);
}

static void rows_go_in_and_out(void **state) {
    wgt_tape *tape = *state;
    for (wgt_type type = WGT_FLOAT64; type <= WGT_INDEX; type++) {
        wgt_var c = TENSOR(tape, type, WGT_SCALAR_SHAPE, 10),
                s = wgt_full(tape, type, WGT_SCALAR_SHAPE, 0), ys;
        const wgt_var xs =
            wgt_slice(TENSOR(tape, type, WGT_SHAPE(3), 3, 2, 1), 0, INT64_MAX, INT64_MIN, -1);
        wgt_scan(tape, horner, &c, 3, &s, 1,
                 OPTIONS(.xs = &xs, .x_count = 1, .ys = &ys, .y_count = 1));
        assert_values(ys, 0, 1, 12, 123);
        assert_layout(s, type, WGT_SCALAR_SHAPE);
        if (type == WGT_INDEX)
            continue;
        wgt_backward(s);
        assert_values(wgt_grad(xs), 0, 100, 10, 1);
        assert_values(wgt_grad(c), 0, 22);
    }
}

static void no_steps_leave_the_state(void **state) {
    wgt_tape *tape = *state;
    wgt_var c = wgt_scalar(tape, 10), first = wgt_scalar(tape, 4), s = first, ys;
    const wgt_var xs = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(0), 0);
    wgt_scan(tape, horner, &c, 0, &s, 1, OPTIONS(.xs = &xs, .x_count = 1, .ys = &ys, .y_count = 1));
    assert_layout(ys, WGT_FLOAT64, WGT_SHAPE(0));
    wgt_backward(s);
    assert_values(s, 0, 4);
    assert_values(wgt_grad(first), 0, 1);
    assert_values(wgt_grad(c), 0, 0);
}

static void one_plan_stops_at_any_step(void **state) {
    wgt_tape *tape = *state;
    for (int saves = 0; saves < 2; saves++) {
        wgt_var x = wgt_scalar(tape, 3), c = wgt_constant(tape, 0.5), out[4] = {x};
        wgt_scan(
            tape, halve, &c, 7, out, 1,
            OPTIONS(.ys = &out[1], .y_count = 1, .steps_taken = &out[2], .save_memory = saves));
        wgt_gradients(out[0], &x, 1, &out[3]);
        wgt_plan *plan = wgt_compile(tape, &x, 1, out, 4, NULL);
        assert_values(out[1], 0, 1.5, 0.75, 0, 0, 0, 0, 0);
        for (int steps = 8; steps > 0; steps--) {
            const double start = ldexp(0.75, steps);
            double rows[7];
            wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, &start);
            assert_int_equal(wgt_plan_run(plan), steps > 7 ? WGT_ERROR_VALUE : WGT_OK);
            if (steps > 7)
                continue;
            wgt_plan_read(plan, 1, WGT_FLOAT64, rows, 7);
            assert_close(rows[6], steps == 7 ? 0.75 : 0, 0);
            assert_close(wgt_plan_item(plan, 2), steps, 0);
            assert_close(wgt_plan_item(plan, 3), ldexp(1, -steps), 0);
        }
        wgt_plan_free(plan);
        wgt_tape_reset(tape);
    }
}

static void running_out_is_an_error_unless_it_is_allowed(void **state) {
    wgt_tape *tape = *state;
    wgt_var c = wgt_constant(tape, 0.5), x = wgt_scalar(tape, 64), s = x, ys;
    FAILS(wgt_scan(tape, halve, &c, 2, &s, 1, OPTIONS(.ys = &ys, .y_count = 1)), VALUE,
          "has not stopped");
    assert_int_equal(s.id | ys.id, 0);
    s = x;
    wgt_scan(tape, halve, &c, 2, &s, 1, OPTIONS(.ys = &ys, .y_count = 1, .may_run_out = 1));
    assert_values(s, 0, 16);
}

/* ---- Errors ---- */

static wgt_var leaked;
BODY(reads, wgt_item(*s))
BODY(branches, wgt_branch(wgt_less(*s, *c)))
BODY(changes_shape, *s = wgt_reshape(*s, WGT_SHAPE(1)))
BODY(changes_type, *s = wgt_cast(*s, WGT_FLOAT32))
BODY(assigns, wgt_assign(*c, *s))
BODY(stops_widely, step->stop = wgt_broadcast(*s, WGT_SHAPE(2)))
BODY(resets, wgt_tape_reset(tape))
BODY(sweeps, wgt_backward(*s))
BODY(leaks, leaked = *s = wgt_exp(*s))
BODY(indexes, *s = wgt_gather(*c, 0, wgt_cast(*s, WGT_INDEX)))
BODY(reads_captured, *s = wgt_scale(*s, wgt_item(wgt_exp(*c))))
static void rewinds(void *user, wgt_scan_step *step) {
    wgt_rewind(step->tape, *(wgt_position *)user);
}

static void mistakes_are_named(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = wgt_store_new(NULL);
    wgt_var x = wgt_scalar(tape, 1), rows = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), 1, 2, 3), ys, s;
    wgt_store_add(store, "count", x, WGT_DATA);
    wgt_var count = wgt_param(tape, store, "count");
    REFUSED(after(reads, &x, 2, x), UNSUPPORTED, "recorded once");
    REFUSED(after(branches, &x, 2, x), UNSUPPORTED, "wgt_where");
    REFUSED(after(changes_shape, &x, 2, x), SHAPE,
            "state[0] is float64 [], but the body makes it float64 [1]");
    REFUSED(after(changes_type, &x, 2, x), TYPE, "makes it float32");
    REFUSED(after(assigns, &count, 2, x), UNSUPPORTED, "assigns to \"count\"");
    REFUSED(after(stops_widely, &x, 2, x), SHAPE, "not one element");
    REFUSED(after(resets, &x, 2, x), ARGUMENT, "reset");
    REFUSED(after(sweeps, &x, 2, x), ARGUMENT, "backward");
    REFUSED(after(times_c, &x, -1, x), ARGUMENT, "-1 is not a number of steps");
    REFUSED(after(indexes, &rows, 3, x), VALUE, "gather");
    REFUSED((after(leaks, &x, 2, x), wgt_neg(leaked)), STALE, "stale");
    wgt_position mark = wgt_mark(tape);
    FAILS((s = x, wgt_scan(tape, rewinds, &mark, 2, &s, 1, NULL)), ARGUMENT, "only its own nodes");
    FAILS((s = x, wgt_scan(tape, times_c, &x, 2, &s, 1, OPTIONS(.xs = &rows, .x_count = 1))), SHAPE,
          "each of the 2 steps");
    FAILS((s = x, wgt_scan(tape, times_c, &x, 2, &s, 1, OPTIONS(.ys = &ys, .y_count = 1))),
          ARGUMENT, "must set ys[0]");
    FAILS(wgt_compile(tape, &x, 1, (wgt_var[]){after(reads_captured, &x, 2, x)}, 1, NULL),
          UNSUPPORTED, "would freeze");
    assert_values(after(indexes, &rows, 2, x), 0, 3);
    wgt_store_free(store);
}

BODY(go_back, wgt_rewind(tape, *(wgt_position *)user))
BODY(do_nothing, (void)0)

static void a_loop_may_have_no_values_but_cannot_undo_itself(void **state) {
    wgt_tape *tape = *state;
    wgt_position before = wgt_mark(tape);
    FAILS(wgt_scan(tape, go_back, &before, 2, NULL, 0, NULL), ARGUMENT, "only its own nodes");
    wgt_var taken;
    wgt_scan(tape, do_nothing, NULL, 2, NULL, 0,
             &(wgt_scan_options){sizeof(wgt_scan_options), .steps_taken = &taken});
    assert_values(taken, 0, 2);
}

BODY(hides_a_nan, *s = wgt_where(wgt_greater(*s, *c), wgt_sqrt(*s), wgt_add(*s, *s)))

static void a_branch_not_taken_passes_no_nan(void **state) {
    wgt_tape *tape = *state;
    wgt_var zero = wgt_constant(tape, 0), x = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), -1, 0, 1);
    wgt_backward(wgt_sum(after(hides_a_nan, &zero, 2, x), WGT_ALL_AXES));
    assert_values(wgt_grad(x), 0, 4, 4, 0.25);
}

static void check_finite_looks_inside(void **state) {
    (void)state;
    wgt_tape *tape = wgt_tape_new(&(wgt_options){sizeof(wgt_options), .check_finite = 1});
    wgt_var zero = wgt_constant(tape, 0), x = wgt_scalar(tape, 16);
    wgt_backward(after(hides_a_nan, &zero, 2, x));
    assert_values(wgt_grad(x), 0, 1. / 32);
    REFUSED(after(hides_a_nan, &zero, 2, wgt_neg(x)), VALUE, "NaN");
    wgt_tape_free(tape);
}

static void a_commit_runs_a_loop_that_can_fail(void **state) {
    (void)state;
    wgt_tape *tape = wgt_tape_new(&(wgt_options){sizeof(wgt_options), .deferred = 1});
    wgt_var rows = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), 1, 2, 3);
    after(indexes, &rows, 3, wgt_scalar(tape, 1));
    assert_ok(tape);
    assert_int_equal(wgt_commit(tape), WGT_ERROR_VALUE);
    wgt_tape_free(tape);
}

/* ---- Parameters ---- */

static void dense_step(void *user, wgt_scan_step *step) {
    step->state[0] = wgt_tanh(wgt_nn_linear(user, "cell", step->state[0], 48, NULL));
}

static wgt_var three_steps(void *user, wgt_tape *tape, const wgt_var *x) {
    wgt_var h = *x;
    wgt_scan(tape, dense_step, user, 3, &h, 1, NULL);
    return wgt_sum(h, WGT_ALL_AXES);
}

static void layers_work_inside_also_in_a_checkpoint(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = wgt_store_new(NULL);
    wgt_nn nn = {sizeof nn, store, .training = 1};
    wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(2, 48), 1, -1, 1), got, want, h = x;
    const wgt_var y = three_steps(&nn, tape, &x), w = wgt_param(tape, store, "cell.weight");
    for (int t = 0; t < 3; t++)
        dense_step(&nn, &(wgt_scan_step){tape, .state = &h});
    wgt_gradients(wgt_sum(h, WGT_ALL_AXES), &w, 1, &want);
    wgt_gradients(y, &w, 1, &got);
    assert_alike(got, want, 1e-5);
    wgt_backward(y);
    assert_alike(wgt_grad(w), want, 1e-5);
    wgt_backward(wgt_checkpoint(three_steps, &nn, &x, 1));
    assert_alike(wgt_grad(w), want, 1e-5);
    wgt_store_set(store, "cell.weight", want);
    FAILS(wgt_backward(y), STALE, "cell.weight");
    wgt_store_free(store);
}

static void a_drawing_shows_one_node(void **state) {
    wgt_tape *tape = *state;
    wgt_var c = wgt_named(wgt_scalar(tape, 2), "c");
    wgt_backward(after(times_c, &c, 5, wgt_named(wgt_scalar(tape, 1), "x")));
    char text[2048] = "";
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    assert_int_equal(wgt_write_table(tape, stream), WGT_OK);
    (void)fclose(stream);
    assert_non_null(strstr(text, "scan(x, c)"));
    assert_null(strstr(text, "mul"));
}

static void a_drawing_takes_the_loop_of_a_gradient(void **state) {
    wgt_tape *tape = *state;
    wgt_var c = wgt_scalar(tape, 2), slope;
    wgt_gradients(after(times_c, &c, 5, wgt_scalar(tape, 1)), &c, 1, &slope);
    wgt_backward(slope);
    char text[8192] = "";
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    assert_int_equal(wgt_write_table(tape, stream), WGT_OK);
    (void)fclose(stream);
    assert_values(wgt_grad(c), 0, 160);
}

/* ---- Cost ---- */

BODY(diffuse, *s = wgt_sin(wgt_mul(*s, *c)))

typedef struct cost {
    size_t nodes, plan_bytes;
    double slope;
} cost;

static cost cost_of(int64_t steps, int64_t save_memory) {
    wgt_tape *tape = wgt_tape_new(&(wgt_options){sizeof(wgt_options), .deferred = 1});
    wgt_var c = wgt_scalar(tape, 1.5), s = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(128), 1), slope;
    wgt_scan(tape, diffuse, &c, steps, &s, 1, OPTIONS(.save_memory = save_memory));
    wgt_gradients(wgt_sum(s, WGT_ALL_AXES), &c, 1, &slope);
    wgt_plan *plan = wgt_compile(tape, &c, 1, &slope, 1, NULL);
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, &(double){1.5});
    assert_int_equal(wgt_plan_run(plan), WGT_OK);
    const cost found = {wgt_node_count(tape), wgt_plan_size(plan), wgt_plan_item(plan, 0)};
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    return found;
}

static void more_steps_take_no_more_nodes_and_can_take_little_memory(void **state) {
    (void)state;
    enum { STATE_BYTES = 128 * sizeof(double) };
    const cost few = cost_of(10, 0), many = cost_of(10000, 0), saving = cost_of(10000, 1);
    assert_int_equal(few.nodes, many.nodes);
    assert_in_range(many.plan_bytes, 10000 * STATE_BYTES, 10100 * STATE_BYTES);
    assert_in_range(saving.plan_bytes, 200 * STATE_BYTES, 300 * STATE_BYTES);
    assert_close(saving.slope, many.slope, 1e-12);
}

static void add_row(void *user, wgt_scan_step *step) {
    (void)user, step->state[0] = wgt_add(step->state[0], step->xs[0]);
}

static void give_row(void *user, wgt_scan_step *step) {
    (void)user, step->ys[0] = wgt_neg(step->state[0]);
}

static void a_forgotten_count_is_an_error(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), 10, 20, 30), y, one = wgt_scalar(tape, 1);
    const wgt_scan_options rows_in = {sizeof rows_in, .xs = &x},
                           rows_out = {sizeof rows_out, .ys = &y};
    FAILS(wgt_scan(tape, add_row, NULL, 3, (wgt_var[]){one}, 1, &rows_in), ARGUMENT, "never set");
    FAILS(wgt_scan(tape, add_row, NULL, 3, (wgt_var[]){one}, 1, NULL), ARGUMENT, "never set");
    FAILS(wgt_scan(tape, give_row, NULL, 3, (wgt_var[]){one}, 1, &rows_out), ARGUMENT,
          "y_count is 0");
    FAILS(wgt_scan(tape, give_row, NULL, 3, (wgt_var[]){one}, 1, NULL), ARGUMENT, "y_count is 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(a_power_has_all_its_derivatives),
        TAPE_TEST(a_captured_constant_has_a_derivative_too),
        TAPE_TEST(rows_go_in_and_out),
        TAPE_TEST(no_steps_leave_the_state),
        TAPE_TEST(one_plan_stops_at_any_step),
        TAPE_TEST(running_out_is_an_error_unless_it_is_allowed),
        TAPE_TEST(mistakes_are_named),
        TAPE_TEST(a_forgotten_count_is_an_error),
        TAPE_TEST(a_loop_may_have_no_values_but_cannot_undo_itself),
        TAPE_TEST(a_branch_not_taken_passes_no_nan),
        TAPE_TEST(check_finite_looks_inside),
        TAPE_TEST(a_commit_runs_a_loop_that_can_fail),
        TAPE_TEST(layers_work_inside_also_in_a_checkpoint),
        TAPE_TEST(a_drawing_shows_one_node),
        TAPE_TEST(a_drawing_takes_the_loop_of_a_gradient),
        TAPE_TEST(more_steps_take_no_more_nodes_and_can_take_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
