/* A native plan keeps the promises of a plan, and the compiler leaves nothing behind. */
#include <dirent.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wengert_models.h>

#include "tests/core/plan/export/loader.h"
#include "tests/support/random_graph.h"

/* The loader's empty folder is where the library works. */
static void work_in(const loader *all) {
    char *path = realpath(all->folder, NULL);
    setenv("TMPDIR", path, 1);
    free(path);
}

static size_t temporary_files(void) {
    const char *path = getenv("TMPDIR");
    size_t count = 0;
    DIR *folder = opendir(path ? path : ".");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

static void make_native(wgt_plan *plan) {
    if (wgt_plan_make_native(plan, NULL) != WGT_OK)
        fail_msg("%s", wgt_plan_error(plan));
    assert_true(lines_with(plan, ", native") > 0);
}

static void halve(void *user, wgt_scan_step *step) {
    (void)user;
    step->state[0] = wgt_scale(step->state[0], 0.5);
    wgt_require_finite(wgt_sqrt(step->state[0]), "the root");
    step->stop = wgt_less(step->state[0], wgt_constant(step->tape, 1));
}

/* w = w + 1, if x < 5000 and x can be halved to below 1 in 10 steps. */
static wgt_plan *guarded_plan(wgt_tape *tape, wgt_store *store, const double *x) {
    wgt_store_add(store, "w", wgt_constant(tape, 0), WGT_VARIABLE);
    const wgt_var input = wgt_scalar(tape, 8), w = wgt_param(tape, store, "w");
    wgt_var y = input;
    assert_true(wgt_branch(wgt_less(wgt_add(input, input), wgt_constant(tape, 10000))));
    wgt_assign(w, wgt_add(w, wgt_constant(tape, 1)));
    wgt_scan(tape, halve, NULL, 10, &y, 1, NULL);
    wgt_plan *plan = wgt_compile(tape, &input, 1, &y, 1, NULL);
    assert_ok(tape);
    wgt_plan_bind(plan, 0, WGT_FLOAT64, WGT_SCALAR_SHAPE, x);
    return plan;
}

static void guards_hold_and_a_failed_run_updates_nothing(void **state) {
    work_in(*state);
    counting_allocator counter;
    const wgt_options options = counting_options(&counter);
    wgt_tape *tape = wgt_tape_new(&options);
    wgt_store *store = wgt_store_new(NULL);
    double x = 12;
    wgt_plan *plan = guarded_plan(tape, store, &x);
    assert_int_equal(lines_with(plan, "native"), 0);
    make_native(plan);
    make_native(plan);
    assert_int_equal(lines_with(plan, "results 0, native"), 1);
    assert_int_equal(temporary_files(), 0);
    const struct {
        double x;
        wgt_status status;
        const char *words;
    } runs[] = {{12, WGT_OK, ""},
                {6000, WGT_ERROR_BRANCH, "branch"},
                {2000, WGT_ERROR_VALUE, "has not stopped"},
                {-1, WGT_ERROR_VALUE, "the root"},
                {3, WGT_OK, ""}};
    const size_t calls = counter.calls;
    for (size_t i = 0; i < COUNT(runs); i++) {
        x = runs[i].x;
        assert_int_equal(wgt_plan_run(plan), runs[i].status);
        assert_non_null(strstr(wgt_plan_error(plan), runs[i].words));
    }
    assert_int_equal(counter.calls, calls);
    assert_close(wgt_plan_item(plan, 0), 0.75, 0);
    wgt_tape_reset(tape);
    assert_values(wgt_param(tape, store, "w"), 0, 2);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
    assert_int_equal(counter.live_bytes, 0);
}

static void assert_refused(wgt_plan *plan, const char *compiler, wgt_status status,
                           const char *words) {
    assert_int_equal(
        wgt_plan_make_native(plan, &(wgt_native_options){sizeof(wgt_native_options), compiler}),
        status);
    if (!strstr(wgt_plan_error(plan), words))
        fail_msg("%s", wgt_plan_error(plan));
    assert_int_equal(lines_with(plan, "native"), 0);
    run_plan(plan);
    assert_close(wgt_plan_item(plan, 0), 0.75, 0);
}

static void without_a_compiler_the_plan_stays_as_it_was(void **state) {
    work_in(*state);
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    wgt_plan *plan = guarded_plan(tape, store, &(double){12});
    assert_refused(plan, "no-such-compiler", WGT_ERROR_UNSUPPORTED,
                   "cannot run the C compiler \"no-such-compiler\"");
    /* A shell would split this, and find a compiler. */
    assert_refused(plan, "cc -O1", WGT_ERROR_UNSUPPORTED, "cannot run the C compiler");
    assert_refused(plan, "false", WGT_ERROR_UNSUPPORTED, "\"false\" has failed");
    assert_refused(plan, "true", WGT_ERROR_UNSUPPORTED, "\"true\" has failed");
    assert_refused(plan, "ls", WGT_ERROR_UNSUPPORTED, "has failed: ls");
    assert_int_equal(temporary_files(), 0);
    setenv("TMPDIR", "/no/such/folder", 1);
    assert_refused(plan, NULL, WGT_ERROR_IO, "cannot make a folder in /no/such/folder");
    work_in(*state);
    void (*const handler)(int) = signal(SIGCHLD, SIG_IGN);
    make_native(plan);
    (void)signal(SIGCHLD, handler);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

/* Each is compiled while the one before is still loaded. */
static void random_graphs_agree(void **state) {
    work_in(*state);
    wgt_plan *before = NULL;
    for (uint64_t seed = 0; seed < 8; seed++) {
        wgt_tape *tape = tape_on(kernel_sets[seed % 4], 2);
        if (!tape)
            continue;
        random_graph graph = {seed, 12, seed & 4 ? WGT_FLOAT32 : WGT_FLOAT64, 19,
                              .scalars_only = seed % 3 == 0};
        wgt_var leaves[GRAPH_LEAVES];
        random_graph_leaves(tape, &graph, 0, leaves);
        const wgt_var y = derivative_record(
            &(derivative){random_graph_record, &graph, GRAPH_LEAVES, 1}, tape, leaves);
        wgt_plan *plan = wgt_compile(tape, leaves, GRAPH_LEAVES, &y, 1, NULL);
        make_native(plan);
        wgt_plan_free(before);
        for (size_t k = 0; k < GRAPH_LEAVES; k++)
            bind_leaf(plan, k, leaves[k]);
        run_plan(before = plan);
        double got[128];
        wgt_plan_read(plan, 0, WGT_FLOAT64, got, wgt_size(y));
        assert_alike(wgt_tensor(tape, WGT_FLOAT64, wgt_shape_of(y), got, WGT_DATA), y,
                     seed & 4 ? 2e-4 : 1e-11);
        wgt_tape_free(tape);
    }
    wgt_plan_free(before);
}

static double train(bool is_native) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    const wgt_nn nn = {sizeof nn, store, .training = 1};
    const wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(11, 20), 1, -1, 1);
    const wgt_var y =
        wgt_nn_linear(&nn, "out", wgt_relu(wgt_nn_linear(&nn, "in", x, 24, NULL)), 20, NULL);
    const wgt_var loss = wgt_squared_error(y, x);
    wgt_optimizer_minimize(&(wgt_optimizer){sizeof(wgt_optimizer), .method = WGT_ADAM}, store, loss,
                           wgt_constant(tape, 0.01));
    wgt_plan *plan = wgt_compile(tape, &x, 1, &loss, 1, NULL);
    assert_ok(tape);
    bind_leaf(plan, 0, x);
    if (is_native)
        make_native(plan);
    for (int step = 0; step < 20; step++)
        run_plan(plan);
    const double last = wgt_plan_item(plan, 0);
    assert_true(last < wgt_item(loss) / 2);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
    return last;
}

