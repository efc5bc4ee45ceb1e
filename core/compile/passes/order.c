/* Moves steps earlier where that lowers the peak of live memory. An optimizer records its updates
 * after the whole backward pass, so each weight's gradient, or the activation that it is made from,
 * would wait until then. Here a step that frees about as much as it takes runs as soon as it can.
 * All other steps keep their order, and so do those that can fail. */
#include "core/compile/compiler.h"
#include "core/program/liveness.h"

/* Results of up to this many bytes, such as a learning rate, count as taking nothing. */
enum { NEGLIGIBLE = 64 };

typedef struct successor {
    const struct successor *next;
    uint32_t step;
} successor;

typedef struct vertex {
    const successor *successors; /* the steps that must wait for this one */
    size_t waits_for;
    bool is_placed;
} vertex;

typedef struct scheduler {
    const wgi_program *program;
    wgi_workspace *work;
    vertex *vertices;       /* by step */
    uint32_t *slot_writers; /* by slot: 1 + the step, or 0 */
    size_t *reads_left;     /* by buffer */
    uint32_t *order;        /* the steps that are placed; the first `done` of them have run */
    size_t placed, done;
    bool shares_slots; /* steps of scalar code reuse each other's slots, and so keep their order */
} scheduler;

/* ---- Dependencies ---- */

/* Makes `step` wait for the step numbered `earlier` - 1. 0 stands for none. */
static void wait_for(scheduler *all, uint32_t step, uint32_t earlier) {
    if (!earlier || earlier == step + 1)
        return;
    vertex *from = &all->vertices[earlier - 1];
    if (from->successors && from->successors->step == step)
        return;
    successor *added = wgi_workspace_take(all->work, sizeof *added);
    if (!added)
        return;
    *added = (successor){from->successors, step};
    from->successors = added;
    all->vertices[step].waits_for++;
}

static void link_scalar_code(scheduler *all, uint32_t step) {
    for (wgi_cursor at = wgi_start_of(all->program, &all->program->steps[step]);
         wgi_advance(&at);) {
        for (size_t i = 0; i < at.now.input_count; i++)
            wait_for(all, step, all->slot_writers[at.now.inputs[i]]);
        all->slot_writers[*at.now.result] = step + 1;
    }
}

/* `writers` has 1 + the step that writes each buffer. Returns whether this writes a parameter. */
static bool link_tensor_step(scheduler *all, uint32_t *writers, uint32_t step) {
    const wgi_step *linked = &all->program->steps[step];
    bool updates = false;
    for (wgi_uses at = wgi_uses_of(all->program, linked); wgi_next_read(&at);) {
        wait_for(all, step,
                 at.buffer->home == WGI_IN_SLOT ? all->slot_writers[at.buffer->number]
                                                : writers[at.number]);
        all->reads_left[at.number]++;
    }
    for (wgi_uses at = wgi_uses_of(all->program, linked); wgi_next_write(&at);) {
        writers[at.number] = step + 1;
        if (at.buffer->home == WGI_IN_SLOT)
            all->slot_writers[at.buffer->number] = step + 1;
        updates = updates || at.buffer->home == WGI_IN_PARAMETER;
    }
    return updates;
}

/* A step may read several parameters, and the next writer of each must wait for it. */
static void link_overwrites(scheduler *all) {
    const wgi_program *program = all->program;
    uint32_t *next_writers =
        wgi_workspace_take(all->work, program->parameter_count * sizeof *next_writers);
    for (uint32_t i = (uint32_t)program->step_count; next_writers && i--;) {
        for (wgi_uses at = wgi_uses_of(program, &program->steps[i]); wgi_next_read(&at);)
            if (at.buffer->home == WGI_IN_PARAMETER && next_writers[at.buffer->number])
                wait_for(all, next_writers[at.buffer->number], i + 1);
        for (wgi_uses at = wgi_uses_of(program, &program->steps[i]); wgi_next_write(&at);)
            if (at.buffer->home == WGI_IN_PARAMETER)
                next_writers[at.buffer->number] = i;
    }
}

/* A kernel stays behind the checks before it, since it may rely on them: see failures.c. */
static void link_steps(scheduler *all) {
    const wgi_program *program = all->program;
    uint32_t *writers = wgi_workspace_take(all->work, program->buffer_count * sizeof *writers);
    uint32_t last_failing = 0, last_scalars = 0;
    for (uint32_t i = 0; writers && i < program->step_count; i++) {
        const wgi_step *step = &program->steps[i];
        if (step->kind == WGI_SCALARS) {
            link_scalar_code(all, i);
            wait_for(all, i, last_scalars);
            last_scalars = all->shares_slots ? i + 1 : 0;
        }
        if (link_tensor_step(all, writers, i) || step->can_fail || step->kind == WGI_KERNEL ||
            step->kind == WGI_SCAN)
            wait_for(all, i, last_failing);
        last_failing = step->can_fail || step->kernel == WGI_KERNEL_custom ? i + 1 : last_failing;
    }
    link_overwrites(all);
    for (size_t i = 0; writers && i < program->output_count; i++)
        all->reads_left[program->views[program->outputs[i].view].buffer]++;
}

