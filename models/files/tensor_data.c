#include "models/files/tensor_data.h"

#include <math.h>
#include <string.h>

/* Elements that need converting pass through the stack, this many at a time. */
enum { PIECE = 1024 };

typedef union piece {
    double float64[PIECE];
    float float32[PIECE];
    uint8_t bytes[PIECE * sizeof(double)];
} piece;

/* Walks a row-major array in Fortran order, where the first axis varies fastest. */
typedef struct fortran_walk {
    wgt_shape shape;
    size_t stride[WGT_MAX_RANK], position; /* in elements */
    int64_t index[WGT_MAX_RANK];
} fortran_walk;

static fortran_walk start_walk(wgt_shape shape) {
    fortran_walk walk = {.shape = shape};
    size_t stride = 1;
    for (int axis = shape.rank; axis-- > 0; stride *= (size_t)shape.size[axis])
        walk.stride[axis] = stride;
    return walk;
}

static void advance(fortran_walk *walk) {
    for (int axis = 0; axis < walk->shape.rank; axis++) {
        walk->position += walk->stride[axis];
        if (++walk->index[axis] < walk->shape.size[axis])
            return;
        walk->position -= (size_t)walk->index[axis] * walk->stride[axis];
        walk->index[axis] = 0;
    }
}

static size_t count_of(const wgi_listed *tensor) { return tensor->size / tensor->encoding->width; }

static bool is_transposed(const wgi_listed *tensor) {
    return tensor->fortran_order && tensor->shape.rank > 1;
}

/* Whether the file's bytes are the wanted array, apart from their alignment. */
static bool is_verbatim(const wgi_listed *tensor, wgt_type type) {
    return type == tensor->encoding->type && !is_transposed(tensor) &&
           wgi_is_native(tensor->encoding, tensor->big_endian);
}

/* From the other float type to `type`. Refuses a finite number that would become infinite. */
static bool cast_floats(const wgi_listed *tensor, const piece *from, size_t count, wgt_type type,
                        piece *to) {
    for (size_t i = 0; i < count; i++) {
        if (type == WGT_FLOAT64) {
            to->float64[i] = from->float32[i];
            continue;
        }
        to->float32[i] = (float)from->float64[i];
        if (isinf(to->float32[i]) && !isinf(from->float64[i]))
            return wgi_refuse(&tensor->source->job, WGT_ERROR_VALUE,
                              "\"%.100s\" holds a number too large for the store's float32; load "
                              "it into an empty store, or one of float64",
                              tensor->name);
    }
    return true;
}

/* Reads `count` elements from the element `start` on, and returns the one of the two pieces that
 * holds them as `type`, or NULL. */
static const piece *read_piece(const wgi_listed *tensor, size_t start, size_t count, wgt_type type,
                               piece room[2]) {
    const wgi_encoding *encoding = tensor->encoding;
    if (!wgi_read_range(tensor->source, tensor->offset + start * encoding->width,
                        count * encoding->width, room[0].bytes))
        return NULL;
    if (!wgi_decode_elements(encoding, tensor->big_endian, room[0].bytes, count, room[1].bytes)) {
        wgi_refuse(&tensor->source->job, WGT_ERROR_VALUE,
                   "\"%.100s\" holds an integer of 2^63 or more", tensor->name);
        return NULL;
    }
    if (type == encoding->type)
        return &room[1];
    return cast_floats(tensor, &room[1], count, type, &room[0]) ? &room[0] : NULL;
}

static bool read_in_pieces(const wgi_listed *tensor, wgt_type type, uint8_t *out) {
    const size_t total = count_of(tensor), width = wgi_encoding_of(type)->width;
    fortran_walk walk = start_walk(tensor->shape);
    piece room[2];
    for (size_t start = 0; start < total; start += PIECE) {
        const size_t count = total - start < PIECE ? total - start : PIECE;
        const piece *read = read_piece(tensor, start, count, type, room);
        if (!read)
            return false;
        if (is_transposed(tensor))
            for (size_t i = 0; i < count; i++, advance(&walk))
                memcpy(out + walk.position * width, read->bytes + i * width, width);
        else
            memcpy(out + start * width, read->bytes, count * width);
    }
    return true;
}

size_t wgi_loaded_size(const wgi_listed *tensor, wgt_type type) {
    return wgi_capped_product(count_of(tensor), wgi_encoding_of(type)->width);
}

bool wgi_read_tensor(const wgi_listed *tensor, wgt_type type, void *out) {
    if (!tensor->size)
        return true;
    return is_verbatim(tensor, type)
               ? wgi_read_range(tensor->source, tensor->offset, tensor->size, out)
               : read_in_pieces(tensor, type, out);
}

const void *wgi_borrow_tensor(const wgi_listed *tensor, wgt_type type) {
    if (!tensor->source->bytes || !is_verbatim(tensor, type))
        return NULL;
    const uint8_t *bytes = tensor->source->bytes + tensor->offset;
    return (uintptr_t)bytes % tensor->encoding->width == 0 ? bytes : NULL;
}