static void a_net_trains_alike(void **state) {
    work_in(*state);
    assert_close(train(true), train(false), 1e-4);
}

/* With two threads, the short sum joins a band with the large steps before it. */
static void row_sums(int threads, float *sums) {
    wgt_tape *tape = tape_on(NULL, threads);
    const wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(64, 40, 48), 1, -1, 1);
    const wgt_var rows = wgt_sum(wgt_tanh(wgt_exp(wgt_sin(x))), WGT_AXES(2));
    const wgt_var y = wgt_sum(wgt_mul(wgt_softmax(rows, -1), rows), WGT_AXES(1));
    wgt_plan *plan = wgt_compile(tape, &x, 1, &y, 1, NULL);
    assert_ok(tape);
    assert_int_equal(wgt_plan_make_native(plan, NULL), WGT_OK);
    bind_leaf(plan, 0, x);
    run_plan(plan);
    wgt_plan_read(plan, 0, WGT_FLOAT32, sums, 64);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
}

static void the_bits_do_not_depend_on_the_threads(void **state) {
    work_in(*state);
    float one[64], two[64];
    row_sums(1, one), row_sums(2, two);
    assert_memory_equal(one, two, sizeof one);
}

/* One thread gets this loop as native code if it can, and two leave it to the library. */
static void assert_large_loop_keeps_its_bits(wgt_var (*op)(wgt_var a, wgt_var b), wgt_type type) {
    enum { LENGTH = 1 << 17 };
    static double results[2][LENGTH];
    for (int threads = 1; threads <= 2; threads++) {
        wgt_tape *tape = tape_on(NULL, threads);
        const wgt_var x[] = {random_tensor(tape, type, WGT_SHAPE(LENGTH), 1, -9, 9),
                             random_tensor(tape, type, WGT_SHAPE(LENGTH), 2, -1, 1)};
        const wgt_var y = op(x[0], x[1]);
        wgt_plan *plan = wgt_compile(tape, x, 2, &y, 1, NULL);
        assert_int_equal(wgt_plan_make_native(plan, NULL), WGT_OK);
        bind_leaf(plan, 0, x[0]), bind_leaf(plan, 1, x[1]);
        run_plan(plan);
        wgt_plan_read(plan, 0, WGT_FLOAT64, results[threads - 1], LENGTH);
        wgt_plan_free(plan);
        wgt_tape_free(tape);
    }
    size_t differences = 0;
    for (size_t i = 0; i < LENGTH; i++)
        differences += results[0][i] != results[1][i];
    assert_int_equal(differences, 0);
}

static void nor_do_those_of_a_large_loop(void **state) {
    work_in(*state);
    assert_large_loop_keeps_its_bits(wgt_hypot, WGT_FLOAT32);
    assert_large_loop_keeps_its_bits(wgt_hypot, WGT_FLOAT64);
    assert_large_loop_keeps_its_bits(wgt_div, WGT_FLOAT32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOADER_TEST(guards_hold_and_a_failed_run_updates_nothing),
        LOADER_TEST(without_a_compiler_the_plan_stays_as_it_was),
        LOADER_TEST(random_graphs_agree),
        LOADER_TEST(a_net_trains_alike),
        LOADER_TEST(the_bits_do_not_depend_on_the_threads),
        LOADER_TEST(nor_do_those_of_a_large_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
