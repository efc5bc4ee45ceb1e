/* SGD, Adam, AdamW, RMSprop and Muon as ops and assignments, with PyTorch's formulas and state. */
#include "wengert_models.h"

#include <float.h>
#include <math.h>

#include "models/optimizers/groups.h"
#include "models/optimizers/muon.h"
#include "models/optimizers/state.h"
#include "models/shapes.h"

enum { MOST_CONSTANTS = 16, WEIGHTS_AT_ONCE = 16 };

/* The values that all the weights share in one optimizer step. */
typedef struct shared {
    const wgi_update *u;
    wgt_var rate; /* with the schedule's factor */
    wgt_var clip; /* the gradients' factor for clip_norm; its tape is NULL without that option */
    struct {
        wgt_type type;
        double number;
        wgt_var value;
    } constants[MOST_CONSTANTS];
    size_t constant_count;
} shared;

/* The scalars in one weight's update. One that the method does not use has a NULL tape. */
typedef struct coefficients {
    wgt_var rate, epsilon;
    wgt_var kept; /* the decay of AdamW and Muon: w *= kept */
    double decay; /* the other methods' decay: g += decay * w */
} coefficients;

static wgt_var as_type(wgt_var x, wgt_type type) {
    return !x.tape || wgt_type_of(x) == type ? x : wgt_cast(x, type);
}

/* A constant of x's type, from a cache. In a small net, recording the constants again for each
 * weight would take a fifth of the step. */
static wgt_var constant_like(shared *all, wgt_var x, double number) {
    const wgt_type type = wgt_type_of(x);
    for (size_t i = 0; i < all->constant_count; i++)
        if (all->constants[i].type == type && all->constants[i].number == number)
            return all->constants[i].value;
    const wgt_var value = wgt_full(x.tape, type, WGT_SCALAR_SHAPE, number);
    if (all->constant_count < MOST_CONSTANTS) {
        all->constants[all->constant_count].type = type;
        all->constants[all->constant_count].number = number;
        all->constants[all->constant_count++].value = value;
    }
    return value;
}

static wgt_var times(shared *all, wgt_var x, double factor) {
    return factor == 1 ? x : wgt_mul(x, constant_like(all, x, factor));
}

/* A weight that the loss does not reach is skipped, as PyTorch skips one whose gradient is None. */
static bool is_updated(const wgi_update *u, wgt_var w, const wgt_var *gradient) {
    return !wgi_group_of(&u->options, w).frozen && (!gradient || wgt_is_reached(*gradient));
}

/* `gradients` may be NULL. Returns false if the tape has failed. */
static bool open_state(const wgi_update *u, const wgt_var *parameters, const wgt_var *gradients,
                       size_t count) {
    for (size_t i = 0; u->options.method == WGT_MUON && i < count; i++)
        if (wgt_tape_status(u->tape) == WGT_OK && is_updated(u, parameters[i], NULL))
            wgi_check_muon_weight(parameters[i]);
    bool any_is_updated = false, any_is_known = false;
    for (size_t i = 0; i < count && !any_is_known && wgt_tape_status(u->tape) == WGT_OK; i++)
        if (is_updated(u, parameters[i], gradients ? &gradients[i] : NULL)) {
            any_is_updated = true;
            any_is_known = wgi_has_state(u, parameters[i]);
        }
    wgi_open_state(u, any_is_updated && !any_is_known);
    return wgt_tape_status(u->tape) == WGT_OK;
}

