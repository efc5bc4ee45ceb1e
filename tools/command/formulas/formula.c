#include "tools/command/formulas/formula.h"

#include <stdlib.h>
#include <string.h>

#include "tools/command/formulas/arrays.h"
#include "tools/command/formulas/parser.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/flags.h"

typedef struct argument {
    const char *text; /* NAME=VALUE */
    int name_length;
    array value;
    bool is_labels;
} argument;

static bool read_list_value(argument *a, const char *text) {
    const char *fault = read_array(&text, true, &a->value);
    if (!fault && text[strspn(text, " \t\r\n")])
        fault = "expected nothing after the last ']'";
    if (fault && !*text)
        return fail("the list of %.*s is not closed; one with spaces needs quotes", a->name_length,
                    a->text);
    return !fault ||
           fail("in the list of %.*s, at '%.20s': %s", a->name_length, a->text, text, fault);
}

static bool read_argument(argument *a, const char *text) {
    *a = (argument){text, .name_length = (int)name_length(text)};
    if (a->name_length == 0 || text[a->name_length] != '=')
        return fail("expected NAME=VALUE, not '%s'; a formula with spaces needs quotes", text);
    text += a->name_length + 1;
    if (*text == '[')
        return read_list_value(a, text);
    double number;
    const char *wanted = read_number(text, &number);
    if (wanted)
        return fail("%.*s must be %s, not '%s'", a->name_length, a->text, wanted, text);
    return append(&a->value.numbers, &number, sizeof number);
}

static wgt_var leaf_of(wgt_tape *tape, const argument *a) {
    const wgt_position before = wgt_mark(tape);
    const wgt_var x =
        wgt_tensor(tape, WGT_FLOAT64, a->value.shape, a->value.numbers.data, WGT_VARIABLE);
    if (!a->is_labels)
        return x;
    int64_t *labels = calloc(wgt_size(x), sizeof *labels);
    if (!labels)
        return wgt_fail(tape, WGT_ERROR_MEMORY, "out of memory");
    wgt_read(x, WGT_INDEX, labels, wgt_size(x));
    if (wgt_tape_status(tape) == WGT_OK) /* a rewind would clear the error */
        wgt_rewind(tape, before);
    const wgt_var indices = wgt_tensor(tape, WGT_INDEX, a->value.shape, labels, WGT_DATA);
    free(labels);
    return indices;
}

/* Sets *again if it finds an argument that serves only as labels. */
static bool record(formula *f, wgt_tape *tape, const char *text, argument *arguments, bool *again) {
    names known = {0};
    bool ok = true;
    wgt_tape_reset(tape);
    for (size_t i = 0; ok && i < f->input_count; i++) {
        const argument *a = &arguments[i];
        f->inputs[i] = leaf_of(tape, a);
        ok = find_name(&known, a->text, (size_t)a->name_length)
                 ? fail("%.*s is given a value twice", a->name_length, a->text)
                 : add_name(&known, a->text, (size_t)a->name_length, f->inputs[i]) != NULL;
    }
    ok = ok && parse_formula(tape, text, &known, &f->result);
    for (size_t i = 0; ok && again && i < f->input_count; i++) {
        const named_value *named =
            find_name(&known, arguments[i].text, (size_t)arguments[i].name_length);
        arguments[i].is_labels = named->uses_as_labels > 0 && named->uses_as_labels == named->uses;
        *again = *again || arguments[i].is_labels;
    }
    names_free(&known);
    return ok;
}

static void list_variables(formula *f) {
    for (size_t i = 0; i < f->input_count; i++)
        if (wgt_takes_gradient(f->inputs[i])) {
            f->variables[f->variable_count++] = f->inputs[i];
            f->element_count += wgt_size(f->inputs[i]);
        }
}

/* Labels take no gradient, but only the formula shows which arguments are labels. So a formula that
 * has some is recorded twice. */
bool record_formula(formula *f, wgt_tape *tape, const char *text, char *const *arguments,
                    size_t count) {
    *f = (formula){.inputs = allocate(2 * count, sizeof *f->inputs), .input_count = count};
    argument *all = f->inputs ? allocate(count, sizeof *all) : NULL;
    if (!all)
        return false;
    f->variables = f->inputs + count;
    bool ok = true, again = false;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_argument(&all[i], arguments[i]);
    ok = ok && record(f, tape, text, all, &again) && (!again || record(f, tape, text, all, NULL));
    if (ok)
        list_variables(f);
    for (size_t i = 0; i < count; i++)
        free(all[i].value.numbers.data);
    free(all);
    return ok;
}

void formula_free(formula *f) { free(f->inputs); }
