/* Each way of saving work is taken where it fits, and gives the numbers of the plain way. */
#include "core/backends/cpu/loop.h"
#include "tests/core/plan/replay.h"
#include "tests/support/edges.h"
#include "tests/support/fast_paths.h"

#include <wengert_models.h>

#define NOISE(seed, ...) noise(tape, type, WGT_SHAPE(__VA_ARGS__), seed)

static const wgi_loop *loop_at(const wgt_plan *plan, size_t step) {
    const wgi_prepared_step *at = &plan->steps[step];
    return at->run == wgi_run_product || at->run == wgi_run_one_tile ? at->work : NULL;
}

/* ---- Skipping zeros ---- */

/* The kernels are called on one block, with b as one panel after another. */
static void assert_sparse_is_dense(const wgi_kernels *kernels, wgt_var a, wgt_var b) {
    const wgi_tensor x = wgi_value(a), y = wgi_value(b);
    const int64_t rows = x.shape.size[0], k = x.shape.size[1], cols = y.shape.size[1];
    const int64_t nr = (int64_t)kernels->nr;
    void *packed = wgi_value(NOISE(0, k, cols + nr)).data;
    kernels->pack(k, cols, &(wgi_matrix){y.data, cols, 1}, NULL, nr, packed);
    const wgi_tensor dense = wgi_value(NOISE(1, rows, cols)),
                     sparse = wgi_value(NOISE(2, rows, cols));
    wgi_product p = {rows,
                     cols,
                     k,
                     {x.data, k, 1},
                     {packed, nr, 1},
                     {dense.data, cols, 1},
                     nr * k,
                     .clears_zeros = true,
                     .ahead = &(wgi_prefetcher){0}};
    kernels->microkernel(&p);
    assert_true(kernels->looks_sparse(&p) && kernels->has_finite_b(&p));
    p.c.data = sparse.data;
    kernels->sparse(&p);
    for (int64_t i = 0; i < rows * cols; i++) {
        const double want =
            type == WGT_FLOAT32 ? ((float *)dense.data)[i] : ((double *)dense.data)[i];
        const double got =
            type == WGT_FLOAT32 ? ((float *)sparse.data)[i] : ((double *)sparse.data)[i];
        assert_true(got == want && !signbit(got) == !signbit(want));
    }
}

EDGE(skipping_zeros_changes_no_bit) {
    const wgi_kernels *kernels = tape->cpu->kernels[type];
    for (int64_t k = WGI_LEAST_SPARSE_K; kernels->sparse && k <= (int64_t)kernels->kc; k += 37) {
        const int64_t cols = (int64_t)kernels->sparse_cols + k % 150,
                      rows = 1 + k % WGI_MOST_SPARSE_ROWS;
        const wgt_var a = wgt_relu(NOISE(k, rows, k)), b = NOISE(3, k, cols);
        assert_sparse_is_dense(kernels, a, b);
        const wgi_product full = {rows, cols, k, .a = {wgi_value(NOISE(4, rows, k)).data, k, 1}};
        assert_false(kernels->looks_sparse(&full));
    }
}

EDGE(a_zero_times_an_infinity_is_not_skipped) {
    enum { ROWS = 100, TERMS = 70, COLS = 300 };
    const wgt_var zeros = wgt_full(tape, type, WGT_SHAPE(ROWS, TERMS), 0);
    for (size_t col = 0; col < COLS; col += 23) {
        const wgt_var b = NOISE(col, TERMS, COLS);
        set_element(b, col % TERMS * COLS + col, col % 2 ? INF : NAN);
        const wgt_var c = wgt_matmul(copy_to(tape, type, zeros), b);
        double got[ROWS][COLS];
        wgt_read(c, WGT_FLOAT64, got, (size_t)ROWS * COLS);
        for (size_t i = 0; i < (size_t)ROWS * COLS; i++)
            assert_int_equal(isnan(got[i / COLS][i % COLS]) != 0, i % COLS == col);
    }
}

/* ---- Epilogues ---- */

static wgt_var epilogue(int which, wgt_var c, wgt_var row, wgt_var all) {
    switch (which) {
    case 0:
        return wgt_relu(wgt_add(c, row));
    case 1:
        return wgt_sub(all, wgt_mul(K(0.25), c));
    case 2:
        return wgt_add(all, wgt_mul(c, K(3)));
    default:
        return wgt_sub(c, all); /* which is not a short one */
    }
}

