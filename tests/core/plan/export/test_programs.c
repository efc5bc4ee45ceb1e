/* What exported code does: it trains, it fails as its plan does, and it loads its weights. */
#include <wengert_models.h>

#include "tests/core/plan/export/loader.h"
#include "tests/support/op_cases.h"

enum { ROWS = 12, FEATURES = 5, CLASSES = 3 };

/* ---- Training ---- */

static wgt_var scores_of(const wgt_nn *nn, wgt_var x) {
    const wgt_nn_options no_bias = {.size = sizeof no_bias, .no_bias = 1};
    x = wgt_nn_batch_norm(nn, "norm", wgt_nn_linear(nn, "fc1", x, 9, &no_bias), NULL);
    return wgt_nn_linear(nn, "fc2", wgt_nn_dropout(nn, "drop", wgt_relu(x), 0.25, NULL), CLASSES,
                         NULL);
}

static wgt_plan *training_step(const wgt_nn *nn, const wgt_var *batch) {
    const wgt_schedule cosine = {sizeof cosine, WGT_CURVE_COSINE, 2, 50, 0.1};
    const wgt_optimizer adam = {sizeof adam, WGT_ADAMW, .clip_norm = 1, .schedule = &cosine};
    const wgt_var loss = wgt_cross_entropy(scores_of(nn, batch[0]), batch[1], NULL);
    wgt_optimizer_minimize(&adam, nn->store, loss, wgt_constant(loss.tape, 0.02));
    return compiled(batch, 2, &loss, 1);
}

static void draw_batch(wgt_tape *tape, double most_label, wgt_var *batch) {
    wgt_tape_reset(tape);
    batch[0] = seeded_leaf(tape, WGT_FLOAT32, WGT_SHAPE(ROWS, FEATURES), 1, -1, 1, WGT_DATA);
    batch[1] = seeded_leaf(tape, WGT_INDEX, WGT_SHAPE(ROWS), 2, 0, most_label + 1, WGT_DATA);
}

static void assert_parameters_agree(const loader *all, wgt_tape *tape, wgt_store *store) {
    for (size_t i = 0; i < wgt_store_count(store); i++) {
        if (strcmp(wgt_store_name(store, i), "optimizer.settings") == 0)
            continue; /* no run reads it */
        char symbol[100];
        (void)snprintf(symbol, sizeof symbol, "learn_param_%s", wgt_store_name(store, i));
        for (char *dot = symbol; (dot = strchr(dot, '.'));)
            *dot = '_';
        const wgi_tensor value = wgi_value(wgt_param(tape, store, wgt_store_name(store, i)));
        assert_near(exported_symbol(all, symbol), &value, symbol);
    }
}

/* The export is made in the middle of a training, and shares its weights with a second one. */
static void training_goes_on_as_in_the_plan(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_nn nn = {sizeof nn, wgt_store_new(NULL), .training = 1};
    wgt_var batch[2];
    draw_batch(tape, CLASSES - 1, batch);
    wgt_plan *learn = training_step(&nn, batch);
    bind_leaf(learn, 0, batch[0]), bind_leaf(learn, 1, batch[1]);
    run_plan(learn);
    const double first_loss = wgt_plan_item(learn, 0);
    add_export(*state, learn, "learn", NULL);
    assert_close(wgt_plan_item(learn, 0), first_loss, 0);

    nn.training = 0;
    draw_batch(tape, CLASSES - 1, batch);
    const wgt_var scores = scores_of(&nn, batch[0]);
    wgt_plan *guess = compiled(batch, 1, &scores, 1);
    add_export(*state, guess, "guess",
               &(wgt_export_options){sizeof(wgt_export_options), .parameters_of = "learn"});
    load_exports(*state, "-O2");

    for (int step = 0; step < 30; step++) {
        const bool is_bad = step % 7 == 3;
        draw_batch(tape, is_bad ? 9 : CLASSES - 1, batch);
        assert_int_equal(compare_export(*state, "learn", learn, batch),
                         is_bad ? WGT_ERROR_VALUE : WGT_OK);
        assert_parameters_agree(*state, tape, nn.store);
        assert_int_equal(compare_export(*state, "guess", guess, batch), WGT_OK);
    }
    assert_true(wgt_plan_item(learn, 0) < 0.7 * first_loss);
    wgt_plan_free(learn), wgt_plan_free(guess);
    wgt_tape_free(tape);
    wgt_store_free(nn.store);
}

