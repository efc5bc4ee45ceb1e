#include "tools/command/data/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/command/data/column_choice.h"
#include "tools/command/support/errors.h"

static const double most_numbers = 1e9; /* rows times features */

typedef struct encoder {
    const data_table *table;
    const columns *columns;
    dataset *data; /* takes the names of the classes; NULL if no labels are wanted */
    spellings *respelled;
    size_t *sources;   /* for each of the columns, its index in the table */
    size_t unknown;    /* the cells with a category that has no feature */
    size_t unlabelled; /* the rows with no target */
} encoder;

/* ---- Rows as features -------------------------------------------------------------------- */

static size_t target_of(const columns *c) { return column_count(c) - 1; }

static bool find_sources(encoder *e) {
    const size_t count = target_of(e->columns) + (e->data != NULL);
    e->sources = allocate(count, sizeof *e->sources);
    for (size_t i = 0; e->sources && i < count; i++) {
        const char *name = e->columns->names.list.names[i];
        const int64_t source = find_word(&e->table->names, name);
        if (source < 0)
            return fail("%s has no column '%.100s', which the training table has beside its "
                        "target, '%.100s'; give it the same columns",
                        e->table->cells.file, name,
                        e->columns->names.list.names[target_of(e->columns)]);
        e->sources[i] = (size_t)source;
    }
    return e->sources != NULL;
}

static bool encode_cell(encoder *e, const cell_row *row, size_t i, double *features) {
    const column *c = column_at(e->columns, i);
    if (c->kind == CATEGORY) {
        const char *cell = cell_in(&e->table->cells, row, e->sources[i]);
        const int64_t category = find_word(&c->categories, cell);
        if (category >= 0) {
            features[category] = 1;
            add_spelling(e->respelled, cell, c->categories.list.names[category]);
        }
        e->unknown += category < 0 && !is_missing(cell);
        return true;
    }
    if (!read_number_in(e->table, row, e->sources[i], features))
        return false;
    if (c->kind == NUMBER_WITH_GAPS)
        features[1] = isnan(features[0]) != 0;
    features[0] = isnan(features[0]) ? c->fill : features[0];
    return true;
}

/* Appends the row's label, if it has one. */
static bool encode_label(const encoder *e, const cell_row *row, images *part) {
    const size_t source = e->sources[target_of(e->columns)];
    const char *cell = cell_in(&e->table->cells, row, source);
    if (part->label_kind == NAMES)
        return is_missing(cell) || add_named_label(e->data, part, cell);
    double value;
    return read_number_in(e->table, row, source, &value) &&
           (isnan(value) || append(&part->labels, &value, sizeof value));
}

static bool encode_row(encoder *e, const cell_row *row, images *part) {
    const size_t labels = part->labels.size, size = (size_t)e->columns->features * sizeof(double);
    if (e->data && !encode_label(e, row, part))
        return false;
    if (e->data && part->labels.size == labels) {
        e->unlabelled++;
        return true;
    }
    double *features = memset(part->pixels.data + part->pixels.size, 0, size);
    for (size_t i = 0; i < target_of(e->columns);
         features += features_in(column_at(e->columns, i++)))
        if (!encode_cell(e, row, i, features))
            return false;
    part->pixels.size += size, part->count++;
    return true;
}

static bool encode(encoder *e, images *part) {
    const cells *grid = &e->table->cells;
    const int64_t features = e->columns->features;
    if ((double)grid->height * (double)features > most_numbers)
        return fail("%s has %zu rows of %" PRId64 " features, and the limit is %.0f numbers in "
                    "all; use fewer rows, or fewer columns of text",
                    grid->file, grid->height, features, most_numbers);
    *part = (images){.type = WGT_FLOAT64, .sample = WGT_SHAPE(features)};
    part->label_kind =
        column_at(e->columns, target_of(e->columns))->kind == TARGET_NAME ? NAMES : VALUES;
    bool ok =
        find_sources(e) && reserve(&part->pixels, grid->height * (size_t)features * sizeof(double));
    for (size_t row = 0; ok && row < grid->height; row++)
        ok = encode_row(e, &grid->rows[row], part);
    free(e->sources);
    return ok && (part->count > 0 || fail("%s: no row has a target", grid->file));
}

/* ---- Notes for the log ------------------------------------------------------------------- */

static bool note_count(const encoder *e, bytes *notes, const char *what, size_t count) {
    return count == 0 || append_text(notes, "%s: %s: %zu.\n", e->table->cells.file, what, count);
}

/* For a table that is read by another's columns. That of the training has its own list of them. */
static bool note_differences(const encoder *e, bytes *notes) {
    const cells *grid = &e->table->cells;
    return note_count(e, notes, "lines above the table, taken as a title", grid->title_rows) &&
           note_count(e, notes,
                      "cells with a category that the model does not use, taken as missing",
                      e->unknown) &&
           (e->table->has_header ||
            append_text(notes, "%s has no header, so its columns are matched by their order.\n",
                        grid->file));
}

/* ---- Whole tables ------------------------------------------------------------------------ */

static bool refuse_table(const char *file) {
    return fail("%s is a table, and the model was not trained on one, so it knows no columns; "
                "give it .npy arrays",
                file);
}

static bool take_part(dataset *data, images *part, const data_table *t, const read_request *how) {
    columns *c = how->columns;
    const bool is_first = column_count(c) == 0;
    if (is_first && !choose_columns(c, t, how->target, &data->notes))
        return false;
    const char *target = c->names.list.names[target_of(c)];
    if (data->parts[TRAINING].count > 0 && find_word(&t->names, target) < 0)
        return append_text(&data->notes, "%s is left out, as it has no column '%s'.\n",
                           t->cells.file, target);
    encoder e = {t, c, data, .respelled = &data->respelled};
    return encode(&e, part) && (is_first || note_differences(&e, &data->notes)) &&
           note_count(&e, &data->notes, "rows that are left out, as they have no target",
                      e.unlabelled);
}

bool read_table_part(dataset *data, images *part, const char *file, const read_request *how) {
    if (how->sample.rank > 0 && column_count(how->columns) == 0)
        return refuse_table(file);
    data_table t;
    const bool ok = read_table(&t, file, &how->columns->names, how->columns->style) &&
                    take_part(data, part, &t, how);
    table_free(&t);
    return ok;
}

bool read_table_batch(images *part, const char *file, const columns *known, bytes *notes) {
    if (column_count(known) == 0)
        return refuse_table(file);
    data_table t;
    spellings respelled = {0};
    encoder e = {&t, known, .respelled = &respelled};
    const bool ok = read_table(&t, file, &known->names, known->style) && encode(&e, part) &&
                    note_differences(&e, notes) &&
                    note_count(&e, notes, "rows of empty cells, which get no answer and no index",
                               t.cells.empty_rows) &&
                    note_spellings(&respelled, notes);
    table_free(&t);
    return ok;
}
