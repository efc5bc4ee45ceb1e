/* Exports and native plans of random loops and batches, against the unrolled loop on a tape. */
#include "tests/core/plan/export/loader.h"
#include "tests/support/random_loop.h"

/* Every form meets every order, and the seeds take in each kind of loop. */
enum { CASES = 12 };

typedef struct loop_case {
    wgt_tape *tape;
    wgt_plan *plan;
    wgt_var leaves[GRAPH_LEAVES], want;
    char name[16];
} loop_case;

static loop_case start_case(int number) {
    loop_case c = {.tape = wgt_tape_new(&(wgt_options){sizeof(wgt_options), .deferred = 1})};
    random_loop loop = random_loop_of((uint64_t)number * 7 % 25, (loop_form)(number / 4), true);
    loop.body.steps = number % 4 < 2 ? 3 : 1;
    (void)snprintf(c.name, sizeof c.name, "loop%d", number);
    random_graph_leaves(c.tape, &loop.body, 0, c.leaves);
    const wgt_var y = random_loop_record(loop, number % 4, c.tape, c.leaves);
    c.plan = wgt_compile(c.tape, c.leaves, GRAPH_LEAVES, &y, 1, NULL);
    c.want = random_loop_record(unrolled(loop), number % 4, c.tape, c.leaves);
    wgt_evaluate(&c.want, 1);
    assert_ok(c.tape);
    return c;
}

static void end_case(const loop_case *c) {
    double got[64];
    const wgi_tensor want = wgi_value(c->want);
    assert_int_equal(wgt_plan_read(c->plan, 0, WGT_FLOAT64, got, wgt_size(c->want)), WGT_OK);
    assert_near(got, &want, c->name);
    wgt_plan_free(c->plan);
    wgt_tape_free(c->tape);
}

static void exports_agree(void **state) {
    loop_case cases[CASES];
    for (int i = 0; i < CASES; i++) {
        cases[i] = start_case(i);
        add_export(*state, cases[i].plan, cases[i].name, NULL);
    }
    load_exports(*state, "-O0");
    for (int i = 0; i < CASES; i++) {
        assert_int_equal(compare_export(*state, cases[i].name, cases[i].plan, cases[i].leaves),
                         WGT_OK);
        end_case(&cases[i]);
    }
}

static void native_plans_agree(void **state) {
    (void)state;
    for (int i = 0; i < CASES; i++) {
        const loop_case c = start_case(i);
        if (wgt_plan_make_native(c.plan, NULL) != WGT_OK)
            fail_msg("%s: %s", c.name, wgt_plan_error(c.plan));
        assert_int_equal(lines_with(c.plan, "scan of") > 0 && lines_with(c.plan, ", native") == 0,
                         false);
        for (size_t k = 0; k < GRAPH_LEAVES; k++)
            bind_leaf(c.plan, k, c.leaves[k]);
        run_plan(c.plan);
        end_case(&c);
    }
}

/* ---- Large states, weights and float32 ---- */

enum { STEPS = 7, BATCH = 9, WIDTH = 40 };

static void recur(void *user, wgt_scan_step *step) {
    const wgt_var *weight = user;
    step->state[0] =
        wgt_tanh(wgt_add(wgt_matmul(step->state[0], wgt_transpose(*weight)), step->xs[0]));
    step->ys[0] = step->state[0];
}

static void a_recurrent_net_is_exported_with_optimization(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_var in[] = {
        random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(WIDTH, WIDTH), 1, -0.2, 0.2),
        random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(STEPS, BATCH, WIDTH), 2, -1, 1)};
    wgt_var h = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(BATCH, WIDTH), 0), ys, out[3];
    wgt_scan(tape, recur, (void *)in, STEPS, &h, 1,
             &(wgt_scan_options){sizeof(wgt_scan_options), &in[1], 1, &ys, .y_count = 1});
    out[0] = wgt_mean(wgt_square(ys), WGT_ALL_AXES);
    wgt_gradients(out[0], in, 2, out + 1);
    wgt_plan *plan = wgt_compile(tape, in, 2, out, 3, NULL);
    add_export(*state, plan, "recurrent", NULL);
    load_exports(*state, "-O3");
    assert_int_equal(wgt_plan_make_native(plan, NULL), WGT_OK);
    assert_int_equal(compare_export(*state, "recurrent", plan, in), WGT_OK);
    for (size_t i = 0; i < 3; i++) {
        static float got[STEPS * BATCH * WIDTH];
        const wgi_tensor want = wgi_value(out[i]);
        wgt_plan_read(plan, i, WGT_FLOAT32, got, wgt_size(out[i]));
        assert_near(got, &want, "recurrent");
    }
    wgt_plan_free(plan);
    wgt_tape_free(tape);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOADER_TEST(exports_agree),
        cmocka_unit_test(native_plans_agree),
        LOADER_TEST(a_recurrent_net_is_exported_with_optimization),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
