/* The parts of a data set that a run trains, validates and tests on. */
#ifndef TOOLS_COMMAND_DATA_SPLITS_H
#define TOOLS_COMMAND_DATA_SPLITS_H

#include "tools/command/data/dataset.h"

/* A run of samples, lent by their owner. */
typedef struct split {
    wgt_type type;
    int64_t count, features;
    const uint8_t *pixels; /* [count, features] of `type` */
    const int64_t *labels; /* [count], or NULL */
} split;

typedef struct splits {
    split train, validation, test; /* the last two may be empty */
} splits;

/* The bytes of one sample. */
size_t row_size(split part);

split whole_of(const images *part);
split part_of(split whole, int64_t start, int64_t count);

/* The last `share` of the training samples validates. If they are grouped by class, that would be
 * whole classes, so they are first shuffled, the same way in every run. */
bool make_splits(splits *parts, dataset *data, double share);

/* Tells other samples or labels from these. */
uint64_t fingerprint_of(split part);

#endif
