/* The longer formulas of elementwise.def, arranged so that no intermediate value overflows or
 * cancels. */
#ifndef CORE_BACKENDS_CPU_VECTOR_FORMULAS_H
#define CORE_BACKENDS_CPU_VECTOR_FORMULAS_H

#include "core/backends/cpu/vector/elementary.h"
#include "core/backends/cpu/vector/gamma.h"
#include "core/backends/cpu/vector/gelu_tanh.h"
#include "core/backends/cpu/vector/normal_tails.h"
#include "core/backends/cpu/vector/simd_math.h"

/* A type with more digits and range than `real`. */
typedef BY_TYPE(double, long double) wide;
#define WIDE(function) BY_TYPE(function, function##l)

/* For |a| beyond this, a exp(-|a|) underflows to 0. */
#define VANISHED V(BY_TYPE(160, 1200))

INLINE vec v_nan_of(vec a, vec b) { return v_select((a != a) | (b != b), V(NAN), V(0)); }

INLINE vec v_sigmoid(vec a) {
    vec e = v_exp(-v_abs(a));
    return v_select(a > V(0), V(1), e) / (V(1) + e);
}

/* factor e / (1 + e)^2 with e = exp(-|a|), which is factor sigmoid'(a). */
INLINE vec v_bell(vec a, vec factor) {
    vec scaled = v_exp_times(-v_abs(a), factor), e = scaled / factor;
    return scaled / v_fma(e, e + V(2), V(1));
}

INLINE vec v_silu(vec a) {
    vec low = -v_limit(v_abs(a), V(0), VANISHED);
    return v_select(a >= V(0), a, v_exp_times(low, low)) / (V(1) + v_exp(low));
}

/* (1 + e + a e) / (1 + e)^2 for a > 0, and e (1 + e + a) / (1 + e)^2 otherwise. */
INLINE vec v_silu_slope(vec a) {
    vec low = -v_limit(v_abs(a), V(0), VANISHED), e = v_exp(low);
    vec top = v_select(a > V(0), v_fma(e, V(1) - low, V(1)), v_exp_times(low, V(1) + low + e));
    return top / v_fma(e, e + V(2), V(1));
}

/* The loss of logit a for target b: softplus(-|a|) + |a| share, where share is 1 - b if a > 0, and
 * b otherwise. A share of 0 gives a term of 0 even if a is infinite. */
INLINE vec v_logistic_loss(vec a, vec b) {
    vec share = v_select(a > V(0), V(1) - b, b);
    return v_log1p(v_exp(-v_abs(a))) + v_select(share == V(0), V(0), v_abs(a) * share);
}

/* sigmoid(a) - b. To avoid cancellation, the sigmoid is computed as an offset from the nearest of
 * 0, 1/2 and 1. */
INLINE vec v_logistic_slope(vec a, vec b) {
    vec middle = V(0.5) * v_tanh(V(0.5) * a) + (V(0.5) - b), tail = v_sigmoid(-v_abs(a));
    return v_select(v_abs(a) < V(1), middle, v_select(a > V(0), (V(1) - b) - tail, tail - b));
}

/* exp(-|a - b|), corrected for the rounding of a - b, which exp would magnify. */
INLINE vec v_exp_of_gap(vec a, vec b) {
    const vec high = v_max(a, b), low = v_min(a, b), gap = low - high, part = gap + high;
    const vec lost = (low - part) - (high + (gap - part));
    return v_exp_times(v_select(a == b, V(0), gap), V(1) + v_select(gap > -VANISHED, lost, V(0)));
}

/* exp a / (exp a + exp b). A term of -infinity has no share, as in logsumexp. */
INLINE vec v_exp_share(vec a, vec b) {
    const vec e = v_exp_of_gap(a, b);
    return v_select(a > b, V(1), v_select(a == V(-INFINITY), V(0), e)) / (V(1) + e);
}

