/* A table's rows as samples. */
#ifndef TOOLS_COMMAND_DATA_ROWS_H
#define TOOLS_COMMAND_DATA_ROWS_H

#include "tools/command/data/columns.h"

/* Reads a table into a part of the data set, without the rows that have no target. If the request
 * has no columns yet, they are chosen from this table. Beside a training part, a table with no
 * target column is passed over. */
bool read_table_part(dataset *data, images *part, const char *file, const read_request *how);

/* Reads every row, with no labels. Adds a line to `notes` for whatever could surprise. */
bool read_table_batch(images *part, const char *file, const columns *known, bytes *notes);

#endif
