/* Records an elementwise op on small tensors, with one allocation and one call. */
#include "core/tape/small.h"

#include "core/tape/record.h"

wgt_var wgi_record_small(wgt_tape *tape, const wgi_op *op, uint32_t a, uint32_t b,
                         const wgi_details *small) {
    const wgi_node *left = wgi_node_at(tape, a), *right = wgi_node_at(tape, b);
    const wgt_type type = small->value.type;
    const size_t header = wgi_round_up(sizeof(wgi_details) + 2 * sizeof(uint32_t), WGI_ALIGNMENT);
    wgi_details *details =
        wgi_take(tape, &tape->values, header + small->small_count * wgi_width(type));
    if (!details)
        return wgi_failed(tape);
    wgi_start_details(details, tape, op, wgi_opcodes[op->opcode].arity);
    details->value = small->value;
    details->value.data = (char *)details + header;
    details->attr = &op->opcode, details->attr_size = sizeof op->opcode;
    details->small_count = small->small_count;
    details->in[0] = a, details->in[1] = b;
    const wgi_matrix out = {details->value.data, 0, 1}, x = wgi_as_operand(left),
                     y = wgi_as_operand(right);
    tape->cpu->kernels[type]->maps[op->opcode](1, small->small_count, &out, &x, &y);
    const unsigned flags = wgi_inherited_by(op->detached, op->poles, left->flags, right->flags);
    wgt_var result;
    wgi_node *node = wgi_append(tape, &result);
    node->details = details, node->opcode = 0, node->is_single = false;
    node->flags = (uint16_t)(flags | WGI_HAS_DETAILS | WGI_SLOW_PATH);
    return result;
}
