/* How a kernel is called. The eager tape, a plan and an export all call it in this way.
 *
 * The kernel NAME is two functions, and one type if it has an attribute:
 *
 *   wgi_NAME_setup    chooses blocks and states the scratch, from shapes alone. A plan calls it
 *                     once. A kernel with nothing to choose defines it as wgi_no_setup.
 *   wgi_NAME_kernel   computes the result. It sees no tape and allocates nothing.
 *   wgi_NAME_attr     the arguments that the op recorded, such as an axis. In a portable kernel
 *                     all fields are int64_t, so that an export can print them for any target.
 *
 * A portable kernel is a C99 header in this folder, which exports copy whole. */
#ifndef CORE_BACKENDS_CPU_KERNELS_CALL_H
#define CORE_BACKENDS_CPU_KERNELS_CALL_H

#include "core/backends/cpu/gemm.h"
#include "core/backends/cpu/vector/kernels.h"
#include "core/base/integers.h"
#include "core/base/tensor.h"

typedef struct wgi_setup {
    size_t scratch; /* in bytes */
    size_t work;    /* as for wgi_threads_for; 0 if the kernel uses one thread */
    struct {
        struct {
            size_t parts, part_size;       /* how many partial sums; scratch bytes for each */
            size_t stack, nr, packed_size; /* see wgi_convolution */
        } split;
#ifndef WGI_EXPORTED
        wgi_matmul matmul;
#endif
    } blocks;
#ifndef WGI_EXPORTED
    size_t packed_size; /* if not 0, it can use its second input as wgi_gemm_pack leaves it */
#endif
} wgi_setup;

typedef struct wgi_call {
    const wgi_tensor *in;
    size_t count;
    const wgi_tensor *out; /* dense */
    const void *attr;
    const wgi_setup *setup;
    void *scratch;
    wgi_cpu *cpu;
    wgi_error *error;
    void *second_result; /* with this, a cross-entropy computes its slope too */
#ifndef WGI_EXPORTED
    /* A plan may give these to a convolution. Its result counts as a matrix [pixels, filters]. */
    const void *packed;
    const wgi_epilogue *epilogue;
#endif
} wgi_call;

static inline void wgi_no_setup(const wgi_call *call, wgi_setup *setup) { (void)call, (void)setup; }

/* The vector kernels for the result's float type. */
static inline const wgi_kernels *wgi_vector_kernels(const wgi_call *call) {
    return call->cpu->kernels[call->out->type];
}

static inline size_t wgi_last_size(const wgi_tensor *x) {
    return (size_t)x->shape.size[x->shape.rank - 1];
}

#endif
