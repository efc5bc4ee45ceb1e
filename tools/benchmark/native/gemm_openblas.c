/* The product by OpenBLAS, whose scipy-openblas32 build puts a prefix on its names. */
#include <cblas.h>

#include "tools/benchmark/native/gemm.h"
#include "tools/command/support/stopwatch.h"

static bool multiply(void *user) {
    const product *p = user;
    CBLAS_TRANSPOSE a_form = p->a_transposed ? CblasTrans : CblasNoTrans;
    CBLAS_TRANSPOSE b_form = p->b_transposed ? CblasTrans : CblasNoTrans;
    int a_stride = p->a_transposed ? p->m : p->k, b_stride = p->b_transposed ? p->k : p->n;
    if (p->is_double)
        scipy_cblas_dgemm(CblasRowMajor, a_form, b_form, p->m, p->n, p->k, 1, p->a, a_stride, p->b,
                          b_stride, 0, p->c, p->n);
    else
        scipy_cblas_sgemm(CblasRowMajor, a_form, b_form, p->m, p->n, p->k, 1, p->a, a_stride, p->b,
                          b_stride, 0, p->c, p->n);
    return true;
}

double time_product(product *p, double seconds) {
    return microseconds_per_call(multiply, p, seconds);
}
