/* Passes a dense value on, if a scalar is within a bound. The inputs are those three. Unlike a
 * guard, the check is part of a plan only if the value is. */
#ifndef CORE_BACKENDS_CPU_KERNELS_BOUNDED_H
#define CORE_BACKENDS_CPU_KERNELS_BOUNDED_H

#include "core/backends/cpu/kernels/call.h"

#include <string.h>

/* Whose error it is. */
enum { WGI_OF_ROOT, WGI_OF_CONJUGATE_GRADIENTS, WGI_OF_CATEGORICAL, WGI_OF_ROOT_SOLVE };

typedef struct wgi_bounded_attr {
    int64_t kind;
} wgi_bounded_attr;

#define wgi_bounded_setup wgi_no_setup

static inline wgt_status wgi_bounded_kernel(const wgi_call *call) {
    const int64_t kind = ((const wgi_bounded_attr *)call->attr)->kind;
    const double size = wgi_load(call->in[1].data, call->in[1].type, 0);
    const double bound = wgi_load(call->in[2].data, call->in[2].type, 0);
    if (size <= bound) {
        if (wgi_bytes(call->out))
            memcpy(call->out->data, call->in[0].data, wgi_bytes(call->out));
        return WGT_OK;
    }
    if (kind == WGI_OF_ROOT && size != size)
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "root: the solution, or f or its slope there, is not finite");
    if (kind == WGI_OF_ROOT)
        return wgi_error_set(
            call->error, WGT_ERROR_VALUE,
            "root: the solution is off by %s or more, above the tolerance of %s; solve "
            "further and, in a plan, anew for each run",
            wgi_number_text(size, 3).text, wgi_number_text(bound, 3).text);
    if (kind == WGI_OF_ROOT_SOLVE)
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "root: conjugate gradients fail on df/dx; leave positive_definite "
                             "at 0");
    if (kind == WGI_OF_CATEGORICAL)
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "categorical: the largest logit of a row is an infinity or a NaN");
    return wgi_error_set(call->error, WGT_ERROR_VALUE,
                         "conjugate_gradients: the relative residual is still %s; b must be "
                         "finite, and the operator linear, symmetric and positive definite, or it "
                         "needs more iterations",
                         wgi_number_text(size, 3).text);
}

#endif
