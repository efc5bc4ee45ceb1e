/* Expected values of the factorizations, of einsum, and of diagonals and triangles. Each uses
 * another method than the library, and repeats what op_table.c does to the operands first. */
#include "tests/support/op_references.h"

static size_t rows_in(const dense *x) { return x->shape.size[x->shape.rank - 2]; }
static size_t cols_in(const dense *x) { return x->shape.size[x->shape.rank - 1]; }

static wgt_shape batch_of(const dense *x) {
    wgt_shape batch = x->shape;
    batch.rank -= 2;
    return batch;
}

/* ---- Inverses ---- */

/* Gauss-Jordan in place, which a heavy diagonal allows. Returns the log of the determinant. */
static double invert(double *matrix, size_t n) {
    long double *a = calloc(n * n + 1, sizeof *a), log_det = 0;
    for (size_t e = 0; e < n * n; e++)
        a[e] = matrix[e];
    for (size_t k = 0; k < n; k++) {
        const long double pivot = a[k * n + k];
        log_det += logl(pivot), a[k * n + k] = 1;
        for (size_t j = 0; j < n; j++)
            a[k * n + j] /= pivot;
        for (size_t i = 0; i < n; i++) {
            const long double factor = i == k ? 0 : a[i * n + k];
            a[i * n + k] -= factor;
            for (size_t j = 0; j < n; j++)
                a[i * n + j] -= factor * a[k * n + j];
        }
    }
    for (size_t e = 0; e < n * n; e++)
        matrix[e] = a[e];
    free(a);
    return log_det;
}

static dense copy_of(const dense *x) { return expect_reshape(x, &(op_setting){.shape = x->shape}); }

dense expect_inverse(const dense *x, const op_setting *s) {
    dense y = copy_of(x);
    (void)s;
    for (size_t which = 0, n = rows_in(x); which < count_of(batch_of(x)); which++)
        invert(y.data + which * n * n, n);
    return y;
}

/* Plus the sign, which reversing the rows gives. */
dense expect_logdet(const dense *x, const op_setting *s) {
    dense y = dense_zeros(batch_of(x)), a = copy_of(x);
    (void)s;
    for (size_t which = 0, n = rows_in(x); which < count_of(y.shape); which++)
        y.data[which] = invert(a.data + which * n * n, n) + (n / 2 % 2 ? -1 : 1);
    free(a.data);
    return y;
}

static dense solved(const dense *a, const dense *b) {
    dense inverse = expect_inverse(a, NULL), y = expect_matmul((dense[]){inverse, *b}, NULL);
    free(inverse.data);
    return y;
}

/* To reverse the rows of a is to reverse those of b. */
dense expect_general_solve(const dense *x, const op_setting *s) {
    const op_setting reverse = {.axis = x[1].shape.rank > 1 ? -2 : 0,
                                .whole = {INT64_MAX, INT64_MIN, -1}};
    dense b = expect_slice(&x[1], &reverse), y = solved(x, &b);
    (void)s;
    free(b.data);
    return y;
}

dense expect_root(const dense *x, const op_setting *s) {
    dense y = solved(x, &x[1]);
    (void)s;
    for (size_t i = 0; i < count_of(y.shape); i++)
        y.data[i] = asinh(y.data[i]);
    return y;
}

static dense symmetric_part(const dense *x) {
    dense a = expect_transpose(x, NULL);
    for (size_t i = 0; i < count_of(a.shape); i++)
        a.data[i] = (a.data[i] + x->data[i]) / 2;
    return a;
}

dense expect_symmetric_solve(const dense *x, const op_setting *s) {
    dense a = symmetric_part(x), y = solved(&a, &x[1]);
    (void)s;
    free(a.data);
    return y;
}

/* ---- Orthogonal factors ---- */

static void spread_out(dense *a) {
    for (size_t e = 0, n = cols_in(a); e < count_of(a->shape); e++)
        a->data[e] = a->data[e] / 8 + (e % n == e / n % rows_in(a) ? e % n + 1 : 0);
}

/* Gram-Schmidt, which leaves a in pieces. */
static void orthogonalize(double *a, size_t m, size_t n, size_t k, double *q, double *r) {
    for (size_t c = 0; c < k; c++) {
        long double squares = 0;
        for (size_t i = 0; i < m; i++)
            squares += a[i * n + c] * a[i * n + c];
        for (size_t i = 0; i < m; i++)
            q[i * k + c] = a[i * n + c] / sqrtl(squares);
        for (size_t j = c; j < n; j++) {
            for (size_t i = 0; i < m; i++)
                r[c * n + j] += q[i * k + c] * a[i * n + j];
            for (size_t i = 0; i < m; i++)
                a[i * n + j] -= q[i * k + c] * r[c * n + j];
        }
    }
}

/* All of Q, and then all of R. */
dense expect_qr(const dense *x, const op_setting *s) {
    const size_t m = rows_in(x), n = cols_in(x), k = m < n ? m : n, batch = count_of(batch_of(x));
    dense a = copy_of(x), y = dense_zeros(WGT_SHAPE((int64_t)(batch * k * (m + n))));
    (void)s;
    spread_out(&a);
    for (size_t which = 0; which < batch; which++)
        orthogonalize(a.data + which * m * n, m, n, k, y.data + which * m * k,
                      y.data + batch * m * k + which * k * n);
    free(a.data);
    return y;
}

