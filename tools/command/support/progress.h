/* A progress bar on stderr, if that is a terminal. There is one, as there is one terminal. */
#ifndef TOOLS_COMMAND_SUPPORT_PROGRESS_H
#define TOOLS_COMMAND_SUPPORT_PROGRESS_H

#include <stdint.h>

void progress_start(int64_t steps_done, int64_t total_steps);

/* Draws the bar if it is hidden, or a tenth of a second old. At least one step is done. */
void progress_show(int64_t steps_done);

/* Erases the bar, to make way for a line of text. */
void progress_hide(void);

#endif
