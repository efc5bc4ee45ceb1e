/* Derivatives of roots and of conjugate gradients. The table of ops has them too. */
#include "tests/support/op_cases.h"

#define GIVEN(k) ((const wgt_var *)user)[k]
FUNCTION(kepler, wgt_sub(wgt_sub(*x, wgt_mul(GIVEN(0), wgt_sin(*x))), GIVEN(1)))
FUNCTION(product, wgt_matmul(GIVEN(0), *x))
FUNCTION(cubic, wgt_add(*x, wgt_mul(*x, wgt_square(*x))))
FUNCTION(first_element, wgt_at(*x, 0))

static double solve_kepler(double e, double mean) {
    double x = mean;
    for (int i = 0; i < 200; i++)
        x = mean + e * sin(x);
    return x;
}

static void a_root_from_plain_c_has_derivatives(void **state) {
    const double x = solve_kepler(0.5, 1), slope = 1 / (1 - 0.5 * cos(x));
    for (int64_t is_definite = 0; is_definite <= 1; is_definite++) {
        wgt_var p[] = {wgt_scalar(*state, 0.5), wgt_constant(*state, 1)}, d[2], second;
        const wgt_root_options options = {sizeof options, .positive_definite = is_definite};
        wgt_var y = wgt_root(kepler, p, wgt_constant(*state, x), &options);
        wgt_backward(y);
        assert_values(wgt_grad(p[0]), 1e-14, sin(x) * slope);
        wgt_gradients(y, p, 2, d);
        assert_values(d[1], 1e-14, slope);
        wgt_gradients(d[1], &p[1], 1, &second);
        assert_values(second, 1e-14, -0.5 * sin(x) * pow(slope, 3));
        assert_values(wgt_jvp(y, p, &p[1], 1), 1e-14, sin(x) * slope);
    }
}

static void a_plan_checks_the_solution_at_each_run(void **state) {
    double numbers[] = {0.5, 1, solve_kepler(0.5, 1)};
    wgt_var in = wgt_tensor(*state, WGT_FLOAT64, WGT_SHAPE(3), numbers, WGT_VARIABLE), gradient;
    wgt_var p[] = {wgt_at(in, 0), wgt_at(in, 1)};
    wgt_gradients(wgt_root(kepler, p, wgt_at(in, 2), NULL), &p[1], 1, &gradient);
    wgt_plan *plan = wgt_compile(*state, &in, 1, &gradient, 1, NULL);
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SHAPE(3), numbers);
    numbers[0] = 0.25;
    assert_int_equal(wgt_plan_run(plan), WGT_ERROR_VALUE);
    assert_non_null(strstr(wgt_plan_error(plan), "above the tolerance"));
    numbers[2] = solve_kepler(0.25, 1);
    assert_int_equal(wgt_plan_run(plan), WGT_OK);
    assert_close(wgt_plan_item(plan, 0), 1 / (1 - 0.25 * cos(numbers[2])), 1e-14);
    wgt_plan_free(plan);
}

FUNCTION(square_less, wgt_sub(wgt_square(*x), GIVEN(0)))
FUNCTION(root_less, wgt_sub(wgt_sqrt(*x), GIVEN(0)))

static void the_scale_of_f_does_not_decide_what_is_a_root(void **state) {
    wgt_tape *tape = *state;
    wgt_var large = wgt_scalar(tape, 2e12), small = wgt_scalar(tape, 2e-14),
            zero = wgt_scalar(tape, 0);
    wgt_backward(wgt_root(square_less, &large, wgt_constant(tape, sqrt(2e12)), NULL));
    assert_values(wgt_grad(large), 1e-15, 0.5 / sqrt(2e12));
    assert_values(wgt_root(square_less, &zero, wgt_constant(tape, 0), NULL), 0, 0);
    REFUSED(wgt_root(square_less, &small, wgt_constant(tape, 5e-4), NULL), VALUE, "off by 0.00025");
    REFUSED(wgt_root(root_less, &large, wgt_constant(tape, 0), NULL), VALUE, "not finite");
    REFUSED(wgt_root(square_less, &large, wgt_constant(tape, NAN), NULL), VALUE, "not finite");
}

static wgt_var definite_matrix(wgt_tape *tape, wgt_type type, int64_t n) {
    wgt_var a = random_tensor(tape, type, WGT_SHAPE(n, n), 1, -1, 1);
    return wgt_add(wgt_matmul(a, wgt_transpose(a)), wgt_eye(tape, type, n));
}

