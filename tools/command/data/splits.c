#include "tools/command/data/splits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"

size_t row_size(split part) { return (size_t)part.features * width_of(part.type); }

split whole_of(const images *part) {
    return (split){part->type, (int64_t)part->count, features_of(part->sample), part->pixels.data,
                   (const int64_t *)part->labels.data};
}

split part_of(split whole, int64_t start, int64_t count) {
    return (split){whole.type, count, whole.features,
                   whole.pixels + (size_t)start * row_size(whole),
                   whole.labels ? whole.labels + start : NULL};
}

/* Whether the samples are sorted by class. With few samples, the chi-squared test cannot tell. */
static bool is_grouped(const splits *parts, int64_t classes) {
    const int64_t *labels = parts->train.labels; /* the validation labels follow these */
    int64_t groups = 1;
    for (int64_t i = 1; i < parts->train.count + parts->validation.count; i++)
        groups += labels[i] != labels[i - 1];
    return groups <= classes;
}

/* Pearson's chi-squared test. For k classes and no skew, the statistic has a mean of about k and a
 * standard deviation of sqrt(2 k). It would miss one small class with no training sample, so that
 * case is checked too. */
bool check_skew(const splits *parts, int64_t classes, bool *skewed) {
    struct {
        double trained, held;
    } *counts = allocate((size_t)classes, sizeof *counts);
    if (!counts)
        return false;
    for (int64_t i = 0; i < parts->train.count; i++)
        counts[parts->train.labels[i]].trained++;
    for (int64_t i = 0; i < parts->validation.count; i++)
        counts[parts->validation.labels[i]].held++;
    double share =
        (double)parts->validation.count / (double)(parts->train.count + parts->validation.count);
    double chi_squared = 0, k = 0;
    bool is_class_lost = false;
    for (int64_t c = 0; share > 0 && c < classes; c++) {
        double expected = share * (counts[c].trained + counts[c].held);
        if (expected == 0)
            continue;
        chi_squared += pow(counts[c].held - expected, 2) / (expected * (1 - share));
        is_class_lost |= counts[c].trained == 0 && counts[c].held > 1;
        k++;
    }
    free(counts);
    *skewed = share > 0 &&
              (chi_squared > k + 6 * sqrt(2 * k) || is_class_lost || is_grouped(parts, classes));
    return true;
}

static void swap_rows(uint8_t *rows, size_t size, size_t i, size_t j) {
    for (size_t k = 0; k < size; k++) {
        uint8_t held = rows[i * size + k];
        rows[i * size + k] = rows[j * size + k];
        rows[j * size + k] = held;
    }
}

void shuffle_samples(images *part) {
    size_t size = row_size(whole_of(part));
    for (size_t i = 1; i < part->count; i++) {
        size_t j = wgt_random_bits(0, 0, i) % (i + 1);
        swap_rows(part->pixels.data, size, i, j);
        swap_rows(part->labels.data, sizeof(int64_t), i, j);
    }
}

bool make_splits(splits *parts, const dataset *data, double share) {
    const double slack = 1e-6; /* a share such as 0.2 is not exact */
    split all = whole_of(&data->parts[TRAINING]);
    if (share < 0) {
        *parts = (splits){all, whole_of(&data->parts[VALIDATION]), whole_of(&data->parts[TEST])};
        return parts->validation.count > 0 ||
               fail("%s has no validation part of its own, such as x_val.npy, val.csv or a folder "
                    "val; give --validation a share",
                    data->source.text);
    }
    int64_t held = (int64_t)((double)all.count * share + slack);
    if (share > 0 && held == 0)
        return fail("%s has %" PRId64 " training samples; at least %.0f are needed for some to "
                    "validate, or else --validation 0",
                    data->source.text, all.count, ceil(1 / share - slack));
    if (held == all.count)
        return fail("--validation leaves no samples to train on");
    *parts = (splits){part_of(all, 0, all.count - held), part_of(all, all.count - held, held),
                      whole_of(&data->parts[TEST])};
    return true;
}

/* Takes one at random from each of `count` equal stretches, since the first few samples, or every
 * k-th, may all be of one class. */
bool draw_samples(images *drawn, split part, int64_t count) {
    drawn->type = part.type;
    drawn->sample = WGT_SHAPE(part.features);
    drawn->count = (size_t)spread_count(part, count);
    drawn->pixels.size = drawn->labels.size = 0;
    bool ok = reserve(&drawn->pixels, drawn->count * row_size(part));
    for (int64_t i = 0; ok && i < (int64_t)drawn->count; i++) {
        const int64_t start = spread_index(part, count, i);
        const uint64_t length = (uint64_t)(spread_index(part, count, i + 1) - start);
        split one =
            part_of(part, start + (int64_t)(wgt_random_bits(0, 1, (uint64_t)i) % length), 1);
        ok = append(&drawn->pixels, one.pixels, row_size(one)) &&
             append(&drawn->labels, one.labels, sizeof *one.labels);
    }
    return ok;
}

bool limit_training(splits *parts, dataset *data, int64_t count) {
    if (count == 0 || count == parts->train.count)
        return true;
    if (count > parts->train.count)
        return fail("--train-size %" PRId64 " is more than the %" PRId64
                    " samples that %s has to train on",
                    count, parts->train.count, data->source.text);
    if (!draw_samples(&data->drawn, parts->train, count))
        return false;
    parts->train = whole_of(&data->drawn);
    return true;
}

uint64_t fingerprint_of(split part) {
    uint64_t hash =
        hash_bytes((uint64_t)part.count, part.pixels, (size_t)part.count * row_size(part));
    return hash_bytes(hash, part.labels, (size_t)part.count * sizeof *part.labels);
}
