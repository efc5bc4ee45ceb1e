/* IDX and CIFAR: what is read has as many pixels and labels as it says. */
#include <zlib.h>

#include "tests/fuzz/fuzz.h"
#include "tools/command/data/arrays.h"
#include "tools/command/data/cifar.h"

static void check_part(const images *part, int64_t classes) {
    REQUIRE(part->count > 0 && part->pixels.size == part->count * features_of(part->sample));
    REQUIRE(part->labels.size == part->count * sizeof(int64_t));
    REQUIRE(largest_label(part) < classes);
}

void take_as_samples_and_labels(array *x, array *y) {
    dataset data = {0};
    images *part = &data.parts[TRAINING];
    if (explained(take_array(&data, part, SAMPLES_ROLE, x, "x")))
        REQUIRE(part->pixels.size ==
                part->count * features_of(part->sample) * width_of(part->type));
    part->count = y->shape.rank > 0 ? (size_t)y->shape.size[0] : 1;
    if (explained(take_array(&data, part, LABELS_ROLE, y, "y")))
        REQUIRE(part->labels.size == part->count * sizeof(int64_t));
    dataset_free(&data);
}

/* The one file is first the images, and then their labels. */
static bool run_idx(const uint8_t *data, size_t size) {
    array x = {0}, y = {0};
    const char *file = file_of(data, size);
    const bool ok = explained(read_idx(&x, file)) && explained(read_idx(&y, file));
    if (ok)
        take_as_samples_and_labels(&x, &y);
    free(x.elements.data), free(y.elements.data);
    return ok;
}

/* CIFAR-10 comes in several files, each of which adds to the same part. */
static bool run_cifar(const uint8_t *data, size_t size) {
    const char *file = file_of(data, size);
    images ten = {0}, hundred = {0};
    bool is_ten = explained(read_cifar_file(&ten, file, &cifar10));
    bool is_hundred = explained(read_cifar_file(&hundred, file, &cifar100));
    if (is_ten) {
        REQUIRE(explained(read_cifar_file(&ten, file, &cifar10)));
        check_part(&ten, 10);
    }
    if (is_hundred)
        check_part(&hundred, 100);
    images_free(&ten), images_free(&hundred);
    return is_ten || is_hundred;
}

static void take_plain_and_gzipped(seed_taker *take, const uint8_t *data, size_t size) {
    take(data, size);
    uint8_t packed[1024];
    z_stream stream = {
        .next_in = (Bytef *)data, .avail_in = size, .next_out = packed, .avail_out = sizeof packed};
    const int gzip_window = 16 + MAX_WBITS;
    deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    take(packed, stream.total_out);
    deflateEnd(&stream);
}

static void make_idx_seeds(seed_taker *take) {
    for (size_t rank = 1; rank <= 4; rank++) {
        uint8_t file[64] = {0, 0, 8, (uint8_t)rank};
        for (size_t axis = 0; axis < rank; axis++)
            file[7 + 4 * axis] = 2;
        take_plain_and_gzipped(take, file, 4 + 4 * rank + ((size_t)1 << rank));
    }
    take_plain_and_gzipped(take, (const uint8_t[]){0, 0, 0x0c, 1, 0, 0, 0, 1, 255, 255, 255, 254},
                           12);
}

static void make_cifar_seeds(seed_taker *take) {
    enum { PIXELS = 3 * 32 * 32 };
    static const uint8_t file[2 * (2 + PIXELS)] = {9, 99};
    for (size_t labels = 1; labels <= 2; labels++)
        for (size_t records = 1; records <= 2; records++)
            take_plain_and_gzipped(take, file, records * (labels + PIXELS));
}

const fuzz_target idx_target = {"idx", run_idx, make_idx_seeds};
const fuzz_target cifar_target = {"cifar", run_cifar, make_cifar_seeds};
