/* The replaceable allocator: it serves every need, may fail at any call, and gets all back. */
#include <pthread.h>

#include "tests/support/support.h"

FUNCTION(cube, wgt_mul(wgt_square(*x), *x))

/* Needs every kind of memory: chunks of nodes, arenas, names, slots, an inner tape, and threads.
 * Returns a number that depends on all of it, and updates the parameter "w". */
static double step(wgt_tape *tape, wgt_store *store) {
    wgt_var w = wgt_param(tape, store, "w"), x = wgt_named(wgt_scalar(tape, 0.5), "x"), y = x;
    for (int i = 0; i < 2500; i++)
        y = wgt_sin(y);
    wgt_var product = wgt_matmul(w, wgt_transpose(w));
    wgt_var mean = wgt_mean(wgt_checkpoint(cube, NULL, &product, 1), WGT_ALL_AXES);
    wgt_var loss = wgt_mul(y, wgt_add(mean, wgt_at(w, 7))), slope;
    wgt_gradients(loss, &x, 1, &slope);
    wgt_backward(slope);
    wgt_assign(w, wgt_sub(w, wgt_grad(w)));
    double result = wgt_item(wgt_add(wgt_grad(x), wgt_at(wgt_grad(w), 7)));
    return wgt_commit(tape) == WGT_OK ? result : NAN;
}

static wgt_var start(wgt_tape *tape) {
    return wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(200, 100), 0.125);
}

static double step_from_the_start(wgt_tape *tape, wgt_store *store) {
    wgt_tape_reset(tape);
    if (wgt_store_has(store, "w"))
        wgt_store_set(store, "w", start(tape));
    else if (wgt_store_add(store, "w", start(tape), WGT_VARIABLE))
        return wgt_item(wgt_fail(tape, WGT_ERROR_MEMORY, "%s", wgt_store_error(store)));
    return step(tape, store);
}

static double step_with(const wgt_options *options) {
    wgt_tape *tape = wgt_tape_new(options);
    wgt_store *store = wgt_store_new(options);
    double result = step_from_the_start(tape, store);
    assert_ok(tape);
    wgt_tape_free(tape), wgt_store_free(store);
    return result;
}

static void assert_unchanged(wgt_store *store) {
    wgt_tape *reader = wgt_tape_new(NULL);
    if (wgt_store_has(store, "w"))
        assert_alike(wgt_param(reader, store, "w"), start(reader), 0);
    wgt_tape_free(reader);
}

static void each_allocation_may_fail_and_the_tape_recovers(void **state) {
    (void)state;
    counting_allocator counter;
    wgt_options options = counting_options(&counter);
    options.threads = 2;
    const double want = step_with(&options);
    const size_t calls = counter.calls;
    assert_true(calls > 20 && isfinite(want));
    for (size_t call = 1; call <= calls; call++) {
        counter.calls = 0, counter.fail_from = call;
        wgt_tape *tape = wgt_tape_new(&options);
        wgt_store *store = wgt_store_new(&options);
        assert_close(step_from_the_start(tape, store), NAN, 0);
        assert_fails(tape, WGT_ERROR_MEMORY, "out of memory");
        assert_unchanged(store);
        counter.fail_from = 0;
        if (tape && store)
            assert_close(step_from_the_start(tape, store), want, 0);
        wgt_tape_free(tape), wgt_store_free(store);
        assert_int_equal(counter.live_bytes, 0);
    }
}

static void like_steps_soon_stop_allocating(void **state) {
    (void)state;
    counting_allocator counter;
    wgt_options options = counting_options(&counter);
    wgt_tape *tape = wgt_tape_new(&options);
    wgt_store *store = wgt_store_new(&options);
    for (int i = 0; i < 3; i++)
        step_from_the_start(tape, store);
    size_t calls = counter.calls, bytes = counter.live_bytes;
    step_from_the_start(tape, store);
    assert_ok(tape);
    assert_int_equal(counter.calls, calls + 1); /* the copy of the name */
    assert_int_equal(counter.live_bytes, bytes);
    wgt_tape_free(tape), wgt_store_free(store);
}

/* The least that malloc promises: memory that is dirty, and aligned to 16 bytes but not to 32. */
typedef struct strict {
    pthread_t owner;
    size_t blocks, faults;
} strict;
enum { OFFSET = 16 };

static void *allocate_strictly(void *user, size_t size) {
    strict *self = user;
    self->blocks++;
    self->faults += !pthread_equal(self->owner, pthread_self());
    char *memory = aligned_alloc(64, (size + OFFSET + 63) / 64 * 64);
    memset(memory, 0xff, size + OFFSET);
    memcpy(memory, &size, sizeof size);
    return memory + OFFSET;
}

static void release_strictly(void *user, void *given, size_t size) {
    strict *self = user;
    char *memory = (char *)given - OFFSET;
    self->blocks--;
    self->faults += !pthread_equal(self->owner, pthread_self());
    self->faults += memcmp(memory, &size, sizeof size) != 0;
    free(memory);
}

static void an_allocator_need_promise_no_more_than_malloc(void **state) {
    (void)state;
    strict self = {.owner = pthread_self()};
    wgt_allocator allocator = {allocate_strictly, release_strictly, &self};
    wgt_options options = {.size = sizeof options, .allocator = &allocator, .threads = 3};
    assert_close(step_with(&options), step_with(NULL), 0);
    assert_int_equal(self.blocks, 0);
    assert_int_equal(self.faults, 0);
}

static void views_and_borrowed_arrays_copy_nothing(void **state) {
    (void)state;
    static float data[1000][1000];
    counting_allocator counter;
    wgt_options options = counting_options(&counter);
    options.threads = 1;
    wgt_tape *tape = wgt_tape_new(&options);
    data[3][2] = 5;
    wgt_var x = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(1000000), data, WGT_DATA | WGT_BORROW);
    x = wgt_transpose(wgt_reshape(x, WGT_SHAPE(1000, -1)));
    wgt_var view = wgt_permute(wgt_broadcast(x, WGT_SHAPE(7, 1000, 1000)), WGT_AXES(1, 2, 0));
    assert_values(wgt_at(wgt_slice(view, 0, 2, 999, 2), 3 * 7), 0, 5);
    wgt_var thin = wgt_slice(x, 1, 0, 4, 1);
    assert_values(wgt_at(wgt_matmul(wgt_transpose(x), thin), 3 * 4 + 3), 0, 25);
    assert_in_range(counter.peak_bytes, 1, sizeof data / 4);
    wgt_tape_free(tape);
}

static void an_array_that_is_not_borrowed_is_copied(void **state) {
    double data[] = {1, 2};
    wgt_var x = wgt_tensor(*state, WGT_FLOAT64, WGT_SHAPE(2), data, WGT_DATA);
    data[0] = 9;
    assert_values(x, 0, 1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail_and_the_tape_recovers),
        cmocka_unit_test(like_steps_soon_stop_allocating),
        cmocka_unit_test(an_allocator_need_promise_no_more_than_malloc),
        cmocka_unit_test(views_and_borrowed_arrays_copy_nothing),
        TAPE_TEST(an_array_that_is_not_borrowed_is_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
