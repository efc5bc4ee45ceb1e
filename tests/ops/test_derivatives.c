/* Recorded gradients, and the products and matrices built on them. */
#include "tests/support/support.h"

#define PAIR(tape, a, b) TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(2), a, b)

static wgt_var derive(wgt_var y, wgt_var x) {
    wgt_var slope;
    wgt_gradients(y, &x, 1, &slope);
    return slope;
}

/* y = (s x0 x1, s x1^2, s^2) at x = (2, 3), s = 5. */
static wgt_var three_outputs(wgt_tape *tape, wgt_var *xs) {
    wgt_var x = xs[0] = PAIR(tape, 2, 3), s = xs[1] = wgt_scalar(tape, 5);
    wgt_var parts[] = {wgt_mul(s, wgt_mul(x, wgt_at(x, 1))),
                       wgt_reshape(wgt_square(s), WGT_SHAPE(1))};
    return wgt_concat(parts, 2, 0);
}

static void gradients_go_to_any_order(void **state) {
    wgt_var x = wgt_scalar(*state, 0.5), y = wgt_exp(wgt_mul(wgt_constant(*state, 2), x));
    for (int order = 1; order <= 8; order++) {
        y = derive(y, x);
        assert_values(y, 1e-15, ldexp(M_E, order));
    }
}

static void gradients_by_constants_inner_nodes_and_strangers(void **state) {
    wgt_var c = wgt_constant(*state, 3), x = wgt_scalar(*state, 2), u = wgt_mul(c, x);
    wgt_var unused = PAIR(*state, 1, 1), y = wgt_mul(u, x), later = wgt_neg(y), out[7];
    assert_int_equal(wgt_gradients(y, (wgt_var[]){c, x, u, y, later, x, unused}, 7, out), WGT_OK);
    assert_values(wgt_stack(out, 6, 0), 0, 4, 12, 2, 1, 0, 12);
    assert_values(out[6], 0, 0, 0);
}

static void gradients_by_data_in_another_type(void **state) {
    wgt_var data = wgt_tensor(*state, WGT_FLOAT32, WGT_SHAPE(2), (float[]){1, 2}, WGT_DATA);
    wgt_var c = wgt_constant(*state, 3), out[2];
    wgt_gradients(wgt_sum(wgt_mul(wgt_square(data), c), WGT_ALL_AXES), (wgt_var[]){data, c}, 2,
                  out);
    assert_values(out[0], 0, 6, 12);
    assert_values(out[1], 0, 5);
    assert_int_equal(wgt_type_of(out[0]), WGT_FLOAT32);
    assert_int_equal(wgt_type_of(out[1]), WGT_FLOAT64);
}

static void gradients_leave_the_last_sweep_alone(void **state) {
    wgt_var x = wgt_scalar(*state, 3);
    wgt_backward(wgt_square(x));
    wgt_var swept = wgt_grad(x);
    assert_values(derive(wgt_neg(x), x), 0, -1);
    assert_values(swept, 0, 6);
    assert_values(wgt_grad(x), 0, 6);
}

/* d/dx (x d/dy (x + y)) is 1, and 2 if the inner derivative also moves x. */
static void nested_derivatives_keep_their_variables_apart(void **state) {
    wgt_var x = wgt_scalar(*state, 3), one = wgt_constant(*state, 1), y = wgt_copy(x);
    assert_values(derive(wgt_mul(x, derive(wgt_add(x, y), y)), x), 0, 1);
    assert_values(derive(wgt_mul(x, derive(wgt_mul(x, y), y)), x), 0, 6);
    wgt_var inner = wgt_jvp(wgt_mul(x, wgt_square(y)), &y, &one, 1); /* 2 x y */
    assert_values(wgt_jvp(wgt_mul(x, inner), &x, &one, 1), 0, 54);
}

static void an_upstream_or_tangent_that_depends_on_x_is_held_fixed(void **state) {
    wgt_var x = PAIR(*state, 2, 3), y = wgt_square(x), pulled, curved;
    wgt_vjp(y, x, &x, 1, &pulled);
    assert_values(pulled, 0, 8, 18);
    assert_values(derive(wgt_sum(pulled, WGT_ALL_AXES), x), 0, 8, 12);
    wgt_var pushed = wgt_jvp(y, &x, &y, 1);
    assert_values(pushed, 0, 16, 54);
    assert_values(derive(wgt_sum(pushed, WGT_ALL_AXES), x), 0, 24, 54);
    wgt_hvp(wgt_sum(wgt_mul(x, y), WGT_ALL_AXES), &x, &x, 1, &curved);
    assert_values(curved, 0, 24, 54);
}

