/* wengert export: a saved model as C, from raw samples to scores. */
#include <stdlib.h>
#include <string.h>

#include "tools/command/commands.h"
#include "tools/command/model/model_file.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/exporting.h"
#include "tools/command/support/outputs.h"

static const char usage[] =
    "Usage: wengert export FILE -o NAME.c [OPTIONS]\n\n"
    "Writes a model from 'wengert train --save' as NAME.c and NAME.h, which need only libm.\n"
    "NAME_run takes raw samples to scores, and NAME_labels has the names of the classes.\n";

enum { NOTE_SIZE = 256 };

/* Exported code cannot refuse samples of another layout or scale, so its header states them. */
static void describe_samples(const model *m, char note[NOTE_SIZE]) {
    const char *axes = column_count(&m->columns) > 0
                           ? "features, as the model's metadata 'columns' lists them"
                       : m->sample.rank != IMAGE_RANK ? "features"
                       : m->layout == CHANNELS_LAST   ? "height, width, channels"
                                                      : "channels, height, width";
    char range[128] = "";
    if (m->has_range)
        snprintf(range, sizeof range, " In training, they ran from %.10g to %.10g.", m->range.low,
                 m->range.high);
    snprintf(note, NOTE_SIZE, "\n/* Give it samples as [%s].%s */\n", axes, range);
}

static bool check_takes_bytes(const model *m, const char *file_name) {
    return m->type == WGT_BYTE ||
           (m->type == WGT_FLOAT32 && m->white > 1 && column_count(&m->columns) == 0) ||
           fail("%s was trained on numbers that bytes cannot hold, such as fractions; export it "
                "without --bytes",
                file_name);
}

static bool export_model(const model *m, export_target target, int64_t batch, bool takes_bytes) {
    const wgt_type type = takes_bytes              ? WGT_BYTE
                          : m->type == WGT_FLOAT64 ? WGT_FLOAT64
                                                   : WGT_FLOAT32;
    const wgt_shape sample = stored_shape(m);
    wgt_shape shape = {sample.rank + 1, {batch}};
    memcpy(shape.size + 1, sample.size, (size_t)sample.rank * sizeof *shape.size);
    void *blank = allocate((size_t)batch, (size_t)features_of(sample) * width_of(type));
    if (!blank)
        return false;
    wgt_tape_reset(m->deferred);
    wgt_var samples = wgt_named(wgt_tensor(m->deferred, type, shape, blank, WGT_DATA), "samples");
    free(blank);
    bool is_last = sample.rank == IMAGE_RANK && m->layout == CHANNELS_LAST;
    wgt_var x = is_last ? wgt_permute(samples, WGT_AXES(0, 3, 1, 2)) : samples;
    wgt_var scores =
        wgt_named(model_scores(m, wgt_reshape(x, WGT_SHAPE(batch, -1)), false), "scores");
    char note[NOTE_SIZE];
    describe_samples(m, note);
    target.labels = (const char *const *)m->classes.names;
    target.label_count = (size_t)m->classes.count;
    return save_as_c(m->deferred, wgt_compile(m->deferred, &samples, 1, &scores, 1, NULL), &target,
                     note);
}

int export_command(int argc, char **argv) {
    export_target target = {0};
    int64_t batch = 0;
    bool takes_bytes = false, force = false;
    const flag flags[] = {
        {"output", "NAME.c", NULL, read_c_file, &target.file, "where to write it; -o for short"},
        {"batch-size", "N", "1", read_count, &batch, "samples in each call"},
        {"bytes", NULL, NULL, read_switch, &takes_bytes, "take samples as uint8_t, not as float"},
        {"weights", NULL, NULL, read_switch, &target.has_weights,
         "put the numbers in NAME.weights, for NAME_load"},
        force_flag(&force),
        {0},
    };
    command_line line = {.usage = usage, .flags = flags, .takes_operands = true};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (line.operand_count != 1 || !target.file || is_in_export(line.operands[0], &target)) {
        fail("export takes a model and a new file, as in: wengert export net.safetensors -o net.c");
        return EXIT_USAGE;
    }
    model m = {0};
    bool ok = model_open(&m, 1) && model_load(&m, line.operands[0]) &&
              check_export(&target, force) &&
              (!takes_bytes || check_takes_bytes(&m, line.operands[0])) &&
              export_model(&m, target, batch, takes_bytes);
    model_close(&m);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