/* -a / b^2. As b^2 may overflow or underflow, this is -(a / b) / b, unless a / b is subnormal and
 * the second division would magnify its rounding error. */
INLINE vec v_div_slope(vec a, vec b) {
    vec y = a / b, size = v_select((a == V(0)) | (v_abs(b) >= V(1)), V(1), v_abs(y));
    vec least = V(BY_TYPE(FLT_MIN, DBL_MIN));
    return -v_select(size < least, a, y) / v_select(size < least, b * b, b);
}

/* b a^(b - 1). As b - 1 may round, the power is taken as a^b / a wherever that is a normal
 * number. */
static inline double pow_slope(double a, double b) {
    if (b == 0)
        return 0;
    double power = pow(a, b);
    if (isnormal(power) && isnormal(power / a))
        return b * (power / a);
    wide whole = WIDE(pow)(a, b), rest = isnormal(whole) ? whole / a : WIDE(pow)(a, (wide)b - 1);
    if (signbit(a) && isfinite(a)) /* rounding b - 1 may have changed whether it is odd */
        rest = WIDE(copysign)(rest, fmod(b, 2) == 0 ? -1 : 1);
    return rest == 0 ? 0 : (double)(b * rest);
}

/* a^b log(a), the derivative of a^b with respect to b. */
static inline double pow_log(double a, double b) {
    double power = pow(a, b);
    if (isnormal(power))
        return power * log(a);
    wide whole = WIDE(pow)(a, b);
    return whole == 0 ? 0 : (double)(whole * log(a));
}

/* b / (a^2 + b^2), the derivative of atan2(a, b) with respect to a. */
static inline double atan2_slope(double a, double b) {
    wide squares = (wide)a * a + (wide)b * b;
    if (isnormal(squares))
        return (double)(b / squares);
    const double length = hypot(a, b); /* on some systems, long double is no wider than double */
    return length == 0 || isinf(length) ? 0 : b / length / length;
}

#ifdef ONE_LANE

#define v_sin(a) v_each(sin, a)
#define v_cos(a) v_each(cos, a)
#define v_atan2(a, b) v_each_pair(atan2, a, b)
#define v_atan2_slope(a, b) v_each_pair(atan2_slope, a, b)
#define v_pow(a, b) v_each_pair(pow, a, b)
#define v_pow_slope(a, b) v_each_pair(pow_slope, a, b)
#define v_pow_log(a, b) v_each_pair(pow_log, a, b)

#else

#include "core/backends/cpu/vector/angles.h"
#include "core/backends/cpu/vector/powers.h"

INLINE vec v_pow_slope(vec a, vec b) {
    vec log_a;
    const vec lower = v_usual_pow(a, b, &log_a) / a;
    return v_where_easy(v_is_normal(lower) & (b != V(0)), b * lower, pow_slope, a, b);
}

INLINE vec v_pow_log(vec a, vec b) {
    vec log_a;
    const vec power = v_usual_pow(a, b, &log_a);
    return v_where_easy((power != V(0)) & (a > V(0)), power * log_a, pow_log, a, b);
}

/* The quotient is corrected by what rounding has taken from the sum of the squares. */
INLINE vec v_atan2_slope(vec a, vec b) {
    const vec larger = v_if_larger(v_abs(a), v_abs(b)), smaller = v_if_smaller(v_abs(a), v_abs(b));
    const vec square = larger * larger, sum = v_fma(smaller, smaller, square), y = b / sum;
    const vec low = v_fma(smaller, smaller, square - sum) + v_fma(larger, larger, -square);
    const vec size = v_abs(a) + v_abs(b);
    return v_where_easy((size > V(BY_TYPE(0x1p-40, 0x1p-400))) &
                            (size < V(BY_TYPE(0x1p40, 0x1p400))),
                        v_with_sign(v_abs(v_fma(-y, low / sum, y)), b), atan2_slope, a, b);
}

#endif

#endif
