/* The viewer, on the net's training graph and one real batch. It is a page of its own in a frame,
 * so its style and keys stay apart from the report's. */
#include <stdlib.h>
#include <string.h>

#include "tools/command/report/sections.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"
#include "tools/command/training/objective.h"
#include "tools/command/viewer/page.h"

/* For an attribute in single quotes. */
static void put_as_attribute(FILE *report, const char *text) {
    for (size_t run; *text; text += run + (text[run] != '\0')) {
        run = strcspn(text, "&'<");
        fwrite(text, 1, run, report);
        if (text[run])
            fprintf(report, "&#%d;", text[run]);
    }
}

/* The rest of the report is still worth having without the viewer, as when Graphviz is missing. */
void put_graph(FILE *report, const model *m, split train) {
    const int64_t count = probe_size(m, train);
    const wgt_var loss = record_training_graph(m, train, count, NULL);
    wgt_backward(loss);
    bytes viewer = {0};
    hold_errors();
    const bool ok = tape_ok(m->tape) && make_page_of_tape(&viewer, "The graph", m->tape, &loss);
    const char *reason = release_errors();
    fputs("<section id='graph'><h2>Backpropagation, step by step</h2>\n<p>", report);
    if (ok) {
        fprintf(
            report,
            "The net's graph, with the weights of this report and a batch of %s training samples. "
            "Click a layer to open it, or a node to see its numbers.</p>\n"
            "<iframe title='The graph' sandbox='allow-scripts' srcdoc='",
            text_of_count(count).text);
        put_as_attribute(report, (const char *)viewer.data);
        fputs("'></iframe></section>\n", report);
    } else {
        fprintf(stderr, "The report has no graph: %s\n", reason);
        fputs("It could not be drawn: ", report);
        put_html(report, reason);
        fputs("</p></section>\n", report);
    }
    free(viewer.data);
    wgt_tape_reset(m->tape);
}
