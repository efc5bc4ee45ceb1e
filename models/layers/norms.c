/* Batch norm, with its running statistics, and layer, RMS and group norm. */
#include "models/layers/layer.h"

#include <float.h>
#include <inttypes.h>

static wgt_var per_channel(const wgi_layer *layer, const char *part, double initial,
                           unsigned role) {
    return wgi_layer_filled(layer, part, WGT_SHAPE(layer->channels), initial, role);
}

/* running = (1 - momentum) * running + momentum * correction * observed */
static void follow(wgt_var running, wgt_var observed, double momentum, double correction) {
    wgt_var term = wgt_scale(wgt_stop_gradient(observed), momentum * correction);
    wgt_accumulate(running, 1 - momentum, term);
}

wgt_var wgt_nn_batch_norm(const wgt_nn *nn, const char *name, wgt_var x,
                          const wgt_nn_options *options) {
    wgi_layer layer = {.kind = "batch_norm", .name = name};
    if (!wgi_layer_open(&layer, nn, x, options, WGI_TAKES_EPSILON | WGI_TAKES_MOMENTUM) ||
        !wgi_layer_expects(&layer, 2, WGT_MAX_RANK, "[batch, ..., channels]"))
        return wgi_layer_failed(&layer);
    double samples = (double)wgt_size(x) / (double)layer.channels;
    if (layer.nn.training && !(samples >= 2))
        return wgi_layer_fail(&layer, WGT_ERROR_SHAPE,
                              "training needs 2 or more values of each channel in a batch");

    wgt_var weight = per_channel(&layer, "weight", 1, WGT_VARIABLE);
    wgt_var bias = per_channel(&layer, "bias", 0, WGT_VARIABLE);
    wgt_var running_mean = per_channel(&layer, WGI_RUNNING_MEAN, 0, WGT_DATA);
    wgt_var running_variance = per_channel(&layer, WGI_RUNNING_VARIANCE, 1, WGT_DATA);
    if (!layer.nn.training) {
        wgt_var epsilon = wgt_constant(x.tape, layer.options.epsilon);
        wgt_var scale = wgt_div(weight, wgt_sqrt(wgt_add(running_variance, epsilon)));
        return wgi_layer_close(&layer, wgt_add(wgt_mul(wgt_sub(x, running_mean), scale), bias));
    }
    wgt_var mean, variance;
    wgt_var y = wgt_batch_norm(x, weight, bias, layer.options.epsilon, &mean, &variance);
    follow(running_mean, mean, layer.options.momentum, 1);
    follow(running_variance, variance, layer.options.momentum, samples / (samples - 1));
    wgi_layer_count(&layer, WGI_BATCH_COUNT);
    return wgi_layer_close(&layer, y);
}

/* x weight + bias, by channel. */
static wgt_var scaled_and_shifted(const wgi_layer *layer, wgt_var x) {
    wgt_var scaled = wgt_mul(x, per_channel(layer, "weight", 1, WGT_VARIABLE));
    return wgi_layer_biased(layer, "bias", scaled, layer->channels);
}

wgt_var wgt_nn_layer_norm(const wgt_nn *nn, const char *name, wgt_var x,
                          const wgt_nn_options *options) {
    wgi_layer layer = {.kind = "layer_norm", .name = name};
    if (!wgi_layer_open(&layer, nn, x, options, WGI_TAKES_EPSILON | WGI_TAKES_NO_BIAS) ||
        !wgi_layer_expects(&layer, 1, WGT_MAX_RANK, "[..., features]"))
        return wgi_layer_failed(&layer);
    wgt_var y = wgt_layer_norm(x, WGT_AXES(-1), layer.options.epsilon);
    return wgi_layer_close(&layer, scaled_and_shifted(&layer, y));
}

wgt_var wgt_nn_rms_norm(const wgt_nn *nn, const char *name, wgt_var x,
                        const wgt_nn_options *options) {
    wgi_layer layer = {.kind = "rms_norm",
                       .name = name,
                       .default_epsilon =
                           wgt_type_of(x) == WGT_FLOAT32 ? FLT_EPSILON : DBL_EPSILON};
    if (!wgi_layer_open(&layer, nn, x, options, WGI_TAKES_EPSILON) ||
        !wgi_layer_expects(&layer, 1, WGT_MAX_RANK, "[..., features]"))
        return wgi_layer_failed(&layer);
    wgi_layer_lacks(&layer, "bias", "an RMS norm has none; is this a layer norm?");
    wgt_var y = wgt_rms_norm(x, WGT_AXES(-1), layer.options.epsilon);
    return wgi_layer_close(&layer, wgt_mul(y, per_channel(&layer, "weight", 1, WGT_VARIABLE)));
}

wgt_var wgt_nn_group_norm(const wgt_nn *nn, const char *name, wgt_var x, int64_t groups,
                          const wgt_nn_options *options) {
    wgi_layer layer = {.kind = "group_norm", .name = name};
    if (!wgi_layer_open(&layer, nn, x, options, WGI_TAKES_EPSILON | WGI_TAKES_NO_BIAS) ||
        !wgi_layer_expects(&layer, 2, WGT_MAX_RANK, "[batch, ..., channels]"))
        return wgi_layer_failed(&layer);
    if (groups < 1 || layer.channels % groups != 0)
        return wgi_layer_fail(&layer, WGT_ERROR_SHAPE,
                              "%" PRId64 " groups do not divide %" PRId64 " channels", groups,
                              layer.channels);
    wgt_var y = wgt_group_norm(x, groups, layer.options.epsilon);
    return wgi_layer_close(&layer, scaled_and_shifted(&layer, y));
}
