/* Sums, means, norms, maxima and minima over axes, and the statistics built on them. */
#include "core/backends/cpu/kernels/reduce.h"
#include "ops/control/batch.h"
#include "ops/reduce/axes.h"

#include <float.h>
#include <math.h>

/* Reshapes a value that is shaped like the result, putting the reduced axes back at size 1 so that
 * it broadcasts against the input. */
static wgt_var restore_axes(const wgi_node_info *info, wgt_var value) {
    const wgi_reduce_attr *how = info->attr;
    wgt_shape shape = wgi_input_shape(info, 0);
    for (int axis = (int)how->first; axis < how->last; axis++)
        shape.size[axis] = 1;
    return wgi_reshaped(value, shape);
}

static double divisor_of(const wgi_node_info *info) {
    return (double)((const wgi_reduce_attr *)info->attr)->divisor;
}

static wgt_var sum_rule(wgi_node_info *info, size_t which, wgt_var g) {
    if (divisor_of(info) != 1)
        g = wgt_div(g, wgi_number_like(g, divisor_of(info)));
    return wgi_broadcasted(restore_axes(info, g), wgi_input_shape(info, which));
}

static wgt_var squares_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_var scaled = wgi_mul_or_zero(g, wgi_number_like(g, 2 / divisor_of(info)));
    return wgi_mul_or_zero(restore_axes(info, scaled), wgi_input(info, which));
}

static wgt_axes kept_axes(const wgi_node_info *info) {
    const wgi_reduce_attr *how = info->attr;
    wgt_axes axes = {.keep = true};
    for (int axis = (int)how->first; axis < how->last; axis++)
        axes.axis[axes.count++] = axis;
    return axes;
}

wgt_var wgi_as_divisor(wgt_var size) {
    const bool single = wgt_type_of(size) == WGT_FLOAT32;
    return wgt_clamp(wgt_stop_gradient(size), wgi_number_like(size, single ? FLT_MIN : DBL_MIN),
                     wgi_number_like(size, single ? FLT_MAX : DBL_MAX));
}

/* g x / |x|, computed from x scaled to about 1, since |x| itself may have overflowed or be
 * subnormal.
 *
 * At x = 0 the direction x / |x| is taken as 0. There are three cases for second derivatives there:
 *   - For |x|^2 the |x| cancels, so the rule returns 2 u x, which is exact to any order.
 *   - If g is a constant, the function really has a corner, and every derivative is 0.
 *   - Otherwise it may be smooth, as cos |x| is. Then 0 would be wrong, so the result is NaN. */
static wgt_var norm_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_var x = wgi_input(info, which);
    const wgt_var above = wgi_upstream_of_square(g, info->y);
    if (above.tape)
        return wgi_mul_or_zero(restore_axes(info, above), wgt_add(x, x));
    x = wgt_div(x, wgi_as_divisor(restore_axes(info, info->y)));
    const wgt_var norm = wgt_norm(x, kept_axes(info)), quotient = wgt_div(x, norm);
    const bool is_corner = !(wgi_node_of(g)->flags & WGI_VARIES);
    return wgi_mul_or_zero(restore_axes(info, g),
                           (is_corner ? wgi_when : wgi_absent_at_zero)(quotient, norm));
}

static wgt_var extreme_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_var winners = wgt_equal(wgi_input(info, which), restore_axes(info, info->y));
    const wgt_var share = wgt_reciprocal(wgt_sum(winners, kept_axes(info)));
    return wgi_mul_by_mask(restore_axes(info, g), wgt_mul(winners, share));
}

static wgt_var batch_reduction(const wgi_batched_op *job) {
    wgi_reduce_attr how = *(const wgi_reduce_attr *)job->attr;
    how.first++, how.last++, how.is_strided = false;
    job->in[0] = wgi_make_dense(job->in[0]);
    return wgi_record_batched(job, &how);
}

#define REDUCTION(name, rule)                                                                      \
    { name, WGI_KERNEL_reduce, rule, .batch = batch_reduction }
static const wgi_op sum_op = REDUCTION("sum", sum_rule);
static const wgi_op mean_op = REDUCTION("mean", sum_rule);
static const wgi_op squares_op = REDUCTION("sum_squares", squares_rule);
static const wgi_op norm_op = REDUCTION("norm", norm_rule);
static const wgi_op max_op = REDUCTION("max_over", extreme_rule);
static const wgi_op min_op = REDUCTION("min_over", extreme_rule);

static wgt_var record(const wgi_op *op, wgi_reduce_kind kind, const wgi_reduction *over,
                      double divisor) {
    const wgi_tensor x = wgi_value(over->x);
    wgi_reduce_attr how = {kind,
                           over->first,
                           over->last,
                           (int64_t)over->length,
                           (int64_t)over->inner,
                           (int64_t)divisor,
                           !wgi_is_dense(&x)};
    return wgi_record(
        &(wgi_node_spec){op, &over->x, 1, x.type, over->result, &how, .attr_size = sizeof how});
}

static wgt_var reduce(const wgi_op *op, wgi_reduce_kind kind, wgt_var x, wgt_axes axes) {
    wgi_reduction over;
    if (!wgi_check_strided_reduction(op->name, x, axes, &over))
        return over.x;
    if (!over.length && (kind == WGI_MAX || kind == WGI_MIN))
        return wgt_fail(x.tape, WGT_ERROR_SHAPE, "%s: there are no elements to choose from",
                        op->name);
    return wgi_as_one_op(op->name, &x, 1,
                         record(op, kind, &over, op == &mean_op ? (double)over.length : 1));
}

