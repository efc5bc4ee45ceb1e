#include "tools/command/support/flags.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"

/* getopt_long returns FIRST_FLAG + i for flag i, which is no character's code. */
enum { FIRST_FLAG = 256 };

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

/* Takes the flag at argv[optind], with its value. */
static bool take_flag(command_line *line, const struct option *options, int argc, char **argv) {
    const char *argument = argv[optind];
    int found = getopt_long(argc, argv, "+:h", options, NULL);
    if (found >= FIRST_FLAG)
        return set_flag(&line->flags[found - FIRST_FLAG], optarg);
    if (found == 'h') {
        print_help(line);
        line->exit_status = EXIT_SUCCESS;
        return false;
    }
    if (found == ':')
        return fail("%s needs a value; see 'wengert %s --help'", argument, argv[0]);
    if (optopt != 0)
        return fail("%.*s takes no value", (int)strcspn(argument, "="), argument);
    return fail("unknown option '%s'; see 'wengert %s --help'", argument, argv[0]);
}

bool parse_command_line(command_line *line, int argc, char **argv) {
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; line->flags[i].name; i++) {
        const flag *f = &line->flags[i];
        int argument = f->placeholder ? required_argument : no_argument;
        options[i + 1] = (struct option){f->name, argument, NULL, FIRST_FLAG + i};
        if (f->preset)
            set_flag(f, f->preset);
    }

    line->operands = argv + 1;
    line->exit_status = EXIT_USAGE;
    bool flags_ended = false, ok = true;
    while (ok && optind < argc) {
        char *argument = argv[optind];
        if (flags_ended || (strncmp(argument, "--", 2) != 0 && strcmp(argument, "-h") != 0)) {
            ok = add_operand(line, argv[0], argument);
            optind++;
        } else if (strcmp(argument, "--") == 0) {
            flags_ended = true;
            optind++;
        } else {
            ok = take_flag(line, options, argc, argv);
        }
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
