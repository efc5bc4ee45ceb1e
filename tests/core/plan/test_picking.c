/* Products read the rows of a gathered batch in the data set, and get the same bits. */
#include "core/backends/cpu/loop.h"
#include "tests/core/plan/replay.h"
#include "tests/support/edges.h"
#include "tests/support/fast_paths.h"

#define NOISE(seed, ...) noise(tape, type, WGT_SHAPE(__VA_ARGS__), seed)

enum { TABLE_ROWS = 150, BATCH = 101 };

static wgt_var some_indices(uint64_t seed) {
    int64_t indices[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        indices[i] = (int64_t)(wgt_random_bits(seed, 1, i) % TABLE_ROWS);
    return wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(BATCH), indices, WGT_DATA);
}

static void use_threads(int threads) {
    wgt_tape *old = tape;
    tape = wgt_tape_new(
        &(wgt_options){sizeof(wgt_options), .kernels = wgt_tape_kernels(old), .threads = threads});
    wgt_tape_free(old);
    pretend_caches(tape, 8 << 10, 384 << 10);
}

static size_t count_picked_factors(const wgt_plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->program.step_count; i += 1 + plan->steps[i].merged) {
        const wgi_loop *loop = plan->steps[i].work;
        if (plan->steps[i].run == wgi_run_product)
            count += (loop->product.picks[0] != NULL) + (loop->product.picks[1] != NULL);
    }
    return count;
}

/* The weight is [inputs, outputs], or else PyTorch's transpose of that. */
static void record_layer(const wgt_var in[3], bool transposed, wgt_var out[2]) {
    const wgt_var weight = transposed ? wgt_transpose(in[2]) : in[2];
    out[0] = wgt_relu(wgt_matmul(wgt_gather(in[0], 0, in[1]), weight));
    wgt_gradients(wgt_sum(wgt_square(out[0]), ALL), &in[2], 1, &out[1]);
}

static void assert_refuses_bad_indices(wgt_plan *plan, wgt_var indices) {
    for (int64_t bad = -1; bad <= TABLE_ROWS; bad += TABLE_ROWS + 1) {
        ((int64_t *)wgi_value(indices).data)[BATCH - 1] = bad;
        assert_int_equal(wgt_plan_run(plan), WGT_ERROR_VALUE);
        assert_non_null(strstr(wgt_plan_error(plan), "gather"));
    }
}

/* Returns the number of factors that are picked. */
static size_t assert_layer_replays(wgt_var table, int64_t cols, bool transposed) {
    const int64_t k = wgi_value(table).shape.size[1];
    wgt_var in[] = {table, some_indices(1), transposed ? NOISE(2, cols, k) : NOISE(2, k, cols)},
            out[2];
    record_layer(in, transposed, out);
    wgt_plan *plan = plan_without(0, in, 3, out, 2);
    assert_replays(plan, out);
    assert_refuses_bad_indices(plan, in[1]);
    in[1] = some_indices(2);
    record_layer(in, transposed, out);
    bind_leaves(plan, in);
    assert_replays(plan, out);
    const size_t picked = count_picked_factors(plan);
    wgt_plan_free(plan);
    return picked;
}

/* The gradient reads the rows transposed, and so can pick them only if it packs them. That takes
 * more than 2 NR columns, which is up to 128. */
EDGE(both_products_of_a_layer_pick_their_rows) {
    for (int threads = 1; threads <= 3; threads++) {
        use_threads(threads);
        for (int transposed = 0; transposed < 2; transposed++) {
            assert_int_equal(assert_layer_replays(NOISE(1, TABLE_ROWS, 301), 140, transposed), 2);
            assert_layer_replays(NOISE(1, TABLE_ROWS, 45), 19, transposed);
            assert_layer_replays(NOISE(1, TABLE_ROWS, 501), 3, transposed);
        }
        assert_int_equal(assert_layer_replays(NOISE(1, TABLE_ROWS, 1701), 18, true), 2);
    }
}

EDGE(picked_rows_may_be_sparse) {
    use_threads(2);
    const wgt_var rows = wgt_relu(NOISE(1, TABLE_ROWS, 200));
    const wgt_var table =
        wgt_tensor(tape, type, WGT_SHAPE(TABLE_ROWS, 200), wgi_value(rows).data, WGT_DATA);
    assert_int_equal(assert_layer_replays(table, 270, true), 2);
}

EDGE(rows_that_anything_else_reads_are_copied) {
    use_threads(1);
    const wgt_var in[] = {NOISE(1, TABLE_ROWS, 40), some_indices(1), NOISE(2, 40, 40)};
    const wgt_var rows = wgt_gather(in[0], 0, in[1]), product = wgt_matmul(rows, in[2]);
    const wgt_var others[] = {rows, wgt_add(product, rows), wgt_sum(rows, ALL),
                              wgt_matmul(wgt_slice(rows, 0, 1, BATCH, 1), in[2]),
                              wgt_matmul(wgt_slice(rows, 0, 0, BATCH, 2), in[2])};
    for (size_t i = 0; i <= sizeof others / sizeof *others; i++) {
        const wgt_var out[] = {wgt_tanh(product), i ? others[i - 1] : product};
        wgt_plan *plan = plan_without(0, in, 3, out, 2);
        assert_replays(plan, out);
        assert_int_equal(count_picked_factors(plan), !i);
        wgt_plan_free(plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EDGE_TEST(both_products_of_a_layer_pick_their_rows),
        EDGE_TEST(picked_rows_may_be_sparse),
        EDGE_TEST(rows_that_anything_else_reads_are_copied),
    };
    return RUN_EVERYWHERE(tests);
}
