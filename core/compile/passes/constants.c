/* A plan holds a copy of each constant, so those that are pending are computed first. If its steps
 * read only a small part of one, such as four numbers of ten million, each view that they read
 * becomes a small constant of its own. */
#include "core/backends/cpu/map.h"
#include "core/compile/compiler.h"

#include <stdlib.h>
#include <string.h>

/* ---- Computing ---- */

/* Counts the needed constants that are still pending, and lists them if `list` is given. */
static size_t list_constants(const wgi_compiler *compiler, wgt_var *list) {
    size_t count = 0;
    for (uint32_t index = 0; index < compiler->tape->count; index++) {
        const wgi_node *node = wgi_node_at(compiler->tape, index);
        if (wgi_is_pending(node) && compiler->marks[index] & WGI_NEEDED &&
            !(node->flags & WGI_VARIES) && ++count && list)
            list[count - 1] = wgi_var_at(compiler->tape, index);
    }
    return count;
}

void wgi_compute_constants(wgi_compiler *compiler) {
    const size_t count = list_constants(compiler, NULL);
    wgt_var *list = count ? wgi_workspace_take(&compiler->work, count * sizeof *list) : NULL;
    if (!list)
        return;
    list_constants(compiler, list);
    compiler->tape->hooks->evaluate(compiler->tape, &(wgi_request){list, .count = count});
}

/* ---- Trimming ---- */

/* The axis with the smallest nonzero |stride| and a size above 1, among those whose bit is not set
 * in `done`; or -1. */
static int next_axis(const wgi_tensor *view, unsigned done) {
    int best = -1;
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (!(done >> axis & 1) && view->shape.size[axis] > 1 && view->stride[axis] &&
            (best < 0 || llabs(view->stride[axis]) < llabs(view->stride[best])))
            best = axis;
    return best;
}

/* Closes the gaps in a layout, and returns the bytes that it then spans. The axes keep their order
 * in memory, and an innermost stride other than 1 becomes 2, not 1, so that a back end chooses the
 * same kernel and gives the same bits. */
static size_t compact(wgi_tensor *layout) {
    const wgi_tensor view = *layout;
    int64_t stride = 1;
    unsigned done = 0;
    for (int axis; (axis = next_axis(&view, done)) >= 0; done |= 1U << axis) {
        layout->stride[axis] = !done && view.stride[axis] != 1 ? 2 : stride;
        stride = layout->stride[axis] * view.shape.size[axis];
    }
    return wgi_count(&view.shape) ? (size_t)stride * wgi_width(view.type) : 0;
}

/* By view: whether it is a constant that a step or an output reads. */
static bool *find_read_views(wgi_compiler *compiler) {
    const wgi_program *program = &compiler->program;
    bool *is_read = wgi_workspace_take(&compiler->work, program->view_count * sizeof *is_read);
    if (!is_read)
        return NULL;
    for (const wgi_step *step = program->steps; step < program->steps + program->step_count; step++)
        for (wgi_cursor at = wgi_start_of(program, step);
             step->kind != WGI_SCALARS && wgi_advance(&at);)
            for (size_t i = 0; i < at.now.input_count; i++)
                is_read[at.now.inputs[i]] = true;
    for (size_t i = 0; i < program->output_count; i++)
        is_read[program->outputs[i].view] = true;
    for (uint32_t view = 0; view < program->view_count; view++)
        is_read[view] &= wgi_buffer_of(program, view)->home == WGI_IN_CONSTANT;
    return is_read;
}

/* Marks a constant as unused if its views would take less than half its size as separate constants.
 * Returns the number of views that now need a constant of their own. */
static size_t choose_constants(wgi_compiler *compiler, const bool *is_read) {
    const wgi_program *program = &compiler->program;
    size_t *read_bytes =
               wgi_workspace_take(&compiler->work, program->buffer_count * sizeof *read_bytes),
           count = 0;
    if (!read_bytes)
        return 0;
    for (uint32_t view = 0; view < program->view_count; view++) {
        wgi_tensor layout = program->views[view].layout;
        read_bytes[program->views[view].buffer] += is_read[view] ? compact(&layout) : 0;
    }
    for (size_t i = 0; i < program->buffer_count; i++)
        if (program->buffers[i].home == WGI_IN_CONSTANT &&
            read_bytes[i] < program->buffers[i].size / 2)
            program->buffers[i].home = WGI_UNUSED;
    for (uint32_t view = 0; view < program->view_count; view++)
        count += is_read[view] && wgi_buffer_of(program, view)->home == WGI_UNUSED;
    return count;
}

static void give_own_constant(wgi_compiler *compiler, wgi_view *view) {
    wgi_program *program = &compiler->program;
    const void **constants = compiler->bindings.constants;
    wgi_tensor from = wgi_without_repeats(&view->layout);
    from.data = (char *)constants[program->buffers[view->buffer].number] + view->offset;
    const size_t size = compact(&view->layout);
    wgi_tensor to = wgi_without_repeats(&view->layout);
    to.data = wgi_workspace_take(&compiler->work, size);
    if (!to.data)
        return;
    wgi_copy(compiler->tape->cpu, &to, &from);
    constants[program->constant_count] = to.data;
    program->buffers[program->buffer_count] =
        (wgi_buffer){WGI_IN_CONSTANT, to.type, size, .number = (uint32_t)program->constant_count++};
    view->buffer = (uint32_t)program->buffer_count++;
    view->offset = 0;
}

static void *enlarged(wgi_compiler *compiler, const void *list, size_t count, size_t more,
                      size_t size) {
    void *larger = wgi_workspace_take(&compiler->work, (count + more) * size);
    return larger ? memcpy(larger, list, count * size) : NULL;
}

void wgi_trim_constants(wgi_compiler *compiler) {
    wgi_program *program = &compiler->program;
    const bool *is_read = find_read_views(compiler);
    const size_t more = is_read ? choose_constants(compiler, is_read) : 0;
    if (!more)
        return;
    program->buffers =
        enlarged(compiler, program->buffers, program->buffer_count, more, sizeof(wgi_buffer));
    compiler->bindings.constants =
        (const void **)enlarged(compiler, (const void *)compiler->bindings.constants,
                                program->constant_count, more, sizeof(void *));
    for (uint32_t view = 0; view < program->view_count && wgi_ok(compiler->tape); view++)
        if (is_read[view] && wgi_buffer_of(program, view)->home == WGI_UNUSED)
            give_own_constant(compiler, &program->views[view]);
    if (wgi_ok(compiler->tape))
        wgi_find_lifetimes(program);
}
