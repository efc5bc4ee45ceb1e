/* The public calls on files. */
#include "wengert_models.h"

#include "core/base/sized.h"
#include "models/files/disk.h"
#include "models/files/json.h"
#include "models/files/load.h"
#include "models/files/npy.h"
#include "models/files/safetensors.h"

struct wgt_file {
    wgi_job job; /* has a tape only during a call */
    wgi_metadata metadata;
    char error[512];
};

/* ---- The object -------------------------------------------------------------------------- */

/* A tape that only copies needs no threads or vector kernels. Setting both also keeps a bad
 * WENGERT_THREADS or WENGERT_KERNELS from failing a load. */
static wgt_tape *new_tape(const wgt_allocator *allocator) {
    wgt_options options = {sizeof options, allocator, .kernels = "plain", .threads = 1};
    return wgt_tape_new(&options);
}

/* Makes a tape for a moment, which validates the allocator or supplies the default one. */
wgt_file *wgt_file_new(const wgt_options *options) {
    wgt_options known;
    if (wgi_copy_sized(&known, sizeof known, options))
        return NULL;
    wgt_tape *tape = new_tape(known.allocator);
    const wgt_allocator *allocator = wgt_tape_allocator(tape);
    wgt_file *file = allocator ? allocator->allocate(allocator->user, sizeof *file) : NULL;
    if (file)
        *file = (wgt_file){.job.allocator = *allocator};
    wgt_tape_free(tape);
    return file;
}

void wgt_file_free(wgt_file *file) {
    if (!file)
        return;
    wgi_job job = file->job;
    wgi_metadata_free(&job, &file->metadata);
    wgi_give_back(&job, &(wgi_memory){file, sizeof *file});
}

const char *wgt_file_error(const wgt_file *file) {
    return file ? file->error : "out of memory: there is no wgt_file";
}

static bool begin(wgt_file *file, const char *call, const char *path) {
    if (!file)
        return false;
    file->job = (wgi_job){new_tape(&file->job.allocator), file->job.allocator, call, path};
    return wgi_job_ok(&file->job);
}

static wgt_status finish(wgt_file *file) {
    if (!file)
        return WGT_ERROR_MEMORY;
    wgt_status status = wgt_tape_status(file->job.tape);
    snprintf(file->error, sizeof file->error, "%s", wgt_tape_error(file->job.tape));
    wgt_tape_free(file->job.tape);
    file->job = (wgi_job){.allocator = file->job.allocator};
    return status;
}

static bool check(const wgt_file *file, bool holds, const char *fault) {
    if (!holds)
        wgi_refuse(&file->job, WGT_ERROR_ARGUMENT, "%s", fault);
    return holds;
}

static bool check_store(const wgt_file *file, const wgt_store *store) {
    return store || wgi_refuse(&file->job, WGT_ERROR_MEMORY, "%s", wgt_store_error(store));
}

/* ---- Metadata ---------------------------------------------------------------------------- */

const char *wgt_file_metadata(const wgt_file *file, const char *key) {
    return file && key ? wgi_metadata_get(&file->metadata, key) : NULL;
}

const char *wgt_file_metadata_key(const wgt_file *file, size_t index) {
    return file && index < file->metadata.count ? wgi_key_at(&file->metadata, index) : NULL;
}

wgt_status wgt_file_set_metadata(wgt_file *file, const char *key, const char *value) {
    if (begin(file, "file_set_metadata", NULL) && check(file, key, "the key is NULL") &&
        check(file, wgi_is_modified_utf8(key), "the key is not UTF-8") &&
        check(file, !wgi_role_owner(key), "keys that start with " WGI_ROLE_PREFIX " are taken") &&
        check(file, !value || wgi_is_modified_utf8(value), "the value is not UTF-8"))
        wgi_metadata_set(&file->job, &file->metadata, key, value);
    return finish(file);
}

/* ---- Reading ----------------------------------------------------------------------------- */

wgt_status wgt_file_decode(wgt_file *file, wgt_store *store, const void *bytes, size_t size) {
    if (begin(file, "file_decode", NULL) && check_store(file, store) &&
        check(file, bytes, "the bytes are NULL"))
        wgi_load_bytes(&file->job, bytes, size, store, &file->metadata);
    return finish(file);
}

wgt_status wgt_file_load(wgt_file *file, wgt_store *store, const char *path) {
    if (begin(file, "file_load", path) && check_store(file, store) &&
        check(file, path, "the path is NULL"))
        wgi_load_paths(&file->job, &path, 1, store, &file->metadata);
    return finish(file);
}

static bool check_paths(const wgt_file *file, const char *const *paths, size_t count) {
    if (!check(file, count > 0, "there are no shards") || !check(file, paths, "the paths are NULL"))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!paths[i])
            return wgi_refuse(&file->job, WGT_ERROR_ARGUMENT, "path %zu is NULL", i);
    return true;
}

wgt_status wgt_file_load_shards(wgt_file *file, wgt_store *store, const char *const *paths,
                                size_t count) {
    if (begin(file, "file_load_shards", NULL) && check_store(file, store) &&
        check_paths(file, paths, count))
        wgi_load_paths(&file->job, paths, count, store, &file->metadata);
    return finish(file);
}

/* ---- Writing ----------------------------------------------------------------------------- */

typedef struct subject {
    const wgt_file *file;
    wgt_store *store;
    wgt_format format;
} subject;

static void write_subject(wgi_sink *sink, void *user) {
    const subject *what = user;
    if (what->format == WGT_SAFETENSORS)
        wgi_write_safetensors(sink, what->store, &what->file->metadata);
    else if (what->format == WGT_NPY)
        wgi_write_npy(sink, what->store);
    else
        wgi_refuse(sink->job, WGT_ERROR_ARGUMENT, "%d is not a format", (int)what->format);
}

static void encode(subject what, void *buffer, size_t *size) {
    const wgi_job *job = &what.file->job;
    wgi_sink counter = {.job = job},
             sink = {.job = job, .buffer = buffer, .capacity = buffer ? *size : 0};
    write_subject(&counter, &what);
    if (!wgi_job_ok(job))
        return;
    *size = counter.total;
    if (buffer && sink.capacity < counter.total)
        wgi_refuse(job, WGT_ERROR_MEMORY, "the file takes %zu bytes, but the buffer has %zu",
                   counter.total, sink.capacity);
    else if (buffer)
        write_subject(&sink, &what);
}

wgt_status wgt_file_encode(wgt_file *file, wgt_store *store, wgt_format format, void *buffer,
                           size_t *size) {
    if (begin(file, "file_encode", NULL) && check_store(file, store) &&
        check(file, size, "the size is NULL"))
        encode((subject){file, store, format}, buffer, size);
    return finish(file);
}

wgt_status wgt_file_save(wgt_file *file, wgt_store *store, wgt_format format, const char *path) {
    if (begin(file, "file_save", path) && check_store(file, store) &&
        check(file, path, "the path is NULL"))
        wgi_replace_file(&file->job, write_subject, &(subject){file, store, format});
    return finish(file);
}
