/* What a tape notes only for its drawings: composite ops and scopes. The notes lie in the tape's
 * values, in lists that start at the newest. */
#ifndef CORE_TAPE_NOTES_H
#define CORE_TAPE_NOTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A public op that has recorded several nodes. Those are `node` and its ancestors, back to `in`. */
typedef struct wgi_composite {
    const struct wgi_composite *earlier;
    const char *name;
    uint32_t node, count;
    /* A derivative's inner nodes also use the forward pass between its inputs, and some lead
     * nowhere. They lie from `first` up to `end`. */
    bool is_derivative;
    uint32_t first, end;
    uint32_t in[];
} wgi_composite;

enum { WGI_DEEPEST_SCOPE = 64 };

/* A named run of nodes, such as a layer. */
typedef struct wgi_scope {
    const struct wgi_scope *parent; /* NULL at the top */
    size_t number;                  /* unique on the tape */
    int depth;                      /* from 1 */
    char name[];
} wgi_scope;

/* Each opening or closing adds one of these to the list, so a rewind restores the open scope by
 * dropping the newest ones. */
typedef struct wgi_scope_change {
    const struct wgi_scope_change *earlier;
    const wgi_scope *scope;  /* of the nodes from `first_node` on; NULL for none */
    size_t number, position; /* its index in the list, and its offset in the arena */
    uint32_t first_node;
} wgi_scope_change;

#endif
