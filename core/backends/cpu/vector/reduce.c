/* Sums, sums of squares, maxima and minima along one axis. */
#include "core/backends/cpu/vector/builds.h"

/* Pairwise summation: a longer run is split in halves, so the rounding error grows only with the
 * logarithm of the length. */
#define LONGEST_RUN 128

/* For a function with a large array, which would otherwise enlarge each frame of a recursion. */
#ifdef __GNUC__
#define NOT_INLINED static __attribute__((noinline))
#else
#define NOT_INLINED static
#endif

/* A sum starts at -0, so that it is -0 if all its terms are: a gradient stays absent. */
INLINE real identity(wgi_reduce_kind kind) {
    return kind == WGI_MAX ? -INFINITY : kind == WGI_MIN ? INFINITY : (real)-0.0;
}

INLINE vec merge(wgi_reduce_kind kind, vec a, vec b) {
    return kind == WGI_MAX ? v_max(a, b) : kind == WGI_MIN ? v_min(a, b) : a + b;
}

INLINE vec take(wgi_reduce_kind kind, vec so_far, vec x) {
    return kind == WGI_SQUARES || kind == WGI_NORM ? v_fma(x, x, so_far) : merge(kind, so_far, x);
}

/* `count` vectors that lie `stride` apart, from element `at` of x on, of which `lanes` lanes are
 * read. With `fetch`, x is not an array: see wgi_reduce_job. */
typedef struct run {
    const void *x;
    size_t at, count, stride, lanes;
    void (*fetch)(const void *x, size_t first, size_t count, void *to);
} run;

INLINE vec load_term(const run *of, size_t i) {
    return v_load_some((const real *)of->x + of->at + i * of->stride, of->lanes);
}

/* The address of `count` neighbouring elements, which are fetched into `room` if need be. */
INLINE const real *elements_at(const wgi_reduce_job *reduce, const void *x, size_t at, size_t count,
                               real *room) {
    if (!reduce->fetch)
        return (const real *)x + at;
    reduce->fetch(x, at, count, room);
    return room;
}

INLINE vec reduce_short(wgi_reduce_kind kind, const run *of) {
    vec start = v_splat(identity(kind)), part[4] = {start, start, start, start};
    size_t i = 0;
    for (; i + 4 <= of->count; i += 4)
        UNROLLED for (size_t j = 0; j < 4; j++) {
            part[j] = take(kind, part[j], load_term(of, i + j));
        }
    for (; i < of->count; i++)
        part[0] = take(kind, part[0], load_term(of, i));
    return merge(kind, merge(kind, part[0], part[1]), merge(kind, part[2], part[3]));
}

static vec reduce_long(wgi_reduce_kind kind, const run *of);

/* Copies a short run, and reduces the copy. The terms meet in the same order as those of a dense
 * tensor, so the result has the same bits. */
