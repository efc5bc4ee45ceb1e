/* What every test program needs: cmocka, a fresh tape, and assertions on values. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <wengert.h>

#ifdef _WIN32
#include "tests/support/as_posix.h"
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NUMBERS(...) (const double[]){__VA_ARGS__}, COUNT(((const double[]){__VA_ARGS__}))

/* A test that finds a fresh tape in *state. */
#define TAPE_TEST(function) cmocka_unit_test_setup_teardown(function, open_tape, close_tape)
int open_tape(void **state);
int close_tape(void **state);

/* Names the case in hand, which close_tape prints if the test fails before cases_passed. */
void name_case(const char *format, ...) WGT_PRINTF_(1, 2);
void cases_passed(void);

/* A variable of any type, from numbers. */
#define TENSOR(tape, type, shape, ...) tensor_of(tape, type, shape, NUMBERS(__VA_ARGS__))
wgt_var tensor_of(wgt_tape *tape, wgt_type type, wgt_shape shape, const double *numbers,
                  size_t count);

/* A variable with seeded elements, uniform in [low, high). */
wgt_var random_tensor(wgt_tape *tape, wgt_type type, wgt_shape shape, uint64_t seed, double low,
                      double high);

/* A variable whose element i is sin(phase + i^2), as in the scripts that run PyTorch. */
wgt_var waves(wgt_tape *tape, wgt_type type, double phase, wgt_shape shape);

wgt_var seed_of(wgt_tape *tape, double seed);

/* Defines a wgt_function, by an expression in `user`, `tape` and the inputs `x`. */
#define FUNCTION(name, expression)                                                                 \
    static wgt_var name(void *user, wgt_tape *tape, const wgt_var *x) {                            \
        (void)user, (void)tape, (void)x;                                                           \
        return expression;                                                                         \
    }

/* The `forward` of a custom op whose result is one float64. */
const char *forward_zero(void *user, const wgt_array *x, size_t count, const wgt_array *y);

size_t count_of(wgt_shape shape);
double mean_of(wgt_var x);

/* The elements, for the caller to free. The tape must not have failed. */
#define elements_of(x) read_elements(x, __FILE__, __LINE__)
double *read_elements(wgt_var x, const char *file, int line);

/* |got - want| <= tolerance |want|. Zeros, infinities and NaN must match exactly. */
#define assert_close(got, want, tolerance) check_close(got, want, tolerance, __FILE__, __LINE__)
void check_close(double got, double want, double tolerance, const char *file, int line);

/* The same for every element of x, whose tape must not have failed. */
#define assert_values(x, tolerance, ...)                                                           \
    check_values(x, tolerance, NUMBERS(__VA_ARGS__), __FILE__, __LINE__)
void check_values(wgt_var x, double tolerance, const double *want, size_t count, const char *file,
                  int line);

/* Equal shapes, and elements within tolerance * max(1, |want|). The tapes may differ. */
#define assert_alike(got, want, tolerance) check_alike(got, want, tolerance, __FILE__, __LINE__)
void check_alike(wgt_var got, wgt_var want, double tolerance, const char *file, int line);

/* Equal types, shapes and bits. The tapes may differ. */
#define assert_same_bits(got, want) check_same_bits(got, want, __FILE__, __LINE__)
void check_same_bits(wgt_var got, wgt_var want, const char *file, int line);

#define assert_layout(x, type, shape) check_layout(x, type, shape, __FILE__, __LINE__)
void check_layout(wgt_var x, wgt_type type, wgt_shape shape, const char *file, int line);

#define assert_ok(tape) assert_string_equal(wgt_tape_error(tape), "")

/* The tape has failed with this status, and its message holds these words. */
#define assert_fails(tape, status, words) check_fails(tape, status, words, __FILE__, __LINE__)
void check_fails(wgt_tape *tape, wgt_status status, const char *words, const char *file, int line);

/* The call fails the `tape` in scope with WGT_ERROR_status and these words, and is then undone. */
#define FAILS(call, status, words)                                                                 \
    do {                                                                                           \
        const wgt_position before_the_call = wgt_mark(tape);                                       \
        (void)(call);                                                                              \
        assert_fails(tape, WGT_ERROR_##status, words);                                             \
        assert_int_equal(wgt_rewind(tape, before_the_call), WGT_OK);                               \
    } while (0)

/* The same for a call that returns a value, which must be a failed one. */
#define REFUSED(call, status, words)                                                               \
    FAILS(assert_int_equal(wgt_node_index(call), SIZE_MAX), status, words)

/* An allocator that counts, and refuses every call from number `fail_from` on, or with
 * `fails_once` just that call, and whatever would take it past `most_bytes`. 0 is never. */
typedef struct counting_allocator {
    wgt_allocator allocator;
    size_t calls, live_bytes, peak_bytes, fail_from, most_bytes;
    bool fails_once;
} counting_allocator;

/* Counts a call, and tells whether its number is one to refuse. */
bool refuses_next(counting_allocator *counter);

/* Zeroes the counter and returns options that use it. */
wgt_options counting_options(counting_allocator *counter);

/* A tape on the named kernel set, or NULL if this CPU lacks it. */
extern const char *const kernel_sets[4];
wgt_tape *tape_on(const char *kernels, int threads);

#endif
