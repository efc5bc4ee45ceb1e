/* Times the code that peers/casadi_lorenz.py writes. */
#include <math.h>
#include <stdio.h>

#include "tools/benchmark/native/casadi_call.h"

enum { STATES = 40 };

int main(int argc, char **argv) {
    double start[STATES], loss = 0, gradient[STATES] = {0};
    for (int i = 0; i < STATES; i++)
        start[i] = 8 + sin(i);
    const casadi_call call = {.inputs = {start}, .outputs = {&loss, gradient}};
    const double microseconds = time_generated(call, argc == 2 ? argv[1] : NULL);
    printf("loss %.17g\ngradient %.17g\nlorenz %.3f\n", loss, gradient[0], microseconds);
    return microseconds < 0;
}
