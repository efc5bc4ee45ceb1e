/* What a run prints at its end. */
#ifndef TOOLS_COMMAND_REPORT_SUMMARY_H
#define TOOLS_COMMAND_REPORT_SUMMARY_H

#include "tools/command/report/report.h"

/* The object of --json, on stdout. */
void print_summary_as_json(const outcome *run);

/* Notes on stderr. Each prints nothing if it does not apply. */
void name_best_epoch(const trainer *t);
void say_if_untested(const trainer *t);
void say_how_to_go_on(const trainer *t);

#endif
