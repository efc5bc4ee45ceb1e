/* From a data set to the parts that a run trains, validates and tests on. */
#ifndef TOOLS_COMMAND_TRAINING_DATA_SETUP_H
#define TOOLS_COMMAND_TRAINING_DATA_SETUP_H

#include "tools/command/model/model.h"

/* What the command line says of the data. */
typedef struct data_request {
    const char *source; /* a folder or a file, or NULL */
    const char *target; /* a column's name, or NULL */
    layout channels;    /* or UNKNOWN_LAYOUT */
    bool any_scale;
} data_request;

flag data_flag(data_request *asked);
flag target_flag(data_request *asked);
flag channels_flag(data_request *asked);

/* Reads the data, and fits a new model to it. Given a saved run's file, it instead loads the model
 * from that, and reads the data that it was trained on. */
bool set_up_run(model *m, dataset *data, splits *parts, const data_request *asked,
                const char *resumed);

#endif
