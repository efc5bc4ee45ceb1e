#include "tools/command/training/batches.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/ranks.h"

enum { CACHE_LINE = 64 };

/* Each rank's batch norm sees only its own share, and the statistics of a few are noise. */
enum { BATCH_NORM_SHARE = 16 };

/* Random streams that the layers do not use: theirs are numbered from 1. */
static const uint64_t order_stream = 0, shift_stream = UINT64_MAX, flip_stream = UINT64_MAX - 1;

/* Batch norm needs at least two samples. */
static int64_t fewest_samples(const recipe *r) { return has_batch_norm(r) ? 2 : 1; }

static int64_t least_share(const recipe *r) { return has_batch_norm(r) ? BATCH_NORM_SHARE : 1; }

/* ---- The order --------------------------------------------------------------------------- */

/* Does the first `steps` swaps of a Fisher-Yates shuffle. `round` selects the random numbers. */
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

/* Each shuffle permutes the previous order, so a resumed run first repeats the earlier shuffles. */
static batch whole_batch_at(batches *b, int64_t step) {
    bool draws_afresh = b->recipe->model == TWO_LAYER;
    for (; b->next <= step; b->next++)
        if (draws_afresh)
            shuffle(b, b->size, b->next);
        else if (b->next % b->per_epoch == 0)
            shuffle(b, b->train.count, b->next / b->per_epoch);
    if (draws_afresh)
        return (batch){b->order, b->size, b->size};
    int64_t position = step % b->per_epoch, start = position * b->size;
    int64_t count = position + 1 < b->per_epoch ? b->size : b->train.count - start;
    return (batch){b->order + start, count, count};
}

/* ---- The share --------------------------------------------------------------------------- */

/* A batch's images are scattered in memory, and the cache misses take longer than augmenting
 * one. */
static void prefetch(const uint8_t *image, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch(image + at);
}

/* The random bits for augment_image, whose lowest bit is the flip. Each image is flipped in every
 * other epoch, which trains a short run better than flipping at random (K. Jordan, 2024). */
static uint64_t augmentation_bits(const batches *b, int64_t step, int64_t position, int64_t image) {
    const uint64_t seed = (uint64_t)b->recipe->seed;
    const uint64_t draw = (uint64_t)step * (uint64_t)(b->size + 1) + (uint64_t)position;
    const uint64_t side =
        wgt_random_bits(seed, flip_stream, (uint64_t)image) + (uint64_t)(step / b->per_epoch);
    return wgt_random_bits(seed, shift_stream, draw) << 1 | side % 2;
}

batch batch_at(batches *b, int64_t step) {
    batch whole = whole_batch_at(b, step);
    share own = share_of(whole.count, least_share(b->recipe));
    batch taken = {whole.indices + own.start, own.count, whole.count};
    size_t size = row_size(b->train);
    for (size_t i = 0; b->augmented && i < (size_t)taken.count; i++) {
        if (i + 1 < (size_t)taken.count)
            prefetch(b->train.pixels + (size_t)taken.indices[i + 1] * size, size);
        augment_image(&b->augmentation, b->augmented + i * size,
                      b->train.pixels + (size_t)taken.indices[i] * size,
                      augmentation_bits(b, step, own.start + (int64_t)i, taken.indices[i]));
    }
    return taken;
}

/* ---- Setting up -------------------------------------------------------------------------- */

static bool start_augmenting(batches *b) {
    const recipe *r = b->recipe;
    if (!r->flip && !r->shift)
        return true;
    if (b->augmentation.sample.rank != IMAGE_RANK)
        return fail("--flip and --shift are for images, and these samples are rows of numbers");
    b->augmented = allocate((size_t)b->size + 1, row_size(b->train));
    return b->augmented && augmentation_start(&b->augmentation);
}

bool batches_start(batches *b, const recipe *r, split train, wgt_shape sample) {
    int64_t size = r->batch_size < train.count ? r->batch_size : train.count;
    *b = (batches){.recipe = r, .train = train, .size = size};
    b->augmentation = (augmentation){train.type, sample, r->flip, .shift = r->shift};
    if (r->model == TWO_LAYER && size < r->batch_size && was_typed(r, "batch-size") &&
        !r->train_size)
        return fail("--batch-size %" PRId64 " is more than the %" PRId64
                    " samples to train on; use a smaller one",
                    r->batch_size, train.count);
    if (size < fewest_samples(r))
        return fail("batch norm needs 2 or more samples in a batch; use more, or --no-batch-norm");
    if (rank_count() > 1 && least_share(r) > 1 && size < least_share(r) * rank_count())
        return fail(
            "a batch of %" PRId64
            " is too small for %d ranks: each rank's batch norm sees only its "
            "own share, and needs %d samples; use fewer ranks, or a --batch-size of %d or more",
            size, rank_count(), BATCH_NORM_SHARE, BATCH_NORM_SHARE * rank_count());
    /* Batch norm cannot take a batch of one, so a single image left over joins the batch before
     * it. */
    b->per_epoch = train.count / size + (r->model != TWO_LAYER && train.count % size > 1);
    b->order = allocate((size_t)train.count, sizeof *b->order);
    for (int64_t i = 0; b->order && i < train.count; i++)
        b->order[i] = i;
    return b->order && start_augmenting(b);
}

void batches_free(batches *b) {
    free(b->order);
    free(b->augmented);
    augmentation_free(&b->augmentation);
}
