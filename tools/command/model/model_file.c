#include "tools/command/model/model_file.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/model/metadata.h"
#include "tools/command/model/migration.h"
#include "tools/command/model/preprocessing.h"
#include "tools/command/support/errors.h"

#define VERSION "2"

static const char *const type_names[] = {"uint8", "float32", "float64"};
static const wgt_type types[] = {WGT_BYTE, WGT_FLOAT32, WGT_FLOAT64};
enum { TYPES = sizeof types / sizeof *types };

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, 0) == 0;
}

/* ---- Loading ----------------------------------------------------------------------------- */

static const char *read_type(const char *text, void *target) {
    for (size_t i = 0; i < TYPES; i++)
        if (strcmp(text, type_names[i]) == 0) {
            *(wgt_type *)target = types[i];
            return NULL;
        }
    return "uint8, float32 or float64";
}

static const char *read_range(const char *text, void *target) {
    model *m = target;
    double numbers[MAX_LIST];
    if (read_list(text, read_number, numbers, sizeof *numbers) != 3)
        return "three numbers, separated by commas";
    m->has_range = true;
    m->range = (value_range){numbers[0], numbers[1]};
    m->faint_peak = numbers[2];
    return NULL;
}

static bool read_key(const model *m, const char *file_name, const char *key, flag_reader *read,
                     void *target) {
    const char *text = wgt_file_metadata(m->saved, key);
    if (!text)
        return fail("%s: its metadata has no \"%s\"", file_name, key);
    const char *wanted = read(text, target);
    return !wanted || fail("%s: its %s must be %s, not '%s'", file_name, key, wanted, text);
}

static bool read_labelling(model *m, const char *file_name) {
    const char *labels = wgt_file_metadata(m->saved, LABELS_KEY);
    const char *table_columns = wgt_file_metadata(m->saved, COLUMNS_KEY);
    m->classes.are_values = labels != NULL;
    if (labels && strcmp(labels, "values") != 0)
        return fail("%s: its %s must be values, not '%s'", file_name, LABELS_KEY, labels);
    if (is_regression(&m->recipe) && m->classes.count != 1)
        return fail("%s: its loss is squared, so its classes must be one name", file_name);
    return !table_columns ||
           (read_columns(&m->columns, table_columns, file_name) &&
            (same_shape(m->sample, WGT_SHAPE(m->columns.features)) ||
             fail("%s: its columns do not fit its \"%s\"", file_name, INPUT_MEAN)));
}

static bool read_metadata(model *m, const char *file_name) {
    const char *names = wgt_file_metadata(m->saved, CLASSES_KEY);
    return read_key(m, file_name, WHITE_KEY, read_nonnegative, &m->white) &&
           read_key(m, file_name, LAYOUT_KEY, read_layout, &m->layout) &&
           read_key(m, file_name, TYPE_KEY, read_type, &m->type) &&
           (!wgt_file_metadata(m->saved, RANGE_KEY) ||
            read_key(m, file_name, RANGE_KEY, read_range, m)) &&
           read_recipe(&m->recipe, m->saved, file_name) &&
           add_class_names(&m->classes, names ? names : "", file_name) &&
           (m->classes.count > 0 || fail("%s: its metadata names no classes", file_name)) &&
           read_labelling(m, file_name);
}

/* Checks the version, reads the shape of a sample, and migrates a file of an earlier version. */
static bool open_format(model *m, const char *file_name) {
    const char *version = wgt_file_metadata(m->saved, VERSION_KEY);
    if (!version)
        return fail("%s is not a model from 'wengert train --save': its metadata has no \"%s\"",
                    file_name, VERSION_KEY);
    if (!is_version_1(m->saved) && strcmp(version, VERSION) != 0)
        return fail(
            "%s is of format version %s, and this wengert reads up to version %s; update it",
            file_name, version, VERSION);
    wgt_var mean = wgt_param(m->tape, m->store, INPUT_MEAN);
    if (wgt_tape_status(m->tape) == WGT_ERROR_MEMORY)
        return tape_ok(m->tape);
    m->sample = wgt_shape_of(mean);
    if ((m->sample.rank != 1 && m->sample.rank != IMAGE_RANK) || wgt_size(mean) == 0 ||
        (wgt_type_of(mean) != WGT_FLOAT32 && wgt_type_of(mean) != WGT_FLOAT64))
        return fail("%s needs a float tensor \"%s\" of a sample's shape: [features] or [channels, "
                    "height, width]",
                    file_name, INPUT_MEAN);
    return migrate(m->saved, mean);
}

/* Whether the tensor is one of the optimizer's counters or settings, which stay float64. */
static bool is_optimizers_record(const char *name) {
    return matches("optimizer.*.step", name) || matches("optimizer*.settings", name);
}

bool run_may_lack(const model *m, const char *tensor) {
    return is_version_1(m->saved) && is_optimizers_record(tensor);
}

static bool stays_wide(const model *m, const char *name) {
    return is_optimizers_record(name) || (m->type == WGT_FLOAT64 && strcmp(name, INPUT_MEAN) == 0);
}

static double count_infinities(wgt_var x) {
    return wgt_item(wgt_sum(wgt_equal(wgt_abs(x), wgt_constant(x.tape, INFINITY)), WGT_ALL_AXES));
}

/* Casts to float32, and returns false if that overflows. */
static bool narrow(wgt_var *x) {
    const double before = count_infinities(*x);
    *x = wgt_cast(*x, WGT_FLOAT32);
    return !(count_infinities(wgt_cast(*x, WGT_FLOAT64)) > before);
}

