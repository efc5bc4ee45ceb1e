#include "tools/command/data/targets.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/flags.h"

enum { FEW_CLASSES = 20 };

/* ---- The values that occur --------------------------------------------------------------- */

typedef struct value_set {
    double *values; /* ascending */
    size_t count;
    bool are_whole;
} value_set;

static value_set values_in(const images *part) {
    value_set set = {allocate(part->count, sizeof(double)), .are_whole = true};
    if (!set.values)
        return set;
    memcpy(set.values, part->labels.data, part->labels.size);
    qsort(set.values, part->count, sizeof *set.values, ascending);
    for (size_t i = 0; i < part->count; i++) {
        set.are_whole &= set.values[i] == floor(set.values[i]);
        if (i == 0 || set.values[i] != set.values[set.count - 1])
            set.values[set.count++] = set.values[i];
    }
    return set;
}

static double span_of(value_set set) { return set.values[set.count - 1] - set.values[0] + 1; }

/* Whether few samples share a value. Numbers that someone gave to classes leave no gaps, so those
 * pass unless nearly all differ. */
static bool may_be_measurements(value_set set, size_t samples) {
    const bool has_gaps = span_of(set) > (double)set.count;
    return set.count > FEW_CLASSES && 10 * set.count > (has_gaps ? 2 : 9) * samples;
}

bool guess_task(const dataset *data, bool *are_values) {
    const images *training = &data->parts[TRAINING];
    *are_values = false;
    if (training->label_kind != VALUES || *data->names_file.text)
        return true;
    const value_set set = values_in(training);
    *are_values = !set.are_whole;
    const bool ok = set.values &&
                    (*are_values || !may_be_measurements(set, training->count) ||
                     fail("%s: the %zu labels are %zu different whole numbers; give --loss squared "
                          "to predict them as amounts, or --loss softmax if they are classes",
                          data->source.text, training->count, set.count));
    free(set.values);
    return ok;
}

bool check_are_values(const dataset *data) {
    for (const images *part = data->parts; part < data->parts + PARTS; part++)
        if (part->count > 0 && part->label_kind != VALUES)
            return fail("%s: its labels are the names of classes, and --loss squared needs numbers",
                        data->source.text);
    return true;
}

/* ---- The classes of a new model ---------------------------------------------------------- */

static bool is_whole_numeral(const char *text, double *value) {
    return !read_number(text, value) && !text[strspn(text, "-0123456789")];
}

/* Numbers by their values, so that "10" follows "9", and before all other names. */
static int by_name(const void *a, const void *b) {
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    double x, y;
    x = is_whole_numeral(first, &x) ? x : INFINITY;
    y = is_whole_numeral(second, &y) ? y : INFINITY;
    return x != y ? ascending(&x, &y) : compare_words(first, second);
}

/* The training part was read first, so its names come first. */
static bool list_names(class_names *classes, const dataset *data) {
    const images *training = &data->parts[TRAINING];
    const int64_t count = largest_label(training) + 1;
    if (count > FEW_CLASSES && 10 * (size_t)count > 9 * training->count)
        return fail("%s: nearly every sample has a label of its own, such as '%.100s'; in a table, "
                    "name the column to predict with --target",
                    data->source.text, data->names.list.names[0]);
    classes->are_values = true;
    for (int64_t i = 0; i < count; i++) {
        const char *name = data->names.list.names[i];
        double value;
        classes->are_values &= is_whole_numeral(name, &value);
        if (!add_class_name(classes, name, strlen(name)))
            return false;
    }
    qsort((void *)classes->names, (size_t)count, sizeof *classes->names, by_name);
    return true;
}

/* Labels from 0 are class numbers, of which a few may have no sample. */
static bool list_values(class_names *classes, const dataset *data) {
    const value_set set = values_in(&data->parts[TRAINING]);
    bool ok = set.values != NULL;
    classes->are_values =
        ok && set.are_whole && (set.values[0] != 0 || span_of(set) > 2 * (double)set.count);
    for (size_t i = 0; ok && classes->are_values && i < set.count; i++) {
        const numeral name = numeral_of(set.values[i]);
        ok = add_class_name(classes, name.text, strlen(name.text));
    }
    free(set.values);
    return ok;
}

bool list_classes(class_names *classes, const dataset *data) {
    const label_kind kind = data->parts[TRAINING].label_kind;
    const bool ok = kind == NAMES
                        ? list_names(classes, data)
                        : kind != VALUES || *data->names_file.text || list_values(classes, data);
    return ok &&
           (classes->count <= MAX_CLASSES || fail("%s has %" PRId64 " classes, and the limit is %d",
                                                  data->source.text, classes->count, MAX_CLASSES));
}
