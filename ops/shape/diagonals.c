/* The diagonals of matrices, which are every (n + 1)-th element of their flattened rows. */
#include "ops/ops.h"

static wgt_var diagonal(wgt_var x, int64_t offset) {
    wgt_shape shape = wgi_value(x).shape;
    if (shape.rank < 2)
        return wgt_fail(x.tape, WGT_ERROR_SHAPE, "diagonal: %s is not a matrix",
                        wgi_operand_text(x).text);
    const int64_t rows = shape.size[shape.rank - 2], cols = shape.size[shape.rank - 1];
    shape.size[--shape.rank - 1] = rows * cols;
    x = wgt_reshape(x, shape);
    if (offset <= -rows || offset >= cols)
        return wgt_slice(x, -1, 0, 0, 1);
    const int64_t row = offset < 0 ? -offset : 0, col = offset + row, first = row * cols + col;
    const int64_t count = rows - row < cols - col ? rows - row : cols - col;
    return wgt_slice(x, -1, first, first + count * (cols + 1), cols + 1);
}

wgt_var wgt_diagonal(wgt_var x, int64_t offset) {
    wgt_var in = x;
    if (!wgi_check_operands("diagonal", &in, 1))
        return in;
    return wgi_as_one_op("diagonal", &x, 1, diagonal(in, offset));
}

/* Each element is followed by n zeros, and the last n of all are dropped. */
static wgt_var diagonal_matrix(wgt_var x) {
    wgt_shape shape = wgi_value(x).shape;
    if (shape.rank < 1 || shape.rank == WGT_MAX_RANK)
        return wgt_fail(x.tape, WGT_ERROR_SHAPE, "diagonal_matrix: %s must have 1 to %d axes",
                        wgi_operand_text(x).text, WGT_MAX_RANK - 1);
    const int64_t n = shape.size[shape.rank - 1];
    wgt_shape column = shape, square = shape;
    column.size[column.rank++] = 1, square.size[square.rank++] = n;
    x = wgt_pad(wgt_reshape(x, column), -1, 0, n, 0);
    if (!wgi_ok(x.tape))
        return x;
    shape.size[shape.rank - 1] = n * (n + 1);
    return wgt_reshape(wgt_slice(wgt_reshape(x, shape), -1, 0, n * n, 1), square);
}

wgt_var wgt_diagonal_matrix(wgt_var x) {
    wgt_var in = x;
    if (!wgi_check_operands("diagonal_matrix", &in, 1))
        return in;
    return wgi_as_one_op("diagonal_matrix", &x, 1, diagonal_matrix(in));
}

/* Each row is a window on one vector, which has a 1 between n - 1 zeros on either side. */
wgt_var wgt_eye(wgt_tape *tape, wgt_type type, int64_t n) {
    static const wgi_op eye_op = {"eye", .kind = WGI_VIEW, .detached = WGI_ALL_INPUTS};
    const wgt_var zeros = wgt_full(tape, type, WGT_SHAPE(n, n), 0);
    if (!wgi_ok(tape) || !n)
        return zeros;
    const wgt_var line = wgt_pad(wgt_full(tape, type, WGT_SHAPE(1), 1), 0, n - 1, n - 1, 0);
    const wgi_node_spec spec = {&eye_op, &line, 1, .offset = (n - 1) * (ptrdiff_t)wgi_width(type)};
    const wgi_tensor view = {NULL, type, WGT_SHAPE(n, n), {-1, 1}};
    return wgi_ok(tape) ? wgi_as_one_op("eye", NULL, 0, wgi_record_view(&spec, &view)) : line;
}
