#include "tools/command/training/monitor.h"

#include <math.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"

enum { FEWEST_PROBES = 12 };

/* The probes get this share of a run's work. One costs about as much as training on its batch
 * `probe_cost` times, and scoring a sample a third as much as training on it. */
static const double budget = 0.04, probe_cost = 2.5;

/* The work is counted in samples and not in seconds, so that a run's report is always the same. */
static size_t affordable_probes(const model *m, const splits *parts) {
    const recipe *r = &m->recipe;
    const double scored =
        (double)(parts->validation.count + (r->model == TWO_LAYER ? parts->train.count : 0));
    const double work = (double)r->epochs * ((double)parts->train.count + scored / 3);
    const double count = budget * work / (probe_cost * (double)probe_size(m, parts->train));
    return (size_t)fmin(fmax(count, FEWEST_PROBES), MOST_PROBES);
}

/* A net changes fastest at the start, so probe i of n comes after (i / n)^4 of the run. */
static void plan_probes(monitor *w, size_t most, int64_t first, int64_t end) {
    for (int64_t step = first - 1; w->planned < most && step + 1 < end; w->planned++) {
        const double share = (double)w->planned / (double)(most - 1);
        const int64_t wanted = first + llround(pow(share, 4) * (double)(end - 1 - first));
        step = w->steps[w->planned] = wanted > step ? wanted : step + 1;
    }
}

bool monitor_start(monitor *w, const model *m, const splits *parts, int64_t first, int64_t end) {
    *w = (monitor){.model = m, .train = parts->train};
    plan_probes(w, affordable_probes(m, parts), first, end);
    w->readings = allocate((w->planned + 1) * layer_count(m), sizeof *w->readings);
    return w->readings != NULL;
}

bool monitor_before_step(monitor *w) {
    return probe_layers(w->model, w->train, readings_at(w, w->count)) &&
           copy_weights(w->model, &w->weights);
}

bool monitor_after_step(monitor *w) {
    return measure_updates(w->model, &w->weights, readings_at(w, w->count++));
}

bool monitor_finish(monitor *w, int64_t step) {
    if (!w->model || (w->count > 0 && w->count == w->planned))
        return true;
    w->steps[w->count] = step;
    w->planned = ++w->count;
    return probe_layers(w->model, w->train, readings_at(w, w->count - 1));
}

void monitor_free(monitor *w) {
    free(w->readings);
    free(w->weights.data);
}
