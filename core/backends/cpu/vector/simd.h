/* The vector primitives, for the instruction set WGI_SET and the float type of WGI_BITS bits.
 *
 * A `vec` holds LANES of `real`, and a `bits` as many unsigned integers of that width. Both take
 * C's operators. Comparing gives a mask, which is good for &, | and v_select. A header in isa/
 * adds:
 *
 *   MR, NR_VECTORS           the microkernel's tile of sums: its rows, and the vectors in each
 *   K_UNROLL, KC             the terms in one turn of its loop, and the most in one call
 *   v_fma(a, b, c)           a b + c, fused where the set can
 *   v_sqrt(a)
 *   v_load_part(p, n)        the first n lanes, 0 < n <= LANES, and zeros; reads no further
 *   v_store_part(p, a, n)
 *   v_zip_low(a, b)          a0 b0 a1 b1 ... from the low halves; v_zip_high from the high ones
 *
 * and, as macros, only where the set has a faster way than plain C:
 *
 *   NARROW_MR                more rows than MR, for a product of at most two vectors' width
 *   v_accumulate(a, b, c)    v_fma, with the result in c's register
 *   v_from_bytes(p)
 *   SPARSE_PANELS            the panels of b that sparse.c takes at once; with:
 *   v_nonzero_bits(a)        an integer with a bit for each lane that is not 0
 *   v_if_larger(a, b)        a > b ? a : b; and v_if_smaller
 *   v_scale(a, k)            a 2^k, for whole k
 */
#ifndef CORE_BACKENDS_CPU_VECTOR_SIMD_H
#define CORE_BACKENDS_CPU_VECTOR_SIMD_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "core/base/system.h" /* for its math functions */

#if WGI_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_TYPE(float32, float64) float32
#else
typedef double real;
typedef uint64_t real_bits;
#define BY_TYPE(float32, float64) float64
#endif

#ifdef WGI_EXPORTED /* plain C99 */
#if defined(__GNUC__) && !defined(WGI_LIBM)
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define UNROLLED
#define ROLLED
#else
#define INLINE static inline __attribute__((always_inline))
/* Given a count, Clang would unroll by it before inlining has made the loop's length known. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#elif defined __OPTIMIZE__
#define UNROLLED _Pragma("GCC unroll 32")
#else /* GCC would warn that it ignores the pragma */
#define UNROLLED
#endif
#define ROLLED _Pragma("GCC unroll 1")
#endif

/* The name of a kernel in this build: KERNEL(pack) is wgi_pack_avx2_32, for example. */
#define KERNEL(name) KERNEL_IN(name, WGI_SET, WGI_BITS)
#define KERNEL_IN(name, set, width) KERNEL_JOINED(name, set, width)
#define KERNEL_JOINED(name, set, width) wgi_##name##_##set##_##width

#ifdef WGI_EXPORTED
#include "core/backends/cpu/isa/plain.h"
#else
#define QUOTED(path) #path
/* clang-format off */
#define SET_HEADER(set) QUOTED(core/backends/cpu/isa/set.h) /* NOLINT(bugprone-macro-parentheses) */
/* clang-format on */
#include SET_HEADER(WGI_SET)
#endif

/* For a long formula with many uses. With one lane, a call costs little beside it. */
#if defined(ONE_LANE) && !defined(WGI_EXPORTED)
#define LONG_FORMULA static __attribute__((noinline, unused))
#else
#define LONG_FORMULA INLINE
#endif

/* Keeps the compiler from loading a vector anew for each of its uses. */
#ifndef IN_REGISTER
#define IN_REGISTER(a) (void)(a)
#endif

/* Hides a pointer or an offset from the compiler, which then keeps it in one register. In an
 * unrolled loop it would otherwise derive more addresses than it has registers for. */
#ifdef WGI_EXPORTED
#define OPAQUE(pointer) (void)(pointer)
#else
#define OPAQUE(pointer) __asm__ volatile("" : "+r"(pointer))
#endif

/* Whether v_load_part and v_store_part are as fast as loading and storing a whole vector. */
#ifndef CHEAP_PARTS
#define CHEAP_PARTS false
#endif

#define LANES (sizeof(vec) / sizeof(real)) /* NOLINT(bugprone-sizeof-expression): may be 1 */

/* Subtracting zero keeps the sign of a zero, and spreads the number over the lanes. */
INLINE vec v_splat(real number) { return number - (vec){0}; }
#define V(number) v_splat((real)(number))

