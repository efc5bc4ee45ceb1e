/* In an export, this stands in for wengert.h and for the CPU context: there is one thread, one lane
 * in a vector, and no message with an error. The library itself never includes it. */
#define WGI_EXPORTED
#define WGI_SET plain

/* The C compiler cannot make vector code of a loop that calls libm, so long loops use polynomials.
 */
#if defined(__SSE2__) || defined(__ARM_NEON)
#define WGI_HAS_VECTORS
#endif
#if !defined(WGI_HAS_VECTORS) || !defined(WGI_VECTOR_MATH)
#define WGI_LIBM
#endif

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Nothing here reads errno. A compiler that has to set it takes square roots one by one. */
#if defined(__GNUC__) && defined(WGI_HAS_VECTORS) && !defined(__cplusplus)
__attribute__((const)) float(sqrtf)(float);
__attribute__((const)) double(sqrt)(double);
#endif

/* The files below are copied whole, and a program uses only some of what they define. */
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-variable"
#endif
#if defined(__GNUC__) && (!defined(__clang__) || __clang_major__ >= 14)
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#endif
#if defined(__clang__) && __clang_major__ >= 14
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

#define WGT_MAX_RANK 8
typedef enum wgt_type { WGT_FLOAT64, WGT_FLOAT32, WGT_INDEX, WGT_BYTE } wgt_type;
typedef enum wgt_status { WGT_OK, WGT_ERROR_VALUE } wgt_status;
typedef struct wgt_shape {
    int rank;
    int64_t size[WGT_MAX_RANK];
} wgt_shape;

typedef struct wgi_error wgi_error;
typedef struct wgi_text {
    char text[1];
} wgi_text;
int wgi_unevaluated(wgi_error *error, ...);
#define wgi_number_text(number, digits) ((void)(number), (wgi_text){{0}})
#define wgi_error_set(error, status, ...) ((void)sizeof wgi_unevaluated(error, __VA_ARGS__), status)

#include "core/backends/cpu/tuning.h"
#include "core/base/types.h"

typedef const struct wgi_cpu {
    const struct wgi_kernels *kernels[2];
    const wgi_tuning *tuning;
} wgi_cpu;

#define wgi_parallel_range(cpu, count, cost, task, context) ((void)(cost), task(context, 0, count))
#define wgi_parallel(cpu, parts, task, context) task(context, 0, 0) /* there is one part */
#define wgi_add_parts(...) ((void)0)
