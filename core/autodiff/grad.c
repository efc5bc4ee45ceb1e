/* wgt_grad: a handle to the gradient that the last eager sweep has left at a node. */
#include "core/autodiff/sweep.h"
#include "core/tape/names.h"
#include "core/tape/twins.h"

/* The reason why wgt_grad has no gradient for this node, or NULL if it has one. */
static const char *why_unswept(const wgt_tape *tape, uint32_t index) {
    if (!(wgi_node_at(tape, index)->flags & WGI_TAKES_GRADIENT))
        return "takes no gradient; make it depend on a WGT_VARIABLE, or use wgt_gradients";
    if (index >= tape->sweep.count)
        return "has had no sweep since it was recorded; call wgt_backward first, or use "
               "wgt_gradients";
    return NULL;
}

wgt_var wgt_grad(wgt_var x) {
    wgi_tensor value;
    if (!wgi_ok(x.tape) || !wgi_look_up("grad", x, false, &value))
        return wgi_failed(x.tape);
    if (wgi_is_gradient(x))
        return wgt_fail(x.tape, WGT_ERROR_UNSUPPORTED,
                        "grad: a result of wgt_grad has no gradient; use wgt_gradients");
    const char *reason = why_unswept(x.tape, wgi_index(x));
    if (reason)
        return wgt_fail(x.tape, WGT_ERROR_ARGUMENT, "grad: %s %s",
                        wgi_describe(x.tape, wgi_index(x)).text, reason);
    if (wgi_first_twin(wgi_node_of(x)) && !wgi_separate_twins(x.tape))
        return wgi_failed(x.tape);
    return (wgt_var){x.tape, (uint64_t)x.tape->stamp << 32 | WGI_GRADIENT_BIT | wgi_index(x)};
}