/* ---- Failures ---- */

enum { BRANCHED, SQUARE, TRIANGLE, GATHERED, SCATTERED, LABEL, COUNTER, RISKS };

/* All are good, but for the one that is named. */
static void draw_risks(wgt_tape *tape, int bad, wgt_var *x) {
    for (int i = 0; i < RISKS; i++) {
        const double good = i == COUNTER ? 0x1p52 : 1;
        const double wrong = (double[]){-1, -1, 0, -1, 2, 2, 0x1p53 - 1}[i];
        const wgt_var number =
            wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(1, 1), i == bad ? wrong : good);
        const wgi_tensor value =
            wgi_value(wgt_cast(number, i < GATHERED ? WGT_FLOAT32 : WGT_INDEX));
        x[i] = wgt_tensor(tape, value.type, value.shape, value.data, WGT_DATA);
    }
}

static void a_failed_run_gives_the_status_and_changes_nothing(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    wgt_var x[RISKS];
    wgt_store_add(store, "runs", wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2), 0), WGT_DATA);
    draw_risks(tape, RISKS, x);
    const wgt_var runs = wgt_param(tape, store, "runs"), one = wgt_constant(tape, 1);
    wgt_assign(runs, wgt_add(runs, one));
    assert_true(wgt_branch(wgt_greater(x[BRANCHED], wgt_constant(tape, 0))));
    assert_false(wgt_branch(wgt_greater(wgt_cast(wgt_at(x[SQUARE], 0), WGT_FLOAT64), one)));
    const wgt_var y[] = {wgt_cholesky(x[SQUARE]),
                         wgt_solve_triangular(x[TRIANGLE], x[SQUARE], WGT_LOWER),
                         wgt_gather(runs, 0, x[GATHERED]),
                         wgt_scatter_add(runs, 0, x[SCATTERED], x[SQUARE]),
                         wgt_svm_loss(wgt_reshape(runs, WGT_SHAPE(1, 1, 2)), x[LABEL]),
                         wgt_add(x[COUNTER], one)};
    wgt_plan *plan = compiled(x, RISKS, y, COUNT(y));
    add_export(*state, plan, "risky", NULL);
    load_exports(*state, "-O1");
    for (int bad = 0; bad <= RISKS; bad++) {
        draw_risks(tape, bad, x);
        assert_int_equal(compare_export(*state, "risky", plan, x), bad == BRANCHED
                                                                       ? WGT_ERROR_BRANCH
                                                                   : bad < RISKS ? WGT_ERROR_VALUE
                                                                                 : WGT_OK);
        assert_close(*(float *)exported_symbol(*state, "risky_param_runs"), bad == RISKS, 0);
    }
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

/* ---- Corners ---- */

static wgt_var long_scalar_code(wgt_var x) {
    for (int i = 0; i < 300; i++)
        x = wgt_add(wgt_sin(x), wgt_constant(x.tape, i / 7.0));
    return x;
}

