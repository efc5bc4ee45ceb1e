/* A sweep adds up the gradients of twins in one place: see core/tape/twins.h. If wgt_grad asks for
 * one of them, a second sweep works out each twin's own. */
#include "core/autodiff/backward.h"
#include "core/tape/names.h"
#include "core/tape/twins.h"

/* The upstream of a node that is no twin is known from the sweep. */
static wgt_var known_upstream(wgt_tape *tape, uint32_t index) {
    const wgi_adjoint *adjoint = wgi_find_adjoint(tape, index);
    if (!adjoint || !(wgi_node_at(tape, index)->flags & WGI_HAS_DETAILS))
        return WGI_NONE;
    return wgi_adjoint_as_leaf(tape, index, adjoint);
}

/* The caller may have reused a borrowed array since the sweep, so a rule must not read it now. */
static void refuse_borrowed(wgt_tape *tape, uint32_t index) {
    const wgi_node_info info = wgi_node_info_at(tape, index);
    bool has_twin = false, has_borrowed = false;
    for (size_t i = 0; i < info.count && info.op->kind != WGI_VIEW; i++) {
        const wgi_node *holder = wgi_node_at(tape, wgi_holder_of(tape, info.in[i]));
        has_twin = has_twin || wgi_first_twin(wgi_node_at(tape, info.in[i]));
        has_borrowed =
            has_borrowed || (holder->flags & WGI_HAS_DETAILS && holder->details->is_borrowed);
    }
    if (has_twin && has_borrowed)
        wgt_fail(
            tape, WGT_ERROR_UNSUPPORTED,
            "grad: the gradient of a view that was recorded many times is worked out on "
            "request, but %s reads a borrowed array; use wgt_gradients, or record the view once",
            wgi_describe(tape, index).text);
}

/* Calls the rules of the edges that lead to twins again, and this time keeps the twins apart. */
static void sweep_twins(wgi_sweep *twins) {
    wgt_tape *tape = twins->tape;
    twins->only_twins = true;
    const uint32_t pinned = wgi_pin(tape);
    for (uint32_t index = twins->end; index-- && wgi_ok(tape);) {
        const uint32_t first = tape->count;
        const wgt_var upstream = wgi_first_twin(wgi_node_at(tape, index))
                                     ? wgi_total(twins, index)
                                     : known_upstream(tape, index);
        if (upstream.tape)
            refuse_borrowed(tape, index);
        if (wgi_ok(upstream.tape))
            wgi_pass_to_inputs(twins, index, upstream);
        wgi_free_temporaries(twins, first);
    }
    tape->pinned = pinned;
}

static void adopt_twins(const wgi_sweep *twins) {
    wgt_tape *tape = twins->tape;
    wgi_sweep last = {tape, tape->sweep.adjoints, .end = twins->end,
                      .touched = tape->sweep.touched};
    for (uint32_t index = 0; index < twins->end; index++)
        if (wgi_first_twin(wgi_node_at(tape, index))) {
            wgi_touch(&last, index);
            last.adjoints[index] = twins->adjoints[index];
        }
    tape->sweep.has_merged = false;
}

bool wgi_separate_twins(wgt_tape *tape) {
    if (!tape->sweep.has_merged || !tape->sweep.count)
        return true;
    if (!wgi_live_node(tape->sweep.root))
        wgt_fail(tape, WGT_ERROR_STALE,
                 "grad: the gradient of a view that was recorded many times is worked out on "
                 "request; call wgt_grad on it before the rewind");
    if (!wgi_ok(tape) || !wgi_is_idle(tape, "grad"))
        return false;
    wgi_rule_memory memory;
    wgi_start_rules(tape, &memory);
    wgi_adjoint *adjoints = wgi_take(tape, &tape->work, wgi_sweep_size(tape->sweep.end));
    if (adjoints) {
        wgi_sweep twins = wgi_eager_sweep(tape, adjoints, tape->sweep.end);
        sweep_twins(&twins);
        if (wgi_ok(tape))
            adopt_twins(&twins);
    }
    wgi_end_rules(tape, &memory);
    return wgi_ok(tape);
}
