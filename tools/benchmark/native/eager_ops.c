/* Records and sweeps a spring's time steps on scalars or short vectors, with any release of the
 * library. */
#include <stdlib.h>
#include <string.h>
#include <wengert.h>

#include "tools/command/support/stopwatch.h"

enum { ROUNDS = 2000, OPS = 5 * ROUNDS, MOST_ELEMENTS = 64 };

typedef struct spring {
    wgt_tape *tape;
    wgt_type type;
    wgt_shape shape;
    double loss, gradient;
} spring;

static wgt_var variable(const spring *c, double number) {
    double numbers[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++)
        numbers[i] = number + 1e-5 * i;
    return wgt_cast(wgt_tensor(c->tape, WGT_FLOAT64, c->shape, numbers, WGT_VARIABLE), c->type);
}

/* A spring, so lightly damped that its speed never becomes subnormal, which would slow the CPU. */
static bool record_and_sweep(void *user) {
    spring *c = user;
    wgt_tape_reset(c->tape);
    const wgt_var stiffness = variable(c, 0.1), damping = variable(c, 0.999);
    wgt_var x = variable(c, 1), v = variable(c, 0);
    for (int i = 0; i < ROUNDS; i++) {
        v = wgt_sub(wgt_mul(damping, v), wgt_mul(stiffness, wgt_sub(x, damping)));
        x = wgt_add(x, v);
    }
    const wgt_var loss = wgt_sum(x, WGT_ALL_AXES);
    wgt_backward(loss);
    c->loss = wgt_item(loss), c->gradient = wgt_item(wgt_sum(wgt_grad(damping), WGT_ALL_AXES));
    return wgt_tape_status(c->tape) == WGT_OK;
}

int main(int argc, char **argv) {
    const long elements = argc == 4 ? strtol(argv[2], NULL, 10) : -1;
    if (elements < 0 || elements > MOST_ELEMENTS) {
        (void)fputs("Usage: eager_ops float32|float64 ELEMENTS SECONDS; 0 elements make a scalar\n",
                    stderr);
        return 2;
    }
    spring c = {wgt_tape_new(NULL), strcmp(argv[1], "float32") == 0 ? WGT_FLOAT32 : WGT_FLOAT64,
                .shape = {elements > 0, {elements}}};
    const double microseconds = microseconds_per_call(record_and_sweep, &c, strtod(argv[3], NULL));
    printf("loss %.9g\ngradient %.9g\nnanoseconds %.3f\n", c.loss, c.gradient,
           1e3 * microseconds / OPS);
    wgt_tape_free(c.tape);
    return microseconds < 0;
}
