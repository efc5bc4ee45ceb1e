#include "tools/command/batches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command/errors.h"
#include "tools/command/ranks.h"

enum { WORD = sizeof(uint64_t), CACHE_LINE = 64 };

/* The layers draw from stream 1 on. */
static const uint64_t order_stream = 0, motion_stream = UINT64_MAX;

/* Batch norm needs two. */
static int64_t fewest_images(const recipe *r) { return r->model == TWO_LAYER ? 1 : 2; }

/* ---- The order --------------------------------------------------------------------------- */

/* The first `steps` of a Fisher-Yates shuffle, for the round-th time. */
static void shuffle(batches *b, int64_t steps, int64_t round) {
    for (int64_t i = 0; i < steps; i++) {
        uint64_t draw = (uint64_t)round * (uint64_t)steps + (uint64_t)i;
        uint64_t bits = wgt_random_bits((uint64_t)b->recipe->seed, order_stream, draw);
        int64_t j = i + (int64_t)(bits % (uint64_t)(b->train.count - i));
        int64_t sample = b->order[j];
        b->order[j] = b->order[i];
        b->order[i] = sample;
    }
}

/* Each shuffle starts from the last one's order, so a resumed run does the earlier ones too. */
static batch pick(batches *b, int64_t step) {
    bool draws_afresh = b->recipe->model == TWO_LAYER;
    for (; b->next <= step; b->next++)
        if (draws_afresh)
            shuffle(b, b->size, b->next);
        else if (b->next % b->per_epoch == 0)
            shuffle(b, b->train.count, b->next / b->per_epoch);
    if (draws_afresh)
        return (batch){b->order, b->size, b->size};
    int64_t place = step % b->per_epoch, start = place * b->size;
    int64_t count = place + 1 < b->per_epoch ? b->size : b->train.count - start;
    return (batch){b->order + start, count, count};
}

/* ---- Flips and shifts -------------------------------------------------------------------- */

/* What comes in from beyond an edge is its mirror image. */
static int64_t reflected(int64_t i, int64_t size) {
    while (size > 1 && (i < 0 || i >= size))
        i = i < 0 ? -i : 2 * (size - 1) - i;
    return size > 1 ? i : 0;
}

/* Copies `size` bytes from each of the rows that `b->rows` picks, or a word of them backwards.
 * Inlined with a constant size, this is one load and one store for a row. */
static inline void copy_strip(const batches *b, uint8_t *restrict to, const uint8_t *restrict from,
                              size_t size, bool backwards) {
    const int64_t count = b->sample.size[CHANNELS] * b->sample.size[HEIGHT];
    const int64_t row = b->sample.size[WIDTH] * (int64_t)width_of(b->train.type);
    const int64_t *restrict rows = b->rows;
    for (int64_t y = 0; y < count; y++) {
        uint64_t word = 0;
        memcpy(&word, from + rows[y], size);
        word = backwards ? __builtin_bswap64(word) : word;
        memcpy(to + y * row, &word, size);
    }
}

/* Whether a word of pixels from column x on has no turn in it, as columns move in steps of one. */
static bool is_straight(const batches *b, int64_t x) {
    return x + WORD <= b->sample.size[WIDTH] &&
           llabs(b->columns[x + WORD - 1] - b->columns[x]) == WORD - 1;
}

/* Fills column x and perhaps some more. Returns the first that is left. */
static int64_t copy_columns(const batches *b, uint8_t *to, const uint8_t *from, int64_t x) {
    const int64_t *columns = b->columns;
    if (b->train.type != WGT_BYTE) {
        copy_strip(b, to + (size_t)x * sizeof(float), from + (size_t)columns[x] * sizeof(float),
                   sizeof(float), false);
        return x + 1;
    }
    for (int64_t start = x; start >= 0 && start > x - WORD; start--) /* it may overlap the last */
        if (is_straight(b, start)) {
            if (columns[start] < columns[start + 1])
                copy_strip(b, to + start, from + columns[start], WORD, false);
            else
                copy_strip(b, to + start, from + columns[start + WORD - 1], WORD, true);
            return start + WORD;
        }
    copy_strip(b, to + x, from + columns[x], 1, false);
    return x + 1;
}

