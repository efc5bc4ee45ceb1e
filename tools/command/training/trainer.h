/* The training loop, with its log and its saves. */
#ifndef TOOLS_COMMAND_TRAINING_TRAINER_H
#define TOOLS_COMMAND_TRAINING_TRAINER_H

#include "tools/command/training/monitor.h"
#include "tools/command/training/saving.h"
#include "tools/command/training/step.h"

/* The owner sets the first seven fields, and leaves the others at zero. */
typedef struct trainer {
    model *model;
    splits parts;
    FILE *log;
    const char *save_path; /* or NULL */
    bool has_outputs;      /* a model or a report is to be written, so the work is worth keeping */
    bool is_monitored;     /* the layers are probed, for a report */
    bool is_trial;         /* one pair of a search: it saves nothing, and to diverge is no error */
    provenance provenance;
    stepper stepper;
    journal journal;
    saver saver;
    best_epoch best;                  /* kept by rank 0, if there are outputs */
    monitor monitor;                  /* rank 0's */
    double first_norms[MAX_LIST + 1]; /* of each layer's weights, if the recipe shrinks them */
    prediction *test_predictions;     /* for a report; NULL until they are measured */
    double test_accuracy, test_rmse;  /* NaN until they are measured */
    int stopped_by;                   /* the signal that ended the run early, or 0 */
    bool diverged;
} trainer;

/* Starts afresh or, with the path that the model was loaded from, where that run stood. Call
 * trainer_free even after a failure. */
bool trainer_start(trainer *t, const dataset *data, const char *resumed_path);
void trainer_free(trainer *t);

/* Trains to the end or, if there are outputs, until a signal stops it. A run that diverges fails,
 * and sets `diverged`. */
bool trainer_run(trainer *t);

/* Scores the test part, after the run has finished. It too may fail and set `diverged`. */
bool trainer_test(trainer *t);

/* If the run has a path, these save it as it stands, and give its best epoch a file. */
bool trainer_save(trainer *t);
bool trainer_save_best(trainer *t);

static inline int64_t steps_done(const trainer *t) { return (int64_t)t->journal.now.steps; }

#endif
