/* Joins elementwise ops into one loop, and to the matrix product or convolution that feeds them. A
 * bias, an activation or a whole weight update then runs on each tile of the product while it is
 * in the cache, and a weight's gradient need never be stored.
 *
 * A step can grow by more ops until it is scheduled. */
#include "core/backends/cpu/loop.h"
#include "core/compile/builder.h"

static bool can_grow(const wgi_new_step *step) { return step && !step->is_scheduled; }

static wgi_new_step *writer_of(const wgi_new_operation *operation, size_t which) {
    return operation->in[which]->memory->writer;
}

static bool can_fuse(const wgi_new_operation *instruction) {
    const wgi_tensor *layouts[1 + WGI_MAX_ARITY] = {&instruction->result->view.layout};
    for (size_t i = 0; i < instruction->count; i++)
        layouts[1 + i] = &instruction->in[i]->view.layout;
    return wgi_cpu_can_fuse(instruction->opcode, layouts);
}

/* Whether the instruction can run in the step's loop: it has the loop's type and shape, and its
 * element i reads only element i of the step's results (so no transpose, slice or broadcast). */
static bool reads_in_order(const wgi_new_operation *instruction, const wgi_new_step *step) {
    const wgi_tensor *result = &instruction->result->view.layout;
    if (wgi_mismatch(&step->first->result->view.layout, result))
        return false;
    for (size_t i = 0; i < instruction->count; i++) {
        const wgi_new_view *input = instruction->in[i];
        if (input->memory->writer == step &&
            !wgi_is_whole(&input->view, &input->memory->buffer, result))
            return false;
    }
    return true;
}

/* An epilogue has one type, and so no casts. It sees each operand as a matrix. */
static bool suits_epilogue(const wgi_new_step *step) {
    wgi_tensor matrix;
    for (const wgi_new_operation *each = step->first; each; each = each->next)
        for (size_t i = 0; i < each->count; i++)
            if (each->opcode == OP_cast ||
                !wgi_as_matrix(&each->in[i]->view.layout, &each->result->view.layout.shape,
                               &matrix))
                return false;
    return true;
}

/* Appends `second` to `first` if it can. Two unscheduled steps never depend on each other, so they
 * can be merged in either order. */
static bool merge(wgi_new_step *first, wgi_new_step *second) {
    if (first->operands + second->operands > WGI_MAX_OPERANDS || second->kind != WGI_LOOP ||
        (first->kind != WGI_LOOP && !suits_epilogue(second)))
        return false;
    for (const wgi_new_operation *each = second->first; each; each = each->next)
        each->result->memory->writer = first;
    first->last->next = second->first;
    first->last = second->last;
    first->operands += second->operands;
    second->first = NULL;
    second->is_scheduled = true; /* so that the emptied step never enters the program */
    return true;
}

/* Merges the unscheduled steps that write the instruction's inputs, and schedules those that cannot
 * be merged. Returns the one that can still grow, or NULL. */
static wgi_new_step *merge_sources(wgi_builder *builder, const wgi_new_operation *instruction) {
    wgi_new_step *source = NULL;
    for (size_t i = 0; i < instruction->count; i++)
        if (can_grow(writer_of(instruction, i)) &&
            !reads_in_order(instruction, writer_of(instruction, i)))
            wgi_schedule_step(builder, writer_of(instruction, i));
    for (size_t i = 0; i < instruction->count; i++) {
        wgi_new_step *other = writer_of(instruction, i);
        if (!can_grow(other) || other == source || (source && merge(source, other)))
            continue;
        if (!source || merge(other, source)) {
            source = other;
        } else if (other->kind != WGI_LOOP && source->kind != WGI_LOOP) {
            /* In p1 + p2 + ..., each product's epilogue adds the sum so far, so no p is stored. */
            wgi_schedule_step(builder, source);
            source = other;
        } else {
            wgi_schedule_step(builder, other);
        }
    }
    return source;
}

typedef struct wgi_reader {
    const struct wgi_reader *next;
    const wgi_new_operation *operation;
} wgi_reader;

static void note_reads(wgi_builder *builder, const wgi_new_operation *operation) {
    for (size_t i = 0; i < operation->count; i++) {
        wgi_reader *reader = wgi_builder_take(builder, sizeof *reader);
        if (!reader)
            return;
        *reader = (wgi_reader){operation->in[i]->memory->readers, operation};
        operation->in[i]->memory->readers = reader;
    }
}

/* A scatter can work in place only if it is the last to read its input, so the steps that read that
 * stop growing. */
static void schedule_readers(wgi_builder *builder, wgi_new_buffer *memory) {
    for (; memory->readers; memory->readers = memory->readers->next)
        wgi_schedule_step(builder, memory->readers->operation->result->memory->writer);
}

/* The step that the instruction would best join: one that can grow, and has a product if any has.
 */
static const wgi_new_step *best_source(const wgi_new_operation *instruction) {
    const wgi_new_step *best = NULL;
    for (size_t i = 0; i < instruction->count; i++) {
        const wgi_new_step *step = writer_of(instruction, i);
        if (can_grow(step) && (!best || best->kind == WGI_LOOP) &&
            wgi_count(&step->first->result->view.layout.shape) ==
                wgi_count(&instruction->result->view.layout.shape))
            best = step;
    }
    return best;
}

