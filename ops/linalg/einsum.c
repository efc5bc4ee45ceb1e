/* einsum, from views, sums and matrix products. It contracts two operands at a time, always the
 * pair with the least work. */
#include "ops/ops.h"

#include <inttypes.h>
#include <math.h>

/* A label is a letter, in ASCII's order, or one of the axes that "..." stands for. */
enum { LETTERS = 52, LABELS = LETTERS + WGT_MAX_RANK, MOST_OPERANDS = 64 };
typedef uint64_t label_set;
#define ONLY(label) ((label_set)1 << (label))

typedef struct term {
    wgt_var x;
    int rank;
    uint8_t labels[WGT_MAX_RANK];
} term;

typedef struct formula {
    wgt_tape *tape;
    const char *text;
    term terms[MOST_OPERANDS], result;
    size_t count;
    int64_t sizes[LABELS];
    label_set seen, repeated;
    int dots; /* the most axes that a "..." stands for */
} formula;

static label_set labels_of(const term *t) {
    label_set set = 0;
    for (int axis = 0; axis < t->rank; axis++)
        set |= ONLY(t->labels[axis]);
    return set;
}

/* ---- Reading the formula ---- */

static bool refuse(const formula *f, wgt_status status, const char *reason) {
    wgt_fail(f->tape, status, "einsum: \"%.60s\": %s", f->text, reason);
    return false;
}

static int label_of(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + 26 : -1;
}

static bool add_label(const formula *f, term *t, int label) {
    if (t->rank == WGT_MAX_RANK)
        return refuse(f, WGT_ERROR_SHAPE, "a term has more than 8 axes");
    t->labels[t->rank++] = (uint8_t)label;
    return true;
}

/* Reads up to a comma, an arrow or the end, with `dots` axes for "...". Returns NULL on failure. */
static const char *read_term(const formula *f, const char *at, term *t, int dots) {
    t->rank = 0;
    for (bool has_dots = false; *at && *at != ',' && strncmp(at, "->", 2) != 0; at++) {
        if (!has_dots && strncmp(at, "...", 3) == 0) {
            has_dots = true, at += 2;
            for (int label = LABELS - dots; label < LABELS; label++)
                add_label(f, t, label);
        } else if (label_of(*at) >= 0) {
            add_label(f, t, label_of(*at));
        } else if (*at != ' ') {
            refuse(f, WGT_ERROR_ARGUMENT, "a term is letters, and at most one \"...\"");
        }
        if (!wgi_ok(f->tape))
            return NULL;
    }
    return at;
}

/* Only the axes of "..." broadcast. */
static bool note_sizes(formula *f, const term *t) {
    const wgt_shape shape = wgi_value(t->x).shape;
    for (int axis = 0; axis < t->rank; axis++) {
        const int label = t->labels[axis];
        const int64_t size = shape.size[axis], known = f->sizes[label];
        const bool is_new = !(f->seen & ONLY(label)), stretches = label >= LETTERS;
        if (!is_new && size != known && !(stretches && (size == 1 || known == 1))) {
            wgt_fail(f->tape, WGT_ERROR_SHAPE,
                     "einsum: \"%.60s\": axis %d of operand %td has size %" PRId64
                     ", but its label had %" PRId64 " before",
                     f->text, axis, t - f->terms, size, known);
            return false;
        }
        f->sizes[label] = is_new || known == 1 ? size : known;
        f->repeated |= f->seen & ONLY(label), f->seen |= ONLY(label);
    }
    return true;
}

static const char *read_operand(formula *f, const char *at, term *t) {
    const int rank = wgi_value(t->x).shape.rank;
    if (!read_term(f, at, t, 0))
        return NULL;
    const int dots = t->rank < rank ? rank - t->rank : 0;
    at = read_term(f, at, t, dots);
    f->dots = dots > f->dots ? dots : f->dots;
    if (t->rank != rank)
        wgt_fail(f->tape, WGT_ERROR_SHAPE,
                 "einsum: \"%.60s\": operand %td is %s, but has %d labels", f->text, t - f->terms,
                 wgi_operand_text(t->x).text, t->rank);
    return wgi_ok(f->tape) && note_sizes(f, t) ? at : NULL;
}

