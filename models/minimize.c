/* The usual step of training in one call: list the parameters, derive the loss, and descend. */
#include "wengert_models.h"

#include <string.h>

/* NULL fails the tape, which had not failed. */
static void *take(wgt_tape *tape, size_t size) {
    const wgt_allocator *allocator = wgt_tape_allocator(tape);
    void *memory = allocator->allocate(allocator->user, size);
    if (!memory)
        wgt_fail(tape, WGT_ERROR_MEMORY, "optimizer: out of memory for %zu bytes", size);
    return memory;
}

static void give_back(wgt_tape *tape, void *memory, size_t size) {
    const wgt_allocator *allocator = wgt_tape_allocator(tape);
    allocator->release(allocator->user, memory, size);
}

/* A view is the cheapest use of a leaf, and any use of a stale one fails. */
static void check_leaf(wgt_var leaf) {
    const wgt_position mark = wgt_mark(leaf.tape);
    wgt_reshape(leaf, wgt_shape_of(leaf));
    const wgt_status status = wgt_tape_status(leaf.tape);
    if (status == WGT_OK || status == WGT_ERROR_STALE)
        wgt_rewind(leaf.tape, mark);
    if (status == WGT_ERROR_STALE)
        wgt_fail(leaf.tape, status, "optimizer: \"%s\" was overwritten after the loss was recorded",
                 wgt_node_name(leaf));
}

/* An overwritten leaf is not listed, so its parameter would stand still without a word. */
static void check_fresh(wgt_var loss) {
    if (wgt_tape_status(loss.tape) != WGT_OK || !wgt_takes_gradient(loss))
        return;
    const size_t count = wgt_node_index(loss) + 1;
    bool *reached = take(loss.tape, count);
    if (!reached)
        return;
    memset(reached, 0, count);
    reached[count - 1] = true;
    for (size_t i = count; i-- && wgt_tape_status(loss.tape) == WGT_OK;) {
        const wgt_var node = wgt_node(loss.tape, i);
        if (!reached[i] || !wgt_takes_gradient(node))
            continue;
        const size_t inputs = wgt_node_input_count(node);
        if (!inputs && strcmp(wgt_node_op(node), "parameter") == 0)
            check_leaf(node);
        for (size_t which = 0; which < inputs; which++)
            reached[wgt_node_index(wgt_node_input(node, which))] = true;
    }
    give_back(loss.tape, reached, count);
}

static void descend(const wgt_optimizer *optimizer, wgt_store *store, wgt_var loss, wgt_var rate,
                    size_t count) {
    const size_t size = 2 * count * sizeof(wgt_var);
    wgt_var *parameters = take(loss.tape, size);
    if (!parameters)
        return;
    wgt_var *gradients = parameters + count;
    if (wgt_used_parameters(loss.tape, store, parameters, count) &&
        wgt_gradients(loss, parameters, count, gradients) == WGT_OK)
        wgt_optimizer_step(optimizer, store, parameters, gradients, count, rate);
    give_back(loss.tape, parameters, size);
}

wgt_status wgt_optimizer_minimize(const wgt_optimizer *optimizer, wgt_store *store, wgt_var loss,
                                  wgt_var rate) {
    check_fresh(loss);
    const size_t count = wgt_used_parameters(loss.tape, store, NULL, 0);
    if (!count)
        wgt_fail(loss.tape, WGT_ERROR_ARGUMENT,
                 "optimizer: the tape has used no variable of the store");
    else
        descend(optimizer, store, loss, rate, count);
    return wgt_tape_status(loss.tape);
}
