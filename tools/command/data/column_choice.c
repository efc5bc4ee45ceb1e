#include "tools/command/data/column_choice.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/data/numerals.h"
#include "tools/command/support/errors.h"

enum {
    MOST_CATEGORIES = 100,
    FEW_NUMBERS = 12,
    FEW_TEXTS = 2,
    LISTED_COLUMNS = 40 /* in a wider table, the plain columns of numbers share one line */
};

typedef struct choice {
    columns *chosen;
    const data_table *table;
    bytes *notes;
    size_t unlisted;
} choice;

static const char *name_of(const choice *c, size_t i) { return c->table->names.list.names[i]; }

static bool leave_out(const choice *c, size_t i, const char *why) {
    return append_text(c->notes, "  %s: left out, as %s\n", name_of(c, i), why);
}

/* ---- Numbers ----------------------------------------------------------------------------- */

static bool has_name_of_key(const data_table *t, size_t i) {
    static const char *const patterns[] = {"[Ii][Dd]", "*[ _.-][Ii][Dd]", "*[a-z]I[Dd]", "[Ii]ndex",
                                           "Unnamed: 0"};
    const char *name = t->names.list.names[i];
    for (size_t k = 0; k < sizeof patterns / sizeof *patterns; k++)
        if (fnmatch(patterns[k], name, 0) == 0)
            return true;
    return t->has_header && strcmp(name, "column 1") == 0; /* a blank above an index */
}

/* NaN if the cell holds none. */
static double whole_number_in(const data_table *t, size_t row, size_t i) {
    const char *cell = cell_in(&t->cells, &t->cells.rows[row], i);
    double x;
    const bool is_number = read_numeral(cell, likely_mark(t, i, cell) == COMMA ? COMMA : POINT, &x);
    return is_number && x == floor(x) ? x : NAN;
}

/* Whether the column counts its rows from 0 or 1, in any order. Most columns fail within a few
 * rows. `seen` has a false for each number from 0 to the height. */
static bool counts_rows(const data_table *t, size_t i, bool *seen) {
    const size_t height = t->cells.height;
    for (size_t row = 0; row < height; row++) {
        const double x = whole_number_in(t, row, i);
        if (!(x >= 0 && x <= (double)height) || seen[(size_t)x])
            return false;
        seen[(size_t)x] = true;
    }
    return !seen[0] || !seen[height];
}

/* Whether the column holds whole numbers that nearly all differ. `values` has room for them. */
static bool has_distinct_numbers(const data_table *t, size_t i, double *values) {
    const size_t height = t->cells.height;
    for (size_t row = 0; row < height; row++) {
        values[row] = whole_number_in(t, row, i);
        if (isnan(values[row]))
            return false;
    }
    qsort(values, height, sizeof *values, ascending);
    size_t distinct = 1;
    for (size_t row = 1; row < height; row++)
        distinct += values[row] != values[row - 1];
    return 10 * distinct > 9 * height;
}

/* Sets `is_key` if the column only identifies the rows. The only feature is never taken for a key.
 */
static bool check_for_key(const data_table *t, size_t i, bool *is_key) {
    const bool is_named = has_name_of_key(t, i);
    void *scratch = allocate(t->cells.height + 1, is_named ? sizeof(double) : sizeof(bool));
    if (!scratch)
        return false;
    *is_key = t->cells.width > 2 &&
              (is_named ? has_distinct_numbers(t, i, scratch) : counts_rows(t, i, scratch));
    free(scratch);
    return true;
}

static bool take_numbers(choice *c, size_t i) {
    const cells *grid = &c->table->cells;
    const size_t gaps = grid->height - c->table->census[i].numbers;
    bool is_key = false, ok = check_for_key(c->table, i, &is_key);
    if (!ok || is_key)
        return ok && leave_out(c, i, "it numbers the rows");
    if (gaps > 0)
        ok = append_text(c->notes, "  %s: numbers, %zu missing\n", name_of(c, i), gaps);
    else if (grid->width <= LISTED_COLUMNS)
        ok = append_text(c->notes, "  %s: numbers\n", name_of(c, i));
    else
        c->unlisted++;
    return ok && add_column(c->chosen, name_of(c, i),
                            (column){gaps ? NUMBER_WITH_GAPS : NUMBER, .fill = NAN});
}

/* ---- Text -------------------------------------------------------------------------------- */

typedef struct tallied {
    word_set all;
    double *counts; /* of each word, and then room for a copy */
    size_t filled;
} tallied;

static bool tally_words(tallied *found, const cells *grid, size_t i) {
    found->counts = allocate(2 * grid->height, sizeof *found->counts);
    for (size_t row = 0; found->counts && row < grid->height; row++) {
        const char *cell = cell_in(grid, &grid->rows[row], i);
        if (is_missing(cell))
            continue;
        const int64_t place = add_word(&found->all, cell);
        if (place < 0)
            return false;
        found->counts[place]++, found->filled++;
    }
    return found->counts != NULL;
}

/* Keeps the commonest words in the order of their first rows. An alphabetical order would depend on
 * their spelling. */
