/* Sets up a cpu context, and runs parallel loops on its threads. */
#include "core/backends/cpu/context.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/options.h"
#include "core/base/processor.h"
#include "core/base/system.h"
#include "core/base/tensor.h"

/* The instruction sets built for this architecture, best first. */
#if defined(__x86_64__)
#define WGI_EACH_SET(X) X(avx512) X(avx2) X(plain)
#elif defined(__aarch64__)
#define WGI_EACH_SET(X) X(neon) X(plain)
#else
#define WGI_EACH_SET(X) X(plain)
#endif

#define DECLARE(set) extern const wgi_kernels wgi_kernels_##set##_64, wgi_kernels_##set##_32;
WGI_EACH_SET(DECLARE)

#define DESCRIBE(set) {#set, {&wgi_kernels_##set##_64, &wgi_kernels_##set##_32}},
static const struct {
    const char *name;
    const wgi_kernels *kernels[2];
} sets[] = {WGI_EACH_SET(DESCRIBE)};

static int default_threads(void) { return (int)wgi_min(WGI_MAX_THREADS, wgi_allowed_cpus()); }

wgt_pool *wgt_pool_new(const wgt_options *options) {
    wgt_options known;
    wgi_error error;
    if (wgi_read_options(&known, options, &error))
        return NULL;
    return wgi_pool_start(known.allocator, known.threads ? known.threads : default_threads());
}

static int threads_of(const wgt_options *options) {
    if (options->pool)
        return wgi_pool_threads(options->pool);
    return wgi_has_threads ? options->threads : 1;
}

wgt_status wgi_cpu_init(wgi_cpu *cpu, const wgt_options *options, const wgt_allocator *allocator,
                        wgi_error *error) {
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        bool wanted = !options->kernels || strcmp(options->kernels, sets[i].name) == 0;
        if (!wanted || !wgi_cpu_runs(sets[i].name))
            continue;
        *cpu = (wgi_cpu){
            .set = sets[i].name,
            .kernels = {sets[i].kernels[0], sets[i].kernels[1]},
            .tuning = wgi_tuning_for(wgi_cache_size(1), wgi_cache_size(2)),
            .precision = (wgt_precision)options->precision,
            .has_pairs = sets[i].kernels[WGT_FLOAT32]->pair_down && wgi_cpu_runs("avx512_bf16"),
            .skips_zeros = !wgi_cpu_is_intel(),
            .threads = threads_of(options),
            .pool = options->pool,
            .allocator = allocator,
        };
        return WGT_OK;
    }
    return wgi_error_set(error, WGT_ERROR_ARGUMENT,
                         "this CPU has no kernels \"%.40s\" (the option, or WENGERT_KERNELS); the "
                         "sets are avx512, avx2, neon and plain",
                         options->kernels);
}

wgi_cpu wgi_export_cpu(void) {
    return (wgi_cpu){
        "plain", {&wgi_kernels_plain_64, &wgi_kernels_plain_32}, &wgi_export_tuning, .threads = 1};
}

void wgi_cpu_free(wgi_cpu *cpu) {
    if (cpu->owns_pool)
        wgt_pool_free(cpu->pool);
}

size_t wgi_threads(wgi_cpu *cpu) {
    if (!cpu->threads)
        cpu->threads = default_threads();
    return (size_t)cpu->threads;
}

void wgi_cpu_start_threads(wgi_cpu *cpu) {
    if (!cpu->pool && cpu->allocator && wgi_threads(cpu) > 1) {
        cpu->pool = wgi_pool_start(cpu->allocator, cpu->threads);
        cpu->owns_pool = true;
    }
    cpu->allocator = NULL;
}

void wgi_parallel(wgi_cpu *cpu, size_t parts, wgi_task *task, const void *context) {
    if (parts > 1 && !cpu->is_alone) {
        wgi_cpu_start_threads(cpu);
        if (cpu->pool && wgi_pool_run(cpu->pool, parts, task, context))
            return;
    }
    for (size_t part = 0; part < parts; part++)
        task(context, part, 0);
}

typedef struct range_job {
    wgi_range_task *task;
    const void *context;
    size_t count, share;
} range_job;

static void run_range(const void *context, size_t part, size_t worker) {
    (void)worker;
    const range_job *job = context;
    job->task(job->context, part * job->share, wgi_min(job->count, (part + 1) * job->share));
}

void wgi_parallel_range(wgi_cpu *cpu, size_t count, size_t cost, wgi_range_task *task,
                        const void *context) {
    size_t threads = count > 1 ? wgi_threads_for(cpu, count * cost) : 1;
    if (threads == 1) {
        task(context, 0, count);
        return;
    }
    /* Cores differ in speed from moment to moment, so long work is cut into up to 8 ranges per
     * thread, and a fast thread takes ranges from a slow one. */
    const size_t cuts = wgi_min(wgi_max(count * cost / (threads * 4 * WGI_GRAIN), 1), 8);
    range_job job = {task, context, count, wgi_divide_up(count, threads * cuts)};
    wgi_parallel(cpu, wgi_divide_up(count, job.share), run_range, &job);
}

void wgi_add_parts(const wgi_cpu *cpu, wgt_type type, size_t size, void *sum, void *parts,
                   size_t count) {
    const size_t bytes = size * wgi_width(type);
    const wgi_matrix total = {sum, 0, 1}, first = {parts, 0, 1};
    if (count == 1)
        memcpy(sum, parts, bytes);
    for (size_t i = 1; i < count; i++) {
        const wgi_matrix term = {(char *)parts + i * bytes, 0, 1};
        cpu->kernels[type]->add(1, size, &total, i > 1 ? &total : &first, &term);
    }
}
