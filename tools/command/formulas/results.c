#include "tools/command/formulas/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

enum { LABEL_WIDTH = 30, CELL_WIDTH = 13 };

/* ---- The Hessian's table ----------------------------------------------------------------- */

/* Such as x[0]. As in printf, a negative width puts it on the left. */
static void print_label(wgt_var x, size_t element, const char *indent, int width) {
    const shape_text position = text_of_position(wgt_shape_of(x), element);
    const char *name = wgt_node_name(x);
    const int missing = abs(width) - (int)(strlen(name) + strlen(position.text));
    const int spaces = missing > 0 ? missing : 0;
    printf("%s%*s%s%s%*s", indent, width > 0 ? spaces : 0, "", name, position.text,
           width < 0 ? spaces : 0, "");
}

void print_hessian(const formula *f, const double *hessian) {
    const wgt_var *end = f->variables + f->variable_count;
    printf("\n%-*s", LABEL_WIDTH, "Hessian");
    for (const wgt_var *x = f->variables; x < end; x++)
        for (size_t i = 0; i < wgt_size(*x); i++)
            print_label(*x, i, " ", CELL_WIDTH - 1);
    for (const wgt_var *x = f->variables; x < end; x++)
        for (size_t i = 0; i < wgt_size(*x); i++) {
            print_label(*x, i, "\n  ", -(LABEL_WIDTH - 2));
            for (size_t j = 0; j < f->element_count; j++, hessian++) /* never -nan or -0 */
                printf(" %*.6g", CELL_WIDTH - 1, isnan(*hessian) ? NAN : *hessian + 0.0);
        }
    putchar('\n');
}

/* ---- JSON -------------------------------------------------------------------------------- */

/* JSON has no such numbers, so they are strings, which Number() and Python's float() read. */
static void print_number(double number) {
    if (isnan(number))
        printf("\"NaN\"");
    else if (isinf(number))
        printf("\"%sInfinity\"", number < 0 ? "-" : "");
    else
        printf("%.17g", number);
}

/* A gradient has one variable's axes, and a block of the Hessian those of two. */
typedef struct axes {
    int count;
    size_t size[2 * WGT_MAX_RANK], stride[2 * WGT_MAX_RANK];
} axes;

static axes with_axes_of(axes before, wgt_var x, size_t stride) {
    const wgt_shape shape = wgt_shape_of(x);
    for (int axis = shape.rank - 1; axis >= 0; stride *= (size_t)shape.size[axis--]) {
        before.size[before.count + axis] = (size_t)shape.size[axis];
        before.stride[before.count + axis] = stride;
    }
    before.count += shape.rank;
    return before;
}

static void print_lists(const double *numbers, const axes *all, int axis) {
    if (axis == all->count) {
        print_number(*numbers);
        return;
    }
    for (size_t i = 0; i < all->size[axis]; i++) {
        fputs(i ? ", " : "[", stdout);
        print_lists(numbers + i * all->stride[axis], all, axis + 1);
    }
    putchar(']');
}

/* An object with each variable's part of a row of numbers, within the `outer` axes. A name has only
 * letters, digits and _, so there is nothing to escape. */
static void print_by_variable(const formula *f, const double *row, axes outer) {
    putchar('{');
    for (size_t i = 0; i < f->variable_count; row += wgt_size(f->variables[i++])) {
        const axes all = with_axes_of(outer, f->variables[i], 1);
        printf("%s\"%s\": ", i ? ", " : "", wgt_node_name(f->variables[i]));
        print_lists(row, &all, 0);
    }
    putchar('}');
}

static void print_hessian_json(const formula *f, const double *hessian) {
    printf(", \"hessian\": {");
    for (size_t i = 0; i < f->variable_count; i++) {
        printf("%s\"%s\": ", i ? ", " : "", wgt_node_name(f->variables[i]));
        print_by_variable(f, hessian, with_axes_of((axes){0}, f->variables[i], f->element_count));
        hessian += wgt_size(f->variables[i]) * f->element_count;
    }
    putchar('}');
}

static void print_object(const formula *f, double value, const double *gradient,
                         const double *hessian) {
    printf("{\"value\": ");
    print_number(value);
    printf(", \"gradient\": ");
    print_by_variable(f, gradient, (axes){0});
    if (hessian)
        print_hessian_json(f, hessian);
    puts("}");
}

bool print_json(const formula *f, const double *hessian) {
    double *gradient = allocate(f->element_count, sizeof *gradient), *next = gradient;
    if (!gradient)
        return false;
    for (size_t i = 0; i < f->variable_count; next += wgt_size(f->variables[i++]))
        wgt_read(wgt_grad(f->variables[i]), WGT_FLOAT64, next, wgt_size(f->variables[i]));
    const double value = wgt_item(f->result);
    const bool ok = tape_ok(f->result.tape);
    if (ok)
        print_object(f, value, gradient, hessian);
    free(gradient);
    return ok;
}
