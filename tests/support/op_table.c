#include "tests/support/op_table.h"

#include "tests/support/op_references.h"

/* clang-format off */
#define N WIDTH_MARK
#define LIST(...) {WGT_COUNT_(__VA_ARGS__), {__VA_ARGS__}}
#define AXES(...) {WGT_COUNT_(__VA_ARGS__), {__VA_ARGS__}, false}
#define KEEP(...) {WGT_COUNT_(__VA_ARGS__), {__VA_ARGS__}, true}
#define ALL {-1, {0}, false}
#define F(...) {FLOAT_OPERAND, LIST(__VA_ARGS__), -1.5, 1.5}
#define F0 {FLOAT_OPERAND, {0, {0}}, -1.5, 1.5}
#define UNIT(...) {FLOAT_OPERAND, LIST(__VA_ARGS__), 0.1, 0.9}
#define NEAR_ONE(...) {FLOAT_OPERAND, LIST(__VA_ARGS__), 0.99, 1.01}
#define BELOW(limit, ...) {INDEX_OPERAND, LIST(__VA_ARGS__), 0, limit}
#define BELOW0(limit) {INDEX_OPERAND, {0, {0}}, 0, limit}
#define SQUARE(...) {DOMINANT, LIST(__VA_ARGS__), -0.5, 0.5}

/* An elementwise op takes as many of the operands as it needs, in its own range. */
static const op_setting elementwise[] = {
    {.x = {F0, F0, F0}},
    {.x = {F(N), F(N), F(N)}},
    {.x = {F(2, N), F(N), F(2, 1)}},
    {.x = {F(N, 1), F(2, 1, 2), F0}},
    {.x = {F0, F(N, 2), F(1)}},
    {.x = {F(2, N), F0, F0}},
    {.x = {F(0, N), F(N), F(1, 1)}},
};
static const op_setting index_conditions[] = {
    {.x = {BELOW(2, 4, N), F(N), F(4, 1)}},
    {.x = {BELOW0(2), F0, F0}},
};
static const op_setting any_shape[] = {{.x = {F0}}, {.x = {F(2, N)}}, {.x = {F(2, 0)}}};

#define NONEMPTY_REDUCTIONS                                                                        \
    {.x = {F0}, .axes = ALL},                                                                      \
    {.x = {F(N)}, .axes = AXES(0), .whole = {1}},                                                  \
    {.x = {F(2, N)}, .axes = ALL},                                                                 \
    {.x = {F(2, N)}, .axes = KEEP(-1)},                                                            \
    {.x = {F(3, N)}, .axes = AXES(0), .whole = {1}},                                               \
    {.x = {F(N, 2)}, .axes = AXES(0)},                                                             \
    {.x = {F(2, N, 2)}, .axes = AXES(2, 0), .whole = {1}},                                         \
    {.x = {F(2, N, 2)}, .axes = KEEP(1)},                                                          \
    {.x = {F(N, 1)}, .axes = AXES(1)},                                                             \
    {.x = {F(N)}, .axes = {0}},                                                                    \
    {.x = {F(0, N)}, .axes = AXES(1)}
static const op_setting extremes[] = {NONEMPTY_REDUCTIONS};
static const op_setting reductions[] = {NONEMPTY_REDUCTIONS, {.x = {F(0, N)}, .axes = AXES(0)}};
/* Along a broadcast axis, the deviation would be 0, where it has no second derivative. */
static const op_setting spreads[] = {
    {.x = {F(2, N)}, .axes = ALL}, {.x = {F(2, N)}, .axes = KEEP(-1), .whole = {1}},
    {.x = {F(2, N, 2)}, .axes = AXES(1)}, {.x = {F(0, N)}, .axes = AXES(1)},
};
static const op_setting running_products[] = {
    {.x = {F(5)}}, {.x = {F(3, N)}}, {.x = {NEAR_ONE(2, N, 2)}, .axis = -2}, {.x = {F(0, N)}},
};
static const op_setting products[] = {
    {.x = {F0}, .axes = ALL},
    {.x = {F(7)}, .axes = ALL},
    {.x = {F(5, N)}, .axes = AXES(0)},
    {.x = {F(2, N, 2)}, .axes = KEEP(0, -1)},
    {.x = {NEAR_ONE(2, N)}, .axes = AXES(1)},
    {.x = {F(0, N)}, .axes = AXES(0)},
    {.x = {F(0, N)}, .axes = AXES(1)},
};

