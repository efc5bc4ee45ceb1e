/* From an array, of any format, to samples or labels. */
#include "tools/command/data/arrays.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

static size_t size_of(const array *a) {
    size_t size = 1;
    for (int axis = 0; axis < a->shape.rank; axis++)
        size *= (size_t)a->shape.size[axis];
    return size;
}

/* ---- Samples ----------------------------------------------------------------------------- */

static wgt_shape sample_shape(const array *x) {
    const int64_t *size = x->shape.size;
    if (x->shape.rank == 4)
        return WGT_SHAPE(size[1], size[2], size[3]);
    return x->shape.rank == 3 ? WGT_SHAPE(1, size[1], size[2])
                              : WGT_SHAPE((int64_t)size_of(x) / size[0]);
}

static void make_one_sample(wgt_shape *shape) {
    if (shape->rank == WGT_MAX_RANK || (shape->rank > 0 && shape->size[0] == 1))
        return;
    memmove(shape->size + 1, shape->size, (size_t)shape->rank++ * sizeof *shape->size);
    shape->size[0] = 1;
}

static bool take_samples(images *part, array *x, const char *file) {
    if (x->is_text)
        return fail("%s holds text, and samples must be numbers; save it as a CSV table", file);
    if (x->shape.rank == 0)
        return fail("%s holds one number, not a row or an image for each sample", file);
    *part = (images){x->type, sample_shape(x), (size_t)x->shape.size[0], x->elements,
                     .has_file_order = x->shape.rank == 4};
    x->elements = (bytes){0};
    for (size_t i = 0, count = size_of(x); part->type != WGT_BYTE && i < count; i++)
        if (!(fabs(element_at(part->type, part->pixels.data, (int64_t)i)) <= FLT_MAX))
            return fail("%s: sample %zu holds a NaN, or a number too large for float32; fill in or "
                        "drop such values",
                        file, i / (count / part->count));
    return true;
}

bool read_npy_batch(images *part, const char *file, int64_t features) {
    array a = {0};
    bool ok = read_npy(&a, file);
    if (ok && size_of(&a) == (size_t)features)
        make_one_sample(&a.shape);
    ok = ok && take_samples(part, &a, file);
    free(a.elements.data);
    return ok;
}

/* ---- Labels ------------------------------------------------------------------------------ */

static bool take_names(dataset *data, images *part, const array *y, const char *file) {
    char *name = (char *)y->elements.data;
    part->label_kind = NAMES;
    for (size_t i = 0; i < part->count; i++) {
        char *next = name + strlen(name) + 1;
        tidy_word(name);
        if (!*name || !wgi_is_utf8(name))
            return fail("%s: the label of sample %zu is blank, or not UTF-8 text", file, i);
        if (!add_named_label(data, part, name))
            return false;
        name = next;
    }
    return true;
}

/* The index of the 1 in a one-hot row, or NaN for any other row. */
static double hot_index(const array *y, int64_t start, int64_t width) {
    double index = NAN;
    for (int64_t j = 0; j < width; j++) {
        const double x = element_at(y->type, y->elements.data, start + j);
        if (x != 0 && (x != 1 || !isnan(index)))
            return NAN;
        index = x == 1 ? (double)j : index;
    }
    return index;
}

static bool take_values(images *part, const array *y, const char *file) {
    const int64_t width = (int64_t)(size_of(y) / part->count);
    part->label_kind = VALUES;
    for (int64_t i = 0; i < (int64_t)part->count; i++) {
        const double value =
            width == 1 ? element_at(y->type, y->elements.data, i) : hot_index(y, i * width, width);
        if (width > 1 && isnan(value))
            return fail("%s has the shape %s, but row %zu is not one-hot, with a 1 among 0s; give "
                        "each sample one label",
                        file, text_of_shape(y->shape).text, (size_t)i);
        if (!(fabs(value) <= FLT_MAX))
            return fail("%s: the label of sample %zu is %g; drop that sample", file, (size_t)i,
                        value);
        if (!append(&part->labels, &value, sizeof value))
            return false;
    }
    return true;
}

static bool take_labels(dataset *data, images *part, const array *y, const char *file) {
    if (y->shape.rank == 0 || (size_t)y->shape.size[0] != part->count)
        return fail("%s has the shape %s, but must hold one label for each of the %zu samples; "
                    "take all the files from one data set",
                    file, text_of_shape(y->shape).text, part->count);
    return y->is_text ? take_names(data, part, y, file) : take_values(part, y, file);
}

bool take_array(dataset *data, images *part, int kind, array *a, const char *origin) {
    return kind == SAMPLES_ROLE ? take_samples(part, a, origin)
                                : take_labels(data, part, a, origin);
}
