/* The table of cases that covers every op: each op on several shapes, in three memory layouts. */
#ifndef TESTS_SUPPORT_OP_CASES_H
#define TESTS_SUPPORT_OP_CASES_H

#include "tests/support/op_table.h"

typedef enum operand_layout {
    CONTIGUOUS,
    STRIDED,   /* axes stored in reverse order; the first runs backwards over every other element */
    BROADCAST, /* the first axis has stride 0 */
    LAYOUT_COUNT
} operand_layout;

typedef struct op_case {
    op_row row;
    op_setting setting; /* with every N replaced */
    operand_layout layout;
    size_t operands;
    uint64_t seed;
    char label[96]; /* for messages */
} op_case;

/* Cases are numbered by row, then by setting, then by layout. */
size_t op_case_count(void);
size_t op_cases_before(size_t row);

/* Sizes written N in the table become `width`, at least 3. */
op_case op_case_at(size_t index, wgt_type type, int64_t width);

/* Fills leaves[0 .. c->operands). They hold the same numbers in either float type. */
void op_case_leaves(wgt_tape *tape, const op_case *c, wgt_var *leaves);

/* A wgt_function of those leaves: the views of the layout, then the op. `user` is the case. */
wgt_var op_case_record(void *user, wgt_tape *tape, const wgt_var *leaves);

/* The op alone, on any operands of the right shapes. */
wgt_var op_case_apply(const op_case *c, const wgt_var *operands);

/* The right answer, worked out without the library, as a float64 leaf. Not for random ops. */
wgt_var op_case_expected(const op_case *c, const wgt_var *leaves);

/* A function's gradients by all its float inputs, flat and joined, as a function itself. The
 * upstream gradient is random and depends on the function's value, so that the next order also
 * differentiates each rule by its upstream. Order 0 is the function. */
typedef struct derivative {
    wgt_function function;
    void *user;
    size_t inputs;
    int order;
} derivative;
wgt_var derivative_record(void *user, wgt_tape *tape, const wgt_var *inputs);

/* Seeded data in [low, high), the same numbers in either float type. */
wgt_var seeded_leaf(wgt_tape *tape, wgt_type type, wgt_shape shape, uint64_t seed, double low,
                    double high, unsigned role);

static inline bool is_checkpoint(const op_case *c) {
    return strcmp(c->row.name, "checkpoint") == 0;
}

/* Its operands reach it through a function, whose own ops refuse the bad ones. */
static inline bool is_equation(const op_case *c) {
    return !strcmp(c->row.name, "root") || !strcmp(c->row.name, "conjugate_gradients");
}

bool is_float(wgt_var x);

#endif