#define NONEMPTY_LINES                                                                             \
    {.x = {F(N)}, .axis = 0},                                                                      \
    {.x = {F(2, N)}, .axis = -1},                                                                  \
    {.x = {F(2, N)}, .axis = 0},                                                                   \
    {.x = {F(2, N, 2)}, .axis = 1},                                                                \
    {.x = {F(N, 1)}, .axis = 1},                                                                   \
    {.x = {F(0, N)}, .axis = 1}
static const op_setting nonempty_lines[] = {NONEMPTY_LINES};
static const op_setting lines[] = {NONEMPTY_LINES, {.x = {F(N, 0)}, .axis = 1}};

static const op_setting reshapes[] = {
    {.x = {F0}, .shape = LIST(1, 1)},
    {.x = {F(1, 1)}, .shape = {0}},
    {.x = {F(2, N)}, .shape = LIST(N, 2)},
    {.x = {F(2, N, 2)}, .shape = LIST(-1, 4)},
    {.x = {F(4, N)}, .shape = LIST(2, 2, 1, N)},
    {.x = {F(0, N)}, .shape = LIST(2, 0)},
};
static const op_setting matrices[] = {{.x = {F(2, N)}}, {.x = {F(2, N, 2)}}, {.x = {F(0, N)}}};
static const op_setting permutations[] = {
    {.x = {F0}, .axes = {0}},
    {.x = {F(2, N, 4)}, .axes = AXES(1, -1, 0)},
    {.x = {F(N, 0)}, .axes = AXES(1, 0)},
};
static const op_setting broadcasts[] = {
    {.x = {F0}, .shape = {0}},
    {.x = {F0}, .shape = LIST(2, N)},
    {.x = {F(N, 1)}, .shape = LIST(2, N, 2)},
    {.x = {F(1, N)}, .shape = LIST(0, N)},
};
static const op_setting slices[] = {
    {.x = {F(2, N)}, .axis = 1, .whole = {1, INT64_MAX, 1}},
    {.x = {F(N, 2)}, .axis = 0, .whole = {INT64_MAX, INT64_MIN, -1}},
    {.x = {F(7, N)}, .axis = -2, .whole = {-6, -1, 2}},
    {.x = {F(7)}, .whole = {5, 0, -3}},
    {.x = {F(N)}, .whole = {2, 1, 1}},
    {.x = {F(0, N)}, .axis = 1, .whole = {0, 2, 1}},
};
static const op_setting selections[] = {
    {.x = {F(N)}, .whole = {2}},
    {.x = {F(2, 3, N)}, .axis = 1, .whole = {-1}},
    {.x = {F(2, N)}, .axis = -1, .whole = {1}},
    {.x = {F(2, 0)}, .whole = {1}},
};
static const op_setting picks[] = {
    {.x = {F0}}, {.x = {F(2, N)}, .whole = {4}}, {.x = {F(N, 2, 2)}, .whole = {-2}},
};
static const op_setting concatenations[] = {
    {.x = {F(N), F(1), F(2)}},
    {.x = {F(2, N), F(2, 0), F(2, 1)}, .axis = -1},
    {.x = {F(1, N), F(2, N), F(1, N)}},
    {.x = {F(0, N), F(0, 1), F(0, 2)}, .axis = 1},
};
static const op_setting stacks[] = {
    {.x = {F0, F0, F0}},
    {.x = {F(N), F(N), F(N)}, .axis = -1},
    {.x = {F(2, N), F(2, N), F(2, N)}, .axis = 1},
    {.x = {F(0), F(0), F(0)}},
};
static const op_setting pads[] = {
    {.x = {F(N)}, .whole = {0, 0}},
    {.x = {F(2, N)}, .axis = -1, .whole = {2, 1}, .number = 0.5},
    {.x = {F(2, N)}, .whole = {0, 1}},
    {.x = {F(0, N)}, .whole = {1, 1}, .number = -1},
};
/* A gather ignores the third operand, which holds the values of a scatter. */
static const op_setting lookups[] = {
    {.x = {F(N), BELOW0(N), F0}},
    {.x = {F(N), BELOW(N, 5), F(5)}},
    {.x = {F(3, N), BELOW(3, 2, 2), F(2, 2, N)}},
    {.x = {F(2, 3, 2), BELOW(3, N), F(2, N, 2)}, .axis = -2},
    {.x = {F(2, N), BELOW(N, 0), F(2, 0)}, .axis = 1},
    {.x = {F(0, N), BELOW(N, 2), F(0, 2)}, .axis = 1},
};

