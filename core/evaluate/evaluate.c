/* Decides which pending nodes to compute, which of them to keep, and whether that is worth a plan.
 */
#include "core/evaluate/evaluate.h"

#include "core/evaluate/one_plan.h"
#include "core/tape/assign.h"
#include "core/tape/compute.h"
#include "core/tape/deferral.h"
#include "core/tape/operands.h"

static bool start(wgi_evaluation *job, wgt_tape *tape, bool commits) {
    *job = (wgi_evaluation){tape, .commits = commits};
    return wgi_new_set(tape, &job->nodes, tape->count) &&
           wgi_new_set(tape, &job->kept, tape->count) &&
           wgi_new_set(tape, &job->required, tape->count);
}

/* ---- What to compute ---- */

static void keep(wgi_evaluation *job, uint32_t index) {
    if (!wgi_is_pending(wgi_node_at(job->tape, index)))
        return;
    wgi_add_member(&job->nodes, index);
    const uint32_t holder = wgi_holder_of(job->tape, index);
    const wgi_node *node = wgi_node_at(job->tape, holder);
    if (wgi_is_pending(node) && wgi_op_of(job->tape, node)->kind != WGI_SCAN_NODE)
        wgi_add_member(&job->kept, holder);
}

static bool is_unchecked(const wgi_node *node) {
    return (node->flags & WGI_DEFERRED) == WGI_PENDING && wgi_can_fail(node);
}

static void require(wgi_evaluation *job, uint32_t index) {
    wgi_add_member(&job->nodes, index);
    wgi_add_member(&job->required, index);
}

static void add_checks(wgi_evaluation *job) {
    const wgt_tape *tape = job->tape;
    for (uint32_t link = tape->deferral.unchecked; link && link <= tape->count; link++)
        if (is_unchecked(wgi_node_at(tape, link - 1)))
            require(job, link - 1);
}

static void add_assignments(wgi_evaluation *job) {
    const wgt_tape *tape = job->tape;
    for (wgi_assignment at = wgi_assignment_at(tape, tape->assignment); at.leaf;
         at = wgi_assignment_at(tape, at.earlier))
        if (!wgi_links_at(tape, at.link).is_inner)
            keep(job, at.link - 1);
        else if (wgi_is_pending(wgi_node_at(tape, at.link - 1)))
            wgi_add_member(&job->nodes, at.link - 1);
}

/* A custom op may not give the same result twice. And what a commit computes on the way to the loss
 * is kept if it is one number, such as a term of that loss, since it could not be logged later. */
static void keep_what_cannot_be_repeated(wgi_evaluation *job) {
    const wgt_tape *tape = job->tape;
    for (uint32_t index = job->nodes.end; wgi_previous_member(&job->nodes, &index);) {
        const wgi_node *node = wgi_node_at(tape, index);
        if (wgi_op_of(tape, node)->kernel == WGI_KERNEL_custom ||
            (job->commits && index < tape->deferral.loss &&
             wgi_count(&wgi_layout_of(node)->shape) == 1))
            keep(job, index);
    }
}

static bool has_run(const wgi_evaluation *job, uint32_t index) {
    return wgi_node_at(job->tape, index)->flags & WGI_RAN;
}

/* A C loop that reads a value in each iteration must not compute all the earlier ones again. So a
 * value is kept if it is computed for the second time to feed a new op. Of many that are computed
 * again, the middle one is kept too: reading n values from last to first then costs n log n. */
static void keep_what_is_repeated(wgi_evaluation *job) {
    enum { MANY = 16 };
    size_t repeated = 0;
    for (uint32_t index = job->nodes.end; wgi_previous_member(&job->nodes, &index);) {
        const wgi_node_info info = wgi_node_info_at(job->tape, index);
        repeated += has_run(job, index);
        for (size_t i = 0; i < info.count && !has_run(job, index); i++)
            if (has_run(job, info.in[i]))
                keep(job, info.in[i]);
    }
    size_t left = repeated < MANY ? 0 : repeated / 2;
    for (uint32_t index = job->nodes.end; left && wgi_previous_member(&job->nodes, &index);)
        if (has_run(job, index) && --left == 0)
            keep(job, index);
}

