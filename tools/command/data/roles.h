/* Which part of a data set a file or an array holds, as its name says. */
#ifndef TOOLS_COMMAND_DATA_ROLES_H
#define TOOLS_COMMAND_DATA_ROLES_H

#include "tools/command/data/images.h"

enum { TRAINING, VALIDATION, TEST, PARTS, ALL_SAMPLES = PARTS, NO_ROLE };
enum { SAMPLES_ROLE, LABELS_ROLE };

/* Such as "training". */
const char *name_of_part(int part);

typedef struct data_role {
    int part; /* ALL_SAMPLES if the name tells no part, and NO_ROLE if it is not a known one */
    int kind;
} data_role;

typedef data_role role_reader(const char *name);

role_reader role_of_array;  /* "X_train.npy", "labels.npy" */
role_reader role_of_idx;    /* "t10k-images.idx3-ubyte.gz" */
role_reader role_of_table;  /* "train.csv"; any other table is of ALL_SAMPLES */
role_reader role_of_npz;    /* any such file is of ALL_SAMPLES */
role_reader role_of_folder; /* "Val" */

/* The name that has each role, or "". One of ALL_SAMPLES counts as of TRAINING. Starts as zeros. */
typedef struct cast {
    char names[PARTS][2][NAME_MAX + 1];
    bool is_undivided; /* the training samples' name tells no part */
} cast;

/* Gives the name its role, if it has one. Fails if another has it. `origin` is for the message. */
bool add_to_cast(cast *c, const char *name, data_role its, const char *origin);

#endif
