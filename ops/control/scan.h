/* wgt_scan, for the library's own loops. */
#ifndef OPS_CONTROL_SCAN_H
#define OPS_CONTROL_SCAN_H

#include "ops/control/scan_op.h"

#define WGI_MOST_STEPS (((int64_t)1 << 53) - 1) /* arithmetic on indices is exact up to here */

/* The values have passed wgi_check_operands, and the xs have `how.length` rows. */
typedef struct wgi_loop_call {
    wgt_scan_body body;
    void *user;
    wgi_scan how;  /* all but `body`, `sequences`, `next` and `stop` */
    wgt_var steps; /* an index; WGI_NONE for all */
    wgt_var *state;
    const wgt_var *xs;
    size_t x_count;
    wgt_var *ys;
    size_t y_count;

    /* These may be NULL. The second becomes WGI_NONE if the body sets no `stop`. */
    wgt_var *steps_taken, *stop_rows;
} wgi_loop_call;

bool wgi_run_loop(wgt_tape *tape, const wgi_loop_call *loop);

/* Checks the results of a user's function. If one is missing, the message starts with `what`. */
bool wgi_check_results(wgt_tape *tape, const char *what, wgt_var *values, size_t count);

#endif
