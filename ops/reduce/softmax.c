/* softmax, log_softmax, logsumexp and the cross-entropy of rows, which share one kernel. */
#include "core/backends/cpu/kernels/softmax.h"
#include "core/backends/cpu/kernels/labels.h"
#include "ops/control/batch.h"
#include "ops/reduce/axes.h"

static const wgi_op counted_op = {"counted", .kernel = WGI_KERNEL_labels, .batch = wgi_batch_rows};

wgt_var wgi_counted(wgt_var labels, int64_t ignored, wgt_type type) {
    const wgi_labels_attr attr = {WGI_COUNTED, ignored};
    return wgi_record(&(wgi_node_spec){&counted_op, &labels, 1, type, wgt_shape_of(labels), &attr,
                                       .attr_size = sizeof attr});
}

static wgi_rule softmax_rule, log_softmax_rule, entropy_slope_rule, entropy_rule, logsumexp_rule;

static wgt_var batch_rule(const wgi_batched_op *job) {
    wgi_softmax_attr how = *(const wgi_softmax_attr *)job->attr;
    wgi_batched_op batched = *job;
    how.rows *= (uint64_t)job->size, batched.attr = &how;
    return wgi_batch_rows(&batched);
}

#define ON_ROWS(name, rule, fails)                                                                 \
    { name, WGI_KERNEL_softmax, rule, .batch = batch_rule, .can_fail = (fails) }
static const wgi_op ops[] = {
    [WGI_SOFTMAX] = ON_ROWS("softmax", softmax_rule, false),
    [WGI_LOG_SOFTMAX] = ON_ROWS("log_softmax", log_softmax_rule, false),
    [WGI_ENTROPY_SLOPE] = ON_ROWS("cross_entropy_slope", entropy_slope_rule, true),
    [WGI_ENTROPY] = ON_ROWS("cross_entropy", entropy_rule, true),
    [WGI_LOGSUMEXP] = ON_ROWS("logsumexp", logsumexp_rule, false),
};

/* x is dense. */
static wgt_var record(wgi_softmax_attr how, wgt_var x, wgt_var labels) {
    if (!wgi_ok(x.tape))
        return wgi_failed(x.tape);
    wgi_tensor rows = wgi_value(x);
    how.rows = wgi_span(&rows.shape, 0, rows.shape.rank - 1);
    rows.shape.rank -= how.kind >= WGI_ENTROPY;
    return wgi_record(&(wgi_node_spec){&ops[how.kind], (wgt_var[]){x, labels}, labels.tape ? 2 : 1,
                                       rows.type, rows.shape, &how, .attr_size = sizeof how});
}

static wgt_var probabilities(const wgi_node_info *info) {
    return record((wgi_softmax_attr){.kind = WGI_SOFTMAX}, wgi_input(info, 0), WGI_NONE);
}

/* r - p sum(r) along each row, for probabilities p, so each row of the result sums to 0. Where one
 * p is nearly 1 the subtraction loses digits, so a second pass removes the error of the first. */
static wgt_var balance(wgt_var r, wgt_var p) {
    for (int pass = 0; pass < 2; pass++)
        r = wgi_sub_gradient(r, wgi_mul_vanishing(wgt_sum(r, WGI_EACH_ROW), p));
    return r;
}

static wgt_var softmax_rule(wgi_node_info *info, size_t which, wgt_var g) {
    (void)which;
    return balance(wgi_mul_vanishing(g, info->y), info->y);
}

static wgt_var log_softmax_rule(wgi_node_info *info, size_t which, wgt_var g) {
    (void)which;
    return balance(g, probabilities(info));
}

static wgt_var logsumexp_rule(wgi_node_info *info, size_t which, wgt_var g) {
    return wgi_mul_vanishing(wgi_per_row(g, wgi_input(info, which)), probabilities(info));
}

static wgt_var entropy_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgi_softmax_attr how = *(const wgi_softmax_attr *)info->attr;
    wgt_var scores = wgi_input(info, which);
    how.kind = WGI_ENTROPY_SLOPE;
    return wgi_mul_or_zero(wgi_per_row(g, scores), record(how, scores, wgi_input(info, 1)));
}

static wgt_var entropy_slope_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_softmax_attr *how = info->attr;
    wgt_var p = probabilities(info), passed = balance(wgi_mul_vanishing(g, p), p);
    if (!how->has_ignored)
        return passed;
    wgt_var counted = wgi_counted(wgi_input(info, 1), how->ignored, wgi_value(g).type);
    return wgi_when(passed, wgi_per_row(counted, wgi_input(info, which)));
}

wgt_var wgi_row_entropies(wgt_var scores, wgt_var labels, const int64_t *ignored) {
    return record(
        (wgi_softmax_attr){WGI_ENTROPY, ignored != NULL, .ignored = ignored ? *ignored : 0}, scores,
        labels);
}

wgt_var wgt_logsumexp(wgt_var x, wgt_axes axes) {
    wgi_reduction over;
    if (!wgi_check_reduction("logsumexp", x, axes, true, &over))
        return over.x;
    wgt_var sums = record((wgi_softmax_attr){.kind = WGI_LOGSUMEXP}, wgi_as_rows(&over), WGI_NONE);
    return wgi_as_one_op("logsumexp", &x, 1, wgi_reshaped(sums, over.result));
}

/* The kernel works along the last axis, so `axis` is swapped with that one, and back afterwards. */
static wgt_var along_axis(wgi_softmax_kind kind, wgt_var x, int axis) {
    if (!wgi_check_floats(ops[kind].name, &x, 1))
        return x;
    wgt_axes order = {wgi_value(x).shape.rank, {0, 1, 2, 3, 4, 5, 6, 7}, false};
    if (!wgi_check_axis(ops[kind].name, x, order.count, &axis))
        return wgi_failed(x.tape);
    const int last = order.count - 1;
    order.axis[axis] = last;
    order.axis[last] = axis;
    const wgt_var rows = wgi_make_dense(axis == last ? x : wgt_permute(x, order));
    const wgt_var y = record((wgi_softmax_attr){.kind = kind}, rows, WGI_NONE);
    return wgi_as_one_op(ops[kind].name, &x, 1, axis == last ? y : wgt_permute(y, order));
}

wgt_var wgt_softmax(wgt_var x, int axis) { return along_axis(WGI_SOFTMAX, x, axis); }
wgt_var wgt_log_softmax(wgt_var x, int axis) { return along_axis(WGI_LOG_SOFTMAX, x, axis); }
