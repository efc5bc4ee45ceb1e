/* One step of training: the batch's loss, its gradients and the update. On its own a process
 * does that in one graph. Ranks do it in two, and add up their gradients in between. */
#ifndef TOOLS_COMMAND_TRAINING_STEP_H
#define TOOLS_COMMAND_TRAINING_STEP_H

#include "tools/command/training/batches.h"
#include "tools/command/training/objective.h"

typedef struct stepper {
    model *model;
    batches batches;
    int64_t steps; /* in the whole run */
    wgt_optimizer optimizer;
    wgt_schedule schedule;
    char names[MAX_PARAMETERS][32]; /* of the parameters */
    size_t parameter_count;
    size_t muon_count;  /* the first of them, which Muon updates in place of `optimizer` */
    wgt_tape *rounding; /* the graphs' tape in bfloat16, or NULL if they use the model's */
    graph whole, gradients, update;
    float *sums; /* summed over the ranks: the loss, the hits, and all the gradients */
    size_t sum_count;
} stepper;

typedef struct step_result {
    float loss;
    float hits; /* correct predictions; not counted for the two-layer net */
    int64_t samples;
} step_result;

/* Adds the weights and the optimizer's state that the model lacks. Call stepper_free even after a
 * failure. */
bool stepper_start(stepper *s, model *m, split train);
void stepper_free(stepper *s);

/* Steps count from 0. The schedule multiplies `rate`. */
bool take_step(stepper *s, int64_t step, double rate, step_result *result);

/* One step of the run's optimizer at its peak rate, on `count` samples, for a copy of its model. It
 * involves no other rank. */
bool take_trial_step(const stepper *s, model *copy, int64_t count);

#endif
