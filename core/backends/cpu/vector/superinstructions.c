/* Runs common groups of light ops, such as all of Adam's update, as one loop that keeps its values
 * in registers. They are built from the ops' own formulas, and so give the same bits. */
#include "core/backends/cpu/superinstruction.h"
#include "core/backends/cpu/vector/elementwise.h"

/* X(i) is an array, K(i) a number for each row, and R(i) the result of instruction i. The last
 * instruction must depend on all the others. */
#define X(i) (i)
#define K(i) (WGI_FIRST_NUMBER + (i))
#define R(i) (WGI_MAX_INPUTS + (i))

/* clang-format off */
#define OP(op, a, b) {OP_##op, a, b, false}
#define STORE(op, a, b) {OP_##op, a, b, true}

/* For the gradient X(0): m = X(1) and v = X(2) are updated, and R(12) is the step. */
#define ADAM_STEP \
    OP(hardshrink, X(1), K(0)), OP(mul, R(0), K(1)), OP(add, X(0), R(1)), STORE(mul, R(2), K(2)), \
    OP(mul, X(0), K(3)), OP(mul, R(4), X(0)), OP(mul, X(2), K(4)), OP(add, R(6), R(5)), \
    STORE(hardshrink, R(7), K(5)), OP(sqrt, R(8), R(8)), OP(add, R(9), K(6)), \
    OP(div, R(3), R(10)), OP(mul, K(7), R(11))

/* (x - center) gain + rest, as in batch norm. */
#define NORMALIZED OP(sub, X(0), X(1)), OP(mul, R(0), X(2)), OP(add, R(1), X(3))

/* The first that matches is taken. */
#define EACH_SUPERINSTRUCTION(F) \
    F(adamw, ADAM_STEP, OP(mul, X(3), K(8)), STORE(sub, R(13), R(12))) \
    F(adam, ADAM_STEP, STORE(sub, X(3), R(12))) \
    F(momentum_descent, OP(hardshrink, X(1), K(0)), OP(mul, R(0), K(1)), STORE(add, X(0), R(1)), \
                        OP(mul, K(2), R(2)), STORE(sub, X(2), R(3))) \
    F(scaled_descent, OP(sqrt, X(0), X(0)), OP(add, R(0), K(0)), OP(div, X(1), R(1)), \
                      OP(mul, R(2), K(1)), STORE(sub, X(2), R(3))) \
    F(mean_square, OP(mul, X(0), K(0)), OP(mul, R(0), X(0)), OP(mul, X(1), K(1)), \
                   OP(add, R(2), R(1)), STORE(hardshrink, R(3), K(2))) \
    F(norm_gradient, NORMALIZED, OP(sub, X(4), R(2)), STORE(mul, R(3), X(5))) \
    F(normalized_relu, NORMALIZED, STORE(relu, R(2), R(2))) \
    F(normalized, OP(sub, X(0), X(1)), OP(mul, R(0), X(2)), STORE(add, R(1), X(3))) \
    F(decayed_sum, OP(hardshrink, X(0), K(0)), OP(mul, R(0), K(1)), STORE(add, R(1), X(1))) \
    F(descent, OP(mul, X(0), K(0)), STORE(sub, X(1), R(0))) \
    F(scaled_sum, OP(mul, X(0), K(0)), STORE(add, R(0), X(1))) \
    F(product_sum, OP(mul, X(0), X(1)), STORE(add, R(0), X(2))) \
    F(gradient_sum, OP(mul_or_zero, X(0), X(1)), STORE(add, R(0), X(2))) \
    F(chain_rule, OP(mul_or_zero, X(0), X(1)), STORE(mul_or_zero, R(0), X(2))) \
    F(square_gradient, OP(add, X(0), X(0)), STORE(mul_or_zero, K(0), R(0))) \
    F(weighted_difference, OP(sub, X(0), X(1)), STORE(mul, R(0), X(2))) \
    F(less_difference, OP(sub, X(0), X(1)), STORE(sub, X(2), R(0))) \
    F(biased_relu, OP(add, X(0), X(1)), STORE(relu, R(0), R(0))) \
    F(clamp, OP(at_least, X(0), K(0)), STORE(at_most, R(0), K(1))) \
    F(unless_above, OP(less, K(0), X(0)), STORE(unless, X(1), R(0))) \
    F(unless_below, OP(less, X(0), K(0)), STORE(unless, X(1), R(0)))
