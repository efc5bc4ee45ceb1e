/* Softmax, log_softmax, logsumexp and cross-entropy. With `top` the largest element of a row, the
 * sum of exp(x - top) is written 1 + rest. Keeping `rest` apart from the 1 keeps the tiny loss and
 * gradient of a confident prediction accurate. */
#include "core/backends/cpu/vector/builds.h"
#include "core/backends/cpu/vector/simd_math.h"

/* What is normalized at once: one row, LANES elements at a time; or with `across`, several short
 * rows, transposed so that each has a lane. */
typedef struct line {
    const real *x;
    real *out;
    size_t length;
    bool across;
} line;

typedef struct summary {
    vec top, rest, log_sum;
} summary;

INLINE vec load(const line *of, const real *from, size_t at) {
    size_t left = of->length - at;
    return left >= LANES ? v_load(from + at) : v_load_padded(from + at, left, -INFINITY);
}

INLINE void store(const line *of, size_t at, vec a) {
    v_store_some(of->out + at, a, lesser(LANES, of->length - at));
}

/* x - top, without the NaN of inf - inf: +inf minus itself is 0, and -inf always stays -inf. */
INLINE vec shifted(vec x, vec top) {
    return v_select(x == top, v_select(x == V(-INFINITY), x, V(0)), x - top);
}

INLINE vec find_top(const line *of) {
    vec top = V(-INFINITY);
    for (size_t at = 0; at < of->length; at += LANES)
        top = v_max(top, load(of, of->x, at));
    return of->across ? top : v_max_lanes(top);
}

/* The sum of exp(x - top), minus 1, by Kahan summation. The elements equal to `top` are counted
 * apart, as `ties`. With `keep`, the exponentials are left in the output. */
INLINE vec find_rest(const line *of, vec top, bool keep) {
    vec ties = V(0), others = V(0), lost = V(0);
    for (size_t at = 0; at < of->length; at += LANES) {
        vec gap = shifted(load(of, of->x, at), top), power = v_exp(gap);
        vec term = v_select(gap == V(0), V(0), power) - lost, next = others + term;
        lost = next - others - term;
        others = next;
        ties += v_select(gap == V(0), V(1), V(0));
        if (keep)
            store(of, at, power);
    }
    if (!of->across)
        ties = v_sum_lanes(ties), others = v_sum_lanes(others);
    return others + v_select(ties > V(0), ties - V(1), V(0));
}

static void normalize(const wgi_softmax *job, const line *of, summary *found) {
    const wgi_softmax_kind kind = job->kind;
    bool probabilities = kind == WGI_SOFTMAX || kind == WGI_ENTROPY_SLOPE;
    vec top = find_top(of), rest = find_rest(of, top, probabilities);
    vec log_sum = probabilities && !job->entropies ? V(0) : v_log1p(rest);
    for (size_t at = 0; kind < WGI_ENTROPY && at < of->length; at += LANES)
        store(of, at,
              probabilities ? load(of, of->out, at) / (V(1) + rest)
                            : shifted(load(of, of->x, at), top) - log_sum);
    *found = (summary){top, rest, log_sum};
}

/* -log softmax at a label that has this score. */
INLINE vec entropy(vec score, const summary *found) {
    return found->log_sum - shifted(score, found->top);
}

/* probability - 1, which would cancel at the largest score. There the probability is 1 / (1 +
 * rest), so the difference is -rest * probability. */
INLINE vec less_one(vec probability, vec score, const summary *found) {
    return v_select(shifted(score, found->top) == V(0), -found->rest * probability,
                    probability - V(1));
}

static bool is_labeled(const wgi_softmax *job) {
    return job->kind == WGI_ENTROPY || job->kind == WGI_ENTROPY_SLOPE;
}

static bool is_ignored(const wgi_softmax *job, size_t row) {
    return job->ignored && job->labels[row] == *job->ignored;
}

#ifndef ONE_LANE
/* The labels of several rows, with -1 for one that is ignored. */
INLINE vec load_labels(const wgi_softmax *job, size_t first, size_t rows) {
    real labels[LANES] = {0};
    for (size_t row = 0; row < rows; row++)
        labels[row] = is_ignored(job, first + row) ? -1 : (real)job->labels[first + row];
    return v_load(labels);
}

