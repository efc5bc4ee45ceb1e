/* The test rows of the elementwise ops. From its one row an op gets its error measurement and its
 * cases in the test of all ops. The formulas share nothing with the library. */
#include "tools/accuracy/references.h"

#include <math.h>

/* clang-format off */
/* ROW(name, operands, low, high, value, slope by a, slope by b, slope by c) */
#define ROWS(ROW)                                                                                  \
    ROW(add,           2, -2,   2, a + b, 1, 1)                                                    \
    ROW(sub,           2, -2,   2, a - b, 1, -1)                                                   \
    ROW(mul,           2, -2,   2, a * b, b, a)                                                    \
    ROW(div,           2, 0.7,  2, a / b, 1 / b, -a / (b * b))                                     \
    ROW(pow,           2, 0.5,  2, powl(a, b), pow_by_base(a, b), pow_by_exponent(a, b))           \
    ROW(max,           2, -2,   2, larger(a, b), share(a, b), share(b, a))                         \
    ROW(min,           2, -2,   2, -larger(-a, -b), share(b, a), share(a, b))                      \
    ROW(atan2,         2, 0.5,  2, atan2l(a, b), b / (a * a + b * b), -a / (a * a + b * b))        \
    ROW(hypot,         2, 0.5,  2, hypotl(a, b), direction(a, b), direction(b, a))                 \
    ROW(logaddexp,     2, -2,   2, VALUE_SUM(larger(a, b), log1pl(exp_of_gap(a, b))),              \
                                   exp_share(a, b), exp_share(b, a))                               \
    ROW(xlogy,         2, 0.5,  2, isnan(b) ? b : times(logl(b), a), logl(b), times(1 / fabsl(b), a))\
    ROW(floor_div,     2, 0.7,  2, floored(a, b), 0, 0)                                            \
    ROW(mod,           2, 0.7,  2, rest_of(a, b), 1, -floored(a, b))                               \
    ROW(copy,          1, -2,   2, a, 1)                                                           \
    ROW(stop_gradient, 1, -2,   2, a, 0)                                                           \
    ROW(neg,           1, -2,   2, -a, -1)                                                         \
    ROW(abs,           1, -2,   2, fabsl(a), (a > 0) - (a < 0))                                    \
    ROW(square,        1, -2,   2, a * a, 2 * a)                                                   \
    ROW(reciprocal,    1, 0.7,  2, 1 / a, -1 / (a * a))                                            \
    ROW(sqrt,          1, 0.5,  3, sqrtl(a), 0.5L / sqrtl(fabsl(a)))                               \
    ROW(exp,           1, -2,   1, expl(a), expl(a))                                               \
    ROW(expm1,         1, -2,   1, expm1l(a), expl(a))                                             \
    ROW(log,           1, 0.5,  3, logl(a), 1 / fabsl(a))                                          \
    ROW(log1p,         1, -0.5, 3, log1pl(a), 1 / (1 + a))                                         \
    ROW(sin,           1, -4,   4, sinl(a), cosl(a))                                               \
    ROW(cos,           1, -4,   4, cosl(a), -sinl(a))                                              \
    ROW(tan,           1, -1,   1, tanl(a), 1 + tanl(a) * tanl(a))                                 \
    ROW(asin,          1, -0.7, 0.7, asinl(a), 1 / sqrtl(fmal(-a, a, 1)))                          \
    ROW(acos,          1, -0.7, 0.7, acosl(a), -1 / sqrtl(fmal(-a, a, 1)))                         \
    ROW(atan,          1, -2,   2, atanl(a), 1 / (1 + a * a))                                      \
    ROW(sinh,          1, -1.5, 1.5, sinhl(a), coshl(a))                                           \
    ROW(cosh,          1, -1.5, 1.5, coshl(a), sinhl(a))                                           \
    ROW(asinh,         1, -2,   2, asinhl(a), 1 / sqrtl(a * a + 1))                                \
    ROW(acosh,         1, 1.4,  3, acoshl(a), 1 / sqrtl(fmal(a, a, -1)))                           \
    ROW(atanh,         1, -0.6, 0.6, atanhl(a), 1 / fmal(-a, a, 1))                                \
    ROW(lgamma,        1, 0.8,  3, lgammal(a), digamma(a, &largest))                               \
    ROW(digamma,       1, 1,    3, digamma(a, &value_term), trigamma(a))                           \
    ROW(erfc,          1, -2,   2, erfcl(a), -2 / sqrtl(PI) * exp_of_square(a, -1))                \
    ROW(log_ndtr,      1, -3,   3, log_normal_cdf(a), density_over_cdf(a))                         \
    ROW(ndtri,         1, 0.3,  0.7, normal_quantile(a), quantile_slope(a))                        \
    ROW(floor,         1, -2,   2, floorl(a), 0)                                                   \
    ROW(round,         1, -2,   2, roundl(a), 0)                                                   \
    ROW(sign,          1, -2,   2, isnan(a) ? a : (a > 0) - (a < 0), 0)                            \
    ROW(erf,           1, -2,   2, erfl(a), 2 / sqrtl(PI) * exp_of_square(a, -1))                  \
    ROW(sigmoid,       1, -4,   4, logistic(a), logistic(a) * logistic(-a))                        \
    ROW(tanh,          1, -2,   2, tanhl(a), 1 / (coshl(a) * coshl(a)))                            \
    ROW(relu,          1, -2,   2, larger(a, 0), a > 0)                                            \
    ROW(leaky_relu,    2, -2,   2, a <= 0 ? times(a, b) : a, a > 0 ? 1 : b, a > 0 ? 0 : a)         \
    ROW(hardshrink,    2, -2,   2, fabsl(a) <= b ? 0 : a, !(fabsl(a) <= b), 0)                     \
    ROW(softplus,      1, -4,   4, larger(a, 0) + log1pl(expl(-fabsl(a))), logistic(a))            \
    ROW(silu,          1, -4,   4, times(a, logistic(a)),                                          \
                                   SUM(logistic(a), times(a, logistic(a) * logistic(-a))))         \
    ROW(gelu,          1, -3,   3, times(a, normal_cdf(a)),                                        \
                                   SUM(normal_cdf(a), times(a, normal_density(a))))                \
    ROW(gelu_tanh,     1, -3,   3, times(a, tanh_cdf(a)),                                          \
                                   SUM(tanh_cdf(a), times(a, tanh_density(a))))                    \
    ROW(less,          2, -2,   2, a < b, 0, 0)                                                    \
    ROW(less_equal,    2, -2,   2, a <= b, 0, 0)                                                   \
    ROW(greater,       2, -2,   2, a > b, 0, 0)                                                    \
    ROW(greater_equal, 2, -2,   2, a >= b, 0, 0)                                                   \
    ROW(equal,         2, -2,   2, a == b, 0, 0)                                                   \
    ROW(not_equal,     2, -2,   2, a != b, 0, 0)                                                   \
    ROW(where,         3, -2,   2, a != 0 ? b : c, 0, a != 0, a == 0)                              \
    ROW(clamp,         3, -2,   2, -larger(-larger(a, b), -c),                                     \
                                   b <= a && a <= c, a < b && b <= c, larger(a, b) > c)