static void alter(batches *b, uint8_t *to, const uint8_t *from, uint64_t bits) {
    const int64_t height = b->sample.size[HEIGHT], width = b->sample.size[WIDTH];
    const int64_t row = width * (int64_t)width_of(b->train.type), shift = b->recipe->shift;
    const int64_t span = 2 * shift + 1, draw = (int64_t)(bits >> 1);
    const int64_t right = draw % span - shift, down = draw / span % span - shift;
    const bool flipped = b->recipe->flip && bits & 1;
    for (int64_t x = 0; x < width; x++)
        b->columns[x] = reflected((flipped ? width - 1 - x : x) + right, width);
    for (int64_t y = 0; y < height; y++)
        b->rows[y] = reflected(y + down, height) * row;
    for (int64_t y = height; y < b->sample.size[CHANNELS] * height; y++)
        b->rows[y] = b->rows[y - height] + height * row;
    for (int64_t x = 0; x < width;)
        x = copy_columns(b, to, from, x);
}

/* The images lie far apart, and waiting for one takes longer than altering it. */
static void prefetch(const uint8_t *image, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch(image + at);
}

batch batch_at(batches *b, int64_t step) {
    batch whole = pick(b, step);
    share own = share_of(whole.count, fewest_images(b->recipe));
    batch picked = {whole.indices + own.start, own.count, whole.count};
    size_t size = (size_t)b->train.features * width_of(b->train.type);
    for (size_t i = 0; b->altered && i < (size_t)picked.count; i++) {
        uint64_t draw = (uint64_t)step * (uint64_t)(b->size + 1) + (uint64_t)own.start + i;
        if (i + 1 < (size_t)picked.count)
            prefetch(b->train.pixels + (size_t)picked.indices[i + 1] * size, size);
        alter(b, b->altered + i * size, b->train.pixels + (size_t)picked.indices[i] * size,
              wgt_random_bits((uint64_t)b->recipe->seed, motion_stream, draw));
    }
    return picked;
}

/* ---- Setting up -------------------------------------------------------------------------- */

static bool start_altering(batches *b) {
    const recipe *r = b->recipe;
    if (b->sample.rank != IMAGE_RANK)
        return !((r->flip && was_typed(r, "flip")) || (r->shift && was_typed(r, "shift"))) ||
               fail("--flip and --shift are for images, and these samples are rows of numbers");
    if (!r->flip && !r->shift)
        return true;
    b->altered = allocate((size_t)((b->size + 1) * b->train.features), width_of(b->train.type));
    const int64_t *size = b->sample.size;
    b->columns = b->altered ? allocate((size_t)size[WIDTH], sizeof *b->columns) : NULL;
    b->rows =
        b->columns ? allocate((size_t)(size[CHANNELS] * size[HEIGHT]), sizeof *b->rows) : NULL;
    return b->rows != NULL;
}

bool batches_start(batches *b, const recipe *r, split train, wgt_shape sample) {
    int64_t size = r->batch_size < train.count ? r->batch_size : train.count;
    *b = (batches){.recipe = r, .train = train, .sample = sample, .size = size};
    if (r->model == TWO_LAYER && size < r->batch_size && was_typed(r, "batch-size"))
        return fail("--batch-size %" PRId64 " is more than the %" PRId64
                    " images to train on; use a smaller one",
                    r->batch_size, train.count);
    if (size < fewest_images(r))
        return fail("batch norm needs 2 or more images in a batch");
    /* For that reason too, a single image that is left over joins the batch before it. */
    b->per_epoch = train.count / size + (r->model != TWO_LAYER && train.count % size > 1);
    b->order = allocate((size_t)train.count, sizeof *b->order);
    for (int64_t i = 0; b->order && i < train.count; i++)
        b->order[i] = i;
    return b->order && start_altering(b);
}

void batches_free(batches *b) {
    free(b->order);
    free(b->altered);
    free(b->columns);
    free(b->rows);
}
