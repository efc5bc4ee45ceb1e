#include "tools/command/training/measure.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/ranks.h"
#include "tools/command/support/text.h"

/* One pass over some samples, and what is kept of their scores. */
typedef struct pass {
    model *model;
    bool wants_loss, wants_probabilities;
    const int64_t *labels;
    prediction *predictions;
    double loss; /* the sum over the samples */
    bool overflowed;
} pass;

static double mean_loss(const model *m, const scored_batch *batch, const int64_t *labels) {
    const unsigned role = WGT_DATA | WGT_BORROW;
    wgt_tape_reset(m->tape);
    const wgt_var scores = wgt_tensor(m->tape, WGT_FLOAT32, WGT_SHAPE(batch->count, batch->classes),
                                      batch->scores, role);
    return wgt_item(model_loss(
        m, scores, wgt_tensor(m->tape, label_type(m), WGT_SHAPE(batch->count), labels, role)));
}

static bool note_batch(void *user, const scored_batch *batch) {
    pass *p = user;
    p->overflowed = p->overflowed || !are_finite(batch);
    if (p->overflowed)
        return true;
    const int64_t *labels = p->labels + batch->start;
    for (int64_t i = 0; i < batch->count; i++) {
        const float *scores = scores_at(batch, i);
        const int64_t guess = best_class(scores, batch->classes);
        prediction *made = &p->predictions[batch->start + i];
        made->guess = is_regression(&p->model->recipe) ? scores[0] : (float)guess;
        if (p->wants_probabilities && guess != labels[i])
            made->log_probability = (float)(scores[guess] - log_partition(scores, batch->classes));
    }
    if (p->wants_loss)
        p->loss += (double)batch->count * mean_loss(p->model, batch, labels);
    return !p->wants_loss || tape_ok(p->model->tape);
}

static bool run_pass(pass *p, split part, prediction *predictions) {
    p->labels = part.labels;
    p->predictions = predictions;
    return model_score(p->model, part, note_batch, p);
}

static double accuracy_of(const prediction *predictions, split part) {
    int64_t hits = 0;
    for (int64_t i = 0; i < part.count; i++)
        hits += (int64_t)predictions[i].guess == part.labels[i];
    return (double)hits / (double)part.count;
}

static void measure_errors(measurement *result, const prediction *predictions, split part) {
    const double variance = moments_of_labels(part).variance;
    double error = 0;
    for (int64_t i = 0; i < part.count; i++)
        error += pow(predictions[i].guess - label_value(part.labels, i), 2) / (double)part.count;
    result->rmse = sqrt(error);
    result->accuracy = variance > 0 ? 1 - error / variance : NAN;
}

/* Each rank leaves the others' predictions at zero, so the sum is all of them. */
static bool measure_together(pass p, split part, measurement *result, prediction *predictions) {
    const share own = share_of(part.count, 1);
    if (!run_pass(&p, part_of(part, own.start, own.count), predictions + own.start))
        return false;
    float loss = p.overflowed ? NAN : (float)(p.loss / (double)part.count);
    if (!ranks_sum(&loss, 1) || !ranks_sum((float *)predictions, 2 * (size_t)part.count))
        return false;
    *result = (measurement){NAN, p.wants_loss ? loss : NAN, .overflowed = !isfinite(loss), NAN};
    if (is_regression(&p.model->recipe))
        measure_errors(result, predictions, part);
    else
        result->accuracy = accuracy_of(predictions, part);
    return true;
}

static bool measure_in(pass p, split part, measurement *result, prediction **predictions) {
    *result = (measurement){NAN, NAN, false, NAN};
    *predictions = part.count > 0 ? allocate((size_t)part.count, sizeof **predictions) : NULL;
    const bool ok = *predictions ? measure_together(p, part, result, *predictions) : !part.count;
    if (!ok || result->overflowed) {
        free(*predictions);
        *predictions = NULL;
    }
    return ok;
}

bool measure_and_keep(model *m, split part, measurement *result, prediction **predictions) {
    return measure_in((pass){m, .wants_probabilities = true}, part, result, predictions);
}

bool measure(model *m, split part, bool wants_loss, measurement *result) {
    prediction *predictions;
    const bool ok = measure_in((pass){m, .wants_loss = wants_loss}, part, result, &predictions);
    free(predictions);
    return ok;
}

void print_measurement(FILE *stream, const model *m, measurement result, const char *part) {
    if (is_regression(&m->recipe))
        fprintf(stream, "rmse_%s:%g\n", part, result.rmse);
    fprintf(stream, "%s_%s:%f\n", accuracy_key(&m->recipe), part, result.accuracy);
}

void print_measurement_as_json(FILE *stream, const model *m, measurement result, const char *part) {
    if (is_regression(&m->recipe)) {
        fprintf(stream, "\"rmse_%s\"", part);
        put_json_number(stream, ": ", result.rmse);
        fputs(", ", stream);
    }
    fprintf(stream, "\"%s_%s\"", accuracy_key(&m->recipe), part);
    put_json_number(stream, ": ", result.accuracy);
}

prediction *predict_alone(model *m, split part) {
    pass p = {m, .wants_probabilities = true};
    prediction *predictions = allocate((size_t)part.count, sizeof *predictions);
    if (predictions && run_pass(&p, part, predictions) && (!p.overflowed || refuse_overflow()))
        return predictions;
    free(predictions);
    return NULL;
}

bool measure_survey(model *m, split part, measurement *result) {
    images survey = {
        .type = part.type, .sample = m->sample, .count = (size_t)spread_count(part, SURVEY_SIZE)};
    bool ok = true;
    for (int64_t i = 0; ok && i < (int64_t)survey.count; i++) {
        split one = part_of(part, spread_index(part, SURVEY_SIZE, i), 1);
        ok = append(&survey.pixels, one.pixels, row_size(one)) &&
             append(&survey.labels, one.labels, sizeof *one.labels);
    }
    ok = ok && measure(m, whole_of(&survey), true, result);
    images_free(&survey);
    return ok;
}

const char *overflowed_tensor(const model *m) {
    wgt_tape_reset(m->tape);
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        wgt_var x = wgt_param(m->tape, m->store, wgt_store_name(m->store, i));
        if (wgt_type_of(x) == WGT_FLOAT32 && !isfinite(wgt_item(wgt_sum(x, WGT_ALL_AXES))))
            return wgt_store_name(m->store, i);
    }
    return NULL;
}
