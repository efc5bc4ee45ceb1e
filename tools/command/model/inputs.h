/* Samples that are given to a model: brought to its layout and type, or refused. */
#ifndef TOOLS_COMMAND_MODEL_INPUTS_H
#define TOOLS_COMMAND_MODEL_INPUTS_H

#include "tools/command/model/model.h"

/* Puts the channels first and narrows the type, as was done in training. Fails if the shape or a
 * label is not the model's. `origin` is for the message. */
bool conform_samples(const model *m, images *part, const char *origin);

/* The same for every part, whose labels it first makes those of the model. */
bool conform_dataset(const model *m, dataset *data);

/* Fails if the samples are on another scale than those of the training, as x / 255 is for a model
 * of bytes. A few outliers or a dark picture pass. */
bool check_scale(const model *m, split part, const char *origin);

/* The flag --any-scale, which sets a bool that skips that check. */
flag any_scale_flag(bool *any_scale);

#endif
