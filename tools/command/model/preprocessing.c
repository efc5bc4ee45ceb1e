#include "tools/command/model/preprocessing.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"

/* Near enough for any photographs. */
static const double pixel_mean = 120, pixel_deviation = 64;

static void add_up(split train, double *restrict sums) {
    const uint8_t *restrict pixels = train.pixels;
    const float *restrict numbers = (const float *)train.pixels;
    for (int64_t row = 0; row < train.count * train.features; row += train.features)
        if (train.type == WGT_BYTE)
            for (int64_t j = 0; j < train.features; j++)
                sums[j] += pixels[row + j];
        else
            for (int64_t j = 0; j < train.features; j++)
                sums[j] += numbers[row + j];
}

/* Turns sums over the samples into means, which each run of `area` features shares. */
static void average(split train, int64_t area, double *sums) {
    for (int64_t start = 0; start < train.features; start += area) {
        double total = 0;
        for (int64_t j = start; j < start + area; j++)
            total += sums[j];
        for (int64_t j = start; j < start + area; j++)
            sums[j] = total / (double)(train.count * area);
    }
}

static void measure_deviation(split train, int64_t area, const double *mean, double *deviation) {
    for (int64_t i = 0; i < train.count; i++)
        for (int64_t j = 0; j < train.features; j++) {
            double x = element_at(train.type, train.pixels, i * train.features + j) - mean[j];
            deviation[j] += x * x;
        }
    average(train, area, deviation);
    for (int64_t j = 0; j < train.features; j++) /* a feature that never changes is left alone */
        deviation[j] = deviation[j] > 1e-60 ? sqrt(deviation[j]) : 1;
}

static void measure(wgt_shape sample, split train, bool scaled, double *mean, double *deviation) {
    bool is_scaled_image = scaled && sample.rank == IMAGE_RANK;
    if (is_scaled_image && train.type == WGT_BYTE) {
        for (int64_t j = 0; j < train.features; j++) {
            mean[j] = pixel_mean;
            deviation[j] = pixel_deviation;
        }
        return;
    }
    int64_t area = is_scaled_image ? sample.size[HEIGHT] * sample.size[WIDTH] : 1;
    add_up(train, mean);
    average(train, area, mean);
    if (scaled)
        measure_deviation(train, area, mean, deviation);
}

static bool keep(wgt_store *store, wgt_tape *tape, const char *name, wgt_shape sample,
                 const double *values) {
    wgt_var value = wgt_cast(wgt_tensor(tape, WGT_FLOAT64, sample, values, WGT_DATA), WGT_FLOAT32);
    return store_ok(store, wgt_store_add(store, name, value, WGT_DATA));
}

bool fit_preprocessing(wgt_store *store, wgt_tape *tape, wgt_shape sample, split train,
                       bool scaled) {
    double *mean = allocate(2 * (size_t)train.features, sizeof *mean);
    if (!mean)
        return false;
    double *deviation = mean + train.features;
    measure(sample, train, scaled, mean, deviation);
    bool ok = keep(store, tape, INPUT_MEAN, sample, mean) &&
              (!scaled || keep(store, tape, INPUT_DEVIATION, sample, deviation));
    free(mean);
    return ok;
}

static wgt_var row_of(wgt_store *store, wgt_tape *tape, const char *name) {
    return wgt_reshape(wgt_param(tape, store, name), WGT_SHAPE(-1));
}

wgt_var preprocess(wgt_store *store, wgt_var samples) {
    wgt_var x = wgt_type_of(samples) == WGT_FLOAT32 ? samples : wgt_cast(samples, WGT_FLOAT32);
    x = wgt_sub(x, row_of(store, x.tape, INPUT_MEAN));
    if (!wgt_store_has(store, INPUT_DEVIATION))
        return x;
    return wgt_mul(x, wgt_reciprocal(row_of(store, x.tape, INPUT_DEVIATION)));
}

double white_level_of(split train) {
    if (train.type == WGT_BYTE)
        return UINT8_MAX;
    double white = 1;
    for (int64_t i = 0; i < train.count * train.features; i++) {
        double x = element_at(train.type, train.pixels, i);
        if (x < 0 || x > UINT8_MAX)
            return 0;
        white = x > 1 ? UINT8_MAX : white;
    }
    return white;
}
