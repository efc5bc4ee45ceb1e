/* The peak memory of the benchmark's programs. */
#ifndef TOOLS_BENCHMARK_PEAK_MEMORY_H
#define TOOLS_BENCHMARK_PEAK_MEMORY_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The most that this process has had resident, or NaN without Linux's /proc. getrusage would give
 * the size of the process that started it, if that is larger. */
static inline double own_peak_megabytes(void) {
    double kibibytes = NAN;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return NAN;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtod(line + 6, NULL);
    fclose(status);
    return kibibytes * 1024 / 1e6;
}

#endif
