#include "tools/command/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/assets/assets.h"
#include "tools/command/report/sections.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"
#include "tools/command/support/writing.h"

typedef struct report {
    const outcome *run;
    evaluation evaluation;
} report;

static void put_title(FILE *page, const report *r) {
    print_net_title(page, r->run->trainer->model);
    fprintf(page, " on %s", r->run->data->format);
}

static void put_head(FILE *page, const report *r) {
    const splits *parts = &r->run->trainer->parts;
    const recipe *settings = &r->run->trainer->model->recipe;
    fputs("<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
          "<meta name='viewport' content='width=device-width,initial-scale=1'>\n<title>",
          page);
    put_title(page, r);
    fprintf(page, "</title>\n<style>\n%s</style></head><body>\n<h1>", asset_text("report.css"));
    put_title(page, r);
    fprintf(page, "</h1>\n<p>A run with %s", has_batch_norm(settings) ? "batch norm, " : "");
    if (settings->dropout > 0)
        fprintf(page, "dropout %g, ", settings->dropout);
    fprintf(page, "%s samples to train, %s to validate and %s to test.</p>\n",
            text_of_count(parts->train.count).text, text_of_count(parts->validation.count).text,
            text_of_count(parts->test.count).text);
}

static size_t count_weights(const model *m) {
    wgt_tape_reset(m->tape);
    size_t count = 0;
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        wgt_var x = wgt_param(m->tape, m->store, wgt_store_name(m->store, i));
        count += wgt_takes_gradient(x) ? wgt_size(x) : 0;
    }
    return count;
}

static void put_accuracy(FILE *page, const model *m, const char *part, double accuracy) {
    if (!isnan(accuracy))
        fprintf(page, "<div><b>%.1f%%</b>%s %s</div>\n", 100 * accuracy, part,
                accuracy_name(&m->recipe));
}

static void put_ending(FILE *page, const trainer *t) {
    if (!t->diverged && !t->stopped_by)
        return;
    fprintf(page, "<p><strong>The run %s after %s of its %s iterations.</strong>",
            t->diverged ? "diverged" : "was stopped", text_of_count(steps_done(t)).text,
            text_of_count(t->stepper.steps).text);
    if (t->diverged && has_best(&t->best))
        fprintf(page,
                " The charts show the whole run, and the rest of this page the best, epoch %" PRId64
                ".",
                t->best.epoch);
    fputs("</p>\n", page);
}

static void put_tiles(FILE *page, const trainer *t, int64_t epochs) {
    const epoch_result *last = &results_of(&t->journal)[epochs - 1];
    fputs("<div class='tiles'>\n", page);
    put_accuracy(page, t->model, "test", t->test_accuracy);
    put_accuracy(page, t->model, "validation", last->validation_accuracy);
    put_accuracy(page, t->model, "training", last->accuracy);
    fprintf(page, "<div><b>%" PRId64 "</b>epoch%s</div>\n<div><b>%s</b>parameters</div>\n</div>\n",
            epochs, epochs == 1 ? "" : "s", text_of_count((int64_t)count_weights(t->model)).text);
}

static void put_settings(FILE *page, const model *m) {
    fprintf(page,
            "<section><h2>Settings</h2>\n<p>Trained by wengert %s, on the %s kernels.</p>\n"
            "<code>wengert train",
            wgt_version(), wgt_tape_kernels(m->tape));
    for (size_t i = 0; i < SETTINGS; i++) {
        if (is_switch(i) || goes_unsaid(&m->recipe, i))
            continue;
        fprintf(page, " <span>--%s ", setting_name(i));
        put_html(page, m->recipe.text[i]);
        fputs("</span>", page);
    }
    fprintf(page, " <span>--%sbatch-norm</span>", m->recipe.batch_norm ? "" : "no-");
    if (m->layout == CHANNELS_LAST)
        fputs(" <span>--channels last</span>", page);
    fprintf(page, "%s</code></section>\n", m->recipe.eager ? " --eager" : "");
}

static bool put_evaluation(FILE *page, const evaluation *e) {
    if (is_regression(&e->model->recipe))
        put_scatter(page, e);
    else if (put_confusion(page, e))
        put_mistakes(page, e);
    else
        return false;
    return put_templates(page, e->model);
}

static bool put_page(FILE *page, void *user) {
    const report *r = user;
    const trainer *t = r->run->trainer;
    put_head(page, r);
    put_ending(page, t);
    put_ranking(page, r->run->search);
    put_diagnosis(page, &r->run->diagnosis);
    int64_t epochs = t->diverged ? t->best.epoch : epochs_in(&t->journal);
    if (epochs > 0 && epochs <= epochs_in(&t->journal)) {
        put_tiles(page, t, epochs);
        put_curves(page, &t->journal, &t->model->recipe);
    }
    put_layers(page, &t->monitor);
    put_histograms(page, &t->monitor);
    if (r->evaluation.predictions)
        put_graph(page, t->model, t->parts.train);
    if (r->evaluation.predictions && !put_evaluation(page, &r->evaluation))
        return false;
    put_settings(page, t->model);
    fputs("</body></html>\n", page);
    return true;
}

bool write_report(const outcome *run, const char *file) {
    const trainer *t = run->trainer;
    report r = {run, {t->model, "test", t->parts.test, t->test_predictions}};
    if (t->test_predictions)
        return save_file(file, put_page, &r);
    /* A search that did not finish has no winner, and only a winner may see the test part. */
    if (r.evaluation.part.count == 0 || run->search->tried > 0)
        r.evaluation = (evaluation){t->model, "validation", t->parts.validation, NULL};
    if (r.evaluation.part.count == 0)
        r.evaluation = (evaluation){t->model, "training", t->parts.train, NULL};
    if (t->diverged && !has_best(&t->best)) /* no usable weights are left */
        return save_file(file, put_page, &r);
    if (t->diverged && !restore_best(&t->best, t->model))
        return false;
    prediction *predictions = predict_alone(t->model, r.evaluation.part);
    r.evaluation.predictions = predictions;
    bool ok = predictions && save_file(file, put_page, &r);
    free(predictions);
    return ok;
}
