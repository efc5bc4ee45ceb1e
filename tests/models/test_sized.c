/* Programs that were built with an older or a newer header, whose structs have other sizes. */
#include <wengert_models.h>

#include "tests/support/support.h"

/* The struct, and a field of some later version. */
#define NEWER(type, name, ...)                                                                     \
    struct {                                                                                       \
        type known;                                                                                \
        int64_t future;                                                                            \
    } name = {{.size = sizeof name, __VA_ARGS__}, 0}

#define assert_too_new(tape) assert_fails(tape, WGT_ERROR_ARGUMENT, "a field is set that this")

/* A new field in the padding at the end would leave the size as it was, and read as garbage. */
#define assert_ends_at(type, last)                                                                 \
    assert_int_equal(offsetof(type, last) + sizeof((type){0}.last), sizeof(type))

static void no_struct_ends_in_padding(void **state) {
    (void)state;
    /* NOLINTBEGIN(bugprone-sizeof-expression): the size of the pointer is meant */
    assert_ends_at(wgt_options, precision);
    assert_ends_at(wgt_window, output_padding);
    assert_ends_at(wgt_cross_entropy_options, has_ignored);
    assert_ends_at(wgt_plan_options, precision);
    assert_ends_at(wgt_export_options, weights);
    assert_ends_at(wgt_custom_op, backward);
    assert_ends_at(wgt_nn, new_layers);
    assert_ends_at(wgt_nn_options, bidirectional);
    assert_ends_at(wgt_cache, slots);
    assert_ends_at(wgt_attention_options, causal);
    assert_ends_at(wgt_schedule, factor);
    assert_ends_at(wgt_optimizer, newton_schulz_steps);
    assert_ends_at(wgt_parameter_group, frozen);
    /* NOLINTEND(bugprone-sizeof-expression) */
}

static void nets(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = wgt_store_new(NULL);
    wgt_var x = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(2), 1);
    wgt_nn older = {offsetof(wgt_nn, gain), store, .training = 1, WGT_START_ZEROS, .gain = -1};
    assert_values(wgt_nn_linear(&older, "a", x, 1, NULL), 0, 0);
    NEWER(wgt_nn, newer, .store = store);
    assert_values(wgt_nn_linear(&newer.known, "a", x, 1, NULL), 0, 0);
    newer.future = 1;
    wgt_nn_linear(&newer.known, "a", x, 1, NULL);
    assert_too_new(tape);
    wgt_store_free(store);
}

static void options_of_layers(void **state) {
    wgt_tape *tape = *state;
    wgt_nn nn = {.size = sizeof nn, .store = wgt_store_new(NULL), .training = 1};
    wgt_var x = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(2), 1);
    wgt_nn_options older = {offsetof(wgt_nn_options, groups), .no_bias = 1, .groups = 7};
    NEWER(wgt_nn_options, newer, .no_bias = 1);
    wgt_nn_linear(&nn, "a", x, 1, &older);
    wgt_nn_linear(&nn, "b", x, 1, &newer.known);
    assert_ok(tape);
    assert_int_equal(wgt_store_count(nn.store), 2);
    newer.future = 1;
    wgt_nn_linear(&nn, "b", x, 1, &newer.known);
    assert_too_new(tape);
    wgt_store_free(nn.store);
}

static void schedules(void **state) {
    wgt_tape *tape = *state;
    wgt_schedule older = {offsetof(wgt_schedule, steps), .warmup = 4, .steps = -1};
    NEWER(wgt_schedule, newer, .warmup = 4);
    wgt_var steps = wgt_arange(tape, WGT_INDEX, 5);
    assert_values(wgt_schedule_at(&older, steps), 0, 0.25, 0.5, 0.75, 1, 1);
    assert_values(wgt_schedule_at(&newer.known, steps), 0, 0.25, 0.5, 0.75, 1, 1);
    assert_values(wgt_schedule_at(NULL, steps), 0, 1, 1, 1, 1, 1);
    newer.future = 1;
    wgt_schedule_at(&newer.known, steps);
    assert_too_new(tape);
}

static wgt_var after_a_step(wgt_tape *tape, wgt_store *store, const wgt_optimizer *optimizer) {
    wgt_optimizer_minimize(optimizer, store, wgt_param(tape, store, "w"), wgt_constant(tape, 1));
    wgt_commit(tape);
    return wgt_param(tape, store, "w");
}

static void optimizers(void **state) {
    wgt_tape *tape = *state;
    wgt_store *store = wgt_store_new(NULL);
    wgt_store_add(store, "w", wgt_constant(tape, 0), WGT_VARIABLE);
    wgt_optimizer older = {offsetof(wgt_optimizer, beta1), .momentum = 0.5, .beta1 = 2};
    NEWER(wgt_optimizer, newer, .momentum = 0.5);
    assert_values(after_a_step(tape, store, &older), 0, -1);
    assert_values(after_a_step(tape, store, &newer.known), 0, -2.5);
    newer.future = 1;
    after_a_step(tape, store, &newer.known);
    assert_too_new(tape);
    wgt_store_free(store);
}

static size_t bytes_of_a_file(const wgt_options *options, const counting_allocator *counter) {
    wgt_file *file = wgt_file_new(options);
    assert_non_null(file);
    size_t bytes = counter->live_bytes;
    wgt_file_free(file);
    return bytes;
}

static void options_of_files(void **state) {
    (void)state;
    counting_allocator counter;
    wgt_options older = counting_options(&counter);
    older.threads = -1;
    older.size = offsetof(wgt_options, pool);
    assert_true(bytes_of_a_file(&older, &counter) > 0);
    older.size = offsetof(wgt_options, allocator);
    assert_int_equal(bytes_of_a_file(&older, &counter), 0);
    NEWER(wgt_options, newer, .allocator = &counter.allocator);
    assert_true(bytes_of_a_file(&newer.known, &counter) > 0);
    newer.future = 1;
    assert_null(wgt_file_new(&newer.known));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_struct_ends_in_padding),
        TAPE_TEST(nets),
        TAPE_TEST(options_of_layers),
        TAPE_TEST(schedules),
        TAPE_TEST(optimizers),
        cmocka_unit_test(options_of_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
