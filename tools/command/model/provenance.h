/* Which data a model was trained on: its file or folder, and a fingerprint of each part. */
#ifndef TOOLS_COMMAND_MODEL_PROVENANCE_H
#define TOOLS_COMMAND_MODEL_PROVENANCE_H

#include "tools/command/model/model.h"

#define FINGERPRINT_KEY "fingerprint" /* of the training part */

typedef struct provenance {
    path folder;                  /* absolute; "" if metadata cannot hold it */
    char fingerprints[PARTS][20]; /* in the order of `splits`; "" for an empty part */
} provenance;

void note_provenance(provenance *p, const dataset *data, const splits *parts);
bool write_provenance(const provenance *p, wgt_file *file);

/* The data's file or folder that a loaded model names, or NULL. */
const char *saved_folder(const model *m);

/* Splits the data as the loaded model's run did, and fails if its fingerprints differ. The training
 * part may be missing. For the message, `file_name` is the model's and `cure` is the advice. */
bool split_as_saved(splits *parts, dataset *data, const model *m, const char *file_name,
                    const char *cure);

#endif
