/* Recursive descent that records as it goes. From the loosest binding to the tightest:
 *
 *     formula    = {name "=" expression ";"} [name "="] expression [";"]
 *     expression = sum [comparison sum]
 *     sum        = product {("+" | "-") product}
 *     product    = signed {("*" | "/" | "@") signed}
 *     signed     = ("-" | "+") signed | indexed [("^" | "**") signed]
 *     indexed    = atom {".T" | "[" index {"," index} "]"}
 *     atom       = number | name | name "(" arguments ")" | "(" expression ")" | "[" elements "]"
 *
 * The first mistake sticks, as on a tape, and moves the parser to the end of the text. */
#include "tools/command/formulas/parser.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/formulas/arrays.h"
#include "tools/command/formulas/caret.h"
#include "tools/command/formulas/functions.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

enum { MAX_DEPTH = 200, MAX_ARGUMENTS = 3, LONGEST_PART_NAME = 59 };

/* clang-format off */
static const operation comparisons[] = {
    {"<=", .binary = wgt_less_equal},    {"<", .binary = wgt_less},
    {">=", .binary = wgt_greater_equal}, {">", .binary = wgt_greater},
    {"==", .binary = wgt_equal},         {"!=", .binary = wgt_not_equal}, {0},
};
static const operation sums[]     = {{"+", .binary = wgt_add}, {"-", .binary = wgt_sub}, {0}};
static const operation products[] = {{"*", .binary = wgt_mul}, {"/", .binary = wgt_div},
                                     {"@", .binary = wgt_matmul}, {0}};
/* clang-format on */

typedef struct parser {
    wgt_tape *tape;
    const char *text, *next;
    names *known;
    int depth;
    bool failed;
} parser;

/* ---- Mistakes ---------------------------------------------------------------------------- */

/* After an error that has been reported. */
static wgt_var abandon(parser *p) {
    p->failed = true;
    p->next += strlen(p->next);
    return wgt_fail(p->tape, WGT_ERROR_ARGUMENT, "the formula has a mistake");
}

__attribute__((format(printf, 3, 4))) static wgt_var mistake(parser *p, const char *at,
                                                             const char *format, ...) {
    if (!p->failed) {
        char message[512];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        fail("%s", message);
        point_at(p->text, at);
    }
    return abandon(p);
}

/* An op's own error, such as shapes that do not fit, is a mistake in the formula. */
static wgt_var checked(parser *p, const char *at, wgt_var result) {
    return wgt_tape_status(p->tape) == WGT_OK ? result
                                              : mistake(p, at, "%s", wgt_tape_error(p->tape));
}

/* ---- Tokens ------------------------------------------------------------------------------ */

static void advance(parser *p, size_t length) {
    p->next += length;
    p->next += strspn(p->next, " \t\r\n");
}

static bool accept(parser *p, const char *token) {
    bool found = strncmp(p->next, token, strlen(token)) == 0;
    if (found)
        advance(p, strlen(token));
    return found;
}

static const operation *accept_operator(parser *p, const operation *operators) {
    for (const operation *op = operators; op->name; op++)
        if (accept(p, op->name))
            return op;
    return NULL;
}

/* The length of the name in "name =", or 0 if something else comes next. */
static size_t assigned_name_length(const parser *p) {
    const size_t length = name_length(p->next);
    const char *after = p->next + length + strspn(p->next + length, " \t\r\n");
    return after[0] == '=' && after[1] != '=' ? length : 0;
}

static int parse_integer(parser *p, const char *what) {
    char *end;
    const long number = strtol(p->next, &end, 10);
    if (end == p->next || *end == '.' || number < -1000000000 || number > 1000000000)
        mistake(p, p->next, "expected %s, as a whole number", what);
    else
        advance(p, (size_t)(end - p->next));
    return (int)number;
}

/* ---- Calls ------------------------------------------------------------------------------- */

static wgt_var parse_expression(parser *p);

static bool are_whole(wgt_var x) {
    const wgt_position before = wgt_mark(x.tape);
    const wgt_var rounded = wgt_cast(wgt_cast(x, WGT_INDEX), WGT_FLOAT64);
    const bool whole = wgt_item(wgt_sum(wgt_not_equal(x, rounded), WGT_ALL_AXES)) == 0;
    return wgt_rewind(x.tape, before) == WGT_OK && whole;
}

/* Every number in a formula is a float, but labels are indices. A target of the scores' own rank is
 * a distribution. */
static wgt_var as_labels(parser *p, const char *at, wgt_var scores, wgt_var target) {
    if (wgt_type_of(target) == WGT_INDEX || wgt_shape_of(target).rank >= wgt_shape_of(scores).rank)
        return target;
    if (!are_whole(target))
        return mistake(p, at, "labels are the numbers of classes, and must be whole");
    const char *name = wgt_node_name(target);
    named_value *named = find_name(p->known, name, strlen(name));
    if (named)
        named->uses_as_labels++;
    return wgt_cast(target, WGT_INDEX);
}

