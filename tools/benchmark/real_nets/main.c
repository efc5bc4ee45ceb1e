/* Times the steps of one real net, and reports the process's peak memory. It uses only the public
 * API. Each line of its output is a name and a number, as tools/bench reads them. */
#include <stdlib.h>
#include <string.h>

#include "tools/benchmark/peak_memory.h"
#include "tools/benchmark/real_nets/workload.h"
#include "tools/command/support/stopwatch.h"

static const char usage[] =
    "Usage: real_nets NET [OPTION]...\n"
    "NET is gpt2, gpt2-lora, gpt2-decode, resnet, resnet-infer, mobile, lstm or embedding.\n"
    "  --steps N    time N steps, after three that warm up (default: 5)\n"
    "  --seconds S  time steps for S seconds instead\n"
    "  --small      a size for tests\n"
    "  --eager      record each step on an ordinary tape, with no plan\n"
    "  --profile    print the plan and the time of its steps, on stderr\n"
    "  --dump FILE  save the first weights and inputs as safetensors, for a peer to start from\n";

static const workload *const workloads[] = {&gpt2_training, &gpt2_lora, &gpt2_decode, &resnet,
                                            &resnet_infer,  &mobile,    &lstm,        &embedding};

enum { WARM_UP = 3 };

typedef struct settings {
    const workload *net;
    double steps, seconds; /* seconds is negative if it was not given */
    bool small, eager, profile;
    const char *dump;
} settings;

typedef struct runner {
    const workload *net;
    problem problem;
    wgt_plan *plan; /* NULL with --eager */
    wgt_tape *tape; /* only with --eager */
    int64_t steps;  /* so far */
    double loss;    /* of the last one */
} runner;

static void require(bool condition, const char *fault) {
    if (condition)
        return;
    fprintf(stderr, "real_nets: %s\n", fault);
    exit(1);
}

static void check(wgt_tape *tape) {
    require(wgt_tape_status(tape) == WGT_OK, wgt_tape_error(tape));
}

/* ---- Arguments ---- */

static bool read_number(const char *word, double least, double *number) {
    char *end;
    *number = strtod(word, &end);
    return end != word && !*end && *number >= least && *number < 1e15;
}

static bool read_value(const char *option, const char *value, settings *given) {
    if (strcmp(option, "--steps") == 0)
        return read_number(value, 1, &given->steps);
    if (strcmp(option, "--seconds") == 0)
        return read_number(value, 0, &given->seconds);
    given->dump = value;
    return strcmp(option, "--dump") == 0;
}

static bool read_arguments(int argc, char **argv, settings *given) {
    *given = (settings){.steps = 5, .seconds = -1};
    for (size_t i = 0; argc > 1 && i < sizeof workloads / sizeof(const workload *); i++)
        if (strcmp(argv[1], workloads[i]->name) == 0)
            given->net = workloads[i];
    for (int i = 2; i < argc; i++) {
        const char *option = argv[i];
        if (strcmp(option, "--small") == 0)
            given->small = true;
        else if (strcmp(option, "--eager") == 0)
            given->eager = true;
        else if (strcmp(option, "--profile") == 0)
            given->profile = true;
        else if (++i == argc || !read_value(option, argv[i], given))
            return false;
    }
    require(!given->eager || !(given->profile || given->dump),
            "--eager takes neither --profile nor --dump");
    return given->net != NULL;
}

/* ---- Steps ---- */

static wgt_tape *deferred_tape(void) {
    return wgt_tape_new(&(wgt_options){.size = sizeof(wgt_options), .deferred = 1});
}

static const void *next_batch(const runner *run, size_t which) {
    const input *in = &run->problem.inputs[which];
    return (const char *)in->batches +
           (size_t)(run->steps % run->problem.batch_count) * in->batch_bytes;
}

static wgt_var next_input(const runner *run, wgt_tape *tape, size_t which) {
    const input *in = &run->problem.inputs[which];
    return wgt_tensor(tape, in->type, in->shape, next_batch(run, which), WGT_DATA | WGT_BORROW);
}

