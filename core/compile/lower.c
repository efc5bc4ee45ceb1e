/* Turns the needed nodes, in their order, into steps. Fused loops and scalar code are held back
 * until something else needs their results, so that they grow as long as they can. */
#include "core/compile/bodies.h"
#include "core/compile/builder.h"
#include "core/compile/rewrite.h"
#include "core/tape/assign.h"
#include "core/tape/names.h"

#include <string.h>

static const wgi_node *node_at(const wgi_builder *builder, uint32_t index) {
    return wgi_node_at(builder->compiler->tape, index);
}

/* ---- Where values are ---- */

static void schedule_scalar_code(wgi_builder *builder) {
    wgi_new_step *step = builder->scheduled_scalars < builder->scalar_count
                             ? wgi_start_step(builder, WGI_SCALARS, NULL)
                             : NULL;
    if (!step)
        return;
    step->first_scalar = builder->scheduled_scalars;
    step->scalar_count = builder->scalar_count - builder->scheduled_scalars;
    builder->scheduled_scalars = builder->scalar_count;
    builder->has_waiting_guard = false;
    wgi_schedule_step(builder, step);
}

/* Each scalar gets a slot of its own. A later pass lets them share. */
static void give_slot(wgi_builder *builder, uint32_t index) {
    wgi_program *program = builder->program;
    if (node_at(builder, index)->flags & WGI_VARIES)
        builder->slots[index] = (uint32_t)++program->slot_count;
    else
        builder->slots[index] = WGI_LITERAL | (uint32_t)++program->literal_count;
}

static wgi_new_view *view_of_slot(wgi_builder *builder, uint32_t index) {
    wgi_new_view *view = wgi_add_buffer(builder, WGI_IN_SLOT, &wgi_scalar_layout, sizeof(double));
    if (view)
        view->memory->buffer.number = builder->slots[index] - 1;
    return view;
}

/* A constant is dense, or else one number that strides of 0 repeat. */
static wgi_new_view *view_of_leaf(wgi_builder *builder, const wgi_node *node) {
    const wgi_tensor *layout = wgi_layout_of(node);
    const bool is_parameter = wgi_is_parameter(node);
    wgi_new_view *view =
        wgi_add_buffer(builder, is_parameter ? WGI_IN_PARAMETER : WGI_IN_CONSTANT, layout,
                       wgi_is_dense(layout) ? wgi_bytes(layout) : wgi_width(layout->type));
    if (!view)
        return NULL;
    wgi_program *program = builder->program;
    view->memory->buffer.number =
        (uint32_t)(is_parameter ? program->parameter_count++ : program->constant_count++);
    view->memory->is_assigned = node->flags & WGI_ASSIGNED;
    view->memory->binding =
        is_parameter ? (void *)node->details->source : wgi_node_value(node).data;
    return view;
}

static wgi_new_operation *add_unary(wgi_builder *builder, wgi_new_view *result,
                                    wgi_new_view *input) {
    wgi_new_operation *operation = wgi_add_operation(builder, result, 1);
    if (operation)
        operation->in[0] = input;
    return operation;
}

static void add_copy(wgi_builder *builder, wgi_new_view *to, wgi_new_view *from) {
    wgi_new_operation *copy = add_unary(builder, to, from);
    if (!copy)
        return;
    copy->opcode = OP_cast;
    wgi_schedule_alone(builder, WGI_LOOP, copy);
}

/* The view through which a tensor step reads a node's value. Waiting scalar code is scheduled
 * first if it computes the value, or if it holds a guard, which may protect the step. */
