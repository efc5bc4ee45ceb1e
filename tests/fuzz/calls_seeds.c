/* The scripts that a search of the target `calls` starts from. */
#include "tests/fuzz/world.h"

#define START 0, 0
#define DEFERRED 3, 0
#define OP(row, setting) NEW_OP, (uint8_t)(row), setting, 1, 0, 0
#define GRADIENT DERIVE, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0
#define PLAN COMPILE, 0, 1, 1, 2, 0, 0, 0, 0, 1
#define MATRIX LEAF, 1, 2, 3, 3, 1, 0 /* a variable [3, 3] */
#define FIRST 0, 0, 0, 1              /* a list of the latest value */
#define NONE 0, 0, 0, 0
/* From the latest value, for three steps, with one y. The rest is 0, or 1, 0, 0 for a stop. */
#define SCAN(flags, ...) LOOP, FIRST, NONE, 1, flags, 3, 0, 0, 1, 0, __VA_ARGS__
/* Of the latest value, with respect to the one that is `age` older. */
#define DERIVATIVE(kind, age) DERIVE, kind, 0, 0, age, 0, 0, 1, NONE
#define TAKE(...) take((const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

/* For scripts that suit only some ops or layers. */
#define TRY(...)                                                                                   \
    take_if_accepted(take, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})
static void take_if_accepted(seed_taker *take, const uint8_t *bytes, size_t size) {
    if (calls_target.run(bytes, size))
        take(bytes, size);
}

static void seed_batches_and_layers(seed_taker *take) {
    for (size_t row = 0; row < op_row_count(); row++) {
        TRY(START, BATCHED_OP, (uint8_t)row, 0, 0, 0, 0, 0, 0, DERIVATIVE(0, 1));
        if (!op_row_at(row).elementwise)
            TRY(START, OP(row, 0), DERIVATIVE(6, 1));
    }
    for (int layer = 0; layer < 8; layer++)
        TRY(START, LEAF, 1, 3, 1, 2, 2, 1, 0, LAYER, 8, 0, 0, 0, 0, 0, 0, layer, 2, 2, 0, 0, 0,
            OPTIMIZE, 0, 0, WGT_ADAM, 0, 0, PLAN);
}

/* Each op alone, one with its gradients in a plan, the constructs, and a step of training. */
void make_call_seeds(seed_taker *take) {
    for (size_t row = 0; row < op_row_count(); row++)
        TAKE(START, OP(row, 3), INSPECT, 1, 0, 5, 0);
    TAKE(START, OP(0, 6), GRADIENT, PLAN, SWEEP, 0, 0, 0, 2);
    TAKE(DEFERRED, OP(0, 6), GRADIENT, COMPUTE, 0, 0, 1, 2, 3, 0, PLAN, SWEEP, 0, 0, 0, 2);
    for (int tape = 0; tape <= 3; tape += 3) {
        for (int flags = 0; flags <= 2; flags += 2) {
            TAKE(tape, 0, MATRIX, SCAN(flags, 0), DERIVATIVE(0, 4), PLAN);
            TAKE(tape, 0, MATRIX, BATCH, FIRST, 1, 1, SCAN(flags, 1, 0, 0), 0, DERIVATIVE(0, 6),
                 PLAN);
        }
        TAKE(tape, 0, MATRIX, SCAN(0, 0), DERIVATIVE(6, 4), 0, PLAN);
        for (int kind = 0; kind < 2; kind++)
            TAKE(tape, 0, MATRIX, EQUATION, kind, 0, 0, 0, 0, 0, 1, 0, 0, 2, DERIVATIVE(0, 3),
                 PLAN);
        TAKE(tape, 0, MATRIX, EQUATION, 2, 0, 0, 0, 0, 2, 0, 0, 2, 0, 0, 2, 0, DERIVATIVE(0, 4),
             PLAN);
    }
    seed_batches_and_layers(take);
    for (int method = 0; method <= WGT_RMSPROP; method++) {
        TAKE(START, OP(0, 6), LAYER, 0, 0, 0, 3, 0, 0, 0, OPTIMIZE, 0, 0, method, 0, 0, PLAN);
        TAKE(DEFERRED, OP(0, 6), LAYER, 0, 0, 0, 3, 0, 0, 0, OPTIMIZE, 0, 0, method, 0, 0, STORE, 3,
             0, 0);
    }
}
