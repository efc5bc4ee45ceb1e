/* Finds the parameters that a net has used on a tape. */
#include "models/layers/layer.h"

#include <string.h>

/* Running statistics are known by name, as in a file from PyTorch they are variables. */
static bool is_trained(wgt_var node, wgt_store *store) {
    if (!wgt_takes_gradient(node) || strcmp(wgt_node_op(node), "parameter") != 0)
        return false;
    const char *name = wgt_node_name(node);
    return !wgi_ends_with(name, "." WGI_RUNNING_MEAN) &&
           !wgi_ends_with(name, "." WGI_RUNNING_VARIANCE) && wgt_store_has(store, name) &&
           wgt_param(node.tape, store, name).id == node.id;
}

size_t wgt_used_parameters(wgt_tape *tape, wgt_store *store, wgt_var *out, size_t capacity) {
    if (!store)
        wgt_fail(tape, WGT_ERROR_MEMORY, "used_parameters: %s", wgt_store_error(store));
    if (!out && capacity)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "used_parameters: the array is NULL");
    if (wgt_tape_status(tape) != WGT_OK)
        return 0;
    const wgt_position mark = wgt_mark(tape);
    const size_t nodes = wgt_node_count(tape);
    size_t count = 0;
    for (size_t i = 0; i < nodes; i++) {
        wgt_var node = wgt_node(tape, i);
        if (is_trained(node, store) && count++ < capacity && out)
            out[count - 1] = node;
    }
    if (wgt_node_count(tape) > nodes && wgt_tape_status(tape) == WGT_OK)
        wgt_rewind(tape, mark); /* asking after an overwritten parameter has made it a new leaf */
    if (out && count > capacity)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "used_parameters: there are %zu, and room for %zu",
                 count, capacity);
    return wgt_tape_status(tape) == WGT_OK ? count : 0;
}
