/* The usual step of training in one call: list the parameters, derive the loss, and descend. */
#include "wengert_models.h"

static void descend(const wgt_optimizer *optimizer, wgt_store *store, wgt_var loss, wgt_var rate,
                    size_t count) {
    const wgt_allocator *allocator = wgt_tape_allocator(loss.tape);
    const size_t size = 2 * count * sizeof(wgt_var);
    wgt_var *parameters = allocator->allocate(allocator->user, size);
    if (!parameters) {
        wgt_fail(loss.tape, WGT_ERROR_MEMORY, "optimizer: out of memory for %zu bytes", size);
        return;
    }
    wgt_var *gradients = parameters + count;
    if (wgt_used_parameters(loss.tape, store, parameters, count) &&
        wgt_gradients(loss, parameters, count, gradients) == WGT_OK)
        wgt_optimizer_step(optimizer, store, parameters, gradients, count, rate);
    allocator->release(allocator->user, parameters, size);
}

wgt_status wgt_optimizer_minimize(const wgt_optimizer *optimizer, wgt_store *store, wgt_var loss,
                                  wgt_var rate) {
    const size_t count = wgt_used_parameters(loss.tape, store, NULL, 0);
    if (!count)
        wgt_fail(loss.tape, WGT_ERROR_ARGUMENT,
                 "optimizer: the tape has used no variable of the store, or only ones that were "
                 "overwritten since");
    else
        descend(optimizer, store, loss, rate, count);
    return wgt_tape_status(loss.tape);
}
