/* Asks the processor for its instruction sets and its maker. */
#include "core/base/processor.h"

#include <string.h>

bool wgi_cpu_runs(const char *set) {
#if defined(__x86_64__)
    __builtin_cpu_init(); /* a static constructor may get here before the one that does this */
    if (strcmp(set, "avx2") == 0)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("bmi");
    if (strcmp(set, "avx512") == 0)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (strcmp(set, "avx512_bf16") == 0)
        return __builtin_cpu_supports("avx512bf16");
#endif
    (void)set;
    return true;
}

bool wgi_cpu_is_intel(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}
