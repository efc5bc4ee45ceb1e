/* wengert eval: a saved model's accuracy on a test set, class by class. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/command/commands.h"
#include "tools/command/data/labels.h"
#include "tools/command/data/loading.h"
#include "tools/command/model/inputs.h"
#include "tools/command/model/model_file.h"
#include "tools/command/model/provenance.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"
#include "tools/command/training/measure.h"

static const char usage[] =
    "Usage: wengert eval FILE [OPTIONS]\n\n"
    "Prints the accuracy of a model from 'wengert train --save' on the test part of a\n"
    "data set, for each class and for all; or the errors of a regression.\n";

typedef struct class_result {
    int64_t correct, count;
} class_result;

static void print_table(const class_names *classes, const class_result *results) {
    int width = widest_class_name(classes);
    for (int64_t c = 0; c < classes->count; c++) {
        class_result r = results[c];
        put_padded(stdout, classes->names[c], width);
        if (r.count > 0)
            printf("  %f", (double)r.correct / (double)r.count);
        else
            printf("  %8s", "-");
        printf("  %" PRId64 " / %" PRId64 "\n", r.correct, r.count);
    }
}

static void print_json(const class_names *classes, const class_result *results) {
    fputs("\"classes\": [", stdout);
    for (int64_t c = 0; c < classes->count; c++) {
        class_result r = results[c];
        fputs(c ? ", {\"name\": " : "{\"name\": ", stdout);
        put_json_string(stdout, classes->names[c]);
        put_json_number(stdout, ", \"accuracy\": ", (double)r.correct / (double)r.count);
        printf(", \"correct\": %" PRId64 ", \"count\": %" PRId64 "}", r.correct, r.count);
    }
    fputs("], ", stdout);
}

typedef struct counts {
    const int64_t *labels;
    class_result *by_class;
    int64_t correct;
} counts;

static bool count_batch(void *user, const scored_batch *batch) {
    counts *c = user;
    if (!are_finite(batch))
        return refuse_overflow();
    for (int64_t i = 0; i < batch->count; i++) {
        const int64_t label = c->labels[batch->start + i];
        const bool is_correct = best_class(scores_at(batch, i), batch->classes) == label;
        c->by_class[label].count++;
        c->by_class[label].correct += is_correct;
        c->correct += is_correct;
    }
    return true;
}

static void print_results(const model *m, const counts *c, measurement total, const char *part,
                          bool json) {
    fputs(json ? "{" : "", stdout);
    if (!is_regression(&m->recipe))
        (json ? print_json : print_table)(&m->classes, c->by_class);
    (json ? print_measurement_as_json : print_measurement)(stdout, m, total, part);
    fputs(json ? "}\n" : "", stdout);
}

static bool evaluate(model *m, const splits *parts, bool json) {
    const bool has_test = parts->test.count > 0;
    const split part = has_test ? parts->test : parts->validation;
    counts c = {part.labels, allocate((size_t)m->classes.count, sizeof(class_result)), 0};
    measurement total = {0};
    bool ok = c.by_class != NULL;
    if (is_regression(&m->recipe)) {
        ok = ok && measure(m, part, false, &total) && (!total.overflowed || refuse_overflow());
    } else {
        ok = ok && model_score(m, part, count_batch, &c);
        total.accuracy = (double)c.correct / (double)part.count;
    }
    if (ok && !has_test)
        fputs("There is no test part, so this is on the validation part.\n", stderr);
    if (ok)
        print_results(m, &c, total, has_test ? "test" : "val", json);
    free(c.by_class);
    return ok;
}

static bool load_other_data(dataset *data, splits *parts, model *m, const char *where) {
    const read_request how = reading_for(m);
    const bool ok = dataset_load(data, where, TEST_PART, &how) &&
                    (is_regression(&m->recipe) || match_test_labels(data, &m->classes)) &&
                    conform_dataset(m, data);
    put_lines(stderr, (const char *)data->notes.data);
    *parts = (splits){.test = whole_of(&data->parts[TEST])};
    return ok;
}

/* The data may have changed since the training, so it is checked against the fingerprints. */
static bool load_own_data(dataset *data, splits *parts, model *m, const char *file_name) {
    if (!wgt_file_metadata(m->saved, FINGERPRINT_KEY))
        return load_other_data(data, parts, m, saved_folder(m));
    const bool can_split = setting_text(&m->recipe, "validation") != NULL;
    const read_request how = reading_for(m);
    return dataset_load(data, saved_folder(m), can_split ? PARTS_AT_HAND : TEST_PART, &how) &&
           split_as_saved(parts, data, m, file_name, "give --data the data set to score");
}

static bool check_has_samples(const splits *parts, const dataset *data) {
    return parts->test.count + parts->validation.count > 0 ||
           fail("%s has no labelled test part, and the run held back no samples; give --data those "
                "to score",
                data->source.text);
}

int eval_command(int argc, char **argv) {
    const char *where = NULL;
    int threads = 0;
    bool json = false, any_scale = false;
    const flag flags[] = {
        {"data", "PATH", NULL, read_path, &where, "the data set (default: that of the training)"},
        any_scale_flag(&any_scale),
        {"json", NULL, NULL, read_switch, &json, "print JSON"},
        threads_flag(&threads),
        {0},
    };
    command_line line = {.usage = usage, .flags = flags, .takes_operands = true};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (line.operand_count != 1) {
        fail("eval takes one file, the model; see 'wengert eval --help'");
        return EXIT_USAGE;
    }
    model m = {0};
    dataset data = {0};
    splits parts;
    bool ok = model_open(&m, threads) && model_load(&m, line.operands[0]) &&
              (where ? load_other_data(&data, &parts, &m, where)
                     : load_own_data(&data, &parts, &m, line.operands[0])) &&
              check_has_samples(&parts, &data) &&
              (any_scale || check_scale(&m, parts.test, data.source.text)) &&
              evaluate(&m, &parts, json);
    dataset_free(&data);
    model_close(&m);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
