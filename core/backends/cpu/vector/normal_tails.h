/* The far tails of the normal distribution Phi, whose density is phi: erfc, log Phi, and the
 * inverse of Phi. All build on the ratio of normal.h, which does not underflow. */
#ifndef CORE_BACKENDS_CPU_VECTOR_NORMAL_TAILS_H
#define CORE_BACKENDS_CPU_VECTOR_NORMAL_TAILS_H

#include "core/backends/cpu/vector/normal.h"

/* Phi(-x), for x >= 0. */
INLINE vec v_tail(vec x) {
    x = v_limit(x, V(0), V(TAIL_END));
    return v_exp_times(V(-0.5) * (x * x), v_tail_ratio(x, V(1), V(0.5) * v_lost_in_square(x)));
}

#ifdef WGI_LIBM
INLINE vec v_erfc(vec a) { return (real)erfc(a); }
#else
INLINE vec v_erfc(vec a) {
    const vec x = v_limit(v_abs(a), V(0), V(TAIL_END * WGI_SQRT_HALF));
    const vec tail =
        v_exp_times(-(x * x), v_tail_ratio(x * V(2 * WGI_SQRT_HALF), V(2), v_lost_in_square(x)));
    return v_select(a < V(0), V(2) - tail, tail);
}
#endif

/* phi(x) / Phi(-x), for x >= 0. Far out it is x + 1 / x - 2 / x^3 + 10 / x^5 - ... */
INLINE vec v_hazard(vec x) {
    static const double far_powers[] = {1, -2, 10, -74, 706, -8162};
    const vec u = V(1) / x;
    return v_select(x < V(TAIL_END), V(1) / v_tail_ratio(x, V(1 / NORMAL_PEAK), V(0)),
                    v_fma(u, v_polynomial(far_powers, u * u), x));
}

/* Below 0, log Phi(a) = -a^2 / 2 + log(exp(a^2 / 2) Phi(a)). */
INLINE vec v_log_ndtr(vec a) {
    const vec x = v_abs(a);
    const vec ratio =
        v_select(x < V(TAIL_END), v_tail_ratio(x, V(1), V(0)), V(NORMAL_PEAK) / v_hazard(x));
    return v_select(a > V(0), v_log1p(-v_tail(x)), V(-0.5) * x * x + v_log(ratio));
}

/* phi(a) / Phi(a) */
INLINE vec v_log_ndtr_slope(vec a) {
    const vec x = v_abs(a);
    return v_select(a > V(0), v_gauss(a, V(0.5)) * (V(NORMAL_PEAK) / (V(1) - v_tail(x))),
                    v_hazard(x));
}

/* c(n) = J(n) / J(n - 1), where J(n) is the integral of t^n exp(a t - t^2 / 2) over t > 0. The
 * first is a + phi(a) / Phi(a), and c(n) (c(n + 1) - a) = n. That is solved upwards where it loses
 * few digits, and elsewhere downwards, as a continued fraction. */
static inline double moment_ratio(double a, double n) {
    if (!(n >= 1 && n < 1000)) /* a lane that is not in use may hold anything */
        return NAN;
    double c = 0;
    if (a < -2) {
        for (int k = (int)(n + 20 + (500 + 200 * n) / (a * a)); k >= n; k--)
            c = k / (c - a);
        return c;
    }
    c = a + 2 * NORMAL_PEAK * exp(-0.5 * a * a) / erfc(-a * WGI_SQRT_HALF);
    for (int k = 1; k < n; k++)
        c = a + k / c;
    return c;
}

/* One of Halley's steps toward the x >= 0 with Phi(-x) = q. Near the middle it solves
 * erf(x / sqrt 2) / 2 = 1/2 - q, and in the tail log Phi(-x) = log q. */
INLINE vec v_better_quantile(vec x, vec q, vec log_q) {
    const vec half_square = V(0.5) * x * x, ratio = v_tail_ratio(x, V(1), V(0));
    const vec area = v_fma(x, v_polynomial(erf_powers, half_square), x) * V(WGI_SQRT_HALF / 2);
    const vec slope =
        v_select(q > V(0.15), V(NORMAL_PEAK) * v_exp(-half_square), V(NORMAL_PEAK) / ratio);
    const vec step =
        v_select(q > V(0.15), V(0.5) - q - area, v_log(ratio) - (half_square + log_q)) / slope;
    return x + step / (V(1) + V(0.5) * step * v_select(q > V(0.15), -x, slope - x));
}

/* It starts from two terms of the series, or from Hastings's fit, which errs by 0.003. */
INLINE vec v_ndtri(vec a) {
    const vec q = v_min(a, V(1) - a), log_q = v_log(q), t = v_sqrt(V(-2) * log_q);
    const vec linear = (V(0.5) - q) * V(1 / NORMAL_PEAK);
    vec x =
        v_select(q > V(0.4), linear + linear * linear * linear / V(6),
                 t - (V(2.30753) + V(0.27061) * t) / (V(1) + t * (V(0.99229) + V(0.04481) * t)));
    ROLLED for (int i = 0; i < 2; i++) { x = v_better_quantile(x, q, log_q); }
    return v_with_sign(v_select(q == V(0), V(INFINITY), v_abs(x)), a - V(0.5));
}

/* 1 / phi(b) for b = ndtri(a). Far out, phi would magnify the error of b, but the hazard does not.
 */
INLINE vec v_ndtri_slope(vec a, vec b) {
    const vec q = v_min(a, V(1) - a);
    return v_select(q == V(0), V(INFINITY), v_tail_ratio(v_abs(b), V(1 / NORMAL_PEAK), V(0)) / q);
}

#endif
