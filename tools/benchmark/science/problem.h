/* A scientific problem of the benchmark: a loss, and its gradient with respect to a vector of
 * parameters, in float64. peers/jax_science.py has the same problems, and native/science_adept.cpp
 * those of loops.c. */
#ifndef TOOLS_BENCHMARK_SCIENCE_PROBLEM_H
#define TOOLS_BENCHMARK_SCIENCE_PROBLEM_H

#include <sys/resource.h>
#include <wengert.h>

#include "tools/benchmark/peak_memory.h"

typedef struct problem {
    const char *name;
    int64_t parameter_count, data_count;
    void (*fill)(double *parameters, double *data);
    /* Both are vectors. It returns the loss. */
    wgt_var (*record)(wgt_var parameters, wgt_var data);
} problem;

extern const problem scalar_lstm, heston, adaptive, biquad; /* loops.c */
extern const problem mixture, logsumexp, rk4;               /* arrays.c */
extern const problem gp, springs;                           /* solvers.c */

/* The peak memory of this process and the compiler together. */
static inline double peak_megabytes(void) {
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return own_peak_megabytes() + 1024e-6 * (double)children.ru_maxrss;
}

/* Seeded numbers, uniform in [-1, 1). */
static inline double noise(uint64_t stream, int64_t index) {
    return (double)(wgt_random_bits(1, stream, (uint64_t)index) >> 11) * 0x1p-52 - 1;
}

/* Elements from `first` on of a vector, in this shape. */
static inline wgt_var part_of(wgt_var x, int64_t first, wgt_shape shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.size[axis];
    return wgt_reshape(wgt_slice(x, 0, first, first + count, 1), shape);
}

static inline wgt_var plus(wgt_var x, double number) {
    return wgt_add(x, wgt_constant(x.tape, number));
}

/* a b + c */
static inline wgt_var affine(wgt_var a, wgt_var b, wgt_var c) { return wgt_add(wgt_mul(a, b), c); }

#endif