static const op_setting matrix_products[] = {
    {.x = {F(2, N), F(N, 2)}},
    {.x = {F(N, 2), F(2, N)}},
    {.x = {F(N, N), F(N, N)}},
    {.x = {F(N), F(N)}},
    {.x = {F(N), F(2, N, 2)}},
    {.x = {F(2, 2, N), F(N)}},
    {.x = {F(2, 2, N), F(N, 2)}},
    {.x = {F(2, 1, 1, N), F(2, N, 2)}},
    {.x = {F(2, 0), F(0, N)}},
    {.x = {F(0, 2, N), F(N, 2)}},
};
static const op_setting factorings[] = {
    {.x = {SQUARE(1, 1)}}, {.x = {SQUARE(N, N)}}, {.x = {SQUARE(2, N, N)}},
    {.x = {SQUARE(0, 0)}}, {.x = {SQUARE(0, 2, 2)}},
};
static const op_setting solves[] = {
    {.x = {SQUARE(N, N), F(N, 2)}, .whole = {WGT_LOWER}},
    {.x = {SQUARE(N, N), F(N)}, .whole = {WGT_UPPER}},
    {.x = {SQUARE(2, 2, 2), F(2, N)}, .whole = {WGT_UPPER}},
    {.x = {SQUARE(2, N, N), F(N)}, .whole = {WGT_LOWER}},
    {.x = {SQUARE(2, 2), F(2, 2, N)}, .whole = {WGT_LOWER}},
    {.x = {SQUARE(0, 0), F(0, N)}, .whole = {WGT_LOWER}},
    {.x = {SQUARE(N, N), F(N, 0)}, .whole = {WGT_UPPER}},
};

static const op_setting systems[] = {
    {.x = {SQUARE(N, N), F(N, 2)}}, {.x = {SQUARE(2, N, N), F(N)}}, {.x = {SQUARE(2, 2), F(2, 2, N)}},
    {.x = {SQUARE(0, 0), F(0, N)}}, {.x = {SQUARE(N, N), F(N, 0)}},
};
/* whole[0] is the offset. */
static const op_setting diagonals[] = {
    {.x = {F(N, N)}}, {.x = {F(2, N)}, .whole = {1}}, {.x = {F(2, N, 2)}, .whole = {-1}},
    {.x = {F(2, 2)}, .whole = {2}}, {.x = {F(0, N)}},
};
static const op_setting vectors[] = {{.x = {F(4)}}, {.x = {F(N, 2)}}, {.x = {F(2, 0)}}};
/* These get a heavy diagonal: see spread_out. */
static const op_setting rectangles[] = {
    {.x = {F(3, 3)}}, {.x = {F(N, 2)}}, {.x = {F(2, 2, N)}}, {.x = {F(0, 2)}}, {.x = {F(0, 2, 2)}},
};
static const op_setting small_squares[] = {
    {.x = {F(1, 1)}}, {.x = {F(3, 3)}}, {.x = {F(N, 2, 2)}}, {.x = {F(0, 0)}}, {.x = {F(0, 2, 2)}},
};
static const op_setting small_systems[] = {{.x = {SQUARE(3, 3), F(3)}}, {.x = {SQUARE(2, 2), F(2, 2)}}};
/* whole[0] picks one of einsum_formulas. */
static const op_setting contractions[] = {
    {.x = {F(2, N), F(N, 2), F(2)}}, {.x = {F(2, 2, N), F(N, 2), F(2)}, .whole = {1}},
    {.x = {F(2, N, 2), F(2), F0}, .whole = {2}}, {.x = {F(2, 0), F(0, N), F(N)}},
};
static const op_setting tables[] = {
    {.x = {F0, UNIT(3), F(3)}}, {.x = {F(2, N), UNIT(5), F(5)}}, {.x = {F(0), UNIT(2), F(2)}},
};
static const op_setting lines_of_indices[] = {
    {.x = {F(N), BELOW(N, 4)}}, {.x = {F(2, N), BELOW(N, 2, 3)}, .axis = -1},
    {.x = {F(3, N), BELOW(3, 2, 1)}}, {.x = {F(1, 2, 2), BELOW(2, N, 1, 2)}, .axis = 1},
    {.x = {F(0, N), BELOW(N, 0, 2)}, .axis = 1},
};
/* whole[0] is the order, and whole[1] is k. */
static const op_setting orders[] = {
    {.x = {F(N)}, .whole = {WGT_ASCENDING, 2}}, {.x = {F(2, N)}, .whole = {WGT_DESCENDING, 1}},
    {.x = {F(2, N, 2)}, .axis = -2, .whole = {WGT_DESCENDING, 3}}, {.x = {F(N, 0)}, .axis = 1},
};
static const op_setting choices[] = {{.x = {F(N), BELOW0(1000)}}, {.x = {F(N, 2), BELOW(1000, 2)}}};

