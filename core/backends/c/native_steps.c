/* Chooses the steps of a plan that gain from constant sizes, and prints each as a function. Those
 * work on the plan's own memory, whose addresses they get in a table. The other steps stay the
 * library's, with its tuned kernels and its threads.
 *
 * A small step may round differently as native code, so its choice must not depend on the number of
 * threads. A large loop has only exact ops, and gives the same bits either way. */
#include "core/backends/c/printer.h"

enum {
    SMALL = 4096,              /* elements */
    LEAST_VECTOR = 4,          /* elements */
    SMALL_PRODUCT = 64 << 10,  /* multiplications */
    EACH_FUNCTION = 64,        /* counts as so many statements */
    MOST_STATEMENTS = 16 << 10 /* in all; the C compiler takes seconds for so many */
};

/* ---- Choosing ---- */

static bool is_small(const wgt_plan *plan, const wgi_step *step, wgt_precision precision) {
    const wgi_program *program = &plan->program;
    const size_t count = wgi_count(&wgi_operand_layout(program, step, 0)->shape);
    if (step->kind == WGI_PRODUCT) {
        const wgt_shape *a = &wgi_operand_layout(program, step, 1)->shape;
        return precision != WGT_PRECISION_BFLOAT16 && count <= SMALL &&
               count * (size_t)a->size[a->rank - 1] <= SMALL_PRODUCT;
    }
    bool fits = count <= SMALL;
    for (size_t i = step->kernel == WGI_KERNEL_gather; i < step->input_count; i++)
        fits = fits && wgi_count(&wgi_operand_layout(program, step, 1 + i)->shape) <= SMALL;
    return fits && step->kernel != WGI_KERNEL_custom && step->kernel != WGI_KERNEL_convolve &&
           step->kernel != WGI_KERNEL_correlate && step->kernel != WGI_KERNEL_attend;
}

/* A C compiler is slow to make vector code of transcendental ops, and the library's is faster. */
static bool has_vector_math(const wgi_program *program, const wgi_step *step) {
    bool has = false;
    for (wgi_cursor at = wgi_start_of(program, step); wgi_advance(&at);)
        has = has || (!at.now.is_call && WGI_IS_TRANSCENDENTAL(at.now.opcode) &&
                      wgi_count(&wgi_operand_layout(program, step, 0)->shape) >= LEAST_VECTOR);
    return has;
}

/* How many statements a step has, or SIZE_MAX / 2 if some part of it is better left to the library.
 */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as loops nest */
static size_t length_of(const wgt_plan *plan, const wgi_step *step, wgt_precision precision) {
    size_t length = 0;
    for (wgi_cursor at = wgi_start_of(&plan->program, step); wgi_advance(&at);)
        length += at.now.is_call ? 8 + at.now.input_count : 1;
    if (step->kind == WGI_SCALARS)
        return length;
    if (step->kind != WGI_SCAN)
        return is_small(plan, step, precision) && !has_vector_math(&plan->program, step)
                   ? length
                   : SIZE_MAX / 2;
    const wgt_plan *body = plan->bodies[wgi_scan_at(&plan->program, step)->body];
    for (size_t i = 0; i < body->program.step_count; i++)
        length =
            wgi_min(length + length_of(body, &body->program.steps[i], precision), SIZE_MAX / 2);
    return length;
}

/* Whether printed code gives the bits of the library's vector kernel. For hypot it calls libm, and
 * for hypot's slope it may fuse a multiply-add that the kernel does not. */
static bool is_exact(unsigned opcode) {
    return !WGI_IS_TRANSCENDENTAL(opcode) && opcode != OP_hypot && opcode != OP_direction;
}

/* Whether the step's instructions have exact ops only, and read their rows in order. */
static bool has_plain_instructions(const wgi_program *program, const wgi_step *step) {
    for (wgi_cursor at = wgi_start_of(program, step); wgi_advance(&at);)
        for (size_t i = 0; !at.now.is_call && i < at.now.input_count; i++) {
            const wgi_tensor *x = &program->views[at.now.inputs[i]].layout;
            const int last = x->shape.rank - 1;
            if (!is_exact(at.now.opcode) ||
                (last > 0 && x->shape.size[last] > 1 && (uint64_t)x->stride[last] > 1))
                return false;
        }
    return true;
}

