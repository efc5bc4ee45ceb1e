/* Sorting, einsum, interpolation, sampling and indices, beyond what the table of ops covers. */
#include "tests/support/support.h"

static void sorting_is_stable_with_nan_as_the_largest(void **state) {
    wgt_var x = TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(7), 2, NAN, -0.0, -INFINITY, 2, 0, -1), at;
    assert_values(wgt_argsort(x, 0, WGT_ASCENDING), 0, 3, 6, 2, 5, 0, 4, 1);
    assert_values(wgt_argsort(x, 0, WGT_DESCENDING), 0, 1, 0, 4, 2, 5, 6, 3);
    assert_values(wgt_top_k(x, 0, 3, &at), 0, NAN, 2, 2);
    assert_values(at, 0, 1, 0, 4);
    const int64_t large[] = {INT64_MAX, INT64_MIN, INT64_MAX - 1};
    x = wgt_tensor(*state, WGT_INDEX, WGT_SHAPE(3), large, WGT_DATA);
    assert_values(wgt_argsort(x, 0, WGT_DESCENDING), 0, 0, 2, 1);
}

static void top_k_is_the_start_of_a_sort(void **state) {
    wgt_var x = wgt_round(random_tensor(*state, WGT_FLOAT64, WGT_SHAPE(2, 1001), 1, -99, 99)), at;
    for (int64_t k = 0; k <= 1001; k = 3 * k + 1) {
        wgt_top_k(x, -1, k, &at);
        assert_same_bits(at, wgt_slice(wgt_argsort(x, 1, WGT_DESCENDING), 1, 0, k, 1));
    }
}

static void bad_orders_and_indices_are_refused(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(2, 2), 1, 2, 3, 4);
    REFUSED(wgt_top_k(x, 0, 3, NULL), SHAPE, "has no 3 elements");
    REFUSED(wgt_sort(x, 0, (wgt_order)2), ARGUMENT, "not an order");
    REFUSED(wgt_take_along_axis(x, 1, wgt_full(tape, WGT_INDEX, WGT_SHAPE(2), 0)), SHAPE,
            "must have the axes");
    REFUSED(wgt_take_along_axis(x, 1, TENSOR(tape, WGT_INDEX, WGT_SHAPE(2, 1), 2, 0)), VALUE,
            "outside [0, 2)");
    REFUSED(wgt_eye(tape, WGT_FLOAT32, -1), SHAPE, "negative");
    REFUSED(wgt_diagonal(wgt_at(x, 0), 0), SHAPE, "not a matrix");
    assert_values(wgt_eye(tape, WGT_BYTE, 2), 0, 1, 0, 0, 1);
    assert_int_equal(wgt_size(wgt_diagonal(x, INT64_MIN)), 0);
}

static void a_running_product_has_a_gradient_at_zeros(void **state) {
    wgt_var x = TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(4), 2, 0, 3, 0);
    wgt_backward(wgt_sum(wgt_cumprod(x, 0), WGT_ALL_AXES));
    assert_values(wgt_grad(x), 0, 1, 8, 0, 0);
    wgt_backward(wgt_at(wgt_cumprod(wgt_sqrt(x), 0), 0));
    assert_values(wgt_grad(x), 1e-6, 0.5 / sqrt(2), 0, 0, 0);
    assert_values(wgt_cumprod(TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(3), 1e-30, 1e-30, 1e30), 0),
                  1e-6, 1e-30, 0, 1e-30);
}

#define EINSUM(formula, ...)                                                                       \
    wgt_einsum(formula, (wgt_var[]){__VA_ARGS__}, COUNT(((wgt_var[]){__VA_ARGS__})))

static void einsum_reads_formulas_as_numpy_does(void **state) {
    wgt_var a = waves(*state, WGT_FLOAT64, 1, WGT_SHAPE(2, 1, 3, 4)),
            b = waves(*state, WGT_FLOAT64, 2, WGT_SHAPE(5, 4, 3));
    wgt_var product = wgt_matmul(a, b), v = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(2), 1, 3);
    assert_alike(EINSUM("...ij, ...jk -> ...ik", a, b), product, 1e-15);
    assert_alike(EINSUM("...kj,...jI", a, b), wgt_transpose(product), 1e-15);
    assert_alike(EINSUM("...ii", product), wgt_sum(wgt_diagonal(product, 0), WGT_AXES(-1)), 1e-15);
    assert_alike(EINSUM("...ij->ji", a), wgt_transpose(wgt_sum(a, WGT_AXES(0, 1))), 1e-15);
    assert_values(EINSUM("i,j", v, wgt_square(v)), 0, 1, 9, 3, 27);
    assert_values(EINSUM("i,i,i", v, v, v), 0, 28);
    assert_values(
        EINSUM("iii->i", wgt_reshape(wgt_arange(*state, WGT_FLOAT64, 8), WGT_SHAPE(2, 2, 2))), 0, 0,
        7);
    assert_values(EINSUM("i", v), 0, 1, 3);
}

/* From left to right, the first product would have 10^10 elements. */
static void einsum_takes_the_cheap_order(void **state) {
    wgt_var tall = wgt_full(*state, WGT_FLOAT32, WGT_SHAPE(100000, 1), 1);
    assert_values(wgt_at(EINSUM("ij,kj,kl->il", tall, tall, tall), 0), 0, 100000);
}