static void products_with_the_jacobian(void **state) {
    wgt_var xs[2], y = three_outputs(*state, xs), out[2];
    assert_alike(wgt_jacobian(y, xs, 2),
                 TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3, 3), 15, 10, 6, 0, 30, 9, 0, 0, 10), 0);
    wgt_vjp(y, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3), 1, 10, 100), xs, 2, out);
    assert_values(out[0], 0, 15, 310);
    assert_values(out[1], 0, 1096);
    wgt_var tangents[] = {PAIR(*state, 1, 10), wgt_constant(*state, 100)};
    assert_values(wgt_jvp(y, xs, tangents, 2), 0, 715, 1200, 1000);
}

static void products_with_the_hessian(void **state) {
    wgt_var xs[2], y = wgt_sum(three_outputs(*state, xs), WGT_ALL_AXES), out[2];
    wgt_var hessian = wgt_hessian(y, xs, 2);
    assert_alike(hessian, TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3, 3), 0, 5, 3, 5, 10, 8, 3, 8, 2),
                 0);
    wgt_hvp(y, xs, (wgt_var[]){PAIR(*state, 1, 10), wgt_constant(*state, 100)}, 2, out);
    assert_values(out[0], 0, 350, 905);
    assert_values(out[1], 0, 283);
    assert_values(wgt_jacobian(hessian, &xs[1], 1), 0, 0, 1, 0, 1, 2, 0, 0, 0, 0);
}

static void a_jacobian_keeps_an_infinite_slope_in_its_place(void **state) {
    wgt_var x = PAIR(*state, 0, 4), y = wgt_sqrt(x), tangent = PAIR(*state, 0, 1);
    assert_values(wgt_jacobian(y, &x, 1), 0, INFINITY, 0, 0, 0.25);
    assert_values(wgt_jvp(y, &x, &tangent, 1), 0, 0, 0.25);
    assert_values(wgt_hessian(wgt_sum(y, WGT_ALL_AXES), &x, 1), 0, -INFINITY, 0, 0, -0.03125);
}

static void a_jvp_ignores_a_branch_not_taken(void **state) {
    wgt_var x = PAIR(*state, -1, 4), zero = wgt_constant(*state, 0), ones = PAIR(*state, 1, 1);
    assert_values(wgt_jvp(wgt_where(wgt_greater(x, zero), wgt_sqrt(x), zero), &x, &ones, 1), 0, 0,
                  0.25);
    assert_values(wgt_jvp(wgt_sqrt(wgt_relu(x)), &x, &ones, 1), 0, 0, 0.25);
}

static void unrelated_and_empty_values_give_zeros(void **state) {
    wgt_var x = PAIR(*state, 2, 3), y = PAIR(*state, 4, 5), none = wgt_slice(x, 0, 0, 0, 1);
    assert_values(wgt_jvp(y, &x, &x, 1), 0, 0, 0);
    assert_values(wgt_jvp(y, NULL, NULL, 0), 0, 0, 0);
    assert_values(wgt_jacobian(y, &x, 1), 0, 0, 0, 0, 0);
    assert_values(wgt_hessian(wgt_sum(x, WGT_ALL_AXES), &x, 1), 0, 0, 0, 0, 0);
    assert_alike(wgt_jacobian(none, &x, 1), wgt_full(*state, WGT_FLOAT64, WGT_SHAPE(0, 2), 0), 0);
    assert_alike(wgt_jacobian(x, &none, 1), wgt_full(*state, WGT_FLOAT64, WGT_SHAPE(2, 0), 0), 0);
}

static wgt_var uses_a_swept_gradient(wgt_tape *tape, wgt_shape shape, wgt_var *x) {
    wgt_tape_reset(tape);
    *x = TENSOR(tape, WGT_FLOAT64, shape, 3);
    wgt_backward(wgt_square(*x));
    return wgt_mul(wgt_grad(*x), *x);
}

