/* Labelled samples. */
#ifndef TOOLS_COMMAND_DATA_IMAGES_H
#define TOOLS_COMMAND_DATA_IMAGES_H

#include <string.h>

#include "tools/command/support/files.h"

/* A relative difference below this is taken for float64 rounding error. */
#define FLOAT64_NOISE 1e-15

/* A sample is an image, of rank IMAGE_RANK with PyTorch's order of axes, or a row of features. */
enum { CHANNELS, HEIGHT, WIDTH, IMAGE_RANK };

/* A label has 8 bytes: an int64_t, or for VALUES a double. A model is given class numbers or, for
 * regression, values. */
typedef enum label_kind { CLASS_NUMBERS, VALUES, NAMES /* indices of names */ } label_kind;

/* What one part of a data set holds. Starts as zeros; images_free releases it. */
typedef struct images {
    wgt_type type;    /* WGT_BYTE, WGT_FLOAT32 or WGT_FLOAT64 */
    wgt_shape sample; /* the shape of one sample */
    size_t count;
    bytes pixels;        /* [count, ...] */
    bytes labels;        /* [count] */
    bool has_file_order; /* `sample` is as in the file, so channels may be last */
    label_kind label_kind;
} images;

static inline int64_t features_of(wgt_shape sample) {
    return sample.rank == IMAGE_RANK
               ? sample.size[CHANNELS] * sample.size[HEIGHT] * sample.size[WIDTH]
               : sample.size[0];
}

static inline bool same_shape(wgt_shape a, wgt_shape b) {
    return a.rank == b.rank && memcmp(a.size, b.size, (size_t)a.rank * sizeof *a.size) == 0;
}

static inline size_t width_of(wgt_type type) {
    return type == WGT_BYTE ? 1 : type == WGT_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline double element_at(wgt_type type, const void *elements, int64_t i) {
    if (type == WGT_FLOAT64)
        return ((const double *)elements)[i];
    return type == WGT_BYTE ? (double)((const uint8_t *)elements)[i] : ((const float *)elements)[i];
}

/* A label of the kind VALUES. */
static inline double label_value(const int64_t *labels, int64_t i) {
    double value;
    memcpy(&value, labels + i, sizeof value);
    return value;
}

/* Compares doubles, for qsort. */
int ascending(const void *a, const void *b);

/* 0 for VALUES. */
int64_t largest_label(const images *part);

/* Whether float32 would round away a feature's variation, as in times from 1.8e9 to 1.8e9 + 60. */
bool needs_float64(const images *part);

/* Makes float64 samples float32, and leaves others alone. */
void narrow_samples(images *part);

void images_free(images *part);

#endif
