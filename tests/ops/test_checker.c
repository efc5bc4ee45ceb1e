/* The gradient checker: what it must catch, and what it must let pass. */
#include "tests/support/support.h"

/* The value of a reversal with the gradient of a copy: an upstream of ones would not tell. */
FUNCTION(wrongly_routed,
         wgt_add(*x, wgt_stop_gradient(wgt_sub(wgt_slice(*x, 0, -1, INT64_MIN, -1), *x))))

static void the_checker_uses_a_random_upstream(void **state) {
    wgt_var x = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(2), 1, 2);
    assert_int_equal(wgt_check_gradients(wrongly_routed, NULL, &x, 1, 1e-6), WGT_ERROR_VALUE);
}

static void the_checker_needs_float64(void **state) {
    wgt_var x = TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(2), 1, 2);
    wgt_check_gradients(wrongly_routed, NULL, &x, 1, 1e-6);
    assert_fails(*state, WGT_ERROR_TYPE, "float64");
}

static void a_refused_check_leaves_no_gradient_that_reads_as_zero(void **state) {
    wgt_tape *tape = *state;
    const wgt_var x = TENSOR(tape, WGT_FLOAT32, WGT_SHAPE(1), 3);
    wgt_backward(wgt_square(x));
    const wgt_var slope = wgt_grad(x);
    FAILS(wgt_check_gradients(wrongly_routed, NULL, &x, 1, 1e-6), TYPE, "float64");
    FAILS(wgt_item(slope), STALE, "a stale gradient");
}

FUNCTION(hidden_slope, wgt_add(wgt_stop_gradient(*x), wgt_constant(tape, *(double *)user)))
FUNCTION(shown_slope, wgt_add(*x, wgt_constant(tape, *(double *)user)))
FUNCTION(logarithm, wgt_log(*x))
FUNCTION(rectified, wgt_relu(*x))
FUNCTION(probabilities, wgt_softmax(*x, 0))
FUNCTION(product_of_two, wgt_mul(x[0], x[1]))

static wgt_status check(wgt_function f, void *user, wgt_var x) {
    return wgt_check_gradients(f, user, &x, 1, 1e-6);
}

static void a_lost_gradient_is_caught_beside_a_large_value(void **state) {
    const double offsets[] = {1, 1e8, 1e12};
    for (size_t i = 0; i < COUNT(offsets); i++) {
        wgt_tape_reset(*state);
        check(hidden_slope, (void *)&offsets[i], wgt_scalar(*state, 1e-20));
        assert_fails(*state, WGT_ERROR_VALUE, "the gradient is 0, but finite differences give");
    }
}

static void right_gradients_pass_at_any_scale(void **state) {
    check(shown_slope, &(double){1e6}, wgt_scalar(*state, 0.3));
    check(logarithm, NULL, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3), 1e-30, 1e-6, 1e30));
    check(rectified, NULL, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3), -1e-6, 1e-6, 10));
    assert_ok(*state);
}

static void a_mask_is_passed_over(void **state) {
    check(probabilities, NULL, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3), 1, -INFINITY, 3));
    check(rectified, NULL, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3), 1, -INFINITY, INFINITY));
    assert_ok(*state);
}

static void inputs_may_depend_on_each_other(void **state) {
    wgt_var x = wgt_scalar(*state, 2);
    wgt_check_gradients(product_of_two, NULL, (wgt_var[]){x, wgt_exp(x)}, 2, 1e-6);
    assert_ok(*state);
}

static void a_check_of_nothing_is_an_error(void **state) {
    check(logarithm, NULL, wgt_tensor(*state, WGT_FLOAT64, WGT_SHAPE(1), &(double){2}, WGT_DATA));
    assert_fails(*state, WGT_ERROR_ARGUMENT, "nothing to check");
    wgt_tape_reset(*state);
    check(logarithm, NULL, wgt_constant(*state, 2));
    assert_fails(*state, WGT_ERROR_ARGUMENT, "no input takes a gradient");
    wgt_tape_reset(*state);
    check(NULL, NULL, wgt_scalar(*state, 2));
    assert_fails(*state, WGT_ERROR_ARGUMENT, "needs a function");
    assert_int_equal(wgt_check_gradients(logarithm, NULL, NULL, 0, 1e-6), WGT_ERROR_ARGUMENT);
}

static void an_error_in_the_function_comes_out(void **state) {
    check(probabilities, NULL, wgt_scalar(*state, 2));
    assert_fails(*state, WGT_ERROR_SHAPE, "softmax: axis 0");
}

FUNCTION(wrong_sign, wgt_scale(wgt_sub(wgt_scale(wgt_stop_gradient(*x), 2), *x), 1e-7))

static void a_small_gradient_is_judged_by_its_own_scale(void **state) {
    check(wrong_sign, NULL, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(2), 1, 2));
    assert_fails(*state, WGT_ERROR_VALUE, "input 0, element 0");
}

FUNCTION(far_softplus,
         wgt_log(wgt_add(wgt_constant(tape, 1), wgt_exp(wgt_sub(*x, wgt_constant(tape, 25))))))
FUNCTION(versine, wgt_sub(wgt_constant(tape, 1), wgt_cos(wgt_scale(*x, 1e-5))))

static void rounding_within_the_function_is_no_alarm(void **state) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        const wgt_var x = random_tensor(*state, WGT_FLOAT64, WGT_SHAPE(4), seed, -2, 2);
        check(far_softplus, NULL, x);
        check(versine, NULL, x);
        assert_ok(*state);
    }
}

FUNCTION(layer, wgt_mul(*x, wgt_param(tape, user, "w")))
FUNCTION(broken_layer, wgt_mul(*x, wgt_stop_gradient(wgt_param(tape, user, "w"))))

static void parameters_that_come_from_a_store_are_checked(void **state) {
    wgt_store *store = wgt_store_new(NULL);
    const wgt_var x = wgt_scalar(*state, 3);
    wgt_store_add(store, "w", wgt_constant(*state, 2), WGT_VARIABLE);
    assert_int_equal(check(layer, store, x), WGT_OK);
    assert_values(wgt_param(*state, store, "w"), 0, 2);
    check(broken_layer, store, x);
    assert_fails(*state, WGT_ERROR_VALUE, "parameter \"w\"");
    wgt_store_free(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(the_checker_uses_a_random_upstream),
        TAPE_TEST(the_checker_needs_float64),
        TAPE_TEST(a_refused_check_leaves_no_gradient_that_reads_as_zero),
        TAPE_TEST(a_lost_gradient_is_caught_beside_a_large_value),
        TAPE_TEST(right_gradients_pass_at_any_scale),
        TAPE_TEST(a_mask_is_passed_over),
        TAPE_TEST(inputs_may_depend_on_each_other),
        TAPE_TEST(a_check_of_nothing_is_an_error),
        TAPE_TEST(an_error_in_the_function_comes_out),
        TAPE_TEST(a_small_gradient_is_judged_by_its_own_scale),
        TAPE_TEST(rounding_within_the_function_is_no_alarm),
        TAPE_TEST(parameters_that_come_from_a_store_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
