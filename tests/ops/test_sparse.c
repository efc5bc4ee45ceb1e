/* Sparse Jacobians and Hessians, against the dense ones. */
#include "tests/support/random_loop.h"

static wgt_var spread_out(const wgt_sparse *sparse, wgt_var values, wgt_shape shape) {
    wgt_var zeros =
        wgt_full(values.tape, wgt_type_of(values), WGT_SHAPE(shape.size[0] * shape.size[1]), 0);
    wgt_var at = wgt_add(wgt_scale(sparse->rows, (double)shape.size[1]), sparse->cols);
    return wgt_reshape(wgt_scatter(zeros, 0, at, values), shape);
}

static void assert_same_matrix(const wgt_sparse *sparse, wgt_var dense) {
    assert_alike(spread_out(sparse, sparse->values, wgt_shape_of(dense)), dense, 1e-11);
    wgt_var rows = wgt_reshape(wgt_arange(dense.tape, WGT_INDEX, wgt_shape_of(dense).size[0] + 1),
                               WGT_SHAPE(-1, 1));
    assert_same_bits(wgt_sum(wgt_less(sparse->rows, rows), WGT_AXES(1)), sparse->row_starts);
}

static size_t keep_floats(const wgt_var *leaves, size_t count, wgt_var *xs) {
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (is_float(leaves[k]))
            xs[kept++] = leaves[k];
    return kept;
}

/* The second order takes in the ops that only gradients use. */
static void every_op_has_a_pattern_that_holds_its_jacobian(void **state) {
    for (size_t i = 0; i < op_case_count(); i++) {
        op_case c = op_case_at(i, WGT_FLOAT64, 3);
        wgt_var leaves[MAX_OPERANDS], xs[MAX_OPERANDS];
        name_case("%s", c.label);
        wgt_tape_reset(*state);
        op_case_leaves(*state, &c, leaves);
        const size_t count = keep_floats(leaves, c.operands, xs);
        for (int order = 0; order <= (c.layout == CONTIGUOUS); order++) {
            wgt_var y = derivative_record(&(derivative){op_case_record, &c, c.operands, order},
                                          *state, leaves);
            if (!is_float(y) || !isfinite(wgt_item(wgt_sum(y, WGT_ALL_AXES))))
                break;
            const wgt_sparse sparse = wgt_sparse_jacobian(y, xs, count);
            assert_same_matrix(&sparse, wgt_jacobian(y, xs, count));
        }
    }
    cases_passed();
}

/* The plan is compiled at one point, and runs at another, where other branches are selected. */
static void check_at_two_points(wgt_tape *tape, const random_graph *graph, wgt_function f,
                                void *user) {
    wgt_var first[GRAPH_LEAVES], second[GRAPH_LEAVES];
    wgt_tape_reset(tape);
    random_graph_leaves(tape, graph, 0, first), random_graph_leaves(tape, graph, 1, second);
    wgt_var y = f(user, tape, first);
    const wgt_sparse sparse = wgt_sparse_jacobian(y, first, GRAPH_LEAVES);
    assert_same_matrix(&sparse, wgt_jacobian(y, first, GRAPH_LEAVES));
    wgt_plan *plan = wgt_compile(tape, first, GRAPH_LEAVES, &sparse.values, 1, NULL);
    double inputs[GRAPH_LEAVES][32], values[2048];
    for (size_t k = 0; k < GRAPH_LEAVES; k++) {
        wgt_read(second[k], WGT_FLOAT64, inputs[k], wgt_size(second[k]));
        wgt_plan_bind(plan, k, WGT_FLOAT64, wgt_shape_of(second[k]), inputs[k]);
    }
    assert_int_equal(wgt_plan_run(plan), WGT_OK);
    assert_in_range(wgt_size(sparse.values), 0, COUNT(values));
    wgt_plan_read(plan, 0, WGT_FLOAT64, values, wgt_size(sparse.values));
    wgt_sparse replayed = sparse;
    replayed.values = wgt_tensor(tape, WGT_FLOAT64, wgt_shape_of(sparse.values), values, WGT_DATA);
    assert_same_matrix(&replayed, wgt_jacobian(f(user, tape, second), second, GRAPH_LEAVES));
    wgt_plan_free(plan);
}

