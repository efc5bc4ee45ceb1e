/* exp, expm1, log, log1p and tanh on vectors. With WGI_LIBM, for one lane only, they call libm. */
#ifndef CORE_BACKENDS_CPU_VECTOR_SIMD_MATH_H
#define CORE_BACKENDS_CPU_VECTOR_SIMD_MATH_H

#include "core/backends/cpu/vector/simd.h"
#include "core/program/constants.h"

/* A function of doubles, lane by lane. */
INLINE vec v_each(double (*function)(double), vec a) {
    real lanes[LANES];
    v_store(lanes, a);
    ROLLED for (size_t i = 0; i < LANES; i++) { lanes[i] = (real)function(lanes[i]); }
    return v_load(lanes);
}

INLINE vec v_each_pair(double (*function)(double, double), vec a, vec b) {
    real first[LANES], second[LANES];
    v_store(first, a);
    v_store(second, b);
    ROLLED for (size_t i = 0; i < LANES; i++) { first[i] = (real)function(first[i], second[i]); }
    return v_load(first);
}

#ifndef ONE_LANE
/* y, but function(a, b) in the lanes where `is_easy` is 0. A lane's result never depends on
 * another's. */
__attribute__((noinline, cold, unused)) static vec
v_redo_lanes(vec y, vec is_easy, double (*function)(double, double), vec a, vec b) {
    for (size_t i = 0; i < LANES; i++)
        if (is_easy[i] == 0)
            y[i] = (real)function(a[i], b[i]);
    return y;
}

/* Formulas cover the usual range, and leave the rest to libm. */
#define v_where_easy(mask, y, function, a, b) v_checked(y, v_truth(mask), function, a, b)
INLINE vec v_checked(vec y, vec is_easy, double (*function)(double, double), vec a, vec b) {
    return v_any_nonzero(V(1) - is_easy) ? v_redo_lanes(y, is_easy, function, a, b) : y;
}
#endif

/* a brought into [low, high]; NaN stays. */
INLINE vec v_limit(vec a, vec low, vec high) {
    a = v_if_larger(low, a);
    return v_if_smaller(high, a);
}

#ifdef WGI_LIBM

INLINE vec v_exp(vec a) { return BY_TYPE(expf, exp)(a); }
INLINE vec v_expm1(vec a) { return BY_TYPE(expm1f, expm1)(a); }
INLINE vec v_log(vec a) { return BY_TYPE(logf, log)(a); }
INLINE vec v_log1p(vec a) { return BY_TYPE(log1pf, log1p)(a); }
INLINE vec v_tanh(vec a) { return BY_TYPE(tanhf, tanh)(a); }
INLINE vec v_exp_times(vec a, vec factor) {
    return a > BY_TYPE(-80, -700) ? factor * v_exp(a) : factor * v_exp(a / 2) * v_exp(a / 2);
}

#else

#define FRACTION_BITS BY_TYPE(23, 52)
#define EXPONENT_BIAS BY_TYPE(127, 1023)

/* ln 2 in two parts. The first is short, so that its product with an exponent is exact. */
#define LN2_HIGH BY_TYPE(0x1.62ep-1, 0x1.62e42feep-1)
#define LN2_LOW BY_TYPE(0x1.0bfbe8e7bcd5ep-15, 0x1.a39ef35793c76p-33)

/* Adding this rounds a small number to an integer, and leaves that in the low bits. */
#define ROUNDER BY_TYPE(0x1.8p23, 0x1.8p52)

INLINE vec v_round(vec a) { return a + V(ROUNDER) - V(ROUNDER); }

INLINE vec v_two_to_the(vec k) {
    return v_from_bits(v_bits(k + V(ROUNDER + EXPONENT_BIAS)) << FRACTION_BITS);
}

#if !defined(v_scale) || defined(WGI_EXPORTED) /* which renames it for its second type */
/* a 2^k by two multiplications, so that k may lie beyond the exponents of normal numbers. */
INLINE vec v_scale(vec a, vec k) {
    vec half = v_round(k * V(0.5));
    return a * v_two_to_the(half) * v_two_to_the(k - half);
}
#endif

/* (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2, by its Taylor series. The twelve terms of a double
 * make three chains in r^3, which the CPU works on side by side. */
