/* Central differences over steps h and h / 2, which also show whether a corner lies between. */
#include "models/check/differences.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

/* Where the curve is smooth, the two slopes agree, and so do the two curvatures. A corner within h
 * of x makes the slopes differ or, if it is very near x, the curvatures. */
static wgi_slope slope_over(const wgi_curve *curve, double h) {
    double rises[2], bends[2];
    for (size_t i = 0; i < 2; i++) {
        const double above = curve->x + ldexp(h, -(int)i), below = curve->x - ldexp(h, -(int)i);
        const double high = curve->at(curve->user, above), low = curve->at(curve->user, below);
        rises[i] = (high - low) / (above - below);
        bends[i] = (high - curve->y) + (low - curve->y);
    }
    const double roughness = fabs(rises[1] - rises[0]) + fabs(bends[0] - 4 * bends[1]) / h;
    const double rounding = 4 * DBL_EPSILON * fabs(curve->y) / h;
    /* Richardson: the errors in h^2 cancel. */
    const double slope = rises[1] + (rises[1] - rises[0]) / 3;
    return (wgi_slope){slope, isfinite(slope) ? 2 * roughness + rounding : INFINITY, h,
                       .is_kink = !(roughness <= 100 * rounding)};
}

static bool is_sure(wgi_slope found, double tolerance) {
    return found.uncertainty <= tolerance / 10 * fabs(found.slope);
}

static bool contradicts(wgi_slope a, wgi_slope b) {
    return fabs(a.slope - b.slope) > 10 * (a.uncertainty + b.uncertainty);
}

/* Shorter steps get inside a corner. At the corner itself, the uncertainty stays as it is. Rounding
 * inside the function, as through a float32, makes it grow, until a step is so short that the curve
 * seems flat. Such a step contradicts the longer ones, and ends the descent. */
static wgi_slope best_of_shorter_steps(const wgi_curve *curve, double tolerance) {
    static const double steps[] = {1e-4, 1e-5, 1e-6, 1e-8};
    const wgi_slope first = slope_over(curve, 1e-3 * curve->scale);
    wgi_slope best = first;
    bool is_kink = first.is_kink;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (is_sure(best, tolerance))
            break;
        const wgi_slope found = slope_over(curve, steps[i] * curve->scale);
        is_kink = is_kink && found.is_kink && !contradicts(found, best) &&
                  !(found.uncertainty > 10 * first.uncertainty);
        if (contradicts(found, best))
            break;
        best = found.uncertainty < best.uncertainty ? found : best;
    }
    best.is_kink = is_kink && !is_sure(best, tolerance);
    return best;
}

/* A long step lifts a tiny slope above the rounding. */
wgi_slope wgi_estimate_slope(const wgi_curve *curve, double tolerance) {
    const wgi_slope best = best_of_shorter_steps(curve, tolerance);
    if (best.is_kink || is_sure(best, tolerance))
        return best;
    wgi_slope wide = slope_over(curve, 0.1 * curve->scale);
    wide.is_kink = false;
    return wide.uncertainty < best.uncertainty || (best.slope == 0 && contradicts(wide, best))
               ? wide
               : best;
}

wgi_slope wgi_recheck_slope(const wgi_curve *curve, wgi_slope found) {
    static const double factors[] = {0.61, 0.83, 1.27, 1.73};
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        const wgi_slope again = slope_over(curve, factors[i] * found.step);
        found.uncertainty = fmax(found.uncertainty, 2 * fabs(again.slope - found.slope));
    }
    return found;
}
