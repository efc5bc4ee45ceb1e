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

/* Whether the text is `first` and then `second`. */
bool is_pair(const char *text, const char *first, const char *second);

typedef data_role role_reader(const char *name);

role_reader role_of_array;  /* "X_train.npy", "labels.npy" */
role_reader role_of_idx;    /* "t10k-images.idx3-ubyte.gz" */
role_reader role_of_table;  /* "train.csv"; any other table has ALL_SAMPLES */
role_reader role_of_npz;    /* any such file has ALL_SAMPLES */
role_reader role_of_folder; /* "Val" */

/* The name that has each role, or "". A name that tells no part is filed under TRAINING. Starts as
 * zeros. */
typedef struct role_map {
    char names[PARTS][2][NAME_MAX + 1];
    bool is_undivided; /* the training samples' name tells no part */
} role_map;

/* Gives the name its role, if it has one. Fails if another has it. `origin` is for the message. */
bool assign_role(role_map *map, const char *name, data_role its, const char *origin);

#endif