/* NOLINTNEXTLINE(misc-no-recursion): the copy is not fetched again */
NOT_INLINED vec reduce_fetched(wgi_reduce_kind kind, const run *of) {
    real copy[LONGEST_RUN * LANES];
    if (of->stride == of->lanes)
        of->fetch(of->x, of->at, of->count * of->lanes, copy);
    else
        for (size_t i = 0; i < of->count; i++)
            of->fetch(of->x, of->at + i * of->stride, of->lanes, copy + i * of->lanes);
    return reduce_long(kind, &(run){copy, 0, of->count, of->lanes, of->lanes, NULL});
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the count */
static vec reduce_long(wgi_reduce_kind kind, const run *of) {
    if (of->count > LONGEST_RUN) {
        run low = *of, high = *of;
        low.count = of->count / 2;
        high.at += low.count * of->stride, high.count -= low.count;
        /* As an argument it might be read second, and a CPU prefetches poorly backward. */
        const vec first_half = reduce_long(kind, &low);
        return merge(kind, first_half, reduce_long(kind, &high));
    }
    if (of->fetch)
        return reduce_fetched(kind, of);
    switch (kind) {
    case WGI_SUM:
        return reduce_short(WGI_SUM, of);
    case WGI_MAX:
        return reduce_short(WGI_MAX, of);
    case WGI_MIN:
        return reduce_short(WGI_MIN, of);
    default:
        return reduce_short(WGI_SQUARES, of);
    }
}

static vec reduce_row(const wgi_reduce_job *reduce, const void *x, size_t at) {
    const wgi_reduce_kind kind = reduce->kind;
    const size_t length = reduce->length, rest = length % LANES;
    real room[LANES];
    const run whole = {x, at, length / LANES, LANES, LANES, reduce->fetch};
    vec all = kind == WGI_SUM && !whole.fetch && whole.count <= LONGEST_RUN
                  ? reduce_short(WGI_SUM, &whole)
                  : reduce_long(kind, &whole);
    if (rest)
        all = take(kind, all,
                   v_load_padded(elements_at(reduce, x, at + length - rest, rest, room), rest,
                                 identity(kind)));
    if (kind == WGI_MAX || kind == WGI_MIN)
        return kind == WGI_MAX ? v_max_lanes(all) : -v_max_lanes(-all);
    return v_sum_lanes(all);
}

/* The sums of LANES rows of less than four vectors. To add up the lanes of each would take most of
 * the time, so each zip serves two rows. The terms meet in the same order as in reduce_row. */
INLINE vec sum_short_rows(const real *x, size_t length) {
    vec sums[LANES + 1];
    UNROLLED for (size_t row = 0; row < LANES; row++) { sums[row] = V(-0.0); }
    size_t at = 0;
    ROLLED for (; at + LANES <= length; at += LANES) {
        UNROLLED for (size_t row = 0; row < LANES; row++) {
            sums[row] += v_load(x + row * length + at);
        }
    }
    if (at < length) {
        UNROLLED for (size_t row = 0; row < LANES; row++) {
            sums[row] += v_load_padded(x + row * length + at, length - at, (real)-0.0);
        }
    }
    UNROLLED for (size_t half = LANES / 2; half; half /= 2) {
        UNROLLED for (size_t row = 0; row < half; row++) {
            const vec a = sums[row], b = sums[row + half];
            sums[row] = v_zip_low(a, b) + v_zip_high(a, b);
        }
    }
    return sums[0];
}

/* The totals of several rows, one in each lane. */
INLINE vec reduce_rows(const wgi_reduce_job *reduce, const void *x, size_t at, size_t rows) {
    if (LANES > 1 && rows == LANES && reduce->length < 4 * LANES && reduce->kind == WGI_SUM &&
        !reduce->fetch)
        return sum_short_rows((const real *)x + at, reduce->length);
    real totals[LANES] = {0};
    ROLLED for (size_t row = 0; row < rows; row++) {
        totals[row] = v_first(reduce_row(reduce, x, at + row * reduce->length));
    }
    return v_load(totals);
}

/* Computes one result again, after its total overflowed or underflowed. The terms are scaled so
 * that the largest is about 1, and added by Kahan summation. */
static real rescue(const wgi_reduce_job *reduce, const void *x, size_t at) {
    real room = 0;
    double largest = 0, total = 0, lost = 0;
    for (size_t i = 0; i < reduce->length && !isnan(largest); i++) {
        double size = fabs((double)*elements_at(reduce, x, at + i * reduce->inner, 1, &room));
        largest = size <= largest ? largest : size;
    }
    if (!(largest > 0)) /* rows of zeros are common, and need no rescue */
        return (real)(largest / reduce->divisor);
    int exponent = 0;
    frexp(isfinite(largest) ? largest : DBL_MAX, &exponent);
    for (size_t i = 0; i < reduce->length; i++) {
        double term = ldexp(*elements_at(reduce, x, at + i * reduce->inner, 1, &room), -exponent);
        term = (reduce->kind == WGI_SUM ? term : term * term) - lost;
        double next = total + term;
        lost = isfinite(next) ? next - total - term : 0;
        total = next;
    }
    if (reduce->kind == WGI_NORM)
        return (real)ldexp(sqrt(total), exponent);
    return (real)ldexp(total / reduce->divisor, reduce->kind == WGI_SUM ? exponent : 2 * exponent);
}

/* Turns the totals of `lanes` neighbouring columns or rows into results: takes the root or divides,
 * and calls `rescue` for any total that is out of range. */
static void finish(const wgi_reduce_job *reduce, vec totals, const void *x, size_t at, real *out,
                   size_t lanes) {
    real least =
        reduce->kind == WGI_SUM ? 0 : BY_TYPE(FLT_MIN / FLT_EPSILON, DBL_MIN / DBL_EPSILON);
    totals = reduce->length ? totals : V(0);
    vec size = v_abs(totals), results = totals;
    if (reduce->kind == WGI_NORM)
        results = v_sqrt(totals);
    else if (reduce->divisor != 1)
        results = totals / V(reduce->divisor);
    v_store_some(out, results, lanes);
    vec doubtful = v_select((size >= v_splat(least)) & (size < V(INFINITY)), V(0), V(1));
    if (!v_any_nonzero(doubtful))
        return;
    real doubts[LANES];
    v_store(doubts, doubtful);
    for (size_t lane = 0; lane < lanes; lane++)
        if (doubts[lane] != 0)
            out[lane] = rescue(reduce, x, at + lane * (reduce->inner == 1 ? reduce->length : 1));
}

void KERNEL(reduce)(const wgi_reduce_job *reduce, const void *x, void *out, size_t first,
                    size_t end) {
    size_t outer = first ? first / reduce->inner : 0, col = first - outer * reduce->inner;
    const bool by_rows = reduce->inner == 1;
    for (size_t at = first; at < end;) {
        const size_t lanes = lesser(LANES, lesser(by_rows ? LANES : reduce->inner - col, end - at));
        const size_t start = outer * reduce->length * reduce->inner + col;
        vec totals = by_rows
                         ? reduce_rows(reduce, x, start, lanes)
                         : reduce_long(reduce->kind, &(run){x, start, reduce->length, reduce->inner,
                                                            lanes, reduce->fetch});
        if (reduce->kind == WGI_MAX || reduce->kind == WGI_MIN)
            v_store_part((real *)out + at, totals, lanes);
        else
            finish(reduce, totals, x, start, (real *)out + at, lanes);
        at += lanes;
        col += lanes;
        if (col >= reduce->inner)
            outer += by_rows ? lanes : 1, col = 0;
    }
}
