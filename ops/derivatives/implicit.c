/* Derivatives of an x that is defined by f(x, p) = 0, however it was found. With J = df/dx, the
 * gradient of p is -(J^-T g) df/dp: one linear solve, and one sweep back through f.
 *
 * The node's inputs are the solution and then p, which is all that f takes from the tape. It keeps
 * f as a subgraph, and its rule records that again at the node itself. So the rule can be
 * differentiated in turn. */
#include "core/autodiff/sweep.h"
#include "core/base/options.h"
#include "core/tape/extract.h"
#include "core/tape/replay.h"
#include "ops/control/bounded.h"
#include "ops/derivatives/absent.h"
#include "ops/linalg/conjugate_gradients.h"
#include "ops/linalg/matrices.h"

typedef struct equation {
    wgi_subgraph f;
    uint32_t residual; /* a node of f */
    bool is_definite, is_for_root;
    wgt_cg_options solver; /* without a guess */
} equation;

static wgt_var solve_definite(const wgi_operator *a, wgt_var b, const wgt_cg_options *options);

/* ---- The rule ---- */

/* f at one point. Its inputs are copies, so that a gradient with respect to one holds the others
 * constant, even if they were computed from it. */
typedef struct point {
    wgt_var *values, residual;
} point;

static bool is_wanted(const wgi_node_info *info, size_t k, size_t which) {
    const wgi_node *input = wgi_node_at(info->y.tape, info->in[k]);
    const bool all = !(wgi_node_at(info->y.tape, info->in[which])->flags & WGI_TAKES_GRADIENT);
    return all ? wgi_is_float(wgi_layout_of(input)->type) : input->flags & WGI_TAKES_GRADIENT;
}

static bool record_point(const wgi_node_info *info, size_t which, point *at) {
    const equation *of = *(const equation *const *)info->attr;
    wgt_tape *tape = info->y.tape;
    at->values = wgi_new_list(tape, of->f.count);
    if (!at->values)
        return false;
    at->values[0] = wgt_copy(info->y);
    for (size_t k = 1; k < info->count; k++)
        at->values[k] =
            is_wanted(info, k, which) ? wgt_copy(wgi_input(info, k)) : wgi_input(info, k);
    wgi_replay_subgraph(&of->f, NULL, tape, at->values);
    at->residual = at->values[of->residual];
    return wgi_ok(tape);
}

/* J^T v */
static wgt_var apply_transposed(void *user, wgt_tape *tape, const wgt_var *v) {
    const point *at = user;
    wgt_var product = wgi_failed(tape);
    wgi_record_gradients(&(wgi_derivatives){&at->residual, v, 1, at->values, .count = 1}, &product);
    return product;
}

/* NOLINTBEGIN(misc-no-recursion): only through the rule of the next order */
static wgt_var solve_transposed(const equation *of, point *at, wgt_var g) {
    if (of->is_definite)
        return solve_definite(&(wgi_operator){apply_transposed, at, of->is_for_root}, g,
                              &of->solver);
    const wgt_var transposed = wgt_transpose(wgt_jacobian(at->residual, at->values, 1));
    const wgt_var flat = wgt_reshape(g, WGT_SHAPE((int64_t)wgt_size(g)));
    return wgt_reshape(wgi_solve_for_root(transposed, flat), wgt_shape_of(g));
}

/* One sweep gives the terms of all the inputs that take a gradient or, if `which` takes none, of
 * all the floats. */
static void find_terms(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_tape *tape = g.tape;
    point at;
    wgt_var *xs = wgi_new_list(tape, info->count), *found = wgi_new_list(tape, info->count);
    info->terms = wgi_new_list(tape, info->count);
    if (!info->terms || !record_point(info, which, &at))
        return;
    info->memo = wgi_neg_gradient(solve_transposed(*(const equation *const *)info->attr, &at, g));
    if (info->before_pole)
        info->memo = wgi_absent_unless(info->memo, wgi_any_present(g, WGT_ALL_AXES));
    wgi_derivatives sweep = {&at.residual, &info->memo, 1, xs, .before_pole = info->before_pole};
    for (size_t k = 1; k < info->count; k++)
        if (is_wanted(info, k, which))
            xs[sweep.count++] = at.values[k];
    wgi_record_gradients(&sweep, found);
    for (size_t k = 1; k < info->count; k++)
        if (is_wanted(info, k, which))
            info->terms[k] = *found++;
}

static wgt_var implicit_rule(wgi_node_info *info, size_t which, wgt_var g) {
    if (!info->terms || !info->terms[which].tape)
        find_terms(info, which, g);
    return wgi_ok(g.tape) ? info->terms[which] : wgi_failed(g.tape);
}

static const wgi_op root_op = {"root", WGI_KERNEL_copy, implicit_rule, .detached = WGI_INPUT(0)};
static const wgi_op linear_op = {"conjugate_gradients", WGI_KERNEL_copy, implicit_rule,
                                 .detached = WGI_INPUT(0)};

/* ---- The node ---- */

