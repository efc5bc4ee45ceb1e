/* Copies the dense product of a gradient and a factor, and puts -0 (absent) in each element that no
 * gradient arrived at. See core/autodiff/absent.h. */
#ifndef CORE_BACKENDS_CPU_KERNELS_MARK_ABSENT_H
#define CORE_BACKENDS_CPU_KERNELS_MARK_ABSENT_H

#include "core/backends/cpu/kernels/matrices.h"

#include <math.h>
#include <string.h>

/* The inputs. */
enum { WGI_MARKED_PRODUCT, WGI_MARKED_GRADIENT, WGI_MARKED_FACTOR };

typedef struct wgi_mark_absent_attr {
    int64_t transposed; /* the gradient is the right factor */
    int64_t is_held;    /* the factor takes no gradient, so a term with a zero of it is absent */
} wgi_mark_absent_attr;

/* out [rows, cols] = gradient [rows, terms] times factor [terms, cols] */
typedef struct marking {
    wgi_matrix out, gradient, factor;
    size_t rows, cols, terms;
    wgt_type type;
} marking;

static inline bool is_marked(double number) { return number == 0 && signbit(number); }

static inline void mark_element(const marking *job, size_t row, size_t col) {
    wgi_put(wgi_entry_at(&job->out, job->type, row, col), job->type, 0, -0.0);
}

/* Marks each row of the result whose row of the gradient is all absent. */
static inline void mark_empty_rows(const marking *job) {
    for (size_t row = 0; row < job->rows; row++) {
        size_t k = 0;
        while (k < job->terms && is_marked(wgi_entry_of(&job->gradient, job->type, row, k)))
            k++;
        for (size_t col = 0; k == job->terms && col < job->cols; col++)
            mark_element(job, row, col);
    }
}

/* Whether some term from k on has a nonzero factor and a gradient that is not absent. */
static inline bool has_term(const marking *job, size_t row, size_t col, size_t k) {
    while (k < job->terms && (wgi_entry_of(&job->factor, job->type, k, col) == 0 ||
                              is_marked(wgi_entry_of(&job->gradient, job->type, row, k))))
        k++;
    return k < job->terms;
}

/* Marks each element whose terms all have a zero factor or an absent gradient. Only a zero of the
 * result can be one, and the search stops at the first other term. */
static inline void mark_masked(const marking *job) {
    for (size_t col = 0; col < job->cols; col++) {
        size_t first = 0;
        while (first < job->terms && wgi_entry_of(&job->factor, job->type, first, col) == 0)
            first++;
        for (size_t row = 0; row < job->rows; row++) {
            const double sum = wgi_entry_of(&job->out, job->type, row, col);
            if (sum == 0 && !is_marked(sum) && !has_term(job, row, col, first))
                mark_element(job, row, col);
        }
    }
}

/* With the gradient on the right, all three are taken transposed. */
static inline marking marking_of(const wgi_call *call, size_t index) {
    const bool transposed = ((const wgi_mark_absent_attr *)call->attr)->transposed;
    const wgi_tensor *out = call->out, *tensors[] = {out, &call->in[WGI_MARKED_GRADIENT],
                                                     &call->in[WGI_MARKED_FACTOR]};
    wgi_matrix matrices[3];
    for (size_t k = 0; k < 3; k++) {
        const wgi_matrix matrix = wgi_matrix_at(tensors[k], out, index);
        matrices[k] =
            transposed ? (wgi_matrix){matrix.data, matrix.col_stride, matrix.row_stride} : matrix;
    }
    return (marking){matrices[WGI_MARKED_PRODUCT],
                     matrices[WGI_MARKED_GRADIENT],
                     matrices[WGI_MARKED_FACTOR],
                     transposed ? wgi_cols_of(out) : wgi_rows_of(out),
                     transposed ? wgi_rows_of(out) : wgi_cols_of(out),
                     (transposed ? wgi_rows_of : wgi_cols_of)(tensors[WGI_MARKED_GRADIENT]),
                     out->type};
}

#define wgi_mark_absent_setup wgi_no_setup

static inline wgt_status wgi_mark_absent_kernel(const wgi_call *call) {
    if (wgi_bytes(call->out))
        memcpy(call->out->data, call->in[WGI_MARKED_PRODUCT].data, wgi_bytes(call->out));
    for (size_t index = 0; index < wgi_batch_of(call->out); index++) {
        const marking job = marking_of(call, index);
        mark_empty_rows(&job);
        if (((const wgi_mark_absent_attr *)call->attr)->is_held)
            mark_masked(&job);
    }
    return WGT_OK;
}

#endif
