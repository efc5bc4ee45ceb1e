#include "tools/command/training/diagnosis.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

/* Skill is the share of the way from chance to no mistakes. */
static const double no_skill = 0.03, some_skill = 0.25, good_skill = 0.75;

enum { LONG_RUN = 1000 }; /* steps */

/* With fewer samples, an accuracy near chance may well be bad luck. */
enum { RELIABLE_COUNT = 100 };

/* ---- Has it learned? --------------------------------------------------------------------- */

typedef struct standing {
    double accuracy, chance; /* chance is the accuracy of always naming the commonest class */
    double skill, noise;     /* NaN without samples; noise is the skill's standard error */
} standing;

static bool judge(standing *s, double accuracy, split part, const model *m) {
    if (is_regression(&m->recipe)) { /* guessing the mean explains nothing */
        *s = (standing){accuracy, 0, accuracy, 1 / (double)part.count};
        return true;
    }
    int64_t *counts = allocate((size_t)m->classes.count, sizeof *counts), most = 0;
    if (!counts)
        return false;
    for (int64_t i = 0; i < part.count; i++)
        if (++counts[part.labels[i]] > most)
            most++;
    free(counts);
    const double chance = (double)most / (double)part.count;
    *s = (standing){accuracy, chance, (accuracy - chance) / (1 - chance),
                    sqrt(chance / (1 - chance) / (double)part.count)};
    return true;
}

static bool is_near_chance(standing s) { return s.skill < no_skill + fmin(2 * s.noise, 0.1); }

static const epoch_result *last_epoch(const trainer *t) {
    return &results_of(&t->journal)[epochs_in(&t->journal) - 1];
}

/* Small weights may rank the classes well long before the loss shows it, so a flat loss counts
 * only with little skill. A long run must have changed its loss more, and gained more skill. */
static bool is_flat(double first, double last, int64_t steps, double skill) {
    const double change = fabs(last - first) / first;
    return steps >= LONG_RUN ? change < 0.1 && skill < 2 * some_skill
                             : steps > 1 && change < 0.01 && skill < some_skill;
}

/* The training accuracy of a short run may lag, as it is counted during the epoch. So it does not
 * count against a validation accuracy that is clearly better. */
static bool are_near_chance(standing training, standing held) {
    return is_near_chance(training) && (isnan(held.skill) || is_near_chance(held));
}

static bool has_stalled(const trainer *t, standing training, standing held, diagnosis *d) {
    const double first = t->journal.now.first_loss, last = last_epoch(t)->loss;
    if (are_near_chance(training, held))
        snprintf(d->verdict, sizeof d->verdict,
                 "The net learned nothing: its training %s is %.1f%%, and chance is %.1f%%.",
                 accuracy_name(&t->model->recipe), 100 * training.accuracy, 100 * training.chance);
    else if (is_flat(first, last, steps_done(t), fmax(training.skill, held.skill)))
        snprintf(d->verdict, sizeof d->verdict,
                 "The net has stalled: its loss began at %.4g, and is still %.4g.", first, last);
    return d->verdict[0];
}

/* With --train-size, learning the samples by heart is the aim. */
static bool has_memorized(const trainer *t, standing training, standing held, diagnosis *d) {
    if (!(training.skill > some_skill && is_near_chance(held)) ||
        t->parts.validation.count < RELIABLE_COUNT || t->model->recipe.train_size)
        return false;
    snprintf(d->verdict, sizeof d->verdict,
             "The net learned nothing that carries over: its validation %s is %.1f%%, and "
             "chance is %.1f%%.",
             accuracy_name(&t->model->recipe), 100 * held.accuracy, 100 * held.chance);
    return true;
}

/* ---- Why not? ---------------------------------------------------------------------------- */

/* The run's own last step would mislead, since a schedule ends at a rate near 0. So this takes one
 * more at the peak rate, on a copy of the model. */
static bool examine(const trainer *t, layer_reading *layers) {
    const split train = t->parts.train;
    model copy;
    bytes before = {0};
    bool ok = model_copy(&copy, t->model) && probe_layers(&copy, train, layers) &&
              copy_weights(&copy, &before) &&
              take_trial_step(&t->stepper, &copy, probe_size(&copy, train)) &&
              measure_updates(&copy, &before, layers);
    free(before.data);
    model_close_copy(&copy);
    return ok;
}

static evidence evidence_of(const trainer *t, const layer_reading *layers) {
    const double last_loss = epochs_in(&t->journal) > 0 ? last_epoch(t)->loss : NAN;
    return (evidence){t->model,  layers,       t->first_norms, t->journal.now.first_loss,
                      last_loss, steps_done(t)};
}

/* A flat loss with no fault behind it may be the best that hard data allows, and is no alarm. */
static bool explain_stall(const trainer *t, bool is_at_chance, diagnosis *d) {
    layer_reading *layers = allocate(layer_count(t->model), sizeof *layers);
    const evidence found = evidence_of(t, layers);
    const bool ok = layers && examine(t, layers);
    if (ok)
        find_causes(&d->causes, &found);
    if (ok && d->causes.count == 0 && is_at_chance)
        find_no_fault(&d->causes, &found);
    if (d->causes.count == 0)
        d->verdict[0] = '\0';
    free(layers);
    return ok;
}

/* Under a very high rate, batch norm's running statistics lag so far behind the weights that only
 * the training batches score well. */
static bool explain_gap(const trainer *t, double accuracy, findings *causes) {
    layer_reading *layers = allocate(layer_count(t->model), sizeof *layers);
    const evidence found = evidence_of(t, layers);
    const bool ok = layers && examine(t, layers);
    const bool is_fit = is_regression(&t->model->recipe);
    if (ok && !find_high_rate(causes, &found))
        add_finding(causes,
                    "It %s %.1f%% of the %s training samples%s, so it may know them by heart; "
                    "check that the labels belong to the samples, or get more samples.",
                    is_fit ? "explains" : "gets", 100 * accuracy,
                    text_of_count(t->parts.train.count).text, is_fit ? "' variance" : " right");
    free(layers);
    return ok;
}

/* From the last probe at which the net was still finite. */
static void note_symptoms(const trainer *t, findings *causes) {
    size_t count = t->monitor.count;
    while (count > 0 && !isfinite(readings_at(&t->monitor, count - 1)->gradient))
        count--;
    if (count == 0)
        return;
    const evidence found = evidence_of(t, readings_at(&t->monitor, count - 1));
    find_symptoms(causes, &found);
}

bool diagnose(const trainer *t, diagnosis *result) {
    *result = (diagnosis){0};
    if (t->diverged || epochs_in(&t->journal) == 0) {
        note_symptoms(t, &result->causes);
        return true;
    }
    standing training, held;
    if (!judge(&training, last_epoch(t)->accuracy, t->parts.train, t->model) ||
        !judge(&held, last_epoch(t)->validation_accuracy, t->parts.validation, t->model))
        return false;
    if (has_stalled(t, training, held, result))
        return explain_stall(t, are_near_chance(training, held), result);
    if (has_memorized(t, training, held, result))
        return explain_gap(t, training.accuracy, &result->causes);
    if (training.skill < good_skill)
        note_symptoms(t, &result->causes);
    return true;
}

void print_diagnosis(FILE *stream, const diagnosis *d) {
    if (!d->verdict[0])
        return;
    fprintf(stream, "%s\n", d->verdict);
    for (size_t i = 0; i < d->causes.count; i++)
        fprintf(stream, "%s\n", d->causes.sentences[i]);
}
