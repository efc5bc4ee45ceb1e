/* Prints the steps that work on tensors. Indexing and short sums become loops with constant sizes.
 * Any other kernel is called, and the text then holds the library's file for it. */
#include "core/backends/c/printer.h"
#include "core/backends/cpu/kernels/indexing.h"
#include "core/backends/cpu/kernels/reduce.h"
#include "core/backends/cpu/kernels/scatter.h"
#include "core/backends/cpu/prepare_call.h"
#include "core/backends/cpu/registry.h"

/* ---- Portable kernels ---- */

static void print_list(wgi_printer *printer, const int64_t *numbers, size_t count) {
    wgi_print(printer, count ? "{" : "{0");
    for (size_t i = 0; i < count; i++)
        wgi_print(printer, i ? ", %i" : "%i", numbers[i]);
    wgi_print(printer, "}");
}

static void print_tensor(wgi_printer *printer, const wgi_view *view) {
    static const char types[][12] = {"WGT_FLOAT64", "WGT_FLOAT32", "WGT_INDEX", "WGT_BYTE"};
    const wgi_tensor *layout = &view->layout;
    wgi_print(printer, wgi_count(&layout->shape) ? "{(void *)%a" : "{NULL", view);
    wgi_print(printer, ", %s, {%d, ", types[layout->type], layout->shape.rank);
    print_list(printer, layout->shape.size, (size_t)layout->shape.rank);
    wgi_print(printer, "}, ");
    print_list(printer, layout->stride, (size_t)layout->shape.rank);
    wgi_print(printer, "},\n");
}

/* The most inputs that any portable kernel has. */
enum { MOST_INPUTS = 8 };

/* `operands` are the result and then `count` inputs. */
typedef struct portable_call {
    wgi_kernel_id kernel;
    const uint32_t *operands;
    size_t count;
    const int64_t *attr;
    size_t attr_words;
    bool can_fail;
    size_t keeps_old_rows; /* 1 + the number of its step if it does, or 0 */
    const wgi_view *second_result;
} portable_call;

static wgi_setup setup_for(wgi_printer *printer, const portable_call *job) {
    wgi_tensor tensors[1 + MOST_INPUTS];
    wgi_cpu cpu = wgi_export_cpu();
    wgi_setup setup = {0};
    for (size_t i = 0; i <= job->count; i++)
        tensors[i] = wgi_view_at(printer, job->operands[i])->layout;
    wgi_kernel_table[job->kernel].portable_setup(
        &(wgi_call){tensors + 1, job->count, tensors, job->attr, .cpu = &cpu}, &setup);
    wgi_need_scratch(printer, setup.scratch);
    /* A kernel with an integer result has no vector part, so either type will do. */
    printer->needs[tensors[0].type == WGT_FLOAT32].kernels[job->kernel] = true;
    return setup;
}

static void print_portable_call(wgi_printer *printer, const portable_call *job) {
    const char *name = wgi_portable_name(job->kernel);
    const wgi_setup setup = setup_for(printer, job);
    if (job->attr_words) {
        wgi_print(printer, "static const union { int64_t words[%z]; wgi_%s_attr fields; } attr = {",
                  job->attr_words, name);
        print_list(printer, job->attr, job->attr_words);
        wgi_print(printer, "};\n");
    }
    wgi_print(printer,
              "static const wgi_setup setup = {%z, 0, {{%z, %z, %z, 0, 0}}};\nconst wgi_tensor "
              "tensors[] = {\n",
              setup.scratch, setup.blocks.split.parts, setup.blocks.split.part_size,
              setup.blocks.split.stack);
    for (size_t i = 0; i <= job->count; i++)
        print_tensor(printer, wgi_view_at(printer, job->operands[i]));
    wgi_print(printer,
              "};\nconst wgi_call call = {tensors + 1, %z, tensors, %s, &setup, %s, &cpu, NULL, ",
              job->count, job->attr_words ? "&attr.fields" : "NULL",
              setup.scratch ? "&scratch" : "NULL");
    wgi_print(printer, job->second_result ? "%a};\n" : "NULL};\n", job->second_result);
    if (job->keeps_old_rows)
        wgi_print(printer, "wgi_save_rows(scattering_in(&call), old_rows_%z);\n",
                  job->keeps_old_rows - 1);
    wgi_print(printer,
              job->can_fail ? "if (wgi_%s_kernel(&call))\n    %!\n" : "wgi_%s_kernel(&call);\n",
              name, WGT_ERROR_VALUE);
}

