/* Eight threads, each with a tape, a plan and a file of its own, read one store. CI also runs this
 * under ThreadSanitizer. */
#include <pthread.h>
#include <wengert_models.h>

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

int main(void) {
    const struct CMUnitTest tests[] = {TAPE_TEST(each_gets_what_one_alone_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