/* `number` is the scale. whole[0] says whether it is causal, from position whole[1] if that is not
 * 0. At position -1 the first query sees nothing. */
static const op_setting attentions[] = {
    {.x = {F(2, N), F(3, N), F(3, 2)}}, {.x = {F(2, 2, 2), F(1, N, 2), F(1, N, 1)}, .number = 0.5},
    {.x = {F(1, 3, 2), F(1, 3, 2), F(1, 3, N)}, .whole = {1}},
    {.x = {F(2, 2), F(N, 2), F(N, 2)}, .whole = {1, 1}},
    {.x = {F(3, 1), F(2, 1), F(2, N)}, .whole = {1, -1}}, {.x = {F(2, N), F(0, N), F(0, 2)}},
};

#define WINDOW(...) .window = {sizeof(wgt_window), __VA_ARGS__}
static const op_setting convolutions[] = {
    {.x = {F(1, 3, 3, N), F(2, N, 2, 2)}, WINDOW(.stride = {0, 0})},
    {.x = {F(2, 2, 3, 1), F(N, 1, 3, 3)}, WINDOW(.padding = {1, 1})},
    {.x = {F(1, 5, 4, 2), F(2, 2, 2, 3)}, WINDOW(.stride = {2, 3}, .padding = {0, 2})},
    {.x = {F(1, 4, 4, 4), F(6, 2, 2, 1)}, WINDOW(.stride = {1, 2}, .padding = {3, 0}, .dilation = {3, 2})},
    {.x = {F(1, 2, 3, N), F(N, 1, 1, 2)}, WINDOW(.dilation = {1, 2})},
    {.x = {F(0, 2, 2, N), F(2, N, 1, 1)}, WINDOW(.stride = {0, 0})},
    {.x = {F(1, 2, 2, 0), F(N, 0, 2, 1)}, WINDOW(.stride = {0, 0})},
    {.x = {F(1, 2, 2, 2), F(0, 2, 2, 1)}, WINDOW(.stride = {0, 0})},
};
static const op_setting convolutions_1d[] = {
    {.x = {F(1, 4, N), F(2, N, 2)}, WINDOW(.stride = {0})},
    {.x = {F(2, 5, 4), F(2, 2, 2)}, WINDOW(.stride = {2}, .padding = {1}, .dilation = {3})},
    {.x = {F(0, 2, N), F(2, N, 1)}, WINDOW(.stride = {0})},
};
/* whole[0] is the number of groups. */
static const op_setting transposed_1d[] = {
    {.x = {F(1, 3, N), F(N, 2, 2)}, .whole = {1}, WINDOW(.stride = {0})},
    {.x = {F(2, 3, 2), F(2, 2, 2)}, .whole = {2}, WINDOW(.stride = {3}, .padding = {2}, .output_padding = {2})},
};
static const op_setting transposed_2d[] = {
    {.x = {F(1, 2, 2, N), F(N, 2, 2, 2)}, .whole = {1}, WINDOW(.stride = {2, 2})},
    {.x = {F(2, 2, 2, 1), F(1, N, 3, 1)}, .whole = {1}, WINDOW(.stride = {2, 1}, .padding = {1, 0}, .output_padding = {1, 0})},
    {.x = {F(1, 1, 2, 4), F(4, 1, 1, 2)}, .whole = {2}, WINDOW(.dilation = {1, 2}, .output_padding = {0, 1})},
    {.x = {F(1, 2, 1, 2), F(2, 1, 2, 2)}, .whole = {2}, WINDOW(.stride = {3, 1})},
    {.x = {F(0, 2, 2, N), F(N, 2, 1, 1)}, .whole = {1}, WINDOW(.stride = {0, 0})},
    {.x = {F(1, 2, 2, 0), F(0, N, 1, 1)}, .whole = {1}, WINDOW(.stride = {0, 0})},
};
/* The height, the width and the mode. */
static const op_setting resizings[] = {
    {.x = {F(1, 2, 2, N)}, .whole = {4, 3, WGT_BILINEAR}}, {.x = {F(2, 1, 3, 1)}, .whole = {2, 2, WGT_BILINEAR}},
    {.x = {F(1, 3, 2, N)}, .whole = {2, 5, WGT_NEAREST}}, {.x = {F(0, 2, 2, N)}, .whole = {2, 3, WGT_NEAREST}},
};
static const op_setting channel_groups[] = {
    {.x = {F(1, N, 4)}, .whole = {2}}, {.x = {F(2, 2, 2, 2)}, .whole = {2}},
    {.x = {F(2, N)}, .whole = {1}}, {.x = {F(0, N, 2)}, .whole = {2}},
};
static const op_setting poolings[] = {
    {.x = {F(1, 2, 3, N)}, .whole = {2, 2}, WINDOW(.stride = {0, 0})},
    {.x = {F(2, 3, 4, 1)}, .whole = {3, 2}, WINDOW(.stride = {1, 2}, .padding = {1, 1})},
    {.x = {F(1, 4, 3, 2)}, .whole = {2, 1}, WINDOW(.stride = {1, 1}, .padding = {1, 0}, .dilation = {2, 1})},
    {.x = {F(0, 2, 2, N)}, .whole = {1, 2}, WINDOW(.stride = {0, 0})},
};
static const op_setting batches[] = {
    {.x = {F(3, N), F(N), F(N)}}, {.x = {F(2, N, 2, 2), F(2), F(2)}}, {.x = {F(1, 2), F(2), F(2)}},
    {.x = {F(0, N), F(N), F(N)}}, {.x = {F(N, 0), F(0), F(0)}},
};

