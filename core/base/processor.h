/* What the processor offers. */
#ifndef CORE_BASE_PROCESSOR_H
#define CORE_BASE_PROCESSOR_H

#include <stdbool.h>

/* Whether the CPU has the instructions for a kernel set, such as "avx2", of this architecture. */
bool wgi_cpu_runs(const char *set);

bool wgi_cpu_is_intel(void);

static inline void wgi_cpu_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