/* Whether the step is the slope of the one just before, which then computes both. */
static bool comes_with_its_loss(const wgi_program *program, size_t step) {
    return step > 0 && step < program->step_count && wgi_is_slope_of(program, step, step - 1);
}

static void print_kernel_step(wgi_printer *printer, const wgi_step *step) {
    const wgi_program *program = printer->program;
    const size_t index = (size_t)(step - program->steps);
    const bool has_slope = comes_with_its_loss(program, index + 1);
    if (!comes_with_its_loss(program, index))
        print_portable_call(
            printer,
            &(portable_call){
                step->kernel, &program->operands[step->operands], step->input_count,
                (const void *)(program->bytes + step->attr), step->attr_size / sizeof(int64_t),
                step->can_fail, step->keeps_old_rows ? 1 + index : 0,
                has_slope ? wgi_view_at(printer, program->operands[step[1].operands]) : NULL});
}

/* ---- Short sums ---- */

/* A longer one is left to the kernel, whose order of additions loses fewer digits. */
bool wgi_is_short_sum(const wgi_program *program, const wgi_step *step) {
    const wgi_reduce_attr *how = (const wgi_reduce_attr *)(program->bytes + step->attr);
    return step->kernel == WGI_KERNEL_reduce && how->kind == WGI_SUM && how->divisor == 1 &&
           !how->is_strided && how->length > 0 && how->length <= 64;
}

/* A sum that starts from -0 stays absent if all its terms are. */
static void print_short_sum(wgi_printer *printer, const uint32_t *operands,
                            const wgi_reduce_attr *how) {
    wgi_view out = *wgi_view_at(printer, operands[0]), x = *wgi_view_at(printer, operands[1]);
    if (!wgi_count(&out.layout.shape))
        return;
    const int64_t outer = (int64_t)wgi_count(&out.layout.shape) / how->inner;
    out.layout = wgi_dense(out.layout.type, &WGT_SHAPE(outer, 1, how->inner), NULL);
    x.layout = wgi_dense(x.layout.type, &WGT_SHAPE(outer, how->length, how->inner), NULL);
    wgi_open_nest(printer, &(wgi_nest){out.layout.shape, ~0U});
    wgi_print(printer, "%s sum = -0.0;\n", wgi_c_type(x.layout.type));
    wgi_open_loop(printer, 1, how->length);
    wgi_print(printer, "sum += %e;\n}\n", &x);
    printer->loop_count--;
    wgi_print(printer, "%e = sum;\n", &out);
    wgi_close_loops(printer);
}

/* ---- Indexing ---- */

/* Checks the indices, and then copies. x and the indices are both viewed in the result's shape,
 * each with a stride of 0 along the axes that come from the other. */
static void print_gather(wgi_printer *printer, const uint32_t *operands, int axis) {
    const wgi_view *out = wgi_view_at(printer, operands[0]), *x = wgi_view_at(printer, operands[1]),
                   *indices = wgi_view_at(printer, operands[2]);
    if (wgi_open_loops(printer, &indices, 1))
        wgi_print(printer, "if (%e < 0 || %e >= %i)\n    %!\n", indices, indices,
                  x->layout.shape.size[axis], WGT_ERROR_VALUE);
    wgi_close_loops(printer);
    const int end = axis + indices->layout.shape.rank;
    wgi_view from = *x, at = *indices;
    from.layout.shape = at.layout.shape = out->layout.shape;
    for (int i = 0; i < out->layout.shape.rank; i++) {
        const bool is_indexed = i >= axis && i < end;
        at.layout.stride[i] = is_indexed ? indices->layout.stride[i - axis] : 0;
        from.layout.stride[i] =
            is_indexed ? 0 : x->layout.stride[i < axis ? i : i - end + axis + 1];
    }
    if (wgi_count(&x->layout.shape) &&
        wgi_open_loops(printer, (const wgi_view *[]){out, &from, &at}, 3))
        wgi_print(printer, "%e = (%a)[(ptrdiff_t)%e * %i];\n", out, &from, &at,
                  x->layout.stride[axis]);
    wgi_close_loops(printer);
}

static void print_copy_of_first(wgi_printer *printer, const uint32_t *operands) {
    const wgi_view *out = wgi_view_at(printer, operands[0]), *x = wgi_view_at(printer, operands[1]);
    if (wgi_open_loops(printer, (const wgi_view *[]){out, x}, 2))
        wgi_print(printer, "%e = %e;\n", out, x);
    wgi_close_loops(printer);
}

