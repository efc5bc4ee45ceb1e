/* Whitening: a fixed linear map after which the inputs are uncorrelated and of about equal size, so
 * that the faint directions, which are the fine details of a picture, train as fast as the rest. */
#ifndef TOOLS_COMMAND_MODEL_WHITENING_H
#define TOOLS_COMMAND_MODEL_WHITENING_H

#include "tools/command/data/splits.h"

#define INPUT_WHITENING "input.whitening"

/* These add that tensor to a store that has its preprocessing. The first makes it [components,
 * features], from the principal components of whole samples. The second makes it 2x2 filters
 * [8 channels, channels, 2, 2], from those of patches: each component, and then each negated. */
bool fit_whitening(wgt_store *store, wgt_tape *tape, split train);
bool fit_patch_whitening(wgt_store *store, wgt_tape *tape, split train, wgt_shape image);

/* Preprocessed rows [count, features] -> [count, components]. */
wgt_var whiten(wgt_store *store, wgt_var rows);

/* Preprocessed images, channels last -> one pixel less each way, and 8 times the channels. */
wgt_var whiten_patches(wgt_store *store, wgt_var x);

#endif