INLINE vec v_exp_series(vec r) {
    static const double inverse_factorials[] = {
        1. / 2,     1. / 6,      1. / 24,      1. / 120,      1. / 720,       1. / 5040,
        1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    enum { TERMS = BY_TYPE(6, 12), CHAINS = BY_TYPE(1, 3) };
    const vec step = BY_TYPE(r, r * r * r);
    vec series = V(0);
    UNROLLED for (int chain = CHAINS - 1; chain >= 0; chain--) {
        vec sum = V(inverse_factorials[TERMS - CHAINS + chain]);
        UNROLLED for (int term = TERMS - 2 * CHAINS + chain; term >= 0; term -= CHAINS) {
            sum = v_fma(sum, step, V(inverse_factorials[term]));
        }
        series = chain == CHAINS - 1 ? sum : v_fma(series, r, sum);
    }
    return series;
}

/* Splits a into k ln 2 + r with |r| <= ln 2 / 2, and returns exp(r) - 1. */
INLINE vec v_reduced_expm1(vec a, vec *k) {
    *k = v_round(a * V(WGI_LOG2_E));
    vec r = v_fma(*k, V(-LN2_LOW), v_fma(*k, V(-LN2_HIGH), a));
    return v_fma(v_exp_series(r), r * r, r);
}

/* factor * exp(a), for a factor of modest size, which is applied before the result can underflow.
 * Underflow is slow, so for a very negative a, such as a masked score, the value is set to 0 before
 * it is scaled. */
LONG_FORMULA vec v_exp_times(vec a, vec factor) {
    vec k, bound = V(BY_TYPE(160, 1200));
    vec rest = v_reduced_expm1(v_limit(a, -bound, bound), &k);
    vec scaled = v_fma(rest, factor, factor);
    return v_scale(scaled * v_select(a <= -bound, V(0), V(1)), k);
}

INLINE vec v_exp(vec a) { return v_exp_times(a, V(1)); }

/* exp(a) - 1 = 2^k (rest + (1 - 2^-k)) */
LONG_FORMULA vec v_expm1(vec a) {
    vec k, rest = v_reduced_expm1(v_limit(a, V(-60), V(BY_TYPE(160, 1200))), &k);
    vec unit = v_two_to_the(-v_select(k > V(100), V(100), k));
    return v_select(a == V(0), a, v_scale(rest + (V(1) - unit), k));
}

INLINE vec v_tanh(vec a) {
    vec grown = v_expm1(v_limit(V(2) * v_abs(a), V(0), V(50)));
    return v_with_sign(grown / (grown + V(2)), a);
}

/* Splits a positive, normal a into 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Returns
 * f. */
INLINE vec v_split_exponent(vec a, vec *k) {
    bits pattern = v_bits(a), one = v_bits(V(1));
    bits exponent = (pattern + (one - v_bits(V(WGI_SQRT_HALF)))) >> FRACTION_BITS;
    *k = v_from_bits(exponent + v_bits(V(ROUNDER))) - V(ROUNDER + EXPONENT_BIAS);
    return v_from_bits(pattern + one - (exponent << FRACTION_BITS)) - V(1);
}

/* log(a) + correction. With a = 2^k (1 + f) and s = f / (2 + f):
 * log(1 + f) = 2 atanh s = f - s (f - (2 s^2 / 3 + 2 s^4 / 5 + ...)). */
LONG_FORMULA vec v_log_plus(vec a, vec correction) {
    vec k, shift = v_select(a < V(BY_TYPE(FLT_MIN, DBL_MIN)), V(64), V(0));
    vec f = v_split_exponent(a * v_two_to_the(shift), &k);
    k -= shift;
    vec s = f / (V(2) + f), square = s * s, series = V(0);
    UNROLLED for (int term = BY_TYPE(4, 10); term > 0; term--) {
        series = (series + V(2. / (2 * term + 1))) * square;
    }
    vec small = v_fma(-s, f - series, v_fma(k, V(LN2_LOW), correction));
    vec result = v_fma(k, V(LN2_HIGH), f + small);
    result = v_select(a > V(0), result, v_select(a == V(0), V(-INFINITY), V(NAN)));
    return v_select(a == V(INFINITY), a, result);
}

INLINE vec v_log(vec a) { return v_log_plus(a, V(0)); }

/* The correction makes up for the rounding of 1 + a. */
INLINE vec v_log1p(vec a) {
    vec sum = V(1) + a;
    return v_select(sum == V(1), a, v_log_plus(sum, (a - (sum - V(1))) / sum));
}

#endif

#endif
