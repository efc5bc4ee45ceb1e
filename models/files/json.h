/* JSON's strings, and the commas between its members. */
#ifndef MODELS_FILES_JSON_H
#define MODELS_FILES_JSON_H

#include "models/files/scanner.h"
#include "models/files/sink.h"

bool wgi_is_utf8(const char *text);

/* Decodes a string to *room, and moves that past it; NULL for a bad one. With its NUL, a string
 * is shorter than it was in the header. */
const char *wgi_scan_string(wgi_scanner *scanner, char **room);

/* Whether an object or array that has had `count` members has another before its `closer`. Also
 * false after an error. */
bool wgi_has_member(wgi_scanner *scanner, size_t count, const char *closer);

/* In quotes, and without them. */
void wgi_put_string(wgi_sink *sink, const char *text);
void wgi_put_escaped(wgi_sink *sink, const char *text);

#endif
