/* softmax, log_softmax, logsumexp and cross-entropy, along the rows of a dense input. The two kinds
 * for cross-entropy have the labels as a second input. */
#ifndef CORE_BACKENDS_CPU_KERNELS_SOFTMAX_H
#define CORE_BACKENDS_CPU_KERNELS_SOFTMAX_H

#include "core/backends/cpu/kernels/indices.h"

typedef struct wgi_softmax_attr {
    int64_t kind; /* a wgi_softmax_kind */
    int64_t has_ignored, ignored;
    uint64_t rows; /* as recorded; a call in a band has fewer, which must not change its bits */
} wgi_softmax_attr;

enum { EXP_COST = 8 };

static inline void wgi_softmax_setup(const wgi_call *call, wgi_setup *setup) {
    const size_t count = wgi_count(&call->in[0].shape);
    setup->work = count > wgi_last_size(&call->in[0]) ? EXP_COST * count : 0;
}

/* For short rows, adding up the lanes of each costs more than transposing. */
static inline bool goes_across(const wgi_call *call) {
    const wgi_softmax_attr *attr = call->attr;
    const size_t length = wgi_last_size(&call->in[0]), lanes = wgi_vector_kernels(call)->lanes;
    return length > 1 && length <= (attr->rows >= lanes ? WGI_SHORT_ROW(lanes) : lanes);
}

static inline wgi_softmax softmax_job(const wgi_call *call) {
    const wgi_softmax_attr *attr = call->attr;
    const wgi_softmax job = {(wgi_softmax_kind)attr->kind,
                             wgi_last_size(&call->in[0]),
                             call->in[0].data,
                             call->count == 2 ? call->in[1].data : NULL,
                             attr->has_ignored ? &attr->ignored : NULL,
                             call->out->data,
                             .across = goes_across(call)};
    return job;
}

static inline void softmax_range(const void *context, size_t first, size_t end) {
    wgi_softmax job = softmax_job(context);
    void *slopes = ((const wgi_call *)context)->second_result;
    if (slopes)
        job.kind = WGI_ENTROPY_SLOPE, job.entropies = job.out, job.out = slopes;
    wgi_vector_kernels(context)->softmax(&job, first, end);
}

static inline wgt_status wgi_softmax_kernel(const wgi_call *call) {
    const wgi_softmax_attr *attr = call->attr;
    const size_t length = wgi_last_size(&call->in[0]);
    const wgt_shape *shape = &call->in[0].shape;
    if (call->count == 2 &&
        wgi_check_indices("cross_entropy", "label", &call->in[1], (int64_t)length,
                          attr->has_ignored ? &attr->ignored : NULL, call->error))
        return WGT_ERROR_VALUE;
    if (wgi_count(&call->out->shape))
        wgi_parallel_range(call->cpu, wgi_span(shape, 0, shape->rank - 1), EXP_COST * length + 1,
                           softmax_range, call);
    return WGT_OK;
}

#endif
