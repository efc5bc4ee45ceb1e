/* Computes a set of pending nodes through a plan that runs once. */
#ifndef CORE_EVALUATE_ONE_PLAN_H
#define CORE_EVALUATE_ONE_PLAN_H

#include "core/tape/value.h"

typedef struct wgi_evaluation {
    wgt_tape *tape;
    wgi_set nodes;    /* all that is to be computed */
    wgi_set kept;     /* those that get their values; no views */
    wgi_set required; /* those that run only because they can fail */
    bool commits;     /* assignments whose values are not kept go straight to their parameters */

    /* If `into` is not NULL, the value of `into_node`, which is among `kept`, goes there, and the
     * node stays pending. */
    uint32_t into_node;
    void *into;
} wgi_evaluation;

/* On failure it fails the tape, and changes no node and no parameter. */
bool wgi_run_as_plan(wgi_evaluation *job);

#endif
