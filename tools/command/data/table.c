#include "tools/command/data/table.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/command/data/header.h"
#include "tools/command/data/numerals.h"
#include "tools/command/support/errors.h"

/* ---- Numbers ----------------------------------------------------------------------------- */

unsigned likely_mark(const data_table *t, size_t column, const char *cell) {
    const unsigned shown = t->census[column].marks ? t->census[column].marks : t->marks;
    if (shown)
        return shown == EITHER_MARK ? 0 : shown;
    const char separator = t->cells.separator;
    if (separator == t->usual.separator)
        return t->usual.mark;
    return separator == ',' || (separator != ';' && !strchr(cell, ',')) ? POINT : 0;
}

static bool refuse_cell(const data_table *t, const cell_row *row, size_t column, const char *why) {
    return fail("%s, line %" PRIu32 ": '%.100s' in the column '%.100s' %s", t->cells.file,
                row->line, cell_in(&t->cells, row, column), t->names.list.names[column], why);
}

bool refuse_text(const data_table *t, const cell_row *row, size_t column) {
    return refuse_cell(t, row, column, "is not a number; mend it, or leave the cell empty");
}

bool read_number_in(const data_table *t, const cell_row *row, size_t column, double *value) {
    const char *cell = cell_in(&t->cells, row, column);
    const unsigned likely = likely_mark(t, column, cell);
    if (!likely && strpbrk(cell, ".,") && marks_that_fit(cell) == EITHER_MARK)
        return refuse_cell(t, row, column,
                           "may have decimals or thousands; save the table with no separator of "
                           "thousands, and with commas between its cells");
    const unsigned mark = likely ? likely : POINT;
    if (read_numeral(cell, mark, value) || read_numeral(cell, EITHER_MARK - mark, value))
        return fabs(*value) <= FLT_MAX || refuse_cell(t, row, column, "is too large for float32");
    *value = NAN;
    return is_missing_number(cell) || refuse_text(t, row, column);
}

/* ---- The table --------------------------------------------------------------------------- */

/* `header` is NULL if there is none. R's has no cell above the first column, of row names. */
static bool name_columns(data_table *t, const cell_row *header) {
    const cells *c = &t->cells;
    const size_t unnamed = !header ? c->width : header->count < c->width;
    for (size_t i = 0; i < c->width; i++) {
        char number[32];
        snprintf(number, sizeof number, "column %zu", i + 1);
        const char *name = header && i >= unnamed ? cell_in(c, header, i - unnamed) : "";
        const int64_t index = add_word(&t->names, *name ? name : number);
        if (index < 0)
            return false;
        if (header && index != (int64_t)i)
            return fail("%s, line %" PRIu32 ": two columns are named '%.100s'; rename one", c->file,
                        header->line, t->names.list.names[index]);
    }
    return true;
}

/* Takes the header out of the rows, and counts the others in the census. Returns whether there is a
 * header, which is then the row above the first. */
static bool take_header(data_table *t, const word_set *known) {
    cells *c = &t->cells;
    const cell_row *first = c->rows;
    c->rows++, c->height--;
    for (size_t i = 0; i < c->height; i++)
        add_to_census(t->census, c, &c->rows[i]);
    if (is_header(c, t->census, first, known))
        return true;
    c->rows--, c->height++;
    add_to_census(t->census, c, first);
    if (c->title_rows == 0 || !is_short_header(c, t->census, first - 1))
        return false;
    c->title_rows--;
    return true;
}

/* A spreadsheet's row of sums would be one sample, far larger than all the others. */
static bool check_no_totals(const cells *c) {
    static const char *const words[] = {"Total", "Totals", "Total:", "Grand Total", "Sum"};
    const cell_row *last = &c->rows[c->height - 1];
    const char *cell = cell_in(c, last, 0);
    for (size_t i = 0; c->height > 1 && i < sizeof words / sizeof *words; i++)
        if (strcasecmp(cell, words[i]) == 0 && count_in_column(c, 0, cell) == 1)
            return fail("%s, line %" PRIu32
                        ": the last row starts with '%s'; remove it if it holds "
                        "sums, or else move it up",
                        c->file, last->line, cell);
    return true;
}

bool read_table(data_table *t, const char *file, const word_set *known, number_style usual) {
    *t = (data_table){.usual = usual};
    cells *c = &t->cells;
    t->census = read_cells(c, file) ? allocate(c->width, sizeof *t->census) : NULL;
    if (!t->census)
        return false;
    t->has_header = take_header(t, known);
    for (size_t i = 0; i < c->width; i++)
        t->marks |= is_numeric(&t->census[i]) ? t->census[i].marks : 0;
    if (c->height == 0)
        return fail("%s has a header and no rows", file);
    return name_columns(t, t->has_header ? c->rows - 1 : NULL) && check_no_totals(c);
}

void table_free(data_table *t) {
    cells_free(&t->cells);
    words_free(&t->names);
    free(t->census);
}
