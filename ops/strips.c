/* The vector kernel of each elementwise op. Compiled for every instruction set and float type. */
#include "ops/vectors.h"

typedef vec formula(vec a, vec b);

/* An operand that does not move along the row is one number. */
INLINE vec operand(const real *from, bool moves, size_t at, vec number) {
    return moves ? v_load(from + at) : number;
}

/* Takes `group` vectors at a time while it can. */
INLINE void apply_row(formula *f, size_t cols, real *out, const real *a, bool a_moves,
                      const real *b, bool b_moves, size_t group) {
    const vec a_number = v_splat(*a), b_number = v_splat(*b);
    size_t at = 0;
    for (; group > 1 && at + group * LANES <= cols; at += group * LANES)
        UNROLLED for (size_t k = 0, i = at; k < group; k++, i += LANES) {
            v_store(out + i, f(operand(a, a_moves, i, a_number), operand(b, b_moves, i, b_number)));
        }
    ROLLED for (; at + LANES <= cols; at += LANES) {
        v_store(out + at, f(operand(a, a_moves, at, a_number), operand(b, b_moves, at, b_number)));
    }
    if (LANES > 1 && at < cols) {
        const vec last = f(a_moves ? v_load_part(a + at, cols - at) : a_number,
                           b_moves ? v_load_part(b + at, cols - at) : b_number);
        v_store_part(out + at, last, cols - at);
    }
}

INLINE void apply(formula *f, size_t rows, size_t cols, const wgi_panel *out, const wgi_panel *a,
                  bool a_moves, const wgi_panel *b, bool b_moves, size_t group) {
    real *to = out->data;
    const real *from_a = a->data, *from_b = b->data;
    while (true) {
        apply_row(f, cols, to, from_a, a_moves, from_b, b_moves, group);
        if (!--rows)
            return;
        to += out->row_step, from_a += a->row_step, from_b += b->row_step;
    }
}

/* For a LIGHT op the loop would cost more than the work, so each usual case has one of its own. */
INLINE void choose(formula *f, unsigned traits, bool unary, size_t rows, size_t cols,
                   const wgi_panel *out, const wgi_panel *a, const wgi_panel *b) {
    const size_t group = traits & LIGHT && LANES > 1 ? 4 : 1;
    if (group > 1 && a->step && (unary || b->step))
        apply(f, rows, cols, out, a, true, b, true, group);
    else if (group > 1 && a->step)
        apply(f, rows, cols, out, a, true, b, false, group);
    else if (group > 1 && !unary && b->step)
        apply(f, rows, cols, out, a, false, b, true, group);
    else
        apply(f, rows, cols, out, a, a->step, b, b->step, 1);
}

#define STRIP(name, traits, unary)                                                                 \
    static void name##_strip(size_t rows, size_t cols, const wgi_panel *out, const wgi_panel *a,   \
                             const wgi_panel *b) {                                                 \
        choose(name##_formula, traits, unary, rows, cols, out, a, (unary) ? a : b);                \
    }
#define UNARY(prefix, name, traits, ...) STRIP(name, traits, true)
#define BINARY(prefix, name, traits, ...) STRIP(name, traits, false)
#include "ops/elementwise.def"

wgi_strip *const KERNEL(strips)[ROW_COUNT] = {
#define UNARY(prefix, name, ...) name##_strip,
#define BINARY UNARY
#include "ops/elementwise.def"
};
