#include "tools/command/support/exporting.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/outputs.h"
#include "tools/command/support/writing.h"

enum { LONGEST_NAME = 40 };

const char *read_c_file(const char *text, void *target) {
    const char *suffix = strrchr(text, '.');
    if (!suffix || strcmp(suffix, ".c") != 0 || !isalpha((unsigned char)*base_name(text)))
        return "a file whose name starts with a letter and ends in .c";
    return read_path(text, target);
}

/* The files of an export. Only some exports have the last. */
enum { SOURCE, HEADER, WEIGHTS, MOST_FILES };

static size_t file_count(const export_target *target) {
    return target->has_weights ? MOST_FILES : WEIGHTS;
}

static path path_of(const export_target *target, size_t which) {
    static const char *const suffixes[] = {"c", "h", "weights"};
    path file;
    snprintf(file.text, sizeof file.text, "%.*s%s", (int)strlen(target->file) - 1, target->file,
             suffixes[which]);
    return file;
}

bool is_in_export(const char *file, const export_target *target) {
    bool found = false;
    for (size_t i = 0; i < file_count(target); i++)
        found = found || same_file(file, path_of(target, i).text);
    return found;
}

bool check_export(const export_target *target, bool force) {
    bool ok = true;
    for (size_t i = file_count(target); ok && i-- > 0;)
        ok = check_output(path_of(target, i).text, i == WEIGHTS ? WEIGHTS_OUTPUT : C_OUTPUT, force);
    return ok;
}

static bool export_to_memory(wgt_plan *plan, const char *name, wgt_export_options options,
                             const char *postscript, bytes *files, size_t count) {
    FILE *streams[MOST_FILES] = {0};
    bool ok = true;
    for (size_t i = 0; i < count && ok; i++)
        ok = (streams[i] = open_buffer(&files[i])) != NULL;
    options.weights = streams[WEIGHTS];
    const wgt_status status =
        ok ? wgt_plan_export(plan, name, streams[SOURCE], streams[HEADER], &options) : WGT_OK;
    for (size_t i = 0; i < count && streams[i]; i++)
        ok = close_buffer(streams[i]) && ok;
    return ok && plan_ok(plan, status) && append_text(&files[HEADER], "%s", postscript);
}

bool save_as_c(wgt_tape *tape, wgt_plan *plan, const export_target *target,
               const char *postscript) {
    char name[LONGEST_NAME + 1] = "";
    const char *base = base_name(target->file);
    for (size_t i = 0; i < LONGEST_NAME && base[i + 2]; i++)
        name[i] = isalnum((unsigned char)base[i]) ? base[i] : '_';

    const wgt_export_options options = {
        .size = sizeof options, .labels = target->labels, .label_count = target->label_count};
    const size_t count = file_count(target);
    bytes files[MOST_FILES] = {0};
    bool ok = tape_ok(tape) && export_to_memory(plan, name, options, postscript, files, count);
    for (size_t i = 0; i < count; i++) {
        ok = ok && save_bytes(path_of(target, i).text, files[i]);
        free(files[i].data);
    }
    wgt_plan_free(plan);
    return ok;
}