/* After the first argument: ", 0", ", axis=0" or nothing. */
static bool accept_axis(parser *p, const operation *f, int *axis) {
    const char *start = p->next;
    if (!(f->reduction || f->along) || !accept(p, ","))
        return false;
    const bool is_named =
        assigned_name_length(p) == strlen("axis") && accept(p, "axis") && accept(p, "=");
    if (f->names_its_axis && !is_named) {
        if (!f->binary)
            mistake(p, p->next, "%s takes only an axis here, as in %s(x, axis=0)", f->name,
                    f->name);
        p->next = p->failed ? p->next : start;
        return false;
    }
    *axis = parse_integer(p, "an axis");
    return true;
}

/* From after the opening bracket. */
static wgt_var parse_call(parser *p, const char *name, size_t length) {
    const operation *f = find_function(name, length);
    if (!f)
        return mistake(p, name, "unknown function '%.*s'; 'wengert grad --help' lists them",
                       (int)length, name);
    wgt_var a[MAX_ARGUMENTS] = {parse_expression(p)};
    int wanted = f->unary ? 1 : f->binary ? 2 : 3, count = 1, axis = -1;
    const bool has_axis = accept_axis(p, f, &axis);
    while (!has_axis && accept(p, ",")) /* extra ones are only counted, for the message */
        a[count++ % MAX_ARGUMENTS] = parse_expression(p);
    if (!accept(p, ")"))
        return mistake(p, p->next, has_axis ? "expected ')'" : "expected an operator, ',' or ')'");
    if (f->along)
        return f->along(a[0], axis);
    if (f->reduction && count == 1 && (!f->binary || wgt_shape_of(a[0]).rank))
        return f->reduction(a[0], has_axis ? WGT_AXES(axis) : WGT_ALL_AXES);
    if (count != wanted)
        return mistake(p, name, "%s takes %d argument%s, not %d", f->name, wanted,
                       wanted == 1 ? "" : "s", count);
    if (f->takes_labels)
        a[1] = as_labels(p, name, a[0], a[1]);
    return f->unary    ? f->unary(a[0])
           : f->binary ? f->binary(a[0], a[1])
                       : f->ternary(a[0], a[1], a[2]);
}

/* ---- The grammar ------------------------------------------------------------------------- */

static wgt_var parse_number(parser *p) {
    char *end;
    double number = strtod(p->next, &end);
    if (end == p->next)
        return mistake(p, p->next, "expected digits");
    if (!isfinite(number))
        return mistake(p, p->next, "this number is too large for a float64");
    advance(p, (size_t)(end - p->next));
    return wgt_constant(p->tape, number);
}

static wgt_var parse_name(parser *p) {
    const char *name = p->next;
    size_t length = name_length(name);
    advance(p, length);
    if (accept(p, "("))
        return checked(p, name, parse_call(p, name, length));
    named_value *named = find_name(p->known, name, length);
    if (named) {
        named->uses++;
        return named->value;
    }
    if (length == 2 && strncmp(name, "pi", length) == 0)
        return wgt_constant(p->tape, M_PI);
    if (length == 1 && *name == 'e')
        return wgt_constant(p->tape, M_E);
    if (*p->next == '.')
        return mistake(p, name, "functions have no prefix; write sum(x), and not np.sum(x)");
    if (find_function(name, length))
        return mistake(p, p->next, "expected '(' after the function %.*s", (int)length, name);
    return mistake(p, name, "'%.*s' has no value; give it one, as in %.*s=1", (int)length, name,
                   (int)length, name);
}

/* From after the "[" of a list such as [x, 2 * y]. */
static wgt_var parse_elements(parser *p) {
    bytes elements = {0};
    do {
        const wgt_var element = parse_expression(p);
        if (!append(&elements, &element, sizeof element))
            abandon(p);
    } while (accept(p, ","));
    const wgt_var list =
        accept(p, "]") ? wgt_stack((const wgt_var *)elements.data, elements.size / sizeof list, 0)
                       : mistake(p, p->next, "expected an operator, ',' or ']'");
    free(elements.data);
    return list;
}

/* A list of plain numbers is one constant. */
static wgt_var parse_list(parser *p) {
    const char *start = p->next, *end = start;
    array plain = {0};
    const bool is_plain = !read_array(&end, false, &plain);
    advance(p, is_plain ? (size_t)(end - start) : 1);
    const wgt_var list =
        is_plain ? wgt_tensor(p->tape, WGT_FLOAT64, plain.shape, plain.numbers.data, WGT_CONSTANT)
                 : parse_elements(p);
    free(plain.numbers.data);
    return checked(p, start, list);
}

static wgt_var parse_atom(parser *p) {
    if (isdigit((unsigned char)*p->next) || *p->next == '.')
        return parse_number(p);
    if (name_length(p->next) > 0)
        return parse_name(p);
    if (*p->next == '[')
        return parse_list(p);
    if (*p->next == '|')
        return mistake(p, p->next, "write norm(x) or abs(x) for |x|");
    if (!accept(p, "("))
        return mistake(p, p->next, "expected a number, a name or '('");
    wgt_var inner = parse_expression(p);
    return accept(p, ")") ? inner : mistake(p, p->next, "expected an operator or ')'");
}

