/* Turns the builder's linked lists into the program's arrays. The steps are written twice: first
 * with no arrays, only to count what they need. */
#include "core/compile/builder.h"
#include "core/compile/rewrite.h"
#include "core/tape/names.h"

#include <string.h>

/* Returns the offset of the copy, which is aligned for any attribute struct. */
static size_t append_bytes(wgi_program *program, const void *bytes, size_t size) {
    const size_t start = wgi_round_up(program->byte_count, sizeof(int64_t));
    program->byte_count = start + size;
    if (program->bytes && size)
        memcpy(program->bytes + start, bytes, size);
    return start;
}

static size_t append_text(wgi_program *program, const char *text) {
    return append_bytes(program, text, strlen(text) + 1);
}

static void append_operand(wgi_program *program, uint32_t operand) {
    if (program->operands)
        program->operands[program->operand_count] = operand;
    program->operand_count++;
}

static void append_instruction(wgi_program *program, unsigned opcode, wgt_type type) {
    if (program->instructions)
        program->instructions[program->instruction_count] =
            (wgi_instruction){(uint8_t)opcode, (uint8_t)type, 1};
    program->instruction_count++;
}

/* The node's final slot number. The literals come first, and then the other slots. */
static uint32_t slot_of(const wgi_builder *builder, uint32_t node) {
    const uint32_t slot = builder->slots[builder->compiler->same[node]];
    return (slot & WGI_LITERAL ? slot - WGI_LITERAL
                               : slot + (uint32_t)builder->program->literal_count) -
           1;
}

static void write_scalar(const wgi_builder *builder, wgi_step *step, uint32_t node) {
    wgi_program *program = builder->program;
    if (!program->operands && wgi_node_at(builder->compiler->tape, node)->flags & WGI_SCALAR_OP) {
        program->instruction_count++, program->operand_count += 1 + WGI_MAX_ARITY; /* at most */
        return;
    }
    wgi_rewritten work;
    wgi_rewrite(builder->compiler->tape, wgi_node_at(builder->compiler->tape, node), &work);
    step->can_fail |= wgi_is_guard(work.opcode);
    if (work.opcode == OP_expect_finite)
        append_text(program, wgi_node_at(builder->compiler->tape, node)->details->attr);
    append_instruction(program, work.opcode,
                       wgi_node_at(builder->compiler->tape, node)->is_single ? WGT_FLOAT32
                                                                             : WGT_FLOAT64);
    append_operand(program, slot_of(builder, node));
    for (size_t i = 0; i < work.count; i++)
        append_operand(program, slot_of(builder, work.in[i]));
}

static void write_call(wgi_program *program, wgi_step *step, const wgi_new_operation *call) {
    step->kernel = call->op->kernel;
    step->input_count = call->count;
    step->name = append_text(program, call->op->name);
    step->attr = append_bytes(program, call->attr, call->attr_size);
    step->attr_size = call->attr_size;
    step->can_fail = call->op->can_fail;
    if (step->kernel == WGI_KERNEL_cumulative || step->kernel == WGI_KERNEL_product ||
        step->kernel == WGI_KERNEL_triangular || step->kernel == WGI_KERNEL_lu ||
        step->kernel == WGI_KERNEL_orthogonal)
        step->accumulator = WGT_FLOAT64;
}

static void write_operation(wgi_program *program, wgi_step *step, const wgi_new_operation *each) {
    const wgt_type type = step->accumulator = each->result->view.layout.type;
    if (each->op) {
        write_call(program, step, each);
    } else {
        append_instruction(program, each->opcode, type);
        /* Arithmetic on indices fails if a number is too large to be exact as a double. */
        step->can_fail |= type == WGT_INDEX && each->opcode != OP_cast && each->opcode != OP_result;
    }
    append_operand(program, each->result->index);
    for (size_t i = 0; i < each->count; i++)
        append_operand(program, each->in[i]->index);
}

