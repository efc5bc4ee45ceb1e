/* The problems that are long loops over a few numbers. */
#include <math.h>

#include "tools/benchmark/science/dormand_prince.h"
#include "tools/benchmark/science/problem.h"

#define OPTIONS(...) (&(wgt_scan_options){.size = sizeof(wgt_scan_options), __VA_ARGS__})

/* ---- scalar-lstm: the LSTM of ADBench and GradBench, whose weight matrices are diagonal ---- */

enum { WIDTH = 14, LAYERS = 4, LETTERS = 4096, EACH_LAYER = 8, ROWS = LAYERS * EACH_LAYER + 3 };

static void fill_lstm(double *parameters, double *data) {
    for (int i = 0; i < ROWS * WIDTH; i++)
        parameters[i] = noise(0, i);
    for (int i = 0; i < (LETTERS + 1) * WIDTH; i++)
        data[i] = noise(1, i) > 0;
}

/* The state is h and c of each layer. A layer has four weights, and then their biases. */
static void lstm_step(void *user, wgt_scan_step *step) {
    const wgt_var *w = user, *extra = w + (size_t)LAYERS * EACH_LAYER;
    wgt_var x = wgt_mul(step->xs[0], extra[0]);
    for (wgt_var *h = step->state, *c = h + LAYERS; w < extra; w += EACH_LAYER, h++, c++) {
        const wgt_var forget = wgt_sigmoid(affine(x, w[0], w[4])),
                      in = wgt_sigmoid(affine(*h, w[1], w[5]));
        const wgt_var out = wgt_sigmoid(affine(x, w[2], w[6])),
                      change = wgt_tanh(affine(*h, w[3], w[7]));
        *c = affine(*c, forget, wgt_mul(in, change));
        x = *h = wgt_mul(out, wgt_tanh(*c));
    }
    step->ys[0] = x;
}

static wgt_var record_lstm(wgt_var parameters, wgt_var data) {
    wgt_var w[ROWS], state[2 * LAYERS], outputs;
    for (int64_t i = 0; i < ROWS; i++)
        w[i] = part_of(parameters, i * WIDTH, WGT_SHAPE(WIDTH));
    for (int i = 0; i < 2 * LAYERS; i++)
        state[i] = wgt_full(data.tape, WGT_FLOAT64, WGT_SHAPE(WIDTH), 0);
    const wgt_var letters = part_of(data, 0, WGT_SHAPE(LETTERS, WIDTH));
    wgt_scan(data.tape, lstm_step, w, LETTERS, state, (size_t)2 * LAYERS,
             OPTIONS(.xs = &letters, 1, &outputs, 1));
    const wgt_var scores = affine(outputs, w[ROWS - 2], w[ROWS - 1]);
    const wgt_var total = wgt_log(plus(wgt_sum(wgt_exp(scores), WGT_KEEP_AXES(1)), 2));
    return wgt_mean(
        wgt_mul(part_of(data, WIDTH, WGT_SHAPE(LETTERS, WIDTH)), wgt_sub(total, scores)),
        WGT_ALL_AXES);
}

const problem scalar_lstm = {"scalar-lstm", (int64_t)ROWS *WIDTH, (int64_t)(LETTERS + 1) * WIDTH,
                             fill_lstm, record_lstm};

/* ---- heston: a call option under stochastic volatility, and its seven sensitivities ---- */

enum { PATHS = 100000, DATES = 50, DRAWS = PATHS * DATES };
enum { SPOT, VARIANCE, RATE, KAPPA, THETA, XI, RHO, GREEKS };

/* The data are standard normal numbers, [2, dates, paths]. */
static void fill_heston(double *parameters, double *data) {
    static const double market[GREEKS] = {100, 0.04, 0.03, 2, 0.04, 0.3, -0.7};
    for (int i = 0; i < GREEKS; i++)
        parameters[i] = market[i];
    for (int i = 0; i < DRAWS; i++) {
        const double radius = sqrt(-2 * log(0.5 - 0.5 * noise(0, i))), angle = M_PI * noise(1, i);
        data[i] = radius * cos(angle), data[DRAWS + i] = radius * sin(angle);
    }
}

