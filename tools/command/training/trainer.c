#include "tools/command/training/trainer.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/model/model_file.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/progress.h"
#include "tools/command/support/ranks.h"
#include "tools/command/support/signals.h"
#include "tools/command/support/stopwatch.h"
#include "tools/command/support/text.h"
#include "tools/command/training/causes.h"
#include "tools/command/training/replicas.h"

enum { LOG_INTERVAL = 100 }; /* iterations from one line of the log to the next */

/* A loss that has grown by this factor has diverged. Waiting for infinity would not do: the step
 * that blows the loss up may also leave every relu at 0, and then the loss stays finite. */
static const double divergence_factor = 1e6;

/* ---- Saving and stopping ----------------------------------------------------------------- */

/* Where this process saves the run, or NULL. */
static const char *own_file(const trainer *t) {
    return t->is_trial || !is_first_rank() ? NULL : t->save_path;
}

bool trainer_save(trainer *t) { return save_run(&t->saver, own_file(t)); }

bool trainer_save_best(trainer *t) { return save_best(&t->saver, &t->best, own_file(t)); }

static bool note_if_best(trainer *t, measurement score) {
    return !beats_best(&t->best, score) || replace_best(&t->best, t->model, &t->journal, score);
}

/* Writes the best epoch to its own file before a much worse epoch overwrites the run's file. */
static bool keep_epoch(trainer *t, measurement score) {
    if (!t->has_outputs || !is_first_rank())
        return true;
    if (is_far_behind_best(&t->best, score) && !trainer_save_best(t))
        return false;
    return save_epoch(&t->saver, own_file(t)) && note_if_best(t, score);
}

static bool diverge_by(trainer *t, const char *what, const char *options) {
    t->diverged = true;
    if (t->is_trial) {
        progress_hide();
        fprintf(t->log, "(Iteration %" PRId64 " / %" PRId64 ") %s diverged\n", steps_done(t),
                t->stepper.steps, what);
        return false;
    }
    return fail("%s diverged after %" PRId64 " iterations; try a smaller %s", what, steps_done(t),
                options);
}

static bool diverge(trainer *t, const char *what) {
    const char *rate_options = t->model->recipe.rate_decay > 1 ? "--lr-decay or --lr" : "--lr";
    return diverge_by(t, what, steps_done(t) == 0 ? "--init-scale or --reg" : rate_options);
}

/* Checks the weights before a save. The loss would show an overflow only a step later, after the
 * last good file had been overwritten. */
static bool check_weights(trainer *t) {
    const char *name = overflowed_tensor(t->model);
    return tape_ok(t->model->tape) && (!name || diverge(t, name));
}

static bool stop(trainer *t) {
    progress_hide();
    return check_weights(t) && trainer_save(t) && monitor_finish(&t->monitor, steps_done(t));
}

/* ---- The loop ---------------------------------------------------------------------------- */

static bool check_loss(trainer *t, double loss) {
    double first = steps_done(t) > 0 ? t->journal.now.first_loss : loss;
    return (isfinite(loss) && loss <= divergence_factor * fmax(first, 1)) || diverge(t, "the loss");
}

static bool take_probed_step(trainer *t, double rate, step_result *result) {
    const bool is_due = is_probe_due(&t->monitor, steps_done(t));
    return (!is_due || monitor_before_step(&t->monitor)) &&
           take_step(&t->stepper, steps_done(t), rate, result) &&
           (!is_due || monitor_after_step(&t->monitor));
}

static bool run_step(trainer *t, double rate) {
    if (rate > FLT_MAX)
        return diverge_by(t, "the rate", "--lr or --lr-decay");
    step_result r;
    if (!take_probed_step(t, rate, &r) || !check_loss(t, r.loss) ||
        !journal_add_step(&t->journal, r.loss, r.hits, r.samples, t->stepper.batches.per_epoch))
        return false;
    if (steps_done(t) % LOG_INTERVAL == 0) {
        progress_hide();
        fprintf(t->log, "(Iteration %" PRId64 " / %" PRId64 ") loss:%f\n", steps_done(t),
                t->stepper.steps, r.loss);
    }
    progress_show(steps_done(t));
    return true;
}

static bool check_scores(trainer *t, const measurement *result) {
    return !result->overflowed || diverge(t, "the scores");
}

/* Measures the score by which the best epoch is chosen. Without a validation part it scores some
 * training samples again: the steps' own losses are from before their updates, and the epoch's last
 * update may be the one that ruins the net. */
static bool measure_merit(trainer *t, measurement *result) {
    bool ok = t->parts.validation.count == 0 && t->has_outputs
                  ? measure_survey(t->model, t->parts.train, result)
                  : measure(t->model, t->parts.validation, true, result);
    return ok && check_scores(t, result);
}

/* For a larger net, a pass over the training images would add a third to the epoch, so its
 * accuracy is that of the batches as they were trained on. */
