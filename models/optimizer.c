/* SGD, Adam, AdamW and RMSprop, as ops and assignments.
 *
 * Each running mean is kept as a decayed sum, s = beta s + x. What turns the sum into a mean has
 * rank 0, so it is folded into the rate and epsilon once, not applied to every element. */
#include "wengert_models.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/sized.h"
#include "models/defaults.h"
#include "models/shapes.h"

enum { NAME_CAPACITY = 256 };

/* The rank-0 values that parameters share. One that the method does not use has no tape. */
typedef struct factors {
    wgt_var rate;    /* on the direction of the step */
    wgt_var epsilon; /* beside the root of the sum of squares */
    wgt_var kept;    /* AdamW's 1 - rate decay */
    wgt_var clip;    /* on every gradient, to bring their norm down to clip_norm */
} factors;

/* One call, with the defaults of its options filled in. */
typedef struct update {
    wgt_optimizer options;
    wgt_tape *tape;
    wgt_store *store;
} update;

/* ---- Options ----------------------------------------------------------------------------- */

static bool is_adam(const wgt_optimizer *options) {
    return options->method == WGT_ADAM || options->method == WGT_ADAMW;
}

static bool counts_steps(const wgt_optimizer *options) {
    return is_adam(options) || options->schedule;
}

static bool in_range(double value, double limit) { return value >= 0 && value < limit; }

static const char *fault_in(const wgt_optimizer *options) {
    if ((unsigned)options->method > WGT_RMSPROP)
        return "unknown method";
    if (!in_range(options->momentum, 1) || !in_range(options->beta1, 1) ||
        !in_range(options->beta2, 1))
        return "momentum, beta1 and beta2 must be in [0, 1)";
    if (!in_range(options->epsilon, INFINITY) || !in_range(options->weight_decay, INFINITY))
        return "epsilon and weight_decay must be finite and not negative";
    if (!in_range(options->clip_value, INFINITY) || !in_range(options->clip_norm, INFINITY))
        return "clip_value and clip_norm must be finite and not negative";
    if (options->nesterov && (options->method != WGT_SGD || options->momentum == 0))
        return "nesterov needs SGD with momentum";
    if (is_adam(options) && options->momentum != 0)
        return "Adam takes beta1, not momentum";
    if (!is_adam(options) && options->beta1 != 0)
        return "SGD and RMSprop take momentum, not beta1";
    if (options->method == WGT_SGD && (options->beta2 != 0 || options->epsilon != 0))
        return "SGD takes neither beta2 nor epsilon";
    return NULL;
}

