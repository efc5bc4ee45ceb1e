/* Times the loss and gradient of one problem on a plan, and prints names and numbers. */
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/benchmark/science/problem.h"
#include "tools/command/support/stopwatch.h"

static const char usage[] =
    "Usage: science NAME [--native] [--profile] [--dump FILE] [--seconds X]\n"
    "NAME is scalar-lstm, heston, adaptive, biquad, mixture, logsumexp, rk4, gp or springs.\n"
    "The dump is the number of parameters, the parameters and the data, all as doubles.\n";

typedef struct job {
    const problem *of;
    int is_native, profiles;
    const char *dump_path;
    double seconds;
    double *numbers; /* as in the dump */
    wgt_plan *plan;
} job;

static bool read_arguments(job *j, int argc, char **argv) {
    static const problem *const problems[] = {&scalar_lstm, &heston, &adaptive, &biquad,  &mixture,
                                              &logsumexp,   &rk4,    &gp,       &springs, NULL};
    const struct option options[] = {{"native", no_argument, &j->is_native, 1},
                                     {"profile", no_argument, &j->profiles, 1},
                                     {"dump", required_argument, NULL, 'd'},
                                     {"seconds", required_argument, NULL, 's'},
                                     {0}};
    for (int found; (found = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (found == '?')
            return false;
        j->dump_path = found == 'd' ? optarg : j->dump_path;
        j->seconds = found == 's' ? strtod(optarg, NULL) : j->seconds;
    }
    for (size_t i = 0; problems[i] && optind + 1 == argc; i++)
        j->of = strcmp(problems[i]->name, argv[optind]) == 0 ? problems[i] : j->of;
    return j->of != NULL;
}

static bool compile(job *j) {
    const double start = stopwatch_now(), *parameters = j->numbers + 1,
                 *data = parameters + j->of->parameter_count;
    wgt_tape *tape = wgt_tape_new(&(wgt_options){.size = sizeof(wgt_options), .deferred = 1});
    const wgt_var in[] = {
        wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(j->of->parameter_count), parameters,
                   WGT_VARIABLE | WGT_BORROW),
        wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(j->of->data_count), data, WGT_DATA | WGT_BORROW)};
    wgt_var out[2] = {{0}};
    out[0] = j->of->record(in[0], in[1]);
    wgt_gradients(out[0], in, 1, &out[1]);
    j->plan = wgt_compile(tape, in, 2, out, 2, NULL);
    const bool ok = j->plan && (!j->is_native || wgt_plan_make_native(j->plan, NULL) == WGT_OK);
    printf("compile-seconds %.4f\ncompile-megabytes %.1f\n", stopwatch_now() - start,
           peak_megabytes());
    wgt_plan_bind(j->plan, 0, WGT_FLOAT64, wgt_shape_of(in[0]), parameters);
    wgt_plan_bind(j->plan, 1, WGT_FLOAT64, wgt_shape_of(in[1]), data);
    if (!j->plan)
        (void)fprintf(stderr, "science: %s\n", wgt_tape_error(tape));
    wgt_tape_free(tape);
    return ok;
}

static bool fill(const job *j, size_t count) {
    j->numbers[0] = (double)j->of->parameter_count;
    j->of->fill(j->numbers + 1, j->numbers + 1 + j->of->parameter_count);
    if (!j->dump_path)
        return true;
    FILE *stream = fopen(j->dump_path, "wb");
    const bool is_written =
        stream && fwrite(j->numbers, sizeof *j->numbers, count, stream) == count;
    if (stream && fclose(stream) == 0 && is_written)
        return true;
    perror(j->dump_path);
    return false;
}

static bool run(void *plan) { return wgt_plan_run(plan) == WGT_OK; }

/* The gradient is printed as the sum of element i times cos i. */
static bool measure(const job *j) {
    const double microseconds = microseconds_per_call(run, j->plan, j->seconds);
    const size_t count = (size_t)j->of->parameter_count;
    double *gradient = calloc(count, sizeof *gradient), sum = 0;
    if (gradient && wgt_plan_read(j->plan, 1, WGT_FLOAT64, gradient, count) == WGT_OK) {
        for (size_t i = 0; i < count; i++)
            sum += gradient[i] * cos((double)i);
        printf("loss %.15g\ngradient %.15g\nmicroseconds %.2f\n", wgt_plan_item(j->plan, 0), sum,
               microseconds);
    }
    free(gradient);
    wgt_plan_time_steps(j->plan, true);
    if (j->profiles && run(j->plan))
        wgt_plan_print(j->plan, stderr);
    return gradient && microseconds >= 0;
}

int main(int argc, char **argv) {
    job j = {.seconds = 1};
    if (!read_arguments(&j, argc, argv))
        return (void)fputs(usage, stderr), 2;
    const size_t count = (size_t)(1 + j.of->parameter_count + j.of->data_count);
    j.numbers = calloc(count, sizeof *j.numbers);
    const bool ok = j.numbers && compile(&j) && fill(&j, count) && measure(&j);
    if (j.plan && *wgt_plan_error(j.plan))
        (void)fprintf(stderr, "science: %s\n", wgt_plan_error(j.plan));
    wgt_plan_free(j.plan);
    free(j.numbers);
    return !ok;
}
