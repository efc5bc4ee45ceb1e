/* safetensors and .npy: what loads is saved and loaded again unchanged, in little memory. */
#include "tests/fuzz/fuzz.h"
#include "tools/command/data/arrays.h"

/* What docs/limits.md promises of a load. */
enum { BYTES_PER_BYTE = 32, BYTES_AT_LEAST = 1 << 20 };

typedef struct loader {
    counting_allocator counter;
    wgt_file *file;
    wgt_store *store;
} loader;

static bool load(loader *l, const uint8_t *bytes, size_t size) {
    wgt_options options = counting_options(&l->counter);
    l->file = wgt_file_new(&options);
    l->store = wgt_store_new(&options);
    wgt_status status = wgt_file_decode(l->file, l->store, bytes, size);
    REQUIRE(l->counter.peak_bytes <= BYTES_AT_LEAST + BYTES_PER_BYTE * size);
    REQUIRE((status == WGT_OK) == !*wgt_file_error(l->file));
    REQUIRE(status == WGT_OK || wgt_store_count(l->store) == 0);
    return status == WGT_OK;
}

static void unload(loader *l) {
    wgt_file_free(l->file);
    wgt_store_free(l->store);
    REQUIRE(l->counter.live_bytes == 0);
}

static bytes saved(wgt_file *file, wgt_store *store, wgt_format format) {
    bytes out = {0};
    REQUIRE(wgt_file_encode(file, store, format, NULL, &out.size) == WGT_OK);
    out.data = malloc(out.size);
    REQUIRE(wgt_file_encode(file, store, format, out.data, &out.size) == WGT_OK);
    return out;
}

static void check_round_trip(const loader *first, wgt_format format) {
    loader second;
    bytes once = saved(first->file, first->store, format);
    REQUIRE(load(&second, once.data, once.size));
    bytes twice = saved(second.file, second.store, format);
    REQUIRE(once.size == twice.size && memcmp(once.data, twice.data, once.size) == 0);
    free(once.data), free(twice.data);
    unload(&second);
}

/* From disk, the input loads just if it did from memory. As two shards it repeats its names. */
static void check_on_disk(const loader *first, bool loaded, const uint8_t *data, size_t size) {
    const char *path = file_of(data, size), *twice[] = {path, path};
    const size_t count = wgt_store_count(first->store);
    wgt_file *file = wgt_file_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    REQUIRE((wgt_file_load_shards(file, store, twice, 2) == WGT_OK) == (loaded && count == 0));
    REQUIRE((wgt_file_load(file, store, path) == WGT_OK) == loaded);
    if (loaded) {
        bytes got = saved(file, store, WGT_SAFETENSORS);
        bytes want = saved(first->file, first->store, WGT_SAFETENSORS);
        REQUIRE(got.size == want.size && memcmp(got.data, want.data, got.size) == 0);
        free(got.data), free(want.data);
    }
    wgt_store_free(store);
    wgt_file_free(file);
}

static bool run_safetensors(const uint8_t *data, size_t size) {
    loader l;
    bool ok = load(&l, data, size);
    check_on_disk(&l, ok, data, size);
    if (ok) {
        check_round_trip(&l, wgt_store_count(l.store) == 1 && size % 2 ? WGT_NPY : WGT_SAFETENSORS);
        REQUIRE(wgt_file_decode(l.file, l.store, data, size) == WGT_OK); /* now it overwrites */
    }
    unload(&l);
    return ok;
}

/* The command takes an array as samples, as their labels, and as the input of a prediction. */
static bool run_npy(const uint8_t *data, size_t size) {
    if (!run_safetensors(data, size))
        return false;
    const char *file = file_of(data, size);
    images batch = {0};
    array x = {0}, y = {0};
    if (explained(read_npy(&x, file)) && explained(read_npy(&y, file)))
        take_as_samples_and_labels(&x, &y);
    free(x.elements.data), free(y.elements.data);
    explained(read_npy_batch(&batch, file, 6));
    images_free(&batch);
    return true;
}

static void make_seeds(seed_taker *take, wgt_format format) {
    const wgt_shape shapes[] = {WGT_SCALAR_SHAPE, WGT_SHAPE(6), WGT_SHAPE(2, 0), WGT_SHAPE(2, 1, 3),
                                WGT_SHAPE(2, 2, 2, 1)};
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_file *file = wgt_file_new(NULL);
    for (size_t i = 0; i < 4 * COUNT(shapes); i++) {
        wgt_store *store = wgt_store_new(NULL);
        wgt_var x = random_tensor(tape, (wgt_type)(i % 4), shapes[i / 4], i, 0, 3);
        wgt_store_add(store, "w", x, WGT_DATA);
        if (format == WGT_SAFETENSORS && i % 3 == 0) {
            wgt_store_add(store, "\"\n\xce\xb8\xf0\x9f\x99\x82", x, WGT_DATA);
            wgt_file_set_metadata(file, i % 2 ? "epoch" : "a\\b", "7");
        }
        bytes seed = saved(file, store, format);
        take(seed.data, seed.size);
        free(seed.data);
        wgt_store_free(store);
    }
    wgt_file_free(file);
    wgt_tape_free(tape);
}

static void make_safetensors_seeds(seed_taker *take) { make_seeds(take, WGT_SAFETENSORS); }

static void make_npy_seeds(seed_taker *take) { make_seeds(take, WGT_NPY); }

const fuzz_target safetensors_target = {"safetensors", run_safetensors, make_safetensors_seeds};
const fuzz_target npy_target = {"npy", run_npy, make_npy_seeds};
