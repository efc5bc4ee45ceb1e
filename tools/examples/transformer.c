/* A character transformer of one block, from public ops alone. It learns a sentence by heart, and
 * then writes it out from its first letters. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wengert.h>

static const char text[] = "the gradient of a node is the upstream gradient times the local one. ";
enum { LENGTH = sizeof text - 1, ALPHABET = 128, BATCH = 16, STEPS = 300 };
enum { CONTEXT = 16, WIDTH = 32, HEADS = 4, HIDDEN = 64 };
static const double learning_rate = 0.5;

typedef struct model {
    wgt_tape *tape;
    wgt_store *store;
} model;

/* A matrix of weights, drawn at its first use. */
static wgt_var weights(model m, const char *name, int64_t rows, int64_t columns) {
    if (!wgt_store_has(m.store, name)) {
        wgt_var seed = wgt_full(m.tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1);
        wgt_var noise =
            wgt_normal(seed, wgt_store_count(m.store), WGT_FLOAT32, WGT_SHAPE(rows, columns));
        wgt_store_add(m.store, name, wgt_scale(noise, 1 / sqrt((double)rows)), WGT_VARIABLE);
    }
    return wgt_param(m.tape, m.store, name);
}

static wgt_var normalized(wgt_var x) { return wgt_layer_norm(x, WGT_AXES(-1), 1e-5); }

/* [batch, CONTEXT, WIDTH] -> [batch, HEADS, CONTEXT, WIDTH / HEADS] */
static wgt_var heads(model m, const char *name, wgt_var x) {
    wgt_var all = wgt_matmul(x, weights(m, name, WIDTH, WIDTH));
    wgt_var split = wgt_reshape(all, WGT_SHAPE(-1, CONTEXT, HEADS, WIDTH / HEADS));
    return wgt_permute(split, WGT_AXES(0, 2, 1, 3));
}

static wgt_var attention(model m, wgt_var x) {
    wgt_var scores = wgt_matmul(heads(m, "query", x), wgt_transpose(heads(m, "key", x)));
    wgt_var position = wgt_arange(m.tape, WGT_FLOAT32, CONTEXT);
    wgt_var in_the_past = wgt_greater_equal(wgt_reshape(position, WGT_SHAPE(CONTEXT, 1)), position);
    scores = wgt_where(in_the_past, wgt_scale(scores, sqrt((double)HEADS / WIDTH)),
                       wgt_constant(m.tape, -INFINITY));
    wgt_var mixed = wgt_matmul(wgt_softmax(scores, -1), heads(m, "value", x));
    wgt_var joined = wgt_reshape(wgt_permute(mixed, WGT_AXES(0, 2, 1, 3)), wgt_shape_of(x));
    return wgt_matmul(joined, weights(m, "join", WIDTH, WIDTH));
}

/* Letters [batch, CONTEXT] -> scores for the letter after each, [batch, CONTEXT, ALPHABET]. */
static wgt_var predict(model m, wgt_var letters) {
    wgt_var x = wgt_gather(weights(m, "letter", ALPHABET, WIDTH), 0, letters);
    x = wgt_add(x, weights(m, "position", CONTEXT, WIDTH));
    x = wgt_add(x, attention(m, normalized(x)));
    wgt_var hidden = wgt_gelu(wgt_matmul(normalized(x), weights(m, "up", WIDTH, HIDDEN)));
    x = wgt_add(x, wgt_matmul(hidden, weights(m, "down", HIDDEN, WIDTH)));
    return wgt_matmul(normalized(x), weights(m, "out", WIDTH, ALPHABET));
}

/* One step of gradient descent on random windows of the text. Returns the loss. */
static double train(model m, uint64_t step) {
    int64_t letters[BATCH][CONTEXT + 1];
    for (uint64_t row = 0; row < BATCH; row++)
        for (uint64_t i = 0; i <= CONTEXT; i++)
            letters[row][i] = (uint8_t)text[(wgt_random_bits(2, step, row) % LENGTH + i) % LENGTH];
    wgt_tape_reset(m.tape);
    wgt_var all = wgt_tensor(m.tape, WGT_INDEX, WGT_SHAPE(BATCH, CONTEXT + 1), letters, WGT_DATA);
    wgt_var scores = predict(m, wgt_slice(all, 1, 0, CONTEXT, 1));
    wgt_var loss = wgt_cross_entropy(scores, wgt_slice(all, 1, 1, CONTEXT + 1, 1), NULL);
    wgt_backward(loss);
    double rate = learning_rate * fmin(1, 2 - 2.0 * (double)step / STEPS);
    for (size_t i = 0; i < wgt_store_count(m.store); i++) {
        wgt_var w = wgt_param(m.tape, m.store, wgt_store_name(m.store, i));
        wgt_assign(w, wgt_sub(w, wgt_scale(wgt_grad(w), rate)));
    }
    wgt_commit(m.tape);
    return wgt_item(loss);
}

/* The likeliest letter after CONTEXT given ones. */
static char next_letter(model m, const char *context) {
    wgt_tape_reset(m.tape);
    wgt_var bytes = wgt_tensor(m.tape, WGT_BYTE, WGT_SHAPE(1, CONTEXT), context, WGT_DATA);
    char letter;
    wgt_read(wgt_at(wgt_argmax(predict(m, wgt_cast(bytes, WGT_INDEX)), -1), -1), WGT_BYTE, &letter,
             1);
    return letter;
}

int main(void) {
    model m = {wgt_tape_new(NULL), wgt_store_new(NULL)};
    for (int step = 0; step <= STEPS && wgt_tape_status(m.tape) == WGT_OK; step++) {
        double loss = train(m, (uint64_t)step);
        if (step % 50 == 0)
            printf("step %3d  loss %.3f\n", step, loss);
    }

    char written[LENGTH] = {0};
    memcpy(written, text, CONTEXT);
    for (int i = CONTEXT; i < LENGTH - 1 && wgt_tape_status(m.tape) == WGT_OK; i++)
        written[i] = next_letter(m, written + i - CONTEXT);

    wgt_status status = wgt_tape_status(m.tape);
    if (status == WGT_OK)
        printf("text: %s\n", written);
    else
        fprintf(stderr, "%s\n", wgt_tape_error(m.tape));
    wgt_tape_free(m.tape);
    wgt_store_free(m.store);
    return status != WGT_OK;
}
