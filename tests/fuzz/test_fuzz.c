/* Each target on its seeds and on seeded changes to them, so that none of them rots. */
#include "tests/fuzz/fuzz.h"

enum { CHANGES_PER_TARGET = 3000 };

static const fuzz_target *target;
static size_t seeds, refusals;
static uint64_t draws;

static size_t below(size_t limit) { return wgt_random_bits(1, 0, draws++) % limit; }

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
    assert_in_range(refusals, 1, CHANGES_PER_TARGET - 1);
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
