#include "tools/command/model/defaults.h"

#include <inttypes.h>
#include <math.h>

#include "tools/command/model/initialization.h"
#include "tools/command/model/preprocessing.h"
#include "tools/command/model/whitening.h"
#include "tools/command/support/errors.h"

enum { FEW_SAMPLES = 1000 };

/* ---- What the samples are ---------------------------------------------------------------- */

static bool is_colour_picture(const model *m) {
    return m->white > 0 && m->sample.rank == IMAGE_RANK && m->sample.size[CHANNELS] == 3;
}

/* Values above 1 that are not whole are more likely measurements, such as a series [steps,
 * sensors]. */
static bool is_picture_like(const model *m, const statistics *s) {
    return is_colour_picture(m) ||
           (m->white > 0 && m->sample.rank == IMAGE_RANK && (m->white == 1 || s->is_whole));
}

/* The two-layer recipe only centres pixels. A picture's pixels share one unit, and a convolution
 * shares its weights among all positions, so both are scaled by channel. Other features may each
 * have their own unit. */
static scaling scaling_of(const model *m, const statistics *s) {
    bool is_picture = is_picture_like(m, s);
    if (m->recipe.model == TWO_LAYER && m->white > 1 && (is_picture || m->type == WGT_BYTE))
        return CENTRE_ONLY;
    bool is_convolved = m->recipe.model == CONVNET && m->sample.rank == IMAGE_RANK;
    return is_picture || is_convolved ? BY_CHANNEL : BY_FEATURE;
}

/* The root mean square of what the first layer gets. */
static double input_size(const model *m, const statistics *s, scaling how) {
    double variance = 0;
    for (int64_t j = 0; how == CENTRE_ONLY && j < features_of(m->sample); j++)
        variance += s->variance[j] / (double)features_of(m->sample);
    return variance > 0 ? sqrt(variance) : 1;
}

/* ---- Settings ---------------------------------------------------------------------------- */

/* The recipe's defaults are tuned for pixels with a standard deviation near 64, and its initial
 * weights for at most one hidden layer: each further layer would shrink the activations a
 * hundredfold. */
static void suit_two_layer(recipe *r, double size) {
    if (r->train_size > 0 && r->train_size < FEW_SAMPLES) { /* an epoch is a step or a few */
        set_default(r, "epochs", "100");
        set_default(r, "lr-decay", "1");
    }
    if (has_batch_norm(r))
        size = 1; /* whatever the inputs' scale, that of the activations is 1 */
    const bool has_pixel_scale = size >= 32;
    if (!has_pixel_scale || r->hidden.count > 1 || r->initialization != WGT_START_NORMAL)
        set_default(r, "init-scale", "auto");
    /* Inputs k times smaller need SGD's rate k times larger. Momentum makes a step ten times
     * longer. */
    double rate = has_pixel_scale ? 1e-3 : 0.1 / fmax(size, 1);
    if (r->optimizer == MUON) /* whose step does not depend on the gradient's size */
        rate = has_pixel_scale ? 1e-3 : 1e-2;
    else if (r->optimizer != SGD)
        rate = !is_adaptive(r) ? rate / 10 : has_pixel_scale ? 1e-4 : 1e-3;
    if (is_regression(r) && !is_adaptive(r)) /* the squared error's slope has no bound */
        rate /= 20;
    if (rate != r->rate) {
        snprintf(r->rate_text, sizeof r->rate_text, "%.1g", rate);
        set_default(r, "lr", r->rate_text);
    }
}

/* These recipes are tuned for He initialization and for AdamW or Muon, whose weight decay is
 * decoupled from the gradient. */
static void suit_batch_norm_net(recipe *r) {
    if (r->initialization == WGT_START_NORMAL)
        set_default(r, "init-scale", "0.02");
    if (r->optimizer != ADAMW && r->optimizer != MUON)
        set_default(r, "weight-decay", "5e-4");
    if (!is_adaptive(r))
        set_default(r, "lr", r->optimizer == SGD ? "0.2" : "0.05");
    else if (is_whitened(r) != (r->optimizer == MUON))
        set_default(r, "lr", is_whitened(r) ? "4e-3" : "0.03");
}

/* Without batch norm nothing restores the activations' scale, so the weights must keep it from the
 * start, and the steps must be shorter. */
static void suit_plain_net(recipe *r) {
    if (r->initialization != WGT_START_NORMAL)
        set_default(r, "init-scale", "1");
    if (is_adaptive(r))
        set_default(r, "lr", r->optimizer == MUON ? "0.01" : "1e-3");
    else
        set_default(r, "lr", r->optimizer == SGD ? "0.03" : "0.005");
}

