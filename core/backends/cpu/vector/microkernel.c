/* The microkernel: a matrix product as a sum of outer products. An MR x NR tile of c stays in
 * registers, and each of the K iterations adds a column of a times a row of b. */
#include "core/backends/cpu/vector/tile.h"

INLINE vec multiply_add(vec a, vec b, vec c, bool pairs) {
#ifdef HAS_PAIRS
    if (pairs)
        return v_fma_pairs(a, b, c);
#endif
    return (void)pairs, v_accumulate(a, b, c);
}

INLINE void add_outer_product(accumulators sum, const tile *at, const ptrdiff_t a_rows[NARROW_MR],
                              form is) {
    vec b[NR_VECTORS];
    UNROLLED for (size_t j = 0; j < is.vectors; j++) {
        const bool whole = !CHEAP_PARTS || is.is_whole || j + 1 < is.vectors;
        b[j] = whole ? v_load(at->b + j * LANES) : v_load_part(at->b + j * LANES, at->last_lanes);
    }
    UNROLLED for (size_t i = 0; i < is.rows; i++) {
        const vec a = v_splat(at->a[i ? a_rows[i] : 0]);
        UNROLLED for (size_t j = 0; j < is.vectors; j++) {
            sum[i][j] = multiply_add(a, b[j], sum[i][j], is.pairs);
        }
    }
}

INLINE void multiply_tile(const wgi_product *product, tile at, form is) {
    const ptrdiff_t a_col = product->a.col_stride, b_row = product->b.row_stride;
    /* NOLINTNEXTLINE(bugprone-branch-clone): K_UNROLL is 1 for some sets */
    const size_t unroll = is.rows == MR && is.vectors == NR_VECTORS ? K_UNROLL : 1;
    ptrdiff_t a_rows[NARROW_MR];
    UNROLLED for (size_t i = 1; i < is.rows; i++) {
        a_rows[i] = at.a_rows[i];
        OPAQUE(a_rows[i]);
    }
    accumulators sum;
    EACH_SUM(i, j, is) { sum[i][j] = V(0); }
    for (size_t left = product->k / unroll; left;) {
        wgi_prefetch_span span = wgi_next_prefetch_span(product->ahead, left);
        left -= span.iterations;
        do {
            UNROLLED for (size_t term = 0; term < unroll; term++, at.a += a_col, at.b += b_row) {
                OPAQUE(at.a);
                OPAQUE(at.b);
                add_outer_product(sum, &at, a_rows, is);
            }
            wgi_prefetch_next(&span, is.rows <= WGI_FEW_ROWS ? is.vectors * sizeof(vec) : 0);
        } while (span.iterations);
    }
    ROLLED for (size_t left = product->k % unroll; left; left--, at.a += a_col, at.b += b_row) {
        add_outer_product(sum, &at, a_rows, is);
    }
    finish_tile(sum, product, &at, is);
}

#ifdef WGI_EXPORTED
/* Exported code is kept short: only whole tiles have loops of their own. */
static void run_tile(const wgi_product *product, const tile *at, form is) {
    if (is.rows == MR && is.vectors == NR_VECTORS)
        multiply_tile(product, *at, (form){MR, NR_VECTORS, .pairs = false});
    else if (is.rows == MR && is.vectors == 1)
        multiply_tile(product, *at, (form){MR, 1, .pairs = false});
    else
        multiply_tile(product, *at, is);
}
#else
/* One function for each form, in a table. */
#define DEFINE(rows, vectors, pairs)                                                               \
    static void tile_##rows##x##vectors##_##pairs(const wgi_product *product, const tile *at) {    \
        multiply_tile(product, *at, (form){rows, vectors, pairs, false, false});                   \
    }
#define INDEX(rows, vectors, pairs) (((size_t)(pairs)*NR_VECTORS + (vectors)-1) * MR + (rows)-1)
#define NAME(rows, vectors, pairs)                                                                 \
    [INDEX(rows, vectors, pairs)] = tile_##rows##x##vectors##_##pairs,
/* clang-format off */
#define ROWS_3(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__)
#define ROWS_6(X, ...) ROWS_3(X, __VA_ARGS__) X(4, __VA_ARGS__) X(5, __VA_ARGS__) X(6, __VA_ARGS__)
#define ROWS_8(X, ...) ROWS_6(X, __VA_ARGS__) X(7, __VA_ARGS__) X(8, __VA_ARGS__)
#define ROWS_OF_PAIRS(X, ...) ROWS_3(X, __VA_ARGS__) X(6, __VA_ARGS__)
#define VECTORS_2(X, each_row, pairs) each_row(X, 1, pairs) each_row(X, 2, pairs)
#define VECTORS_3(X, each_row, pairs) VECTORS_2(X, each_row, pairs) each_row(X, 3, pairs)
#define VECTORS_4(X, each_row, pairs) VECTORS_3(X, each_row, pairs) each_row(X, 4, pairs)
#define TILES(X, rows, vectors, pairs) VECTORS_##vectors(X, ROWS_##rows, pairs)
#define TILES_OF(...) TILES(__VA_ARGS__)
#ifdef HAS_PAIRS
_Static_assert(MR == 6, "ROWS_OF_PAIRS must list each height that tile_height gives");
#define EACH_TILE(X) TILES_OF(X, MR, NR_VECTORS, 0) TILES_OF(X, OF_PAIRS, NR_VECTORS, 1)
#else
#define EACH_TILE(X) TILES_OF(X, MR, NR_VECTORS, 0)
#endif
/* clang-format on */

