/* Muon, against its formula on matrices whose singular vectors are known. */
#include <math.h>
#include <wengert_models.h>

#include "tests/support/support.h"

#define MUON(...) (&(const wgt_optimizer){sizeof(wgt_optimizer), WGT_MUON, __VA_ARGS__})

static double iterated(double s, int steps) {
    while (steps--)
        s = 3.4445 * s - 4.775 * pow(s, 3) + 2.0315 * pow(s, 5);
    return s;
}

/* U diag(a, b) V^T, with the same orthonormal U and V each time. */
static wgt_var with_singular_values(wgt_tape *tape, wgt_shape shape, double a, double b) {
    const int64_t rows = shape.size[0], columns = (int64_t)count_of(shape) / rows;
    wgt_var r;
    const wgt_var u = wgt_qr(waves(tape, WGT_FLOAT64, 1, WGT_SHAPE(rows, 2)), &r);
    const wgt_var v = wgt_qr(waves(tape, WGT_FLOAT64, 2, WGT_SHAPE(columns, 2)), &r);
    const wgt_var s = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(2), (double[]){a, b}, WGT_CONSTANT);
    return wgt_reshape(wgt_matmul(wgt_mul(u, s), wgt_transpose(v)), shape);
}

static void check_steps(wgt_tape *tape, const wgt_optimizer *muon, wgt_shape shape, double beta,
                        int iterations, double factor) {
    const double gradients[3][2] = {{3, 0.5}, {-1, 2}, {0.25, 0.25}}, rate = 0.1;
    double weight[2] = {1, 2}, mean[2] = {0, 0};
    wgt_store *store = wgt_store_new(NULL);
    wgt_store_add(store, "w", with_singular_values(tape, shape, 1, 2), WGT_VARIABLE);
    for (int step = 0; step < 3; step++) {
        const double *g = gradients[step];
        double ahead[2];
        for (int k = 0; k < 2; k++) {
            mean[k] = beta * mean[k] + (1 - beta) * g[k];
            ahead[k] = (1 - beta) * g[k] + beta * mean[k];
        }
        for (int k = 0; k < 2; k++)
            weight[k] -=
                rate * (muon->weight_decay * weight[k] +
                        factor * iterated(ahead[k] / hypot(ahead[0], ahead[1]), iterations));
        wgt_tape_reset(tape);
        const wgt_var w = wgt_param(tape, store, "w"),
                      gradient = with_singular_values(tape, shape, g[0], g[1]);
        wgt_optimizer_step(muon, store, &w, &gradient, 1, wgt_constant(tape, rate));
        wgt_commit(tape);
        assert_alike(wgt_param(tape, store, "w"),
                     with_singular_values(tape, shape, weight[0], weight[1]), 1e-10);
    }
    assert_false(wgt_store_has(store, "optimizer.w.squares"));
    wgt_tape_reset(tape);
    wgt_store_free(store);
}

static void each_singular_value_follows_the_polynomial(void **state) {
    check_steps(*state, MUON(.weight_decay = 0), WGT_SHAPE(3, 5), 0.95, 5, 1);
    check_steps(*state, MUON(.momentum = 0.5, .weight_decay = 0.3, .newton_schulz_steps = 2),
                WGT_SHAPE(8, 2), 0.5, 2, 2);
    check_steps(*state, MUON(.momentum = WGT_ZERO), WGT_SHAPE(4, 2, 3, 3), 0, 5, 1);
}

static wgt_store *step_once(wgt_tape *tape, const wgt_optimizer *optimizer, wgt_shape shape) {
    wgt_store *store = wgt_store_new(NULL);
    wgt_store_add(store, "w", wgt_full(tape, WGT_FLOAT32, shape, 1), WGT_VARIABLE);
    const wgt_var w = wgt_param(tape, store, "w"), zeros = wgt_full(tape, WGT_FLOAT32, shape, 0);
    if (wgt_optimizer_step(optimizer, store, &w, &zeros, 1, wgt_constant(tape, 1)) == WGT_OK)
        wgt_commit(tape);
    return store;
}

static void a_zero_gradient_moves_nothing(void **state) {
    wgt_store *store = step_once(*state, MUON(.weight_decay = 0), WGT_SHAPE(2, 3));
    assert_same_bits(wgt_param(*state, store, "w"),
                     wgt_full(*state, WGT_FLOAT32, WGT_SHAPE(2, 3), 1));
    wgt_store_free(store);
}

static void it_refuses_a_bias_and_the_fields_of_others(void **state) {
    const struct {
        const wgt_optimizer *optimizer;
        const char *words;
    } faults[] = {
        {MUON(.beta1 = 0.9), "no beta1"},
        {MUON(.nesterov = 1), "always looks ahead"},
        {MUON(.newton_schulz_steps = 100), "from 1 to 99"},
        {&(wgt_optimizer){sizeof(wgt_optimizer), .newton_schulz_steps = 3}, "is for Muon"}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        wgt_store *store = step_once(*state, faults[i].optimizer, WGT_SHAPE(2, 2));
        assert_fails(*state, WGT_ERROR_ARGUMENT, faults[i].words);
        wgt_tape_reset(*state);
        wgt_store_free(store);
    }
    wgt_store *store = step_once(*state, MUON(.weight_decay = 0), WGT_SHAPE(4));
    assert_fails(*state, WGT_ERROR_SHAPE, "w is neither");
    assert_int_equal(wgt_store_count(store), 1);
    wgt_store_free(store);
}

/* The state that 0.1.0 saved has no settings that would name its method. */
static void it_does_not_take_over_the_old_state_of_adam(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = wgt_store_new(NULL);
    const wgt_var ones = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2, 2), 1);
    wgt_store_add(store, "w", ones, WGT_VARIABLE);
    wgt_store_add(store, "optimizer.w.momentum", ones, WGT_DATA);
    wgt_store_add(store, "optimizer.w.squares", ones, WGT_DATA);
    const wgt_var w = wgt_param(tape, store, "w");
    FAILS(wgt_optimizer_step(MUON(.momentum = 0.9), store, &w, &ones, 1, wgt_constant(tape, 0.1)),
          ARGUMENT, "another method");
    assert_alike(wgt_param(tape, store, "optimizer.w.momentum"), ones, 0);
    wgt_store_free(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(each_singular_value_follows_the_polynomial),
        TAPE_TEST(a_zero_gradient_moves_nothing),
        TAPE_TEST(it_refuses_a_bias_and_the_fields_of_others),
        TAPE_TEST(it_does_not_take_over_the_old_state_of_adam),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
