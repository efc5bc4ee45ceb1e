#include "tests/models/file_support.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

int open_bench(void **state) {
    bench *b = *state = malloc(sizeof *b);
    b->options = counting_options(&b->counter);
    b->file = wgt_file_new(&b->options);
    b->store = wgt_store_new(&b->options);
    b->tape = wgt_tape_new(NULL);
    return 0;
}

int close_bench(void **state) {
    bench *b = *state;
    wgt_tape_free(b->tape);
    wgt_store_free(b->store);
    wgt_file_free(b->file);
    size_t leaked = b->counter.live_bytes;
    free(b);
    assert_int_equal(leaked, 0);
    return 0;
}

int make_folder(const char *name) {
#ifdef _WIN32
    return mkdir(name);
#else
    return mkdir(name, 0700);
#endif
}

int enter_folder(void **state) {
    char folder[32];
    snprintf(folder, sizeof folder, "files-%ld", (long)getpid());
    return make_folder(folder) || chdir(folder) || open_bench(state);
}

size_t count_files(bool and_remove) {
    DIR *folder = opendir(".");
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            count += !and_remove || remove(entry->d_name) == 0;
    closedir(folder);
    return count;
}

int leave_folder(void **state) {
    char folder[4096];
    count_files(true);
    return !getcwd(folder, sizeof folder) || chdir("..") || rmdir(folder) || close_bench(state);
}

void empty_store(bench *b) {
    wgt_tape_reset(b->tape);
    wgt_store_free(b->store);
    b->store = wgt_store_new(&b->options);
}

wgt_var stored(bench *b, const char *name) { return wgt_param(b->tape, b->store, name); }

void add(bench *b, const char *name, wgt_var value) {
    assert_int_equal(wgt_store_add(b->store, name, value, WGT_VARIABLE), WGT_OK);
}

static void append(blob *file, const void *bytes, size_t size) {
    assert_in_range(file->size + size, 0, sizeof file->bytes);
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static blob with_header(blob file, size_t length_size, const char *header, const void *data,
                        size_t size) {
    for (size_t i = 0; i < length_size; i++)
        append(&file, &(uint8_t){(uint64_t)strlen(header) >> 8 * i}, 1);
    append(&file, header, strlen(header));
    append(&file, data, size);
    return file;
}

blob blob_of(const void *bytes, size_t size) {
    blob file = {0};
    append(&file, bytes, size);
    return file;
}

blob safetensors_of(const char *header, const void *data, size_t size) {
    return with_header((blob){0}, 8, header, data, size);
}

blob npy_of(int version, const char *header, const void *data, size_t size) {
    blob start = {{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0}, 8};
    return with_header(start, version == 1 ? 2 : 4, header, data, size);
}

blob encoded(bench *b, wgt_format format) {
    blob file = {.size = sizeof file.bytes};
    assert_int_equal(wgt_file_encode(b->file, b->store, format, file.bytes, &file.size), WGT_OK);
    return file;
}

wgt_status decode(bench *b, blob file) {
    void *tight = malloc(file.size ? file.size : 1);
    memcpy(tight, file.bytes, file.size);
    wgt_status status = wgt_file_decode(b->file, b->store, tight, file.size);
    free(tight);
    return status;
}

void check_refusal(const bench *b, wgt_status got, wgt_status want, const char *words,
                   const char *file, int line) {
    if (got == want && strstr(wgt_file_error(b->file), words))
        return;
    print_error("wanted status %d and \"%s\", but got %d and \"%s\"\n", want, words, got,
                wgt_file_error(b->file));
    _fail(file, line);
}

static wgt_var weights(bench *b, uint64_t seed) {
    return random_tensor(b->tape, WGT_FLOAT32, WGT_SHAPE(LARGE), seed, -1, 1);
}

void hold(bench *b, uint64_t seed) {
    empty_store(b);
    add(b, "array", weights(b, seed));
}

wgt_status save(bench *b, const char *path) {
    return wgt_file_save(b->file, b->store, WGT_SAFETENSORS, path);
}

void assert_holds(bench *b, const char *path, uint64_t seed) {
    empty_store(b);
    assert_int_equal(wgt_file_load(b->file, b->store, path), WGT_OK);
    assert_alike(stored(b, "array"), weights(b, seed), 0);
}
