/* Recognizes the patterns of nodes that rewrite.h lists. */
#include "core/compile/rewrite.h"

#include "core/backends/cpu/loop.h"

static const uint32_t *inputs_of(const wgi_node *node) {
    return node->flags & WGI_HAS_DETAILS ? node->details->in : node->in;
}

/* The inputs of `term`, or NULL unless it applies this opcode, is not constant, and is the same
 * kind of op as `sum` (both scalar ops, or both tensor ops). */
static inline const uint32_t *inputs_if(const wgt_tape *tape, const wgi_node *sum, uint32_t term,
                                        unsigned opcode) {
    const wgi_node *node = wgi_node_at(tape, term);
    if (sum->flags & WGI_SCALAR_OP)
        return node->opcode == opcode && node->flags & WGI_SCALAR_OP && node->flags & WGI_VARIES
                   ? node->in
                   : NULL;
    const bool fits = (node->flags & (WGI_VARIES | WGI_SCALAR_OP)) == WGI_VARIES &&
                      wgi_op_of(tape, node) == &tape->hooks->elementwise_ops[opcode];
    return fits ? inputs_of(node) : NULL;
}

static void rewrite_difference(const wgt_tape *tape, const wgi_node *sum, wgi_rewritten *result) {
    for (size_t i = 0; i < 2; i++) {
        const uint32_t *negated = inputs_if(tape, sum, sum->in[i], OP_neg_gradient);
        if (negated) {
            *result =
                (wgi_rewritten){OP_sub_gradient, 2, result->new_inputs, {sum->in[!i], negated[0]}};
            return;
        }
    }
}

static void rewrite_where(const wgt_tape *tape, const wgi_node *sum, wgi_rewritten *result) {
    const uint32_t *yes = inputs_if(tape, sum, inputs_of(sum)[0], OP_when);
    const uint32_t *no = yes ? inputs_if(tape, sum, inputs_of(sum)[1], OP_unless) : NULL;
    if (!no || yes[1] != no[1])
        return;
    const wgi_tensor *layouts[] = {wgi_layout_of(sum), wgi_layout_of(wgi_node_at(tape, yes[1])),
                                   wgi_layout_of(wgi_node_at(tape, yes[0])),
                                   wgi_layout_of(wgi_node_at(tape, no[0]))};
    if (wgi_cpu_can_fuse(OP_select, layouts))
        *result = (wgi_rewritten){OP_select, 3, result->new_inputs, {yes[1], yes[0], no[0]}};
}

static void rewrite_guard(const wgi_details *guard, wgi_rewritten *result) {
    if (guard->op->kernel == WGI_KERNEL_branch)
        result->opcode = *(const bool *)guard->attr ? OP_expect_true : OP_expect_false;
    else if (guard->op->kernel == WGI_KERNEL_finite)
        result->opcode = OP_expect_finite;
}

void wgi_match_patterns(const wgt_tape *tape, const wgi_node *node, wgi_rewritten *result) {
    const wgi_op *op = wgi_op_of(tape, node);
    result->opcode = op->kind == WGI_CAST ? OP_cast : op->opcode;
    result->count = wgi_inputs_of(node, &result->in);
    if (op->kind == WGI_GUARD && wgi_is_scalar(wgi_node_at(tape, result->in[0])))
        rewrite_guard(node->details, result);
    if (op != &tape->hooks->elementwise_ops[OP_add])
        return;
    if (node->flags & WGI_SCALAR_OP)
        rewrite_difference(tape, node, result);
    if (result->opcode == OP_add)
        rewrite_where(tape, node, result);
}
