/* libFuzzer's way into the target $FUZZ_TARGET. Its seeds go to the current folder. */
#include <signal.h>

#include "tests/fuzz/fuzz.h"

static const fuzz_target *target;

static void write_seed(const void *bytes, size_t size) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "seed-%d", count++);
    FILE *stream = fopen(name, "wb");
    REQUIRE(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
}

/* The CPU time is up. libFuzzer takes SIGUSR1 as the wish to end in good order. */
static void finish(int number) {
    (void)number;
    raise(SIGUSR1);
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv) {
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET");
    for (const fuzz_target *const *each = fuzz_targets; name && *each; each++)
        if (strcmp((*each)->name, name) == 0)
            target = *each;
    REQUIRE(target);
    signal(SIGXCPU, finish);
    hold_messages();
    target->make_seeds(write_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    target->run(bytes, size);
    return 0;
}