/* ---- The order ---- */

/* Whether running the step now would take no more memory than it frees, or little beside what it
 * reads, as the sum that makes a bias's gradient does. */
static bool is_light(scheduler *all, const wgi_step *step) {
    size_t taken = 0, freed = 0, largest = 0;
    for (wgi_uses at = wgi_uses_of(all->program, step); wgi_next_write(&at);)
        taken += at.buffer->home == WGI_IN_SLAB ? at.buffer->size : 0;
    for (wgi_uses at = wgi_uses_of(all->program, step); wgi_next_read(&at);) {
        const size_t size = at.buffer->home == WGI_IN_SLAB ? at.buffer->size : 0;
        freed += --all->reads_left[at.number] ? 0 : size;
        largest = wgi_max(largest, size);
    }
    for (wgi_uses at = wgi_uses_of(all->program, step); wgi_next_read(&at);)
        all->reads_left[at.number]++;
    return taken <= wgi_max(freed + NEGLIGIBLE, largest / 16);
}

static void place(scheduler *all, uint32_t step) {
    all->vertices[step].is_placed = true;
    all->order[all->placed++] = step;
    for (wgi_uses at = wgi_uses_of(all->program, &all->program->steps[step]); wgi_next_read(&at);)
        all->reads_left[at.number]--;
}

static void place_if_light(scheduler *all, uint32_t step) {
    if (!all->vertices[step].waits_for && is_light(all, &all->program->steps[step]))
        place(all, step);
}

/* Places the light steps that the placed ones have made ready, and so on. */
static void place_successors(scheduler *all) {
    for (; all->done < all->placed; all->done++)
        for (const successor *each = all->vertices[all->order[all->done]].successors; each;
             each = each->next) {
            all->vertices[each->step].waits_for--;
            place_if_light(all, each->step);
        }
}

static void find_order(scheduler *all) {
    for (uint32_t step = 0; step < all->program->step_count; step++)
        place_if_light(all, step);
    for (uint32_t step = 0; step < all->program->step_count; step++) {
        place_successors(all);
        if (!all->vertices[step].is_placed)
            place(all, step);
    }
}

/* Fills `steps` with the program's steps, in the new order. */
static void reorder(const wgi_program *program, wgi_workspace *work, bool shares_slots,
                    wgi_step *steps) {
    scheduler all = {.program = program, .work = work, .shares_slots = shares_slots};
    all.vertices = wgi_workspace_take(work, program->step_count * sizeof *all.vertices);
    all.slot_writers = wgi_workspace_take(work, program->slot_count * sizeof *all.slot_writers);
    all.reads_left = wgi_workspace_take(work, program->buffer_count * sizeof *all.reads_left);
    all.order = wgi_workspace_take(work, program->step_count * sizeof *all.order);
    if (!all.vertices || !all.slot_writers || !all.reads_left || !all.order)
        return;
    link_steps(&all);
    if (!wgi_workspace_ok(work))
        return;
    find_order(&all);
    for (size_t i = 0; i < program->step_count; i++)
        steps[i] = program->steps[all.order[i]];
}

/* The recorded order tends to use a value while it is in the cache, so only a budget takes the new
 * one for a small gain or none. */
static void try_new_order(wgi_compiler *compiler, bool for_budget) {
    wgi_program *program = &compiler->program;
    wgi_workspace *work = &compiler->work;
    const size_t before = wgi_find_peak(program, work).bytes;
    if (before <= NEGLIGIBLE)
        return;
    wgi_step *recorded = program->steps;
    wgi_step *steps = wgi_workspace_take(work, program->step_count * sizeof *steps);
    const size_t position = work->arena.position;
    if (steps)
        reorder(program, work, for_budget, steps);
    wgi_arena_back_to(&work->arena, position);
    if (!wgi_workspace_ok(work))
        return;
    program->steps = steps;
    wgi_find_lifetimes(program);
    if (wgi_find_peak(program, work).bytes <
        (for_budget ? before + before / 16 : before - before / 16))
        return;
    program->steps = recorded;
    wgi_find_lifetimes(program);
}

void wgi_order_steps(wgi_compiler *compiler) { try_new_order(compiler, false); }
void wgi_order_for_budget(wgi_compiler *compiler) { try_new_order(compiler, true); }
