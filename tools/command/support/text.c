#include "tools/command/support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/json.h"
#include "core/base/utf8.h"

typedef void escaper(FILE *stream, char c);

/* Passes ASCII through `escape`, and returns the number of characters. A terminal would obey U+0080
 * to U+009F as it does ASCII's control characters. */
static int put_text(FILE *stream, const char *text, escaper *escape, bool is_for_terminal) {
    int count = 0;
    for (; *text; count++) {
        const wgi_utf8_character c = wgi_utf8_decode(text);
        const size_t size = c.length;
        if (size == 1)
            escape(stream, *text);
        else if (size == 2 && c.code < 0xa0 && is_for_terminal)
            fputc('?', stream);
        else if (size == 0)
            fputs("\xef\xbf\xbd", stream);
        else
            fwrite(text, 1, size, stream);
        text += size ? size : 1;
    }
    return count;
}

static void escape_json(FILE *stream, char c) { fputs(wgi_escape_json(c).text, stream); }

static void escape_terminal(FILE *stream, char c) { fputc(c < ' ' || c == 0x7f ? '?' : c, stream); }

static void escape_html(FILE *stream, char c) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'')
        fprintf(stream, "&#%d;", c);
    else
        escape_terminal(stream, c);
}

static void escape_shell(FILE *stream, char c) {
    if (c == '\'')
        fputs("'\\''", stream);
    else
        escape_terminal(stream, c);
}

void put_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    put_text(stream, text, escape_json, false);
    fputc('"', stream);
}

void put_json_number(FILE *stream, const char *before, double number) {
    if (isfinite(number))
        fprintf(stream, "%s%.9g", before, number);
    else
        fprintf(stream, "%snull", before);
}

static void escape_csv(FILE *stream, char c) {
    if (c == '"')
        fputc(c, stream);
    escape_terminal(stream, c);
}

void put_csv_string(FILE *stream, const char *text) {
    const char *start = text + strspn(text, " ");
    const bool is_negative_number = *start == '-' && !start[1 + strspn(start + 1, "0123456789")];
    fputs(*start && strchr("=+-@", *start) && !is_negative_number ? "\"'" : "\"", stream);
    put_text(stream, text, escape_csv, false);
    fputc('"', stream);
}

void put_html(FILE *stream, const char *text) { put_text(stream, text, escape_html, false); }

void put_padded(FILE *stream, const char *text, int width) {
    int missing = width - put_text(stream, text, escape_terminal, true);
    fprintf(stream, "%*s", missing > 0 ? missing : 0, "");
}

static void escape_line(FILE *stream, char c) {
    if (c == '\n')
        fputc(c, stream);
    else
        escape_terminal(stream, c);
}

void put_lines(FILE *stream, const char *text) {
    put_text(stream, text ? text : "", escape_line, true);
}

void put_shell_word(FILE *stream, const char *text) {
    const char *quote = strpbrk(text, " !\"#$&'()*;<>?[\\]^`{|}~") ? "'" : "";
    fputs(quote, stream);
    put_text(stream, text, escape_shell, true);
    fputs(quote, stream);
}

shape_text text_of_shape(wgt_shape shape) {
    shape_text result = {"()"};
    size_t length = 0;
    for (int i = 0; i < shape.rank; i++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   i ? "x" : "", shape.size[i]);
    return result;
}

shape_text text_of_position(wgt_shape shape, size_t element) {
    size_t indices[WGT_MAX_RANK], length = 0;
    for (int axis = shape.rank - 1; axis >= 0; element /= (size_t)shape.size[axis--])
        indices[axis] = element % (size_t)shape.size[axis];
    shape_text position = {""};
    for (int axis = 0; axis < shape.rank; axis++)
        length +=
            (size_t)snprintf(position.text + length, sizeof position.text - length, "%s%zu%s",
                             axis ? "," : "[", indices[axis], axis + 1 == shape.rank ? "]" : "");
    return position;
}

count_text text_of_count(int64_t count) {
    char digits[21];
    count_text result = {""};
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    return result;
}
