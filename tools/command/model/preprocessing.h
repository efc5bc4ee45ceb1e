/* What a model does to its input: (x - mean) / deviation. Both are in the store, shaped like a
 * sample, and the deviation is optional. */
#ifndef TOOLS_COMMAND_MODEL_PREPROCESSING_H
#define TOOLS_COMMAND_MODEL_PREPROCESSING_H

#include "tools/command/data/splits.h"

#define INPUT_MEAN "input.mean"
#define INPUT_DEVIATION "input.std"

/* Adds the mean sample alone or, if `scaled`, what brings the samples to about unit size. */
bool fit_preprocessing(wgt_store *store, wgt_tape *tape, wgt_shape sample, split train,
                       bool scaled);

/* [count, features] of any type -> float32. */
wgt_var preprocess(wgt_store *store, wgt_var samples);

/* 1 or 255 if all the values lie between 0 and that, and otherwise 0. */
double white_level_of(split train);

#endif
