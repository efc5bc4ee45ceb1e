/* How an error sticks to a tape and is cleared, and what leaves and readings refuse. */
#include "tests/support/support.h"

static wgt_var bad_product(wgt_tape *tape) {
    return wgt_matmul(wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(100, 3072), 1),
                      wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(100, 10), 1));
}

static void the_first_error_sticks_and_later_calls_do_nothing(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = wgt_scalar(tape, 2), out;
    bad_product(tape);
    size_t count = wgt_node_count(tape);
    assert_close(wgt_item(wgt_mul(x, x)), NAN, 0);
    assert_close(wgt_item(wgt_scalar(tape, 1)), NAN, 0);
    assert_close(wgt_item(wgt_grad(x)), NAN, 0);
    wgt_fail(tape, WGT_ERROR_VALUE, "a later error");
    assert_int_equal(wgt_backward(x), WGT_ERROR_SHAPE);
    assert_int_equal(wgt_gradients(x, &x, 1, &out), WGT_ERROR_SHAPE);
    assert_int_equal(wgt_commit(tape), WGT_ERROR_SHAPE);
    assert_int_equal(wgt_node_count(tape), count);
    assert_close(wgt_item(x), 2, 0);
    assert_string_equal(wgt_tape_error(tape),
                        "matmul: [100,3072] x [100,10]: inner sizes 3072 and 100 differ");
}

static void a_failed_value_is_a_nan_of_rank_zero(void **state) {
    wgt_var failed = bad_product(*state);
    float floats[2] = {1, 1};
    int64_t indices[2] = {1, 1};
    assert_int_equal(wgt_read(failed, WGT_FLOAT32, floats, 2), WGT_ERROR_SHAPE);
    assert_int_equal(wgt_read(failed, WGT_INDEX, indices, 2), WGT_ERROR_SHAPE);
    assert_true(isnan(floats[0]) && isnan(floats[1]) && !indices[0] && !indices[1]);
    assert_int_equal(wgt_type_of(failed), WGT_FLOAT64);
    assert_int_equal(wgt_shape_of(failed).rank, 0);
    assert_int_equal(wgt_node_index(failed), SIZE_MAX);
    assert_false(wgt_branch(failed));
}

static void only_going_back_to_before_the_fault_clears_it(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = wgt_scalar(tape, 2);
    wgt_position before = wgt_mark(tape);
    bad_product(tape);
    assert_int_equal(wgt_rewind(tape, wgt_mark(tape)), WGT_ERROR_SHAPE);
    assert_int_equal(wgt_rewind(tape, before), WGT_OK);
    assert_values(wgt_mul(x, x), 0, 4);
    bad_product(tape);
    wgt_tape_reset(tape);
    assert_values(wgt_neg(wgt_scalar(tape, 1)), 0, -1);
}

static void a_caller_reports_its_own_errors(void **state) {
    wgt_tape *tape = *state;
    wgt_fail(tape, WGT_ERROR_VALUE, "layer %d: %s", 3, "too wide");
    assert_fails(tape, WGT_ERROR_VALUE, "layer 3: too wide");
    wgt_tape_reset(tape);
    wgt_fail(tape, WGT_OK, "%5000s", "");
    assert_int_equal(wgt_tape_status(tape), WGT_ERROR_ARGUMENT);
    assert_in_range(strlen(wgt_tape_error(tape)), 100, 4999);
}

static void a_null_tape_is_one_that_ran_out_of_memory(void **state) {
    (void)state;
    wgt_var x = wgt_scalar(NULL, 1), y = wgt_mul(x, wgt_full(NULL, WGT_FLOAT64, WGT_SHAPE(1), 1));
    double local = 0;
    wgt_tape_reset(NULL);
    assert_fails(NULL, WGT_ERROR_MEMORY, "out of memory");
    assert_int_equal(wgt_backward(y), WGT_ERROR_MEMORY);
    assert_int_equal(wgt_rewind(NULL, wgt_mark(NULL)), WGT_ERROR_MEMORY);
    assert_int_equal(wgt_commit(NULL), WGT_ERROR_MEMORY);
    assert_int_equal(wgt_write_dot(NULL, stdout), WGT_ERROR_MEMORY);
    assert_int_equal(wgt_local_gradient(wgt_node(NULL, 0), 0, 0, &local, 1), WGT_ERROR_MEMORY);
    assert_close(wgt_item(wgt_grad(wgt_named(x, "x"))), NAN, 0);
    assert_int_equal(wgt_node_count(NULL), 0);
    assert_string_equal(wgt_tape_kernels(NULL), "");
    wgt_tape_free(NULL);
}

