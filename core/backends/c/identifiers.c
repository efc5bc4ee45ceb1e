/* Makes names for C from those that the user gave. So that those clash with nothing, no macro
 * in the embedded kernels may start with in_ or out_. A function of theirs that holds _param_, or
 * ends in _run, _load or _labels, must start with wgi_; check_name knows the exception, v_load. */
#include "core/backends/c/printer.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_EXPORT_NAME = 40, LONGEST_GIVEN_NAME = 48 };

/* An export's header is NAME.h, which with -I. would hide a header of the same name. So these names
 * are refused: the headers of C and POSIX, those that C libraries include internally, and ours. */
static const char headers[] =
    " assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal"
    " stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn"
    " string tgmath threads time uchar wchar wctype"
    " aio cpio dirent dlfcn endian fcntl fmtmsg fnmatch ftw glob grp iconv langinfo libgen libintl"
    " monetary mqueue ndbm netdb nl_types poll pthread pwd regex sched search semaphore spawn"
    " strings syslog tar termios ulimit unistd utime utmpx wordexp"
    " alloca features features_time64 getopt malloc memory newlib picolibc stdc_predef"
    " wengert wengert_models ";

/* In any case, as the file systems of macOS and Windows would find it. */
static bool is_a_header(const char *name) {
    char word[LONGEST_EXPORT_NAME + 3];
    (void)snprintf(word, sizeof word, " %s ", name);
    for (char *c = word; *c; c++)
        *c = *c >= 'A' && *c <= 'Z' ? (char)(*c - 'A' + 'a') : *c;
    return strstr(headers, word) != NULL;
}

/* Whether the export would define a name that starts like the library's own: "wgt_file" gives
 * wgt_file_load, and "Wgt" gives WGT_ERROR_VALUE. */
static bool has_our_prefix(const char *name) {
    return strspn(name, "wW") == 1 && strspn(name + 1, "gG") == 1 &&
           strspn(name + 2, "tTiI") == 1 && (!name[3] || name[3] == '_');
}

static void check_name(wgi_printer *printer, const char *name) {
    const size_t length = strspn(name, WGI_WORD_LETTERS);
    if (name[length] || !length || length > LONGEST_EXPORT_NAME || strchr("0123456789_", *name))
        wgi_workspace_fail(
            &printer->work, WGT_ERROR_ARGUMENT,
            "the name \"%.60s\" must be a letter and up to %d more letters, digits or _", name,
            LONGEST_EXPORT_NAME - 1);
    else if (is_a_header(name))
        wgi_workspace_fail(
            &printer->work, WGT_ERROR_ARGUMENT,
            "a header named after \"%s\" would hide <%s.h>; choose another name, such as my_%s",
            name, name, name);
    else if (has_our_prefix(name) || (printer->options.weights && strcmp(name, "v") == 0))
        wgi_workspace_fail(
            &printer->work, WGT_ERROR_ARGUMENT,
            "the name \"%s\" would clash with the library's own names; choose another", name);
}

void wgi_check_names(wgi_printer *printer) {
    const wgt_export_options *options = &printer->options;
    check_name(printer, printer->name);
    if (options->parameters_of)
        check_name(printer, options->parameters_of);
    for (size_t i = 0; i < options->label_count && wgi_printer_ok(printer); i++)
        if (!options->labels || !options->labels[i])
            wgi_workspace_fail(&printer->work, WGT_ERROR_ARGUMENT, "label %zu is NULL", i);
}

/* Returns owner + prefix + given, with other characters than letters and digits replaced by _. The
 * prefix keeps it from being a keyword or a macro. If `given` is too long or not ASCII, a hash of
 * it is appended. The result depends on no other name, since exports that share a parameter must
 * agree on it. */
static wgi_identifier identifier_for(const char *owner, const char *prefix, const char *given) {
    wgi_identifier result;
    size_t length = (size_t)snprintf(result.text, sizeof result, "%s%s", owner, prefix);
    bool has_lost = strlen(given) > LONGEST_GIVEN_NAME;
    for (const char *at = given; *at && at - given < LONGEST_GIVEN_NAME; at++) {
        has_lost |= (unsigned char)*at > 127;
        if (*at != '_' && strchr(WGI_WORD_LETTERS, *at))
            result.text[length++] = *at;
        else if (result.text[length - 1] != '_')
            result.text[length++] = '_';
    }
    result.text[length] = '\0';
    if (has_lost)
        (void)snprintf(result.text + length, sizeof result - length, "%s%08" PRIx32,
                       result.text[length - 1] == '_' ? "" : "_",
                       (uint32_t)wgi_hash(0, given, strlen(given)));
    return result;
}

/* Marks an identifier as taken. Returns the user's name that took it earlier, or NULL. */
static const char *claim(wgi_printer *printer, wgi_table *taken, const wgi_identifier *name,
                         const char *given) {
    wgi_entry *entry =
        wgi_workspace_put(&printer->work, taken, wgi_hash(0, name->text, strlen(name->text)) | 1);
    const char *earlier = entry ? entry->pointer : NULL;
    if (entry)
        entry->pointer = (void *)given;
    return earlier;
}

/* Such as "in_x" or, without a name of its own, "in0". */
static wgi_identifier argument_name(wgi_printer *printer, wgi_table *taken, const char *prefix,
                                    const char *given, size_t number) {
    wgi_identifier name = identifier_for(prefix, "_", given);
    if (!*given || claim(printer, taken, &name, given))
        (void)snprintf(name.text, sizeof name, "%s%zu", prefix, number);
    return name;
}

static void name_parameter(wgi_printer *printer, wgi_table *taken, wgi_array *array) {
    const char *owner = printer->options.parameters_of, *given = array->parameter->name;
    array->name = identifier_for(owner ? owner : printer->name, "_param_", given);
    const char *other = claim(printer, taken, &array->name, given);
    if (other)
        wgi_workspace_fail(
            &printer->work, WGT_ERROR_UNSUPPORTED,
            "the parameters \"%.60s\" and \"%.60s\" would have one name in C; rename one", other,
            given);
}

/* Parameters are named first: after a clash an argument can fall back on its number, as in "in0",
 * but a parameter cannot. */
void wgi_name_interface(wgi_printer *printer) {
    const wgi_program *program = printer->program;
    wgi_table taken = {0};
    for (size_t i = 0; printer->name[i]; i++) {
        const char c = printer->name[i];
        printer->capitals.text[i] = (char)(c >= 'a' ? c - 'a' + 'A' : c);
    }
    for (size_t i = 0; i < program->parameter_count; i++)
        if (printer->arrays[i].size)
            name_parameter(printer, &taken, &printer->arrays[i]);
    for (size_t i = 0; i < program->input_count; i++)
        printer->whole.inputs[i].name =
            argument_name(printer, &taken, "in", program->bytes + program->inputs[i].name, i);
    printer->outputs =
        wgi_workspace_take(&printer->work, program->output_count * sizeof *printer->outputs);
    for (size_t i = 0; printer->outputs && i < program->output_count; i++)
        printer->outputs[i] =
            argument_name(printer, &taken, "out", program->bytes + program->outputs[i].name, i);
    wgi_release(printer->work.arena.allocator, taken.entries);
}
