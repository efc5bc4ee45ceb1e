/* Keeps an output from replacing a file that holds someone's work. */
#ifndef TOOLS_COMMAND_SUPPORT_OUTPUTS_H
#define TOOLS_COMMAND_SUPPORT_OUTPUTS_H

#include "tools/command/support/files.h"
#include "tools/command/support/flags.h"

typedef enum output_kind {
    MODEL_OUTPUT,
    REPORT_OUTPUT,
    DOT_OUTPUT,
    PAGE_OUTPUT,
    C_OUTPUT,
    WEIGHTS_OUTPUT,
    DUMP_OUTPUT
} output_kind;

/* The flag --force, which sets a bool. */
flag force_flag(bool *force);

/* Fails if the file cannot be written or, without `force`, if writing it would lose something. An
 * empty file may be replaced. A report, graph or export that wengert wrote may be replaced by
 * another of its kind. A model may not, since it may have taken days to train. */
bool check_output(const char *file, output_kind kind, bool force);

/* Tells other runs that this one is going to write a file. Starts as zeros. */
typedef struct output_lock {
    path file; /* hidden, beside the output */
    FILE *stream;
} output_lock;

/* Fails if another process holds the lock. A process that dies gives its locks up. */
bool lock_output(output_lock *lock, const char *file);
void unlock_output(output_lock *lock);

#endif