/* clang-format on */

typedef long double real;

#define PI 3.14159265358979323846264338327950288L

static real larger(real a, real b) { return isnan(a) || a > b ? a : b; }
static real share(real a, real b) { return a == b ? 0.5L : a > b; }
static real logistic(real a) { return 1 / (1 + expl(-a)); }

/* The limit of a product whose vanishing factor vanishes the faster. */
static real times(real factor, real vanishing) { return vanishing == 0 ? 0 : factor * vanishing; }

static real pow_by_base(real a, real b) {
    if (b == 0)
        return 0;
    if (a < 0 && (isinf(b) || isinf(a))) /* its sign has no limit */
        return NAN;
    if (a == 0) /* only an odd b - 1 keeps the zero's sign, and b - 1 may round */
        return times(b, copysignl(powl(0, b - 1), fmodl(b, 2) == 0 ? a : 1));
    return isinf(a) ? times(b, powl(a, b - 1)) : times(b, powl(a, b)) / a;
}

static real pow_by_exponent(real a, real b) {
    return a < 0 || (a == 0 && b <= 0) ? NAN : times(logl(a), powl(a, b));
}

/* exp(scale a^2). In the tail, rounding a^2 would cost more bits than long double has to spare. */
static real exp_of_square(real a, real scale) {
    if (fabsl(a) > 200)
        return 0;
    real head = (float)a;
    return expl(scale * head * head) * expl(scale * (a - head) * (a + head));
}

static real normal_density(real a) { return exp_of_square(a, -0.5L) / sqrtl(2 * PI); }

/* erfc(-a / sqrt 2) / 2, with one Taylor term for the rounding of its argument. */
static real normal_cdf(real a) {
    if (fabsl(a) > 200)
        return a > 0;
    const real root_head = 0x1.6a09e667f3bcdp+0L, root_tail = -0x1.bdd3413b26456p-54L;
    real t = a / sqrtl(2);
    real lost = fmal(-t, root_head, a) - t * root_tail;
    return erfcl(-t) / 2 + lost * normal_density(a);
}

/* Beyond -100, by Laplace's continued fraction. */
static real density_over_cdf(real a) {
    if (!(a < -100))
        return normal_density(a) / normal_cdf(a);
    real rest = 0;
    for (int k = 12; k > 0; k--)
        rest = k / (rest - a);
    return rest - a;
}

static real log_normal_cdf(real a) {
    if (a < -100)
        return -a * a / 2 - logl(sqrtl(2 * PI) * density_over_cdf(a));
    return a > 0 ? log1pl(-normal_cdf(-a)) : logl(normal_cdf(a));
}

