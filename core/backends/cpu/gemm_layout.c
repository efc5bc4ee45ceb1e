/* Chooses how to compute a product: the kernel, the blocks and the threads' shares. */
#include "core/backends/cpu/gemm.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_SLICES = 8,
    MODERATE_SIZE = 1 << 18, /* elements: see natural_axis */
    THIN = 16,
    SHARE = 20000,    /* the elements of such a matrix that are worth a thread */
    TALL_PART = 1024, /* the rows in a part, where there are many */
    STREAMED_KC = 8,  /* see streams_b */
    LONG_ROW = 256,
    LARGE_MATRIX = 1 << 17,
    SLICED_ELEMENTS = 1 << 15, /* K is split only if c has at most this many elements */
    PRODUCTS_PER_OP = 4,       /* multiply-adds that take as long as one epilogue instruction */
    PRODUCTS_PER_GRAIN = 6     /* multiply-adds that count as one unit of work: see WGI_GRAIN */
};

/* Splits `total` evenly into the fewest blocks of at most `most`, and returns their size rounded up
 * to a multiple of `unit`. For example, 500 with at most 384 gives 250. */
static size_t even_block(size_t total, size_t most, size_t unit) {
    total = wgi_max(total, 1), most = wgi_max(most, 1);
    return wgi_round_up(total <= most ? total : wgi_divide_up(total, wgi_divide_up(total, most)),
                        unit);
}

/* Compares rough cycle counts for each of the K terms. The dot product kernel pays to add up the
 * lanes of each sum. The microkernel pays for lanes that it leaves empty, and to transpose b. */
static bool dots_are_faster(const wgi_product *p, size_t lanes, size_t kc) {
    bool contiguous = (p->a.col_stride == 1 && p->b.row_stride == 1) || p->k == 1;
    double rows = (double)p->rows, cols = (double)p->cols, wide = (double)lanes;
    double padded = (double)wgi_round_up(p->cols, lanes);
    double vectors = (double)wgi_divide_up(wgi_min(p->k, kc), lanes);
    double dots = rows * cols * (0.55 * vectors + 2.5) / (double)wgi_min(p->k, kc);
    double microkernel = rows * padded / wide * (p->cols > lanes ? 0.5 : 0.7) + 0.4 * padded;
    return contiguous && p->k >= lanes && dots < microkernel;
}

static wgi_gemm_method choose_method(const wgi_cpu *cpu, const wgi_gemm *gemm, bool fetches) {
    const wgi_product *p = &gemm->product;
    const size_t kc = cpu->tuning->dots_kc_bytes / wgi_width(gemm->type);
    if (wgi_rounds_factors(cpu, gemm->type))
        return cpu->has_pairs ? WGI_BY_PAIRS : WGI_BY_ROUNDED;
    const bool by_dots =
        p->k && !fetches && dots_are_faster(p, cpu->kernels[gemm->type]->lanes, kc);
    return by_dots ? WGI_BY_DOTS : WGI_BY_TILES;
}

/* With few rows, a large b that is read in place comes from memory. That is fastest a few whole
 * rows at a time, which are long runs of neighbouring addresses. */
static bool streams_b(const wgi_gemm *gemm, const wgi_kernels *kernels) {
    const wgi_product *p = &gemm->product;
    return gemm->method == WGI_BY_TILES && p->rows <= kernels->mr && p->b.col_stride == 1 &&
           p->cols >= LONG_ROW && p->k * p->cols >= LARGE_MATRIX;
}

/* Moving a matrix between two cores' caches can take longer than a product with it. So a product of
 * moderate size, or with few rows, is split along the outer axis of its largest matrix. Then a
 * thread meets the same part of a weight, or of a batch, in the forward pass, the backward pass and
 * the update. */
typedef enum axis { ANY_AXIS, ROWS, COLUMNS, TERMS } axis;

static size_t largest_matrix(const wgi_product *p) {
    return wgi_max(wgi_max(p->rows, p->cols) * p->k, p->rows * p->cols);
}

