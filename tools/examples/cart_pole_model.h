/* A pole on a cart, which a force u pushes along a track. Time is cut into intervals, and both the
 * states at their ends and the forces are unknowns (multiple shooting). z holds a row of positions,
 * one of speeds, one of angles from upright and one of their rates; and then the forces. */
#ifndef TOOLS_EXAMPLES_CART_POLE_MODEL_H
#define TOOLS_EXAMPLES_CART_POLE_MODEL_H

#include <wengert.h>

#define DURATION 2.0

/* The cart weighs 1 kg. The pole is 0.5 m long, with 0.3 kg at its end. */
static inline void slopes(const wgt_var s[4], wgt_var u, wgt_var d[4]) {
    wgt_var sine = wgt_sin(s[2]), cosine = wgt_cos(s[2]);
    wgt_var swing = wgt_sub(wgt_scale(wgt_square(s[3]), 0.15), wgt_scale(cosine, 0.3 * 9.81));
    wgt_var mass = wgt_add(wgt_constant(u.tape, 1), wgt_scale(wgt_square(sine), 0.3));
    d[0] = s[1], d[1] = wgt_div(wgt_add(u, wgt_mul(sine, swing)), mass);
    d[2] = s[3], d[3] = wgt_scale(wgt_sub(wgt_scale(sine, 9.81), wgt_mul(d[1], cosine)), 2);
}

/* The constraints, [4, n]: how far a Runge-Kutta step from each state ends from the next. */
static inline wgt_var defects(wgt_var z, int64_t n) {
    const double h = DURATION / (double)n, ahead[] = {h / 2, h / 2, h}, weight[] = {1, 2, 2, 1};
    wgt_var u = wgt_slice(z, 0, -n, INT64_MAX, 1), start[4], s[4], d[4], gap[4];
    for (int64_t i = 0, at = 0; i < 4; i++, at += n + 1) {
        s[i] = start[i] = wgt_slice(z, 0, at, at + n, 1);
        gap[i] = wgt_sub(start[i], wgt_slice(z, 0, at + 1, at + n + 1, 1));
    }
    for (int stage = 0; stage < 4; stage++) {
        slopes(s, u, d);
        for (int i = 0; i < 4; i++) {
            gap[i] = wgt_add(gap[i], wgt_scale(d[i], h / 6 * weight[stage]));
            s[i] = stage < 3 ? wgt_add(start[i], wgt_scale(d[i], ahead[stage])) : s[i];
        }
    }
    return wgt_stack(gap, 4, 0);
}

/* The cost: the integral of u^2. */
static inline wgt_var effort(wgt_var z, int64_t n) {
    wgt_var u = wgt_slice(z, 0, -n, INT64_MAX, 1);
    return wgt_scale(wgt_mean(wgt_square(u), WGT_ALL_AXES), DURATION);
}

#endif
