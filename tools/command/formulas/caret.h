/* Shows where in a formula a mistake is. */
#ifndef TOOLS_COMMAND_FORMULAS_CARET_H
#define TOOLS_COMMAND_FORMULAS_CARET_H

/* Prints the text around `at` on stderr, with a ^ under it. The text before `at` must be ASCII, so
 * that a byte is a column. */
void point_at(const char *text, const char *at);

#endif
