#include "tests/support/random_graph.h"

#include "tests/support/op_references.h"

typedef struct value {
    wgt_var var;
    int growth; /* ops since it was last squashed into a range */
} value;

typedef struct builder {
    const random_graph *graph;
    wgt_tape *tape;
    uint64_t draws;
    value values[GRAPH_LEAVES + GRAPH_MAX_STEPS];
    size_t count;
} builder;

static uint64_t below(builder *b, uint64_t limit) {
    return wgt_random_bits(b->graph->seed, 1, b->draws++) % limit;
}

/* Half of the picks take the latest value, which makes chains. */
static value earlier_value(builder *b) {
    return b->values[below(b, 2) ? b->count - 1 : below(b, b->count)];
}

static wgt_var indices_below(builder *b, wgt_shape shape, double low, double high) {
    return seeded_leaf(b->tape, WGT_INDEX, shape, below(b, UINT64_MAX), low, high, WGT_CONSTANT);
}

/* x in another shape: by a view if there is one, and else by drawing from its elements. */
static wgt_var fitted(builder *b, wgt_var x, wgt_shape shape) {
    wgt_shape both;
    if (wgt_size(x) == count_of(shape))
        return wgt_reshape(x, shape);
    if (broadcast_together(wgt_shape_of(x), shape, &both) && both.rank == shape.rank &&
        count_of(both) == count_of(shape))
        return wgt_broadcast(x, shape);
    return wgt_gather(wgt_reshape(x, WGT_SHAPE(-1)), 0, indices_below(b, shape, 0, wgt_size(x)));
}

/* A map into (low, high) that never quite flattens, since flat parts would make ties. */
static wgt_var squashed(builder *b, wgt_var x, double low, double high) {
    wgt_var angle = wgt_atan2(x, wgt_constant(b->tape, 1));
    return wgt_add(wgt_mul(angle, wgt_constant(b->tape, (high - low) / 3.2)),
                   wgt_constant(b->tape, (high + low) / 2));
}

static wgt_var heavy_diagonal(builder *b, wgt_var x, int64_t n) {
    dense diagonal = dense_zeros(WGT_SHAPE(n, n));
    for (int64_t i = 0; i < n; i++)
        diagonal.data[i * n + i] = floor(n / 2.0) + 1.5;
    wgt_var heavy = wgt_tensor(b->tape, WGT_FLOAT64, diagonal.shape, diagonal.data, WGT_CONSTANT);
    free(diagonal.data);
    return wgt_add(x, wgt_cast(heavy, b->graph->type));
}

/* x as an operand that should lie in a range. One that spans 0 is only there to limit growth. */
static wgt_var in_range(builder *b, value x, double low, double high, int *growth) {
    if (low > -1 || x.growth >= 2)
        return squashed(b, x.var, low, high);
    *growth = x.growth >= *growth ? x.growth + 1 : *growth;
    return x.var;
}

static value elementwise_step(builder *b) {
    op_row row;
    do
        row = op_row_at(below(b, reference_count));
    while (row.defies_differences);
    const reference *op = row.elementwise;
    wgt_var x[MAX_OPERANDS];
    wgt_shape shape = WGT_SCALAR_SHAPE;
    int growth = 1;
    for (size_t k = 0; k < op->operands; k++) {
        if (k > 0 && below(b, 5) == 0) {
            double share = (below(b, 64) + 0.37) / 64;
            x[k] = wgt_constant(b->tape, op->low + (op->high - op->low) * share);
            continue;
        }
        value picked = earlier_value(b);
        if (!broadcast_together(shape, wgt_shape_of(picked.var), &shape))
            picked.var = fitted(b, picked.var, shape);
        x[k] = in_range(b, picked, op->low, op->high, &growth);
    }
    wgt_var y = op->record(x); /* a choice between two constants is a float64 */
    return (value){wgt_type_of(y) == b->graph->type ? y : wgt_cast(y, b->graph->type), growth};
}

static bool suits_a_graph(const op_case *c) {
    for (size_t k = 0; k < c->operands; k++)
        if (count_of(c->setting.x[k].shape) == 0)
            return false;
    /* An operand that repeats one number would put a deviation on its corner. */
    return !c->row.elementwise && !c->row.defies_differences && strcmp(c->row.name, "std") != 0;
}

static wgt_var operand_for(builder *b, const operand *x, int *growth) {
    if (x->kind == INDEX_OPERAND)
        return indices_below(b, x->shape, x->low, x->high);
    value picked = earlier_value(b);
    picked.var = fitted(b, picked.var, x->shape);
    wgt_var result = in_range(b, picked, x->low, x->high, growth);
    return x->kind == DOMINANT ? heavy_diagonal(b, result, x->shape.size[x->shape.rank - 1])
                               : result;
}

static value tensor_step(builder *b) {
    op_case c;
    do
        c = op_case_at(below(b, op_case_count()), b->graph->type, b->graph->width);
    while (!suits_a_graph(&c) || (b->graph->for_export && !strcmp(c.row.name, "custom")));
    wgt_var x[MAX_OPERANDS] = {0};
    int growth = 1;
    for (size_t k = 0; k < c.operands; k++)
        x[k] = operand_for(b, &c.setting.x[k], &growth);
    if (!strcmp(c.row.name, "norm")) /* its corner is at the zeros that relu and dropout leave */
        x[0] = wgt_add(x[0], wgt_constant(b->tape, 0.37));
    wgt_var y = op_case_apply(&c, x);
    if (wgt_size(y) == 0)
        y = wgt_add(wgt_sum(y, WGT_ALL_AXES), b->values[0].var);
    return (value){is_float(y) ? y : wgt_cast(y, b->graph->type), growth};
}

void random_graph_leaves(wgt_tape *tape, const random_graph *graph, uint64_t draw,
                         wgt_var *leaves) {
    int64_t n = graph->width;
    const wgt_shape shapes[GRAPH_LEAVES] = {WGT_SCALAR_SHAPE, WGT_SHAPE(n), WGT_SHAPE(2, 1),
                                            WGT_SHAPE(2, n)};
    for (size_t k = 0; k < GRAPH_LEAVES; k++)
        leaves[k] = seeded_leaf(tape, graph->type, shapes[graph->scalars_only ? 0 : k],
                                wgt_random_bits(graph->seed, 2 + draw, k), -1.5, 1.5, WGT_VARIABLE);
}

wgt_var random_graph_record(void *user, wgt_tape *tape, const wgt_var *leaves) {
    builder b = {.graph = user, .tape = tape};
    assert_in_range(b.graph->steps, 1, GRAPH_MAX_STEPS);
    for (; b.count < GRAPH_LEAVES; b.count++)
        b.values[b.count] = (value){leaves[b.count], 0};
    wgt_var total = wgt_constant(tape, 0);
    for (int step = 1; step <= b.graph->steps && wgt_tape_status(tape) == WGT_OK; step++) {
        value next = b.graph->scalars_only || below(&b, 2) ? elementwise_step(&b) : tensor_step(&b);
        b.values[b.count++] = next;
        if (step < b.graph->steps && below(&b, 3) > 0)
            continue;
        wgt_var term = squashed(&b, next.var, -1, 1);
        total = wgt_add(total, b.graph->scalars_only ? term : wgt_mean(term, WGT_ALL_AXES));
    }
    return total;
}
