/* Backpropagation. From the last node to the first: add up the gradients that have reached the
 * node, multiply that by the local gradient of each input, and add the product to the input's.
 *
 * Start at pass_node, which does that for any op. After it, pass_scalars does the same on plain
 * doubles, and the loops over the nodes come last. */
#include "core/autodiff/sweep.h"

#include "core/autodiff/scalar_rules.h"
#include "core/autodiff/small_sweep.h"
#include "core/tape/record.h"
#include "core/tape/small.h"
#include "core/tape/twins.h"

/* ---- Which nodes take a gradient ---- */

static inline unsigned marks_at(const wgi_sweep *sweep, uint32_t index) {
    return sweep->marks && wgi_is_member(&sweep->nodes, index) ? sweep->marks[index - sweep->base]
                                                               : 0;
}

static bool takes_gradient(const wgi_sweep *sweep, uint32_t index) {
    return wgi_node_at(sweep->tape, index)->flags & WGI_TAKES_GRADIENT;
}

static bool is_wanted(const wgi_sweep *sweep, uint32_t index) {
    if (sweep->only_twins)
        return wgi_first_twin(wgi_node_at(sweep->tape, index));
    return sweep->marks ? marks_at(sweep, index) & WGI_WANTED : takes_gradient(sweep, index);
}

/* The node whose adjoint takes a gradient for node `index`: itself, or its first twin. A recorded
 * sweep leaves the terms of transposes and reshapes apart, since a plan adds those up faster once
 * they have been turned back. */
static uint32_t collector_of(wgi_sweep *sweep, uint32_t index, bool is_partial) {
    const wgi_node *node = wgi_node_at(sweep->tape, index);
    if (!sweep->merges || !wgi_first_twin(node) ||
        (sweep->marks && !is_partial && !node->details->op->indexes))
        return index;
    sweep->has_merged = true;
    return wgi_first_twin(node) - 1;
}

static unsigned held_inputs(const wgi_sweep *sweep, const wgi_node_info *info) {
    unsigned held = 0;
    for (size_t which = 0; which < info->count && which < 2; which++)
        if (!takes_gradient(sweep, info->in[which]) && !marks_at(sweep, info->in[which]))
            held |= WGI_INPUT(which);
    return held;
}

/* ---- One edge ---- */

static void check_finite(wgt_var gradient, const char *what, uint32_t index) {
    if (wgi_ok(gradient.tape) && gradient.tape->check_finite)
        wgi_check_finite(gradient, "backward", what, index);
}

wgt_var wgi_pass_edge(wgi_node_info *info, size_t which, wgt_var upstream) {
    wgt_tape *tape = info->y.tape;
    if (info->op->indexes)
        return tape->hooks->indexing_adjoint(wgi_input(info, 0),
                                             &(wgi_partial_gradient){NULL, info->y, upstream});
    uint32_t pinned = wgi_pin(tape);
    /* For the mean in x - mean, it is cheaper to negate the sums than each of their terms. */
    if (info->op->kind == WGI_ELEMENTWISE && info->op->opcode == OP_sub && which && wgi_ok(tape))
        upstream = tape->hooks->unbroadcast(upstream, wgi_input(info, which));
    wgt_var term = info->op->rule(info, which, upstream);
    if (wgi_ok(term.tape))
        term = tape->hooks->unbroadcast(term, wgi_input(info, which));
    tape->pinned = pinned;
    check_finite(term, "the gradient passed back by", wgi_index(info->y));
    return term;
}

/* Passes a gradient along one edge. If the term was added in place, the nodes that the rule
 * recorded are dropped, so a weight that is used a thousand times does not leave a thousand
 * gradients behind. */
static void pass_to_input(wgi_sweep *sweep, wgi_node_info *info, size_t which, wgt_var upstream) {
    wgt_tape *tape = sweep->tape;
    const uint32_t count = tape->count, input = info->in[which];
    const size_t position = tape->values.position;
    const unsigned spares = sweep->marks ? 0 : tape->sweep.spares->free;
    info->before_pole = sweep->wrt_data || wgi_node_at(tape, input)->flags & WGI_AFTER_POLE;
    if (sweep->marks && which == 1 && info->op->joined_rule &&
        wgi_join_product(sweep, collector_of(sweep, input, false), info, upstream))
        return;
    const wgt_var term = wgi_pass_edge(info, which, upstream);
    const bool is_shared = info->memo.tape != NULL;
    if (wgi_add_term(sweep, collector_of(sweep, input, false), term,
                     is_shared ? UINT32_MAX : count) &&
        !is_shared) {
        wgi_drop_nodes(tape, count);
        wgi_arena_back_to(&tape->values, position);
        tape->sweep.spares->free = spares;
    }
}

