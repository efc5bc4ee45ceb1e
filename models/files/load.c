#include "models/files/load.h"

#include "models/files/fill.h"
#include "models/files/foreign.h"
#include "models/files/npy.h"
#include "models/files/safetensors.h"

/* This many bytes tell the format and the header's length, so a large file of another format is
 * refused before any more is read. */
enum { START_SIZE = 64 };

/* One file of a load, which may be the only one. */
typedef struct shard {
    wgi_source source;
    wgi_contents contents;
} shard;

static bool read_header(shard *s) {
    const wgi_source *source = &s->source;
    uint8_t start[START_SIZE];
    if (!wgi_read_range(source, 0, source->size < START_SIZE ? source->size : START_SIZE, start))
        return false;
    const bool is_npy = wgi_is_npy(start, source->size);
    if (!is_npy && !wgi_may_be_safetensors(start, source->size))
        return wgi_refuse_foreign(&source->job, start, source->size);
    wgi_memory room = {0};
    const bool ok =
        (is_npy ? wgi_read_npy : wgi_read_safetensors)(source, start, &room, &s->contents);
    wgi_give_back(&source->job, &room);
    return ok;
}

/* The names stay in the part's memory. */
static bool append_contents(const wgi_job *job, wgi_contents *whole, const wgi_contents *part) {
    for (size_t i = 0; i < part->count; i++)
        if (!wgi_list_tensor(job, whole, wgi_listed_at(part, i)))
            return false;
    for (size_t i = 0; i < part->metadata.count; i++)
        if (!wgi_metadata_append(job, &whole->metadata, wgi_key_at(&part->metadata, i),
                                 wgi_value_at(&part->metadata, i)))
            return false;
    return true;
}

static bool join(const wgi_job *job, const shard *shards, size_t count, wgi_contents *whole) {
    for (size_t i = 0; i < count; i++)
        if (!append_contents(job, whole, &shards[i].contents))
            return false;
    if (!wgi_check_listed_names(whole))
        return false;
    wgi_sort_as_listed(whole);
    wgi_metadata_keep_agreed(job, &whole->metadata);
    return true;
}

/* Every header is read and checked before any tensor is. */
static void load(const wgi_job *job, shard *shards, size_t count, wgt_store *store,
                 wgi_metadata *metadata) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_header(&shards[i]);
    wgi_contents joined = {.is_joined = true}, *whole = count == 1 ? &shards[0].contents : &joined;
    if (ok && (count == 1 || join(job, shards, count, whole)) &&
        wgi_fill_store(job, whole, store)) {
        const wgi_metadata earlier = *metadata;
        *metadata = whole->metadata;
        whole->metadata = earlier;
    }
    wgi_contents_free(job, &joined);
    for (size_t i = 0; i < count; i++)
        wgi_contents_free(job, &shards[i].contents);
}

void wgi_load_bytes(const wgi_job *job, const void *bytes, size_t size, wgt_store *store,
                    wgi_metadata *metadata) {
    load(job, &(shard){.source = wgi_memory_source(job, bytes, size)}, 1, store, metadata);
}

/* The files stay open, so one that is replaced during the load is still read as it was. */
void wgi_load_paths(const wgi_job *job, const char *const *paths, size_t count, wgt_store *store,
                    wgi_metadata *metadata) {
    wgi_memory memory = {0};
    bool ok = wgi_reserve(job, &memory, wgi_capped_product(count, sizeof(shard)));
    shard *shards = memory.data;
    size_t opened = 0;
    for (; ok && opened < count; opened++) {
        shards[opened].contents = (wgi_contents){0};
        ok = wgi_open_source(job, paths[opened], &shards[opened].source);
    }
    if (ok)
        load(job, shards, count, store, metadata);
    for (size_t i = 0; i < opened; i++)
        wgi_close_source(&shards[i].source);
    wgi_give_back(job, &memory);
}
