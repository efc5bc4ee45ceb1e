/* Sorts a table's cells into numbers, texts and missing ones. */
#ifndef TOOLS_COMMAND_DATA_CENSUS_H
#define TOOLS_COMMAND_DATA_CENSUS_H

#include "tools/command/data/cells.h"

/* The counts of a column's numbers and texts. Missing cells are neither. */
typedef struct census {
    size_t numbers, texts;
    const cell_row *first_text;
    unsigned marks; /* of the numbers that fit only one decimal mark */
} census;

/* Counts each cell of the row in the census of its column. */
void add_to_census(census *columns, const cells *c, const cell_row *row);

bool is_missing(const char *cell);

/* Also "None" and "-", which among text are categories. */
bool is_missing_number(const char *cell);

/* Neither a number nor missing. */
bool is_text(const char *cell);

/* Whether the column holds numbers, with perhaps a few cells that are mistakes. */
bool is_numeric(const census *c);

#endif