/* By Newton's method, which from these starts nears the root from one side. */
static real normal_quantile(real p) {
    if (!(p > 0 && p <= 0.5L))
        return p == 0 ? -INFINITY : p > 0.5L ? -normal_quantile(1 - p) : NAN;
    real x = p > 0.25L ? 0 : -sqrtl(-2 * logl(p));
    for (int i = 0; i < 8; i++)
        x -= p > 0.25L ? (erfl(x / sqrtl(2)) / 2 + (0.5L - p)) / normal_density(x)
                       : logl(normal_cdf(x) / p) / density_over_cdf(x);
    return x;
}

static real quantile_slope(real p) {
    const real q = fminl(p, 1 - p);
    return q == 0 ? INFINITY : 1 / (q * density_over_cdf(normal_quantile(q)));
}

/* Stirling's series from 200 on, and the reflection formula below 0. The result counts as a sum
 * whose largest term is at least 1. */
static real digamma(real a, real *largest) {
    if (a < 0) {
        const real rest = a - roundl(a), cotangent = rest == 0 ? NAN : PI / tanl(PI * rest);
        const real mirrored = digamma(1 - a, largest);
        *largest = fmaxl(*largest, fmaxl(fabsl(mirrored), fabsl(cotangent)));
        return mirrored - cotangent;
    }
    real sum = 0;
    while (a < 200)
        sum += 1 / a++;
    const real u = 1 / (a * a);
    *largest = 1;
    return logl(a) - 1 / (2 * a) - u * (1 / 12.0L - u * (1 / 120.0L - u / 252)) - sum;
}

static real trigamma(real a) {
    if (a < 0)
        return powl(PI / sinl(PI * (a - roundl(a))), 2) - trigamma(1 - a);
    real sum = 0;
    for (; a < 200; a++) /* NOLINT(cert-flp30-c, clang-analyzer-security.FloatLoopCounter) */
        sum += 1 / (a * a);
    const real u = 1 / (a * a);
    return sum + (1 + 1 / (2 * a) + u * (1 / 6.0L - u * (1 / 30.0L - u / 42))) / a;
}

static real direction(real a, real b) { return a == 0 ? 0 : a / hypotl(a, b); }

/* exp(-|a - b|). Their difference may need more bits than there are. */
static real exp_of_gap(real a, real b) {
    const real high = larger(a, b), low = -larger(-a, -b);
    return a == b ? 1 : fabsl(high) < 5000 ? expl(low) / expl(high) : expl(low - high);
}

static real exp_share(real a, real b) {
    return a == -INFINITY ? 0 : (a > b ? 1 : exp_of_gap(a, b)) / (1 + exp_of_gap(a, b));
}

static real rest_of(real a, real b) {
    const real rest = fmodl(a, b);
    return rest * b < 0 ? rest + b : rest;
}

static real floored(real a, real b) {
    return b == 0 || isinf(a) ? a / b
           : isinf(b)         ? 0 * a - (a * b < 0)
                              : roundl((a - rest_of(a, b)) / b);
}

/* (1 + tanh(u / 2)) / 2, for u = 2 sqrt(2 / pi) (a + 0.044715 a^3), with one Taylor term for the
 * rounding of u. The cube's factor is given as a head and a tail. */
static real tanh_cdf(real a) {
    if (fabsl(a) > 50)
        return a > 0;
    const real head = 0x1.2444f2a4d8b4bp-4L, tail = -0x1.6c843a29d1c70p-61L;
    real square = a * a, cube = square * a, linear = sqrtl(8 / PI) * a, u = linear + head * cube;
    real lost_in_cube = fmal(square, a, -cube) + fmal(a, a, -square) * a;
    real lost = fmal(head, cube, -u) + linear + tail * cube + head * lost_in_cube;
    return logistic(u) * (1 + lost * logistic(-u));
}

static real tanh_density(real a) {
    return times(sqrtl(8 / PI) * (1 + 3 * 0.044715L * a * a), tanh_cdf(a) * tanh_cdf(-a));
}

static real sum_of_terms(real first, real second, real *largest) {
    *largest = fmaxl(fabsl(first), fabsl(second));
    return first + second;
}

#define SUM(first, second) sum_of_terms(first, second, &largest)
#define VALUE_SUM(first, second) sum_of_terms(first, second, &value_term)
#define OPERANDS_1 x[0]
#define OPERANDS_2 x[0], x[1]
#define OPERANDS_3 x[0], x[1], x[2]

#define DEFINE(name, operands, low, high, value, ...)                                              \
    static wgt_var record_##name(const wgt_var *x) { return wgt_##name(OPERANDS_##operands); }     \
    static exact_result exact_##name(real a, real b, real c) {                                     \
        (void)b, (void)c;                                                                          \
        real largest = 0, value_term = 0;                                                          \
        exact_result result = {value, {__VA_ARGS__}, 0, 0};                                        \
        result.largest_term = largest, result.value_term = value_term;                             \
        return result;                                                                             \
    }
ROWS(DEFINE)

#define ENTRY(name, operands, low, high, ...)                                                      \
    {#name, operands, low, high, record_##name, exact_##name},
const reference references[] = {ROWS(ENTRY)};
const size_t reference_count = sizeof references / sizeof *references;