/* Outside a loop that is native as a whole, most kernels are faster in the library. */
static bool gains(const wgt_plan *plan, const wgi_step *step) {
    const wgi_program *program = &plan->program;
    if (step->kind == WGI_SCALARS)
        return !step->can_fail || program->slot_count <= 1024;
    if (step->kind == WGI_PRODUCT) {
        const wgi_tensor *b = wgi_operand_layout(program, step, 2);
        return b->stride[b->shape.rank - 1] == 1 && has_plain_instructions(program, step);
    }
    if (step->kind == WGI_KERNEL)
        return step->kernel == WGI_KERNEL_concat || step->kernel == WGI_KERNEL_gather ||
               wgi_is_short_sum(program, step);
    return step->kind == WGI_SCAN || has_plain_instructions(program, step);
}

typedef struct chooser {
    wgi_printer *printer;
    wgi_chosen_step **end;
    size_t statements[2]; /* of small steps, and of large loops */
} chooser;

static bool is_taken(chooser *all, const wgt_plan *plan, size_t index) {
    const wgi_step *step = &plan->program.steps[index];
    wgi_cpu *cpu = &all->printer->plan->cpu;
    if (!plan->steps[index].stands_alone || step->is_invariant || !gains(plan, step))
        return false;
    const bool is_large = step->kind == WGI_LOOP && !is_small(plan, step, cpu->precision);
    if (!is_large && !plan->steps[index].always_alone)
        return false;
    const size_t length =
        is_large ? step->instruction_count : length_of(plan, step, cpu->precision);
    const size_t work =
        is_large ? length * wgi_count(&wgi_operand_layout(&plan->program, step, 0)->shape) : 0;
    const size_t total = all->statements[is_large] + length + EACH_FUNCTION;
    if (total > MOST_STATEMENTS || wgi_threads_for(cpu, work) > 1)
        return false;
    all->statements[is_large] = total;
    return true;
}

/* A frame in which each buffer is an argument of the step's function. Buffers that share their
 * memory are one argument, since the arguments are `restrict`. */
static wgi_frame *frame_of_arguments(wgi_printer *printer, const wgt_plan *plan) {
    const wgi_program *program = &plan->program;
    wgi_frame *frame = wgi_workspace_take(&printer->work, sizeof *frame);
    wgi_location *locations =
        wgi_workspace_take(&printer->work, program->buffer_count * sizeof *locations);
    wgi_array *arrays = wgi_workspace_take(&printer->work, program->buffer_count * sizeof *arrays);
    uint32_t *firsts =
        wgi_workspace_take(&printer->work, program->parameter_count * sizeof *firsts);
    wgi_frame *bodies = wgi_workspace_take(&printer->work, program->body_count * sizeof *bodies);
    if (!bodies)
        return NULL;
    *frame = (wgi_frame){plan, 0, locations, arrays, bodies};
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const wgi_buffer *buffer = &program->buffers[i];
        arrays[i] = (wgi_array){.home = WGI_IN_INPUT, .type = buffer->type, .size = buffer->size};
        arrays[i].numbers =
            buffer->home == WGI_IN_CONSTANT ? plan->bindings.constants[buffer->number] : NULL;
        (void)snprintf(arrays[i].name.text, sizeof arrays[i].name, "buffer_%u", i);
        if (buffer->home == WGI_IN_PARAMETER && !firsts[buffer->number])
            firsts[buffer->number] = i + 1;
        locations[i].array = &arrays[buffer->home == WGI_IN_PARAMETER ? firsts[buffer->number] - 1
                                                                      : wgi_owner_of(program, i)];
    }
    return frame;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as loops nest */
