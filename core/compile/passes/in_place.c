/* A program ends with one copy for each assignment. Where it is safe, this lets the step that makes
 * the new value write it straight into the parameter, and drops the copy. A scatter then
 * writes only its rows. A scatter or a fused loop can do the same to any value that nothing reads
 * after it. */
#include "core/compile/compiler.h"

bool wgi_reads_before_writing(const wgi_program *program, const wgi_step *step,
                              const wgi_buffer *old, const wgi_buffer *value) {
    bool written = false;
    for (wgi_cursor at = wgi_start_of(program, step); wgi_advance(&at);) {
        const wgi_operation *op = &at.now;
        const wgi_tensor *result = &program->views[*op->result].layout;
        const bool in_order = !written && !op->is_call && op->opcode != OP_cast;
        for (size_t i = 0; i < op->input_count; i++)
            if (wgi_buffer_of(program, op->inputs[i]) == old &&
                !(in_order && wgi_is_whole(&program->views[op->inputs[i]], old, result)))
                return false;
        written = written || wgi_buffer_of(program, *op->result) == value;
    }
    return true;
}

/* `copy` holds the views of an assignment's target and value. No parameter may change before the
 * step `first_safe`, which follows the last that can fail, since a failed run must change none. */
static bool can_write_in_place(const wgi_program *program, const uint32_t *copy,
                               const wgi_buffer *old, size_t first_safe) {
    const wgi_buffer *value = wgi_buffer_of(program, copy[1]);
    const wgi_step *writer = &program->steps[value->first];
    return value->home == WGI_IN_SLAB && value->last != WGI_AFTER_THE_RUN &&
           writer->kind != WGI_KERNEL &&
           wgi_is_whole(&program->views[copy[1]], value, &program->views[copy[0]].layout) &&
           value->first >= first_safe && old->last <= value->first &&
           wgi_reads_before_writing(program, writer, old, value);
}

/* ---- Scatters ---- */

/* The buffer of the step's first input, if the step is a scatter that may write into it: it takes
 * all of that buffer, and is the last to read it. Otherwise NULL. */
static wgi_buffer *target_of_scatter(const wgi_program *program, uint32_t index) {
    const wgi_step *step = &program->steps[index];
    if (step->kernel != WGI_KERNEL_scatter)
        return NULL;
    const uint32_t *in = &program->operands[step->operands + 1];
    const wgi_view *x = &program->views[in[0]];
    wgi_buffer *target = &program->buffers[x->buffer];
    const bool is_free = target->last == index && wgi_buffer_of(program, in[1]) != target &&
                         wgi_buffer_of(program, in[2]) != target;
    return is_free && target->size && wgi_is_whole(x, target, &x->layout) ? target : NULL;
}

/* Whether an assignment's value comes from the parameter's `old` value by such scatters alone. */
static bool can_scatter_in_place(const wgi_program *program, const uint32_t *copy,
                                 const wgi_buffer *old) {
    const wgi_buffer *value = wgi_buffer_of(program, copy[1]);
    if (value == old || value->last == WGI_AFTER_THE_RUN ||
        !wgi_is_whole(&program->views[copy[1]], value, &program->views[copy[0]].layout))
        return false;
    while (value && value->home == WGI_IN_SLAB)
        value = target_of_scatter(program, value->first);
    return value == old;
}

/* Scatters need not wait for `first_safe`, since their few rows can be put back. */
static void scatter_into_parameter(const wgi_program *program, wgi_buffer *value, uint32_t number,
                                   size_t first_safe) {
    for (; value->home == WGI_IN_SLAB; value = target_of_scatter(program, value->first)) {
        value->home = WGI_IN_PARAMETER, value->number = number;
        program->steps[value->first].keeps_old_rows = value->first + 1 < first_safe;
    }
}

/* ---- The slab ---- */

