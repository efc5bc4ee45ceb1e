/* A short training run, for a system without the command: a plan learns exclusive or, and the
 * weights go through a file. It needs no test library. */
#include <stdlib.h>
#include <wengert_models.h>

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), exit(1)))

static const float points[] = {0, 0, 0, 1, 1, 0, 1, 1};
static const int64_t labels[] = {0, 1, 1, 0};

static wgt_var loss_of(const wgt_nn *nn, wgt_tape *tape) {
    wgt_var x = wgt_tensor(tape, WGT_FLOAT32, WGT_SHAPE(4, 2), points, WGT_CONSTANT);
    x = wgt_nn_linear(nn, "out", wgt_tanh(wgt_nn_linear(nn, "in", x, 16, NULL)), 2, NULL);
    return wgt_cross_entropy(x, wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(4), labels, WGT_CONSTANT),
                             NULL);
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_nn learner = {.size = sizeof learner, .store = wgt_store_new(NULL), .training = 1};
    const wgt_optimizer adam = {.size = sizeof adam, .method = WGT_ADAM};
    const wgt_var loss = loss_of(&learner, tape);
    wgt_optimizer_minimize(&adam, learner.store, loss, wgt_constant(tape, 0.05));
    wgt_plan *plan = wgt_compile(tape, NULL, 0, &loss, 1, NULL);
    CHECK(wgt_plan_make_native(plan, NULL) == WGT_ERROR_UNSUPPORTED);
    CHECK(wgt_item(loss) > 0.5);
    for (int step = 0; step < 200; step++)
        CHECK(wgt_plan_run(plan) == WGT_OK);
    CHECK(wgt_plan_item(plan, 0) < 0.01);

    wgt_file *file = wgt_file_new(NULL);
    const wgt_nn loaded = {.size = sizeof loaded, .store = wgt_store_new(NULL)};
    for (int turn = 0; turn < 2; turn++) /* the second replaces the first */
        CHECK(wgt_file_save(file, learner.store, WGT_SAFETENSORS, "xor.safetensors") == WGT_OK);
    CHECK(wgt_file_load(file, loaded.store, "xor.safetensors") == WGT_OK);
    wgt_tape_reset(tape);
    CHECK(wgt_item(loss_of(&loaded, tape)) == wgt_item(loss_of(&learner, tape)));
    printf("loss %.4f\n", wgt_plan_item(plan, 0));
}
