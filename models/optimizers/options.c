/* Checks an optimizer's options, and fills in their defaults. */
#include "models/optimizers/options.h"

#include <math.h>
#include <string.h>

#include "core/base/sized.h"
#include "models/defaults.h"
#include "models/optimizers/groups.h"

static bool in_range(double value, double limit) { return value >= 0 && value < limit; }

static const char *fault_in_muon(const wgt_optimizer *options) {
    if (options->method != WGT_MUON)
        return options->newton_schulz_steps ? "newton_schulz_steps is for Muon" : NULL;
    if (options->newton_schulz_steps < 0 || options->newton_schulz_steps > 99)
        return "newton_schulz_steps must be from 1 to 99";
    if (options->beta1 != 0 || options->beta2 != 0 || options->epsilon != 0)
        return "Muon takes momentum, and no beta1, beta2 or epsilon";
    return options->nesterov ? "Muon always looks ahead; leave nesterov out" : NULL;
}

static const char *fault_in(const wgt_optimizer *options) {
    if ((unsigned)options->method > WGT_MUON)
        return "unknown method";
    if (fault_in_muon(options))
        return fault_in_muon(options);
    if (!in_range(options->momentum, 1) || !in_range(options->beta1, 1) ||
        !in_range(options->beta2, 1))
        return "momentum, beta1 and beta2 must be in [0, 1)";
    if (!in_range(options->epsilon, INFINITY) || !in_range(options->weight_decay, INFINITY))
        return "epsilon and weight_decay must be finite and not negative";
    if (!in_range(options->clip_value, INFINITY) || !in_range(options->clip_norm, INFINITY))
        return "clip_value and clip_norm must be finite and not negative";
    if (options->nesterov && (options->method != WGT_SGD || options->momentum == 0))
        return "nesterov needs SGD with momentum";
    if (wgi_is_adam(options) && options->momentum != 0)
        return "Adam takes beta1, not momentum";
    if (!wgi_is_adam(options) && options->beta1 != 0)
        return "SGD and RMSprop take momentum, not beta1";
    if (options->method == WGT_SGD && (options->beta2 != 0 || options->epsilon != 0))
        return "SGD takes neither beta2 nor epsilon";
    if (wgi_is_adam(options) && options->beta1 == 0 && options->beta2 != 0)
        return "beside a beta2, a beta1 of 0 could mean 0 or the default; give WGT_ZERO or 0.9";
    return NULL;
}

static wgt_optimizer with_defaults(wgt_optimizer options) {
    options.momentum = or_default(options.momentum, options.method == WGT_MUON ? 0.95 : 0);
    options.newton_schulz_steps = options.newton_schulz_steps ? options.newton_schulz_steps : 5;
    options.weight_decay = or_default(options.weight_decay, 0);
    options.beta1 = or_default(options.beta1, 0.9);
    options.beta2 = or_default(options.beta2, options.method == WGT_RMSPROP ? 0.99 : 0.999);
    options.epsilon = or_default(options.epsilon, 1e-8);
    if (!options.name)
        options.name = "optimizer";
    return options;
}

static void check_parameter(wgt_tape *tape, wgt_var parameter, size_t index) {
    if (parameter.tape != tape)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: parameter %zu is on another tape", index);
    else if (strcmp(wgt_node_op(parameter), "parameter") != 0 || !wgt_takes_gradient(parameter))
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "optimizer: parameter %zu is not a float variable from wgt_param", index);
}

wgi_update wgi_open_update(wgt_tape *tape, const wgt_optimizer *options, wgt_store *store,
                           const wgt_var *parameters, size_t count) {
    wgt_optimizer known;
    const char *fault = wgi_copy_sized(&known, sizeof known, options);
    if (!fault)
        fault = fault_in(&known);
    if (fault)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: %s", fault);
    if (!store)
        wgt_fail(tape, WGT_ERROR_MEMORY, "optimizer: %s", wgt_store_error(store));
    for (size_t i = 0; i < count; i++)
        check_parameter(tape, parameters[i], i);
    if (wgt_tape_status(tape) == WGT_OK)
        wgi_check_groups(tape, &known, store);
    return (wgi_update){.options = with_defaults(known), .tape = tape, .store = store};
}
