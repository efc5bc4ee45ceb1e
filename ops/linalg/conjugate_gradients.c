/* Conjugate gradients as one loop, which a plan replays for as many steps as each run needs. */
#include "ops/linalg/conjugate_gradients.h"

#include "ops/control/bounded.h"
#include "ops/control/nesting.h"
#include "ops/control/scan.h"

#include <math.h>

wgt_var wgi_apply(const wgi_operator *a, wgt_var x) {
    const char *call = wgi_call_of(a);
    if (!wgi_can_nest(x.tape, call))
        return wgi_failed(x.tape);
    wgi_enter_function(x.tape);
    wgt_var both[] = {x, a->f(a->user, x.tape, &x)};
    wgi_leave_function(x.tape);
    if (!wgi_check_operands(call, both, 2))
        return wgi_failed(x.tape);
    const wgi_tensor given = wgi_value(x), result = wgi_value(both[1]);
    if (wgi_mismatch(&result, &given))
        return wgt_fail(x.tape, wgi_mismatch(&result, &given),
                        "%s: the function is given %s, and must return the same, not %s", call,
                        wgi_tensor_text(&given).text, wgi_tensor_text(&result).text);
    return both[1];
}

enum { SOLUTION, RESIDUAL, DIRECTION, SQUARES, STATES };

typedef struct iteration {
    const wgi_operator *a;
    wgt_var goal; /* for the residual's sum of squares */
} iteration;

static wgt_var dot(wgt_var a, wgt_var b) { return wgt_sum(wgt_mul(a, b), WGT_ALL_AXES); }

/* A residual of 0 would give 0 / 0, and gives a step of 0. A NaN stops the loop too. */
static void take_step(void *user, wgt_scan_step *step) {
    const iteration *job = user;
    wgt_var *s = step->state;
    const wgt_var squares = s[SQUARES], zero = wgi_number_like(squares, 0),
                  is_solved = wgt_equal(squares, zero), applied = wgi_apply(job->a, s[DIRECTION]);
    const wgt_var length = wgt_div(squares, wgt_add(dot(s[DIRECTION], applied), is_solved));
    s[SOLUTION] = wgt_add(s[SOLUTION], wgt_mul(length, s[DIRECTION]));
    s[RESIDUAL] = wgt_sub(s[RESIDUAL], wgt_mul(length, applied));
    s[SQUARES] = dot(s[RESIDUAL], s[RESIDUAL]);
    const wgt_var kept = wgt_div(s[SQUARES], wgt_add(squares, is_solved));
    s[DIRECTION] = wgt_add(s[RESIDUAL], wgt_mul(kept, s[DIRECTION]));
    step->stop = wgt_equal(wgt_greater(s[SQUARES], job->goal), zero);
}

/* It solves for b / |b|, so that no sum of squares leaves the range. The residual that the loop
 * carries drifts from the true one by rounding, or by far more if `a` is not linear. So the true
 * one is checked too, against the square root of the tolerance. */
wgt_var wgi_iterate(const wgi_operator *a, wgt_var b, const wgt_cg_options *options) {
    const wgt_type type = wgt_type_of(b);
    const double tolerance = options->tolerance > 0 ? options->tolerance
                             : type == WGT_FLOAT32  ? 1e-6
                                                    : 1e-12;
    const int64_t most =
        options->max_iterations ? options->max_iterations : 10 * (int64_t)wgt_size(b) + 10;
    const wgt_var norm = wgt_norm(b, WGT_ALL_AXES), scale = wgi_as_divisor(norm);
    b = wgt_div(b, scale);
    wgt_var s[STATES] = {wgt_full(b.tape, type, wgt_shape_of(b), 0), b};
    if (options->guess) {
        s[SOLUTION] = wgt_div(wgt_mul(*options->guess, wgt_sign(norm)), scale);
        s[RESIDUAL] = wgt_sub(b, wgi_apply(a, s[SOLUTION]));
    }
    s[DIRECTION] = s[RESIDUAL], s[SQUARES] = dot(s[RESIDUAL], s[RESIDUAL]);
    iteration job = {a, wgi_number_like(b, tolerance * tolerance)};
    const wgi_scan how = {.states = STATES,
                          .length = most < WGI_MOST_STEPS ? most : WGI_MOST_STEPS,
                          .checks_finite = b.tape->check_finite};
    wgi_run_loop(b.tape, &(wgi_loop_call){take_step, &job, how, .state = s});
    const wgt_var residual = wgt_norm(wgt_sub(b, wgi_apply(a, s[SOLUTION])), WGT_ALL_AXES);
    const wgt_var loose = wgi_number_like(b, sqrt(tolerance)),
                  strict = wgi_number_like(b, tolerance);
    const wgt_var bound = wgt_where(wgt_less_equal(s[SQUARES], job.goal), loose, strict);
    return wgi_bounded(a->is_for_root ? WGI_OF_ROOT_SOLVE : WGI_OF_CONJUGATE_GRADIENTS,
                       wgt_mul(s[SOLUTION], scale), residual, bound);
}
