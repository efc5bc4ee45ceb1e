/* The parts of a data set that a run trains, validates and tests on. */
#ifndef TOOLS_COMMAND_DATA_SPLITS_H
#define TOOLS_COMMAND_DATA_SPLITS_H

#include "tools/command/data/dataset.h"

/* A view of consecutive samples. It does not own them. */
typedef struct split {
    wgt_type type;
    int64_t count, features;
    const uint8_t *pixels; /* [count, features] of `type` */
    const int64_t *labels; /* [count], or NULL; for regression, read them with label_value */
} split;

typedef struct splits {
    split train, validation, test; /* the last two may be empty */
} splits;

/* The bytes of one sample. */
size_t row_size(split part);

split whole_of(const images *part);
split part_of(split whole, int64_t start, int64_t count);

/* For a subsample of up to `most` evenly spaced samples: its size, and the index of its i-th
 * one. */
static inline int64_t spread_count(split part, int64_t most) {
    return part.count < most ? part.count : most;
}
static inline int64_t spread_index(split part, int64_t most, int64_t i) {
    return i * part.count / spread_count(part, most);
}

/* Holds out the last `share` of the training samples for validation. A negative share stands for
 * the data set's own validation part. */
bool make_splits(splits *parts, const dataset *data, double share);

/* Replaces the contents of `drawn` by `count` samples of the part as rows, or all if it has fewer.
 * They are spread over the part at random, the same way in every run. */
bool draw_samples(images *drawn, split part, int64_t count);

/* Leaves only `count` samples in the training part, or all of them for 0. */
bool limit_training(splits *parts, dataset *data, int64_t count);

/* Sets `skewed` if the class frequencies of the validation and training parts differ by more than
 * chance, as when the samples are sorted by class. */
bool check_skew(const splits *parts, int64_t classes, bool *skewed);

/* Reorders the samples in place, the same way in every run. */
void shuffle_samples(images *part);

/* A hash of the samples and labels. */
uint64_t fingerprint_of(split part);

#endif
