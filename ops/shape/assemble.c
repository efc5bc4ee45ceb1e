/* The adjoint of indexing, which writes tensors into parts of a larger one. It serves concat,
 * stack and pad, and is the gradient of slice, at and gather. */
#include "ops/shape/index.h"

#include "ops/control/batch.h"

#include <inttypes.h>

static wgt_var assemble_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_placement *where = (const wgi_placement *)info->attr + which;
    return wgi_record_indexing(g, &where->indexing, wgi_input(info, where->indices));
}

/* Each piece keeps its indexing, one axis further on. A single element, as from wgt_at, has a
 * row-major position, so it becomes a column of the results flattened to [samples, elements]. */
static wgt_var batch_pieces(const wgi_batched_op *job) {
    wgt_tape *tape = job->in[0].tape;
    const size_t parts = job->attr_size / sizeof(wgi_placement);
    const wgi_placement *given = job->attr;
    size_t elements = 0;
    for (size_t k = 0; k < parts; k++) {
        elements += given[k].indexing.kind == WGI_ELEMENT;
        if (given[k].indexing.kind == WGI_GATHER && job->is_batched[given[k].indices])
            return WGI_NONE;
    }
    if (elements && elements < parts && job->result->shape.rank != 1)
        return WGI_NONE;
    wgi_placement *where = wgi_new_zeros(tape, job->attr_size);
    for (size_t k = 0; where && k < parts; k++) {
        where[k] = given[k], where[k].indexing.axis++;
        job->in[k] = wgi_with_batch(job, k);
        if (given[k].indexing.kind == WGI_GATHER) {
            job->in[k] = wgi_make_dense(job->in[k]);
        } else if (given[k].indexing.kind == WGI_ELEMENT) {
            where[k].indexing = (wgi_indexing){WGI_SLICE, 1, given[k].indexing.start, 1, 1};
            job->in[k] = wgt_reshape(job->in[k], WGT_SHAPE(job->size, 1));
        }
    }
    wgi_batched_op flat = *job;
    const wgi_tensor row = {.type = job->result->type,
                            .shape = WGT_SHAPE((int64_t)wgi_count(&job->result->shape))};
    flat.result = elements ? &row : job->result;
    return wgi_reshaped(wgi_record_batched(&flat, where), wgi_batched_shape(job));
}

static const wgi_op assemble_op = {"assemble", WGI_KERNEL_assemble, assemble_rule,
                                   .batch = batch_pieces, .can_fail = true};
static const wgi_op concat_op = {"concat", WGI_KERNEL_concat, assemble_rule, .batch = batch_pieces};

static wgt_var record(const wgi_op *op, const wgt_var *in, size_t inputs,
                      const wgi_placement *where, size_t parts, const wgt_shape *shape) {
    if (!wgi_ok(in[0].tape))
        return wgi_failed(in[0].tape);
    return wgi_record(&(wgi_node_spec){op, in, inputs, wgi_value(in[0]).type, *shape, where,
                                       .attr_size = parts * sizeof *where});
}

wgt_var wgi_indexing_adjoint(wgt_var x, const wgi_partial_gradient *partials) {
    wgt_tape *tape = x.tape;
    size_t count = 0, position = tape->work.position;
    for (const wgi_partial_gradient *partial = partials; partial; partial = partial->next)
        count++;
    wgi_placement *where = wgi_take(tape, &tape->work, count * (sizeof *where + 2 * sizeof x));
    if (!where)
        return wgi_failed(tape);
    wgt_var *in = (wgt_var *)(where + count);
    size_t k = 0, inputs = count;
    for (const wgi_partial_gradient *partial = partials; partial; partial = partial->next, k++) {
        wgi_node_info info = wgi_node_info_at(tape, wgi_index(partial->indexer));
        where[k] = (wgi_placement){*(const wgi_indexing *)info.attr, 0};
        in[k] = partial->upstream;
        if (where[k].indexing.kind == WGI_GATHER) {
            in[k] = wgi_make_dense(in[k]);
            in[where[k].indices = inputs++] = wgi_input(&info, 1);
        }
    }
    wgt_shape shape = wgi_value(x).shape;
    wgt_var assembled = record(&assemble_op, in, inputs, where, count, &shape);
    wgi_arena_back_to(&tape->work, position);
    return assembled;
}

/* ---- Joining ---- */

/* The xs must have one type and one shape, except for their sizes along `axis`. An axis of -1
 * allows no exception. */