static void einsum_says_what_is_wrong(void **state) {
    wgt_tape *tape = *state;
    wgt_var a = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2, 3), 1);
    REFUSED(EINSUM("ij,jk", a, a), SHAPE, "axis 0 of operand 1 has size 2, but its label had 3");
    REFUSED(EINSUM("i", a), SHAPE, "has 1 labels");
    REFUSED(EINSUM("abcdefghi", a), SHAPE, "more than 8 axes");
    REFUSED(EINSUM("ij,ij", a), ARGUMENT, "one term for each operand");
    REFUSED(EINSUM("ij", a, a), ARGUMENT, "one term for each operand");
    REFUSED(EINSUM("i1", a), ARGUMENT, "letters");
    REFUSED(EINSUM("......", a), ARGUMENT, "at most one");
    REFUSED(EINSUM("ij->k", a), ARGUMENT, "labels of the operands");
    REFUSED(EINSUM("ij->ii", a), ARGUMENT, "different labels");
    REFUSED(EINSUM(NULL, a), ARGUMENT, "needs a formula");
}

static void interpolation_is_exact_at_the_points_and_flat_outside(void **state) {
    wgt_tape *tape = *state;
    wgt_var points = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), 0, 1, 3),
            values = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), 1, 3, 1e-20);
    wgt_var x = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(6), -INFINITY, 0, 0.25, 1, 3, 9),
            y = wgt_interp(x, points, values);
    assert_values(y, 0, 1, 1, 1.5, 3, 1e-20, 1e-20);
    wgt_backward(wgt_sum(y, WGT_ALL_AXES));
    assert_values(wgt_grad(x), 0, 0, 2, 2, -1.5, -1.5, 0);
    assert_values(wgt_interp(wgt_scalar(tape, NAN), points, values), 0, NAN);
    const wgt_var logs = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(3), 1, 3, -INFINITY);
    const wgt_var at = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(5), -1, 0.5, 1, 1.1, 3);
    assert_values(wgt_interp(at, wgt_arange(tape, WGT_FLOAT64, 3), logs), 0, 1, 2, 3, -INFINITY,
                  -INFINITY);
    REFUSED(wgt_interp(x, values, points), VALUE, "points 1 and 2 do not");
    REFUSED(wgt_interp(x, points, x), SHAPE, "of one length");
}

static void classes_are_drawn_with_their_probabilities(void **state) {
    wgt_tape *tape = *state;
    enum { DRAWS = 40000 };
    wgt_var chances = TENSOR(tape, WGT_FLOAT32, WGT_SHAPE(4), 0.1, 0, 0.3, 0.6),
            seed = seed_of(tape, 1);
    wgt_var drawn =
        wgt_categorical(wgt_broadcast(wgt_log(chances), WGT_SHAPE(DRAWS, 1, 4)), seed, 0);
    wgt_var hits = wgt_sum(wgt_equal(drawn, wgt_arange(tape, WGT_INDEX, 4)), WGT_AXES(0));
    assert_values(hits, 0.05, 0.1 * DRAWS, 0, 0.3 * DRAWS, 0.6 * DRAWS);
    REFUSED(wgt_categorical(wgt_log(wgt_scale(chances, 0)), seed, 0), VALUE, "largest logit");
    REFUSED(wgt_categorical(wgt_log(wgt_sub(chances, wgt_at(chances, 0))), seed, 0), VALUE, "NaN");
}

static void indices_add_up_and_divide_exactly(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = TENSOR(tape, WGT_INDEX, WGT_SHAPE(4), 7, -7, 0x1p52 + 1, -6),
            by = wgt_constant(tape, 3);
    assert_layout(wgt_sum(x, WGT_ALL_AXES), WGT_INDEX, WGT_SCALAR_SHAPE);
    assert_values(wgt_sum(x, WGT_ALL_AXES), 0, 0x1p52 - 5);
    assert_values(wgt_cumsum(x, 0), 0, 7, 0, 0x1p52 + 1, 0x1p52 - 5);
    assert_values(wgt_floor_div(x, by), 0, 2, -3, 1501199875790165, -2);
    assert_values(wgt_mod(x, by), 0, 1, 2, 2, 0);
    assert_values(wgt_mod(x, wgt_neg(by)), 0, -2, -1, -1, 0);
    REFUSED(wgt_mod(x, wgt_constant(tape, 0)), VALUE, "divided by 0");
    REFUSED(wgt_sum(wgt_stack((wgt_var[]){x, x, wgt_neg(x)}, 3, 0), WGT_ALL_AXES), VALUE, "2^53");
}

static void shapes_and_axes_can_come_from_arrays(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = wgt_full(tape, WGT_FLOAT32, wgt_make_shape(2, (int64_t[]){2, 3}), 1);
    assert_layout(wgt_sum(x, wgt_make_axes(1, (int[]){-1}, true)), WGT_FLOAT32, WGT_SHAPE(2, 1));
    assert_values(wgt_sum(x, wgt_make_axes(-1, NULL, false)), 0, 6);
    REFUSED(wgt_sum(x, wgt_make_axes(1, NULL, false)), SHAPE, "not a number of axes");
    REFUSED(wgt_reshape(x, wgt_make_shape(9, (int64_t[9]){0})), SHAPE, "rank 9");
    REFUSED(wgt_reshape(x, wgt_make_shape(1, NULL)), SHAPE, "rank");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(sorting_is_stable_with_nan_as_the_largest),
        TAPE_TEST(top_k_is_the_start_of_a_sort),
        TAPE_TEST(bad_orders_and_indices_are_refused),
        TAPE_TEST(a_running_product_has_a_gradient_at_zeros),
        TAPE_TEST(einsum_reads_formulas_as_numpy_does),
        TAPE_TEST(einsum_takes_the_cheap_order),
        TAPE_TEST(einsum_says_what_is_wrong),
        TAPE_TEST(interpolation_is_exact_at_the_points_and_flat_outside),
        TAPE_TEST(classes_are_drawn_with_their_probabilities),
        TAPE_TEST(indices_add_up_and_divide_exactly),
        TAPE_TEST(shapes_and_axes_can_come_from_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
