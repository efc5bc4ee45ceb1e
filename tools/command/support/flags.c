#include "tools/command/support/flags.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"

bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static void print_help(const command_line *line) {
    printf("%s\nOptions:\n", line->usage);
    for (const flag *f = line->flags; f->name; f++) {
        int width = printf("  --%s %s", f->name, f->placeholder ? f->placeholder : "");
        printf("%*s%s", 22 - width, "", f->help);
        if (f->preset)
            printf(" (default: %s)", f->preset);
        putchar('\n');
    }
    printf("%-22s%s\n", "  --help", "show this help");
}

static bool set_flag(const flag *f, const char *text) {
    const char *wanted = f->read(text, f->target);
    return !wanted || fail("--%s must be %s, not '%s'", f->name, wanted, text);
}

static bool add_operand(command_line *line, const char *command, char *argument) {
    if (!line->takes_operands)
        return fail("unexpected argument '%s'; see 'wengert %s --help'", argument, command);
    line->operands[line->operand_count++] = argument;
    return true;
}

/* getopt_long reports flag i as FIRST_CODE + i, which is clear of its own ':' and '?'. */
enum { FIRST_CODE = 256 };

/* The flags as getopt_long's table, which the caller frees; or NULL. */
static struct option *getopt_table(const flag *flags) {
    int count = 0;
    while (flags[count].name)
        count++;
    struct option *table = allocate((size_t)count + 1, sizeof *table);
    for (int i = 0; table && i < count; i++) {
        const int has_value = flags[i].placeholder ? required_argument : no_argument;
        table[i] = (struct option){flags[i].name, has_value, NULL, FIRST_CODE + i};
    }
    return table;
}

/* Takes the flag at argv[optind], and its value. An abbreviation is refused, although getopt_long
 * accepts it: a script's --see would break, or change its meaning, when a flag is added. */
static bool take_flag(const flag *flags, const struct option *table, int argc, char **argv) {
    const char *argument = argv[optind];
    const int result = getopt_long(argc, argv, "+:", table, NULL);
    const int code = result >= FIRST_CODE ? result : optopt;
    const flag *f = code >= FIRST_CODE ? &flags[code - FIRST_CODE] : NULL;
    if (!f || strcspn(argument + 2, "=") != strlen(f->name))
        return fail("unknown option '%s'; see 'wengert %s --help'", argument, argv[0]);
    if (result == ':')
        return fail("%s needs a value; see 'wengert %s --help'", argument, argv[0]);
    if (result == '?')
        return fail("--%s takes no value", f->name);
    return set_flag(f, f->placeholder ? optarg : "yes");
}

static bool has_flag(const flag *flags, const char *name) {
    while (flags->name && strcmp(flags->name, name) != 0)
        flags++;
    return flags->name;
}

/* getopt_long sees only arguments that start with "--", since it would take an operand such as the
 * formula -x^2 for a cluster of short options. */
static bool take_arguments(command_line *line, const struct option *table, int argc, char **argv) {
    static char output_flag[] = "--output";
    optind = 0; /* with the call below, resets getopt_long and leaves optind at 1 */
    getopt_long(1, argv, "+:", table, NULL);
    bool ok = true;
    while (ok && optind < argc && strcmp(argv[optind], "--") != 0) {
        if (asks_for_help(argv[optind])) {
            print_help(line);
            line->exit_status = EXIT_SUCCESS;
            return false;
        }
        if (strcmp(argv[optind], "-o") == 0 && has_flag(line->flags, output_flag + 2))
            argv[optind] = output_flag;
        ok = strncmp(argv[optind], "--", 2) == 0 ? take_flag(line->flags, table, argc, argv)
                                                 : add_operand(line, argv[0], argv[optind++]);
    }
    for (int i = optind + 1; ok && i < argc; i++)
        ok = add_operand(line, argv[0], argv[i]);
    return ok;
}

bool parse_command_line(command_line *line, int argc, char **argv) {
    for (const flag *f = line->flags; f->name; f++)
        if (f->preset)
            set_flag(f, f->preset);

    struct option *table = getopt_table(line->flags);
    line->operands = argv + 1;
    line->exit_status = table ? EXIT_USAGE : EXIT_FAILURE;
    const bool ok = table && take_arguments(line, table, argc, argv);
    free(table);
    return ok;
}

const char *read_switch(const char *text, void *target) {
    (void)text;
    *(bool *)target = true;
    return NULL;
}

const char *read_path(const char *text, void *target) {
    *(const char **)target = text;
    return *text ? NULL : "a path";
}

const char *read_text(const char *text, void *target) {
    return read_path(text, target) ? "some text" : NULL;
}

const char *read_number(const char *text, void *target) {
    char *end;
    double number = strtod(text, &end);
    *(double *)target = number;
    return end != text && !*end && isfinite(number) ? NULL : "a finite number";
}

const char *read_positive(const char *text, void *target) {
    return !read_number(text, target) && *(double *)target > 0 ? NULL : "a number above 0";
}

const char *read_nonnegative(const char *text, void *target) {
    return !read_number(text, target) && *(double *)target >= 0 ? NULL : "a number, 0 or more";
}

/* strtoll saturates, and so overflow lands outside any narrower range. */
static bool read_integer(const char *text, int64_t low, int64_t high, int64_t *out) {
    char *end;
    *out = strtoll(text, &end, 10);
    return end != text && !*end && *out >= low && *out <= high;
}

const char *read_count(const char *text, void *target) {
    return read_integer(text, 1, 1000000000, target) ? NULL : "a whole number from 1 to 10^9";
}

const char *read_seed(const char *text, void *target) {
    return read_integer(text, 0, INT64_C(1) << 53, target) ? NULL : "a whole number from 0 to 2^53";
}

const char *read_precision(const char *text, void *target) {
    const bool rounds = strcmp(text, "bfloat16") == 0;
    *(wgt_precision *)target = rounds ? WGT_PRECISION_BFLOAT16 : WGT_PRECISION_FLOAT32;
    return rounds || strcmp(text, "float32") == 0 ? NULL : "float32 or bfloat16";
}

static const char *read_threads(const char *text, void *target) {
    int64_t threads;
    if (!read_integer(text, 1, 256, &threads))
        return "a whole number from 1 to 256";
    *(int *)target = (int)threads;
    return NULL;
}

flag threads_flag(int *threads) {
    return (flag){"threads",    "N",     NULL,
                  read_threads, threads, "threads (default: $WENGERT_THREADS, or the usable CPUs)"};
}

size_t read_list(const char *text, flag_reader *read_item, void *items, size_t item_size) {
    for (size_t count = 0; count < MAX_LIST; count++) {
        char item[ITEM_SIZE] = {0};
        size_t length = strcspn(text, ",");
        if (length >= sizeof item)
            return 0;
        memcpy(item, text, length);
        if (read_item(item, (char *)items + count * item_size))
            return 0;
        if (!text[length])
            return count + 1;
        text += length + 1;
    }
    return 0;
}
