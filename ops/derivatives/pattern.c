/* Walks forward from the xs, and gives each element of each value the set of the columns that it
 * depends on. A loop's body is walked once for each step. */
#include "ops/derivatives/pattern.h"

#include "core/tape/extract.h"
#include "core/tape/scan.h"
#include "ops/derivatives/dependence.h"

/* The tape, or one step of a loop's body. */
typedef struct graph {
    wgi_column_sets *all;
    uint32_t end;
    uint32_t **sets;       /* by node; NULL if all are empty */
    const bool *is_needed; /* likewise; NULL for all */
    const wgi_subgraph *body;
    const wgi_dependent *outside; /* the inputs of the body's loop */
    size_t first_captured;
} graph;

static wgi_subgraph_node node_at(const graph *g, uint32_t k) {
    return g->body ? g->body->nodes[k] : wgi_describe_node(g->all->tape, k);
}

static wgi_dependent value_at(const graph *g, uint32_t k) {
    if (g->body) {
        const bool is_captured = k >= g->first_captured && k < g->body->input_count;
        return (wgi_dependent){g->sets[k], g->body->nodes[k].layout,
                               is_captured ? g->outside[k].constant : WGI_NONE};
    }
    const wgi_node *node = wgi_node_at(g->all->tape, k);
    return (wgi_dependent){g->sets[k], wgi_layout_of(node),
                           node->flags & WGI_VARIES ? WGI_NONE : wgi_var_at(g->all->tape, k)};
}

static void *zeros(const graph *g, size_t count, size_t size) {
    return wgi_take_zeros(g->all->tape, &g->all->tape->work, count * size);
}

/* The node's sets, which are made if it has none yet. */
static uint32_t *sets_at(const graph *g, uint32_t k) {
    if (!g->sets[k])
        g->sets[k] = zeros(g, wgi_count(&value_at(g, k).layout->shape), sizeof(uint32_t));
    return g->sets[k];
}

/* to |= from, which may be NULL. Returns whether that changes anything. */
static bool add_sets(const graph *g, uint32_t *to, const uint32_t *from, size_t count) {
    bool changes = false;
    for (size_t i = 0; to && from && i < count; i++) {
        const uint32_t before = to[i];
        changes |= (to[i] = wgi_union(g->all, before, from[i])) != before;
    }
    return changes;
}

/* ---- Loops ---- */

typedef struct loop {
    const graph *outer;
    const wgi_scan *scan;
    const wgi_dependent *in;
    graph body;
    uint32_t **states, *results; /* the second lists nodes of the outer graph */
    size_t result_count;
    bool may_end_early; /* then a state keeps all that it had at any step */
} loop;

static size_t size_in_body(const loop *l, size_t k) {
    return wgi_count(&l->scan->body.nodes[k].layout->shape);
}

static wgi_result_attr result_at(const loop *l, size_t i) {
    return *(const wgi_result_attr *)node_at(l->outer, l->results[i]).attr;
}

static bool is_needed(const graph *g, uint32_t k) { return !g->is_needed || g->is_needed[k]; }

static void start_loop(loop *l, uint32_t k) {
    const graph *g = l->outer;
    l->states = zeros(g, l->scan->states, sizeof *l->states);
    l->results = zeros(g, g->end - k, sizeof *l->results);
    for (uint32_t later = k + 1; l->results && later < g->end; later++)
        if (is_needed(g, later) && node_at(g, later).op->kind == WGI_RESULT &&
            node_at(g, later).in[0] == k && wgi_is_float(node_at(g, later).layout->type))
            sets_at(g, l->results[l->result_count++] = later);
    for (size_t i = 0; l->states && i < l->scan->states; i++) {
        l->states[i] = zeros(g, size_in_body(l, i), sizeof(uint32_t));
        add_sets(g, l->states[i], l->in[i].sets, size_in_body(l, i));
    }
}

/* NOLINTBEGIN(misc-no-recursion): as deep as loops nest */
static void walk(const graph *g, uint32_t first);

/* The body reads copies of the states, since one may be the next value of another. */
static bool enter_body(loop *l, size_t step) {
    const wgi_scan *scan = l->scan;
    l->body.sets = zeros(l->outer, scan->body.count, sizeof *l->body.sets);
    for (uint32_t k = 0; l->body.sets && k < scan->body.input_count; k++)
        if (k < scan->states)
            add_sets(&l->body, sets_at(&l->body, k), l->states[k], size_in_body(l, k));
        else if (l->in[k].sets)
            l->body.sets[k] = (uint32_t *)l->in[k].sets +
                              (k < l->body.first_captured ? step * size_in_body(l, k) : 0);
    return wgi_ok(l->outer->all->tape);
}

/* Returns false if the later steps can add nothing. */
static bool walk_step(loop *l, size_t step) {
    if (!enter_body(l, step))
        return false;
    walk(&l->body, l->scan->body.input_count);
    bool goes_on = l->scan->sequences > 0;
    for (size_t i = 0; i < l->result_count; i++) {
        const wgi_result_attr what = result_at(l, i);
        if (what.kind != WGI_ROWS)
            continue;
        const size_t size = size_in_body(l, what.which);
        add_sets(l->outer, l->outer->sets[l->results[i]] + step * size, l->body.sets[what.which],
                 size);
        goes_on = true;
    }
    for (size_t i = 0; i < l->scan->states; i++) {
        if (!l->may_end_early)
            memset(l->states[i], 0, size_in_body(l, i) * sizeof(uint32_t)), goes_on = true;
        goes_on |=
            add_sets(l->outer, l->states[i], l->body.sets[l->scan->next[i]], size_in_body(l, i));
    }
    return goes_on;
}

