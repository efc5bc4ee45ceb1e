/* The transforms of winograd.h, with channels or filters along the lanes.
 *
 * They evaluate and interpolate polynomials at the points 0, a, -a, b, -b and infinity. The
 * textbook's a = 1 and b = 2 give several times the rounding error of the two below. */
#include "core/backends/cpu/vector/winograd.h"

#include "core/backends/cpu/vector/bfloat16.h"

#if WGI_BITS == 32

#define A 0.625
#define B 1.5

/* The Lagrange denominators at 0, at a or -a, and at b or -b. */
#define AT_0 (1 / (A * A * B * B))
#define AT_A (1 / (2 * A * A * (A * A - B * B)))
#define AT_B (1 / (2 * B * B * (B * B - A * A)))

/* ---- In one dimension ---- */

typedef void transform(const vec *x, vec *y);

INLINE vec plus(vec sum, double factor, vec x) { return v_fma(V(factor), x, sum); }

/* y = B^T x, from 6 to 6 */
INLINE void b_transposed(const vec *x, vec *y) {
    const vec even_a = plus(x[4], -B * B, x[2]), odd_a = plus(x[3], -B * B, x[1]);
    const vec even_b = plus(x[4], -A * A, x[2]), odd_b = plus(x[3], -A * A, x[1]);
    y[0] = plus(plus(x[4], -A * A - B * B, x[2]), A * A * B * B, x[0]);
    y[1] = plus(even_a, A, odd_a), y[2] = plus(even_a, -A, odd_a);
    y[3] = plus(even_b, B, odd_b), y[4] = plus(even_b, -B, odd_b);
    y[5] = plus(plus(x[5], -A * A - B * B, x[3]), A * A * B * B, x[1]);
}

/* y = A x, from 4 to 6 */
INLINE void a_plain(const vec *x, vec *y) {
    const vec even_a = plus(x[0], A * A, x[2]), odd_a = plus(x[1], A * A, x[3]);
    const vec even_b = plus(x[0], B * B, x[2]), odd_b = plus(x[1], B * B, x[3]);
    y[0] = x[0], y[5] = x[3];
    y[1] = plus(even_a, A, odd_a), y[2] = plus(even_a, -A, odd_a);
    y[3] = plus(even_b, B, odd_b), y[4] = plus(even_b, -B, odd_b);
}

/* y = A^T x, from 6 to 4 */
INLINE void a_transposed(const vec *x, vec *y) {
    const vec sum_a = x[1] + x[2], gap_a = x[1] - x[2], sum_b = x[3] + x[4], gap_b = x[3] - x[4];
    y[0] = x[0] + sum_a + sum_b;
    y[1] = plus(V(A) * gap_a, B, gap_b);
    y[2] = plus(V(A * A) * sum_a, B * B, sum_b);
    y[3] = plus(plus(x[5], A * A * A, gap_a), B * B * B, gap_b);
}

/* y = G x, from 3 to 6 */
INLINE void g_plain(const vec *x, vec *y) {
    const vec even_a = plus(V(AT_A) * x[0], AT_A * A * A, x[2]);
    const vec even_b = plus(V(AT_B) * x[0], AT_B * B * B, x[2]);
    y[0] = V(AT_0) * x[0], y[5] = x[2];
    y[1] = plus(even_a, AT_A * A, x[1]), y[2] = plus(even_a, -AT_A * A, x[1]);
    y[3] = plus(even_b, AT_B * B, x[1]), y[4] = plus(even_b, -AT_B * B, x[1]);
}

/* y = G^T x, from 6 to 3 */
INLINE void g_transposed(const vec *x, vec *y) {
    const vec sum_a = x[1] + x[2], gap_a = x[1] - x[2], sum_b = x[3] + x[4], gap_b = x[3] - x[4];
    y[0] = plus(plus(V(AT_0) * x[0], AT_A, sum_a), AT_B, sum_b);
    y[1] = plus(V(AT_A * A) * gap_a, AT_B * B, gap_b);
    y[2] = plus(plus(x[5], AT_A * A * A, sum_a), AT_B * B * B, sum_b);
}

/* ---- In two ---- */

/* A square of vectors among the pixels or the taps: element (i, j) is at data[at + i * down + j *
 * across]. Bit i of `rows` and bit j of `cols` say whether it exists. */
typedef struct square {
    real *data;
    ptrdiff_t at, down, across;
    unsigned rows, cols;
    bool rounds, adds;
} square;

INLINE bool exists(const square *of, size_t i, size_t j) {
    return __builtin_expect(of->rows >> i & of->cols >> j & 1, true);
}

INLINE real *address_of(const square *of, size_t i, size_t j) {
    return of->data + (of->at + (ptrdiff_t)i * of->down + (ptrdiff_t)j * of->across);
}

/* Transforms a square with this side into the planes. */
INLINE void to_planes(transform *f, size_t side, const square *from, size_t lanes, real *to,
                      size_t plane) {
    vec half[6][6], x[6], y[6];
    ROLLED for (size_t j = 0; j < side; j++) {
        UNROLLED for (size_t i = 0; i < side; i++) {
            x[i] = exists(from, i, j) ? v_load_any(address_of(from, i, j), lanes) : V(0);
        }
        if (from->rounds)
            UNROLLED for (size_t i = 0; i < side; i++) { x[i] = v_round_to_bfloat16(x[i]); }
        f(x, y);
        UNROLLED for (size_t i = 0; i < 6; i++) { half[i][j] = y[i]; }
    }
    ROLLED for (size_t i = 0; i < 6; i++) {
        f(half[i], y);
        UNROLLED for (size_t j = 0; j < 6; j++, to += plane) { v_store(to, y[j]); }
    }
}

