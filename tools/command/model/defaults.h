/* The defaults that depend on the data, or on the other settings. */
#ifndef TOOLS_COMMAND_MODEL_DEFAULTS_H
#define TOOLS_COMMAND_MODEL_DEFAULTS_H

#include "tools/command/model/model.h"

/* Fits a new model to its training samples: the preprocessing, and each setting that was not typed.
 * The model has its sample's shape and its classes already. Unless `chosen` is NULL, the net is
 * chosen too, and a line that names it and its settings is added to that text. */
bool fit_model(model *m, split train, bytes *chosen);

#endif