INLINE vec v_load(const real *from) {
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}

INLINE vec v_load_some(const real *from, size_t lanes) {
    return lanes == LANES ? v_load(from) : v_load_part(from, lanes);
}

INLINE void v_store(real *to, vec a) { memcpy(to, &a, sizeof a); }

INLINE void v_store_some(real *to, vec a, size_t lanes) {
    if (lanes == LANES)
        v_store(to, a);
    else
        v_store_part(to, a, lanes);
}

/* The same two, for a number of lanes that is not known when compiling. */
#define v_load_any(from, lanes) (CHEAP_PARTS ? v_load_part : v_load_some)(from, lanes)
#define v_store_any(to, a, lanes) (CHEAP_PARTS ? v_store_part : v_store_some)(to, a, lanes)

INLINE bits v_bits(vec a) {
    bits pattern;
    memcpy(&pattern, &a, sizeof a);
    return pattern;
}

INLINE vec v_from_bits(bits pattern) {
    vec a;
    memcpy(&a, &pattern, sizeof a);
    return a;
}

#ifdef ONE_LANE
#define v_select(mask, a, b) ((mask) ? (a) : (b))
#else
#define v_select(mask, a, b) v_blend((bits)(mask), a, b)
INLINE vec v_blend(bits mask, vec a, vec b) {
    return v_from_bits((mask & v_bits(a)) | (~mask & v_bits(b)));
}
#endif

#define SIGN_BIT ((real_bits)1 << (WGI_BITS - 1))

#define v_truth(mask) v_select(mask, V(1), V(0))

/* Whether a gradient is absent (-0). See core/autodiff/absent.h. */
#define v_is_absent(a) (v_bits(a) == SIGN_BIT)

INLINE vec v_abs(vec a) { return v_from_bits(v_bits(a) & ~SIGN_BIT); }
INLINE vec v_with_sign(vec size, vec sign) {
    return v_from_bits(v_bits(size) | (v_bits(sign) & SIGN_BIT));
}

#ifndef NARROW_MR
#define NARROW_MR MR
#endif

#ifndef v_accumulate
#define v_accumulate v_fma
#endif

#ifndef v_if_larger
#define v_if_larger(a, b) v_select((a) > (b), a, b)
#define v_if_smaller(a, b) v_select((a) < (b), a, b)
#endif

/* NaN in either gives NaN. */
INLINE vec v_max(vec a, vec b) { return v_select(a != a, a, v_if_larger(a, b)); }
INLINE vec v_min(vec a, vec b) { return v_select(a != a, a, v_if_smaller(a, b)); }

INLINE real v_first(vec a) {
    real lanes[LANES];
    v_store(lanes, a);
    return lanes[0];
}

/* The first `count` lanes from memory, and `fill` in the others. */
INLINE vec v_load_padded(const real *from, size_t count, real fill) {
    static const real lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return v_select(v_load(lane_numbers) < V((int)count), v_load_part(from, count), v_splat(fill));
}

/* The sum, or the largest, of all the lanes, in every lane. */
INLINE vec v_sum_lanes(vec a) {
    UNROLLED for (size_t width = LANES; width > 1; width /= 2) {
        a = v_zip_low(a, a) + v_zip_high(a, a);
    }
    return a;
}

/* For lanes that are not negative. */
#ifdef v_nonzero_bits
#define v_any_nonzero(a) (v_nonzero_bits(a) != 0)
#else
#define v_any_nonzero(a) (v_first(v_sum_lanes(a)) != 0)
#endif

INLINE vec v_max_lanes(vec a) {
    UNROLLED for (size_t width = LANES; width > 1; width /= 2) {
        a = v_max(v_zip_low(a, a), v_zip_high(a, a));
    }
    return a;
}

/* Transposes a LANES x LANES square. Each round of zips rotates the bits of an element's index, row
 * * LANES + column, by one, so log2(LANES) rounds swap row and column. */
INLINE void v_transpose(vec rows[LANES]) {
    UNROLLED for (size_t width = LANES; width > 1; width /= 2) {
        vec zipped[LANES + 1];
        UNROLLED for (size_t i = 0; 2 * i + 1 < LANES; i++) {
            zipped[2 * i] = v_zip_low(rows[i], rows[i + LANES / 2]);
            zipped[2 * i + 1] = v_zip_high(rows[i], rows[i + LANES / 2]);
        }
        UNROLLED for (size_t i = 0; i < LANES; i++) { rows[i] = zipped[i]; }
    }
}

#endif