static axis natural_axis(const wgi_product *p) {
    const size_t largest = largest_matrix(p);
    if (largest > MODERATE_SIZE && wgi_min(p->rows, p->k) > THIN)
        return ANY_AXIS;
    if (largest == p->rows * p->cols)
        return p->rows >= THIN ? ROWS : COLUMNS;
    if (largest == p->rows * p->k)
        return p->a.col_stride == 1 ? ROWS : TERMS;
    return p->b.col_stride == 1 ? TERMS : COLUMNS;
}

/* Each slice costs a pass over a c of its own. */
static bool wants_more_slices(const wgi_product *p, size_t slices, size_t kc) {
    if (p->add || p->rows * p->cols > SLICED_ELEMENTS || slices == MOST_SLICES)
        return false;
    const size_t share = largest_matrix(p) / (2 * slices);
    return p->k >= 2 * slices * kc ||
           (natural_axis(p) == TERMS && share >= SHARE * slices && share >= 2 * p->rows * p->cols);
}

/* Decides how the sums are grouped, and so must not depend on the threads or the caches. */
static void choose_terms(wgi_gemm *gemm, const wgi_kernels *kernels, const wgi_tuning *tuning) {
    const wgi_product *p = &gemm->product;
    const size_t kc = kernels->kc * (gemm->method == WGI_BY_PAIRS ? 2 : 1);
    const size_t most = gemm->method == WGI_BY_DOTS ? tuning->dots_kc_bytes / wgi_width(gemm->type)
                        : streams_b(gemm, kernels)  ? STREAMED_KC
                                                    : kc;
    gemm->slices = 1;
    while (wants_more_slices(p, gemm->slices, wgi_max(most, kc)))
        gemm->slices *= 2;
    const size_t unit = wgi_max(kernels->lanes, 2);
    gemm->slice_k = wgi_round_up(wgi_divide_up(wgi_max(p->k, 1), gemm->slices), unit);
    gemm->slices = wgi_divide_up(wgi_max(p->k, 1), gemm->slice_k);
    gemm->kc = even_block(wgi_min(gemm->slice_k, p->k), most,
                          gemm->method == WGI_BY_DOTS ? kernels->lanes
                          : p->k <= most              ? 1
                                                      : 4);
}

static void choose_packing(wgi_gemm *gemm, const wgi_kernels *kernels, const wgi_tuning *tuning,
                           bool fetches) {
    const wgi_product *p = &gemm->product;
    const size_t bytes = gemm->kc * wgi_width(gemm->type);
    gemm->packs_a = gemm->packs_b = gemm->method >= WGI_BY_ROUNDED;
    if (gemm->method != WGI_BY_TILES)
        return;
    gemm->packs_a = p->a.col_stride != 1 && p->a.row_stride == 1 && p->cols > 2 * kernels->nr &&
                    !fetches && bytes * (size_t)llabs(p->a.col_stride) > tuning->small_bytes;
    const bool is_reused = p->rows > 2 * kernels->mr;
    const bool is_small = bytes * (size_t)llabs(p->b.row_stride) <= tuning->small_bytes;
    const bool is_ragged =
        p->cols % kernels->lanes && (p->cols > kernels->lanes || !kernels->reads_parts);
    gemm->packs_b = p->b.col_stride != 1 || (is_reused && (!is_small || is_ragged));
}

/* This does not depend on the rows, so some of them get the same bits as all. */
static bool suits_sparse(const wgi_product *p, const wgi_kernels *kernels) {
    return kernels->sparse && p->cols >= kernels->sparse_cols && p->k >= WGI_LEAST_SPARSE_K;
}

static bool can_skip_zeros(const wgi_gemm *gemm, const wgi_kernels *kernels) {
    const wgi_product *p = &gemm->product;
    return suits_sparse(p, kernels) && gemm->method == WGI_BY_TILES && gemm->packs_b &&
           (gemm->packs_a || p->a.col_stride == 1) && p->rows >= 4 * kernels->mr;
}

/* The width of a block with which the busiest thread has the least to do. Reading a once more for
 * each block takes about as long as 8 columns. */
static size_t balanced_width(size_t cols, size_t threads, size_t widest, size_t unit) {
    size_t best = widest, least = SIZE_MAX;
    for (size_t nc = widest; 2 * nc >= widest; nc -= unit) {
        const size_t rounds = cols / (threads * nc), last = wgi_min(cols % (threads * nc), nc);
        const size_t busiest = rounds * (nc + 8) + (last ? last + 8 : 0);
        if (busiest < least)
            least = busiest, best = nc;
    }
    return best;
}

