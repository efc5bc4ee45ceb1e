/* Finds a data set in a file or a folder, and reads it. */
#ifndef TOOLS_COMMAND_DATA_LOADING_H
#define TOOLS_COMMAND_DATA_LOADING_H

#include "tools/command/data/dataset.h"

/* Reads the file, or the data set in the folder or else in a folder directly under it. NULL stands
 * for the cache that tools/run fills. Call dataset_free even after a failure. */
bool dataset_load(dataset *data, const char *where, dataset_parts wanted, const read_request *how);

#endif
