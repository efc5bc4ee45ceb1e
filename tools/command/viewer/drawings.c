#include "tools/command/viewer/drawings.h"

#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/outputs.h"
#include "tools/command/support/writing.h"
#include "tools/command/viewer/page.h"

flag dot_flag(drawings *asked) {
    return (flag){"dot", "FILE", NULL, read_path, &asked->dot, "also write the graph for Graphviz"};
}

flag html_flag(drawings *asked) {
    return (flag){"html",    "FILE",       NULL,
                  read_path, &asked->html, "also write a page on which to step through it"};
}

bool check_drawings(const drawings *asked, bool force) {
    if (asked->dot && same_file(asked->dot, asked->html))
        return fail("--dot and --html would both write %s; choose another name", asked->dot);
    return (!asked->dot || check_output(asked->dot, DOT_OUTPUT, force)) &&
           (!asked->html || check_output(asked->html, PAGE_OUTPUT, force));
}

static bool put_dot(FILE *stream, void *tape) { return wgt_write_dot(tape, stream) == WGT_OK; }

bool save_drawings(const drawings *asked, wgt_tape *tape, const char *title) {
    bytes page = {0};
    const bool ok = (!asked->html || (make_page_of_tape(&page, title, tape, NULL) &&
                                      save_bytes(asked->html, page))) &&
                    (!asked->dot || save_file(asked->dot, put_dot, tape));
    free(page.data);
    return ok;
}

bool print_table(wgt_tape *tape) {
    return wgt_write_table(tape, stdout) == WGT_ERROR_IO
               ? fail("cannot write all the results to standard output")
               : tape_ok(tape);
}
