/* Computes nodes one by one, and keeps every value. core/evaluate/evaluate.c is the other way to
 * compute pending nodes: through a plan, which keeps only the values that are asked for. */
#ifndef CORE_TAPE_COMPUTE_H
#define CORE_TAPE_COMPUTE_H

#include "core/tape/value.h"

/* Runs the kernel of a node into the memory of its value. Its inputs have values. */
void wgi_run_kernel(wgt_tape *tape, const wgi_details *details);

/* False if the tape has failed. It fails it if pending nodes are being computed already. */
bool wgi_may_compute(wgt_tape *tape);

/* Adds to a set of pending nodes those that they depend on through pending nodes. If one of them
 * needs a parameter that has been overwritten, this fails the tape. */
bool wgi_add_pending_ancestors(wgt_tape *tape, wgi_set *nodes);

/* Whether a pending value's parameters are all as they were. Only a lack of memory fails the tape.
 */
bool wgi_can_compute(wgt_var x);

/* Whether the set holds a loop, which only a plan can run. */
bool wgi_has_scan(const wgt_tape *tape, const wgi_set *nodes);

/* Computes such a set. After a failure, all of it is still pending. */
bool wgi_compute_set(wgt_tape *tape, const wgi_set *nodes);

/* Computes those of these nodes that are pending. */
bool wgi_compute(const wgt_var *xs, size_t count);

/* The bytes that a pending node's value takes in a block of results. */
size_t wgi_result_size(const wgi_node *node);

/* Gives a pending node the value in `data`. A view needs none: its input has a value. */
void wgi_give_value(const wgt_tape *tape, wgi_node *node, void *data);

#endif
