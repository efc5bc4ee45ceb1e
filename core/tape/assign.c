/* Parameters on a tape: reading them as leaves, and writing them back. */
#include "core/tape/assign.h"

#include "core/tape/operands.h"
#include "core/tape/record.h"

#include <string.h>

/* ---- Leaves ---- */

/* Whether the leaf still shows the parameter as it is now. Comparing versions is not enough: the
 * leaf may belong to a freed parameter that had the same address and version. */
static bool is_current(const wgi_node *leaf, const wgi_parameter *parameter) {
    const wgi_tensor *own = &leaf->details->value, *now = &parameter->value;
    bool is_variable = leaf->flags & WGI_TAKES_GRADIENT;
    if (wgi_is_overwritten(leaf) || own->data != now->data || wgi_mismatch(own, now) ||
        is_variable != (parameter->role == WGT_VARIABLE && wgi_is_float(now->type)))
        return false;
    /* By bits, so that NaN equals itself, and -0 is not 0. */
    return !wgi_is_scalar(leaf) ||
           memcmp(now->data, (const char *)&leaf->scalar, wgi_width(now->type)) == 0;
}

/* During a gradient check, the copy that wgt_param returns instead of the parameter, or WGI_NONE if
 * there is none yet. The lookup leaves an entry of 0 in the table, which tells the checker that the
 * function reads this parameter. */
static wgt_var stand_in_for(wgt_tape *tape, const wgi_parameter *parameter) {
    const wgi_entry *entry = wgi_table_put(tape->stand_ins, &tape->allocator, (uintptr_t)parameter);
    if (!entry)
        return wgi_out_of_memory(tape, sizeof *entry);
    return entry->number ? (wgt_var){tape, entry->number} : WGI_NONE;
}

static wgt_var new_leaf(wgt_tape *tape, wgi_parameter *parameter, wgt_var before) {
    const uint32_t earlier = wgi_live_node(before) ? wgi_index(before) + 1 : 0;
    const wgt_var leaf = wgi_record_parameter(tape, parameter);
    if (!wgi_ok(tape))
        return leaf;
    /* Even if the leaf before was dropped by a rewind, an older one may still be on the tape. */
    wgi_node_of(leaf)->flags |= before.id ? WGI_SUPERSEDES : 0;
    return wgi_add_latest_leaf(&tape->latest_leaves, &tape->allocator, wgi_index(leaf), earlier)
               ? leaf
               : wgi_out_of_memory(tape, sizeof earlier);
}

/* Inside a checkpoint, the parameter is what the outer tape has for it, which may be a stand-in. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as checkpoints nest */
static wgt_var leaf_of(wgt_tape *tape, wgi_parameter *parameter) {
    const wgt_var stand_in = tape->stand_ins ? stand_in_for(tape, parameter) : WGI_NONE;
    if (stand_in.tape)
        return stand_in;
    wgi_entry *latest = wgi_table_put(&tape->parameters, &tape->allocator, (uintptr_t)parameter);
    if (!latest)
        return wgi_out_of_memory(tape, sizeof *latest);
    const wgt_var before = {tape, latest->number};
    const wgi_node *leaf = wgi_live_node(before);
    if (leaf && (!wgi_is_parameter(leaf) || is_current(leaf, parameter)))
        return before;
    const wgt_var theirs = tape->outer ? leaf_of(tape->outer, parameter) : WGI_NONE;
    const bool is_own = !theirs.tape || (theirs.id && wgi_is_parameter(wgi_node_of(theirs)));
    const wgt_var made = is_own ? new_leaf(tape, parameter, before) : wgi_borrow(tape, theirs);
    latest->number = made.id ? made.id : before.id;
    return made;
}

wgt_var wgt_param(wgt_tape *tape, wgt_store *store, const char *name) {
    if (!wgi_ok(tape))
        return wgi_failed(tape);
    if (!store)
        return wgt_fail(tape, WGT_ERROR_MEMORY, "param: %s", wgt_store_error(store));
    if (!name)
        return wgt_fail(tape, WGT_ERROR_ARGUMENT, "param: the name is NULL");
    wgi_parameter *parameter = wgi_find_parameter(store, name);
    if (!parameter)
        return wgt_fail(tape, WGT_ERROR_ARGUMENT, "param: the store has no \"%s\"", name);
    return leaf_of(tape, parameter);
}

