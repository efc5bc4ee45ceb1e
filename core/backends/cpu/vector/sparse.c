/* A matrix product that skips the zeros of a. After a relu, half of a layer's activations are
 * zeros, and so are half of its gradients.
 *
 * It takes one row of c at a time, and adds a row of b for each nonzero of a. That needs a load for
 * each multiply-add, so it works on a run of b's rows that fits the first-level cache. The terms
 * come in the microkernel's order, and a term of 0 changes no sum, so the bits are the same. */
#include "core/backends/cpu/vector/tile.h"

#ifdef v_nonzero_bits

#define VECTORS (SPARSE_PANELS * NR_VECTORS)
#define MOST_TERMS (VECTORS * sizeof(vec) > 256 ? 48 : 64) /* in a run: 24 or 16 KB of b */
#define MOST_RUNS ((KC + MOST_TERMS - 1) / MOST_TERMS)

typedef struct sparse_rows {
    size_t runs, terms; /* the last run may be shorter */
    uint64_t nonzeros[MOST_RUNS][WGI_MOST_SPARSE_ROWS];
    vec sums[WGI_MOST_SPARSE_ROWS][VECTORS]; /* between runs */
} sparse_rows;

/* ---- Looking at the factors ---- */

INLINE size_t count_bits(uint64_t set) { return (size_t)__builtin_popcountll(set); }

/* Bit i is set if a[i] is not zero, for up to 64 terms. */
INLINE uint64_t nonzeros_of(const real *a, size_t terms) {
    uint64_t found = 0;
    for (size_t at = 0; at < terms; at += LANES)
        found |= (uint64_t)v_nonzero_bits(v_load_any(a + at, lesser(LANES, terms - at))) << at;
    return found;
}

bool KERNEL(looks_sparse)(const wgi_product *product) {
    const size_t k = product->k, sampled = lesser(product->rows, 4), terms = lesser(k, 64);
    size_t count = 0;
    for (size_t row = 0; row < sampled; row++)
        count += count_bits(nonzeros_of(row_of_a(product, row), terms)) +
                 count_bits(nonzeros_of(row_of_a(product, row) + (k - terms) / 2, terms));
    return k >= WGI_LEAST_SPARSE_K && 100 * count <= 84 * 2 * sampled * terms;
}

/* Returns whether there are enough zeros to make up for the loads. */
static bool find_nonzeros(const wgi_product *product, sparse_rows *all) {
    size_t count = 0;
    for (size_t row = 0; row < product->rows; row++)
        for (size_t run = 0, first = 0; run < all->runs; run++, first += all->terms) {
            all->nonzeros[run][row] =
                nonzeros_of(row_of_a(product, row) + first, lesser(all->terms, product->k - first));
            count += count_bits(all->nonzeros[run][row]);
        }
    return 100 * count <= 62 * product->rows * product->k;
}

/* x times 0 is 0, unless x is an infinity or a NaN. */
bool KERNEL(has_finite_b)(const wgi_product *product) {
    vec faults[NR_VECTORS], any = V(0);
    UNROLLED for (size_t j = 0; j < NR_VECTORS; j++) { faults[j] = V(0); }
    for (size_t col = 0; col < product->cols; col += NR) {
        const real *b =
            (const real *)product->b.data + (ptrdiff_t)(col / NR) * product->b_panel_stride;
        const size_t last = lesser(NR, product->cols - col) - 1;
        for (size_t term = 0; term < product->k; term++, b += NR)
            UNROLLED for (size_t j = 0; j < NR_VECTORS; j++) {
                faults[j] = v_fma(v_load(b + lesser(j, last / LANES) * LANES), V(0), faults[j]);
            }
    }
    UNROLLED for (size_t j = 0; j < NR_VECTORS; j++) { any += faults[j]; }
    return !v_nonzero_bits(any);
}

/* ---- Multiplying ---- */

INLINE const real *vector_of(const real *b, ptrdiff_t panel_stride, size_t j) {
    return b + (ptrdiff_t)(j / NR_VECTORS) * panel_stride + j % NR_VECTORS * LANES;
}

