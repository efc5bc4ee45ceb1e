/* Eight threads, each with a tape, a plan and a file of its own, read one store. Then several
 * run each kind of op that has threads of its own. CI also runs this under ThreadSanitizer. */
#include <pthread.h>
#include <wengert_models.h>

#include "core/backends/cpu/pool.h"
#include "core/backends/plan.h"
#include "tests/support/support.h"

enum { USERS = 8, ROUNDS = 2, BATCH = 16, SIDE = 12, CHANNELS = 8 };
#define IMAGES WGT_SHAPE(BATCH, SIDE, SIDE, CHANNELS)

typedef struct user {
    wgt_options options;
    wgt_store *store;
    const float *images;
    double swept, replayed; /* NaN after an error; cmocka's assertions are for one thread */
    size_t file_size;
} user;

/* Large enough that its ops are shared out among threads. */
static wgt_var loss_of(wgt_store *store, wgt_var x, bool training) {
    const wgt_nn nn = {.size = sizeof nn, .store = store, .training = training};
    x = wgt_nn_batch_norm(&nn, "bn", wgt_nn_conv2d(&nn, "conv", x, 32, 3, 3, NULL), NULL);
    x = wgt_reshape(wgt_max_pool2d(wgt_relu(x), 2, 2, NULL), WGT_SHAPE(BATCH, -1));
    return wgt_cross_entropy(wgt_nn_linear(&nn, "fc", x, 10, NULL),
                             wgt_full(x.tape, WGT_INDEX, WGT_SHAPE(BATCH), 3), NULL);
}

static void use_once(user *self, wgt_tape *tape) {
    wgt_tape_reset(tape);
    wgt_var x = wgt_tensor(tape, WGT_FLOAT32, IMAGES, self->images, WGT_DATA | WGT_BORROW);
    wgt_var loss = loss_of(self->store, x, false), slope;
    wgt_var weight = wgt_param(tape, self->store, "conv.weight");
    wgt_gradients(loss, &weight, 1, &slope);
    wgt_var length = wgt_norm(slope, WGT_ALL_AXES);
    wgt_plan *plan = wgt_compile(tape, &x, 1, &length, 1, NULL);
    wgt_plan_bind(plan, 0, WGT_FLOAT32, IMAGES, self->images);
    wgt_plan_run(plan);
    self->replayed += wgt_plan_item(plan, 0);
    wgt_plan_free(plan);
    wgt_backward(loss);
    self->swept += wgt_item(wgt_norm(wgt_grad(weight), WGT_ALL_AXES));
}

static void *use_the_store(void *argument) {
    user *self = argument;
    wgt_tape *tape = wgt_tape_new(&self->options);
    wgt_file *file = wgt_file_new(NULL);
    for (int round = 0; round < ROUNDS; round++)
        use_once(self, tape);
    wgt_file_encode(file, self->store, WGT_SAFETENSORS, NULL, &self->file_size);
    wgt_file_free(file);
    wgt_tape_free(tape);
    return NULL;
}

/* Half of them share a pool, and the others work alone or start threads of their own. */
static void each_gets_what_one_alone_does(void **state) {
    static float images[BATCH * SIDE * SIDE * CHANNELS];
    wgt_var x = random_tensor(*state, WGT_FLOAT32, IMAGES, 1, -1, 1);
    wgt_read(x, WGT_FLOAT32, images, COUNT(images));
    const user fresh = {
        {.size = sizeof(wgt_options), .threads = 1}, wgt_store_new(NULL), .images = images};
    loss_of(fresh.store, x, true);
    user alone = fresh, users[USERS];
    use_the_store(&alone);
    assert_true(alone.swept > 0 && alone.replayed > 0 && alone.file_size > 0);

    wgt_pool *pool = wgt_pool_new(&(wgt_options){.size = sizeof(wgt_options), .threads = 3});
    pthread_t threads[USERS];
    for (int i = 0; i < USERS; i++) {
        users[i] = fresh;
        users[i].options.pool = i % 2 ? pool : NULL;
        users[i].options.threads = i % 4 ? 1 : 2;
        assert_int_equal(pthread_create(&threads[i], NULL, use_the_store, &users[i]), 0);
    }
    for (int i = 0; i < USERS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < USERS; i++) {
        assert_close(users[i].swept, alone.swept, 0);
        assert_close(users[i].replayed, alone.replayed, 0);
        assert_int_equal(users[i].file_size, alone.file_size);
    }
    wgt_pool_free(pool);
    wgt_store_free(fresh.store);
}

/* ---- Each way of sharing out work ---- */

/* Records a function of x, a float32 [ROWS, COLS], which is large enough to be shared out. */
typedef wgt_var workload(wgt_var x);
enum { ROWS = 1024, COLS = 128 };

static wgt_var first_rows(wgt_var x, int64_t count) { return wgt_slice(x, 0, 0, count, 1); }

static wgt_var in_bands(wgt_var x) {
    return wgt_softmax(wgt_layer_norm(wgt_tanh(x), WGT_AXES(-1), 1e-5), -1);
}

static void swing(void *user, wgt_scan_step *step) {
    step->state[0] = wgt_sin(wgt_add(step->state[0], *(wgt_var *)user));
}

static wgt_var in_a_loop(wgt_var x) {
    wgt_var y = x;
    return wgt_scan(x.tape, swing, &x, 3, &y, 1, NULL), y;
}

static void shrink(void *user, wgt_scan_step *step) {
    (void)user, step->state[0] = wgt_scale(wgt_sin(step->state[0]), 0.5);
    step->stop = wgt_less(wgt_norm(step->state[0], WGT_ALL_AXES), wgt_constant(step->tape, 1.5));
}

