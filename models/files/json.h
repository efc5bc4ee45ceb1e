/* The parts of JSON that a safetensors header needs: strings, commas, and skipping a value. */
#ifndef MODELS_FILES_JSON_H
#define MODELS_FILES_JSON_H

#include "models/files/scanner.h"
#include "models/files/sink.h"

/* Whether the text is UTF-8, except that U+0000 may stand as the bytes C0 80. JSON may hold that
 * character and a C string cannot, so every string below uses this encoding for it. */
bool wgi_is_modified_utf8(const char *text);

/* Decodes a string into *room, and advances *room past it. Returns NULL for a bad string. The
 * result with its NUL is shorter than the quoted source, so room as large as the header is
 * enough. */
const char *wgi_scan_string(wgi_scanner *scanner, char **room);

/* Whether an object or array that has had `count` members has another before its `closer`. Also
 * false after an error. */
bool wgi_has_member(wgi_scanner *scanner, size_t count, const char *closer);

/* Skips a value of any kind, with `room` as scratch for its strings. */
bool wgi_skip_value(wgi_scanner *scanner, char *room);

/* Both write the text escaped for JSON. Only wgi_put_string adds the quotes. */
void wgi_put_string(wgi_sink *sink, const char *text);
void wgi_put_escaped(wgi_sink *sink, const char *text);

#endif