wgt_var wgi_param(wgt_tape *tape, wgi_parameter *parameter) {
    return wgi_ok(tape) ? leaf_of(tape, parameter) : wgi_failed(tape);
}

/* ---- Assignments ---- */

/* The node of a pending assignment. Its inputs are the new value and the parameter's leaf, and its
 * attribute is a wgi_assignment_links. */
static const wgi_op assign_op = {.name = "assign", .kind = WGI_VIEW, .detached = WGI_ALL_INPUTS};

/* 1 + the index of the assignment that is pending for this leaf, or 0 if there is none. */
static uint32_t pending_link(wgt_var parameter) {
    const wgi_node *leaf = wgi_node_of(parameter);
    return leaf->flags & WGI_ASSIGNED ? leaf->details->assignment : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as checkpoints nest */
wgt_var wgi_next_value(wgt_var parameter) {
    wgt_tape *tape = parameter.tape;
    const uint32_t link = pending_link(parameter);
    if (link)
        return wgi_var_at(tape, wgi_node_at(tape, link - 1)->details->in[0]);
    const wgt_var theirs = wgi_param(tape->outer, wgi_node_of(parameter)->details->source);
    const wgt_var next = theirs.id ? wgi_next_value(theirs) : theirs;
    return next.id == theirs.id ? parameter : wgi_borrow(tape, next);
}

static bool may_assign(wgt_tape *tape, const wgi_node *leaf, const wgi_tensor *value, bool again) {
    if (!wgi_is_parameter(leaf))
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "assign: the target is not a leaf from wgt_param");
    else if (leaf->flags & WGI_ASSIGNED && !again)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "assign: \"%s\" is assigned twice in one commit",
                 leaf->details->source->name);
    else if (wgi_check_fit("assign", leaf->details->source, value, &tape->error))
        wgi_halt(tape);
    return wgi_ok(tape);
}

wgt_status wgi_assign(wgt_var parameter, wgt_var value, bool again) {
    wgt_var in[] = {value, parameter};
    /* A subgraph refuses its assignments when it is closed, and says why. */
    if (!wgi_check_operands("assign", in, 2) ||
        (value.tape->pinned && !wgi_is_idle(value.tape, "assign")))
        return wgt_tape_status(in[0].tape);
    wgt_tape *tape = value.tape;
    wgi_tensor given = wgi_value(in[0]);
    if (!may_assign(tape, wgi_node_of(in[1]), &given, again))
        return tape->error.status;
    /* A value in a parameter's memory is copied: the commit may overwrite it before reading it. */
    if (wgi_node_of(in[0])->flags & WGI_IN_STORE)
        in[0] = wgi_record_dense_copy(in[0]);
    if (!wgi_ok(tape))
        return tape->error.status;
    given = wgi_value(in[0]);
    const uint32_t replaced = pending_link(in[1]);
    const wgi_assignment_links links = {
        tape->assignment, replaced,
        again && (!replaced || wgi_links_at(tape, replaced).accumulates), tape->deferral.depth > 0};
    wgi_record_view(&(wgi_node_spec){&assign_op, in, 2, .attr = &links, .attr_size = sizeof links},
                    &given);
    if (wgi_ok(tape)) {
        wgi_node_of(in[1])->details->assignment = tape->assignment = tape->count;
        if (links.replaced)
            wgi_node_at(tape, links.replaced - 1)->flags |= WGI_REPLACED;
        wgi_node_of(in[1])->flags |= WGI_ASSIGNED;
    }
    return tape->error.status;
}

wgt_status wgt_assign(wgt_var parameter, wgt_var value) {
    return wgi_assign(parameter, value, false);
}

void wgi_settle_assignments(const wgt_tape *tape) {
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier))
        at.leaf->details->source->uncommitted = 0;
}

wgt_status wgt_discard(wgt_tape *tape) {
    if (!tape || !wgi_is_idle(tape, "discard"))
        return wgt_tape_status(tape);
    wgi_settle_assignments(tape);
    wgi_drop_assignments(tape, 0);
    return tape->error.status;
}
