/* Sparse Jacobians and Hessians: find the pattern, colour it, sweep once for each colour, and
 * gather each entry from the sweep that has it. */
#include "core/autodiff/absent.h"
#include "ops/derivatives/colouring.h"
#include "ops/derivatives/jacobians.h"

typedef struct job {
    wgi_jacobian of;
    wgt_part part;
    wgi_sparsity pattern;
    wgi_colouring rows, cols;
} job;

/* A constant that takes over an array in the tape's memory. */
static wgt_var as_indices(wgt_tape *tape, const int64_t *numbers, size_t count) {
    return wgt_tensor(tape, WGT_INDEX, WGT_SHAPE((int64_t)count), numbers,
                      WGT_CONSTANT | WGT_BORROW);
}

static wgt_var as_groups(wgt_tape *tape, const wgi_colouring *colours, size_t count) {
    return wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE((int64_t)count), colours->of, WGT_CONSTANT);
}

/* The sums of the rows of each colour, and then those of the columns, in one vector. */
static wgt_var sweep(job *j, bool may_sweep_forward) {
    wgt_tape *tape = j->of.y.tape;
    if (!wgi_colour(tape, &j->pattern, may_sweep_forward, &j->rows, &j->cols))
        return wgi_failed(tape);
    wgt_var sums[2];
    sums[0] = wgi_sums_of_rows(&j->of, as_groups(tape, &j->rows, j->pattern.rows),
                               (int64_t)j->rows.count);
    sums[1] = wgi_sums_of_columns(&j->of, as_groups(tape, &j->cols, j->pattern.cols),
                                  (int64_t)j->cols.count);
    const bool has_both = j->rows.count && j->cols.count;
    return wgi_flatten(tape, sums + !j->rows.count, has_both ? 2 : 1, j->of.type);
}

static size_t position_in_sums(const job *j, size_t row, size_t col) {
    const size_t cols = j->pattern.cols;
    if (j->rows.of[row] >= 0)
        return (size_t)j->rows.of[row] * cols + col;
    return j->rows.count * cols + (size_t)j->cols.of[col] * j->pattern.rows + row;
}

static wgt_sparse gather_entries(const job *j, wgt_var sums) {
    wgt_tape *tape = sums.tape;
    const wgi_sparsity *pattern = &j->pattern;
    const size_t size = pattern->starts[pattern->rows] * sizeof(int64_t);
    int64_t *rows = wgi_new_zeros(tape, size), *cols = wgi_new_zeros(tape, size),
            *positions = wgi_new_zeros(tape, size),
            *starts = wgi_new_zeros(tape, (pattern->rows + 1) * sizeof *starts);
    size_t count = 0;
    for (size_t row = 0; starts && row < pattern->rows; starts[++row] = (int64_t)count)
        for (size_t at = pattern->starts[row]; at < pattern->starts[row + 1]; at++) {
            const size_t col = pattern->columns[at];
            if (j->part == WGT_LOWER_PART ? col > row : j->part == WGT_UPPER_PART && col < row)
                continue;
            rows[count] = (int64_t)row, cols[count] = (int64_t)col;
            positions[count++] = (int64_t)position_in_sums(j, row, col);
        }
    wgt_sparse result = {
        .values = wgi_for_caller(wgt_gather(sums, 0, as_indices(tape, positions, count)))};
    result.rows = as_indices(tape, rows, count), result.cols = as_indices(tape, cols, count);
    result.row_starts = as_indices(tape, starts, pattern->rows + 1);
    result.sweeps = (int64_t)(j->rows.count + j->cols.count);
    return result;
}

static wgt_sparse find_entries(job *j) {
    wgt_tape *tape = j->of.y.tape;
    if (!wgi_find_pattern(j->of.y, j->of.xs, j->of.count, j->of.cols, &j->pattern))
        return (wgt_sparse){.sweeps = 0};
    const wgt_position start = wgt_mark(tape);
    wgt_var sums = sweep(j, true);
    /* A custom op with only a `backward` callback has no forward sweep. */
    if (wgt_tape_status(tape) == WGT_ERROR_UNSUPPORTED && wgt_rewind(tape, start) == WGT_OK)
        sums = sweep(j, false);
    return gather_entries(j, sums);
}

static wgt_sparse record(const char *call, job j, bool is_hessian) {
    const wgt_var failed = wgi_failed(j.of.y.tape);
    wgt_tape *tape = failed.tape;
    wgt_sparse result = {.sweeps = 0};
    if (wgi_check_jacobian(call, &j.of, is_hessian)) {
        const size_t position = tape->work.position;
        const uint32_t first = tape->count;
        const wgt_var y = j.of.y;
        if (wgi_max(j.of.cols, wgt_size(y)) >> 30)
            wgt_fail(tape, WGT_ERROR_MEMORY, "%s: the matrix must have under 2^30 rows and columns",
                     call);
        else if (!is_hessian || wgi_take_gradient(&j.of))
            result = find_entries(&j);
        wgi_as_derivative(call, y, j.of.xs, j.of.count, first, result.values);
        wgi_arena_back_to(&tape->work, position);
    }
    return wgi_ok(tape) ? result : (wgt_sparse){failed, failed, failed, failed, 0};
}

wgt_sparse wgt_sparse_jacobian(wgt_var y, const wgt_var *xs, size_t count) {
    return record("sparse_jacobian", (job){{y, xs, .count = count}, .part = WGT_WHOLE}, false);
}

wgt_sparse wgt_sparse_hessian(wgt_var y, const wgt_var *xs, size_t count, wgt_part part) {
    if ((unsigned)part > WGT_UPPER_PART)
        wgt_fail(y.tape, WGT_ERROR_ARGUMENT, "sparse_hessian: %d is not a part", (int)part);
    return record("sparse_hessian", (job){{y, xs, .count = count}, .part = part}, true);
}
