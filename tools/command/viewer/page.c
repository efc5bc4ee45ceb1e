#include "tools/command/viewer/page.h"

#include <stdlib.h>
#include <string.h>

#include "tools/command/assets/assets.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"
#include "tools/command/viewer/layout.h"

/* ---- The data, as JSON ------------------------------------------------------------------- */

static void put_items(FILE *json, const boxes *b, const trace *t) {
    for (size_t i = 0, written = 0; i < b->count; i++) {
        const item *it = &b->items[i];
        if (it->box == NONE && i != b->top)
            continue;
        fprintf(json, "%s{\"item\":%zu", written++ ? ",\n" : "", i);
        if (i != b->top)
            fprintf(json, ",\"box\":%zu", it->box);
        if (it->name) {
            fputs(",\"name\":", json);
            put_json_string(json, it->name);
        }
        if (!it->is_box) {
            const entry *node = entry_at(&t->nodes, i);
            fprintf(json, ",\"has_inputs\":%s,\"node\":%s", node->input_count ? "true" : "false",
                    text_at(t, node->line));
        }
        fputc('}', json);
    }
}

static bool make_data(const trace *t, const char *title, bytes *data) {
    boxes b = {0};
    bytes layout = {0};
    FILE *json = make_boxes(&b, t) && lay_out(&b, t, &layout) ? open_buffer(data) : NULL;
    if (json) {
        fputs("{\"title\":", json);
        put_json_string(json, title);
        fprintf(json, ",\"header\":%s,\"is_part\":%s,\"items\":[", text_at(t, t->header),
                t->is_part ? "true" : "false");
        put_items(json, &b, t);
        fputs("],\"layout\":", json);
        put_json_string(json, (const char *)layout.data);
        fputc('}', json);
    }
    free(b.items);
    free(layout.data);
    return json && close_buffer(json);
}

/* ---- The page ---------------------------------------------------------------------------- */

/* In JSON a "<" can only be in a string, where this spelling keeps it from ending the script. */
static void put_data(FILE *html, const char *data) {
    for (size_t run; *data; data += run + (data[run] != '\0')) {
        run = strcspn(data, "<");
        fwrite(data, 1, run, html);
        fputs(data[run] ? "\\u003c" : "", html);
    }
}

/* The scripts are modules, which the page joins into one. So their imports are left out. */
static void put_source(FILE *html, const char *text) {
    for (const char *import; (import = strstr(text, "\nimport ")); text = strchr(import, ';') + 1)
        fwrite(text, 1, (size_t)(import - text), html);
    fputs(text, html);
}

/* The template's {{NAME}} stands for the title, the data, or another of the page's source files. */
static void fill_template(FILE *html, const char *title, const char *data) {
    const char *text = asset_text("page.html");
    for (const char *mark; (mark = strstr(text, "{{")); text = strstr(mark, "}}") + 2) {
        char name[64];
        fwrite(text, 1, (size_t)(mark - text), html);
        snprintf(name, sizeof name, "%.*s", (int)strcspn(mark + 2, "}"), mark + 2);
        if (strcmp(name, "title") == 0)
            put_html(html, title);
        else if (strcmp(name, "data") == 0)
            put_data(html, data);
        else
            put_source(html, asset_text(name));
    }
    fputs(text, html);
}

static bool make_with_advice(bytes *page, const char *title, FILE *stream, const char *file,
                             part asked, const char *advice) {
    trace t = {0};
    bytes data = {0};
    const bool ok = read_trace(&t, stream, file, asked, advice) && make_data(&t, title, &data);
    trace_free(&t);
    FILE *html = ok ? open_buffer(page) : NULL;
    if (html)
        fill_template(html, title, (const char *)data.data);
    free(data.data);
    return html && close_buffer(html);
}

bool make_page(bytes *page, const char *title, FILE *stream, const char *file, part asked) {
    return make_with_advice(
        page, title, stream, file, asked,
        "draw a part, as with --to loss for what leads to that node, or --from 1000 --to 3000");
}

static bool write_trace(bytes *text, wgt_tape *tape, const wgt_var *target) {
    FILE *stream = open_buffer(text);
    if (!stream)
        return false;
    (void)(target ? wgt_write_part(*target, WGT_TRACE, stream) : wgt_write_trace(tape, stream));
    return close_buffer(stream) && tape_ok(tape);
}

bool make_page_of_tape(bytes *page, const char *title, wgt_tape *tape, const wgt_var *target) {
    bytes text = {0};
    bool ok = write_trace(&text, tape, target);
    FILE *stream = ok ? fmemopen(text.data, text.size, "r") : NULL;
    ok = ok && (stream || fail("out of memory")) &&
         make_with_advice(page, title, stream, "the trace", (part){0},
                          "draw a part of the formula, or use --dot");
    if (stream)
        fclose(stream);
    free(text.data);
    return ok;
}