static wgt_var graph_gradient(void *user, wgt_tape *tape, const wgt_var *leaves) {
    wgt_var d[GRAPH_LEAVES];
    wgt_gradients(random_graph_record(user, tape, leaves), leaves, GRAPH_LEAVES, d);
    for (size_t k = 0; k < GRAPH_LEAVES; k++)
        d[k] = wgt_reshape(d[k], WGT_SHAPE(-1));
    return wgt_concat(d, GRAPH_LEAVES, 0);
}

static void random_graphs_agree_with_dense_on_other_inputs_too(void **state) {
    for (uint64_t seed = 0; seed < 120; seed++) {
        random_graph graph = {seed, 1 + (int)(seed % 6), WGT_FLOAT64, 3 + (int64_t)seed % 4,
                              .scalars_only = seed % 7 == 0};
        name_case("seed %d", (int)seed);
        check_at_two_points(*state, &graph, graph_gradient, &graph);
        wgt_var leaves[GRAPH_LEAVES];
        random_graph_leaves(*state, &graph, 0, leaves);
        wgt_var y = random_graph_record(&graph, *state, leaves),
                dense = wgt_hessian(y, leaves, GRAPH_LEAVES);
        const wgt_sparse part = wgt_sparse_hessian(y, leaves, GRAPH_LEAVES, (wgt_part)(seed % 3));
        assert_same_matrix(&part,
                           seed % 3 == WGT_WHOLE
                               ? dense
                               : (seed % 3 == WGT_LOWER_PART ? wgt_tril : wgt_triu)(dense, 0));
    }
    cases_passed();
}

FUNCTION(loop_gradient, random_loop_record(*(random_loop *)user, 1, tape, x))

static void random_loops_agree_with_dense(void **state) {
    for (uint64_t seed = 0; seed < 18; seed++) {
        random_loop loop = random_loop_of(seed, (loop_form)(seed % LOOP_FORMS), false);
        loop.body.steps = 2;
        name_case("seed %d", (int)seed);
        check_at_two_points(*state, &loop.body, loop_gradient, &loop);
    }
    cases_passed();
}

static size_t entries(wgt_var y, wgt_var x) {
    return wgt_size(wgt_sparse_jacobian(y, &x, 1).values);
}

static void shift_on(void *user, wgt_scan_step *step) {
    step->state[0] = wgt_pad(wgt_slice(wgt_sin(step->state[0]), 0, 1, INT64_MAX, 1), 0, 0, 1, 0);
    if (user)
        step->stop = wgt_greater(wgt_at(step->state[0], 0), wgt_constant(step->tape, -9));
}

static void a_pattern_has_what_other_values_could_select_and_no_more(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(6), 1, 1, 2),
            back = wgt_slice(x, 0, INT64_MAX, INT64_MIN, -1);
    wgt_var zeros = wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(6), (double[6]){0}, WGT_DATA),
            rows = wgt_reshape(x, WGT_SHAPE(2, 3));
    assert_int_equal(entries(wgt_where(zeros, x, back), x), 12);
    assert_int_equal(entries(wgt_max(wgt_neg(x), back), x), 12);
    assert_int_equal(entries(wgt_relu(wgt_neg(x)), x), 6);
    assert_int_equal(entries(wgt_mul(x, zeros), x), 6);
    assert_int_equal(entries(wgt_gather(x, 0, wgt_cast(zeros, WGT_INDEX)), x), 36);
    assert_int_equal(entries(wgt_gather(x, 0, wgt_arange(tape, WGT_INDEX, 4)), x), 4);
    assert_int_equal(entries(wgt_mul(x, wgt_arange(tape, WGT_FLOAT64, 6)), x), 5);
    assert_int_equal(entries(wgt_matmul(wgt_eye(tape, WGT_FLOAT64, 6), x), x), 6);
    assert_int_equal(entries(wgt_add(wgt_floor(x), wgt_stop_gradient(x)), x), 0);
    assert_int_equal(entries(wgt_softmax(rows, 0), x), 12);
    assert_int_equal(entries(wgt_cumsum(x, 0), x), 21);
    wgt_var filter = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(1, 1, 3), 1);
    assert_int_equal(entries(wgt_conv1d(wgt_reshape(x, WGT_SHAPE(1, 6, 1)), filter, NULL), x), 12);
    wgt_var whole = x, stopped = x;
    wgt_scan(tape, shift_on, NULL, 2, &whole, 1, NULL),
        wgt_scan(tape, shift_on, tape, 2, &stopped, 1, NULL);
    assert_int_equal(entries(whole, x), 4);
    assert_in_range(entries(stopped, x), 5 + 4, 6 + 5 + 4);
}

