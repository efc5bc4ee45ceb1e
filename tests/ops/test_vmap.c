/* wgt_vmap on every op, per-sample gradients, and the Jacobians that are built on it. */
#include "tests/support/op_cases.h"

enum { SAMPLES = 3 };

/* An op, or its derivative, of which some operands differ between the samples. */
typedef struct batched_case {
    derivative of;
    unsigned batched; /* a bit for each operand */
    wgt_var shared[MAX_OPERANDS];
} batched_case;

static void apply_case(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    batched_case *c = user;
    wgt_var in[MAX_OPERANDS];
    for (size_t k = 0; k < c->of.inputs; k++)
        in[k] = c->batched >> k & 1 ? *xs++ : c->shared[k];
    ys[0] = derivative_record(&c->of, tape, in);
}

static void compare_case(wgt_tape *tape, op_case op, int order, unsigned batched) {
    batched_case c = {{op_case_record, &op, op.operands, order}, .batched = batched};
    wgt_var samples[MAX_OPERANDS][SAMPLES], xs[MAX_OPERANDS], want[SAMPLES], got;
    size_t count = 0;
    for (size_t i = 0; i < SAMPLES; i++, op.seed++) {
        wgt_var leaves[MAX_OPERANDS];
        op_case_leaves(tape, &op, leaves);
        count = 0;
        for (size_t k = 0; k < op.operands; k++)
            if (batched >> k & 1)
                samples[count][i] = xs[count] = leaves[k], count++;
            else if (i == 0)
                c.shared[k] = leaves[k];
        op.seed -= i, apply_case(&c, tape, xs, &want[i]), op.seed += i;
    }
    op.seed -= SAMPLES;
    for (size_t k = 0; k < count; k++)
        xs[k] = wgt_stack(samples[k], SAMPLES, 0);
    wgt_vmap(apply_case, &c, xs, count, &got, 1);
    assert_ok(tape);
    assert_layout(got, wgt_type_of(want[0]), wgt_shape_of(wgt_stack(want, SAMPLES, 0)));
    assert_alike(got, wgt_stack(want, SAMPLES, 0), 1e-11);
}

static void every_op_and_its_gradient_take_a_batch(void **state) {
    for (size_t i = 0; i < op_case_count(); i++) {
        const op_case op = op_case_at(i, WGT_FLOAT64, 3);
        const unsigned all = (1U << op.operands) - 1, choices[] = {all, 1, all - 1};
        for (size_t k = 0; op.operands && k < (op.operands > 1 ? 3U : 1U); k++) {
            name_case("%s, operands %u", op.label, choices[k]);
            wgt_tape_reset(*state);
            compare_case(*state, op, 0, choices[k]);
            compare_case(*state, op, 1, choices[k]);
        }
    }
    cases_passed();
}

/* ---- Per-sample gradients ---- */

static void gradient_of_one(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    const wgt_var *w = user, scores = wgt_matmul(*w, wgt_tanh(xs[0]));
    (void)tape;
    wgt_gradients(wgt_cross_entropy(scores, xs[1], NULL), w, 1, ys);
}

static size_t nodes_of_kind(wgt_tape *tape, const char *op) {
    size_t count = 0;
    for (size_t i = 0; i < wgt_node_count(tape); i++)
        count += strcmp(wgt_node_op(wgt_node(tape, i)), op) == 0;
    return count;
}

static void per_sample_gradients_need_no_loop(void **state) {
    wgt_tape *tape = *state;
    wgt_var w = random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(4, 5), 1, -1, 1), each, mean;
    const wgt_var xs[] = {random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(1000, 5), 2, -1, 1),
                          seeded_leaf(tape, WGT_INDEX, WGT_SHAPE(1000), 3, 0, 4, WGT_DATA)};
    wgt_vmap(gradient_of_one, &w, xs, 2, &each, 1);
    assert_layout(each, WGT_FLOAT64, WGT_SHAPE(1000, 4, 5));
    assert_in_range(wgt_node_count(tape), 10, 60);
    assert_int_equal(nodes_of_kind(tape, "scan"), 0);
    wgt_gradients(wgt_cross_entropy(wgt_matmul(wgt_tanh(xs[0]), wgt_transpose(w)), xs[1], NULL), &w,
                  1, &mean);
    assert_alike(wgt_mean(each, WGT_AXES(0)), mean, 1e-13);
}

/* ---- Edges ---- */

