/* IDX, the format of MNIST: 0, 0, a type code, the rank, 32-bit sizes and the elements, all
 * big-endian. */
#include <stdlib.h>
#include <string.h>

#include "tools/command/data/arrays.h"
#include "tools/command/support/errors.h"

enum { BYTE = 0x08, INT8, INT16 = 0x0b, INT32, FLOAT32, FLOAT64, CODES };
static const size_t widths[CODES] = {
    [BYTE] = 1, [INT8] = 1, [INT16] = 2, [INT32] = 4, [FLOAT32] = 4, [FLOAT64] = 8};

static uint64_t big_endian(const uint8_t *at, size_t width) {
    uint64_t bits = 0;
    for (size_t i = 0; i < width; i++)
        bits = bits << 8 | at[i];
    return bits;
}

static double element_of(const uint8_t *at, uint8_t code) {
    const uint64_t bits = big_endian(at, widths[code]);
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    if (code >= FLOAT32)
        return code == FLOAT64 ? wide.value : narrow.value;
    return (double)bits - (*at & 0x80 ? (double)(UINT64_C(1) << 8 * widths[code]) : 0);
}

static bool widen(array *a, uint8_t code) {
    const size_t count = a->elements.size / widths[code], size = count * sizeof(double);
    double *values = allocate(count, sizeof *values);
    if (!values)
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = element_of(a->elements.data + i * widths[code], code);
    free(a->elements.data);
    a->elements = (bytes){(uint8_t *)values, size, size};
    a->type = WGT_FLOAT64;
    return true;
}

bool read_idx(array *a, const char *file) {
    bytes *out = &a->elements;
    if (!append_file(out, file))
        return false;
    const uint8_t *head = out->data;
    if (out->size >= 4 && (head[0] || head[1] || head[2] >= CODES || !widths[head[2]] ||
                           head[3] == 0 || head[3] > WGT_MAX_RANK))
        return fail("%s is not an IDX file; fetch it again", file);
    const size_t rank = out->size >= 4 ? head[3] : 0, header_size = 4 + 4 * rank;
    if (out->size < header_size)
        return fail("%s is truncated within its header; fetch it again", file);

    const uint8_t code = head[2];
    double promised = (double)widths[code]; /* a double cannot wrap, and is exact for a real file */
    a->type = WGT_BYTE, a->shape.rank = (int)rank;
    for (size_t axis = 0; axis < rank; axis++) {
        a->shape.size[axis] = (int64_t)big_endian(head + 4 + 4 * axis, 4);
        promised *= (double)a->shape.size[axis];
    }
    const size_t held = out->size - header_size;
    if (promised != (double)held)
        return fail("%s is truncated or damaged: its header promises %.15g bytes, and %zu follow; "
                    "fetch it again",
                    file, promised, held);
    if (held == 0)
        return fail("%s holds no data; fetch it again", file);
    memmove(out->data, out->data + header_size, held);
    out->size = held;
    return code == BYTE || widen(a, code);
}
