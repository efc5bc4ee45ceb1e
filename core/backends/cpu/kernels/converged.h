/* Passes a solver's dense result on, if its residual is within a bound. The inputs are those three.
 */
#ifndef CORE_BACKENDS_CPU_KERNELS_CONVERGED_H
#define CORE_BACKENDS_CPU_KERNELS_CONVERGED_H

#include "core/backends/cpu/kernels/call.h"

#include <string.h>

enum { WGI_OF_ROOT, WGI_OF_CONJUGATE_GRADIENTS };

typedef struct wgi_converged_attr {
    int64_t kind;
} wgi_converged_attr;

#define wgi_converged_setup wgi_no_setup

static inline wgt_status wgi_converged_kernel(const wgi_call *call) {
    const double residual = wgi_load(call->in[1].data, call->in[1].type, 0);
    const double bound = wgi_load(call->in[2].data, call->in[2].type, 0);
    if (residual <= bound) {
        if (wgi_bytes(call->out))
            memcpy(call->out->data, call->in[0].data, wgi_bytes(call->out));
        return WGT_OK;
    }
    if (((const wgi_converged_attr *)call->attr)->kind == WGI_OF_ROOT)
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "root: |f| at the solution is %s, above the tolerance of %s; solve "
                             "further, or raise the tolerance",
                             wgi_number_text(residual, 3).text, wgi_number_text(bound, 3).text);
    return wgi_error_set(
        call->error, WGT_ERROR_VALUE,
        "conjugate_gradients: the relative residual is still %s; the operator "
        "must be linear, symmetric and positive definite, or needs more iterations",
        wgi_number_text(residual, 3).text);
}

#endif
