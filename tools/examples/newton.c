/* Newton's method with an exact Hessian, on Rosenbrock's valley in four dimensions.
 *
 * Each step solves (H + damping I) step = gradient by a Cholesky factor. Far from the minimum H
 * need not be positive definite, and the factoring fails; a rewind clears that error, and the step
 * is tried again with more damping. Near the minimum the correct digits double with each step. */
#include <stdio.h>
#include <wengert.h>

enum { N = 4 };

/* sum(100 (x[i + 1] - x[i]^2)^2 + (1 - x[i])^2), which is least at (1, ..., 1). */
static wgt_var rosenbrock(wgt_tape *tape, wgt_var x) {
    wgt_var head = wgt_slice(x, 0, 0, N - 1, 1), tail = wgt_slice(x, 0, 1, N, 1);
    wgt_var wall = wgt_scale(wgt_square(wgt_sub(tail, wgt_square(head))), 100);
    wgt_var floor = wgt_square(wgt_sub(wgt_constant(tape, 1), head));
    return wgt_sum(wgt_add(wall, floor), WGT_ALL_AXES);
}

static wgt_var damped_step(wgt_tape *tape, wgt_var hessian, wgt_var gradient, double damping) {
    wgt_var extra = wgt_scale(wgt_eye(tape, WGT_FLOAT64, N), damping);
    wgt_var factor = wgt_cholesky(wgt_add(hessian, extra));
    wgt_var half_way = wgt_solve_triangular(factor, gradient, WGT_LOWER);
    return wgt_solve_triangular(wgt_transpose(factor), half_way, WGT_UPPER);
}

/* x moved by the least damped step that leads downhill. */
static wgt_var downhill(wgt_tape *tape, wgt_var x, wgt_var f, wgt_var gradient) {
    wgt_var hessian = wgt_hessian(f, &x, 1);
    wgt_position before_trials = wgt_mark(tape);
    for (int64_t damping = 0; damping < 1000000000000; damping = 4 * damping + 1) {
        wgt_var moved = wgt_sub(x, damped_step(tape, hessian, gradient, (double)damping));
        if (wgt_item(rosenbrock(tape, moved)) < wgt_item(f)) /* false for a failed value, a NaN */
            return moved;
        wgt_rewind(tape, before_trials);
    }
    return wgt_fail(tape, WGT_ERROR_VALUE, "no step leads downhill");
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    double point[N] = {0, 1, 2, 3};
    for (int step = 0; wgt_tape_status(tape) == WGT_OK; step++) {
        wgt_tape_reset(tape);
        wgt_var x = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(N), point, WGT_VARIABLE);
        wgt_var f = rosenbrock(tape, x), gradient;
        wgt_gradients(f, &x, 1, &gradient);
        double steepness = wgt_item(wgt_norm(gradient, WGT_ALL_AXES));
        printf("step %2d  f %.3e  |gradient| %.3e\n", step, wgt_item(f), steepness);
        if (steepness < 1e-10)
            break;
        wgt_read(downhill(tape, x, f, gradient), WGT_FLOAT64, point, N);
    }

    wgt_status status = wgt_tape_status(tape);
    if (status == WGT_OK)
        printf("minimum: %.10f %.10f %.10f %.10f\n", point[0], point[1], point[2], point[3]);
    else
        fprintf(stderr, "%s\n", wgt_tape_error(tape));
    wgt_tape_free(tape);
    return status != WGT_OK;
}
