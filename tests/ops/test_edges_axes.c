/* The numerical contract for ops over axes. */
#include "tests/support/edges.h"

EDGE(extremes_share_ties_evenly) {
    wgt_var x = VECTOR(4, 1, 4), masked = VECTOR(-INF, -INF);
    assert_slopes(wgt_max_over(x, ALL), x, 0, 0.5, 0, 0.5);
    assert_slopes(wgt_min_over(wgt_neg(x), ALL), x, 0, -0.5, 0, -0.5);
    assert_values(wgt_max_over(masked, ALL), 0, -INF);
    assert_slopes(wgt_max_over(masked, ALL), masked, 0, 0.5, 0.5);
}

EDGE(extremes_select_their_upstream) {
    wgt_var x = VECTOR(0, -1);
    assert_slopes(wgt_sqrt(wgt_max_over(x, ALL)), x, 0, INF, 0);
    assert_slopes(wgt_max_over(wgt_log(wgt_neg(x)), ALL), x, 0, 0, -1);
}

/* A row of 67 numbers, 0, 1, 0, 1, ..., with one replaced. */
static wgt_var row_with(size_t position, double number) {
    double numbers[67];
    for (size_t i = 0; i < COUNT(numbers); i++)
        numbers[i] = i == position ? number : i % 2;
    return tensor_of(tape, type, WGT_SHAPE(COUNT(numbers)), numbers, COUNT(numbers));
}

EDGE(nan_passes_through_every_reduction) {
    wgt_var (*const reductions[])(wgt_var, wgt_axes) = {
        wgt_sum, wgt_mean, wgt_product, wgt_max_over, wgt_min_over, wgt_norm, wgt_logsumexp};
    for (size_t position = 0; position < 67; position += 11) {
        wgt_var x = row_with(position, NAN), columns = wgt_stack((wgt_var[]){x, x}, 2, 1);
        for (size_t i = 0; i < COUNT(reductions); i++) {
            assert_values(reductions[i](x, ALL), 0, NAN);
            assert_values(reductions[i](columns, WGT_AXES(0)), 0, NAN, NAN);
        }
        assert_values(wgt_variance(x, ALL, 0), 0, NAN);
        assert_values(wgt_at(wgt_softmax(x, 0), 1), 0, NAN);
        assert_values(wgt_at(wgt_log_softmax(x, 0), 1), 0, NAN);
        assert_values(wgt_at(wgt_layer_norm(x, ALL, 1e-5), 1), 0, NAN);
        assert_values(wgt_argmax(x, 0), 0, position);
    }
}

EDGE(argmax_takes_the_first) {
    assert_values(wgt_argmax(MATRIX(3, 3, 1, 5, 5, -INF, -INF, -INF, INF, NAN, NAN), 1), 0, 1, 0,
                  1);
}

EDGE(products_with_zeros) {
    wgt_var one_zero = VECTOR(5, 0, 7), two_zeros = VECTOR(0, 0, 7);
    assert_slopes(wgt_product(one_zero, ALL), one_zero, 0, 0, 35, 0);
    assert_slopes(wgt_product(two_zeros, ALL), two_zeros, 0, 0, 0, 0);
    assert_values(wgt_hessian(wgt_product(one_zero, ALL), &one_zero, 1), 0, 0, 7, 0, 7, 0, 5, 0, 5,
                  0);
    assert_values(wgt_hessian(wgt_product(two_zeros, ALL), &two_zeros, 1), 0, 0, 7, 0, 7, 0, 0, 0,
                  0, 0);
}

EDGE(products_do_not_overflow_on_the_way) {
    wgt_var sorted = VECTOR(BIG, BIG, 1 / BIG, 3 / BIG), mixed = VECTOR(BIG, 1 / BIG, BIG, 3 / BIG);
    assert_values(wgt_product(sorted, ALL), 0, 3);
    assert_values(wgt_product(mixed, ALL), 0, 3);
    assert_slopes(wgt_product(sorted, ALL), sorted, 0, 3 / BIG, 3 / BIG, 3 * BIG, BIG);
    assert_slopes(wgt_product(mixed, ALL), mixed, 0, 3 / BIG, 3 * BIG, 3 / BIG, BIG);
    assert_values(wgt_product(VECTOR(BIG, BIG, BIG, 0), ALL), 0, 0);
    wgt_var vanishing = VECTOR(1 / BIG, 1 / BIG);
    assert_slopes(wgt_product(vanishing, ALL), vanishing, 0, 1 / BIG, 1 / BIG);
}

