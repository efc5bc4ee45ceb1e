/* Checks what wgt_compile is given, runs the stages that compiler.h lists, and hands the program to
 * the CPU back end. */
#include "core/compile/compile.h"

#include "core/base/options.h"
#include "core/compile/bodies.h"
#include "core/compile/copy.h"
#include "core/program/verify.h"
#include "core/tape/assign.h"
#include "core/tape/names.h"
#include "core/tape/operands.h"

#include <stdlib.h>

static bool check_value(wgt_tape *tape, wgt_var x, const char *role, size_t which) {
    if (x.tape != tape)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "compile: %s %zu belongs to another tape", role, which);
    else if (wgi_is_gradient(x))
        wgt_fail(tape, WGT_ERROR_UNSUPPORTED,
                 "compile: %s %zu is a result of wgt_grad, which is not on the tape; use "
                 "wgt_gradients",
                 role, which);
    return wgi_ok(tape) && wgi_check_operands("compile", &x, 1);
}

static void mark_input(wgi_compiler *compiler, size_t which) {
    wgt_tape *tape = compiler->tape;
    if (!check_value(tape, compiler->inputs[which], "input", which))
        return;
    uint32_t index = wgi_index(compiler->inputs[which]);
    const wgi_op *op = wgi_op_of(tape, wgi_node_at(tape, index));
    if (op != &wgi_leaves[WGT_VARIABLE] && op != &wgi_leaves[WGT_DATA])
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "compile: input %zu is %s, but an input must be a variable or data", which,
                 wgi_describe(tape, index).text);
    else if (compiler->marks[index] & WGI_IS_INPUT)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "compile: input %zu is named twice", which);
    compiler->marks[index] |= WGI_IS_INPUT;
}

static void check_ports(wgi_compiler *compiler) {
    const size_t nodes = compiler->tape->count;
    compiler->marks = wgi_workspace_take(&compiler->work, nodes);
    compiler->same = wgi_workspace_take(&compiler->work, nodes * sizeof *compiler->same);
    for (size_t i = 0; i < compiler->input_count && wgi_ok(compiler->tape); i++)
        mark_input(compiler, i);
    for (size_t i = 0; i < compiler->output_count && wgi_ok(compiler->tape); i++)
        check_value(compiler->tape, compiler->outputs[i], "output", i);
}

/* The tests set WENGERT_VERIFY, so that the verifier runs in any build. */
static bool verifies(void) {
#ifdef WGI_DEBUG
    return true;
#else
    return getenv("WENGERT_VERIFY") != NULL;
#endif
}

static bool find_needed_nodes(wgi_compiler *compiler) {
    static void (*const stages[])(wgi_compiler *) = {check_ports, wgi_check_assignments, wgi_prune,
                                                     wgi_compute_constants};
    for (size_t i = 0; i < sizeof stages / sizeof *stages && wgi_ok(compiler->tape); i++)
        stages[i](compiler);
    return wgi_ok(compiler->tape);
}

static void run_stages(wgi_compiler *compiler);