static wgt_var record_step(const runner *run, wgt_tape *tape, wgt_var in[MOST_INPUTS]) {
    for (size_t i = 0; i < run->problem.input_count; i++)
        in[i] = next_input(run, tape, i);
    return run->net->record(&run->problem, in);
}

static void set_up(runner *run) {
    wgt_tape *tape = deferred_tape();
    run->net->set_up(&run->problem, tape);
    check(tape);
    wgt_tape_free(tape);
}

static void compile(runner *run) {
    const double start = stopwatch_now();
    wgt_tape *tape = deferred_tape();
    wgt_var in[MOST_INPUTS], loss = record_step(run, tape, in);
    run->plan = wgt_compile(tape, in, run->problem.input_count, &loss, 1, NULL);
    check(tape);
    wgt_tape_free(tape);
    printf("compile-seconds %.4f\n", stopwatch_now() - start);
    printf("plan-megabytes %.1f\n", (double)wgt_plan_size(run->plan) / 1e6);
}

static void replay_step(runner *run) {
    for (size_t i = 0; i < run->problem.input_count; i++) {
        const input *in = &run->problem.inputs[i];
        wgt_plan_bind(run->plan, i, in->type, in->shape, next_batch(run, i));
    }
    const wgt_status status = wgt_plan_run(run->plan);
    require(status == WGT_OK, wgt_plan_error(run->plan));
    run->loss = wgt_plan_item(run->plan, 0);
}

static void eager_step(runner *run) {
    wgt_var in[MOST_INPUTS];
    run->loss = wgt_peek(record_step(run, run->tape, in));
    wgt_commit(run->tape);
    check(run->tape);
    wgt_tape_reset(run->tape);
}

static bool step(void *user) {
    runner *run = user;
    (run->plan ? replay_step : eager_step)(run);
    run->steps++;
    return true;
}

/* ---- Results ---- */

/* The store, with the first batch as "input.0" and so on. */
static void dump(const runner *run, const char *path) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_file *file = wgt_file_new(NULL);
    for (size_t i = 0; i < run->problem.input_count; i++)
        add_tensor(&run->problem, i ? "input.1" : "input.0", next_input(run, tape, i), WGT_DATA);
    check(tape);
    const wgt_status status = wgt_file_save(file, run->problem.store, WGT_SAFETENSORS, path);
    require(status == WGT_OK, wgt_file_error(file));
    wgt_file_free(file);
    wgt_tape_free(tape);
}

static void measure(runner *run, const settings *given) {
    step(run);
    const double first = run->loss;
    while (run->steps < WARM_UP)
        step(run);
    printf("loss %.9g\nloss-drop %.9g\n", first, first - run->loss);
    if (given->profile)
        wgt_plan_time_steps(run->plan, true);
    const lap timed = given->seconds < 0 ? stopwatch_lap(step, run, (int64_t)given->steps, 0)
                                         : stopwatch_lap(step, run, 1, given->seconds);
    if (given->profile)
        wgt_plan_print(run->plan, stderr);
    printf("peak-megabytes %.1f\n", own_peak_megabytes());
    printf("step-microseconds %.2f\n", 1e6 * timed.seconds / (double)timed.calls);
}

int main(int argc, char **argv) {
    settings given;
    if (!read_arguments(argc, argv, &given)) {
        fputs(usage, stderr);
        return 2;
    }
    runner run = {given.net, .problem = {given.small, wgt_store_new(NULL), .batch_count = 1}};
    set_up(&run);
    if (given.eager)
        run.tape = wgt_tape_new(NULL);
    else
        compile(&run);
    if (given.dump)
        dump(&run, given.dump);
    measure(&run, &given);
    wgt_plan_free(run.plan);
    wgt_tape_free(run.tape);
    wgt_store_free(run.problem.store);
    for (size_t i = 0; i < run.problem.input_count; i++)
        free(run.problem.inputs[i].batches);
}
