/* Graphs that are very deep, wide or large. Work is counted, or shown by traps, and never timed. */
#include <wengert_models.h>

#include "core/tape/value.h"
#include "tests/support/support.h"

/* The updates come last on the tape, where they would hold two values of each layer. */
static void a_budget_shrinks_the_training_of_a_deep_net(void **state) {
    enum { LAYERS = 400, BYTES_OF_A_LAYER = 1024 * 8 * sizeof(float) };
    wgt_tape *tape = *state;
    tape->deferral.always = true;
    const wgt_nn nn = {sizeof nn, wgt_store_new(NULL), .training = 1};
    const wgt_nn_options options = {sizeof options, .no_bias = 1};
    wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(1024, 8), 0, -1, 1), y = x;
    for (int layer = 0; layer < LAYERS; layer++) {
        char name[16];
        snprintf(name, sizeof name, "fc%d", layer);
        y = wgt_tanh(wgt_nn_linear(&nn, name, y, 8, &options));
    }
    y = wgt_mean(wgt_square(y), WGT_ALL_AXES);
    wgt_optimizer_minimize(NULL, nn.store, y, wgt_constant(tape, 0.01));
    const wgt_plan_options within = {sizeof within, .budget = LAYERS * BYTES_OF_A_LAYER / 2};
    wgt_plan *plan = wgt_compile(tape, &x, 1, &y, 1, &within);
    assert_ok(tape);
    assert_in_range(wgt_plan_size(plan), 1, within.budget);
    wgt_plan_free(plan);
    wgt_store_free(nn.store);
}

static void double_the_state(void *user, wgt_scan_step *step) {
    (void)user;
    step->state[0] = wgt_add(step->state[0], step->state[0]);
}

/* The sum is pending and constant, as a layer's initial weights are, but its node has no details.
 */
static void a_scalar_from_a_constant_loop_can_be_stored(void **state) {
    wgt_tape *tape = *state;
    tape->deferral.always = true;
    wgt_store *store = wgt_store_new(NULL);
    wgt_var x = wgt_constant(tape, 1);
    wgt_scan(tape, double_the_state, NULL, 3, &x, 1, NULL);
    assert_int_equal(wgt_store_add(store, "x", wgt_add(x, x), WGT_DATA), WGT_OK);
    assert_values(wgt_param(tape, store, "x"), 0, 16);
    wgt_store_free(store);
}

static void every_node_of_a_tape_can_be_an_output(void **state) {
    wgt_tape *tape = *state;
    wgt_var x = wgt_scalar(tape, 1), y = x, nodes[16];
    wgt_scan(tape, double_the_state, NULL, 3, &y, 1, NULL);
    wgt_require_finite(y, "y");
    const size_t count = wgt_node_count(tape);
    assert_in_range(count, 1, COUNT(nodes));
    for (size_t i = 0; i < count; i++)
        nodes[i] = wgt_node(tape, i);
    wgt_plan *plan = wgt_compile(tape, &x, 1, nodes, count, NULL);
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, &(double){5});
    assert_int_equal(wgt_plan_run(plan), WGT_OK);
    assert_close(wgt_plan_item(plan, wgt_node_index(y)), 40, 0);
    wgt_plan_free(plan);
}

/* The outputs take just under SIZE_MAX bytes, so the rest of the plan would wrap the sum around. */
static void a_slab_that_fills_the_address_space_is_refused(void **state) {
    wgt_tape *tape = *state;
    tape->deferral.always = true;
    wgt_var x = random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(1), 0, -1, 1), outputs[128];
    for (size_t i = 0; i < COUNT(outputs); i++) {
        const int64_t size = (int64_t)(SIZE_MAX / COUNT(outputs) / sizeof(double) + 1) - 8 * !i;
        outputs[i] = wgt_add(x, wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(size), (double)i));
    }
    assert_ok(tape);
    assert_null(wgt_compile(tape, &x, 1, outputs, COUNT(outputs), NULL));
    assert_fails(tape, WGT_ERROR_MEMORY, "out of memory");
}

/* ---- Work that must not grow with the square of the nodes ---- */

