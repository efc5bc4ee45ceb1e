/* Prepares a fused loop: numbers its operands, picks its kernels, and allocates its temporaries. */
#include "core/backends/cpu/prepare_loop.h"

#include "core/backends/cpu/prepare_call.h"
#include "core/backends/cpu/prepare_product.h"

#include <string.h>

enum { MOST_TILE_BYTES = 4 << 10 };

typedef struct numbering {
    const wgi_writer *writer;
    const wgi_program *program;
    uint32_t views[WGI_MAX_OPERANDS]; /* by operand */
    size_t operand_count, temporary_count;
    wgi_tile_ops list;
} numbering;

static const wgi_tensor *layout_of(const numbering *known, size_t operand) {
    return &known->program->views[known->views[operand]].layout;
}

/* ---- Instructions ---- */

static bool are_the_same(const numbering *known, const wgi_view *a, const wgi_view *b) {
    if (a == b || a->buffer != b->buffer)
        return a == b;
    const int rank = a->layout.shape.rank;
    bool same = a->offset == b->offset && wgi_same_shape(&a->layout.shape, &b->layout.shape);
    for (int axis = 0; same && axis < rank && !wgi_is_temporary(known->writer, a->buffer); axis++)
        same = wgi_broadcast_stride(&a->layout, rank, axis) ==
               wgi_broadcast_stride(&b->layout, rank, axis);
    return same;
}

/* In a band, views that are the same in the first part may differ in the others. */
static uint8_t number_of(numbering *known, uint32_t view) {
    const wgi_view *views = known->program->views;
    const ptrdiff_t *strides = known->writer->part_strides;
    for (size_t k = known->operand_count; k--;) /* an input is mostly a recent result */
        if (are_the_same(known, &views[known->views[k]], &views[view]) &&
            (!strides || strides[known->views[k]] == strides[view]))
            return (uint8_t)k;
    known->views[known->operand_count] = view;
    return (uint8_t)known->operand_count++;
}

static void add_op(numbering *known, const wgi_operation *instruction) {
    const wgi_cpu *cpu = known->writer->job->cpu;
    wgi_tile_op *op = &known->list.ops[known->list.count++];
    op->opcode = (uint8_t)instruction->opcode;
    op->from = known->program->views[instruction->inputs[0]].layout.type;
    if (op->opcode == OP_select)
        op->select = cpu->kernels[instruction->type]->select;
    else
        op->map = op->opcode == OP_cast ? wgi_cast_kernel(cpu, instruction->type, op->from)
                                        : cpu->kernels[instruction->type]->maps[op->opcode];
    memset(&op->ids, WGI_NO_OPERAND, sizeof op->ids);
    for (size_t i = 0; i < WGI_MAX_ARITY; i++)
        op->ids.in[i] = i < instruction->input_count ? number_of(known, instruction->inputs[i])
                                                     : op->ids.in[i - 1];
    op->ids.out[0] = number_of(known, *instruction->result);
}

/* Operand 0 is the call's result or else the last one. It gives the loop its shape, and is never a
 * temporary. */
static void number_operands(numbering *known, const wgi_step *step) {
    known->operand_count = 1;
    for (wgi_cursor at = wgi_start_of(known->program, step); wgi_advance(&at);)
        if (at.now.is_call || step->kind == WGI_LOOP)
            known->views[0] = *at.now.result;
    for (wgi_cursor at = wgi_start_of(known->program, step); wgi_advance(&at);)
        if (!at.now.is_call)
            add_op(known, &at.now);
}

