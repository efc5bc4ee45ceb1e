/* Finds an edge's numbers by calling the gradient rules inside one shown op. With the node's real
 * gradient as the upstream, they give the product. With ones, they give the local gradient. */
#include "core/evaluate/draw/edges.h"

#include "core/autodiff/absent.h"
#include "core/autodiff/sweep.h"
#include "core/tape/record.h"

/* One pass back through a shown op. */
typedef struct pass {
    const wgi_edge_finder *finder;
    wgt_tape *tape;
    uint32_t index;
    wgi_shown_op op;
    bool by_element; /* keep each term in the result's shape, and give up at any other kind of op */
    wgt_var *terms;  /* by shown input */
    size_t pending;  /* inner nodes whose gradients have yet to be passed on */
} pass;

static wgt_var apply(unsigned opcode, wgt_var a, wgt_var b) {
    return a.tape->hooks->elementwise(a, b, opcode);
}

static wgt_var leaf_of(wgt_tape *tape, wgi_tensor value) {
    return wgi_record_leaf(tape, WGT_DATA, &value);
}

/* The gradient of x[i] is as large as x, so drawing every x[i] would take quadratic time. */
static bool picks_from_a_much_larger_tensor(const wgi_node_info *info) {
    const wgt_shape taken = wgi_value(info->y).shape, all = wgi_value(wgi_input(info, 0)).shape;
    return info->op->indexes && wgi_count(&all) > 4096 + (uint64_t)1024 * wgi_count(&taken);
}

static wgt_var term_of(const pass *p, wgi_node_info *info, size_t which, wgt_var upstream) {
    const bool is_elementwise = info->op->kind == WGI_ELEMENTWISE || info->op->kind == WGI_CAST;
    if (p->by_element ? !is_elementwise : picks_from_a_much_larger_tensor(info))
        return wgt_fail(p->tape, WGT_ERROR_UNSUPPORTED, "this edge has no such numbers");
    if (!p->by_element)
        return wgi_pass_edge(info, which, upstream);
    const uint32_t pinned = wgi_pin(p->tape);
    const wgt_var term = info->op->rule(info, which, upstream);
    p->tape->pinned = pinned;
    return term;
}

/* Inside a composite op, the terms are added up at its inner nodes, as in a sweep. */
static void pass_node(pass *p, uint32_t index, wgt_var upstream) {
    wgi_node_info info = wgi_node_info_at(p->tape, index);
    const bool is_composite = p->finder->outline->nodes[p->index].composite;
    /* Each edge of a loop would take a run of its gradient. */
    if (info.op->kind == WGI_RESULT || info.op->kind == WGI_SCAN_NODE)
        wgt_fail(p->tape, WGT_ERROR_UNSUPPORTED, "this edge has no such numbers");
    for (size_t which = 0; which < info.count && wgi_ok(p->tape); which++) {
        const uint32_t input = info.in[which];
        if (wgi_is_detached(info.op, which) || !wgi_has_gradient(p->tape, input))
            continue;
        const wgt_var term = term_of(p, &info, which, upstream);
        wgt_var *sum = is_composite ? &p->finder->adjoints[input] : &p->terms[which];
        if (!wgi_ok(term.tape))
            continue;
        p->pending += is_composite && !sum->tape && !p->finder->is_input[input];
        *sum = sum->tape ? apply(OP_add, *sum, term) : term;
    }
}

static wgt_var take_adjoint(const pass *p, uint32_t index) {
    const wgt_var adjoint = p->finder->adjoints[index];
    p->finder->adjoints[index] = WGI_NONE;
    return adjoint;
}

/* Fills p->terms. An input that a composite op takes twice gets its whole term the first time. */
static bool pass_back(pass *p, wgt_var upstream) {
    for (size_t i = 0; i < p->op.count; i++) {
        p->terms[i] = WGI_NONE;
        p->finder->is_input[p->op.in[i]] = true;
    }
    pass_node(p, p->index, upstream);
    for (uint32_t index = p->index; p->pending;) {
        const wgt_var adjoint = p->finder->is_input[--index] ? WGI_NONE : take_adjoint(p, index);
        p->pending -= adjoint.tape != NULL;
        if (adjoint.tape)
            pass_node(p, index, adjoint);
    }
    for (size_t i = 0; i < p->op.count; i++) {
        if (p->finder->adjoints[p->op.in[i]].tape)
            p->terms[i] = take_adjoint(p, p->op.in[i]);
        p->finder->is_input[p->op.in[i]] = false;
    }
    const bool ok = wgi_ok(p->tape);
    wgi_forgive(p->tape);
    return ok;
}

/* A term that no rule has passed is zeros. */
static wgi_tensor value_of(wgt_var term, wgi_tensor like) {
    return wgi_ok(term.tape) ? wgi_value(term) : wgi_zeros_like(&like);
}

static wgi_tensor value_at(const pass *p, uint32_t index) {
    return wgi_node_value(wgi_node_at(p->tape, index));
}

/* 0 times an infinite slope is NaN, unless no gradient came that way, as in a branch that was not
 * taken. The input's gradient shows which it was. */
static wgt_var without_false_nans(wgt_var product, uint32_t input) {
    const wgt_var total = leaf_of(product.tape, wgi_gradient_at(product.tape, input));
    const wgt_var is_true =
        apply(OP_add, apply(OP_equal, product, product), apply(OP_not_equal, total, total));
    return apply(OP_when, product, is_true);
}

