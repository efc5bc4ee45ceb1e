/* Chooses a method for a convolution or a correlation, and falls back on the direct kernel. */
#include "core/backends/cpu/convolution/methods.h"
#include "core/backends/cpu/kernels/correlate.h"
#include "core/backends/cpu/kernels/cpu_only.h"

typedef struct family {
    void (*direct_setup)(const wgi_call *call, wgi_setup *setup);
    wgt_status (*direct)(const wgi_call *call);
    const wgi_convolution_method *im2col, *winograd;
} family;

static const family convolution = {wgi_convolve_setup, wgi_convolve_kernel, &wgi_im2col_convolution,
                                   &wgi_winograd_convolution};
static const family correlation = {wgi_correlate_setup, wgi_correlate_kernel,
                                   &wgi_im2col_correlation, &wgi_winograd_correlation};

/* NULL for the direct kernel. */
static const wgi_convolution_method *method_for(const family *of, const wgi_call *call,
                                                const wgi_convolution *how) {
    if (has_no_terms(how) || how->groups > 1 || !wgi_count(&call->in[0].shape) ||
        (wgi_is_spread(how) && of == &correlation))
        return NULL;
    return wgi_winograd_pays(call, how) ? of->winograd : of->im2col;
}

/* ---- The direct kernel ---- */

/* In bfloat16 it works on rounded copies of its inputs, which lie first in its scratch. */
static size_t rounded_size(const wgi_call *call, size_t which) {
    const bool rounds = wgi_rounds_factors(call->cpu, call->out->type);
    return rounds ? wgi_round_up(wgi_bytes(&call->in[which]), WGI_ALIGNMENT) : 0;
}

static void run_direct(const family *of, const wgi_call *call) {
    wgi_tensor in[] = {call->in[0], call->in[1]};
    wgi_call direct = *call;
    direct.in = in;
    for (size_t i = 0; i < 2; i++) {
        if (!rounded_size(call, i))
            continue;
        wgi_vector_kernels(call)->round(1, wgi_count(&in[i].shape),
                                        &(wgi_matrix){direct.scratch, 0, 1},
                                        &(wgi_matrix){in[i].data, 0, 1});
        in[i].data = direct.scratch;
        direct.scratch = (char *)direct.scratch + rounded_size(call, i);
    }
    of->direct(&direct);
    wgi_finish_all_pixels(call);
}

/* ---- The two kernels ---- */

/* As a mere fallback, the direct kernel keeps no partial sums, which would take much memory. */
static void set_up(const family *of, const wgi_call *call, wgi_setup *setup) {
    const wgi_convolution how = convolution_of(call->attr, &(wgi_setup){0});
    const wgi_convolution_method *method = method_for(of, call, &how);
    wgi_cpu cpu = *call->cpu;
    wgi_call direct = *call;
    direct.cpu = &cpu;
    if (method)
        cpu.tuning = &wgi_export_tuning;
    of->direct_setup(&direct, setup);
    const size_t scratch = setup->scratch + rounded_size(call, 0) + rounded_size(call, 1);
    if (method)
        method->setup(call, &how, setup);
    setup->scratch = wgi_max(setup->scratch, scratch);
}

static wgt_status run(const family *of, const wgi_call *call) {
    const wgi_convolution how = convolution_of(call->attr, call->setup);
    const wgi_convolution_method *method = method_for(of, call, &how);
    if (!method || !method->run(call, &how))
        run_direct(of, call);
    return WGT_OK;
}

void wgi_tuned_convolve_setup(const wgi_call *call, wgi_setup *setup) {
    set_up(&convolution, call, setup);
}
void wgi_tuned_correlate_setup(const wgi_call *call, wgi_setup *setup) {
    set_up(&correlation, call, setup);
}
wgt_status wgi_tuned_convolve_kernel(const wgi_call *call) { return run(&convolution, call); }
wgt_status wgi_tuned_correlate_kernel(const wgi_call *call) { return run(&correlation, call); }