static void choose_in(chooser *all, const wgt_plan *plan) {
    wgi_printer *printer = all->printer;
    wgi_frame *frame = frame_of_arguments(printer, plan);
    for (size_t i = 0; frame && i < plan->program.step_count; i += 1 + plan->steps[i].merged) {
        const wgi_step *step = &plan->program.steps[i];
        const size_t body = step->kind == WGI_SCAN ? wgi_scan_at(&plan->program, step)->body : 0;
        wgi_chosen_step *chosen =
            is_taken(all, plan, i) ? wgi_workspace_take(&printer->work, sizeof *chosen) : NULL;
        if (chosen) {
            *chosen = (wgi_chosen_step){NULL, frame, i};
            *all->end = chosen, all->end = &chosen->next;
        }
        if (step->kind == WGI_SCAN && !chosen) {
            choose_in(all, plan->bodies[body]);
        } else if (step->kind == WGI_SCAN) {
            wgi_find_body_arrays(printer, &frame->bodies[body], plan->bodies[body], 1);
            if (wgi_printer_ok(printer))
                wgi_lay_out_frame(printer, &frame->bodies[body]);
        }
    }
}

const wgi_chosen_step *wgi_choose_native_steps(wgi_printer *printer) {
    wgi_chosen_step *first = NULL;
    printer->arrays =
        wgi_workspace_take(&printer->work, wgi_count_constants(printer->plan) * sizeof(wgi_array));
    choose_in(&(chooser){printer, .end = &first}, printer->plan);
    return first;
}

/* ---- Printing ---- */

/* A failed step runs again in the library, for its message. So scalar code that can fail works on a
 * copy of the slots. */
static void print_statements(wgi_printer *printer, const wgi_step *step) {
    const size_t slots = printer->program->slot_count - printer->program->literal_count;
    const bool copies = step->kind == WGI_SCALARS && step->can_fail;
    if (step->kind == WGI_SCALARS)
        wgi_print(printer,
                  copies ? "double slots[%z];\nmemcpy(slots, all_slots, sizeof slots);\n"
                         : "double *const slots = all_slots;\n",
                  slots);
    wgi_print_whole_step(printer, step);
    if (copies)
        wgi_print(printer, "memcpy(all_slots, slots, sizeof slots);\n");
}

/* A dry run finds the arguments. */
static void print_function(wgi_printer *printer, const wgi_chosen_step *chosen, size_t number) {
    wgi_enter(printer, chosen->frame);
    const wgi_step *step = &printer->program->steps[chosen->step];
    FILE *stream = printer->stream;
    printer->stream = NULL;
    print_statements(printer, step);
    printer->stream = stream;
    wgi_print(printer,
              "\n/* %s */\n__attribute__((noinline)) static int step_%z(double *restrict all_slots",
              wgi_describe_step(printer->program, step).text, number);
    for (const wgi_array *each = printer->arguments; each; each = each->next_argument)
        wgi_print(printer, ", %s *restrict %s", wgi_c_type(each->type), each->name.text);
    wgi_print(printer, ") {\n");
    print_statements(printer, step);
    wgi_print(printer, "return 0;\n}\nstatic int run_%z(void *const *at) { return step_%z(at[%z]",
              number, number, printer->program->buffer_count);
    for (; printer->arguments; printer->arguments = printer->arguments->next_argument) {
        wgi_print(printer, ", at[%z]", (size_t)(printer->arguments - chosen->frame->inputs));
        printer->arguments->is_used = false;
    }
    wgi_print(printer, "); }\n");
}

static size_t print_functions(wgi_printer *printer, const wgi_chosen_step *chosen) {
    size_t count = 0;
    for (; chosen; chosen = chosen->next)
        print_function(printer, chosen, count++);
    return count;
}

void wgi_print_native_steps(wgi_printer *printer, const wgi_chosen_step *chosen) {
    FILE *stream = printer->stream;
    printer->stream = NULL;
    print_functions(printer, chosen);
    printer->stream = stream;
    wgi_start_embedding(printer);
    if (!wgi_printer_ok(printer))
        return;
    wgi_print(printer, "enum { %s_ERROR_VALUE = 1, %s_ERROR_BRANCH };\n", printer->capitals.text,
              printer->capitals.text);
    wgi_print_kernels(printer);
    wgi_print_arrays(printer);
    const size_t count = print_functions(printer, chosen);
    wgi_print(printer, "\nint (*const steps[])(void *const *at) = {\n");
    for (size_t i = 0; i < count; i++)
        wgi_print(printer, "run_%z,\n", i);
    wgi_print(printer, "NULL,\n};\n");
}
