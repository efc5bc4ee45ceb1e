/* wengert train: from flags to a run, and from the run to its results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/commands.h"
#include "tools/command/model/model_file.h"
#include "tools/command/report/report.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/ranks.h"
#include "tools/command/support/text.h"
#include "tools/command/training/trainer.h"

static const char usage[] =
    "Usage: wengert train [OPTIONS]\n\n"
    "Trains a classifier, and prints its loss and accuracy. Reads CIFAR-10 and CIFAR-100\n"
    "binaries, IDX files (MNIST) and your own x_train.npy and y_train.npy, by default from\n"
    "${XDG_CACHE_HOME:-~/.cache}/wengert. Each model has a recipe, which options override.\n"
    "The defaults are in brackets, as (two-layer | mlp | convnet) where they differ.\n"
    "Under 'mpirun -n N', N processes share each batch.\n";

enum { EXIT_SIGNAL = 128 }; /* plus its number, as a shell reports it */

typedef struct request {
    const char *data, *save, *resume, *report;
    int threads;
    bool json;
} request;

static void describe(const trainer *t, const dataset *data) {
    const model *m = t->model;
    fprintf(stderr,
            "%s in %s: %" PRId64 " samples to train, %" PRId64 " to validate, %" PRId64
            " to test\n",
            data->format, data->folder.text, t->parts.train.count, t->parts.validation.count,
            t->parts.test.count);
    print_net(stderr, m);
    fprintf(stderr, ", kernels %s, threads %d", wgt_tape_kernels(m->tape),
            wgt_tape_threads(m->tape));
    if (rank_count() > 1)
        fprintf(stderr, ", ranks %d, each adding up %s bytes a step", rank_count(),
                text_of_count((int64_t)(t->stepper.sum_count * sizeof(float))).text);
    fputc('\n', stderr);
}

static void print_json(const trainer *t) {
    printf("{\"model\": \"%s\", \"iterations\": %.0f, \"finished\": %s, \"epochs\": [",
           model_name(&t->model->recipe), t->journal.now.steps, t->stopped_by ? "false" : "true");
    for (int64_t i = 0; i < epochs_in(&t->journal); i++) {
        const epoch_result *r = &results_of(&t->journal)[i];
        put_json_number(stdout, i ? ", {\"loss\": " : "{\"loss\": ", r->loss);
        put_json_number(stdout, ", \"train_acc\": ", r->accuracy);
        put_json_number(stdout, ", \"val_loss\": ", r->validation_loss);
        put_json_number(stdout, ", \"val_acc\": ", r->validation_accuracy);
        putchar('}');
    }
    put_json_number(stdout, "], \"acc_test\": ", t->test_accuracy);
    puts("}");
}

/* A resumed run keeps the folder that it started with, so that its file does not tell it apart. */
static bool prepare(trainer *t, dataset *data, const request *asked) {
    model *m = t->model;
    if (!model_open(m, asked->threads ? asked->threads : threads_of_rank()) ||
        (asked->resume && !model_load(m, asked->resume)))
        return false;
    t->data_folder = asked->resume ? model_data_folder(m) : asked->data;
    if (!dataset_load(data, asked->data ? asked->data : t->data_folder, ALL_PARTS) ||
        !make_splits(&t->parts, data, m->recipe.validation))
        return false;
    if (!asked->resume)
        return model_adapt(m, data, t->parts.train) && trainer_start(t, NULL);
    return model_accepts(m, &data->training, data->folder.text) &&
           (data->test.count == 0 || model_accepts(m, &data->test, data->folder.text)) &&
           trainer_start(t, asked->resume);
}

static bool check_outputs(const trainer *t, const request *asked) {
    return (!t->save_path || check_writable(t->save_path)) &&
           (!asked->report || check_writable(asked->report));
}

static bool write_results(const trainer *t, const dataset *data, const request *asked) {
    if (asked->json)
        print_json(t);
    return !asked->report || t->stopped_by || write_report(t, data, asked->report);
}

static int train(model *m, const request *asked) {
    const bool first = is_first_rank();
    dataset data = {0};
    trainer t = {.model = m,
                 .log = asked->json && first ? stderr : stdout,
                 .save_path = asked->save ? asked->save : asked->resume};
    bool ok = (!first || check_outputs(&t, asked)) && prepare(&t, &data, asked);
    if (ok && first)
        describe(&t, &data);
    ok = ok && trainer_run(&t) && (!first || write_results(&t, &data, asked));
    trainer_free(&t);
    dataset_free(&data);
    model_close(m);
    return !ok ? EXIT_FAILURE : t.stopped_by ? EXIT_SIGNAL + t.stopped_by : EXIT_SUCCESS;
}

static int parse_and_train(int argc, char **argv) {
    model m = {0};
    request asked = {0};
    const flag own[] = {
        {"data", "DIR", NULL, read_path, &asked.data, "the data set's folder, or its parent"},
        {"save", "FILE", NULL, read_path, &asked.save, "save after each epoch, and at Ctrl-C"},
        {"resume", "FILE", NULL, read_path, &asked.resume, "go on with a saved run"},
        {"report", "FILE", NULL, read_path, &asked.report, "write a page of HTML on the results"},
        {"json", NULL, NULL, read_switch, &asked.json, "print JSON, and the log on stderr"},
        threads_flag(&asked.threads),
    };
    enum { OWN = sizeof own / sizeof *own };
    recipe_flags settings;
    describe_recipe(&m.recipe, &settings);
    flag flags[OWN + SETTINGS + 1] = {{0}};
    memcpy(flags, own, sizeof own);
    memcpy(flags + OWN, settings.flags, sizeof settings.flags);

    command_line line = {.usage = usage, .flags = flags};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (!resolve_recipe(&m.recipe))
        return EXIT_USAGE;
    if (asked.report &&
        (same_file(asked.report, asked.save) || same_file(asked.report, asked.resume))) {
        fail("--report would overwrite the model in %s", asked.report);
        return EXIT_USAGE;
    }
    return train(&m, &asked);
}

int train_command(int argc, char **argv) {
    return ranks_leave(ranks_join() ? parse_and_train(argc, argv) : EXIT_FAILURE);
}
