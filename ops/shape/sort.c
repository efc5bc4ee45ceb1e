/* take_along_axis, and the sorts that are built on it. */
#include "core/backends/cpu/kernels/sort.h"
#include "ops/control/batch.h"

#include <inttypes.h>

/* 0, step, 2 step, ... */
static wgt_var multiples(wgt_tape *tape, int64_t count, size_t step) {
    return wgt_scale(wgt_arange(tape, WGT_INDEX, count), (double)step);
}

/* A gather from the flattened x. A first gather turns the indices into offsets, and checks them. */
static wgt_var take_along(wgt_var x, int axis, wgt_var indices) {
    const wgt_shape shape = wgt_shape_of(x);
    const size_t inner = wgi_span(&shape, axis + 1, shape.rank);
    wgt_shape lines = shape;
    lines.size[axis] = 1;
    const wgt_var outer =
        multiples(x.tape, (int64_t)wgi_span(&shape, 0, axis), inner * (size_t)shape.size[axis]);
    const wgt_var column = wgt_reshape(outer, WGT_SHAPE((int64_t)wgt_size(outer), 1));
    const wgt_var starts =
        wgt_reshape(wgt_add(column, wgt_arange(x.tape, WGT_INDEX, (int64_t)inner)), lines);
    const wgt_var flat = wgt_reshape(x, WGT_SHAPE((int64_t)wgi_count(&shape)));
    const wgt_var offsets =
        wgt_gather(multiples(x.tape, shape.size[axis], inner), 0, wgi_make_dense(indices));
    return wgt_gather(flat, 0, wgt_add(starts, offsets));
}

wgt_var wgt_take_along_axis(wgt_var x, int axis, wgt_var indices) {
    const char *op = "take_along_axis";
    wgt_var in[] = {x, indices};
    if (!wgi_check_operands(op, in, 2) ||
        !wgi_check_axis(op, in[0], wgi_value(in[0]).shape.rank, &axis))
        return wgi_failed(in[0].tape);
    const wgi_tensor given = wgi_value(in[1]);
    wgt_shape lines = wgi_value(in[0]).shape, both;
    lines.size[axis] = 1;
    if (given.type != WGT_INDEX)
        return wgt_fail(x.tape, WGT_ERROR_TYPE, "%s: the indices have type %s, not %s", op,
                        wgi_type_name(given.type), wgi_type_name(WGT_INDEX));
    if (given.shape.rank != lines.rank || !wgi_broadcast_shapes(&lines, &given.shape, &both))
        return wgt_fail(x.tape, WGT_ERROR_SHAPE,
                        "%s: the indices %s must have the axes of %s, and broadcast along all but "
                        "axis %d",
                        op, wgi_operand_text(in[1]).text, wgi_operand_text(in[0]).text, axis);
    return wgi_as_one_op(op, (wgt_var[]){x, indices}, 2, take_along(in[0], axis, in[1]));
}

/* ---- Sorting ---- */

static const wgi_op argsort_op = {"argsort", WGI_KERNEL_sort, .detached = WGI_ALL_INPUTS,
                                  .batch = wgi_batch_rows};

/* The first *k positions, or all if k is NULL. This checks *x and *axis. */
static wgt_var positions(const char *op, wgt_var *x, int *axis, wgt_order order, const int64_t *k) {
    if (!wgi_check_operands(op, x, 1) || !wgi_check_axis(op, *x, wgi_value(*x).shape.rank, axis))
        return wgi_failed(x->tape);
    const wgt_shape given = wgi_value(*x).shape;
    if (order != WGT_ASCENDING && order != WGT_DESCENDING)
        return wgt_fail(x->tape, WGT_ERROR_ARGUMENT, "%s: %d is not an order", op, (int)order);
    if (k && (*k < 0 || *k > given.size[*axis]))
        return wgt_fail(x->tape, WGT_ERROR_SHAPE, "%s: axis %d of %s has no %" PRId64 " elements",
                        op, *axis, wgi_operand_text(*x).text, *k);
    const int last = given.rank - 1;
    const wgt_var rows = wgi_make_dense(wgi_move_axis(*x, *axis, last));
    const wgi_sort_attr how = {order == WGT_ASCENDING ? WGI_ASCENDING : WGI_DESCENDING};
    wgi_node_spec spec = {
        &argsort_op, &rows, 1, WGT_INDEX, wgt_shape_of(rows), &how, .attr_size = sizeof how};
    spec.shape.size[last] = k ? *k : given.size[*axis];
    const wgt_var found = wgi_record(&spec);
    return wgi_ok(x->tape) ? wgi_move_axis(found, last, *axis) : found;
}

wgt_var wgt_argsort(wgt_var x, int axis, wgt_order order) {
    wgt_var in = x;
    return wgi_as_one_op("argsort", &x, 1, positions("argsort", &in, &axis, order, NULL));
}

wgt_var wgt_sort(wgt_var x, int axis, wgt_order order) {
    wgt_var in = x;
    const wgt_var at = positions("sort", &in, &axis, order, NULL);
    return wgi_ok(x.tape) ? wgi_as_one_op("sort", &x, 1, take_along(in, axis, at)) : at;
}

wgt_var wgt_top_k(wgt_var x, int axis, int64_t k, wgt_var *indices) {
    wgt_var in = x;
    const wgt_var at = positions("top_k", &in, &axis, WGT_DESCENDING, &k);
    const wgt_var y = wgi_ok(x.tape) ? wgi_as_one_op("top_k", &x, 1, take_along(in, axis, at)) : at;
    if (indices)
        *indices = wgi_ok(x.tape) ? at : y;
    return y;
}