/* The other way. Returns 0 in each lane whose results are all finite, and NaN in the others. Adding
 * 0 turns -0 into +0, which a direct sum would give. */
INLINE vec from_planes(transform *f, size_t side, const real *from, size_t plane, const square *to,
                       size_t lanes) {
    vec half[4][6], x[6], y[4], faults = V(0);
    ROLLED for (size_t i = 0; i < 6; i++) {
        UNROLLED for (size_t j = 0; j < 6; j++, from += plane) { x[j] = v_load_any(from, lanes); }
        f(x, y);
        UNROLLED for (size_t j = 0; j < side; j++) { half[j][i] = y[j]; }
    }
    ROLLED for (size_t j = 0; j < side; j++) {
        f(half[j], y);
        vec fault = V(0);
        UNROLLED for (size_t i = 0; i < side; i++) {
            if (!exists(to, i, j))
                continue;
            real *at = address_of(to, i, j);
            v_store_any(at, y[i] + (to->adds ? v_load_any(at, lanes) : V(0)), lanes);
            fault = v_fma(y[i], V(0), fault);
        }
        faults += fault;
    }
    return faults;
}

/* ---- Over a region ---- */

/* The bits of those of 6 positions, from `first` on, that lie in [0, size). */
INLINE unsigned inside(int64_t first, int64_t size) {
    unsigned found = 0;
    for (unsigned i = 0; i < 6; i++)
        found |= (unsigned)(first + i >= 0 && first + i < size) << i;
    return found;
}

INLINE square tile_of(const wgi_tiled_images *x, size_t tile, size_t channel) {
    const size_t line = tile / x->across;
    const int64_t image = (int64_t)(line / x->down), channels = (int64_t)x->channels;
    const int64_t top = (int64_t)(line % x->down) * WGI_TILE_SIDE - x->top;
    const int64_t left = (int64_t)(tile % x->across) * WGI_TILE_SIDE - x->left;
    return (square){x->data,
                    ((image * x->height + top) * x->width + left) * channels + (int64_t)channel,
                    x->width * channels,
                    channels,
                    inside(top, x->height),
                    inside(left, x->width),
                    x->rounds,
                    false};
}

INLINE square taps_of(const wgi_taps *w, size_t channel, size_t filter) {
    const ptrdiff_t tap = (ptrdiff_t)(w->channels * w->filters);
    return (square){
        w->data, (ptrdiff_t)(channel * w->filters + filter), 3 * tap, tap, 7, 7, w->rounds,
        w->adds};
}

INLINE void row_to_planes(transform *f, size_t side, square from, const wgi_planes *to,
                          size_t row) {
    real *at = to->data + row * to->pitch;
    const size_t cols = to->region.cols, plane = to->plane;
    for (size_t col = 0; col < cols; col += LANES, from.at += (ptrdiff_t)LANES)
        to_planes(f, side, &from, lesser(LANES, cols - col), at + col, plane);
}

INLINE vec row_from_planes(transform *f, size_t side, const wgi_planes *from, size_t row,
                           square to) {
    const real *at = from->data + row * from->pitch;
    const size_t cols = from->region.cols, plane = from->plane;
    vec faults = V(0);
    for (size_t col = 0; col < cols; col += LANES, to.at += (ptrdiff_t)LANES)
        faults += from_planes(f, side, at + col, plane, &to, lesser(LANES, cols - col));
    return faults;
}

static void from_inputs(const wgi_planes *to, const wgi_tiled_images *d) {
    for (size_t row = 0; row < to->region.rows; row++)
        row_to_planes(b_transposed, 6, tile_of(d, to->region.row + row, to->region.col), to, row);
}

static void from_upstreams(const wgi_planes *to, const wgi_tiled_images *g) {
    for (size_t row = 0; row < to->region.rows; row++)
        row_to_planes(a_plain, 4, tile_of(g, to->region.row + row, to->region.col), to, row);
}

static void from_filters(const wgi_planes *to, const wgi_taps *w) {
    for (size_t row = 0; row < to->region.rows; row++)
        row_to_planes(g_plain, 3, taps_of(w, to->region.row + row, to->region.col), to, row);
}

static bool to_outputs(const wgi_planes *m, const wgi_tiled_images *y) {
    vec faults = V(0);
    for (size_t row = 0; row < m->region.rows; row++)
        faults += row_from_planes(a_transposed, 4, m, row,
                                  tile_of(y, m->region.row + row, m->region.col));
    return v_first(v_sum_lanes(faults)) == 0;
}

static bool to_filters(const wgi_planes *m, const wgi_taps *w) {
    vec faults = V(0);
    for (size_t row = 0; row < m->region.rows; row++)
        faults += row_from_planes(g_transposed, 3, m, row,
                                  taps_of(w, m->region.row + row, m->region.col));
    return v_first(v_sum_lanes(faults)) == 0;
}

const wgi_winograd KERNEL(winograd) = {from_inputs, from_upstreams, from_filters, to_outputs,
                                       to_filters};

#endif