bool wgi_has_indices(const char *op, wgt_var *x) {
    return wgi_check_operands(op, x, 1) && wgi_layout_of(wgi_node_of(*x))->type == WGT_INDEX;
}

/* No sum is above the bound, so at_most only checks that both are below 2^53. */
wgt_var wgi_exact_sums(const char *op, wgt_var sums, wgt_var bound) {
    sums = wgt_cast(sums, WGT_INDEX);
    return wgi_elementwise_as(op, OP_at_most, sums, wgt_cast(bound, WGT_INDEX));
}

wgt_var wgt_sum(wgt_var x, wgt_axes axes) {
    wgt_var in = x;
    if (!wgi_has_indices("sum", &in))
        return reduce(&sum_op, WGI_SUM, in, axes);
    in = wgt_cast(in, WGT_FLOAT64);
    const wgt_var sums = reduce(&sum_op, WGI_SUM, in, axes);
    return wgi_as_one_op("sum", &x, 1,
                         wgi_exact_sums("sum", sums, reduce(&sum_op, WGI_SUM, wgt_abs(in), axes)));
}

wgt_var wgt_mean(wgt_var x, wgt_axes axes) { return reduce(&mean_op, WGI_SUM, x, axes); }
wgt_var wgt_norm(wgt_var x, wgt_axes axes) { return reduce(&norm_op, WGI_NORM, x, axes); }
wgt_var wgt_max_over(wgt_var x, wgt_axes axes) { return reduce(&max_op, WGI_MAX, x, axes); }
wgt_var wgt_min_over(wgt_var x, wgt_axes axes) { return reduce(&min_op, WGI_MIN, x, axes); }

wgt_var wgi_unbroadcast(wgt_var g, wgt_var x) {
    if (wgi_same_shape(&wgi_layout_of(wgi_node_of(g))->shape,
                       &wgi_layout_of(wgi_node_of(x))->shape))
        return g;
    const wgt_shape larger = wgi_value(g).shape, shape = wgi_value(x).shape;
    if (!wgi_count(&larger))
        return wgt_full(g.tape, wgi_value(g).type, shape, WGI_ABSENT);
    const int extra = larger.rank - shape.rank;
    wgt_axes axes = {.keep = extra == 0};
    for (int axis = 0; axis < larger.rank; axis++)
        if (axis < extra || shape.size[axis - extra] != larger.size[axis])
            axes.axis[axes.count++] = axis;
    return wgi_reshaped(wgt_sum(g, axes), shape);
}

wgt_var wgi_mean_square(const char *op, wgt_var x, wgt_axes axes, int correction) {
    wgi_reduction over;
    if (!wgi_check_strided_reduction(op, x, axes, &over))
        return over.x;
    return record(&squares_op, WGI_SQUARES, &over, fmax((double)over.length - correction, 0));
}

/* A second pass removes the rounding error of the mean. */
wgt_var wgi_centered(const char *op, wgt_var x, wgt_axes axes, wgt_var *unit) {
    wgi_reduction over;
    axes.keep = true;
    if (!wgi_check_floats(op, &x, 1) || !wgi_check_strided_reduction(op, x, axes, &over))
        return *unit = wgi_failed(x.tape);
    const double length = fmax((double)over.length, 1);
    wgt_var mean = record(&mean_op, WGI_SUM, &over, length);
    *unit = wgi_safe_unit(mean);
    x = wgt_sub(wgt_mul(x, *unit), wgt_mul(mean, *unit));
    if (!wgi_check_strided_reduction(op, x, axes, &over))
        return over.x;
    return wgt_sub(x, record(&mean_op, WGI_SUM, &over, length));
}

wgt_var wgt_variance(wgt_var x, wgt_axes axes, int correction) {
    if (correction < 0)
        return wgt_fail(x.tape, WGT_ERROR_ARGUMENT, "variance: the correction %d is negative",
                        correction);
    wgt_var unit, deviations = wgi_centered("variance", x, axes, &unit);
    wgt_var scaled = wgi_mean_square("variance", deviations, axes, correction);
    return wgi_as_one_op("variance", &x, 1,
                         wgt_div(scaled, wgi_reshaped(wgt_square(unit), wgt_shape_of(scaled))));
}

/* A norm has slope 0 at 0, where the root of the variance would have none. */
wgt_var wgt_std(wgt_var x, wgt_axes axes, int correction) {
    if (correction < 0)
        return wgt_fail(x.tape, WGT_ERROR_ARGUMENT, "std: the correction %d is negative",
                        correction);
    wgt_var unit, deviations = wgi_centered("std", x, axes, &unit);
    wgi_reduction over;
    if (!wgi_check_strided_reduction("std", deviations, axes, &over))
        return over.x;
    const double divisor = (double)over.length - correction;
    const wgt_var norm = wgt_norm(wgt_scale(deviations, 1 / sqrt(fmax(divisor, 1))), axes);
    unit = wgi_reshaped(divisor > 0 ? unit : wgt_scale(unit, 0), over.result);
    return wgi_as_one_op("std", &x, 1, wgt_div(norm, unit));
}
