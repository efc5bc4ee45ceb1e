/* Times the sparse Jacobian of cart-pole's constraints, or the lower Hessian of its Lagrangian. */
#include <getopt.h>
#include <math.h>
#include <stdlib.h>

#include "tools/benchmark/science/problem.h"
#include "tools/command/support/stopwatch.h"
#include "tools/examples/cart_pole_model.h"

enum { INTERVALS = 2000, UNKNOWNS = 5 * INTERVALS + 4 };

static const char usage[] = "Usage: sparse [--hessian] [--native] [--profile] SECONDS\n";

static wgt_sparse record(const wgt_var in[2], bool is_hessian) {
    const wgt_var gaps = defects(in[0], INTERVALS);
    if (!is_hessian)
        return wgt_sparse_jacobian(gaps, in, 1);
    const wgt_var lagrangian =
        wgt_add(effort(in[0], INTERVALS), wgt_sum(wgt_mul(in[1], gaps), WGT_ALL_AXES));
    return wgt_sparse_hessian(lagrangian, in, 1, WGT_LOWER_PART);
}

static bool run(void *plan) { return wgt_plan_run(plan) == WGT_OK; }

/* The sum of each entry times 2 + cos(row + 2 column). */
static double checksum(wgt_plan *plan, const wgt_sparse *matrix) {
    const size_t count = wgt_size(matrix->values);
    double *values = calloc(3 * count, sizeof *values), sum = 0;
    if (!values)
        return NAN;
    double *rows = values + count, *cols = rows + count;
    wgt_plan_read(plan, 0, WGT_FLOAT64, values, count);
    wgt_read(matrix->rows, WGT_FLOAT64, rows, count),
        wgt_read(matrix->cols, WGT_FLOAT64, cols, count);
    for (size_t i = 0; i < count; i++)
        sum += values[i] * (2 + cos(rows[i] + 2 * cols[i]));
    free(values);
    return sum;
}

int main(int argc, char **argv) {
    static double z[UNKNOWNS];
    int is_hessian = 0, is_native = 0, profiles = 0, found;
    const struct option options[] = {{"hessian", no_argument, &is_hessian, 1},
                                     {"native", no_argument, &is_native, 1},
                                     {"profile", no_argument, &profiles, 1},
                                     {0}};
    while ((found = getopt_long(argc, argv, "", options, NULL)) == 0)
        continue;
    if (found != -1 || optind + 1 != argc)
        return (void)fputs(usage, stderr), 2;
    for (int i = 0; i < UNKNOWNS; i++)
        z[i] = 2 * sin(i);
    const double start = stopwatch_now();
    wgt_tape *tape = wgt_tape_new(&(wgt_options){.size = sizeof(wgt_options), .deferred = 1});
    const wgt_var in[] = {wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(UNKNOWNS), z, WGT_VARIABLE),
                          wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(4, INTERVALS), z, WGT_DATA)};
    const wgt_sparse matrix = record(in, is_hessian);
    wgt_plan *plan = wgt_compile(tape, in, 2, &matrix.values, 1, NULL);
    for (size_t i = 0; i < 2; i++)
        wgt_plan_bind(plan, i, WGT_FLOAT64, wgt_shape_of(in[i]), z);
    const bool ok = plan && (!is_native || wgt_plan_make_native(plan, NULL) == WGT_OK);
    printf("compile-seconds %.4f\nsweeps %d\n", stopwatch_now() - start, (int)matrix.sweeps);
    const double microseconds =
        ok ? microseconds_per_call(run, plan, strtod(argv[optind], NULL)) : -1;
    printf("checksum %.15g\npeak-megabytes %.1f\nmicroseconds %.2f\n", checksum(plan, &matrix),
           peak_megabytes(), microseconds);
    wgt_plan_time_steps(plan, true);
    if (profiles && run(plan))
        wgt_plan_print(plan, stderr);
    (void)fputs(plan ? wgt_plan_error(plan) : wgt_tape_error(tape), stderr);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    return microseconds < 0;
}