/* The layouts that give an instruction's result and inputs this shape. False if strides cannot. */
static bool find_layouts(const wgi_new_operation *instruction, const wgt_shape *shape,
                         wgi_tensor layouts[1 + WGI_MAX_ARITY]) {
    const wgi_tensor *each[1 + WGI_MAX_ARITY];
    for (size_t i = 0; i <= instruction->count; i++) {
        const wgi_tensor *old = &(i ? instruction->in[i - 1] : instruction->result)->view.layout;
        each[i] = &layouts[i];
        if (i && !old->shape.rank)
            layouts[i] = *old;
        else if (!wgi_view_as(old, &instruction->result->view.layout.shape, shape, &layouts[i]))
            return false;
    }
    return wgi_cpu_can_fuse(instruction->opcode, each);
}

/* Gives all the instructions from `first` on views of this shape, if it can. */
static void reshape(wgi_builder *builder, wgi_new_operation *first, const wgt_shape *shape) {
    const wgt_shape *old = &first->result->view.layout.shape;
    wgi_tensor layouts[1 + WGI_MAX_ARITY];
    bool can = wgi_count(old) == wgi_count(shape) && !wgi_same_shape(old, shape);
    for (const wgi_new_operation *each = first; can && each; each = each->next)
        can = find_layouts(each, shape, layouts);
    for (wgi_new_operation *each = first; can && each; each = each->next) {
        find_layouts(each, shape, layouts);
        for (size_t i = 0; i <= each->count; i++) {
            wgi_new_view **view = i ? &each->in[i - 1] : &each->result;
            wgi_new_view *added =
                wgi_add_view(builder, (*view)->memory, (*view)->view.offset, &layouts[i]);
            *view = added ? added : *view;
        }
    }
}

/* A reshape need not end a loop: the instruction, and any other loop that feeds it, takes the shape
 * of its source. So the bias of a linear layer on [batch, steps, features] joins the product, whose
 * result is [batch * steps, features]. */
static void take_shape_of_source(wgi_builder *builder, wgi_new_operation *instruction) {
    const wgi_new_step *source = best_source(instruction);
    if (!source)
        return;
    const wgt_shape shape = source->first->result->view.layout.shape;
    reshape(builder, instruction, &shape);
    for (size_t i = 0; i < instruction->count; i++) {
        wgi_new_step *other = writer_of(instruction, i);
        if (can_grow(other) && other->kind == WGI_LOOP)
            reshape(builder, other->first, &shape);
    }
}

/* The instruction starts as a loop of its own, which is then appended to that of its inputs. */
static void fuse_instruction(wgi_builder *builder, wgi_new_operation *instruction) {
    take_shape_of_source(builder, instruction);
    wgi_new_step *loop = wgi_start_step(builder, WGI_LOOP, instruction);
    if (!loop)
        return;
    note_reads(builder, instruction);
    wgi_new_step *source = merge_sources(builder, instruction);
    for (size_t i = 0; i < instruction->count; i++)
        loop->operands += !can_grow(writer_of(instruction, i));
    if (source && !merge(source, loop)) {
        wgi_schedule_step(builder, source);
        loop->operands = 1 + instruction->count;
    }
}

static void start_product(wgi_builder *builder, wgi_step_kind kind, wgi_new_operation *product) {
    for (size_t i = 0; i < product->count; i++)
        wgi_schedule_step(builder, writer_of(product, i));
    note_reads(builder, product);
    wgi_new_step *step = wgi_start_step(builder, kind, product);
    const wgi_tensor *result = &product->result->view.layout;
    const bool takes_epilogue = kind == WGI_KERNEL
                                    ? wgi_count(&result->shape) > 0
                                    : wgi_cpu_takes_epilogue(result, &product->in[0]->view.layout,
                                                             &product->in[1]->view.layout);
    if (!(builder->compiler->passes & WGI_EPILOGUE) || !takes_epilogue)
        wgi_schedule_step(builder, step);
}

void wgi_join_short_loops(wgi_builder *builder) {
    enum { SHORT = 256 }; /* elements */
    wgi_new_step *joined = NULL;
    for (wgi_new_step *step = builder->started; step; step = step->next_started) {
        if (!can_grow(step) || step->kind != WGI_LOOP)
            continue;
        const wgi_tensor *result = &step->first->result->view.layout;
        if (wgi_count(&result->shape) <= SHORT &&
            (!joined || wgi_mismatch(&joined->first->result->view.layout, result) ||
             !merge(joined, step)))
            joined = step;
    }
}

void wgi_fuse(wgi_builder *builder, wgi_new_operation *operation) {
    if (operation->op && operation->op->kernel == WGI_KERNEL_scatter)
        schedule_readers(builder, operation->in[0]->memory);
    if (operation->op && operation->op->kind == WGI_MATMUL)
        start_product(builder, WGI_PRODUCT, operation);
    else if (operation->op && operation->op->kernel == WGI_KERNEL_convolve)
        start_product(builder, WGI_KERNEL, operation);
    else if (!operation->op && builder->compiler->passes & WGI_FUSE && can_fuse(operation))
        fuse_instruction(builder, operation);
    else
        wgi_schedule_alone(builder, operation->op ? WGI_KERNEL : WGI_LOOP, operation);
}
