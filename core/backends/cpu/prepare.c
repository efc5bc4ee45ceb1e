/* Turns a program into a plan: sets up the steps, lays out the slab, and writes the plan. */
#include "core/backends/cpu/prepare.h"

#include "core/backends/cpu/bands.h"
#include "core/backends/cpu/find_bands.h"
#include "core/backends/cpu/packing.h"
#include "core/backends/cpu/picking.h"
#include "core/backends/cpu/prepare_call.h"
#include "core/backends/cpu/prepare_step.h"
#include "core/backends/cpu/scan.h"
#include "core/program/liveness.h"

#include <string.h>

/* ---- Choices and memory ---- */

/* NOLINTBEGIN(misc-no-recursion): a loop's body is a plan within the plan, as deep as loops nest */
static void set_up(wgi_writer *writer);

/* A body's slab is its loop's scratch. */
static void set_up_scan(wgi_writer *writer, size_t step) {
    const wgi_program *program = writer->job->program;
    const wgi_scan_step *loop = wgi_scan_at(program, &program->steps[step]);
    const wgi_body *body = &writer->job->bindings->bodies[loop->body];
    wgi_preparation *job = wgi_workspace_take(writer->job->work, sizeof *job);
    wgi_writer *inner = writer->choices[step].body =
        wgi_workspace_take(writer->job->work, sizeof *inner);
    if (!inner)
        return;
    *job = *writer->job;
    job->program = &body->program, job->bindings = &body->bindings;
    /* Even in a plan that runs only once, a body runs many times. */
    job->features |= job->memory ? WGI_KEPT_PACKING : 0;
    *inner = (wgi_writer){job, .loop = loop, .pen = writer->pen};
    set_up(inner);
    writer->setups[step].scratch = inner->slab.size;
    for (size_t i = 0; i < body->program.step_count && wgi_workspace_ok(job->work); i++)
        writer->setups[step].work = wgi_max(writer->setups[step].work, inner->setups[i].work);
}

static void set_up(wgi_writer *writer) {
    const wgi_preparation *job = writer->job;
    writer->whole = writer;
    wgi_start_writer(writer);
    for (size_t i = 0; i < job->program->step_count && wgi_workspace_ok(job->work); i++)
        if (job->program->steps[i].kind == WGI_SCAN)
            set_up_scan(writer, i);
        else
            wgi_set_up_step(job, &job->program->steps[i], &writer->setups[i]);
    if (!wgi_workspace_ok(job->work))
        return;
    wgi_list_requests(writer);
    wgi_choose_picks(writer);
    wgi_choose_slopes(writer);
    wgi_choose_packings(writer);
    if (job->features & WGI_BANDS)
        wgi_choose_bands(writer);
    if (wgi_workspace_ok(job->work))
        wgi_lay_out_slab(&writer->slab, job->work);
}

/* ---- The plan ---- */

static void copy_program(wgi_writer *writer) {
    const wgi_program *program = writer->job->program;
    const wgi_bindings *given = writer->job->bindings;
    wgt_plan *plan = writer->plan;
    plan->program = *program;
#define COPY(type, list, length)                                                                   \
    plan->program.list = wgi_write_bulk(writer, program->list, program->length * sizeof(type));
    WGI_EACH_LIST(COPY)
    plan->bindings.parameters = (wgi_parameter **)wgi_write_bulk(
        writer, (const void *)given->parameters, program->parameter_count * sizeof(void *));
    const void **constants = plan->bindings.constants =
        (const void **)wgi_write(writer, program->constant_count * sizeof(void *));
    for (const wgi_buffer *each = program->buffers;
         constants && each < program->buffers + program->buffer_count; each++)
        if (each->home == WGI_IN_CONSTANT)
            constants[each->number] =
                wgi_write_bulk(writer, given->constants[each->number], each->size);
}

/* Counts the reads of parameters by invariant steps and by packings that are kept, which must run
 * again when one changes. Lists them too, if `watches` is not NULL. */
static size_t list_watches(const wgi_writer *writer, wgi_watch *watches) {
    const wgi_program *program = writer->job->program;
    size_t count = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        const wgi_step *step = &program->steps[i];
        wgi_uses at = wgi_uses_of(program, step);
        for (size_t input = 0; wgi_next_read(&at); input++) {
            if (at.buffer->home != WGI_IN_PARAMETER ||
                !(step->is_invariant || (writer->choices[i].keeps_packing && input == 1)))
                continue;
            if (watches)
                watches[count].parameter = writer->job->bindings->parameters[at.buffer->number];
            count++;
        }
    }
    return count;
}

static void write_plan(wgi_writer *writer, wgi_scan_writer *scan);

static wgi_prepared_step write_scan(wgi_writer *writer, size_t step) {
    const wgi_program *program = writer->job->program;
    wgi_writer *inner = writer->choices[step].body;
    inner->cpu = writer->cpu, inner->error = writer->error;
    inner->slab_memory = wgi_scratch_of(writer, step);
    wgi_scan_writer scan = {writer, .step = &program->steps[step]};
    write_plan(inner, &scan);
    writer->plan->bodies[wgi_scan_at(program, scan.step)->body] = inner->plan;
    return wgi_finish_scan(&scan, inner->plan);
}