#define SAMPLE_FUNCTION(name, statements)                                                          \
    static void name(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {                 \
        (void)user, (void)tape, (void)xs, (void)ys;                                                \
        statements; /* NOLINT(bugprone-macro-parentheses) */                                       \
    }
SAMPLE_FUNCTION(constant_and_same, ys[0] = wgt_constant(tape, 7); ys[1] = xs[0])
SAMPLE_FUNCTION(reads, ys[0] = wgt_constant(tape, wgt_peek(xs[0])))
SAMPLE_FUNCTION(checks, ys[0] = wgt_log(xs[0]); wgt_require_finite(ys[0], "the log"))
SAMPLE_FUNCTION(widens, ys[0] = wgt_reshape(xs[0], WGT_SHAPE(1, 1, 1, 1, 1, 1, 1, 1)))

static void edges_and_mistakes(void **state) {
    wgt_tape *tape = *state;
    const wgt_var x = TENSOR(tape, WGT_FLOAT64, WGT_SHAPE(2), 1, 0),
                  none = wgt_slice(x, 0, 0, 0, 1);
    wgt_var ys[2];
    wgt_vmap(constant_and_same, NULL, &x, 1, ys, 2);
    assert_values(ys[0], 0, 7, 7);
    assert_values(ys[1], 0, 1, 0);
    wgt_vmap(checks, NULL, &none, 1, ys, 1);
    assert_layout(ys[0], WGT_FLOAT64, WGT_SHAPE(0));
    FAILS(wgt_vmap(checks, NULL, &x, 1, ys, 1), VALUE, "the log");
    FAILS(wgt_vmap(checks, NULL, &x, 1, ys, 2), ARGUMENT, "must set ys[1]");
    FAILS(wgt_vmap(reads, NULL, &x, 1, ys, 1), UNSUPPORTED, "recorded once");
    FAILS(wgt_vmap(widens, NULL, &x, 1, ys, 1), SHAPE, "more than 8 axes");
    FAILS(wgt_vmap(checks, NULL, (wgt_var[]){x, none}, 2, ys, 1), SHAPE, "xs[1] has 0 samples");
    FAILS(wgt_vmap(checks, NULL, (wgt_var[]){wgt_at(x, 0)}, 1, ys, 1), SHAPE, "no axis of samples");
    assert_int_equal(ys[0].id, 0);
}

/* ---- Jacobians and Hessians ---- */

static void a_jacobian_is_one_sweep(void **state) {
    wgt_tape *tape = *state;
    const wgt_shape shapes[] = {WGT_SHAPE(200, 300), WGT_SHAPE(700, 100)};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        wgt_tape_reset(tape);
        const wgt_var a = random_tensor(tape, WGT_FLOAT64, shapes[i], 1, -0.1, 0.1);
        const wgt_var x = random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(shapes[i].size[1]), 2, -1, 1);
        const wgt_var inner = wgt_matmul(a, x), jacobian = wgt_jacobian(wgt_sin(inner), &x, 1);
        assert_in_range(wgt_node_count(tape), 10, 80);
        assert_alike(jacobian, wgt_mul(wgt_reshape(wgt_cos(inner), WGT_SHAPE(-1, 1)), a), 1e-13);
    }
}

static void a_hessian_takes_a_few_times_its_own_memory(void **state) {
    (void)state;
    counting_allocator counter;
    const wgt_options options = counting_options(&counter);
    wgt_tape *tape = wgt_tape_new(&options);
    const wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(100, 30), 1, -1, 1);
    const wgt_var w[] = {random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(30, 50), 2, -0.3, 0.3),
                         random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(50, 10), 3, -0.3, 0.3)};
    const wgt_var scores = wgt_matmul(wgt_tanh(wgt_matmul(x, w[0])), w[1]);
    const wgt_var loss = wgt_cross_entropy(
        scores, seeded_leaf(tape, WGT_INDEX, WGT_SHAPE(100), 4, 0, 10, WGT_DATA), NULL);
    const wgt_var hessian = wgt_hessian(loss, w, 2);
    assert_layout(hessian, WGT_FLOAT32, WGT_SHAPE(2000, 2000));
    assert_in_range(counter.peak_bytes, 16000000, 4 * 16000000);
    wgt_var product[2];
    wgt_hvp(loss, w, w, 2, product);
    const wgt_var flat = wgt_concat(
        (wgt_var[]){wgt_reshape(w[0], WGT_SHAPE(-1)), wgt_reshape(w[1], WGT_SHAPE(-1))}, 2, 0);
    assert_alike(wgt_slice(wgt_matmul(hessian, flat), 0, 1500, 2000, 1),
                 wgt_reshape(product[1], WGT_SHAPE(-1)), 1e-5);
    assert_alike(hessian, wgt_transpose(hessian), 1e-6);
    wgt_tape_free(tape);
}

static const char *twice(void *user, const wgt_array *x, size_t count, const wgt_array *y) {
    (void)user, (void)count;
    for (int64_t i = 0; i < y->shape.size[0]; i++)
        ((double *)y->data)[i] = 2 * ((const double *)x->data)[i];
    return NULL;
}

static wgt_var rule_that_reads(void *user, const wgt_var *x, size_t count, wgt_var y, wgt_var g,
                               size_t which) {
    (void)user, (void)x, (void)count, (void)y, (void)which;
    return wgt_scale(g, 2 * wgt_peek(wgt_sum(g, WGT_ALL_AXES)));
}