/* Threads that split the columns share a, and those that split the rows each pack all of b. Many
 * rows or columns make several parts for each thread, so that a fast one can relieve a slow one. */
static void choose_parts(wgi_gemm *gemm, const wgi_kernels *kernels, const wgi_tuning *tuning,
                         size_t threads) {
    const wgi_product *p = &gemm->product;
    const axis natural = natural_axis(p);
    const bool slices_help = natural == ANY_AXIS || natural == TERMS;
    const size_t parts = wgi_divide_up(threads, slices_help ? gemm->slices : 1);
    const size_t width = wgi_width(gemm->type), tall = p->rows / (parts * TALL_PART);
    const bool is_wide = p->cols >= parts * 4 * kernels->nr || p->cols > 2 * p->rows;
    const bool by_cols = natural == COLUMNS || (natural != ROWS && !tall && is_wide);
    gemm->slices_are_inner = !slices_help;
    const size_t cols = by_cols ? wgi_divide_up(p->cols, parts) : p->cols;
    const size_t group = wgi_round_up(kernels->sparse_cols, kernels->nr);
    const size_t unit = gemm->method == WGI_BY_DOTS              ? 4
                        : gemm->skips_zeros && cols >= 3 * group ? group
                                                                 : kernels->nr;
    const size_t block = tuning->b_block_bytes / wgi_packed_terms(gemm, gemm->kc);
    const size_t most_cols =
        wgi_min(block, streams_b(gemm, kernels) ? tuning->small_bytes : tuning->c_row_bytes) /
        width;
    gemm->nc = even_block(cols, wgi_max(most_cols / unit, 1) * unit, unit);
    if (by_cols && parts > 1)
        gemm->nc = balanced_width(p->cols, parts, gemm->nc, unit);
    gemm->part_cols = by_cols && parts > 1 ? gemm->nc : wgi_max(p->cols, 1);
    gemm->part_rows = wgi_round_up(
        wgi_divide_up(wgi_max(p->rows, 1), by_cols ? 1 : parts * wgi_max(tall, 1)), kernels->mr);
    gemm->row_parts = wgi_divide_up(wgi_max(p->rows, 1), gemm->part_rows);
    gemm->col_parts = wgi_divide_up(wgi_max(p->cols, 1), gemm->part_cols);
}

/* With some rows but not many, the kernel has too few iterations to prefetch all of b. With
 * very few, the hardware follows the rows of b better than a tile of narrow vectors can. */
static bool prefetching_pays(const wgi_gemm *gemm, const wgi_kernels *kernels,
                             const wgi_tuning *tuning) {
    const wgi_product *p = &gemm->product;
    const size_t elements = (p->rows + p->cols) * p->k + p->rows * p->cols;
    const bool is_wide = kernels->lanes * wgi_width(gemm->type) == WGI_ALIGNMENT;
    const bool suits_thin = p->rows <= WGI_FEW_ROWS && (is_wide || gemm->method == WGI_BY_DOTS);
    return (p->rows >= 4 * kernels->mr || suits_thin) &&
           elements * wgi_width(gemm->type) > tuning->cached_bytes;
}

