/* Dense Jacobians and Hessians, and the sweeps that sparse ones use too. */
#include "ops/derivatives/jacobians.h"

#include "core/autodiff/absent.h"
#include "ops/control/vmap.h"
#include "ops/derivatives/derivatives.h"

bool wgi_check_jacobian(const char *call, wgi_jacobian *of, bool is_hessian) {
    if (!wgi_check_derivative(call, &of->y, of->xs, of->count, NULL) ||
        !wgi_check_root(call, of->y, is_hessian ? WGI_NONE : of->y))
        return false;
    of->type = wgi_value(of->count ? of->xs[0] : of->y).type;
    for (size_t i = 0; i < of->count; i++) {
        const wgt_type type = wgi_value(of->xs[i]).type;
        of->cols += wgt_size(of->xs[i]);
        if (type != of->type)
            wgt_fail(of->y.tape, WGT_ERROR_TYPE, "%s: xs[0] has type %s, but xs[%zu] has %s", call,
                     wgi_type_name(of->type), i, wgi_type_name(type));
    }
    return wgi_ok(of->y.tape);
}

bool wgi_take_gradient(wgi_jacobian *of) {
    wgt_var one, *gradients = wgi_gradients_under(1, of->y, of->xs, of->count, &one);
    of->y = wgi_flatten(of->y.tape, gradients, of->count, of->type);
    return wgi_ok(of->y.tape);
}

/* Tries to allocate the whole matrix first. It may be built in parts, so one that is too large
 * would otherwise fail only after filling the memory. */
static bool has_room_for(const char *call, wgt_tape *tape, wgt_type type, size_t rows,
                         size_t cols) {
    const wgt_shape shape = WGT_SHAPE((int64_t)rows, (int64_t)cols);
    const size_t position = tape->values.position;
    if (wgi_check_shape(call, &shape, &tape->error))
        wgi_halt(tape);
    else if (!wgi_arena_take(&tape->values, rows * cols * wgi_width(type)))
        wgt_fail(tape, WGT_ERROR_MEMORY, "%s: out of memory for %s", call,
                 wgi_shape_text(&shape).text);
    wgi_arena_back_to(&tape->values, position);
    return wgi_ok(tape);
}

typedef struct jacobian_rows {
    wgt_var y, groups; /* the second has the group of each element of the first */
    wgi_derivatives sweep;
    wgt_type type;
} jacobian_rows;

/* The gradient for an upstream that is 1 in group i, and absent elsewhere. */
static void record_row(void *user, wgt_tape *tape, const wgt_var *i, wgt_var *row) {
    const jacobian_rows *of = user;
    const wgt_var one = wgi_converted(wgt_equal(of->groups, *i), wgt_type_of(of->y));
    const wgt_var unit = wgi_absent_at_zero(one, one);
    wgt_var *gradients = wgi_new_list(tape, of->sweep.count);
    wgi_derivatives sweep = of->sweep;
    sweep.ys = &of->y, sweep.upstreams = &unit, sweep.roots = 1;
    if (gradients)
        wgi_record_gradients(&sweep, gradients);
    *row = wgi_flatten(tape, gradients, sweep.count, of->type);
}

static wgt_var row_by_row(jacobian_rows *of, int64_t count) {
    wgt_tape *tape = of->y.tape;
    wgt_var *rows = wgi_new_list(tape, (size_t)count);
    for (int64_t i = 0; i < count && wgi_ok(tape); i++)
        record_row(of, tape, (wgt_var[]){wgt_constant(tape, (double)i)}, &rows[i]);
    return wgi_ok(tape) ? wgt_stack(rows, (size_t)count, 0) : wgi_failed(tape);
}

/* One sweep on the batch of all the groups. A few are faster one by one, since scalars then stay
 * scalars. Checkpoints and check_finite need values at once, and so may the rule of a custom op. */
