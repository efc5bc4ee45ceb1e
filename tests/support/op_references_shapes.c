/* Expected values of the ops that rearrange elements, and of linear algebra. */
#include "tests/support/op_references.h"

/* An array seen as [outer, size, inner] around one axis. */
typedef struct around {
    int axis;
    size_t outer, size, inner;
} around;

static around around_axis(wgt_shape shape, int axis) {
    around a = {(axis + shape.rank) % shape.rank, 1, 0, 1};
    a.size = shape.size[a.axis];
    for (int i = 0; i < shape.rank; i++)
        if (i != a.axis)
            *(i < a.axis ? &a.outer : &a.inner) *= shape.size[i];
    return a;
}

/* Adds position `source` along the axis of `from` to position `target` along that of `to`. */
static void add_layer(double *to, size_t to_size, size_t target, const double *from,
                      size_t from_size, size_t source, around a) {
    for (size_t o = 0; o < a.outer; o++)
        for (size_t i = 0; i < a.inner; i++)
            to[(o * to_size + target) * a.inner + i] +=
                from[(o * from_size + source) * a.inner + i];
}

static dense zeros_resized(wgt_shape shape, int axis, size_t size) {
    shape.size[axis] = size;
    return dense_zeros(shape);
}

/* The shape with `removed` axes at `axis` replaced by those of `inserted`. */
static wgt_shape spliced(wgt_shape shape, int axis, int removed, wgt_shape inserted) {
    wgt_shape result = {0};
    for (int i = 0; i < axis; i++)
        result.size[result.rank++] = shape.size[i];
    for (int i = 0; i < inserted.rank; i++)
        result.size[result.rank++] = inserted.size[i];
    for (int i = axis + removed; i < shape.rank; i++)
        result.size[result.rank++] = shape.size[i];
    return result;
}

dense expect_reshape(const dense *x, const op_setting *s) {
    wgt_shape shape = s->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.size[axis] == -1) {
            shape.size[axis] = 1;
            shape.size[axis] = count_of(x->shape) / count_of(shape);
        }
    dense y = dense_zeros(shape);
    memcpy(y.data, x->data, count_of(shape) * sizeof(double));
    return y;
}

dense expect_permute(const dense *x, const op_setting *s) {
    wgt_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.size[axis] = around_axis(x->shape, s->axes.axis[axis]).size;
    dense y = dense_zeros(shape);
    for (size_t i = 0; i < count_of(shape); i++) {
        size_t source = 0;
        for (int axis = 0; axis < shape.rank; axis++)
            source += i / around_axis(shape, axis).inner % shape.size[axis] *
                      around_axis(x->shape, s->axes.axis[axis]).inner;
        y.data[i] = x->data[source];
    }
    return y;
}

dense expect_transpose(const dense *x, const op_setting *s) {
    (void)s;
    op_setting swap = {.axes = WGT_AXES(0, 1, 2, 3, 4, 5, 6, 7)};
    swap.axes.axis[x->shape.rank - 2] = -1;
    swap.axes.axis[x->shape.rank - 1] = -2;
    return expect_permute(x, &swap);
}

dense expect_broadcast(const dense *x, const op_setting *s) {
    dense y = dense_zeros(s->shape);
    for (size_t i = 0; i < count_of(y.shape); i++)
        y.data[i] = x->data[broadcast_source(x->shape, y.shape, i)];
    return y;
}

static int64_t slice_bound(int64_t bound, int64_t size, int64_t step) {
    int64_t low = step < 0 ? -1 : 0, high = size + low;
    bound += bound < 0 ? size : 0;
    return bound < low ? low : bound > high ? high : bound;
}

dense expect_slice(const dense *x, const op_setting *s) {
    around a = around_axis(x->shape, s->axis);
    int64_t step = s->whole[2], start = slice_bound(s->whole[0], a.size, step);
    int64_t stop = slice_bound(s->whole[1], a.size, step), size = 0;
    while (step > 0 ? start + size * step < stop : start + size * step > stop)
        size++;
    dense y = zeros_resized(x->shape, a.axis, size);
    for (int64_t j = 0; j < size; j++)
        add_layer(y.data, size, j, x->data, a.size, start + j * step, a);
    return y;
}

dense expect_select(const dense *x, const op_setting *s) {
    around a = around_axis(x->shape, s->axis);
    dense y = dense_zeros(spliced(x->shape, a.axis, 1, WGT_SCALAR_SHAPE));
    add_layer(y.data, 1, 0, x->data, a.size, (s->whole[0] + a.size) % a.size, a);
    return y;
}

dense expect_at(const dense *x, const op_setting *s) {
    dense y = dense_zeros(WGT_SCALAR_SHAPE);
    y.data[0] = x->data[(s->whole[0] + count_of(x->shape)) % count_of(x->shape)];
    return y;
}