static bool keep_commonest(word_set *kept, const tallied *found) {
    const size_t count = (size_t)found->all.list.count;
    double *sorted = memcpy(found->counts + count, found->counts, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    const size_t first = count > MOST_CATEGORIES ? count - MOST_CATEGORIES : 0;
    size_t ties = 0;
    while (first + ties < count && sorted[first + ties] == sorted[first])
        ties++;
    for (size_t k = 0; k < count; k++) {
        const bool is_tie = found->counts[k] == sorted[first] && ties > 0;
        ties -= is_tie;
        if ((is_tie || found->counts[k] > sorted[first]) &&
            add_word(kept, found->all.list.names[k]) < 0)
            return false;
    }
    return true;
}

static bool take_categories(const choice *c, size_t i, const tallied *found) {
    const int64_t count = found->all.list.count;
    const size_t gaps = c->table->cells.height - found->filled;
    column made = {.kind = CATEGORY};
    const bool ok =
        keep_commonest(&made.categories, found) &&
        append_text(c->notes, "  %s: %" PRId64 " categor%s", name_of(c, i), count,
                    count == 1 ? "y" : "ies") &&
        (count <= MOST_CATEGORIES ||
         append_text(c->notes, ", of which the %d commonest are used", MOST_CATEGORIES)) &&
        (gaps == 0 || append_text(c->notes, ", %zu missing", gaps)) && append_text(c->notes, "\n");
    return add_column(c->chosen, name_of(c, i), made) && ok;
}

/* Whether a column of numbers and text was meant to be numbers, and has cells such as "unknown" or
 * "<0.5" that the user must mend. Otherwise it has categories, such as 1, 2 and "3+", or codes. */
static bool has_mistyped_numbers(const choice *c, size_t i, const tallied *found) {
    const census *all = &c->table->census[i];
    size_t numbers = 0;
    for (int64_t k = 0; k < found->all.list.count; k++)
        numbers += marks_that_fit(found->all.list.names[k]) != 0;
    if (numbers <= FEW_NUMBERS)
        return is_numeric(all) && all->texts <= FEW_TEXTS;
    const bool has_letters =
        all->first_text &&
        fnmatch("*[A-Za-z]*", cell_in(&c->table->cells, all->first_text, i), 0) == 0;
    return is_numeric(all) || (size_t)found->all.list.count - numbers <= FEW_TEXTS ||
           (!has_letters && 3 * all->numbers > all->texts);
}

static bool take_text(choice *c, size_t i) {
    tallied found = {0};
    bool ok = tally_words(&found, &c->table->cells, i);
    if (ok && found.filled == 0)
        ok = leave_out(c, i, "it is empty");
    else if (ok && has_mistyped_numbers(c, i, &found))
        ok = refuse_text(c->table, c->table->census[i].first_text, i);
    else if (ok && 3 * (size_t)found.all.list.count > 2 * found.filled)
        ok = leave_out(c, i, "nearly every row has a text of its own");
    else if (ok)
        ok = take_categories(c, i, &found);
    words_free(&found.all);
    free(found.counts);
    return ok;
}

/* ---- All of them ------------------------------------------------------------------------- */

static int64_t find_target(const data_table *t, const char *target) {
    const int64_t last = (int64_t)t->cells.width - 1;
    const int64_t place = target ? find_word(&t->names, target) : last;
    if (place < 0)
        fail("%s has no column '%s' for --target; its columns run from '%.100s' to '%.100s'",
             t->cells.file, target, t->names.list.names[0], t->names.list.names[last]);
    return place;
}

static bool note_layout(const data_table *t, bytes *notes) {
    const size_t titles = t->cells.title_rows;
    return append_text(notes, "The columns%s", t->has_header ? "" : ", which have no header") &&
           (titles == 0 ||
            append_text(notes, ", below %zu line%s of title", titles, titles == 1 ? "" : "s")) &&
           append_text(notes, ":\n");
}

bool choose_columns(columns *chosen, const data_table *t, const char *target, bytes *notes) {
    if (t->cells.width < 2)
        return fail("%s has one column; put commas, semicolons or tabs between its cells",
                    t->cells.file);
    if (t->marks && t->marks != EITHER_MARK)
        chosen->style = (number_style){t->cells.separator, t->marks};
    choice c = {chosen, t, notes, 0};
    const int64_t label = find_target(t, target);
    bool ok = label >= 0 && note_layout(t, notes);
    for (size_t i = 0; ok && i < t->cells.width; i++)
        if (i != (size_t)label)
            ok = t->census[i].numbers > 0 && t->census[i].texts == 0 ? take_numbers(&c, i)
                                                                     : take_text(&c, i);
    if (!ok)
        return false;
    if (chosen->features == 0)
        return fail("%s has no column to learn from: beside the target, each is empty, or holds "
                    "unique names or row numbers",
                    t->cells.file);
    const column_kind kind = is_numeric(&t->census[label]) ? TARGET_NUMBER : TARGET_NAME;
    return (c.unlisted == 0 || append_text(notes, "  the other %zu: numbers\n", c.unlisted)) &&
           append_text(notes, "  %s: the target\n", name_of(&c, (size_t)label)) &&
           add_column(chosen, name_of(&c, (size_t)label), (column){.kind = kind});
}
