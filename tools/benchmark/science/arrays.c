/* The problems that are a few ops on large arrays. */
#include "tools/benchmark/science/problem.h"

/* ---- mixture: the likelihood of a Gaussian mixture, from its weights, means and whitening
 * matrices ---- */

enum {
    POINTS = 1000,
    CLUSTERS = 25,
    AXES = 10,
    MEANS = CLUSTERS,
    MATRICES = MEANS + CLUSTERS * AXES
};
enum { MIXTURE_PARAMETERS = MATRICES + CLUSTERS * AXES * AXES };

static void fill_mixture(double *parameters, double *data) {
    for (int i = 0; i < MIXTURE_PARAMETERS; i++)
        parameters[i] = 0.5 * noise(0, i);
    for (int i = 0; i < POINTS * AXES; i++)
        data[i] = noise(1, i);
}

static wgt_var record_mixture(wgt_var parameters, wgt_var data) {
    const wgt_var weights = part_of(parameters, 0, WGT_SHAPE(CLUSTERS, 1));
    const wgt_var offsets = wgt_sub(wgt_reshape(data, WGT_SHAPE(POINTS, AXES)),
                                    part_of(parameters, MEANS, WGT_SHAPE(CLUSTERS, 1, AXES)));
    const wgt_var whitened =
        wgt_matmul(offsets, part_of(parameters, MATRICES, WGT_SHAPE(CLUSTERS, AXES, AXES)));
    const wgt_var scores =
        wgt_sub(weights, wgt_scale(wgt_sum(wgt_square(whitened), WGT_AXES(2)), 0.5));
    return wgt_sub(wgt_mean(wgt_logsumexp(scores, WGT_AXES(0)), WGT_ALL_AXES),
                   wgt_logsumexp(weights, WGT_ALL_AXES));
}

const problem mixture = {"mixture", MIXTURE_PARAMETERS, (int64_t)POINTS *AXES, fill_mixture,
                         record_mixture};

/* ---- logsumexp, written out ---- */

enum { TERMS = 1000000 };

static void fill_terms(double *parameters,
                       double *data) { /* NOLINT(readability-non-const-parameter) */
    (void)data;
    for (int i = 0; i < TERMS; i++)
        parameters[i] = 5 * noise(0, i);
}

static wgt_var record_logsumexp(wgt_var x, wgt_var data) {
    (void)data;
    const wgt_var top = wgt_max_over(x, WGT_ALL_AXES);
    return wgt_add(top, wgt_log(wgt_sum(wgt_exp(wgt_sub(x, top)), WGT_ALL_AXES)));
}

const problem logsumexp = {"logsumexp", TERMS, 0, fill_terms, record_logsumexp};

/* ---- rk4: x' = x - x^3 + (x's left neighbour - x) / 10 on a ring, by the classical method ---- */

enum { CELLS = 10000, RK_STEPS = 100 };
static const double dt = 0.01;

static void fill_ring(double *parameters,
                      double *data) { /* NOLINT(readability-non-const-parameter) */
    (void)data;
    for (int i = 0; i < CELLS; i++)
        parameters[i] = noise(0, i);
}

static wgt_var slope_at(wgt_var x) {
    const wgt_var left =
        wgt_concat((wgt_var[]){wgt_slice(x, 0, -1, CELLS, 1), wgt_slice(x, 0, 0, -1, 1)}, 2, 0);
    return wgt_add(wgt_sub(x, wgt_mul(x, wgt_square(x))), wgt_scale(wgt_sub(left, x), 0.1));
}

static void rk4_step(void *user, wgt_scan_step *step) {
    (void)user;
    const wgt_var x = step->state[0], k1 = slope_at(x),
                  k2 = slope_at(wgt_add(x, wgt_scale(k1, dt / 2)));
    const wgt_var k3 = slope_at(wgt_add(x, wgt_scale(k2, dt / 2))),
                  k4 = slope_at(wgt_add(x, wgt_scale(k3, dt)));
    step->state[0] =
        wgt_add(x, wgt_scale(wgt_add(wgt_add(k1, k4), wgt_scale(wgt_add(k2, k3), 2)), dt / 6));
}

static wgt_var record_rk4(wgt_var x, wgt_var data) {
    wgt_scan(data.tape, rk4_step, NULL, RK_STEPS, &x, 1, NULL);
    return wgt_sum(wgt_square(x), WGT_ALL_AXES);
}

const problem rk4 = {"rk4", CELLS, 0, fill_ring, record_rk4};
