/* Hands out a plan's memory. The plan is written twice. The first pass only measures its size: the
 * small structures go to the workspace, and the large arrays (the bulk) are just counted. The
 * second pass writes everything into the plan's own block. */
#ifndef CORE_BACKENDS_CPU_WRITER_H
#define CORE_BACKENDS_CPU_WRITER_H

#include "core/backends/cpu/kernels/call.h"
#include "core/backends/cpu/preparation.h"
#include "core/program/slab.h"

/* What has been chosen for a step, in view of the others. */
typedef struct wgi_choices {
    size_t packing;     /* 1 + the step that packs its second input, which may be itself; or 0 */
    bool keeps_packing; /* it packs its second input only when that has changed */
    bool only_lists;    /* a gather whose readers pick their rows: see picking.h */
    size_t picks[2];    /* of a product's a and b: 1 + such a gather, or 0 */
    size_t slope;       /* of a cross-entropy: the later step whose result it computes too; or 0 */
    bool is_done;       /* by such a step */
    bool may_join_band; /* with some number of threads */
    struct wgi_band *band;   /* that starts here, or NULL */
    struct wgi_writer *body; /* of a scan */
} wgi_choices;

/* The memory that is written. A band's writer shares it with the plan's. */
typedef struct wgi_pen {
    char *block; /* NULL while measuring */
    size_t size;
} wgi_pen;

typedef struct wgi_writer {
    const wgi_preparation *job;
    wgi_setup *setups;    /* by step */
    wgi_choices *choices; /* by step */
    wgi_slab
        slab; /* holds the buffers, then each step's scratch, and then each one's packed input */

    const wgi_scan_step *loop;            /* whose body this is, or NULL */
    const struct wgi_band *repeated_band; /* if one band is all of that body */

    wgi_pen *pen;
    const struct wgi_writer *whole; /* the plan's writer, which may be this one */
    const ptrdiff_t *part_strides;  /* in a band, by view: the bytes from one part to the next */
    wgt_plan *plan;
    const wgi_program *kept; /* whose attributes and instructions last as long as the plan */
    wgi_cpu *cpu;            /* that the steps will run with */
    wgi_error *error;        /* and that they report to */
    wgi_bound_input *inputs;
    /* In a body, by buffer: if it is written straight into a row of a result, the addresses that
     * must move along with that. The array may be NULL. */
    wgi_bound_input **rows;
    char *slab_memory;
    double *slots;
} wgi_writer;

static inline wgi_slab_request *wgi_scratch_request(const wgi_writer *writer, size_t step) {
    return &writer->slab.requests[writer->job->program->buffer_count + step];
}

static inline wgi_slab_request *wgi_packing_request(const wgi_writer *writer, size_t step) {
    return wgi_scratch_request(writer, writer->job->program->step_count + step);
}

/* Gives a writer that has its job the lists for that, as zeros. False if there is no memory. */
bool wgi_start_writer(wgi_writer *writer);

/* Lists what the buffers and the steps' scratch need in the slab, once the steps are set up. */
void wgi_list_requests(const wgi_writer *writer);

/* Zeroed memory. Only while measuring can it be NULL, and then the workspace has failed. */
void *wgi_write(wgi_writer *writer, size_t size);

/* A copy of `bytes`, or uninitialized memory if that is NULL. Returns NULL while measuring. */
void *wgi_write_bulk(wgi_writer *writer, const void *bytes, size_t size);

/* Stores the view's address in *address. For a view of an input, that is done each time the input
 * is bound. */
void wgi_write_address(wgi_writer *writer, void **address, uint32_t view);

/* For wgt_plan.addresses. */
void **wgi_write_all_addresses(wgi_writer *writer);

void *wgi_scratch_of(const wgi_writer *writer, size_t step);

/* The packed copy of the step's second input, or NULL. */
void *wgi_packed_of(const wgi_writer *writer, size_t step);

/* Whether a buffer has no memory, and lives only in the tiles of its step. */
static inline bool wgi_is_temporary(const wgi_writer *writer, uint32_t buffer) {
    return writer->job->program->buffers[buffer].home == WGI_IN_STEP &&
           !writer->slab.requests[buffer].size;
}

#endif
