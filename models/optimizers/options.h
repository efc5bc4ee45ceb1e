/* Reads and checks a wgt_optimizer. */
#ifndef MODELS_OPTIMIZERS_OPTIONS_H
#define MODELS_OPTIMIZERS_OPTIONS_H

#include "wengert_models.h"

/* One call of an optimizer. */
typedef struct wgi_update {
    wgt_optimizer options; /* with the defaults filled in */
    wgt_tape *tape;
    wgt_store *store;
} wgi_update;

/* Checks the arguments that all the optimizer's functions take. A bad one fails the tape. */
wgi_update wgi_open_update(wgt_tape *tape, const wgt_optimizer *options, wgt_store *store,
                           const wgt_var *parameters, size_t count);

static inline bool wgi_is_adam(const wgt_optimizer *options) {
    return options->method == WGT_ADAM || options->method == WGT_ADAMW;
}

static inline bool wgi_keeps_squares(const wgt_optimizer *options) {
    return wgi_is_adam(options) || options->method == WGT_RMSPROP;
}

#endif