/* clang-format on */

INLINE vec light_formula(unsigned opcode, vec a, vec b) {
    switch (opcode) {
#define CASE(name)                                                                                 \
    case OP_##name:                                                                                \
        return name##_formula(a, b);
        /* clang-format off */
        CASE(add) CASE(sub) CASE(mul) CASE(div) CASE(sqrt) CASE(hardshrink) CASE(relu)
        CASE(at_least) CASE(at_most) CASE(less) CASE(mul_or_zero)
            /* clang-format on */
            default : return unless_formula(a, b);
    }
}

/* The patterns are constants in each use, so only the loops over rows and columns remain. */
typedef struct code {
    const wgi_pattern *patterns;
    size_t length;
} code;

INLINE bool reads(code of, size_t input) {
    bool found = false;
    UNROLLED for (size_t i = 0; i < of.length; i++) {
        found = found || of.patterns[i].a == input || of.patterns[i].b == input;
    }
    return found;
}

typedef struct cursor {
    const real *x[WGI_MAX_ARRAYS];
    real *out[WGI_MAX_RESULTS];
} cursor;

INLINE void evaluate(code of, vec *registers, const cursor *row, size_t at, size_t lanes) {
    UNROLLED for (size_t i = 0; i < WGI_MAX_ARRAYS; i++) {
        if (reads(of, i))
            registers[i] = v_load_some(row->x[i] + at, lanes);
    }
    size_t stored = 0;
    UNROLLED for (size_t i = 0; i < of.length; i++) {
        const wgi_pattern op = of.patterns[i];
        registers[R(i)] = light_formula(op.opcode, registers[op.a], registers[op.b]);
        if (op.is_stored)
            v_store_some(row->out[stored++] + at, registers[R(i)], lanes);
    }
}

INLINE real *row_of(const wgi_matrix *operands, uint8_t id, size_t row) {
    return element_at(&operands[id], row, 0);
}

INLINE void run(code of, size_t rows, size_t cols, const wgi_matrix *operands,
                const wgi_op_operands *ids) {
    vec registers[WGI_REGISTERS];
    for (size_t row = 0; row < rows; row++) {
        cursor at;
        size_t stored = 0, col = 0;
        UNROLLED for (size_t i = WGI_FIRST_NUMBER; i < WGI_MAX_INPUTS; i++) {
            if (reads(of, i))
                registers[i] = v_splat(*row_of(operands, ids->in[i], row));
        }
        UNROLLED for (size_t i = 0; i < WGI_MAX_ARRAYS; i++) {
            at.x[i] = reads(of, i) ? row_of(operands, ids->in[i], row) : NULL;
        }
        UNROLLED for (size_t i = 0; i < of.length; i++) {
            if (of.patterns[i].is_stored)
                at.out[stored] = row_of(operands, ids->out[stored], row), stored++;
        }
        for (; col + LANES <= cols; col += LANES)
            evaluate(of, registers, &at, col, LANES);
        if (col < cols)
            evaluate(of, registers, &at, col, cols % LANES);
    }
}

#define LENGTH(name) (sizeof name##_patterns / sizeof *name##_patterns)
#define DEFINE(name, ...)                                                                          \
    static const wgi_pattern name##_patterns[] = {__VA_ARGS__};                                    \
    static void name(size_t rows, size_t cols, const wgi_matrix *operands,                         \
                     const wgi_op_operands *ids) {                                                 \
        run((code){name##_patterns, LENGTH(name)}, rows, cols, operands, ids);                     \
    }
EACH_SUPERINSTRUCTION(DEFINE)

#define ENTRY(name, ...) {name, name##_patterns, LENGTH(name)},
const wgi_superinstruction KERNEL(superinstructions)[] = {EACH_SUPERINSTRUCTION(ENTRY){0}};