/* Without an arrow, the result has "..." and then the letters that occur once. */
static bool read_result(formula *f, const char *at) {
    if (!*at) {
        read_term(f, "...", &f->result, f->dots);
        for (int label = 0; label < LETTERS; label++)
            if (f->seen & ~f->repeated & ONLY(label))
                add_label(f, &f->result, label);
        return wgi_ok(f->tape);
    }
    at = read_term(f, at + 2, &f->result, f->dots);
    const label_set labels = labels_of(&f->result);
    if (at && (*at || labels & ~f->seen || __builtin_popcountll(labels) != f->result.rank))
        refuse(f, WGT_ERROR_ARGUMENT,
               "the result is one term, of different labels of the operands");
    return wgi_ok(f->tape);
}

static bool read_formula(formula *f) {
    const char *at = f->text;
    for (size_t i = 0; i < f->count; i++) {
        at = read_operand(f, at + (i > 0), &f->terms[i]);
        if (!at)
            return false;
        if ((*at == ',') != (i + 1 < f->count))
            return refuse(f, WGT_ERROR_ARGUMENT, "it needs one term for each operand");
    }
    return read_result(f, at);
}

/* ---- One operand ---- */

static double size_of(const formula *f, label_set set) {
    double size = 1;
    for (; set; set &= set - 1)
        size *= (double)f->sizes[__builtin_ctzll(set)];
    return size;
}

/* Sorts the axes by a key for each label, from 0 to WGT_MAX_RANK. Equal ones keep their order. */
static void sort_axes(term *t, const uint8_t keys[LABELS]) {
    const term before = *t;
    wgt_axes order = {0};
    bool moves = false;
    for (int key = 0; key <= WGT_MAX_RANK; key++)
        for (int axis = 0; axis < t->rank; axis++)
            if (keys[before.labels[axis]] == key) {
                moves |= axis != order.count;
                t->labels[order.count] = before.labels[axis], order.axis[order.count++] = axis;
            }
    t->x = moves ? wgt_permute(t->x, order) : t->x;
}

static void move_to_end(term *t, label_set set) {
    uint8_t keys[LABELS];
    for (int label = 0; label < LABELS; label++)
        keys[label] = set >> label & 1;
    sort_axes(t, keys);
}

/* Puts first the labels that `model` has, in its order. */
static void order_like(term *t, const term *model) {
    uint8_t keys[LABELS];
    memset(keys, WGT_MAX_RANK, sizeof keys);
    for (int axis = 0; axis < model->rank; axis++)
        keys[model->labels[axis]] = (uint8_t)axis;
    sort_axes(t, keys);
}

/* Drops the axes that broadcast, and takes the diagonal of those that share a label. */
static void simplify(const formula *f, term *t) {
    for (int axis = t->rank; axis-- && wgi_ok(f->tape);) {
        const uint8_t label = t->labels[axis];
        if (wgi_value(t->x).shape.size[axis] != f->sizes[label]) {
            move_to_end(t, ONLY(label));
            t->x = wgt_select(t->x, -1, 0), axis = --t->rank;
        } else if (memchr(t->labels, label, (size_t)axis)) {
            move_to_end(t, ONLY(label));
            t->x = wgt_diagonal(t->x, 0), axis = --t->rank;
        }
    }
}

static void sum_all_but(term *t, label_set kept) {
    wgt_axes summed = {0};
    const int rank = t->rank;
    t->rank = 0;
    for (int axis = 0; axis < rank; axis++)
        if (kept & ONLY(t->labels[axis]))
            t->labels[t->rank++] = t->labels[axis];
        else
            summed.axis[summed.count++] = axis;
    t->x = summed.count ? wgt_sum(t->x, summed) : t->x;
}

