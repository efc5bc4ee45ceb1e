#include "tools/command/report/summary.h"

#include <inttypes.h>
#include <math.h>

#include "tools/command/support/text.h"

static void print_findings(const outcome *run) {
    const diagnosis *d = &run->diagnosis;
    fputs(", \"diagnosis\": [", stdout);
    for (size_t i = 0; d->verdict[0] && i <= d->causes.count; i++) {
        fputs(i ? ", " : "", stdout);
        put_json_string(stdout, i ? d->causes.sentences[i - 1] : d->verdict);
    }
    fputs("], \"search\": ", stdout);
    print_ranking_as_json(stdout, run->search);
}

void print_summary_as_json(const outcome *run) {
    const trainer *t = run->trainer;
    const bool is_cut_short = t->stopped_by || run->search->stopped_by || t->diverged;
    printf("{\"model\": \"%s\", \"iterations\": %" PRId64 ", \"finished\": %s, \"diverged\": %s, ",
           model_name(&t->model->recipe), steps_done(t), is_cut_short ? "false" : "true",
           t->diverged ? "true" : "false");
    if (t->best.file.text[0]) {
        printf("\"best\": {\"epoch\": %" PRId64 ", \"file\": ", t->best.epoch);
        put_json_string(stdout, t->best.file.text);
        fputs("}, \"epochs\": [", stdout);
    } else {
        fputs("\"best\": null, \"epochs\": [", stdout);
    }
    for (int64_t i = 0; i < epochs_in(&t->journal); i++) {
        const epoch_result *r = &results_of(&t->journal)[i];
        put_json_number(stdout, i ? ", {\"loss\": " : "{\"loss\": ", r->loss);
        print_accuracies_as_json(stdout, *r, is_regression(&t->model->recipe));
        putchar('}');
    }
    fputs("], ", stdout);
    print_measurement_as_json(stdout, t->model,
                              (measurement){t->test_accuracy, .rmse = t->test_rmse}, "test");
    print_findings(run);
    puts("}");
}

void name_best_epoch(const trainer *t) {
    const best_epoch *best = &t->best;
    const recipe *r = &t->model->recipe;
    if (!best->file.text[0])
        return;
    fprintf(stderr, "The best epoch, %" PRId64 ", with a %s %s of %f, is kept in ", best->epoch,
            best->by_accuracy ? "validation" : "training", accuracy_name(r), best->score.accuracy);
    put_padded(stderr, best->file.text, 0);
    fputs("\nTo go on from there, give that file to --resume, with a smaller --lr or --lr-decay.\n",
          stderr);
}

void say_if_untested(const trainer *t) {
    const int64_t epochs = epochs_in(&t->journal);
    const recipe *r = &t->model->recipe;
    if (t->parts.test.count > 0 || t->parts.validation.count == 0 || epochs != r->epochs ||
        t->diverged)
        return;
    const epoch_result last = results_of(&t->journal)[epochs - 1];
    fprintf(stderr, "There is no test part. The validation %s is %f", accuracy_name(r),
            last.validation_accuracy);
    if (is_regression(r))
        fprintf(
            stderr, ", and the root mean squared error %g",
            sqrt((1 - last.validation_accuracy) * moments_of_labels(t->parts.validation).variance));
    fputs(".\n", stderr);
}

void say_how_to_go_on(const trainer *t) {
    if (!t->save_path)
        return;
    fprintf(stderr, "Saved at iteration %" PRId64 ". To go on: wengert train --resume ",
            steps_done(t));
    put_shell_word(stderr, t->save_path);
    fputc('\n', stderr);
}
