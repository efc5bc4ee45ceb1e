/* A tile of a product's result, whose sums are in registers, and what is done when they are
 * complete. */
#ifndef CORE_BACKENDS_CPU_VECTOR_TILE_H
#define CORE_BACKENDS_CPU_VECTOR_TILE_H

#include "core/backends/cpu/vector/builds.h"

typedef struct tile {
    const real *a, *b;
    size_t last_lanes;       /* of the last vector of each row */
    size_t row, col;         /* of its first element in c */
    const ptrdiff_t *a_rows; /* in the microkernel: how far each row of a is from the first */
} tile;

typedef vec accumulators[NARROW_MR][NR_VECTORS];

/* The shape of a tile, and whether a and b hold pairs of bfloat16. These are constants in each use,
 * so the loops over them vanish. */
typedef struct form {
    size_t rows, vectors;
    bool pairs;
    bool is_one_row; /* its rows are neighbouring panels in one row of c */
    bool is_whole;   /* its last vectors are known to have all their lanes */
} form;

/* NOLINTBEGIN(bugprone-macro-parentheses): i and j are declared */
#define EACH_SUM(i, j, is)                                                                         \
    UNROLLED for (size_t i = 0; i < (is).rows; i++)                                                \
        UNROLLED for (size_t j = 0; j < (is).vectors; j++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The tile's part of a matrix that is shaped like c. */
INLINE wgi_matrix under_tile(const wgi_matrix *x, const tile *at, form is) {
    return (wgi_matrix){(real *)x->data + (ptrdiff_t)at->row * x->row_stride + at->col,
                        is.is_one_row ? (ptrdiff_t)NR : x->row_stride, 1};
}

/* Whether this vector ends a row of c, and so has only `last_lanes`. */
INLINE bool is_last(form is, size_t i, size_t j) {
    return !is.is_whole && j + 1 == is.vectors && (!is.is_one_row || i + 1 == is.rows);
}

INLINE vec load_vector(wgi_matrix x, const tile *at, form is, size_t i, size_t j) {
    const real *from = element_at(&x, i, j * LANES);
    return !is_last(is, i, j) ? v_load(from) : v_load_any(from, at->last_lanes);
}

/* Another core may hold these cache lines. Asked for now, they are this one's when the tile ends.
 */
INLINE void claim_tile(wgi_matrix x, form is) {
    ROLLED for (size_t i = 0; i < is.rows; i++) {
        ROLLED for (size_t at = 0; at < is.vectors * sizeof(vec); at += 64) {
            wgi_prefetch_to_write((uintptr_t)element_at(&x, i, 0) + at);
        }
    }
}

/* A load cannot be served from a masked store that is still under way, so whole tiles have none. */
INLINE void store_tile(accumulators sum, wgi_matrix c, const tile *at, form is) {
    if (is.is_whole || at->last_lanes == LANES) {
        EACH_SUM(i, j, is) { v_store(element_at(&c, i, j * LANES), sum[i][j]); }
        return;
    }
    EACH_SUM(i, j, is) {
        real *to = element_at(&c, i, j * LANES);
        if (!is_last(is, i, j))
            v_store(to, sum[i][j]);
        else
            v_store_part(to, sum[i][j], at->last_lanes);
    }
}

INLINE void finish_tile(accumulators sum, const wgi_product *product, const tile *at, form is) {
    const wgi_short_epilogue *then = product->then;
    if (product->clears_zeros) {
        EACH_SUM(i, j, is) { sum[i][j] += V(0); }
    }
    if (then && then->factor) {
        const vec factor = v_splat(*(const real *)then->factor) * V(then->negates ? -1 : 1);
        EACH_SUM(i, j, is) { sum[i][j] *= factor; }
    }
    if (product->add || (then && then->addend.data)) {
        const wgi_matrix addend = under_tile(product->add ? &product->c : &then->addend, at, is);
        EACH_SUM(i, j, is) { sum[i][j] += load_vector(addend, at, is, i, j); }
    }
    if (then && then->has_relu) {
        EACH_SUM(i, j, is) { sum[i][j] = v_select(sum[i][j] <= V(0), V(0), sum[i][j]); }
    } else if (then && then->gate.data) {
        const wgi_matrix gate = under_tile(&then->gate, at, is);
        EACH_SUM(i, j, is) {
            sum[i][j] = v_select(load_vector(gate, at, is, i, j) <= V(0), V(-0.0), sum[i][j]);
        }
    }
    store_tile(sum, under_tile(&product->c, at, is), at, is);
}

#endif
