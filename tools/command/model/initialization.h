/* First weights that the layers cannot choose by themselves. */
#ifndef TOOLS_COMMAND_MODEL_INITIALIZATION_H
#define TOOLS_COMMAND_MODEL_INITIALIZATION_H

#include "tools/command/model/model.h"

/* Adds the layers for --init-scale auto. `size` is the root mean square of the first one's input.
 */
bool add_scaled_layers(const model *m, double size);

/* Makes the first filters of each convolution pass their input on, so that the whitened patches
 * reach the last layer from the first step (K. Jordan, 2024). */
bool start_from_identity(const model *m);

#endif