wgt_status wgt_optimizer_setup(const wgt_optimizer *optimizer, wgt_store *store,
                               const wgt_var *parameters, size_t count) {
    if (!parameters || count == 0)
        return WGT_ERROR_ARGUMENT;
    const wgi_update u = wgi_open_update(parameters[0].tape, optimizer, store, parameters, count);
    if (!open_state(&u, parameters, NULL, count))
        return wgt_tape_status(u.tape);
    if (wgi_counts_steps(&u.options))
        wgi_optimizer_steps(&u);
    for (const wgt_var *w = parameters; w < parameters + count; w++) {
        if (!is_updated(&u, *w, NULL))
            continue;
        if (wgi_counts_weights_steps(&u.options))
            wgi_weights_steps(&u, *w);
        if (wgi_is_adam(&u.options) || u.options.momentum != 0)
            wgi_running_mean(&u, *w, WGI_MOMENTUM);
        if (wgi_keeps_squares(&u.options))
            wgi_running_mean(&u, *w, WGI_SQUARES);
    }
    return wgt_tape_status(u.tape);
}

/* ---- What all weights share -------------------------------------------------------------- */

/* Increments a counter, and returns its new value. */
static wgt_var advance(shared *all, wgt_var count) {
    const wgt_var next = wgt_add(count, constant_like(all, count, 1));
    wgt_assign(count, next);
    return next;
}

static wgt_var scheduled_rate(shared *all, wgt_var rate) {
    const wgt_optimizer *options = &all->u->options;
    if (!wgi_counts_steps(options))
        return rate;
    const wgt_var steps = wgi_optimizer_steps(all->u);
    advance(all, steps);
    rate = as_type(rate, WGT_FLOAT64);
    return options->schedule ? wgt_mul(rate, wgt_schedule_at(options->schedule, steps)) : rate;
}

static wgt_var clamped(const wgi_update *u, wgt_var gradient) {
    double limit = u->options.clip_value;
    if (limit == 0)
        return gradient;
    return wgt_clamp(gradient, wgt_constant(u->tape, -limit), wgt_constant(u->tape, limit));
}

/* min(1, clip_norm / (norm + 1e-6)), for the norm of all the gradients together. That is taken as a
 * norm of norms, since a sum of their squares could overflow. */
static wgt_var clip_factor(const wgi_update *u, const wgt_var *parameters, const wgt_var *gradients,
                           size_t count) {
    wgt_var norm = wgt_constant(u->tape, 0);
    for (size_t i = 0; i < count; i++) {
        if (!is_updated(u, parameters[i], &gradients[i]))
            continue;
        const wgt_var own = as_type(wgt_norm(clamped(u, gradients[i]), WGT_ALL_AXES), WGT_FLOAT64);
        norm = wgt_norm(wgt_stack((wgt_var[]){norm, own}, 2, 0), WGT_ALL_AXES);
    }
    wgt_require_finite(norm, "optimizer: for clip_norm, the gradients' norm");
    const wgt_var factor = wgt_div(wgt_constant(u->tape, u->options.clip_norm),
                                   wgt_add(norm, wgt_constant(u->tape, 1e-6)));
    return wgt_min(factor, wgt_constant(u->tape, 1));
}

/* ---- One weight -------------------------------------------------------------------------- */

/* With zero gradients a running mean decays into the subnormal numbers, where a product takes a
 * hundred times as long, and rounding keeps it there. So values below this one are flushed to 0. */
static double smallest_normal(wgt_var x) {
    return wgt_type_of(x) == WGT_FLOAT32 ? FLT_MIN : DBL_MIN;
}

/* m = share * (g + (beta / share) * m). With share = 1 - beta this is Adam's running mean, written
 * in an order that a plan fuses into one loop. With share = 1 it is SGD's momentum. */
static wgt_var next_momentum(shared *all, wgt_var w, wgt_var g, double beta, double share) {
    const wgt_var old = wgi_running_mean(all->u, w, WGI_MOMENTUM);
    const wgt_var kept = wgt_hardshrink(old, constant_like(all, w, smallest_normal(w)));
    const wgt_var next = times(all, wgt_add(g, times(all, kept, beta / share)), share);
    wgt_assign(old, next);
    return next;
}

