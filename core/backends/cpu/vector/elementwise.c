/* The vector kernel of each elementwise op. Compiled for every instruction set and float type. */
#include "core/backends/cpu/vector/elementwise.h"

typedef vec formula(vec a, vec b);

/* An input along one row: an array if it `moves` (stride 1), or else one broadcast number. */
typedef struct operand {
    const real *from;
    bool moves;
    vec number;
} operand;

INLINE void apply_at(formula *f, real *out, operand a, operand b, size_t at, size_t lanes) {
    const vec y = f(a.moves ? v_load_some(a.from + at, lanes) : a.number,
                    b.moves ? v_load_some(b.from + at, lanes) : b.number);
#ifdef __clang__ /* which would otherwise compile f again for the last, partial vector */
    if (!__builtin_constant_p(lanes))
        OPAQUE(lanes);
#endif
    v_store_some(out + at, y, lanes);
}

/* Applies f along one row, unrolled by `group` vectors. With a group of 1, the same loop also does
 * the last partial vector, so that a long formula is compiled only once. */
INLINE void apply_row(formula *f, size_t cols, real *out, const real *from_a, bool a_moves,
                      const real *from_b, bool b_moves, size_t group) {
    const operand a = {from_a, a_moves, v_splat(*from_a)}, b = {from_b, b_moves, v_splat(*from_b)};
    size_t at = 0;
    if (group == 1) {
        ROLLED for (; at < cols; at += LANES) {
            const bool whole = __builtin_expect(at + LANES <= cols, true);
            apply_at(f, out, a, b, at, whole || LANES == 1 ? LANES : cols % LANES);
        }
        return;
    }
    for (; at + group * LANES <= cols; at += group * LANES)
        UNROLLED for (size_t k = 0; k < group; k++) {
            apply_at(f, out, a, b, at + k * LANES, LANES);
        }
    ROLLED for (; at + LANES <= cols; at += LANES) { apply_at(f, out, a, b, at, LANES); }
    if (at < cols)
        apply_at(f, out, a, b, at, cols % LANES);
}

INLINE void apply(formula *f, size_t rows, size_t cols, const wgi_matrix *out, const wgi_matrix *a,
                  bool a_moves, const wgi_matrix *b, bool b_moves, size_t group) {
    real *to = out->data;
    const real *from_a = a->data, *from_b = b->data;
    while (true) {
        apply_row(f, cols, to, from_a, a_moves, from_b, b_moves, group);
        if (!--rows)
            return;
        to += out->row_stride, from_a += a->row_stride, from_b += b->row_stride;
    }
}

/* One loop for all the cases in which a call of f for each vector matters little. */
__attribute__((noinline)) static void apply_by_calls(size_t rows, size_t cols,
                                                     const wgi_matrix *out, const wgi_matrix *a,
                                                     const wgi_matrix *b, formula *f) {
    apply(f, rows, cols, out, a, a->col_stride, b, b->col_stride, 1);
}

/* A LIGHT op costs less than the loop around it, so it gets an unrolled loop for each usual case:
 * array with array, array with number, and number with array. */
INLINE void choose(formula *f, unsigned opcode, unsigned traits, bool unary, size_t rows,
                   size_t cols, const wgi_matrix *out, const wgi_matrix *a, const wgi_matrix *b) {
    const bool unrolls = traits & LIGHT && LANES > 1;
    if (unrolls && a->col_stride && (unary || b->col_stride))
        apply(f, rows, cols, out, a, true, b, true, 4);
    else if (unrolls && a->col_stride)
        apply(f, rows, cols, out, a, true, b, false, 4);
    else if (unrolls && !unary && b->col_stride)
        apply(f, rows, cols, out, a, false, b, true, 4);
    else if (unrolls || traits & RARE || (LANES == 1 && WGI_IS_TRANSCENDENTAL(opcode)))
        apply_by_calls(rows, cols, out, a, b, f);
    else
        apply(f, rows, cols, out, a, a->col_stride, b, b->col_stride, 1);
}

#define MAP(name, traits, unary)                                                                   \
    static void name##_map(size_t rows, size_t cols, const wgi_matrix *out, const wgi_matrix *a,   \
                           const wgi_matrix *b) {                                                  \
        choose(name##_formula, OP_##name, traits, unary, rows, cols, out, a, (unary) ? a : b);     \
    }
#define UNARY(prefix, name, traits, ...) MAP(name, traits, true)
#define BINARY(prefix, name, traits, ...) MAP(name, traits, false)
#include "core/program/elementwise.def"

wgi_map_kernel *const KERNEL(maps)[OPCODE_COUNT] = {
#define UNARY(prefix, name, ...) name##_map,
#define BINARY UNARY
#include "core/program/elementwise.def"
};

void KERNEL(add)(size_t rows, size_t cols, const wgi_matrix *out, const wgi_matrix *a,
                 const wgi_matrix *b) {
    add_map(rows, cols, out, a, b);
}

INLINE vec load_operand(const wgi_matrix *x, size_t row, size_t col, size_t lanes) {
    const real *from = element_at(x, row, col);
    return x->col_stride ? v_load_some(from, lanes) : v_splat(*from);
}

void KERNEL(select)(size_t rows, size_t cols, const wgi_matrix *out, const wgi_matrix *condition,
                    const wgi_matrix *a, const wgi_matrix *b) {
    const wgi_matrix to = *out, test = *condition, yes = *a, no = *b;
    for (size_t row = 0; row < rows; row++)
        for (size_t col = 0; col < cols; col += LANES) {
            const size_t lanes = lesser(LANES, cols - col);
            const vec first = load_operand(&yes, row, col, lanes),
                      second = load_operand(&no, row, col, lanes);
            v_store_some(element_at(&to, row, col),
                         v_select(load_operand(&test, row, col, lanes) != V(0), first, second),
                         lanes);
        }
}
