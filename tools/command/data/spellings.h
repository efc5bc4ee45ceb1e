/* The spellings that were taken for another, as "Red" for "red", so that the log can name them. */
#ifndef TOOLS_COMMAND_DATA_SPELLINGS_H
#define TOOLS_COMMAND_DATA_SPELLINGS_H

#include "tools/command/support/bytes.h"

enum { NAMED_SPELLINGS = 10, SPELLING_BYTES = 60 };

/* Starts as zeros. */
typedef struct spellings {
    size_t count;
    bool has_more;
    struct {
        char given[SPELLING_BYTES + 1], known[SPELLING_BYTES + 1];
    } pairs[NAMED_SPELLINGS];
} spellings;

/* Records that `given` was taken as `known`, unless the two are spelled alike. */
void add_spelling(spellings *s, const char *given, const char *known);

/* Adds a line that names them, if there are any. */
bool note_spellings(const spellings *s, bytes *notes);

#endif
