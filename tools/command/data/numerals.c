#include "tools/command/data/numerals.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 100 };

#define DIGITS "0123456789"

/* Copies a number such as "($1,234.5)" from `at` into `plain`, as "1234.5" for strtod. */
typedef struct spelling {
    const char *at;
    char plain[LONGEST + 1]; /* without the sign */
    size_t length;
    bool is_negative, is_percent;
} spelling;

static bool skip(spelling *s, const char *text) {
    const bool is_there = strncmp(s->at, text, strlen(text)) == 0;
    s->at += is_there ? strlen(text) : 0;
    return is_there;
}

static void skip_currency(spelling *s) {
    if (skip(s, "$") || skip(s, "€") || skip(s, "£") || skip(s, "¥") || skip(s, "₹"))
        skip(s, " ");
}

static bool skip_minus(spelling *s) { return skip(s, "-") || skip(s, "−") || skip(s, "–"); }

static size_t copy_digits(spelling *s) {
    const size_t count = strspn(s->at, DIGITS);
    memcpy(s->plain + s->length, s->at, count);
    s->length += count, s->at += count;
    return count;
}

/* Skips a separator of thousands, if three digits follow it. */
static bool skip_separator(spelling *s, unsigned mark) {
    const char *start = s->at;
    if ((skip(s, mark == POINT ? "," : ".") || skip(s, " ") || skip(s, "'") || skip(s, "’")) &&
        strspn(s->at, DIGITS) == 3)
        return true;
    s->at = start;
    return false;
}

static bool copy_mantissa(spelling *s, unsigned mark) {
    size_t digits = copy_digits(s);
    const bool may_be_grouped = digits >= 1 && digits <= 3 && s->plain[0] != '0';
    while (may_be_grouped && skip_separator(s, mark))
        copy_digits(s);
    if (skip(s, mark == POINT ? "." : ",")) {
        s->plain[s->length++] = '.';
        digits += copy_digits(s);
    }
    return digits > 0;
}

static bool copy_exponent(spelling *s) {
    if (!skip(s, "e") && !skip(s, "E"))
        return true;
    s->plain[s->length++] = 'e';
    if (!skip(s, "+") && skip_minus(s))
        s->plain[s->length++] = '-';
    return copy_digits(s) > 0;
}

static bool respell(spelling *s, const char *text, unsigned mark) {
    *s = (spelling){.at = text};
    const bool is_bracketed = skip(s, "(");
    skip_currency(s);
    s->is_negative = is_bracketed || (!skip(s, "+") && skip_minus(s));
    skip_currency(s);
    if (strlen(text) > LONGEST || !copy_mantissa(s, mark) || !copy_exponent(s))
        return false;
    skip(s, " ");
    s->is_percent = skip(s, "%");
    skip_currency(s);
    s->is_negative = s->is_negative || skip_minus(s); /* accounts write "12-" */
    return (!is_bracketed || skip(s, ")")) && !*s->at;
}

unsigned marks_that_fit(const char *text) {
    spelling s;
    const unsigned point = respell(&s, text, POINT) ? POINT : 0U;
    if (!strpbrk(text, ".,"))
        return point ? EITHER_MARK : 0U;
    return point | (respell(&s, text, COMMA) ? COMMA : 0U);
}

bool read_numeral(const char *text, unsigned mark, double *value) {
    spelling s;
    if (!respell(&s, text, mark))
        return false;
    const double size = strtod(s.plain, NULL) / (s.is_percent ? 100 : 1);
    *value = s.is_negative ? 0 - size : size; /* 0 - 0 is not -0 */
    return true;
}