static void classify_operands(numbering *known) {
    const int rank = layout_of(known, 0)->shape.rank;
    const bool has_rows = rank && layout_of(known, 0)->shape.size[rank - 1] > 1;
    wgi_tile_ops *list = &known->list;
    for (size_t k = 0; k < known->operand_count; k++) {
        const uint32_t buffer = known->program->views[known->views[k]].buffer;
        const uint64_t bit = (uint64_t)1 << k;
        const wgi_tensor once = wgi_without_repeats(layout_of(known, k));
        if (k && wgi_is_temporary(known->writer, buffer))
            list->temporaries |= bit, list->arrays |= bit;
        else if (wgi_count(&once.shape) == 1 ||
                 (has_rows && !wgi_broadcast_stride(&once, rank, rank - 1)))
            list->numbers |= bit;
        else if (wgi_broadcast_stride(&once, rank, rank - 1) == 1)
            list->arrays |= bit;
        const wgi_buffer *memory = &known->program->buffers[buffer];
        if (memory->owner || memory->home == WGI_IN_PARAMETER || memory->home == WGI_IN_INPUT)
            list->overwriting |= bit;
    }
}

/* ---- Temporaries ---- */

static bool is_read_from(const wgi_tile_ops *list, size_t first, size_t operand) {
    for (size_t at = first; at < list->count; at++)
        if (memchr(list->ops[at].ids.in, (int)operand, WGI_MAX_INPUTS))
            return true;
    return false;
}

/* The first temporary that holds nothing which an op from number `first` on reads. */
static size_t free_temporary(const numbering *known, const uint8_t *holds, size_t first) {
    size_t t = 0;
    while (t < known->temporary_count && is_read_from(&known->list, first, holds[t]))
        t++;
    return t;
}

/* Numbers the operands in memory first, and lets temporaries share the numbers after those. A
 * vector kernel may write over its own input, which wgi_convert may not. */
static void renumber(numbering *known) {
    wgi_tile_ops *list = &known->list;
    uint8_t numbers[WGI_MAX_OPERANDS] = {0}, holds[WGI_MAX_OPERANDS] = {0};
    size_t in_memory = 0;
    for (size_t k = 0; k < known->operand_count; k++)
        if (!(list->temporaries >> k & 1))
            numbers[k] = (uint8_t)in_memory, known->views[in_memory++] = known->views[k];
    known->operand_count = in_memory;
    for (size_t at = 0; at < list->count; at++) {
        const wgi_tile_op *op = &list->ops[at];
        for (size_t i = 0; i < WGI_MAX_RESULTS && op->ids.out[i] != WGI_NO_OPERAND; i++) {
            if (!(list->temporaries >> op->ids.out[i] & 1))
                continue;
            const size_t t = free_temporary(known, holds, at + (op->map || op->select));
            holds[t] = op->ids.out[i], numbers[holds[t]] = (uint8_t)(in_memory + t);
            known->temporary_count = wgi_max(known->temporary_count, t + 1);
        }
    }
    for (size_t at = 0; at < list->count; at++) {
        uint8_t *ids = (uint8_t *)&list->ops[at].ids;
        for (size_t i = 0; i < sizeof list->ops[at].ids; i++)
            ids[i] = ids[i] == WGI_NO_OPERAND ? ids[i] : numbers[ids[i]];
    }
}

/* ---- Operands ---- */

static void make_room_for_operands(wgi_writer *writer, wgi_loop *loop, const numbering *known) {
    const size_t count = known->operand_count + known->temporary_count;
    loop->operands = wgi_write(writer, count * sizeof *loop->operands);
    for (size_t k = 0; loop->operands && k < known->operand_count; k++)
        wgi_write_address(writer, &loop->operands[k].data, known->views[k]);
}

static wgi_prepared_step write_grid(wgi_writer *writer, wgi_loop *loop, const numbering *known) {
    const wgi_tensor *layouts[WGI_MAX_OPERANDS];
    for (size_t k = 0; k < known->operand_count; k++)
        layouts[k] = layout_of(known, k);
    wgi_grid grid;
    wgi_grid_init(&grid, layouts, known->operand_count, loop->tile);
    if (grid.elements == grid.tile_rows * grid.tile_cols) {
        loop->rows = grid.tile_rows, loop->cols = grid.tile_cols;
        make_room_for_operands(writer, loop, known);
        for (size_t k = 0; loop->operands && k < known->operand_count; k++)
            loop->operands[k].row_stride = grid.stride[k][grid.rank - 2],
            loop->operands[k].col_stride = grid.stride[k][grid.rank - 1];
        return (wgi_prepared_step){wgi_run_one_tile, .work = loop};
    }
    loop->data = (void **)wgi_write(writer, known->operand_count * sizeof *loop->data);
    for (size_t k = 0; loop->data && k < known->operand_count; k++)
        wgi_write_address(writer, &loop->data[k], known->views[k]);
    loop->grid = wgi_write_bulk(writer, &grid, wgi_grid_bytes(&grid));
    return (wgi_prepared_step){wgi_run_grid, .work = loop};
}

