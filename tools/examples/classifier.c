/* A conv net and its training loop. It learns which way a bar points in a noisy picture. */
#include <stdio.h>
#include <wengert_models.h>

enum { BATCH = 32, SIDE = 8, CLASSES = 4, STEPS = 150 };

static wgt_var net(const wgt_nn *nn, wgt_var x) {
    x = wgt_nn_conv2d(nn, "conv", x, 16, 3, 3, NULL);
    x = wgt_max_pool2d(wgt_relu(wgt_nn_batch_norm(nn, "norm", x, NULL)), 2, 2, NULL);
    x = wgt_nn_dropout(nn, "drop", wgt_reshape(x, WGT_SHAPE(BATCH, -1)), 0.1, NULL);
    return wgt_nn_linear(nn, "fc", x, CLASSES, NULL);
}

static wgt_var draw_batch(wgt_tape *tape, uint64_t step, wgt_var *labels) {
    static const int down[] = {0, 1, 1, 1}, right[] = {1, 1, 0, -1};
    float bars[BATCH][SIDE][SIDE] = {{{0}}};
    int64_t ways[BATCH];
    for (uint64_t i = 0; i < BATCH; i++) {
        int bits = (int)(wgt_random_bits(1, step, i) % 64), way = bits % CLASSES;
        for (int k = -2; k <= 2; k++)
            bars[i][2 + bits / 16 + k * down[way]][2 + bits / 4 % 4 + k * right[way]] = 4;
        ways[i] = way;
    }
    *labels = wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(BATCH), ways, WGT_DATA);
    wgt_var x = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(BATCH, SIDE, SIDE, 1), bars, WGT_DATA);
    return wgt_add(x, wgt_normal(*labels, step, WGT_FLOAT32, wgt_shape_of(x)));
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_nn nn = {.size = sizeof nn, .store = wgt_store_new(NULL), .training = 1};
    wgt_optimizer adamw = {.size = sizeof adamw, .method = WGT_ADAMW, .weight_decay = 0.01};
    wgt_var labels;
    for (uint64_t step = 0; step < STEPS && wgt_tape_status(tape) == WGT_OK; step++) {
        wgt_tape_reset(tape);
        wgt_var scores = net(&nn, draw_batch(tape, step, &labels));
        wgt_var loss = wgt_cross_entropy(scores, labels, NULL);
        wgt_optimizer_minimize(&adamw, nn.store, loss, wgt_constant(tape, 0.01));
        wgt_commit(tape);
    }

    nn.training = 0;
    wgt_var guesses = wgt_argmax(net(&nn, draw_batch(tape, STEPS, &labels)), -1);
    wgt_var hits = wgt_cast(wgt_equal(guesses, labels), WGT_FLOAT64);
    printf("accuracy: %.2f\n", wgt_item(wgt_mean(hits, WGT_ALL_AXES)));
    wgt_status status = wgt_tape_status(tape);
    fputs(wgt_tape_error(tape), stderr);
    wgt_tape_free(tape);
    wgt_store_free(nn.store);
    return status != WGT_OK;
}
