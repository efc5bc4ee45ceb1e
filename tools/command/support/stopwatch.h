/* Times a piece of work. All in the header, since the benchmark's C and C++ peers use it too. */
#ifndef TOOLS_COMMAND_SUPPORT_STOPWATCH_H
#define TOOLS_COMMAND_SUPPORT_STOPWATCH_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Does the work once. False if it failed. */
typedef bool timed_work(void *user);

typedef struct lap {
    int64_t calls; /* 0 if the work failed */
    double seconds;
} lap;

static inline double stopwatch_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Repeats the work, in one or more bursts of calls, until `seconds` have passed. */
static inline lap stopwatch_lap(timed_work *work, void *user, int64_t burst, double seconds) {
    lap done = {0, 0}, failed = {0, 0};
    double start = stopwatch_now();
    do {
        for (int64_t i = 0; i < burst; i++)
            if (!work(user))
                return failed;
        done.calls += burst;
        done.seconds = stopwatch_now() - start;
    } while (done.seconds < seconds);
    return done;
}

/* The mean microseconds of a call over `seconds`, after a warm-up of a quarter of that, or -1 if
 * the work failed. The warm-up sizes the bursts, so that reading the clock costs nothing. */
static inline double microseconds_per_call(timed_work *work, void *user, double seconds) {
    lap warmup = stopwatch_lap(work, user, 1, seconds / 4);
    if (warmup.calls == 0)
        return -1;
    lap timed = stopwatch_lap(work, user, 1 + warmup.calls / 8, seconds);
    return timed.calls == 0 ? -1 : 1e6 * timed.seconds / (double)timed.calls;
}

#endif
