/* The cells of a CSV or TSV file, without its empty rows and any title above the header. */
#ifndef TOOLS_COMMAND_DATA_CELLS_H
#define TOOLS_COMMAND_DATA_CELLS_H

#include "tools/command/support/bytes.h"

typedef struct cell_row {
    uint32_t first, count; /* of its cells */
    uint32_t line;         /* where it starts in the file */
} cell_row;

typedef struct cells {
    const char *file;
    char separator;
    size_t width, height;
    const cell_row *rows; /* `height` of them, within all_rows */
    size_t title_rows;    /* above those, also in all_rows */
    size_t empty_rows;    /* such as ",,,"; a blank line does not count */
    bytes all_rows;
    bytes starts; /* a uint32_t for each cell: its offset in `texts` */
    bytes texts;
} cells;

/* Call cells_free even after a failure. */
bool read_cells(cells *c, const char *file);
void cells_free(cells *c);

/* Tidied, as by tidy_word. */
static inline const char *cell_in(const cells *c, const cell_row *row, size_t column) {
    return (const char *)c->texts.data + ((const uint32_t *)c->starts.data)[row->first + column];
}

/* The number of the column's cells that hold the text, in any letter case. */
size_t count_in_column(const cells *c, size_t column, const char *text);

#endif
