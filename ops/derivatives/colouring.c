/* Greedy colouring, after Curtis, Powell and Reid. */
#include "ops/derivatives/colouring.h"

static void *zeros(wgt_tape *tape, size_t count, size_t size) {
    return wgi_take_zeros(tape, &tape->work, count * size);
}

/* The transpose of those rows whose lengths are from `least` up to `end`. */
static bool transpose(wgt_tape *tape, const wgi_sparsity *a, size_t least, size_t end,
                      wgi_sparsity *t) {
    *t = (wgi_sparsity){a->cols, a->rows, zeros(tape, a->cols + 2, sizeof *t->starts),
                        zeros(tape, a->starts[a->rows], sizeof *t->columns)};
    if (!t->starts || !t->columns)
        return false;
    for (int fills = 0; fills <= 1; fills++) {
        for (size_t i = 0; i < a->rows; i++) {
            const bool counts = wgi_row_length(a, i) >= least && wgi_row_length(a, i) < end;
            for (size_t at = a->starts[i]; counts && at < a->starts[i + 1]; at++)
                if (fills)
                    t->columns[t->starts[a->columns[at] + 1]++] = (uint32_t)i;
                else
                    t->starts[a->columns[at] + 2]++;
        }
        for (size_t j = 2; !fills && j < a->cols + 2; j++)
            t->starts[j] += t->starts[j - 1];
    }
    return true;
}

/* Gives each row of a the first colour that no earlier row in any of its columns has. */
static bool colour_rows(wgt_tape *tape, const wgi_sparsity *a, const wgi_sparsity *transposed,
                        wgi_colouring *result) {
    size_t *barred = zeros(tape, a->rows + 1, sizeof *barred); /* by colour: for 1 + this row */
    *result = (wgi_colouring){zeros(tape, a->rows, sizeof *result->of), 0};
    for (size_t i = 0; result->of && i < a->rows; i++) {
        for (size_t at = a->starts[i]; at < a->starts[i + 1]; at++)
            for (const uint32_t *other = transposed->columns + transposed->starts[a->columns[at]];
                 *other < i; other++)
                barred[(size_t)result->of[*other]] = i + 1;
        size_t colour = 0;
        while (barred[colour] == i + 1)
            colour++;
        result->of[i] = wgi_row_length(a, i) ? (double)colour : -1;
        result->count = wgi_max(result->count, (size_t)(result->of[i] + 1));
    }
    return wgi_ok(tape);
}

/* Rows of this length or more get reverse sweeps. It minimizes a lower bound on the colours: the
 * length of the longest short row, plus the most long rows that share one column. */
static size_t choose_threshold(wgt_tape *tape, const wgi_sparsity *a) {
    size_t *first = zeros(tape, a->cols + 1, sizeof *first); /* by length: 1 + a row */
    size_t *next = zeros(tape, a->rows, sizeof *next),
           *heights = zeros(tape, a->cols, sizeof *heights);
    size_t best = 0, least = SIZE_MAX, tallest = 0;
    if (!heights)
        return 0;
    for (size_t i = 0; i < a->rows; i++)
        next[i] = first[wgi_row_length(a, i)], first[wgi_row_length(a, i)] = i + 1;
    for (size_t length = a->cols + 1; length--;) {
        if ((first[length] || !length) && length + tallest <= least)
            least = length + tallest, best = length + 1;
        for (size_t row = first[length]; row; row = next[row - 1])
            for (size_t at = a->starts[row - 1]; at < a->starts[row]; at++)
                tallest = wgi_max(tallest, ++heights[a->columns[at]]);
    }
    return best;
}

bool wgi_colour(wgt_tape *tape, const wgi_sparsity *pattern, bool may_sweep_forward,
                wgi_colouring *rows, wgi_colouring *cols) {
    const size_t threshold = may_sweep_forward ? choose_threshold(tape, pattern) : 0;
    wgi_sparsity long_columns, long_rows, short_columns, short_rows;
    return transpose(tape, pattern, threshold, SIZE_MAX, &long_columns) &&
           transpose(tape, &long_columns, 0, SIZE_MAX, &long_rows) &&
           colour_rows(tape, &long_rows, &long_columns, rows) &&
           transpose(tape, pattern, 0, threshold, &short_columns) &&
           transpose(tape, &short_columns, 0, SIZE_MAX, &short_rows) &&
           colour_rows(tape, &short_columns, &short_rows, cols);
}