/* Updates v = beta2 * v + (1 - beta2) * g^2, and returns sqrt(v). A tiny v is flushed to 0, but
 * only if sqrt(v) + epsilon would round to epsilon anyway. The flush also keeps sqrt's infinite
 * derivative at 0 out of a gradient through the optimizer step. */
static wgt_var root_mean_square(shared *all, wgt_var w, wgt_var g) {
    const double beta = all->u->options.beta2, epsilon = all->u->options.epsilon, share = 1 - beta;
    const double precision = wgt_type_of(w) == WGT_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    const double negligible = share * (epsilon * precision) * (epsilon * precision);
    const wgt_var old = wgi_running_mean(all->u, w, WGI_SQUARES);
    const wgt_var term = wgt_mul(times(all, g, share), g);
    const wgt_var sum = wgt_add(times(all, old, beta), term);
    const wgt_var next = wgt_hardshrink(
        sum, constant_like(all, w, fmin(negligible, smallest_normal(w) / precision)));
    wgt_assign(old, next);
    return wgt_sqrt(next);
}

/* Adam's bias correction, 1 - beta^steps: the factor by which a running mean from 0 is too
 * small. */
static wgt_var bias_correction(shared *all, double beta, wgt_var steps) {
    return beta == 0 ? constant_like(all, steps, 1)
                     : wgt_neg(wgt_expm1(times(all, steps, log(beta))));
}

/* Also increments the weight's step count. With the bias corrections c1 and c2, Adam's step is
 * rate * (m / c1) / (sqrt(v / c2) + epsilon). For r = sqrt(c2), that equals (rate * r / c1) * m /
 * (sqrt(v) + epsilon * r), so the corrections cost nothing per element. */
static coefficients coefficients_of(shared *all, wgt_var w) {
    const wgt_optimizer *options = &all->u->options;
    const wgt_parameter_group group = wgi_group_of(options, w);
    coefficients own = {.rate = times(all, all->rate, group.rate_factor)};
    if (options->method != WGT_ADAMW && options->method != WGT_MUON)
        own.decay = group.weight_decay;
    else if (group.weight_decay != 0)
        own.kept =
            wgt_sub(constant_like(all, own.rate, 1), times(all, own.rate, group.weight_decay));
    if (options->method == WGT_RMSPROP)
        own.epsilon = constant_like(all, w, options->epsilon);
    if (!wgi_counts_weights_steps(options))
        return own;
    const wgt_var steps = advance(all, wgi_weights_steps(all->u, w));
    if (wgi_is_adam(options)) {
        const wgt_var root = wgt_sqrt(bias_correction(all, options->beta2, steps));
        own.rate = wgt_div(wgt_mul(own.rate, root), bias_correction(all, options->beta1, steps));
        own.epsilon = times(all, root, options->epsilon);
    }
    return own;
}

static wgt_var look_ahead(shared *all, wgt_var w, wgt_var g, double beta) {
    if (beta == 0)
        return g;
    return wgt_add(times(all, g, 1 - beta),
                   times(all, next_momentum(all, w, g, beta, 1 - beta), beta));
}

static wgt_var direction(shared *all, wgt_var w, wgt_var g, wgt_var epsilon) {
    const wgt_optimizer *options = &all->u->options;
    if (options->method == WGT_MUON)
        return wgi_muon_direction(look_ahead(all, w, g, options->momentum),
                                  options->newton_schulz_steps);
    if (wgi_is_adam(options)) {
        const wgt_var mean = next_momentum(all, w, g, options->beta1, 1 - options->beta1);
        return wgt_div(mean, wgt_add(root_mean_square(all, w, g), epsilon));
    }
    if (options->method == WGT_RMSPROP)
        g = wgt_div(g, wgt_add(root_mean_square(all, w, g), epsilon));
    if (options->momentum == 0)
        return g;
    const wgt_var momentum = next_momentum(all, w, g, options->momentum, 1);
    return options->nesterov ? wgt_add(g, times(all, momentum, options->momentum)) : momentum;
}