dense expect_concat(const dense *x, const op_setting *s) {
    around a = around_axis(x->shape, s->axis);
    size_t size = x[0].shape.size[a.axis] + x[1].shape.size[a.axis] + x[2].shape.size[a.axis];
    dense y = zeros_resized(x->shape, a.axis, size);
    for (size_t k = 0, target = 0; k < 3; k++)
        for (int64_t j = 0; j < x[k].shape.size[a.axis]; j++)
            add_layer(y.data, size, target++, x[k].data, x[k].shape.size[a.axis], j, a);
    return y;
}

dense expect_stack(const dense *x, const op_setting *s) {
    int axis = s->axis < 0 ? s->axis + x->shape.rank + 1 : s->axis;
    wgt_shape shape = spliced(x->shape, axis, 0, WGT_SHAPE(1));
    return expect_concat((dense[]){{shape, x[0].data}, {shape, x[1].data}, {shape, x[2].data}}, s);
}

dense expect_pad(const dense *x, const op_setting *s) {
    int axis = around_axis(x->shape, s->axis).axis;
    dense ends[2];
    for (int k = 0; k < 2; k++) {
        ends[k] = zeros_resized(x->shape, axis, s->whole[k]);
        for (size_t i = 0; i < count_of(ends[k].shape); i++)
            ends[k].data[i] = s->number;
    }
    dense y = expect_concat((dense[]){ends[0], *x, ends[1]}, s);
    free(ends[0].data), free(ends[1].data);
    return y;
}

dense expect_gather(const dense *x, const op_setting *s) {
    around a = around_axis(x->shape, s->axis);
    size_t picks = count_of(x[1].shape);
    dense y = dense_zeros(spliced(x->shape, a.axis, 1, x[1].shape));
    for (size_t j = 0; j < picks; j++)
        add_layer(y.data, picks, j, x->data, a.size, x[1].data[j], a);
    return y;
}

dense expect_scatter_add(const dense *x, const op_setting *s) {
    around a = around_axis(x->shape, s->axis);
    size_t picks = count_of(x[1].shape);
    dense y = expect_reshape(x, &(op_setting){.shape = x->shape});
    for (size_t j = 0; j < picks; j++)
        add_layer(y.data, a.size, x[1].data[j], x[2].data, picks, j, a);
    return y;
}

dense expect_scatter(const dense *x, const op_setting *s) {
    around a = around_axis(x->shape, s->axis);
    size_t picks = count_of(x[1].shape);
    dense y = dense_zeros(x->shape);
    for (size_t target = 0; target < a.size; target++) {
        size_t j = picks;
        while (j > 0 && x[1].data[j - 1] != target)
            j--;
        if (j > 0)
            add_layer(y.data, a.size, target, x[2].data, picks, j - 1, a);
        else
            add_layer(y.data, a.size, target, x->data, a.size, target, a);
    }
    return y;
}

dense expect_take_along_axis(const dense *x, const op_setting *s) {
    const around from = around_axis(x->shape, s->axis);
    wgt_shape lines = x->shape, shape;
    lines.size[from.axis] = 1;
    assert_true(broadcast_together(lines, x[1].shape, &shape));
    dense y = dense_zeros(shape);
    for (size_t i = 0; i < count_of(shape); i++) {
        const size_t line = broadcast_source(lines, shape, i);
        const size_t pick = x[1].data[broadcast_source(x[1].shape, shape, i)];
        y.data[i] =
            x->data[(line / from.inner * from.size + pick) * from.inner + line % from.inner];
    }
    return y;
}

/* ---- Order ---- */

/* An element's place is the number of those that come before it. */
static dense ordered(const dense *x, int axis, double sign, size_t k, bool gives_positions) {
    const around a = around_axis(x->shape, axis);
    dense y = zeros_resized(x->shape, a.axis, k);
    for (size_t i = 0; i < count_of(x->shape); i++) {
        const size_t own = i / a.inner % a.size, first = i - own * a.inner;
        size_t place = 0;
        for (size_t j = 0; j < a.size; j++) {
            const double other = x->data[first + j * a.inner];
            place += sign * other < sign * x->data[i] || (other == x->data[i] && j < own);
        }
        if (place < k)
            y.data[(i / a.inner / a.size * k + place) * a.inner + i % a.inner] =
                gives_positions ? own : x->data[i];
    }
    return y;
}

dense expect_sort(const dense *x, const op_setting *s) {
    return ordered(x, s->axis, s->whole[0] ? -1 : 1, around_axis(x->shape, s->axis).size, false);
}

dense expect_argsort(const dense *x, const op_setting *s) {
    return ordered(x, s->axis, s->whole[0] ? -1 : 1, around_axis(x->shape, s->axis).size, true);
}

dense expect_top_k(const dense *x, const op_setting *s) {
    return ordered(x, s->axis, -1, s->whole[1], false);
}

/* The points are the running sums of the second operand, less 1.25. */
dense expect_interp(const dense *x, const op_setting *s) {
    dense y = dense_zeros(x->shape);
    (void)s;
    for (size_t i = 0; i < count_of(y.shape); i++) {
        double rest = x->data[i] + 1.25 - x[1].data[0];
        y.data[i] = x[2].data[0];
        for (size_t j = 1; j < count_of(x[1].shape) && rest > 0; j++) {
            y.data[i] += fmin(rest / x[1].data[j], 1) * (x[2].data[j] - x[2].data[j - 1]);
            rest -= x[1].data[j];
        }
    }
    return y;
}