static void conjugate_gradients_agree_with_a_dense_solve(void **state) {
    for (wgt_type type = WGT_FLOAT64; type <= WGT_FLOAT32; type++) {
        wgt_var in[] = {definite_matrix(*state, type, 40),
                        random_tensor(*state, type, WGT_SHAPE(40), 2, -1, 1)};
        wgt_var x[] = {wgt_conjugate_gradients(product, in, in[1], NULL), wgt_solve(in[0], in[1])},
                d[2][2];
        const double tolerance = type == WGT_FLOAT32 ? 1e-4 : 1e-10;
        assert_alike(x[0], x[1], tolerance);
        for (int i = 0; i < 2; i++)
            wgt_gradients(wgt_sum(wgt_sin(x[i]), WGT_ALL_AXES), in, 2, d[i]);
        assert_alike(d[0][0], d[1][0], tolerance), assert_alike(d[0][1], d[1][1], tolerance);
        const wgt_cg_options from_there = {sizeof from_there, 1e-3, 1, &x[1]};
        assert_alike(wgt_conjugate_gradients(product, in, in[1], &from_there), x[1], tolerance);
        const wgt_cg_options no_limit = {sizeof no_limit, .max_iterations = INT64_MAX};
        assert_same_bits(wgt_conjugate_gradients(product, in, in[1], &no_limit), x[0]);
        wgt_var tiny = wgt_conjugate_gradients(product, in, wgt_scale(in[1], 1e-30), NULL);
        assert_alike(wgt_scale(tiny, 1e30), x[1], tolerance);
        assert_alike(wgt_conjugate_gradients(product, in, wgt_scale(in[1], 0), &from_there),
                     wgt_scale(in[1], 0), 0);
    }
}

static void the_tape_does_not_grow_with_the_iterations(void **state) {
    size_t nodes[2];
    for (int i = 0; i < 2; i++) {
        wgt_tape_reset(*state);
        wgt_var a = definite_matrix(*state, WGT_FLOAT64, i ? 60 : 20), gradient;
        wgt_var x = wgt_conjugate_gradients(product, &a, wgt_sum(wgt_sin(a), WGT_AXES(0)), NULL);
        wgt_gradients(wgt_at(x, 0), &a, 1, &gradient);
        assert_ok(*state);
        nodes[i] = wgt_node_count(*state);
    }
    assert_in_range(nodes[1], nodes[0] - 5, nodes[0] + 5);
}

static void what_is_not_solved_is_an_error(void **state) {
    wgt_tape *tape = *state;
    wgt_var a = definite_matrix(tape, WGT_FLOAT64, 20), b = wgt_sin(wgt_select(a, 0, 0));
    wgt_var p[] = {wgt_scalar(tape, 1), wgt_scalar(tape, 0)},
            skew = wgt_sub(wgt_triu(a, 0), wgt_tril(a, -1));
    REFUSED(wgt_root(kepler, p, p[0], NULL), VALUE, "off by 0.172 or more");
    FAILS(wgt_backward(wgt_root(kepler, p, p[1], NULL)), VALUE, "root: df/dx is singular");
    const wgt_root_options definite = {sizeof definite, .positive_definite = 1};
    FAILS(wgt_backward(wgt_root(kepler, p, p[1], &definite)), VALUE, "root: conjugate gradients");
    REFUSED(wgt_root(first_element, NULL, b, NULL), SHAPE, "must return the same");
    REFUSED(wgt_conjugate_gradients(product, &a, b,
                                    &(wgt_cg_options){sizeof(wgt_cg_options), .max_iterations = 3}),
            VALUE, "residual is still");
    REFUSED(wgt_conjugate_gradients(product, &skew, b, NULL), VALUE, "symmetric");
    REFUSED(wgt_conjugate_gradients(cubic, NULL, b, NULL), VALUE, "linear");
    REFUSED(wgt_conjugate_gradients(product, &a, wgt_log(wgt_neg(wgt_abs(b))), NULL), VALUE,
            "residual");
    REFUSED(wgt_conjugate_gradients(product, &a, b,
                                    &(wgt_cg_options){sizeof(wgt_cg_options), .guess = &a}),
            SHAPE, "the guess");
    REFUSED(wgt_conjugate_gradients(product, &a, b,
                                    &(wgt_cg_options){sizeof(wgt_cg_options), .tolerance = -1}),
            ARGUMENT, "tolerance");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(a_root_from_plain_c_has_derivatives),
        TAPE_TEST(the_scale_of_f_does_not_decide_what_is_a_root),
        TAPE_TEST(a_plan_checks_the_solution_at_each_run),
        TAPE_TEST(conjugate_gradients_agree_with_a_dense_solve),
        TAPE_TEST(the_tape_does_not_grow_with_the_iterations),
        TAPE_TEST(what_is_not_solved_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