static void lay_out_scratch(wgi_gemm *gemm, const wgi_kernels *kernels, const wgi_tuning *tuning,
                            bool fetches) {
    const wgi_product *p = &gemm->product;
    const size_t width = wgi_width(gemm->type), rows = wgi_min(gemm->mc, p->rows);
    const size_t row_bytes = wgi_max(wgi_min(gemm->nc, p->cols), 1) * width;
    const bool is_tall = kernels->keeps_panel && gemm->packs_b;
    const size_t few = wgi_round_up(wgi_max(tuning->small_bytes / 2 / row_bytes, 1), kernels->mr);
    gemm->strip_rows = wgi_min(is_tall ? gemm->mc : few, p->rows);
    const size_t packed_cols = gemm->packs_b                 ? gemm->nc
                               : gemm->method == WGI_BY_DOTS ? 0
                                                             : kernels->nr;
    const size_t block_of_a =
        wgi_round_up(rows, kernels->lanes) * wgi_fetched_pitch(gemm->type, gemm->kc) * width;
    const size_t transposed = gemm->kc * wgi_fetched_pitch(gemm->type, rows) * width;
    gemm->fetched_at =
        packed_cols * wgi_round_up(wgi_packed_terms(gemm, gemm->kc) * width, WGI_ALIGNMENT);
    gemm->packed_a_at = gemm->fetched_at + (!fetches               ? 0
                                            : p->a.col_stride == 1 ? block_of_a
                                                                   : transposed);
    gemm->strip_at = gemm->packed_a_at + (gemm->packs_a ? block_of_a : 0);
    const size_t tallest = gemm->skips_zeros ? rows : gemm->strip_rows;
    gemm->worker_size =
        gemm->strip_at + wgi_round_up(tallest * row_bytes, WGI_ALIGNMENT) + WGI_ALIGNMENT;
}

/* With a natural axis, the size of the largest matrix decides if it can, since the products that
 * share it then agree. */
static size_t threads_with(wgi_cpu *cpu, const wgi_product *product, size_t batch, size_t cost) {
    const double rows = (double)wgi_max(product->rows, 8), cols = (double)wgi_max(product->cols, 8);
    double work = rows * cols * (double)(product->k + cost * PRODUCTS_PER_OP) / PRODUCTS_PER_GRAIN;
    if (natural_axis(product) != ANY_AXIS)
        work = fmax(work, (double)largest_matrix(product) * WGI_GRAIN / SHARE);
    return wgi_threads_for(cpu, (size_t)fmin((double)batch * work, 1e9));
}

size_t wgi_gemm_threads(wgi_cpu *cpu, const wgi_product *product, size_t batch) {
    return threads_with(cpu, product, batch, 0);
}

static wgi_gemm shared_out(wgi_cpu *cpu, wgi_gemm gemm, size_t threads, bool fetches) {
    const wgi_kernels *kernels = cpu->kernels[gemm.type];
    gemm.skips_zeros = cpu->skips_zeros && can_skip_zeros(&gemm, kernels);
    choose_parts(&gemm, kernels, cpu->tuning, threads);
    gemm.prefetches = prefetching_pays(&gemm, kernels, cpu->tuning);
    lay_out_scratch(&gemm, kernels, cpu->tuning, fetches);
    gemm.claims = threads > 1;
    gemm.workers = threads > 1 ? wgi_threads(cpu) : 1; /* any thread of the pool may take a part */
    return gemm;
}

wgi_gemm wgi_gemm_layout(wgi_cpu *cpu, wgt_type type, const wgi_product *product, size_t threads,
                         bool fetches) {
    wgi_gemm gemm = {.product = *product, .type = type, .mc = cpu->tuning->mc};
    gemm.product.clears_zeros = suits_sparse(product, cpu->kernels[type]);
    gemm.method = choose_method(cpu, &gemm, fetches);
    if (gemm.method == WGI_BY_DOTS) /* b is read where it lies, so small blocks of a cost nothing */
        gemm.mc = 2 * cpu->kernels[type]->mr;
    choose_terms(&gemm, cpu->kernels[type], cpu->tuning);
    choose_packing(&gemm, cpu->kernels[type], cpu->tuning, fetches);
    return shared_out(cpu, gemm, threads, fetches);
}

wgi_gemm wgi_gemm_with_epilogue(wgi_cpu *cpu, const wgi_gemm *gemm, size_t cost) {
    return shared_out(cpu, *gemm, threads_with(cpu, &gemm->product, 1, cost), false);
}

wgi_gemm wgi_gemm_of_rows(wgi_cpu *cpu, const wgi_gemm *gemm, size_t rows) {
    wgi_gemm some = *gemm;
    some.product.rows = rows;
    return shared_out(cpu, some, 1, false);
}

size_t wgi_gemm_scratch(const wgi_gemm *gemm) {
    size_t partials = gemm->slices > 1 ? gemm->slices * wgi_gemm_result_size(gemm) : 0;
    return gemm->workers * gemm->worker_size + partials;
}
