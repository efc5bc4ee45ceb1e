#include "tests/fuzz/fuzz.h"

#include <stdio_ext.h>
#include <sys/mman.h>
#include <unistd.h>

const fuzz_target *const fuzz_targets[] = {
    &safetensors_target,
    &npy_target,
    &idx_target,
    &cifar_target,
    &model_target,
    &formula_target,
    &trace_target,
    &calls_target,
#ifdef HAVE_CSV
    &table_target,
#endif
#ifdef HAVE_ZIP
    &npz_target,
#endif
    NULL,
};

void broken(const char *promise, const char *file, int line) {
    fprintf(stderr, "%s:%d: it is not so that %s\n", file, line, promise);
    fflush(stderr);
    abort();
}

const char *file_of(const void *bytes, size_t size) {
    static char path[32];
    static int descriptor;
    if (!*path) {
        descriptor = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    REQUIRE(pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    REQUIRE(ftruncate(descriptor, (off_t)size) == 0);
    return path;
}

static char messages[1 << 20];

void hold_messages(void) { setvbuf(stderr, messages, _IOFBF, sizeof messages); }

bool explained(bool ok) {
    size_t length = __fpending(stderr);
    REQUIRE(ok == (length == 0));
    for (size_t i = 0; i < length; i++)
        REQUIRE(messages[i] == '\n' || (unsigned char)messages[i] >= ' ');
    __fpurge(stderr);
    return ok;
}
