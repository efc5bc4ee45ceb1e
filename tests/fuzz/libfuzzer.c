/* libFuzzer's way into the target $FUZZ_TARGET. Its seeds go to the current folder. */
#include <signal.h>

#include "tests/fuzz/fuzz.h"

static const fuzz_target *target;
static volatile sig_atomic_t time_is_up;

static void write_seed(const void *bytes, size_t size) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "seed-%d", count++);
    FILE *stream = fopen(name, "wb");
    REQUIRE(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
}

static void note_time_is_up(int number) {
    (void)number;
    time_is_up = 1;
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv) {
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET");
    for (const fuzz_target *const *each = fuzz_targets; name && *each; each++)
        if (strcmp((*each)->name, name) == 0)
            target = *each;
    REQUIRE(target);
    signal(SIGXCPU, note_time_is_up);
    hold_messages();
    target->make_seeds(write_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    target->run(bytes, size);
    /* libFuzzer takes SIGUSR1 as the wish to end in good order. It answers on stderr, which during
     * a run would flush the message that `explained` looks for. */
    if (time_is_up)
        raise(SIGUSR1);
    return 0;
}
