/* Expected values of elementwise ops, ops over axes and losses. */
#include "tests/support/op_references.h"

dense dense_zeros(wgt_shape shape) {
    return (dense){shape, calloc(count_of(shape) + 1, sizeof(double))};
}

bool broadcast_together(wgt_shape a, wgt_shape b, wgt_shape *both) {
    if (a.rank < b.rank)
        return broadcast_together(b, a, both);
    for (int axis = 0; axis < b.rank; axis++) {
        int64_t *size = &a.size[axis + a.rank - b.rank];
        if (*size == 1)
            *size = b.size[axis];
        else if (b.size[axis] != 1 && b.size[axis] != *size)
            return false;
    }
    *both = a;
    return true;
}

size_t broadcast_source(wgt_shape part, wgt_shape whole, size_t index) {
    size_t source = 0, stride = 1;
    for (int back = 1; back <= part.rank; back++) {
        size_t size = part.size[part.rank - back];
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an empty shape has no index */
        source += index % whole.size[whole.rank - back] % size * stride;
        index /= whole.size[whole.rank - back];
        stride *= size;
    }
    return source;
}

dense expect_elementwise(const reference *op, const dense *x) {
    wgt_shape shape = WGT_SCALAR_SHAPE;
    for (size_t k = 0; k < op->operands; k++)
        assert_true(broadcast_together(shape, x[k].shape, &shape));
    dense y = dense_zeros(shape);
    for (size_t i = 0; i < count_of(shape); i++) {
        double at[MAX_OPERANDS] = {0};
        for (size_t k = 0; k < op->operands; k++)
            at[k] = x[k].data[broadcast_source(x[k].shape, shape, i)];
        y.data[i] = op->exact(at[0], at[1], at[2]).value;
    }
    return y;
}

dense expect_where(const dense *x, const op_setting *s) {
    (void)s;
    const reference *op = references;
    while (strcmp(op->name, "where") != 0)
        op++;
    return expect_elementwise(op, x);
}

dense expect_float32(const dense *x, const op_setting *s) {
    (void)s;
    dense y = dense_zeros(x->shape);
    for (size_t i = 0; i < count_of(y.shape); i++)
        y.data[i] = (float)x->data[i];
    return y;
}

dense expect_scale(const dense *x, const op_setting *s) {
    (void)s;
    dense y = dense_zeros(x->shape);
    for (size_t i = 0; i < count_of(y.shape); i++)
        y.data[i] = -1.5 * x->data[i];
    return y;
}

dense expect_a_sin_b(const dense *x, const op_setting *s) {
    (void)s;
    dense y = dense_zeros(x->shape);
    for (size_t i = 0; i < count_of(y.shape); i++)
        y.data[i] = x[0].data[i] * sin(x[1].data[i]);
    return y;
}

/* ---- Ops over axes ---- */

/* The elements that are reduced together: member j of group g is element[g * size + j]. */
typedef struct groups {
    wgt_shape result;
    size_t count, size, *element;
} groups;

static groups groups_of(wgt_shape shape, wgt_axes axes) {
    groups g = {.size = 1};
    wgt_shape kept = shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        bool reduced = axes.count < 0;
        for (int i = 0; i < axes.count; i++)
            reduced |= (axes.axis[i] + shape.rank) % shape.rank == axis;
        g.size *= reduced ? shape.size[axis] : 1;
        kept.size[axis] = reduced ? 1 : shape.size[axis];
        if (!reduced || axes.keep)
            g.result.size[g.result.rank++] = kept.size[axis];
    }
    g.count = count_of(kept);
    g.element = calloc(count_of(shape) + 1, sizeof(size_t));
    size_t *filled = calloc(g.count + 1, sizeof(size_t));
    for (size_t i = 0; i < count_of(shape); i++) {
        size_t group = broadcast_source(kept, shape, i);
        g.element[group * g.size + filled[group]++] = i;
    }
    free(filled);
    return g;
}

typedef struct summary {
    long double n, sum, product, squares, exps, deviations, max, min, argmax;
} summary;

static summary summarize(const double *data, const groups *g, size_t group) {
    const size_t *members = g->element + group * g->size;
    summary t = {.n = g->size, .product = 1, .max = -INFINITY, .min = INFINITY};
    for (size_t j = 0; j < g->size; j++) {
        long double v = data[members[j]];
        t.sum += v, t.product *= v, t.squares += v * v, t.exps += exp(v);
        t.argmax = v > t.max ? j : t.argmax;
        t.max = fmaxl(t.max, v), t.min = fminl(t.min, v);
    }
    for (size_t j = 0; j < g->size; j++)
        t.deviations += (data[members[j]] - t.sum / t.n) * (data[members[j]] - t.sum / t.n);
    return t;
}

/* One result for each group, by a formula in its summary t. */
#define REDUCTION(name, axes, formula)                                                             \
    dense name(const dense *x, const op_setting *s) {                                              \
        groups g = groups_of(x->shape, axes);                                                      \
        dense y = dense_zeros(g.result);                                                           \
        for (size_t group = 0; group < g.count; group++) {                                         \
            summary t = summarize(x->data, &g, group);                                             \
            y.data[group] = formula;                                                               \
        }                                                                                          \
        free(g.element);                                                                           \
        return y;                                                                                  \
    }
