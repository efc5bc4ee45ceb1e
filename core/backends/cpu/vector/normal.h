/* The normal distribution on vectors: exp(-a^2), erf, and gelu with its slope. */
#ifndef CORE_BACKENDS_CPU_VECTOR_NORMAL_H
#define CORE_BACKENDS_CPU_VECTOR_NORMAL_H

#include "core/backends/cpu/vector/simd_math.h"
#include "core/program/constants.h"

/* Two polynomials from tools/accuracy/fit_normal.py, with the constant term first:
 *   erf(x) = x + x E(x^2)                                  for x <= 1
 *   (x + 3/4) exp(x^2 / 2) Phi(-x) = 3/8 + u T(2 u - 1)    for 0 <= x <= TAIL_END
 * with u = x / (x + 4). The right side stays below 1/2, so the rounding of u hardly shows. */
#if WGI_BITS == 32
static const double erf_powers[] = {0.128379166,   -0.376126267,    0.112835947,   -0.026854212,
                                    0.00518908742, -0.000801686429, 7.87587506e-05};
static const double tail_powers[] = {0.146901093,    -0.255109205,    0.220918767,    -0.127863786,
                                     0.0480376877,   -0.00792308104,  -0.00235177982, 0.00146269875,
                                     7.22655862e-05, -0.000198539148, -3.67865226e-05};
#else
static const double erf_powers[] = {
    0.12837916709551256,     -0.37612638903183543,    0.11283791670945006,
    -0.02686617064323777,    0.0052239776071164225,   -0.00085483259753896918,
    0.00012055294904839707,  -1.4924736907419661e-05, 1.6447424703317362e-06,
    -1.6208483801871705e-07, 1.3720064546777686e-08,  -7.7958988270021425e-10};
static const double tail_powers[] = {
    0.14690109236870491,     -0.25510918624752865,    0.22091882802674595,
    -0.12786439625079093,    0.048036319341565187,    -0.0079180766406196992,
    -0.0023404615813055183,  0.0014498084503920437,   3.3577919271100675e-05,
    -0.00019966089357471777, 9.6301906512146905e-06,  3.0553621917835228e-05,
    -1.147484400672077e-06,  -5.3002753840461789e-06, -2.5770732631284599e-07,
    9.5880177834104821e-07,  1.9404765670806357e-07,  -1.5664289483308154e-07,
    -7.0656981399235949e-08, 1.6459290192589033e-08,  1.7492421340437769e-08,
    1.0469204432988683e-09,  -2.3603749335412041e-09, -6.2858034220959554e-10};
#endif

/* For x beyond this, x exp(-x^2 / 2) underflows to 0. */
#define TAIL_END BY_TYPE(16, 40)

#define v_polynomial(powers, t) v_horner(powers, sizeof(powers) / sizeof *(powers), t)
INLINE vec v_horner(const double *powers, size_t count, vec t) {
    vec sum = V(powers[count - 1]);
    UNROLLED for (size_t i = count - 1; i > 0; i--) { sum = v_fma(sum, t, V(powers[i - 1])); }
    return sum;
}

/* The first half of a's digits. The product of two such numbers is exact. */
INLINE vec v_high_half(vec a) {
    return v_from_bits(v_bits(a) & ~(((real_bits)1 << BY_TYPE(12, 27)) - 1));
}

/* What a * a loses to rounding, which exp would magnify. The square of `high` is exact. */
INLINE vec v_lost_in_square(vec a) {
    const vec high = v_high_half(a);
    return v_fma(a - high, a + high, high * high - a * a);
}

/* exp(-b a^2), for b a power of 2. */
INLINE vec v_gauss(vec a, vec b) {
    a = v_limit(a, V(-64), V(64));
    return v_exp_times(-b * (a * a), v_fma(-b, v_lost_in_square(a), V(1)));
}

/* factor exp(x^2 / 2) Phi(-x) / (1 + excess), for a tiny excess. */
INLINE vec v_tail_ratio(vec x, vec factor, vec excess) {
    vec u = x / (x + V(4));
    vec flat = v_fma(u, v_polynomial(tail_powers, v_fma(u, V(2), V(-1))), V(0.375));
    return factor * flat / (x + v_fma(x + V(0.75), excess, V(0.75)));
}

#ifdef WGI_LIBM
INLINE vec v_erf(vec a) { return BY_TYPE(erff, erf)(a); }
#else
/* From 1 on, erf(x) = 1 - 2 Phi(-x sqrt 2). */
INLINE vec v_erf(vec a) {
    vec x = v_limit(v_abs(a), V(0), V(6)), square = x * x;
    vec result =
        v_select(x < V(1), v_fma(x, v_polynomial(erf_powers, square), x),
                 V(1) - v_exp_times(-square, v_tail_ratio(x * V(2 * WGI_SQRT_HALF), V(2), V(0))));
    return v_with_sign(result, a);
}
#endif

/* |a|, clamped to where the tail Phi(-|a|) still matters. For a > 10 the tail is lost in rounding
 * next to a or 1, so stopping there avoids slow subnormal numbers. */
INLINE vec v_tail_start(vec a) { return v_abs(v_limit(a, V(-TAIL_END), V(10))); }

/* a Phi(a) = max(a, 0) - x Phi(-x), with x = |a|. */
INLINE vec v_gelu(vec a) {
    vec x = v_tail_start(a), ratio = v_tail_ratio(x, x, V(0.5) * v_lost_in_square(x));
    return v_select(a >= V(0), a, V(-0.0)) - v_exp_times(V(-0.5) * (x * x), ratio);
}

/* Phi(a) + a phi(a). Its values at a and -a add up to 1, so it is computed at -|a|. */
INLINE vec v_gelu_slope(vec a) {
    vec x = v_tail_start(a), sum = v_fma(x, V(-NORMAL_PEAK), v_tail_ratio(x, V(1), V(0)));
    vec left = v_exp_times(V(-0.5) * (x * x), v_fma(sum, V(-0.5) * v_lost_in_square(x), sum));
    return v_select(a > V(0), V(1) - left, left);
}

#endif
