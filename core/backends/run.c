/* Binding, running and reading a plan. */
#include "core/backends/cpu/map.h"
#include "core/backends/cpu/packing.h"
#include "core/backends/plan.h"
#include "core/base/memory.h"
#include "core/base/system.h"

#include <math.h>

static const wgi_tensor *layout_of_input(const wgt_plan *plan, size_t input) {
    return &plan->program.views[plan->program.inputs[input].view].layout;
}

static wgt_status refuse_input(wgt_plan *plan, const char *call, size_t input) {
    const wgi_bound_input *port = &plan->inputs[input];
    if (port->state == WGI_UNBOUND)
        return wgi_error_set(&plan->error, WGT_ERROR_ARGUMENT,
                             "%s: input %zu has no array; give it one with wgt_plan_bind", call,
                             input);
    const wgi_tensor recorded = *layout_of_input(plan, input);
    const wgi_tensor given = {.type = port->given_type, .shape = port->given_shape};
    return wgi_error_set(&plan->error, wgi_mismatch(&given, &recorded),
                         "%s: input %zu was recorded as %s, but is given as %s", call, input,
                         wgi_tensor_text(&recorded).text, wgi_tensor_text(&given).text);
}

wgt_status wgt_plan_bind(wgt_plan *plan, size_t input, wgt_type type, wgt_shape shape,
                         const void *data) {
    if (!plan)
        return WGT_ERROR_ARGUMENT;
    if (input >= plan->program.input_count)
        return wgi_error_set(&plan->error, WGT_ERROR_ARGUMENT,
                             "plan_bind: there is no input %zu among %zu", input,
                             plan->program.input_count);
    wgi_bound_input *port = &plan->inputs[input];
    const wgi_tensor *recorded = layout_of_input(plan, input);
    if (type != recorded->type || !wgi_same_shape(&recorded->shape, &shape)) {
        port->given_type = type;
        port->given_shape = shape;
        port->state = WGI_REFUSED;
    } else {
        port->state = data || !wgi_count(&shape) ? WGI_BOUND : WGI_UNBOUND;
    }
    if (port->state != WGI_BOUND)
        return refuse_input(plan, "plan_bind", input);
    wgi_patch_input(port, data ? data : plan);
    return WGT_OK;
}

static wgt_status run_step(const wgt_plan *plan, wgi_cpu *cpu, const wgi_prepared_step *step) {
    if (step->packings)
        wgi_run_packings(step->packings, cpu, plan->has_invariants);
    return step->run(step->work);
}

static wgt_status run_timed(const wgt_plan *plan, wgi_cpu *cpu, wgi_prepared_step *step) {
    double start = wgi_seconds();
    wgt_status status = run_step(plan, cpu, step);
    step->seconds += wgi_seconds() - start;
    return status;
}

/* Returns whether the invariant steps' results are still valid, and records the current versions of
 * the parameters that they read. */
static bool invariants_hold(wgt_plan *plan) {
    bool hold = plan->has_invariants;
    for (wgi_watch *watch = plan->watches; watch < plan->watches + plan->watch_count; watch++) {
        hold = hold && watch->version == watch->parameter->version;
        watch->version = watch->parameter->version;
    }
    return hold;
}

static void undo_before(const wgt_plan *plan, const wgi_prepared_step *step) {
    while (step > plan->steps)
        if ((--step)->undo)
            step->undo(step->work);
}

/* A run that fails changes no parameter. The compiler puts every write to one after the last step
 * that can fail, except for scatters, which are undone. */
wgt_status wgi_run_steps(wgt_plan *plan, wgi_cpu *cpu) {
    for (wgi_prepared_step *step = plan->steps, *end = step + plan->program.step_count; step < end;
         step += 1 + step->merged) {
        if (step->is_invariant && plan->has_invariants)
            continue;
        const wgt_status status =
            plan->timing ? run_timed(plan, cpu, step) : run_step(plan, cpu, step);
        if (status) {
            undo_before(plan, step);
            return status;
        }
    }
    plan->has_invariants = true;
    return WGT_OK;
}

