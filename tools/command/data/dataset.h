/* A data set in memory, and what its readers are asked for. */
#ifndef TOOLS_COMMAND_DATA_DATASET_H
#define TOOLS_COMMAND_DATA_DATASET_H

#include "tools/command/data/roles.h"
#include "tools/command/data/spellings.h"
#include "tools/command/data/words.h"

typedef struct dataset {
    const char *format;
    bool is_standard;      /* CIFAR or IDX, and not a user's own */
    bool has_pictures;     /* the samples were decoded from PNG and JPEG files */
    path source;           /* its file or folder */
    path names_file;       /* with a class's name on each line; "" if there is none */
    int64_t fixed_classes; /* the number of classes if the format has one, or 0 */
    images parts[PARTS];   /* a user's own data may have only the first */
    word_set names;        /* that the labels of the kind NAMES stand for */
    spellings respelled;   /* labels and categories */
    images drawn;          /* the training samples that --train-size leaves */
    bytes notes;           /* lines for the log, on how it was read */
} dataset;

/* Which parts to read. TEST_PART reads the test part, or all the samples if the data has no parts.
 * PARTS_AT_HAND reads the test part, and the others too if their files are there. */
typedef enum dataset_parts { ALL_PARTS, TEST_PART, PARTS_AT_HAND } dataset_parts;

/* What a model asks of the readers. */
typedef struct read_request {
    const char *target;      /* the name of a table's target, or NULL */
    struct columns *columns; /* of a table; chosen by the reader if they are empty */
    wgt_shape sample;        /* of pictures; chosen by the reader if its rank is 0 */
    double white;            /* of pictures, if `sample` is given */
} read_request;

/* Appends a label of the kind NAMES to one of the data set's parts. */
bool add_named_label(dataset *data, images *part, const char *name);

void dataset_free(dataset *data);

#endif