#define LABELLED_SCORES                                                                            \
    {.x = {F(N), BELOW0(N)}},                                                                      \
    {.x = {F(2, N), BELOW(N, 2)}},                                                                 \
    {.x = {F(N, 2, 2), BELOW(2, N, 2)}},                                                           \
    {.x = {F(N, 1), BELOW(1, N)}},                                                                 \
    {.x = {F(0, N), BELOW(N, 0)}}
static const op_setting labelled_scores[] = {LABELLED_SCORES};
/* `number` is the smoothing; whole[0] says whether label whole[1] is ignored. */
static const op_setting entropies[] = {
    LABELLED_SCORES,
    {.x = {F(2, N), BELOW(N, 2)}, .number = 0.25},
    {.x = {F(6, N), BELOW(2, 6)}, .whole = {1, 1}},
    {.x = {F(6, N), {INDEX_OPERAND, LIST(6), -1, 2}}, .number = 0.125, .whole = {1, -1}},
    {.x = {F(2, N), UNIT(2, N)}},
    {.x = {F(N), UNIT(N)}, .number = 0.25},
};
static const op_setting pairs[] = {
    {.x = {F0, {FLOAT_OPERAND, {0}, 0.1, 0.9}}}, {.x = {F(2, N), UNIT(2, N)}}, {.x = {F(0), F(0)}},
};

static const op_setting draws[] = {
    {.x = {BELOW0(1000)}, .shape = {0}},
    {.x = {BELOW(1000, 2)}, .shape = LIST(2, N)},
    {.x = {BELOW0(1000)}, .shape = LIST(0, N)},
};
static const op_setting dropouts[] = {
    {.x = {F0, BELOW0(1000)}, .number = 0.125},
    {.x = {F(4, N), BELOW(1000, 2)}, .number = 0.375},
    {.x = {F(0, N), BELOW0(1000)}, .number = 0.5},
};

/* Operands that an op accepts, whatever finite differences do to one element. A bad operand is
 * passed on as it is, for the op to refuse. */
static wgt_var prepared(wgt_var (*prepare)(wgt_var), wgt_var a) {
    if (wgt_tape_status(a.tape) != WGT_OK)
        return a;
    const wgt_position start = wgt_mark(a.tape);
    const wgt_var result = prepare(a);
    const wgt_status status = wgt_tape_status(a.tape);
    if (status != WGT_ERROR_STALE && status != WGT_ERROR_TYPE)
        return result;
    wgt_rewind(a.tape, start);
    return a;
}

static wgt_var symmetric(wgt_var a) { return wgt_scale(wgt_add(a, wgt_transpose(a)), 0.5); }

/* a / 8 + diag(1, 2, ...), whose columns are independent, and eigenvalues apart. */
static wgt_var spread_out(wgt_var a) {
    a = wgt_scale(a, 0.125);
    const wgt_shape shape = wgt_shape_of(a);
    if (shape.rank < 2)
        return a;
    const wgt_var ones = wgt_full(a.tape, wgt_type_of(a), shape, 1);
    return wgt_add(a, wgt_tril(wgt_triu(wgt_cumsum(ones, -2), 0), 0));
}

static wgt_var spread_symmetric(wgt_var a) { return spread_out(symmetric(a)); }

static wgt_var increasing(wgt_var steps) {
    return wgt_sub(wgt_cumsum(steps, 0), wgt_constant(steps.tape, 1.25));
}

static wgt_var with_rows_reversed(wgt_var a) { return wgt_slice(a, -2, INT64_MAX, INT64_MIN, -1); }

