/* How well a model does on some samples. With several ranks, each scores a share of them, so every
 * rank must make the same calls. */
#ifndef TOOLS_COMMAND_TRAINING_MEASURE_H
#define TOOLS_COMMAND_TRAINING_MEASURE_H

#include "tools/command/model/model.h"

typedef struct measurement {
    double accuracy, loss; /* NaN if there are no samples */
    bool overflowed;       /* a score or the loss is not finite */
    double rmse;           /* of a regression, whose accuracy is R squared */
} measurement;

bool measure(model *m, split part, bool wants_loss, measurement *result);

/* Such as "acc_test:0.5", or for a regression "rmse_test:" and "r2_test:"; and the same as members
 * of a JSON object. */
void print_measurement(FILE *stream, const model *m, measurement result, const char *part);
void print_measurement_as_json(FILE *stream, const model *m, measurement result, const char *part);

/* A model's answer for one sample. Both are floats, which ranks can add up. */
typedef struct prediction {
    float guess;           /* the class with the highest score, or the value */
    float log_probability; /* of that class, if it is not the label */
} prediction;

/* Without the loss. Sets `predictions` to new memory, which the caller frees, or to NULL if there
 * are no finite scores. */
bool measure_and_keep(model *m, split part, measurement *result, prediction **predictions);

/* The same predictions, with no other rank taking part. NULL, also if a score is not finite. */
prediction *predict_alone(model *m, split part);

/* With the loss, for up to SURVEY_SIZE samples, spread evenly over the part. */
bool measure_survey(model *m, split part, measurement *result);

/* The name of a tensor that holds a NaN or an infinity, or NULL. */
const char *overflowed_tensor(const model *m);

#endif
