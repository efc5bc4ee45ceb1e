#include "tools/command/viewer/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "models/files/json.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

enum { FORMAT = 1, DEEPEST_SCOPE = 64 };

/* ---- One line ---------------------------------------------------------------------------- */

/* The fields that the command needs. A number that is missing is -1. */
typedef struct fields {
    int64_t format, nodes, node, scope, in;
    const char *name;
} fields;

typedef struct reader {
    trace *trace;
    FILE *stream;
    wgi_job job;
    wgi_scanner scanner;
    char *line, *room; /* `room` takes the line's decoded strings */
    size_t capacity, line_number;
    bytes strings;
    bool failed; /* a line could not be read, and that has been reported */
} reader;

static int by_number(const void *number, const void *of) {
    const int64_t a = *(const int64_t *)number, b = ((const entry *)of)->number;
    return (a > b) - (a < b);
}

static size_t index_of(const bytes *list, int64_t number) {
    const entry *found =
        list->size ? bsearch(&number, list->data, count_of_entries(list), sizeof *found, by_number)
                   : NULL;
    return found ? (size_t)(found - entry_at(list, 0)) : NONE;
}

/* The key of an object's next member, or NULL at its end or after an error. */
static const char *next_key(reader *r, size_t count) {
    if ((count == 0 && !wgi_expect(&r->scanner, "{")) || !wgi_has_member(&r->scanner, count, "}"))
        return NULL;
    const char *key = wgi_scan_string(&r->scanner, &r->room);
    return key && wgi_expect(&r->scanner, ":") ? key : NULL;
}

static bool scan_source(reader *r) {
    int64_t number;
    const size_t index =
        wgi_scan_size(&r->scanner, &number) ? index_of(&r->trace->nodes, number) : NONE;
    return (index != NONE && append(&r->trace->inputs, &index, sizeof index)) ||
           wgi_expected(&r->scanner, "an earlier node");
}

static void scan_inputs(reader *r) {
    wgi_expect(&r->scanner, "[");
    for (size_t inputs = 0; wgi_has_member(&r->scanner, inputs, "]"); inputs++) {
        const char *key;
        for (size_t count = 0; (key = next_key(r, count)); count++)
            if (strcmp(key, "from") == 0)
                scan_source(r);
            else
                wgi_skip_value(&r->scanner, r->room);
    }
}

static int64_t *number_field(fields *f, const char *key) {
    static const char *const keys[] = {"wengert_trace", "nodes", "node", "scope", "in"};
    int64_t *const numbers[] = {&f->format, &f->nodes, &f->node, &f->scope, &f->in};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strcmp(key, keys[i]) == 0)
            return numbers[i];
    return NULL;
}

static bool scan_fields(reader *r, fields *f) {
    const size_t length = strlen(r->line);
    const uint8_t *start = (const uint8_t *)r->line;
    *f = (fields){-1, -1, -1, -1, -1, ""};
    r->room = (char *)r->strings.data;
    r->scanner = (wgi_scanner){&r->job, start, start, start + length};
    wgi_accept(&r->scanner, r->line_number == 1 ? "\xef\xbb\xbf" : "");
    const char *key;
    for (size_t count = 0; (key = next_key(r, count)); count++)
        if (number_field(f, key))
            wgi_scan_size(&r->scanner, number_field(f, key));
        else if (strcmp(key, "name") == 0)
            f->name = wgi_scan_string(&r->scanner, &r->room);
        else if (strcmp(key, "inputs") == 0)
            scan_inputs(r);
        else
            wgi_skip_value(&r->scanner, r->room);
    return wgi_job_ok(&r->job) && wgi_expect_end(&r->scanner);
}

/* ---- The file ---------------------------------------------------------------------------- */

/* Reserves all that a line can add, so that a lack of memory is not taken for a damaged line. Each
 * of its inputs takes more bytes in the text than in the list. */
static bool make_room(reader *r, size_t length) {
    trace *t = r->trace;
    return reserve(&r->strings, length + 1) && reserve(&t->text, 2 * (length + 1)) &&
           reserve(&t->inputs, length) && reserve(&t->nodes, sizeof(entry)) &&
           reserve(&t->scopes, sizeof(entry));
}

/* Skips blank lines. False at the end of the file, and after an error, which sets `failed`. */
static bool next_line(reader *r) {
    for (ssize_t length; (length = getline(&r->line, &r->capacity, r->stream)) >= 0;) {
        r->line_number++;
        if (r->line[strspn(r->line, " \t\r\n")]) {
            r->failed = !make_room(r, (size_t)length);
            return !r->failed;
        }
    }
    r->failed = !feof(r->stream);
    return r->failed && fail("cannot read %s: %s", r->trace->file, strerror(errno));
}

static bool keep_text(trace *t, const char *text, size_t *offset) {
    *offset = t->text.size;
    return append(&t->text, text, strlen(text) + 1);
}

static int depth_of(const trace *t, size_t scope) {
    int depth = 0;
    for (; scope != NONE; scope = entry_at(&t->scopes, scope)->scope)
        depth++;
    return depth;
}

/* Numbers rise from line to line, and a line refers only to earlier ones. */
static bool add_entry(reader *r) {
    trace *t = r->trace;
    entry e = {.first_input = t->inputs.size / sizeof(size_t)};
    fields f;
    if (!scan_fields(r, &f))
        return false;
    bytes *list = f.node >= 0 ? &t->nodes : &t->scopes;
    e.number = f.node >= 0 ? f.node : f.scope;
    e.scope = index_of(&t->scopes, f.in);
    e.input_count = t->inputs.size / sizeof(size_t) - e.first_input;
    return e.number > (list->size ? entry_at(list, count_of_entries(list) - 1)->number : -1) &&
           (f.in < 0 || e.scope != NONE) && depth_of(t, e.scope) <= DEEPEST_SCOPE &&
           keep_text(t, f.name, &e.name) && keep_text(t, r->line, &e.line) &&
           append(list, &e, sizeof e);
}