static wgi_new_view *value_of(wgi_builder *builder, uint32_t index) {
    if (builder->has_waiting_guard)
        schedule_scalar_code(builder);
    index = builder->compiler->same[index];
    wgi_new_view **value = &builder->values[index];
    if (*value)
        return *value;
    /* A loop's own node, which wgt_node can give to a caller, stands for an empty tensor. */
    if (!wgi_is_computed(builder->compiler->tape, node_at(builder, index)) ||
        wgi_op_of(builder->compiler->tape, node_at(builder, index))->kind == WGI_SCAN_NODE)
        return *value = view_of_leaf(builder, node_at(builder, index));
    if (builder->scheduled_scalars < builder->scalar_count &&
        index >= builder->scalars[builder->scheduled_scalars])
        schedule_scalar_code(builder);
    *value = view_of_slot(builder, index);
    if (node_at(builder, index)->is_single) { /* a slot holds it as a double */
        wgi_new_view *single =
            wgi_add_buffer(builder, WGI_IN_SLAB, &wgi_single_layout, sizeof(float));
        add_copy(builder, single, *value);
        *value = single;
    }
    return *value;
}

/* ---- Nodes ---- */

/* Scalar code reads only slots, so any other value is first copied into one. */
static void lower_scalar(wgi_builder *builder, uint32_t index, const wgi_rewritten *work) {
    for (size_t i = 0; i < work->count; i++) {
        const uint32_t input = builder->compiler->same[work->in[i]];
        if (builder->slots[input])
            continue;
        give_slot(builder, input);
        if (node_at(builder, input)->flags & WGI_VARIES)
            add_copy(builder, view_of_slot(builder, input), builder->values[input]);
    }
    give_slot(builder, index);
    builder->scalars[builder->scalar_count++] = index;
    builder->has_waiting_guard |= wgi_is_guard(work->opcode);
}

/* A view costs no step: it is an offset and strides in the buffer of its input. */
static void lower_view(wgi_builder *builder, uint32_t index, const wgi_details *details) {
    const wgi_new_view *viewed = value_of(builder, details->in[0]);
    if (viewed)
        builder->values[index] = wgi_add_view(
            builder, viewed->memory, viewed->view.offset + details->offset, &details->value);
}

static void lower_tensor(wgi_builder *builder, uint32_t index, const wgi_details *details,
                         const wgi_rewritten *work) {
    wgi_new_operation *operation = wgi_add_operation(builder, NULL, work->count);
    for (size_t i = 0; operation && i < work->count; i++)
        operation->in[i] = value_of(builder, work->in[i]);
    builder->values[index] =
        wgi_add_buffer(builder, WGI_IN_SLAB, &details->value, wgi_bytes(&details->value));
    if (!operation || !builder->values[index])
        return;
    operation->result = builder->values[index];
    operation->opcode = work->opcode;
    if (details->op->kind != WGI_ELEMENTWISE && details->op->kind != WGI_CAST)
        operation->op = details->op, operation->attr = details->attr,
        operation->attr_size = details->attr_size;
    wgi_fuse(builder, operation);
}

/* Adds a result to the step of a scan. */
static wgi_new_view *add_result(wgi_builder *builder, wgi_new_step *step,
                                const wgi_tensor *layout) {
    wgi_new_view *view = wgi_add_buffer(builder, WGI_IN_SLAB, layout, wgi_bytes(layout));
    wgi_new_operation *result = add_unary(builder, view, step->first->result);
    if (!result)
        return NULL;
    result->opcode = OP_result, view->memory->writer = step;
    step->last = step->last->next = result;
    return view;
}

static void add_results(wgi_builder *builder, const wgi_compiled_body *body, wgi_new_step *step) {
    wgi_new_view **firsts =
        (wgi_new_view **)wgi_builder_take(builder, (1 + body->step.states) * sizeof(void *));
    if (!firsts)
        return;
    firsts[0] = step->first->result;
    for (size_t i = 0; i < body->step.states; i++) {
        const wgi_tensor *start = &step->first->in[i]->view.layout;
        const wgi_tensor layout = wgi_dense(start->type, &start->shape, NULL);
        firsts[1 + i] = add_result(builder, step, &layout);
    }
    for (size_t i = 0; i < body->result_count; i++)
        builder->values[body->results[i]] =
            body->result_numbers[i] <= body->step.states
                ? firsts[body->result_numbers[i]]
                : add_result(builder, step, wgi_layout_of(node_at(builder, body->results[i])));
}

