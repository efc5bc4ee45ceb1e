/* A table: its cells, the names of its columns, and how its numbers are written. */
#ifndef TOOLS_COMMAND_DATA_TABLE_H
#define TOOLS_COMMAND_DATA_TABLE_H

#include "tools/command/data/census.h"
#include "tools/command/data/words.h"

/* How a file writes its numbers. Zeros if none of them shows it. */
typedef struct number_style {
    char separator;
    unsigned mark;
} number_style;

typedef struct data_table {
    cells cells; /* without the header */
    bool has_header;
    word_set names;     /* "column N" where the file gives none */
    census *census;     /* of each column */
    unsigned marks;     /* of all the columns of numbers */
    number_style usual; /* that of the training table */
} data_table;

/* `known` and `usual` are the column names and the style of the training table, or are empty. Call
 * table_free even after a failure. */
bool read_table(data_table *t, const char *file, const word_set *known, number_style usual);
void table_free(data_table *t);

/* For "1,234" or "1.234": the decimal mark that the column's other numbers show, or else the
 * file's, or else that of a training table with the same separator, or else the one that goes with
 * the separator. 0 if nothing tells. */
unsigned likely_mark(const data_table *t, size_t column, const char *cell);

/* Sets `value`, to NaN for a missing one. Fails for text, and for a number that is ambiguous. */
bool read_number_in(const data_table *t, const cell_row *row, size_t column, double *value);

/* Says that the cell should have been a number, and returns false. */
bool refuse_text(const data_table *t, const cell_row *row, size_t column);

#endif
