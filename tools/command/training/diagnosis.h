/* Tells whether a run has learned anything and, if not, why. */
#ifndef TOOLS_COMMAND_TRAINING_DIAGNOSIS_H
#define TOOLS_COMMAND_TRAINING_DIAGNOSIS_H

#include "tools/command/training/causes.h"
#include "tools/command/training/trainer.h"

typedef struct diagnosis {
    char verdict[SENTENCE_SIZE]; /* what shows that it learned nothing; "" if it did learn */
    findings causes;             /* with no verdict: what the probes show to hold it back */
} diagnosis;

/* Changes nothing in the run, and probes it only if it seems to have stalled. No other rank takes
 * part. */
bool diagnose(const trainer *t, diagnosis *result);

/* Prints nothing for a run that learned. */
void print_diagnosis(FILE *stream, const diagnosis *d);

#endif
