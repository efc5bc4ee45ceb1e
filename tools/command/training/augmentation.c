#include "tools/command/training/augmentation.h"

#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"

enum { WORD = sizeof(uint64_t) };

/* Reflection padding: index -1 reads pixel 1, and index `size` reads pixel size - 2. */
static int64_t reflected(int64_t i, int64_t size) {
    while (size > 1 && (i < 0 || i >= size))
        i = i < 0 ? -i : 2 * (size - 1) - i;
    return size > 1 ? i : 0;
}

/* Copies `size` bytes from each source row in `a->rows`; with `backwards`, 8 bytes in reverse
 * order. Inlined with a constant size, this is one load and one store for each row. */
static inline void copy_from_rows(const augmentation *a, uint8_t *restrict to,
                                  const uint8_t *restrict from, size_t size, bool backwards) {
    const int64_t count = a->sample.size[CHANNELS] * a->sample.size[HEIGHT];
    const int64_t row = a->sample.size[WIDTH] * (int64_t)width_of(a->type);
    const int64_t *restrict rows = a->rows;
    for (int64_t y = 0; y < count; y++) {
        uint64_t word = 0;
        memcpy(&word, from + rows[y], size);
        word = backwards ? __builtin_bswap64(word) : word;
        memcpy(to + y * row, &word, size);
    }
}

/* Whether the 8 columns from x on read consecutive source columns, with no reflection among
 * them. */
static bool is_straight(const augmentation *a, int64_t x) {
    return x + WORD <= a->sample.size[WIDTH] &&
           llabs(a->columns[x + WORD - 1] - a->columns[x]) == WORD - 1;
}

/* Fills column x of every row, and for bytes up to 7 more. Returns the next column to fill. */
static int64_t copy_columns(const augmentation *a, uint8_t *to, const uint8_t *from, int64_t x) {
    const int64_t *columns = a->columns;
    if (a->type != WGT_BYTE) {
        const size_t size = width_of(a->type);
        if (size == sizeof(float)) /* each call has a constant size */
            copy_from_rows(a, to + (size_t)x * size, from + (size_t)columns[x] * size,
                           sizeof(float), false);
        else
            copy_from_rows(a, to + (size_t)x * size, from + (size_t)columns[x] * size,
                           sizeof(double), false);
        return x + 1;
    }
    for (int64_t start = x; start >= 0 && start > x - WORD; start--) /* may redo earlier columns */
        if (is_straight(a, start)) {
            if (columns[start] < columns[start + 1])
                copy_from_rows(a, to + start, from + columns[start], WORD, false);
            else
                copy_from_rows(a, to + start, from + columns[start + WORD - 1], WORD, true);
            return start + WORD;
        }
    copy_from_rows(a, to + x, from + columns[x], 1, false);
    return x + 1;
}

void augment_image(augmentation *a, uint8_t *to, const uint8_t *from, uint64_t bits) {
    const int64_t height = a->sample.size[HEIGHT], width = a->sample.size[WIDTH];
    const int64_t row = width * (int64_t)width_of(a->type), shift = a->shift;
    const int64_t span = 2 * shift + 1, draw = (int64_t)(bits >> 1);
    const int64_t right = draw % span - shift, down = draw / span % span - shift;
    const bool flipped = a->flip && bits & 1;
    for (int64_t x = 0; x < width; x++)
        a->columns[x] = reflected((flipped ? width - 1 - x : x) + right, width);
    for (int64_t y = 0; y < height; y++)
        a->rows[y] = reflected(y + down, height) * row;
    for (int64_t y = height; y < a->sample.size[CHANNELS] * height; y++)
        a->rows[y] = a->rows[y - height] + height * row;
    for (int64_t x = 0; x < width;)
        x = copy_columns(a, to, from, x);
}

bool augmentation_start(augmentation *a) {
    const int64_t *size = a->sample.size;
    a->columns = allocate((size_t)size[WIDTH], sizeof *a->columns);
    a->rows =
        a->columns ? allocate((size_t)(size[CHANNELS] * size[HEIGHT]), sizeof *a->rows) : NULL;
    return a->rows != NULL;
}

void augmentation_free(augmentation *a) {
    free(a->columns);
    free(a->rows);
}
