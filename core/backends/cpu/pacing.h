/* Whether threads pay for a short run depends on the moment: on which cores they share a cache
 * with, and on what else the machine is doing. So a plan now and then times a few runs the other
 * way, and goes on in the faster. The results are the same either way. */
#ifndef CORE_BACKENDS_CPU_PACING_H
#define CORE_BACKENDS_CPU_PACING_H

#include <stdbool.h>
#include <stddef.h>

/* It starts as zeros. */
typedef struct wgi_pacing {
    bool is_alone;    /* the next run is to do without threads */
    bool is_trial;    /* these runs try the way that was slower */
    size_t runs;      /* since the last change of way */
    size_t interval;  /* the runs between trials, unless the runs become slower */
    double shortest;  /* of the last few runs, in seconds; or 0 */
    double other_way; /* what that was when it last ran the other way; or 0 */
} wgi_pacing;

/* To be called after each run, with its time. */
void wgi_pace(wgi_pacing *pacing, double seconds);

#endif
