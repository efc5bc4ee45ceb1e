/* wengert view: the viewer's page, from the trace of a user's own program. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/commands.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/outputs.h"
#include "tools/command/support/writing.h"
#include "tools/command/viewer/page.h"

static const char usage[] =
    "Usage: wengert view TRACE -o FILE [OPTIONS]\n\n"
    "Makes a page of HTML on which to step through a graph, forward and backward. TRACE is what\n"
    "a program has written with wgt_write_trace, or - for standard input. A page holds up to\n"
    "5,000 nodes. A NODE is a name or a number.\n";

static bool view(const char *file, const char *output, const char *title, part asked) {
    const bool is_piped = strcmp(file, "-") == 0;
    FILE *stream = is_piped ? stdin : fopen(file, "r");
    if (!stream)
        return fail("cannot read %s: %s", file, strerror(errno));
    if (!title)
        title = is_piped ? "A trace" : base_name(file);
    bytes page = {0};
    const bool ok = make_page(&page, title, stream, is_piped ? "standard input" : file, asked) &&
                    save_bytes(output, page);
    free(page.data);
    fclose(stream);
    return ok;
}

int view_command(int argc, char **argv) {
    const char *output = NULL, *title = NULL;
    part asked = {0};
    bool force = false;
    const flag flags[] = {
        {"output", "FILE", NULL, read_path, (void *)&output,
         "where to write the page; -o for short"},
        {"to", "NODE", NULL, read_text, (void *)&asked.to, "draw only what leads to this node"},
        {"from", "NODE", NULL, read_text, (void *)&asked.from,
         "leave out what was recorded before this node"},
        {"title", "TEXT", NULL, read_text, (void *)&title,
         "the page's title (default: the trace's name)"},
        force_flag(&force),
        {0},
    };
    command_line line = {.usage = usage, .flags = flags, .takes_operands = true};
    if (!parse_command_line(&line, argc, argv))
        return line.exit_status;
    if (line.operand_count != 1 || !output || same_file(line.operands[0], output)) {
        fail("view takes a trace and a new file, as in: wengert view step.trace -o step.html");
        return EXIT_USAGE;
    }
    const bool ok =
        check_output(output, PAGE_OUTPUT, force) && view(line.operands[0], output, title, asked);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