static bool suit_recipe(model *m, double size) {
    recipe *r = &m->recipe;
    if (!is_colour_picture(m)) { /* mirroring changes what a digit or a time series means */
        set_default(r, "flip", "no");
        set_default(r, "shift", "0");
    }
    if (r->loss != SOFTMAX_LOSS)
        set_default(r, "smoothing", "0");
    if (r->loss != SOFTMAX_LOSS && r->smoothing > 0)
        return fail("--smoothing is for --loss softmax, not %s; leave one of them out",
                    setting_text(r, "loss"));
    if (r->model == TWO_LAYER)
        suit_two_layer(r, size);
    else if (r->init_scale == AUTO_SCALE)
        return fail("--init-scale auto is for --model two-layer; give a number, or leave it out");
    else
        suit_batch_norm_net(r);
    if (r->model != TWO_LAYER && !r->batch_norm && r->hidden.count > 0)
        suit_plain_net(r);
    return true;
}

/* ---- A recipe for a user's own data ------------------------------------------------------ */

/* Leaves a typed setting alone. The notes get the others as options, which repeat the run. */
static bool choose(recipe *r, const char *name, const char *text, bytes *notes) {
    if (was_typed(r, name))
        return true;
    set_text(r, name, text);
    return strcmp(name, "batch-norm") == 0 ? append_text(notes, " --no-batch-norm")
                                           : append_text(notes, " --%s %s", name, text);
}

/* Larger data gets larger batches, and as many epochs as make about `steps` steps. */
static bool choose_length(recipe *r, int64_t samples, double steps, double most_epochs,
                          bytes *notes) {
    samples = r->train_size > 0 ? r->train_size : samples;
    const int64_t batch = samples < 4000 ? 32 : samples < 100000 ? 128 : 512;
    const double epochs = fmin(fmax(steps * (double)batch / (double)samples, 10), most_epochs);
    snprintf(r->batch_text, sizeof r->batch_text, "%" PRId64, batch);
    snprintf(r->epochs_text, sizeof r->epochs_text, "%.0f", epochs);
    return choose(r, "batch-size", r->batch_text, notes) &&
           choose(r, "epochs", r->epochs_text, notes);
}

/* The rate is one for Adam and its kin. Other optimizers get theirs from suit_recipe. */
static bool choose_rate(recipe *r, bytes *notes) {
    if (!is_adaptive(r) || r->optimizer == MUON)
        return true;
    const bool ok = choose(r, "lr", "3e-3", notes);
    keep_setting(r, "lr");
    return ok;
}

static bool choose_for_rows(recipe *r, int64_t samples, bytes *notes) {
    return choose(r, "hidden", "128,128", notes) && choose(r, "batch-norm", "no", notes) &&
           choose(r, "dropout", "0.2", notes) && choose_rate(r, notes) &&
           choose_length(r, samples, 3000, 60, notes);
}

static bool choose_recipe(model *m, const statistics *s, int64_t samples, bytes *notes) {
    recipe *r = &m->recipe;
    const int64_t *size = m->sample.size;
    const bool is_convolved =
        is_picture_like(m, s) && size[CHANNELS] <= 4 && size[HEIGHT] >= 8 && size[WIDTH] >= 8;
    set_default_model(r, is_convolved ? "convnet" : "mlp");
    return append_text(notes, "The recipe for these samples: --model %s", model_name(r)) &&
           (is_convolved ? choose_length(r, samples, 1000, 40, notes)
                         : choose_for_rows(r, samples, notes)) &&
           append_text(notes, "%s\n", is_regression(r) ? " --loss squared" : "");
}

/* ---- Fitting ----------------------------------------------------------------------------- */

/* With few steps, batch norm's running statistics would never catch up with the weights. */
static void shrink_batches(recipe *r, int64_t samples) {
    const int64_t size = samples / 20 > 32 ? samples / 20 : 32;
    if (size >= r->batch_size)
        return;
    snprintf(r->batch_text, sizeof r->batch_text, "%" PRId64, size);
    set_default(r, "batch-size", r->batch_text);
}

static bool add_whitening(model *m, split train) {
    shrink_batches(&m->recipe, train.count);
    if (m->recipe.model == MLP)
        return fit_whitening(m->store, m->tape, train);
    return fit_patch_whitening(m->store, m->tape, train, m->sample) && start_from_identity(m);
}

static bool fit_to_statistics(model *m, split train, const statistics *s, bytes *chosen) {
    m->type = train.type;
    m->has_range = true;
    m->range = s->range;
    m->faint_peak = s->faint_peak;
    m->white = m->white > 0 ? m->white : white_level_of(s->range);
    if (chosen && !choose_recipe(m, s, train.count, chosen))
        return false;
    const scaling how = scaling_of(m, s);
    const double size = input_size(m, s, how);
    return fit_preprocessing(m->store, m->tape, m->sample, m->type, s, how) &&
           (!is_regression(&m->recipe) || fit_target(m->store, m->tape, train)) &&
           suit_recipe(m, size) && (!is_whitened(&m->recipe) || add_whitening(m, train)) &&
           (m->recipe.init_scale != AUTO_SCALE || add_scaled_layers(m, size));
}

bool fit_model(model *m, split train, bytes *chosen) {
    statistics s = {0};
    const bool ok = measure_statistics(&s, train) && fit_to_statistics(m, train, &s, chosen);
    statistics_free(&s);
    return ok;
}
