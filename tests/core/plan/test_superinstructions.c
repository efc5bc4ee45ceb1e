/* Superinstructions are found where they fit and nowhere else, and change no bit. */
#include "core/backends/cpu/loop.h"
#include "ops/elementwise/functions.h"
#include "tests/core/plan/replay.h"
#include "tests/support/edges.h"

static wgt_var constant(wgt_shape shape) {
    return wgt_stop_gradient(wgt_uniform(seed_of(tape, 1), wgt_node_count(tape), type, shape));
}

/* The tile ops of the one loop that makes y from x. */
static size_t ops_in(wgt_var x, wgt_var y) {
    wgt_plan *plan = wgt_compile(tape, &x, 1, &y, 1, NULL);
    assert_ok(tape);
    bind_leaf(plan, 0, x);
    run_plan(plan);
    assert_output(plan, 0, y, "a loop");
    assert_int_equal(plan->program.step_count, 1);
    size_t count = ((const wgi_loop *)plan->steps[0].work)->op_count;
    wgt_plan_free(plan);
    return count;
}

EDGE(each_superinstruction_is_one_op) {
    for (int64_t cols = 2; cols < 40; cols++) {
        wgt_var x = random_tensor(tape, type, WGT_SHAPE(3, cols), 1, 0, 1);
        wgt_var all = constant(WGT_SHAPE(3, cols)), row = constant(WGT_SHAPE(cols));
        wgt_var step = wgt_mul(K(0.1), wgt_div(all, wgt_add(wgt_sqrt(x), K(1e-3))));
        assert_int_equal(ops_in(x, wgt_sub(row, step)), 1);
        assert_int_equal(ops_in(x, wgt_add(all, wgt_mul(wgt_hardshrink(x, K(0.5)), K(0.9)))), 1);
        assert_int_equal(ops_in(x, wgt_sub(all, wgt_mul(x, K(3)))), 1);
        assert_int_equal(ops_in(x, wgt_add(wgt_mul(K(3), x), row)), 1);
        assert_int_equal(ops_in(x, wgt_relu(wgt_add(x, wgt_neg(row)))), 1);
        const wgt_var column = constant(WGT_SHAPE(3, 1));
        assert_int_equal(ops_in(x, wgt_sub(all, wgt_mul(x, column))), 1);
        assert_int_equal(ops_in(x, wgi_mul_or_zero(column, wgt_add(x, x))), 1);
    }
}

EDGE(what_only_looks_like_one_is_left_alone) {
    wgt_var x = random_tensor(tape, type, WGT_SHAPE(3, 21), 1, -1, 1);
    wgt_var all = constant(WGT_SHAPE(3, 21)), column = constant(WGT_SHAPE(3, 1));
    wgt_var scaled = wgt_mul(x, K(3));
    assert_int_equal(ops_in(x, wgt_sub(scaled, all)), 2);
    assert_int_equal(ops_in(x, wgt_sub(column, scaled)), 2);
    assert_int_equal(ops_in(x, wgt_add(scaled, scaled)), 2);
    assert_int_equal(ops_in(x, wgt_div(wgt_sub(all, scaled), scaled)), 3);
    const wgt_var tall = random_tensor(tape, type, WGT_SHAPE(21, 1), 1, -1, 1);
    assert_int_equal(ops_in(tall, wgt_sub(tall, wgt_mul(tall, constant(WGT_SHAPE(21, 1))))), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EDGE_TEST(each_superinstruction_is_one_op),
        EDGE_TEST(what_only_looks_like_one_is_left_alone),
    };
    return RUN_EVERYWHERE(tests);
}
