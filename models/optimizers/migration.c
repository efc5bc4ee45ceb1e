/* Rescales the state that 0.1.0 saved: see migration.h. */
#include "models/optimizers/migration.h"

#include <math.h>

#include "models/names.h"

typedef struct migration {
    wgt_tape *tape;
    wgt_store *store;
    const char *optimizer;
    const double *settings;
} migration;

/* Whether the tensor is "OPTIMIZER.WEIGHT.PART", and if so sets `stem` to "OPTIMIZER.WEIGHT". Names
 * may have dots, so the weight must exist: "a.b.w.squares" belongs to optimizer "a" only if the
 * store has a weight "b.w". */
static bool find_stem(const migration *job, const char *tensor, wgi_state_name *stem) {
    const char *dot = strrchr(tensor, '.');
    if (!dot || strlen(tensor) >= sizeof stem->text)
        return false;
    snprintf(stem->text, sizeof stem->text, "%.*s", (int)(dot - tensor), tensor);
    const char *weight = after_prefix(stem->text, job->optimizer);
    if (!weight || wgt_store_has(job->store, weight))
        return weight != NULL;
    while ((weight = strchr(weight, '.')))
        if (wgt_store_has(job->store, ++weight))
            return false;
    return true;
}

static bool has(const migration *job, const char *stem, const char *part, wgi_state_name *name) {
    return join_names(name->text, sizeof name->text, stem, part) &&
           wgt_store_has(job->store, name->text);
}

/* Multiplies the tensor's pending value by `factor`, and returns the value before that. */
static wgt_var rescale(const migration *job, const char *name, double factor) {
    return wgt_accumulate(wgt_param(job->tape, job->store, name), factor,
                          wgt_constant(job->tape, 0));
}

/* Version 2 keeps running means, and mean = (1 - beta) * sum. RMSprop's momentum accumulates g /
 * sqrt(squares), so rescaling the squares rescales the momentum too. */
static void migrate_weight(const migration *job, const char *stem, wgt_var steps) {
    const double *settings = job->settings, share = 1 - settings[WGI_BETA2];
    const bool is_adam = settings[WGI_METHOD] == WGT_ADAM;
    wgi_state_name name;
    if (has(job, stem, WGI_SQUARES, &name))
        rescale(job, name.text, share);
    if (has(job, stem, WGI_MOMENTUM, &name))
        rescale(job, name.text, is_adam ? 1 - settings[WGI_BETA1] : 1 / sqrt(share));
    else if (is_adam)
        wgt_fail(job->tape, WGT_ERROR_ARGUMENT, WGI_ANOTHER_METHOD, job->optimizer);
    if (!has(job, stem, WGI_STEP, &name) &&
        wgt_store_add(job->store, name.text, wgt_constant(job->tape, 0), WGT_DATA) != WGT_OK)
        wgt_fail(job->tape, WGT_ERROR_MEMORY, "%s", wgt_store_error(job->store));
    wgt_assign(wgt_param(job->tape, job->store, name.text), steps);
}

void wgi_migrate_state(wgt_tape *tape, wgt_store *store, const char *optimizer,
                       const double *settings) {
    const migration job = {tape, store, optimizer, settings};
    const bool keeps_squares = settings[WGI_METHOD] != WGT_SGD;
    bool any = false, any_suits = false;
    wgi_state_name name, stem;
    const wgt_var steps = has(&job, optimizer, WGI_STEPS, &name)
                              ? wgt_cast(rescale(&job, name.text, 1), WGT_FLOAT64)
                              : wgt_constant(tape, 0);
    for (size_t i = 0; i < wgt_store_count(store) && wgt_tape_status(tape) == WGT_OK; i++) {
        const char *tensor = wgt_store_name(store, i);
        if (!(has_part(tensor, WGI_SQUARES) || has_part(tensor, WGI_MOMENTUM)) ||
            !find_stem(&job, tensor, &stem))
            continue;
        const bool suits = settings[WGI_METHOD] != WGT_MUON && /* which version 1 did not have */
                           has(&job, stem.text, WGI_SQUARES, &name) == keeps_squares;
        any = true, any_suits = any_suits || suits;
        if (suits && has_part(tensor, WGI_SQUARES))
            migrate_weight(&job, stem.text, steps);
    }
    if (any && !any_suits) /* version 1 let two methods share a name */
        wgt_fail(tape, WGT_ERROR_ARGUMENT, WGI_ANOTHER_METHOD, optimizer);
}