wgi_buffer *wgi_overwritten_input(const wgi_program *program, const wgi_buffer *value) {
    const wgi_step *step = &program->steps[value->first];
    if (step->kind != WGI_LOOP && step->kind != WGI_PRODUCT) /* a call overwrites no input */
        return NULL;
    for (wgi_uses at = wgi_uses_of(program, step); wgi_next_read(&at);) {
        const wgi_buffer *input = at.buffer;
        bool is_free = input->home == WGI_IN_SLAB && input->size == value->size &&
                       input->type == value->type && input->first < value->first &&
                       input->last == value->first;
        for (wgi_uses other = wgi_uses_of(program, step); is_free && wgi_next_write(&other);)
            is_free = other.buffer->owner != 1 + wgi_owner_of(program, at.number);
        if (is_free && wgi_reads_before_writing(program, step, input, value))
            return at.buffer;
    }
    return NULL;
}

/* What an invariant step has written must last until the next run. */
static void take_over(const wgi_program *program, wgi_buffer *value, const wgi_buffer *old) {
    if (old && old->home == WGI_IN_SLAB && !program->steps[old->first].is_invariant)
        value->owner = 1 + wgi_owner_of(program, (uint32_t)(old - program->buffers));
}

/* A fused loop is faster if it overwrites an input: that is in the cache already, and other memory
 * would have to be fetched before it is written. For wgt_evaluate, destinations.c does this. */
void wgi_reuse_buffers(wgi_compiler *compiler) {
    enum { LEAST_SIZE = 16 << 10 };
    const wgi_program *program = &compiler->program;
    for (size_t i = 0; i < program->buffer_count; i++)
        program->buffers[i].owner = 0;
    for (uint32_t step = 0; step < program->step_count; step++)
        for (wgi_uses at = wgi_uses_of(program, &program->steps[step]); wgi_next_write(&at);)
            if (program->steps[step].kernel == WGI_KERNEL_scatter)
                take_over(program, at.buffer, target_of_scatter(program, step));
            else if (at.buffer->home == WGI_IN_SLAB && at.buffer->size >= LEAST_SIZE &&
                     !compiler->destinations)
                take_over(program, at.buffer, wgi_overwritten_input(program, at.buffer));
}

/* ---- Assignments ---- */

/* By parameter: the buffer of its old value, which comes before that of its new one. */
static uint32_t *find_old_values(wgi_compiler *compiler) {
    const wgi_program *program = &compiler->program;
    uint32_t *old = wgi_workspace_take(&compiler->work, program->parameter_count * sizeof *old);
    for (size_t i = program->buffer_count; old && i--;)
        if (program->buffers[i].home == WGI_IN_PARAMETER)
            old[program->buffers[i].number] = (uint32_t)i;
    return old;
}

void wgi_update_in_place(wgi_compiler *compiler) {
    wgi_program *program = &compiler->program;
    const uint32_t *old = find_old_values(compiler);
    const size_t first_copy = program->step_count - program->update_count;
    size_t first_safe = 0, kept = first_copy;
    if (!old)
        return;
    for (size_t i = 0; i < first_copy; i++)
        first_safe = program->steps[i].can_fail ? i + 1 : first_safe;
    for (size_t i = first_copy; i < program->step_count; i++) {
        const uint32_t *copy = &program->operands[program->steps[i].operands];
        wgi_buffer *target = wgi_buffer_of(program, copy[0]),
                   *value = wgi_buffer_of(program, copy[1]);
        const wgi_buffer *before = &program->buffers[old[target->number]];
        if (can_scatter_in_place(program, copy, before)) {
            scatter_into_parameter(program, value, target->number, first_safe);
            target->home = WGI_UNUSED;
        } else if (can_write_in_place(program, copy, before, first_safe)) {
            value->home = WGI_IN_PARAMETER, value->number = target->number;
            target->home = WGI_UNUSED;
        } else {
            program->steps[kept++] = program->steps[i];
        }
    }
    program->step_count = kept;
    wgi_find_lifetimes(program);
}
