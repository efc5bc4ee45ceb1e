/* Ops in combination: seeded graphs against finite differences, and against themselves. */
#include "tests/support/random_graph.h"

static random_graph graph_number(uint64_t seed, wgt_type type) {
    return (random_graph){.seed = seed,
                          .steps = 4 + seed % 21,
                          .type = type,
                          .width = 3 + seed % 4,
                          .scalars_only = seed % 5 == 0};
}

static wgt_var record_order(wgt_tape *tape, random_graph graph, int order) {
    wgt_var leaves[GRAPH_LEAVES];
    random_graph_leaves(tape, &graph, 0, leaves);
    return derivative_record(&(derivative){random_graph_record, &graph, GRAPH_LEAVES, order}, tape,
                             leaves);
}

static void check_order(wgt_tape *tape, int order, uint64_t graphs) {
    for (uint64_t seed = 0; seed < graphs; seed++) {
        wgt_tape_reset(tape);
        random_graph graph = graph_number(seed, WGT_FLOAT64);
        wgt_var leaves[GRAPH_LEAVES];
        random_graph_leaves(tape, &graph, 0, leaves);
        derivative below = {random_graph_record, &graph, GRAPH_LEAVES, order - 1};
        if (wgt_check_gradients(derivative_record, &below, leaves, GRAPH_LEAVES, 1e-6) != WGT_OK)
            fail_msg("graph %d: %s", (int)seed, wgt_tape_error(tape));
    }
}

static void first_derivatives_match_finite_differences(void **state) {
    check_order(*state, 1, 300);
}
static void second_derivatives_match_finite_differences(void **state) {
    check_order(*state, 2, 80);
}
static void third_derivatives_match_finite_differences(void **state) { check_order(*state, 3, 20); }

static void float32_follows_float64(void **state) {
    for (uint64_t seed = 0; seed < 200; seed++)
        for (int order = 0; order <= 1; order++) {
            wgt_tape_reset(*state);
            wgt_var single = record_order(*state, graph_number(seed, WGT_FLOAT32), order);
            assert_alike(single, record_order(*state, graph_number(seed, WGT_FLOAT64), order),
                         1e-5);
            assert_int_equal(wgt_type_of(single), WGT_FLOAT32);
        }
}

static void kernel_sets_agree_with_the_plain_one(void **state) {
    (void)state;
    wgt_tape *plain = tape_on("plain", 1);
    for (size_t set = 1; set < COUNT(kernel_sets); set++) {
        wgt_tape *tape = tape_on(kernel_sets[set], 1);
        for (uint64_t seed = 0; tape && seed < 100; seed++) {
            wgt_tape_reset(tape), wgt_tape_reset(plain);
            random_graph graph = graph_number(seed, WGT_FLOAT64);
            graph.width = 3 + seed % 37;
            assert_alike(record_order(tape, graph, 1), record_order(plain, graph, 1), 1e-13);
        }
        wgt_tape_free(tape);
    }
    wgt_tape_free(plain);
}

static void a_checkpoint_changes_nothing(void **state) {
    wgt_tape *tape = *state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        wgt_tape_reset(tape);
        random_graph graph = graph_number(seed, WGT_FLOAT64);
        wgt_var leaves[GRAPH_LEAVES];
        random_graph_leaves(tape, &graph, 0, leaves);
        wgt_var direct = random_graph_record(&graph, tape, leaves);
        wgt_var kept = wgt_checkpoint(random_graph_record, &graph, leaves, GRAPH_LEAVES);
        assert_alike(kept, direct, 0);
        assert_alike(wgt_jacobian(kept, leaves, GRAPH_LEAVES),
                     wgt_jacobian(direct, leaves, GRAPH_LEAVES), 1e-14);
    }
}

static void forward_and_reverse_products_agree(void **state) {
    wgt_tape *tape = *state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        wgt_tape_reset(tape);
        random_graph graph = graph_number(seed, WGT_FLOAT64);
        wgt_var leaves[GRAPH_LEAVES], tangents[GRAPH_LEAVES], dot = wgt_constant(tape, 0);
        random_graph_leaves(tape, &graph, 0, leaves);
        random_graph_leaves(tape, &graph, 1, tangents);
        wgt_var y = random_graph_record(&graph, tape, leaves);
        wgt_backward(y);
        for (size_t k = 0; k < GRAPH_LEAVES; k++)
            dot = wgt_add(dot, wgt_sum(wgt_mul(wgt_grad(leaves[k]), tangents[k]), WGT_ALL_AXES));
        assert_alike(wgt_jvp(y, leaves, tangents, GRAPH_LEAVES), dot, 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(first_derivatives_match_finite_differences),
        TAPE_TEST(second_derivatives_match_finite_differences),
        TAPE_TEST(third_derivatives_match_finite_differences),
        TAPE_TEST(float32_follows_float64),
        cmocka_unit_test(kernel_sets_agree_with_the_plain_one),
        TAPE_TEST(a_checkpoint_changes_nothing),
        TAPE_TEST(forward_and_reverse_products_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
