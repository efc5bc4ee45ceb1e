/* wgt_plan_export itself: what it refuses, and that its text depends on the graph alone. */
#include <wengert_models.h>

#include "tests/support/support.h"

/* The source, and then the header. */
typedef struct written {
    char *text;
    size_t size;
    wgt_status status;
} written;

static written exported(wgt_plan *plan, const char *name, const wgt_export_options *options) {
    written result = {0};
    FILE *stream = open_memstream(&result.text, &result.size);
    result.status = wgt_plan_export(plan, name, stream, stream, options);
    assert_int_equal(fclose(stream), 0);
    return result;
}

static void assert_refused(wgt_plan *plan, written result, wgt_status status, const char *words) {
    assert_int_equal(result.status, status);
    assert_non_null(strstr(wgt_plan_error(plan), words));
    assert_int_equal(result.size, 0);
    free(result.text);
}

/* A training step with products large enough to be packed, blocked and shared among threads. */
static wgt_plan *large_step(wgt_tape *tape, wgt_store *store) {
    const wgt_nn nn = {sizeof nn, store, .training = 1, .start = WGT_START_ZEROS};
    const wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(3, 16, 16, 5), 1, -1, 1);
    wgt_var y = wgt_relu(wgt_nn_conv2d(&nn, "conv", x, 5, 3, 3, NULL));
    y = wgt_nn_linear(&nn, "fc", wgt_reshape(y, WGT_SHAPE(3, -1)), 70, NULL);
    const wgt_var loss = wgt_mean(wgt_tanh(y), WGT_ALL_AXES);
    wgt_optimizer_minimize(NULL, store, loss, wgt_constant(tape, 0.1));
    return wgt_compile(tape, &x, 1, &loss, 1, NULL);
}

static written text_of_large_step(wgt_tape *tape) {
    wgt_store *store = wgt_store_new(NULL);
    wgt_plan *plan = large_step(tape, store);
    const written result = exported(plan, "net", NULL);
    assert_int_equal(result.status, WGT_OK);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
    return result;
}

static void kernels_and_threads_change_no_letter(void **state) {
    (void)state;
    const written plain = text_of_large_step(tape_on("plain", 1));
    for (size_t i = 0; i < COUNT(kernel_sets); i++) {
        wgt_tape *tape = tape_on(kernel_sets[i], 3);
        if (!tape)
            continue;
        const written other = text_of_large_step(tape);
        assert_string_equal(other.text, plain.text);
        free(other.text);
    }
    free(plain.text);
}

/* One step of many inputs. At some counts, they do not fit what is left of a block of memory. */
static wgt_plan *wide_step(wgt_tape *tape, size_t count) {
    wgt_var *x = calloc(count, sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(2), i, -1, 1);
    const wgt_var y = wgt_concat(x, count, 0);
    wgt_plan *plan = wgt_compile(tape, x, count, &y, 1, NULL);
    free(x);
    return plan;
}