static wgt_status run_plan(wgt_plan *plan) {
    const wgi_program *program = &plan->program;
    for (size_t i = 0; i < program->input_count; i++)
        if (plan->inputs[i].state != WGI_BOUND)
            return refuse_input(plan, "plan_run", i);
    plan->timed_runs += plan->timing;
    plan->has_invariants = invariants_hold(plan);
    if (wgi_run_steps(plan, &plan->cpu))
        return plan->error.status;
    for (size_t i = 0; i < program->update_count; i++)
        wgi_note_write(plan->bindings.parameters[program->updates[i]]);
    return WGT_OK;
}

static wgt_status run_paced(wgt_plan *plan) {
    const double start = wgi_seconds();
    plan->cpu.is_alone = plan->pacing.is_alone;
    const wgt_status status = run_plan(plan);
    wgi_pace(&plan->pacing, wgi_seconds() - start);
    return status;
}

wgt_status wgt_plan_run(wgt_plan *plan) {
    if (!plan)
        return WGT_ERROR_ARGUMENT;
    wgi_error_clear(&plan->error);
    plan->outcome = plan->cpu.pool ? run_paced(plan) : run_plan(plan);
    return plan->outcome;
}

/* Checks that an output can be read. After a failed run, it returns that run's status and keeps its
 * message. */
static wgt_status check_output(wgt_plan *plan, size_t output, size_t count) {
    if (!plan)
        return WGT_ERROR_ARGUMENT;
    if (plan->outcome == WGT_ERROR_STALE)
        return wgi_error_set(&plan->error, WGT_ERROR_STALE, "plan_read: the plan has not been run");
    if (plan->outcome)
        return plan->outcome;
    if (output >= plan->program.output_count)
        return wgi_error_set(&plan->error, WGT_ERROR_ARGUMENT,
                             "plan_read: there is no output %zu among %zu", output,
                             plan->program.output_count);
    const wgt_shape *shape = &plan->outputs[output].shape;
    if (count != wgi_count(shape))
        return wgi_error_set(&plan->error, WGT_ERROR_SHAPE,
                             "plan_read: output %zu is %s, with %zu elements, not %zu", output,
                             wgi_shape_text(shape).text, wgi_count(shape), count);
    return WGT_OK;
}

double wgt_plan_item(wgt_plan *plan, size_t output) {
    if (check_output(plan, output, 1))
        return NAN;
    return wgi_load(plan->outputs[output].data, plan->outputs[output].type, 0);
}

wgt_status wgt_plan_read(wgt_plan *plan, size_t output, wgt_type type, void *out, size_t count) {
    wgi_error unread, *error = plan ? &plan->error : &unread;
    if (!wgi_is_type(type))
        return wgi_error_set(error, WGT_ERROR_TYPE, "plan_read: %d is not a type", (int)type);
    if (!out && count)
        return wgi_error_set(error, WGT_ERROR_ARGUMENT, "plan_read: the array is NULL");
    wgt_status status = check_output(plan, output, count);
    if (status == WGT_OK) {
        wgi_tensor target = wgi_dense(type, &plan->outputs[output].shape, out);
        wgi_copy(&plan->cpu, &target, &plan->outputs[output]);
    } else if (!plan || plan->outcome) {
        wgi_fill(out, type, count, NAN);
    }
    return status;
}

const char *wgt_plan_error(const wgt_plan *plan) {
    return plan ? plan->error.text : "there is no plan: wgt_tape_error tells why";
}

size_t wgt_plan_size(const wgt_plan *plan) { return plan ? plan->size : 0; }

void wgt_plan_free(wgt_plan *plan) {
    if (!plan)
        return;
    wgt_allocator allocator = plan->allocator;
    if (plan->native)
        plan->free_native(plan);
    wgi_cpu_free(&plan->cpu);
    if (plan->owns_memory)
        wgi_release(&allocator, plan);
}
