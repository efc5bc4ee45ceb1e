/* The product by wgt_matmul. The time includes recording the node and dropping it again. */
#include <wengert.h>

#include "tools/benchmark/native/gemm.h"
#include "tools/command/support/stopwatch.h"

typedef struct operands {
    wgt_var a, b;
    wgt_position mark;
} operands;

static wgt_var matrix(wgt_tape *tape, wgt_type type, int rows, int columns, bool transposed,
                      const void *data) {
    wgt_shape stored = transposed ? WGT_SHAPE(columns, rows) : WGT_SHAPE(rows, columns);
    wgt_var leaf = wgt_tensor(tape, type, stored, data, WGT_DATA | WGT_BORROW);
    return transposed ? wgt_transpose(leaf) : leaf;
}

static bool multiply(void *user) {
    const operands *o = user;
    wgt_matmul(o->a, o->b);
    return wgt_tape_status(o->a.tape) == WGT_OK && wgt_rewind(o->a.tape, o->mark) == WGT_OK;
}

double time_product(product *p, double seconds) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_type type = p->is_double ? WGT_FLOAT64 : WGT_FLOAT32;
    operands o;
    o.a = matrix(tape, type, p->m, p->k, p->a_transposed, p->a);
    o.b = matrix(tape, type, p->k, p->n, p->b_transposed, p->b);
    o.mark = wgt_mark(tape);
    double microseconds = microseconds_per_call(multiply, &o, seconds);
    if (wgt_read(wgt_matmul(o.a, o.b), type, p->c, (size_t)p->m * (size_t)p->n) != WGT_OK) {
        fprintf(stderr, "gemm: %s\n", wgt_tape_error(tape));
        microseconds = -1;
    }
    wgt_tape_free(tape);
    return microseconds;
}