static void a_rule_that_reads_its_upstream_gets_one_row_at_a_time(void **state) {
    wgt_tape *tape = *state;
    const wgt_custom_op op = {sizeof op, "twice", .forward = twice, .rule = rule_that_reads};
    const wgt_var x = random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(20), 1, -1, 1);
    assert_values(wgt_sum(wgt_jacobian(wgt_custom(&op, &x, 1), &x, 1), WGT_ALL_AXES), 0, 40);
}

/* ---- Samples that stop at different steps ---- */

enum { WALKERS = 6, MOST_STEPS = 12 };

typedef struct countdown {
    wgt_var (*of_negative)(wgt_var roots); /* gives NaN in a step after the last */
    wgt_var rate;
    int order; /* of the derivative that is taken inside the function */
} countdown;

static wgt_var total(wgt_var x) { return wgt_sum(x, WGT_ALL_AXES); }
static wgt_var largest(wgt_var x) { return wgt_max_over(x, WGT_ALL_AXES); }
static wgt_var length(wgt_var x) { return wgt_norm(x, WGT_ALL_AXES); }
static wgt_var product(wgt_var x) { return wgt_product(x, WGT_ALL_AXES); }
static wgt_var log_total(wgt_var x) { return wgt_logsumexp(x, WGT_ALL_AXES); }
static wgt_var share(wgt_var x) { return wgt_at(wgt_softmax(x, 0), 0); }
static wgt_var log_share(wgt_var x) { return wgt_at(wgt_log_softmax(x, 0), 0); }
static wgt_var by_itself(wgt_var x) { return wgt_matmul(x, x); }

static void count_down(void *user, wgt_scan_step *step) {
    const countdown *how = user;
    const wgt_var left = step->state[0], both[] = {left, wgt_mul(left, how->rate)};
    step->ys[0] = how->of_negative(wgt_mul(wgt_sqrt(wgt_stack(both, 2, 0)), how->rate));
    step->state[1] = wgt_add(wgt_sin(step->state[1]), step->ys[0]);
    step->state[0] = wgt_sub(left, how->rate);
    step->stop = wgt_less(step->state[0], wgt_constant(step->tape, 0));
}

static void walk(void *user, wgt_tape *tape, const wgt_var *start, wgt_var *y) {
    const countdown *how = user;
    wgt_var state[] = {*start, wgt_constant(tape, 0)}, rows, taken;
    const wgt_scan_options options = {sizeof options, .ys = &rows, 1, .steps_taken = &taken};
    wgt_scan(tape, count_down, user, MOST_STEPS, state, 2, &options);
    *y = wgt_mul(wgt_add(state[1], total(wgt_square(rows))), wgt_cast(taken, WGT_FLOAT64));
    for (int order = 0; order < how->order; order++)
        wgt_gradients(*y, start, 1, y);
}

static void compare_walks(wgt_tape *tape, countdown how) {
    const double starts[WALKERS] = {0.3, 5.1, 2.2, 0.9, 6.5, 3.3};
    const wgt_var xs[] = {wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(WALKERS), starts, WGT_VARIABLE),
                          how.rate = wgt_scalar(tape, 0.7)};
    wgt_var each[WALKERS], ys[2], slopes[2][2];
    for (int i = 0; i < WALKERS; i++)
        walk(&how, tape, (wgt_var[]){wgt_at(xs[0], i)}, &each[i]);
    ys[0] = wgt_stack(each, WALKERS, 0);
    wgt_vmap(walk, &how, xs, 1, &ys[1], 1);
    for (int i = 0; i < 2; i++)
        wgt_gradients(total(wgt_square(ys[i])), xs, 2, slopes[i]);
    assert_ok(tape);
    assert_true(isfinite(wgt_peek(slopes[0][1])));
    assert_alike(ys[1], ys[0], 1e-11);
    for (int k = 0; k < 2; k++)
        assert_alike(slopes[1][k], slopes[0][k], 1e-11);
}

static void steps_after_a_samples_last_reach_nothing(void **state) {
    wgt_var (*const ops[])(wgt_var) = {total,     largest, length,    product,
                                       log_total, share,   log_share, by_itself};
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        for (int order = 0; order < 3; order++) {
            name_case("op %zu, order %d", i, order);
            wgt_tape_reset(*state);
            compare_walks(*state, (countdown){ops[i], .order = order});
        }
    cases_passed();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(every_op_and_its_gradient_take_a_batch),
        TAPE_TEST(per_sample_gradients_need_no_loop),
        TAPE_TEST(edges_and_mistakes),
        TAPE_TEST(steps_after_a_samples_last_reach_nothing),
        TAPE_TEST(a_jacobian_is_one_sweep),
        TAPE_TEST(a_hessian_takes_a_few_times_its_own_memory),
        TAPE_TEST(a_rule_that_reads_its_upstream_gets_one_row_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
