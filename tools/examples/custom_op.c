/* A custom op: Lambert's W, the w with w exp(w) = x, for x >= 0.
 *
 * The value comes from an iteration in plain C, which the tape never sees. The derivative comes
 * from the equation itself, dw/dx = exp(-w) / (1 + w), and is written in ops, so that it can be
 * differentiated again. */
#include <math.h>
#include <stdio.h>
#include <wengert.h>

static double solve_for_w(double x) {
    double w = log1p(x);
    for (int i = 0; i < 50; i++)
        w -= (w - x * exp(-w)) / (1 + w); /* Newton */
    return w;
}

static const char *forward(void *user, const wgt_array *inputs, size_t count,
                           const wgt_array *output) {
    (void)user, (void)count;
    if (inputs[0].type != WGT_FLOAT64)
        return "takes float64";
    int64_t size = 1;
    for (int axis = 0; axis < output->shape.rank; axis++)
        size *= output->shape.size[axis];
    const double *x = inputs[0].data;
    double *w = output->data;
    for (int64_t i = 0; i < size; i++) {
        if (x[i] < 0)
            return "takes no negative number";
        w[i] = solve_for_w(x[i]);
    }
    return NULL;
}

static wgt_var rule(void *user, const wgt_var *inputs, size_t count, wgt_var w, wgt_var upstream,
                    size_t which) {
    (void)user, (void)inputs, (void)count, (void)which;
    return wgt_mul(upstream, wgt_div(wgt_exp(wgt_neg(w)), wgt_add(wgt_constant(w.tape, 1), w)));
}

static wgt_var lambert_w(wgt_var x) {
    static const wgt_custom_op op = {
        .size = sizeof op, .name = "lambert_w", .forward = forward, .rule = rule};
    return wgt_custom(&op, &x, 1);
}

static wgt_var function_to_check(void *user, wgt_tape *tape, const wgt_var *inputs) {
    (void)tape, (void)user;
    return lambert_w(inputs[0]);
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const double points[] = {0.1, 1, 30};
    wgt_var samples = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(3), points, WGT_VARIABLE);
    wgt_check_gradients(function_to_check, NULL, &samples, 1, 1e-6);
    printf("W(1): %.15f\n", wgt_item(wgt_at(lambert_w(samples), 1)));

    wgt_var zero = wgt_scalar(tape, 0), y = lambert_w(zero);
    printf("derivatives at 0:"); /* the n-th is (-n)^(n - 1) */
    for (int order = 1; order <= 5; order++) {
        wgt_var derivative;
        wgt_gradients(y, &zero, 1, &derivative);
        printf(" %g", wgt_item(derivative));
        y = derivative;
    }
    printf("\n");

    wgt_status status = wgt_tape_status(tape);
    if (status != WGT_OK)
        fprintf(stderr, "%s\n", wgt_tape_error(tape));
    wgt_tape_free(tape);
    return status != WGT_OK;
}
