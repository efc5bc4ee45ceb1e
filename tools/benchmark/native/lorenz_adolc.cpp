// The `lorenz` workload in ADOL-C: record and backward, or replay.
#include <adolc/adolc.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tools/command/support/stopwatch.h"

namespace {

constexpr int states = 40, steps = 2500;
constexpr short tag = 1;
constexpr unsigned buffer_entries = 1 << 22; // the tape must stay in memory: main checks that

struct Lorenz {
    double start[states], loss, gradient[states];
};

void record(Lorenz &l) {
    trace_on(tag, /*keep=*/1, buffer_entries, buffer_entries, buffer_entries, buffer_entries);
    adouble x[states], slope[states], squares = 0;
    for (int i = 0; i < states; i++)
        x[i] <<= l.start[i];
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < states; i++) {
            int next = (i + 1) % states, last = (i + states - 1) % states;
            slope[i] = (x[next] - x[(i + states - 2) % states]) * x[last] - x[i] + 8;
        }
        for (int i = 0; i < states; i++)
            x[i] += 0.001 * slope[i];
    }
    for (int i = 0; i < states; i++)
        squares += x[i] * x[i];
    squares >>= l.loss;
    trace_off();
}

bool backward(Lorenz &l) {
    double upstream = 1;
    return fos_reverse(tag, 1, states, &upstream, l.gradient) >= 0;
}

bool record_and_backward(void *user) {
    Lorenz &l = *static_cast<Lorenz *>(user);
    record(l);
    return backward(l);
}

bool replay(void *user) {
    Lorenz &l = *static_cast<Lorenz *>(user);
    return zos_forward(tag, 1, states, /*keep=*/1, l.start, &l.loss) >= 0 && backward(l);
}

bool stayed_in_memory() {
    size_t stats[STAT_SIZE];
    tapestats(tag, stats);
    return !stats[OP_FILE_ACCESS] && !stats[LOC_FILE_ACCESS] && !stats[VAL_FILE_ACCESS] &&
           stats[TAY_STACK_SIZE] <= stats[TAY_BUFFER_SIZE];
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: lorenz_adolc record|replay SECONDS\n", stderr);
        return EXIT_FAILURE;
    }
    Lorenz l;
    for (int i = 0; i < states; i++)
        l.start[i] = 8 + std::sin(i);
    record(l);
    timed_work *work = strcmp(argv[1], "replay") == 0 ? replay : record_and_backward;
    double microseconds = microseconds_per_call(work, &l, atof(argv[2]));
    if (microseconds < 0 || !stayed_in_memory()) {
        fputs("lorenz_adolc: a sweep failed, or the tape went to disk\n", stderr);
        return EXIT_FAILURE;
    }
    printf("loss %.17g\ngradient %.17g\nlorenz %.3f\n", l.loss, l.gradient[0], microseconds);
    return EXIT_SUCCESS;
}
