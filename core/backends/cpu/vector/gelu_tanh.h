/* gelu's tanh form on vectors. As (1 + tanh(u / 2)) / 2 = sigmoid(u), it is a sigmoid(u), with
 * u = GELU_LINEAR a + GELU_CUBIC a^3. That form does not cancel for a negative a. */
#ifndef CORE_BACKENDS_CPU_VECTOR_GELU_TANH_H
#define CORE_BACKENDS_CPU_VECTOR_GELU_TANH_H

#include "core/backends/cpu/vector/normal.h"
#include "core/program/constants.h"

/* GELU_CUBIC and 1 / 0.044715, each as its first 12 bits and the rest. */
#define CUBIC_HIGH 0x1.244p-4
#define CUBIC_LOW 4.71861635024877634e-6
#define RATIO_HIGH 0x1.65cp+4
#define RATIO_LOW 0.00448500223638600022

/* u at x >= 0, and in *lost its rounding error, which exp(-u) would magnify u times. It is the
 * product of p = GELU_CUBIC x and q = 1 / 0.044715 + x^2, each kept as a high and a low part. */
INLINE vec v_gelu_logit(vec x, vec *lost) {
    vec high = v_high_half(x), low = x - high, q = v_fma(x, x, V(RATIO_HIGH + RATIO_LOW));
    vec p_high = v_high_half(V(GELU_CUBIC) * x), q_high = v_high_half(q);
    vec p_low = v_fma(V(CUBIC_HIGH), high, -p_high) + v_fma(V(CUBIC_HIGH), low, V(CUBIC_LOW) * x);
    vec q_low = v_fma(high, high, V(RATIO_HIGH) - q_high) + v_fma(low, x + high, V(RATIO_LOW));
    vec exact = p_high * q_high, rest = v_fma(p_high, q_low, p_low * q), u = exact + rest;
    *lost = (exact - u) + rest;
    return u;
}

/* |a|, clamped to where exp(-u) still matters. Below the lower bound the result underflows to 0,
 * and above 8 exp(-u) is lost in rounding next to 1. */
INLINE vec v_gelu_reach(vec a) { return v_abs(v_limit(a, V(BY_TYPE(-12, -23)), V(8))); }

/* With e = exp(-|u|): a / (1 + e) for a >= 0, and a e / (1 + e) otherwise. */
INLINE vec v_gelu_tanh(vec a) {
    vec lost, x = v_gelu_reach(a), u = v_gelu_logit(x, &lost);
    return v_select(a >= V(0), a, -v_exp_times(-u, v_fma(-x, lost, x))) / (V(1) + v_exp(-u));
}

/* At -x the slope is e (1 + e - x u') / (1 + e)^2. Its values at x and -x add up to 1. */
INLINE vec v_gelu_tanh_slope(vec a) {
    vec lost, x = v_gelu_reach(a), u = v_gelu_logit(x, &lost), e = v_exp(-u);
    vec sum = v_fma(-x, v_fma(V(3 * GELU_CUBIC), x * x, V(GELU_LINEAR)), V(1) + e);
    vec left = v_exp_times(-u, v_fma(-sum, lost, sum)) / v_fma(e, e + V(2), V(1));
    return v_select(a > V(0), V(1) - left, left);
}

#endif
