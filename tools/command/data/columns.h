/* How a table's columns become a model's features and its label. */
#ifndef TOOLS_COMMAND_DATA_COLUMNS_H
#define TOOLS_COMMAND_DATA_COLUMNS_H

#include "tools/command/data/splits.h"
#include "tools/command/data/table.h"

typedef enum column_kind {
    NUMBER,           /* one feature */
    NUMBER_WITH_GAPS, /* and a second, which is 1 where the cell is missing */
    CATEGORY,         /* a feature for each category, of which at most one is 1 */
    TARGET_NUMBER,
    TARGET_NAME,
    COLUMN_KINDS
} column_kind;

typedef struct column {
    column_kind kind;
    double fill; /* for a missing number; NaN until fill_gaps has run */
    word_set categories;
} column;

/* Starts as zeros. The features come in the order of the list, and the target is its last. */
typedef struct columns {
    word_set names;
    bytes list; /* a column for each name */
    int64_t features;
    number_style style;
} columns;

static inline size_t column_count(const columns *c) { return c->list.size / sizeof(column); }
static inline column *column_at(const columns *c, size_t i) { return (column *)c->list.data + i; }
int64_t features_in(const column *c);

/* The name of the column whose number the feature is, or NULL if it is a 1 or a 0. */
const char *number_column_of(const columns *c, int64_t feature);

/* Takes over the column's categories, also if it fails. */
bool add_column(columns *c, const char *name, column added);

/* Sets each fill to the mean of the training part, and puts it in the gaps of all parts. */
void fill_gaps(columns *c, split train, dataset *data);

/* As text for a model's file, which the caller frees, or NULL; and back. */
char *join_columns(const columns *c);
bool read_columns(columns *c, const char *text, const char *origin);

void columns_free(columns *c);

#endif
