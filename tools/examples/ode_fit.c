/* Fits the four rates of the Lotka-Volterra equations to observed populations.
 *
 *     prey' = prey (a - b predators)        predators' = predators (d prey - c)
 *
 * The gradient goes back through every step of the solver. The stretch between two observations
 * is a checkpoint, so the tape holds one node for it, and the steps of only one stretch at a time
 * are in memory. Gauss-Newton then needs just the Jacobian of the residuals. */
#include <stdio.h>
#include <wengert.h>

enum { RATES = 4, OBSERVATIONS = 12, STEPS_BETWEEN = 25, ITERATIONS = 8 };
static const double time_step = 0.01;

/* Both equations at once: state' = state (growth + coupling reversed(state)). */
static wgt_var velocity(wgt_var state, wgt_var growth, wgt_var coupling) {
    wgt_var others = wgt_slice(state, 0, -1, INT64_MIN, -1);
    return wgt_mul(state, wgt_add(growth, wgt_mul(coupling, others)));
}

/* The state at the next observation, by the midpoint rule. Inputs: the state, and the rates. */
static wgt_var advance(void *user, wgt_tape *tape, const wgt_var *inputs) {
    (void)user;
    const double signs[RATES] = {1, -1, -1, 1};
    wgt_var terms =
        wgt_mul(inputs[1], wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(RATES), signs, WGT_CONSTANT));
    wgt_var growth = wgt_slice(terms, 0, 0, RATES, 2), coupling = wgt_slice(terms, 0, 1, RATES, 2);
    wgt_var whole = wgt_constant(tape, time_step), half = wgt_constant(tape, time_step / 2);
    wgt_var state = inputs[0];
    for (int step = 0; step < STEPS_BETWEEN; step++) {
        wgt_var middle = wgt_add(state, wgt_mul(half, velocity(state, growth, coupling)));
        state = wgt_add(state, wgt_mul(whole, velocity(middle, growth, coupling)));
    }
    return state;
}

/* The logarithms of both populations at every observation. */
static wgt_var simulate(wgt_tape *tape, wgt_var rates) {
    wgt_var state = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(2), 1), seen[OBSERVATIONS];
    for (int i = 0; i < OBSERVATIONS; i++)
        seen[i] = state = wgt_checkpoint(advance, NULL, (wgt_var[]){state, rates}, 2);
    return wgt_log(wgt_concat(seen, OBSERVATIONS, 0));
}

/* The x that makes |J x - residuals| least: J^T J x = J^T residuals. */
static wgt_var least_squares(wgt_var jacobian, wgt_var residuals) {
    wgt_var factor = wgt_cholesky(wgt_matmul(wgt_transpose(jacobian), jacobian));
    wgt_var half_way = wgt_solve_triangular(factor, wgt_matmul(residuals, jacobian), WGT_LOWER);
    return wgt_solve_triangular(wgt_transpose(factor), half_way, WGT_UPPER);
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const double truth[RATES] = {1.5, 1, 3, 1};
    double guess[RATES] = {1.2, 0.8, 2.5, 1.2};
    wgt_var observed =
        simulate(tape, wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(RATES), truth, WGT_DATA));

    wgt_position after_data = wgt_mark(tape);
    for (int i = 0; i < ITERATIONS && wgt_tape_status(tape) == WGT_OK; i++) {
        wgt_rewind(tape, after_data);
        wgt_var rates = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(RATES), guess, WGT_VARIABLE);
        wgt_var residuals = wgt_sub(simulate(tape, rates), observed);
        printf("iteration %d  misfit %.3e\n", i, wgt_item(wgt_norm(residuals, WGT_ALL_AXES)));
        wgt_var step = least_squares(wgt_jacobian(residuals, &rates, 1), residuals);
        wgt_read(wgt_sub(rates, step), WGT_FLOAT64, guess, RATES);
    }

    wgt_status status = wgt_tape_status(tape);
    if (status == WGT_OK)
        printf("rates: %.8f %.8f %.8f %.8f\n", guess[0], guess[1], guess[2], guess[3]);
    else
        fprintf(stderr, "%s\n", wgt_tape_error(tape));
    wgt_tape_free(tape);
    return status != WGT_OK;
}
