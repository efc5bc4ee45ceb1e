#include "tools/command/training/data_setup.h"

#include <inttypes.h>

#include "tools/command/data/labels.h"
#include "tools/command/data/loading.h"
#include "tools/command/data/targets.h"
#include "tools/command/model/defaults.h"
#include "tools/command/model/inputs.h"
#include "tools/command/model/model_file.h"
#include "tools/command/model/provenance.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

flag data_flag(data_request *asked) {
    return (flag){"data",
                  "PATH",
                  NULL,
                  read_path,
                  (void *)&asked->source,
                  "a table, a .npz file or a data set's folder"};
}

flag target_flag(data_request *asked) {
    return (flag){"target",
                  "NAME",
                  NULL,
                  read_text,
                  (void *)&asked->target,
                  "a table's column to predict (default: the last)"};
}

flag channels_flag(data_request *asked) {
    return (flag){"channels",
                  "AXIS",
                  NULL,
                  read_layout,
                  &asked->channels,
                  "first or last, in arrays of 4 axes (default: told by the shape)"};
}

static bool check_test_scale(const model *m, const dataset *data, const data_request *asked) {
    char origin[PATH_MAX + 32];
    snprintf(origin, sizeof origin, "the test part of %s", data->source.text);
    return asked->any_scale || check_scale(m, whole_of(&data->parts[TEST]), origin);
}

/* The layout matters only to a convnet, and to flips and shifts. */
static bool depends_on_layout(const recipe *r) {
    return r->model == CONVNET || (r->flip && was_typed(r, "flip")) ||
           (r->shift && was_typed(r, "shift"));
}

static bool choose_layout(model *m, const images *training, layout asked) {
    m->sample = training->sample;
    m->layout = CHANNELS_FIRST;
    if (!training->has_file_order)
        return asked != CHANNELS_LAST || fail("--channels last is for arrays of 4 axes, and these "
                                              "samples are %s; leave it out",
                                              text_of_shape(m->sample).text);
    layout order = asked != UNKNOWN_LAYOUT ? asked : guess_layout(training->sample);
    if (order == UNKNOWN_LAYOUT && depends_on_layout(&m->recipe))
        return fail("the samples are %s, whose channels may be the first axis or the last; give "
                    "--channels first or --channels last",
                    text_of_shape(m->sample).text);
    m->layout = order == UNKNOWN_LAYOUT ? CHANNELS_FIRST : order;
    m->sample = image_shape(training->sample, m->layout);
    return true;
}

static bool note_many_values(const model *m, dataset *data) {
    return !m->classes.are_values || m->classes.count <= 10 || data->names.list.count > 0 ||
           was_typed(&m->recipe, "loss") ||
           append_text(&data->notes,
                       "The labels are whole numbers, taken as %" PRId64
                       " classes. If they are amounts, give --loss squared.\n",
                       m->classes.count);
}

/* Decides between classes and regression, unless --loss has. */
static bool name_outputs(model *m, dataset *data) {
    bool are_values = false;
    if (!was_typed(&m->recipe, "loss") && !data->is_standard && !guess_task(data, &are_values))
        return false;
    if (are_values)
        set_default(&m->recipe, "loss", "squared");
    if (!is_regression(&m->recipe))
        return name_classes(&m->classes, data) && note_many_values(m, data);
    const class_names *names = &m->columns.names.list;
    const char *name = names->count ? names->names[names->count - 1] : "target";
    return add_class_name(&m->classes, name, strlen(name));
}

/* The last samples validate, so they must be like the others. A regression's may be sorted in ways
 * that no test would find. */
static bool split_fairly(model *m, dataset *data, splits *parts) {
    recipe *r = &m->recipe;
    if (data->parts[VALIDATION].count > 0)
        set_default(r, "validation", "own");
    if (!make_splits(parts, data, r->validation))
        return false;
    bool is_skewed = r->validation > 0 && is_regression(r);
    if (r->validation > 0 && !is_skewed && !check_skew(parts, m->classes.count, &is_skewed))
        return false;
    if (is_skewed)
        shuffle_samples(&data->parts[TRAINING]);
    return !is_skewed || is_regression(r) ||
           append_text(&data->notes, "The samples were shuffled first, since the last ones, which "
                                     "validate, had other shares of the classes.\n");
}

static bool set_up_new_run(model *m, dataset *data, splits *parts, const data_request *asked) {
    read_request how = reading_for(m);
    how.target = asked->target;
    if (!dataset_load(data, asked->source, ALL_PARTS, &how) || !name_outputs(m, data) ||
        !choose_layout(m, &data->parts[TRAINING], asked->channels))
        return false;
    m->type = needs_float64(&data->parts[TRAINING]) ? WGT_FLOAT64 : WGT_FLOAT32;
    m->white = data->has_pictures ? UINT8_MAX : 0;
    if (!conform_dataset(m, data) || !split_fairly(m, data, parts))
        return false;
    fill_gaps(&m->columns, parts->train, data);
    const bool chooses_recipe = !data->is_standard && !has_typed_recipe(&m->recipe);
    /* A few samples would not tell the data's scale, so the model is fitted to all of them. */
    return fit_model(m, parts->train, chooses_recipe ? &data->notes : NULL) &&
           limit_training(parts, data, m->recipe.train_size) && check_test_scale(m, data, asked);
}

static bool has_target(const model *m, const char *name) {
    const int64_t index = find_word(&m->columns.names, name);
    return index >= 0 && (size_t)index + 1 == column_count(&m->columns);
}

static bool set_up_resumed_run(model *m, dataset *data, splits *parts, const data_request *asked,
                               const char *file_name) {
    if (!model_load(m, file_name))
        return false;
    if (!wgt_file_metadata(m->saved, FINGERPRINT_KEY))
        return fail("%s holds a model, but no run to resume", file_name);
    if (missing_setting(&m->recipe))
        return fail("%s lacks \"%s\", so it cannot be resumed", file_name,
                    missing_setting(&m->recipe));
    if (asked->channels != UNKNOWN_LAYOUT && asked->channels != m->layout)
        return fail("%s was trained with --channels %s, which cannot change", file_name,
                    layout_name(m->layout));
    if (asked->target && !has_target(m, asked->target))
        return fail("%s was not trained with --target %s, and that cannot change", file_name,
                    asked->target);
    const read_request how = reading_for(m);
    return dataset_load(data, asked->source ? asked->source : saved_folder(m), ALL_PARTS, &how) &&
           split_as_saved(parts, data, m, file_name, "give --data the folder that holds its own") &&
           check_test_scale(m, data, asked);
}

bool set_up_run(model *m, dataset *data, splits *parts, const data_request *asked,
                const char *resumed) {
    return resumed ? set_up_resumed_run(m, data, parts, asked, resumed)
                   : set_up_new_run(m, data, parts, asked);
}
