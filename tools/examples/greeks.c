/* The Greeks of a European call by Monte Carlo, beside those of the Black-Scholes formula.
 *
 * One backward sweep gives the price's derivatives with respect to all four inputs. The paths come
 * in batches, with a rewind after each, so memory does not grow with their number. */
#include <math.h>
#include <stdio.h>
#include <wengert.h>

enum { SPOT, VOLATILITY, RATE, MATURITY, INPUTS };
enum { BATCHES = 100, PATHS = 10000 };
static const double strike = 105;

static wgt_var discounted_strike(const wgt_var *in) {
    return wgt_scale(wgt_exp(wgt_neg(wgt_mul(in[RATE], in[MATURITY]))), strike);
}

/* The mean of max(S exp(v z - v^2 / 2) - K exp(-r T), 0), with v = volatility sqrt(T). */
static wgt_var simulated_price(wgt_tape *tape, const wgt_var *in, int batch) {
    wgt_var seed = wgt_full(tape, WGT_INDEX, WGT_SCALAR_SHAPE, batch);
    wgt_var z = wgt_normal(seed, 0, WGT_FLOAT64, WGT_SHAPE(PATHS));
    wgt_var v = wgt_mul(in[VOLATILITY], wgt_sqrt(in[MATURITY]));
    wgt_var final = wgt_mul(in[SPOT], wgt_exp(wgt_mul(v, wgt_sub(z, wgt_scale(v, 0.5)))));
    return wgt_mean(wgt_relu(wgt_sub(final, discounted_strike(in))), WGT_ALL_AXES);
}

static wgt_var normal_cdf(wgt_var x) {
    return wgt_scale(wgt_add(wgt_constant(x.tape, 1), wgt_erf(wgt_scale(x, sqrt(0.5)))), 0.5);
}

static wgt_var black_scholes_price(const wgt_var *in) {
    wgt_var v = wgt_mul(in[VOLATILITY], wgt_sqrt(in[MATURITY])), paid = discounted_strike(in);
    wgt_var d = wgt_add(wgt_div(wgt_log(wgt_div(in[SPOT], paid)), v), wgt_scale(v, 0.5));
    return wgt_sub(wgt_mul(in[SPOT], normal_cdf(d)), wgt_mul(paid, normal_cdf(wgt_sub(d, v))));
}

/* Adds a share of the price and of its derivatives to `results`. */
static void add_greeks(wgt_var price, const wgt_var *in, double share, double *results) {
    wgt_backward(price);
    results[0] += share * wgt_item(price);
    for (int i = 0; i < INPUTS; i++)
        results[1 + i] += share * wgt_item(wgt_grad(in[i])) * (i == MATURITY ? -1 : 1);
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_var in[INPUTS] = {wgt_scalar(tape, 100), wgt_scalar(tape, 0.2),
                                wgt_scalar(tape, 0.05), wgt_scalar(tape, 1)};
    double simulated[1 + INPUTS] = {0}, exact[1 + INPUTS] = {0};
    add_greeks(black_scholes_price(in), in, 1, exact);

    wgt_position before_paths = wgt_mark(tape);
    for (int batch = 0; batch < BATCHES && wgt_tape_status(tape) == WGT_OK; batch++) {
        wgt_rewind(tape, before_paths);
        add_greeks(simulated_price(tape, in, batch), in, 1.0 / BATCHES, simulated);
    }

    wgt_status status = wgt_tape_status(tape);
    if (status == WGT_OK) {
        const char *names[] = {"price:", "delta:", "vega:", "rho:", "theta:"};
        printf("        Monte Carlo  Black-Scholes\n");
        for (int i = 0; i <= INPUTS; i++)
            printf("%-6s %12.6f %14.6f\n", names[i], simulated[i], exact[i]);
    } else {
        fprintf(stderr, "%s\n", wgt_tape_error(tape));
    }
    wgt_tape_free(tape);
    return status != WGT_OK;
}
