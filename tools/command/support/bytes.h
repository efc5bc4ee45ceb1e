/* A buffer that grows, and a hash. */
#ifndef TOOLS_COMMAND_SUPPORT_BYTES_H
#define TOOLS_COMMAND_SUPPORT_BYTES_H

#include <wengert.h>

/* Starts as zeros. The owner frees `data`. */
typedef struct bytes {
    uint8_t *data;
    size_t size, capacity;
} bytes;

/* Makes room for `extra` more bytes. */
bool reserve(bytes *buffer, size_t extra);

bool append(bytes *buffer, const void *data, size_t size);

/* Leaves a NUL after the text, which the size does not count. */
__attribute__((format(printf, 2, 3))) bool append_text(bytes *buffer, const char *format, ...);

/* A stream that appends to the buffer as append_text does; or NULL. */
FILE *open_buffer(bytes *buffer);

/* Fails if any of the text did not fit in memory. */
bool close_buffer(FILE *stream);

/* A hash of some more bytes. Saved runs hold it as their fingerprint, so it must not change. */
uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);

#endif
