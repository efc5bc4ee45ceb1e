/* Another library drives: NLopt's L-BFGS fits a damped wave, with gradients from a tape or a plan.
 */
#include <nlopt.h>

#include "tests/support/support.h"

enum { AMPLITUDE, DAMPING, FREQUENCY, PHASE, UNKNOWNS };
enum { SAMPLES = 100 };

static const double truth[UNKNOWNS] = {2, 0.5, 3, 0.4}, guess[UNKNOWNS] = {1, 1, 2.5, 0};

static wgt_var misfit(wgt_var p) {
    double measured[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        measured[i] = truth[AMPLITUDE] * exp(-truth[DAMPING] * 0.05 * i) *
                      cos(truth[FREQUENCY] * 0.05 * i + truth[PHASE]);
    wgt_var t = wgt_scale(wgt_arange(p.tape, WGT_FLOAT64, SAMPLES), 0.05);
    wgt_var height = wgt_div(wgt_at(p, AMPLITUDE), wgt_exp(wgt_mul(wgt_at(p, DAMPING), t)));
    wgt_var angle = wgt_add(wgt_mul(wgt_at(p, FREQUENCY), t), wgt_at(p, PHASE));
    wgt_var target = wgt_tensor(p.tape, WGT_FLOAT64, WGT_SHAPE(SAMPLES), measured, WGT_CONSTANT);
    return wgt_squared_error(wgt_mul(height, wgt_cos(angle)), target);
}

static double by_tape(unsigned count, const double *at, double *gradient, void *tape) {
    wgt_tape_reset(tape);
    wgt_var p = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(count), at, WGT_VARIABLE), loss = misfit(p);
    if (gradient) {
        wgt_backward(loss);
        wgt_read(wgt_grad(p), WGT_FLOAT64, gradient, count);
    }
    return wgt_item(loss);
}

static double by_plan(unsigned count, const double *at, double *gradient, void *plan) {
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SHAPE(count), at);
    wgt_plan_run(plan);
    if (gradient)
        wgt_plan_read(plan, 1, WGT_FLOAT64, gradient, count);
    return wgt_plan_item(plan, 0);
}

static void check_fit(nlopt_func objective, void *user) {
    double found[UNKNOWNS], least;
    memcpy(found, guess, sizeof found);
    nlopt_opt solver = nlopt_create(NLOPT_LD_LBFGS, UNKNOWNS);
    nlopt_set_min_objective(solver, objective, user);
    nlopt_set_stopval(solver, 1e-14);
    nlopt_set_maxeval(solver, 100);
    nlopt_result result = nlopt_optimize(solver, found, &least);
    nlopt_destroy(solver);
    assert_true(result > 0);
    for (int i = 0; i < UNKNOWNS; i++)
        assert_close(found[i], truth[i], 1e-5);
}

static void it_converges_eagerly(void **state) { check_fit(by_tape, *state); }

static void it_converges_by_plan(void **state) {
    wgt_var p = wgt_tensor(*state, WGT_FLOAT64, WGT_SHAPE(UNKNOWNS), guess, WGT_VARIABLE);
    wgt_var outputs[2] = {misfit(p)};
    wgt_gradients(outputs[0], &p, 1, &outputs[1]);
    wgt_plan *plan = wgt_compile(*state, &p, 1, outputs, 2, NULL);
    check_fit(by_plan, plan);
    wgt_plan_free(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(it_converges_eagerly),
        TAPE_TEST(it_converges_by_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
