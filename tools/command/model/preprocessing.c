#include "tools/command/model/preprocessing.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"

/* The recipes were tuned on photographs, as (x - 120) / 64. */
static const double photo_mean = 120, photo_deviation = 64;

/* Gives each of `count` features the mean and standard deviation of all of them together. */
static void pool(const statistics *s, int64_t start, int64_t count, double *means,
                 double *deviations) {
    double mean = 0, variance = 0;
    for (int64_t j = start; j < start + count; j++)
        mean += s->mean[j] / (double)count;
    for (int64_t j = start; j < start + count; j++)
        variance += (s->variance[j] + pow(s->mean[j] - mean, 2)) / (double)count;
    double deviation = sqrt(variance);
    if (deviation <= fmax(FLOAT64_NOISE * (double)count * fabs(mean), 1e-30)) /* never varies */
        deviation = 1;
    if (count > 1 && fabs(mean - photo_mean) < 8 && fabs(deviation - photo_deviation) < 8) {
        mean = photo_mean;
        deviation = photo_deviation;
    }
    for (int64_t j = start; j < start + count; j++) {
        means[j] = mean;
        deviations[j] = deviation;
    }
}

static wgt_var in_type(wgt_var x, wgt_type type) {
    return wgt_type_of(x) == type ? x : wgt_cast(x, type);
}

static bool keep(wgt_store *store, const char *name, wgt_var value, wgt_type type) {
    return store_ok(store, wgt_store_add(store, name, in_type(value, type), WGT_DATA));
}

bool fit_preprocessing(wgt_store *store, wgt_tape *tape, wgt_shape sample, wgt_type type,
                       const statistics *measured, scaling how) {
    const int64_t features = features_of(sample);
    const int64_t area = how == BY_CHANNEL ? sample.size[HEIGHT] * sample.size[WIDTH] : 1;
    double *means = allocate(2 * (size_t)features, sizeof *means);
    if (!means)
        return false;
    for (int64_t start = 0; start < features; start += area)
        pool(measured, start, area, means, means + features);
    wgt_var mean = wgt_tensor(tape, WGT_FLOAT64, sample, means, WGT_DATA);
    wgt_var deviation = wgt_tensor(tape, WGT_FLOAT64, sample, means + features, WGT_DATA);
    free(means);
    return keep(store, INPUT_MEAN, mean, type == WGT_FLOAT64 ? type : WGT_FLOAT32) &&
           (how == CENTRE_ONLY || keep(store, INPUT_DEVIATION, deviation, WGT_FLOAT32));
}

static wgt_var row_of(wgt_store *store, wgt_tape *tape, const char *name) {
    return wgt_reshape(wgt_param(tape, store, name), WGT_SHAPE(-1));
}

wgt_var preprocess(wgt_store *store, wgt_var samples, wgt_type type) {
    wgt_scope_open(samples.tape, "preprocessing");
    wgt_var mean = row_of(store, samples.tape, INPUT_MEAN);
    wgt_var x = in_type(wgt_sub(in_type(samples, wgt_type_of(mean)), mean), type);
    if (wgt_store_has(store, INPUT_DEVIATION))
        x = wgt_mul(x, wgt_reciprocal(row_of(store, x.tape, INPUT_DEVIATION)));
    wgt_scope_close(samples.tape);
    return x;
}

wgt_var as_images(wgt_var rows, wgt_shape image) {
    const int64_t *size = image.size;
    return wgt_permute(wgt_reshape(rows, WGT_SHAPE(-1, size[CHANNELS], size[HEIGHT], size[WIDTH])),
                       WGT_AXES(0, 2, 3, 1));
}

bool fit_target(wgt_store *store, wgt_tape *tape, split train) {
    const moments labels = moments_of_labels(train);
    const double deviation = sqrt(labels.variance);
    if (!(deviation > 1e-5 * fabs(labels.mean) && deviation > 1e-30))
        return fail(
            "the labels have a mean of %.10g and a deviation of %g, which is too little for "
            "float32 to predict; if they vary at all, subtract their mean",
            labels.mean, deviation);
    return keep(store, TARGET_MEAN, wgt_constant(tape, labels.mean), WGT_FLOAT32) &&
           keep(store, TARGET_DEVIATION, wgt_constant(tape, deviation), WGT_FLOAT32);
}

wgt_var in_target_units(wgt_store *store, wgt_var outputs) {
    return wgt_add(wgt_mul(outputs, wgt_param(outputs.tape, store, TARGET_DEVIATION)),
                   wgt_param(outputs.tape, store, TARGET_MEAN));
}

wgt_var standardized_squared_error(wgt_store *store, wgt_var predictions, wgt_var labels) {
    const wgt_var deviation = wgt_param(labels.tape, store, TARGET_DEVIATION);
    labels = in_type(wgt_reshape(labels, WGT_SHAPE(-1, 1)), wgt_type_of(predictions));
    return wgt_squared_error(wgt_div(predictions, deviation), wgt_div(labels, deviation));
}
