#include "tools/command/model/model_file.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/model/preprocessing.h"
#include "tools/command/support/errors.h"

#define VERSION_KEY "wengert"
#define VERSION "1"

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, 0) == 0;
}

static bool is_float(wgt_var x) {
    return wgt_type_of(x) == WGT_FLOAT32 || wgt_type_of(x) == WGT_FLOAT64;
}

/* ---- Loading ----------------------------------------------------------------------------- */

static bool read_metadata(model *m, const char *file_name) {
    const char *version = wgt_file_metadata(m->saved, VERSION_KEY);
    const char *names = wgt_file_metadata(m->saved, "classes");
    const char *white = wgt_file_metadata(m->saved, "white");
    if (!version)
        return fail("%s is not a model from 'wengert train --save': its metadata has no \"%s\"",
                    file_name, VERSION_KEY);
    if (strcmp(version, VERSION) != 0)
        return fail("%s is of format version %s, and this wengert reads version %s; update it",
                    file_name, version, VERSION);
    if (read_nonnegative(white ? white : "255", &m->white))
        return fail("%s: its white must be a number, 0 or more, not '%s'", file_name, white);
    if (!read_recipe(&m->recipe, m->saved, file_name) ||
        !add_class_names(&m->classes, names ? names : "", file_name))
        return false;
    return m->classes.count > 0 || fail("%s: its metadata names no classes", file_name);
}

/* A file has no roles, and another writer may have used float64. */
static bool take_tensors(model *m, wgt_store *loaded) {
    for (size_t i = 0; i < wgt_store_count(loaded); i++) {
        const char *name = wgt_store_name(loaded, i);
        wgt_tape_reset(m->tape);
        wgt_var x = wgt_param(m->tape, loaded, name);
        bool is_trained = matches("*.weight", name) || matches("*.bias", name);
        if (wgt_type_of(x) == WGT_FLOAT64)
            x = wgt_cast(x, WGT_FLOAT32);
        if (!store_ok(m->store,
                      wgt_store_add(m->store, name, x, is_trained ? WGT_VARIABLE : WGT_DATA)))
            return false;
    }
    return true;
}

static bool read_sample_shape(model *m, const char *file_name) {
    wgt_var mean = wgt_param(m->tape, m->store, INPUT_MEAN);
    m->sample = wgt_shape_of(mean);
    return ((m->sample.rank == 1 || m->sample.rank == IMAGE_RANK) && wgt_size(mean) > 0) ||
           fail("%s needs a tensor \"%s\" of a sample's shape: [features] or [channels, height, "
                "width]",
                file_name, INPUT_MEAN);
}

/* A tensor that the net passes over, such as one more bias, would make its scores silently wrong.
 * One that the net did use is on the tape already. */
static bool check_tensors(const model *m, const char *file_name) {
    if (!model_rehearse(m, false))
        return false;
    if (wgt_tape_status(m->tape) != WGT_OK)
        return fail("%s does not fit its own model: %s", file_name, wgt_tape_error(m->tape));
    size_t nodes = wgt_node_count(m->tape);
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        const char *name = wgt_store_name(m->store, i);
        if (!matches("optimizer.*", name) && !matches("*.num_batches_tracked", name) &&
            wgt_node_index(wgt_param(m->tape, m->store, name)) >= nodes)
            return fail("%s has a tensor \"%s\", which its model does not use", file_name, name);
    }
    return true;
}

bool model_load(model *m, const char *file_name) {
    wgt_store *loaded = wgt_store_new(NULL);
    m->saved = wgt_file_new(NULL);
    bool ok = file_ok(m->saved, wgt_file_load(m->saved, loaded, file_name)) &&
              read_metadata(m, file_name) && take_tensors(m, loaded);
    wgt_tape_reset(m->tape);
    wgt_store_free(loaded);
    return ok && read_sample_shape(m, file_name) && check_tensors(m, file_name);
}

const char *model_data_folder(const model *m) { return wgt_file_metadata(m->saved, DATA_KEY); }

/* ---- Saving ------------------------------------------------------------------------------ */

/* The loss shows a divergence only a step later, which is too late for the earlier file. */
static bool check_finite(const model *m, const char *file_name) {
    wgt_tape_reset(m->tape);
    for (size_t i = 0; i < wgt_store_count(m->store); i++) {
        wgt_var x = wgt_param(m->tape, m->store, wgt_store_name(m->store, i));
        if (is_float(x) && !isfinite(wgt_item(wgt_sum(x, WGT_ALL_AXES))))
            return tape_ok(m->tape) &&
                   fail("%s diverged, so %s is left as it was; try a smaller --lr",
                        wgt_store_name(m->store, i), file_name);
    }
    return true;
}

bool model_save(const model *m, wgt_file *file, const char *file_name) {
    char white[32], *names = join_class_names(&m->classes);
    snprintf(white, sizeof white, "%g", m->white);
    bool ok = names && check_finite(m, file_name) && write_recipe(&m->recipe, file) &&
              file_ok(file, wgt_file_set_metadata(file, VERSION_KEY, VERSION)) &&
              file_ok(file, wgt_file_set_metadata(file, "classes", names)) &&
              file_ok(file, wgt_file_set_metadata(file, "white", white)) &&
              file_ok(file, wgt_file_save(file, m->store, WGT_SAFETENSORS, file_name));
    free(names);
    return ok;
}