/* The state is the logarithm of the price, and its variance. */
static void heston_step(void *user, wgt_scan_step *step) {
    const wgt_var *p = user, *z = step->xs,
                  v = wgt_max(step->state[1], wgt_constant(step->tape, 1e-8));
    const wgt_var spread = wgt_sqrt(wgt_scale(v, 1. / DATES));
    const wgt_var other = wgt_sqrt(plus(wgt_neg(wgt_square(p[RHO])), 1));
    const wgt_var drift = wgt_scale(wgt_sub(p[RATE], wgt_scale(v, 0.5)), 1. / DATES);
    const wgt_var pull = wgt_mul(wgt_scale(p[KAPPA], 1. / DATES), wgt_sub(p[THETA], v));
    const wgt_var shock = affine(p[RHO], z[0], wgt_mul(other, z[1]));
    step->state[0] = wgt_add(step->state[0], affine(spread, z[0], drift));
    step->state[1] = wgt_add(step->state[1], affine(wgt_mul(p[XI], spread), shock, pull));
}

static void payoff_of_a_path(void *user, wgt_tape *tape, const wgt_var *draws, wgt_var *payoff) {
    const wgt_var *p = user;
    wgt_var state[] = {wgt_log(p[SPOT]), p[VARIANCE]};
    wgt_scan(tape, heston_step, user, DATES, state, 2, OPTIONS(.xs = draws, 2));
    *payoff = wgt_mul(wgt_exp(wgt_neg(p[RATE])), wgt_relu(plus(wgt_exp(state[0]), -100)));
}

static wgt_var record_heston(wgt_var parameters, wgt_var data) {
    wgt_var p[GREEKS], draws[2], payoffs;
    for (int i = 0; i < GREEKS; i++)
        p[i] = wgt_at(parameters, i);
    for (int64_t i = 0; i < 2; i++)
        draws[i] = wgt_transpose(part_of(data, i * DRAWS, WGT_SHAPE(DATES, PATHS)));
    wgt_vmap(payoff_of_a_path, p, draws, 2, &payoffs, 1);
    return wgt_mean(payoffs, WGT_ALL_AXES);
}

const problem heston = {"heston", GREEKS, (int64_t)2 * DRAWS, fill_heston, record_heston};

/* ---- adaptive: Lotka-Volterra from (1, 1). The step sizes take no gradient. ---- */

enum { PREY, PREDATORS, TIME, STEP, SOLVER_STATES };

static void fill_adaptive(double *parameters,
                          double *data) { /* NOLINT(readability-non-const-parameter) */
    static const double rates[] = {1.5, 1, 3, 1};
    (void)data;
    for (int i = 0; i < 4 * SOLVES; i++)
        parameters[i] = rates[i % 4] * (1 + 0.05 * noise(0, i));
}

static wgt_var weighted(const double *weights, int count, wgt_var (*slopes)[2], int which) {
    wgt_var sum = wgt_scale(slopes[0][which], weights[0]);
    for (int j = 1; j < count; j++)
        sum = weights[j] == 0 ? sum : wgt_add(sum, wgt_scale(slopes[j][which], weights[j]));
    return sum;
}