/* Writes or adds input k to the part of the result that `where` selects. */
static void print_placement(wgi_printer *printer, const uint32_t *operands, size_t k,
                            const wgi_placement *where, const char *assign) {
    if (where->indexing.kind == WGI_GATHER) {
        const uint32_t own[] = {operands[0], operands[0], operands[1 + where->indices],
                                operands[1 + k]};
        const int64_t attr[] = {where->indexing.axis, WGI_ADD_TERMS};
        wgi_print(printer, "{\n");
        print_portable_call(
            printer, &(portable_call){WGI_KERNEL_scatter, own, 3, attr, 2, .can_fail = true});
        wgi_print(printer, "}\n");
        return;
    }
    wgi_view part = *wgi_view_at(printer, operands[0]);
    const wgi_view *input = wgi_view_at(printer, operands[1 + k]);
    part.offset += wgi_narrow(&part.layout, &where->indexing);
    if (wgi_open_loops(printer, (const wgi_view *[]){&part, input}, 2))
        wgi_print(printer, "%e %s %e;\n", &part, assign, input);
    wgi_close_loops(printer);
}

/* concat copies its inputs into the result. assemble, the adjoint of indexing, adds them to a
 * result that starts as -0, an absent gradient. */
static void print_assemble_or_concat(wgi_printer *printer, const wgi_step *step,
                                     const uint32_t *operands, const wgi_placement *where) {
    const bool adds = step->kernel == WGI_KERNEL_assemble;
    const wgi_view *out = wgi_view_at(printer, operands[0]);
    if (adds && wgi_open_loops(printer, &out, 1))
        wgi_print(printer, "%e = -0.0;\n", out);
    wgi_close_loops(printer);
    for (size_t k = 0; k < step->input_count; k++)
        if (!adds || wgi_is_addend(&wgi_view_at(printer, operands[1 + k])->layout))
            print_placement(printer, operands, k, &where[k], adds ? "+=" : "=");
}

/* ---- Any step ---- */

static void print_guard(wgi_printer *printer, const wgi_step *step, const wgi_view *x,
                        const void *attr) {
    if (step->kernel == WGI_KERNEL_branch)
        wgi_print(printer, "if (%e %s 0)\n    %!\n", x,
                  *(const bool *)attr ? "==" : "!=", WGT_ERROR_BRANCH);
    else if (wgi_is_float(x->layout.type) && wgi_open_loops(printer, &x, 1))
        wgi_print(printer, "if (!isfinite(%e))\n    %!\n", x, WGT_ERROR_VALUE);
    wgi_close_loops(printer);
}

void wgi_print_tensor_step(wgi_printer *printer, const wgi_step *step) {
    const uint32_t *operands = &printer->program->operands[step->operands];
    const void *attr = printer->program->bytes + step->attr;
    if (step->kernel == WGI_KERNEL_scatter && !wgi_scatters_in_place(printer->program, step))
        print_copy_of_first(printer, operands);
    if (step->kind == WGI_LOOP)
        wgi_print_fused_loop(printer, step);
    else if (step->kind == WGI_PRODUCT)
        wgi_print_product(printer, step);
    else if (wgi_is_short_sum(printer->program, step))
        print_short_sum(printer, operands, attr);
    else if (wgi_portable_name(step->kernel))
        print_kernel_step(printer, step);
    else if (step->kernel == WGI_KERNEL_copy)
        print_copy_of_first(printer, operands);
    else if (step->kernel == WGI_KERNEL_gather)
        print_gather(printer, operands, ((const wgi_indexing *)attr)->axis);
    else if (step->kernel == WGI_KERNEL_assemble || step->kernel == WGI_KERNEL_concat)
        print_assemble_or_concat(printer, step, operands, attr);
    else if (step->kernel == WGI_KERNEL_branch || step->kernel == WGI_KERNEL_finite)
        print_guard(printer, step, wgi_view_at(printer, operands[1]), attr);
    else
        wgi_workspace_fail(
            &printer->work, WGT_ERROR_UNSUPPORTED,
            "the op \"%s\" cannot be exported, as the library does not have its source",
            printer->program->bytes + step->name);
    if (step->kind == WGI_KERNEL && step->instruction_count)
        wgi_print_fused_loop(printer, step);
}
