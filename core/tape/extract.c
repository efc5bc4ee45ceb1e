/* Sorts a function's nodes into those of the subgraph and those that stay on the tape. */
#include "core/tape/extract.h"

#include "core/tape/assign.h"
#include "core/tape/deferral.h"
#include "core/tape/names.h"
#include "core/tape/operands.h"
#include "core/tape/record.h"
#include "core/tape/replay.h"

wgi_opening wgi_open_subgraph(wgt_tape *tape) {
    const wgi_opening opening = {tape,
                                 tape->count,
                                 {tape->deferral.always, tape->check_finite, tape->deferral.pauses,
                                  tape->deferral.depth, tape->deferral.loss, tape->subgraph,
                                  tape->escape.count, tape->scope_change}};
    tape->deferral.always = true, tape->deferral.pauses = 0, tape->check_finite = false;
    tape->subgraph = tape->count + 1;
    return opening;
}

wgt_var wgi_add_placeholder(wgt_var x, bool is_row, unsigned more_flags) {
    if (!wgi_ok(x.tape))
        return wgi_failed(x.tape);
    const wgi_tensor *layout = wgi_layout_of(wgi_node_of(x));
    wgt_shape shape = {.rank = layout->shape.rank - is_row};
    memcpy(shape.size, layout->shape.size + is_row, (size_t)shape.rank * sizeof *shape.size);
    const wgt_var placeholder =
        wgi_record_placeholder(x.tape, layout->type, &shape, wgi_node_of(x)->flags | more_flags);
    x.tape->subgraph = x.tape->count + 1;
    return placeholder;
}

/* ---- Sorting the nodes ---- */

/* What is known of a node that was recorded since the opening. */
typedef struct new_node {
    bool is_inside; /* it is an argument, or depends on one */
    bool is_argument, is_needed;
    uint32_t number; /* in the subgraph, if it is inside */

    /* If it stays on the tape. */
    wgi_subgraph_node op;
    wgi_node was;
    wgi_parameter *parameter;
    wgt_var again;
} new_node;

typedef struct closer {
    wgt_tape *tape;
    const wgi_subgraph_ends *ends;
    uint32_t first, end;
    new_node *nodes;
    wgi_table captured; /* by 1 + node: 1 + its number among the captured values */
    uint32_t used_arguments, inside_ops;
} closer;

static new_node *node_of(const closer *all, uint32_t index) {
    return index >= all->first ? &all->nodes[index - all->first] : NULL;
}

static bool is_inside(const closer *all, uint32_t index) {
    return index >= all->first && node_of(all, index)->is_inside;
}

static void need(const closer *all, uint32_t index) {
    if (index >= all->first)
        node_of(all, index)->is_needed = true;
}

static void find_inside(const closer *all) {
    for (size_t i = 0; i < all->ends->argument_count; i++) {
        new_node *argument = node_of(all, wgi_index(all->ends->arguments[i]));
        argument->is_inside = argument->is_argument = true;
        argument->is_needed |= i < all->ends->kept_arguments;
    }
    for (uint32_t index = all->first; index < all->end; index++) {
        const wgi_node_info info = wgi_node_info_at(all->tape, index);
        for (size_t i = 0; i < info.count; i++)
            node_of(all, index)->is_inside |= is_inside(all, info.in[i]);
    }
}

static void capture(closer *all, uint32_t index) {
    wgi_entry *entry = wgi_table_put(&all->captured, &all->tape->allocator, (uint64_t)index + 1);
    if (!entry)
        wgi_out_of_memory(all->tape, sizeof *entry);
    else if (!entry->number)
        entry->number = all->captured.count;
}

static void find_needed(closer *all) {
    for (size_t i = 0; i < all->ends->output_count; i++) {
        need(all, wgi_index(all->ends->outputs[i]));
        if (!is_inside(all, wgi_index(all->ends->outputs[i])))
            capture(all, wgi_index(all->ends->outputs[i]));
    }
    if (all->tape->escape.count && !(all->tape->escape.node & WGI_GRADIENT_BIT))
        need(all, all->tape->escape.node);
    for (uint32_t index = all->end; index-- > all->first;) {
        new_node *node = node_of(all, index);
        node->is_needed |=
            !all->ends->drops_guards && wgi_is_guard_node(wgi_node_at(all->tape, index));
        if (!node->is_needed)
            continue;
        *(node->is_argument ? &all->used_arguments : &all->inside_ops) += node->is_inside;
        const wgi_node_info info = wgi_node_info_at(all->tape, index);
        for (size_t i = 0; i < info.count && !node->is_argument; i++) {
            need(all, info.in[i]);
            if (node->is_inside && !is_inside(all, info.in[i]))
                capture(all, info.in[i]);
        }
    }
}

