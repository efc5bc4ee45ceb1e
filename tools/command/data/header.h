/* Tells a table's header from a first sample. */
#ifndef TOOLS_COMMAND_DATA_HEADER_H
#define TOOLS_COMMAND_DATA_HEADER_H

#include "tools/command/data/census.h"
#include "tools/command/data/words.h"

/* `row` lies above the cells `below`, and is not in the census of their `columns`. `known` has the
 * names to expect, or is empty. */
bool is_header(const cells *below, const census *columns, const cell_row *row,
               const word_set *known);

/* Whether the row is a header as R writes it, with no cell above the column of row names. */
bool is_short_header(const cells *below, const census *columns, const cell_row *row);

#endif
