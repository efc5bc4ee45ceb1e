/* Measures each layer of a net on one batch. Nothing here changes the model, and no other
 * rank takes part. */
#ifndef TOOLS_COMMAND_TRAINING_PROBE_H
#define TOOLS_COMMAND_TRAINING_PROBE_H

#include "tools/command/model/model.h"

/* The bins of a histogram. Sigmoid's and tanh's ranges are cut into BOUNDED_BINS equal parts. For
 * other activations, bin i holds the sizes from 2^((i - UNIT_BIN) / 2) to the next bin's. */
enum { BOUNDED_BINS = 20, UNIT_BIN = 128, BINS = 192 };

typedef struct layer_reading {
    double weight;   /* the norm of the weights */
    double gradient; /* that of their gradient, without --reg */
    double update;   /* |after - before| / |before| for one step; NaN if it was not measured */
    /* The rest is for hidden layers, and describes the activations before dropout. */
    double signal; /* their standard deviation from sample to sample */
    double idle;   /* the share of dead units or, if the activation is bounded, saturated outputs */
    float off;     /* the share that is 0 or less, or with no activation just 0, and so in no bin */
    float bins[BINS];
} layer_reading;

static inline bool is_bounded(int activation) {
    return activation == SIGMOID || activation == TANH;
}

/* The number of samples in the probe's batch. */
int64_t probe_size(const model *m, split train);

/* Fills a reading for each layer, but for `update`. */
bool probe_layers(const model *m, split train, layer_reading *layers);

/* Call the first before a step, and the second after it, which sets each `update`. */
bool copy_weights(const model *m, bytes *before);
bool measure_updates(const model *m, const bytes *before, layer_reading *layers);

double norm_of(wgt_var x);

#endif
