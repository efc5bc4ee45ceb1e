/* Tells a table's header from a first sample. */
#ifndef TOOLS_COMMAND_DATA_HEADER_H
#define TOOLS_COMMAND_DATA_HEADER_H

#include "tools/command/data/table.h"

/* `row` lies above the table's rows, and is not in their census. `known` has the names to expect,
 * or is empty. */
bool is_header(const data_table *t, const cell_row *row, const word_set *known);

/* Whether the row is a header as R writes it, with no cell above the column of row names. */
bool is_short_header(const data_table *t, const cell_row *row);

#endif