EDGE(norms_at_zero_and_at_both_ends) {
    wgt_var zero = VECTOR(0, 0);
    assert_values(wgt_norm(zero, ALL), 0, 0);
    assert_slopes(wgt_norm(zero, ALL), zero, 0, 0, 0);
    assert_values(wgt_hessian(wgt_norm(zero, ALL), &zero, 1), 0, 0, 0, 0, 0);
    const double scales[] = {1e-25, 1 / BIG, BIG, LARGEST / 8, LEAST};
    for (size_t i = 0; i < COUNT(scales); i++) {
        wgt_var x = VECTOR(3 * scales[i], -4 * scales[i]);
        assert_values(wgt_norm(x, ALL), FEW_ULPS, 5 * scales[i]);
        assert_slopes(wgt_norm(x, ALL), x, FEW_ULPS, 0.6, -0.8);
    }
    wgt_var over = VECTOR(LARGEST, LARGEST), under = VECTOR(LEAST, LEAST);
    assert_slopes(wgt_norm(over, ALL), over, FEW_ULPS, M_SQRT1_2, M_SQRT1_2);
    assert_slopes(wgt_norm(under, ALL), under, FEW_ULPS, M_SQRT1_2, M_SQRT1_2);
    assert_values(wgt_norm(VECTOR(1, -INF), ALL), 0, INF);
}

EDGE(logsumexp_of_masked_and_huge_rows) {
    wgt_var x = MATRIX(4, 2, -INF, -INF, -INF, 2, 1e8, 1e8, -LARGEST, LARGEST);
    wgt_var y = wgt_logsumexp(x, WGT_AXES(1));
    assert_values(y, FEW_ULPS, -INF, 2, 1e8 + log(2), LARGEST);
    assert_slopes(y, x, 0, 0, 0, 0, 1, 0.5, 0.5, 0, 1);
    wgt_var first = wgt_slice(slope_of(y, x), 1, 0, 1, 1);
    assert_slopes(first, x, 0, 0, 0, 0, 0, 0.25, -0.25, 0, 0);
    assert_values(wgt_logsumexp(VECTOR(1, INF), ALL), 0, INF);
    assert_values(wgt_logsumexp(VECTOR(INF, INF), ALL), 0, INF);
}

EDGE(a_dominant_score_leaves_the_rest_their_digits) {
    const double e = exp(-50);
    wgt_var x = VECTOR(0, -50);
    assert_values(wgt_logsumexp(x, ALL), FEW_ULPS, e);
    assert_values(wgt_log_softmax(x, 0), FEW_ULPS, -e, -50);
    assert_slopes(wgt_at(wgt_log_softmax(x, 0), 0), x, FEW_ULPS, e, -e);
    assert_slopes(wgt_at(wgt_softmax(x, 0), 0), x, FEW_ULPS, e, -e);
    assert_slopes(wgt_at(wgt_softmax(x, 0), 1), x, FEW_ULPS, -e, e);
}

