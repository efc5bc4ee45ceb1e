#include "tools/command/data/columns.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/data/numerals.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/flags.h"

static const char *const kind_names[COLUMN_KINDS] = {"number", "number-with-gaps", "category",
                                                     "target-number", "target-name"};

static bool has_fill(column_kind kind) { return kind == NUMBER || kind == NUMBER_WITH_GAPS; }

int64_t features_in(const column *c) {
    return c->kind == CATEGORY ? c->categories.list.count
                               : has_fill(c->kind) + (c->kind == NUMBER_WITH_GAPS);
}

const char *number_column_of(const columns *c, int64_t feature) {
    for (size_t i = 0; i < column_count(c) && feature >= 0;
         feature -= features_in(column_at(c, i++)))
        if (feature == 0 && has_fill(column_at(c, i)->kind))
            return c->names.list.names[i];
    return NULL;
}

bool add_column(columns *c, const char *name, column added) {
    c->features += features_in(&added);
    if (add_word(&c->names, name) >= 0 && append(&c->list, &added, sizeof added))
        return true;
    words_free(&added.categories);
    return false;
}

void columns_free(columns *c) {
    for (size_t i = 0; i < column_count(c); i++)
        words_free(&column_at(c, i)->categories);
    words_free(&c->names);
    free(c->list.data);
}

/* ---- Missing numbers --------------------------------------------------------------------- */

static double mean_of(split part, int64_t feature) {
    double sum = 0, count = 0;
    for (int64_t i = 0; i < part.count; i++) {
        const double x = element_at(part.type, part.pixels, i * part.features + feature);
        if (!isnan(x))
            sum += x, count++;
    }
    return sum / fmax(count, 1);
}

static void fill_feature(images *part, int64_t feature, double fill) {
    for (size_t i = 0; i < part->count; i++) {
        const int64_t at = (int64_t)i * features_of(part->sample) + feature;
        if (!isnan(element_at(part->type, part->pixels.data, at)))
            continue;
        if (part->type == WGT_FLOAT64)
            ((double *)part->pixels.data)[at] = fill;
        else
            ((float *)part->pixels.data)[at] = (float)fill;
    }
}

void fill_gaps(columns *c, split train, dataset *data) {
    int64_t feature = 0;
    for (size_t i = 0; i < column_count(c); feature += features_in(column_at(c, i++))) {
        column *each = column_at(c, i);
        if (!has_fill(each->kind))
            continue;
        each->fill = mean_of(train, feature);
        for (int part = 0; part < PARTS; part++)
            fill_feature(&data->parts[part], feature, each->fill);
    }
}

/* ---- As text: a line for each column, with tabs between its fields ----------------------- */

#define STYLE "style\t" /* starts a first line with the decimal mark and the separator */

char *join_columns(const columns *c) {
    bytes text = {0};
    bool ok = !c->style.mark || append_text(&text, STYLE "%c%c\n",
                                            c->style.mark == POINT ? '.' : ',', c->style.separator);
    for (size_t i = 0; ok && i < column_count(c); i++) {
        const column *each = column_at(c, i);
        ok = append_text(&text, "%s%s\t%s", i ? "\n" : "", kind_names[each->kind],
                         c->names.list.names[i]) &&
             (!has_fill(each->kind) || append_text(&text, "\t%.17g", each->fill));
        for (int64_t k = 0; ok && k < each->categories.list.count; k++)
            ok = append_text(&text, "\t%s", each->categories.list.names[k]);
    }
    if (ok)
        return (char *)text.data;
    free(text.data);
    return NULL;
}

static bool read_column(columns *c, char *line, bool is_last) {
    char *rest;
    const char *kind = strtok_r(line, "\t", &rest),
               *name = kind ? strtok_r(NULL, "\t", &rest) : NULL;
    column found = {0};
    while (name && found.kind < COLUMN_KINDS && strcmp(kind, kind_names[found.kind]) != 0)
        found.kind++;
    if (!name || found.kind == COLUMN_KINDS || (found.kind >= TARGET_NUMBER) != is_last ||
        find_word(&c->names, name) >= 0)
        return false;
    const char *field = strtok_r(NULL, "\t", &rest);
    bool ok = !has_fill(found.kind) || (field && !read_number(field, &found.fill));
    for (; ok && found.kind == CATEGORY && field; field = strtok_r(NULL, "\t", &rest))
        ok = add_word(&found.categories, field) >= 0;
    return add_column(c, name, found) && ok;
}

bool read_columns(columns *c, const char *text, const char *origin) {
    const size_t start = strlen(STYLE);
    if (strncmp(text, STYLE, start) == 0 && strcspn(text, "\n") == start + 2 && text[start + 2]) {
        c->style = (number_style){text[start + 1], text[start] == ',' ? COMMA : POINT};
        text += start + 3;
    }
    bytes copy = {0};
    bool ok = append(&copy, text, strlen(text) + 1);
    for (char *line = (char *)copy.data, *end; ok && line; line = end) {
        end = strchr(line, '\n');
        if (end)
            *end++ = '\0';
        ok = read_column(c, line, !end) || fail("%s: its list of columns is damaged", origin);
    }
    free(copy.data);
    return ok;
}
