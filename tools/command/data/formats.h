/* Finds which data set a path stands for, and which of its files holds what. */
#ifndef TOOLS_COMMAND_DATA_FORMATS_H
#define TOOLS_COMMAND_DATA_FORMATS_H

#include "tools/command/data/dataset.h"

/* In order of preference, for a folder that holds several data sets. Those up to PICKLES, which is
 * CIFAR's Python edition, may lie in a subfolder. */
typedef enum data_format {
    CIFAR_10,
    CIFAR_100,
    IDX,
    NPY,
    PICKLES,
    PICTURES,
    NPZ,
    TABLE,
    NO_FORMAT
} data_format;

/* Sets the data set's `format`, `is_standard`, `source` and `names_file`. Returns NO_FORMAT, after
 * saying why, if there is no data set that can be read. */
data_format find_dataset(dataset *data, const char *where, dataset_parts wanted);

/* Fills an empty map with the files of a folder. A single file is all the samples. */
bool assign_files(role_map *files, const char *source, data_format f);

#endif
