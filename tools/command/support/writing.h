/* Writes whole files, or to pipes and devices. Failures are reported with the path. */
#ifndef TOOLS_COMMAND_SUPPORT_WRITING_H
#define TOOLS_COMMAND_SUPPORT_WRITING_H

#include "tools/command/support/bytes.h"

/* Whether the path is a pipe, a device or an inherited descriptor, which a rename cannot write
 * to. */
bool is_stream(const char *file);

/* Checks that the file could be written, so that a long run does not fail only at its end. */
bool check_writable(const char *file);

/* Writes what `fill` puts on the stream. A file is replaced as models/files/replace.h describes,
 * whole or not at all. A pipe, a device or /dev/stdout is written to as it is. */
typedef bool file_filler(FILE *stream, void *user);
bool save_file(const char *file, file_filler *fill, void *user);
bool save_bytes(const char *file, bytes contents);

#endif
