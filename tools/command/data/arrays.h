/* Arrays of samples and of labels, from .npy, .npz and IDX files. */
#ifndef TOOLS_COMMAND_DATA_ARRAYS_H
#define TOOLS_COMMAND_DATA_ARRAYS_H

#include "tools/command/data/dataset.h"

/* Starts as zeros. The owner frees `elements`. */
typedef struct array {
    wgt_type type; /* WGT_BYTE, WGT_FLOAT32 or WGT_FLOAT64 */
    wgt_shape shape;
    bytes elements;
    bool is_text; /* the elements are strings, each ended by a NUL */
} array;

typedef bool array_reader(array *a, const char *file);
array_reader read_idx, read_npy;

/* `origin` is for messages. */
bool decode_npy(array *a, const bytes *contents, const char *origin);

/* Takes over the array as a part's samples or, after those, as its labels. */
bool take_array(dataset *data, images *part, int kind, array *a, const char *origin);

/* Reads the arrays of the parts that are wanted. */
bool read_npz(dataset *data, const char *file, dataset_parts wanted);

/* Samples with no labels. An array of just `features` elements is one sample. */
bool read_npy_batch(images *part, const char *file, int64_t features);

#endif
