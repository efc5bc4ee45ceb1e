/* A net learns the u with u'' = -pi^2 sin(pi x) and u(0) = u(1) = 0 from that equation alone. Its
 * loss holds a second derivative, so a step takes a third. */
#include <wengert_models.h>

#include "tests/support/support.h"

enum { POINTS = 16, HIDDEN = 12, STEPS = 600 };

static wgt_var net(const wgt_nn *nn, wgt_var x) {
    x = wgt_tanh(wgt_nn_linear(nn, "hidden", x, HIDDEN, NULL));
    return wgt_nn_linear(nn, "u", x, 1, NULL);
}

/* Each row of y depends on its own row of x, so the gradient of the sum holds each row's slope. */
static wgt_var slope(wgt_var y, wgt_var x) {
    wgt_var result;
    wgt_gradients(wgt_sum(y, WGT_ALL_AXES), &x, 1, &result);
    return result;
}

/* From 0 to 1, as a column. */
static wgt_var grid(wgt_tape *tape, int64_t count) {
    wgt_var places = wgt_scale(wgt_arange(tape, WGT_FLOAT32, count), 1.0 / (double)(count - 1));
    return wgt_reshape(places, WGT_SHAPE(count, 1));
}

static wgt_var solution(wgt_var x) { return wgt_sin(wgt_scale(x, M_PI)); }

static void record_step(const wgt_nn *nn, wgt_tape *tape) {
    const wgt_schedule fading = {.size = sizeof fading, .curve = WGT_CURVE_COSINE, .steps = STEPS};
    const wgt_optimizer adam = {.size = sizeof adam, .method = WGT_ADAM, .schedule = &fading};
    wgt_var x = grid(tape, POINTS), curvature = slope(slope(net(nn, x), x), x);
    wgt_var inside = wgt_squared_error(wgt_scale(curvature, -1 / (M_PI * M_PI)), solution(x));
    wgt_var ends = wgt_mean(wgt_square(net(nn, grid(tape, 2))), WGT_ALL_AXES);
    wgt_optimizer_minimize(&adam, nn->store, wgt_add(inside, ends), wgt_constant(tape, 0.05));
}

static void train_eagerly(const wgt_nn *nn, wgt_tape *tape) {
    for (int step = 0; step < STEPS; step++) {
        wgt_tape_reset(tape);
        record_step(nn, tape);
        assert_int_equal(wgt_commit(tape), WGT_OK);
    }
}

static void train_by_plan(const wgt_nn *nn, wgt_tape *tape) {
    record_step(nn, tape);
    wgt_plan *plan = wgt_compile(tape, NULL, 0, NULL, 0, NULL);
    for (int step = 0; step < STEPS; step++)
        assert_int_equal(wgt_plan_run(plan), WGT_OK);
    wgt_plan_free(plan);
}

static void check_learning(wgt_tape *tape, void (*train)(const wgt_nn *, wgt_tape *)) {
    wgt_nn nn = {.size = sizeof nn, .store = wgt_store_new(NULL), .training = 1};
    train(&nn, tape);
    wgt_var x = grid(tape, 101);
    assert_alike(net(&nn, x), solution(x), 0.01);
    wgt_store_free(nn.store);
}

static void it_learns_eagerly(void **state) { check_learning(*state, train_eagerly); }
static void it_learns_by_plan(void **state) { check_learning(*state, train_by_plan); }

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(it_learns_eagerly),
        TAPE_TEST(it_learns_by_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
