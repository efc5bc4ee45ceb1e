/* The cpu context: the instruction set, block sizes and threads that a kernel runs with. */
#ifndef CORE_BACKENDS_CPU_CONTEXT_H
#define CORE_BACKENDS_CPU_CONTEXT_H

#include "core/backends/cpu/pool.h"
#include "core/backends/cpu/tuning.h"
#include "core/backends/cpu/vector/kernels.h"
#include "core/base/error.h"

typedef struct wgi_cpu {
    const char *set;
    const wgi_kernels *kernels[2]; /* by float type */
    const wgi_tuning *tuning;
    wgt_precision precision;
    bool has_pairs; /* the CPU and the kernel set can multiply pairs of bfloat16 */
    /* Whether to use the sparse kernel. It has a load for each multiply-add. An Intel core
     * multiplies all the terms sooner than it loads half of them. */
    bool skips_zeros;
    int threads; /* 0 until wgi_threads first counts the CPUs */
    wgt_pool *pool;
    bool owns_pool;
    bool is_alone;                  /* for now, the caller does all the parts of a job itself */
    const wgt_allocator *allocator; /* for starting a pool on demand; NULL: start none */
} wgi_cpu;

/* `allocator` must outlive the cpu context. */
wgt_status wgi_cpu_init(wgi_cpu *cpu, const wgt_options *options, const wgt_allocator *allocator,
                        wgi_error *error);

/* The context that exported code runs in: one lane and one thread. */
wgi_cpu wgi_export_cpu(void);
void wgi_cpu_free(wgi_cpu *cpu);

/* The vector kernel for a cast, or NULL if there is none and wgi_convert must do it. */
static inline wgi_map_kernel *wgi_cast_kernel(const wgi_cpu *cpu, wgt_type to, wgt_type from) {
    return from == WGT_BYTE && to == WGT_FLOAT32 ? cpu->kernels[to]->from_bytes : NULL;
}

/* Whether products of this type round their factors to bfloat16. */
static inline bool wgi_rounds_factors(const wgi_cpu *cpu, wgt_type type) {
    return cpu->precision == WGT_PRECISION_BFLOAT16 && type == WGT_FLOAT32;
}

/* The same context with one thread, for work that is itself a thread's share. */
static inline wgi_cpu wgi_one_thread(const wgi_cpu *cpu) {
    wgi_cpu alone = *cpu;
    alone.threads = 1, alone.pool = NULL, alone.owns_pool = false, alone.allocator = NULL;
    return alone;
}

size_t wgi_threads(wgi_cpu *cpu);

/* Starts a pool for this context if it has none. Only the first call tries. */
void wgi_cpu_start_threads(wgi_cpu *cpu);

/* How many threads `work` is worth: one for each WGI_GRAIN of it, up to wgi_threads. */
static inline size_t wgi_threads_for(wgi_cpu *cpu, size_t work) {
    if (work < 2 * WGI_GRAIN)
        return 1;
    size_t threads = wgi_threads(cpu);
    return work / WGI_GRAIN < threads ? work / WGI_GRAIN : threads;
}

/* Calls `task` for each part from 0 up to `parts`, and waits for all. Worker numbers are below
 * wgi_threads. A single part runs on the caller, as worker 0. */
void wgi_parallel(wgi_cpu *cpu, size_t parts, wgi_task *task, const void *context);

/* Splits the items from 0 up to `count` into ranges, and calls `task` on each. `cost` is the work
 * of one item, as for wgi_threads_for. */
typedef void wgi_range_task(const void *context, size_t first, size_t end);
void wgi_parallel_range(wgi_cpu *cpu, size_t count, size_t cost, wgi_range_task *task,
                        const void *context);

/* sum = parts[0] + parts[1] + ..., added in that order. `parts` holds `count` arrays of `size`
 * elements each, one after another. */
void wgi_add_parts(const wgi_cpu *cpu, wgt_type type, size_t size, void *sum, void *parts,
                   size_t count);

#endif