static void extremes_and_long_code_agree(void **state) {
    const double numbers[] = {NAN, INFINITY, -INFINITY, -0.0, 1e-310, 1e300, -300.5, 0.1, 1e-44};
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_shape shape = WGT_SHAPE(COUNT(numbers)), many = WGT_SHAPE(1500);
    const wgt_var x[] = {wgt_tensor(tape, WGT_FLOAT64, shape, numbers, WGT_DATA),
                         wgt_scalar(tape, 0.5),
                         seeded_leaf(tape, WGT_INDEX, many, 1, 0, 3, WGT_DATA),
                         seeded_leaf(tape, WGT_FLOAT32, WGT_SHAPE(2, 1500, 3), 2, 0, 1, WGT_DATA)};
    const wgt_var frozen = wgt_tensor(tape, WGT_FLOAT64, shape, numbers, WGT_CONSTANT);
    const wgt_var single = wgt_cast(x[0], WGT_FLOAT32);
    const wgt_var y[] = {
        wgt_cast(x[0], WGT_INDEX),
        wgt_cast(x[0], WGT_BYTE),
        wgt_reciprocal(wgt_mul(x[1], frozen)),
        wgt_cast(frozen, WGT_INDEX),
        wgt_cast(frozen, WGT_FLOAT32),
        wgt_silu(single),
        wgt_softplus(single),
        wgt_gelu(single),
        wgt_softmax(wgt_slice(single, 0, 2, 9, 1), 0),
        long_scalar_code(x[1]),
        x[0],
        wgt_scatter_add(wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2, 3, 3), 1), 1, x[2], x[3])};
    wgt_plan *plan = compiled(x, COUNT(x), y, COUNT(y)), *idle = compiled(NULL, 0, &frozen, 0);
    add_export(*state, plan, "corners", NULL);
    add_export(*state, idle, "idle", NULL);
    load_exports(*state, "-O0");
    assert_int_equal(compare_export(*state, "corners", plan, x), WGT_OK);
    assert_int_equal(compare_export(*state, "idle", idle, x), WGT_OK);
    wgt_plan_free(plan), wgt_plan_free(idle);
    wgt_tape_free(tape);
}

/* ---- The compiler's flags ---- */

/* No pragma of Clang's can undo fast math, so there the build must stop. */
#ifdef __clang__
#define FAST_MATH(flags)                                                                           \
    { flags " 2>/dev/null", true }
#else
#define FAST_MATH(flags)                                                                           \
    { flags, false }
#endif

static const struct {
    const char *flags;
    bool stops;
} careless_flags[] = {
    FAST_MATH("-std=gnu99 -Ofast"),
    FAST_MATH("-O2 -ffinite-math-only"),
    FAST_MATH("-O2 -funsafe-math-optimizations"),
    FAST_MATH("-O1 -fno-signed-zeros"),
    FAST_MATH("-Os -freciprocal-math"),
#ifdef __x86_64__
    {"-std=gnu99 -O2 -march=native", false},
#endif
#if defined(__x86_64__) && !defined(__clang__)
    {"-O2 -march=native -ffp-contract=fast -fsingle-precision-constant", false},
    {"-std=gnu99 -O2 -mfpmath=387", false},
#endif
};

static void no_flag_changes_a_result(void **state) {
    float in[] = {1234.567F, -1234.567F, 7654.321F, 1e30F, NAN, -0.0F};
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_var x[COUNT(in)];
    for (size_t i = 0; i < COUNT(in); i++)
        x[i] = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(1), in + i, WGT_DATA);
    const wgt_var y[] = {wgt_add(wgt_mul(x[0], x[2]), wgt_mul(x[1], x[2])),
                         wgt_sub(wgt_add(x[0], x[3]), x[3]),
                         wgt_max(x[4], x[0]),
                         wgt_reciprocal(wgt_neg(wgt_sub(x[5], x[5]))),
                         wgt_div(wgt_square(x[3]), x[3]),
                         wgt_mul(wgt_cast(x[0], WGT_FLOAT64), wgt_constant(tape, 0.1))};
    assert_values(y[0], 0, 0);
    wgt_plan *plan = compiled(x, COUNT(x), y, COUNT(y));
    add_export(*state, plan, "exact", NULL);
    for (size_t i = 0; i < COUNT(careless_flags); i++) {
        if (careless_flags[i].stops) {
            assert_false(compile_exports(*state, careless_flags[i].flags));
            continue;
        }
        load_exports(*state, careless_flags[i].flags);
        assert_int_equal(compare_export(*state, "exact", plan, x), WGT_OK);
    }
    wgt_plan_free(plan);
    wgt_tape_free(tape);
}

/* ---- Both float types, and weights in a file ---- */

