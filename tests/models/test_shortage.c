/* Each request for memory is refused in turn, once and then for good, and so is each thread. A tape
 * gets its memory in blocks, so the linker also sends the requests for parts of those through here.
 */
#include <errno.h>
#include <pthread.h>

#include "core/backends/cpu/pool.h"
#include "core/tape/tape.h"
#include "tests/models/shortage.h"

static counting_allocator counter;
static size_t threads_left = SIZE_MAX, threads_refused;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_wgi_arena_take(wgi_arena *arena, size_t size);
void *__wrap_wgi_arena_take(wgi_arena *arena, size_t size) {
    bool is_counted = arena->allocator->user == &counter;
    return is_counted && refuses_next(&counter) ? NULL : __real_wgi_arena_take(arena, size);
}

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    if (threads_left == 0)
        return threads_refused++, EAGAIN;
    threads_left--;
    return __real_pthread_create(thread, attributes, start, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- Jobs -------------------------------------------------------------------------------- */

double replayed(wgt_var y, const wgt_var *inputs, size_t count) {
    static double bound[MAX_OPERANDS][1 << 16];
    wgt_plan *plan = wgt_compile(y.tape, inputs, count, &y, 1, NULL);
    for (size_t i = 0; plan && i < count; i++) {
        assert_in_range(wgt_size(inputs[i]), 0, COUNT(bound[i]));
        wgt_read(inputs[i], wgt_type_of(inputs[i]), bound[i], wgt_size(inputs[i]));
        wgt_plan_bind(plan, i, wgt_type_of(inputs[i]), wgt_shape_of(inputs[i]), bound[i]);
    }
    assert_int_equal(wgt_plan_run(plan) == WGT_OK, plan != NULL);
    double result = wgt_plan_item(plan, 0);
    wgt_plan_free(plan);
    return result;
}

static double sweep_and_compile_an_op(place *p) {
    wgt_var x[MAX_OPERANDS], y, slope;
    op_case_leaves(p->tape, &p->op, x);
    y = total_of(op_case_record(&p->op, p->tape, x));
    wgt_backward(y);
    if (wgt_takes_gradient(x[0]) && wgt_gradients(y, x, 1, &slope) == WGT_OK)
        y = total_of(slope);
    double result = replayed(y, x, p->op.operands);
    return wgt_takes_gradient(x[0]) ? result + wgt_item(total_of(wgt_grad(x[0]))) : result;
}

static double share_out_work(place *p) {
    wgt_var x = data(p, WGT_SHAPE(192, 96));
    wgt_var y = total_of(wgt_matmul(x, wgt_transpose(x)));
    return wgt_peek(y) + replayed(y, &x, 1);
}

/* ---- Running short ----------------------------------------------------------------------- */

static void open_place(place *p, int threads, size_t fail_from, bool once) {
    p->options = counting_options(&counter);
    p->options.threads = threads;
    counter.fail_from = fail_from;
    counter.fails_once = once;
    p->tape = wgt_tape_new(&p->options);
    p->store = wgt_store_new(&p->options);
}

static void close_place(place *p) {
    wgt_tape_free(p->tape);
    wgt_store_free(p->store);
    assert_int_equal(counter.live_bytes, 0);
}

static double with_plenty(place *p, job *work, int threads) {
    open_place(p, threads, 0, false);
    double result = work(p);
    assert_ok(p->tape);
    close_place(p);
    return result;
}

/* A refusal must be an error, with three exceptions: a job may have no use for the store, and a
 * tape and a plan each work alone if there is no memory for their threads. */
static void refuse_each_request(place *p, job *work, int threads, bool once) {
    const double want = with_plenty(p, work, threads);
    size_t failures = 0, requests = counter.calls;
    for (size_t request = 1; request <= requests; request++) {
        open_place(p, threads, request, once);
        double got = work(p);
        if (wgt_tape_status(p->tape) != WGT_OK) {
            assert_fails(p->tape, WGT_ERROR_MEMORY, "out of memory");
            failures++;
        } else {
            assert_true(threads > 1 || !p->store);
            assert_close(got, want, 0);
        }
        if (!once && p->tape && p->store && wgt_tape_status(p->tape) != WGT_OK) {
            counter.fail_from = 0;
            wgt_tape_reset(p->tape);
            assert_close(work(p), want, 0);
        }
        close_place(p);
    }
    assert_in_range(failures, requests - (threads > 1 ? 3 : 1), requests);
}

static void refuse_for_a_job(void **state) {
    const named_job *each = *state;
    refuse_each_request(&(place){0}, each->work, 1, true);
    if (!each->is_slow)
        refuse_each_request(&(place){0}, each->work, 1, false);
}

static void threads_short_of_memory(void **state) {
    (void)state;
    refuse_each_request(&(place){0}, share_out_work, 2, true);
    refuse_each_request(&(place){0}, share_out_work, 2, false);
}

/* A refusal that is not repeated is the harder one: nothing else stops an op that goes on. */
static void every_op_short_of_memory(void **state) {
    (void)state;
    for (size_t row = 0; row < op_row_count(); row++) {
        const op_row op = op_row_at(row);
        for (size_t setting = 0; setting < op.setting_count; setting++) {
            const size_t index = op_cases_before(row) + setting * LAYOUT_COUNT + STRIDED;
            place p = {.op = op_case_at(index, (wgt_type)(setting % 2), 3)};
            if (!op.elementwise || setting == row % op.setting_count)
                refuse_each_request(&p, sweep_and_compile_an_op, 1, true);
        }
    }
}

/* The tape and the plan each want three threads beside the caller's. */
static void work_goes_on_without_the_threads_that_cannot_start(void **state) {
    (void)state;
    const double want = with_plenty(&(place){0}, share_out_work, 1);
    for (size_t allowed = 0; allowed <= 6; allowed++) {
        threads_left = allowed, threads_refused = 0;
        assert_close(with_plenty(&(place){0}, share_out_work, 4), want, 0);
        assert_int_equal(threads_refused > 0, wgi_has_threads && allowed < 6);
    }
    threads_left = SIZE_MAX;
}

static int run_jobs(const named_job *each) {
    int failures = 0;
    for (; each->name; each++) {
        const struct CMUnitTest test[] = {
            {.name = each->name, .test_func = refuse_for_a_job, .initial_state = (void *)each}};
        failures += cmocka_run_group_tests(test, NULL, NULL);
    }
    return failures;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_short_of_memory),
        cmocka_unit_test(threads_short_of_memory),
        cmocka_unit_test(work_goes_on_without_the_threads_that_cannot_start),
    };
    return run_jobs(op_jobs) + run_jobs(model_jobs) + cmocka_run_group_tests(tests, NULL, NULL);
}
