#include "tools/command/model/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/data/labels.h"
#include "tools/command/data/targets.h"
#include "tools/command/model/preprocessing.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

/* ---- Shape and type ---------------------------------------------------------------------- */

static bool refuse_shape(const model *m, const images *part, const char *origin, const char *cure) {
    return fail("%s: the samples have the shape %s, but the model takes %s; %s", origin,
                text_of_shape(part->sample).text, text_of_shape(stored_shape(m)).text, cure);
}

/* The layout under which the samples have the model's image shape, or UNKNOWN_LAYOUT. */
static layout layout_for(const model *m, const images *part) {
    if (part->sample.rank != IMAGE_RANK) /* flat samples are in the training arrays' order */
        return features_of(part->sample) == features_of(m->sample) ? m->layout : UNKNOWN_LAYOUT;
    bool fits_first = same_shape(part->sample, m->sample);
    bool fits_last = part->has_file_order && same_shape(part->sample, channels_last(m->sample));
    if (fits_first && fits_last)
        return m->layout;
    return fits_first ? CHANNELS_FIRST : fits_last ? CHANNELS_LAST : UNKNOWN_LAYOUT;
}

static bool conform_shape(const model *m, images *part, const char *origin) {
    const char *const cure = "give it samples like those of its training";
    if (m->sample.rank == IMAGE_RANK) {
        layout order = layout_for(m, part);
        return order == UNKNOWN_LAYOUT ? refuse_shape(m, part, origin, cure)
                                       : arrange_images(part, m->sample, order);
    }
    if (features_of(part->sample) != features_of(m->sample))
        return refuse_shape(m, part, origin, cure);
    if (part->has_file_order && part->sample.size[0] > 1 && part->sample.size[2] > 1)
        return refuse_shape(
            m, part, origin,
            "it was trained on rows, which do not tell whether the channels came first or "
            "last, so flatten these as those were, such as by x.reshape(len(x), -1)");
    return true;
}

bool conform_samples(const model *m, images *part, const char *origin) {
    if (part->count == 0)
        return true;
    if (largest_label(part) >= m->classes.count)
        return fail("%s: label %" PRId64 " is out of range, as the model has %" PRId64 " classes",
                    origin, largest_label(part), m->classes.count);
    if (m->type == WGT_FLOAT64 && part->type == WGT_FLOAT32)
        return fail("%s: the samples are float32, which rounds away differences that the model was "
                    "trained on; save them as float64, from their source",
                    origin);
    if (m->type != WGT_FLOAT64)
        narrow_samples(part);
    return conform_shape(m, part, origin);
}

bool conform_dataset(const model *m, dataset *data) {
    bool ok = is_regression(&m->recipe) ? check_are_values(data) : number_labels(data, &m->classes);
    for (int part = 0; ok && part < PARTS; part++)
        ok = conform_samples(m, &data->parts[part], data->source.text);
    return ok;
}

/* ---- Scale ------------------------------------------------------------------------------- */

enum {
    MANY_SAMPLES = 10,  /* this many samples are not all outliers by chance */
    FAR_DEVIATIONS = 20 /* by Chebyshev, at most 1 in 400 training values is so far out */
};

#define SCALE_CURE "scale them as those were, or give --any-scale if they are right"

flag any_scale_flag(bool *any_scale) {
    return (flag){"any-scale", NULL,      NULL,
                  read_switch, any_scale, "take samples far outside the range of the training"};
}

/* Whether even the largest magnitude, `peak`, is far below that of nearly every training sample.
 * The test is laxer for a few samples: a few numbers may well be near 0, and a few pictures may be
 * dark. */
static bool is_too_faint(const model *m, split part, double peak) {
    if (part.count >= MANY_SAMPLES)
        return peak > 0 && peak < m->faint_peak / 3;
    bool may_be_chance =
        part.count * part.features < MANY_SAMPLES || (part.type == WGT_BYTE && peak > 1);
    return !may_be_chance && peak > 0 && peak < m->faint_peak / 8;
}

/* Most samples must lie near the training range. The margin is wider for fewer than
 * MANY_SAMPLES. */
static bool check_range(const model *m, split part, const char *origin) {
    const double margin = (m->range.high - m->range.low) * (part.count >= MANY_SAMPLES ? 0.2 : 0.4);
    const int64_t count = spread_count(part, SURVEY_SIZE);
    int64_t outside = 0;
    double peak = 0;
    for (int64_t i = 0; i < count; i++) {
        value_range own = range_of(part_of(part, spread_index(part, SURVEY_SIZE, i), 1));
        outside += own.low < m->range.low - margin || own.high > m->range.high + margin;
        peak = fmax(peak, peak_of(own));
    }
    if (2 * outside <= count && !is_too_faint(m, part, peak))
        return true;
    value_range given = range_of(part);
    return fail("%s: the samples run from %.10g to %.10g, but the training samples from %.10g to "
                "%.10g; " SCALE_CURE,
                origin, given.low, given.high, m->range.low, m->range.high);
}

static bool is_mostly_far(split part, int64_t feature, double mean, double deviation) {
    const int64_t count = spread_count(part, SURVEY_SIZE);
    int64_t near = 0;
    for (int64_t i = 0; i < count && 2 * near < count; i++) {
        int64_t at = spread_index(part, SURVEY_SIZE, i) * part.features + feature;
        near += fabs(element_at(part.type, part.pixels, at) - mean) <= FAR_DEVIATIONS * deviation;
    }
    return 2 * near < count;
}

/* Fails for a feature that is far from its mean, unless it is a table's category or marks a gap:
 * those are 0 or 1, and have no unit to get wrong. */
static bool check_far_feature(const model *m, int64_t feature, double mean, double deviation,
                              const char *origin) {
    char name[128];
    snprintf(name, sizeof name, "feature %" PRId64, feature);
    if (column_count(&m->columns) > 0) {
        const char *number = number_column_of(&m->columns, feature);
        if (!number)
            return true;
        snprintf(name, sizeof name, "the column '%.100s'", number);
    }
    return fail("%s: in most samples, %s is far from that of the training samples, "
                "which had a mean of %.10g and a deviation of %g; " SCALE_CURE,
                origin, name, mean, deviation);
}

/* Catches a feature in the wrong unit, which check_range misses if another feature's range covers
 * it. */
static bool check_features(const model *m, split part, const char *origin) {
    const size_t features = (size_t)part.features;
    if (part.count < MANY_SAMPLES || !wgt_store_has(m->store, INPUT_DEVIATION))
        return true;
    double *mean = allocate(2 * features, sizeof *mean);
    if (!mean)
        return false;
    double *deviation = mean + features;
    wgt_tape_reset(m->tape);
    wgt_read(wgt_param(m->tape, m->store, INPUT_MEAN), WGT_FLOAT64, mean, features);
    wgt_read(wgt_param(m->tape, m->store, INPUT_DEVIATION), WGT_FLOAT64, deviation, features);
    bool ok = tape_ok(m->tape);
    for (int64_t j = 0; ok && j < part.features; j++)
        ok = !is_mostly_far(part, j, mean[j], deviation[j]) ||
             check_far_feature(m, j, mean[j], deviation[j], origin);
    free(mean);
    return ok;
}

bool check_scale(const model *m, split part, const char *origin) {
    const bool has_one_range = column_count(&m->columns) == 0; /* columns have units of their own */
    return !m->has_range ||
           ((!has_one_range || check_range(m, part, origin)) && check_features(m, part, origin));
}
