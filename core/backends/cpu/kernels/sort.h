/* Kernels that give positions in an order: those that sort each row of a dense x, and those of
 * numbers in a sorted table. */
#ifndef CORE_BACKENDS_CPU_KERNELS_SORT_H
#define CORE_BACKENDS_CPU_KERNELS_SORT_H

#include "core/backends/cpu/kernels/call.h"

#include <math.h>
#include <string.h>

enum {
    WGI_ASCENDING, /* a row of the result has the first so many positions; ties keep their order */
    WGI_DESCENDING,
    WGI_INTERVALS /* for each x, the i with table[i] <= x < table[i + 1], or else the nearest */
};

typedef struct wgi_sort_attr {
    int64_t kind;
} wgi_sort_attr;

typedef struct sort_entry {
    int64_t key, position;
} sort_entry;

/* An integer that orders as the element does. The two zeros are equal, and NaN is the largest. */
static inline int64_t sort_key(const wgi_tensor *x, size_t at) {
    if (x->type == WGT_INDEX)
        return ((const int64_t *)x->data)[at];
    const double number = wgi_load(x->data, x->type, at), size = fabs(number);
    int64_t pattern;
    memcpy(&pattern, &size, sizeof pattern);
    return isnan(number) ? INT64_MAX : number < 0 ? -pattern : pattern;
}

/* The first `count` of two sorted runs, which together have that many. */
static inline void merge_runs(const sort_entry *a, size_t a_count, const sort_entry *b,
                              size_t b_count, sort_entry *to, size_t count) {
    for (size_t i = 0, j = 0; i + j < count;) {
        const bool takes_b = i == a_count || (j < b_count && b[j].key < a[i].key);
        to[i + j] = *(takes_b ? b + j : a + i);
        i += !takes_b, j += takes_b;
    }
}

/* A merge sort that keeps only the first k of each run, and so takes time n log k. */
static inline void sort_row(const wgi_call *call, size_t row, size_t n, size_t k) {
    const bool descends = ((const wgi_sort_attr *)call->attr)->kind == WGI_DESCENDING;
    sort_entry *from = call->scratch, *to = from + n;
    for (size_t i = 0; i < n; i++) {
        const int64_t key = sort_key(&call->in[0], row * n + i);
        from[i] = (sort_entry){descends ? ~key : key, (int64_t)i};
    }
    for (size_t width = 1; width < n; width *= 2) {
        for (size_t at = 0; at < n; at += 2 * width) {
            const size_t a = wgi_min(width, n - at), b = wgi_min(width, n - at - a);
            merge_runs(from + at, a, from + at + a, b, to + at, wgi_min(a + b, k));
        }
        sort_entry *merged = to;
        to = from, from = merged;
    }
    for (size_t i = 0; i < k; i++)
        ((int64_t *)call->out->data)[row * k + i] = from[i].position;
}

static inline wgt_status find_intervals(const wgi_call *call) {
    const wgi_tensor *x = &call->in[0], *table = &call->in[1];
    const size_t n = wgi_last_size(table);
    for (size_t i = 1; i < n; i++) {
        const double width =
            wgi_load(table->data, x->type, i) - wgi_load(table->data, x->type, i - 1);
        if (!(width > 0 && isfinite(width)))
            return wgi_error_set(call->error, WGT_ERROR_VALUE,
                                 "interp: the table's points must be finite and increase, and "
                                 "points %zu and %zu do not",
                                 i - 1, i);
    }
    for (size_t i = 0, count = wgi_count(&x->shape); i < count; i++) {
        const double number = wgi_load(x->data, x->type, i);
        size_t low = 0;
        for (size_t left = n - 1; left > 1; left -= left / 2)
            low += wgi_load(table->data, x->type, low + left / 2) <= number ? left / 2 : 0;
        ((int64_t *)call->out->data)[i] = (int64_t)low;
    }
    return WGT_OK;
}

static inline void wgi_sort_setup(const wgi_call *call, wgi_setup *setup) {
    if (((const wgi_sort_attr *)call->attr)->kind != WGI_INTERVALS && wgi_count(&call->out->shape))
        setup->scratch = 2 * wgi_last_size(&call->in[0]) * sizeof(sort_entry);
}

static inline wgt_status wgi_sort_kernel(const wgi_call *call) {
    if (((const wgi_sort_attr *)call->attr)->kind == WGI_INTERVALS)
        return find_intervals(call);
    const size_t k = wgi_last_size(call->out), count = wgi_count(&call->out->shape);
    for (size_t row = 0; row * k < count; row++)
        sort_row(call, row, wgi_last_size(&call->in[0]), k);
    return WGT_OK;
}

#endif
