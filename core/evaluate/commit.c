/* Carries out the pending assignments: all of them, or none. */
#include "core/backends/cpu/map.h"
#include "core/evaluate/evaluate.h"
#include "core/tape/assign.h"
#include "core/tape/compute.h"

/* A training loop often logs its loss after the commit, when it could no longer be computed. So the
 * commit keeps it, if it still can. */
static size_t find_loss(wgt_tape *tape, wgt_var *loss) {
    if (!tape->deferral.loss || !tape->assignment)
        return 0;
    *loss = wgi_var_at(tape, tape->deferral.loss - 1);
    return wgi_is_pending(wgi_node_of(*loss)) && wgi_can_compute(*loss);
}

/* An assignment that is still pending afterwards has been carried out in place. */
static bool compute_pending(wgt_tape *tape) {
    wgt_var loss;
    const size_t count = find_loss(tape, &loss);
    return wgi_evaluate(tape, &(wgi_request){&loss, count, .checks = true, .commits = true});
}

wgt_status wgt_commit(wgt_tape *tape) {
    if (!wgi_ok(tape) || !wgi_is_idle(tape, "commit"))
        return wgt_tape_status(tape);
    bool any_is_pending = tape->deferral.always || tape->deferral.unchecked;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier)) {
        if (wgi_is_overwritten(at.leaf)) {
            wgt_fail(tape, WGT_ERROR_STALE, "commit: \"%s\" was overwritten after wgt_assign",
                     at.leaf->details->source->name);
            return WGT_ERROR_STALE;
        }
        any_is_pending = any_is_pending || wgi_is_pending(wgi_node_at(tape, at.link - 1));
    }
    if (any_is_pending && !compute_pending(tape))
        return tape->error.status;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier))
        if (!wgi_is_pending(wgi_node_at(tape, at.link - 1))) {
            wgi_copy(tape->cpu, &at.leaf->details->source->value, &at.details->value);
            wgi_note_write(at.leaf->details->source);
        }
    wgi_drop_assignments(tape, 0);
    return WGT_OK;
}
