/* Marks the nodes that the outputs, guards and assignments need, and refuses a graph that a plan
 * would replay wrongly. */
#include "core/compile/compiler.h"
#include "core/compile/rewrite.h"
#include "core/tape/assign.h"
#include "core/tape/names.h"
#include "core/tape/scan.h"

/* Why a plan cannot compute this node, or NULL. To "freeze" is to keep the recorded value in every
 * run, although the value ought to change. */
static const char *obstacle(const wgi_compiler *compiler, uint32_t index, wgt_status *status) {
    const wgi_node *node = wgi_node_at(compiler->tape, index);
    const wgi_op *op = wgi_op_of(compiler->tape, node);
    *status = wgi_is_overwritten(node) ? WGT_ERROR_STALE : WGT_ERROR_UNSUPPORTED;
    if (wgi_is_overwritten(node))
        return "is stale: its parameter was overwritten";
    if (!(node->flags & WGI_VARIES) || compiler->marks[index] & WGI_IS_INPUT ||
        wgi_is_parameter(node))
        return NULL;
    if (wgi_is_leaf(node, WGI_GRADIENT_LEAF))
        return "is a result of wgt_grad, which would freeze; use wgt_gradients";
    if (op->kind == WGI_LEAF)
        return "is neither an input nor a parameter, and would freeze; make it one, or a constant";
    return NULL;
}

/* A value escapes when the caller reads it into C. A node recorded later may depend on it in a way
 * that the tape cannot see, and so is refused. */
static void check_escape(wgt_tape *tape, uint32_t index) {
    if (tape->escape.count && index >= tape->escape.count)
        wgt_fail(
            tape, WGT_ERROR_UNSUPPORTED,
            "compile: %s%s was read into C before %s was recorded, and what C did with it would "
            "freeze; use wgt_branch to choose, or wgt_peek to log; or, if the graph does not "
            "depend on the reading, put it between wgt_mark and wgt_rewind",
            tape->escape.node & WGI_GRADIENT_BIT ? "the gradient of " : "",
            wgi_describe(tape, tape->escape.node & ~WGI_GRADIENT_BIT).text,
            wgi_describe(tape, index).text);
}

static void mark_roots(wgi_compiler *compiler) {
    wgt_tape *tape = compiler->tape;
    if (tape->assignment)
        check_escape(tape, tape->assignment - 1);
    for (size_t i = 0; i < compiler->output_count; i++)
        compiler->marks[wgi_index(compiler->outputs[i])] |= WGI_NEEDED;
    for (size_t i = 0; i < compiler->required_count; i++)
        compiler->marks[wgi_index(compiler->required[i])] |= WGI_NEEDED;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier)) {
        compiler->marks[at.details->in[0]] |= WGI_NEEDED;
        compiler->marks[at.details->in[1]] |= WGI_NEEDED;
    }
}

static void mark_inputs(wgi_compiler *compiler, const wgi_node *node) {
    wgi_rewritten op;
    wgi_rewrite(compiler->tape, node, &op);
    for (size_t i = 0; i < op.count; i++)
        compiler->marks[op.in[i]] |= WGI_NEEDED;
}

static void mark_needed(wgi_compiler *compiler) {
    wgt_tape *tape = compiler->tape;
    for (uint32_t index = tape->count; index-- && wgi_ok(tape);) {
        const wgi_node *node = wgi_node_at(tape, index);
        if (wgi_is_guard_node(node) && node->flags & WGI_VARIES)
            compiler->marks[index] |= WGI_NEEDED;
        if (!(compiler->marks[index] & WGI_NEEDED))
            continue;
        check_escape(tape, index);
        wgt_status status;
        const char *reason = obstacle(compiler, index, &status);
        if (reason)
            wgt_fail(tape, status, "compile: %s %s", wgi_describe(tape, index).text, reason);
        if (wgi_is_computed(tape, node))
            mark_inputs(compiler, node);
    }
}

/* With WGI_PRUNE off, every node that a plan can compute counts as needed. */
static void mark_possible(wgi_compiler *compiler) {
    for (uint32_t index = 0; index < compiler->tape->count; index++) {
        wgt_status status;
        wgi_node_info info = wgi_node_info_at(compiler->tape, index);
        bool possible = !obstacle(compiler, index, &status);
        for (size_t i = 0; i < info.count; i++)
            possible = possible && compiler->marks[info.in[i]] & WGI_NEEDED;
        compiler->marks[index] |= possible ? WGI_NEEDED : 0;
    }
}

void wgi_prune(wgi_compiler *compiler) {
    mark_roots(compiler);
    mark_needed(compiler);
    if (!(compiler->passes & WGI_PRUNE))
        mark_possible(compiler);
}
