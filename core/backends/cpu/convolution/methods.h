/* The CPU's faster methods of convolution, and of its gradient with respect to the filters
 * (correlation). The direct kernels in kernels/ are their plain versions.
 *
 * Both methods let an infinity or a NaN reach results that it does not belong to. So each returns
 * false if there may have been one, and the direct kernel then does the work again. */
#ifndef CORE_BACKENDS_CPU_CONVOLUTION_METHODS_H
#define CORE_BACKENDS_CPU_CONVOLUTION_METHODS_H

#include "core/backends/cpu/convolution/finish.h"
#include "core/backends/cpu/kernels/convolve.h"

/* Whether it is a transposed convolution with a stride: see wgi_slide. */
static inline bool wgi_is_spread(const wgi_convolution *how) {
    return how->slide[0].spread > 1 || how->slide[1].spread > 1;
}

typedef struct wgi_convolution_method {
    void (*setup)(const wgi_call *call, const wgi_convolution *how, wgi_setup *setup);
    bool (*run)(const wgi_call *call, const wgi_convolution *how);
} wgi_convolution_method;

/* im2col.c: as one matrix product, whose prologue copies the windows. It needs one group. */
extern const wgi_convolution_method wgi_im2col_convolution, wgi_im2col_correlation;

/* winograd.c: with a quarter of the multiplications. */
extern const wgi_convolution_method wgi_winograd_convolution, wgi_winograd_correlation;
bool wgi_winograd_pays(const wgi_call *call, const wgi_convolution *how);

#endif