/* ROW(name, settings, expected values, defies differences, call) */
#define ROWS(ROW)                                                                                  \
    ROW(where, index_conditions, expect_where, false, wgt_where(x[0], x[1], x[2]))                 \
    ROW(cast, any_shape, expect_float32, true, wgt_cast(wgt_cast(x[0], WGT_FLOAT32), s->type))     \
    ROW(scale, any_shape, expect_scale, false, wgt_scale(x[0], -1.5))                              \
    ROW(sum, reductions, expect_sum, false, wgt_sum(x[0], s->axes))                                \
    ROW(mean, reductions, expect_mean, false, wgt_mean(x[0], s->axes))                             \
    ROW(product, products, expect_product, false, wgt_product(x[0], s->axes))                      \
    ROW(max_over, extremes, expect_max, false, wgt_max_over(x[0], s->axes))                        \
    ROW(min_over, extremes, expect_min, false, wgt_min_over(x[0], s->axes))                        \
    ROW(norm, reductions, expect_norm, false, wgt_norm(x[0], s->axes))                             \
    ROW(logsumexp, reductions, expect_logsumexp, false, wgt_logsumexp(x[0], s->axes))              \
    ROW(variance, reductions, expect_variance, false,                                              \
        wgt_variance(x[0], s->axes, (int)s->whole[0]))                                             \
    ROW(std, spreads, expect_std, false, wgt_std(x[0], s->axes, (int)s->whole[0]))                 \
    ROW(cumprod, running_products, expect_cumprod, false, wgt_cumprod(x[0], s->axis))              \
    ROW(layer_norm, reductions, expect_layer_norm, false,                                          \
        wgt_layer_norm(x[0], s->axes, LAYER_NORM_EPSILON))                                         \
    ROW(rms_norm, reductions, expect_rms_norm, false,                                              \
        wgt_rms_norm(x[0], s->axes, LAYER_NORM_EPSILON))                                           \
    ROW(group_norm, channel_groups, expect_group_norm, false,                                      \
        wgt_group_norm(x[0], s->whole[0], LAYER_NORM_EPSILON))                                     \
    ROW(argmax, nonempty_lines, expect_argmax, false, wgt_argmax(x[0], s->axis))                   \
    ROW(softmax, lines, expect_softmax, false, wgt_softmax(x[0], s->axis))                         \
    ROW(log_softmax, lines, expect_log_softmax, false, wgt_log_softmax(x[0], s->axis))             \
    ROW(cumsum, lines, expect_cumsum, false, wgt_cumsum(x[0], s->axis))                            \
    ROW(reshape, reshapes, expect_reshape, false, wgt_reshape(x[0], s->shape))                     \
    ROW(transpose, matrices, expect_transpose, false, wgt_transpose(x[0]))                         \
    ROW(permute, permutations, expect_permute, false, wgt_permute(x[0], s->axes))                  \
    ROW(broadcast, broadcasts, expect_broadcast, false, wgt_broadcast(x[0], s->shape))             \
    ROW(slice, slices, expect_slice, false,                                                        \
        wgt_slice(x[0], s->axis, s->whole[0], s->whole[1], s->whole[2]))                           \
    ROW(select, selections, expect_select, false, wgt_select(x[0], s->axis, s->whole[0]))          \
    ROW(at, picks, expect_at, false, wgt_at(x[0], s->whole[0]))                                    \
    ROW(concat, concatenations, expect_concat, false, wgt_concat(x, 3, s->axis))                   \
    ROW(stack, stacks, expect_stack, false, wgt_stack(x, 3, s->axis))                              \
    ROW(pad, pads, expect_pad, false, wgt_pad(x[0], s->axis, s->whole[0], s->whole[1], s->number)) \
    ROW(gather, lookups, expect_gather, false, wgt_gather(x[0], s->axis, x[1]))                    \
    ROW(scatter_add, lookups, expect_scatter_add, false,                                           \
        wgt_scatter_add(x[0], s->axis, x[1], x[2]))                                                \
    ROW(scatter, lookups, expect_scatter, false, wgt_scatter(x[0], s->axis, x[1], x[2]))           \
    ROW(matmul, matrix_products, expect_matmul, false, wgt_matmul(x[0], x[1]))                     \
    ROW(cholesky, factorings, expect_cholesky, false, wgt_cholesky(prepared(symmetric, x[0])))       \
    ROW(solve_triangular, solves, expect_solve, false,                                             \
        wgt_solve_triangular(x[0], x[1], (wgt_triangle)s->whole[0]))                               \
    ROW(solve, systems, expect_general_solve, false,                                               \
        wgt_solve(prepared(with_rows_reversed, x[0]), x[1]))                                       \
    ROW(inverse, factorings, expect_inverse, false, wgt_inverse(x[0]))                             \
    ROW(logdet, factorings, expect_logdet, false, signed_logdet(x[0]))                             \
    ROW(qr, rectangles, expect_qr, false, both_factors(prepared(spread_out, x[0])))                \
    ROW(eigh, small_squares, expect_eigh, false, eigenpairs(prepared(spread_symmetric, x[0])))     \
    ROW(root, small_systems, expect_root, false, root(x))                                          \
    ROW(conjugate_gradients, small_systems, expect_symmetric_solve, false, iterate(x))             \
    ROW(einsum, contractions, expect_einsum, false, wgt_einsum(einsum_formulas[s->whole[0]], x, 3))\
    ROW(tril, diagonals, expect_tril, false, wgt_tril(x[0], s->whole[0]))                          \
    ROW(triu, diagonals, expect_triu, false, wgt_triu(x[0], s->whole[0]))                          \
    ROW(diagonal, diagonals, expect_diagonal, false, wgt_diagonal(x[0], s->whole[0]))              \
    ROW(diagonal_matrix, vectors, expect_diagonal_matrix, false, wgt_diagonal_matrix(x[0]))        \
    ROW(take_along_axis, lines_of_indices, expect_take_along_axis, false,                          \
        wgt_take_along_axis(x[0], s->axis, x[1]))                                                  \
    ROW(sort, orders, expect_sort, false, wgt_sort(x[0], s->axis, (wgt_order)s->whole[0]))         \
    ROW(argsort, orders, expect_argsort, false, wgt_argsort(x[0], s->axis, (wgt_order)s->whole[0]))\
    ROW(top_k, orders, expect_top_k, false, wgt_top_k(x[0], s->axis, s->whole[1], NULL))           \
    ROW(interp, tables, expect_interp, false, wgt_interp(x[0], prepared(increasing, x[1]), x[2]))  \
    ROW(categorical, choices, NULL, false, wgt_categorical(x[0], x[1], 4))                         \
    ROW(attention, attentions, expect_attention, false, attention(x, s))                           \
    ROW(conv1d, convolutions_1d, expect_conv1d, false, wgt_conv1d(x[0], x[1], &s->window))         \
    ROW(conv2d, convolutions, expect_conv2d, false, wgt_conv2d(x[0], x[1], &s->window))            \
    ROW(conv_transpose1d, transposed_1d, expect_conv_transpose1d, false,                           \
        wgt_conv_transpose1d(x[0], x[1], s->whole[0], &s->window))                                 \
    ROW(conv_transpose2d, transposed_2d, expect_conv_transpose2d, false,                           \
        wgt_conv_transpose2d(x[0], x[1], s->whole[0], &s->window))                                 \
    ROW(upsample2d, resizings, expect_upsample2d, false,                                           \
        wgt_upsample2d(x[0], s->whole[0], s->whole[1], (wgt_interpolation)s->whole[2]))            \
    ROW(max_pool2d, poolings, expect_max_pool2d, false,                                            \
        wgt_max_pool2d(x[0], s->whole[0], s->whole[1], &s->window))                                \
    ROW(avg_pool2d, poolings, expect_avg_pool2d, false,                                            \
        wgt_avg_pool2d(x[0], s->whole[0], s->whole[1], &s->window))                                \
    ROW(batch_norm, batches, expect_batch_norm, false,                                             \
        wgt_batch_norm(x[0], x[1], x[2], LAYER_NORM_EPSILON, NULL, NULL))                          \
    ROW(cross_entropy, entropies, expect_cross_entropy, false, cross_entropy(x, s))                \
    ROW(svm_loss, labelled_scores, expect_svm_loss, false, wgt_svm_loss(x[0], x[1]))               \
    ROW(squared_error, pairs, expect_squared_error, false, wgt_squared_error(x[0], x[1]))          \
    ROW(sigmoid_cross_entropy, pairs, expect_sigmoid_cross_entropy, false,                           \
        wgt_sigmoid_cross_entropy(x[0], x[1]))                                                      \
    ROW(uniform, draws, NULL, false, wgt_uniform(x[0], 1, s->type, s->shape))                      \
    ROW(normal, draws, NULL, false, wgt_normal(x[0], 2, s->type, s->shape))                        \
    ROW(dropout, dropouts, NULL, false, wgt_dropout(x[0], s->number, x[1], 3))                     \
    ROW(checkpoint, pairs, expect_a_sin_b, false, wgt_checkpoint(a_sin_b, NULL, x, 2))             \
    ROW(custom, pairs, expect_a_sin_b, false, wgt_custom(&custom_a_sin_b, x, 2))
