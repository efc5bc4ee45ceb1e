#include "tools/command/training/causes.h"

#include <math.h>
#include <stdarg.h>

#include "tools/command/support/text.h"

/* Where a figure starts to be a fault. docs/lab.md lists them. */
static const double many_idle = 0.5, nearly_all = 0.9, vanishing = 100, fading = 100;
static const double tiny_update = 1e-4, huge_update = 0.1, crushed = 0.1, tiny_weight = 1e-6;
static const double faint_signal = 0.01;
static const double wild_loss = 10, frozen_update = 1e-5, mildly_vanishing = 10, slow_fall = 0.9;

bool add_finding(findings *f, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (f->count < MOST_FINDINGS)
        vsnprintf(f->sentences[f->count++], SENTENCE_SIZE, format, arguments);
    va_end(arguments);
    return true;
}

typedef struct factor_text {
    char text[48];
} factor_text;

/* Such as "520,000x", to two significant digits. */
static factor_text times(double factor) {
    factor_text result = {"to 0"};
    const double unit = pow(10, fmax(floor(log10(factor)) - 1, 0));
    if (factor < 1e9)
        snprintf(result.text, sizeof result.text, "%sx",
                 text_of_count(llround(round(factor / unit) * unit)).text);
    else if (isfinite(factor))
        snprintf(result.text, sizeof result.text, "%.0ex", factor);
    return result;
}

static const char *or_batch_norm(const recipe *r) {
    return r->batch_norm ? "" : ", or --batch-norm";
}

/* The cure for weights of the wrong size, or `otherwise` if they started at the usual one. */
static const char *rescale_or(const recipe *r, const char *otherwise) {
    if (r->model == TWO_LAYER)
        return r->init_scale == AUTO_SCALE ? otherwise : "--init-scale auto";
    return was_typed(r, "init-scale") ? "the default --init-scale" : otherwise;
}

/* ---- Symptoms ---------------------------------------------------------------------------- */

static size_t idlest_layer(const model *m, const layer_reading *layers) {
    size_t worst = 0;
    for (size_t i = 1; i < m->recipe.hidden.count; i++)
        worst = layers[i].idle > layers[worst].idle ? i : worst;
    return worst;
}

static bool find_idle_units(findings *f, const model *m, const layer_reading *layers) {
    const recipe *r = &m->recipe;
    const size_t worst = idlest_layer(m, layers);
    const double percent = floor(100 * layers[worst].idle + 1e-4);
    if (layers[worst].idle < many_idle)
        return false;
    if (is_bounded(r->activation))
        return add_finding(
            f,
            "%.0f%% of the %s outputs after %s are saturated, in the flat tails that "
            "pass almost no gradient; try %s%s.",
            percent, setting_text(r, "activation"), name_of_layer(m, worst).text,
            rescale_or(r, "a smaller --lr"), or_batch_norm(r));
    return add_finding(f,
                       "%.0f%% of the %ss after %s are dead: off for every sample, they pass %s "
                       "gradient. The rate is too high; try a smaller --lr than %g%s.",
                       percent, setting_text(r, "activation"), name_of_layer(m, worst).text,
                       r->activation == RELU ? "no" : "little", r->rate, or_batch_norm(r));
}

static bool find_vanishing(findings *f, const model *m, const layer_reading *layers, double limit) {
    const recipe *r = &m->recipe;
    const size_t last = r->hidden.count;
    size_t least = 0;
    for (size_t i = 1; i < last; i++)
        least = layers[i].gradient < layers[least].gradient ? i : least;
    const double factor = layers[last].gradient / layers[least].gradient;
    if (!(factor >= limit))
        return false;
    const bool is_sigmoid = r->activation == SIGMOID;
    return add_finding(f, "Gradients shrink %s from %s to %s%s; try %s%s.", times(factor).text,
                       name_of_layer(m, last).text, name_of_layer(m, least).text,
                       is_sigmoid ? ", as each sigmoid passes on a quarter at most" : "",
                       rescale_or(r, is_sigmoid ? "--activation relu" : "fewer layers"),
                       or_batch_norm(r));
}

