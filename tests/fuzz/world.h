/* What the parts of the target `calls` share. */
#ifndef TESTS_FUZZ_WORLD_H
#define TESTS_FUZZ_WORLD_H

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/script.h"

/* A view may have any size, and an op on it would rightly take for ever. */
enum { MOST_ELEMENTS = 2048, MOST_BYTES = 4 << 20, MOST_CALLS = 64, KEPT = 16, LISTED = 3 };

typedef struct world {
    script script;
    counting_allocator counter;
    wgt_tape *tape, *other;
    wgt_store *store;
    wgt_plan *plan;
    wgt_position marks[2];
    wgt_var values[KEPT]; /* the latest first */
    uint64_t hashes[KEPT];
    bool reads_late; /* so that deferred values stay pending */
    FILE *nowhere;
    int calls, depth; /* how many it has made; how many callbacks are running */
} world;

static inline wgt_var tamed(wgt_var x) {
    return wgt_size(x) <= MOST_ELEMENTS ? x : wgt_fail(x.tape, WGT_ERROR_MEMORY, "too large");
}

static inline size_t pick(world *w, size_t limit) { return next_below(&w->script, limit); }

static inline wgt_var value(world *w) { return w->values[pick(w, KEPT)]; }

/* Fills the list, and returns how much of it to use. */
static inline size_t values(world *w, wgt_var list[LISTED]) {
    for (size_t i = 0; i < LISTED; i++)
        list[i] = value(w);
    return pick(w, LISTED + 1);
}

/* Mostly of one element, as a loss is. */
static inline wgt_var root(world *w) {
    wgt_var y = value(w);
    return pick(w, 4) == 3 ? y : wgt_sum(wgt_sin(y), WGT_ALL_AXES);
}

/* The first byte of a call. */
/* clang-format off */
enum { NEW_OP, OLD_OP, LEAF, CALL_BACK, SWEEP, DERIVE, BACK, INSPECT, STORE, LAYER, OPTIMIZE,
       COMPILE, RUN, SHORTAGE, COMPUTE, FORMULA, LOOP, BATCH, EQUATION, BATCHED_OP };
/* clang-format on */

/* calls_seeds.c */
void make_call_seeds(seed_taker *take);

/* calls.c */
void keep(world *w, wgt_var x);
bool make_call(world *w);

/* calls_models.c */
void use_store(world *w);
void apply_layer(world *w);
void optimize(world *w);

/* calls_control.c */
void run_loop(world *w);
void run_batch(world *w);
void solve_equation(world *w);

#endif