/* clang-format on */

static wgt_var cross_entropy(const wgt_var *x, const op_setting *s) {
    wgt_cross_entropy_options options = {.size = sizeof options,
                                         .smoothing = s->number,
                                         .has_ignored = s->whole[0],
                                         .ignored = s->whole[1]};
    return wgt_cross_entropy(x[0], x[1], &options);
}

static wgt_var attention(const wgt_var *x, const op_setting *s) {
    wgt_attention_options options = {
        .size = sizeof options, .scale = s->number, .causal = s->whole[0]};
    const wgt_var position = wgt_full(x->tape, WGT_INDEX, WGT_SCALAR_SHAPE, s->whole[1]);
    options.position = s->whole[1] ? &position : NULL;
    return wgt_attention(x[0], x[1], x[2], &options);
}

static wgt_var signed_logdet(wgt_var a) {
    wgt_var sign, size = wgt_logdet(prepared(with_rows_reversed, a), &sign);
    return wgt_add(size, sign);
}

static wgt_var joined(wgt_var a, wgt_var b) {
    const wgt_var flat[] = {wgt_reshape(a, WGT_SHAPE((int64_t)wgt_size(a))),
                            wgt_reshape(b, WGT_SHAPE((int64_t)wgt_size(b)))};
    return wgt_concat(flat, 2, 0);
}