/* The mirror image of a vanishing gradient: on the way up, the samples come to look alike. */
static bool find_fading(findings *f, const model *m, const layer_reading *layers) {
    const recipe *r = &m->recipe;
    if (r->hidden.count < 2)
        return false;
    const size_t last = r->hidden.count - 1;
    const double factor = layers[0].signal / layers[last].signal;
    return factor >= fading &&
           add_finding(f,
                       "The differences between samples shrink %s from %s to %s, so the last layer "
                       "sees them all alike; the weights are too small for this depth. Try %s%s.",
                       times(factor).text, name_of_layer(m, 0).text, name_of_layer(m, last).text,
                       rescale_or(r, "fewer layers"), or_batch_norm(r));
}

/* A resumed run may have been crushed before it began, so weights that are tiny count too. */
static bool find_crushing(findings *f, const evidence *e) {
    const recipe *r = &e->model->recipe;
    for (size_t i = 0; shrinks_weights(r) && i < layer_count(e->model); i++) {
        const double now = e->layers[i].weight, then = e->first_norms[i];
        if (now < crushed * then || now < tiny_weight)
            return add_finding(
                f,
                "%s %g crushes the weights: the norm of %s's weights fell from %.2g to %.2g; "
                "try a smaller one.",
                r->reg > 0 ? "--reg" : "--weight-decay", r->reg > 0 ? r->reg : r->weight_decay,
                name_of_layer(e->model, i).text, then, now);
    }
    return false;
}

static double largest_update(const evidence *e) {
    double largest = 0;
    for (size_t i = 0; i < layer_count(e->model); i++)
        largest = fmax(largest, e->layers[i].update);
    return largest;
}

/* Large weights keep a gradient from vanishing, but then it is too small to move them. */
static bool find_frozen_layers(findings *f, const evidence *e) {
    const recipe *r = &e->model->recipe;
    size_t count = 0, least = 0;
    for (size_t i = 0; i < layer_count(e->model); i++) {
        count += e->layers[i].update < frozen_update;
        least = e->layers[i].update < e->layers[least].update ? i : least;
    }
    return 2 * count >= layer_count(e->model) && largest_update(e) >= tiny_update &&
           add_finding(
               f,
               "%zu of the %zu layers hardly move: a step changes %s by %.0e of its weights, "
               "where about 0.001 is healthy. Try %s%s.",
               count, layer_count(e->model), name_of_layer(e->model, least).text,
               e->layers[least].update, is_adaptive(r) ? "fewer layers" : "--optimizer adam",
               or_batch_norm(r));
}

/* A net whose loss falls well can do with some layers that stand still. */
static void find_weak_gradients(findings *f, const evidence *e) {
    if (!find_vanishing(f, e->model, e->layers, vanishing) &&
        e->last_loss > slow_fall * e->first_loss && find_frozen_layers(f, e))
        find_vanishing(f, e->model, e->layers, mildly_vanishing);
}

/* Whether the weights between the hidden layers, by their size alone, make the signal fade. */
static bool has_faint_weights(const evidence *e) {
    const recipe *r = &e->model->recipe;
    double gain = 1;
    for (size_t i = 1; i < r->hidden.count; i++)
        gain *= e->layers[i].weight / sqrt((double)r->hidden.sizes[i]);
    return !r->batch_norm && gain < 1 / fading;
}

/* A cause hides its own effects. Behind crushed or faint weights, a bias decides for all samples
 * whether a relu is on, whatever the rate. Dead relus in turn block samples and gradients alike. */
void find_symptoms(findings *f, const evidence *e) {
    const model *m = e->model;
    if (find_crushing(f, e))
        return;
    if (is_bounded(m->recipe.activation)) {
        find_weak_gradients(f, e);
        find_idle_units(f, m, e->layers);
        find_fading(f, m, e->layers);
    } else if (has_faint_weights(e) || !find_idle_units(f, m, e->layers)) {
        if (!find_fading(f, m, e->layers))
            find_weak_gradients(f, e);
    }
}

/* ---- Causes ------------------------------------------------------------------------------ */