static bool is_repeat(const pass *p, size_t which) {
    if (!p->finder->outline->nodes[p->index].composite || p->terms[which].tape)
        return false;
    for (size_t i = 0; i < which; i++)
        if (p->op.in[i] == p->op.in[which])
            return true;
    return false;
}

static bool find_products(pass *p, wgi_edge *edges) {
    if (!pass_back(p, leaf_of(p->tape, wgi_gradient_at(p->tape, p->index))))
        return false;
    for (size_t i = 0; i < p->op.count; i++) {
        const uint32_t input = p->op.in[i];
        const wgt_var term = p->terms[i];
        edges[i].has_product = wgi_was_swept(p->tape, input, p->index) && !is_repeat(p, i);
        edges[i].product =
            value_of(term.tape ? without_false_nans(term, input) : term, value_at(p, input));
    }
    return true;
}

/* The slopes of an elementwise op, or the gradient of a result that is one number. */
static bool find_locals(pass *p, wgi_edge *edges, wgi_local_kind kind) {
    static const double one = 1;
    static const float single_one = 1;
    const wgi_tensor y = value_at(p, p->index);
    const void *data = y.type == WGT_FLOAT64 ? (const void *)&one : &single_one;
    p->by_element = kind == WGI_SLOPES;
    const bool ok =
        pass_back(p, leaf_of(p->tape, (wgi_tensor){(void *)data, y.type, y.shape, {0}}));
    p->by_element = false;
    for (size_t i = 0; ok && i < p->op.count; i++) {
        edges[i].kind = kind;
        edges[i].local = value_of(p->terms[i], kind == WGI_SLOPES ? y : value_at(p, p->op.in[i]));
    }
    return ok;
}

static bool start_jacobians(const pass *p, wgi_edge *edges, size_t rows) {
    bool any = false;
    for (size_t i = 0; i < p->op.count; i++) {
        const size_t cols = wgi_count(&edges[i].product.shape);
        if (!edges[i].has_product || cols > WGI_JACOBIAN_SIDE)
            continue;
        void *data = wgi_take(p->tape, &p->tape->values, rows * cols * sizeof(double));
        edges[i].kind = WGI_JACOBIAN;
        edges[i].local = wgi_dense(WGT_FLOAT64, &WGT_SHAPE((int64_t)rows, (int64_t)cols), data);
        any = true;
    }
    return any && wgi_ok(p->tape);
}

/* Row r is what an upstream of 1 at element r alone passes back. */
static void find_jacobians(pass *p, wgi_edge *edges, size_t rows) {
    wgi_tensor unit = value_at(p, p->index);
    unit = wgi_dense(unit.type, &unit.shape, wgi_take(p->tape, &p->tape->values, wgi_bytes(&unit)));
    bool ok = start_jacobians(p, edges, rows);
    for (size_t row = 0; ok && row < rows; row++) {
        for (size_t i = 0; i < rows; i++)
            wgi_put(unit.data, unit.type, i, i == row ? 1 : WGI_ABSENT);
        ok = pass_back(p, leaf_of(p->tape, unit));
        for (size_t i = 0; ok && i < p->op.count; i++) {
            const wgi_tensor term = value_of(p->terms[i], edges[i].product);
            const size_t cols = edges[i].kind == WGI_JACOBIAN ? wgi_count(&term.shape) : 0;
            for (size_t col = 0; col < cols; col++)
                wgi_put(edges[i].local.data, WGT_FLOAT64, row * cols + col,
                        wgi_element(&term, col));
        }
    }
    for (size_t i = 0; !ok && i < p->op.count; i++)
        edges[i].kind = WGI_NO_LOCAL;
}

const wgi_edge *wgi_edges_of(wgi_edge_finder *finder, uint32_t index) {
    wgt_tape *tape = finder->outline->tape;
    wgi_drop_edges(finder);
    pass p = {finder, tape, index, .op = wgi_shown_op_at(finder->outline, index)};
    wgi_edge *edges =
        wgi_take_array(tape, &tape->values, p.op.count, sizeof *edges + sizeof *p.terms);
    if (!edges)
        return NULL;
    memset(edges, 0, p.op.count * sizeof *edges);
    p.terms = (wgt_var *)(edges + p.op.count);
    const size_t size = wgi_count(&wgi_layout_of(wgi_node_at(tape, index))->shape);
    if (p.op.count && wgi_was_swept(tape, index, index) && find_products(&p, edges) &&
        !find_locals(&p, edges, WGI_SLOPES)) {
        if (size == 1)
            find_locals(&p, edges, WGI_JACOBIAN);
        else if (size <= WGI_JACOBIAN_SIDE)
            find_jacobians(&p, edges, size);
    }
    return wgi_ok(tape) ? edges : NULL;
}

bool wgi_start_edges(wgi_edge_finder *finder, const wgi_outline *outline) {
    wgt_tape *tape = outline->tape;
    const size_t size = outline->end * (sizeof(wgt_var) + sizeof(bool));
    wgt_var *adjoints = wgi_take(tape, &tape->work, size);
    if (adjoints)
        *finder =
            (wgi_edge_finder){outline, memset(adjoints, 0, size), (bool *)(adjoints + outline->end),
                              tape->count, tape->values.position};
    return adjoints != NULL;
}

void wgi_drop_edges(const wgi_edge_finder *finder) {
    wgt_tape *tape = finder->outline->tape;
    if (tape->count > finder->node_count)
        wgi_drop_nodes(tape, finder->node_count);
    wgi_arena_back_to(&tape->values, finder->position);
}