static void shrink_a_row(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    *ys = *xs;
    wgt_scan(tape, shrink, user, 4, ys, 1, NULL);
}

static wgt_var in_a_batch(wgt_var x) {
    wgt_var y;
    return wgt_vmap(shrink_a_row, NULL, &x, 1, &y, 1), y;
}

static wgt_var by_attention(wgt_var x) {
    const wgt_var heads = wgt_reshape(first_rows(x, 64), WGT_SHAPE(4, 128, 16));
    return wgt_attention(heads, heads, heads,
                         &(wgt_attention_options){sizeof(wgt_attention_options), .causal = 1});
}

static wgt_var by_winograd(wgt_var x) {
    return wgt_conv2d(wgt_reshape(x, WGT_SHAPE(8, 32, 32, 16)),
                      wgt_reshape(first_rows(x, 18), WGT_SHAPE(16, 16, 3, 3)), NULL);
}

static wgt_var by_factors(wgt_var x) {
    const wgt_var a = wgt_matmul(wgt_transpose(x), x), b = wgt_solve(a, wgt_cholesky(a));
    return wgt_mul(wgt_matmul(wgt_qr(x, NULL), b), wgt_eigh(a, NULL));
}

FUNCTION(stretched, wgt_mul(*x, wgt_exp(wgt_scale(*(wgt_var *)user, 0.01))))

static wgt_var by_conjugate_gradients(wgt_var x) {
    return wgt_conjugate_gradients(stretched, &x, x, NULL);
}

static wgt_var by_a_sparse_jacobian(wgt_var x) {
    const wgt_var rows = wgt_reshape(first_rows(x, 64), WGT_SHAPE(-1, 16));
    return wgt_sparse_jacobian(wgt_softmax(rows, -1), &rows, 1).values;
}

/* The compiler takes the scalar loop, and leaves the large steps to the threads. */
static wgt_var natively(wgt_var x) { return wgt_mul(wgt_tanh(x), in_a_loop(wgt_at(x, 0))); }

typedef struct worker {
    wgt_options options;
    workload *work;
    double computed, replayed; /* NaN after an error */
    size_t banded_steps;
} worker;

static void *do_the_work(void *argument) {
    worker *self = argument;
    wgt_tape *tape = wgt_tape_new(&self->options);
    const wgt_shape shape = WGT_SHAPE(ROWS, COLS);
    float *numbers = malloc(sizeof(float) * ROWS * COLS);
    wgt_read(wgt_normal(seed_of(tape, 1), 0, WGT_FLOAT32, shape), WGT_FLOAT32, numbers,
             (size_t)ROWS * COLS);
    wgt_var x = wgt_tensor(tape, WGT_FLOAT32, shape, numbers, WGT_BORROW), slope;
    wgt_gradients(wgt_sum(wgt_sin(self->work(x)), WGT_ALL_AXES), &x, 1, &slope);
    const wgt_var length = wgt_norm(slope, WGT_ALL_AXES);
    wgt_plan *plan = wgt_compile(tape, &x, 1, &length, 1, NULL);
    if (self->work == natively) /* without a compiler, the plan stays as it is */
        wgt_plan_make_native(plan, NULL);
    wgt_plan_bind(plan, 0, WGT_FLOAT32, shape, numbers);
    wgt_plan_run(plan);
    self->replayed = wgt_plan_item(plan, 0), self->computed = wgt_item(length);
    for (size_t i = 0; plan && i < plan->program.step_count; i++)
        self->banded_steps += plan->steps[i].merged;
    wgt_plan_free(plan), wgt_tape_free(tape), free(numbers);
    return NULL;
}

/* Two share a pool, and the third has threads of its own. One of the two defers. */
static void threads_change_no_bit_of(void **state) {
    const worker fresh = {{sizeof(wgt_options), .threads = 1}, .work = *(workload **)*state};
    worker alone = fresh, workers[] = {fresh, fresh, fresh};
    do_the_work(&alone);
    assert_true(alone.computed > 0 && alone.replayed > 0);

    wgt_pool *pool = wgt_pool_new(&(wgt_options){.size = sizeof(wgt_options), .threads = 3});
    workers[0].options.pool = workers[1].options.pool = pool;
    workers[1].options.deferred = 1, workers[2].options.threads = 2;
    pthread_t threads[COUNT(workers)];
    for (size_t i = 0; i < COUNT(workers); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, do_the_work, &workers[i]), 0);
    for (size_t i = 0; i < COUNT(workers); i++)
        pthread_join(threads[i], NULL);
    wgt_pool_free(pool);
    for (size_t i = 0; i < COUNT(workers); i++) {
        assert_close(workers[i].computed, alone.computed, 0);
        assert_close(workers[i].replayed, alone.replayed, 0);
    }
    assert_true(fresh.work != in_bands || !wgi_has_threads || workers[2].banded_steps > 0);
}

/* clang-format off */
#define WORKLOAD(work) {#work, threads_change_no_bit_of, .initial_state = (workload *[]){work}}
/* clang-format on */

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(each_gets_what_one_alone_does),
        WORKLOAD(in_bands),
        WORKLOAD(in_a_loop),
        WORKLOAD(in_a_batch),
        WORKLOAD(by_attention),
        WORKLOAD(by_winograd),
        WORKLOAD(by_factors),
        WORKLOAD(by_conjugate_gradients),
        WORKLOAD(by_a_sparse_jacobian),
        WORKLOAD(natively),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
