#include "tools/command/training/journal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

enum { POINTS_PER_EPOCH = 16, NUMBER_SIZE = 26 };

void print_accuracies_as_json(FILE *stream, epoch_result r, bool is_regression) {
    put_json_number(stream, is_regression ? ", \"train_r2\": " : ", \"train_acc\": ", r.accuracy);
    put_json_number(stream, ", \"val_loss\": ", r.validation_loss);
    put_json_number(stream,
                    is_regression ? ", \"val_r2\": " : ", \"val_acc\": ", r.validation_accuracy);
}

/* Each epoch is cut into POINTS_PER_EPOCH equal stretches, and the curve has a point for each. */
static bool ends_stretch(int64_t steps_done, int64_t per_epoch) {
    const int64_t step = (steps_done - 1) % per_epoch;
    return (step + 1) * POINTS_PER_EPOCH / per_epoch > step * POINTS_PER_EPOCH / per_epoch;
}

bool journal_add_step(journal *j, double loss, double hits, int64_t samples, int64_t per_epoch) {
    tally *now = &j->now;
    if (now->steps++ == 0)
        now->first_loss = loss;
    now->loss += loss * (double)samples;
    now->hits += hits;
    now->samples += (double)samples;
    now->stretch_loss += loss;
    now->stretch_steps++;
    if (!ends_stretch((int64_t)now->steps, per_epoch))
        return true;
    curve_point point = {now->steps / (double)per_epoch, now->stretch_loss / now->stretch_steps};
    now->stretch_loss = now->stretch_steps = 0;
    return append(&j->curve, &point, sizeof point);
}

bool journal_end_epoch(journal *j, epoch_result result) {
    j->now.loss = j->now.hits = j->now.samples = 0;
    return append(&j->results, &result, sizeof result);
}

static bool write_numbers(wgt_file *file, const char *key, const void *numbers, size_t size) {
    size_t count = size / sizeof(double), length = 0;
    char *text = allocate(count + 1, NUMBER_SIZE);
    for (size_t i = 0; text && i < count; i++) {
        double number;
        memcpy(&number, (const char *)numbers + i * sizeof number, sizeof number);
        length += (size_t)snprintf(text + length, NUMBER_SIZE, i ? " %.17g" : "%.17g", number);
    }
    bool ok = text && file_ok(file, wgt_file_set_metadata(file, key, text));
    free(text);
    return ok;
}

bool journal_write(const journal *j, journal_mark mark, wgt_file *file) {
    return write_numbers(file, "progress", &mark.now, sizeof mark.now) &&
           write_numbers(file, HISTORY_KEY, j->results.data, mark.results_size) &&
           write_numbers(file, "curve", j->curve.data, mark.curve_size);
}

/* Reads the key's list of numbers. False unless they fill a whole number of `item_size` items. */
static bool read_numbers(const wgt_file *file, const char *key, bytes *out, size_t item_size) {
    const char *text = wgt_file_metadata(file, key);
    for (char *end; text && *text; text = end) {
        double number = strtod(text, &end);
        if (end == text || isinf(number) || !append(out, &number, sizeof number))
            return false;
    }
    return text && out->size % item_size == 0;
}

bool journal_read(journal *j, const wgt_file *file, const char *file_name, int64_t per_epoch) {
    bytes now = {0};
    bool ok = read_numbers(file, "progress", &now, sizeof j->now) && now.size == sizeof j->now &&
              read_numbers(file, HISTORY_KEY, &j->results, sizeof(epoch_result)) &&
              read_numbers(file, "curve", &j->curve, sizeof(curve_point));
    if (ok)
        memcpy(&j->now, now.data, sizeof j->now);
    free(now.data);
    double into_epoch = j->now.steps - (double)(epochs_in(j) * per_epoch);
    ok = ok && into_epoch >= 0 && into_epoch < (double)per_epoch && into_epoch == floor(into_epoch);
    return ok ||
           fail("%s: the record of its progress is damaged, so it cannot be resumed", file_name);
}

void journal_free(journal *j) {
    free(j->results.data);
    free(j->curve.data);
}
