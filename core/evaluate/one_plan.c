/* Copies pending nodes to a scratch tape, compiles and runs them, and gives them their values. */
#include "core/evaluate/one_plan.h"

#include "core/backends/cpu/map.h"
#include "core/compile/compile.h"
#include "core/compile/copy.h"
#include "core/tape/assign.h"
#include "core/tape/compute.h"

/* A plan that runs once gains nothing from keeping results or trimming constants. */
enum { PASSES = WGI_ALL_PASSES & ~(WGI_INVARIANTS | WGI_KEPT_PACKING | WGI_CONSTANTS) };

static size_t count_of(const wgi_set *set) {
    size_t count = 0;
    for (uint32_t index = set->end; wgi_previous_member(set, &index);)
        count++;
    return count;
}

static const wgt_var *copies_of(const wgi_graph_copy *copy, const wgi_set *set, size_t *count) {
    wgt_var *copies = wgi_take(copy->to, &copy->to->values, count_of(set) * sizeof *copies);
    for (uint32_t index = 0; copies && wgi_next_member(set, &index); index++)
        copies[(*count)++] = wgi_copy_of(copy, index);
    return copies;
}

static const wgt_var *data_leaves(wgt_tape *scratch, size_t *count) {
    wgt_var *leaves = wgi_take(scratch, &scratch->values, scratch->count * sizeof *leaves);
    for (uint32_t index = 0; leaves && index < scratch->count; index++)
        if (wgi_is_leaf(wgi_node_at(scratch, index), WGT_DATA))
            leaves[(*count)++] = wgi_var_at(scratch, index);
    return leaves;
}

static void copy_assignments(const wgi_evaluation *job, const wgi_graph_copy *copy) {
    const wgt_tape *tape = job->tape;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); job->commits && at.leaf;
         at = wgi_assignment_at(tape, at.earlier)) {
        const uint32_t holder = wgi_holder_of(tape, at.link - 1);
        if (wgi_is_pending(wgi_node_at(tape, holder)) && !wgi_is_member(&job->kept, holder))
            wgi_copy_assignment(copy, at.details);
    }
}

/* ---- The results ---- */

/* A scalar op's number passes through the block too. */
static size_t room_for(const wgi_evaluation *job, uint32_t index) {
    if (job->into && index == job->into_node)
        return 0;
    return wgi_max(wgi_result_size(wgi_node_at(job->tape, index)), WGI_ALIGNMENT);
}

/* One block, which lasts as long as the oldest node that is kept. NULL if there is no memory. */
static void **find_destinations(const wgi_evaluation *job, wgt_tape *scratch, size_t count) {
    void **destinations = (void **)wgi_take(scratch, &scratch->values, count * sizeof(void *));
    uint32_t oldest = job->kept.end;
    size_t size = 0;
    while (wgi_previous_member(&job->kept, &oldest))
        size = wgi_min(size + room_for(job, oldest), PTRDIFF_MAX);
    if (!destinations || !count)
        return destinations;
    char *block = wgi_take_results(&job->tape->deferral.results, oldest, size);
    if (!block) {
        wgi_out_of_memory(scratch, size);
        return NULL;
    }
    for (uint32_t index = oldest, i = 0; wgi_next_member(&job->kept, &index); index++) {
        destinations[i++] = room_for(job, index) ? block : job->into;
        block += room_for(job, index);
    }
    return destinations;
}

/* This allocates nothing, so it cannot fail after the plan has written to parameters. */
static void give_values(const wgi_evaluation *job, const wgt_plan *plan,
                        void *const *destinations) {
    wgt_tape *tape = job->tape;
    for (uint32_t index = 0, i = 0; wgi_next_member(&job->nodes, &index); index++) {
        wgi_node *node = wgi_node_at(tape, index);
        if (!wgi_is_pending(node))
            continue;
        node->flags |= WGI_RAN;
        if (wgi_is_member(&job->kept, index)) {
            const wgi_tensor *output = &plan->outputs[i];
            const wgi_tensor value = wgi_dense(output->type, &output->shape, destinations[i++]);
            if (output->data != value.data)
                wgi_copy(tape->cpu, &value, output);
            if (room_for(job, index))
                wgi_give_value(tape, node, value.data);
        } else if (wgi_op_of(tape, node)->kind == WGI_VIEW &&
                   !wgi_is_pending(wgi_node_at(tape, node->details->in[0]))) {
            wgi_give_value(tape, node, NULL);
        }
    }
}

/* ---- Running ---- */

/* A custom op's callback may call into the tape, which is therefore pinned. */
static void run(const wgi_evaluation *job, const wgi_compiler *compiler, wgt_plan *plan) {
    wgt_tape *tape = job->tape;
    for (size_t i = 0; i < compiler->input_count; i++) {
        const wgi_tensor value = wgi_value(compiler->inputs[i]);
        wgt_plan_bind(plan, i, value.type, value.shape, value.data);
    }
    const uint32_t pinned = wgi_pin(tape);
    tape->deferral.is_running = true;
    const wgt_status status = wgt_plan_run(plan);
    tape->deferral.is_running = false;
    tape->pinned = pinned;
    if (status)
        wgt_fail(compiler->tape, status, "%s", wgt_plan_error(plan));
    else
        give_values(job, plan, compiler->destinations);
}

static void run_on(wgi_evaluation *job, wgt_tape *scratch) {
    wgi_graph_copy copy = {job->tape, scratch, &job->nodes, .only_pending = true};
    wgi_compiler compiler = {scratch, .passes = PASSES, .memory = &job->tape->deferral.plan};
    if (!wgi_copy_graph(&copy))
        return;
    copy_assignments(job, &copy);
    compiler.inputs = data_leaves(scratch, &compiler.input_count);
    compiler.outputs = copies_of(&copy, &job->kept, &compiler.output_count);
    compiler.required = copies_of(&copy, &job->required, &compiler.required_count);
    if (wgi_ok(scratch))
        compiler.destinations = find_destinations(job, scratch, compiler.output_count);
    if (!compiler.destinations)
        return;
    wgt_plan *plan =
        wgi_compile_copy(&compiler, &(wgt_plan_options){.size = sizeof(wgt_plan_options)});
    if (plan)
        run(job, &compiler, plan);
    wgt_plan_free(plan);
    if (!wgi_ok(scratch) && compiler.output_count)
        wgi_undo_results(&job->tape->deferral.results);
}

bool wgi_run_as_plan(wgi_evaluation *job) {
    wgt_tape *tape = job->tape, *scratch = wgi_scratch_tape(tape);
    if (!scratch)
        return false;
    /* The plan borrows the tape's threads, where it would otherwise start its own. */
    wgi_cpu_start_threads(tape->cpu);
    scratch->own_cpu = *tape->cpu;
    scratch->own_cpu.owns_pool = false;
    scratch->cpu = &scratch->own_cpu;
    run_on(job, scratch);
    if (!wgi_ok(scratch))
        wgt_fail(tape, scratch->error.status, "%s", scratch->error.text);
    wgt_tape_free(scratch);
    return wgi_ok(tape);
}
