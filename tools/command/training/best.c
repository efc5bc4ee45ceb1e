#include "tools/command/training/best.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/command/model/provenance.h"
#include "tools/command/support/errors.h"

#define BEST_KEY "best" /* the epoch, its accuracy and its loss */

enum { LONGEST_STEM = 200 }; /* so that the name stays within 255 bytes */

/* A smaller drop in accuracy is the usual noise from one epoch to the next. */
static const double far_behind = 0.05;

bool beats_best(const best_epoch *b, measurement score) {
    if (b->by_accuracy && has_best(b) && score.accuracy != b->score.accuracy)
        return score.accuracy > b->score.accuracy;
    return !has_best(b) || score.loss < b->score.loss;
}

bool is_far_behind_best(const best_epoch *b, measurement score) {
    return !beats_best(b, score) && score.accuracy < b->score.accuracy - far_behind;
}

bool replace_best(best_epoch *b, const model *m, const journal *j, measurement score) {
    if (!take_snapshot(&b->run, m, j)) {
        best_free(b); /* it may be half copied */
        return false;
    }
    if (b->wrote_file)
        remove(b->file.text);
    *b = (best_epoch){b->by_accuracy, epochs_in(j), score, .run = b->run};
    return true;
}

/* For "net.safetensors": "net.best.safetensors", then "net.best2.safetensors", and so on. %.0d
 * prints nothing for 0. */
static path best_path(const char *save_path, int number) {
    const char *name = base_name(save_path), *dot = strrchr(name, '.');
    const char *suffix = dot && strcmp(dot, ".safetensors") == 0 ? dot : "";
    size_t stem = strlen(name) - strlen(suffix);
    path result;
    snprintf(result.text, sizeof result.text, "%.*s%.*s.best%.0d%s", (int)(name - save_path),
             save_path, (int)(stem < LONGEST_STEM ? stem : LONGEST_STEM), name,
             number > 1 ? number : 0, suffix);
    return result;
}

static bool is_taken(path file) {
    struct stat status;
    return lstat(file.text, &status) == 0;
}

bool write_best(best_epoch *b, wgt_file *description, const char *save_path) {
    char text[80];
    snprintf(text, sizeof text, "%" PRId64 ",%.17g,%.17g", b->epoch, b->score.accuracy,
             b->score.loss);
    int number = 1;
    while (is_taken(best_path(save_path, number)))
        number++;
    path file = best_path(save_path, number);
    b->wrote_file = file_ok(description, wgt_file_set_metadata(description, BEST_KEY, text)) &&
                    file_ok(description,
                            wgt_file_save(description, b->run.tensors, WGT_SAFETENSORS, file.text));
    if (b->wrote_file)
        b->file = file;
    return b->wrote_file;
}

static bool value_starts(const wgt_file *start, const wgt_file *whole, const char *key) {
    const char *a = wgt_file_metadata(start, key), *b = wgt_file_metadata(whole, key);
    return a && b && strncmp(a, b, strlen(a)) == 0;
}

/* A file is from the model's own run if its data is the same, and its history is a prefix of the
 * run's. */
static bool read_own_best(const model *m, const char *file_name, double numbers[MAX_LIST]) {
    wgt_file *file = wgt_file_new(NULL);
    wgt_store *tensors = wgt_store_new(NULL);
    const char *text = wgt_file_load(file, tensors, file_name) == WGT_OK
                           ? wgt_file_metadata(file, BEST_KEY)
                           : NULL;
    bool is_own = text && read_list(text, read_number, numbers, sizeof *numbers) == 3 &&
                  numbers[0] >= 0 && numbers[0] <= INT32_MAX &&
                  value_starts(file, m->saved, FINGERPRINT_KEY) &&
                  value_starts(file, m->saved, HISTORY_KEY);
    wgt_store_free(tensors);
    wgt_file_free(file);
    return is_own;
}

/* Loading over a copy of the model checks that the file has the model's tensors. The snapshot needs
 * no mark, since it has a file already. */
static bool load_snapshot(best_epoch *b, const model *m) {
    wgt_file *file = wgt_file_new(NULL);
    bool ok = take_snapshot(&b->run, m, &(journal){0}) &&
              file_ok(file, wgt_file_load(file, b->run.tensors, b->file.text));
    wgt_file_free(file);
    return ok;
}

bool find_earlier_best(best_epoch *b, const model *m, const char *resumed_path) {
    for (int number = 1; is_taken(best_path(resumed_path, number)); number++) {
        path file = best_path(resumed_path, number);
        double numbers[MAX_LIST];
        if (!read_own_best(m, file.text, numbers))
            continue;
        b->epoch = (int64_t)numbers[0]; /* a later file is a better one */
        b->score = (measurement){.accuracy = numbers[1], .loss = numbers[2]};
        b->file = file;
    }
    return !b->file.text[0] || load_snapshot(b, m);
}

bool restore_best(const best_epoch *b, model *m) {
    return copy_tensors(m->tape, b->run.tensors, m->store);
}

void best_free(best_epoch *b) {
    wgt_store_free(b->run.tensors);
    b->run.tensors = NULL;
}
