#include "tools/command/data/table.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/command/data/numerals.h"
#include "tools/command/support/errors.h"

/* ---- Cells ------------------------------------------------------------------------------- */

bool is_missing(const char *cell) {
    static const char *const spellings[] = {"", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strcasecmp(cell, spellings[i]) == 0)
            return true;
    return false;
}

/* Among text, these are categories. */
static bool is_missing_number(const char *cell) {
    return is_missing(cell) || strcasecmp(cell, "none") == 0 || strcmp(cell, "-") == 0;
}

static census census_of(const cells *c, size_t column) {
    census found = {0};
    for (const cell_row *row = c->rows; row < c->rows + c->height; row++) {
        const char *cell = cell_in(c, row, column);
        const unsigned marks = marks_that_fit(cell);
        if (marks)
            found.numbers++, found.marks |= marks == EITHER_MARK ? 0 : marks;
        else if (!is_missing_number(cell) && found.texts++ == 0)
            found.first_text = row;
    }
    return found;
}

bool is_numeric(const census *c) {
    return c->numbers > c->texts && (c->texts <= 1 || 10 * c->texts < c->numbers);
}

/* For "1,234" or "1.234": the mark that the column's other numbers show, or else the file's, or
 * else that of a training table with the same separator, or else the one that goes with the
 * separator. 0 if nothing tells. */
static unsigned likely_mark(const data_table *t, size_t column, const char *cell) {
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

bool read_number_in(const data_table *t, const cell_row *row, size_t column, double *value) {
    const char *cell = cell_in(&t->cells, row, column);
    unsigned mark = marks_that_fit(cell);
    *value = NAN;
    if (!mark)
        return is_missing_number(cell) ||
               refuse_cell(t, row, column, "is not a number; mend it, or leave the cell empty");
    if (mark == EITHER_MARK)
        mark = strpbrk(cell, ".,") ? likely_mark(t, column, cell) : POINT;
    if (!mark)
        return refuse_cell(t, row, column,
                           "may have decimals or thousands; save the table with no separator of "
                           "thousands, and with commas between its cells");
    *value = value_of(cell, mark);
    return fabs(*value) <= FLT_MAX || refuse_cell(t, row, column, "is too large for float32");
}

/* ---- The header -------------------------------------------------------------------------- */

/* pandas names columns 0, 1, 2 and so on, perhaps after a blank above its index. */
static bool counts_columns(const cells *below, const cell_row *row) {
    const size_t start = !*cell_in(below, row, 0);
    for (size_t i = start; i < below->width; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i - start);
        if (strcmp(cell_in(below, row, i), number) != 0)
            return false;
    }
    return true;
}

static bool recurs(const cells *below, const char *cell, size_t column) {
    for (const cell_row *row = below->rows; row < below->rows + below->height; row++)
        if (strcasecmp(cell_in(below, row, column), cell) == 0)
            return true;
    return false;
}

static bool is_text(const char *cell) { return !marks_that_fit(cell) && !is_missing_number(cell); }

/* A header has text above numbers, or a name above the classes that is not one of them. */
static bool looks_like_header(const data_table *t, const cell_row *row) {
    const cells *below = &t->cells;
    for (size_t i = 0; i < below->width; i++)
        if (is_text(cell_in(below, row, i)) && is_numeric(&t->census[i]))
            return true;
    const char *last = cell_in(below, row, below->width - 1);
    return counts_columns(below, row) || (is_text(last) && !recurs(below, last, below->width - 1));
}

static bool has_known_name(const cells *c, const cell_row *row, const word_set *known) {
    for (size_t i = 0; i < c->width; i++)
        if (find_word(known, cell_in(c, row, i)) >= 0)
            return true;
    return false;
}

static bool name_columns(data_table *t, const cell_row *header) {
    for (size_t i = 0; i < t->cells.width; i++) {
        char number[32];
        snprintf(number, sizeof number, "column %zu", i + 1);
        const char *name = t->has_header ? cell_in(&t->cells, header, i) : "";
        const int64_t place = add_word(&t->names, *name ? name : number);
        if (place != (int64_t)i)
            return place >= 0 && fail("%s, line %" PRIu32 ": two columns are named '%.100s'; "
                                      "rename one",
                                      t->cells.file, header->line, t->names.list.names[place]);
    }
    return true;
}

static void take_census(data_table *t) {
    t->marks = 0;
    for (size_t i = 0; i < t->cells.width; i++) {
        t->census[i] = census_of(&t->cells, i);
        t->marks |= is_numeric(&t->census[i]) ? t->census[i].marks : 0;
    }
}

bool read_table(data_table *t, const char *file, const word_set *known) {
    *t = (data_table){0};
    cells *c = &t->cells;
    t->census = read_cells(c, file) ? allocate(c->width, sizeof *t->census) : NULL;
    if (!t->census)
        return false;
    const cell_row *first = c->rows;
    c->rows++, c->height--;
    take_census(t);
    t->has_header = known->list.count ? has_known_name(c, first, known) ||
                                            (c->width > 2 && counts_columns(c, first))
                                      : looks_like_header(t, first);
    if (!t->has_header) {
        c->rows--, c->height++;
        take_census(t);
    }
    return (c->height > 0 || fail("%s has a header and no rows", file)) && name_columns(t, first);
}

void table_free(data_table *t) {
    cells_free(&t->cells);
    words_free(&t->names);
    free(t->census);
}
