/* Reads a trace from wgt_write_trace: the graph's structure, and each node's line as it is. */
#ifndef TOOLS_COMMAND_VIEWER_TRACE_H
#define TOOLS_COMMAND_VIEWER_TRACE_H

#include "tools/command/support/bytes.h"

/* The most nodes on a page. */
enum { MOST_NODES = 5000 };

#define NONE SIZE_MAX

/* A node or a scope. `number` is the one in the trace. Others are indices in the lists below. */
typedef struct entry {
    int64_t number;
    size_t scope;      /* that it is in, or NONE */
    size_t name, line; /* offsets in `text` */
    size_t first_input, input_count;
    bool is_chosen;
} entry;

/* Starts as zeros. */
typedef struct trace {
    const char *file;
    size_t header; /* its line, as an offset in `text` */
    bool is_part;
    bytes nodes, scopes; /* entries */
    bytes inputs;        /* size_t */
    bytes text;
} trace;

/* Each end is a node's name, or its number with or without a #; or NULL. */
typedef struct part {
    const char *from, *to;
} part;

/* Reads the stream, and chooses the nodes of the part. Fails for more than MOST_NODES of those,
 * with `advice` as the advice. Call trace_free either way. */
bool read_trace(trace *t, FILE *stream, const char *file, part asked, const char *advice);
void trace_free(trace *t);

static inline size_t count_of_entries(const bytes *list) { return list->size / sizeof(entry); }
static inline entry *entry_at(const bytes *list, size_t i) { return (entry *)list->data + i; }

static inline size_t input_of(const trace *t, const entry *node, size_t which) {
    return ((const size_t *)t->inputs.data)[node->first_input + which];
}

static inline const char *text_at(const trace *t, size_t offset) {
    return (const char *)t->text.data + offset;
}

#endif