/* ---- The subgraph ---- */

static void *take(const closer *all, size_t size) {
    return wgi_ok(all->tape) ? wgi_take(all->tape, &all->tape->values, size) : NULL;
}

wgi_subgraph_node wgi_describe_node(wgt_tape *tape, uint32_t index) {
    const wgi_node *node = wgi_node_at(tape, index);
    const wgi_node_info info = wgi_node_info_at(tape, index);
    const bool has_details = node->flags & WGI_HAS_DETAILS;
    return (wgi_subgraph_node){info.op,
                               wgi_layout_of(node),
                               info.attr,
                               has_details ? node->details->attr_size : 0,
                               info.count,
                               has_details ? node->details->offset : 0,
                               info.in,
                               wgi_can_fail(node),
                               wgi_is_guard_node(node)};
}

static uint32_t number_of(const closer *all, uint32_t index) {
    if (is_inside(all, index))
        return node_of(all, index)->number;
    const wgi_entry *entry = wgi_table_find(&all->captured, (uint64_t)index + 1);
    return entry ? all->used_arguments + (uint32_t)entry->number - 1 : 0;
}

static void add_inputs(closer *all, wgi_subgraph_node *nodes, uint32_t *of_arguments) {
    for (uint32_t i = 0, next = 0; i < all->ends->argument_count; i++) {
        const wgt_var argument = all->ends->arguments[i];
        new_node *node = node_of(all, wgi_index(argument));
        of_arguments[i] = node->number = node->is_needed ? next++ : WGI_NOT_USED;
        if (node->is_needed)
            nodes[node->number] =
                (wgi_subgraph_node){.layout = wgi_layout_of(wgi_node_of(argument))};
    }
    for (size_t i = 0; i < all->captured.capacity; i++) {
        const wgi_entry *entry = &all->captured.entries[i];
        if (entry->key)
            nodes[all->used_arguments + entry->number - 1] = (wgi_subgraph_node){
                .layout = wgi_layout_of(wgi_node_at(all->tape, (uint32_t)entry->key - 1))};
    }
}

static void add_ops(closer *all, wgi_subgraph_node *nodes, wgi_subgraph *graph) {
    for (uint32_t index = all->first; index < all->end; index++) {
        new_node *node = node_of(all, index);
        if (!node->is_needed || !node->is_inside || node->is_argument)
            continue;
        wgi_subgraph_node op = wgi_describe_node(all->tape, index);
        uint32_t *in = take(all, op.count * sizeof *in);
        for (size_t i = 0; in && i < op.count; i++)
            in[i] = number_of(all, op.in[i]);
        op.in = in;
        graph->can_fail |= op.can_fail, graph->has_guard |= op.is_guard;
        nodes[node->number = graph->count++] = op;
    }
}

static void make_subgraph(closer *all, wgi_closed_subgraph *closed) {
    const wgi_subgraph_ends *ends = all->ends;
    const uint32_t inputs = all->used_arguments + (uint32_t)all->captured.count;
    wgi_subgraph_node *nodes = take(all, ((size_t)inputs + all->inside_ops) * sizeof *nodes);
    uint32_t *numbers = take(all, (ends->argument_count + ends->output_count) * sizeof *numbers);
    wgt_var *values = take(all, ((size_t)inputs + 1) * sizeof *values);
    if (!values)
        return;
    *closed = (wgi_closed_subgraph){{nodes, inputs, .count = inputs},
                                    numbers,
                                    numbers + ends->argument_count,
                                    memset(values, 0, inputs * sizeof *values)};
    add_inputs(all, nodes, numbers);
    add_ops(all, nodes, &closed->graph);
    for (size_t i = 0; i < ends->output_count; i++)
        numbers[ends->argument_count + i] = number_of(all, wgi_index(ends->outputs[i]));
}

/* ---- The nodes that stay ---- */

/* Inside a checkpoint, what wgt_param gave may be a plain leaf that only the table knows. */
static void find_parameters(const closer *all) {
    const wgi_table *used = &all->tape->parameters;
    for (size_t i = 0; all->tape->outer && i < used->capacity; i++) {
        const wgt_var leaf = {all->tape, used->entries[i].number};
        if (used->entries[i].key && wgi_live_node(leaf) && wgi_index(leaf) >= all->first)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key is that address */
            node_of(all, wgi_index(leaf))->parameter =
                (wgi_parameter *)(uintptr_t)used->entries[i].key;
    }
}

