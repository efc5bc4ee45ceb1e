/* Checks what the calls that differentiate are given. */
#include "core/autodiff/sweep.h"
#include "core/tape/ancestors.h"
#include "core/tape/names.h"
#include "core/tape/operands.h"

#include <string.h>

bool wgi_check_root(const char *call, wgt_var y, wgt_var upstream) {
    wgi_tensor root = wgi_value(y), given = upstream.tape ? wgi_value(upstream) : root;
    if (!wgi_is_float(root.type))
        wgt_fail(y.tape, WGT_ERROR_TYPE, "%s: a value of type %s has no gradient", call,
                 wgi_type_name(root.type));
    else if (!upstream.tape && wgi_count(&root.shape) != 1)
        wgt_fail(y.tape, WGT_ERROR_SHAPE,
                 "%s: %s is not a single number; sum it, or give an upstream gradient", call,
                 wgi_shape_text(&root.shape).text);
    else if (wgi_mismatch(&given, &root))
        wgt_fail(y.tape, wgi_mismatch(&given, &root),
                 "%s: the upstream gradient is %s, but the value is %s", call,
                 wgi_tensor_text(&given).text, wgi_tensor_text(&root).text);
    return wgi_ok(y.tape);
}

/* Whether node `old` is an earlier leaf of the same parameter as one of the xs. Its store may have
 * been freed, so its parameter is identified by address and name. */
static bool is_superseded(wgt_tape *tape, uint32_t old, const wgi_set *xs) {
    const wgi_details *details = wgi_node_at(tape, old)->details;
    const wgi_entry *entry = wgi_table_find(&tape->parameters, (uintptr_t)details->source);
    const wgt_var latest = {tape, entry ? entry->number : 0};
    const wgi_node *x = wgi_live_node(latest);
    return x && wgi_is_member(xs, wgi_index(latest)) && x->flags & WGI_SUPERSEDES &&
           x->details->version != details->version &&
           strcmp(wgi_name_at(tape, old), details->source->name) == 0;
}

/* Fails the tape if y depends on a leaf from before an x was overwritten. The gradient with respect
 * to the new leaf would silently omit that dependence. */
static void refuse_old_leaves(const char *call, wgt_var y, const wgt_var *xs, size_t count) {
    wgt_tape *tape = y.tape;
    unsigned flags = 0;
    for (size_t i = 0; i < count; i++)
        flags |= wgi_node_of(xs[i])->flags;
    const size_t position = tape->work.position;
    wgi_set reached, listed;
    if (!(flags & WGI_SUPERSEDES) || !wgi_find_ancestors(y, WGI_BY_GRADIENTS, &reached) ||
        !wgi_new_set(tape, &listed, tape->count))
        return;
    for (size_t i = 0; i < count; i++)
        wgi_add_member(&listed, wgi_index(xs[i]));
    for (uint32_t index = 0; wgi_ok(tape) && wgi_next_member(&reached, &index); index++)
        if (wgi_is_parameter(wgi_node_at(tape, index)) && is_superseded(tape, index, &listed))
            wgt_fail(tape, WGT_ERROR_STALE,
                     "%s: parameter \"%s\" was overwritten after the graph was recorded; record it "
                     "again, or carry a value past the change with wgt_stop_gradient",
                     call, wgi_name_at(tape, index));
    wgi_arena_back_to(&tape->work, position);
}

static bool check_variable(const char *call, wgt_var y, wgt_var x, size_t which) {
    if (x.tape == y.tape && wgi_is_gradient(x))
        wgt_fail(y.tape, WGT_ERROR_UNSUPPORTED,
                 "%s: xs[%zu] is a result of wgt_grad, which takes no gradient; wgt_copy it first",
                 call, which);
    if (wgi_check_operands(call, (wgt_var[]){y, x}, 2) && !wgi_is_float(wgi_value(x).type))
        wgt_fail(y.tape, WGT_ERROR_TYPE, "%s: xs[%zu] has type %s, which takes no gradient", call,
                 which, wgi_type_name(wgi_value(x).type));
    return wgi_ok(y.tape);
}

bool wgi_check_derivative(const char *call, wgt_var *y, const wgt_var *xs, size_t count,
                          wgt_var *out) {
    for (size_t i = 0; out && i < count; i++)
        out[i] = wgi_failed(y->tape);
    if (!xs && count)
        wgt_fail(y->tape, WGT_ERROR_ARGUMENT, "%s: xs is NULL", call);
    bool ok = wgi_check_operands(call, y, 1);
    for (size_t i = 0; ok && xs && i < count; i++)
        ok = check_variable(call, *y, xs[i], i);
    if (ok && xs)
        refuse_old_leaves(call, *y, xs, count);
    if (!wgi_ok(y->tape))
        *y = wgi_failed(y->tape);
    return wgi_ok(y->tape);
}
