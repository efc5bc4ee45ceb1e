/* For Windows: as much of POSIX as the tests that run there use. */
#ifndef TESTS_SUPPORT_AS_POSIX_H
#define TESTS_SUPPORT_AS_POSIX_H

#include <stdio.h>
#include <stdlib.h>

#define setenv(name, value, overwrites) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")

/* One stream at a time is a temporary file, which is copied to its memory when it is closed. */
static struct {
    FILE *stream;
    char *text;
    size_t size;
} in_memory;

static inline FILE *fmemopen(void *text, size_t size, const char *mode) {
    (void)mode;
    in_memory.text = text, in_memory.size = size;
    return in_memory.stream = tmpfile();
}

static inline int close_stream(FILE *stream) {
    if (stream == in_memory.stream) {
        rewind(stream);
        in_memory.text[fread(in_memory.text, 1, in_memory.size - 1, stream)] = '\0';
        in_memory.stream = NULL;
    }
    return fclose(stream);
}
#define fclose close_stream

/* cmocka declares its formats as Microsoft's, but is built with MinGW's printf, as the tests are.
 */
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-extra-args"

#endif
