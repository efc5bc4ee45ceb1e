/* Makes a plan fit the option `budget`. It tries ways of recomputing values at the peak of live
 * memory, the cheapest first, and measures the plan that each would give. If none fits, it takes
 * the smallest and goes on from that one's peak. The budget decides only where this search stops,
 * so the least size that a failed search reports is sure to be met. */
#include "core/compile/compiler.h"
#include "core/compile/recompute.h"
#include "core/program/liveness.h"

/* A round tries a `most_bytes` from 1/256 of the peak up to twice the peak, doubling each time. */
enum { MOST_ROUNDS = 6, LIMITS = 10, FIRST_SHARE = 256 };

static size_t size_of_plan(wgi_compiler *compiler) {
    return wgi_measure_plan(&(wgi_preparation){&compiler->program, &compiler->bindings,
                                               compiler->tape->cpu, NULL, compiler->passes,
                                               .work = &compiler->work});
}

/* Replaces the compiler's program. Returns false, and leaves it, if nothing can be dropped. */
static bool recompute(wgi_compiler *compiler, const wgi_recomputation *how) {
    wgi_program rewritten;
    if (!wgi_recompute(&compiler->program, how, &compiler->work, &rewritten))
        return false;
    compiler->program = rewritten;
    wgi_find_temporaries(compiler);
    if (compiler->passes & WGI_IN_PLACE)
        wgi_reuse_buffers(compiler);
    return true;
}

static size_t size_with(wgi_compiler *compiler, const wgi_recomputation *how) {
    const wgi_program before = compiler->program;
    const size_t position = compiler->work.arena.position;
    const size_t size = recompute(compiler, how) ? size_of_plan(compiler) : SIZE_MAX;
    compiler->program = before;
    wgi_arena_back_to(&compiler->work.arena, position);
    return size;
}

/* One round. Returns whether it has made the plan smaller than *size, which it updates. */
static bool lower_the_peak(wgi_compiler *compiler, size_t *size) {
    const wgi_peak peak = wgi_find_peak(&compiler->program, &compiler->work);
    wgi_recomputation best = {0};
    for (unsigned i = 0; peak.step && compiler->budget < *size && i < 2 * LIMITS; i++) {
        const wgi_recomputation how = {peak.step, peak.bytes / FIRST_SHARE << i % LIMITS,
                                       .repeats_all = i >= LIMITS};
        const size_t tried = size_with(compiler, &how);
        if (tried < *size)
            *size = tried, best = how;
    }
    return best.cut && recompute(compiler, &best);
}

/* If the updates wait until the backward pass is over, their inputs make a second peak there, as
 * high as that at the end of the forward pass. No round could lower both, so this removes the
 * second. */
static size_t size_with_early_updates(wgi_compiler *compiler) {
    if (compiler->passes & WGI_ORDER)
        wgi_order_for_budget(compiler);
    if (compiler->passes & WGI_IN_PLACE)
        wgi_reuse_buffers(compiler);
    return size_of_plan(compiler);
}

/* Lets the invariant steps run every time, so that their results need not be kept. Returns whether
 * there were any. */
static bool forget_invariants(wgi_compiler *compiler, size_t *size) {
    wgi_program *program = &compiler->program;
    bool any = false;
    for (size_t i = 0; i < program->step_count; i++) {
        any = any || program->steps[i].is_invariant;
        program->steps[i].is_invariant = false;
    }
    wgi_find_lifetimes(program);
    *size = size_of_plan(compiler);
    return any;
}

void wgi_meet_budget(wgi_compiler *compiler) {
    if (!compiler->budget)
        return;
    size_t size = size_of_plan(compiler), least = size;
    if (size > compiler->budget) { /* packed copies buy time with memory */
        compiler->passes &= ~(unsigned)(WGI_KEPT_PACKING | WGI_SHARED_PACKING);
        size = size_of_plan(compiler), least = wgi_min(least, size);
    }
    if (size > compiler->budget)
        size = size_with_early_updates(compiler), least = wgi_min(least, size);
    for (size_t round = 1; round <= MOST_ROUNDS && size > compiler->budget; round++) {
        const bool goes_on = (round < MOST_ROUNDS && lower_the_peak(compiler, &size)) ||
                             forget_invariants(compiler, &size);
        least = wgi_min(least, size);
        if (!goes_on || !wgi_ok(compiler->tape))
            break;
    }
    if (size > compiler->budget)
        wgi_workspace_fail(&compiler->work, WGT_ERROR_MEMORY,
                           "compile: the plan needs %zu bytes even if it computes values again, "
                           "but the budget is %zu; raise it, or use a smaller batch",
                           least, compiler->budget);
}
