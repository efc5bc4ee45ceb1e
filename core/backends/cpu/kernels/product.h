/* Products along the rows of a dense input, which never overflow or underflow on the way. */
#ifndef CORE_BACKENDS_CPU_KERNELS_PRODUCT_H
#define CORE_BACKENDS_CPU_KERNELS_PRODUCT_H

#include "core/backends/cpu/kernels/call.h"

#include <math.h>

enum {
    WGI_PRODUCT_OF_ROW,    /* one number for each row */
    WGI_PRODUCT_OF_OTHERS, /* for each element, the product of the rest of its row */
    WGI_RUNNING_PRODUCT,   /* likewise, of its row up to it */
    WGI_RUNNING_GRADIENT   /* the gradient of that, from x and the upstream gradient */
};

typedef struct wgi_product_attr {
    int64_t kind;
} wgi_product_attr;

/* The number fraction * 2^exponent: a partial product that cannot overflow or underflow. */
typedef struct unbounded {
    double fraction, exponent;
} unbounded;

static inline unbounded to_unbounded(double number) {
    int exponent = 0;
    double fraction = isfinite(number) ? frexp(number, &exponent) : number;
    return (unbounded){fraction, exponent};
}

static inline unbounded unbounded_product(unbounded a, unbounded b) {
    unbounded product = to_unbounded(a.fraction * b.fraction);
    product.exponent += a.exponent + b.exponent;
    return product;
}

static inline double from_unbounded(unbounded a) {
    return ldexp(a.fraction, (int)fmin(fmax(a.exponent, -4000), 4000));
}

static inline void multiply_rows(wgt_type type, size_t rows, size_t length, const void *x,
                                 void *out) {
    for (size_t row = 0; row < rows; row++) {
        unbounded product = {1, 0};
        for (size_t i = row * length; i < (row + 1) * length; i++)
            product = unbounded_product(product, to_unbounded(wgi_load(x, type, i)));
        wgi_put(out, type, row, from_unbounded(product));
    }
}

/* For each element, the product of those before it times the product of those after it. `kept`
 * has room for two numbers for each element of a row. */
static inline void multiply_others(wgt_type type, size_t count, size_t length, const void *x,
                                   void *out, double *kept) {
    for (size_t start = 0; start < count; start += length) {
        unbounded before = {1, 0}, after = {1, 0};
        for (size_t i = 0; i < length; i++) {
            kept[2 * i] = before.fraction, kept[2 * i + 1] = before.exponent;
            before = unbounded_product(before, to_unbounded(wgi_load(x, type, start + i)));
        }
        for (size_t i = length; i--;) {
            wgi_put(out, type, start + i,
                    from_unbounded(
                        unbounded_product((unbounded){kept[2 * i], kept[2 * i + 1]}, after)));
            after = unbounded_product(after, to_unbounded(wgi_load(x, type, start + i)));
        }
    }
}

static inline void multiply_running(wgt_type type, size_t count, size_t length, const void *x,
                                    void *out) {
    unbounded product = {1, 0};
    for (size_t i = 0; i < count; i++) {
        const unbounded factor = to_unbounded(wgi_load(x, type, i));
        product = i % length ? unbounded_product(product, factor) : factor;
        wgi_put(out, type, i, from_unbounded(product));
    }
}

/* The exponent of a zero means nothing. */
static inline unbounded unbounded_sum(unbounded a, unbounded b) {
    const double top =
        b.fraction == 0 || (a.fraction != 0 && a.exponent > b.exponent) ? a.exponent : b.exponent;
    a.exponent -= top, b.exponent -= top;
    unbounded sum = to_unbounded(from_unbounded(a) + from_unbounded(b));
    sum.exponent += top;
    return sum;
}

/* The gradient of x[i] is s[i] times the product of those before it, where s[i] = g[i] +
 * x[i + 1] s[i + 1]. It is absent (-0) as long as every g from i on is. */
static inline void pass_products_back(const wgi_call *call, size_t start, size_t length) {
    const wgt_type type = call->out->type;
    unbounded *before = call->scratch, s = {0, 0};
    bool is_absent = true;
    before[0] = (unbounded){1, 0};
    for (size_t i = 1; i < length; i++)
        before[i] = unbounded_product(
            before[i - 1], to_unbounded(wgi_load(call->in[0].data, type, start + i - 1)));
    for (size_t i = length; i--;) {
        const double g = wgi_load(call->in[1].data, type, start + i);
        is_absent = is_absent && g == 0 && signbit(g);
        s = unbounded_sum(s, to_unbounded(g));
        wgi_put(call->out->data, type, start + i,
                is_absent ? -0.0 : from_unbounded(unbounded_product(s, before[i])) + 0.0);
        if (!is_absent)
            s = unbounded_product(s, to_unbounded(wgi_load(call->in[0].data, type, start + i)));
    }
}

static inline void wgi_product_setup(const wgi_call *call, wgi_setup *setup) {
    const int64_t kind = ((const wgi_product_attr *)call->attr)->kind;
    if ((kind == WGI_PRODUCT_OF_OTHERS || kind == WGI_RUNNING_GRADIENT) &&
        wgi_count(&call->out->shape))
        setup->scratch = wgi_last_size(call->out) * sizeof(unbounded);
}

static inline wgt_status wgi_product_kernel(const wgi_call *call) {
    const int64_t kind = ((const wgi_product_attr *)call->attr)->kind;
    const wgi_tensor *x = &call->in[0], *out = call->out;
    const size_t count = wgi_count(&out->shape), length = wgi_last_size(x);
    if (kind == WGI_PRODUCT_OF_ROW)
        multiply_rows(out->type, count, length, x->data, out->data);
    else if (kind == WGI_PRODUCT_OF_OTHERS)
        multiply_others(out->type, count, length, x->data, out->data, call->scratch);
    else if (kind == WGI_RUNNING_PRODUCT)
        multiply_running(out->type, count, length, x->data, out->data);
    else
        for (size_t start = 0; start < count; start += length)
            pass_products_back(call, start, length);
    return WGT_OK;
}

#endif