/* Adds the row of b for the lowest term of the set. */
INLINE void add_row(vec sum[VECTORS], const real *a, const real *b, ptrdiff_t panel_stride,
                    uint64_t terms) {
    const size_t term = (size_t)__builtin_ctzll(terms);
    const real *row = b + term * NR;
    const vec factor = v_splat(a[term]);
    UNROLLED for (size_t j = 0; j < VECTORS; j++) {
        sum[j] = v_fma(factor, v_load(vector_of(row, panel_stride, j)), sum[j]);
    }
}

/* The loads set the pace here, so an idle prefetch would not be free. */
INLINE void add_rows(vec sum[VECTORS], const real *a, const real *b, ptrdiff_t panel_stride,
                     uint64_t terms, wgi_prefetcher *ahead) {
    while (terms && (ahead->iterations || ahead->area != ahead->end))
        for (wgi_prefetch_span span = wgi_next_prefetch_span(ahead, count_bits(terms));
             span.iterations; terms &= terms - 1) {
            add_row(sum, a, b, panel_stride, terms);
            wgi_prefetch_next(&span, 0);
        }
    for (; terms; terms &= terms - 1)
        add_row(sum, a, b, panel_stride, terms);
}

INLINE void finish_row(const wgi_product *product, const vec sum[VECTORS], size_t row, size_t col) {
    const form is = {SPARSE_PANELS, NR_VECTORS, .is_one_row = true};
    const size_t last_lanes = lesser(LANES, product->cols - col - (VECTORS - 1) * LANES);
    accumulators panels;
    EACH_SUM(i, j, is) { panels[i][j] = sum[i * NR_VECTORS + j]; }
    finish_tile(panels, product, &(tile){.last_lanes = last_lanes, row, col}, is);
}

static void multiply_run(const wgi_product *product, sparse_rows *all, size_t run, size_t col) {
    const ptrdiff_t panel_stride = product->b_panel_stride;
    const size_t first = run * all->terms;
    const real *b =
        (const real *)product->b.data + (ptrdiff_t)(col / NR) * panel_stride + first * NR;
    for (size_t row = 0; row < product->rows; row++) {
        vec sum[VECTORS];
        UNROLLED for (size_t j = 0; j < VECTORS; j++) { sum[j] = run ? all->sums[row][j] : V(0); }
        add_rows(sum, row_of_a(product, row) + first, b, panel_stride, all->nonzeros[run][row],
                 product->ahead);
        if (run + 1 == all->runs) {
            finish_row(product, sum, row, col);
            continue;
        }
        UNROLLED for (size_t j = 0; j < VECTORS; j++) { all->sums[row][j] = sum[j]; }
    }
}

/* The columns from `col` on, by the microkernel. */
static void multiply_rest(wgi_product rest, size_t col) {
    wgi_short_epilogue then = rest.then ? *rest.then : (wgi_short_epilogue){0};
    wgi_matrix *moved[] = {&rest.c, &rest.claimed, &then.addend, &then.gate};
    for (size_t i = 0; i < sizeof moved / sizeof(wgi_matrix *); i++)
        moved[i]->data = moved[i]->data ? (real *)moved[i]->data + col : NULL;
    rest.b.data = (real *)rest.b.data + (ptrdiff_t)(col / NR) * rest.b_panel_stride;
    rest.cols -= col, rest.then = rest.then ? &then : NULL;
    KERNEL(microkernel)(&rest);
}

void KERNEL(sparse)(const wgi_product *product) {
    sparse_rows all;
    all.runs = (product->k + MOST_TERMS - 1) / MOST_TERMS;
    all.terms = (product->k + all.runs - 1) / all.runs;
    size_t col = 0;
    if (find_nonzeros(product, &all))
        for (; col + (VECTORS - 1) * LANES < product->cols; col += VECTORS * LANES)
            for (size_t run = 0; run < all.runs; run++)
                multiply_run(product, &all, run, col);
    if (col < product->cols)
        multiply_rest(*product, col);
}

#endif
