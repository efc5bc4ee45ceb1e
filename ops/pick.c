/* slice, at and gather. */
#include "ops/pick.h"

#include "core/map.h"

#include <inttypes.h>
#include <string.h>

wgi_tensor wgi_picked_view(const wgi_tensor *x, const wgi_pick *pick) {
    wgi_tensor view = *x;
    if (pick->kind == WGI_ELEMENT) {
        view.data =
            wgi_offset(x->data, x->type, wgi_locate(x, 0, x->shape.rank, (size_t)pick->start));
        view.shape.rank = 0;
        return view;
    }
    view.shape.size[pick->axis] = pick->count;
    view.stride[pick->axis] *= pick->step;
    if (wgi_count(&view.shape))
        view.data = wgi_offset(x->data, x->type, pick->start * x->stride[pick->axis]);
    return view;
}

/* The position of the first index that is outside [0, size) and not ignored, or else `count`. */
static size_t first_outside(const int64_t *index, size_t count, int64_t size,
                            const int64_t *ignored) {
    size_t i = 0;
    while (i < count && ((uint64_t)index[i] < (uint64_t)size || (ignored && index[i] == *ignored)))
        i++;
    return i;
}

wgt_status wgi_check_indices(const char *op, const char *noun, const wgi_tensor *indices,
                             int64_t size, const int64_t *ignored, wgi_error *error) {
    const int64_t *index = indices->data;
    const size_t count = wgi_count(&indices->shape), i = first_outside(index, count, size, ignored);
    if (i == count)
        return WGT_OK;
    return wgi_error_set(error, WGT_ERROR_VALUE,
                         "%s: %s %" PRId64 ", at position %zu, is outside [0, %" PRId64 ")", op,
                         noun, index[i], i, size);
}

void wgi_say_index_check(wgi_source *source, const wgi_tensor *indices, int64_t size,
                         const int64_t *ignored) {
    const size_t count = wgi_count(&indices->shape);
    wgi_say(source, "if ($first_outside(%p, %z, %i, ", indices, count, size);
    wgi_say(source, ignored ? "&(int64_t){%i}" : "NULL", ignored ? *ignored : 0);
    wgi_say(source, ") != %z)\n    %!\n", count, WGT_ERROR_VALUE);
}

/* The axes of x after `axis`. */
static wgi_tensor tail_of(const wgi_tensor *x, int axis) {
    wgi_tensor tail = {x->data, x->type, {x->shape.rank - axis - 1, {0}}, {0}};
    for (int i = 0; i < tail.shape.rank; i++) {
        tail.shape.size[i] = x->shape.size[axis + 1 + i];
        tail.stride[i] = x->stride[axis + 1 + i];
    }
    return tail;
}

/* Threads share out long rows by pieces, much as the product that comes next will. */
enum { PIECE_BYTES = 2048, FEWEST_PIECES = 4 };

/* The result as rows: one for each index, at each place in the axes before the gathered one. */
typedef struct gathering {
    const wgi_tensor *x;
    const int64_t *indices;
    char *out;
    int axis;
    size_t count, outers, row_bytes;
} gathering;

static const char *row_at(const gathering *job, size_t outer, int64_t index) {
    int64_t base = job->axis ? wgi_locate(job->x, 0, job->axis, outer) : 0;
    return wgi_offset(job->x->data, job->x->type, base + index * job->x->stride[job->axis]);
}

/* Rows lie anywhere in what is often a whole data set. Short ones are copied by so few instructions
 * that their waits for memory overlap, and longer ones are asked for some way ahead. */
static void copy_rows(const gathering *job, size_t outer, size_t first, size_t end, size_t at,
                      size_t bytes) {
    const char *rows = row_at(job, outer, 0) + at;
    const int64_t *indices = job->indices;
    const int64_t stride = job->x->stride[job->axis] * (int64_t)wgi_width(job->x->type);
    const size_t row_bytes = job->row_bytes;
    const size_t head = bytes <= 1024 ? bytes + WGI_ALIGNMENT - 1 : 256, early = 1 + 1024 / bytes;
    char *to = job->out + (outer * job->count + first) * row_bytes + at;
    for (size_t i = first, asked = first; i < end; i++, to += row_bytes) {
        const char *from = rows + indices[i] * stride;
        if (bytes <= WGI_ALIGNMENT && bytes % 8 == 0) {
            for (size_t k = 0; k < bytes; k += 8)
                memcpy(to + k, from + k, 8);
            continue;
        }
        for (; asked < end && asked <= i + early; asked++)
            for (size_t k = 0; k < head; k += WGI_ALIGNMENT)
                wgi_prefetch(rows + indices[asked] * stride, (ptrdiff_t)k);
        memcpy(to, from, bytes);
    }
}