/* One step gives all the results of a loop, also those whose nodes come later. */
static void lower_scan(wgi_builder *builder, uint32_t index) {
    static const wgi_op ops[] = {{"scan", .can_fail = false}, {"scan", .can_fail = true}};
    static const wgi_tensor one_index = {.type = WGT_INDEX};
    const wgi_compiled_body *body = wgi_body_at(builder->compiler, index);
    wgi_new_operation *call = wgi_add_operation(builder, NULL, body->input_count);
    for (size_t i = 0; call && i < body->input_count; i++)
        call->in[i] = value_of(builder, body->inputs[i]);
    wgi_new_view *taken = wgi_add_buffer(builder, WGI_IN_SLAB, &one_index, sizeof(int64_t));
    if (!call || !taken)
        return;
    bool can_fail = body->step.must_stop;
    for (size_t i = 0; i < body->compiler.program.step_count; i++)
        can_fail = can_fail || body->compiler.program.steps[i].can_fail;
    call->result = taken, call->op = &ops[can_fail];
    call->attr = &body->step, call->attr_size = sizeof body->step;
    wgi_schedule_alone(builder, WGI_SCAN, call);
    if (taken->memory->writer)
        add_results(builder, body, taken->memory->writer);
}

static void lower_node(wgi_builder *builder, uint32_t index) {
    const wgt_tape *tape = builder->compiler->tape;
    const wgi_node *node = node_at(builder, index);
    if (wgi_is_parameter(node))
        value_of(builder, index);
    if (!wgi_is_computed(tape, node))
        return;
    wgi_rewritten work;
    wgi_rewrite(tape, node, &work);
    if (node->flags & WGI_SCALAR_OP || wgi_is_guard(work.opcode))
        lower_scalar(builder, index, &work);
    else if (node->details->op->kind == WGI_VIEW)
        lower_view(builder, index, node->details);
    else if (node->details->op->kind == WGI_SCAN_NODE)
        lower_scan(builder, index);
    else if (node->details->op->kind != WGI_RESULT)
        lower_tensor(builder, index, node->details, &work);
}

/* A plan repeats each check that check_finite made on the tape, except on constants, integers, and
 * views of values that are checked already. */
static bool needs_check(const wgt_tape *tape, const wgi_node *node) {
    if (!(node->flags & WGI_CHECKED && node->flags & WGI_VARIES) ||
        !wgi_is_float(wgi_layout_of(node)->type) || wgi_op_of(tape, node)->kind == WGI_SCAN_NODE)
        return false;
    return wgi_op_of(tape, node)->kind != WGI_VIEW ||
           !(wgi_node_at(tape, node->details->in[0])->flags & WGI_CHECKED);
}

static void add_check(wgi_builder *builder, uint32_t index) {
    static const wgi_op check_op = {"check_finite", WGI_KERNEL_finite, .can_fail = true};
    static const wgi_tensor one_byte = {.type = WGT_BYTE};
    wgi_new_view *value = value_of(builder, index);
    wgi_text *what = wgi_builder_take(builder, sizeof *what);
    wgi_new_operation *check =
        add_unary(builder, wgi_add_buffer(builder, WGI_IN_SLAB, &one_byte, 1), value);
    if (!check)
        return;
    *what = wgi_describe(builder->compiler->tape, index);
    check->op = &check_op, check->attr = what->text, check->attr_size = strlen(what->text) + 1;
    wgi_schedule_alone(builder, WGI_KERNEL, check);
}

/* ---- Inputs, outputs and assignments ---- */