static void try_a_step(void *user, wgt_scan_step *step) {
    const wgt_var *p = user;
    wgt_var *state = step->state, slopes[STAGES][2], u[] = {state[PREY], state[PREDATORS]};
    const wgt_var h = wgt_min(state[STEP], plus(wgt_neg(state[TIME]), end_time));
    for (int i = 0; i < STAGES; i++) {
        for (int k = 0; i && k < 2; k++)
            u[k] = affine(h, weighted(tableau[i], i, slopes, k), state[k]);
        slopes[i][0] = wgt_mul(u[0], wgt_sub(p[0], wgt_mul(p[1], u[1])));
        slopes[i][1] = wgt_mul(u[1], wgt_sub(wgt_mul(p[3], u[0]), p[2]));
    }
    const wgt_var largest = wgt_max(wgt_abs(weighted(error_weights, STAGES, slopes, 0)),
                                    wgt_abs(weighted(error_weights, STAGES, slopes, 1)));
    const wgt_var error = wgt_stop_gradient(wgt_scale(wgt_mul(h, largest), 1 / tolerance));
    const wgt_var accepts = wgt_less_equal(error, wgt_constant(step->tape, 1));
    const wgt_var growth = wgt_scale(wgt_pow(error, wgt_constant(step->tape, -0.2)), 0.9);
    for (int k = 0; k < 2; k++)
        state[k] = wgt_where(accepts, u[k], state[k]);
    state[TIME] = affine(accepts, h, state[TIME]);
    state[STEP] =
        wgt_mul(h, wgt_clamp(growth, wgt_constant(step->tape, 0.2), wgt_constant(step->tape, 5)));
    step->stop = wgt_greater(state[TIME], wgt_constant(step->tape, end_time - 1e-12));
}

static void solve_one(void *user, wgt_tape *tape, const wgt_var *rates, wgt_var *total) {
    (void)user;
    wgt_var p[4], state[SOLVER_STATES];
    for (int i = 0; i < 4; i++) {
        p[i] = wgt_at(*rates, i);
        state[i] = wgt_constant(tape, i == STEP ? first_step : i != TIME);
    }
    wgt_scan(tape, try_a_step, p, MOST_STEPS, state, SOLVER_STATES, NULL);
    *total = wgt_add(state[PREY], state[PREDATORS]);
}

static wgt_var record_adaptive(wgt_var parameters, wgt_var data) {
    (void)data;
    wgt_var totals;
    parameters = wgt_reshape(parameters, WGT_SHAPE(SOLVES, 4));
    wgt_vmap(solve_one, NULL, &parameters, 1, &totals, 1);
    return wgt_sum(totals, WGT_ALL_AXES);
}

const problem adaptive = {"adaptive", (int64_t)4 * SOLVES, 0, fill_adaptive, record_adaptive};

/* ---- biquad: a recursive filter of second order, against a target sound ---- */

enum { SAMPLES = 48000 };

static void fill_biquad(double *parameters, double *data) {
    static const double coefficients[] = {0.2, 0.4, 0.2, -0.6, 0.3};
    for (int i = 0; i < 5; i++)
        parameters[i] = coefficients[i];
    for (int i = 0; i < SAMPLES; i++)
        data[i] = noise(0, i), data[SAMPLES + i] = sin(0.05 * i);
}

static void filter_step(void *user, wgt_scan_step *step) {
    const wgt_var *p = user, x = step->xs[0], y = step->ys[0] = affine(p[0], x, step->state[0]);
    step->state[0] = wgt_sub(affine(p[1], x, step->state[1]), wgt_mul(p[3], y));
    step->state[1] = wgt_sub(wgt_mul(p[2], x), wgt_mul(p[4], y));
}

static wgt_var record_biquad(wgt_var parameters, wgt_var data) {
    wgt_var p[5], state[] = {wgt_constant(data.tape, 0), wgt_constant(data.tape, 0)}, filtered;
    for (int i = 0; i < 5; i++)
        p[i] = wgt_at(parameters, i);
    const wgt_var sound = part_of(data, 0, WGT_SHAPE(SAMPLES));
    wgt_scan(data.tape, filter_step, p, SAMPLES, state, 2, OPTIONS(.xs = &sound, 1, &filtered, 1));
    return wgt_squared_error(filtered, part_of(data, SAMPLES, WGT_SHAPE(SAMPLES)));
}

const problem biquad = {"biquad", 5, (int64_t)2 * SAMPLES, fill_biquad, record_biquad};
