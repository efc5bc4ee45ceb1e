/* The eager sweep: gradients as numbers, which leave no trace on the tape. */
#include "core/autodiff/backward.h"

#include "core/autodiff/absent.h"
#include "core/tape/compute.h"
#include "core/tape/operands.h"
#include "core/tape/record.h"
#include "core/tape/twins.h"

static bool reserve_adjoints(wgt_tape *tape, size_t count) {
    if (count <= tape->sweep.capacity)
        return true;
    size_t capacity = wgi_max(count, tape->sweep.capacity + tape->sweep.capacity / 4);
    wgi_release(&tape->allocator, tape->sweep.adjoints);
    tape->sweep.adjoints = wgi_allocate(&tape->allocator, wgi_sweep_size(capacity));
    tape->sweep.capacity = tape->sweep.adjoints ? capacity : 0;
    if (!tape->sweep.adjoints)
        wgi_out_of_memory(tape, wgi_sweep_size(capacity));
    return tape->sweep.adjoints != NULL;
}

static void swap_arenas(wgt_tape *tape) {
    wgi_arena values = tape->values;
    tape->values = tape->gradients;
    tape->gradients = values;
    tape->sweep.reached.end = 0; /* it lay in the other one */
}

/* The root's adjoint: ones, or a copy of `upstream`. The copy is needed because a rewind may drop
 * the caller's value while the sweep's gradients are still in use. */
static wgt_var seed_of(wgt_var y, wgt_var upstream) {
    const wgi_tensor value = wgi_value(y);
    if (upstream.tape)
        return wgi_from_caller(upstream);
    return wgt_full(y.tape, value.type, value.shape, 1);
}

/* On a deferred tape, a sweep runs the ops that can fail, as recording would have on any other. The
 * rules then compute the rest as they need it. */
static bool compute_forward_pass(wgt_var y) {
    return !wgi_is_pending(wgi_node_of(y)) || wgi_compute(&y, 1);
}

void wgi_start_rules(wgt_tape *tape, wgi_rule_memory *memory) {
    memory->count = tape->count, memory->work = tape->work.position, memory->spares.free = 0;
    tape->sweep.spares = &memory->spares;
    tape->deferral.pauses++;
    swap_arenas(tape);
}

void wgi_end_rules(wgt_tape *tape, const wgi_rule_memory *memory) {
    swap_arenas(tape);
    tape->deferral.pauses--;
    tape->sweep.spares = NULL;
    wgi_arena_back_to(&tape->work, memory->work);
    wgi_drop_nodes(tape, memory->count);
}

static void sweep_from(wgt_var y, wgt_var upstream) {
    wgt_tape *tape = y.tape;
    const uint32_t end = wgi_index(y) + 1;
    wgi_rule_memory memory;
    tape->sweep.end = 0;
    wgi_arena_back_to(&tape->gradients, 0);
    wgi_start_rules(tape, &memory);
    if (compute_forward_pass(y) && reserve_adjoints(tape, end)) {
        wgi_sweep sweep = wgi_eager_sweep(tape, tape->sweep.adjoints, end);
        sweep.merges = !wgi_first_twin(wgi_node_of(y));
        wgi_add_term(&sweep, end - 1, seed_of(y, upstream), UINT32_MAX);
        wgi_sweep_back(&sweep);
        tape->sweep.touched = sweep.touched;
        tape->sweep.has_merged = sweep.has_merged;
        tape->sweep.end = wgi_ok(tape) ? end : 0;
    }
    wgi_end_rules(tape, &memory);
    tape->sweep.stamp = tape->stamp;
    tape->sweep.count = wgi_ok(tape) ? tape->count : 0;
    tape->sweep.root = y;
}

wgt_status wgt_backward(wgt_var y) {
    if (wgi_check_operands("backward", &y, 1) && wgi_is_idle(y.tape, "backward") &&
        wgi_check_root("backward", y, WGI_NONE))
        sweep_from(y, WGI_NONE);
    return wgt_tape_status(y.tape);
}

wgt_status wgt_backward_from(wgt_var y, wgt_var upstream) {
    wgt_var in[] = {y, upstream};
    if (wgi_check_operands("backward_from", in, 2) && wgi_is_idle(y.tape, "backward_from") &&
        wgi_check_root("backward_from", in[0], in[1]))
        sweep_from(in[0], in[1]);
    return wgt_tape_status(in[0].tape);
}
