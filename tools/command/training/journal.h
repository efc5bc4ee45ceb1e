/* A run's progress and measurements so far. They are saved with the model, without rounding. */
#ifndef TOOLS_COMMAND_TRAINING_JOURNAL_H
#define TOOLS_COMMAND_TRAINING_JOURNAL_H

#include <wengert_models.h>

#include "tools/command/support/bytes.h"

#define HISTORY_KEY "history"

/* The three structs hold only doubles, since they are saved as lists of numbers. */
typedef struct tally {
    double steps, first_loss;
    double loss, hits, samples;         /* sums over the present epoch */
    double stretch_loss, stretch_steps; /* and since the curve's last point */
} tally;

typedef struct epoch_result {
    double loss, accuracy;
    double validation_loss, validation_accuracy; /* NaN without a validation part */
} epoch_result;

/* All but the training loss, as further members of a JSON object. */
void print_accuracies_as_json(FILE *stream, epoch_result r, bool is_regression);

typedef struct curve_point {
    double epoch, loss;
} curve_point;

/* Starts as zeros. */
typedef struct journal {
    tally now;
    bytes results; /* an epoch_result for each epoch that is done */
    bytes curve;   /* curve_points, each the mean over some steps */
} journal;

static inline int64_t epochs_in(const journal *j) {
    return (int64_t)(j->results.size / sizeof(epoch_result));
}

static inline const epoch_result *results_of(const journal *j) {
    return (const epoch_result *)j->results.data;
}

bool journal_add_step(journal *j, double loss, double hits, int64_t samples, int64_t per_epoch);
bool journal_end_epoch(journal *j, epoch_result result);

/* A journal's state at some time. Since its lists only grow, that is enough to restore it. */
typedef struct journal_mark {
    tally now;
    size_t results_size, curve_size;
} journal_mark;

static inline journal_mark mark_of(const journal *j) {
    return (journal_mark){j->now, j->results.size, j->curve.size};
}

/* Writes the journal as it was at the mark. */
bool journal_write(const journal *j, journal_mark mark, wgt_file *file);
bool journal_read(journal *j, const wgt_file *file, const char *file_name, int64_t per_epoch);
void journal_free(journal *j);

#endif
