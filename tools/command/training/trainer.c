#include "tools/command/training/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/model/model_file.h"
#include "tools/command/model/scores.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/progress.h"
#include "tools/command/support/ranks.h"
#include "tools/command/support/text.h"
#include "tools/command/training/replicas.h"

#define FINGERPRINT_KEY "fingerprint"

enum { LOG_INTERVAL = 100 }; /* iterations from one line of the log to the next */

/* A loss that has grown this many times over has diverged. It need not go on to overflow: the
 * step that blows it up may also kill every relu. */
static const double divergence_factor = 1e6;

static int64_t steps_done(const trainer *t) { return (int64_t)t->journal.now.steps; }

/* ---- Saving and stopping ----------------------------------------------------------------- */

static volatile sig_atomic_t signal_caught;

static void catch_signal(int number) { signal_caught = number; }

/* A second Ctrl-C ends the process at once. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = catch_signal,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool save(const trainer *t) {
    if (!t->save_path || !is_first_rank())
        return true;
    const char *folder = t->data_folder && is_utf8(t->data_folder) ? t->data_folder : NULL;
    wgt_file *file = wgt_file_new(NULL);
    bool ok = file_ok(file, wgt_file_set_metadata(file, DATA_KEY, folder)) &&
              file_ok(file, wgt_file_set_metadata(file, FINGERPRINT_KEY, t->fingerprint)) &&
              journal_write(&t->journal, file) && model_save(t->model, file, t->save_path);
    wgt_file_free(file);
    return ok;
}

static bool stop(const trainer *t) {
    progress_hide();
    if (!save(t))
        return false;
    if (is_first_rank())
        fprintf(stderr, "Saved at iteration %" PRId64 ". To go on: wengert train --resume %s\n",
                steps_done(t), t->save_path);
    return true;
}

/* ---- The loop ---------------------------------------------------------------------------- */

static bool check_loss(const trainer *t, double loss) {
    if (isfinite(loss) && loss <= divergence_factor * fmax(t->journal.now.first_loss, 1))
        return true;
    return fail("the loss diverged, to %g at iteration %" PRId64 "; try a smaller %s", fabs(loss),
                steps_done(t), steps_done(t) == 1 ? "--init-scale or --reg" : "--lr");
}

static bool run_step(trainer *t, double rate) {
    step_result r;
    if (!take_step(&t->stepper, steps_done(t), rate, &r) ||
        !journal_add_step(&t->journal, r.loss, r.hits, r.samples, t->stepper.batches.per_epoch) ||
        !check_loss(t, r.loss))
        return false;
    if (steps_done(t) % LOG_INTERVAL == 0) {
        progress_hide();
        fprintf(t->log, "(Iteration %" PRId64 " / %" PRId64 ") loss:%f\n", steps_done(t),
                t->stepper.steps, r.loss);
    }
    progress_show(steps_done(t));
    return true;
}

static double loss_of(const model *m, const float *scores, split part) {
    const unsigned role = WGT_DATA | WGT_BORROW;
    wgt_tape_reset(m->tape);
    wgt_shape shape = WGT_SHAPE(part.count, m->classes.count);
    wgt_var labels = wgt_tensor(m->tape, WGT_INDEX, WGT_SHAPE(part.count), part.labels, role);
    return wgt_item(model_loss(m, wgt_tensor(m->tape, WGT_FLOAT32, shape, scores, role), labels));
}

/* Leaves the results alone if the part is empty. `loss` may be NULL. */
static bool measure(model *m, split part, double *accuracy, double *loss) {
    if (part.count == 0)
        return true;
    float *scores = score_together(m, part);
    if (!scores)
        return false;
    *accuracy = accuracy_of(scores, m->classes.count, part.labels, part.count);
    if (loss)
        *loss = loss_of(m, scores, part);
    free(scores);
    return tape_ok(m->tape);
}

/* For a larger net, a pass over the training images would add a third to the epoch, so its
 * accuracy is that of the batches as they were trained on. */
static bool end_epoch(trainer *t) {
    const tally *now = &t->journal.now;
    epoch_result r = {now->loss / now->samples, now->hits / now->samples, NAN, NAN};
    model *m = t->model;
    if (!copy_first_replica(m) ||
        (m->recipe.model == TWO_LAYER && !measure(m, t->parts.train, &r.accuracy, NULL)) ||
        !measure(m, t->parts.validation, &r.validation_accuracy, &r.validation_loss) ||
        !journal_end_epoch(&t->journal, r) || !save(t))
        return false;
    progress_hide();
    fprintf(t->log, "(Epoch %" PRId64 " / %" PRId64 ") train acc:%f", epochs_in(&t->journal),
            m->recipe.epochs, r.accuracy);
    if (t->parts.validation.count > 0)
        fprintf(t->log, ";val_acc:%f", r.validation_accuracy);
    fputc('\n', t->log);
    return true;
}

bool trainer_run(trainer *t) {
    const recipe *r = &t->model->recipe;
    double rate = r->rate;
    if (is_first_rank())
        progress_start(steps_done(t), t->stepper.steps);
    for (int64_t epoch = 1; epoch <= r->epochs; epoch++) {
        while (steps_done(t) < epoch * t->stepper.batches.per_epoch) {
            t->stopped_by = signal_caught; /* it reaches each rank at another time */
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
    if (!measure(t->model, t->parts.test, &t->test_accuracy, NULL))
        return false;
    if (t->parts.test.count > 0)
        fprintf(t->log, "acc_test:%f\n", t->test_accuracy);
    return true;
}

/* ---- Setting up -------------------------------------------------------------------------- */

static bool refuse_without(const char *name, const char *file_name) {
    return fail("%s lacks \"%s\", so it cannot be resumed", file_name, name);
}

static bool resume(trainer *t, const char *file_name) {
    const model *m = t->model;
    const char *fingerprint = wgt_file_metadata(m->saved, FINGERPRINT_KEY);
    if (!fingerprint)
        return fail("%s holds a model, but no run to resume", file_name);
    if (missing_setting(&m->recipe))
        return refuse_without(missing_setting(&m->recipe), file_name);
    if (strcmp(fingerprint, t->fingerprint) != 0)
        return fail("%s was trained on other data; give --data the folder that holds them",
                    file_name);
    size_t tensors = wgt_store_count(m->store);
    if (!stepper_start(&t->stepper, t->model, t->parts.train) ||
        !journal_read(&t->journal, m->saved, file_name, t->stepper.batches.per_epoch))
        return false;
    if (wgt_store_count(m->store) != tensors)
        return refuse_without(wgt_store_name(m->store, tensors), file_name);
    if (steps_done(t) > t->stepper.steps)
        return fail("%s is already past --epochs %" PRId64, file_name, m->recipe.epochs);
    /* No epoch is left to end with a save, which may be to another path. */
    return steps_done(t) < t->stepper.steps || strcmp(file_name, t->save_path) == 0 || save(t);
}

bool trainer_start(trainer *t, const char *resumed_path) {
    t->test_accuracy = NAN;
    if (t->save_path) {
        snprintf(t->fingerprint, sizeof t->fingerprint, "%016" PRIx64,
                 fingerprint_of(t->parts.train));
        catch_signals();
    }
    bool ok = resumed_path ? resume(t, resumed_path)
                           : stepper_start(&t->stepper, t->model, t->parts.train);
    return ok && check_replicas(t->model, &t->parts, steps_done(t), t->save_path != NULL) &&
           copy_first_replica(t->model);
}

void trainer_free(trainer *t) {
    stepper_free(&t->stepper);
    journal_free(&t->journal);
}
