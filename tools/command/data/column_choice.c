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

/* Whole numbers that count from 0 or 1 without a gap, in any order; or, under a name such as "id",
 * that nearly all differ. Sorts the values. */
static bool are_row_numbers(double *values, size_t count, bool is_named_so) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != floor(values[i]))
            return false;
    qsort(values, count, sizeof *values, ascending);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += values[i] != values[i - 1];
    return is_named_so ? 10 * distinct > 9 * count
                       : distinct == count && values[0] >= 0 && values[0] <= 1 &&
                             values[count - 1] - values[0] + 1 == (double)count;
}

static bool take_numbers(choice *c, size_t i) {
    const cells *grid = &c->table->cells;
    const size_t gaps = grid->height - c->table->census[i].numbers;
    double *values = allocate(grid->height, sizeof *values);
    bool ok = values != NULL;
    for (size_t row = 0; ok && row < grid->height; row++)
        ok = read_number_in(c->table, &grid->rows[row], i, &values[row]);
    const bool is_key = ok && grid->width > 2 &&
                        are_row_numbers(values, grid->height, has_name_of_key(c->table, i));
    free(values);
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
    double *counts; /* of each word */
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

/* The commonest words, in the order in which they came, so that spelling does not change it. */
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

/* Whether a column of numbers and text is of numbers, with some such as "unknown" or "<0.5" that
 * the user must mend. Otherwise it has categories, such as 1, 2 and "3+", or codes. */
static bool has_spoilt_numbers(const choice *c, size_t i, const tallied *found) {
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
    else if (ok && has_spoilt_numbers(c, i, &found))
        ok = take_numbers(c, i); /* which names the first cell that is none */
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
