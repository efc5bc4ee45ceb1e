/* Parameters on a tape, and their assignments, which are pending until a commit. */
#ifndef CORE_TAPE_ASSIGN_H
#define CORE_TAPE_ASSIGN_H

#include "core/tape/tape.h"

/* Pending assignments are nodes in a linked list, newest first, that starts at tape->assignment.
 * Each link is 1 + a node's index, or 0 for none. */
typedef struct wgi_assignment_links {
    uint32_t earlier, replaced; /* the next in the list; the one that this overrides */
    bool accumulates; /* it builds on the pending value, and so do those that it overrides */
    bool is_inner;    /* made before wgt_defer_close, so its value need not outlast the commit */
} wgi_assignment_links;
wgi_assignment_links wgi_links_at(const wgt_tape *tape, uint32_t link);

/* wgi_assignment_at returns the first assignment, from `link` on, that has not been replaced. At
 * the end of the list, `leaf` is NULL. */
typedef struct wgi_assignment {
    wgi_node *leaf;
    const wgi_details *details; /* its first input is the new value */
    uint32_t link, earlier;
} wgi_assignment;
wgi_assignment wgi_assignment_at(const wgt_tape *tape, uint32_t link);

/* wgt_param, for a parameter that has been looked up. */
wgt_var wgi_param(wgt_tape *tape, wgi_parameter *parameter);

/* Like wgt_assign, but with `again` a second assignment to a parameter replaces the pending one and
 * is no error. */
wgt_status wgi_assign(wgt_var parameter, wgt_var value, bool again);

/* The value that a parameter will have after the commit: that of its pending assignment, on this
 * tape or an outer one, or else its current one. The handle is a leaf from wgt_param that has
 * passed wgi_check_operands. */
wgt_var wgi_next_value(wgt_var parameter);

/* Resets the `uncommitted` count of each parameter with a pending assignment. wgt_compile and
 * wgt_discard call this, so that wgt_accumulate does not report a forgotten commit. */
void wgi_settle_assignments(const wgt_tape *tape);

#endif