static wgt_optimizer with_defaults(wgt_optimizer options) {
    options.momentum = or_default(options.momentum, 0);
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

/* Checks what both public calls are given. */
static update begin(wgt_tape *tape, const wgt_optimizer *options, wgt_store *store,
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
    return (update){.options = with_defaults(known), .tape = tape, .store = store};
}

/* ---- State ------------------------------------------------------------------------------- */

/* "optimizer.steps" for an owner of "", or else such as "optimizer.w1.momentum". */
static bool name_state(const update *u, const char *owner, const char *part, char *name) {
    const char *dot = *owner ? "." : "";
    int length = snprintf(name, NAME_CAPACITY, "%s.%s%s%s", u->options.name, owner, dot, part);
    if (length >= NAME_CAPACITY)
        wgt_fail(u->tape, WGT_ERROR_ARGUMENT, "optimizer: a name is longer than %d bytes: %s",
                 NAME_CAPACITY - 1, name);
    return wgt_tape_status(u->tape) == WGT_OK;
}

static void add_zeros(const update *u, const char *name, wgt_type type, wgt_shape shape) {
    wgt_position mark = wgt_mark(u->tape);
    wgt_status status = wgt_store_add(u->store, name, wgt_full(u->tape, type, shape, 0), WGT_DATA);
    if (status == WGT_OK)
        wgt_rewind(u->tape, mark);
    else
        wgt_fail(u->tape, status, "optimizer: %s", wgt_store_error(u->store));
}

/* A tensor of the state, which starts as zeros. */
static wgt_var state(const update *u, const char *owner, const char *part, wgt_type type,
                     wgt_shape shape) {
    char name[NAME_CAPACITY];
    if (name_state(u, owner, part, name) && !wgt_store_has(u->store, name))
        add_zeros(u, name, type, shape);
    return wgt_param(u->tape, u->store, name);
}

static wgt_var step_count(const update *u) {
    return state(u, "", "steps", WGT_INDEX, WGT_SCALAR_SHAPE);
}

static wgt_var sum_of(const update *u, wgt_var w, const char *part) {
    return state(u, wgt_node_name(w), part, wgt_type_of(w), wgt_shape_of(w));
}

wgt_status wgt_optimizer_setup(const wgt_optimizer *optimizer, wgt_store *store,
                               const wgt_var *parameters, size_t count) {
    if (!parameters || count == 0)
        return WGT_ERROR_ARGUMENT;
    update u = begin(parameters[0].tape, optimizer, store, parameters, count);
    if (counts_steps(&u.options))
        step_count(&u);
    for (size_t i = 0; i < count; i++) {
        if (is_adam(&u.options) || u.options.momentum != 0)
            sum_of(&u, parameters[i], "momentum");
        if (u.options.method != WGT_SGD)
            sum_of(&u, parameters[i], "squares");
    }
    return wgt_tape_status(u.tape);
}

/* ---- What all parameters share ----------------------------------------------------------- */

static wgt_var as_type(wgt_var x, wgt_type type) {
    return !x.tape || wgt_type_of(x) == type ? x : wgt_cast(x, type);
}

/* 1 + beta + ... + beta^(steps - 1): a decayed sum over this is a mean, with no bias toward 0. */
static wgt_var total_weight(double beta, wgt_var steps) {
    wgt_var power = wgt_pow(wgt_constant(steps.tape, beta), wgt_cast(steps, WGT_FLOAT64));
    return wgt_scale(wgt_sub(wgt_constant(steps.tape, 1), power), 1 / (1 - beta));
}

/* x / (sqrt(squares / weight) + epsilon) = root x / (sqrt(squares) + root epsilon), where root is
 * sqrt(weight). */
static void fold_weight_of_squares(const update *u, factors *f, wgt_var weight) {
    wgt_var root = wgt_sqrt(weight);
    f->rate = wgt_mul(as_type(f->rate, WGT_FLOAT64), root);
    f->epsilon = wgt_scale(root, u->options.epsilon);
}

/* Advances the step count, and sets the factors that follow from it. */
static void count_step(const update *u, factors *f) {
    const wgt_optimizer *options = &u->options;
    wgt_var before = step_count(u);
    wgt_var steps = wgt_add(before, wgt_full(u->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1));
    wgt_assign(before, steps);
    f->rate = as_type(f->rate, WGT_FLOAT64);
    if (options->schedule)
        f->rate = wgt_mul(f->rate, wgt_schedule_at(options->schedule, before));
    if (options->method == WGT_ADAMW)
        f->kept = wgt_sub(wgt_constant(u->tape, 1), wgt_scale(f->rate, options->weight_decay));
    if (is_adam(options)) {
        f->rate = wgt_div(f->rate, total_weight(options->beta1, steps));
        fold_weight_of_squares(u, f, total_weight(options->beta2, steps));
    }
}

static wgt_var clamped(const update *u, wgt_var gradient) {
    double limit = u->options.clip_value;
    if (limit == 0)
        return gradient;
    return wgt_clamp(gradient, wgt_constant(u->tape, -limit), wgt_constant(u->tape, limit));
}

/* min(1, clip_norm / (norm + 1e-6)), for the norm of all the gradients together. */
static wgt_var clip_factor(const update *u, const wgt_var *gradients, size_t count) {
    wgt_var squares = wgt_constant(u->tape, 0);
    for (size_t i = 0; i < count; i++) {
        wgt_var norm = wgt_norm(clamped(u, gradients[i]), WGT_ALL_AXES);
        squares = wgt_add(squares, wgt_square(as_type(norm, WGT_FLOAT64)));
    }
    wgt_var norm = wgt_add(wgt_sqrt(squares), wgt_constant(u->tape, 1e-6));
    wgt_var factor = wgt_div(wgt_constant(u->tape, u->options.clip_norm), norm);
    return wgt_min(factor, wgt_constant(u->tape, 1));
}

static factors factors_of(const update *u, wgt_var rate, const wgt_var *gradients, size_t count) {
    factors f = {.rate = rate};
    if (counts_steps(&u->options))
        count_step(u, &f);
    if (u->options.method == WGT_RMSPROP) /* it does not correct its bias */
        fold_weight_of_squares(u, &f, wgt_constant(u->tape, 1 / (1 - u->options.beta2)));
    if (u->options.clip_norm != 0)
        f.clip = clip_factor(u, gradients, count);
    return f;
}

static factors factors_as(const factors *f, wgt_type type) {
    return (factors){as_type(f->rate, type), as_type(f->epsilon, type), as_type(f->kept, type),
                     as_type(f->clip, type)};
}

/* ---- One parameter ----------------------------------------------------------------------- */

/* Assigns and returns sum = beta sum + term, for the sum that is this part of w's state. Without
 * gradients a sum would sink into the subnormal numbers and stick there, where each product takes
 * a hundred times as long, so it is let go a little before. */
static wgt_var accumulate(const update *u, wgt_var w, const char *part, double beta, wgt_var term) {
    wgt_var old = sum_of(u, w, part);
    double least = wgt_type_of(w) == WGT_FLOAT32 ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON;
    wgt_var sum = wgt_add(term, wgt_scale(wgt_hardshrink(old, wgt_constant(u->tape, least)), beta));
    wgt_assign(old, sum);
    return sum;
}

static wgt_var root_of_squares(const update *u, const factors *f, wgt_var w, wgt_var g) {
    wgt_var squares = accumulate(u, w, "squares", u->options.beta2, wgt_square(g));
    return wgt_add(wgt_sqrt(squares), f->epsilon);
}

static wgt_var direction(const update *u, const factors *f, wgt_var w, wgt_var g) {
    const wgt_optimizer *options = &u->options;
    if (is_adam(options)) {
        wgt_var momentum = accumulate(u, w, "momentum", options->beta1, g);
        return wgt_div(momentum, root_of_squares(u, f, w, g));
    }
    if (options->method == WGT_RMSPROP)
        g = wgt_div(g, root_of_squares(u, f, w, g));
    if (options->momentum == 0)
        return g;
    wgt_var momentum = accumulate(u, w, "momentum", options->momentum, g);
    return options->nesterov ? wgt_add(g, wgt_scale(momentum, options->momentum)) : momentum;
}

static void descend(const update *u, const factors *f, wgt_var w, wgt_var gradient) {
    wgt_var start = w, g = clamped(u, gradient);
    if (u->options.clip_norm != 0)
        g = wgt_mul(g, f->clip);
    if (u->options.method == WGT_ADAMW)
        start = wgt_mul(w, f->kept);
    else if (u->options.weight_decay != 0)
        g = wgt_add(g, wgt_scale(w, u->options.weight_decay));
    wgt_assign(w, wgt_sub(start, wgt_mul(f->rate, direction(u, f, w, g))));
}

/* Without this, a gradient of another shape might broadcast into a wrong update. */
static void check_gradient(wgt_var w, wgt_var gradient) {
    if (!has_shape(gradient, wgt_shape_of(w)))
        wgt_fail(w.tape, WGT_ERROR_SHAPE, "optimizer: %s and its gradient differ in shape",
                 wgt_node_name(w));
}

wgt_status wgt_optimizer_step(const wgt_optimizer *optimizer, wgt_store *store,
                              const wgt_var *parameters, const wgt_var *gradients, size_t count,
                              wgt_var rate) {
    wgt_tape *tape = parameters && count ? parameters[0].tape : rate.tape;
    if (!parameters || !gradients || count == 0) {
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: no parameters or no gradients");
        return wgt_tape_status(tape);
    }
    update u = begin(tape, optimizer, store, parameters, count);
    if (rate.tape != tape)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "optimizer: the rate is on another tape");
    else if (wgt_shape_of(rate).rank != 0)
        wgt_fail(tape, WGT_ERROR_SHAPE, "optimizer: the rate must have rank 0");
    for (size_t i = 0; i < count; i++)
        check_gradient(parameters[i], gradients[i]);
    if (wgt_tape_status(tape) != WGT_OK)
        return wgt_tape_status(tape);

    factors shared = factors_of(&u, rate, gradients, count), typed = {0};
    for (size_t i = 0; i < count; i++) {
        wgt_type type = wgt_type_of(parameters[i]);
        if (i == 0 || type != wgt_type_of(parameters[i - 1]))
            typed = factors_as(&shared, type);
        descend(&u, &typed, parameters[i], gradients[i]);
    }
    return wgt_tape_status(tape);
}