/* x, as the solution of f(x) = b, or of f(x) = 0 if b is NULL. */
static wgt_var as_solution(const wgi_op *op, const wgi_operator *f, const wgt_var *b, wgt_var x,
                           equation how) {
    wgt_tape *tape = x.tape;
    equation *kept = wgi_new_zeros(tape, sizeof *kept);
    if (!kept)
        return wgi_failed(tape);
    const wgi_opening opening = wgi_open_subgraph(tape);
    const wgt_var argument = wgi_add_placeholder(x, false, WGI_TAKES_GRADIENT);
    const wgt_var value = wgi_apply(f, argument), residual = b ? wgt_sub(value, *b) : value;
    const wgi_subgraph_ends ends = {op->name, &argument, &residual, 1, 1, 1, .drops_guards = true};
    wgi_closed_subgraph closed;
    if (!wgi_close_subgraph(&opening, &ends, &closed))
        return wgi_failed(tape);
    *kept = how, kept->is_for_root = f->is_for_root, kept->f = closed.graph,
    kept->residual = closed.outputs[0];
    closed.inputs[0] = x;
    const wgi_tensor layout = wgi_value(x);
    const size_t count = closed.graph.input_count;
    const wgi_node_spec spec = {op,
                                closed.inputs,
                                count,
                                layout.type,
                                layout.shape,
                                (const void *)&kept,
                                .attr_size = sizeof(void *)};
    return wgi_as_one_op(op->name, closed.inputs + 1, count - 1, wgi_record(&spec));
}

static wgt_var solve_definite(const wgi_operator *a, wgt_var b, const wgt_cg_options *options) {
    equation how = {.is_definite = true, .solver = *options};
    how.solver.guess = NULL;
    return as_solution(&linear_op, a, &b, wgi_iterate(a, b, options), how);
}
/* NOLINTEND(misc-no-recursion) */

/* ---- The calls ---- */

static bool check_call(const wgi_operator *f, wgt_var *x, void *known, size_t size,
                       const void *given) {
    if (!wgi_check_floats(wgi_call_of(f), x, 1))
        return false;
    if (wgi_read_sized(known, size, given, &x->tape->error))
        wgi_halt(x->tape);
    else if (!f->f)
        wgt_fail(x->tape, WGT_ERROR_ARGUMENT, "%s: the function is NULL", wgi_call_of(f));
    return wgi_ok(x->tape);
}

/* The least that x can be off, as a share of 1 + |x|, whatever the scale of f. Newton's correction
 * d has J d = f. So for any u, u . f = (J^T u) . d, which is at most the sum of |J^T u| (1 + |x|)
 * times that share. Here u is f itself, scaled to 1. */
static wgt_var distance_from_root(const wgi_operator *f, wgt_var solution) {
    wgt_var x = wgt_copy(wgt_stop_gradient(solution));
    point at = {&x, wgi_apply(f, x)};
    const wgt_var sizes = wgt_abs(at.residual);
    const wgt_var largest = (wgt_size(sizes) ? wgt_max_over : wgt_sum)(sizes, WGT_ALL_AXES);
    const wgt_var u = wgt_div(wgt_stop_gradient(at.residual), wgi_as_divisor(largest));
    const wgt_var slopes = wgi_ok(x.tape) ? wgt_abs(apply_transposed(&at, x.tape, &u)) : u;
    const wgt_var reach = wgt_sum(wgt_add(slopes, wgt_mul(slopes, wgt_abs(x))), WGT_ALL_AXES);
    const wgt_var share =
        wgt_div(wgt_sum(wgt_mul(u, at.residual), WGT_ALL_AXES), wgi_as_divisor(reach));
    /* An infinite slope tells nothing, and the difference turns it into NaN. */
    return wgi_when(wgt_add(share, wgt_sub(reach, reach)), largest);
}

wgt_var wgt_root(wgt_function f, void *user, wgt_var solution, const wgt_root_options *options) {
    const wgi_operator function = {f, user, .is_for_root = true};
    wgt_root_options known;
    if (!check_call(&function, &solution, &known, sizeof known, options))
        return wgi_failed(solution.tape);
    if (!(known.tolerance >= 0))
        return wgt_fail(solution.tape, WGT_ERROR_ARGUMENT, "root: the tolerance must be 0 or more");
    const double usual = wgt_type_of(solution) == WGT_FLOAT32 ? 1e-3 : 1e-6;
    const wgt_var bound =
        wgt_constant(solution.tape, known.tolerance > 0 ? known.tolerance : usual);
    return as_solution(
        &root_op, &function, NULL,
        wgi_bounded(WGI_OF_ROOT, solution, distance_from_root(&function, solution), bound),
        (equation){.is_definite = known.positive_definite != 0});
}

static bool check_solver(wgt_var b, const wgt_cg_options *options, wgt_var *guess) {
    wgt_var both[] = {b, options->guess ? *options->guess : b};
    if (!(options->tolerance >= 0 && options->tolerance < 1) || options->max_iterations < 0)
        wgt_fail(b.tape, WGT_ERROR_ARGUMENT,
                 "conjugate_gradients: the tolerance must be from 0 to below 1, and max_iterations "
                 "0 or more");
    if (!wgi_check_operands(linear_op.name, both, 2))
        return false;
    const wgi_tensor wanted = wgi_value(b), given = wgi_value(*guess = both[1]);
    if (wgi_mismatch(&given, &wanted))
        wgt_fail(b.tape, wgi_mismatch(&given, &wanted),
                 "conjugate_gradients: the guess is %s, but b is %s", wgi_tensor_text(&given).text,
                 wgi_tensor_text(&wanted).text);
    return wgi_ok(b.tape);
}

wgt_var wgt_conjugate_gradients(wgt_function apply, void *user, wgt_var b,
                                const wgt_cg_options *options) {
    const wgi_operator a = {apply, user, .is_for_root = false};
    wgt_cg_options known;
    wgt_var guess;
    if (!check_call(&a, &b, &known, sizeof known, options) || !check_solver(b, &known, &guess))
        return wgi_failed(b.tape);
    known.guess = known.guess ? &guess : NULL;
    return solve_definite(&a, b, &known);
}
