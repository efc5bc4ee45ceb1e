/* Numbers as spreadsheets write them: "1,234.5", "1.234,5", "1 234", "$12", "(3.5)" or "7%". */
#ifndef TOOLS_COMMAND_DATA_NUMERALS_H
#define TOOLS_COMMAND_DATA_NUMERALS_H

#include <stdbool.h>

/* Decimal marks, as bits of a set. */
enum { POINT = 1, COMMA = 2, EITHER_MARK = POINT | COMMA };

/* The marks under which the text is a number. */
unsigned marks_that_fit(const char *text);

/* Sets `value` if the text is a number under this one mark. */
bool read_numeral(const char *text, unsigned mark, double *value);

#endif
