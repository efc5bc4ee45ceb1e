/* A gated recurrent net learns to add the two marked numbers in sequences of varying length. */
#include <wengert_models.h>

#include "tests/support/support.h"

enum { BATCH = 16, LONGEST = 6, HIDDEN = 8, STEPS = 300 };
enum { SEQUENCES, LENGTHS, SUMS, INPUTS };

/* An item is a number and its mark. The padding is marked too, so it spoils a net that reads it. */
typedef struct batch {
    float items[BATCH][LONGEST][2], sums[BATCH];
    int64_t lengths[BATCH];
} batch;

static void draw(batch *b, uint64_t step) {
    for (uint64_t i = 0, n = 0; i < BATCH; i++) {
        uint64_t length = 2 + wgt_random_bits(1, step, n++) % (LONGEST - 1);
        uint64_t first = wgt_random_bits(1, step, n++) % length;
        uint64_t second = (first + 1 + wgt_random_bits(1, step, n++) % (length - 1)) % length;
        for (uint64_t t = 0; t < LONGEST; t++) {
            b->items[i][t][0] = (float)(wgt_random_bits(1, step, n++) % 1000) / 1000;
            b->items[i][t][1] = t == first || t == second || t >= length;
        }
        b->lengths[i] = (int64_t)length;
        b->sums[i] = b->items[i][first][0] + b->items[i][second][0];
    }
}

/* The state after one more item. */
static wgt_var cell(const wgt_nn *nn, wgt_var state, wgt_var item) {
    wgt_var both = wgt_concat((wgt_var[]){state, item}, 2, -1);
    wgt_var gate = wgt_sigmoid(wgt_nn_linear(nn, "gate", both, HIDDEN, NULL));
    wgt_var news = wgt_tanh(wgt_nn_linear(nn, "news", both, HIDDEN, NULL));
    return wgt_add(state, wgt_mul(gate, wgt_sub(news, state)));
}

/* One graph for all lengths: past its end, a sequence keeps its state. */
static wgt_var padded_loss(const wgt_nn *nn, wgt_tape *tape, const batch *b, wgt_var *in) {
    in[SEQUENCES] = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(BATCH, LONGEST, 2), b->items, WGT_DATA);
    in[LENGTHS] = wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(BATCH, 1), b->lengths, WGT_DATA);
    in[SUMS] = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(BATCH, 1), b->sums, WGT_DATA);
    wgt_var state = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(BATCH, HIDDEN), 0);
    for (int t = 0; t < LONGEST; t++) {
        wgt_var next = cell(nn, state, wgt_select(in[SEQUENCES], 1, t));
        state = wgt_where(wgt_less(wgt_constant(tape, t), in[LENGTHS]), next, state);
    }
    return wgt_squared_error(wgt_nn_linear(nn, "sum", state, 1, NULL), in[SUMS]);
}

/* A graph of its own for each sequence, which C's loop makes as long as it needs. */
static wgt_var ragged_loss(const wgt_nn *nn, wgt_tape *tape, const batch *b) {
    wgt_var states[BATCH];
    for (int i = 0; i < BATCH; i++) {
        states[i] = wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(HIDDEN), 0);
        for (int t = 0; t < b->lengths[i]; t++)
            states[i] = cell(nn, states[i],
                             wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(2), b->items[i][t], WGT_DATA));
    }
    wgt_var sums = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(BATCH, 1), b->sums, WGT_DATA);
    return wgt_squared_error(wgt_nn_linear(nn, "sum", wgt_stack(states, BATCH, 0), 1, NULL), sums);
}

static void record_step(const wgt_nn *nn, wgt_tape *tape, const batch *b, wgt_var *in) {
    const wgt_schedule fading = {.size = sizeof fading, .curve = WGT_CURVE_LINEAR, .steps = STEPS};
    const wgt_optimizer adam = {
        .size = sizeof adam, .method = WGT_ADAM, .clip_norm = 1, .schedule = &fading};
    wgt_optimizer_minimize(&adam, nn->store, padded_loss(nn, tape, b, in),
                           wgt_constant(tape, 0.05));
}

static void train_eagerly(const wgt_nn *nn, wgt_tape *tape, batch *b) {
    for (uint64_t step = 0; step < STEPS; step++) {
        draw(b, step);
        wgt_tape_reset(tape);
        record_step(nn, tape, b, (wgt_var[INPUTS]){0});
        assert_int_equal(wgt_commit(tape), WGT_OK);
    }
}

static void train_by_plan(const wgt_nn *nn, wgt_tape *tape, batch *b) {
    wgt_var in[INPUTS];
    draw(b, 0);
    record_step(nn, tape, b, in);
    wgt_plan *plan = wgt_compile(tape, in, INPUTS, NULL, 0, NULL);
    const void *arrays[INPUTS] = {b->items, b->lengths, b->sums};
    for (size_t i = 0; i < INPUTS; i++)
        wgt_plan_bind(plan, i, wgt_type_of(in[i]), wgt_shape_of(in[i]), arrays[i]);
    for (uint64_t step = 0; step < STEPS; step++) {
        draw(b, step);
        assert_int_equal(wgt_plan_run(plan), WGT_OK);
    }
    wgt_plan_free(plan);
}

/* Always guessing 1 has a loss of 1/6. */
static void check_learning(wgt_tape *tape, void (*train)(const wgt_nn *, wgt_tape *, batch *)) {
    wgt_nn nn = {.size = sizeof nn, wgt_store_new(NULL), .training = 1, WGT_START_GLOROT};
    batch b;
    train(&nn, tape, &b);
    draw(&b, STEPS);
    wgt_var loss = ragged_loss(&nn, tape, &b);
    assert_alike(padded_loss(&nn, tape, &b, (wgt_var[INPUTS]){0}), loss, 1e-6);
    assert_true(wgt_item(loss) < 0.01);
    wgt_store_free(nn.store);
}

static void it_learns_eagerly(void **state) { check_learning(*state, train_eagerly); }
static void it_learns_by_one_plan(void **state) { check_learning(*state, train_by_plan); }

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(it_learns_eagerly),
        TAPE_TEST(it_learns_by_one_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
