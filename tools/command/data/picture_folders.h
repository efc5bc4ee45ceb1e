/* Pictures in a folder for each class, perhaps below folders for the parts. */
#ifndef TOOLS_COMMAND_DATA_PICTURE_FOLDERS_H
#define TOOLS_COMMAND_DATA_PICTURE_FOLDERS_H

#include "tools/command/data/dataset.h"

bool holds_picture_folders(const char *folder);

/* From the data set's source. */
bool read_picture_folders(dataset *data, dataset_parts wanted, const read_request *how);

#endif
