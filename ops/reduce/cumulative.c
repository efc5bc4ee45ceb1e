/* Ops that walk one axis in order: cumsum and argmax. */
#include "core/backends/cpu/kernels/cumulative.h"
#include "ops/reduce/axes.h"

/* Checks x and the axis, and records one of the cumulative kernel's kinds. */
static wgt_var record_along(const wgi_op *op, int kind, wgt_var x, int axis, bool backward) {
    wgi_reduction over;
    if (!wgi_check_reduction(op->name, x, WGT_AXES(axis), false, &over))
        return over.x;
    if (kind == WGI_ARGMAX && !over.length)
        return wgt_fail(x.tape, WGT_ERROR_SHAPE, "argmax: there are no elements to choose from");
    const wgi_tensor input = wgi_value(over.x);
    const wgi_cumulative_attr along = {kind, over.first, (int64_t)over.length, (int64_t)over.inner,
                                       backward};
    wgi_node_spec spec = {
        op, &over.x, 1, input.type, input.shape, &along, .attr_size = sizeof along};
    if (kind == WGI_ARGMAX)
        spec.type = WGT_INDEX, spec.shape = over.result;
    return wgi_record(&spec);
}

/* x_i is a term of each y_j from i on, so its gradient is the sum of those g_j: a cumsum that runs
 * the other way. */
static wgt_var cumsum_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_cumulative_attr *along = info->attr;
    (void)which;
    return record_along(info->op, WGI_CUMSUM, g, (int)along->axis, !along->backward);
}

static const wgi_op cumsum_op = {"cumsum", WGI_KERNEL_cumulative, .rule = cumsum_rule};
static const wgi_op argmax_op = {"argmax", WGI_KERNEL_cumulative, .detached = WGI_ALL_INPUTS};

wgt_var wgt_cumsum(wgt_var x, int axis) {
    wgt_var in = x;
    if (!wgi_has_indices("cumsum", &in))
        return record_along(&cumsum_op, WGI_CUMSUM, in, axis, false);
    in = wgt_cast(in, WGT_FLOAT64);
    const wgt_var sums = record_along(&cumsum_op, WGI_CUMSUM, in, axis, false);
    const wgt_var bound = wgt_sum(wgt_abs(in), WGT_KEEP_AXES(axis));
    return wgi_as_one_op("cumsum", &x, 1, wgi_exact_sums("cumsum", sums, bound));
}

wgt_var wgt_argmax(wgt_var x, int axis) {
    return record_along(&argmax_op, WGI_ARGMAX, x, axis, false);
}
