#include "tools/command/support/bytes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"

static bool grow(bytes *buffer, size_t extra) {
    if (buffer->capacity - buffer->size >= extra)
        return true;
    size_t capacity = buffer->capacity + buffer->capacity / 2 + extra;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool reserve(bytes *buffer, size_t extra) { return grow(buffer, extra) || fail("out of memory"); }

bool append(bytes *buffer, const void *data, size_t size) {
    if (!reserve(buffer, size))
        return false;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return true;
}

bool append_text(bytes *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!reserve(buffer, length + 1))
        return false;
    va_start(arguments, format);
    vsnprintf((char *)buffer->data + buffer->size, length + 1, format, arguments);
    va_end(arguments);
    buffer->size += length;
    return true;
}

#ifndef open_writer
#define open_writer(cookie, function)                                                              \
    fopencookie(cookie, "w", (cookie_io_functions_t){.write = (function)})
typedef size_t size_to_write;
typedef ssize_t size_written;
#endif

/* It keeps quiet, since the stream would call it again after a failure. */
static size_written write_to_buffer(void *cookie, const char *data, size_to_write count) {
    const size_t size = (size_t)count;
    bytes *buffer = cookie;
    if (!grow(buffer, size + 1)) {
        errno = ENOMEM;
        return 0;
    }
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return (size_written)size;
}

/* open_memstream would not do: when glibc's runs out of memory, it drops text, and neither ferror
 * nor fclose tells. */
FILE *open_buffer(bytes *buffer) {
    if (!append_text(buffer, "%s", "")) /* the NUL, in case nothing is written */
        return NULL;
    FILE *stream = open_writer(buffer, write_to_buffer);
    if (!stream)
        fail("out of memory");
    return stream;
}

bool close_buffer(FILE *stream) {
    const bool is_whole = !ferror(stream);
    return (fclose(stream) == 0 && is_whole) || fail("out of memory");
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const uint8_t *at = data;
    for (; size >= sizeof hash; at += sizeof hash, size -= sizeof hash) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        hash = ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15U;
    }
    while (size--)
        hash = wgt_random_bits(hash, *at++, 0);
    return hash;
}
