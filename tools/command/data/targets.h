/* What a data set's labels are: classes, or values to predict. */
#ifndef TOOLS_COMMAND_DATA_TARGETS_H
#define TOOLS_COMMAND_DATA_TARGETS_H

#include "tools/command/data/dataset.h"

/* Sets `are_values` if some training label is a fraction. Fails for whole numbers of which nearly
 * each would be a class of its own. */
bool guess_task(const dataset *data, bool *are_values);

/* Fails unless every part's labels are numbers. */
bool check_are_values(const dataset *data);

/* If the training labels are names, or numbers that do not count from 0, adds a class for each, in
 * ascending order. */
bool list_classes(class_names *classes, const dataset *data);

#endif