/* Uses every file of vector code. */
static wgt_var use_every_vector_kernel(wgt_var x) {
    const wgt_var channels = wgt_full(x.tape, wgt_type_of(x), WGT_SHAPE(2), 1);
    const wgt_var filters = wgt_slice(x, 2, 0, 2, 1);
    wgt_var y = wgt_batch_norm(wgt_conv2d(x, wgt_transpose(filters), NULL), channels, channels, 1,
                               NULL, NULL),
            gradient;
    y = wgt_softmax(wgt_gelu(wgt_max_pool2d(y, 1, 2, NULL)), -1);
    wgt_gradients(wgt_norm(wgt_matmul(y, wgt_transpose(y)), WGT_ALL_AXES), &x, 1, &gradient);
    return gradient;
}

static void one_export_holds_the_kernels_in_both_types(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_var x[2], y[2];
    for (wgt_type type = 0; type < 2; type++) {
        x[type] = random_tensor(tape, type, WGT_SHAPE(2, 2, 4, 2), 1, -1, 1);
        y[type] = use_every_vector_kernel(x[type]);
    }
    wgt_plan *plan = compiled(x, 2, y, 2);
    add_export(*state, plan, "mixed", NULL);
    load_exports(*state, "-O1 -Wshadow -Wconversion");
    assert_int_equal(compare_export(*state, "mixed", plan, x), WGT_OK);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
}

static void export_with_weights(loader *all, wgt_plan *plan, const char *name, char path[64]) {
    (void)snprintf(path, 64, "%s/%s.weights", all->folder, name);
    FILE *weights = fopen(path, "wb");
    add_export(all, plan, name,
               &(wgt_export_options){sizeof(wgt_export_options), .weights = weights});
    assert_int_equal(ftell(weights), 16 + sizeof(float[300][300]));
    assert_int_equal(fclose(weights), 0);
}

static int load_net(loader *all, const char *path) {
    const void *symbol = exported_symbol(all, "net_load");
    int (*load)(const char *);
    memcpy((void *)&load, (const void *)&symbol, sizeof load);
    return load(path);
}

static void weights_may_go_to_a_binary_file(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    const wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(300), 1, -1, 1);
    wgt_store_add(store, "w", random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(300, 300), 2, -1, 1),
                  WGT_VARIABLE);
    const wgt_var y = wgt_matmul(x, wgt_param(tape, store, "w"));
    wgt_plan *plan = compiled(&x, 1, &y, 1);
    char older[64], own[64];
    export_with_weights(*state, plan, "older", older);
    wgt_store_set(store, "w", wgt_neg(wgt_param(tape, store, "w")));
    export_with_weights(*state, plan, "net", own);
    load_exports(*state, "-O1");
    assert_int_equal(run_export(*state, "net", (void *[]){wgi_value(x).data, NULL}), WGT_ERROR_IO);
    assert_int_equal(load_net(*state, "no such file"), WGT_ERROR_IO);
    assert_int_equal(load_net(*state, older), WGT_ERROR_IO);
    assert_int_equal(load_net(*state, own), 0);
    assert_int_equal(compare_export(*state, "net", plan, &x), WGT_OK);
    FILE *damaged = fopen(own, "r+b");
    assert_true(fseek(damaged, 1000, SEEK_SET) == 0 && fputs("oops", damaged) >= 0);
    assert_int_equal(fclose(damaged), 0);
    assert_int_equal(load_net(*state, own), WGT_ERROR_IO);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

static void a_loaded_weight_that_changes_leaves_no_stale_copy(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    wgt_store_add(store, "w", wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(300, 300), 1), WGT_VARIABLE);
    const wgt_var w = wgt_param(tape, store, "w");
    const wgt_var y[] = {wgt_reshape(wgt_transpose(w), WGT_SHAPE(-1)), wgt_sum(w, WGT_ALL_AXES)};
    wgt_plan *plan = compiled(NULL, 0, y, 2);
    char path[64];
    export_with_weights(*state, plan, "net", path);
    load_exports(*state, "-O1");
    assert_int_equal(load_net(*state, path), 0);
    wgt_store_set(store, "w", wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(300, 300), 2));
    wgt_read(wgt_param(tape, store, "w"), WGT_FLOAT32,
             (void *)exported_symbol(*state, "net_param_w"), sizeof(char[300][300]));
    assert_int_equal(compare_export(*state, "net", plan, NULL), WGT_OK);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

