/* The op behind wgt_scan. */
#ifndef OPS_CONTROL_SCAN_OP_H
#define OPS_CONTROL_SCAN_OP_H

#include "core/tape/extract.h"
#include "core/tape/scan.h"
#include "ops/ops.h"

/* A loop whose body has been closed. The body's arguments were the states, then `sequences` rows,
 * and then any values that are the same at every step. Its outputs were the next states, then any
 * others, and last the `stop`, if there is one. The caller has put the value of each argument that
 * is used into `closed->inputs`. */
typedef struct wgi_closed_loop {
    wgi_scan how; /* but for `body`, `sequences`, `next` and `stop` */
    const wgi_closed_subgraph *closed;
    size_t sequences;
    const uint32_t *stop; /* among the outputs, or NULL */
    wgt_var steps;
} wgi_closed_loop;

/* Returns the loop's node. */
wgt_var wgi_record_loop(const wgi_closed_loop *loop);

static inline void wgi_give_argument(const wgi_closed_subgraph *closed, size_t which,
                                     wgt_var value) {
    if (closed->arguments[which] != WGI_NOT_USED)
        closed->inputs[closed->arguments[which]] = value;
}

#endif
