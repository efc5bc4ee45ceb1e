/* The training loop, with its log and its saves. */
#ifndef TOOLS_COMMAND_TRAINING_TRAINER_H
#define TOOLS_COMMAND_TRAINING_TRAINER_H

#include "tools/command/training/journal.h"
#include "tools/command/training/step.h"

/* The owner sets the first five fields, and leaves the others at zero. */
typedef struct trainer {
    model *model;
    splits parts;
    FILE *log;
    const char *save_path;   /* or NULL */
    const char *data_folder; /* to note in the saved file, or NULL */
    stepper stepper;
    journal journal;
    char fingerprint[20]; /* of the training samples */
    double test_accuracy; /* NaN until it is measured */
    int stopped_by;       /* the signal that ended the run early, or 0 */
} trainer;

/* Starts afresh or, with the path that the model was loaded from, where that run stood. Call
 * trainer_free even after a failure. */
bool trainer_start(trainer *t, const char *resumed_path);
void trainer_free(trainer *t);

/* Trains to the end or, if it saves, until SIGINT or SIGTERM. */
bool trainer_run(trainer *t);

#endif
