#include "tools/command/model/migration.h"

#include <string.h>

#include "tools/command/data/layout.h"
#include "tools/command/model/metadata.h"
#include "tools/command/support/errors.h"

static bool set(wgt_file *file, const char *key, const char *value) {
    return file_ok(file, wgt_file_set_metadata(file, key, value));
}

/* Version 1 saved no range. It is taken as 0 to white, but only if the mean image fits that, since
 * version 1 also gave a white of 255 to data of 0s and 1s. Its recipes subtracted 120 from any
 * image, so that mean shows pixels only in colour pictures. */
static bool add_range(wgt_file *file, wgt_var mean, double white) {
    const wgt_shape sample = wgt_shape_of(mean);
    const double low = wgt_item(wgt_min_over(mean, WGT_ALL_AXES));
    const double high = wgt_item(wgt_max_over(mean, WGT_ALL_AXES));
    if (sample.rank != IMAGE_RANK ||
        !(white > 0 && low >= 0 && high >= white / 4 && high <= white) ||
        (low == 120 && high == 120 && sample.size[CHANNELS] != 3))
        return true;
    char text[80];
    snprintf(text, sizeof text, "0,%g,%g", white, white / 4);
    return set(file, RANGE_KEY, text);
}

bool is_version_1(const wgt_file *file) {
    return strcmp(wgt_file_metadata(file, VERSION_KEY), "1") == 0;
}

static bool set_if_missing(wgt_file *file, const char *key, const char *value) {
    return wgt_file_metadata(file, key) || set(file, key, value);
}

/* In version 1 the model decided on batch norm, and there was no dropout and no --train-size. It
 * ignored "flip" and "shift" for samples that are not images. */
static bool add_settings(wgt_file *file, wgt_shape sample) {
    const char *model = wgt_file_metadata(file, "model");
    const bool is_two_layer = model && strcmp(model, "two-layer") == 0;
    return set_if_missing(file, "batch-norm", is_two_layer ? "no" : "yes") &&
           set_if_missing(file, "dropout", "0") && set_if_missing(file, "train-size", "all") &&
           (sample.rank == IMAGE_RANK || (set(file, "flip", "no") && set(file, "shift", "0")));
}

static bool migrate_from_version_1(wgt_file *file, wgt_var mean) {
    const wgt_shape sample = wgt_shape_of(mean);
    /* Version 1 took rows as channels-first, and arrays of three equal axes as channels-last. */
    const bool is_cube = sample.rank == IMAGE_RANK && same_shape(sample, channels_last(sample));
    double white = 0;
    if (!set_if_missing(file, WHITE_KEY, "255"))
        return false;
    read_number(wgt_file_metadata(file, WHITE_KEY), &white); /* the loader reports a bad one */
    return set(file, LAYOUT_KEY, layout_name(is_cube ? CHANNELS_LAST : CHANNELS_FIRST)) &&
           set(file, TYPE_KEY, "float32") && add_range(file, mean, white) &&
           add_settings(file, sample);
}

/* In either version, a float32 run saves no precision. */
bool migrate(wgt_file *file, wgt_var mean) {
    return (!is_version_1(file) || migrate_from_version_1(file, mean)) &&
           set_if_missing(file, "precision", "float32");
}