/* Frees the plan. */
static void fail_each_allocation(wgt_plan *plan, counting_allocator *counter) {
    const size_t live = counter->live_bytes, before = counter->calls;
    const written whole = exported(plan, "net", NULL);
    const size_t calls = counter->calls - before;
    assert_true(calls > 0);
    for (size_t i = 0; i < 2 * calls; i++) {
        counter->fail_from = counter->calls + 1 + i / 2, counter->fails_once = i % 2;
        assert_refused(plan, exported(plan, "net", NULL), WGT_ERROR_MEMORY, "out of memory");
        assert_int_equal(counter->live_bytes, live);
    }
    counter->fail_from = 0;
    const written again = exported(plan, "net", NULL);
    assert_string_equal(again.text, whole.text);
    free(whole.text), free(again.text);
    wgt_plan_free(plan);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    counting_allocator counter;
    const wgt_options options = counting_options(&counter);
    wgt_tape *tape = wgt_tape_new(&options);
    wgt_store *store = wgt_store_new(NULL);
    for (size_t count = 5; count <= 60; count += 5)
        fail_each_allocation(wide_step(tape, count), &counter);
    fail_each_allocation(large_step(tape, store), &counter);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

/* A recurrent net, with an input and a trained weight for each of its steps. */
static wgt_plan *long_step(wgt_tape *tape, wgt_store *store, size_t length) {
    const wgt_nn nn = {sizeof nn, store, .training = 1};
    wgt_var *x = calloc(length, sizeof *x), h = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2, 3), 0);
    for (size_t i = 0; i < length; i++) {
        char name[24];
        (void)snprintf(name, sizeof name, "fc%zu", i);
        x[i] = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(2, 3), i, -1, 1);
        h = wgt_tanh(wgt_add(wgt_nn_linear(&nn, name, h, 3, NULL), x[i]));
    }
    const wgt_var loss = wgt_mean(h, WGT_ALL_AXES);
    wgt_optimizer_minimize(NULL, store, loss, wgt_constant(tape, 0.1));
    wgt_plan *plan = wgt_compile(tape, x, length, &loss, 1, NULL);
    free(x);
    return plan;
}

typedef struct cost {
    size_t letters, bytes;
} cost;

static cost cost_of_long_step(size_t length) {
    counting_allocator counter;
    const wgt_options options = counting_options(&counter);
    wgt_tape *tape = wgt_tape_new(&options);
    wgt_store *store = wgt_store_new(NULL);
    wgt_plan *plan = long_step(tape, store, length);
    const size_t before = counter.peak_bytes = counter.live_bytes;
    const written result = exported(plan, "net", NULL);
    assert_int_equal(result.status, WGT_OK);
    free(result.text);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
    return (cost){result.size, counter.peak_bytes - before};
}

static void text_and_memory_grow_no_faster_than_the_plan(void **state) {
    (void)state;
    const cost few = cost_of_long_step(100), many = cost_of_long_step(1000);
    assert_in_range(many.letters, few.letters, 12 * few.letters);
    assert_in_range(many.bytes, few.bytes, 12 * few.bytes);
}

/* Two stores may even use the very same name. */
static void parameters_with_one_identifier_are_refused(void **state) {
    const char *const others[] = {"a.b", "a_b"};
    for (size_t i = 0; i < COUNT(others); i++) {
        wgt_store *first = wgt_store_new(NULL), *second = wgt_store_new(NULL);
        wgt_tape_reset(*state);
        wgt_store_add(first, "a.b", wgt_scalar(*state, 1), WGT_DATA);
        wgt_store_add(second, others[i], wgt_scalar(*state, 2), WGT_DATA);
        const wgt_var y =
            wgt_add(wgt_param(*state, first, "a.b"), wgt_param(*state, second, others[i]));
        wgt_plan *plan = wgt_compile(*state, NULL, 0, &y, 1, NULL);
        assert_refused(plan, exported(plan, "f", NULL), WGT_ERROR_UNSUPPORTED, others[i]);
        wgt_plan_free(plan);
        wgt_store_free(first), wgt_store_free(second);
    }
}

static const char *give_zero(void *user, const wgt_array *inputs, size_t count,
                             const wgt_array *output) {
    (void)user, (void)inputs, (void)count;
    *(double *)output->data = 0;
    return NULL;
}

static void a_custom_op_is_named(void **state) {
    const wgt_custom_op op = {sizeof op, "bessel", .forward = give_zero};
    const wgt_var x = wgt_scalar(*state, 1), y = wgt_exp(wgt_custom(&op, &x, 1));
    wgt_plan *plan = wgt_compile(*state, &x, 1, &y, 1, NULL);
    assert_refused(plan, exported(plan, "f", NULL), WGT_ERROR_UNSUPPORTED, "\"bessel\"");
    wgt_plan_free(plan);
}

