/* Records each kind of node from its description in a subgraph. */
#include "core/tape/replay.h"

#include "core/tape/deferral.h"
#include "core/tape/record.h"
#include "core/tape/record_scan.h"
#include "core/tape/scan.h"

wgt_var wgi_replay_node(const wgi_subgraph_node *node, const wgt_var *in) {
    wgt_tape *tape = in[0].tape;
    if (!wgi_ok(tape))
        return wgi_failed(tape);
    const wgi_op *op = node->op;
    const wgi_node_spec spec = {op,
                                in,
                                node->count,
                                node->layout->type,
                                node->layout->shape,
                                node->attr,
                                node->attr_size,
                                node->offset};
    switch (op->kind) {
    case WGI_ELEMENTWISE:
        return tape->hooks->elementwise(in[0], in[node->count - 1], op->opcode);
    case WGI_VIEW:
        return wgi_record_view(&spec, node->layout);
    case WGI_SCAN_NODE:
        return wgi_record_scan(op, ((const wgi_scan_attr *)node->attr)->scan, in);
    case WGI_RESULT:
        return wgi_record_result(in[0], *(const wgi_result_attr *)node->attr);
    default:
        if (op->opcode == OP_cast && wgi_is_scalar(wgi_node_of(in[0])) && wgi_is_float(spec.type))
            return wgi_record_scalar_op(op, spec.type, in[0], in[0]);
        return wgi_record(&spec);
    }
}

void wgi_replay_subgraph(const wgi_subgraph *graph, const bool *is_needed, wgt_tape *tape,
                         wgt_var *values) {
    for (uint32_t k = graph->input_count; k < graph->count; k++) {
        const wgi_subgraph_node *node = &graph->nodes[k];
        const size_t position = tape->work.position;
        const bool wanted = wgi_ok(tape) && (!is_needed || is_needed[k]);
        wgt_var *in = wanted ? wgi_take(tape, &tape->work, node->count * sizeof *in) : NULL;
        for (size_t i = 0; in && i < node->count; i++)
            in[i] = values[node->in[i]];
        values[k] = in ? wgi_computed_if_eager(wgi_replay_node(node, in)) : wgi_failed(tape);
        wgi_arena_back_to(&tape->work, position);
    }
}

void wgi_run_if_eager(const wgt_var *results, size_t count) {
    wgt_tape *tape = NULL;
    for (size_t i = 0; i < count; i++)
        tape = results[i].tape ? results[i].tape : tape;
    if (!wgi_ok(tape) || wgi_may_defer(tape))
        return;
    const size_t position = tape->work.position;
    wgi_set nodes;
    if (!wgi_new_set(tape, &nodes, tape->count))
        return;
    for (size_t i = 0; i < count; i++)
        if (results[i].tape && wgi_is_pending(wgi_node_of(results[i])))
            wgi_add_member(&nodes, wgi_index(results[i]));
    tape->hooks->evaluate(tape, &(wgi_request){.nodes = &nodes});
    wgi_arena_back_to(&tape->work, position);
    for (size_t i = 0; i < count && tape->check_finite && !tape->pinned && wgi_ok(tape); i++)
        if (results[i].tape)
            wgi_check_finite(results[i], "forward", "the value of", wgi_index(results[i]));
}

wgt_var wgi_computed_if_eager(wgt_var x) {
    if (wgi_ok(x.tape) && wgi_op_of(x.tape, wgi_node_of(x))->kind == WGI_RESULT)
        wgi_run_if_eager(&x, 1);
    return x;
}