/* A part of a named value is named too, as x[0], since its op does not show the index. */
static wgt_var select_named(wgt_var x, int axis, int index) {
    char name[LONGEST_PART_NAME + 1];
    const wgt_var part = wgt_select(x, axis, index);
    const char *before = wgt_node_name(x);
    const int length =
        snprintf(name, sizeof name, "%s[%.*s%d]", before, 2 * axis, ":,:,:,:,:,:,:,:,", index);
    return *before && length < (int)sizeof name ? wgt_named(part, name) : part;
}

/* A ":" keeps its axis. */
static wgt_var parse_indices(parser *p, wgt_var x) {
    int axis = 0;
    do {
        const char *at = p->next;
        if (axis == wgt_shape_of(x).rank)
            return mistake(p, at, "there are more indices than axes");
        if (accept(p, ":"))
            axis++;
        else
            x = checked(p, at, select_named(x, axis, parse_integer(p, "an index or ':'")));
    } while (accept(p, ","));
    return accept(p, "]") ? x : mistake(p, p->next, "expected ',' or ']'");
}

/* As in NumPy, a vector is its own transpose. */
static wgt_var parse_indexed(parser *p) {
    for (wgt_var x = parse_atom(p);;) {
        if (accept(p, ".T"))
            x = wgt_shape_of(x).rank > 1 ? wgt_transpose(x) : x;
        else if (accept(p, "["))
            x = parse_indices(p, x);
        else if (*p->next == '.' && name_length(p->next + 1))
            return mistake(p, p->next, "write a function as sum(x), and not as x.sum()");
        else
            return x;
    }
}

/* Every recursion of the grammar passes through here, so limiting this depth bounds the stack. */
static wgt_var parse_signed(parser *p) {
    if (p->depth > MAX_DEPTH)
        return mistake(p, p->next, "the formula is nested more than %d deep", MAX_DEPTH);
    p->depth++;
    wgt_var result;
    if (accept(p, "-")) {
        result = wgt_neg(parse_signed(p));
    } else if (accept(p, "+")) {
        result = parse_signed(p);
    } else {
        result = parse_indexed(p);
        const char *at = p->next;
        if (accept(p, "^") || accept(p, "**"))
            result = checked(p, at, wgt_pow(result, parse_signed(p)));
    }
    p->depth--;
    return result;
}

static wgt_var parse_operands(parser *p, const operation *operators, wgt_var (*operand)(parser *)) {
    for (wgt_var result = operand(p);;) {
        const char *at = p->next;
        const operation *op = accept_operator(p, operators);
        if (!op)
            return result;
        result = checked(p, at, op->binary(result, operand(p)));
    }
}

static wgt_var parse_product(parser *p) { return parse_operands(p, products, parse_signed); }

static wgt_var parse_sum(parser *p) { return parse_operands(p, sums, parse_product); }

static wgt_var parse_expression(parser *p) {
    const wgt_var left = parse_sum(p);
    const char *at = p->next;
    const operation *comparison = accept_operator(p, comparisons);
    if (!comparison)
        return left;
    const wgt_var right = parse_sum(p);
    const char *second = p->next;
    if (accept_operator(p, comparisons))
        return mistake(p, second, "comparisons do not chain; multiply them, as in (a<b) * (b<c)");
    return checked(p, at, comparison->binary(left, right));
}

/* "b = a" gets a node of its own, so that a keeps its name. */
static wgt_var parse_step(parser *p) {
    const char *name = p->next;
    const size_t length = assigned_name_length(p);
    if (length && find_name(p->known, name, length))
        return mistake(p, name, "%.*s already has a value; give this step another name",
                       (int)length, name);
    if (!length)
        return parse_expression(p);
    advance(p, length);
    accept(p, "=");
    wgt_var value = parse_expression(p);
    const char *old_name = wgt_node_name(value);
    value = find_name(p->known, old_name, strlen(old_name)) ? wgt_copy(value) : value;
    return add_name(p->known, name, length, value) ? value : abandon(p);
}

bool parse_formula(wgt_tape *tape, const char *text, names *known, wgt_var *result) {
    parser p = {.tape = tape, .text = text, .next = text, .known = known};
    advance(&p, 0);
    const char *step;
    do {
        step = p.next;
        const bool is_named = assigned_name_length(&p);
        *result = parse_step(&p);
        if (*p.next && !accept(&p, ";"))
            mistake(&p, p.next,
                    *p.next == ')' ? "this ')' closes nothing"
                                   : "expected an operator, or ';' between steps");
        if (*p.next && !is_named)
            mistake(&p, step, "only the last step may have no name; write this one as NAME = ...");
    } while (*p.next);
    if (wgt_size(checked(&p, step, *result)) != 1)
        mistake(&p, step, "the result has the shape %s, but must be one number; put it in sum(...)",
                text_of_shape(wgt_shape_of(*result)).text);
    return !p.failed;
}