static wgt_var both_factors(wgt_var a) {
    wgt_var r, q = wgt_qr(a, &r);
    return joined(q, r);
}

static wgt_var eigenpairs(wgt_var a) {
    wgt_var vectors, values = wgt_eigh(a, &vectors);
    return joined(values, vectors);
}

#define GIVEN(k) ((const wgt_var *)user)[k]
FUNCTION(sinh_residual, wgt_sub(wgt_matmul(GIVEN(0), wgt_sinh(*x)), GIVEN(1)))
FUNCTION(symmetric_product, wgt_matmul(symmetric(GIVEN(0)), *x))

static wgt_var root(const wgt_var *x) {
    return wgt_root(sinh_residual, (void *)x, wgt_asinh(wgt_solve(x[0], x[1])), NULL);
}

static wgt_var iterate(const wgt_var *x) {
    const wgt_cg_options tight = {sizeof tight, .tolerance = wgt_type_of(x[1]) ? 1e-9 : 1e-17};
    return wgt_conjugate_gradients(symmetric_product, (void *)x, x[1], &tight);
}

FUNCTION(a_sin_b, wgt_mul(x[0], wgt_sin(x[1])))

static const char *a_sin_b_forward(void *user, const wgt_array *x, size_t count,
                                   const wgt_array *y) {
    (void)user, (void)count;
    if (y->type > WGT_FLOAT32 || x[1].type != y->type || count_of(x[1].shape) != count_of(y->shape))
        return "takes floats of one type and size";
    for (size_t i = 0; i < count_of(y->shape); i++)
        if (y->type == WGT_FLOAT32)
            ((float *)y->data)[i] = ((float *)x[0].data)[i] * sinf(((float *)x[1].data)[i]);
        else
            ((double *)y->data)[i] = ((double *)x[0].data)[i] * sin(((double *)x[1].data)[i]);
    return NULL;
}

static wgt_var a_sin_b_rule(void *user, const wgt_var *x, size_t count, wgt_var y, wgt_var upstream,
                            size_t which) {
    (void)user, (void)count, (void)y;
    return wgt_mul(upstream, which == 0 ? wgt_sin(x[1]) : wgt_mul(x[0], wgt_cos(x[1])));
}

static const wgt_custom_op custom_a_sin_b = {.size = sizeof custom_a_sin_b,
                                             .name = "a_sin_b",
                                             .forward = a_sin_b_forward,
                                             .rule = a_sin_b_rule};

#define DEFINE(name, settings, expect, defies, call)                                               \
    static wgt_var record_##name(const wgt_var *x, const op_setting *s) {                          \
        (void)s;                                                                                   \
        return call;                                                                               \
    }
ROWS(DEFINE)

#define ENTRY(name, settings, expect, defies, call)                                                \
    {#name, settings, COUNT(settings), NULL, record_##name, expect, defies},
static const op_row rows[] = {ROWS(ENTRY)};

size_t op_row_count(void) { return reference_count + COUNT(rows); }

op_row op_row_at(size_t index) {
    if (index >= reference_count)
        return rows[index - reference_count];
    const reference *op = &references[index];
    return (op_row){.name = op->name,
                    .settings = elementwise,
                    .setting_count = COUNT(elementwise),
                    .elementwise = op,
                    .defies_differences = strcmp(op->name, "stop_gradient") == 0};
}