static void remember_those_that_stay(const closer *all) {
    find_parameters(all);
    for (uint32_t index = all->first; index < all->end; index++) {
        new_node *node = node_of(all, index);
        if (!node->is_needed || node->is_inside)
            continue;
        node->was = *wgi_node_at(all->tape, index);
        node->op = wgi_describe_node(all->tape, index);
        node->op.in = node->was.flags & WGI_HAS_DETAILS ? node->op.in : node->was.in;
        node->parameter =
            wgi_is_parameter(&node->was) ? node->was.details->source : node->parameter;
    }
}

static wgt_var value_now(const closer *all, uint32_t index) {
    return index < all->first ? wgi_var_at(all->tape, index) : node_of(all, index)->again;
}

static wgt_var record_again(const closer *all, const new_node *node) {
    if (node->parameter)
        return wgi_param(all->tape, node->parameter);
    if (node->op.op->kind == WGI_LEAF)
        return wgi_record_node(all->tape, node->was);
    wgt_var *in = take(all, node->op.count * sizeof *in);
    for (size_t i = 0; in && i < node->op.count; i++)
        in[i] = value_now(all, node->op.in[i]);
    return in ? wgi_replay_node(&node->op, in) : wgi_failed(all->tape);
}

static void record_those_that_stay(const closer *all, const wgi_closed_subgraph *closed) {
    for (uint32_t index = all->first; index < all->end && wgi_ok(all->tape); index++) {
        new_node *node = node_of(all, index);
        if (node->is_needed && !node->is_inside)
            node->again = wgi_computed_if_eager(record_again(all, node));
    }
    for (size_t i = 0; i < all->captured.capacity && wgi_ok(all->tape); i++) {
        const wgi_entry *entry = &all->captured.entries[i];
        if (entry->key)
            closed->inputs[all->used_arguments + entry->number - 1] =
                value_now(all, (uint32_t)entry->key - 1);
    }
}

/* ---- Closing ---- */

static void refuse_assignments(wgt_tape *tape, uint32_t first, const char *call) {
    if (tape->assignment > first)
        wgt_fail(
            tape, WGT_ERROR_UNSUPPORTED,
            "%s: the function assigns to \"%s\", as dropout and batch norm do in training, but "
            "it is recorded only once; draw masks outside and pass them in, or carry the value "
            "as state",
            call, wgi_name_at(tape, wgi_node_at(tape, tape->assignment - 1)->details->in[1]));
}

static void restore(const wgi_opening *opening) {
    wgt_tape *tape = opening->tape;
    tape->deferral.always = opening->before.always, tape->deferral.pauses = opening->before.pauses;
    tape->deferral.depth = opening->before.depth, tape->deferral.loss = opening->before.loss;
    tape->check_finite = opening->before.check_finite, tape->subgraph = opening->before.subgraph;
    tape->scope_change = opening->before.scope_change;
    wgi_drop_nodes(tape, opening->first);
}

bool wgi_close_subgraph(const wgi_opening *opening, const wgi_subgraph_ends *ends,
                        wgi_closed_subgraph *closed) {
    wgt_tape *tape = opening->tape;
    const size_t position = tape->work.position;
    closer all = {tape, ends, opening->first, .end = tape->count};
    const size_t count = all.end - all.first;
    refuse_assignments(tape, all.first, ends->call);
    all.nodes = wgi_ok(tape) ? wgi_take_array(tape, &tape->work, count, sizeof *all.nodes) : NULL;
    if (all.nodes) {
        memset(all.nodes, 0, count * sizeof *all.nodes);
        find_inside(&all);
        find_needed(&all);
        make_subgraph(&all, closed);
        remember_those_that_stay(&all);
    }
    const bool has_escaped = tape->escape.count && !opening->before.escape;
    const uint32_t escaped = tape->escape.node;
    restore(opening);
    if (wgi_ok(tape))
        record_those_that_stay(&all, closed);
    if (wgi_ok(tape) && has_escaped)
        wgi_note_escape(escaped & WGI_GRADIENT_BIT ? (wgt_var){tape, escaped}
                                                   : value_now(&all, escaped));
    wgi_release(&tape->allocator, all.captured.entries);
    wgi_arena_back_to(&tape->work, position);
    return wgi_ok(tape);
}
