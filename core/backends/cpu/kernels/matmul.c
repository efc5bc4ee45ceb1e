/* Batches of matrix products. If there are enough matrices, each thread takes whole ones. Otherwise
 * each product is split among the threads. */
#include "core/backends/cpu/kernels/cpu_only.h"
#include "core/backends/cpu/kernels/matrices.h"

static void multiply_range(const wgi_call *call, size_t first, size_t end, void *scratch) {
    const wgi_matmul *how = &call->setup->blocks.matmul;
    for (size_t index = first; index < end; index++)
        wgi_gemm_run(
            call->cpu, &how->gemm,
            &(wgi_gemm_call){wgi_matrix_at(&call->in[how->swapped], call->out, index).data,
                             wgi_matrix_at(&call->in[!how->swapped], call->out, index).data,
                             wgi_matrix_at(call->out, call->out, index).data, .scratch = scratch});
}

static size_t scratch_each(const wgi_matmul *how) {
    return wgi_round_up(wgi_gemm_scratch(&how->gemm), WGI_ALIGNMENT);
}

static void multiply_share(const void *context, size_t part, size_t worker) {
    const wgi_call *call = context;
    const wgi_matmul *how = &call->setup->blocks.matmul;
    size_t batch = wgi_batch_of(call->out), share = wgi_divide_up(batch, how->batch_threads);
    (void)worker;
    multiply_range(call, part * share, wgi_min(batch, (part + 1) * share),
                   (char *)call->scratch + part * scratch_each(how));
}

wgt_status wgi_matmul_kernel(const wgi_call *call) {
    const wgi_matmul *how = &call->setup->blocks.matmul;
    if (how->batch_threads > 1)
        wgi_parallel(call->cpu, how->batch_threads, multiply_share, call);
    else
        multiply_range(call, 0, wgi_batch_of(call->out), call->scratch);
    return WGT_OK;
}

/* Along an axis of size 1 any stride will do, and 1 is the best. */
static wgi_matrix strides_of(const wgi_tensor *x, bool transposed) {
    ptrdiff_t down = wgi_rows_of(x) == 1 ? 1 : x->stride[x->shape.rank - 2];
    ptrdiff_t across = wgi_cols_of(x) == 1 ? 1 : x->stride[x->shape.rank - 1];
    return transposed ? (wgi_matrix){NULL, across, down} : (wgi_matrix){NULL, down, across};
}

/* A single column whose left factor is stored transposed is computed as the row b^T a^T. */
bool wgi_matmul_swaps(const wgi_tensor *a, const wgi_tensor *b) {
    return wgi_cols_of(b) == 1 && strides_of(a, false).col_stride != 1;
}

static wgi_matmul lay_out(wgi_cpu *cpu, const wgi_tensor *a, const wgi_tensor *b, size_t batch) {
    wgi_matmul how = {.swapped = wgi_matmul_swaps(a, b)};
    wgi_product product = {.rows = how.swapped ? 1 : wgi_rows_of(a),
                           .cols = how.swapped ? wgi_rows_of(a) : wgi_cols_of(b),
                           .k = wgi_cols_of(a),
                           .a = strides_of(how.swapped ? b : a, how.swapped),
                           .b = strides_of(how.swapped ? a : b, how.swapped)};
    product.c = (wgi_matrix){NULL, (ptrdiff_t)product.cols, 1};
    size_t threads = wgi_gemm_threads(cpu, &product, batch);
    const bool takes_whole = threads == 1 || batch >= 4 * threads || batch % threads == 0;
    how.batch_threads = takes_whole ? threads : 1;
    how.gemm = wgi_gemm_layout(cpu, a->type, &product,
                               takes_whole ? 1 : wgi_gemm_threads(cpu, &product, 1), false);
    return how;
}

void wgi_matmul_setup(const wgi_call *call, wgi_setup *setup) {
    const wgt_shape *shape = &call->out->shape;
    wgi_matmul *how = &setup->blocks.matmul;
    *how = lay_out(call->cpu, &call->in[0], &call->in[1], wgi_span(shape, 0, shape->rank - 2));
    setup->scratch = how->batch_threads * scratch_each(how);
    setup->work = wgi_max(how->batch_threads, how->gemm.workers) * WGI_GRAIN;
}
