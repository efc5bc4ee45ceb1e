/* The thread pool. Workers spin and then sleep between jobs, and steal parts from each other. */
#include "core/backends/cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "core/base/float_mode.h"
#include "core/base/memory.h"
#include "core/base/processor.h"
#include "core/base/system.h"

const bool wgi_has_threads = true;

/* A waiting thread pauses PAUSES times between yields, and sleeps after YIELDS of those. */
enum { PAUSES = 64, YIELDS = 400 };

/* Each worker starts with its own range of parts, so that it meets the same data in job after job,
 * and then steals what the others have left. */
typedef struct worker {
    _Alignas(WGI_ALIGNMENT) _Atomic uint64_t range; /* end << 32 | next part */
    wgt_pool *pool;
    pthread_t thread;
    bool started;
} worker;

struct wgt_pool {
    wgt_allocator allocator;
    size_t threads;
    long process;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    atomic_bool busy, closing;
    atomic_int sleepers;
    wgi_float_mode float_mode; /* the caller's, so that every thread rounds alike */
    wgi_task *task;
    const void *context;
    _Alignas(WGI_ALIGNMENT) atomic_uint job;
    _Alignas(WGI_ALIGNMENT) atomic_size_t unfinished;
    worker workers[];
};

static bool claim(worker *owner, size_t *part) {
    uint64_t range = atomic_load(&owner->range);
    while ((uint32_t)range < range >> 32)
        if (atomic_compare_exchange_weak(&owner->range, &range, range + 1)) {
            *part = (uint32_t)range;
            return true;
        }
    return false;
}

/* Runs parts until none is left. The job's fields are read only after a part is claimed: until that
 * part is done the job cannot end, so they cannot change. */
static void work(wgt_pool *pool, size_t self) {
    for (size_t i = 0, part = 0; i < pool->threads; i++)
        while (claim(&pool->workers[(self + i) % pool->threads], &part)) {
            wgi_set_float_mode(pool->float_mode);
            pool->task(pool->context, part, self);
            atomic_fetch_sub(&pool->unfinished, 1);
        }
}

/* Yielding keeps a pool with more threads than CPUs from spinning in the way of its own work. */
static void wait_a_little(unsigned turn) {
    if (turn % PAUSES == PAUSES - 1)
        sched_yield();
    else
        wgi_cpu_pause();
}

static unsigned await_job(wgt_pool *pool, unsigned last) {
    for (unsigned turn = 0; turn < PAUSES * YIELDS; turn++) {
        unsigned job = atomic_load(&pool->job);
        if (job != last)
            return job;
        wait_a_little(turn);
    }
    pthread_mutex_lock(&pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->job) == last)
        pthread_cond_wait(&pool->wake, &pool->mutex);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->mutex);
    return atomic_load(&pool->job);
}

static void *serve(void *argument) {
    worker *self = argument;
    wgt_pool *pool = self->pool;
    for (unsigned job = await_job(pool, 0); !atomic_load(&pool->closing);
         job = await_job(pool, job))
        work(pool, (size_t)(self - pool->workers));
    return NULL;
}

/* False in the child of a fork. It has no worker threads, and the mutex and condition variable may
 * have been copied while in use. So it must touch neither, and does all the parts itself. */
static bool has_workers(const wgt_pool *pool) { return pool->process == wgi_process_id(); }

static void announce_job(wgt_pool *pool) {
    atomic_fetch_add(&pool->job, 1);
    if (!atomic_load(&pool->sleepers) || !has_workers(pool))
        return;
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
}

bool wgi_pool_run(wgt_pool *pool, size_t parts, wgi_task *task, const void *context) {
    if (parts > UINT32_MAX || atomic_exchange(&pool->busy, true))
        return false;
    const wgi_float_mode callers_mode = wgi_get_float_mode();
    pool->float_mode = wgi_without_traps(callers_mode);
    pool->task = task;
    pool->context = context;
    atomic_store(&pool->unfinished, parts);
    for (uint64_t i = 0; i < pool->threads; i++) {
        uint64_t first = wgi_divide_up(i * parts, pool->threads);
        uint64_t end = wgi_divide_up((i + 1) * parts, pool->threads);
        atomic_store_explicit(&pool->workers[i].range, end << 32 | first, memory_order_release);
    }
    announce_job(pool);
    work(pool, 0);
    wgi_set_float_mode(callers_mode);
    for (unsigned turn = 0; atomic_load(&pool->unfinished); turn++)
        wait_a_little(turn);
    atomic_store(&pool->busy, false);
    return true;
}

wgt_pool *wgi_pool_start(const wgt_allocator *allocator, int threads) {
    size_t size = sizeof(wgt_pool) + (size_t)threads * sizeof(worker);
    wgt_pool *pool = wgi_allocate(allocator, size);
    if (!pool)
        return NULL;
    memset(pool, 0, size);
    pool->allocator = *allocator;
    pool->threads = (size_t)threads;
    pool->process = wgi_process_id();
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);
    for (worker *each = pool->workers + 1; each < pool->workers + threads; each++) {
        each->pool = pool;
        each->started = wgi_start_thread(&each->thread, serve, each);
    }
    return pool;
}

int wgi_pool_threads(const wgt_pool *pool) { return (int)pool->threads; }

static void stop_workers(wgt_pool *pool) {
    atomic_store(&pool->closing, true);
    announce_job(pool);
    for (size_t i = 1; i < pool->threads; i++)
        if (pool->workers[i].started)
            pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->mutex);
}

void wgt_pool_free(wgt_pool *pool) {
    if (!pool)
        return;
    if (has_workers(pool))
        stop_workers(pool);
    wgt_allocator allocator = pool->allocator;
    wgi_release(&allocator, pool);
}
