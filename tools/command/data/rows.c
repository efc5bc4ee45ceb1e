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
    size_t *places;    /* in the table, of each of the columns */
    word_set *names;   /* of the classes; NULL if no labels are wanted */
    size_t unknown;    /* the cells with a category that has no feature */
    size_t unlabelled; /* rows */
} encoder;

static size_t target_of(const columns *c) { return column_count(c) - 1; }

static bool find_places(encoder *e) {
    const size_t count = target_of(e->columns) + (e->names != NULL);
    e->places = allocate(count, sizeof *e->places);
    for (size_t i = 0; e->places && i < count; i++) {
        const char *name = e->columns->names.list.names[i];
        const int64_t place = find_word(&e->table->names, name);
        if (place < 0)
            return fail("%s has no column '%.100s', which the training table has beside its "
                        "target, '%.100s'; "
                        "give it the same columns",
                        e->table->cells.file, name,
                        e->columns->names.list.names[target_of(e->columns)]);
        e->places[i] = (size_t)place;
    }
    return e->places != NULL;
}

static bool encode_cell(encoder *e, const cell_row *row, size_t i, double *features) {
    const column *c = column_at(e->columns, i);
    if (c->kind == CATEGORY) {
        const char *cell = cell_in(&e->table->cells, row, e->places[i]);
        const int64_t category = find_word(&c->categories, cell);
        if (category >= 0)
            features[category] = 1;
        e->unknown += category < 0 && !is_missing(cell);
        return true;
    }
    if (!read_number_in(e->table, row, e->places[i], features))
        return false;
    if (c->kind == NUMBER_WITH_GAPS)
        features[1] = isnan(features[0]) != 0;
    features[0] = isnan(features[0]) ? c->fill : features[0];
    return true;
}

/* Appends the row's label, if it has one. */
static bool encode_label(const encoder *e, const cell_row *row, images *part) {
    const size_t place = e->places[target_of(e->columns)];
    const char *cell = cell_in(&e->table->cells, row, place);
    if (part->label_kind == NAMES)
        return is_missing(cell) || add_named_label(part, e->names, cell);
    double value;
    return read_number_in(e->table, row, place, &value) &&
           (isnan(value) || append(&part->labels, &value, sizeof value));
}

static bool encode_row(encoder *e, const cell_row *row, images *part) {
    const size_t labels = part->labels.size, size = (size_t)e->columns->features * sizeof(double);
    if (e->names && !encode_label(e, row, part))
        return false;
    if (e->names && part->labels.size == labels) {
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
        find_places(e) && reserve(&part->pixels, grid->height * (size_t)features * sizeof(double));
    for (size_t row = 0; ok && row < grid->height; row++)
        ok = encode_row(e, &grid->rows[row], part);
    free(e->places);
    return ok && (part->count > 0 || fail("%s: no row has a target", grid->file));
}

static bool read_table_for(data_table *t, const char *file, const columns *known) {
    const bool ok = read_table(t, file, &known->names);
    t->usual = known->style;
    return ok;
}

static bool take_part(dataset *data, images *part, const data_table *t, const columns *c) {
    const char *file = base_name(t->cells.file), *target = c->names.list.names[target_of(c)];
    if (data->parts[TRAINING].count > 0 && find_word(&t->names, target) < 0)
        return append_text(&data->notes, "%s is left out, as it has no column '%s'.\n", file,
                           target);
    encoder e = {t, c, .names = &data->names};
    return encode(&e, part) &&
           (e.unlabelled == 0 ||
            append_text(&data->notes,
                        "Rows of %s that are left out, as they have no target: %zu.\n", file,
                        e.unlabelled));
}

bool read_table_part(dataset *data, images *part, const char *file, const read_request *how) {
    data_table t;
    const bool ok = read_table_for(&t, file, how->columns) &&
                    (column_count(how->columns) > 0 ||
                     choose_columns(how->columns, &t, how->target, &data->notes)) &&
                    take_part(data, part, &t, how->columns);
    table_free(&t);
    return ok;
}

static bool note_surprises(const encoder *e, bytes *notes) {
    const cells *grid = &e->table->cells;
    return (e->table->has_header ||
            append_text(notes, "%s has no header, so its columns are matched by their order.\n",
                        grid->file)) &&
           (grid->empty_rows == 0 ||
            append_text(notes, "%s: rows of empty cells, which get no answer and no index: %zu.\n",
                        grid->file, grid->empty_rows)) &&
           (e->unknown == 0 ||
            append_text(
                notes,
                "%s: cells with a category that the model does not use, taken as missing: %zu.\n",
                grid->file, e->unknown));
}

bool read_table_batch(images *part, const char *file, const columns *known, bytes *notes) {
    data_table t;
    encoder e = {&t, .columns = known};
    const bool ok =
        read_table_for(&t, file, known) && encode(&e, part) && note_surprises(&e, notes);
    table_free(&t);
    return ok;
}
