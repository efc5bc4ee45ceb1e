/* What a model does to its input: (x - mean) / deviation. Both are in the store, shaped like a
 * sample, and the deviation is optional. A regression's target is standardized too. */
#ifndef TOOLS_COMMAND_MODEL_PREPROCESSING_H
#define TOOLS_COMMAND_MODEL_PREPROCESSING_H

#include "tools/command/data/statistics.h"

#define INPUT_MEAN "input.mean"
#define INPUT_DEVIATION "input.std"
#define TARGET_MEAN "target.mean"
#define TARGET_DEVIATION "target.std"

typedef enum scaling {
    CENTRE_ONLY, /* subtract the mean sample */
    BY_CHANNEL,  /* standardize each channel of an image */
    BY_FEATURE   /* standardize each number of a sample by itself */
} scaling;

/* Adds the tensors for samples of this shape and type, which have these statistics. */
bool fit_preprocessing(wgt_store *store, wgt_tape *tape, wgt_shape sample, wgt_type type,
                       const statistics *measured, scaling how);

/* [count, features] of any type -> the same in the float `type`. A float64 mean is subtracted
 * before the narrowing. */
wgt_var preprocess(wgt_store *store, wgt_var samples, wgt_type type);

/* Rows [count, features] as images of this shape with their channels last, as convolutions take
 * them. */
wgt_var as_images(wgt_var rows, wgt_shape image);

/* Adds the mean and the deviation of the labels, which are values. */
bool fit_target(wgt_store *store, wgt_tape *tape, split train);

/* A net's outputs [count, 1], times that deviation and plus that mean. */
wgt_var in_target_units(wgt_store *store, wgt_var outputs);

/* The mean squared error over the training labels' variance, so 1 for always guessing the mean. */
wgt_var standardized_squared_error(wgt_store *store, wgt_var predictions, wgt_var labels);

#endif