/* ---- Two operands ---- */

/* The labels that are still needed once terms i and j are gone. */
static label_set needed_without(const formula *f, size_t i, size_t j) {
    label_set needed = labels_of(&f->result);
    for (size_t k = 0; k < f->count; k++)
        needed |= k == i || k == j ? 0 : labels_of(&f->terms[k]);
    return needed;
}

static wgt_var as_matrices(const formula *f, const term *t, const label_set sets[3]) {
    wgt_shape shape = {0};
    for (int i = sets[0] ? 0 : 1; i < 3; i++)
        shape.size[shape.rank++] = (int64_t)size_of(f, sets[i]);
    return wgi_reshaped(t->x, shape);
}

/* [batch, rows, summed] x [batch, summed, cols]. With no sum, an elementwise product is faster. */
static term contract(const formula *f, term a, term b, label_set needed) {
    const label_set shared = labels_of(&a) & labels_of(&b), batch = shared & needed;
    const label_set summed = shared & ~needed, rows = labels_of(&a) & ~shared,
                    cols = labels_of(&b) & ~shared;
    move_to_end(&a, rows), move_to_end(&a, summed);
    order_like(&b, &a);
    term y = a;
    y.rank -= __builtin_popcountll(summed);
    for (int axis = __builtin_popcountll(shared); axis < b.rank; axis++)
        add_label(f, &y, b.labels[axis]);
    wgt_shape shape = {.rank = y.rank};
    for (int axis = 0; axis < y.rank; axis++)
        shape.size[axis] = f->sizes[y.labels[axis]];
    const wgt_var left = as_matrices(f, &a, (label_set[]){batch, rows, summed});
    const wgt_var right = as_matrices(f, &b, (label_set[]){batch, summed, cols});
    y.x = wgi_reshaped((summed ? wgt_matmul : wgt_mul)(left, right), shape);
    return y;
}

static void contract_cheapest_pair(formula *f) {
    size_t first = 0, second = 1;
    double least = INFINITY;
    for (size_t j = 1; j < f->count; j++)
        for (size_t i = 0; i < j; i++) {
            const label_set a = labels_of(&f->terms[i]), b = labels_of(&f->terms[j]);
            const double work = size_of(f, a | b) * (a & b ? 1 : 1e9); /* outer products last */
            if (work < least)
                least = work, first = i, second = j;
        }
    f->terms[first] =
        contract(f, f->terms[first], f->terms[second], needed_without(f, first, second));
    f->terms[second] = f->terms[--f->count];
}

wgt_var wgt_einsum(const char *text, const wgt_var *xs, size_t count) {
    wgt_var failed, *in = wgi_check_list("einsum", xs, count, &failed);
    if (!in || !wgi_check_floats("einsum", in, count))
        return failed;
    if (!text || count > MOST_OPERANDS)
        return wgt_fail(failed.tape, WGT_ERROR_ARGUMENT,
                        "einsum: it needs a formula, and at most %d operands", MOST_OPERANDS);
    formula f = {failed.tape, text, .count = count};
    for (size_t i = 0; i < count; i++)
        f.terms[i].x = in[i];
    if (!read_formula(&f))
        return failed;
    for (size_t i = 0; i < count; i++)
        simplify(&f, &f.terms[i]);
    for (size_t i = 0; i < count; i++)
        sum_all_but(&f.terms[i], needed_without(&f, i, i));
    while (f.count > 1 && wgi_ok(f.tape))
        contract_cheapest_pair(&f);
    order_like(f.terms, &f.result);
    if (!wgi_ok(f.tape))
        return failed;
    return wgi_as_one_op("einsum", xs, count, f.terms->x.id == in->id ? wgt_copy(*in) : f.terms->x);
}