static bool needs_narrowing(const model *m, wgt_store *store, const char *name) {
    return wgt_type_of(wgt_param(m->tape, store, name)) == WGT_FLOAT64 && !stays_wide(m, name);
}

static bool add_narrowed(model *m, wgt_store *loaded, const char *file_name) {
    for (size_t i = 0; i < wgt_store_count(loaded); i++) {
        const char *name = wgt_store_name(loaded, i);
        wgt_tape_reset(m->tape);
        wgt_var x = wgt_param(m->tape, loaded, name);
        if (needs_narrowing(m, loaded, name) && !narrow(&x))
            return fail("%s: \"%s\" holds a number too large for float32", file_name, name);
        if (!store_ok(m->store, wgt_store_add(m->store, name, x, WGT_DATA)))
            return false;
    }
    return true;
}

/* A file from another writer may have float64 tensors. Only then are the tensors copied, to a new
 * store. */
static bool narrow_tensors(model *m, const char *file_name) {
    wgt_store *loaded = m->store;
    bool is_needed = false;
    for (size_t i = 0; i < wgt_store_count(loaded); i++)
        is_needed |= needs_narrowing(m, loaded, wgt_store_name(loaded, i));
    if (!is_needed)
        return tape_ok(m->tape);
    m->store = wgt_store_new(NULL);
    const bool ok = add_narrowed(m, loaded, file_name);
    wgt_tape_reset(m->tape);
    wgt_store_free(loaded);
    return ok;
}

/* A file from another writer does not say which tensors take gradients, so their names decide. */
static void set_roles(const model *m) {
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        const char *name = wgt_store_name(m->store, i);
        const bool is_trained = matches("*.weight", name) || matches("*.bias", name);
        wgt_store_set_role(m->store, name, is_trained ? WGT_VARIABLE : WGT_DATA);
    }
}

/* PyTorch's layers have a bias unless they are told otherwise. */
static bool check_biases(const model *m, const char *file_name) {
    const recipe *r = &m->recipe;
    for (size_t i = 1; r->batch_norm && i <= r->hidden.count; i++) {
        char bias[32];
        snprintf(bias, sizeof bias, "%s%zu.bias", r->model == CONVNET ? "conv" : "fc", i);
        if (wgt_store_has(m->store, bias))
            return fail("%s has a tensor \"%s\", which its model does not use; build each layer "
                        "before a batch norm with no bias",
                        file_name, bias);
    }
    return true;
}

/* Refuses a tensor that the net does not use, such as an extra layer's: the scores would be
 * silently wrong. After a dry run, the tensors that it does use are those with a leaf on the
 * tape. */
static bool check_tensors(const model *m, const char *file_name) {
    if (!model_rehearse(m, false))
        return false;
    if (wgt_tape_status(m->tape) != WGT_OK)
        return fail("%s does not fit its own model: %s", file_name, wgt_tape_error(m->tape));
    size_t nodes = wgt_node_count(m->tape);
    if (is_regression(&m->recipe) &&
        wgt_size(wgt_param(m->tape, m->store, TARGET_MEAN)) *
                wgt_size(wgt_param(m->tape, m->store, TARGET_DEVIATION)) !=
            1)
        return fail("%s: \"%s\" and \"%s\" must each be one number", file_name, TARGET_MEAN,
                    TARGET_DEVIATION);
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        const char *name = wgt_store_name(m->store, i);
        if (!matches("optimizer.*", name) && !matches("*.num_batches_tracked", name) &&
            wgt_node_index(wgt_param(m->tape, m->store, name)) >= nodes)
            return fail("%s has a tensor \"%s\", which its model does not use", file_name, name);
    }
    return true;
}

bool model_load(model *m, const char *file_name) {
    m->saved = wgt_file_new(NULL);
    if (!file_ok(m->saved, wgt_file_load(m->saved, m->store, file_name)) ||
        !open_format(m, file_name) || !read_metadata(m, file_name) || !narrow_tensors(m, file_name))
        return false;
    set_roles(m);
    return check_biases(m, file_name) && check_tensors(m, file_name);
}

/* ---- Saving ------------------------------------------------------------------------------ */

static const char *type_name(wgt_type type) {
    size_t i = 0;
    while (i + 1 < TYPES && types[i] != type)
        i++;
    return type_names[i];
}

bool model_describe(const model *m, wgt_file *file) {
    char white[32], range[96], *names = join_class_names(&m->classes);
    char *table_columns = column_count(&m->columns) ? join_columns(&m->columns) : NULL;
    snprintf(white, sizeof white, "%g", m->white);
    snprintf(range, sizeof range, "%.17g,%.17g,%.17g", m->range.low, m->range.high, m->faint_peak);
    const char *const pairs[][2] = {
        {VERSION_KEY, VERSION},
        {RELEASE_KEY, wgt_version()},
        {CLASSES_KEY, names},
        {LAYOUT_KEY, layout_name(m->layout)},
        {TYPE_KEY, type_name(m->type)},
        {WHITE_KEY, white},
        {RANGE_KEY, m->has_range ? range : NULL},
        {LABELS_KEY, m->classes.are_values ? "values" : NULL},
        {COLUMNS_KEY, table_columns},
    };
    bool ok =
        names && (table_columns || !column_count(&m->columns)) && write_recipe(&m->recipe, file);
    for (size_t i = 0; ok && i < sizeof pairs / sizeof *pairs; i++)
        ok = file_ok(file, wgt_file_set_metadata(file, pairs[i][0], pairs[i][1]));
    free(names), free(table_columns);
    return ok;
}
