#include "tools/command/data/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/data/targets.h"
#include "tools/command/support/errors.h"

/* ---- Class numbers ----------------------------------------------------------------------- */

/* A model's classes by name. Starts as zeros. */
typedef struct class_index {
    word_set names;
    int64_t *numbers; /* for each name; -1 if two classes share it */
} class_index;

static bool index_classes(class_index *index, const class_names *classes) {
    index->numbers = allocate((size_t)classes->count, sizeof *index->numbers);
    for (int64_t c = 0; index->numbers && c < classes->count; c++) {
        const int64_t known = index->names.list.count,
                      i = add_word(&index->names, classes->names[c]);
        if (i < 0)
            return false;
        index->numbers[i] = i == known ? c : -1;
    }
    return index->numbers != NULL;
}

/* The number of the only class of this name, or -1. */
static int64_t find_class(const class_index *index, const char *name, spellings *respelled) {
    const int64_t i = find_word(&index->names, name);
    if (i < 0 || i >= index->names.list.count)
        return -1;
    add_spelling(respelled, name, index->names.list.names[i]);
    return index->numbers[i];
}

static void class_index_free(class_index *index) {
    words_free(&index->names);
    free(index->numbers);
}

static bool take_as_numbers(dataset *data, int part) {
    int64_t *labels = (int64_t *)data->parts[part].labels.data;
    for (size_t i = 0; i < data->parts[part].count; i++) {
        const double value = label_value(labels, (int64_t)i);
        if (!(value >= 0 && value < MAX_CLASSES) || value != floor(value))
            return fail("%s: the label of %s sample %zu is %g, not a whole number from 0 to %d",
                        data->source.text, name_of_part(part), i, value, MAX_CLASSES - 1);
        labels[i] = (int64_t)value;
    }
    return true;
}

static bool look_up_labels(dataset *data, int part, const class_index *index,
                           spellings *respelled) {
    const bool are_names = data->parts[part].label_kind == NAMES;
    int64_t *labels = (int64_t *)data->parts[part].labels.data;
    for (size_t i = 0; i < data->parts[part].count; i++) {
        const numeral number =
            are_names ? (numeral){""} : numeral_of(label_value(labels, (int64_t)i));
        const char *name = are_names ? data->names.list.names[labels[i]] : number.text;
        labels[i] = find_class(index, name, respelled);
        if (labels[i] < 0)
            return fail("%s: the label of %s sample %zu is '%.100s', and the training has no "
                        "single class of that name",
                        data->source.text, name_of_part(part), i, name);
    }
    return true;
}

bool number_labels(dataset *data, const class_names *classes) {
    const bool values_are_names = classes->are_values && !*data->names_file.text;
    class_index index = {0};
    spellings respelled = {0};
    bool ok = index_classes(&index, classes);
    for (int part = 0; ok && part < PARTS; part++) {
        const label_kind kind = data->parts[part].label_kind;
        if (kind == VALUES && !values_are_names)
            ok = take_as_numbers(data, part);
        else if (kind != CLASS_NUMBERS)
            ok = look_up_labels(data, part, &index, &respelled);
        data->parts[part].label_kind = CLASS_NUMBERS;
    }
    class_index_free(&index);
    return ok && note_spellings(&respelled, &data->notes);
}

/* ---- The classes of a new model ---------------------------------------------------------- */

static bool read_names(class_names *classes, const char *file) {
    bytes text = {0};
    bool ok = append_file(&text, file) && append(&text, "", 1) &&
              (strlen((const char *)text.data) + 1 == text.size ||
               fail("%s: the class names are not UTF-8 text; save them as that", file)) &&
              add_class_names(classes, (const char *)text.data, file);
    free(text.data);
    return ok;
}

static bool check_enough_names(const class_names *classes, int64_t count, const char *file) {
    return classes->count >= count || fail("%s has %" PRId64 " names for %" PRId64
                                           " classes; give each a line, from class 0 on",
                                           file, classes->count, count);
}

/* One line too many is most often a header, which would shift every name to the next class. */
static bool check_no_spare_names(const class_names *classes, int64_t count, const char *file) {
    return classes->count <= count ||
           fail("%s has %" PRId64 " names for %" PRId64
                " classes; remove its first line, '%s', if that is a header, or else "
                "the names at its end that no label uses",
                file, classes->count, count, classes->names[0]);
}

