/* Jobs for test_shortage.c that use wengert.h alone. */
#include "core/tape/tape.h"
#include "tests/models/shortage.h"

FUNCTION(cubed, wgt_mul(wgt_square(*x), *x))

static wgt_var cubed_twice(void *user, wgt_tape *tape, const wgt_var *x) {
    wgt_var inner = wgt_checkpoint(cubed, user, x, 1);
    return cubed(user, tape, &inner);
}

static double derive_in_every_way(place *p) {
    wgt_var x = wgt_named(data(p, WGT_SHAPE(2)), "x"), s = wgt_scalar(p->tape, 0.5), product;
    wgt_var y = wgt_mul(wgt_checkpoint(cubed_twice, NULL, &x, 1), wgt_mul(wgt_at(x, 1), s));
    wgt_var wide = wgt_mul(wgt_exp(s), wgt_concat((wgt_var[]){x, x}, 2, 0)), loss = total_of(y);
    wgt_hvp(loss, &s, &s, 1, &product);
    const wgt_var results[] = {product, wgt_jvp(y, &x, &x, 1), wgt_hessian(loss, &x, 1),
                               wgt_jacobian(wide, &s, 1), wgt_jacobian(wide, &x, 1)};
    double local[2], sum = 0;
    wgt_local_gradient(y, 0, 1, local, 2);
    wgt_check_gradients(cubed, NULL, &x, 1, 1e-6);
    for (size_t i = 0; i < COUNT(results); i++)
        sum += wgt_item(total_of(results[i]));
    return sum + local[1];
}

static void squash(void *user, wgt_scan_step *step) {
    step->state[0] =
        wgt_tanh(wgt_mul(wgt_add(step->state[0], step->xs[0]), wgt_exp(*(wgt_var *)user)));
    step->stop = wgt_greater(step->state[0], wgt_constant(step->tape, 0.9));
}

static void squash_a_row(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    *ys = wgt_at(*xs, 0);
    wgt_scan(tape, squash, user, 2, ys, 1,
             &(wgt_scan_options){sizeof(wgt_scan_options), xs, 1, .may_run_out = 1});
}

static double loop_over_a_batch(place *p) {
    wgt_var x[] = {data(p, WGT_SCALAR_SHAPE), data(p, WGT_SHAPE(2, 2))}, y, slope;
    wgt_vmap(squash_a_row, x, &x[1], 1, &y, 1);
    wgt_gradients(total_of(y), x, 1, &slope);
    return replayed(slope, x, 2);
}

static double record_many_scalars(place *p) {
    wgt_var x = wgt_scalar(p->tape, 0.5), y = x, slope;
    for (int i = 0; i < 1100; i++)
        y = wgt_add(y, x);
    wgt_backward(y);
    wgt_gradients(wgt_node(p->tape, 9), &x, 1, &slope);
    return wgt_peek(wgt_grad(x)) + replayed(wgt_add(y, slope), &x, 1);
}

/* ---- Loops, equations and sparse derivatives ---- */

static void squash_and_keep(void *user, wgt_scan_step *step) {
    squash(user, step);
    step->ys[0] = step->state[0];
}

static double save_a_loops_memory(place *p) {
    wgt_var rate = data(p, WGT_SCALAR_SHAPE), rows = data(p, WGT_SHAPE(5)), last = rate, all, taken;
    const wgt_scan_options options = {sizeof options, &rows, 1, &all, 1, &taken, 1, 1};
    wgt_scan(p->tape, squash_and_keep, &rate, 5, &last, 1, &options);
    wgt_backward(total_of(all));
    return wgt_item(wgt_grad(rate)) + wgt_item(taken);
}

/* From three samples on, those that stop at different steps take them together. */
static double mask_a_batch_of_loops(place *p) {
    wgt_var rate = data(p, WGT_SCALAR_SHAPE), rows = data(p, WGT_SHAPE(3, 2)), y;
    wgt_vmap(squash_a_row, &rate, &rows, 1, &y, 1);
    wgt_backward(total_of(y));
    return wgt_item(wgt_grad(rate));
}

/* cumsum has no batching rule. */
static void add_up(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    (void)user, (void)tape, *ys = wgt_cumsum(wgt_concat((wgt_var[]){*xs, *xs}, 2, 0), 0);
}

static double take_samples_in_turn(place *p) {
    wgt_var y;
    wgt_vmap(add_up, NULL, (wgt_var[]){data(p, WGT_SHAPE(2, 2))}, 1, &y, 1);
    return wgt_item(total_of(y));
}

/* With this many rows, they are one batch. */
static double find_a_large_jacobian(place *p) {
    const wgt_var x = data(p, WGT_SHAPE(9));
    return wgt_item(total_of(wgt_jacobian(wgt_softmax(x, 0), &x, 1)));
}

