/* The recorded sweep: gradients as nodes, which can be differentiated in their turn. */
#include "core/open.h"
#include "core/sweep.h"

#include <string.h>

/* What wgt_grad gave may depend on anything before it, so the sweep goes there to object. */
static bool depends(const wgi_sweep *sweep, uint32_t index) {
    const wgi_node *node = wgi_node_at(sweep->tape, index);
    if (wgi_is_leaf(node, WGI_GRADIENT_LEAF))
        return true;
    if (node->flags & WGI_HAS_CELL && !wgi_is_float(node->cell->value.type))
        return false;
    wgi_site site = wgi_site_at(sweep->tape, index);
    for (size_t which = 0; which < site.count; which++)
        if (!wgi_is_fixed(site.op, which) && site.in[which] >= sweep->base &&
            sweep->wanted[site.in[which] - sweep->base])
            return true;
    return false;
}

static bool open_sweep(wgi_sweep *sweep, const wgt_var *xs, size_t count) {
    wgt_tape *tape = sweep->tape;
    for (size_t i = 0; i < count; i++)
        sweep->base = sweep->floor = (uint32_t)wgi_min(sweep->base, wgi_index(xs[i]));
    size_t span = sweep->end - sweep->base, bytes = span * (sizeof(wgi_slot) + sizeof(bool));
    sweep->slots = wgi_take(tape, &tape->work, bytes);
    if (!sweep->slots)
        return false;
    memset(sweep->slots, 0, bytes);
    bool *wanted = (bool *)(sweep->slots + span);
    sweep->wanted = wanted;
    for (size_t i = 0; i < count; i++)
        if (wgi_index(xs[i]) < sweep->end)
            wanted[wgi_index(xs[i]) - sweep->base] = true;
    for (uint32_t i = 0; i < span; i++)
        wanted[i] = wanted[i] || depends(sweep, sweep->base + i);
    return true;
}

static wgt_var result_at(wgi_sweep *sweep, wgt_var x) {
    wgt_var total = wgi_index(x) < sweep->end ? wgi_total(sweep, wgi_index(x)) : WGI_NONE;
    wgi_tensor value = wgi_value(x);
    return total.tape ? total : wgt_full(x.tape, value.type, value.shape, 0);
}

void wgi_record_gradients(const wgt_var *ys, const wgt_var *upstreams, size_t roots,
                          const wgt_var *xs, size_t count, wgt_var *out) {
    wgt_tape *tape = ys[0].tape;
    size_t position = tape->work.position;
    wgi_sweep sweep = {.tape = tape};
    for (size_t k = 0; k < roots; k++)
        sweep.base = sweep.floor = sweep.end = (uint32_t)wgi_max(sweep.end, wgi_index(ys[k]) + 1);
    if (wgi_ok(tape) && open_sweep(&sweep, xs, count)) {
        for (size_t k = 0; k < roots; k++)
            if (wgi_index(ys[k]) >= sweep.base)
                wgi_add_term(&sweep, wgi_index(ys[k]), upstreams[k]);
        wgi_sweep_back(&sweep);
    }
    for (size_t i = 0; i < count && wgi_ok(tape); i++)
        out[i] = result_at(&sweep, xs[i]);
    for (size_t i = 0; i < count && !wgi_ok(tape); i++)
        out[i] = wgi_failed(tape);
    wgi_arena_back_to(&tape->work, position);
}

static bool check_variable(const char *call, wgt_var y, wgt_var x, size_t which) {
    if (x.tape == y.tape && wgi_is_gradient(x))
        wgt_fail(y.tape, WGT_ERROR_UNSUPPORTED,
                 "%s: nothing can be derived by xs[%zu], a result of wgt_grad; wgt_copy it first",
                 call, which);
    if (wgi_open(call, (wgt_var[]){y, x}, 2) && !wgi_is_float(wgi_value(x).type))
        wgt_fail(y.tape, WGT_ERROR_TYPE, "%s: xs[%zu] has type %s, which takes no gradient", call,
                 which, wgi_type_name(wgi_value(x).type));
    return wgi_ok(y.tape);
}

bool wgi_open_derivative(const char *call, wgt_var *y, const wgt_var *xs, size_t count,
                         wgt_var *out) {
    for (size_t i = 0; out && i < count; i++)
        out[i] = wgi_failed(y->tape);
    if (!xs && count)
        wgt_fail(y->tape, WGT_ERROR_ARGUMENT, "%s: xs is NULL", call);
    bool ok = wgi_open(call, y, 1);
    for (size_t i = 0; ok && xs && i < count; i++)
        ok = check_variable(call, *y, xs[i], i);
    if (!ok)
        *y = wgi_failed(y->tape);
    return ok;
}

static wgt_status derive(const char *call, wgt_var y, const wgt_var *given, const wgt_var *xs,
                         size_t count, wgt_var *out) {
    if (!out && count)
        wgt_fail(y.tape, WGT_ERROR_ARGUMENT, "%s: out is NULL", call);
    if (!wgi_open_derivative(call, &y, xs, count, out))
        return wgt_tape_status(y.tape);
    wgt_var in[] = {y, given ? *given : WGI_NONE};
    if ((!given || wgi_open(call, in, 2)) && wgi_check_root(call, y, in[1])) {
        wgi_tensor root = wgi_value(y);
        wgt_var upstream = given ? in[1] : wgt_full(y.tape, root.type, root.shape, 1);
        wgi_record_gradients(&y, &upstream, 1, xs, count, out);
    }
    return wgt_tape_status(y.tape);
}

wgt_status wgt_gradients(wgt_var y, const wgt_var *xs, size_t count, wgt_var *out) {
    return derive("gradients", y, NULL, xs, count, out);
}

wgt_status wgt_vjp(wgt_var y, wgt_var upstream, const wgt_var *xs, size_t count, wgt_var *out) {
    return derive("vjp", y, &upstream, xs, count, out);
}
