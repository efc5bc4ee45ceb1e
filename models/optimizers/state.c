/* Names an optimizer's tensors, adds those that are missing, and checks whose they are. */
#include "models/optimizers/state.h"

#include "models/names.h"
#include "models/optimizers/migration.h"

/* "optimizer.steps" if `owner` is NULL, and otherwise a name such as "optimizer.w1.momentum". */
static wgi_state_name name_of(const wgi_update *u, const char *owner, const char *part) {
    wgi_state_name name;
    if ((owner && !join_names(name.text, sizeof name.text, u->options.name, owner)) ||
        !join_names(name.text, sizeof name.text, owner ? name.text : u->options.name, part)) {
        wgt_fail(u->tape, WGT_ERROR_ARGUMENT,
                 "optimizer: a name is longer than %zu bytes: %.100s.%.100s", sizeof name.text - 1,
                 u->options.name, owner ? owner : part);
        name.text[0] = '\0';
    }
    return name;
}

/* Reports a failed write to the store on the tape, or else rewinds the nodes that the write
 * used. */
static void finish_writing(const wgi_update *u, wgt_status status, wgt_position start) {
    if (status == WGT_OK)
        wgt_rewind(u->tape, start);
    else
        wgt_fail(u->tape, status, "optimizer: %s", wgt_store_error(u->store));
}

static wgt_var state(const wgi_update *u, const char *owner, const char *part, wgt_type type,
                     wgt_shape shape) {
    const wgi_state_name name = name_of(u, owner, part);
    if (!wgt_store_has(u->store, name.text)) {
        const wgt_position start = wgt_mark(u->tape);
        finish_writing(
            u, wgt_store_add(u->store, name.text, wgt_full(u->tape, type, shape, 0), WGT_DATA),
            start);
    }
    return wgt_param(u->tape, u->store, name.text);
}

wgt_var wgi_optimizer_steps(const wgi_update *u) {
    return state(u, NULL, WGI_STEPS, WGT_INDEX, WGT_SCALAR_SHAPE);
}

wgt_var wgi_weights_steps(const wgi_update *u, wgt_var w) {
    return state(u, wgt_node_name(w), WGI_STEP, WGT_FLOAT64, WGT_SCALAR_SHAPE);
}

wgt_var wgi_running_mean(const wgi_update *u, wgt_var w, const char *part) {
    return state(u, wgt_node_name(w), part, wgt_type_of(w), wgt_shape_of(w));
}

bool wgi_has_state(const wgi_update *u, wgt_var w) {
    return wgt_store_has(u->store, name_of(u, wgt_node_name(w), WGI_STEP).text) ||
           wgt_store_has(u->store, name_of(u, wgt_node_name(w), WGI_MOMENTUM).text);
}

/* ---- Whose state it is ------------------------------------------------------------------- */

static wgt_var settings_on(wgt_tape *tape, const double *settings) {
    return wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(WGI_SETTING_COUNT), settings, WGT_CONSTANT);
}

/* State without a settings tensor is of version 1, and is migrated. That happens on a separate
 * tape, so that its commit applies none of the caller's pending assignments. Adding the settings is
 * the last step that can fail, so the state is never half migrated. */
static void add_settings(const wgi_update *u, const char *name, const double *settings) {
    const wgt_options options = {sizeof options, wgt_tape_allocator(u->tape), .kernels = "plain",
                                 .threads = 1};
    wgt_tape *tape = wgt_tape_new(&options);
    wgi_migrate_state(tape, u->store, u->options.name, settings);
    const wgt_status status = wgt_store_add(u->store, name, settings_on(tape, settings), WGT_DATA);
    if (status != WGT_OK)
        wgt_fail(u->tape, status, "optimizer: %s",
                 wgt_tape_status(tape) ? wgt_tape_error(tape) : wgt_store_error(u->store));
    else
        wgt_commit(tape);
    wgt_tape_free(tape);
}

/* The settings tensor alone proves nothing: a first call that failed may have left it. */
static bool has_any_weights(const wgi_update *u) {
    for (size_t i = 0; i < wgt_store_count(u->store); i++) {
        const char *rest = after_prefix(wgt_store_name(u->store, i), u->options.name);
        if (rest && (has_part(rest, WGI_STEP) || has_part(rest, WGI_MOMENTUM)))
            return true;
    }
    return false;
}

/* Two optimizers on different weights may share a name, unless either has a schedule: it would read
 * a step count that both of them increment. */
static void check_settings(const wgi_update *u, const char *name, const double *wanted,
                           bool all_weights_are_new) {
    double found[WGI_SETTING_COUNT];
    const wgt_position start = wgt_mark(u->tape);
    if (wgt_read(wgt_param(u->tape, u->store, name), WGT_FLOAT64, found, WGI_SETTING_COUNT))
        return;
    const bool was_scheduled = found[WGI_SCHEDULED] != 0;
    found[WGI_SCHEDULED] = 1;
    if (found[WGI_METHOD] != wanted[WGI_METHOD])
        wgt_fail(u->tape, WGT_ERROR_ARGUMENT, "optimizer: " WGI_ANOTHER_METHOD, u->options.name);
    else if (all_weights_are_new && (was_scheduled || u->options.schedule) && has_any_weights(u))
        wgt_fail(u->tape, WGT_ERROR_ARGUMENT,
                 "optimizer: \"%.100s\" has moved other weights, and a schedule would count the "
                 "steps of both; give each optimizer a name of its own or, if they are one, first "
                 "list all its weights in one wgt_optimizer_setup",
                 u->options.name);
    else if (u->options.schedule && !was_scheduled)
        finish_writing(u, wgt_store_set(u->store, name, settings_on(u->tape, found)), start);
    else
        wgt_rewind(u->tape, start);
}

void wgi_open_state(const wgi_update *u, bool all_weights_are_new) {
    const wgt_optimizer *options = &u->options;
    if (!wgi_counts_weights_steps(options) && options->momentum == 0)
        return;
    const wgi_state_name name = name_of(u, NULL, WGI_SETTINGS);
    const double settings[WGI_SETTING_COUNT] = {wgi_is_adam(options) ? WGT_ADAM : options->method,
                                                options->beta1, options->beta2,
                                                options->schedule != NULL};
    if (wgt_tape_status(u->tape) != WGT_OK)
        return;
    if (wgt_store_has(u->store, name.text))
        check_settings(u, name.text, settings, all_weights_are_new);
    else
        add_settings(u, name.text, settings);
}