EDGE(short_epilogues_run_in_the_microkernel) {
    for (int which = 0; which < 4; which++)
        for (int64_t rows = 5; rows < 300; rows *= 7) {
            const int64_t k = 40, cols = rows + 100;
            const wgt_var a = copy_to(tape, type, wgt_relu(NOISE(1, rows, k)));
            const wgt_var in[] = {a, NOISE(2, k, cols), NOISE(3, cols), NOISE(4, rows, cols)};
            const wgt_var y = epilogue(which, wgt_matmul(a, in[1]), in[2], in[3]);
            wgt_plan *plan = plan_without(0, in, 4, &y, 1);
            assert_replays(plan, &y);
            assert_int_equal(loop_at(plan, plan->program.step_count - 1)->then != NULL, which < 3);
            wgt_plan_free(plan);
        }
}

EDGE(adam_is_one_op_in_its_gradients_product) {
    for (int decays = 0; decays < 2; decays++) {
        wgt_store *store = wgt_store_new(NULL);
        wgt_nn nn = {sizeof nn, .store = store, .training = true};
        const wgt_var x = NOISE(1, 16, 32);
        const wgt_var y = wgt_nn_linear(&nn, "f", x, 32,
                                        &(wgt_nn_options){sizeof(wgt_nn_options), .no_bias = true});
        const wgt_var loss = wgt_sum(wgt_square(y), ALL);
        const wgt_optimizer adam = {sizeof adam, .method = decays ? WGT_ADAMW : WGT_ADAM,
                                    .weight_decay = decays * 0.1};
        wgt_optimizer_minimize(&adam, store, loss, K(1e-3));
        wgt_plan *plan = plan_without(0, &x, 1, &loss, 1);
        size_t updates = 0;
        for (size_t i = 0; i < plan->program.step_count; i++)
            if (plan->program.steps[i].kind == WGI_PRODUCT &&
                plan->program.steps[i].instruction_count > 10)
                updates++, assert_int_equal(loop_at(plan, i)->op_count, 1);
        assert_int_equal(updates, 1);
        wgt_plan_free(plan);
        wgt_tape_reset(tape);
        wgt_store_free(store);
    }
}

/* ---- Losses ---- */

EDGE(a_cross_entropy_computes_its_slope_too) {
    for (int64_t classes = 3; classes < 200; classes *= 4) {
        const wgt_var in[] = {NOISE(1, 5, classes), INDICES(0, 2, 1, 1, 0)};
        wgt_var out[2] = {wgt_cross_entropy(in[0], in[1], NULL)};
        wgt_gradients(out[0], in, 1, &out[1]);
        wgt_plan *plan = plan_without(0, in, 2, out, 2);
        assert_replays(plan, out);
        size_t idle = 0;
        for (size_t i = 0; i < plan->program.step_count; i += 1 + plan->steps[i].merged)
            idle += plan->program.steps[i].kernel == WGI_KERNEL_softmax && !plan->steps[i].work;
        assert_int_equal(idle, 1);
        wgt_plan_free(plan);
    }
}

/* ---- Gradients of weights ---- */

static void assert_near(wgt_var got, wgt_var want) {
    const double error = wgt_item(wgt_max_over(wgt_abs(wgt_sub(got, want)), ALL));
    assert_true(error <= 8 * FEW_ULPS * wgt_item(wgt_max_over(wgt_abs(want), ALL)));
}

/* The first term of the gradient has a product of its own. */
EDGE(the_terms_of_a_shared_weight_are_joined) {
    enum { STEPS = 9 };
    const wgt_var weight = NOISE(0, 70, 80);
    wgt_var loss = K(0), want = K(0), got, products[2 * STEPS];
    for (int step = 0; step < STEPS; step++) {
        const wgt_var x = wgt_stop_gradient(NOISE(1 + step, 1 + step, 70));
        const wgt_var upstream = wgt_stop_gradient(NOISE(20 + step, 1 + step, 80));
        loss = wgt_add(loss, wgt_sum(wgt_mul(wgt_matmul(x, weight), upstream), ALL));
        want = wgt_add(want, wgt_sum(wgt_mul(wgt_reshape(x, WGT_SHAPE(-1, 70, 1)),
                                             wgt_reshape(upstream, WGT_SHAPE(-1, 1, 80))),
                                     WGT_AXES(0)));
    }
    wgt_gradients(loss, &weight, 1, &got);
    assert_int_equal(nodes_of_kernel(tape, WGI_KERNEL_matmul, products, COUNT(products)),
                     STEPS + 2);
    assert_near(got, want);
}

