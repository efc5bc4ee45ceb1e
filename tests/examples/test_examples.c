/* Runs each program of tools/examples and checks what it prints. */
#include "tests/support/support.h"

#include <unistd.h>

static char output[8192];

/* A name, and any arguments. */
static void run(const char *name) {
    char command[sizeof EXAMPLES_FOLDER + 64];
    snprintf(command, sizeof command, "'%s'/%s", EXAMPLES_FOLDER, name);
    FILE *stream = popen(command, "r");
    assert_non_null(stream);
    output[fread(output, 1, sizeof output - 1, stream)] = '\0';
    assert_int_equal(pclose(stream), 0);
}

/* The number at `position` among those that follow a label. */
static double printed(const char *label, int position) {
    char *rest = strstr(output, label);
    assert_non_null(rest);
    rest += strlen(label);
    double number = NAN;
    while (position-- >= 0) {
        const char *start = rest;
        number = strtod(start, &rest);
        assert_ptr_not_equal(rest, start);
    }
    return number;
}

/* An image is dark, with a bright band that tells its class. */
static void write_images(const char *path, int first) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    for (int i = first; i < first + 10; i++) {
        fputc(i % 10, file);
        for (int pixel = 0; pixel < 3072; pixel++)
            fputc(pixel / 300 == i % 10 ? 200 : 90 + i, file);
    }
    assert_int_equal(fclose(file), 0);
}

static void the_two_layer_net_learns_from_files_like_cifar_10(void **state) {
    (void)state;
    const char *names[] = {"data_batch_1.bin", "data_batch_2.bin", "test_batch.bin",
                           "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin"};
    char folder[] = "/tmp/wengert-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    for (size_t i = 0; i < COUNT(names); i++)
        write_images(names[i], 7 * (int)i);
    run("cifar10 . 30");
    for (size_t i = 0; i < COUNT(names); i++)
        remove(names[i]);
    assert_int_equal(chdir("/") || rmdir(folder), 0);
    assert_close(printed("test accuracy:", 0), 1, 0);
}

static void the_classifier_tells_the_bars_apart(void **state) {
    (void)state;
    run("classifier");
    assert_true(printed("accuracy:", 0) >= 0.9);
}

static void the_custom_op_has_the_derivatives_of_lamberts_w(void **state) {
    (void)state;
    run("custom_op");
    assert_close(printed("W(1):", 0), 0.567143290409784, 1e-14);
    for (int n = 1; n <= 5; n++)
        assert_close(printed("derivatives at 0:", n - 1), pow(-n, n - 1), 0);
}

static void the_greeks_match_black_scholes(void **state) {
    (void)state;
    run("greeks");
    const double d1 = (log(100.0 / 105) + 0.05 + 0.02) / 0.2, paid = 105 * exp(-0.05);
    const double delta = erfc(-d1 / M_SQRT2) / 2, rho = paid * erfc((0.2 - d1) / M_SQRT2) / 2;
    const double vega = 100 * exp(-d1 * d1 / 2) / sqrt(2 * M_PI);
    const char *labels[] = {"price:", "delta:", "vega:", "rho:", "theta:"};
    const double want[] = {100 * delta - rho, delta, vega, rho, -0.1 * vega - 0.05 * rho};
    for (size_t i = 0; i < COUNT(want); i++) {
        assert_close(printed(labels[i], 0), want[i], 0.01); /* five standard errors of vega */
        assert_close(printed(labels[i], 1), want[i], 1e-6);
    }
}

static void newton_finds_the_minimum_in_few_steps(void **state) {
    (void)state;
    run("newton");
    for (int i = 0; i < 4; i++)
        assert_close(printed("minimum:", i), 1, 1e-9);
    assert_null(strstr(output, "step 30"));
}

static void the_fit_recovers_the_rates(void **state) {
    (void)state;
    run("ode_fit");
    const double truth[] = {1.5, 1, 3, 1};
    for (int i = 0; i < 4; i++)
        assert_close(printed("rates:", i), truth[i], 1e-7);
}

static void the_transformer_learns_its_sentence(void **state) {
    (void)state;
    run("transformer");
    assert_non_null(strstr(
        output, "text: the gradient of a node is the upstream gradient times the local one.\n"));
}

static void the_posterior_holds_the_truth(void **state) {
    (void)state;
    run("hmc");
    const char *labels[] = {"slope:", "mean:", "log spread:", "log shape:"};
    const double truth[] = {0.7, 1, log(0.5), log(4)}, widths[] = {0.045, 0.15, 0.25, 0.22};
    for (size_t i = 0; i < COUNT(truth); i++) {
        assert_true(fabs(printed(labels[i], 0) - truth[i]) < 3 * printed(labels[i], 1));
        assert_close(printed(labels[i], 1), widths[i], 0.5);
    }
    assert_true(printed("accepted:", 0) > 0.7);
}

static void the_springs_learn_the_shape(void **state) {
    (void)state;
    run("springs");
    assert_true(printed("step 40:", 0) < 0.05 * printed("step 0:", 0));
}

static void the_pole_swings_up(void **state) {
    (void)state;
    if (access(EXAMPLES_FOLDER "/cart_pole", X_OK) != 0)
        skip();
    run("cart_pole 100");
    assert_close(printed("jacobian:", 0), 19 * 100, 0);
    assert_close(printed("hessian:", 0), 6 * 100, 0);
    assert_true(printed("largest defect:", 0) < 1e-8);
    assert_close(printed("effort:", 0), 58, 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_two_layer_net_learns_from_files_like_cifar_10),
        cmocka_unit_test(the_classifier_tells_the_bars_apart),
        cmocka_unit_test(the_custom_op_has_the_derivatives_of_lamberts_w),
        cmocka_unit_test(the_greeks_match_black_scholes),
        cmocka_unit_test(newton_finds_the_minimum_in_few_steps),
        cmocka_unit_test(the_fit_recovers_the_rates),
        cmocka_unit_test(the_transformer_learns_its_sentence),
        cmocka_unit_test(the_posterior_holds_the_truth),
        cmocka_unit_test(the_springs_learn_the_shape),
        cmocka_unit_test(the_pole_swings_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
