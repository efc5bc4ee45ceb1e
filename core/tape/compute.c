/* Runs kernels on the tape's values: as an op is recorded, or later for pending nodes. */
#include "core/tape/compute.h"

#include "core/backends/cpu/registry.h"
#include "core/backends/cpu/scalars.h"
#include "core/tape/names.h"

/* The kernel may be a user's callback, so the tape is pinned against a rewind or reset. */
static void call_kernel(wgt_tape *tape, const wgi_details *details, wgi_tensor *in) {
    const wgi_kernel_id kernel = details->op->kernel;
    for (size_t i = 0; i < details->count; i++)
        in[i] = wgi_node_value(wgi_node_at(tape, details->in[i]));
    wgi_call call = {in,   details->count, &details->value, details->attr,
                     NULL, NULL,           tape->cpu,       .error = &tape->error};
    wgi_setup setup;
    wgi_set_up(kernel, &call, &setup);
    call.scratch = setup.scratch ? wgi_take(tape, &tape->work, setup.scratch) : in;
    const uint32_t pinned = wgi_pin(tape);
    if (call.scratch && wgi_kernel_table[kernel].run(&call) != WGT_OK)
        wgi_halt(tape);
    tape->pinned = pinned;
}

void wgi_run_kernel(wgt_tape *tape, const wgi_details *details) {
    const size_t position = tape->work.position;
    wgi_tensor *in = wgi_take_array(tape, &tape->work, details->count, sizeof *in);
    if (in)
        call_kernel(tape, details, in);
    wgi_arena_back_to(&tape->work, position);
}

bool wgi_may_compute(wgt_tape *tape) {
    if (tape->deferral.is_running)
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "a custom op that is being computed cannot compute other values of its tape");
    return wgi_ok(tape);
}

bool wgi_add_pending_ancestors(wgt_tape *tape, wgi_set *nodes) {
    for (uint32_t index = nodes->end; wgi_ok(tape) && wgi_previous_member(nodes, &index);) {
        const wgi_node_info info = wgi_node_info_at(tape, index);
        if (info.op->kind == WGI_LEAF)
            wgt_fail(tape, WGT_ERROR_UNSUPPORTED,
                     "the function of wgt_scan or wgt_vmap is recorded once, for all steps or "
                     "samples, so it cannot read what differs between them; choose with wgt_where, "
                     "and read the results afterwards");
        for (size_t i = 0; i < info.count; i++) {
            const wgi_node *input = wgi_node_at(tape, info.in[i]);
            if (wgi_is_pending(input))
                wgi_add_member(nodes, info.in[i]);
            else if (wgi_is_overwritten(input))
                wgt_fail(tape, WGT_ERROR_STALE,
                         "%s was not computed before parameter \"%s\" was overwritten; call "
                         "wgt_evaluate on the values that you need before it changes",
                         wgi_describe(tape, index).text, input->details->source->name);
        }
    }
    return wgi_ok(tape);
}

bool wgi_can_compute(wgt_var x) {
    wgt_tape *tape = x.tape;
    const size_t position = tape->work.position;
    wgi_set nodes;
    if (!wgi_new_set(tape, &nodes, wgi_index(x) + 1))
        return false;
    wgi_add_member(&nodes, wgi_index(x));
    const bool can = wgi_add_pending_ancestors(tape, &nodes);
    wgi_arena_back_to(&tape->work, position);
    wgi_forgive(tape);
    return can;
}

size_t wgi_result_size(const wgi_node *node) {
    if (!(node->flags & WGI_HAS_DETAILS) || wgi_is_view(node))
        return 0;
    return wgi_round_up(wgi_bytes(&node->details->value), WGI_ALIGNMENT);
}

void wgi_give_value(const wgt_tape *tape, wgi_node *node, void *data) {
    if (wgi_is_view(node))
        data = (char *)wgi_node_value(wgi_node_at(tape, node->details->in[0])).data +
               node->details->offset;
    if (node->flags & WGI_HAS_DETAILS)
        node->details->value.data = data;
    wgi_keep_number(node, data);
    const unsigned cleared = WGI_PENDING | (node->flags & WGI_SCALAR ? WGI_SLOW_PATH : 0);
    node->flags = (uint16_t)((node->flags & ~cleared) | WGI_RAN);
}

static void compute_node(wgt_tape *tape, wgi_node *node, void *memory) {
    union {
        double float64;
        float float32;
    } number = {0};
    if (node->flags & WGI_SCALAR_OP) {
        wgi_put(&number, wgi_layout_of(node)->type, 0,
                wgi_scalar_value(node->opcode, wgi_number_of(wgi_node_at(tape, node->in[0])),
                                 wgi_number_of(wgi_node_at(tape, node->in[1]))));
    } else if (!wgi_is_view(node)) {
        node->details->value.data = memory;
        wgi_run_kernel(tape, node->details);
    }
    if (wgi_ok(tape))
        wgi_give_value(tape, node, node->flags & WGI_SCALAR_OP ? (void *)&number : memory);
}

/* The nodes before the one that failed lose their values again, as the block is given back. */
static void undo(wgt_tape *tape, const wgi_set *nodes, uint32_t failed) {
    if (tape->error.status != WGT_ERROR_MEMORY)
        tape->deferral.failed = failed + 1;
    for (uint32_t index = failed; wgi_previous_member(nodes, &index);)
        wgi_node_at(tape, index)->flags |= WGI_PENDING | WGI_SLOW_PATH;
}

bool wgi_has_scan(const wgt_tape *tape, const wgi_set *nodes) {
    for (uint32_t index = nodes->end; wgi_previous_member(nodes, &index);)
        if (wgi_op_of(tape, wgi_node_at(tape, index))->kind == WGI_SCAN_NODE)
            return true;
    return false;
}

bool wgi_compute_set(wgt_tape *tape, const wgi_set *nodes) {
    if (wgi_has_scan(tape, nodes))
        return tape->hooks->evaluate(tape, &(wgi_request){.nodes = nodes});
    uint32_t oldest = nodes->end;
    size_t size = 0;
    while (wgi_previous_member(nodes, &oldest))
        size = wgi_min(size + wgi_result_size(wgi_node_at(tape, oldest)), PTRDIFF_MAX);
    char *block = size ? wgi_take_results(&tape->deferral.results, oldest, size) : (char *)tape;
    if (!block)
        wgi_out_of_memory(tape, size);
    tape->deferral.is_running = true;
    size_t offset = 0;
    for (uint32_t index = oldest; wgi_ok(tape) && wgi_next_member(nodes, &index); index++) {
        compute_node(tape, wgi_node_at(tape, index), block + offset);
        offset += wgi_result_size(wgi_node_at(tape, index));
        if (!wgi_ok(tape))
            undo(tape, nodes, index);
    }
    tape->deferral.is_running = false;
    if (!wgi_ok(tape) && size && block)
        wgi_undo_results(&tape->deferral.results);
    return wgi_ok(tape);
}

bool wgi_compute(const wgt_var *xs, size_t count) {
    wgt_tape *tape = xs[0].tape;
    const size_t position = tape->work.position;
    wgi_set nodes;
    if (wgi_may_compute(tape) && wgi_new_set(tape, &nodes, tape->count)) {
        for (size_t i = 0; i < count; i++)
            if (wgi_is_pending(wgi_node_of(xs[i])))
                wgi_add_member(&nodes, wgi_index(xs[i]));
        if (wgi_add_pending_ancestors(tape, &nodes))
            wgi_compute_set(tape, &nodes);
    }
    wgi_arena_back_to(&tape->work, position);
    return wgi_ok(tape);
}