static wgi_step write_step(const wgi_builder *builder, const wgi_new_step *built) {
    wgi_program *program = builder->program;
    wgi_step step = {built->kind, WGT_FLOAT64, .attr = append_bytes(program, NULL, 0),
                     .operands = program->operand_count,
                     .instructions = program->instruction_count};
    for (size_t i = 0; i < built->scalar_count; i++)
        write_scalar(builder, &step, builder->scalars[built->first_scalar + i]);
    for (const wgi_new_operation *each = built->first; each; each = each->next)
        write_operation(program, &step, each);
    step.instruction_count = program->instruction_count - step.instructions;
    return step;
}

static void write_port(wgi_program *program, wgi_port *ports, size_t which, wgt_var x,
                       const wgi_new_view *view) {
    const size_t name = append_text(program, wgi_name_at(x.tape, wgi_index(x)));
    if (ports)
        ports[which] = (wgi_port){view->index, name};
}

static void write_steps_and_ports(const wgi_builder *builder) {
    const wgi_compiler *compiler = builder->compiler;
    wgi_program *program = builder->program;
    program->operand_count = program->instruction_count = program->byte_count = 0;
    size_t count = 0;
    for (const wgi_new_step *built = builder->steps; built; built = built->next, count++) {
        const wgi_step step = write_step(builder, built);
        if (program->steps)
            program->steps[count] = step;
    }
    for (size_t i = 0; i < program->input_count; i++)
        write_port(program, program->inputs, i, compiler->inputs[i],
                   builder->values[wgi_index(compiler->inputs[i])]);
    for (size_t i = 0; i < program->output_count; i++)
        write_port(program, program->outputs, i, compiler->outputs[i], builder->outputs[i]);
}

static void write_memory(const wgi_builder *builder) {
    wgi_program *program = builder->program;
    const wgi_bindings *bindings = &builder->compiler->bindings;
    size_t updates = 0;
    for (const wgi_new_view *each = builder->views; each; each = each->next)
        program->views[each->index] = each->view;
    for (const wgi_new_buffer *each = builder->buffers; each; each = each->next) {
        wgi_buffer *buffer = &program->buffers[each->index];
        *buffer = each->buffer;
        if (buffer->home == WGI_IN_SLOT)
            buffer->number += (uint32_t)program->literal_count;
        else if (buffer->home == WGI_IN_CONSTANT)
            bindings->constants[buffer->number] = each->binding;
        else if (buffer->home == WGI_IN_PARAMETER && each->writer)
            program->updates[updates++] = buffer->number;
        else if (buffer->home == WGI_IN_PARAMETER)
            bindings->parameters[buffer->number] = each->binding;
    }
    for (uint32_t node = 0; program->literal_count && node < builder->compiler->tape->count; node++)
        if (builder->slots[node] & WGI_LITERAL)
            program->literals[slot_of(builder, node)] =
                wgi_number_of(wgi_node_at(builder->compiler->tape, node));
}

void wgi_finish_program(wgi_builder *builder) {
    wgi_compiler *compiler = builder->compiler;
    wgi_program *program = builder->program;
    program->input_count = compiler->input_count;
    program->output_count = compiler->output_count;
    program->slot_count += program->literal_count;
    write_steps_and_ports(builder);
#define ALLOCATE(type, list, length)                                                               \
    program->list = wgi_builder_take(builder, program->length * sizeof(type));
    WGI_EACH_LIST(ALLOCATE)
    compiler->bindings.constants =
        (const void **)wgi_builder_take(builder, program->constant_count * sizeof(void *));
    compiler->bindings.parameters =
        (wgi_parameter **)wgi_builder_take(builder, program->parameter_count * sizeof(void *));
    if (!wgi_ok(compiler->tape))
        return;
    write_steps_and_ports(builder);
    write_memory(builder);
    wgi_find_lifetimes(program);
}