static bool check_two_classes(const dataset *data) {
    const images *part = &data->parts[TRAINING];
    const int64_t *labels = (const int64_t *)part->labels.data;
    for (size_t i = 1; i < part->count; i++)
        if (labels[i] != labels[0])
            return true;
    const numeral number =
        numeral_of(part->label_kind == VALUES ? label_value(labels, 0) : (double)labels[0]);
    return fail("%s: every training label is %.100s, and a classifier needs two or more classes; "
                "check how the labels were saved, or in a table name their column with --target",
                data->source.text,
                part->label_kind == NAMES ? data->names.list.names[labels[0]] : number.text);
}

static int64_t classes_in(const dataset *data, int part) {
    return largest_label(&data->parts[part]) + 1;
}

static bool check_in_range(const dataset *data, int part, const class_names *classes) {
    return classes_in(data, part) <= classes->count ||
           fail("%s: %s label %" PRId64 " is out of range, as the training labels run from 0 "
                "to %" PRId64 "; take all the files from one data set",
                data->source.text, name_of_part(part), classes_in(data, part) - 1,
                classes->count - 1);
}

static bool name_numbered_classes(class_names *classes, const dataset *data) {
    const char *file = data->names_file.text;
    const int64_t count = data->fixed_classes ? data->fixed_classes : classes_in(data, TRAINING);
    const int64_t test_count = classes_in(data, TEST);
    if (!*file)
        return number_classes(classes, count);
    return read_names(classes, file) && check_enough_names(classes, count, file) &&
           check_no_spare_names(classes, count > test_count ? count : test_count, file);
}

bool name_classes(class_names *classes, dataset *data) {
    return check_two_classes(data) && list_classes(classes, data) && number_labels(data, classes) &&
           (classes->count > 0 || name_numbered_classes(classes, data)) &&
           check_in_range(data, VALIDATION, classes) && check_in_range(data, TEST, classes);
}

/* ---- Another data set's file of names ---------------------------------------------------- */

/* Catches a header line in the file of names, which shifts every name by one class. If no test
 * label is 0, `renumber` would not notice: it never looks the header up, and knows all the other
 * names. */
static bool check_no_header(const class_names *own, const class_names *classes,
                            const class_index *index, const char *file) {
    return own->count != classes->count + 1 || are_numbered(classes) ||
           find_word(&index->names, own->names[0]) >= 0 ||
           fail("%s has one name more than the model, which lacks the first, a class '%s'; remove "
                "that line if it is a header, or remove the file to go by the labels' numbers",
                file, own->names[0]);
}

/* A class that has the same name and number in both stays, even if another shares that name. */
static int64_t match_class(int64_t c, const class_names *own, const class_names *classes,
                           const class_index *index, spellings *respelled) {
    const bool stays = c < classes->count && strcmp(classes->names[c], own->names[c]) == 0;
    return stays ? c : find_class(index, own->names[c], respelled);
}

/* A model with no names keeps the labels' numbers, unless every name is one of its numbers. */
static bool renumber(dataset *data, const class_names *own, const class_names *classes,
                     const class_index *index) {
    int64_t *labels = (int64_t *)data->parts[TEST].labels.data;
    spellings respelled = {0};
    for (size_t i = 0; i < data->parts[TEST].count; i++)
        if (match_class(labels[i], own, classes, index, &respelled) < 0)
            return are_numbered(classes) ||
                   fail("%s names a class '%s', and the model has no single class of that name; "
                        "spell "
                        "the names as in training, with no header, or remove the file to go by the "
                        "labels' numbers",
                        data->names_file.text, own->names[labels[i]]);
    for (size_t i = 0; i < data->parts[TEST].count; i++)
        labels[i] = match_class(labels[i], own, classes, index, &respelled);
    return note_spellings(&respelled, &data->notes);
}

bool match_test_labels(dataset *data, const class_names *classes) {
    const char *file = data->names_file.text;
    if (!*file)
        return true;
    if (!number_labels(data, classes))
        return false;
    class_names own = {0};
    class_index index = {0};
    const int64_t count = classes_in(data, TEST);
    const bool ok = read_names(&own, file) && check_enough_names(&own, count, file) &&
                    index_classes(&index, classes) &&
                    (own.count == count || check_no_header(&own, classes, &index, file)) &&
                    renumber(data, &own, classes, &index);
    class_index_free(&index);
    class_names_free(&own);
    return ok;
}
