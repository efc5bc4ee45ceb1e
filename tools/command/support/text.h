/* Prints users' text safely in JSON, HTML, CSV or a terminal. A byte that is not UTF-8 becomes
 * U+FFFD. */
#ifndef TOOLS_COMMAND_SUPPORT_TEXT_H
#define TOOLS_COMMAND_SUPPORT_TEXT_H

#include <wengert.h>

/* Writes the quotes too. */
void put_json_string(FILE *stream, const char *text);

/* `before`, and then the number, or null if it is not finite. */
void put_json_number(FILE *stream, const char *before, double number);

/* Good between tags, and in a quoted attribute. */
void put_html(FILE *stream, const char *text);

/* In quotes. Text that a spreadsheet would take for a formula gets an apostrophe in front. */
void put_csv_string(FILE *stream, const char *text);

/* For a terminal: control characters become '?', and spaces fill it up to `width` characters. */
void put_padded(FILE *stream, const char *text, int width);

/* The same, but it keeps the line breaks. The text may be NULL. */
void put_lines(FILE *stream, const char *text);

/* For a command that the user may paste: in quotes, if a shell would need them. */
void put_shell_word(FILE *stream, const char *text);

typedef struct shape_text {
    char text[WGT_MAX_RANK * 21 + 2];
} shape_text;

/* Such as "3x32x32". */
shape_text text_of_shape(wgt_shape shape);

/* The indices of an element, such as "[0,2]"; "" for a shape of rank 0. */
shape_text text_of_position(wgt_shape shape, size_t element);

typedef struct count_text {
    char text[28];
} count_text;

/* Such as "50,000", for a count that is not negative. */
count_text text_of_count(int64_t count);

#endif
