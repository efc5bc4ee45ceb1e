/* wengert predict: a saved model's answers for tables, arrays and pictures. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/commands.h"
#include "tools/command/data/arrays.h"
#include "tools/command/data/rows.h"
#include "tools/command/model/inputs.h"
#include "tools/command/model/model_file.h"
#include "tools/command/pictures/pictures.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

static const char usage[] =
    "Usage: wengert predict FILE INPUT... [OPTIONS]\n\n"
    "Prints the likeliest classes, or the value, under a model from 'wengert train --save'.\n"
    "An input is a table with the columns of the training, a .npy array of one or more samples,\n"
    "or a PNG or JPEG picture, which is cropped and scaled to the model's size.\n";

/* Scores wait in memory until all are known to be finite. Past this many, an input's samples wait
 * instead, and are scored again as they are printed. */
enum { MOST_SCORES_KEPT = 8 << 20 };

/* One input, with either its scores or its samples. */
typedef struct answer {
    const char *input;
    bool is_picture;
    images samples;
    scored_batch kept;
} answer;

typedef struct printer {
    const class_names *classes;
    int64_t top;
    bool json, csv, is_regression, has_printed;
    const answer *answer; /* the one that is being printed */
} printer;

/* ---- Scoring ----------------------------------------------------------------------------- */

static bool read_rows(const model *m, answer *a) {
    bytes notes = {0};
    const bool ok = read_table_batch(&a->samples, a->input, &m->columns, &notes);
    put_lines(stderr, (const char *)notes.data);
    free(notes.data);
    return ok;
}

static bool read_samples(const model *m, answer *a) {
    if (is_folder(a->input) || has_suffix(a->input, ".npz"))
        return fail(
            "%s holds several files; give predict each picture or .npy array, or give this to "
            "'wengert eval --data'",
            a->input);
    const bool is_table = column_count(&m->columns) > 0
                              ? !has_suffix(a->input, ".npy")
                              : role_of_table(base_name(a->input)).part != NO_ROLE;
    if (is_table)
        return read_rows(m, a);
    return read_npy_batch(&a->samples, a->input, features_of(m->sample));
}

static bool read_input(model *m, answer *a, bool any_scale) {
    a->is_picture = column_count(&m->columns) == 0 && is_picture(a->input);
    if (a->is_picture) /* it comes in the model's shape and scale */
        return read_picture(&a->samples, a->input, m->sample, m->white);
    return read_samples(m, a) && conform_samples(m, &a->samples, a->input) &&
           (any_scale || check_scale(m, whole_of(&a->samples), a->input));
}

static bool check_and_keep(void *user, const scored_batch *batch) {
    const scored_batch *kept = user;
    if (kept->scores)
        memcpy(scores_at(kept, batch->start), batch->scores,
               (size_t)(batch->count * batch->classes) * sizeof(float));
    return are_finite(batch) || refuse_overflow();
}

/* `room` counts the scores that may still be kept. */
static bool score_input(model *m, answer *a, int64_t *room) {
    a->kept = (scored_batch){0, (int64_t)a->samples.count, m->classes.count, NULL};
    const int64_t count = a->kept.count * a->kept.classes;
    if (count <= *room) {
        *room -= count;
        a->kept.scores = allocate((size_t)count, sizeof(float));
        if (!a->kept.scores)
            return false;
    }
    const bool ok = model_score(m, whole_of(&a->samples), check_and_keep, &a->kept);
    if (a->kept.scores) {
        images_free(&a->samples);
        a->samples = (images){0};
    }
    return ok;
}

/* ---- Printing ---------------------------------------------------------------------------- */

/* Destroys the scores: it overwrites each class that it prints, to find the next best. */
static void print_line(const printer *p, int64_t index, float *scores) {
    const class_names *classes = p->classes;
    double partition = log_partition(scores, classes->count);
    put_padded(stdout, p->answer->input, 0);
    if (!p->answer->is_picture)
        printf("[%" PRId64 "]", index);
    if (p->is_regression)
        printf(": %.7g", scores[0]);
    for (int64_t rank = 0; !p->is_regression && rank < p->top && rank < classes->count; rank++) {
        int64_t best = best_class(scores, classes->count);
        fputs(rank ? ", " : ": ", stdout);
        put_padded(stdout, classes->names[best], 0);
        printf(" %.4f", exp(scores[best] - partition));
        scores[best] = -INFINITY;
    }
    putchar('\n');
}

