/* Checks what wgt_plan_export is given, and writes the header and the source. */
#include "core/plan/export/export.h"

#include "core/options.h"

#include <string.h>

enum { LONGEST_NAME = 40 };

static void check_name(wgi_source *source, const char *name) {
    const size_t length = strspn(name, WGI_WORD_LETTERS);
    if (name[length] || !length || length > LONGEST_NAME || strchr("0123456789_", *name))
        wgt_fail(source->draft.tape, WGT_ERROR_ARGUMENT,
                 "the name \"%.60s\" must be a letter and up to %d more letters, digits or _", name,
                 LONGEST_NAME - 1);
}

static void check_request(wgi_source *source) {
    const wgt_export_options *options = &source->options;
    check_name(source, source->name);
    if (options->parameters_of)
        check_name(source, options->parameters_of);
    for (size_t i = 0; i < options->label_count && wgi_source_ok(source); i++)
        if (!options->labels || !options->labels[i])
            wgt_fail(source->draft.tape, WGT_ERROR_ARGUMENT, "label %zu is NULL", i);
    for (size_t i = 0; wgi_source_ok(source) && source->name[i]; i++) {
        const char c = source->name[i];
        source->capitals.text[i] = (char)(c >= 'a' ? c - 'a' + 'A' : c);
    }
}

static void say_outputs(wgi_source *source) {
    source->step = source->plan->step_count;
    for (size_t i = 0; i < source->plan->output_count; i++) {
        const wgi_tensor *value = &source->plan->outputs[i];
        const wgi_tensor dense = wgi_dense(value->type, &value->shape, value->data);
        wgi_say(source, "if (%s) {\n", source->outputs[i].text);
        if (wgi_open_loops(source, (const wgi_tensor *[]){&dense, value}, 2, NULL)) {
            wgi_say(source, "*%s++ = @1;\n", source->outputs[i].text);
            wgi_close_loops(source);
        }
        wgi_say(source, "}\n");
    }
}

static void rehearse(wgi_source *source) {
    wgi_say_steps(source, false);
    say_outputs(source);
    wgi_say_pieces(source);
}

static void say_header(wgi_source *source) {
    const char *name = source->capitals.text;
    wgi_say(source,
            "/* %s: a plan, exported by wengert %s. */\n"
            "#ifndef %s_EXPORTED_H\n#define %s_EXPORTED_H\n\n#include <stdint.h>\n\n"
            "#ifdef __cplusplus\nextern \"C\" %s\n#endif\n\n",
            source->name, wgt_version(), name, name, "{");
    wgi_say_interface(source);
    wgi_say(source, "\n#ifdef __cplusplus\n%s\n#endif\n\n#endif\n", "}");
}

static void say_labels(wgi_source *source) {
    const size_t count = source->options.label_count;
    wgi_say(source, count ? "const char *const %s_labels[%z] = {\n" : "", source->name, count);
    for (size_t i = 0; i < count; i++) {
        wgi_say_string(source, source->options.labels[i]);
        wgi_say(source, i + 1 < count ? ",\n" : ",\n};\n");
    }
}

static void say_run(wgi_source *source) {
    wgi_say(source, "\n");
    wgi_say_signature(source);
    wgi_say(source, " {\nint status = 0;\n");
    for (size_t i = 0; i < source->plan->input_count; i++)
        wgi_say(source, "(void)%s;\n", source->inputs[i].name.text);
    wgi_say_steps(source, true);
    say_outputs(source);
    wgi_say(source, "return status;\n}\n");
}

/* It repeats the header's declarations, and so needs to know no file's name. */
static void say_source(wgi_source *source) {
    wgi_say(source,
            "/* %s: a plan, exported by wengert %s. It is C99, and needs libm but no heap.\n"
            " * Do not compile it with -ffast-math. */\n"
            "#include <float.h>\n#include <math.h>\n#include <stdbool.h>\n#include <stddef.h>\n"
            "#include <stdint.h>\n#include <string.h>\n\n",
            source->name, wgt_version());
    wgi_say_interface(source);
    wgi_say(source, "\n/* ---- Kernels, from the library's source ---- */\n\n");
    wgi_say_pieces(source);
    wgi_say(source, "/* ---- Memory ---- */\n\n");
    wgi_say_memory(source);
    say_labels(source);
    wgi_say(source, "\n/* ---- Steps ---- */\n");
    wgi_say_steps(source, false);
    say_run(source);
}

static void write_file(wgi_source *source, FILE *stream, void (*say)(wgi_source *)) {
    if (!stream || !wgi_source_ok(source))
        return;
    source->stream = stream;
    say(source);
    if (fflush(stream) != 0 || ferror(stream))
        wgt_fail(source->draft.tape, WGT_ERROR_IO, "the stream refused a write");
}

wgt_status wgt_plan_export(wgt_plan *plan, const char *name, FILE *source, FILE *header,
                           const wgt_export_options *options) {
    static void (*const stages[])(wgi_source *) = {
        check_request,     wgi_open_pieces, wgi_open_places,   wgi_name_interface,
        wgi_freeze_copies, rehearse,        wgi_lay_out_places};
    if (!plan)
        return WGT_ERROR_ARGUMENT;
    if (!name || !source)
        return wgi_error_set(&plan->error, WGT_ERROR_ARGUMENT,
                             "plan_export: needs a name and a stream for the source");
    wgt_tape empty = {.allocator = plan->allocator};
    wgi_source job = {plan, name,
                      .draft = {&empty, {.allocator = &empty.allocator}, .passes = WGI_SLAB}};
    wgi_read_sized(&job.options, sizeof job.options, options, &empty.error);
    for (size_t i = 0; i < sizeof stages / sizeof *stages && wgi_ok(&empty); i++)
        stages[i](&job);
    write_file(&job, source, say_source);
    write_file(&job, header, say_header);
    wgi_release(&empty.allocator, job.patches.entries);
    wgi_release(&empty.allocator, job.input_of.entries);
    wgi_release(&empty.allocator, job.pieces_by_name.entries);
    wgi_arena_free(&job.draft.arena);
    if (wgi_ok(&empty))
        return WGT_OK;
    return wgi_error_set(&plan->error, empty.error.status, "plan_export: %s", empty.error.text);
}