static void differentiating_through_a_swept_gradient_fails(void **state) {
    for (int rank = 0; rank <= 1; rank++) {
        wgt_shape shape = {rank, {1}};
        wgt_var x, y = uses_a_swept_gradient(*state, shape, &x);
        assert_values(y, 0, 18);
        wgt_backward(y);
        assert_fails(*state, WGT_ERROR_UNSUPPORTED, "wgt_gradients");

        y = uses_a_swept_gradient(*state, shape, &x);
        derive(y, x);
        assert_fails(*state, WGT_ERROR_UNSUPPORTED, "wgt_gradients");

        uses_a_swept_gradient(*state, shape, &x);
        derive(wgt_grad(x), x);
        assert_fails(*state, WGT_ERROR_UNSUPPORTED, "wgt_gradients");

        uses_a_swept_gradient(*state, shape, &x);
        wgt_backward(wgt_grad(x));
        assert_fails(*state, WGT_ERROR_UNSUPPORTED, "wgt_gradients");

        uses_a_swept_gradient(*state, shape, &x);
        wgt_backward(wgt_mul(wgt_stop_gradient(wgt_grad(x)), x));
        assert_values(wgt_grad(x), 0, 6);
    }
}

static void operands_that_do_not_fit_are_refused(void **state) {
    wgt_tape *tape = *state, *other = wgt_tape_new(NULL);
    wgt_var x = PAIR(tape, 2, 3), s = wgt_scalar(tape, 1), single = wgt_cast(x, WGT_FLOAT32);
    wgt_var index = wgt_cast(s, WGT_INDEX), foreign = wgt_scalar(other, 1), out = s;
    REFUSED((wgt_gradients(x, &x, 1, &out), out), SHAPE, "gradients: [2] is not a single number");
    FAILS(wgt_gradients(s, &index, 1, &out), TYPE, "xs[0] has type index");
    FAILS(wgt_gradients(index, &s, 1, &out), TYPE, "type index has no gradient");
    FAILS(wgt_gradients(s, &foreign, 1, &out), ARGUMENT, "different tapes");
    FAILS(wgt_gradients(s, NULL, 1, &out), ARGUMENT, "xs is NULL");
    FAILS(wgt_gradients(s, &s, 1, NULL), ARGUMENT, "out is NULL");
    FAILS(wgt_vjp(x, s, &x, 1, &out), SHAPE, "is float64 [], but the value is float64 [2]");
    FAILS(wgt_vjp(x, single, &x, 1, &out), TYPE, "is float32 [2], but the value is float64");
    REFUSED(wgt_jvp(x, &x, &s, 1), SHAPE, "jvp: tangent 0 is float64 []");
    REFUSED(wgt_jvp(x, &x, NULL, 1), ARGUMENT, "the tangents are NULL");
    FAILS(wgt_hvp(x, &x, &x, 1, &out), SHAPE, "hvp: [2] is not a single number");
    FAILS(wgt_hvp(s, &x, &s, 1, &out), SHAPE, "hvp: tangent 0 is float64 []");
    REFUSED(wgt_hessian(x, &x, 1), SHAPE, "hessian: [2] is not a single number");
    REFUSED(wgt_jacobian(x, (wgt_var[]){x, single}, 2), TYPE, "xs[1] has float32");
    wgt_tape_free(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(gradients_go_to_any_order),
        TAPE_TEST(gradients_by_constants_inner_nodes_and_strangers),
        TAPE_TEST(gradients_by_data_in_another_type),
        TAPE_TEST(gradients_leave_the_last_sweep_alone),
        TAPE_TEST(nested_derivatives_keep_their_variables_apart),
        TAPE_TEST(an_upstream_or_tangent_that_depends_on_x_is_held_fixed),
        TAPE_TEST(products_with_the_jacobian),
        TAPE_TEST(products_with_the_hessian),
        TAPE_TEST(a_jacobian_keeps_an_infinite_slope_in_its_place),
        TAPE_TEST(a_jvp_ignores_a_branch_not_taken),
        TAPE_TEST(unrelated_and_empty_values_give_zeros),
        TAPE_TEST(differentiating_through_a_swept_gradient_fails),
        TAPE_TEST(operands_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