static void walk_loop(const graph *g, uint32_t k, const wgi_scan *scan, const wgi_dependent *in) {
    wgt_tape *tape = g->all->tape;
    wgi_tensor count;
    const bool is_whole = wgi_read_constant(&in[scan->body.input_count], &count) &&
                          wgi_element(&count, 0) == (double)scan->length;
    loop l = {g,
              scan,
              in,
              {g->all, scan->body.count, .body = &scan->body, .outside = in,
               .first_captured = scan->states + scan->sequences},
              .may_end_early = scan->stop || !is_whole};
    start_loop(&l, k);
    const size_t position = tape->work.position, length = (size_t)scan->length;
    for (size_t i = 0; i < length && walk_step(&l, scan->is_reversed ? length - 1 - i : i); i++)
        wgi_arena_back_to(&tape->work, position);
    for (size_t i = 0; i < l.result_count && wgi_ok(tape); i++) {
        const wgi_result_attr what = result_at(&l, i);
        if (what.kind == WGI_LAST_STATE)
            add_sets(g, g->sets[l.results[i]], l.states[what.which], size_in_body(&l, what.which));
    }
}

/* ---- Any node ---- */

static bool passes(const graph *g, const wgi_subgraph_node *node, size_t which) {
    return g->sets[node->in[which]] && !wgi_is_detached(node->op, which);
}

static void walk_node(const graph *g, uint32_t k) {
    const wgi_subgraph_node node = node_at(g, k);
    const bool is_loop = node.op->kind == WGI_SCAN_NODE;
    bool any = false;
    for (size_t i = 0; i < node.count; i++)
        any |= passes(g, &node, i);
    if (!any || !(is_loop || wgi_is_float(node.layout->type)))
        return;
    uint32_t *out = is_loop ? NULL : sets_at(g, k);
    const size_t position = g->all->tape->work.position;
    wgi_dependent *in = zeros(g, node.count, sizeof *in);
    if (!in)
        return;
    for (size_t i = 0; i < node.count; i++)
        in[i] = value_at(g, node.in[i]);
    if (is_loop) {
        walk_loop(g, k, ((const wgi_scan_attr *)node.attr)->scan, in);
        return;
    }
    for (size_t i = 0; i < node.count; i++)
        if (passes(g, &node, i))
            wgi_add_dependence(g->all, &node, in, i, out);
    wgi_arena_back_to(&g->all->tape->work, position);
}

static void walk(const graph *g, uint32_t first) {
    for (uint32_t k = first; k < g->end && wgi_ok(g->all->tape); k++)
        if (is_needed(g, k))
            walk_node(g, k);
}
/* NOLINTEND(misc-no-recursion) */

/* ---- The tape ---- */

/* The nodes that pass a derivative to the last one. */
static const bool *find_needed(const graph *g, uint32_t first) {
    bool *needed = zeros(g, g->end, sizeof *needed);
    if (!needed)
        return NULL;
    needed[g->end - 1] = true;
    for (uint32_t k = g->end; k-- > first;) {
        const wgi_subgraph_node node = needed[k] ? node_at(g, k) : (wgi_subgraph_node){0};
        for (size_t i = 0; i < node.count; i++)
            needed[node.in[i]] |= !wgi_is_detached(node.op, i);
    }
    return needed;
}

/* Gives each element of the xs its own column, and returns the first of their nodes. */
static uint32_t seed(const graph *g, const wgt_var *xs, size_t count) {
    size_t first = g->end;
    for (size_t i = 0, column = 0; i < count; column += wgt_size(xs[i++])) {
        uint32_t *sets = wgi_index(xs[i]) < g->end ? sets_at(g, wgi_index(xs[i])) : NULL;
        for (size_t j = 0, size = wgt_size(xs[i]); sets && j < size; j++)
            sets[j] = wgi_union(g->all, sets[j], wgi_single_column(column + j));
        first = wgi_min(first, wgi_index(xs[i]));
    }
    return (uint32_t)first;
}

static void list_rows(const graph *g, const uint32_t *sets, wgi_sparsity *pattern) {
    pattern->starts = zeros(g, pattern->rows + 1, sizeof *pattern->starts);
    for (size_t i = 0; i < pattern->rows && wgi_ok(g->all->tape); i++)
        pattern->starts[i + 1] = pattern->starts[i] + *wgi_members(g->all, sets[i]);
    if (wgi_ok(g->all->tape))
        pattern->columns = zeros(g, pattern->starts[pattern->rows], sizeof *pattern->columns);
    for (size_t i = 0; i < pattern->rows && wgi_ok(g->all->tape); i++)
        memcpy(pattern->columns + pattern->starts[i], wgi_members(g->all, sets[i]) + 1,
               wgi_row_length(pattern, i) * sizeof *pattern->columns);
}

bool wgi_find_pattern(wgt_var y, const wgt_var *xs, size_t count, size_t cols,
                      wgi_sparsity *pattern) {
    wgi_column_sets all;
    graph g = {&all, .end = wgi_index(y) + 1};
    *pattern = (wgi_sparsity){wgt_size(y), .cols = cols};
    if (wgi_start_column_sets(&all, y.tape, cols))
        g.sets = zeros(&g, g.end, sizeof *g.sets);
    if (g.sets) {
        const uint32_t first = seed(&g, xs, count);
        g.is_needed = find_needed(&g, first);
        walk(&g, first);
        list_rows(&g, sets_at(&g, g.end - 1), pattern);
    }
    wgi_free_column_sets(&all);
    return wgi_ok(y.tape);
}