static void write_steps(wgi_writer *writer) {
    const wgi_program *program = writer->job->program;
    for (size_t i = 0; i < program->step_count; i += 1 + writer->plan->steps[i].merged) {
        wgi_prepared_step *step = &writer->plan->steps[i];
        *step = writer->choices[i].band   ? wgi_write_band(writer, writer->choices[i].band)
                : writer->choices[i].body ? write_scan(writer, i)
                                          : wgi_write_step(writer, i, program->step_count);
        const wgi_choices *with_others = &writer->choices[i];
        step->stands_alone = !step->merged && !step->undo && !with_others->band &&
                             !with_others->slope && !with_others->is_done &&
                             !wgi_has_picks(with_others);
        step->always_alone = step->stands_alone && !with_others->may_join_band;
        step->is_invariant = program->steps[i].is_invariant;
        step->packings = wgi_write_packings(writer, i, i + 1 + step->merged);
    }
}

/* `scan` is the loop whose body this is, or NULL. */
static void write_plan(wgi_writer *writer, wgi_scan_writer *scan) {
    const wgi_program *program = writer->job->program;
    wgt_plan *plan = writer->plan = wgi_write(writer, sizeof *plan);
    if (!plan)
        return;
    copy_program(writer);
    writer->kept = writer->pen->block ? &plan->program : program;
    if (scan) {
        wgi_start_scan(scan, writer);
    } else {
        writer->cpu = &plan->cpu, writer->error = &plan->error;
        writer->slab_memory = wgi_write_bulk(writer, NULL, writer->slab.size);
    }
    writer->slots = wgi_write_bulk(writer, NULL, program->slot_count * sizeof(double));
    plan->bodies = (wgt_plan **)wgi_write(writer, program->body_count * sizeof(wgt_plan *));
    plan->watch_count = list_watches(writer, NULL);
    plan->watches = wgi_write(writer, plan->watch_count * sizeof *plan->watches);
    plan->steps = wgi_write(writer, program->step_count * sizeof *plan->steps);
    plan->inputs = writer->inputs = wgi_write(writer, program->input_count * sizeof *plan->inputs);
    plan->outputs = wgi_write(writer, program->output_count * sizeof *plan->outputs);
    if (!plan->outputs)
        return;
    list_watches(writer, plan->watches);
    plan->addresses = wgi_write_all_addresses(writer);
    if (writer->slots)
        memcpy(writer->slots, program->literals, program->literal_count * sizeof(double));
    for (size_t i = 0; i < program->output_count; i++) {
        plan->outputs[i] = program->views[program->outputs[i].view].layout;
        wgi_write_address(writer, &plan->outputs[i].data, program->outputs[i].view);
    }
    write_steps(writer);
}
/* NOLINTEND(misc-no-recursion) */

static bool gains_from_threads(const wgi_writer *writer) {
    for (size_t i = 0; i < writer->job->program->step_count; i++)
        if (wgi_threads_for(writer->job->cpu, writer->setups[i].work) > 1)
            return true;
    return false;
}

/* The plan shares a pool that the user gave the tape. The tape's own pool is freed with the tape,
 * so in that case the plan starts another, if any step is large enough for threads. */
static void start_threads(wgt_plan *plan, const wgi_writer *writer) {
    const bool wanted = gains_from_threads(writer);
    plan->cpu = *writer->job->cpu;
    if (plan->cpu.owns_pool)
        plan->cpu.pool = NULL;
    plan->cpu.owns_pool = false;
    plan->cpu.allocator = wanted ? &plan->allocator : NULL;
    wgi_cpu_start_threads(&plan->cpu);
}

static char *find_block(const wgi_preparation *job, size_t size) {
    const wgt_plan_options *options = job->options;
    if (options->buffer && options->buffer_size < size)
        wgi_workspace_fail(job->work, WGT_ERROR_MEMORY,
                           "compile: the plan needs %zu bytes, but the buffer has %zu", size,
                           options->buffer_size);
    if (!wgi_workspace_ok(job->work))
        return NULL;
    char *block = options->buffer ? options->buffer
                  : job->memory   ? wgi_reuse(job->memory, size)
                                  : wgi_allocate_pages(job->work->arena.allocator, size, 0);
    if (!block)
        wgi_workspace_fail(job->work, WGT_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes",
                           size);
    return block;
}

static size_t measure(wgi_writer *writer) {
    set_up(writer);
    write_plan(writer, NULL);
    return writer->pen->size + WGI_ALIGNMENT; /* a caller's buffer may start anywhere */
}

size_t wgi_measure_plan(const wgi_preparation *job) {
    const size_t position = job->work->arena.position,
                 size = measure(&(wgi_writer){job, .pen = &(wgi_pen){0}});
    wgi_arena_back_to(&job->work->arena, position);
    return size;
}

wgt_plan *wgi_prepare(const wgi_preparation *job) {
    wgi_writer writer = {job, .pen = &(wgi_pen){0}};
    const size_t activations = wgi_find_peak(job->program, job->work).bytes;
    const size_t size = measure(&writer);
    char *block = find_block(job, size);
    if (!block)
        return NULL;
    *writer.pen = (wgi_pen){block + -(uintptr_t)block % WGI_ALIGNMENT, 0};
    write_plan(&writer, NULL);
    wgt_plan *plan = writer.plan;
    plan->size = size, plan->slab_size = writer.slab.size, plan->live_peak = writer.slab.live_peak;
    plan->activations = wgi_min(activations, writer.slab.live_peak); /* bands store less */
    plan->outcome = WGT_ERROR_STALE;
    plan->owns_memory = !job->options->buffer && !job->memory;
    plan->allocator = *job->work->arena.allocator;
    start_threads(plan, &writer);
    return plan;
}
