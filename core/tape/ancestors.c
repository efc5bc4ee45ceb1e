/* Finds a node's ancestors in one backward scan, which is enough as inputs precede their users. */
#include "core/tape/ancestors.h"

#include "core/tape/value.h"

static bool passes_gradient(const wgi_node_info *info, size_t which) {
    const wgi_op *op = info->op;
    return !wgi_is_detached(op, which) && !(op->ignores && op->ignores(info->attr, which));
}

void wgi_add_ancestors(wgt_var y, wgi_edges edges, wgi_set *ancestors) {
    wgt_tape *tape = y.tape;
    wgi_add_member(ancestors, wgi_index(y));
    for (uint32_t index = ancestors->end; wgi_previous_member(ancestors, &index);) {
        if (edges == WGI_BY_GRADIENTS && !(wgi_node_at(tape, index)->flags & WGI_TAKES_GRADIENT))
            continue;
        const wgi_node_info info = wgi_node_info_at(tape, index);
        for (size_t which = 0; which < info.count; which++)
            if (edges == WGI_BY_VALUES || passes_gradient(&info, which))
                wgi_add_member(ancestors, info.in[which]);
    }
}

bool wgi_find_ancestors(wgt_var y, wgi_edges edges, wgi_set *ancestors) {
    if (!wgi_new_set(y.tape, ancestors, wgi_index(y) + 1))
        return false;
    wgi_add_ancestors(y, edges, ancestors);
    return true;
}
