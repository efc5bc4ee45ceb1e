#include "tools/command/model/provenance.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "tools/command/model/inputs.h"
#include "tools/command/support/errors.h"

#define FOLDER_KEY "data"

static const char *const keys[PARTS] = {FINGERPRINT_KEY, "validation-fingerprint",
                                        "test-fingerprint"};

void note_provenance(provenance *p, const dataset *data, const splits *parts) {
    const split each[PARTS] = {parts->train, parts->validation, parts->test};
    *p = (provenance){0};
    if (!realpath(data->source.text, p->folder.text) || !wgi_is_utf8(p->folder.text))
        p->folder.text[0] = '\0';
    for (size_t i = 0; i < PARTS; i++)
        if (each[i].count > 0)
            snprintf(p->fingerprints[i], sizeof p->fingerprints[i], "%016" PRIx64,
                     fingerprint_of(each[i]));
}

static bool set_unless_empty(wgt_file *file, const char *key, const char *value) {
    return !*value || file_ok(file, wgt_file_set_metadata(file, key, value));
}

bool write_provenance(const provenance *p, wgt_file *file) {
    for (size_t i = 0; i < PARTS; i++)
        if (!set_unless_empty(file, keys[i], p->fingerprints[i]))
            return false;
    return set_unless_empty(file, FOLDER_KEY, p->folder.text);
}

const char *saved_folder(const model *m) { return wgt_file_metadata(m->saved, FOLDER_KEY); }

/* The first part whose fingerprint is not the saved one, or PARTS. Sets `compared` if any is. */
static size_t first_difference(const model *m, const dataset *data, const splits *parts,
                               bool *compared) {
    provenance found;
    note_provenance(&found, data, parts);
    for (size_t i = 0; i < PARTS; i++) {
        const char *saved = wgt_file_metadata(m->saved, keys[i]);
        if (!saved || !*found.fingerprints[i])
            continue;
        if (strcmp(saved, found.fingerprints[i]) != 0)
            return i;
        *compared = true;
    }
    return PARTS;
}

static bool split_by_recipe(splits *parts, dataset *data, const recipe *r) {
    return make_splits(parts, data, r->validation) && limit_training(parts, data, r->train_size);
}

bool split_as_saved(splits *parts, dataset *data, const model *m, const char *file_name,
                    const char *cure) {
    const char *source = data->source.text;
    for (int part = 0; m->sample.rank != IMAGE_RANK && part < PARTS; part++)
        data->parts[part].has_file_order = false; /* the fingerprints vouch for the order */
    if (!conform_dataset(m, data))
        return false;
    *parts = (splits){.test = whole_of(&data->parts[TEST])};
    if (data->parts[TRAINING].count > 0 && !split_by_recipe(parts, data, &m->recipe))
        return false;
    bool compared = false;
    size_t different = first_difference(m, data, parts, &compared);
    if (different == TRAINING) {
        /* The file does not say whether the run shuffled its samples, so both orders are tried. */
        shuffle_samples(&data->parts[TRAINING]);
        if (!split_by_recipe(parts, data, &m->recipe))
            return false;
        different = first_difference(m, data, parts, &compared);
    }
    if (different < PARTS)
        return fail(
            "%s was trained on other data than those in %s, whose %s samples or labels differ; %s",
            file_name, source, name_of_part((int)different), cure);
    return compared || !wgt_file_metadata(m->saved, FINGERPRINT_KEY) ||
           fail("nothing shows that %s holds the data of %s; %s", source, file_name, cure);
}
