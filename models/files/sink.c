#include "models/files/sink.h"

#include <inttypes.h>
#include <string.h>

#include "models/files/elements.h"

/* A tensor is read in pieces, so that saving needs no second copy of it. */
enum { PIECE_WORDS = 1024 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

void wgi_put_bytes(wgi_sink *sink, const void *bytes, size_t size) {
    sink->total += size;
    for (size_t done = 0; sink->buffer && done < size;) {
        if (sink->held == sink->capacity)
            sink->drain(sink);
        size_t part = smaller(size - done, sink->capacity - sink->held);
        memcpy(sink->buffer + sink->held, (const char *)bytes + done, part);
        sink->held += part;
        done += part;
    }
}

void wgi_put_text(wgi_sink *sink, const char *text) { wgi_put_bytes(sink, text, strlen(text)); }

void wgi_put_size(wgi_sink *sink, uint64_t size) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, size);
    wgi_put_text(sink, digits);
}

void wgi_put_shape(wgi_sink *sink, wgt_shape shape, const char *separator) {
    for (int axis = 0; axis < shape.rank; axis++) {
        wgi_put_text(sink, axis ? separator : "");
        wgi_put_size(sink, (uint64_t)shape.size[axis]);
    }
}

static void put_piece(wgi_sink *sink, const wgi_encoding *encoding, wgt_var flat, size_t start,
                      size_t count) {
    _Alignas(uint64_t) uint8_t piece[PIECE_WORDS * sizeof(uint64_t)];
    size_t width = encoding->width;
    wgt_var part = wgt_slice(flat, 0, (int64_t)start, (int64_t)(start + count), 1);
    if (wgt_read(part, encoding->type, piece, count) != WGT_OK)
        return;
    if (wgi_host_is_big_endian())
        for (uint8_t *each = piece; each < piece + count * width; each += width)
            wgi_put_little_endian(each, width, wgi_get_bits(each, width, true));
    wgi_put_bytes(sink, piece, count * width);
}

void wgi_put_elements(wgi_sink *sink, wgt_var x) {
    const wgi_encoding *encoding = wgi_encoding_of(wgt_type_of(x));
    size_t count = wgt_size(x), width = encoding->width;
    if (!sink->buffer) {
        sink->total += count * width;
        return;
    }
    size_t per_piece = PIECE_WORDS * sizeof(uint64_t) / width;
    wgt_var flat = wgt_reshape(x, WGT_SHAPE((int64_t)count));
    wgt_position mark = wgt_mark(x.tape);
    for (size_t start = 0; start < count; start += per_piece) {
        put_piece(sink, encoding, flat, start, smaller(per_piece, count - start));
        if (!wgi_job_ok(sink->job))
            return; /* a rewind would clear the error */
        wgt_rewind(x.tape, mark);
    }
}