EACH_TILE(DEFINE)
static void (*const tiles[])(const wgi_product *product, const tile *at) = {EACH_TILE(NAME)};

#if NARROW_MR > MR
DEFINE(NARROW_MR, 1, 0)
DEFINE(NARROW_MR, 2, 0)
#endif

/* On Intel's cores a masked load competes with the multiply-adds, so the usual tile has none. */
__attribute__((noinline, unused)) static void whole_tile(const wgi_product *product,
                                                         const tile *at) {
    multiply_tile(product, *at, (form){MR, NR_VECTORS, .is_whole = true});
}

INLINE void run_tile(const wgi_product *product, const tile *at, form is) {
    if (CHEAP_PARTS && !is.pairs && is.rows == MR && is.vectors == NR_VECTORS &&
        at->last_lanes == LANES) {
        whole_tile(product, at);
        return;
    }
#if NARROW_MR > MR
    if (is.rows == NARROW_MR) {
        (is.vectors == 1 ? tile_NARROW_MRx1_0 : tile_NARROW_MRx2_0)(product, at);
        return;
    }
#endif
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): tile_height avoids the table's gaps */
    tiles[INDEX(is.rows, is.vectors, is.pairs)](product, at);
}
#endif

/* A tile of only a few rows has too few sums to hide the latency of a multiply-add, so the last two
 * share their rows. To save code, pairs have no tiles of 4 or 5 rows: those become 3 + 1 and
 * 3 + 2. */
INLINE size_t tile_height(const wgi_product *product, size_t left, bool pairs) {
    if (pairs)
        return left >= MR ? MR : lesser(left, 3);
    if (product->cols <= 2 * LANES && (left == NARROW_MR || left >= NARROW_MR + MR / 2))
        return NARROW_MR;
    return left > MR && left < MR + MR / 2 ? left / 2 : lesser(MR, left);
}

/* Multiplies the tile that starts at this row and column, and returns its height. With picks, it
 * first fills in `a_rows`, which is otherwise the same for all tiles. */
INLINE size_t multiply_at(const wgi_product *product, size_t row, size_t col, ptrdiff_t *a_rows,
                          bool pairs) {
    const size_t rows = tile_height(product, product->rows - row, pairs);
    const size_t last = lesser(NR, product->cols - col) - 1;
    const tile at = {row_of_a(product, row),
                     (const real *)product->b.data +
                         (ptrdiff_t)(col / NR) * product->b_panel_stride,
                     last % LANES + 1,
                     row,
                     col,
                     a_rows};
    const form is = {rows, last / LANES + 1, pairs, false, false};
    for (size_t i = 1; product->a_picks && i < rows; i++) {
        a_rows[i] = row_of_a(product, row + i) - at.a;
    }
    if (product->claimed.data)
        claim_tile(under_tile(&product->claimed, &at, is), is);
    run_tile(product, &at, is);
    return rows;
}

/* Where a panel of b fits the first-level cache, it stays there while the rows of a pass by.
 * Otherwise the panels pass by each few rows. */
INLINE void multiply_tiles(const wgi_product *product, bool pairs) {
    ptrdiff_t a_rows[NARROW_MR];
    UNROLLED for (size_t i = 0; i < NARROW_MR; i++) {
        a_rows[i] = (ptrdiff_t)i * product->a.row_stride;
    }
    if (KEEPS_PANEL) {
        for (size_t col = 0; col < product->cols; col += NR)
            for (size_t row = 0; row < product->rows;)
                row += multiply_at(product, row, col, a_rows, pairs);
        return;
    }
    for (size_t row = 0, rows = 0; product->cols && row < product->rows; row += rows)
        for (size_t col = 0; col < product->cols; col += NR)
            rows = multiply_at(product, row, col, a_rows, pairs);
}

void KERNEL(microkernel)(const wgi_product *product) { multiply_tiles(product, false); }

#ifdef HAS_PAIRS
void KERNEL(pairs_microkernel)(const wgi_product *product) { multiply_tiles(product, true); }
#endif
