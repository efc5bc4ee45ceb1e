/* The matrix product, with NumPy's rules for vectors and batches. */
#include "ops/control/batch.h"
#include "ops/derivatives/absent.h"

#include <inttypes.h>

static bool is_transposed(wgt_var x) {
    const wgi_tensor *layout = wgi_layout_of(wgi_node_of(x));
    return layout->stride[layout->shape.rank - 2] == 1 &&
           layout->stride[layout->shape.rank - 1] != 1;
}

/* The gradients of a transposed weight are all transposed. They are added in the order of their
 * memory, so that a plan can add each as the epilogue of its product. */
wgt_var wgi_add_gradients(wgt_var a, wgt_var b) {
    if (wgi_ok(a.tape) && wgi_layout_of(wgi_node_of(a))->shape.rank >= 2 && is_transposed(a) &&
        is_transposed(b)) {
        a = wgt_transpose(a);
        return wgt_transpose(wgt_add(a, wgt_transpose(b)));
    }
    return wgt_add(a, b);
}

/* The product's vectors run along its rows, so 17 columns cost as much as 32. With both factors
 * stored term by term, as in a weight's gradient, the transposed product is as easy, and may waste
 * less. It is worth transposing back if the sums are long. */
static bool is_better_transposed(const wgi_tensor *a, const wgi_tensor *b) {
    enum { LANES = 16, LONG_SUM = 48 };
    if (a->shape.rank != 2 || b->shape.rank != 2 || a->stride[0] != 1 || b->stride[1] != 1)
        return false;
    const size_t rows = (size_t)a->shape.size[0], cols = (size_t)b->shape.size[1];
    const double waste = (double)rows * (double)wgi_round_up(cols, LANES);
    return a->shape.size[1] >= LONG_SUM && cols > 1 && rows > 1 &&
           waste > 1.25 * (double)cols * (double)wgi_round_up(rows, LANES);
}

static wgt_var multiply_factors(wgt_var a, wgt_var b) {
    if (!wgi_ok(a.tape) ||
        !is_better_transposed(wgi_layout_of(wgi_node_of(a)), wgi_layout_of(wgi_node_of(b))))
        return wgt_matmul(a, b);
    b = wgt_transpose(b);
    return wgi_make_dense(wgt_transpose(wgt_matmul(b, wgt_transpose(a))));
}

/* The gradient of a is g b^T, and that of b is a^T g. If the input is a transposed view, the rule
 * computes the transposed product and transposes it back, so that a weight's gradient has the same
 * memory layout as the weight. */
static wgt_var matmul_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const bool transposed = is_transposed(wgi_input(info, which));
    wgt_var other = wgi_input(info, !which);
    if (transposed)
        g = wgt_transpose(g);
    else
        other = wgt_transpose(other);
    const bool g_is_right = (which == 1) != transposed;
    const wgi_factors factors = {g_is_right ? other : g, g_is_right ? g : other, g_is_right,
                                 info->held & WGI_INPUT(!which)};
    wgt_var term = multiply_factors(factors.left, factors.right);
    if (info->before_pole)
        term = wgi_absent_in_product(term, factors);
    return transposed ? wgt_transpose(term) : term;
}

/* A recurrent net multiplies a few rows by one weight at every step, and each product would rewrite
 * the weight's whole gradient. Stacked, they are one product with long sums. */
static size_t rows_to_join(const wgi_node_info *info) {
    enum { MOST_ROWS = 64, LEAST_WEIGHTS = 4096 };
    const wgt_shape result = wgi_value(info->y).shape, weight = wgi_input_shape(info, 1);
    const bool joins = result.rank == 2 && result.size[0] <= MOST_ROWS &&
                       wgi_count(&weight) >= LEAST_WEIGHTS && !info->before_pole;
    return joins ? (size_t)result.size[0] : 0;
}

static wgt_var joined_rule(const wgi_partial_gradient *uses) {
    wgt_tape *tape = uses->indexer.tape;
    size_t count = 0;
    for (const wgi_partial_gradient *use = uses; use; use = use->next)
        count++;
    wgt_var *rows = wgi_take(tape, &tape->values, 2 * count * sizeof *rows), weight = WGI_NONE;
    if (!rows)
        return wgi_failed(tape);
    for (size_t i = 0; uses; uses = uses->next, i++) {
        const wgi_node_info info = wgi_node_info_at(tape, wgi_index(uses->indexer));
        rows[i] = wgi_input(&info, 0), rows[count + i] = uses->upstream,
        weight = wgi_input(&info, 1);
    }
    const wgt_var a = wgt_concat(rows, count, 0), g = wgt_concat(rows + count, count, 0);
    return is_transposed(weight) ? wgt_transpose(multiply_factors(wgt_transpose(g), a))
                                 : multiply_factors(wgt_transpose(a), g);
}

