/* Arguments at which some systems' math libraries lose their digits. The values are mpmath's. */
#include "tests/support/support.h"

static wgt_var to_the_minus_37(wgt_var x) { return wgt_pow(x, wgt_constant(x.tape, -37)); }

static const struct {
    wgt_var (*op)(wgt_var);
    double x, y;
} cases[] = {
    {wgt_sin, -91.106186954104, 1.2379612731767154e-18},
    {wgt_sin, 1e22, -0.8522008497671888},
    {wgt_cos, 45.553093477052, -6.189806365883577e-19},
    {wgt_tan, -2.7552248152419165e+145, 329.32421308045025},
    {wgt_acos, 0.9999999998932525, 1.4611468080271615e-05},
    {wgt_acosh, 1.0000000000000002, 2.1073424255447014e-08},
    {wgt_acosh, 1e300, 691.4686750787737},
    {wgt_lgamma, 5e-324, 744.4400719213812},
    {to_the_minus_37, 2.8930992962227591, 8.502691714617987e-18},
};

static void scalars_and_each_kernel_set_keep_them(void **state) {
    (void)state;
    for (size_t set = 0; set < COUNT(kernel_sets); set++) {
        wgt_tape *tape = tape_on(kernel_sets[set], 1);
        for (size_t i = 0; tape && i < COUNT(cases); i++) {
            const double x = cases[i].x, y = cases[i].y;
            assert_values(cases[i].op(wgt_scalar(tape, x)), 7e-16, y);
            assert_values(cases[i].op(TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(2), x, x)), 7e-16, y, y);
        }
        wgt_tape_free(tape);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scalars_and_each_kernel_set_keep_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
