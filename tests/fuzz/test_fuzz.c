/* Each target on its seeds and on seeded changes to them, so that none of them rots. */
#include "tests/fuzz/fuzz.h"

enum { CHANGES_PER_TARGET = 3000 };

static const fuzz_target *target;
static size_t seeds, refusals;
static uint64_t draws;

static size_t below(size_t limit) { return wgt_random_bits(1, 0, draws++) % limit; }

/* A reader that loses a check refuses fewer of the changes, and one that turns picky refuses more.
 * The changes are seeded, so these move only when a reader or its seeds do. */
static size_t usual_percent_refused(void) {
    static const struct {
        const fuzz_target *target;
        size_t percent;
    } usual[] = {{&safetensors_target, 89}, {&npy_target, 90},   {&idx_target, 81},
                 {&cifar_target, 52},       {&model_target, 87}, {&formula_target, 95},
                 {&trace_target, 90},       {&calls_target, 5},  {&table_target, 82},
                 {&npz_target, 66}};
    size_t i = 0;
    while (usual[i].target != target)
        assert_true(++i < COUNT(usual));
    return usual[i].percent;
}

static void count_seed(const void *bytes, size_t size) {
    (void)bytes, (void)size;
    seeds++;
}

/* The copy ends where its block does, so that a sanitizer sees a read past it. */
static void try_a_change(const uint8_t *seed, size_t whole) {
    size_t size = below(8) ? whole : 1 + below(whole);
    uint8_t *changed = memcpy(malloc(size), seed, size);
    for (size_t count = 1 + below(3); count > 0; count--) {
        size_t place = below(size);
        changed[place] = below(2) ? seed[below(whole)] : (uint8_t)below(256);
    }
    refusals += !target->run(changed, size);
    free(changed);
}

static void try_seed(const void *bytes, size_t size) {
    assert_true(target->run(bytes, size));
    for (size_t i = 0; i < CHANGES_PER_TARGET / seeds; i++)
        try_a_change(bytes, size);
}

static void takes_its_seeds_and_survives_changes_to_them(void **state) {
    target = *state;
    seeds = refusals = draws = 0;
    target->make_seeds(count_seed);
    target->make_seeds(try_seed);
    const size_t usual = usual_percent_refused();
    assert_in_range(refusals * 100 / CHANGES_PER_TARGET, usual - 3, usual + 3);
}

int main(void) {
    hold_messages();
    int failures = 0;
    for (const fuzz_target *const *each = fuzz_targets; *each; each++) {
        const struct CMUnitTest test[] = {
            {.name = (*each)->name,
             .test_func = takes_its_seeds_and_survives_changes_to_them,
             .initial_state = (void *)*each}};
        failures += cmocka_run_group_tests(test, NULL, NULL);
    }
    return failures;
}