/* Each x meets its neighbour, and the last one meets all. */
static void an_arrow_of_any_size_takes_a_few_sweeps(void **state) {
    enum { N = 20000 };
    wgt_var x = random_tensor(*state, WGT_FLOAT64, WGT_SHAPE(N), 1, 1, 2), product;
    wgt_var links = wgt_mul(wgt_slice(x, 0, 0, -1, 1), wgt_slice(x, 0, 1, N, 1));
    wgt_var y = wgt_sum(wgt_sin(wgt_mul(links, wgt_at(x, -1))), WGT_ALL_AXES);
    const wgt_sparse h = wgt_sparse_hessian(y, &x, 1, WGT_WHOLE);
    assert_int_equal(wgt_size(h.values), 5 * N - 6);
    assert_in_range(h.sweeps, 1, 5);
    wgt_hvp(y, &x, &x, 1, &product);
    wgt_var terms = wgt_mul(h.values, wgt_gather(x, 0, h.cols));
    assert_alike(wgt_scatter_add(wgt_scale(x, 0), 0, h.rows, terms), product, 1e-10);
}

/* Listing the set of each partial sum would take 800 MB. */
static void a_long_sum_of_scalars_takes_little_memory(void **state) {
    enum { N = 20000 };
    counting_allocator counter;
    const wgt_options options = counting_options(&counter);
    wgt_tape *tape = wgt_tape_new(&options);
    wgt_var x = random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(N), 1, 1, 2),
            sum = wgt_constant(tape, 0);
    for (int i = 0; i < N; i++)
        sum = wgt_add(sum, wgt_at(x, i));
    assert_int_equal(entries(sum, x), N);
    assert_in_range(counter.peak_bytes, 0, 60 << 20);
    wgt_tape_free(tape);
    (void)state;
}

static const char *twice(void *user, const wgt_array *x, size_t count, const wgt_array *y) {
    return (void)user, (void)count, *(double *)y->data = 2 * *(double *)x->data, NULL;
}

static const char *twice_backward(void *user, const wgt_array *x, size_t count, const wgt_array *y,
                                  const wgt_array *upstream, size_t which,
                                  const wgt_array *gradient) {
    return (void)x, (void)y, (void)which, twice(user, upstream, count, gradient);
}

static void a_raw_backward_is_swept_in_reverse_only(void **state) {
    const wgt_custom_op op = {sizeof op, "twice", .forward = twice, .backward = twice_backward};
    wgt_var x = wgt_scalar(*state, 1);
    wgt_var y = wgt_mul(wgt_custom(&op, &x, 1), TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(3), 1, 2, 3));
    assert_values(wgt_sparse_jacobian(y, &x, 1).values, 0, 2, 4, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(every_op_has_a_pattern_that_holds_its_jacobian),
        TAPE_TEST(random_graphs_agree_with_dense_on_other_inputs_too),
        TAPE_TEST(random_loops_agree_with_dense),
        TAPE_TEST(a_pattern_has_what_other_values_could_select_and_no_more),
        TAPE_TEST(an_arrow_of_any_size_takes_a_few_sweeps),
        TAPE_TEST(a_long_sum_of_scalars_takes_little_memory),
        TAPE_TEST(a_raw_backward_is_swept_in_reverse_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