static void copy_pieces(const void *context, size_t first, size_t end) {
    const gathering *job = context;
    const size_t at = first * PIECE_BYTES;
    for (size_t outer = 0; outer < job->outers; outer++)
        copy_rows(job, outer, 0, job->count, at, wgi_min(end * PIECE_BYTES, job->row_bytes) - at);
}

static void copy_whole_rows(const void *context, size_t first, size_t end) {
    const gathering *job = context;
    for (size_t outer = 0; outer < job->outers; outer++)
        copy_rows(job, outer, first, end, 0, job->row_bytes);
}

static void copy_strided_rows(const gathering *job, wgi_machine *machine) {
    wgi_tensor from = tail_of(job->x, job->axis), to = wgi_dense(from.type, &from.shape, job->out);
    for (size_t outer = 0; outer < job->outers; outer++)
        for (size_t i = 0; i < job->count; i++, to.data = (char *)to.data + job->row_bytes) {
            from.data = (void *)row_at(job, outer, job->indices[i]);
            wgi_copy(machine, &to, &from);
        }
}

static wgt_status gather_kernel(const wgi_call *call) {
    const wgi_tensor *x = &call->in[0], *indices = &call->in[1];
    const int axis = ((const wgi_pick *)call->attr)->axis;
    if (wgi_check_indices("gather", "index", indices, x->shape.size[axis], NULL, call->error))
        return call->error->status;
    int64_t length = 1;
    bool dense = true;
    for (int i = x->shape.rank; --i > axis; length *= x->shape.size[i])
        dense = dense && (x->shape.size[i] == 1 || x->stride[i] == length);
    const gathering job = {x,
                           indices->data,
                           call->out->data,
                           axis,
                           wgi_count(&indices->shape),
                           wgi_span(&x->shape, 0, axis),
                           (size_t)length * wgi_width(x->type)};
    const size_t rows = job.outers * job.count, pieces = wgi_divide_up(job.row_bytes, PIECE_BYTES);
    if (!rows || !length)
        return WGT_OK;
    if (!dense)
        copy_strided_rows(&job, call->machine);
    else if (pieces >= FEWEST_PIECES)
        wgi_parallel_range(call->machine, pieces, rows * (size_t)length / pieces, copy_pieces,
                           &job);
    else
        wgi_parallel_range(call->machine, job.count, job.outers * (size_t)length, copy_whole_rows,
                           &job);
    return WGT_OK;
}

/* A copy, with x and the indices both seen in the result's shape. */
static void say_gather(wgi_source *source, const wgi_call *call) {
    const wgi_tensor *x = &call->in[0], *indices = &call->in[1];
    const int axis = ((const wgi_pick *)call->attr)->axis, end = axis + indices->shape.rank;
    wgi_tensor from = {x->data, x->type, call->out->shape, {0}};
    wgi_tensor at = {indices->data, WGT_INDEX, call->out->shape, {0}};
    for (int i = 0; i < from.shape.rank; i++)
        if (i >= axis && i < end)
            at.stride[i] = indices->stride[i - axis];
        else
            from.stride[i] = x->stride[i < axis ? i : i - end + axis + 1];
    const int64_t picks[] = {0, x->shape.size[axis] > 1 ? x->stride[axis] : 0, 0};
    wgi_say_index_check(source, indices, x->shape.size[axis], NULL);
    if (!wgi_open_loops(source, (const wgi_tensor *[]){call->out, &from, &at}, 3, picks))
        return;
    wgi_say(source, picks[1] ? "const ptrdiff_t k = (ptrdiff_t)@2;\n@0 = @1;\n" : "@0 = @1;\n");
    wgi_close_loops(source);
}

static const wgi_op pick_ops[] = {
    [WGI_SLICE] = {"slice", .kind = WGI_VIEW, .picks = true},
    [WGI_ELEMENT] = {"at", .kind = WGI_VIEW, .picks = true},
    [WGI_GATHER] = {"gather", gather_kernel, .picks = true, .can_fail = true, .say = say_gather},
};

static wgt_shape gathered_shape(const wgt_shape *x, int axis, const wgt_shape *indices) {
    wgt_shape shape = *x;
    shape.rank = axis;
    for (int i = 0; i < indices->rank; i++)
        shape.size[shape.rank++] = indices->size[i];
    for (int i = axis + 1; i < x->rank; i++)
        shape.size[shape.rank++] = x->size[i];
    return shape;
}