EDGE(softmax_of_masked_and_huge_rows) {
    wgt_var x = MATRIX(4, 2, -INF, -INF, -INF, 2, 1e8, 1e8, -LARGEST, LARGEST);
    wgt_var weights = VECTOR(1, 3), y = wgt_softmax(x, 1);
    assert_values(y, 0, 0, 0, 0, 1, 0.5, 0.5, 0, 1);
    assert_slopes(wgt_mul(y, weights), x, 0, 0, 0, 0, 0, -0.5, 0.5, 0, 0);
    assert_slopes(wgt_mul(slope_of(wgt_mul(y, weights), x), weights), x, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    assert_alike(wgt_softmax(wgt_transpose(x), 0), wgt_transpose(y), 0);
}

EDGE(log_softmax_of_masked_and_huge_rows) {
    wgt_var x = MATRIX(3, 2, -INF, -INF, -INF, 2, 1e8, 1e8), y = wgt_log_softmax(x, 1);
    assert_values(y, FEW_ULPS, -INF, -INF, -INF, 0, -log(2), -log(2));
    assert_slopes(wgt_exp(y), x, 0, 0, 0, 0, 0, 0, 0);
    assert_slopes(wgt_slice(wgt_slice(y, 0, 1, 3, 1), 1, 1, 2, 1), x, 0, 0, 0, 0, 0, -0.5, 0.5);
}

/* The entropy's upstream, -1 - log p, is infinite exactly where the softmax is 0. */
EDGE(a_masked_score_stops_an_infinite_upstream) {
    wgt_var x = VECTOR(1, 1, -INF);
    assert_slopes(wgt_sqrt(wgt_softmax(x, 0)), x, 0, 0, 0, 0);
}

EDGE(a_row_that_is_not_selected_spreads_no_nan) {
    wgt_var x = MATRIX(3, 2, 1, 1, NAN, 0, INF, INF), keep = MATRIX(3, 1, 1, 0, 0);
    const wgt_axes rows = WGT_KEEP_AXES(1);
    const wgt_var results[] = {
        wgt_sum(x, rows),         wgt_mean(x, rows),     wgt_product(x, rows),
        wgt_max_over(x, rows),    wgt_norm(x, rows),     wgt_logsumexp(x, rows),
        wgt_variance(x, rows, 0), wgt_softmax(x, 1),     wgt_log_softmax(x, 1),
        wgt_cumsum(x, 1),         wgt_min_over(x, rows), wgt_layer_norm(x, rows, 1e-5)};
    for (size_t i = 0; i < COUNT(results); i++) {
        wgt_var y = wgt_where(keep, results[i], K(0));
        wgt_backward(wgt_sum(y, ALL));
        assert_values(wgt_slice(wgt_grad(x), 0, 1, 3, 1), 0, 0, 0, 0, 0);
        assert_values(wgt_slice(slope_of(y, x), 0, 1, 3, 1), 0, 0, 0, 0, 0);
    }
}

EDGE(the_mean_of_twenty_million_ones_is_one) {
    if (type != WGT_FLOAT32)
        return;
    wgt_var pair = VECTOR(1, 1), ones = wgt_broadcast(pair, WGT_SHAPE(20000000, 2));
    assert_values(wgt_mean(ones, WGT_AXES(0)), 0, 1, 1);
    assert_values(wgt_mean(wgt_copy(wgt_slice(ones, 1, 0, 1, 1)), ALL), 0, 1);
}

EDGE(long_sums_do_not_drift) {
    const int64_t n = 300000;
    const double tenth = BY_TYPE(0.1, 0.1), tolerance = 8 * FEW_ULPS;
    wgt_var pair = VECTOR(tenth, tenth), x = wgt_copy(wgt_broadcast(pair, WGT_SHAPE(n, 2)));
    assert_values(wgt_sum(x, ALL), tolerance, 2 * n * tenth);
    assert_values(wgt_sum(x, WGT_AXES(0)), tolerance, n * tenth, n * tenth);
    assert_values(wgt_sum(wgt_slice(x, 1, 1, 2, 1), ALL), tolerance, n * tenth);
    assert_values(wgt_norm(x, WGT_AXES(0)), tolerance, sqrt(n) * tenth, sqrt(n) * tenth);
    assert_values(wgt_at(wgt_cumsum(x, 0), -1), tolerance, n * tenth);
    assert_values(wgt_at(wgt_softmax(x, 0), -1), tolerance, 1.0 / n);
    assert_slopes(wgt_mul(x, K(tenth)), pair, tolerance, n * tenth, n * tenth);
}

/* Threads and bands cut the rows anywhere. The first row is all -0. */
EDGE(a_row_has_the_same_sum_alone_as_among_many) {
    for (int64_t length = 1; length <= 65; length++) {
        const wgt_var parts[] = {wgt_full(tape, type, WGT_SHAPE(1, length), -0.0),
                                 random_tensor(tape, type, WGT_SHAPE(16, length), 1, -1, 1)};
        const wgt_var x = wgt_concat(parts, 2, 0), sums = wgt_sum(x, WGT_AXES(1));
        for (int64_t row = 0; row < 17; row++) {
            const double alone = wgt_item(wgt_sum(wgt_select(x, 0, row), ALL));
            assert_memory_equal(&alone, &(double){wgt_item(wgt_at(sums, row))}, sizeof alone);
        }
    }
}

/* Added one by one, these would be off by 0.3% in float32. */
EDGE(many_terms_at_one_index_do_not_drift) {
    const int64_t n = 300000;
    const double tenth = BY_TYPE(0.1, 0.1), sum = n * tenth, tolerance = sqrt(n) / 8 * FEW_ULPS;
    wgt_var x = VECTOR(0, 0), ones = wgt_full(tape, WGT_INDEX, WGT_SHAPE(n), 1);
    wgt_var terms = wgt_full(tape, type, WGT_SHAPE(n), tenth);
    assert_values(wgt_scatter_add(x, 0, ones, terms), tolerance, 0, sum);
    assert_slopes(wgt_mul(wgt_gather(x, 0, ones), terms), x, tolerance, 0, sum);
}

EDGE(means_do_not_overflow_on_the_way) {
    assert_values(wgt_mean(VECTOR(LARGEST, LARGEST, LARGEST, LARGEST), ALL), 0, LARGEST);
    assert_values(wgt_mean(VECTOR(LEAST, LEAST, LEAST, LEAST), ALL), 0, LEAST);
    assert_values(wgt_mean(VECTOR(1, INF), ALL), 0, INF);
    assert_values(wgt_cumsum(VECTOR(1, INF, 1), 0), 0, 1, INF, INF);
    assert_values(wgt_cumsum(VECTOR(LARGEST, LARGEST, -LARGEST, -LARGEST, 3), 0), 0, LARGEST, INF,
                  LARGEST, 0, 3);
}

EDGE(spreads_ignore_a_large_offset) {
    wgt_var x = VECTOR(30000, 30001, 30002);
    const double unit = 1 / sqrt(2.0 / 3 + 1e-5), far = BY_TYPE(0x1p23, 0x1p52);
    assert_values(wgt_layer_norm(x, ALL, 1e-5), FEW_ULPS, -unit, 0, unit);
    assert_values(wgt_variance(x, ALL, 1), FEW_ULPS, 1);
    assert_slopes(wgt_variance(x, ALL, 1), x, FEW_ULPS, -1, 0, 1);

    wgt_var unrounded = VECTOR(far, far + 1); /* the mean lies between two floats */
    assert_values(wgt_variance(unrounded, ALL, 0), FEW_ULPS, 0.25);
    assert_slopes(wgt_variance(unrounded, ALL, 0), unrounded, FEW_ULPS, -0.5, 0.5);
    assert_values(wgt_layer_norm(unrounded, ALL, 0), FEW_ULPS, -1, 1);
}

EDGE(spreads_do_not_overflow_on_the_way) {
    assert_values(wgt_layer_norm(VECTOR(-BIG, BIG), ALL, 1e-5), FEW_ULPS, -1, 1);
    assert_values(wgt_layer_norm(VECTOR(-LARGEST, LARGEST), ALL, 1e-5), FEW_ULPS, -1, 1);
    assert_values(wgt_layer_norm(VECTOR(1 / BIG, 3 / BIG), ALL, 0), FEW_ULPS, -1, 1);
    assert_values(wgt_layer_norm(VECTOR(1 / BIG, 3 / BIG), ALL, 0.25), FEW_ULPS, -2 / BIG, 2 / BIG);
    assert_values(wgt_layer_norm(VECTOR(LARGEST, LARGEST), ALL, 1e-5), 0, 0, 0);
    assert_values(wgt_variance(VECTOR(LARGEST, LARGEST), ALL, 0), 0, 0);
    wgt_var lopsided = VECTOR(-LARGEST, LARGEST, LARGEST); /* x - mean overflows */
    assert_values(wgt_layer_norm(lopsided, ALL, 1e-5), FEW_ULPS, -M_SQRT2, M_SQRT1_2, M_SQRT1_2);
    assert_values(wgt_variance(lopsided, ALL, 0), 0, INF);
    const double far = 0x1p101, gap = 0x1p50; /* apart only in float64 */
    wgt_var offset = MATRIX(2, 2, far - gap, far + gap, -1, 1);
    assert_values(wgt_variance(offset, WGT_AXES(1), 0), 0, BY_TYPE(0, gap * gap), 1);
    assert_values(wgt_at(wgt_layer_norm(offset, WGT_AXES(1), 3 * gap * gap), 1), FEW_ULPS,
                  BY_TYPE(0, 0.5));

    const double root = BY_TYPE(0x1p64, 0x1p512); /* its square overflows, but half of that not */
    wgt_var x = VECTOR(root, 0, 0, -root), wide = VECTOR(-BIG, 0, BIG);
    assert_values(wgt_variance(x, ALL, 0), FEW_ULPS, root / 2 * root);
    assert_slopes(wgt_variance(x, ALL, 0), x, FEW_ULPS, root / 2, 0, 0, -root / 2);
    const double third = sqrt(1.5) / 3 / BIG;
    assert_slopes(wgt_at(wgt_layer_norm(wide, ALL, 1e-5), 1), wide, FEW_ULPS, -third, 2 * third,
                  -third);
}

EDGE(spreads_of_a_constant_row) {
    wgt_var x = VECTOR(0.1, 0.1, 0.1), y = wgt_layer_norm(x, ALL, 0.25);
    assert_values(y, 0, 0, 0, 0);
    assert_slopes(wgt_at(y, 0), x, FEW_ULPS, 4.0 / 3, -2.0 / 3, -2.0 / 3);
    assert_values(wgt_variance(x, ALL, 0), 0, 0);
    assert_slopes(wgt_at(slope_of(wgt_variance(x, ALL, 1), x), 0), x, FEW_ULPS, 2.0 / 3, -1.0 / 3,
                  -1.0 / 3);
    assert_values(wgt_variance(VECTOR(5), ALL, 1), 0, NAN);
    assert_values(wgt_variance(VECTOR(5, 6), ALL, 3), 0, INF);
}

EDGE(the_gradient_of_a_sum_outlives_later_nodes) {
    wgt_var x = VECTOR(1, 2);
    wgt_backward(wgt_mean(x, ALL));
    for (int i = 0; i < 16; i++)
        K(7);
    assert_values(wgt_grad(x), 0, 0.5, 0.5);
}

EDGE(reductions_over_nothing) {
    wgt_var x = wgt_slice(VECTOR(1), 0, 0, 0, 1);
    assert_values(wgt_sum(x, ALL), 0, 0);
    assert_values(wgt_product(x, ALL), 0, 1);
    assert_values(wgt_mean(x, ALL), 0, NAN);
    assert_values(wgt_norm(x, ALL), 0, 0);
    assert_values(wgt_logsumexp(x, ALL), 0, -INF);
    assert_values(wgt_variance(x, ALL, 1), 0, NAN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EDGE_TEST(extremes_share_ties_evenly),
        EDGE_TEST(extremes_select_their_upstream),
        EDGE_TEST(nan_passes_through_every_reduction),
        EDGE_TEST(argmax_takes_the_first),
        EDGE_TEST(products_with_zeros),
        EDGE_TEST(products_do_not_overflow_on_the_way),
        EDGE_TEST(norms_at_zero_and_at_both_ends),
        EDGE_TEST(logsumexp_of_masked_and_huge_rows),
        EDGE_TEST(a_dominant_score_leaves_the_rest_their_digits),
        EDGE_TEST(softmax_of_masked_and_huge_rows),
        EDGE_TEST(log_softmax_of_masked_and_huge_rows),
        EDGE_TEST(a_masked_score_stops_an_infinite_upstream),
        EDGE_TEST(a_row_that_is_not_selected_spreads_no_nan),
        EDGE_TEST(the_mean_of_twenty_million_ones_is_one),
        EDGE_TEST(long_sums_do_not_drift),
        EDGE_TEST(a_row_has_the_same_sum_alone_as_among_many),
        EDGE_TEST(many_terms_at_one_index_do_not_drift),
        EDGE_TEST(means_do_not_overflow_on_the_way),
        EDGE_TEST(spreads_ignore_a_large_offset),
        EDGE_TEST(spreads_do_not_overflow_on_the_way),
        EDGE_TEST(spreads_of_a_constant_row),
        EDGE_TEST(the_gradient_of_a_sum_outlives_later_nodes),
        EDGE_TEST(reductions_over_nothing),
    };
    return RUN_EVERYWHERE(tests);
}