static bool refuse_size(int64_t count, const char *advice) {
    return fail("the graph has %s nodes, and a page holds at most %s; %s",
                text_of_count(count).text, text_of_count(MOST_NODES).text, advice);
}

/* A file that is not a trace may have no line ends at all, so its first byte is looked at alone.
 * 0xef starts UTF-8's byte order mark, and 0xff or 0xfe that of UTF-16. */
static bool read_header(reader *r, fields *header) {
    const int first = ungetc(getc(r->stream), r->stream);
    if (ferror(r->stream))
        return fail("cannot read %s: %s", r->trace->file, strerror(errno));
    if (first == 0xff || first == 0xfe)
        return fail("%s is in UTF-16; have the program write it to a file, or save it as UTF-8",
                    r->trace->file);
    const bool has_line = (first == '{' || first == 0xef) && next_line(r);
    if (r->failed)
        return false;
    if (!has_line || !scan_fields(r, header) || header->format < 0 || header->nodes < 0)
        return fail("%s is not a trace; wgt_write_trace writes one, with one object on each line",
                    r->trace->file);
    return header->format == FORMAT ||
           fail("%s is a trace of format %" PRId64 ", and this version reads %d", r->trace->file,
                header->format, FORMAT);
}

/* The header's count has been held to the limit, so a trace that exceeds it is read no further. */
static bool read_entries(reader *r, size_t count) {
    const trace *t = r->trace;
    while (next_line(r)) {
        if (!add_entry(r))
            return fail("%s: line %zu is damaged%s", t->file, r->line_number,
                        feof(r->stream) ? " or cut short" : "");
        if (count_of_entries(&t->nodes) > count)
            return fail("%s has more nodes than the %zu that its first line counts", t->file,
                        count);
    }
    return !r->failed && (count_of_entries(&t->nodes) == count ||
                          fail("%s has %zu of its %zu nodes; it may have been cut short", t->file,
                               count_of_entries(&t->nodes), count));
}

static bool read_lines(reader *r, const char *advice) {
    trace *t = r->trace;
    fields header = {0};
    if (!read_header(r, &header) ||
        (!t->is_part && header.nodes > MOST_NODES && !refuse_size(header.nodes, advice)))
        return false;
    if (header.nodes == 0)
        return fail("%s has no nodes; write the trace before the tape is reset", t->file);
    if (!keep_text(t, r->line + strcspn(r->line, "{"), &t->header))
        return false;
    return read_entries(r, (size_t)header.nodes);
}

/* ---- Choosing a part --------------------------------------------------------------------- */

/* Of several nodes with one name, it finds the first or the last. */
static size_t find_by_name(const trace *t, const char *name, bool last) {
    size_t found = NONE;
    for (size_t i = 0; i < count_of_entries(&t->nodes) && (last || found == NONE); i++)
        if (strcmp(text_at(t, entry_at(&t->nodes, i)->name), name) == 0)
            found = i;
    return found;
}

/* The numbers have gaps, so it finds the last node up to the number, or the first from it on. */
static size_t find_by_number(const trace *t, const char *text, bool last) {
    char *end;
    const char *digits = text + (*text == '#');
    const int64_t number = strtoll(digits, &end, 10);
    if (end == digits || *end)
        return NONE;
    size_t found = NONE;
    for (size_t i = 0; i < count_of_entries(&t->nodes) && (last || found == NONE); i++) {
        const int64_t own = entry_at(&t->nodes, i)->number;
        if (last ? own <= number : own >= number)
            found = i;
    }
    return found;
}

static bool find_node(const trace *t, const char *flag, const char *text, bool last,
                      size_t *index) {
    *index = find_by_name(t, text, last);
    if (*index == NONE)
        *index = find_by_number(t, text, last);
    return *index != NONE || fail("--%s: %s has no node '%s'; give a node's name, or its number",
                                  flag, t->file, text);
}

/* The nodes from `first` on that lead to `last`, and their direct inputs. */
static bool choose(trace *t, part asked, const char *advice) {
    const size_t count = count_of_entries(&t->nodes);
    size_t first = 0, last = NONE, chosen = 0;
    if ((asked.from && !find_node(t, "from", asked.from, false, &first)) ||
        (asked.to && !find_node(t, "to", asked.to, true, &last)))
        return false;
    if (first > last)
        return fail("--from %s comes after --to %s", asked.from, asked.to);
    for (size_t i = count; i--;) {
        entry *node = entry_at(&t->nodes, i);
        node->is_chosen = node->is_chosen || i == last || (!asked.to && i >= first);
        node->input_count = i >= first ? node->input_count : 0;
        for (size_t which = 0; node->is_chosen && which < node->input_count; which++)
            entry_at(&t->nodes, input_of(t, node, which))->is_chosen = true;
        chosen += node->is_chosen;
    }
    return chosen <= MOST_NODES || refuse_size((int64_t)chosen, advice);
}

bool read_trace(trace *t, FILE *stream, const char *file, part asked, const char *advice) {
    reader r = {t, stream, .job = {.tape = wgt_tape_new(NULL), .call = "view"}};
    t->file = file;
    t->is_part = asked.from || asked.to;
    const bool ok = tape_ok(r.job.tape) && read_lines(&r, advice) && choose(t, asked, advice);
    wgt_tape_free(r.job.tape);
    free(r.line);
    free(r.strings.data);
    return ok;
}

void trace_free(trace *t) {
    free(t->nodes.data);
    free(t->scopes.data);
    free(t->inputs.data);
    free(t->text.data);
}
