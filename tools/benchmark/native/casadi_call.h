/* Calls the function `generated` of a file that CasADi has written. */
#ifndef TOOLS_BENCHMARK_NATIVE_CASADI_CALL_H
#define TOOLS_BENCHMARK_NATIVE_CASADI_CALL_H

#include <stdlib.h>

#include "tools/command/support/stopwatch.h"

int generated(const double **inputs, double **outputs, long long *integers, double *numbers,
              int memory);
int generated_work(long long *inputs, long long *outputs, long long *integers, long long *numbers);

typedef struct casadi_call {
    const double *inputs[2];
    double *outputs[2];
    void *work[4]; /* in the order of the arguments */
} casadi_call;

static inline bool run_generated(void *user) {
    const casadi_call *call = user;
    const double **inputs = call->work[0];
    double **outputs = call->work[1];
    for (int i = 0; i < 2; i++)
        inputs[i] = call->inputs[i], outputs[i] = call->outputs[i];
    return generated(inputs, outputs, call->work[2], call->work[3], 0) == 0;
}

/* The microseconds of a call, or -1. */
static inline double time_generated(casadi_call call, const char *seconds) {
    long long sizes[4];
    generated_work(&sizes[0], &sizes[1], &sizes[2], &sizes[3]);
    for (int i = 0; i < 4; i++)
        if (!seconds || !(call.work[i] = calloc((size_t)sizes[i] + 2, sizeof(double))))
            return -1;
    return microseconds_per_call(run_generated, &call, strtod(seconds, NULL));
}

#endif
