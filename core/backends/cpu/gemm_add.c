/* The products of the factorizations, which meet many sizes in one call. */
#include "core/backends/cpu/gemm.h"

/* An upper bound for each term of lay_out_scratch. An export, which has no blocks, uses plain
 * loops, and so do matrices too small for any of their products to gain. */
size_t wgi_gemm_add_scratch(wgi_cpu *cpu, size_t longest) {
    const wgi_kernels *kernels = cpu->kernels[WGT_FLOAT64];
    const wgi_tuning *tuning = cpu->tuning;
    if (!tuning->mc || longest < 12)
        return 0;
    const size_t unit = wgi_round_up(wgi_max(kernels->sparse_cols, 4), kernels->nr);
    const size_t cols = wgi_min(longest, tuning->c_row_bytes / sizeof(double)) + unit;
    const size_t k = wgi_fetched_pitch(WGT_FLOAT64, wgi_min(longest, kernels->kc) + 4);
    const size_t rows = wgi_min(longest, tuning->mc) + kernels->lanes + kernels->mr;
    const size_t streamed = kernels->mr * wgi_min(longest, tuning->small_bytes);
    const size_t each = (cols * k + rows * k + rows * cols + streamed) * sizeof(double) +
                        wgi_min(longest * longest * sizeof(double), tuning->small_bytes);
    return wgi_round_up(each, WGI_ALIGNMENT) * (longest < 64 ? 1 : wgi_threads(cpu));
}

bool wgi_gemm_add(wgi_cpu *cpu, wgi_product p, void *scratch, size_t scratch_size) {
    /* One column, whose left factor is stored by columns, is computed as the row b^T a^T. */
    if (p.cols == 1 && p.c.row_stride == 1 && p.a.col_stride != 1)
        p = (wgi_product){1, p.rows, p.k, wgi_swap_axes(p.b), wgi_swap_axes(p.a), .c = p.c};
    p.add = true;
    const size_t threads =
        wgi_max(wgi_max(p.rows, p.cols), p.k) < 64 ? 1 : wgi_gemm_threads(cpu, &p, 1);
    const wgi_gemm gemm = wgi_gemm_layout(cpu, WGT_FLOAT64, &p, threads, false);
    if (wgi_gemm_scratch(&gemm) > scratch_size)
        return false;
    wgi_gemm_run(cpu, &gemm, &(wgi_gemm_call){p.a.data, p.b.data, p.c.data, .scratch = scratch});
    return true;
}
