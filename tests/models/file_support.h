/* What the tests of files share: a bench to work on, and files made by hand. */
#ifndef TESTS_MODELS_FILE_SUPPORT_H
#define TESTS_MODELS_FILE_SUPPORT_H

#include <wengert_models.h>

#include "tests/support/support.h"

/* The file and the store use the counter, and must have given everything back by the end. */
typedef struct bench {
    counting_allocator counter;
    wgt_options options;
    wgt_file *file;
    wgt_store *store;
    wgt_tape *tape;
} bench;

#define FILE_TEST(function) cmocka_unit_test_setup_teardown(function, open_bench, close_bench)
int open_bench(void **state);
int close_bench(void **state);
void empty_store(bench *b);

/* A test on a bench, in a fresh folder. */
#define DISK_TEST(function) cmocka_unit_test_setup_teardown(function, enter_folder, leave_folder)
int enter_folder(void **state);
int leave_folder(void **state);
size_t count_files(bool and_remove);

int make_folder(const char *name);

/* Makes the store hold just one seeded array; saves it; and checks that a file holds such a one. */
enum { LARGE = 200000 }; /* floats that fill the writer's buffer several times */
void hold(bench *b, uint64_t seed);
wgt_status save(bench *b, const char *path);
void assert_holds(bench *b, const char *path, uint64_t seed);

wgt_var stored(bench *b, const char *name);
void add(bench *b, const char *name, wgt_var value);

typedef struct blob {
    uint8_t bytes[2048];
    size_t size;
} blob;

/* A string literal with its size, for bytes that may hold NUL. */
#define BYTES(literal) literal, sizeof(literal) - 1

blob blob_of(const void *bytes, size_t size);
blob safetensors_of(const char *header, const void *data, size_t size);
blob npy_of(int version, const char *header, const void *data, size_t size);
blob encoded(bench *b, wgt_format format);

/* Decodes from a block of just the file's size, where a sanitizer sees a read past the end. */
wgt_status decode(bench *b, blob file);

#define assert_decodes(b, ...)                                                                     \
    (decode(b, __VA_ARGS__), assert_string_equal(wgt_file_error((b)->file), ""))

/* The call returned `want`, and left a message that holds these words. */
#define assert_refusal(b, call, want, words) check_refusal(b, call, want, words, __FILE__, __LINE__)
void check_refusal(const bench *b, wgt_status got, wgt_status want, const char *words,
                   const char *file, int line);

#endif
