/* The special functions far out, at their poles, and where their formulas change. */
#include "tests/support/support.h"

/* The value and three derivatives, from mpmath with 120 digits. */
static const struct tail {
    wgt_var (*f)(wgt_var);
    double at, want[4];
} tails[] = {
    {wgt_log_ndtr,
     -9,
     {-43.62814911333212, 9.108523105002869, -0.9884852093452829, 0.002390747439798759}},
    {wgt_log_ndtr,
     -2.5,
     {-5.08164827727869, 2.822744797663907, -0.9110261985788846, 0.04287863103702551}},
    {wgt_log_ndtr,
     -1.5,
     {-2.70594440082389, 1.938677166622543, -0.8504534064497973, 0.08315192442392713}},
    {wgt_log_ndtr,
     -45,
     {-1017.226094241952, 45.0222003283436, -0.9995076300403486, 2.18186097385369e-5}},
    {wgt_log_ndtr,
     30,
     {-4.906713927148187e-198, 1.473646134878548e-196, -4.420938404635643e-195,
      1.324807875255814e-193}},
    {wgt_ndtri,
     1e-100,
     {-21.27345356096532, 4.690375414837741e+98, -4.680079270222467e+198, 9.34993010306934e+298}},
    {wgt_ndtri,
     1e-09,
     {-5.997807015007687, 162434114.4278546, -1.582511876182685e+17, 3.126377535077544e+26}},
    {wgt_ndtri,
     0.5 + 0x1p-40,
     {2.279765135091111e-12, 2.506628274631001, 1.432418680062476e-11, 15.74960994572242}},
    {wgt_ndtri,
     1 - 0x1p-50,
     {7.956038125481531, 139377871449995.0, 1.545555166261418e+29, 3.454794641137229e+44}},
    {wgt_erfc,
     26,
     {5.663192408856143e-296, -2.94703499326627e-294, 1.53245819649846e-292,
      -7.96288855180546e-291}},
    {wgt_lgamma, 1e-60, {138.1551055796427, -1.0e+60, 1.0e+120, -2.0e+180}},
    {wgt_lgamma,
     1e12,
     {26631021115915.65, 27.63102111592805, 1.0000000000005e-12, -1.000000000001e-24}},
    {wgt_lgamma,
     -20.3,
     {-41.88729248013524, 5.31754992423975, 15.03134603262623, 68.83523365783731}},
    {wgt_lgamma,
     1.4616,
     {-0.1214862900358973, -3.110625123034165e-5, 0.9677007114650835, -0.8855761967999034}},
    {wgt_digamma,
     -1000000.25,
     {16.95710396155383, 19.73920780217947, 124.0251067211983, 1558.545456544039}},
    {wgt_asin, 1e-09, {1.0e-9, 1.0, 1.0e-9, 1.0}},
    {wgt_asin,
     1 - 0x1p-40,
     {1.570794978095744, 741455.2001896338, 4.076193070415568e+17, 6.722732516973827e+29}},
    {wgt_acos,
     1 - 0x1p-40,
     {1.348699152348711e-6, -741455.2001896338, -4.076193070415568e+17, -6.722732516973827e+29}},
    {wgt_atanh, 1e-09, {1.0e-9, 1.0, 2.0e-9, 2.0}},
    {wgt_atanh,
     1 - 0x1p-40,
     {14.20951720147865, 549755813888.25, 6.044629098073146e+23, 1.329227995784916e+36}},
    {wgt_asinh, 1e+60, {138.8482527602027, 1.0e-60, -1.0e-120, 2.0e-180}},
    {wgt_asinh, 1e-09, {1.0e-9, 1.0, -1.0e-9, -1.0}},
    {wgt_acosh,
     1 + 0x1p-40,
     {1.348699152348507e-6, 741455.2001892967, -4.076193070417421e+17, 6.722732516974846e+29}},
    {wgt_acosh, 1e+60, {138.8482527602027, 1.0e-60, -1.0e-120, 2.0e-180}},
    {wgt_atan, 1e+60, {1.570796326794897, 1.0e-120, -2.0e-180, 6.0e-240}},
    {wgt_tan,
     1.5707963,
     {37320539.63435482, 1392822678599450.0, 1.03961787960598e+23, 1.163973008412567e+31}},
    {wgt_sinh,
     710,
     {1.116997383080856e+308, 1.116997383080856e+308, 1.116997383080856e+308,
      1.116997383080856e+308}},
    {wgt_cosh, 1e-09, {1.0, 1.0e-9, 1.0, 1.0e-9}},
};