EDGE(a_narrow_gradient_is_computed_transposed) {
    const wgt_var x = wgt_stop_gradient(NOISE(1, 50, 64)), weight = NOISE(2, 64, 3);
    const wgt_var upstream = wgt_stop_gradient(NOISE(3, 50, 3));
    wgt_var got, products[4];
    wgt_gradients(wgt_sum(wgt_mul(wgt_matmul(x, weight), upstream), ALL), &weight, 1, &got);
    assert_int_equal(nodes_of_kernel(tape, WGI_KERNEL_matmul, products, COUNT(products)), 2);
    assert_int_equal(wgi_value(products[1]).shape.size[1], 64);
    assert_near(got, wgt_matmul(wgt_transpose(x), upstream));
}

/* Slices that leave no gap are put side by side, and any others are added up. */
EDGE(gradients_of_slices_meet_in_any_order) {
    static const int64_t cuts[][6] = {{0, 1, 1, 3, 3, 4}, {3, 4, 1, 3, 0, 1}, {1, 3, 0, 1, 3, 4},
                                      {0, 1, 2, 3, 3, 4}, {0, 2, 1, 3, 3, 4}, {0, 1, 1, 2, 2, 3}};
    for (size_t i = 0; i < COUNT(cuts); i++) {
        const wgt_var x = NOISE(i, 1, 4);
        wgt_var loss = K(0), got;
        double want[4] = {0};
        for (int piece = 0; piece < 3; piece++) {
            const int64_t *cut = &cuts[i][2 * piece];
            loss = wgt_add(loss,
                           wgt_sum(wgt_scale(wgt_slice(x, 1, cut[0], cut[1], 1), 1 << piece), ALL));
            for (int64_t at = cut[0]; at < cut[1]; at++)
                want[at] += 1 << piece;
        }
        wgt_gradients(loss, &x, 1, &got);
        assert_values(got, 0, want[0], want[1], want[2], want[3]);
    }
}

enum { WEIGHTS = 8 };

static void add_each_weight(void *user, wgt_scan_step *step) {
    const wgt_var *w = user;
    for (int i = 0; i < WEIGHTS; i++)
        step->state[i] = wgt_add(step->state[i], w[i]);
}

EDGE(the_short_loops_of_a_body_are_one_step) {
    wgt_var w[WEIGHTS], sums[WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++)
        sums[i] = w[i] = NOISE(i, 5);
    wgt_scan(tape, add_each_weight, w, 3, sums, WEIGHTS, NULL);
    wgt_plan *plan = wgt_compile(tape, w, WEIGHTS, sums, WEIGHTS, NULL);
    assert_ok(tape);
    assert_int_equal(plan->bodies[0]->program.step_count, 1);
    bind_leaves(plan, w);
    run_plan(plan);
    for (int i = 0; i < WEIGHTS; i++)
        assert_output(plan, i, wgt_add(wgt_add(wgt_add(w[i], w[i]), w[i]), w[i]), "a sum");
    wgt_plan_free(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EDGE_TEST(skipping_zeros_changes_no_bit),
        EDGE_TEST(a_zero_times_an_infinity_is_not_skipped),
        EDGE_TEST(short_epilogues_run_in_the_microkernel),
        EDGE_TEST(adam_is_one_op_in_its_gradients_product),
        EDGE_TEST(a_cross_entropy_computes_its_slope_too),
        EDGE_TEST(the_terms_of_a_shared_weight_are_joined),
        EDGE_TEST(a_narrow_gradient_is_computed_transposed),
        EDGE_TEST(gradients_of_slices_meet_in_any_order),
        EDGE_TEST(the_short_loops_of_a_body_are_one_step),
    };
    return RUN_EVERYWHERE(tests);
}