static void bad_requests_are_refused(void **state) {
    const char *const names[] = {"",    "9lives",    "_x",
                                 "a-b", "a\xc3\xa9", "a123456789b123456789c123456789d123456789e"};
    const wgt_var x = wgt_scalar(*state, 1), y = wgt_exp(x);
    wgt_plan *plan = wgt_compile(*state, &x, 1, &y, 1, NULL);
    for (size_t i = 0; i < COUNT(names); i++) {
        const wgt_export_options shared = {sizeof shared, .parameters_of = names[i]};
        assert_refused(plan, exported(plan, names[i], NULL), WGT_ERROR_ARGUMENT,
                       "must be a letter");
        assert_refused(plan, exported(plan, "f", &shared), WGT_ERROR_ARGUMENT, "must be a letter");
    }
    const wgt_export_options no_labels = {sizeof no_labels, .label_count = 2};
    assert_refused(plan, exported(plan, "f", &no_labels), WGT_ERROR_ARGUMENT, "label 0 is NULL");
    assert_refused(plan, exported(plan, NULL, NULL), WGT_ERROR_ARGUMENT, "needs a name");
    assert_refused(NULL, exported(NULL, "f", NULL), WGT_ERROR_ARGUMENT, "no plan");
    assert_int_equal(wgt_plan_export(plan, "f", NULL, stdout, NULL), WGT_ERROR_ARGUMENT);

    char little[100];
    FILE *stream = fmemopen(little, sizeof little, "w");
    assert_int_equal(wgt_plan_export(plan, "f", stream, NULL, NULL), WGT_ERROR_IO);
    (void)fclose(stream);
    wgt_plan_free(plan);
}

static void a_name_that_would_hide_another_is_refused(void **state) {
    const char *const names[][2] = {{"math", "hide <math.h>"},         {"Stdint", "my_Stdint"},
                                    {"features", "hide <features.h>"}, {"unistd", "hide"},
                                    {"wengert", "hide <wengert.h>"},   {"wgt_plan", "clash"}};
    const wgt_var x = wgt_scalar(*state, 1), y = wgt_exp(x);
    wgt_plan *plan = wgt_compile(*state, &x, 1, &y, 1, NULL);
    for (size_t i = 0; i < COUNT(names); i++)
        assert_refused(plan, exported(plan, names[i][0], NULL), WGT_ERROR_ARGUMENT, names[i][1]);
    const written part_of_a_name = exported(plan, "mat", NULL);
    assert_int_equal(part_of_a_name.status, WGT_OK);
    free(part_of_a_name.text);
    wgt_plan_free(plan);
}

/* These would define WGT_ERROR_VALUE, wgi_load, wgt_file_load, wgi_pool_run or v_load. */
static void a_name_that_would_clash_with_ours_is_refused(void **state) {
    const char *const ours[] = {"Wgt", "wgi", "wgt_file", "wgi_pool", "v"};
    const char *const others[] = {"wg", "wgts", "wgi2", "V", "v_"};
    const wgt_var x = wgt_scalar(*state, 1), y = wgt_exp(x);
    wgt_plan *plan = wgt_compile(*state, &x, 1, &y, 1, NULL);
    const wgt_export_options options = {sizeof options, .weights = tmpfile()};
    for (size_t i = 0; i < COUNT(ours); i++) {
        assert_refused(plan, exported(plan, ours[i], &options), WGT_ERROR_ARGUMENT, "clash");
        const written taken = exported(plan, others[i], &options);
        assert_int_equal(taken.status, WGT_OK);
        free(taken.text);
    }
    const written without_a_loader = exported(plan, "v", NULL);
    assert_int_equal(without_a_loader.status, WGT_OK);
    free(without_a_loader.text);
    (void)fclose(options.weights);
    wgt_plan_free(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_and_threads_change_no_letter),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(text_and_memory_grow_no_faster_than_the_plan),
        TAPE_TEST(parameters_with_one_identifier_are_refused),
        TAPE_TEST(a_custom_op_is_named),
        TAPE_TEST(bad_requests_are_refused),
        TAPE_TEST(a_name_that_would_hide_another_is_refused),
        TAPE_TEST(a_name_that_would_clash_with_ours_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