static wgt_var sweep_groups(jacobian_rows of, int64_t count) {
    enum { FEW_ROWS = 8 };
    wgt_tape *tape = of.y.tape;
    of.groups = wgt_reshape(of.groups, wgt_shape_of(of.y));
    if (!wgi_ok(tape))
        return wgi_failed(tape);
    if (count > FEW_ROWS && !tape->checkpoints.any && !tape->check_finite) {
        const wgt_position start = wgt_mark(tape);
        const wgt_var rows = wgi_tabulate(tape, record_row, &of, count);
        if (wgt_tape_status(tape) != WGT_ERROR_UNSUPPORTED &&
            wgt_tape_status(tape) != WGT_ERROR_SHAPE)
            return rows;
        wgt_rewind(tape, start);
    }
    return row_by_row(&of, count);
}

wgt_var wgi_sums_of_rows(const wgi_jacobian *of, wgt_var groups, int64_t count) {
    if (!count || !of->cols)
        return wgt_full(of->y.tape, of->type, WGT_SHAPE(count, (int64_t)of->cols), 0);
    const wgi_derivatives sweep = {.xs = of->xs, .count = of->count};
    return sweep_groups((jacobian_rows){of->y, groups, sweep, of->type}, count);
}

/* J^T is the Jacobian of u^T J with respect to u. */
wgt_var wgi_sums_of_columns(const wgi_jacobian *of, wgt_var groups, int64_t count) {
    if (!count || !wgt_size(of->y))
        return wgt_full(of->y.tape, of->type, WGT_SHAPE(count, (int64_t)wgt_size(of->y)), 0);
    wgt_var u, *vjps = wgi_gradients_under(WGI_ABSENT, of->y, of->xs, of->count, &u);
    const wgt_var flat = wgi_flatten(of->y.tape, vjps, of->count, of->type);
    const wgi_derivatives by_u = {
        .xs = &u, .count = 1, .moving = of->xs, .moving_count = of->count};
    return sweep_groups((jacobian_rows){flat, groups, by_u, of->type}, count);
}

/* ---- Dense matrices ---- */

static wgt_var by_rows(const wgi_jacobian *of) {
    const int64_t rows = (int64_t)wgt_size(of->y);
    return wgi_for_caller(wgi_sums_of_rows(of, wgt_arange(of->y.tape, WGT_FLOAT64, rows), rows));
}

static wgt_var by_columns(const wgi_jacobian *of) {
    const int64_t cols = (int64_t)of->cols;
    const wgt_var each = wgt_arange(of->y.tape, WGT_FLOAT64, cols);
    return wgt_transpose(wgi_for_caller(wgi_sums_of_columns(of, each, cols)));
}

wgt_var wgt_jacobian(wgt_var y, const wgt_var *xs, size_t count) {
    wgi_jacobian of = {y, xs, .count = count};
    if (!wgi_check_jacobian("jacobian", &of, false) ||
        !has_room_for("jacobian", y.tape, of.type, wgt_size(of.y), of.cols))
        return wgi_failed(y.tape);
    const uint32_t first = y.tape->count;
    if (2 * of.cols < wgt_size(of.y)) {
        const wgt_position start = wgt_mark(y.tape);
        const wgt_var jacobian = by_columns(&of);
        /* A custom op with only a `backward` callback cannot be differentiated twice, so it needs
         * by_rows. */
        if (wgt_tape_status(y.tape) != WGT_ERROR_UNSUPPORTED)
            return wgi_as_derivative("jacobian", of.y, xs, count, first, jacobian);
        wgt_rewind(y.tape, start);
    }
    return wgi_as_derivative("jacobian", of.y, xs, count, first, by_rows(&of));
}

wgt_var wgt_hessian(wgt_var y, const wgt_var *xs, size_t count) {
    wgi_jacobian of = {y, xs, .count = count};
    if (!wgi_check_jacobian("hessian", &of, true) ||
        !has_room_for("hessian", y.tape, of.type, of.cols, of.cols))
        return wgi_failed(y.tape);
    const uint32_t first = y.tape->count;
    y = of.y;
    return wgi_take_gradient(&of) ? wgi_as_derivative("hessian", y, xs, count, first, by_rows(&of))
                                  : wgi_failed(y.tape);
}
