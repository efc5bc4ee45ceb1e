/* The functions of <math.h> that a few steps make from exp, log and the angles; and rounding. With
 * one lane, libm is as fast. */
#ifndef CORE_BACKENDS_CPU_VECTOR_ELEMENTARY_H
#define CORE_BACKENDS_CPU_VECTOR_ELEMENTARY_H

#include "core/backends/cpu/vector/simd_math.h"

/* sqrt(1 - a^2), without cancelling near 1. */
INLINE vec v_other_leg(vec a) { return v_sqrt((V(1) - a) * (V(1) + a)); }

/* a / hypot(a, b), or 0 at the origin. Both are first divided by the larger. */
INLINE vec v_direction(vec a, vec b) {
    const vec larger = v_max(v_abs(a), v_abs(b));
    const vec x = v_select(v_abs(a) == larger, v_with_sign(V(1), a), a / larger);
    const vec y = v_select(v_abs(b) == larger, V(1), b / larger);
    return v_select(larger == V(0), V(0), x / v_sqrt(v_fma(x, x, y * y)));
}

/* Adding a large number rounds the fraction away. From that size on, every number is whole. */
INLINE vec v_floor(vec a) {
    const vec large = V(BY_TYPE(0x1p23, 0x1p52)), size = v_abs(a);
    const vec near = v_with_sign(v_select(size < large, size + large - large, size), a);
    return v_select(near > a, near - V(1), near);
}

INLINE vec v_round_half_away(vec a) {
    const vec below = v_floor(v_abs(a));
    return v_with_sign(below + v_truth(v_abs(a) - below >= V(0.5)), a);
}

/* Python's a % b and a // b. fmod is exact, and has the sign of a. */
static inline double floored_rest(double a, double b) {
    const double rest = fmod(a, b);
    return rest == 0 ? 0 : (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline double floored_quotient(double a, double b) {
    const double rest = fmod(a, b);
    return isnan(rest) ? a / b : round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
}

#ifdef ONE_LANE

#define v_tan(a) v_each(tan, a)
#define v_asin(a) v_each(asin, a)
#define v_acos(a) v_each(acos, a)
#define v_atan(a) v_each(atan, a)
#define v_sinh(a) v_each(sinh, a)
#define v_cosh(a) v_each(cosh, a)
#define v_asinh(a) v_each(asinh, a)
#define v_acosh(a) v_each(acosh, a)
#define v_atanh(a) v_each(atanh, a)
#define v_hypot(a, b) v_each_pair(hypot, a, b)

#else

#include "core/backends/cpu/vector/angles.h"

/* One copy serves three ops. */
__attribute__((noinline, unused)) static vec v_angle(vec a, vec b) { return v_atan2(a, b); }

INLINE vec v_tan(vec a) { return v_sin(a) / v_cos(a); }
INLINE vec v_asin(vec a) { return v_angle(a, v_other_leg(a)); }
INLINE vec v_acos(vec a) { return v_angle(v_other_leg(a), a); }
INLINE vec v_atan(vec a) { return v_angle(a, V(1)); }

/* exp |a| / 2 fits a little longer than exp |a| does. */
INLINE vec v_cosh(vec a) {
    const vec half = v_exp_times(v_abs(a), V(0.5));
    return half + V(0.25) / half;
}

INLINE vec v_sinh(vec a) {
    const vec x = v_abs(a), grown = v_expm1(x);
    return v_with_sign(
        v_select(x > V(20), v_exp_times(x, V(0.5)), V(0.5) * (grown + grown / (grown + V(1)))), a);
}

/* log(1 + excess), where that is log 2x for a large x, whose excess may have overflowed. */
INLINE vec v_log_of_area(vec x, vec excess) {
    const vec is_large = v_truth(x > V(BY_TYPE(0x1p30, 0x1p60)));
    return v_fma(is_large, V(1 / WGI_LOG2_E), v_log1p(v_select(is_large != V(0), x, excess)));
}

INLINE vec v_asinh(vec a) {
    const vec x = v_abs(a);
    return v_with_sign(v_log_of_area(x, x + x * x / (V(1) + v_sqrt(v_fma(x, x, V(1))))), a);
}

INLINE vec v_acosh(vec a) {
    const vec t = v_select(a < V(1), V(NAN), a - V(1));
    return v_log_of_area(a, t + v_sqrt(v_fma(t, t, t + t)));
}

INLINE vec v_atanh(vec a) {
    const vec x = v_abs(a);
    return v_with_sign(v_abs(V(0.5) * v_log1p((x + x) / (V(1) - x))), a);
}

INLINE vec v_hypot(vec a, vec b) {
    const vec size = v_abs(a) + v_abs(b);
    return v_where_easy((size > V(BY_TYPE(0x1p-40, 0x1p-400))) &
                            (size < V(BY_TYPE(0x1p40, 0x1p400))),
                        v_sqrt(v_fma(a, a, b * b)), hypot, a, b);
}

#endif

#endif
