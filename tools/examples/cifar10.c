/* The two-layer net on CIFAR-10, from the files to the test accuracy. docs/tutorial.md explains it.
 * Its arguments are the folder of the binary edition, and the number of steps. */
#include <stdio.h>
#include <stdlib.h>
#include <wengert_models.h>

/* A record is a label and then 3 planes of 32 x 32 pixels, a byte each. */
enum { RECORD = 1 + 3 * 32 * 32, PER_FILE = 10000, TRAINING_FILES = 5 };
enum { CLASSES = 10, HIDDEN = 100, BATCH = 100 };

/* Appends a file's records to the `count` that are there, and returns the new count. */
static size_t read_records(const char *folder, const char *name, uint8_t *records, size_t count) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.bin", folder, name);
    FILE *file = fopen(path, "rb");
    size_t added = file ? fread(records + count * RECORD, RECORD, PER_FILE, file) : 0;
    if (!added) {
        fprintf(stderr, "%s cannot be read, or has no records\n", path);
        exit(1);
    }
    fclose(file);
    return count + added;
}

static wgt_var labels_of(wgt_var records) { return wgt_cast(wgt_select(records, 1, 0), WGT_INDEX); }

static wgt_var scores_of(const wgt_nn *nn, wgt_var records) {
    wgt_var pixels = wgt_cast(wgt_slice(records, 1, 1, RECORD, 1), WGT_FLOAT32);
    wgt_var x = wgt_scale(wgt_sub(pixels, wgt_constant(records.tape, 120)), 1.0 / 64);
    x = wgt_relu(wgt_nn_linear(nn, "fc1", x, HIDDEN, NULL));
    return wgt_nn_linear(nn, "fc2", x, CLASSES, NULL);
}

static wgt_var borrow(wgt_tape *tape, const uint8_t *records, size_t count) {
    wgt_shape shape = WGT_SHAPE((int64_t)count, RECORD);
    return wgt_tensor(tape, WGT_BYTE, shape, records, WGT_DATA | WGT_BORROW);
}

/* Records one step, and replays it on batch after batch. A failure is left on the tape. */
static void train(const wgt_nn *nn, wgt_tape *tape, const uint8_t *records, size_t count,
                  int64_t steps) {
    int64_t rows[BATCH] = {0};
    wgt_var inputs[] = {borrow(tape, records, count),
                        wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(BATCH), rows, WGT_DATA)};
    wgt_var batch = wgt_gather(inputs[0], 0, inputs[1]);
    wgt_var loss = wgt_cross_entropy(scores_of(nn, batch), labels_of(batch), NULL);
    wgt_schedule fading = {.size = sizeof fading, .curve = WGT_CURVE_LINEAR, .steps = steps};
    wgt_optimizer sgd = {.size = sizeof sgd, .schedule = &fading};
    wgt_optimizer_minimize(&sgd, nn->store, loss, wgt_constant(tape, 0.05));

    wgt_plan *plan = wgt_compile(tape, inputs, 2, &loss, 1, NULL);
    wgt_plan_bind(plan, 0, WGT_BYTE, wgt_shape_of(inputs[0]), records);
    wgt_plan_bind(plan, 1, WGT_INDEX, WGT_SHAPE(BATCH), rows);
    for (int64_t step = 1; step <= steps && wgt_tape_status(tape) == WGT_OK; step++) {
        for (uint64_t i = 0; i < BATCH; i++)
            rows[i] = (int64_t)(wgt_random_bits(1, (uint64_t)step, i) % count);
        wgt_status status = wgt_plan_run(plan);
        if (status != WGT_OK)
            wgt_fail(tape, status, "%s", wgt_plan_error(plan));
        else if (step % 1000 == 0)
            printf("step %lld: loss %.2f\n", (long long)step, wgt_plan_item(plan, 0));
    }
    wgt_plan_free(plan);
}

static double accuracy(const wgt_nn *nn, wgt_var records) {
    wgt_var hits = wgt_equal(wgt_argmax(scores_of(nn, records), -1), labels_of(records));
    return wgt_item(wgt_mean(wgt_cast(hits, WGT_FLOAT64), WGT_ALL_AXES));
}

int main(int argc, char **argv) {
    static const char *const names[TRAINING_FILES] = {
        "data_batch_1", "data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5"};
    static uint8_t training[TRAINING_FILES * PER_FILE * RECORD], test[PER_FILE * RECORD];
    const int64_t steps = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    if (steps < 1) {
        fputs("usage: cifar10 FOLDER STEPS\n", stderr);
        return 2;
    }
    size_t count = 0, test_count = read_records(argv[1], "test_batch", test, 0);
    for (int i = 0; i < TRAINING_FILES; i++)
        count = read_records(argv[1], names[i], training, count);

    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_nn nn = {.size = sizeof nn, .store = wgt_store_new(NULL), .training = 1, .gain = 0.1};
    train(&nn, tape, training, count, steps);
    nn.training = 0;
    printf("test accuracy: %.3f\n", accuracy(&nn, borrow(tape, test, test_count)));

    wgt_status status = wgt_tape_status(tape);
    if (status != WGT_OK)
        fprintf(stderr, "%s\n", wgt_tape_error(tape));
    wgt_tape_free(tape);
    wgt_store_free(nn.store);
    return status != WGT_OK;
}
