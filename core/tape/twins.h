/* Twins are views that a program records again and again, as a loop does with transpose(w) or with
 * a row of x. A view costs no memory, but its gradient does. So a sweep adds up the gradients of
 * all twins at the first of them, and works out each one's own only if wgt_grad asks for it. The
 * first few of a kind, and small views, are left alone. */
#ifndef CORE_TAPE_TWINS_H
#define CORE_TAPE_TWINS_H

#include "core/tape/tape.h"

/* 1 + the index of the node's first twin, which may be itself; or 0 if it is no twin. */
static inline uint32_t wgi_first_twin(const wgi_node *node) {
    return wgi_is_view(node) ? node->details->twin : 0;
}

/* Looks for earlier views like this one, which has just been recorded, and returns it. */
wgt_var wgi_find_twins(wgt_var view);

#endif