REDUCTION(expect_sum, s->axes, t.sum)
REDUCTION(expect_mean, s->axes, t.sum / t.n)
REDUCTION(expect_product, s->axes, t.product)
REDUCTION(expect_max, s->axes, t.max)
REDUCTION(expect_min, s->axes, t.min)
REDUCTION(expect_norm, s->axes, sqrtl(t.squares))
REDUCTION(expect_logsumexp, s->axes, logl(t.exps))
REDUCTION(expect_variance, s->axes, t.deviations / (t.n - s->whole[0]))
REDUCTION(expect_std, s->axes, sqrtl(t.deviations / (t.n - s->whole[0])))
REDUCTION(expect_argmax, WGT_AXES(s->axis), t.argmax)

/* One result for each element v, from v, the running sum and the summary t of its group. */
#define MAPPING(name, axes, formula)                                                               \
    dense name(const dense *x, const op_setting *s) {                                              \
        groups g = groups_of(x->shape, axes);                                                      \
        dense y = dense_zeros(x->shape);                                                           \
        for (size_t group = 0; group < g.count; group++) {                                         \
            summary t = summarize(x->data, &g, group);                                             \
            long double running = 0, product = 1;                                                  \
            for (size_t j = group * g.size; j < (group + 1) * g.size; j++) {                       \
                long double v = x->data[g.element[j]];                                             \
                running += v, product *= v;                                                        \
                y.data[g.element[j]] = formula;                                                    \
            }                                                                                      \
            (void)t, (void)running, (void)product;                                                 \
        }                                                                                          \
        free(g.element);                                                                           \
        return y;                                                                                  \
    }
MAPPING(expect_layer_norm, s->axes,
        (v - t.sum / t.n) / sqrtl(t.deviations / t.n + LAYER_NORM_EPSILON))
MAPPING(expect_rms_norm, s->axes, v / sqrtl(t.squares / t.n + LAYER_NORM_EPSILON))
MAPPING(expect_softmax, WGT_AXES(s->axis), expl(v) / t.exps)
MAPPING(expect_log_softmax, WGT_AXES(s->axis), v - logl(t.exps))
MAPPING(expect_cumsum, WGT_AXES(s->axis), running)
MAPPING(expect_cumprod, WGT_AXES(s->axis), product)

dense expect_group_norm(const dense *x, const op_setting *s) {
    const int64_t batch = x->shape.size[0], channels = x->shape.size[x->shape.rank - 1];
    const int64_t pixels = batch ? count_of(x->shape) / (batch * channels) : 0;
    const dense split = {WGT_SHAPE(batch, pixels, s->whole[0], channels / s->whole[0]), x->data};
    return (dense){x->shape, expect_layer_norm(&split, &(op_setting){.axes = WGT_AXES(1, 3)}).data};
}

/* ---- Losses ---- */

static dense mean_loss(long double total, size_t count) {
    dense y = dense_zeros(WGT_SCALAR_SHAPE);
    y.data[0] = total / count;
    return y;
}

dense expect_cross_entropy(const dense *x, const op_setting *s) {
    dense logs = expect_log_softmax(x, &(op_setting){.axis = -1});
    size_t classes = x->shape.size[x->shape.rank - 1], counted = 0;
    bool labelled = s->x[1].kind == INDEX_OPERAND;
    long double total = 0;
    for (size_t row = 0; row < count_of(x->shape) / classes; row++) {
        if (s->whole[0] && x[1].data[row] == s->whole[1])
            continue;
        counted++;
        for (size_t j = 0; j < classes; j++) {
            double target = labelled ? x[1].data[row] == j : x[1].data[row * classes + j];
            total -=
                ((1 - s->number) * target + s->number / classes) * logs.data[row * classes + j];
        }
    }
    free(logs.data);
    return mean_loss(total, s->whole[0] && counted == 0 ? 1 : counted);
}

dense expect_svm_loss(const dense *x, const op_setting *s) {
    (void)s;
    size_t classes = x->shape.size[x->shape.rank - 1];
    long double total = 0;
    for (size_t row = 0; row < count_of(x[1].shape); row++) {
        const double *scores = x->data + row * classes;
        size_t label = x[1].data[row];
        for (size_t j = 0; j < classes; j++)
            total += j == label ? 0 : fmax(0, scores[j] - scores[label] + 1);
    }
    return mean_loss(total, count_of(x[1].shape));
}

dense expect_squared_error(const dense *x, const op_setting *s) {
    (void)s;
    long double total = 0;
    for (size_t i = 0; i < count_of(x->shape); i++)
        total += pow(x[0].data[i] - x[1].data[i], 2);
    return mean_loss(total, count_of(x->shape));
}

dense expect_sigmoid_cross_entropy(const dense *x, const op_setting *s) {
    (void)s;
    long double total = 0;
    for (size_t i = 0; i < count_of(x->shape); i++) {
        long double p = 1 / (1 + expl(-x[0].data[i])), target = x[1].data[i];
        total -= target * logl(p) + (1 - target) * logl(1 - p);
    }
    return mean_loss(total, count_of(x->shape));
}
