/* Which class each label of a data set stands for. */
#ifndef TOOLS_COMMAND_DATA_LABELS_H
#define TOOLS_COMMAND_DATA_LABELS_H

#include "tools/command/data/classes.h"
#include "tools/command/data/dataset.h"

/* Makes the labels class numbers, and lists the classes for a new model: from the labels
 * themselves, or from the file of names, or else numbered. Fails unless there are as many as the
 * labels need, and at least two. */
bool name_classes(class_names *classes, dataset *data);

/* Makes the labels of every part class numbers. Names are looked up in `classes`, and so are
 * numbers if the classes stand for values. */
bool number_labels(dataset *data, const class_names *classes);

/* Renumbers the test labels by the data set's file of names, to match the classes of the same names
 * in `classes`. If either side has no names, the labels stay as they are. */
bool match_test_labels(dataset *data, const class_names *classes);

#endif
