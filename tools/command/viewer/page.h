/* The viewer: one self-contained page of HTML, on which a trace is stepped through. */
#ifndef TOOLS_COMMAND_VIEWER_PAGE_H
#define TOOLS_COMMAND_VIEWER_PAGE_H

#include "tools/command/viewer/trace.h"

/* Both append the page, and a NUL, to a buffer. The caller frees that even after a failure. */

/* From the trace in a stream. `file` names it in messages. */
bool make_page(bytes *page, const char *title, FILE *stream, const char *file, part asked);

/* From a tape or, with a target, from what leads to that. */
bool make_page_of_tape(bytes *page, const char *title, wgt_tape *tape, const wgt_var *target);

#endif
