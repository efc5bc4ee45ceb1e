/* The problems that solve systems of equations. */
#include <math.h>

#include "tools/benchmark/science/problem.h"
#include "tools/examples/springs_model.h"

/* ---- gp: a Gaussian process's likelihood, from the logs of its length, signal and noise ---- */

enum { SAMPLES = 1000 };

static void fill_gp(double *parameters, double *data) {
    parameters[0] = 0.3, parameters[1] = 0.1, parameters[2] = -2;
    for (int i = 0; i < SAMPLES; i++) {
        data[i] = 5 * noise(0, i);
        data[SAMPLES + i] = sin(data[i]) + 0.3 * noise(1, i);
    }
}

static wgt_var record_gp(wgt_var parameters, wgt_var data) {
    const wgt_var x = part_of(data, 0, WGT_SHAPE(SAMPLES, 1)), scales = wgt_exp(parameters);
    const wgt_var rate = wgt_scale(wgt_reciprocal(wgt_square(wgt_at(scales, 0))), -0.5);
    const wgt_var closeness = wgt_exp(wgt_mul(rate, wgt_square(wgt_sub(x, wgt_transpose(x)))));
    const wgt_var jitter = wgt_mul(wgt_at(scales, 2), wgt_eye(data.tape, WGT_FLOAT64, SAMPLES));
    const wgt_var factor = wgt_cholesky(affine(wgt_at(scales, 1), closeness, jitter));
    const wgt_var white =
        wgt_solve_triangular(factor, part_of(data, SAMPLES, WGT_SHAPE(SAMPLES)), WGT_LOWER);
    return wgt_sum(wgt_add(wgt_scale(wgt_square(white), 0.5), wgt_log(wgt_diagonal(factor, 0))),
                   WGT_ALL_AXES);
}

const problem gp = {"gp", 3, (int64_t)2 * SAMPLES, fill_gp, record_gp};

/* ---- springs: the membrane of the example, with each stiffness a parameter ---- */

static void fill_springs(double *parameters, double *data) {
    for (int i = 0; i < SPRINGS; i++)
        parameters[i] = 100 + 30 * noise(0, i);
    for (int i = 0; i < SIDE * SIDE; i++)
        data[i] = 1 + noise(1, i);
}

static wgt_var record_springs(wgt_var stiffness, wgt_var data) {
    const wgt_var heights = final_heights(stiffness, wgt_reshape(data, WGT_SHAPE(SIDE, SIDE)));
    return wgt_sum(wgt_square(heights), WGT_ALL_AXES);
}

const problem springs = {"springs", SPRINGS, (int64_t)SIDE *SIDE, fill_springs, record_springs};
