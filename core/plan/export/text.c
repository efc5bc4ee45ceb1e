/* Writes code, numbers and strings, the same in every locale. */
#include "core/plan/export/export.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void wgi_say_raw(wgi_source *source, const char *text, size_t length) {
    if (source->stream)
        (void)fwrite(text, 1, length, source->stream);
}

static void put(wgi_source *source, const char *text) { wgi_say_raw(source, text, strlen(text)); }

static void put_integer(wgi_source *source, int64_t number) {
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, number);
    put(source, number == INT64_MIN ? "INT64_MIN" : text);
}

/* Most numbers that a person chose are short, and any other gets all its digits. */
static int digits_of(double number, bool single) {
    char text[40];
    (void)snprintf(text, sizeof text, "%.6g", number);
    return (single ? strtof(text, NULL) : strtod(text, NULL)) == number ? 6 : single ? 9 : 17;
}

static void put_float(wgi_source *source, double number, bool single) {
    if (!isfinite(number)) {
        put(source, isnan(number) ? "NAN" : number < 0 ? "-INFINITY" : "INFINITY");
        return;
    }
    const wgi_text digits = wgi_number_text(number, digits_of(number, single));
    put(source, digits.text);
    put(source, strpbrk(digits.text, ".e") ? "" : ".0");
    put(source, single ? "f" : "");
}

void wgi_say_number(wgi_source *source, wgt_type type, const void *number) {
    if (!source->stream)
        return;
    if (wgi_is_float(type))
        put_float(source, wgi_load(number, type, 0), type == WGT_FLOAT32);
    else
        put_integer(source,
                    type == WGT_INDEX ? *(const int64_t *)number : *(const uint8_t *)number);
}

/* "?" could start a trigraph, and "*" a comment or its end. */
void wgi_say_string(wgi_source *source, const char *text) {
    wgi_say(source, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        char escaped[8];
        if (*c < ' ' || *c > '~' || *c == '*')
            (void)snprintf(escaped, sizeof escaped, "\\%03o", *c);
        else
            (void)snprintf(escaped, sizeof escaped, "%s%c", strchr("\"\\?", *c) ? "\\" : "", *c);
        put(source, escaped);
    }
    put(source, "\"");
}

static void put_scratch(wgi_source *source, wgt_type type, size_t count) {
    source->scratch[type] = wgi_max(source->scratch[type], wgi_max(count, 1));
    put(source, "scratch");
    put(source, wgi_type_suffix(type));
}

static void put_failure(wgi_source *source, wgt_status status) {
    source->can_fail = true;
    put(source, "return ");
    put_integer(source, status);
    put(source, status == WGT_ERROR_BRANCH ? "; /* a branch */" : "; /* a bad value */");
}

static void put_argument(wgi_source *source, char kind, va_list *list) {
    char text[24];
    if (kind == 'z' || kind == 'u') {
        /* NOLINTNEXTLINE(bugprone-branch-clone): the types differ on a 32-bit machine */
        const uint64_t number = kind == 'z' ? va_arg(*list, size_t) : va_arg(*list, uint64_t);
        (void)snprintf(text, sizeof text, "%" PRIu64 "%s", number, kind == 'u' ? "U" : "");
        put(source, text);
    } else if (kind == 'i' || kind == 'd') {
        put_integer(source, kind == 'i' ? va_arg(*list, int64_t) : va_arg(*list, int));
    } else if (kind == 's') {
        put(source, va_arg(*list, const char *));
    } else if (kind == 'g') {
        put_float(source, va_arg(*list, double), false);
    } else if (kind == 't') {
        wgi_say(source, va_arg(*list, int) == WGT_FLOAT32 ? "$WGT_FLOAT32" : "$WGT_FLOAT64");
    } else if (kind == 'p') {
        const wgi_tensor *x = va_arg(*list, const wgi_tensor *);
        wgi_say_pointer(source, x && wgi_count(&x->shape) ? x->data : NULL);
    } else if (kind == 'w') {
        const wgt_type type = (wgt_type)va_arg(*list, int);
        put_scratch(source, type, va_arg(*list, size_t));
    } else {
        put_failure(source, (wgt_status)va_arg(*list, int));
    }
}

/* Returns the end of what it has used of the format. */
static const char *put_next(wgi_source *source, const char *at, va_list *list) {
    const bool as_address = at[0] == '&' && at[1] == '@';
    if (*at == '$')
        return at + 1 + wgi_say_piece_name(source, at + 1);
    if (*at == '%') {
        put_argument(source, at[1], list);
        return at + 2;
    }
    if (at[as_address] == '@') {
        wgi_say_element(source, (size_t)(at[as_address + 1] - '0'), as_address);
        return at + as_address + 2;
    }
    wgi_say_raw(source, at, 1);
    source->depth += at[0] == '{' && at[1] == '\n';
    source->in_line = *at != '\n';
    return at + 1;
}

void wgi_say(wgi_source *source, const char *format, ...) {
    va_list list;
    va_start(list, format);
    for (const char *at = format; *at; at = put_next(source, at, &list)) {
        if (source->in_line || *at == '\n')
            continue;
        source->depth -= *at == '}';
        for (int i = 0; i < source->depth; i++)
            put(source, "    ");
        source->in_line = true;
    }
    va_end(list);
}