static bool find_zero_initialization(findings *f, const evidence *e) {
    const recipe *r = &e->model->recipe;
    return r->init_scale == 0 && r->hidden.count > 0 &&
           add_finding(f,
                       "All weights start at 0, so a layer's units stay alike, and the gradient of "
                       "%s has a norm of %.2g; leave out --init-scale 0.",
                       name_of_layer(e->model, 0).text, e->layers[0].gradient);
}

/* Equal scores cost log(classes) under softmax, classes - 1 under the SVM loss, and 1 in a
 * regression. */
static bool find_large_initialization(findings *f, const evidence *e) {
    const recipe *r = &e->model->recipe;
    const double classes = (double)e->model->classes.count;
    const double fair = is_regression(r) ? 1 : r->loss == SVM_LOSS ? classes - 1 : log(classes);
    double penalty = 0;
    for (size_t i = 0; i < layer_count(e->model); i++)
        penalty += r->reg / 2 * e->first_norms[i] * e->first_norms[i];
    if (e->first_loss <= wild_loss * fair)
        return false;
    if (penalty > e->first_loss / 2)
        return add_finding(f,
                           "--reg %g made up most of the first loss, %.3g, where a guess costs "
                           "%.3g; try a smaller one.",
                           r->reg, e->first_loss, fair);
    return add_finding(f,
                       "The first loss was %.3g, where a guess costs %.3g; the initial weights are "
                       "too large. Try %s.",
                       e->first_loss, fair, rescale_or(r, "a smaller --init-scale"));
}

/* Small weights leave the last layer next to nothing to tell the samples apart by. */
static bool find_small_initialization(findings *f, const evidence *e) {
    const recipe *r = &e->model->recipe;
    const size_t last = r->hidden.count;
    return last > 0 && was_typed(r, "init-scale") && r->init_scale != AUTO_SCALE &&
           e->layers[last - 1].signal < faint_signal &&
           add_finding(f,
                       "After %s, the samples differ by only %.0e; the initial weights are too "
                       "small. Try %s%s.",
                       name_of_layer(e->model, last - 1).text, e->layers[last - 1].signal,
                       rescale_or(r, "a larger --init-scale"), or_batch_norm(r));
}

static bool find_low_rate(findings *f, const evidence *e) {
    const double update = largest_update(e), rate = e->model->recipe.rate;
    if (update >= tiny_update)
        return false;
    char size[48] = "too small to change the weights at all";
    if (update > 0)
        snprintf(size, sizeof size, "at most %.0e of the weights", update);
    return add_finding(f,
                       "The updates are %s, where about 0.001 is healthy; the rate is too small. "
                       "Try a larger --lr than %g.",
                       size, rate);
}

bool find_high_rate(findings *f, const evidence *e) {
    const double update = largest_update(e);
    return update > huge_update && isfinite(update) &&
           add_finding(
               f,
               "The updates are up to %.2g times the weights, where about 0.001 is healthy; "
               "the rate is too high. Try a smaller --lr than %g.",
               update, e->model->recipe.rate);
}

static bool find_heavy_dropout(findings *f, const evidence *e) {
    const recipe *r = &e->model->recipe;
    return r->dropout >= nearly_all && r->hidden.count > 0 &&
           add_finding(f, "Dropout removes %g%% of each layer; try --dropout 0.5 or less.",
                       100 * r->dropout);
}

void find_no_fault(findings *f, const evidence *e) {
    add_finding(f,
                "No layer is at fault, and the updates are up to %.0e of the weights. The run had "
                "%s iteration%s: try more --epochs or another --lr, and check that the labels "
                "belong to the samples.",
                largest_update(e), text_of_count(e->steps).text, e->steps == 1 ? "" : "s");
}

/* Any other fault makes the updates small too, so the rate is blamed last. */
void find_causes(findings *f, const evidence *e) {
    if (find_zero_initialization(f, e) || find_crushing(f, e))
        return;
    find_large_initialization(f, e);
    find_heavy_dropout(f, e);
    find_symptoms(f, e);
    if (f->count == 0 && !find_low_rate(f, e) && !find_high_rate(f, e))
        find_small_initialization(f, e);
}
