/* Neither <ctype.h> nor strtol is used: they follow the locale, and a header ends with no NUL. */
#include "models/files/scanner.h"

#include <string.h>

static bool is_space(uint8_t c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

static bool at_digit(const wgi_scanner *scanner) {
    return scanner->at < scanner->end && *scanner->at >= '0' && *scanner->at <= '9';
}

static void skip_space(wgi_scanner *scanner) {
    while (scanner->at < scanner->end && is_space(*scanner->at))
        scanner->at++;
}

bool wgi_expected(const wgi_scanner *scanner, const char *what) {
    return wgi_refuse(scanner->job, WGT_ERROR_VALUE,
                      "the header is damaged: expected %s at byte %td", what,
                      scanner->at - scanner->file);
}

bool wgi_accept(wgi_scanner *scanner, const char *text) {
    size_t length = strlen(text);
    skip_space(scanner);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

bool wgi_expect(wgi_scanner *scanner, const char *text) {
    if (wgi_accept(scanner, text))
        return true;
    char quoted[16];
    snprintf(quoted, sizeof quoted, "'%s'", text);
    return wgi_expected(scanner, quoted);
}

bool wgi_expect_end(wgi_scanner *scanner) {
    skip_space(scanner);
    return scanner->at == scanner->end || wgi_expected(scanner, "nothing more");
}

bool wgi_scan_size(wgi_scanner *scanner, int64_t *size) {
    skip_space(scanner);
    if (!at_digit(scanner))
        return wgi_expected(scanner, "a size");
    for (*size = 0; at_digit(scanner); scanner->at++) {
        int digit = *scanner->at - '0';
        if (*size > (INT64_MAX - digit) / 10)
            return wgi_expected(scanner, "the end of a size, which is below 2^63,");
        *size = 10 * *size + digit;
    }
    return true;
}

bool wgi_scan_axis(wgi_scanner *scanner, const char *name, wgt_shape *shape) {
    if (shape->rank == WGT_MAX_RANK)
        return wgi_refuse(scanner->job, WGT_ERROR_UNSUPPORTED, "\"%.100s\" has more than %d axes",
                          name, WGT_MAX_RANK);
    return wgi_scan_size(scanner, &shape->size[shape->rank++]);
}
