#include "tools/command/data/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"

/* The squares of this many bytes add up within 32 bits, which is faster than in doubles. */
enum { ROWS_IN_32_BITS = UINT32_MAX / (UINT8_MAX * UINT8_MAX) };

/* ---- Ranges ------------------------------------------------------------------------------ */

value_range range_of(split part) {
    const int64_t count = part.count * part.features;
    value_range range = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < count; i++) {
        double x = element_at(part.type, part.pixels, i);
        range.low = x < range.low ? x : range.low;
        range.high = x > range.high ? x : range.high;
        if (part.type == WGT_BYTE && range.high - range.low == UINT8_MAX)
            break;
    }
    return range;
}

double peak_of(value_range range) { return fmax(fabs(range.low), fabs(range.high)); }

static double faint_peak_of(split part) {
    double peaks[SURVEY_SIZE] = {0};
    size_t count = 0;
    for (int64_t i = 0; i < spread_count(part, SURVEY_SIZE); i++) {
        peaks[count] = peak_of(range_of(part_of(part, spread_index(part, SURVEY_SIZE, i), 1)));
        count += peaks[count] > 0;
    }
    qsort(peaks, count, sizeof *peaks, ascending);
    return peaks[count / 20];
}

/* Resampling overshoots, so a picture's values may lie a little outside black and white. Real 8-bit
 * pictures do not all stay under 64, so in such data the largest value is white, as 16 is in the
 * bundled digits. */
double white_level_of(value_range range) {
    double white = range.high < 1.5 ? 1 : range.high < 64 ? round(range.high) : UINT8_MAX;
    return range.low >= -0.1 * white && range.high <= 1.1 * UINT8_MAX ? white : 0;
}

/* ---- Means and variances ----------------------------------------------------------------- */

static void add_bytes(const uint8_t *restrict x, int64_t count, uint32_t *restrict sums,
                      uint32_t *restrict squares) {
    for (int64_t j = 0; j < count; j++) {
        sums[j] += x[j];
        squares[j] += (uint16_t)(x[j] * x[j]);
    }
}

/* Adds up x and x^2, exactly. */
static bool sum_bytes(split part, double *sums, double *squares) {
    const int64_t n = part.features;
    uint32_t *partial = allocate(2 * (size_t)n, sizeof *partial);
    if (!partial)
        return false;
    for (int64_t i = 0; i < part.count; i++) {
        add_bytes(part.pixels + i * n, n, partial, partial + n);
        if ((i + 1) % ROWS_IN_32_BITS != 0 && i + 1 < part.count)
            continue;
        for (int64_t j = 0; j < n; j++) {
            sums[j] += partial[j];
            squares[j] += partial[n + j];
            partial[j] = partial[n + j] = 0;
        }
    }
    free(partial);
    return true;
}

/* Adds up d and d^2, where d is x minus the first sample, so that a large offset cannot drown the
 * variance. Returns whether every x is whole. */
static bool sum_differences(split part, double *sums, double *squares) {
    bool is_whole = true;
    for (int64_t i = 0; i < part.count; i++)
        for (int64_t j = 0; j < part.features; j++) {
            double x = element_at(part.type, part.pixels, i * part.features + j);
            double d = x - element_at(part.type, part.pixels, j);
            sums[j] += d;
            squares[j] += d * d;
            is_whole = is_whole && x == floor(x);
        }
    return is_whole;
}

bool measure_statistics(statistics *s, split part) {
    const bool is_bytes = part.type == WGT_BYTE;
    s->mean = allocate(2 * (size_t)part.features, sizeof *s->mean);
    if (!s->mean)
        return false;
    s->variance = s->mean + part.features;
    if (is_bytes && !sum_bytes(part, s->mean, s->variance))
        return false;
    s->is_whole = is_bytes || sum_differences(part, s->mean, s->variance);
    for (int64_t j = 0; j < part.features; j++) {
        double mean = s->mean[j] / (double)part.count;
        s->variance[j] = fmax(s->variance[j] / (double)part.count - mean * mean, 0);
        s->mean[j] = mean + (is_bytes ? 0 : element_at(part.type, part.pixels, j));
    }
    s->range = range_of(part);
    s->faint_peak = faint_peak_of(part);
    return true;
}

void statistics_free(statistics *s) { free(s->mean); }

moments moments_of_labels(split part) {
    moments m = {0};
    for (int64_t i = 0; i < part.count; i++)
        m.mean += label_value(part.labels, i);
    m.mean /= (double)part.count;
    for (int64_t i = 0; i < part.count; i++)
        m.variance += pow(label_value(part.labels, i) - m.mean, 2) / (double)part.count;
    return m;
}
