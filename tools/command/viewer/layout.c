#include "tools/command/viewer/layout.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/command/support/errors.h"

/* ---- The graphs -------------------------------------------------------------------------- */

typedef enum line_kind { ITEM, INNER_EDGE, ENTRY, EXIT } line_kind;

/* A line of DOT in the graph of one box. */
typedef struct line {
    size_t box, kind, from, to;
} line;

static bool add_line(bytes *lines, line added) { return append(lines, &added, sizeof added); }

static int compare_lines(const void *left, const void *right) {
    const line *a = left, *b = right;
    const size_t fields[][2] = {
        {a->box, b->box}, {a->kind, b->kind}, {a->from, b->from}, {a->to, b->to}};
    for (size_t i = 0; i < 4; i++)
        if (fields[i][0] != fields[i][1])
            return fields[i][0] < fields[i][1] ? -1 : 1;
    return 0;
}

static size_t depth_of(const boxes *b, size_t i) {
    size_t depth = 0;
    for (; i != b->top; i = b->items[i].box)
        depth++;
    return depth;
}

/* An edge leaves the boxes around its start, crosses the innermost box that holds both its ends,
 * and enters the boxes around its end. */
static bool add_edge(bytes *lines, const boxes *b, size_t from, size_t to) {
    size_t start = from, end = to, depths[] = {depth_of(b, from), depth_of(b, to)};
    while (b->items[start].box != b->items[end].box) {
        const bool start_is_deeper = depths[0] > depths[1];
        size_t *deeper = start_is_deeper ? &start : &end;
        *deeper = b->items[*deeper].box;
        depths[!start_is_deeper]--;
    }
    bool ok = add_line(lines, (line){b->items[start].box, INNER_EDGE, start, end});
    for (; ok && from != start; from = b->items[from].box)
        ok = add_line(lines, (line){b->items[from].box, EXIT, from, from});
    for (; ok && to != end; to = b->items[to].box)
        ok = add_line(lines, (line){b->items[to].box, ENTRY, start, to});
    return ok;
}

static bool list_lines(bytes *lines, const boxes *b, const trace *t) {
    bool ok = true;
    for (size_t i = 0; ok && i < b->count; i++) {
        if (b->items[i].box == NONE)
            continue;
        ok = add_line(lines, (line){b->items[i].box, ITEM, b->items[i].key, i});
        const entry *node = i < b->top ? entry_at(&t->nodes, i) : NULL;
        for (size_t which = 0; ok && node && which < node->input_count; which++)
            ok = add_edge(lines, b, input_of(t, node, which), i);
    }
    if (lines->size)
        qsort(lines->data, lines->size / sizeof(line), sizeof(line), compare_lines);
    return ok;
}

static void write_line(FILE *stream, const line *l) {
    if (l->kind == ITEM)
        fprintf(stream, "n%zu\n", l->to);
    else if (l->kind == INNER_EDGE)
        fprintf(stream, "n%zu->n%zu\n", l->from, l->to);
    else if (l->kind == ENTRY)
        fprintf(stream, "{rank=source i%zu[shape=point width=0.05 height=0.05]} i%zu->n%zu\n",
                l->from, l->from, l->to);
    else
        fprintf(stream, "{rank=sink o%zu[shape=point width=0.05 height=0.05]} n%zu->o%zu\n",
                l->from, l->from, l->from);
}

/* The limits keep Graphviz from searching long for the best layout of a tangled box. */
static void write_graphs(FILE *stream, const line *lines, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || lines[i].box != lines[i - 1].box)
            fputs("digraph {\nranksep=0.3 nodesep=0.2 nslimit=20 mclimit=0.5 splines=polyline\n"
                  "node[shape=box label=\"\" fixedsize=true width=0.6 height=0.6] edge[dir=none]\n",
                  stream);
        if (i == 0 || compare_lines(&lines[i], &lines[i - 1]) != 0)
            write_line(stream, &lines[i]);
        if (i + 1 == count || lines[i].box != lines[i + 1].box)
            fputs("}\n", stream);
    }
}

/* ---- Running Graphviz -------------------------------------------------------------------- */

/* Graphviz 2.43 counts its searches of all graphs in one byte, which wraps around after about 85
 * graphs, and then it may crash. So a process gets only this many graphs. */
enum { GRAPHS_PER_RUN = 40 };

static bool run_dot(FILE *input, FILE *output) {
    static char program[] = "dot", format[] = "-Tplain";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    pid_t child;
    const int error =
        posix_spawnp(&child, program, &actions, NULL, (char *[]){program, format, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return fail("the viewer needs Graphviz, and cannot run its program dot: %s; install the "
                    "package graphviz",
                    strerror(error));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 || fail("Graphviz could not lay the graph out");
}

static bool read_back(FILE *stream, bytes *text) {
    const long size = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
    if (size < 0 || fseek(stream, 0, SEEK_SET) != 0)
        return fail("cannot read Graphviz's layout: %s", strerror(errno));
    if (!reserve(text, (size_t)size + 1))
        return false;
    text->size += fread(text->data + text->size, 1, (size_t)size, stream);
    text->data[text->size] = '\0';
    return !ferror(stream) || fail("cannot read Graphviz's layout: %s", strerror(errno));
}

static bool lay_out_in_one_run(const line *lines, size_t count, bytes *layout) {
    FILE *graphs = tmpfile(), *positions = graphs ? tmpfile() : NULL;
    bool ok = positions || fail("cannot make a temporary file: %s", strerror(errno));
    if (ok) {
        write_graphs(graphs, lines, count);
        ok = (fseek(graphs, 0, SEEK_SET) == 0 && !ferror(graphs)) ||
             fail("cannot write a temporary file: %s", strerror(errno));
    }
    ok = ok && run_dot(graphs, positions) && read_back(positions, layout);
    if (graphs)
        fclose(graphs);
    if (positions)
        fclose(positions);
    return ok;
}

bool lay_out(const boxes *b, const trace *t, bytes *layout) {
    bytes list = {0};
    bool ok = list_lines(&list, b, t);
    const line *lines = (const line *)list.data;
    const size_t count = list.size / sizeof *lines;
    for (size_t first = 0, end = 1, graphs = 0; ok && end <= count; end++)
        if (end == count ||
            (lines[end].box != lines[end - 1].box && ++graphs % GRAPHS_PER_RUN == 0)) {
            ok = lay_out_in_one_run(lines + first, end - first, layout);
            first = end;
        }
    free(list.data);
    return ok;
}
