/* Records a function on placeholders, and takes it off the tape as a subgraph. */
#ifndef CORE_TAPE_EXTRACT_H
#define CORE_TAPE_EXTRACT_H

#include "core/tape/subgraph.h"

/* A node of the tape, with its inputs as indices there. The details of a dropped node stay in the
 * tape's memory, so this can point into them. */
wgi_subgraph_node wgi_describe_node(wgt_tape *tape, uint32_t index);

/* Between wgi_open_subgraph and wgi_close_subgraph, the tape defers every op. Opening fails the
 * tape if subgraphs nest too deep, and the caller must then not call the user's function. */
typedef struct wgi_opening {
    wgt_tape *tape;
    uint32_t first;
    struct {
        bool always, check_finite;
        unsigned pauses, depth;
        uint32_t loss, subgraph, escape;
        const wgi_scope_change *scope_change;
    } before;
} wgi_opening;

wgi_opening wgi_open_subgraph(wgt_tape *tape);

/* A placeholder for a value like x, or with `is_row` for one row of x. */
wgt_var wgi_add_placeholder(wgt_var x, bool is_row, unsigned more_flags);

/* What a subgraph is to be made from. Its inputs are those of the arguments that it uses, in order,
 * and then what it captures. An argument is a placeholder, or any node that is to count as one. */
typedef struct wgi_subgraph_ends {
    const char *call; /* for errors */
    const wgt_var *arguments, *outputs;
    size_t argument_count, output_count;
    size_t kept_arguments; /* this many, from the first, are inputs even if nothing uses them */
    bool drops_guards;
} wgi_subgraph_ends;

#define WGI_NOT_USED UINT32_MAX

typedef struct wgi_closed_subgraph {
    wgi_subgraph graph;
    const uint32_t *arguments; /* their nodes, or WGI_NOT_USED */
    const uint32_t *outputs;
    wgt_var *inputs; /* by input: a captured value, or WGI_NONE; with room for one more */
} wgi_closed_subgraph;

/* Drops the nodes since the opening, and records again those that stay. It must be called even
 * after an error, and then returns false. */
bool wgi_close_subgraph(const wgi_opening *opening, const wgi_subgraph_ends *ends,
                        wgi_closed_subgraph *closed);

#endif
