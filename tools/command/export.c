/* wengert export: a saved model as C, from raw samples to scores. */
#include <stdlib.h>
#include <string.h>

#include "tools/command/commands.h"
#include "tools/command/model/model_file.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/exporting.h"
#include "tools/command/support/files.h"

static const char usage[] =
    "Usage: wengert export FILE -o NAME.c [OPTIONS]\n\n"
    "Writes a model from 'wengert train --save' as NAME.c and NAME.h, which need only libm.\n"
    "NAME_run takes raw samples to scores, and NAME_labels has the names of the classes.\n";

static bool export_model(const model *m, const char *file, int64_t batch, wgt_type type) {
    wgt_shape shape = {m->sample.rank + 1, {batch}};
    memcpy(shape.size + 1, m->sample.size, (size_t)m->sample.rank * sizeof *shape.size);
    void *blank = allocate((size_t)batch, (size_t)features_of(m->sample) * sizeof(float));
    if (!blank)
        return false;
    wgt_tape_reset(m->tape);
    wgt_var samples = wgt_named(wgt_tensor(m->tape, type, shape, blank, WGT_DATA), "samples");
    wgt_var scores =
        wgt_named(model_scores(m, wgt_reshape(samples, WGT_SHAPE(batch, -1)), false), "scores");
    free(blank);
    const wgt_export_options options = {.size = sizeof options,
                                        .labels = (const char *const *)m->classes.names,
                                        .label_count = (size_t)m->classes.count};
    return save_as_c(m->tape, wgt_compile(m->tape, &samples, 1, &scores, 1, NULL), file, &options);
}

int export_command(int argc, char **argv) {
    const char *file = NULL;
    int64_t batch = 0;
    bool takes_bytes = false;
    const flag flags[] = {
        {"output", "NAME.c", NULL, read_c_file, &file, "where to write it; -o for short"},
        {"batch-size", "N", "1", read_count, &batch, "samples in each call"},
        {"bytes", NULL, NULL, read_switch, &takes_bytes, "take samples as uint8_t, not as float"},
        {0},
    };
    static char output_flag[] = "--output";
    for (int i = 1; i < argc; i++)
        argv[i] = strcmp(argv[i], "-o") == 0 ? output_flag : argv[i];
    command_line line = {.usage = usage, .flags = flags, .takes_operands = true};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (line.operand_count != 1 || !file || same_file(line.operands[0], file)) {
        fail("export takes a model and a new file, as in: wengert export net.safetensors -o net.c");
        return EXIT_USAGE;
    }
    model m = {0};
    bool ok = model_open(&m, 1) && model_load(&m, line.operands[0]) &&
              export_model(&m, file, batch, takes_bytes ? WGT_BYTE : WGT_FLOAT32);
    model_close(&m);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
