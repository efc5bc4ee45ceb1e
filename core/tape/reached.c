/* Works out whether a gradient is zero only because no path leads from the root to its node. */
#include "core/tape/reached.h"

#include "core/tape/ancestors.h"
#include "core/tape/value.h"

#include <string.h>

/* An absent adjoint does not prove that there is no path: the sweep also stops at a scalar whose
 * gradient is absent, as in a branch not taken. So this searches the graph, unless the root has
 * been dropped and the adjoint is the only evidence left. An optimizer asks about every weight,
 * so the search is kept beside the gradients. */
bool wgi_sweep_reached(wgt_tape *tape, uint32_t index) {
    const wgt_var root = tape->sweep.root;
    if (wgi_find_adjoint(tape, index))
        return true;
    if (!wgi_live_node(root) || index > wgi_index(root))
        return false;
    if (!tape->sweep.reached.end) {
        wgi_set reached;
        if (!wgi_start_set(&reached, &tape->gradients, wgi_index(root) + 1)) {
            wgi_out_of_memory(tape, wgi_index(root) / 8);
            return false;
        }
        wgi_add_ancestors(root, WGI_BY_GRADIENTS, &reached);
        tape->sweep.reached = reached;
    }
    return wgi_is_member(&tape->sweep.reached, index);
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

/* Whether the node holds the zeros of an unreached gradient. Programs scale, clip and add gradients
 * before an update, so this looks back through those ops. `budget` limits the nodes visited, since
 * a real gradient has a long history. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool is_unreached(wgt_tape *tape, uint32_t index, int *budget) {
    static const char *const follow_first[] = {"copy", "stop_gradient", "cast",    "neg",
                                               "div",  "at_least",      "at_most", NULL};
    static const char *const follow_both[] = {"add", "sub", NULL};
    const wgi_node *node = wgi_node_at(tape, index);
    if (wgi_is_leaf(node, WGI_UNREACHED_LEAF) || node->flags & WGI_UNREACHED)
        return true;
    const wgi_node_info info = wgi_node_info_at(tape, index);
    if (info.count == 0 || info.op->kernel == WGI_KERNEL_custom || --*budget < 0)
        return false;
    if (strcmp(info.op->name, "mul") == 0)
        return is_unreached(tape, info.in[0], budget) || is_unreached(tape, info.in[1], budget);
    if (is_among(info.op->name, follow_both))
        return is_unreached(tape, info.in[0], budget) && is_unreached(tape, info.in[1], budget);
    return is_among(info.op->name, follow_first) && is_unreached(tape, info.in[0], budget);
}

bool wgt_is_reached(wgt_var gradient) {
    wgi_tensor value;
    if (!wgi_look_up("is_reached", gradient, false, &value))
        return false;
    if (wgi_is_gradient(gradient))
        return wgi_sweep_reached(gradient.tape, wgi_index(gradient) & ~WGI_GRADIENT_BIT);
    return !is_unreached(gradient.tape, wgi_index(gradient), &(int){256});
}
