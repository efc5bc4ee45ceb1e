/* Prepares one call of a kernel: a kernel step, or one instruction that cannot be fused. */
#include "core/backends/cpu/prepare_call.h"

#include "core/backends/cpu/kernels/cpu_only.h"
#include "core/backends/cpu/kernels/scatter.h"
#include "core/backends/cpu/kernels/softmax.h"
#include "core/backends/cpu/loop.h"
#include "core/backends/cpu/registry.h"

/* Starts the call for a step's first operation, and returns its kernel. The attribute points into
 * `program`, and the tensors are left for give_layouts. */
static wgi_kernel_id start_call(const wgi_program *program, const wgi_step *step, wgi_call *call) {
    if (step->kind != WGI_LOOP) {
        *call = (wgi_call){.count = step->input_count, .attr = program->bytes + step->attr};
        return step->kernel;
    }
    const uint8_t *opcode = &program->instructions[step->instructions].opcode;
    *call = (wgi_call){.count = wgi_opcodes[*opcode].arity, .attr = opcode};
    return *opcode == OP_cast ? WGI_KERNEL_copy : WGI_KERNEL_elementwise;
}

/* `tensors` has room for the result and the inputs. */
static void give_layouts(const wgi_program *program, const wgi_step *step, wgi_call *call,
                         wgi_tensor *tensors) {
    for (size_t i = 0; i <= call->count; i++)
        tensors[i] = program->views[program->operands[step->operands + i]].layout;
    call->out = tensors, call->in = tensors + 1;
}

bool wgi_set_up_call(const wgi_preparation *job, const wgi_step *step, wgi_setup *setup) {
    wgi_call call;
    const wgi_kernel_id kernel = start_call(job->program, step, &call);
    wgi_tensor *tensors = wgi_workspace_take(job->work, (call.count + 1) * sizeof *tensors);
    if (!tensors)
        return false;
    give_layouts(job->program, step, &call, tensors);
    call.cpu = job->cpu;
    wgi_set_up(kernel, &call, setup);
    if (step->keeps_old_rows)
        setup->scratch += wgi_old_rows_size(scattering_in(&call));
    return true;
}

/* ---- A loss and its slope ---- */

static const wgi_softmax_attr *softmax_at(const wgi_program *program, size_t step, int64_t kind) {
    const wgi_softmax_attr *attr =
        (const wgi_softmax_attr *)(program->bytes + program->steps[step].attr);
    return program->steps[step].kernel == WGI_KERNEL_softmax && attr->kind == kind ? attr : NULL;
}

bool wgi_is_slope_of(const wgi_program *program, size_t slope, size_t loss) {
    const wgi_softmax_attr *a = softmax_at(program, loss, WGI_ENTROPY),
                           *b = softmax_at(program, slope, WGI_ENTROPY_SLOPE);
    if (!a || !b || program->steps[loss].is_invariant || program->steps[slope].is_invariant)
        return false;
    const uint32_t *x = &program->operands[program->steps[loss].operands],
                   *y = &program->operands[program->steps[slope].operands];
    return x[1] == y[1] && x[2] == y[2] && a->has_ignored == b->has_ignored &&
           a->ignored == b->ignored && wgi_buffer_of(program, y[0])->home == WGI_IN_SLAB;
}

/* The slope's buffer is then in use from the loss on, so only a slope that follows closely is
 * taken. */
void wgi_choose_slopes(const wgi_writer *writer) {
    enum { FURTHEST = 8 };
    const wgi_program *program = writer->job->program;
    for (size_t loss = 0; loss < program->step_count; loss++)
        for (size_t slope = loss + 1; slope < wgi_min(loss + FURTHEST, program->step_count) &&
                                      softmax_at(program, loss, WGI_ENTROPY);
             slope++) {
            if (writer->choices[slope].is_done || !wgi_is_slope_of(program, slope, loss))
                continue;
            writer->choices[loss].slope = slope, writer->choices[slope].is_done = true;
            writer->slab
                .requests[program->views[program->operands[program->steps[slope].operands]].buffer]
                .first = loss;
            break;
        }
}

/* ---- Running ---- */

static wgt_status run_nothing(const void *work) { return (void)work, WGT_OK; }

static wgt_status run_call(const void *work) {
    const wgi_prepared_call *prepared = work;
    return prepared->kernel(&prepared->call);
}

/* The old rows lie at the end of the step's scratch. */
static int64_t *old_rows_of(const wgi_call *call) {
    const size_t offset = call->setup->scratch - wgi_old_rows_size(scattering_in(call));
    return (int64_t *)call->scratch + offset / sizeof(int64_t);
}

static wgt_status run_keeping_old_rows(const void *work) {
    const wgi_call *call = &((const wgi_prepared_call *)work)->call;
    wgi_save_rows(scattering_in(call), old_rows_of(call));
    return run_call(work);
}

static void restore_old_rows(const void *work) {
    const wgi_call *call = &((const wgi_prepared_call *)work)->call;
    wgi_restore_rows(scattering_in(call), old_rows_of(call));
}

wgi_prepared_step wgi_write_call(wgi_writer *writer, size_t index) {
    const wgi_program *program = writer->job->program;
    const wgi_step *step = &program->steps[index];
    wgi_call call;
    const wgi_kernel_id kernel = start_call(writer->kept, step, &call);
    wgi_prepared_call *prepared = wgi_write(writer, sizeof *prepared);
    wgi_tensor *tensors = wgi_write(writer, (call.count + 1) * sizeof *tensors);
    if (!prepared || !tensors)
        return (wgi_prepared_step){0};
    give_layouts(program, step, &call, tensors);
    for (size_t i = 0; i <= call.count; i++)
        wgi_write_address(writer, &tensors[i].data, program->operands[step->operands + i]);
    call.setup = wgi_write_bulk(writer, &writer->setups[index], sizeof *call.setup);
    call.scratch = wgi_scratch_of(writer, index);
    call.packed = wgi_packed_of(writer, index);
    call.cpu = writer->cpu;
    call.error = writer->error;
    *prepared = (wgi_prepared_call){
        call, writer->choices[index].only_lists ? wgi_list_picks : wgi_kernel_table[kernel].run};
    const size_t slope = writer->choices[index].slope;
    if (slope)
        wgi_write_address(writer, &prepared->call.second_result,
                          program->operands[program->steps[slope].operands]);
    if (writer->choices[index].is_done)
        return (wgi_prepared_step){.run = run_nothing};
    if (step->keeps_old_rows)
        return (wgi_prepared_step){run_keeping_old_rows, prepared, .undo = restore_old_rows};
    return (wgi_prepared_step){run_call, .work = prepared};
}