wgt_var wgi_record_pick(wgt_var x, const wgi_pick *pick, wgt_var indices) {
    if (!wgi_ok(x.tape))
        return wgi_failed(x.tape);
    wgi_tensor value = wgi_value(x);
    wgi_recipe recipe = {&pick_ops[pick->kind], (wgt_var[]){x, indices},  1, value.type,
                         .attr = pick,          .attr_size = sizeof *pick};
    if (pick->kind != WGI_GATHER) {
        wgi_tensor view = wgi_picked_view(&value, pick);
        return wgi_record_view(&recipe, &view);
    }
    wgt_shape given = wgi_value(indices).shape;
    recipe.count = 2;
    recipe.shape = gathered_shape(&value.shape, pick->axis, &given);
    return wgi_record(&recipe);
}

/* Backward slices run from size - 1 down to -1. */
static int64_t clip(int64_t bound, int64_t size, bool backward) {
    int64_t low = backward ? -1 : 0, high = size + low;
    bound += bound < 0 ? size : 0;
    return bound < low ? low : bound > high ? high : bound;
}

wgt_var wgt_slice(wgt_var x, int axis, int64_t start, int64_t stop, int64_t step) {
    if (!wgi_open("slice", &x, 1))
        return x;
    wgt_shape shape = wgi_value(x).shape;
    if (!wgi_check_axis("slice", x, shape.rank, &axis))
        return wgi_failed(x.tape);
    if (step == 0)
        return wgt_fail(x.tape, WGT_ERROR_ARGUMENT, "slice: the step is 0");
    start = clip(start, shape.size[axis], step < 0);
    int64_t reach = clip(stop, shape.size[axis], step < 0) - start, sign = step < 0 ? -1 : 1;
    int64_t count = reach * sign > 0 ? (reach - sign) / step + 1 : 0;
    return wgi_record_pick(x, &(wgi_pick){WGI_SLICE, axis, start, count > 1 ? step : 1, count},
                           WGI_NONE);
}

wgt_var wgt_select(wgt_var x, int axis, int64_t index) {
    if (!wgi_open("select", &x, 1))
        return x;
    wgt_shape shape = wgi_value(x).shape;
    if (!wgi_check_axis("select", x, shape.rank, &axis))
        return wgi_failed(x.tape);
    const int64_t size = shape.size[axis];
    if (index < -size || index >= size)
        return wgt_fail(x.tape, WGT_ERROR_VALUE,
                        "select: index %" PRId64 " is outside axis %d of %s", index, axis,
                        wgi_shape_text(&shape).text);
    const wgi_pick layer = {WGI_SLICE, axis, index < 0 ? index + size : index, 1, 1};
    for (shape.rank--; axis < shape.rank; axis++)
        shape.size[axis] = shape.size[axis + 1];
    return wgt_reshape(wgi_record_pick(x, &layer, WGI_NONE), shape);
}

wgt_var wgt_at(wgt_var x, int64_t index) {
    if (!wgi_open("at", &x, 1))
        return x;
    wgt_shape shape = wgi_value(x).shape;
    int64_t count = (int64_t)wgi_count(&shape);
    if (index < -count || index >= count)
        return wgt_fail(x.tape, WGT_ERROR_VALUE, "at: index %" PRId64 " is outside %s", index,
                        wgi_shape_text(&shape).text);
    return wgi_record_pick(x, &(wgi_pick){WGI_ELEMENT, .start = index < 0 ? index + count : index},
                           WGI_NONE);
}

bool wgi_open_gather(const char *op, wgt_var x, int *axis, wgt_var *indices, wgt_shape *shape) {
    wgi_tensor value = wgi_value(x), given = wgi_value(*indices);
    if (!wgi_check_axis(op, x, value.shape.rank, axis))
        return false;
    if (given.type != WGT_INDEX)
        wgt_fail(x.tape, WGT_ERROR_TYPE, "%s: the indices have type %s, not %s", op,
                 wgi_type_name(given.type), wgi_type_name(WGT_INDEX));
    else if (value.shape.rank - 1 + given.shape.rank > WGT_MAX_RANK)
        wgt_fail(x.tape, WGT_ERROR_SHAPE, "%s: the result would have more than %d axes", op,
                 WGT_MAX_RANK);
    else
        *shape = gathered_shape(&value.shape, *axis, &given.shape);
    *indices = wgi_make_dense(*indices);
    return wgi_ok(x.tape);
}

wgt_var wgt_gather(wgt_var x, int axis, wgt_var indices) {
    wgt_var in[] = {x, indices};
    wgt_shape shape;
    if (!wgi_open("gather", in, 2) || !wgi_open_gather("gather", in[0], &axis, &in[1], &shape))
        return wgi_failed(in[0].tape);
    return wgi_record_pick(in[0], &(wgi_pick){WGI_GATHER, .axis = axis}, in[1]);
}