/* With a matrix that all samples share, the batch joins the other factor's rows or columns. */
static wgt_var batch_product(const wgi_batched_op *job) {
    const wgt_var a = job->in[0], b = job->in[1];
    if (job->result->shape.rank == 2 && !job->is_batched[1])
        return wgt_matmul(a, b);
    if (job->result->shape.rank == 2 && !job->is_batched[0]) {
        const wgt_var rows = wgt_transpose(b);
        return wgt_transpose(wgt_matmul(rows, wgt_transpose(a)));
    }
    return wgi_batch_broadcasting(job);
}

static const wgi_op matmul_op = {"matmul",
                                 WGI_KERNEL_matmul,
                                 matmul_rule,
                                 .kind = WGI_MATMUL,
                                 .rows_to_join = rows_to_join,
                                 .joined_rule = joined_rule,
                                 .batch = batch_product,
                                 .never_absent = true};

/* a and b have at least two axes each, and their shapes have been checked. */
static wgt_var record(wgt_var a, wgt_var b) {
    if (!wgi_ok(a.tape))
        return wgi_failed(a.tape);
    wgi_tensor left = wgi_value(a), right = wgi_value(b);
    wgi_node_spec spec = {&matmul_op, (wgt_var[]){a, b}, 2, .type = left.type};
    wgi_product_shape(left.shape, right.shape, &spec.shape);
    return wgi_record(&spec);
}

static bool check_shapes(const wgt_var in[2], const wgt_shape *a, const wgt_shape *b) {
    char reason[80] = "a factor needs at least one axis";
    wgt_shape both;
    if (a->rank && b->rank) {
        int64_t left = a->size[a->rank - 1], right = b->size[b->rank > 1 ? b->rank - 2 : 0];
        if (left != right)
            (void)snprintf(reason, sizeof reason, "inner sizes %" PRId64 " and %" PRId64 " differ",
                           left, right);
        else if (a->rank > 1 && b->rank > 1 && !wgi_product_shape(*a, *b, &both))
            (void)snprintf(reason, sizeof reason, "the batches do not broadcast");
        else
            return true;
    }
    wgt_fail(in[0].tape, WGT_ERROR_SHAPE, "matmul: %s x %s: %s", wgi_operand_text(in[0]).text,
             wgi_operand_text(in[1]).text, reason);
    return false;
}

/* [..., m, k] x [k, n], with the batch merged into the rows: one tall product instead of many small
 * ones. The gradient of b is then a single product too. */
static wgt_var multiply_rows(wgt_var a, wgt_shape shape, wgt_var b, const wgt_shape *right) {
    int64_t rows = (int64_t)wgi_span(&shape, 0, shape.rank - 1), inner = right->size[0];
    int64_t cols = right->rank == 2 ? right->size[1] : 1;
    a = wgi_reshaped(a, WGT_SHAPE(rows, inner));
    b = wgi_reshaped(b, WGT_SHAPE(inner, cols));
    shape.size[shape.rank - 1] = cols;
    shape.rank -= right->rank == 1;
    return wgi_reshaped(record(a, b), shape);
}

static wgt_var multiply(wgt_var a, wgt_var b) {
    wgt_var in[] = {a, b};
    if (!wgi_check_floats("matmul", in, 2))
        return in[0];
    wgt_shape left = wgi_value(in[0]).shape, right = wgi_value(in[1]).shape;
    if (!check_shapes(in, &left, &right))
        return wgi_failed(a.tape);
    if (right.rank <= 2)
        return multiply_rows(in[0], left, in[1], &right);
    if (left.rank > 1)
        return record(in[0], in[1]);
    right.size[right.rank - 2] = right.size[right.rank - 1];
    right.rank--;
    return wgt_reshape(record(wgt_reshape(in[0], WGT_SHAPE(1, left.size[0])), in[1]), right);
}

wgt_var wgt_matmul(wgt_var a, wgt_var b) {
    return wgi_as_one_op("matmul", (wgt_var[]){a, b}, 2, multiply(a, b));
}