/* ---- How ---- */

/* A plan saves the memory of the values that are not kept, and itself takes some for each edge. */
static bool is_worth_a_plan(const wgi_evaluation *job) {
    const size_t few = job->tape->deferral.few_bytes;
    size_t saved = 0;
    uint64_t cost = few;
    for (uint32_t index = job->nodes.end; wgi_previous_member(&job->nodes, &index);) {
        const size_t size = wgi_result_size(wgi_node_at(job->tape, index));
        saved = wgi_min(saved + (wgi_is_member(&job->kept, index) ? 0 : size), PTRDIFF_MAX);
        cost += (uint64_t)wgi_node_info_at(job->tape, index).count * (few / 32);
    }
    return saved > cost;
}

static bool carry_out(wgi_evaluation *job) {
    if (!wgi_add_pending_ancestors(job->tape, &job->nodes))
        return false;
    keep_what_cannot_be_repeated(job);
    keep_what_is_repeated(job);
    if (job->into || wgi_has_scan(job->tape, &job->nodes) || is_worth_a_plan(job))
        return wgi_run_as_plan(job);
    return wgi_compute_set(job->tape, &job->nodes);
}

static bool try_request(wgt_tape *tape, const wgi_request *request) {
    const size_t position = tape->work.position;
    wgi_evaluation job;
    if (start(&job, tape, request->commits)) {
        for (size_t i = 0; i < request->count; i++)
            if (!wgi_is_gradient(request->values[i]))
                keep(&job, wgi_index(request->values[i]));
        for (uint32_t index = 0; request->nodes && wgi_next_member(request->nodes, &index); index++)
            keep(&job, index);
        if (request->into)
            job.into = request->into, job.into_node = wgi_index(request->values[0]);
        if (request->checks)
            add_checks(&job);
        if (request->commits)
            add_assignments(&job);
        carry_out(&job);
    }
    wgi_arena_back_to(&tape->work, position);
    return wgi_ok(tape);
}

/* ---- After a failure ---- */

/* A plan does not say which node failed, and the node may be the gradient of the op that is to
 * blame. So this runs the ops that can fail one by one. The first that fails gets the error, as it
 * would have on an ordinary tape. */
static void find_failed_node(wgt_tape *tape) {
    const size_t position = tape->work.position;
    wgi_earlier_error earlier;
    wgi_put_error_aside(tape, &earlier);
    const uint32_t last = earlier.node ? earlier.node - 1 : tape->count;
    for (uint32_t link = tape->deferral.unchecked; link && link <= last && wgi_ok(tape); link++) {
        wgi_evaluation job;
        if (is_unchecked(wgi_node_at(tape, link - 1)) && start(&job, tape, false)) {
            require(&job, link - 1);
            carry_out(&job);
        }
        wgi_arena_back_to(&tape->work, position);
        if (tape->error.status == WGT_ERROR_STALE)
            wgi_forgive(tape);
        else if (tape->error.status && tape->error.status != WGT_ERROR_MEMORY)
            earlier = (wgi_earlier_error){tape->error, link};
    }
    wgi_restore_error(tape, &earlier);
}

bool wgi_evaluate(wgt_tape *tape, const wgi_request *request) {
    if (!wgi_may_compute(tape))
        return false;
    if (try_request(tape, request) && request->checks)
        tape->deferral.unchecked = 0;
    if (!wgi_ok(tape) && tape->error.status != WGT_ERROR_MEMORY &&
        tape->error.status != WGT_ERROR_STALE)
        find_failed_node(tape);
    return wgi_ok(tape);
}

wgt_status wgt_evaluate(const wgt_var *values, size_t count) {
    if (!values || !count)
        return values || !count ? WGT_OK : WGT_ERROR_ARGUMENT;
    wgt_tape *tape = values[0].tape;
    if (wgi_check_values("evaluate", tape, values, count))
        wgi_evaluate(tape, &(wgi_request){values, .count = count});
    return wgt_tape_status(tape);
}