static void compile_bodies(wgi_compiler *compiler) {
    wgi_find_bodies(compiler);
    const size_t count = compiler->program.body_count;
    wgi_body *bodies = wgi_workspace_take(&compiler->work, count * sizeof *bodies);
    for (size_t i = 0; i < count && wgi_ok(compiler->tape); i++) {
        wgi_compiler *inner = &compiler->bodies[i].compiler;
        if (find_needed_nodes(inner))
            run_stages(inner);
        if (!wgi_ok(inner->tape))
            wgt_fail(compiler->tape, inner->tape->error.status, "%s", inner->tape->error.text);
        bodies[i] = (wgi_body){inner->program, inner->bindings};
    }
    compiler->bindings.bodies = bodies;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as loops nest */
static void release(wgi_compiler *compiler) {
    for (size_t i = 0; i < compiler->program.body_count; i++) {
        release(&compiler->bodies[i].compiler);
        wgt_tape_free(compiler->bodies[i].compiler.tape);
    }
    wgi_arena_free(&compiler->work.arena);
}

static void run_stages(wgi_compiler *compiler) {
    static const struct {
        void (*run)(wgi_compiler *compiler);
        const char *name; /* for the verifier; NULL before there is a program */
        unsigned flag;    /* the bit of `passes` that enables it; 0 if it always runs */
    } stages[] = {
        {wgi_cse, NULL, 0},
        {compile_bodies, NULL, 0},
        {wgi_lower, "lower", 0},
        {wgi_rule_out_failures, "failures", WGI_IN_PLACE},
        {wgi_update_in_place, "in_place", WGI_IN_PLACE},
        {wgi_find_temporaries, "temporaries", 0},
        {wgi_find_invariants, "invariants", WGI_INVARIANTS},
        {wgi_broadcast_uniform_constants, "uniform", WGI_CONSTANTS},
        {wgi_trim_constants, "constants", WGI_CONSTANTS},
        {wgi_sort_scalars, "sort scalars", WGI_SORT_SCALARS},
        {wgi_order_steps, "order", WGI_ORDER},
        {wgi_reuse_slots, "reuse slots", WGI_SORT_SCALARS},
        {wgi_reuse_buffers, "reuse buffers", WGI_IN_PLACE},
        {wgi_meet_budget, "budget", 0},
    };
    const bool verify = verifies();
    for (size_t i = 0; i < sizeof stages / sizeof *stages && wgi_ok(compiler->tape); i++) {
        if (stages[i].flag & ~compiler->passes)
            continue;
        stages[i].run(compiler);
        if (verify && stages[i].name)
            wgi_verify(&compiler->program, stages[i].name, &compiler->work);
    }
}

static wgt_plan *make_plan(wgi_compiler *compiler, const wgt_plan_options *options) {
    /* The passes and the back end see the plan's precision in the tape's CPU context. */
    wgi_cpu *cpu = compiler->tape->cpu;
    const wgt_precision of_tape = cpu->precision;
    cpu->precision = options->precision ? (wgt_precision)options->precision : of_tape;
    compiler->budget = options->budget;
    run_stages(compiler);
    if (compiler->destinations && wgi_ok(compiler->tape))
        wgi_write_to_destinations(compiler);
    const wgi_preparation job = {
        &compiler->program, &compiler->bindings, compiler->tape->cpu, options,
        compiler->passes,   &compiler->work,     compiler->memory};
    wgt_plan *plan = wgi_ok(compiler->tape) ? wgi_prepare(&job) : NULL;
    cpu->precision = of_tape;
    return plan;
}

wgt_plan *wgi_compile_copy(wgi_compiler *compiler, const wgt_plan_options *options) {
    compiler->work =
        (wgi_workspace){{.allocator = &compiler->tape->allocator}, &compiler->tape->error};
    wgt_plan *plan = find_needed_nodes(compiler) ? make_plan(compiler, options) : NULL;
    release(compiler);
    return plan;
}

/* ---- Graphs with checkpoints ---- */

static const wgt_var *copies_of(const wgi_graph_copy *copy, const wgt_var *xs, size_t count) {
    wgt_var *copies = wgi_take(copy->to, &copy->to->values, count * sizeof *copies);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = wgi_copy_of(copy, wgi_index(xs[i]));
    return copies;
}

static wgt_plan *compile_expanded(const wgi_compiler *compiler, wgt_tape *scratch,
                                  const wgt_plan_options *options) {
    wgt_tape *tape = compiler->tape;
    wgi_set nodes;
    wgi_graph_copy copy = {tape, scratch, .nodes = &nodes};
    if (!wgi_new_set(scratch, &nodes, tape->count))
        return NULL;
    for (uint32_t index = 0; index < tape->count; index++)
        if (compiler->marks[index])
            wgi_add_member(&nodes, index);
    if (!wgi_copy_graph(&copy))
        return NULL;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier))
        wgi_copy_assignment(&copy, at.details);
    wgi_compiler expanded = {scratch,
                             .passes = compiler->passes,
                             .inputs = copies_of(&copy, compiler->inputs, compiler->input_count),
                             .outputs = copies_of(&copy, compiler->outputs, compiler->output_count),
                             .input_count = compiler->input_count,
                             .output_count = compiler->output_count};
    return wgi_compile_copy(&expanded, options);
}

static wgt_plan *make_plan_of_copy(const wgi_compiler *compiler, const wgt_plan_options *options) {
    wgt_tape *tape = compiler->tape, *scratch = wgi_scratch_tape(tape);
    wgt_plan *plan = scratch ? compile_expanded(compiler, scratch, options) : NULL;
    if (!plan)
        wgt_fail(tape, wgt_tape_status(scratch), "%s", wgt_tape_error(scratch));
    wgt_tape_free(scratch);
    return plan;
}

/* ---- The public call ---- */

wgt_plan *wgi_compile(wgt_tape *tape, const wgt_var *inputs, size_t input_count,
                      const wgt_var *outputs, size_t output_count, const wgt_plan_options *options,
                      unsigned passes) {
    wgt_plan_options known;
    if (!wgi_ok(tape) || !wgi_is_idle(tape, "compile"))
        return NULL;
    wgi_read_sized(&known, sizeof known, options, &tape->error);
    wgi_check_precision(known.precision, &tape->error);
    if ((!inputs && input_count) || (!outputs && output_count))
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "compile: the inputs or the outputs are NULL");
    wgi_compiler compiler = {tape,
                             {{.allocator = &tape->allocator}, &tape->error},
                             passes,
                             inputs,
                             outputs,
                             input_count,
                             .output_count = output_count};
    wgt_plan *plan = NULL;
    if (find_needed_nodes(&compiler)) {
        /* From here on the work is the plan's, so the tape need not hold memory for evaluations. */
        wgi_free_spare_results(&tape->deferral.results);
        wgi_reused_free(&tape->deferral.plan);
        plan = tape->checkpoints.any ? make_plan_of_copy(&compiler, &known)
                                     : make_plan(&compiler, &known);
    }
    if (plan)
        wgi_take_assignments(&compiler);
    else
        wgi_halt(tape);
    release(&compiler);
    return plan;
}

wgt_plan *wgt_compile(wgt_tape *tape, const wgt_var *inputs, size_t input_count,
                      const wgt_var *outputs, size_t output_count,
                      const wgt_plan_options *options) {
    return wgi_compile(tape, inputs, input_count, outputs, output_count, options, WGI_ALL_PASSES);
}