/* ---- Poles and guards ---- */

static void zero_times_infinity_is_as_on_the_tape(void **state) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_var x[] = {wgt_scalar(tape, 0), TENSOR(tape, WGT_FLOAT32, WGT_SHAPE(1), 0)};
    wgt_var y[6];
    for (size_t i = 0; i < COUNT(x); i++) {
        const wgt_var root = wgt_sqrt(x[i]), norm = wgt_norm(x[i], WGT_ALL_AXES);
        wgt_gradients(wgt_cos(root), &x[i], 1, &y[3 * i]);
        wgt_gradients(wgt_max(root, wgt_constant(tape, 1)), &x[i], 1, &y[3 * i + 1]);
        y[3 * i + 2] = wgt_hessian(wgt_square(norm), &x[i], 1);
    }
    wgt_plan *plan = compiled(x, COUNT(x), y, COUNT(y));
    add_export(*state, plan, "poles", NULL);
    load_exports(*state, "-O2");
    double wide[4] = {0};
    float narrow[4] = {0};
    void *arguments[] = {wide,     narrow,     wide + 1,   wide + 2,
                         wide + 3, narrow + 1, narrow + 2, narrow + 3};
    assert_int_equal(run_export(*state, "poles", arguments), WGT_OK);
    assert_true(isnan(wide[1]) && wide[2] == 0 && wide[3] == 2);
    assert_true(isnan(narrow[1]) && narrow[2] == 0 && narrow[3] == 2);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
}

static void a_nan_or_a_lopsided_matrix_changes_no_weight(void **state) {
    wgt_tape *tape = wgt_tape_new(&(wgt_options){sizeof(wgt_options), .check_finite = 1});
    wgt_store *store = wgt_store_new(NULL);
    const wgt_var x[] = {TENSOR(tape, WGT_FLOAT32, WGT_SHAPE(2, 2), 4, 0, 0, 4),
                         TENSOR(tape, WGT_FLOAT32, WGT_SHAPE(1), 1)};
    wgt_store_add(store, "w", x[1], WGT_VARIABLE);
    const wgt_var next = wgt_add(wgt_at(wgt_cholesky(x[0]), 0), x[1]);
    wgt_assign(wgt_param(tape, store, "w"), next);
    wgt_plan *plan = compiled(x, COUNT(x), &next, 1);
    add_export(*state, plan, "guarded", NULL);
    load_exports(*state, "-O2");
    float good[] = {4, 0, 0, 4}, lopsided[] = {2, 1, -1, 2}, one = 1, nan = NAN, out;
    const float *w = exported_symbol(*state, "guarded_param_w");
    assert_int_equal(run_export(*state, "guarded", (void *[]){good, &nan, &out}), WGT_ERROR_VALUE);
    assert_int_equal(run_export(*state, "guarded", (void *[]){lopsided, &one, &out}),
                     WGT_ERROR_VALUE);
    assert_close(*w, 1, 0);
    assert_int_equal(run_export(*state, "guarded", (void *[]){good, &one, &out}), WGT_OK);
    assert_close(*w, 3, 0);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOADER_TEST(training_goes_on_as_in_the_plan),
        LOADER_TEST(a_failed_run_gives_the_status_and_changes_nothing),
        LOADER_TEST(extremes_and_long_code_agree),
        LOADER_TEST(no_flag_changes_a_result),
        LOADER_TEST(one_export_holds_the_kernels_in_both_types),
        LOADER_TEST(weights_may_go_to_a_binary_file),
        LOADER_TEST(a_loaded_weight_that_changes_leaves_no_stale_copy),
        LOADER_TEST(zero_times_infinity_is_as_on_the_tape),
        LOADER_TEST(a_nan_or_a_lopsided_matrix_changes_no_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
