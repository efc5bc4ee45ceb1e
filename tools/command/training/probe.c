#include "tools/command/training/probe.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/training/objective.h"

/* The batch is the probe's own: in a training batch of two, a quarter of all relus would seem dead.
 * A convnet needs fewer samples, since each channel sees many pixels of each. */
enum { DENSE_BATCH = 100, CONVNET_BATCH = 32 };

/* Beyond this share of the way from its middle to a bound, the slope of sigmoid or tanh is under a
 * tenth of its peak. */
static const float flat_tail = 0.95f;

int64_t probe_size(const model *m, split train) {
    return spread_count(train, m->recipe.model == CONVNET ? CONVNET_BATCH : DENSE_BATCH);
}

/* The squares of a vanishing gradient underflow in float32, and those of an exploding one
 * overflow. */
double norm_of(wgt_var x) {
    const double norm = wgt_item(wgt_norm(x, WGT_ALL_AXES));
    if (norm > 1e-12 && isfinite(norm))
        return norm;
    return wgt_item(wgt_norm(wgt_cast(x, WGT_FLOAT64), WGT_ALL_AXES));
}

/* ---- Activations ------------------------------------------------------------------------- */

/* The exponent of x squared counts half octaves, at a fraction of the cost of a logarithm. */
static int size_bin(float x) {
    const double square = (double)x * x;
    uint64_t bits;
    memcpy(&bits, &square, sizeof bits);
    const int bin = (int)(bits >> 52 & 0x7ff) - 1023 + UNIT_BIN;
    return bin < 0 ? 0 : bin < BINS ? bin : BINS - 1;
}

static void share_out(layer_reading *layer, const size_t *counts, size_t total) {
    for (size_t bin = 0; bin < BINS; bin++)
        layer->bins[bin] = (float)counts[bin] / (float)total;
}

static void count_sizes(layer_reading *layer, const float *values, size_t count, bool is_signed) {
    size_t counts[BINS] = {0}, off = 0;
    for (size_t i = 0; i < count; i++) {
        const bool is_on = (is_signed ? fabsf(values[i]) : values[i]) > 0;
        counts[size_bin(values[i])] += is_on;
        off += !is_on;
    }
    share_out(layer, counts, count);
    layer->off = (float)off / (float)count;
}

static void count_bounded(layer_reading *layer, const float *values, size_t count, float low) {
    size_t counts[BINS] = {0}, saturated = 0;
    for (size_t i = 0; i < count; i++) {
        const float position = (values[i] - low) / (1 - low);
        if (position >= 0) /* and so not NaN */
            counts[position < 1 ? (int)(position * BOUNDED_BINS) : BOUNDED_BINS - 1]++;
        saturated += fabsf(2 * position - 1) > flat_tail;
    }
    share_out(layer, counts, count);
    layer->idle = (double)saturated / (double)count;
}

/* Relu, leaky relu and gelu are all positive just where their input is. */
static double dead_share(wgt_var x) {
    const wgt_shape shape = wgt_shape_of(x);
    wgt_var rows = wgt_reshape(x, WGT_SHAPE(-1, shape.size[shape.rank - 1]));
    wgt_var is_dead = wgt_less_equal(wgt_max_over(rows, WGT_AXES(0)), wgt_constant(x.tape, 0));
    return wgt_item(wgt_mean(is_dead, WGT_ALL_AXES));
}

static bool read_activations(layer_reading *layer, wgt_var x, int activation) {
    const size_t count = wgt_size(x);
    float *values = allocate(count, sizeof *values);
    if (!values)
        return false;
    wgt_read(x, WGT_FLOAT32, values, count);
    if (is_bounded(activation))
        count_bounded(layer, values, count, activation == TANH ? -1 : 0);
    else
        count_sizes(layer, values, count, activation == NO_ACTIVATION);
    free(values);
    if (!is_bounded(activation) && activation != NO_ACTIVATION)
        layer->idle = dead_share(x);
    layer->signal = norm_of(wgt_sub(x, wgt_mean(x, WGT_KEEP_AXES(0)))) / sqrt((double)count);
    return true;
}

bool probe_layers(const model *m, split train, layer_reading *layers) {
    objective parts;
    record_training_graph(m, train, probe_size(m, train), &parts);
    bool ok = tape_ok(m->tape);
    if (ok)
        wgt_backward(parts.data_loss);
    for (size_t i = 0; ok && i < layer_count(m); i++) {
        wgt_var weight = weight_of_layer(m, i);
        layers[i] = (layer_reading){
            .weight = norm_of(weight), .gradient = norm_of(wgt_grad(weight)), .update = NAN};
        ok = i == m->recipe.hidden.count ||
             read_activations(&layers[i], parts.hidden[i], m->recipe.activation);
    }
    return ok && tape_ok(m->tape);
}

/* ---- Updates ----------------------------------------------------------------------------- */

bool copy_weights(const model *m, bytes *before) {
    wgt_tape_reset(m->tape);
    before->size = 0;
    for (size_t i = 0; i < layer_count(m); i++) {
        wgt_var weight = weight_of_layer(m, i);
        if (!reserve(before, wgt_size(weight) * sizeof(float)))
            return false;
        wgt_read(weight, WGT_FLOAT32, before->data + before->size, wgt_size(weight));
        before->size += wgt_size(weight) * sizeof(float);
    }
    return tape_ok(m->tape);
}

bool measure_updates(const model *m, const bytes *before, layer_reading *layers) {
    const uint8_t *next = before->data;
    for (size_t i = 0; i < layer_count(m); i++) {
        wgt_tape_reset(m->tape);
        wgt_var weight = weight_of_layer(m, i);
        wgt_var old =
            wgt_tensor(m->tape, WGT_FLOAT32, wgt_shape_of(weight), next, WGT_DATA | WGT_BORROW);
        layers[i].update = norm_of(wgt_sub(weight, old)) / layers[i].weight;
        next += wgt_size(weight) * sizeof(float);
        if (!tape_ok(m->tape))
            return false;
    }
    return true;
}
