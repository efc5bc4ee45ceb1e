/* For tests that run in both float types on every kernel set, or on $WENGERT_KERNELS alone. */
#ifndef TESTS_SUPPORT_EDGES_H
#define TESTS_SUPPORT_EDGES_H

#include "tests/support/support.h"

/* The setting of the test that is running. */
extern wgt_tape *tape;
extern wgt_type type;

#define EDGE(name) static void name(void **state __attribute__((unused)))
#define EDGE_TEST(function) cmocka_unit_test_setup_teardown(function, open_edge, close_edge)
#define RUN_EVERYWHERE(tests) run_everywhere(tests, COUNT(tests))
int open_edge(void **state);
int close_edge(void **state);
int run_everywhere(const struct CMUnitTest *tests, size_t count);

#define BY_TYPE(float32, float64) (type == WGT_FLOAT32 ? (double)(float)(float32) : (float64))
#define FEW_ULPS BY_TYPE(8 * 0x1p-24, 8 * 0x1p-53)
#define LARGEST BY_TYPE(0x1.fffffep127, 0x1.fffffffffffffp1023)
#define LEAST BY_TYPE(0x1p-149, 0x1p-1074)
#define BIG BY_TYPE(0x1p100, 0x1p800) /* its square overflows, and that of its inverse vanishes */
#define INF INFINITY

#define VECTOR(...)                                                                                \
    TENSOR(tape, type, WGT_SHAPE(COUNT(((const double[]){__VA_ARGS__}))), __VA_ARGS__)
#define MATRIX(rows, columns, ...) TENSOR(tape, type, WGT_SHAPE(rows, columns), __VA_ARGS__)
#define INDICES(...)                                                                               \
    TENSOR(tape, WGT_INDEX, WGT_SHAPE(COUNT(((const double[]){__VA_ARGS__}))), __VA_ARGS__)
#define K(value) wgt_constant(tape, value)
#define ALL WGT_ALL_AXES

/* Plans are held to the same contract, so here each value is also computed by one. */
#undef assert_values
#define assert_values(x, tolerance, ...)                                                           \
    check_with_plan(x, tolerance, NUMBERS(__VA_ARGS__), __FILE__, __LINE__)
void check_with_plan(wgt_var x, double tolerance, const double *want, size_t count,
                     const char *file, int line);

/* The recorded gradient of sum(y) by x. */
wgt_var slope_of(wgt_var y, wgt_var x);

/* That gradient has these values, as swept, as recorded and as replayed. */
#define assert_slopes(y, x, tolerance, ...)                                                        \
    check_slopes(y, x, tolerance, NUMBERS(__VA_ARGS__), __FILE__, __LINE__)
void check_slopes(wgt_var y, wgt_var x, double tolerance, const double *want, size_t count,
                  const char *file, int line);

#endif
