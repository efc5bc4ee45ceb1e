/* A target takes any bytes, and aborts if the code under it breaks a promise. libFuzzer drives the
 * targets in tests/fuzz/run, and test_fuzz.c does so briefly among the ordinary tests. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <wengert_models.h>

#include "tests/support/support.h"

/* Gets each input that a search starts from. */
typedef void seed_taker(const void *bytes, size_t size);

typedef struct fuzz_target {
    const char *name;
    bool (*run)(const uint8_t *bytes, size_t size); /* false if the input was refused */
    void (*make_seeds)(seed_taker *take);
} fuzz_target;

extern const fuzz_target safetensors_target, npy_target, idx_target, cifar_target, model_target,
    formula_target, trace_target, calls_target, table_target, npz_target;

/* Ends with NULL. */
extern const fuzz_target *const fuzz_targets[];

#define REQUIRE(promise) ((promise) ? (void)0 : broken(#promise, __FILE__, __LINE__))
_Noreturn void broken(const char *promise, const char *file, int line);

/* The path of a file in memory that holds these bytes, until the next call. */
const char *file_of(const void *bytes, size_t size);

/* Gives two arrays to the command, as the samples and the labels of a data set. */
struct array;
void take_as_samples_and_labels(struct array *x, struct array *y);

/* From now on, what the command says on stderr is held back for `explained`. */
void hold_messages(void);

/* Returns `ok`, after checking that there is a message just if it is false, and that an input
 * could not steer a terminal with it. */
bool explained(bool ok);

#endif