static void rotate(double *a, double *b, size_t count, size_t stride, double angle) {
    for (size_t at = 0; at < count * stride; at += stride) {
        const double p = a[at], q = b[at];
        a[at] = cos(angle) * p - sin(angle) * q, b[at] = sin(angle) * p + cos(angle) * q;
    }
}

/* Jacobi's rotations. They are small here, so the order and the signs stay those of the diagonal.
 */
static void diagonalize(double *a, size_t n, double *values, double *v) {
    for (size_t i = 0; i < n; i++)
        v[i * n + i] = 1;
    for (size_t turn = 0; turn < 6 * n * n; turn++) {
        const size_t p = turn / n % n, q = turn % n;
        const double angle = p < q ? atan(2 * a[p * n + q] / (a[q * n + q] - a[p * n + p])) / 2 : 0;
        if (angle != 0)
            rotate(a + p, a + q, n, n, angle), rotate(a + p * n, a + q * n, n, 1, angle),
                rotate(v + p, v + q, n, n, angle);
    }
    for (size_t i = 0; i < n; i++)
        values[i] = a[i * n + i];
}

/* All the values, and then all the vectors. */
dense expect_eigh(const dense *x, const op_setting *s) {
    const size_t n = rows_in(x), batch = count_of(batch_of(x));
    dense a = symmetric_part(x), y = dense_zeros(WGT_SHAPE((int64_t)(batch * n * (n + 1))));
    (void)s;
    spread_out(&a);
    for (size_t which = 0; which < batch; which++)
        diagonalize(a.data + which * n * n, n, y.data + which * n,
                    y.data + (batch + which * n) * n);
    free(a.data);
    return y;
}

/* ---- einsum, for letters from a to d ---- */

const char *const einsum_formulas[] = {"ab,bc,c->a", "abc,ca,d->dba", "aba,c,->cb"};

static size_t element_for(const char *term, const size_t *sizes, const size_t *at) {
    size_t element = 0;
    for (; *term >= 'a'; term++)
        element = element * sizes[*term - 'a'] + at[*term - 'a'];
    return element;
}

dense expect_einsum(const dense *x, const op_setting *s) {
    const char *terms[4] = {einsum_formulas[s->whole[0]]};
    size_t sizes[4] = {1, 1, 1, 1};
    for (int k = 0; k < 3; k++) {
        for (int axis = 0; axis < x[k].shape.rank; axis++)
            sizes[terms[k][axis] - 'a'] = x[k].shape.size[axis];
        terms[k + 1] = terms[k] + x[k].shape.rank + (k < 2 ? 1 : 2);
    }
    wgt_shape shape = {0};
    for (const char *label = terms[3]; *label; label++)
        shape.size[shape.rank++] = sizes[*label - 'a'];
    dense y = dense_zeros(shape);
    for (size_t e = 0; e < sizes[0] * sizes[1] * sizes[2] * sizes[3]; e++) {
        size_t at[4];
        for (size_t label = 0, rest = e; label < 4; rest /= sizes[label++])
            at[label] = rest % sizes[label];
        double product = 1;
        for (int k = 0; k < 3; k++)
            product *= x[k].data[element_for(terms[k], sizes, at)];
        y.data[element_for(terms[3], sizes, at)] += product;
    }
    return y;
}

/* ---- Diagonals ---- */

static int64_t diagonal_of(const dense *x, size_t element) {
    return (int64_t)(element % cols_in(x)) - (int64_t)(element / cols_in(x) % rows_in(x));
}

static dense triangle(const dense *x, int64_t offset, int sign) {
    dense y = dense_zeros(x->shape);
    for (size_t e = 0; e < count_of(y.shape); e++)
        y.data[e] = sign * (diagonal_of(x, e) - offset) >= 0 ? x->data[e] : 0;
    return y;
}

dense expect_tril(const dense *x, const op_setting *s) { return triangle(x, s->whole[0], -1); }
dense expect_triu(const dense *x, const op_setting *s) { return triangle(x, s->whole[0], 1); }

dense expect_diagonal(const dense *x, const op_setting *s) {
    dense y = dense_zeros(x->shape);
    size_t count = 0;
    for (size_t e = 0; e < count_of(x->shape); e++)
        if (diagonal_of(x, e) == s->whole[0])
            y.data[count++] = x->data[e];
    y.shape.size[--y.shape.rank - 1] = count / count_of(batch_of(x));
    return y;
}

dense expect_diagonal_matrix(const dense *x, const op_setting *s) {
    wgt_shape shape = x->shape;
    const size_t n = shape.size[shape.rank++] = cols_in(x);
    dense y = dense_zeros(shape);
    (void)s;
    for (size_t e = 0; e < count_of(x->shape); e++)
        y.data[e * n + e % n] = x->data[e];
    return y;
}
