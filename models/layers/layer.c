/* Checks a layer's arguments, and finds or initializes its tensors. */
#include "models/layers/layer.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "core/base/sized.h"
#include "models/defaults.h"
#include "models/shapes.h"

enum { NAME_CAPACITY = 200, TEXT_CAPACITY = 400 };

/* ---- Errors ------------------------------------------------------------------------------ */

wgt_var wgi_layer_fail(const wgi_layer *layer, wgt_status status, const char *format, ...) {
    char cause[TEXT_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return wgt_fail(layer->tape, status, "nn_%s: \"%.80s\": %s", layer->kind,
                    layer->name ? layer->name : "", cause);
}

wgt_var wgi_layer_failed(const wgi_layer *layer) {
    return wgi_layer_fail(layer, WGT_ERROR_ARGUMENT, "an earlier error");
}

/* ---- The call ---------------------------------------------------------------------------- */

/* These two copy the caller's struct, and return NULL or a message on what is wrong with it. */
static const char *read_nn(wgt_nn *nn, const wgt_nn *given) {
    const char *fault = wgi_copy_sized(nn, sizeof *nn, given);
    if (fault || !given)
        return fault ? fault : "the wgt_nn is NULL";
    if ((unsigned)nn->start > WGT_START_ZEROS)
        return "unknown start";
    return isfinite(nn->gain) && nn->gain >= 0 ? NULL : "gain must be finite and not negative";
}

static const char *read_options(wgt_nn_options *options, const wgt_nn_options *given,
                                unsigned takes) {
    const char *fault = wgi_copy_sized(options, sizeof *options, given);
    if (fault)
        return fault;
    if (options->no_bias && !(takes & WGI_TAKES_NO_BIAS))
        return "this layer does not take no_bias";
    if (options->causal && !(takes & WGI_TAKES_CAUSAL))
        return "this layer does not take causal";
    if (options->groups && !(takes & WGI_TAKES_GROUPS))
        return "this layer does not take groups";
    if (options->window && !(takes & WGI_TAKES_WINDOW))
        return "this layer does not take a window";
    if (options->epsilon != 0 && !(takes & WGI_TAKES_EPSILON))
        return "this layer does not take epsilon";
    if (options->momentum != 0 && !(takes & WGI_TAKES_MOMENTUM))
        return "this layer does not take momentum";
    if (options->visible && !(takes & WGI_TAKES_VISIBLE))
        return "this layer does not take visible";
    if (options->cache && !(takes & WGI_TAKES_CACHE))
        return "this layer does not take a cache";
    if ((options->layers || options->bidirectional) && !(takes & WGI_TAKES_STACKING))
        return "this layer takes neither layers nor bidirectional";
    if (!isfinite(options->epsilon) || options->epsilon < 0)
        return "epsilon must be finite and not negative";
    return options->momentum >= 0 && options->momentum <= 1 ? NULL : "momentum must be in [0, 1]";
}

static wgt_nn_options with_defaults(wgt_nn_options options, double epsilon) {
    if (options.groups == 0)
        options.groups = 1;
    if (options.layers == 0)
        options.layers = 1;
    options.epsilon = or_default(options.epsilon, epsilon);
    options.momentum = or_default(options.momentum, 0.1);
    return options;
}

bool wgi_layer_open(wgi_layer *layer, const wgt_nn *nn, wgt_var x, const wgt_nn_options *options,
                    unsigned takes) {
    layer->tape = x.tape;
    const char *fault = read_nn(&layer->nn, nn);
    if (!fault && (!layer->name || !*layer->name))
        fault = "the layer needs a name";
    if (!fault)
        fault = read_options(&layer->options, options, takes);
    if (fault) {
        wgi_layer_fail(layer, WGT_ERROR_ARGUMENT, "%s", fault);
        return false;
    }
    if (!layer->nn.store)
        wgi_layer_fail(layer, WGT_ERROR_MEMORY, "%s", wgt_store_error(NULL));
    layer->options = with_defaults(layer->options, or_default(layer->default_epsilon, 1e-5));
    layer->type = wgt_type_of(x);
    layer->shape = wgt_shape_of(x);
    layer->channels = layer->shape.rank ? layer->shape.size[layer->shape.rank - 1] : 1;
    return wgt_scope_open(x.tape, layer->name) == WGT_OK;
}

wgt_var wgi_layer_close(const wgi_layer *layer, wgt_var y) {
    return wgt_scope_close(layer->tape) == WGT_OK ? y : wgi_layer_failed(layer);
}

bool wgi_layer_expects(const wgi_layer *layer, int least, int most, const char *wanted) {
    if (!is_float(layer->type))
        wgi_layer_fail(layer, WGT_ERROR_TYPE, "the type must be a float");
    else if (layer->shape.rank < least || layer->shape.rank > most)
        wgi_layer_fail(layer, WGT_ERROR_SHAPE, "the input is %s, not %s",
                       text_of(layer->shape).text, wanted);
    return wgt_tape_status(layer->tape) == WGT_OK;
}

/* ---- Tensors ----------------------------------------------------------------------------- */

static bool name_part(const wgi_layer *layer, const char *part, char name[NAME_CAPACITY]) {
    if (join_names(name, NAME_CAPACITY, layer->name, part))
        return true;
    wgi_layer_fail(layer, WGT_ERROR_ARGUMENT, "a tensor's name is longer than %d bytes",
                   NAME_CAPACITY - 1);
    return false;
}

uint64_t wgi_stream_of(const char *name) {
    uint64_t stream = 0;
    for (; *name; name++)
        stream = wgt_random_bits(stream, (unsigned char)*name, 0);
    return stream;
}

/* A new tensor's initialization: the constant `mean` if `deviation` is 0, and otherwise normal with
 * that standard deviation. */
typedef struct initialization {
    wgt_type type;
    unsigned role;
    double mean, deviation;
} initialization;

static wgt_var initial_value(const wgi_layer *layer, const char *name, wgt_shape shape,
                             initialization from) {
    wgt_tape *tape = layer->tape;
    if (from.deviation == 0)
        return wgt_full(tape, from.type, shape, from.mean);
    wgt_var seed = wgt_tensor(tape, WGT_INDEX, WGT_SCALAR_SHAPE, &layer->nn.seed, WGT_CONSTANT);
    wgt_var noise = wgt_normal(seed, wgi_stream_of(name), from.type, shape);
    return wgt_scale(noise, from.deviation);
}

static void add_tensor(const wgi_layer *layer, const char *name, wgt_shape shape,
                       initialization from) {
    wgt_store *store = layer->nn.store;
    if (!layer->nn.training) {
        wgi_layer_fail(layer, WGT_ERROR_ARGUMENT,
                       "the store has no \"%s\", and only training adds one", name);
        return;
    }
    if (wgt_store_is_sealed(store) && !layer->nn.new_layers &&
        from.type != WGT_INDEX) { /* a counter may always be added */
        wgi_layer_fail(
            layer, WGT_ERROR_ARGUMENT,
            "the loaded store has no \"%s\"; check the name or, for a layer that is to start "
            "afresh, set new_layers in its wgt_nn",
            name);
        return;
    }
    wgt_position mark = wgt_mark(layer->tape);
    wgt_status status =
        wgt_store_add(store, name, initial_value(layer, name, shape, from), from.role);
    if (status == WGT_OK)
        wgt_rewind(layer->tape, mark);
    else
        wgi_layer_fail(layer, status, "%s", wgt_store_error(store));
}

/* The shape is checked here, since a wrong one might broadcast into a wrong result. */
static wgt_var tensor_of(const wgi_layer *layer, const char *part, wgt_shape shape,
                         initialization from) {
    char name[NAME_CAPACITY];
    if (wgt_tape_status(layer->tape) != WGT_OK || !name_part(layer, part, name))
        return wgi_layer_failed(layer);
    if (!wgt_store_has(layer->nn.store, name))
        add_tensor(layer, name, shape, from);
    wgt_var tensor = wgt_param(layer->tape, layer->nn.store, name);
    if (!has_shape(tensor, shape))
        return wgi_layer_fail(layer, WGT_ERROR_SHAPE, "its %s is %s, but this call needs %s", part,
                              text_of(wgt_shape_of(tensor)).text, text_of(shape).text);
    return tensor;
}

wgt_var wgi_layer_filled(const wgi_layer *layer, const char *part, wgt_shape shape, double value,
                         unsigned role) {
    return tensor_of(layer, part, shape, (initialization){layer->type, role, value, 0});
}

static double deviation_for(const wgt_nn *nn, wgt_shape shape) {
    double area = 1, gain = or_default(nn->gain, 1);
    for (int i = 2; i < shape.rank; i++)
        area *= (double)shape.size[i];
    double fan_in = area * (double)shape.size[1], fan_out = area * (double)shape.size[0];
    if (nn->start == WGT_START_HE)
        return gain * sqrt(2 / fmax(fan_in, 1));
    if (nn->start == WGT_START_GLOROT)
        return gain * sqrt(2 / (fan_in + fan_out));
    return nn->start == WGT_START_NORMAL ? gain : 0;
}

wgt_var wgi_layer_weight(const wgi_layer *layer, const char *part, wgt_shape shape) {
    if (shape.size[0] < 1)
        return wgi_layer_fail(layer, WGT_ERROR_SHAPE, "its %s would be %s: sizes must be 1 or more",
                              part, text_of(shape).text);
    return tensor_of(
        layer, part, shape,
        (initialization){layer->type, WGT_VARIABLE, 0, deviation_for(&layer->nn, shape)});
}

wgt_var wgi_layer_count(const wgi_layer *layer, const char *part) {
    wgt_var count =
        tensor_of(layer, part, WGT_SCALAR_SHAPE, (initialization){WGT_INDEX, WGT_DATA, 0, 0});
    return wgt_accumulate(count, 1, wgt_full(layer->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1));
}

void wgi_layer_lacks(const wgi_layer *layer, const char *part, const char *reason) {
    char name[NAME_CAPACITY];
    if (join_names(name, sizeof name, layer->name, part) && wgt_store_has(layer->nn.store, name))
        wgi_layer_fail(layer, WGT_ERROR_ARGUMENT, "the store has \"%s\", but %s", name, reason);
}

wgt_var wgi_layer_biased(const wgi_layer *layer, const char *part, wgt_var x, int64_t size) {
    if (!layer->options.no_bias)
        return wgt_add(x, wgi_layer_filled(layer, part, WGT_SHAPE(size), 0, WGT_VARIABLE));
    wgi_layer_lacks(layer, part, "no_bias would leave it out; drop that option");
    return wgt_tape_status(layer->tape) == WGT_OK ? x : wgi_layer_failed(layer);
}