static void add_input(wgi_builder *builder, size_t which) {
    const wgt_var x = builder->compiler->inputs[which];
    const wgi_tensor *layout = wgi_layout_of(wgi_node_of(x));
    wgi_new_view *view = wgi_add_buffer(builder, WGI_IN_INPUT, layout, wgi_bytes(layout));
    if (view)
        view->memory->buffer.number = (uint32_t)which;
    builder->values[wgi_index(x)] = view;
}

/* An output that is a view of an input or a parameter is copied, since those may change before the
 * caller reads it. */
static wgi_new_view *add_output(wgi_builder *builder, size_t which) {
    const wgi_compiler *compiler = builder->compiler;
    wgi_new_view *value = value_of(builder, wgi_index(compiler->outputs[which]));
    if (!value)
        return NULL;
    wgi_schedule_step(builder, value->memory->writer);
    if (compiler->first_row && which + 1 >= compiler->first_row)
        return value;
    if (value->memory->buffer.home != WGI_IN_INPUT &&
        value->memory->buffer.home != WGI_IN_PARAMETER && !wgi_may_lie_in_store(value->memory))
        return value;
    const wgi_tensor dense = wgi_dense(value->view.layout.type, &value->view.layout.shape, NULL);
    wgi_new_view *copy = wgi_add_buffer(builder, WGI_IN_SLAB, &dense, wgi_bytes(&dense));
    add_copy(builder, copy, value);
    return copy;
}

/* Each assignment becomes a copy at the end of the program, after every step that can fail or that
 * reads an old value. passes/in_place.c then removes most of these copies. */
static void add_assignments(wgi_builder *builder) {
    const wgt_tape *tape = builder->compiler->tape;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf && wgi_ok(tape);
         at = wgi_assignment_at(tape, at.earlier)) {
        const wgi_new_view *old = builder->values[at.details->in[1]];
        wgi_new_view *target =
            wgi_add_buffer(builder, WGI_IN_PARAMETER, &old->view.layout, old->memory->buffer.size);
        if (target)
            target->memory->buffer.number = old->memory->buffer.number;
        add_copy(builder, target, value_of(builder, at.details->in[0]));
        builder->program->update_count++;
    }
}

static void lower_all(wgi_builder *builder) {
    const wgi_compiler *compiler = builder->compiler;
    const wgt_tape *tape = compiler->tape;
    for (size_t i = 0; i < compiler->input_count; i++)
        add_input(builder, i);
    for (uint32_t index = 0; index < tape->count && wgi_ok(tape); index++) {
        if (!(compiler->marks[index] & WGI_NEEDED))
            continue;
        if (compiler->same[index] == index)
            lower_node(builder, index);
        if (needs_check(tape, node_at(builder, index)) && wgi_ok(tape))
            add_check(builder, index);
    }
    schedule_scalar_code(builder);
    if (compiler->first_row && wgi_ok(tape)) /* only a body runs often enough to gain */
        wgi_join_short_loops(builder);
    for (size_t i = 0; i < compiler->output_count && wgi_ok(tape); i++)
        builder->outputs[i] = add_output(builder, i);
    for (wgi_new_step *step = builder->started; step; step = step->next_started)
        wgi_schedule_step(builder, step);
    add_assignments(builder);
}

void wgi_lower(wgi_compiler *compiler) {
    const size_t nodes = compiler->tape->count;
    wgi_builder builder = {.compiler = compiler, .program = &compiler->program};
    builder.end_of_steps = &builder.steps;
    builder.end_of_started = &builder.started;
    builder.values = (wgi_new_view **)wgi_builder_take(&builder, nodes * sizeof(wgi_new_view *));
    builder.slots = wgi_builder_take(&builder, nodes * sizeof *builder.slots);
    builder.scalars = wgi_builder_take(&builder, nodes * sizeof *builder.scalars);
    builder.outputs = (wgi_new_view **)wgi_builder_take(&builder, compiler->output_count *
                                                                      sizeof(wgi_new_view *));
    if (builder.outputs)
        lower_all(&builder);
    if (wgi_ok(compiler->tape))
        wgi_finish_program(&builder);
}
