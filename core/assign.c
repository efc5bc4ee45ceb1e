/* Parameters on a tape: reading them as leaves, and writing them back. */
#include "core/map.h"
#include "core/open.h"
#include "core/record.h"

#include <string.h>

/* Its inputs are the value and the parameter, and its attribute the assignment before it. */
static const wgi_op assign_op = {.name = "assign", .kind = WGI_VIEW, .fixed = WGI_ALL_INPUTS};

/* A leaf may also be of a freed parameter that had the same address and version. */
static bool is_current(const wgi_node *leaf, const wgi_parameter *parameter) {
    const wgi_tensor *own = &leaf->cell->value, *now = &parameter->value;
    bool is_variable = leaf->flags & WGI_TAKES_GRADIENT;
    if (wgi_is_overwritten(leaf) || own->data != now->data || wgi_mismatch(own, now) ||
        is_variable != (parameter->role == WGT_VARIABLE && wgi_is_float(now->type)))
        return false;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): NaN equals itself, and -0 is not 0 */
    return !(leaf->flags & WGI_SCALAR) || memcmp(now->data, &leaf->scalar, sizeof(double)) == 0;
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
    wgi_entry *latest = wgi_table_put(&tape->parameters, &tape->allocator, (uintptr_t)parameter);
    if (!latest)
        return wgi_out_of_memory(tape, sizeof *latest);
    const wgi_node *leaf = wgi_live_node((wgt_var){tape, latest->number});
    if (!leaf || !is_current(leaf, parameter))
        latest->number = wgi_record_parameter(tape, parameter).id;
    return (wgt_var){tape, latest->number};
}

static bool may_assign(wgt_tape *tape, const wgi_node *leaf, const wgi_tensor *value) {
    if (!wgi_is_parameter(leaf))
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "assign: the target is not a leaf from wgt_param");
    else if (leaf->flags & WGI_ASSIGNED)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "assign: \"%s\" is assigned twice in one commit",
                 leaf->cell->source->name);
    else if (wgi_check_fit("assign", leaf->cell->source, value, &tape->error))
        wgi_halt(tape);
    return wgi_ok(tape);
}

wgt_status wgt_assign(wgt_var parameter, wgt_var value) {
    wgt_var in[] = {value, parameter};
    if (!wgi_open("assign", in, 2) || !wgi_is_idle(value.tape, "assign"))
        return wgt_tape_status(in[0].tape);
    wgt_tape *tape = value.tape;
    wgi_tensor given = wgi_value(in[0]);
    if (!may_assign(tape, wgi_node_of(in[1]), &given))
        return tape->error.status;
    if (wgi_node_of(in[0])->flags & WGI_LENT) /* the commit may overwrite it before it is read */
        in[0] = tape->basics->dense_copy(in[0]);
    if (!wgi_ok(tape))
        return tape->error.status;
    given = wgi_value(in[0]);
    wgi_record_view(&(wgi_recipe){&assign_op, in, 2, .attr = &tape->assignment,
                                  .attr_size = sizeof tape->assignment},
                    &given);
    if (wgi_ok(tape)) {
        tape->assignment = tape->count;
        wgi_node_of(in[1])->flags |= WGI_ASSIGNED;
    }
    return tape->error.status;
}

wgt_status wgt_commit(wgt_tape *tape) {
    if (!wgi_ok(tape) || !wgi_is_idle(tape, "commit"))
        return wgt_tape_status(tape);
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier))
        if (wgi_is_overwritten(at.leaf)) {
            wgt_fail(tape, WGT_ERROR_STALE, "commit: \"%s\" was overwritten after wgt_assign",
                     at.leaf->cell->source->name);
            return WGT_ERROR_STALE;
        }
    while (tape->assignment) {
        wgi_assignment done = wgi_pop_assignment(tape);
        wgi_parameter *parameter = done.leaf->cell->source;
        wgi_copy(tape->machine, &parameter->value, &done.cell->value);
        parameter->version++;
    }
    return WGT_OK;
}
