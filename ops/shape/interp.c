/* Linear interpolation in a table. A kernel finds each x's interval, and the rest is gathers and
 * elementwise ops, which give the gradients. */
#include "core/backends/cpu/kernels/sort.h"
#include "ops/control/batch.h"

#include <float.h>

static wgt_var batch_intervals(const wgi_batched_op *job) {
    if (job->is_batched[1])
        return WGI_NONE;
    job->in[0] = wgi_make_dense(job->in[0]);
    return wgi_record_batched(job, job->attr);
}

static const wgi_op intervals_op = {"intervals", WGI_KERNEL_sort, .detached = WGI_ALL_INPUTS,
                                    .batch = batch_intervals, .can_fail = true};

/* It measures from the nearer end of the interval, so the result is exact at both ends, and
 * wherever their values are equal. */
static wgt_var interpolate(wgt_var x, wgt_var points, wgt_var values) {
    const wgi_sort_attr how = {WGI_INTERVALS};
    const wgt_var dense[] = {wgi_make_dense(x), wgi_make_dense(points)};
    const wgt_var at = wgi_record(&(wgi_node_spec){
        &intervals_op, dense, 2, WGT_INDEX, wgi_value(x).shape, &how, .attr_size = sizeof how});
    const wgt_var one = wgi_number_like(x, 1), next = wgt_add(at, wgi_number_like(at, 1));
    const wgt_var left = wgt_gather(points, 0, at), right = wgt_gather(points, 0, next);
    const wgt_var low = wgt_gather(values, 0, at), high = wgt_gather(values, 0, next);
    const wgt_var t = wgt_div(wgt_sub(wgt_clamp(x, left, right), left), wgt_sub(right, left));
    const wgt_var is_past = wgt_round(t), offset = wgt_sub(t, is_past);
    const wgt_var start = wgt_where(wgt_equal(is_past, one), high, low);
    /* An infinite end is the value all the way to the other end, but not at it. */
    const wgt_var middle = wgt_add(wgt_scale(low, 0.5), wgt_scale(high, 0.5));
    const wgt_var is_finite = wgt_less_equal(
        wgt_abs(middle), wgi_number_like(x, wgt_type_of(x) == WGT_FLOAT32 ? FLT_MAX : DBL_MAX));
    const wgt_var rise = wgt_where(is_finite, wgt_sub(high, low), wgi_number_like(x, 0));
    return wgt_where(is_finite, wgt_add(start, wgt_mul(offset, rise)),
                     wgt_where(offset, middle, start));
}

wgt_var wgt_interp(wgt_var x, wgt_var points, wgt_var values) {
    wgt_var in[] = {x, points, values};
    if (!wgi_check_floats("interp", in, 3))
        return wgi_failed(in[0].tape);
    const wgt_shape table = wgi_value(in[1]).shape, heights = wgi_value(in[2]).shape;
    if (table.rank != 1 || table.size[0] < 2 || !wgi_same_shape(&table, &heights))
        return wgt_fail(x.tape, WGT_ERROR_SHAPE,
                        "interp: the points %s and the values %s must be vectors of one length, 2 "
                        "or more",
                        wgi_operand_text(in[1]).text, wgi_operand_text(in[2]).text);
    return wgi_as_one_op("interp", (wgt_var[]){x, points, values}, 3,
                         interpolate(in[0], in[1], in[2]));
}