/* ---- One node ---- */

static bool may_pass(wgt_tape *tape, const wgi_node *node) {
    if (wgi_is_overwritten(node))
        wgt_fail(tape, WGT_ERROR_STALE,
                 "backward: parameter \"%s\" was overwritten after the graph was recorded",
                 node->details->source->name);
    else if (wgi_is_leaf(node, WGI_GRADIENT_LEAF))
        wgt_fail(tape, WGT_ERROR_UNSUPPORTED,
                 "backward: a result of wgt_grad cannot be differentiated; use wgt_gradients, or "
                 "wgt_stop_gradient to keep it as a plain value");
    return wgi_ok(tape);
}

void wgi_pass_to_inputs(wgi_sweep *sweep, uint32_t index, wgt_var upstream) {
    wgt_tape *tape = sweep->tape;
    wgi_node_info info = wgi_node_info_at(tape, index);
    info.held = held_inputs(sweep, &info);
    for (size_t which = 0; which < info.count && wgi_ok(tape); which++) {
        if (wgi_is_detached(info.op, which) || !is_wanted(sweep, info.in[which]))
            continue;
        if (info.op->indexes || info.op->kind == WGI_RESULT)
            wgi_add_partial(sweep, collector_of(sweep, info.in[which], true), info.y, upstream);
        else
            pass_to_input(sweep, &info, which, upstream);
    }
}

/* A loop's rule takes the gradients of all its results at once, and gives all the terms. */
static void pass_scan(wgi_sweep *sweep, uint32_t index) {
    wgt_tape *tape = sweep->tape;
    const wgi_partial_gradient *results = wgi_take_partials(sweep, index);
    const wgi_node_info info = wgi_node_info_at(tape, index);
    wgt_var *terms = results ? wgi_take(tape, &tape->work, info.count * (sizeof *terms + 1)) : NULL;
    if (!terms)
        return;
    uint8_t *marks = (uint8_t *)(terms + info.count);
    for (size_t i = 0; i < info.count; i++) {
        terms[i] = WGI_NONE;
        marks[i] = (uint8_t)(marks_at(sweep, info.in[i]) | is_wanted(sweep, info.in[i]));
    }
    info.op->rule_of_results(&info, &(wgi_upstreams){results, marks, sweep->wrt_data, terms});
    for (size_t i = 0; i < info.count; i++) {
        check_finite(terms[i], "the gradient passed back by", index);
        wgi_add_term(sweep, collector_of(sweep, info.in[i], false), terms[i], UINT32_MAX);
    }
}

/* One node: adjoint of each input += upstream * local gradient. */
static void pass_node(wgi_sweep *sweep, uint32_t index) {
    wgt_tape *tape = sweep->tape;
    if (wgi_op_of(tape, wgi_node_at(tape, index))->kind == WGI_SCAN_NODE) {
        pass_scan(sweep, index);
        return;
    }
    const uint32_t first = tape->count;
    wgt_var upstream = wgi_total(sweep, index);
    check_finite(upstream, "the gradient at", index);
    if (upstream.tape && may_pass(tape, wgi_node_at(tape, index)))
        wgi_pass_to_inputs(sweep, index, upstream);
    wgi_free_temporaries(sweep, first);
}

/* The fast path of pass_node, for scalars of one type in an eager sweep: it works on plain doubles
 * and records nothing. It goes back from `end` until it meets another kind of node or the start of
 * the page, and returns the new `end`. */
