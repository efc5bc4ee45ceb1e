/* Finds a data set in a folder, and reads it. */
#ifndef TOOLS_COMMAND_DATA_DATASET_H
#define TOOLS_COMMAND_DATA_DATASET_H

#include "tools/command/data/classes.h"
#include "tools/command/data/images.h"

typedef struct dataset {
    const char *format;
    path folder;
    class_names classes;
    images training, test; /* a user's arrays may have no test part */
} dataset;

typedef enum dataset_parts { ALL_PARTS, TEST_PART } dataset_parts;

/* Reads the data set in `folder`, or else in a folder directly under it. NULL stands for the
 * cache that tools/run fills. The test part alone comes without classes. Call dataset_free even
 * after a failure. */
bool dataset_load(dataset *data, const char *folder, dataset_parts parts);
void dataset_free(dataset *data);

#endif
