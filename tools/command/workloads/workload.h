/* The workloads that `wengert bench` times. Each uses the public API as a user would. */
#ifndef TOOLS_COMMAND_WORKLOADS_WORKLOAD_H
#define TOOLS_COMMAND_WORKLOADS_WORKLOAD_H

#include <wengert.h>

#include "tools/command/support/flags.h"
#include "tools/command/support/stopwatch.h"

enum { MAX_PLAN_VALUES = 64 }; /* of a plan's inputs, and of its outputs */

typedef struct workload workload;

/* The first member of a workload's own struct. Its functions are given that struct. */
struct workload {
    wgt_tape *tape;
    wgt_plan *plan;
    bool is_native;
    timed_work *eager_step, *planned_step;

    /* Records one step, and sets `inputs` and `outputs` for wgt_compile. */
    void (*record)(workload *self);
    wgt_var inputs[MAX_PLAN_VALUES], outputs[MAX_PLAN_VALUES];
    size_t input_count, output_count;

    /* Binds the inputs that are the same in every step. */
    void (*bind)(workload *self);

    /* Takes the first steps, and prints what any other program that does this work must match. */
    bool (*print_results)(workload *self, timed_work *step);
    void (*release)(workload *self);
};

typedef struct layer_sizes {
    size_t count;
    int64_t sizes[MAX_LIST]; /* inputs, hidden units, outputs */
} layer_sizes;

typedef struct net_shape {
    layer_sizes layers;
    int64_t batch_size;
    const char *optimizer; /* "sgd" or "adam" */
    bool is_conv;          /* the net of conv.c, with `layers` its inputs and outputs */
} net_shape;

/* Both return NULL after saying why. */

/* Training steps of a relu net on random rows. Writes the problem to `dump_path`, unless NULL. */
workload *net_workload(wgt_tape *tape, const net_shape *shape, const char *dump_path);

/* The gradient of Euler steps of the Lorenz 96 system, on scalar nodes. */
workload *lorenz_workload(wgt_tape *tape, int64_t time_steps, bool scans);

/* Errors stick to the tape. `parameters` are those that initialize_conv_net adds, in that order. */
void initialize_conv_net(wgt_store *store, wgt_var seed);
wgt_var conv_net_scores(const wgt_var *parameters, wgt_var rows);

#endif