static bool check_alike(const char *op, const wgt_var *xs, size_t count, int axis) {
    wgi_tensor first = wgi_value(xs[0]);
    for (size_t k = 1; k < count && wgi_ok(xs[0].tape); k++) {
        wgi_tensor other = wgi_value(xs[k]);
        wgt_shape rest = other.shape;
        if (axis >= 0)
            rest.size[axis] = first.shape.size[axis];
        if (other.type != first.type)
            wgt_fail(xs[0].tape, WGT_ERROR_TYPE, "%s: value 0 has type %s, but value %zu has %s",
                     op, wgi_type_name(first.type), k, wgi_type_name(other.type));
        else if (!wgi_same_shape(&rest, &first.shape))
            wgt_fail(xs[0].tape, WGT_ERROR_SHAPE, "%s: value 0 is %s, but value %zu is %s", op,
                     wgi_operand_text(xs[0]).text, k, wgi_operand_text(xs[k]).text);
    }
    return wgi_ok(xs[0].tape);
}

static wgt_var join(const wgt_var *xs, size_t count, int axis) {
    wgt_tape *tape = xs[0].tape;
    size_t position = tape->work.position;
    wgi_placement *where = wgi_ok(tape) ? wgi_take(tape, &tape->work, count * sizeof *where) : NULL;
    if (!where)
        return wgi_failed(tape);
    wgt_shape shape = wgi_value(xs[0]).shape;
    shape.size[axis] = 0;
    for (size_t k = 0; k < count && shape.size[axis] <= WGI_MAX_ELEMENTS; k++) {
        int64_t size = wgi_value(xs[k]).shape.size[axis];
        where[k] = (wgi_placement){{WGI_SLICE, axis, shape.size[axis], 1, size}, 0};
        shape.size[axis] += size;
    }
    wgt_var joined = record(&concat_op, xs, count, where, count, &shape);
    wgi_arena_back_to(&tape->work, position);
    return joined;
}

wgt_var wgt_concat(const wgt_var *xs, size_t count, int axis) {
    wgt_var failed, *in = wgi_check_list("concat", xs, count, &failed);
    if (!in || !wgi_check_axis("concat", in[0], wgi_value(in[0]).shape.rank, &axis) ||
        !check_alike("concat", in, count, axis))
        return failed;
    return join(in, count, axis);
}

wgt_var wgt_stack(const wgt_var *xs, size_t count, int axis) {
    wgt_var failed, *in = wgi_check_list("stack", xs, count, &failed);
    if (!in || !check_alike("stack", in, count, -1))
        return failed;
    wgt_shape shape = wgi_value(in[0]).shape;
    if (shape.rank == WGT_MAX_RANK)
        return wgt_fail(failed.tape, WGT_ERROR_SHAPE,
                        "stack: the result would have more than %d axes", WGT_MAX_RANK);
    if (!wgi_check_axis("stack", in[0], shape.rank + 1, &axis))
        return failed;
    for (int i = shape.rank++; i > axis; i--)
        shape.size[i] = shape.size[i - 1];
    shape.size[axis] = 1;
    for (size_t k = 0; k < count; k++)
        in[k] = wgt_reshape(in[k], shape);
    return wgi_as_one_op("stack", xs, count, join(in, count, axis));
}

wgt_var wgt_pad(wgt_var x, int axis, int64_t before, int64_t after, double value) {
    if (!wgi_check_operands("pad", &x, 1))
        return x;
    wgi_tensor inside = wgi_value(x);
    if (!wgi_check_axis("pad", x, inside.shape.rank, &axis))
        return wgi_failed(x.tape);
    if (before < 0 || after < 0)
        return wgt_fail(x.tape, WGT_ERROR_ARGUMENT,
                        "pad: the widths %" PRId64 " and %" PRId64 " must not be negative", before,
                        after);
    inside.shape.size[axis] = before > after ? before : after;
    if (wgi_check_shape("pad", &inside.shape, &x.tape->error))
        return wgi_halt(x.tape);
    wgt_var parts[] = {x, x, x};
    inside.shape.size[axis] = before;
    parts[0] = wgt_full(x.tape, inside.type, inside.shape, value);
    inside.shape.size[axis] = after;
    parts[2] = wgt_full(x.tape, inside.type, inside.shape, value);
    return wgi_as_one_op("pad", &x, 1, join(parts, 3, axis));
}

wgt_var wgi_flatten(wgt_tape *tape, const wgt_var *xs, size_t count, wgt_type type) {
    if (!count || !wgi_ok(tape))
        return wgt_full(tape, type, WGT_SHAPE(0), 0);
    wgt_var failed, *in = wgi_check_list("concat", xs, count, &failed);
    for (size_t k = 0; in && k < count; k++)
        in[k] = wgi_converted(wgt_reshape(in[k], WGT_SHAPE(-1)), type);
    return !in ? failed : count == 1 ? in[0] : join(in, count, 0);
}
