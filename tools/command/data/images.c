#include "tools/command/data/images.h"

#include <math.h>
#include <stdlib.h>

int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int64_t largest_label(const images *part) {
    const int64_t *labels = (const int64_t *)part->labels.data;
    int64_t largest = 0;
    for (size_t i = 0; part->label_kind != VALUES && i < part->labels.size / sizeof *labels; i++)
        largest = labels[i] > largest ? labels[i] : largest;
    return largest;
}

/* Whether rounding to float32 would move a value by over a thousandth of the feature's range. */
static bool is_blurred_by_float32(const images *part, size_t feature) {
    const double *values = (const double *)part->pixels.data + feature;
    const size_t features = (size_t)features_of(part->sample);
    double low = *values, high = *values, error = 0;
    for (size_t i = 0; i < part->count; i++) {
        double x = values[i * features];
        low = fmin(low, x);
        high = fmax(high, x);
        error = fmax(error, fabs(x - (float)x));
        if (high - low > 1e-4 * fabs(x)) /* float32 is good to 6e-8 of a value */
            return false;
    }
    return high - low > FLOAT64_NOISE * fabs(high) && error > 1e-3 * (high - low);
}

bool needs_float64(const images *part) {
    for (int64_t j = 0; part->type == WGT_FLOAT64 && j < features_of(part->sample); j++)
        if (is_blurred_by_float32(part, (size_t)j))
            return true;
    return false;
}

void narrow_samples(images *part) {
    if (part->type != WGT_FLOAT64)
        return;
    bytes *pixels = &part->pixels;
    size_t count = pixels->size / sizeof(double);
    for (size_t i = 0; i < count; i++) {
        float narrow = (float)element_at(WGT_FLOAT64, pixels->data, (int64_t)i);
        memcpy(pixels->data + i * sizeof narrow, &narrow, sizeof narrow);
    }
    part->type = WGT_FLOAT32;
    pixels->size /= 2;
    uint8_t *smaller = realloc(pixels->data, pixels->size);
    if (smaller)
        *pixels = (bytes){smaller, pixels->size, pixels->size};
}

void images_free(images *part) {
    free(part->pixels.data);
    free(part->labels.data);
}
