#include "tools/command/data/census.h"

#include <string.h>
#include <strings.h>

#include "tools/command/data/numerals.h"

bool is_missing(const char *cell) {
    static const char *const spellings[] = {"", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strcasecmp(cell, spellings[i]) == 0)
            return true;
    return false;
}

bool is_missing_number(const char *cell) {
    return is_missing(cell) || strcasecmp(cell, "none") == 0 || strcmp(cell, "-") == 0;
}

bool is_text(const char *cell) { return !marks_that_fit(cell) && !is_missing_number(cell); }

void add_to_census(census *columns, const cells *c, const cell_row *row) {
    for (size_t i = 0; i < c->width; i++) {
        census *found = &columns[i];
        const char *cell = cell_in(c, row, i);
        const unsigned marks = marks_that_fit(cell);
        if (marks)
            found->numbers++, found->marks |= marks == EITHER_MARK ? 0 : marks;
        else if (!is_missing_number(cell) && (found->texts++ == 0 || row < found->first_text))
            found->first_text = row;
    }
}

bool is_numeric(const census *c) {
    return c->numbers > c->texts && (c->texts <= 1 || 10 * c->texts < c->numbers);
}