static bool end_epoch(trainer *t) {
    const tally *now = &t->journal.now;
    model *m = t->model;
    measurement training = {.accuracy = now->hits / now->samples}, merit;
    if (!copy_first_replica(m) || !check_weights(t) ||
        (m->recipe.model == TWO_LAYER && !measure(m, t->parts.train, false, &training)) ||
        !check_scores(t, &training) || !measure_merit(t, &merit))
        return false;
    const bool validates = t->parts.validation.count > 0;
    epoch_result r = {now->loss / now->samples, training.accuracy, validates ? merit.loss : NAN,
                      validates ? merit.accuracy : NAN};
    if (!journal_end_epoch(&t->journal, r) || !keep_epoch(t, merit))
        return false;
    progress_hide();
    fprintf(t->log, "(Epoch %" PRId64 " / %" PRId64 ") train %s:%f", epochs_in(&t->journal),
            m->recipe.epochs, accuracy_key(&m->recipe), r.accuracy);
    if (validates)
        fprintf(t->log, ";val_%s:%f", accuracy_key(&m->recipe), r.validation_accuracy);
    fputc('\n', t->log);
    return true;
}

static bool run_epochs(trainer *t) {
    const recipe *r = &t->model->recipe;
    double rate = r->rate;
    if (is_first_rank())
        progress_start(steps_done(t), t->stepper.steps);
    for (int64_t epoch = 1; epoch <= r->epochs; epoch++) {
        while (steps_done(t) < epoch * t->stepper.batches.per_epoch) {
            t->stopped_by = stop_signal(); /* a signal reaches each rank at a different time */
            if (!ranks_largest(&t->stopped_by))
                return false;
            if (t->stopped_by)
                return stop(t);
            if (!run_step(t, rate))
                return false;
        }
        if (epochs_in(&t->journal) < epoch && !end_epoch(t))
            return false;
        rate *= r->rate_decay;
    }
    return monitor_finish(&t->monitor, steps_done(t));
}

bool trainer_run(trainer *t) {
    if (run_epochs(t))
        return true;
    save_skipped_epoch(&t->saver, own_file(t));
    return false;
}

bool trainer_test(trainer *t) {
    measurement test;
    int keeps = t->is_monitored; /* every rank does its share if any writes a report */
    if (!ranks_largest(&keeps) ||
        !(keeps ? measure_and_keep(t->model, t->parts.test, &test, &t->test_predictions)
                : measure(t->model, t->parts.test, false, &test)) ||
        !check_scores(t, &test))
        return false;
    t->test_accuracy = test.accuracy, t->test_rmse = test.rmse;
    if (t->parts.test.count > 0)
        print_measurement(t->log, t->model, test, "test");
    return true;
}

/* ---- Setting up -------------------------------------------------------------------------- */

static bool resume(trainer *t, const char *file_name) {
    const model *m = t->model;
    size_t tensors = wgt_store_count(m->store);
    if (!stepper_start(&t->stepper, t->model, t->parts.train) ||
        !journal_read(&t->journal, m->saved, file_name, t->stepper.batches.per_epoch))
        return false;
    for (size_t i = tensors; i < wgt_store_count(m->store); i++)
        if (!run_may_lack(m, wgt_store_name(m->store, i)))
            return fail("%s lacks \"%s\", so it cannot be resumed", file_name,
                        wgt_store_name(m->store, i));
    return steps_done(t) <= t->stepper.steps ||
           fail("%s is already past --epochs %" PRId64, file_name, m->recipe.epochs);
}

/* The point that a run resumes from may be the best that it ever reaches. */
static bool resume_best(trainer *t, const char *file_name) {
    measurement merit;
    return measure_merit(t, &merit) &&
           (!is_first_rank() ||
            (find_earlier_best(&t->best, t->model, file_name) && note_if_best(t, merit)));
}

/* What the report and the diagnosis need from the start of the run. */
static bool start_watching(trainer *t) {
    const model *m = t->model;
    wgt_tape_reset(m->tape);
    for (size_t i = 0; shrinks_weights(&m->recipe) && i < layer_count(m); i++)
        t->first_norms[i] = norm_of(weight_of_layer(m, i));
    return tape_ok(m->tape) &&
           (!t->is_monitored || !is_first_rank() ||
            monitor_start(&t->monitor, m, &t->parts, steps_done(t), t->stepper.steps));
}

bool trainer_start(trainer *t, const dataset *data, const char *resumed_path) {
    t->test_accuracy = t->test_rmse = NAN;
    t->saver = (saver){t->model, &t->provenance, &t->journal, .start = stopwatch_now()};
    t->best.by_accuracy = t->parts.validation.count > 0;
    if (t->save_path)
        note_provenance(&t->provenance, data, &t->parts);
    if (t->has_outputs)
        catch_stop_signals();
    bool ok = resumed_path ? resume(t, resumed_path)
                           : stepper_start(&t->stepper, t->model, t->parts.train);
    return ok && check_replicas(t->model, &t->parts, steps_done(t), t->has_outputs) &&
           copy_first_replica(t->model) && start_watching(t) &&
           (steps_done(t) == 0 || resume_best(t, resumed_path));
}

void trainer_free(trainer *t) {
    stepper_free(&t->stepper);
    journal_free(&t->journal);
    wgt_store_free(t->saver.skipped.tensors);
    best_free(&t->best);
    monitor_free(&t->monitor);
    free(t->test_predictions);
}