static void bad_leaves_are_refused(void **state) {
    wgt_tape *tape = *state;
    const float data[1] = {0};
    const wgt_shape one = WGT_SHAPE(1);
    REFUSED(wgt_tensor(tape, WGT_FLOAT32, one, NULL, 0), ARGUMENT, "NULL");
    REFUSED(wgt_tensor(tape, WGT_FLOAT32, one, data, 3), ARGUMENT, "role");
    REFUSED(wgt_tensor(tape, (wgt_type)9, one, data, 0), TYPE, "not a type");
    REFUSED(wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2, -1), 0), SHAPE, "full");
    REFUSED(wgt_full(tape, WGT_FLOAT32, (wgt_shape){9, {0}}, 0), SHAPE, "full");
    REFUSED(wgt_full(tape, WGT_FLOAT32, (wgt_shape){-1, {0}}, 0), SHAPE, "full");
}

/* The first product is 2^64, which wraps to 0. */
static void sizes_do_not_wrap(void **state) {
    wgt_tape *tape = *state;
    const int64_t big = (int64_t)1 << 32;
    REFUSED(wgt_full(tape, WGT_BYTE, WGT_SHAPE(big, big), 0), MEMORY, "full");
    REFUSED(wgt_add(wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(big, 1), 0),
                    wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(big), 0)),
            MEMORY, "add");
    REFUSED(wgt_matmul(wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(big, 1), 0),
                       wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(1, big), 0)),
            MEMORY, "matmul");
}

static wgt_var pair(wgt_tape *tape) { return TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(2), 1, 2); }

static void bad_readings_are_refused(void **state) {
    wgt_tape *tape = *state;
    double out[3] = {7, 7, 7};
    FAILS(wgt_item(pair(tape)), SHAPE, "[2] has 2 elements, not one");
    FAILS(wgt_read(pair(tape), WGT_FLOAT64, out, 1), SHAPE, "not 1");
    assert_close(out[1], 7, 0);
    FAILS(wgt_read(pair(tape), WGT_FLOAT64, out, 3), SHAPE, "not 3");
    FAILS(wgt_read(pair(tape), WGT_FLOAT64, NULL, 2), ARGUMENT, "NULL");
    FAILS(wgt_read(pair(tape), (wgt_type)9, out, 2), TYPE, "not a type");
}

static void bad_roots_are_refused(void **state) {
    wgt_tape *tape = *state;
    FAILS(wgt_backward(pair(tape)), SHAPE, "give an upstream gradient");
    FAILS(wgt_backward(wgt_argmax(pair(tape), 0)), TYPE, "has no gradient");
    FAILS(wgt_backward_from(pair(tape), wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(2, 1), 1)), SHAPE,
          "is float64 [2,1], but the value is float64 [2]");
    FAILS(wgt_backward_from(pair(tape), wgt_cast(pair(tape), WGT_FLOAT32)), TYPE,
          "is float32 [2], but the value is float64 [2]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(the_first_error_sticks_and_later_calls_do_nothing),
        TAPE_TEST(a_failed_value_is_a_nan_of_rank_zero),
        TAPE_TEST(only_going_back_to_before_the_fault_clears_it),
        TAPE_TEST(a_caller_reports_its_own_errors),
        cmocka_unit_test(a_null_tape_is_one_that_ran_out_of_memory),
        TAPE_TEST(bad_leaves_are_refused),
        TAPE_TEST(sizes_do_not_wrap),
        TAPE_TEST(bad_readings_are_refused),
        TAPE_TEST(bad_roots_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
