/* The `lorenz` workload: x_i += 0.001 ((x_{i+1} - x_{i-2}) x_{i-1} - x_i + 8), many times over, and
 * the gradient of the final sum of squares. */
#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/workloads/workload.h"

enum { STATES = 40 };

typedef struct lorenz {
    workload base;
    int64_t time_steps;
    bool scans;
    double start[STATES], loss, gradient[STATES];
} lorenz;

static void advance(wgt_var *x, wgt_var forcing, wgt_var dt) {
    wgt_var slope[STATES];
    for (int i = 0; i < STATES; i++) {
        wgt_var spread = wgt_sub(x[(i + 1) % STATES], x[(i + STATES - 2) % STATES]);
        wgt_var advection = wgt_mul(spread, x[(i + STATES - 1) % STATES]);
        slope[i] = wgt_add(wgt_sub(advection, x[i]), forcing);
    }
    for (int i = 0; i < STATES; i++)
        x[i] = wgt_add(x[i], wgt_mul(dt, slope[i]));
}

static void take_step(void *user, wgt_scan_step *step) {
    const wgt_var *constants = user;
    advance(step->state, constants[0], constants[1]);
}

/* Starts the tape afresh, fills `leaves` with the starting values, and returns the loss. */
static wgt_var record_loss(const lorenz *l, wgt_var *leaves) {
    wgt_tape *tape = l->base.tape;
    wgt_tape_reset(tape);
    wgt_var x[STATES], forcing = wgt_constant(tape, 8), dt = wgt_constant(tape, 0.001);
    for (int i = 0; i < STATES; i++)
        x[i] = leaves[i] = wgt_scalar(tape, l->start[i]);
    if (l->scans)
        wgt_scan(tape, take_step, (wgt_var[]){forcing, dt}, l->time_steps, x, STATES, NULL);
    for (int64_t step = 0; !l->scans && step < l->time_steps && wgt_tape_status(tape) == WGT_OK;
         step++)
        advance(x, forcing, dt);
    wgt_var squares = wgt_square(x[0]);
    for (int i = 1; i < STATES; i++)
        squares = wgt_add(squares, wgt_square(x[i]));
    return squares;
}

static bool eager_step(void *self) {
    lorenz *l = self;
    wgt_var leaves[STATES], loss = record_loss(l, leaves);
    wgt_backward(loss);
    l->loss = wgt_item(loss);
    for (int i = 0; i < STATES; i++)
        l->gradient[i] = wgt_item(wgt_grad(leaves[i]));
    return tape_ok(l->base.tape);
}

static void record(workload *self) {
    self->outputs[0] = record_loss((lorenz *)self, self->inputs);
    wgt_gradients(self->outputs[0], self->inputs, STATES, self->outputs + 1);
}

static void bind(workload *self) {
    for (size_t i = 0; i < STATES; i++)
        wgt_plan_bind(self->plan, i, WGT_FLOAT64, WGT_SCALAR_SHAPE, &((lorenz *)self)->start[i]);
}

static bool planned_step(void *self) {
    lorenz *l = self;
    wgt_status status = wgt_plan_run(l->base.plan);
    l->loss = wgt_plan_item(l->base.plan, 0);
    for (size_t i = 0; i < STATES; i++)
        l->gradient[i] = wgt_plan_item(l->base.plan, 1 + i);
    return plan_ok(l->base.plan, status);
}

static bool print_results(workload *self, timed_work *step) {
    const lorenz *l = (lorenz *)self;
    if (!step(self))
        return false;
    printf("loss %.12g\ngradient %.12g\n", l->loss, l->gradient[0]);
    return true;
}

static void release(workload *self) { free(self); }

workload *lorenz_workload(wgt_tape *tape, int64_t time_steps, bool scans) {
    lorenz *l = allocate(1, sizeof *l);
    if (!l)
        return NULL;
    l->base = (workload){.tape = tape,
                         .eager_step = eager_step,
                         .planned_step = planned_step,
                         .record = record,
                         .input_count = STATES,
                         .output_count = 1 + STATES,
                         .bind = bind,
                         .print_results = print_results,
                         .release = release};
    l->time_steps = time_steps, l->scans = scans;
    for (int i = 0; i < STATES; i++)
        l->start[i] = 8 + sin(i);
    return &l->base;
}
