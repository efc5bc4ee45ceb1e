/* wgt_defer_open and wgt_defer_close. On an ordinary tape, the closing call computes the results.
 * It leaves assignments to the commit, which can then update the parameters in place. */
#include "core/tape/assign.h"
#include "core/tape/compute.h"
#include "core/tape/operands.h"

wgt_status wgt_defer_open(wgt_tape *tape) {
    if (tape && tape->deferral.depth++ == 0) {
        tape->deferral.first = 0;
        tape->deferral.position = tape->values.position;
    }
    return wgt_tape_status(tape);
}

/* Whether the node's value may change before the commit, without making the commit fail. */
static bool may_change(const wgt_tape *tape, uint32_t index) {
    const wgi_node *node = wgi_node_at(tape, wgi_holder_of(tape, index));
    if (wgi_is_parameter(node))
        return !(node->flags & WGI_ASSIGNED);
    return node->flags & WGI_HAS_DETAILS && node->details->is_borrowed;
}

/* Whether the commit would compute the same values for these assignments as this call would. */
static bool can_wait(wgt_tape *tape, const wgt_var *assignments, size_t count) {
    wgi_set nodes;
    if (!wgi_new_set(tape, &nodes, tape->count))
        return false;
    for (size_t i = 0; i < count; i++)
        wgi_add_member(&nodes, wgi_index(assignments[i]));
    bool can = wgi_add_pending_ancestors(tape, &nodes);
    for (uint32_t index = nodes.end; can && wgi_previous_member(&nodes, &index);) {
        const wgi_node_info info = wgi_node_info_at(tape, index);
        for (size_t i = 0; i < info.count; i++)
            can = can && !may_change(tape, info.in[i]);
    }
    return can;
}

/* Counts the pending assignments whose values were deferred, and lists them if `list` is given. */
static size_t list_assignments(wgt_tape *tape, wgt_var *list) {
    size_t count = 0;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment);
         at.link > tape->deferral.first; at = wgi_assignment_at(tape, at.earlier))
        if (wgi_is_pending(wgi_node_at(tape, at.link - 1)) && ++count && list)
            list[count - 1] = wgi_var_at(tape, at.link - 1);
    return count;
}

/* Whether the node reads large data, such as a borrowed mask, that the caller may change once the
 * gradient is there. A second derivative could then not compute the node again, so it is kept. */
static bool reads_changeable_data(wgt_tape *tape, uint32_t index) {
    const wgi_node_info info = wgi_node_info_at(tape, index);
    for (size_t i = 0; i < info.count; i++) {
        const wgi_node *input = wgi_node_at(tape, info.in[i]);
        if (!(input->flags & WGI_TAKES_GRADIENT && input->flags & WGI_IN_STORE) &&
            may_change(tape, info.in[i]) &&
            wgi_bytes(wgi_layout_of(input)) >= wgi_result_size(wgi_node_of(info.y)) / 2)
            return true;
    }
    return false;
}

/* Lists the results, and those of their pending ancestors that must be kept too. */
static size_t list_kept(wgt_tape *tape, const wgt_var *results, size_t count, wgt_var *list) {
    wgi_set nodes;
    if (!wgi_new_set(tape, &nodes, tape->count))
        return 0;
    for (size_t i = 0; i < count; i++) {
        list[i] = results[i];
        if (!wgi_is_gradient(results[i]) && wgi_is_pending(wgi_node_of(results[i])))
            wgi_add_member(&nodes, wgi_index(results[i]));
    }
    wgi_add_pending_ancestors(tape, &nodes);
    for (uint32_t index = tape->deferral.first - 1; wgi_next_member(&nodes, &index); index++)
        if (reads_changeable_data(tape, index))
            list[count++] = wgi_var_at(tape, index);
    return count;
}

static void compute_results(wgt_tape *tape, const wgt_var *results, size_t count) {
    const size_t position = tape->work.position, assigned = list_assignments(tape, NULL);
    const size_t most = count + tape->count - tape->deferral.first + 1 + assigned;
    wgt_var *values = wgi_take(tape, &tape->work, most * sizeof *values);
    if (!values)
        return;
    count = list_kept(tape, results, count, values);
    list_assignments(tape, values + count);
    count += can_wait(tape, values + count, assigned) ? 0 : assigned;
    tape->hooks->evaluate(tape, &(wgi_request){values, count, .checks = true});
    wgi_arena_back_to(&tape->work, position);
}

wgt_status wgt_defer_close(wgt_tape *tape, const wgt_var *results, size_t count) {
    if (!tape)
        return WGT_ERROR_MEMORY;
    if (!tape->deferral.depth)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "defer_close: there was no wgt_defer_open");
    else
        tape->deferral.depth--;
    if (wgi_check_values("defer_close", tape, results, count) && !tape->deferral.depth &&
        !tape->deferral.always && tape->deferral.first)
        compute_results(tape, results, count);
    return tape->error.status;
}