static void print_object(const printer *p, int64_t index, const float *scores) {
    const class_names *classes = p->classes;
    double partition = log_partition(scores, classes->count);
    int64_t best = best_class(scores, classes->count);
    fputs(p->has_printed ? ",\n{\"input\": " : "{\"input\": ", stdout);
    put_json_string(stdout, p->answer->input);
    printf(", \"index\": %" PRId64, index);
    if (p->is_regression) {
        printf(", \"value\": %.9g}", scores[0]);
        return;
    }
    printf(", \"class\": %" PRId64 ", \"name\": ", best);
    put_json_string(stdout, classes->names[best]);
    for (int64_t c = 0; c < classes->count; c++)
        put_json_number(stdout, c ? ", " : ", \"probabilities\": [", exp(scores[c] - partition));
    for (int64_t c = 0; c < classes->count; c++)
        put_json_number(stdout, c ? ", " : "], \"scores\": [", scores[c]);
    fputs("]}", stdout);
}

static void print_row(const printer *p, int64_t index, const float *scores) {
    const int64_t best = best_class(scores, p->classes->count);
    put_csv_string(stdout, p->answer->input);
    printf(",%" PRId64 ",", index);
    if (p->is_regression) {
        printf("%.7g\n", scores[0]);
        return;
    }
    put_csv_string(stdout, p->classes->names[best]);
    printf(",%.6f\n", exp(scores[best] - log_partition(scores, p->classes->count)));
}

static bool print_batch(void *user, const scored_batch *batch) {
    printer *p = user;
    for (int64_t i = 0; i < batch->count; i++) {
        if (p->json)
            print_object(p, batch->start + i, scores_at(batch, i));
        else if (p->csv)
            print_row(p, batch->start + i, scores_at(batch, i));
        else
            print_line(p, batch->start + i, scores_at(batch, i));
        p->has_printed = true;
    }
    return true;
}

static void open_json(const class_names *classes) {
    for (int64_t c = 0; c < classes->count; c++) {
        fputs(c ? ", " : "{\"classes\": [", stdout);
        put_json_string(stdout, classes->names[c]);
    }
    puts("], \"predictions\": [");
}

static bool print_answers(model *m, printer *p, const answer *answers, size_t count) {
    if (p->json)
        open_json(p->classes);
    if (p->csv)
        puts(p->is_regression ? "input,index,value" : "input,index,class,probability");
    for (const answer *a = answers; a < answers + count; a++) {
        p->answer = a;
        if (!(a->kept.scores ? print_batch(p, &a->kept)
                             : model_score(m, whole_of(&a->samples), print_batch, p)))
            return false;
    }
    if (p->json)
        puts("\n]}");
    return true;
}

/* ---- The command ------------------------------------------------------------------------- */

/* Nothing is printed until every input has been scored, so a bad one leaves no half of a result. */
static bool predict(model *m, char **inputs, size_t count, printer *p, bool any_scale) {
    answer *answers = allocate(count, sizeof *answers);
    int64_t room = MOST_SCORES_KEPT;
    bool ok = answers != NULL;
    p->is_regression = is_regression(&m->recipe);
    for (size_t i = 0; ok && i < count; i++) {
        answers[i].input = inputs[i];
        ok = read_input(m, &answers[i], any_scale) && score_input(m, &answers[i], &room);
    }
    ok = ok && print_answers(m, p, answers, count);
    for (size_t i = 0; answers && i < count; i++) {
        images_free(&answers[i].samples);
        free(answers[i].kept.scores);
    }
    free(answers);
    return ok;
}

int predict_command(int argc, char **argv) {
    int64_t top = 0;
    int threads = 0;
    bool json = false, csv = false, any_scale = false;
    const flag flags[] = {
        {"top", "N", "3", read_count, &top, "classes to print for each sample"},
        {"json", NULL, NULL, read_switch, &json, "print JSON, with every probability and score"},
        {"csv", NULL, NULL, read_switch, &csv, "print CSV, with the likeliest class"},
        any_scale_flag(&any_scale),
        threads_flag(&threads),
        {0},
    };
    command_line line = {.usage = usage, .flags = flags, .takes_operands = true};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (line.operand_count < 2) {
        fail("predict takes a model and one or more inputs; see 'wengert predict --help'");
        return EXIT_USAGE;
    }
    if (json && csv) {
        fail("give --json or --csv, not both");
        return EXIT_USAGE;
    }
    model m = {0};
    printer p = {.classes = &m.classes, .top = top, .json = json, .csv = csv};
    bool ok = model_open(&m, threads) && model_load(&m, line.operands[0]) &&
              predict(&m, line.operands + 1, line.operand_count - 1, &p, any_scale);
    model_close(&m);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
