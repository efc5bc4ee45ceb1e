/* A square membrane of unit masses. Springs tie each to its four neighbours, or to the fixed frame.
 * An implicit Euler step solves (I + dt^2 K) u' = u + dt v for the new heights u', where K u is the
 * springs' pull. The stiffnesses are those down the columns, and then those along the rows. */
#ifndef TOOLS_EXAMPLES_SPRINGS_MODEL_H
#define TOOLS_EXAMPLES_SPRINGS_MODEL_H

#include <wengert.h>

enum { SIDE = 32, SPRINGS = 2 * SIDE * (SIDE + 1), TIME_STEPS = 10 };
#define TIME_STEP 0.1

static inline wgt_var differences(wgt_var x, int axis) {
    return wgt_sub(wgt_slice(x, axis, 1, INT64_MAX, 1), wgt_slice(x, axis, 0, -1, 1));
}

/* u + dt^2 K u, where `user` has dt^2 times the stiffnesses along each axis. */
static inline wgt_var stiffened(void *user, wgt_tape *tape, const wgt_var *u) {
    const wgt_var *stiffness = user;
    wgt_var sum = *u;
    (void)tape;
    for (int axis = 0; axis < 2; axis++) {
        wgt_var tension = wgt_mul(stiffness[axis], differences(wgt_pad(*u, axis, 1, 1, 0), axis));
        sum = wgt_sub(sum, differences(tension, axis));
    }
    return sum;
}

/* The heights after the last step, from rest at the heights u. `stiffness` is a vector. */
static inline wgt_var final_heights(wgt_var stiffness, wgt_var u) {
    wgt_var both = wgt_reshape(wgt_scale(stiffness, TIME_STEP * TIME_STEP), WGT_SHAPE(2, -1));
    wgt_var by_axis[] = {wgt_reshape(wgt_select(both, 0, 0), WGT_SHAPE(SIDE + 1, SIDE)),
                         wgt_reshape(wgt_select(both, 0, 1), WGT_SHAPE(SIDE, SIDE + 1))};
    const wgt_cg_options options = {.size = sizeof options, .tolerance = 1e-10};
    wgt_var before = u;
    for (int step = 0; step < TIME_STEPS; step++) {
        wgt_var coasted = wgt_sub(wgt_scale(u, 2), before); /* u + dt v */
        before = u;
        u = wgt_conjugate_gradients(stiffened, by_axis, coasted, &options);
    }
    return u;
}

#endif
