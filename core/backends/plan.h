/* A compiled plan: its program, and what the CPU back end has prepared from it. All of it lies in
 * one block of memory. */
#ifndef CORE_BACKENDS_PLAN_H
#define CORE_BACKENDS_PLAN_H

#include "core/backends/cpu/context.h"
#include "core/backends/cpu/pacing.h"
#include "core/program/program.h"

/* A step of the program, as a direct call with its addresses filled in. */
typedef struct wgi_prepared_step {
    wgt_status (*run)(const void *work);
    const void *work;
    void (*undo)(const void *work);              /* if a later step fails; mostly NULL */
    size_t merged;                               /* how many of the next steps this call does too */
    const struct wgi_prepared_packing *packings; /* to be done first */
    bool is_invariant;
    bool stands_alone; /* it reads and writes just what the program says, so other code may replace
                          it */
    bool always_alone; /* it would stand alone with any number of threads */
    bool is_native;    /* other code has replaced it */
    double seconds;
} wgi_prepared_step;

/* A pointer in a prepared step that points into an input. wgt_plan_bind sets `*address` to the
 * caller's array plus `offset` bytes. */
typedef struct wgi_patch {
    const struct wgi_patch *next;
    void **address;
    ptrdiff_t offset;
    uint32_t view;
} wgi_patch;

typedef struct wgi_bound_input {
    enum { WGI_UNBOUND, WGI_BOUND, WGI_REFUSED } state;
    wgt_type given_type; /* of an array that was refused */
    wgt_shape given_shape;
    const wgi_patch *patches;
} wgi_bound_input;

/* A parameter that invariant steps read, and its version when they last ran. */
typedef struct wgi_watch {
    const wgi_parameter *parameter;
    uint64_t version;
} wgi_watch;

struct wgt_plan {
    wgi_program program;
    wgi_bindings bindings;

    struct wgt_plan **bodies; /* by number; they use the context and the error of the outermost */
    wgi_prepared_step *steps;
    wgi_bound_input *inputs;
    wgi_tensor *outputs;
    void *
        *addresses; /* of each buffer that has memory, and then of the slots that are no literals */
    wgi_watch *watches;
    size_t watch_count;
    bool has_invariants; /* the invariant steps' results are valid for the watched versions */

    size_t size, slab_size, live_peak;
    size_t activations; /* the part of `live_peak` that values need, without the kernels' scratch */
    size_t timed_runs;
    wgt_status outcome; /* of the last run; WGT_ERROR_STALE before the first */
    bool timing, owns_memory;

    struct wgi_native
        *native; /* from wgt_plan_make_native, which also sets the function that frees it */
    void (*free_native)(wgt_plan *plan);

    wgi_cpu cpu;
    wgi_pacing pacing;
    wgt_allocator allocator;
    wgi_error error;
};

/* Points the steps that read an input at an array. */
static inline void wgi_patch_input(const wgi_bound_input *input, const void *data) {
    for (const wgi_patch *patch = input->patches; patch; patch = patch->next)
        *patch->address = (char *)data + patch->offset;
}

/* Runs the steps in order, without the invariant ones if their results are there. */
wgt_status wgi_run_steps(wgt_plan *plan, wgi_cpu *cpu);

#endif
