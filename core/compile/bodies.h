/* Prepares the body of each loop for compiling. A plan computes only those results of a loop that
 * it needs, and the body is pruned to them. */
#ifndef CORE_COMPILE_BODIES_H
#define CORE_COMPILE_BODIES_H

#include "core/compile/compiler.h"
#include "core/tape/scan.h"

typedef struct wgi_compiled_body {
    uint32_t loop; /* its node */
    wgi_scan_step step;
    uint32_t *inputs; /* the nodes that the step takes */
    size_t input_count;
    uint32_t *results; /* the needed nodes that are its results */
    size_t
        *result_numbers; /* by those: 0 for the steps taken, or 1 + the number of its OP_result */
    size_t result_count;
    wgi_compiler compiler; /* of the body, which it has on a scratch tape */
} wgi_compiled_body;

/* Lists the compiler's bodies, each with a compiler that is ready for the first stage. */
void wgi_find_bodies(wgi_compiler *compiler);

/* The body of the needed loop at this node. */
wgi_compiled_body *wgi_body_at(const wgi_compiler *compiler, uint32_t loop);

#endif