enum { NOT_PLAIN = WGI_HAS_DETAILS | WGI_DEFERRED };
INLINE uint32_t pass_scalars(wgi_sweep *sweep, uint32_t end, bool is_single) {
    const wgt_tape *tape = sweep->tape;
    const unsigned op = WGI_SCALAR_OP | WGI_TAKES_GRADIENT,
                   needed = op | (is_single ? 0 : WGI_SCALAR);
    const uint32_t first = (end - 1) / WGI_PAGE * WGI_PAGE;
    const wgi_node *node = wgi_node_at(tape, end - 1) + 1;
    const bool *touched = sweep->touched;
    wgi_adjoint *adjoints = sweep->adjoints;
    for (wgi_adjoint *adjoint = adjoints + end; adjoint > adjoints + first;) {
        node--, adjoint--;
        wgi_prefetch(node, -2 * WGI_PREFETCH_BYTES);
        const double upstream = adjoint->scalar;
        const unsigned kind = node->flags & (op | WGI_SCALAR | NOT_PLAIN);
        if (__builtin_expect(kind == needed && !wgi_is_absent(upstream), true)) {
            const uint32_t a = node->in[0], b = node->in[1];
            if (__builtin_expect(!(touched[a / WGI_PAGE] & touched[b / WGI_PAGE]), false))
                wgi_touch(sweep, a), wgi_touch(sweep, b);
            const pair passed = scalar_rule(tape, node, upstream, is_single); /* upstream * local */
            adjoints[a].scalar += passed.a;
            adjoints[b].scalar += passed.b;
        } else if (kind & NOT_PLAIN || kind == (needed ^ WGI_SCALAR)) {
            return (uint32_t)(adjoint - adjoints) + 1;
        }
    }
    return first;
}

/* Each is a function of its own, so that its loop gets all the registers. */
__attribute__((noinline)) static uint32_t pass_doubles(wgi_sweep *sweep, uint32_t end) {
    return pass_scalars(sweep, end, false);
}

__attribute__((noinline)) static uint32_t pass_singles(wgi_sweep *sweep, uint32_t end) {
    return pass_scalars(sweep, end, true);
}

/* The fast path of pass_node for an op on scalars in a recorded sweep. It has nothing to broadcast
 * or to free. */
static void record_scalar_rule(wgi_sweep *sweep, uint32_t index) {
    wgt_tape *tape = sweep->tape;
    const wgi_node *node = wgi_node_at(tape, index);
    const wgi_adjoint *adjoint = &sweep->adjoints[index - sweep->base];
    if (wgi_is_absent(adjoint->scalar))
        return;
    const wgt_var upstream = wgi_var_at(tape, (uint32_t)adjoint->node);
    const unsigned marks[] = {marks_at(sweep, node->in[0]), marks_at(sweep, node->in[1])};
    wgi_node_info info = {&tape->hooks->elementwise_ops[node->opcode], wgi_var_at(tape, index),
                          node->in, .count = wgi_opcodes[node->opcode].arity};
    for (size_t which = 0; which < 2; which++)
        info.held |= marks[which] || takes_gradient(sweep, node->in[which]) ? 0 : WGI_INPUT(which);
    for (size_t which = 0; which < 2 && which < info.count; which++) {
        const bool passes = marks[which] & WGI_WANTED && !(info.op->detached & WGI_INPUT(which));
        const wgt_var term = passes ? info.op->rule(&info, which, upstream) : WGI_NONE;
        if (wgi_ok(term.tape))
            wgi_add_to_node(sweep, node->in[which], term);
    }
}

/* ---- All the nodes ---- */

/* An eager sweep. check_finite must see each gradient as a node, so it takes no fast path. */
static void sweep_pages(wgi_sweep *sweep) {
    const wgt_tape *tape = sweep->tape;
    for (uint32_t end = sweep->end; end > sweep->floor && wgi_ok(tape);) {
        const wgi_node *node = wgi_node_at(tape, end - 1);
        if (!sweep->touched[(end - 1) / WGI_PAGE])
            end = (end - 1) / WGI_PAGE * WGI_PAGE;
        else if (!tape->check_finite && !(node->flags & NOT_PLAIN))
            end = (node->is_single ? pass_singles : pass_doubles)(sweep, end);
        else if (is_wanted(sweep, --end) &&
                 (tape->check_finite || !wgi_is_small(node) || !wgi_pass_small(sweep, end)))
            pass_node(sweep, end);
    }
}

/* A recorded sweep. */
static void sweep_members(wgi_sweep *sweep) {
    const wgt_tape *tape = sweep->tape;
    for (uint32_t at = sweep->end; wgi_ok(tape) && wgi_previous_member(&sweep->nodes, &at);) {
        if (!(sweep->marks[at - sweep->base] & WGI_WANTED))
            continue;
        if (wgi_node_at(tape, at)->flags & WGI_SCALAR_OP && !tape->check_finite)
            record_scalar_rule(sweep, at);
        else
            pass_node(sweep, at);
    }
}

void wgi_sweep_back(wgi_sweep *sweep) {
    const uint32_t pinned = wgi_pin(sweep->tape);
    (sweep->marks ? sweep_members : sweep_pages)(sweep);
    sweep->tape->pinned = pinned;
}
