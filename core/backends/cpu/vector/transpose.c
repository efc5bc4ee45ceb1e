/* Copies a block whose rows are contiguous in the target and whose columns are contiguous in the
 * source, by transposing squares in registers. */
#include "core/backends/cpu/vector/builds.h"

/* Lists the offsets of the next positions, at most LANES of them, and returns how many. */
INLINE size_t list_offsets(const wgi_two_axes *axes, size_t first, ptrdiff_t offsets[LANES]) {
    const size_t count = lesser(LANES, axes->end - first);
    if (first + count <= axes->inner) { /* as usual, and it spares a division */
        UNROLLED for (size_t i = 0; i < LANES; i++) {
            offsets[i] = (ptrdiff_t)(first + i) * axes->stride;
        }
        return count;
    }
    size_t inner = first % axes->inner;
    ptrdiff_t outer = (ptrdiff_t)(first / axes->inner) * axes->outer_stride;
    ROLLED for (size_t i = 0; i < count; i++) {
        offsets[i] = outer + (ptrdiff_t)inner * axes->stride;
        if (++inner == axes->inner)
            inner = 0, outer += axes->outer_stride;
    }
    return count;
}

void KERNEL(transpose)(const wgi_transposition *job, const void *from, void *to) {
    ptrdiff_t row_at[LANES] = {0}, col_at[LANES] = {0};
    for (size_t col = job->cols.first; col < job->cols.end; col += LANES) {
        const size_t cols = list_offsets(&job->cols, col, col_at);
        for (size_t row = job->rows.first; row < job->rows.end; row += LANES) {
            const size_t rows = list_offsets(&job->rows, row, row_at);
            vec square[LANES];
            UNROLLED for (size_t j = 0; j < LANES; j++) {
                square[j] =
                    j < cols ? v_load_some((const real *)from + col_at[j] + row, rows) : V(0);
            }
            v_transpose(square);
            UNROLLED for (size_t i = 0; i < LANES; i++) {
                if (i < rows)
                    v_store_some((real *)to + row_at[i] + col, square[i], cols);
            }
        }
    }
}
