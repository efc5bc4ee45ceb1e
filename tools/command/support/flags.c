#include "tools/command/support/flags.h"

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

/* Only a whole name matches, as getopt_long's abbreviations would break with each new flag. */
static const flag *find_flag(const flag *flags, const char *name, size_t length) {
    for (const flag *f = flags; f->name; f++)
        if (strncmp(f->name, name, length) == 0 && !f->name[length])
            return f;
    return NULL;
}

/* Takes "--NAME", "--NAME=VALUE" or "--NAME VALUE" at argv[*at], and leaves `at` on its end. */
static bool take_flag(const command_line *line, char **argv, int *at) {
    const char *argument = argv[*at], *name = argument + 2, *equals = strchr(name, '=');
    const flag *f = find_flag(line->flags, name, strcspn(name, "="));
    if (!f)
        return fail("unknown option '%s'; see 'wengert %s --help'", argument, argv[0]);
    if (!f->placeholder)
        return equals ? fail("--%s takes no value", f->name) : set_flag(f, "yes");
    const char *value = equals ? equals + 1 : argv[++*at];
    return value ? set_flag(f, value)
                 : fail("%s needs a value; see 'wengert %s --help'", argument, argv[0]);
}

bool parse_command_line(command_line *line, int argc, char **argv) {
    for (const flag *f = line->flags; f->name; f++)
        if (f->preset)
            set_flag(f, f->preset);

    line->operands = argv + 1;
    line->exit_status = EXIT_USAGE;
    bool flags_ended = false, ok = true;
    for (int i = 1; ok && i < argc; i++) {
        if (!flags_ended && asks_for_help(argv[i])) {
            print_help(line);
            line->exit_status = EXIT_SUCCESS;
            return false;
        }
        if (flags_ended || strncmp(argv[i], "--", 2) != 0)
            ok = add_operand(line, argv[0], argv[i]);
        else if (argv[i][2])
            ok = take_flag(line, argv, &i);
        else
            flags_ended = true;
    }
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

static const char *read_threads(const char *text, void *target) {
    int64_t threads;
    if (!read_integer(text, 1, 256, &threads))
        return "a whole number from 1 to 256";
    *(int *)target = (int)threads;
    return NULL;
}

flag threads_flag(int *threads) {
    return (flag){"threads",    "N",     NULL,
                  read_threads, threads, "threads (default: the usable CPUs)"};
}

size_t read_list(const char *text, flag_reader *read_item, void *items, size_t item_size) {
    for (size_t count = 0; count < MAX_LIST; count++) {
        char item[128] = {0};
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
