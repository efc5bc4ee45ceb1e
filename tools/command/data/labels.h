/* Which class each label of a data set stands for. */
#ifndef TOOLS_COMMAND_DATA_LABELS_H
#define TOOLS_COMMAND_DATA_LABELS_H

#include "tools/command/data/classes.h"
#include "tools/command/data/dataset.h"

/* Makes the labels class numbers, and lists the classes for a new model: from the labels
 * themselves, or from the file of names, or else numbered. Fails unless there are as many as the
 * labels need, and at least two. */
bool name_classes(class_names *classes, dataset *data);

/* Renumbers the test labels to match the classes of the same names in `classes`. If either side has
 * no names, the labels stay as they are. */
bool match_test_labels(dataset *data, const class_names *classes);

#endif
