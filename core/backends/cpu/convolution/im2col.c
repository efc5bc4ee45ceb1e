/* A convolution is the product of its patches [pixels, taps * channels] and its filters. The
 * filters' gradient is that of the transposed patches and the upstream gradient. The patches are
 * never stored: the product's prologue copies one block of them at a time.
 *
 * The padding becomes zeros. If an element of the other factor is not finite, it therefore spoils
 * its whole column of the result, which a look at one row reveals. */
#include "core/backends/cpu/convolution/methods.h"
#include "core/backends/cpu/map.h"

#include <math.h>

typedef struct patches {
    const wgi_call *call;
    const wgi_convolution *how;
} patches;

static wgi_matrix fetch_patches(const void *context, const wgi_region *region, void *room) {
    const patches *of = context;
    const wgi_matrix block = {room, (ptrdiff_t)wgi_fetched_pitch(of->call->out->type, region->cols),
                              1};
    wgi_vector_kernels(of->call)->patches(of->how, of->call->in[0].data, region, &block);
    return block;
}

static wgi_matrix fetch_transposed(const void *context, const wgi_region *region, void *room) {
    const wgi_region turned = {region->col, region->row, region->cols, region->rows};
    return (wgi_matrix){room, 1, fetch_patches(context, &turned, room).row_stride};
}

static size_t pixels_of(const wgi_convolution *how) {
    return how->images * (size_t)(how->slide[0].out * how->slide[1].out);
}

static wgi_gemm lay_out(const wgi_call *call, const wgi_convolution *how, bool transposed) {
    const size_t pixels = pixels_of(how), length = filter_length(how);
    const wgi_matrix dense = {NULL, (ptrdiff_t)how->filters, 1};
    const wgi_product product = {transposed ? length : pixels,
                                 how->filters,
                                 transposed ? pixels : length,
                                 transposed ? (wgi_matrix){NULL, 1, (ptrdiff_t)length + 1}
                                            : (wgi_matrix){NULL, (ptrdiff_t)length, 1},
                                 dense,
                                 .c = dense};
    return wgi_gemm_layout(call->cpu, call->out->type, &product,
                           wgi_gemm_threads(call->cpu, &product, 1), true);
}

static bool first_row_is_finite(const wgi_call *call, const void *matrix) {
    const wgi_tensor row =
        wgi_dense(call->out->type, &WGT_SHAPE((int64_t)wgi_last_size(call->out)), matrix);
    return wgi_first_beyond(&row, INFINITY) == SIZE_MAX;
}

static void use_gemm(wgi_setup *setup, wgi_gemm gemm) {
    setup->blocks.matmul.gemm = gemm;
    setup->scratch = wgi_gemm_scratch(&gemm);
    setup->work = gemm.workers * WGI_GRAIN;
}

/* ---- Spread inputs ---- */

/* With inputs s apart, as in the gradient of a strided convolution, the outputs p, p + s, p + 2 s,
 * ... all meet inputs under the same few taps. Such a phase is an ordinary convolution. */
typedef struct phase {
    wgi_convolution how;
    wgi_tensor filters, result; /* its parts of the call's */
    wgi_gemm gemm;
} phase;

static void narrow(wgi_tensor *x, int axis, int64_t first, int64_t step) {
    const int64_t left = x->shape.size[axis] - first;
    x->shape.size[axis] = left > 0 ? (left - 1) / step + 1 : 0;
    if (x->data && left > 0)
        x->data = wgi_offset(x->data, x->type, first * x->stride[axis]);
    x->stride[axis] *= x->shape.size[axis] > 1 ? step : 1;
}

static void take_phase(phase *of, int axis, int64_t output) {
    wgi_slide *slide = &of->how.slide[axis];
    const int64_t spread = slide->spread, start = output * slide->stride - slide->padding;
    int64_t tap = 0, step = 1;
    while (tap < slide->taps && (start + tap * slide->dilation) % spread)
        tap++;
    while (step < slide->taps && step * slide->dilation % spread)
        step++;
    narrow(&of->filters, axis, tap, step);
    narrow(&of->result, 1 + axis, output, spread);
    slide->taps = of->filters.shape.size[axis], slide->out = of->result.shape.size[1 + axis];
    slide->padding = -(start + tap * slide->dilation) / spread;
    slide->dilation = slide->taps > 1 ? step * slide->dilation / spread : 1;
    slide->spread = 1;
}

