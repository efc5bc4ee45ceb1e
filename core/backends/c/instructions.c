/* Prints elementwise instructions: as the statements of a fused loop, or as scalar code. */
#include "core/backends/c/printer.h"

/* Also notes that the text must define it. */
static void print_op_name(wgi_printer *printer, unsigned opcode, wgt_type type) {
    printer->needs[type].opcodes[opcode] = true;
    wgi_print(printer, "op_%s_%s", wgi_opcodes[opcode].name, wgi_type_suffix(type));
}

/* ---- Fused loops ---- */

void wgi_print_assignment(wgi_printer *printer, const wgi_view *result) {
    if (printer->program->buffers[result->buffer].home == WGI_IN_STEP)
        wgi_print(printer, "const %s ", wgi_c_type(result->layout.type));
    wgi_print(printer, "%e = ", result);
}

/* Converts by the same rules as wgi_convert. */
static void print_cast(wgi_printer *printer, wgt_type to, const wgi_view *x) {
    if (to == x->layout.type)
        wgi_print(printer, "%e", x);
    else if (to == WGT_BYTE || (to == WGT_INDEX && wgi_is_float(x->layout.type)))
        wgi_print(printer, "wgi_saturate_%s((double)%e)", wgi_type_name(to), x);
    else
        wgi_print(printer, "(%s)%e", wgi_c_type(to), x);
}

/* Arithmetic on indices is done in doubles, so the run fails unless the operands and the result are
 * below 2^53, where doubles are exact. */
static void print_index_arithmetic(wgi_printer *printer, const wgi_operation *op,
                                   const wgi_view *const *in) {
    wgi_print(printer, "const double a = (double)%e, b = (double)%e, y = ", in[0],
              in[op->input_count - 1]);
    print_op_name(printer, op->opcode, WGT_FLOAT64);
    wgi_print(printer,
              "(a%s);\nif (!(fabs(a) < 0x1p53 && fabs(b) < 0x1p53 && fabs(y) < 0x1p53))\n    "
              "%!\n%e = (int64_t)y;\n",
              op->input_count == 1 ? "" : ", b", WGT_ERROR_VALUE,
              wgi_view_at(printer, *op->result));
}

void wgi_print_instruction(wgi_printer *printer, const wgi_operation *op) {
    const wgi_view *in[WGI_MAX_ARITY];
    for (size_t i = 0; i < WGI_MAX_ARITY; i++)
        in[i] = wgi_view_at(printer, op->inputs[wgi_min(i, op->input_count - 1)]);
    if (op->type == WGT_INDEX && op->opcode != OP_cast) {
        print_index_arithmetic(printer, op, in);
        return;
    }
    wgi_print_assignment(printer, wgi_view_at(printer, *op->result));
    if (op->opcode == OP_cast) {
        print_cast(printer, op->type, in[0]);
    } else if (op->opcode == OP_select) {
        wgi_print(printer, "%e != 0 ? %e : %e", in[0], in[1], in[2]);
    } else {
        printer->has_vector_math |=
            WGI_IS_TRANSCENDENTAL(op->opcode) &&
            wgi_count(&wgi_view_at(printer, *op->result)->layout.shape) >= 8;
        print_op_name(printer, op->opcode, op->type);
        wgi_print(printer, op->input_count == 1 ? "(%e)" : "(%e, %e)", in[0], in[1]);
    }
    wgi_print(printer, ";\n");
}

void wgi_print_fused_loop(wgi_printer *printer, const wgi_step *step) {
    const wgi_program *program = printer->program;
    wgi_nest nest = {.shape =
                         wgi_view_at(printer, program->operands[step->operands])->layout.shape};
    for (wgi_cursor at = wgi_start_of(program, step); wgi_advance(&at);)
        for (size_t i = 0; !at.now.is_call && i < at.now.input_count; i++)
            wgi_add_to_nest(&nest, &wgi_view_at(printer, at.now.inputs[i])->layout);
    if (!wgi_open_nest(printer, &nest))
        return;
    for (wgi_cursor at = wgi_start_of(program, step); wgi_advance(&at);)
        if (!at.now.is_call)
            wgi_print_instruction(printer, &at.now);
    wgi_close_loops(printer);
}

/* ---- Scalar code ---- */

/* A slot is a double. The C compiler drops the conversions between two float32 ops. */
void wgi_print_scalar_op(wgi_printer *printer, const wgi_operation *op) {
    if (op->opcode == OP_expect_finite) {
        wgi_print(printer, "if (!isfinite(%S))\n    %!\n", op->inputs[0], WGT_ERROR_VALUE);
        return;
    }
    if (wgi_is_guard(op->opcode)) {
        wgi_print(printer, "if (%S %s 0)\n    %!\n", op->inputs[0],
                  op->opcode == OP_expect_true ? "==" : "!=", WGT_ERROR_BRANCH);
        return;
    }
    wgi_print(printer, "%S = ", *op->result);
    if (op->opcode == OP_select) {
        wgi_print(printer, "%S != 0 ? %S : %S;\n", op->inputs[0], op->inputs[1], op->inputs[2]);
        return;
    }
    const char *cast = op->type == WGT_FLOAT32 ? "(float)" : "";
    if (op->opcode != OP_cast)
        print_op_name(printer, op->opcode, op->type);
    wgi_print(printer, op->input_count == 1 ? "(%s%S);\n" : "(%s%S, %s%S);\n", cast, op->inputs[0],
              cast, op->inputs[op->input_count - 1]);
}