/* Returns the entropies, or turns the probabilities into their slopes. */
INLINE vec apply_labels(const wgi_softmax *job, const line *of, vec labels, const summary *found) {
    vec score = V(0), candidate = V(-1);
    for (size_t at = 0; at < of->length; at += LANES) {
        const vec x = v_load(of->x + at);
        candidate += V(1);
        score = v_select(labels == candidate, x, score);
        if (job->kind == WGI_ENTROPY)
            continue;
        const vec probability = v_load(of->out + at);
        const vec slope =
            v_select(labels == candidate, less_one(probability, x, found), probability);
        v_store(of->out + at, v_select(labels < V(0), V(0), slope));
    }
    return v_select(labels < V(0), V(0), entropy(score, found));
}

static void normalize_across(const wgi_softmax *job, size_t first, size_t rows) {
    const size_t length = job->length;
    const vec labels = is_labeled(job) ? load_labels(job, first, rows) : V(0);
    real x[WGI_SHORT_ROW(LANES) * LANES], out[WGI_SHORT_ROW(LANES) * LANES];
    const wgi_matrix scores = {(real *)job->x + first * length, 1, (ptrdiff_t)length};
    KERNEL(pack)(length, rows, &scores, NULL, LANES, x);
    const line columns = {x, out, length * LANES, true};
    summary found;
    normalize(job, &columns, &found);
    vec results = found.top + found.log_sum;
    if (is_labeled(job))
        results = apply_labels(job, &columns, labels, &found);
    if (job->entropies)
        v_store_part((real *)job->entropies + first, results, rows);
    if (job->kind >= WGI_ENTROPY) {
        v_store_part((real *)job->out + first, results, rows);
        return;
    }
    const wgi_transposition back = {{rows, (ptrdiff_t)length, .end = rows},
                                    {length, LANES, .end = length}};
    KERNEL(transpose)(&back, out, (real *)job->out + first * length);
}
#endif

static void normalize_along(const wgi_softmax *job, size_t row) {
    const size_t length = job->length, results = job->kind < WGI_ENTROPY ? length : 1;
    const real *x = (const real *)job->x + row * length;
    real *out = (real *)job->out + row * results;
    real unwanted, *also = job->entropies ? (real *)job->entropies + row : &unwanted;
    if (is_labeled(job) && is_ignored(job, row)) {
        *also = 0;
        memset(out, 0, results * sizeof *out);
        return;
    }
    summary found;
    normalize(job, &(line){x, out, length, false}, &found);
    const int64_t label = is_labeled(job) ? job->labels[row] : 0;
    if (job->entropies)
        *also = v_first(entropy(v_splat(x[label]), &found));
    if (job->kind == WGI_LOGSUMEXP)
        *out = v_first(found.top + found.log_sum);
    else if (job->kind == WGI_ENTROPY)
        *out = v_first(entropy(v_splat(x[label]), &found));
    else if (job->kind == WGI_ENTROPY_SLOPE)
        out[label] = v_first(less_one(v_splat(out[label]), v_splat(x[label]), &found));
}

void KERNEL(softmax)(const wgi_softmax *job, size_t first, size_t end) {
#ifndef ONE_LANE
    for (; job->across && first < end; first += LANES)
        normalize_across(job, first, lesser(LANES, end - first));
#endif
    for (size_t row = first; row < end; row++)
        normalize_along(job, row);
}

#ifndef WGI_EXPORTED
/* r - p sum(r), for r = p g. As in the op's own rule, a second pass removes the first one's
 * rounding error, and a p of 0 gives 0 whatever g is. */
void KERNEL(softmax_gradient)(size_t length, const void *p, void *g) {
    vec total = V(0);
    UNROLLED for (int pass = 0; pass < 3; pass++) {
        vec sum = V(0);
        for (size_t at = 0; at < length; at += LANES) {
            const size_t lanes = lesser(LANES, length - at);
            const vec weight = v_load_some((const real *)p + at, lanes);
            const vec old = v_load_some((real *)g + at, lanes);
            const vec r =
                v_select(weight == V(0), V(0), pass ? old - weight * total : weight * old);
            v_store_some((real *)g + at, r, lanes);
            sum += r;
        }
        total = v_sum_lanes(sum);
    }
}
#endif