/* A full row and a full column take sweeps in both directions, and unions of large sets. */
static double find_sparse_derivatives(place *p) {
    const wgt_var x = data(p, WGT_SHAPE(40));
    wgt_var first = wgt_at(x, 0);
    wgt_scan(p->tape, squash, &first, 40, &first, 1,
             &(wgt_scan_options){sizeof(wgt_scan_options), &x, 1, .may_run_out = 1});
    const wgt_var loss = total_of(wgt_mul(x, wgt_at(x, 0)));
    return wgt_item(total_of(wgt_sparse_hessian(loss, &x, 1, WGT_LOWER_PART).values)) +
           wgt_item(total_of(wgt_sparse_jacobian(first, &x, 1).values));
}

FUNCTION(is_cube_root, wgt_sub(cubed(NULL, tape, x), *(wgt_var *)user))

static double differentiate_a_root(place *p, int64_t is_definite) {
    wgt_var cube = wgt_scalar(p->tape, 8), slope;
    const wgt_root_options options = {sizeof options, .positive_definite = is_definite};
    wgt_gradients(wgt_root(is_cube_root, &cube, wgt_constant(p->tape, 2), &options), &cube, 1,
                  &slope);
    wgt_backward(slope);
    return wgt_item(wgt_grad(cube));
}

static double differentiate_a_root_twice(place *p) { return differentiate_a_root(p, 0); }
static double differentiate_a_definite_root_twice(place *p) { return differentiate_a_root(p, 1); }

/* ---- Ops that take other paths than in the table's small cases ---- */

static double fuse_attention(place *p) {
    const wgt_var x = data(p, WGT_SHAPE(64, 1)), query = wgt_slice(x, 0, 0, 1, 1);
    const wgt_var visible = wgt_slice(wgt_eye(p->tape, WGT_BYTE, 64), 0, 0, 1, 1);
    const wgt_attention_options options = {sizeof options, .visible = &visible};
    const wgt_var y = wgt_attention(query, x, x, &options);
    wgt_var product;
    wgt_hvp(total_of(y), &x, &x, 1, &product);
    return wgt_item(total_of(product));
}

static double convolve_by_winograd(place *p) {
    wgt_var x = wgt_cast(data(p, WGT_SHAPE(1, 12, 12, 16)), WGT_FLOAT32);
    wgt_var weight = data(p, WGT_SHAPE(16, 16, 3, 3));
    const wgt_window window = {sizeof window, .padding = {1, 1}};
    wgt_backward(total_of(wgt_conv2d(x, wgt_cast(weight, WGT_FLOAT32), &window)));
    return wgt_item(total_of(wgt_grad(weight)));
}

static double defer_by_hand(place *p) {
    if (p->tape)
        p->tape->deferral.few_bytes = 0;
    const wgt_var x = data(p, WGT_SHAPE(70));
    wgt_defer_open(p->tape);
    const wgt_var inner = wgt_mul(x, wgt_arange(p->tape, WGT_FLOAT64, 70)), y = total_of(inner);
    wgt_require_finite(inner, "the product");
    wgt_evaluate(&inner, 1);
    wgt_defer_close(p->tape, &y, 1);
    return wgt_item(y);
}

/* ---- Calls on a plan, which keeps their errors ---- */

static wgt_plan *plan_of_a_loop(place *p) {
    wgt_var x[] = {data(p, WGT_SCALAR_SHAPE), data(p, WGT_SHAPE(2))}, y;
    squash_a_row(x, p->tape, &x[1], &y);
    return wgt_compile(p->tape, x, 2, &y, 1,
                       &(wgt_plan_options){sizeof(wgt_plan_options), .budget = 1 << 20});
}

static double finish_with(place *p, wgt_plan *plan, wgt_status status, double result) {
    if (plan && status)
        wgt_fail(p->tape, status, "%s", wgt_plan_error(plan));
    wgt_plan_free(plan);
    return result;
}

static double export_a_plan(place *p) {
    wgt_plan *plan = plan_of_a_loop(p);
    FILE *file = tmpfile();
    const wgt_status status = wgt_plan_export(plan, "loop", file, file, NULL);
    const double size = (double)ftell(file);
    fclose(file);
    return finish_with(p, plan, status, size);
}

/* A machine may have no compiler. */
static double make_a_plan_native(place *p) {
    wgt_plan *plan = plan_of_a_loop(p);
    const wgt_status status = wgt_plan_make_native(plan, NULL);
    return finish_with(p, plan, status == WGT_ERROR_UNSUPPORTED ? WGT_OK : status, status);
}

const named_job op_jobs[] = {
    JOB(derive_in_every_way),
    JOB(loop_over_a_batch),
    JOB(record_many_scalars),
    SLOW_JOB(save_a_loops_memory),
    SLOW_JOB(mask_a_batch_of_loops),
    JOB(take_samples_in_turn),
    JOB(find_a_large_jacobian),
    SLOW_JOB(find_sparse_derivatives),
    JOB(differentiate_a_root_twice),
    SLOW_JOB(differentiate_a_definite_root_twice),
    SLOW_JOB(fuse_attention),
    JOB(convolve_by_winograd),
    JOB(defer_by_hand),
    JOB(export_a_plan),
    SLOW_JOB(make_a_plan_native),
    {0},
};
