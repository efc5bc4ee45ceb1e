/* A step that indexes cannot fail if an earlier step has checked the same indices against a size
 * that is no larger. Examples are the gradient of a gather, and the scatter that updates the rows
 * that it took. Parameters can then be written earlier, and without keeping their old rows. */
#include "core/backends/cpu/kernels/indexing.h"
#include "core/backends/cpu/kernels/scatter.h"
#include "core/compile/compiler.h"

/* The latest check of the indices in one buffer. */
typedef struct check {
    const wgi_view *indices; /* dense; NULL if there was none */
    int64_t size;
} check;

/* Whether the indices may lie outside an axis of `indexed`. From here on, they do not. */
static bool is_new_check(const wgi_program *program, check *checks, uint32_t indices,
                         uint32_t indexed, int64_t axis) {
    const wgi_view *view = &program->views[indices];
    const int64_t size = program->views[indexed].layout.shape.size[axis];
    check *last = &checks[view->buffer];
    if (last->indices && last->size <= size && last->indices->offset == view->offset &&
        wgi_bytes(&last->indices->layout) == wgi_bytes(&view->layout))
        return false;
    *last = (check){view, size};
    return true;
}

static bool can_fail(const wgi_program *program, check *checks, const wgi_step *step) {
    const uint32_t *result = &program->operands[step->operands], *in = result + 1;
    const void *attr = program->bytes + step->attr;
    if (step->kernel == WGI_KERNEL_gather)
        return is_new_check(program, checks, in[1], in[0], ((const wgi_indexing *)attr)->axis);
    if (step->kernel == WGI_KERNEL_scatter)
        return is_new_check(program, checks, in[1], in[0], ((const wgi_scatter_attr *)attr)->axis);
    if (step->kernel != WGI_KERNEL_assemble)
        return step->can_fail;
    const wgi_placement *where = attr;
    bool any = false;
    for (size_t k = 0; k < step->attr_size / sizeof *where; k++)
        if (where[k].indexing.kind == WGI_GATHER)
            any |= is_new_check(program, checks, in[where[k].indices], *result,
                                where[k].indexing.axis);
    return any;
}

void wgi_rule_out_failures(wgi_compiler *compiler) {
    const wgi_program *program = &compiler->program;
    check *checks = wgi_workspace_take(&compiler->work, program->buffer_count * sizeof *checks);
    for (size_t i = 0; checks && i < program->step_count; i++)
        program->steps[i].can_fail = can_fail(program, checks, &program->steps[i]);
}
