/* Reads the parts of a data set that are wanted, whatever its format. */
#ifndef TOOLS_COMMAND_DATA_PARTS_H
#define TOOLS_COMMAND_DATA_PARTS_H

#include "tools/command/data/dataset.h"

/* Reads the file, array or folder of this name into a part. */
typedef bool member_reader(dataset *data, images *part, int kind, const char *name, void *user);

/* A format's usual name for each role, for messages. NULL where labels come with the samples. */
typedef const char *const usual_names[PARTS][2];
extern usual_names array_names;

/* Calls `read` for the samples and then the labels of each wanted part. Fails if one is missing. */
bool read_parts(dataset *data, const role_map *members, dataset_parts wanted, usual_names usual,
                member_reader *read, void *user);

#endif
