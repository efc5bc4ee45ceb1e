/* Asks the processor for its instruction sets and its maker. */
#include "core/base/processor.h"

#include <string.h>

#include "core/base/system.h"

bool wgi_cpu_runs(const char *set) {
#if defined(__x86_64__)
    if (strcmp(set, "avx2") == 0)
        return WGI_X86_HAS("avx2", "avx2_0") && WGI_X86_HAS("fma", "fma") &&
               WGI_X86_HAS("bmi", "bmi1");
    if (strcmp(set, "avx512") == 0)
        return WGI_X86_HAS("avx512f", "avx512f") && WGI_X86_HAS("avx512dq", "avx512dq") &&
               WGI_X86_HAS("avx512bw", "avx512bw") && WGI_X86_HAS("avx512vl", "avx512vl");
    if (strcmp(set, "avx512_bf16") == 0)
        return WGI_X86_HAS("avx512bf16", "avx512bf16");
#endif
    (void)set;
    return true;
}

bool wgi_cpu_is_intel(void) {
#if defined(__x86_64__)
    return WGI_X86_IS_INTEL;
#else
    return false;
#endif
}