static void the_tails_hold_to_the_third_order(void **state) {
    for (size_t i = 0; i < 2 * COUNT(tails); i++) {
        const struct tail *row = &tails[i / 2];
        const wgt_shape shape = i % 2 ? WGT_SHAPE(1) : WGT_SCALAR_SHAPE;
        wgt_var x = wgt_tensor(*state, WGT_FLOAT64, shape, &row->at, WGT_VARIABLE), y = row->f(x);
        for (int order = 0; order < 4; order++, wgt_gradients(y, &x, 1, &y)) {
            name_case("row %zu, rank %d, order %d", i / 2, shape.rank, order);
            assert_close(wgt_item(y), row->want[order], 1e-12);
        }
    }
    cases_passed();
}

static void log_ndtr_keeps_its_curvature_far_out(void **state) {
    wgt_var x = wgt_scalar(*state, -1e5), y = wgt_log_ndtr(x), slope, curvature;
    wgt_gradients(y, &x, 1, &slope), wgt_gradients(slope, &x, 1, &curvature);
    assert_values(y, 1e-15, -5000000012.431864);
    assert_values(slope, 1e-15, 100000.00001);
    assert_values(curvature, 1e-15, -0.9999999999);
}

static void digamma_gives_every_polygamma(void **state) {
    wgt_var x = wgt_scalar(*state, 0.5), y = wgt_digamma(x);
    for (int order = 0; order < 7; order++)
        wgt_gradients(y, &x, 1, &y);
    assert_close(wgt_item(y), 5040 * 255 * pow(M_PI, 8) / 9450, 1e-14); /* 7! (2^8 - 1) zeta(8) */
}

static void poles_and_ends_have_their_limits(void **state) {
    wgt_var p = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(4), 0, 0.5, 1, 1.5);
    assert_values(wgt_ndtri(p), 0, -INFINITY, 0, INFINITY, NAN);
    assert_values(wgt_lgamma(wgt_neg(wgt_round(p))), 0, INFINITY, INFINITY, INFINITY, INFINITY);
    wgt_var far = TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(2), -INFINITY, INFINITY);
    assert_values(wgt_log_ndtr(far), 0, -INFINITY, 0);
    wgt_backward(wgt_sum(wgt_logaddexp(far, wgt_constant(*state, -INFINITY)), WGT_ALL_AXES));
    assert_values(wgt_grad(far), 0, 0, 1);
}

static void a_count_of_zero_masks_its_logarithm(void **state) {
    wgt_var rate = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(2), 0, 4);
    wgt_var counts = wgt_tensor(*state, WGT_FLOAT64, WGT_SHAPE(2), (double[]){0, 3}, WGT_DATA);
    wgt_var y = wgt_xlogy(counts, wgt_sqrt(rate));
    assert_values(y, 1e-15, 0, 3 * log(2));
    wgt_backward(wgt_sum(y, WGT_ALL_AXES));
    assert_values(wgt_grad(rate), 1e-15, 0, 0.375);
}

static void equal_numbers_have_no_deviation_and_no_gradient(void **state) {
    for (wgt_type type = WGT_FLOAT64; type <= WGT_FLOAT32; type++) {
        wgt_var x = TENSOR(*state, type, WGT_SHAPE(2, 3), 7, 7, 7, 0.1, 0.1, 0.1);
        wgt_var y = wgt_std(x, WGT_AXES(1), type);
        assert_values(y, 0, 0, 0);
        wgt_backward(wgt_sum(y, WGT_ALL_AXES));
        assert_values(wgt_grad(x), 0, 0, 0, 0, 0, 0, 0);
    }
    assert_values(wgt_std(TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(2), -3e38, 3e38), WGT_ALL_AXES, 0),
                  1e-6, 3e38);
    assert_values(wgt_std(wgt_scalar(*state, 1), WGT_ALL_AXES, 1), 0, NAN);
}

/* Its cosine is smooth there too, but the chain rule cannot tell, and 0 would be wrong. */
static void hypot_at_the_origin_has_a_smooth_square(void **state) {
    for (int rank = 0; rank <= 1; rank++) {
        const wgt_shape shape = {rank, {1}};
        const wgt_var xs[] = {TENSOR(*state, WGT_FLOAT64, shape, 0), wgt_scalar(*state, 0)};
        const wgt_var length = wgt_hypot(xs[0], xs[1]);
        assert_values(wgt_jacobian(length, xs, 2), 0, 0, 0);
        assert_values(wgt_hessian(wgt_square(length), xs, 2), 0, 2, 0, 0, 2);
        assert_values(wgt_hessian(wgt_cos(length), xs, 1), 0, NAN);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(the_tails_hold_to_the_third_order),
        TAPE_TEST(log_ndtr_keeps_its_curvature_far_out),
        TAPE_TEST(digamma_gives_every_polygamma),
        TAPE_TEST(poles_and_ends_have_their_limits),
        TAPE_TEST(a_count_of_zero_masks_its_logarithm),
        TAPE_TEST(equal_numbers_have_no_deviation_and_no_gradient),
        TAPE_TEST(hypot_at_the_origin_has_a_smooth_square),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
