/* Products with Jacobians and Hessians, from reverse sweeps. */
#include "ops/derivatives/derivatives.h"

#include "core/autodiff/absent.h"

/* Checks the tangents against the xs. Returns a copy with their zeros made absent, or NULL. */
static wgt_var *check_tangents(const char *call, wgt_tape *tape, const wgt_var *xs,
                               const wgt_var *tangents, size_t count) {
    if (!tangents && count)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s: the tangents are NULL", call);
    wgt_var *checked = wgi_new_list(tape, count);
    for (size_t i = 0; checked && tangents && i < count; i++) {
        wgt_var pair[] = {xs[i], tangents[i]};
        if (!wgi_check_operands(call, pair, 2))
            return NULL;
        wgi_tensor x = wgi_value(xs[i]), tangent = wgi_value(pair[1]);
        if (wgi_mismatch(&tangent, &x))
            wgt_fail(tape, wgi_mismatch(&tangent, &x), "%s: tangent %zu is %s, but its x is %s",
                     call, i, wgi_tensor_text(&tangent).text, wgi_tensor_text(&x).text);
        checked[i] = wgi_from_caller(pair[1]);
    }
    return wgi_ok(tape) ? checked : NULL;
}

wgt_var *wgi_gradients_under(double fill, wgt_var y, const wgt_var *xs, size_t count,
                             wgt_var *upstream) {
    wgi_tensor value = wgi_value(y);
    wgt_var *gradients = wgi_new_list(y.tape, count);
    *upstream = wgt_full(y.tape, value.type, value.shape, fill);
    if (gradients)
        wgi_record_gradients(&(wgi_derivatives){&y, upstream, 1, xs, .count = count}, gradients);
    return wgi_ok(y.tape) ? gradients : NULL;
}

/* Forward mode from two reverse sweeps. The first records u^T J for a dummy upstream u. That is
 * linear in u, so its gradient with respect to u, for the upstream v, is J v, whatever u is. */
wgt_var wgt_jvp(wgt_var y, const wgt_var *xs, const wgt_var *tangents, size_t count) {
    if (!wgi_check_derivative("jvp", &y, xs, count, NULL) || !wgi_check_root("jvp", y, y))
        return wgi_failed(y.tape);
    const uint32_t first = y.tape->count;
    wgt_var *checked = check_tangents("jvp", y.tape, xs, tangents, count);
    wgt_var u, result = wgi_failed(y.tape);
    wgt_var *vjps = checked ? wgi_gradients_under(WGI_ABSENT, y, xs, count, &u) : NULL;
    if (vjps && count)
        wgi_record_gradients(
            &(wgi_derivatives){vjps, checked, count, &u, 1, xs, .moving_count = count}, &result);
    return wgi_as_derivative("jvp", y, xs, count, first,
                             wgi_for_caller(vjps && !count ? u : result));
}

wgt_status wgt_hvp(wgt_var y, const wgt_var *xs, const wgt_var *tangents, size_t count,
                   wgt_var *out) {
    if (!out && count)
        wgt_fail(y.tape, WGT_ERROR_ARGUMENT, "hvp: out is NULL");
    else if (wgi_check_derivative("hvp", &y, xs, count, out) &&
             wgi_check_root("hvp", y, WGI_NONE)) {
        const uint32_t first = y.tape->count;
        wgt_var *checked = check_tangents("hvp", y.tape, xs, tangents, count), one;
        wgt_var *gradients = checked ? wgi_gradients_under(1, y, xs, count, &one) : NULL;
        if (gradients && count)
            wgi_record_gradients(&(wgi_derivatives){gradients, checked, count, xs, .count = count},
                                 out);
        wgi_all_for_caller(out, count);
        for (size_t i = 0; i < count; i++)
            wgi_as_derivative("hvp", y, &xs[i], 1, first, out[i]);
        for (size_t i = 0; i < count && !wgi_ok(y.tape); i++)
            out[i] = wgi_failed(y.tape);
    }
    return wgt_tape_status(y.tape);
}
