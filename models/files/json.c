#include "models/files/json.h"

#include <string.h>

#include "core/base/json.h"
#include "core/base/utf8.h"

enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, PAST_SURROGATES = 0xe000 };

/* Deeper values are refused, to bound the recursion. */
enum { DEEPEST_VALUE = 128 };

/* ---- UTF-8 ------------------------------------------------------------------------------- */

/* The first code point that takes 1, 2, 3 and 4 bytes. */
static const uint32_t first_code[] = {0, 0x80, 0x800, 0x10000};
static const uint8_t lead_byte[] = {0, 0xc0, 0xe0, 0xf0};

/* A C string cannot hold U+0000 as a zero byte, so it has the two bytes of "modified UTF-8". */
#define ENCODED_NUL "\xc0\x80"
static bool is_encoded_nul(const char *at) { return strncmp(at, ENCODED_NUL, 2) == 0; }

static bool is_surrogate(uint32_t code) {
    return code >= HIGH_SURROGATES && code < PAST_SURROGATES;
}

bool wgi_is_modified_utf8(const char *text) {
    text += wgi_utf8_span(text);
    while (is_encoded_nul(text))
        text += 2 + wgi_utf8_span(text + 2);
    return !*text;
}

static char *put_utf8(char *out, uint32_t code) {
    if (!code)
        return (char *)memcpy(out, ENCODED_NUL, sizeof ENCODED_NUL - 1) + sizeof ENCODED_NUL - 1;
    int following = (code >= first_code[1]) + (code >= first_code[2]) + (code >= first_code[3]);
    *out++ = (char)(lead_byte[following] | code >> 6 * following);
    while (following-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * following & 63));
    return out;
}

/* ---- Reading ----------------------------------------------------------------------------- */

/* If the next byte is one of `bytes`, consumes it and returns its index there. Otherwise -1. */
static int take_one_of(wgi_scanner *scanner, const char *bytes) {
    bool has_next = scanner->at < scanner->end && *scanner->at;
    const char *found = has_next ? strchr(bytes, *scanner->at) : NULL;
    if (!found)
        return -1;
    scanner->at++;
    return (int)(found - bytes);
}

#define NO_CODE UINT32_MAX

/* Scans the uXXXX of an escape. Returns NO_CODE if something else comes next. */
static uint32_t scan_code_unit(wgi_scanner *scanner) {
    uint32_t unit = 0;
    if (take_one_of(scanner, "u") < 0)
        return NO_CODE;
    for (int i = 0; i < 4; i++) {
        int digit = take_one_of(scanner, "0123456789abcdefABCDEF");
        if (digit < 0)
            return NO_CODE;
        unit = unit << 4 | (uint32_t)(digit < 16 ? digit : digit - 6);
    }
    return unit;
}

/* The character that follows a backslash. NO_CODE for a bad one. */
static uint32_t scan_escape(wgi_scanner *scanner) {
    static const uint8_t meanings[] = "\"\\/\b\f\n\r\t";
    int simple = take_one_of(scanner, "\"\\/bfnrt");
    if (simple >= 0)
        return meanings[simple];
    uint32_t high = scan_code_unit(scanner);
    if (!is_surrogate(high))
        return high;
    uint32_t low = take_one_of(scanner, "\\") < 0 ? 0 : scan_code_unit(scanner);
    if (high >= LOW_SURROGATES || low < LOW_SURROGATES || low >= PAST_SURROGATES)
        return NO_CODE;
    return first_code[3] + ((high - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
}

static bool scan_characters(wgi_scanner *scanner, char **room) {
    while (take_one_of(scanner, "\"") < 0) {
        if (scanner->at == scanner->end || *scanner->at < ' ')
            return wgi_expected(scanner, "the end of a string");
        if (*scanner->at == 0xc0) /* C0 80 is valid only in memory, never in a file */
            return wgi_expected(scanner, "UTF-8");
        if (take_one_of(scanner, "\\") < 0) {
            *(*room)++ = (char)*scanner->at++;
            continue;
        }
        uint32_t code = scan_escape(scanner);
        if (code == NO_CODE)
            return wgi_expected(scanner, "the escape of a character");
        *room = put_utf8(*room, code);
    }
    *(*room)++ = '\0';
    return true;
}

const char *wgi_scan_string(wgi_scanner *scanner, char **room) {
    const char *text = *room;
    bool ok =
        wgi_expect(scanner, "\"") && scan_characters(scanner, room) &&
        (wgi_is_modified_utf8(text) || wgi_expected(scanner, "UTF-8 in the string that ends"));
    return ok ? text : NULL;
}

bool wgi_has_member(wgi_scanner *scanner, size_t count, const char *closer) {
    return wgi_job_ok(scanner->job) && !wgi_accept(scanner, closer) &&
           (count == 0 || wgi_expect(scanner, ","));
}

static bool skip_number(wgi_scanner *scanner) {
    bool has_digit = false;
    for (int which; (which = take_one_of(scanner, "0123456789+-.eE")) >= 0;)
        has_digit |= which < 10;
    return has_digit || wgi_expected(scanner, "a value");
}

static bool skip_value(wgi_scanner *scanner, char **room, int depth) {
    const bool is_object = wgi_accept(scanner, "{");
    if (!is_object && !wgi_accept(scanner, "[")) {
        if (scanner->at < scanner->end && *scanner->at == '"')
            return wgi_scan_string(scanner, room) != NULL;
        return wgi_accept(scanner, "true") || wgi_accept(scanner, "false") ||
               wgi_accept(scanner, "null") || skip_number(scanner);
    }
    if (depth == DEEPEST_VALUE)
        return wgi_refuse(scanner->job, WGT_ERROR_UNSUPPORTED,
                          "a field of the header is nested more than %d deep", DEEPEST_VALUE);
    for (size_t count = 0; wgi_has_member(scanner, count, is_object ? "}" : "]"); count++)
        if (!is_object || (wgi_scan_string(scanner, room) && wgi_expect(scanner, ":")))
            skip_value(scanner, room, depth + 1);
    return wgi_job_ok(scanner->job);
}

bool wgi_skip_value(wgi_scanner *scanner, char *room) { return skip_value(scanner, &room, 0); }

/* ---- Writing ----------------------------------------------------------------------------- */

void wgi_put_escaped(wgi_sink *sink, const char *text) {
    while (*text) {
        const bool is_nul = is_encoded_nul(text);
        wgi_put_text(sink, (is_nul ? wgi_escape_json(0) : wgi_escape_json(*text)).text);
        text += is_nul ? 2 : 1;
    }
}

void wgi_put_string(wgi_sink *sink, const char *text) {
    wgi_put_text(sink, "\"");
    wgi_put_escaped(sink, text);
    wgi_put_text(sink, "\"");
}
