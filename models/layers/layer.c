#include "models/layers/layer.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "core/sized.h"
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

/* Both copy what the caller gave, and return NULL or what is wrong with it. */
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
    if (!isfinite(options->epsilon) || options->epsilon < 0)
        return "epsilon must be finite and not negative";
    return options->momentum >= 0 && options->momentum <= 1 ? NULL : "momentum must be in [0, 1]";
}

static wgt_nn_options with_defaults(wgt_nn_options options) {
    if (options.groups == 0)
        options.groups = 1;
    options.epsilon = or_default(options.epsilon, 1e-5);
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
    layer->options = with_defaults(layer->options);
    layer->type = wgt_type_of(x);
    layer->shape = wgt_shape_of(x);
    layer->channels = layer->shape.rank ? layer->shape.size[layer->shape.rank - 1] : 1;
    return wgt_tape_status(x.tape) == WGT_OK;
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

bool wgi_ends_with(const char *name, const char *ending) {
    size_t length = strlen(name), ending_length = strlen(ending);
    return length >= ending_length && strcmp(name + length - ending_length, ending) == 0;
}

/* Without printf, which would take a tenth of a small net's step. */
static bool name_part(const wgi_layer *layer, const char *part, char name[NAME_CAPACITY]) {
    size_t length = strlen(layer->name), part_size = strlen(part) + 1;
    if (length + 1 + part_size > NAME_CAPACITY) {
        wgi_layer_fail(layer, WGT_ERROR_ARGUMENT, "a tensor's name is longer than %d bytes",
                       NAME_CAPACITY - 1);
        return false;
    }
    memcpy(name, layer->name, length);
    name[length] = '.';
    memcpy(name + length + 1, part, part_size);
    return true;
}

/* The store's n-th weight draws from stream n. */
static uint64_t next_stream(const wgt_store *store) {
    uint64_t stream = 1;
    for (size_t i = 0; i < wgt_store_count(store); i++)
        stream += wgi_ends_with(wgt_store_name(store, i), "weight");
    return stream;
}

/* How a tensor starts: as `mean`, or else normal with `deviation`. */
typedef struct origin {
    wgt_type type;
    unsigned role;
    double mean, deviation;
} origin;

static wgt_var first_value(const wgi_layer *layer, wgt_shape shape, origin from) {
    wgt_tape *tape = layer->tape;
    if (from.deviation == 0)
        return wgt_full(tape, from.type, shape, from.mean);
    wgt_var seed = wgt_tensor(tape, WGT_INDEX, WGT_SCALAR_SHAPE, &layer->nn.seed, WGT_CONSTANT);
    wgt_var noise = wgt_normal(seed, next_stream(layer->nn.store), from.type, shape);
    return wgt_scale(noise, from.deviation);
}

static void add_tensor(const wgi_layer *layer, const char *name, wgt_shape shape, origin from) {
    wgt_store *store = layer->nn.store;
    if (!layer->nn.training) {
        wgi_layer_fail(layer, WGT_ERROR_ARGUMENT,
                       "the store has no \"%s\", and only training adds one", name);
        return;
    }
    wgt_position mark = wgt_mark(layer->tape);
    wgt_status status = wgt_store_add(store, name, first_value(layer, shape, from), from.role);
    if (status == WGT_OK)
        wgt_rewind(layer->tape, mark);
    else
        wgi_layer_fail(layer, status, "%s", wgt_store_error(store));
}

/* The shape is checked here, since a wrong one might broadcast into a wrong result. */
static wgt_var tensor_of(const wgi_layer *layer, const char *part, wgt_shape shape, origin from) {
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
    return tensor_of(layer, part, shape, (origin){layer->type, role, value, 0});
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
    return tensor_of(layer, part, shape,
                     (origin){layer->type, WGT_VARIABLE, 0, deviation_for(&layer->nn, shape)});
}

wgt_var wgi_layer_count(const wgi_layer *layer, const char *part) {
    wgt_var count = tensor_of(layer, part, WGT_SCALAR_SHAPE, (origin){WGT_INDEX, WGT_DATA, 0, 0});
    wgt_assign(count, wgt_add(count, wgt_full(layer->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1)));
    return count;
}
