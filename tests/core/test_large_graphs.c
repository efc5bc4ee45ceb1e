/* Graphs that are very deep, wide or large. Work is counted, or shown by traps, and never timed. */
#include <wengert_models.h>

#include "core/tape/value.h"
#include "tests/support/support.h"

/* The updates come last on the tape, where they would hold two values of each layer. */
static void a_budget_shrinks_the_training_of_a_deep_net(void **state) {
    enum { LAYERS = 400, BYTES_OF_A_LAYER = 1024 * 8 * sizeof(float) };
    wgt_tape *tape = *state;
    tape->deferral.always = true;
    const wgt_nn nn = {sizeof nn, wgt_store_new(NULL), .training = 1};
    const wgt_nn_options options = {sizeof options, .no_bias = 1};
    wgt_var x = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(1024, 8), 0, -1, 1), y = x;
    for (int layer = 0; layer < LAYERS; layer++) {
        char name[16];
        snprintf(name, sizeof name, "fc%d", layer);
        y = wgt_tanh(wgt_nn_linear(&nn, name, y, 8, &options));
    }
    y = wgt_mean(wgt_square(y), WGT_ALL_AXES);
    wgt_optimizer_minimize(NULL, nn.store, y, wgt_constant(tape, 0.01));
    const wgt_plan_options within = {sizeof within, .budget = LAYERS * BYTES_OF_A_LAYER / 2};
    wgt_plan *plan = wgt_compile(tape, &x, 1, &y, 1, &within);
    assert_ok(tape);
    assert_in_range(wgt_plan_size(plan), 1, within.budget);
    wgt_plan_free(plan);
    wgt_store_free(nn.store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(a_budget_shrinks_the_training_of_a_deep_net),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
