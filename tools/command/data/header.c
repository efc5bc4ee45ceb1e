#include "tools/command/data/header.h"

#include <stdlib.h>
#include <string.h>

/* pandas names columns 0, 1, 2 and so on, perhaps after a blank above its index. */
static bool counts_columns(const cells *below, const cell_row *row) {
    const size_t start = !*cell_in(below, row, 0);
    for (size_t i = start; i < below->width; i++)
        if (strcmp(cell_in(below, row, i), numeral_of((double)(i - start)).text) != 0)
            return false;
    return true;
}

/* The year from 1800 to 2200 that the cell holds, or 0. */
static long year_in(const char *cell) {
    char *end;
    const long number = strtol(cell, &end, 10);
    return !*end && number >= 1800 && number <= 2200 ? number : 0;
}

static bool is_mostly_years(const cells *c, size_t column) {
    size_t years = 0;
    for (size_t i = 0; i < c->height; i++)
        years += year_in(cell_in(c, &c->rows[i], column)) != 0;
    return 2 * years > c->height;
}

/* As in "country,2019,2020,2021": the only numbers are two or more years, which rise or fall from
 * left to right, and stand above numbers that are no years. */
static bool lists_years(const cells *below, const cell_row *row) {
    size_t rises = 0, falls = 0, dated_columns = 0;
    long previous = 0;
    for (size_t i = 0; i < below->width; i++) {
        const char *cell = cell_in(below, row, i);
        const long year = year_in(cell);
        if (!year && *cell && !is_text(cell))
            return false;
        if (!year)
            continue;
        rises += previous && year >= previous;
        falls += previous && year <= previous;
        dated_columns += is_mostly_years(below, i);
        previous = year;
    }
    return (rises > 0) != (falls > 0) && dated_columns <= (rises + falls) / 2;
}

static bool has_text_above_numbers(const cells *below, const census *columns, const cell_row *row) {
    for (size_t i = 0; i < below->width; i++)
        if (is_text(cell_in(below, row, i)) && is_numeric(&columns[i]))
            return true;
    return false;
}

/* Whether the last cell is a text that is not one of the classes below it. */
static bool names_target(const cells *below, const cell_row *row) {
    const char *last = cell_in(below, row, below->width - 1);
    return is_text(last) && count_in_column(below, below->width - 1, last) == 0;
}

static bool has_known_name(const cells *c, const cell_row *row, const word_set *known) {
    for (size_t i = 0; i < c->width; i++)
        if (find_word(known, cell_in(c, row, i)) >= 0)
            return true;
    return false;
}

bool is_header(const cells *below, const census *columns, const cell_row *row,
               const word_set *known) {
    if (known->list.count > 0) /* "0,1" is more likely a sample */
        return has_known_name(below, row, known) ||
               (below->width > 2 && counts_columns(below, row));
    return has_text_above_numbers(below, columns, row) || counts_columns(below, row) ||
           names_target(below, row) || lists_years(below, row);
}

/* A title with commas in it may be one cell short too, but row names are never fractions. */
bool is_short_header(const cells *below, const census *columns, const cell_row *row) {
    if (row->count < 2 || row->count + 1 != below->width ||
        (is_numeric(&columns[0]) && columns[0].marks))
        return false;
    for (size_t i = 0; i < row->count; i++)
        if (!*cell_in(below, row, i))
            return false;
    return true;
}
