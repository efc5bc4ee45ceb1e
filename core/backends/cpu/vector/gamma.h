/* The logarithm of the gamma function, and its derivatives, on single numbers. */
#ifndef CORE_BACKENDS_CPU_VECTOR_GAMMA_H
#define CORE_BACKENDS_CPU_VECTOR_GAMMA_H

#include <math.h>

#ifdef WGI_EXPORTED
#define wgi_log_gamma lgamma
#define ONE_COPY static inline
#else
#define ONE_COPY static __attribute__((noinline, unused)) /* not three in each caller */
#endif

static inline long double inverse_power(long double x, int s) {
    long double power = x;
    while (--s > 0)
        power *= x;
    return 1 / power;
}

/* The sum of (x + k)^-s over k = 0, 1, ..., for x >= 0; for s = 1, -digamma(x). It adds terms until
 * x is large, and gets the rest from the formula of Euler and Maclaurin. */
ONE_COPY long double hurwitz_zeta(int s, long double x) {
    static const double bernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                       5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
    long double sum = 0;
    while (x < 8 + 2 * s)
        sum += inverse_power(x++, s);
    const long double first = inverse_power(x, s), step = 1 / (x * x);
    long double series = 0.5, factor = s / (2 * x);
    for (int k = 1; k <= 8; k++) {
        series += bernoulli[k - 1] * factor;
        factor *= step * ((s + 2. * k - 1) * (s + 2. * k) / ((2. * k + 1) * (2. * k + 2)));
    }
    return sum + first * series + (s == 1 ? -logl(x) : inverse_power(x, s - 1) / (s - 1));
}

/* The derivative of digamma of this order. For a negative a, the terms of the sum are those from
 * a's fraction up, and those from the integer above it down to a. */
static inline double polygamma(double a, double order) {
    if (!(order >= 0 && order < 1000)) /* a lane that is not in use may hold anything */
        return NAN;
    const int s = (int)order + 1;
    long double sum = hurwitz_zeta(s, a < 0 ? (long double)a - floor(a) : a);
    if (a < 0)
        sum += (s % 2 ? -1 : 1) *
               (hurwitz_zeta(s, (long double)ceil(a) - a) - hurwitz_zeta(s, 1.0L - a));
    for (int k = 1; k < s; k++)
        sum *= -k;
    return (double)-sum;
}

#endif
