/* Runs are judged a few at a time, by the shortest, since the first after a change finds its data
 * in the wrong caches. */
#include "core/backends/cpu/pacing.h"

#include "core/base/integers.h"

enum { FEW_RUNS = 4, LEAST_INTERVAL = 128, MOST_INTERVAL = 4096 };

/* In seconds. A longer run has steps that are sure to gain from threads. */
static const double longest_tried = 2e-3;

static void change_way(wgi_pacing *pacing) {
    pacing->is_alone = !pacing->is_alone;
    pacing->other_way = pacing->shortest;
    pacing->runs = 0;
}

/* A trial that loses clearly was costly, so the next comes later. */
static void end_trial(wgi_pacing *pacing) {
    const bool is_clear = pacing->shortest > 1.2 * pacing->other_way;
    pacing->interval = is_clear
                           ? wgi_min(wgi_max(2 * pacing->interval, LEAST_INTERVAL), MOST_INTERVAL)
                           : LEAST_INTERVAL;
    if (pacing->shortest > pacing->other_way)
        change_way(pacing);
}

static bool wants_trial(const wgi_pacing *pacing) {
    if (!pacing->is_alone && pacing->shortest > longest_tried)
        return false;
    return pacing->runs >= pacing->interval || pacing->shortest > 1.1 * pacing->other_way;
}

void wgi_pace(wgi_pacing *pacing, double seconds) {
    if (pacing->shortest == 0 || seconds < pacing->shortest)
        pacing->shortest = seconds;
    if (++pacing->runs % FEW_RUNS)
        return;
    const bool starts_trial = !pacing->is_trial && wants_trial(pacing);
    if (pacing->is_trial)
        end_trial(pacing);
    else if (starts_trial)
        change_way(pacing);
    pacing->is_trial = starts_trial;
    pacing->shortest = 0;
}