/* ---- Linear algebra ---- */

typedef struct matrices {
    wgt_shape batch;
    size_t rows, columns;
    double *data;
} matrices;

static matrices matrices_in(dense x, bool vector_is_row) {
    int rank = x.shape.rank;
    size_t last = x.shape.size[rank - 1];
    if (rank == 1)
        return (matrices){{0}, vector_is_row ? 1 : last, vector_is_row ? last : 1, x.data};
    return (matrices){spliced(x.shape, rank - 2, 2, WGT_SCALAR_SHAPE), x.shape.size[rank - 2], last,
                      x.data};
}

static double *matrix_at(matrices m, wgt_shape batch, size_t index) {
    return m.data + broadcast_source(m.batch, batch, index) * m.rows * m.columns;
}

/* Zeros shaped like the product of the two operands, and the batch that they share. */
static dense zeros_like_product(const dense *x, wgt_shape *batch) {
    matrices a = matrices_in(x[0], true), b = matrices_in(x[1], false);
    assert_true(broadcast_together(a.batch, b.batch, batch));
    wgt_shape shape = *batch;
    if (x[0].shape.rank > 1)
        shape.size[shape.rank++] = a.rows;
    if (x[1].shape.rank > 1)
        shape.size[shape.rank++] = b.columns;
    return dense_zeros(shape);
}

dense expect_matmul(const dense *x, const op_setting *s) {
    (void)s;
    matrices a = matrices_in(x[0], true), b = matrices_in(x[1], false);
    wgt_shape batch;
    dense y = zeros_like_product(x, &batch);
    for (size_t e = 0; e < count_of(y.shape); e++) {
        size_t j = e % b.columns, i = e / b.columns % a.rows, which = e / b.columns / a.rows;
        const double *left = matrix_at(a, batch, which), *right = matrix_at(b, batch, which);
        long double sum = 0;
        for (size_t k = 0; k < a.columns; k++)
            sum += left[i * a.columns + k] * right[k * b.columns + j];
        y.data[e] = sum;
    }
    return y;
}

dense expect_cholesky(const dense *x, const op_setting *s) {
    (void)s;
    size_t n = matrices_in(*x, true).rows;
    dense y = dense_zeros(x->shape);
    for (size_t e = 0; e < count_of(y.shape); e++) {
        size_t j = e % n, i = e / n % n, first = e - i * n - j;
        double *a = x->data + first, *l = y.data + first;
        long double rest = (a[i * n + j] + a[j * n + i]) / 2;
        for (size_t k = 0; k < j; k++)
            rest -= l[i * n + k] * l[j * n + k];
        l[i * n + j] = j > i ? 0 : j == i ? sqrtl(rest) : rest / l[j * n + j];
    }
    return y;
}

static void substitute(const double *a, const double *b, double *y, size_t n, size_t columns,
                       bool lower) {
    for (size_t step = 0; step < n; step++)
        for (size_t j = 0, i = lower ? step : n - 1 - step; j < columns; j++) {
            long double rest = b[i * columns + j];
            for (size_t k = lower ? 0 : i + 1; k < (lower ? i : n); k++)
                rest -= a[i * n + k] * y[k * columns + j];
            y[i * columns + j] = rest / a[i * n + i];
        }
}

dense expect_solve(const dense *x, const op_setting *s) {
    matrices a = matrices_in(x[0], true), b = matrices_in(x[1], false);
    wgt_shape batch;
    dense y = zeros_like_product(x, &batch);
    for (size_t which = 0; which < count_of(batch); which++)
        substitute(matrix_at(a, batch, which), matrix_at(b, batch, which),
                   y.data + which * b.rows * b.columns, b.rows, b.columns,
                   s->whole[0] == WGT_LOWER);
    return y;
}

dense expect_attention(const dense *x, const op_setting *s) {
    dense keys = expect_transpose(&x[1], s), weights = expect_matmul((dense[]){x[0], keys}, s);
    const int rank = weights.shape.rank;
    const int64_t queries = weights.shape.size[rank - 2], count = weights.shape.size[rank - 1];
    const double scale = s->number != 0 ? s->number : 1 / sqrt(x->shape.size[rank - 1]);
    for (int64_t row = 0; row * count < (int64_t)count_of(weights.shape); row++) {
        const int64_t last = s->whole[0] ? s->whole[1] + row % queries : count;
        double *each = weights.data + row * count, sum = 0;
        for (int64_t key = 0; key < count; key++)
            sum += each[key] = key <= last ? exp(scale * each[key]) : 0;
        for (int64_t key = 0; key < count && sum > 0; key++)
            each[key] /= sum;
    }
    dense y = expect_matmul((dense[]){weights, x[2]}, s);
    free(keys.data), free(weights.data);
    return y;
}
