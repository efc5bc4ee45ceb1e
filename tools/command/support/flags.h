/* A subcommand's flags as one table, from which come their parsing, defaults and help. */
#ifndef TOOLS_COMMAND_SUPPORT_FLAGS_H
#define TOOLS_COMMAND_SUPPORT_FLAGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_LIST 64
#define ITEM_SIZE 128 /* holds the text of any item of a list */

/* Reads `text` into `target` and returns NULL, or returns what the text should have been. */
typedef const char *flag_reader(const char *text, void *target);

typedef struct flag {
    const char *name;        /* without the dashes; NULL ends the table */
    const char *placeholder; /* for the value, in the help; NULL for a switch, which reads "yes" */
    const char *preset;      /* the default, as it would be typed, or NULL */
    flag_reader *read;
    void *target;
    const char *help;
} flag;

typedef struct command_line {
    const char *usage; /* the help, up to the list of flags */
    const flag *flags;
    bool takes_operands; /* arguments that are not flags */
    char **operands;     /* set by parse_command_line, as are the fields below */
    size_t operand_count;
    int exit_status;
} command_line;

bool asks_for_help(const char *argument);

/* False if the command is to end now with line->exit_status: after --help, or a mistake. Only
 * "--NAME", "-h" and, for --output, "-o" are flags, so that an operand may start with a minus.
 * Reorders argv. */
bool parse_command_line(command_line *line, int argc, char **argv);

flag_reader read_switch;      /* bool: set to true */
flag_reader read_path;        /* const char *: not empty */
flag_reader read_text;        /* the same, for what is not a path */
flag_reader read_number;      /* double: finite */
flag_reader read_positive;    /* double: above 0 */
flag_reader read_nonnegative; /* double: 0 or more */
flag_reader read_count;       /* int64_t: 1 to 10^9 */
flag_reader read_seed;        /* int64_t: 0 to 2^53 */
flag_reader read_precision;   /* wgt_precision: float32 or bfloat16 */

/* A paragraph for the usage of a subcommand that takes --precision. */
#define PRECISION_USAGE                                                                            \
    "With --precision bfloat16, the training step's matrix products and convolutions round\n"      \
    "their factors to bfloat16. Sums and weights stay float32. That is faster only on the\n"       \
    "avx512 kernels of a CPU with AVX512_BF16; elsewhere it rounds alike and gains nothing.\n"

/* The flag --threads, which sets an int. */
flag threads_flag(int *threads);

/* Reads up to MAX_LIST items of `item_size` bytes, separated by commas. Returns how many, or 0 if
 * the text is no such list. */
size_t read_list(const char *text, flag_reader *read_item, void *items, size_t item_size);

#endif