/* The operands of an epilogue. With one column the column stride is never used, so it is chosen to
 * make the operand count as dense. */
static void write_matrices(wgi_writer *writer, wgi_loop *loop, const numbering *known) {
    const wgt_shape *shape = &layout_of(known, 0)->shape;
    loop->rows = wgi_span(shape, 0, shape->rank - 1);
    loop->cols = (size_t)shape->size[shape->rank - 1];
    loop->dense = true;
    make_room_for_operands(writer, loop, known);
    for (size_t k = 0; loop->operands && k < known->operand_count; k++) {
        wgi_matrix *operand = &loop->operands[k];
        wgi_tensor matrix;
        wgi_as_matrix(layout_of(known, k), shape, &matrix);
        operand->row_stride = wgi_broadcast_stride(&matrix, 2, 0);
        operand->col_stride = loop->cols == 1 ? operand->row_stride != 0 : matrix.stride[1];
        loop->dense =
            loop->dense &&
            (loop->rows == 1 || operand->row_stride == operand->col_stride * (ptrdiff_t)loop->cols);
    }
}

static size_t last_result(const wgi_tile_ops *list) {
    size_t result = 0;
    for (size_t i = 0; list->count && i < WGI_MAX_RESULTS; i++)
        if (list->ops[list->count - 1].ids.out[i] != WGI_NO_OPERAND)
            result = list->ops[list->count - 1].ids.out[i];
    return result;
}

/* One instruction has nothing to keep in the cache for the next, so its tiles can be larger. */
static size_t tile_of(const numbering *known) {
    const size_t bytes =
        known->list.count <= 1
            ? WGI_TEMPORARY_BYTES / wgi_max(known->temporary_count, 1)
            : wgi_min(WGI_TEMPORARY_BYTES / wgi_max(known->temporary_count, 1), MOST_TILE_BYTES);
    return bytes / WGI_ALIGNMENT * WGI_ALIGNMENT / wgi_width(layout_of(known, 0)->type);
}

wgi_prepared_step wgi_write_loop(wgi_writer *writer, size_t index) {
    const wgi_step *step = &writer->job->program->steps[index];
    wgi_loop *loop = wgi_write(writer, sizeof *loop);
    if (!loop)
        return (wgi_prepared_step){0};
    numbering known = {.writer = writer, .program = writer->job->program};
    number_operands(&known, step);
    classify_operands(&known);
    const wgt_type type = layout_of(&known, 0)->type;
    if (writer->job->features & WGI_SUPERINSTRUCTIONS)
        wgi_find_superinstructions(&known.list, writer->job->cpu->kernels[type]->superinstructions);
    renumber(&known);
    *loop = (wgi_loop){
        .cpu = writer->cpu,
        .type = type,
        .ops = wgi_write_bulk(writer, known.list.ops, known.list.count * sizeof *known.list.ops),
        .op_count = known.list.count,
        .operand_count = known.operand_count,
        .temporary_count = known.temporary_count,
        .result = last_result(&known.list),
        .cost = step->instruction_count,
        .tile = tile_of(&known),
    };
    if (step->kind == WGI_LOOP)
        return write_grid(writer, loop, &known);
    write_matrices(writer, loop, &known);
    if (step->kind == WGI_PRODUCT)
        return wgi_write_product(writer, index, loop);
    loop->call = wgi_write_call(writer, index).work;
    return (wgi_prepared_step){wgi_run_call_with_epilogue, .work = loop};
}
