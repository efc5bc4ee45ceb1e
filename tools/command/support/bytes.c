#include "tools/command/support/bytes.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"

bool reserve(bytes *buffer, size_t extra) {
    if (buffer->capacity - buffer->size >= extra)
        return true;
    size_t capacity = buffer->capacity + buffer->capacity / 2 + extra;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return fail("out of memory");
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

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
