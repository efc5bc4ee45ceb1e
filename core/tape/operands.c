/* Checks an op's operands, and turns results of wgt_grad into nodes. */
#include "core/tape/operands.h"

#include "core/tape/reached.h"
#include "core/tape/record.h"

#include <string.h>

/* Fails every tape involved, as the caller may check any of them. */
static wgt_var refuse_tapes(const char *op, const wgt_var *xs, size_t count) {
    wgt_var failed = xs[0];
    const char *cure = "";
    for (size_t i = 0; i < count; i++)
        if (xs[i].tape && xs[i].tape->outer)
            cure = "; a checkpoint's function must get each value through its inputs";
    for (size_t i = count; i--;)
        if (xs[i].tape)
            failed = wgt_fail(xs[i].tape, WGT_ERROR_ARGUMENT,
                              "%s: the values belong to different tapes, or one was never set%s",
                              op, cure);
    return failed;
}

/* A result of wgt_grad is not a node, so an op gets a leaf that holds a copy of it. The leaf is
 * reused until the next sweep; otherwise a loop over a gradient's n elements would make n
 * copies. */
static wgt_var gradient_leaf(wgt_var x, const wgi_tensor *gradient) {
    wgt_tape *tape = x.tape;
    wgi_entry *latest = wgi_table_put(&tape->gradient_leaves, &tape->allocator, wgi_index(x));
    if (!latest)
        return wgi_out_of_memory(tape, sizeof *latest);
    const wgi_node *leaf = wgi_live_node((wgt_var){tape, latest->number});
    if (leaf && tape->stamp - leaf->stamp <= tape->stamp - tape->sweep.stamp)
        return (wgt_var){tape, latest->number};
    const uint32_t index = wgi_index(x) & ~WGI_GRADIENT_BIT;
    const bool missed =
        wgi_is_parameter(wgi_node_at(tape, index)) && !wgi_sweep_reached(tape, index);
    const wgt_var copy = wgi_record_copy(tape, WGI_GRADIENT_LEAF, gradient);
    if (missed && wgi_ok(tape))
        wgi_node_of(copy)->flags |= WGI_UNREACHED;
    latest->number = copy.id;
    return copy;
}

bool wgi_check_operands(const char *op, wgt_var *xs, size_t count) {
    wgt_tape *tape = xs[0].tape;
    for (size_t i = 1; i < count; i++)
        if (xs[i].tape != tape) {
            xs[0] = refuse_tapes(op, xs, count);
            return false;
        }
    for (size_t i = 0; i < count && wgi_ok(tape); i++) {
        wgi_tensor gradient;
        if (!wgi_is_gradient(xs[i]))
            wgi_look_up_node(op, xs[i], true);
        else if (wgi_look_up_gradient(op, xs[i], &gradient))
            xs[i] = gradient_leaf(xs[i], &gradient);
    }
    if (!wgi_ok(tape))
        xs[0] = wgi_failed(tape);
    return wgi_ok(tape);
}

wgt_var *wgi_check_list(const char *op, const wgt_var *xs, size_t count, wgt_var *failed) {
    wgt_tape *tape = xs && count ? xs[0].tape : NULL;
    *failed = wgi_failed(tape);
    if (!wgi_ok(tape)) {
        if (xs && count && !tape)
            *failed = refuse_tapes(op, xs, count);
        return NULL;
    }
    wgt_var *copy = wgi_take_array(tape, &tape->values, count, sizeof *xs);
    if (!copy)
        return NULL;
    memcpy(copy, xs, count * sizeof *xs);
    return wgi_check_operands(op, copy, count) ? copy : NULL;
}

bool wgi_check_values(const char *call, wgt_tape *tape, const wgt_var *xs, size_t count) {
    if (!xs && count)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s: the values are NULL", call);
    for (size_t i = 0; xs && i < count && wgi_ok(tape); i++) {
        wgi_tensor gradient;
        if (xs[i].tape != tape)
            refuse_tapes(call, (wgt_var[]){wgi_failed(tape), xs[i]}, 2);
        else if (wgi_is_gradient(xs[i]))
            wgi_look_up_gradient(call, xs[i], &gradient);
        else
            wgi_look_up_node(call, xs[i], true);
    }
    return wgi_ok(tape);
}