static int64_t phases_along(const wgi_slide *slide) {
    return slide->spread < slide->out ? slide->spread : slide->out;
}

static int64_t count_phases(const wgi_convolution *how) {
    return phases_along(&how->slide[0]) * phases_along(&how->slide[1]);
}

static phase phase_at(const wgi_call *call, const wgi_convolution *how, int64_t index) {
    phase one = {*how, call->in[1], .result = *call->out};
    take_phase(&one, 0, index / phases_along(&how->slide[1]));
    take_phase(&one, 1, index % phases_along(&how->slide[1]));
    one.gemm = lay_out(call, &one.how, false);
    return one;
}

/* A phase's scratch holds dense copies of its filters and its result, and then the product's. */
static size_t room_for(const wgi_tensor *x) { return wgi_round_up(wgi_bytes(x), WGI_ALIGNMENT); }

static bool convolve_phase(const wgi_call *call, const phase *one) {
    const wgi_tensor filters = wgi_dense(call->out->type, &one->filters.shape, call->scratch);
    const wgi_tensor result =
        wgi_dense(filters.type, &one->result.shape, (char *)filters.data + room_for(&filters));
    const wgi_prologue prologue = {fetch_patches, .context = &(patches){call, &one->how}};
    wgi_copy(call->cpu, &filters, &one->filters);
    wgi_gemm_run(call->cpu, &one->gemm,
                 &(wgi_gemm_call){NULL, filters.data, result.data,
                                  (char *)result.data + room_for(&result), .prologue = &prologue});
    wgi_copy(call->cpu, &one->result, &result);
    return first_row_is_finite(call, result.data);
}

/* ---- The methods ---- */

static void set_up_convolution(const wgi_call *call, const wgi_convolution *how, wgi_setup *setup) {
    if (!wgi_is_spread(how)) {
        use_gemm(setup, lay_out(call, how, false));
        setup->packed_size = wgi_gemm_packed_size(call->cpu, &setup->blocks.matmul.gemm);
        return;
    }
    for (int64_t index = 0; index < count_phases(how); index++) {
        const phase one = phase_at(call, how, index);
        setup->scratch = wgi_max(setup->scratch, room_for(&one.filters) + room_for(&one.result) +
                                                     wgi_gemm_scratch(&one.gemm));
    }
}

static bool convolve(const wgi_call *call, const wgi_convolution *how) {
    if (wgi_is_spread(how)) {
        for (int64_t index = 0; index < count_phases(how); index++) {
            const phase one = phase_at(call, how, index);
            if (!convolve_phase(call, &one))
                return false;
        }
        wgi_finish_all_pixels(call);
        return true;
    }
    const wgi_prologue prologue = {fetch_patches, .context = &(patches){call, how}};
    wgi_gemm_run(call->cpu, &call->setup->blocks.matmul.gemm,
                 &(wgi_gemm_call){NULL, call->in[1].data, call->out->data, call->scratch,
                                  call->packed, &prologue, .epilogue = call->epilogue});
    return first_row_is_finite(call, call->out->data);
}

static void set_up_correlation(const wgi_call *call, const wgi_convolution *how, wgi_setup *setup) {
    use_gemm(setup, lay_out(call, how, true));
}

static bool correlate(const wgi_call *call, const wgi_convolution *how) {
    const wgi_prologue prologue = {fetch_transposed, .context = &(patches){call, how}};
    wgi_gemm_run(call->cpu, &call->setup->blocks.matmul.gemm,
                 &(wgi_gemm_call){NULL, call->in[1].data, call->out->data, call->scratch,
                                  .prologue = &prologue});
    return first_row_is_finite(call, call->out->data);
}

const wgi_convolution_method wgi_im2col_convolution = {set_up_convolution, convolve},
                             wgi_im2col_correlation = {set_up_correlation, correlate};