static void descend(shared *all, const coefficients *own, wgt_var w, wgt_var gradient) {
    const wgt_type type = wgt_type_of(w);
    const wgt_var rate = as_type(own->rate, type), epsilon = as_type(own->epsilon, type);
    const wgt_var kept = as_type(own->kept, type), clip = as_type(all->clip, type);
    wgt_var g = clamped(all->u, gradient);
    if (clip.tape)
        g = wgt_mul(g, clip);
    if (own->decay != 0)
        g = wgt_add(g, times(all, w, own->decay));
    const wgt_var decayed = kept.tape ? wgt_mul(w, kept) : w;
    wgt_assign(w, wgt_sub(decayed, wgt_mul(rate, direction(all, w, g, epsilon))));
}

/* Records every weight's coefficients before any update, so that a plan computes them in one
 * step. */
static void descend_together(shared *all, const wgt_var *parameters, const wgt_var *gradients,
                             size_t count) {
    coefficients each[WEIGHTS_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        each[i] = is_updated(all->u, parameters[i], &gradients[i])
                      ? coefficients_of(all, parameters[i])
                      : (coefficients){0};
    for (size_t i = 0; i < count; i++)
        if (each[i].rate.tape)
            descend(all, &each[i], parameters[i], gradients[i]);
}

/* Without this, a gradient of another shape might broadcast into a wrong update. */
static void check_gradient(wgt_var w, wgt_var gradient) {
    if (gradient.tape != w.tape)
        wgt_fail(w.tape, WGT_ERROR_ARGUMENT, "optimizer: the gradient of %s is on another tape",
                 wgt_node_name(w));
    else if (!has_shape(gradient, wgt_shape_of(w)))
        wgt_fail(w.tape, WGT_ERROR_SHAPE, "optimizer: %s and its gradient differ in shape",
                 wgt_node_name(w));
}

/* The rate must also be finite in the weights' type: 1e300 is not, in float32. */
static void require_finite_rate(wgt_var rate, const wgt_var *parameters, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (wgt_type_of(parameters[i]) == WGT_FLOAT32)
            rate = as_type(rate, WGT_FLOAT32);
    wgt_require_finite(rate, "optimizer: the rate");
}

wgt_status wgt_optimizer_step(const wgt_optimizer *optimizer, wgt_store *store,
                              const wgt_var *parameters, const wgt_var *gradients, size_t count,
                              wgt_var rate) {
    wgt_tape *tape = parameters && count ? parameters[0].tape : rate.tape;
    if (!parameters || !gradients || count == 0) {
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: no parameters or no gradients");
        return wgt_tape_status(tape);
    }
    wgt_scope_open(tape, "optimizer");
    const wgi_update u = wgi_open_update(tape, optimizer, store, parameters, count);
    if (rate.tape != tape)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: the rate is on another tape");
    else if (wgt_shape_of(rate).rank != 0)
        wgt_fail(tape, WGT_ERROR_SHAPE, "optimizer: the rate must have rank 0");
    else
        require_finite_rate(rate, parameters, count);
    for (size_t i = 0; i < count; i++)
        check_gradient(parameters[i], gradients[i]);
    if (!open_state(&u, parameters, gradients, count))
        return wgt_tape_status(tape);

    shared all = {.u = &u};
    wgt_defer_open(tape); /* so that the commit updates large weights in one pass, in place */
    all.rate = scheduled_rate(&all, rate);
    if (u.options.clip_norm != 0)
        all.clip = clip_factor(&u, parameters, gradients, count);
    for (size_t i = 0; i < count; i += WEIGHTS_AT_ONCE)
        descend_together(&all, parameters + i, gradients + i,
                         count - i < WEIGHTS_AT_ONCE ? count - i : WEIGHTS_AT_ONCE);
    wgt_defer_close(tape, NULL, 0);
    return wgt_scope_close(tape);
}
