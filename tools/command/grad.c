/* wengert grad: the value and derivatives of a formula. */
#include <stdlib.h>

#include "tools/command/commands.h"
#include "tools/command/formulas/results.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/exporting.h"
#include "tools/command/support/outputs.h"
#include "tools/command/viewer/drawings.h"

static const char usage[] =
    "Usage: wengert grad 'FORMULA' [NAME=VALUE ...] [OPTIONS]\n\n"
    "Builds the graph of a formula and prints its backward sweep, as in\n"
    "  wengert grad 'x * sin(y)' x=2 y=0.5\n"
    "  wengert grad 'q = W @ x; sum(square(q))' 'W=[[0.1,0.5],[-0.3,0.8]]' 'x=[0.2,0.4]'\n\n"
    "Operators: + - * / ^ ** < <= > >= == != @ .T [INDEX]\n"
    "Constants: pi e\n"
    "Functions: abs acos acosh asin asinh atan atanh copy cos cosh digamma erf erfc exp expm1\n"
    "  floor gelu gelu_tanh lgamma ln log log1p log_ndtr ndtri neg reciprocal relu round sigmoid\n"
    "  sign silu sin sinh softplus sqrt square stop_gradient tan tanh atan2(y,x) floor_div(a,b)\n"
    "  hardshrink(x,limit) hypot(a,b) leaky_relu(x,slope) logaddexp(a,b) max(a,b) min(a,b)\n"
    "  mod(a,b) pow(a,b) xlogy(a,b) clamp(x,low,high) where(condition,a,b)\n\n"
    "Reductions, as sum(x) or sum(x,axis=0): logsumexp max mean min norm product std sum variance\n"
    "Along the last axis, or another: cumprod cumsum log_softmax softmax sort\n"
    "Arrays: dot(a,b) inverse(a) logdet(a) matmul(a,b) maximum(a,b) minimum(a,b) solve(a,b)\n"
    "  transpose(a)\n"
    "Losses: cross_entropy(scores,labels) svm_loss(scores,labels) squared_error(x,target)\n"
    "  sigmoid_cross_entropy(logits,target)\n";

typedef struct request {
    bool hessian, json, force;
    drawings drawings;
    export_target export;
    const char *text;
    wgt_tape *tape;
    formula formula;
} request;

/* Rewinds afterwards, so that the tape holds the formula alone. */
static bool read_hessian(const request *r, double *out) {
    const formula *f = &r->formula;
    if (f->variable_count == 0)
        return true;
    wgt_position formula_end = wgt_mark(r->tape);
    wgt_read(wgt_hessian(f->result, f->variables, f->variable_count), WGT_FLOAT64, out,
             f->element_count * f->element_count);
    return tape_ok(r->tape) && wgt_rewind(r->tape, formula_end) == WGT_OK;
}

/* Every element of every variable, in one vector. `parts` has room for a value for each. */
static wgt_var flat_gradient(const formula *f, wgt_var *parts) {
    wgt_gradients(f->result, f->variables, f->variable_count, parts);
    for (size_t i = 0; i < f->variable_count; i++)
        parts[i] = wgt_reshape(parts[i], WGT_SHAPE(-1));
    return wgt_concat(parts, f->variable_count, 0);
}

/* As a function from the arguments to the value, the gradient and perhaps the Hessian. */
static bool export_formula(const request *r) {
    const formula *f = &r->formula;
    wgt_var *parts = allocate(f->variable_count, sizeof *parts);
    if (!parts)
        return false;
    wgt_position formula_end = wgt_mark(r->tape);
    wgt_var outputs[3] = {wgt_named(wgt_copy(f->result), "value")};
    size_t count = 1;
    if (f->variable_count)
        outputs[count++] = wgt_named(flat_gradient(f, parts), "gradient");
    if (f->variable_count && r->hessian)
        outputs[count++] =
            wgt_named(wgt_hessian(f->result, f->variables, f->variable_count), "hessian");
    free(parts);
    wgt_plan *plan = wgt_compile(r->tape, f->inputs, f->input_count, outputs, count, NULL);
    return save_as_c(r->tape, plan, &r->export, "") && wgt_rewind(r->tape, formula_end) == WGT_OK;
}

static bool show_derivatives(const request *r, const double *hessian) {
    wgt_backward(r->formula.result);
    if (!tape_ok(r->tape) || !save_drawings(&r->drawings, r->tape, r->text))
        return false;
    if (r->json)
        return print_json(&r->formula, hessian);
    if (!print_table(r->tape))
        return false;
    if (hessian)
        print_hessian(&r->formula, hessian);
    return true;
}

static bool differentiate(const request *r) {
    if (!r->hessian)
        return show_derivatives(r, NULL);
    const size_t side = r->formula.element_count;
    double *hessian = allocate(side * side, sizeof *hessian);
    bool ok = hessian && read_hessian(r, hessian) && show_derivatives(r, hessian);
    free(hessian);
    return ok;
}

static bool is_apart_from_export(const request *r, const char *flag_name, const char *file) {
    return !file || !is_in_export(file, &r->export) ||
           fail("--%s and --export would both write %s; choose another name", flag_name, file);
}

static bool check_outputs(const request *r) {
    return (!r->export.file || (is_apart_from_export(r, "dot", r->drawings.dot) &&
                                is_apart_from_export(r, "html", r->drawings.html) &&
                                check_export(&r->export, r->force))) &&
           check_drawings(&r->drawings, r->force);
}

static int run(request *r, char **operands, size_t count) {
    if (count == 0) {
        fail("grad needs a formula, as in: wengert grad 'x * sin(y)' x=2 y=0.5");
        return EXIT_USAGE;
    }
    r->text = operands[0];
    if (!record_formula(&r->formula, r->tape, r->text, operands + 1, count - 1))
        return EXIT_USAGE;
    const bool ok = check_outputs(r) && (!r->export.file || export_formula(r)) && differentiate(r);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int grad_command(int argc, char **argv) {
    request r = {0};
    const flag flags[] = {
        {"hessian", NULL, NULL, read_switch, &r.hessian, "also print the second derivatives"},
        {"json", NULL, NULL, read_switch, &r.json, "print the results alone, as JSON"},
        dot_flag(&r.drawings),
        html_flag(&r.drawings),
        {"export", "NAME.c", NULL, read_c_file, &r.export.file, "also write it as C, with NAME.h"},
        force_flag(&r.force),
        {0},
    };
    command_line line = {.usage = usage, .flags = flags, .takes_operands = true};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    r.tape = wgt_tape_new(NULL);
    const int status = tape_ok(r.tape) ? run(&r, line.operands, line.operand_count) : EXIT_FAILURE;
    formula_free(&r.formula);
    wgt_tape_free(r.tape);
    return status;
}
