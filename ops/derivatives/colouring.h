/* Chooses the sweeps for a sparse Jacobian. Rows that share no column can have one colour, and one
 * reverse sweep gives them all. Columns that share no row can likewise have one forward sweep. */
#ifndef OPS_DERIVATIVES_COLOURING_H
#define OPS_DERIVATIVES_COLOURING_H

#include "ops/derivatives/pattern.h"

typedef struct wgi_colouring {
    double *of; /* by row or column: its colour, or -1 if it is in no sweep */
    size_t count;
} wgi_colouring;

/* The longest rows get reverse sweeps, and the rest of the matrix forward ones; either may be none.
 * So a matrix with one full row and one full column takes three. Both are in the tape's work arena.
 */
bool wgi_colour(wgt_tape *tape, const wgi_sparsity *pattern, bool may_sweep_forward,
                wgi_colouring *rows, wgi_colouring *cols);

#endif
