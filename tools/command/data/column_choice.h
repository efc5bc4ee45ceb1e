/* Decides from a training table how each of its columns is read. */
#ifndef TOOLS_COMMAND_DATA_COLUMN_CHOICE_H
#define TOOLS_COMMAND_DATA_COLUMN_CHOICE_H

#include "tools/command/data/columns.h"

/* `target` names a column, or is NULL for the last. Adds a line to `notes` for each decision. */
bool choose_columns(columns *chosen, const data_table *t, const char *target, bytes *notes);

#endif
