#include "tools/command/data/labels.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/command/data/targets.h"
#include "tools/command/support/errors.h"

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
                " classes; remove its first line, '%s', if that "
                "is a header, or else the names at its end that no label uses",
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

/* Gives each label its number from match_classes. If some label's name has none, returns that name
 * and changes nothing. Otherwise returns NULL. */
static const char *renumber(images *part, const class_names *from, const int64_t *numbers) {
    int64_t *labels = (int64_t *)part->labels.data;
    for (size_t i = 0; i < part->count; i++)
        if (numbers[labels[i]] < 0)
            return from->names[labels[i]];
    for (size_t i = 0; i < part->count; i++)
        labels[i] = numbers[labels[i]];
    return NULL;
}

/* Catches a header line in the file of names, which shifts every name by one class. If no test
 * label is 0, `renumber` would not notice: it never looks the header up, and knows all the other
 * names. */
static bool check_no_header(const class_names *own, const class_names *classes, const char *file) {
    return own->count != classes->count + 1 || are_numbered(classes) ||
           has_class(classes, own->names[0]) ||
           fail("%s has one name more than the model, which lacks the first, a class '%s'; remove "
                "that line if it is a header, or remove the file to go by the labels' numbers",
                file, own->names[0]);
}

bool match_test_labels(dataset *data, const class_names *classes) {
    const char *file = data->names_file.text;
    if (!*file)
        return true;
    class_names own = {0};
    const int64_t count = largest_label(&data->parts[TEST]) + 1;
    bool ok = read_names(&own, file) && check_enough_names(&own, count, file) &&
              (own.count == count || check_no_header(&own, classes, file));
    int64_t *numbers = ok ? match_classes(&own, classes) : NULL;
    const char *unknown = numbers ? renumber(&data->parts[TEST], &own, numbers) : NULL;
    ok = numbers &&
         (!unknown || are_numbered(classes) ||
          fail("%s names a class '%s', and the model has no single class of that name; spell the "
               "names as in training, with no header, or remove the file to go by the labels' "
               "numbers",
               file, unknown));
    free(numbers);
    class_names_free(&own);
    return ok;
}