/* Whatever so much as looks at one of these nodes follows a NULL pointer. */
static void plant_traps(wgt_tape *tape, uint32_t first, uint32_t end) {
    for (uint32_t index = first; index < end; index++)
        *wgi_node_at(tape, index) = (wgi_node){.flags = WGI_HAS_DETAILS | WGI_TAKES_GRADIENT};
}

static void a_view_finds_its_memory_in_one_step(void **state) {
    wgt_var x = random_tensor(*state, WGT_FLOAT32, WGT_SHAPE(2, 3), 0, -1, 1), y = x;
    for (int i = 0; i < 100; i++)
        y = wgt_transpose(y);
    plant_traps(*state, wgi_index(x) + 1, wgi_index(y));
    assert_int_equal(wgi_holder_of(*state, wgi_index(y)), wgi_index(x));
}

static wgt_store *store_of_two(wgt_tape *tape) {
    wgt_store *store = wgt_store_new(NULL);
    wgt_store_add(store, "a", wgt_constant(tape, 1), WGT_VARIABLE);
    wgt_store_add(store, "b", wgt_constant(tape, 2), WGT_VARIABLE);
    return store;
}

static void accumulating_does_not_search_the_other_assignments(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = store_of_two(tape);
    const wgt_var a = wgt_param(tape, store, "a"), ten = wgt_constant(tape, 10);
    wgt_accumulate(a, 1, ten);
    wgt_accumulate(wgt_param(tape, store, "b"), 1, ten);
    const uint32_t other = tape->assignment - 1;
    const wgi_node saved = *wgi_node_at(tape, other);
    plant_traps(tape, other, other + 1);
    for (int round = 0; round < 2; round++) { /* the rewind brings the first one back */
        const wgt_position before = wgt_mark(tape);
        assert_values(wgt_accumulate(a, 1, ten), 0, 11);
        assert_values(wgt_accumulate(a, 1, ten), 0, 21);
        wgt_rewind(tape, before);
    }
    *wgi_node_at(tape, other) = saved;
    wgt_store_free(store);
}

static void one_search_serves_all_the_unreached_weights(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = store_of_two(tape);
    const wgt_var a = wgt_param(tape, store, "a"), b = wgt_param(tape, store, "b");
    const wgt_var inner = wgt_sin(wgt_scalar(tape, 1));
    wgt_backward(wgt_sin(inner));
    assert_false(wgt_is_reached(wgt_grad(a)));
    const wgi_node saved = *wgi_node_of(inner);
    plant_traps(tape, wgi_index(inner), wgi_index(inner) + 1);
    assert_false(wgt_is_reached(wgt_grad(b)));
    *wgi_node_of(inner) = saved;

    wgt_backward(wgt_where(wgt_constant(tape, 1), a, wgt_sin(b))); /* a new root, a new search */
    assert_true(wgt_is_reached(wgt_grad(b)));
    wgt_store_free(store);
}

static const char *count_and_refuse(void *user, const wgt_array *x, size_t count,
                                    const wgt_array *y) {
    (void)x, (void)y;
    *(size_t *)user += count;
    return "refused";
}

static void a_drawing_tries_a_failing_op_once(void **state) {
    wgt_tape *tape = *state;
    tape->deferral.always = true;
    size_t calls = 0;
    const wgt_custom_op op = {sizeof op, "refuse", &calls, .forward = count_and_refuse};
    wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(4), 0, -1, 1);
    x = wgt_custom(&op, &x, 1);
    for (int i = 0; i < 20; i++)
        x = wgt_sin(x);
    FILE *stream = tmpfile();
    assert_int_equal(wgt_write_table(tape, stream), WGT_OK);
    assert_int_equal(fclose(stream), 0);
    assert_int_equal(calls, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(a_budget_shrinks_the_training_of_a_deep_net),
        TAPE_TEST(a_scalar_from_a_constant_loop_can_be_stored),
        TAPE_TEST(every_node_of_a_tape_can_be_an_output),
        TAPE_TEST(a_slab_that_fills_the_address_space_is_refused),
        TAPE_TEST(a_view_finds_its_memory_in_one_step),
        TAPE_TEST(accumulating_does_not_search_the_other_assignments),
        TAPE_TEST(one_search_serves_all_the_unreached_weights),
        TAPE_TEST(a_drawing_tries_a_failing_op_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
