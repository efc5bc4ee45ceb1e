#include "models/files/metadata.h"

#include <string.h>

#include "models/files/sort.h"

static wgi_memory *pair_at(const wgi_metadata *metadata, size_t index) {
    return (wgi_memory *)metadata->pairs.data + index;
}

const char *wgi_key_at(const wgi_metadata *metadata, size_t index) {
    return pair_at(metadata, index)->data;
}

const char *wgi_value_at(const wgi_metadata *metadata, size_t index) {
    return strchr(wgi_key_at(metadata, index), '\0') + 1;
}

/* Whether the key is there. `index` is where it is, or else where it belongs. */
static bool find(const wgi_metadata *metadata, const char *key, size_t *index) {
    size_t low = 0, high = metadata->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(wgi_key_at(metadata, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < metadata->count && strcmp(wgi_key_at(metadata, low), key) == 0;
}

const char *wgi_metadata_get(const wgi_metadata *metadata, const char *key) {
    size_t index;
    return find(metadata, key, &index) ? wgi_value_at(metadata, index) : NULL;
}

static bool insert(const wgi_job *job, wgi_metadata *metadata, size_t index, const char *key,
                   const char *value) {
    size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1;
    wgi_memory pair = {0};
    if (!wgi_reserve(job, &metadata->pairs, (metadata->count + 1) * sizeof pair) ||
        !wgi_reserve(job, &pair, key_size + value_size))
        return false;
    memcpy(pair.data, key, key_size);
    memcpy((char *)pair.data + key_size, value, value_size);
    wgi_memory *at = pair_at(metadata, index);
    memmove(at + 1, at, (metadata->count++ - index) * sizeof pair);
    *at = pair;
    return true;
}

static void erase(const wgi_job *job, wgi_metadata *metadata, size_t index) {
    wgi_memory *at = pair_at(metadata, index);
    wgi_give_back(job, at);
    memmove(at, at + 1, (--metadata->count - index) * sizeof *at);
}

/* The old pair is freed last: making the new one may fail, and `key` or `value` may point into
 * it. */
bool wgi_metadata_set(const wgi_job *job, wgi_metadata *metadata, const char *key,
                      const char *value) {
    size_t index;
    bool had = find(metadata, key, &index);
    if (value && !insert(job, metadata, index + had, key, value))
        return false;
    if (had)
        erase(job, metadata, index);
    return true;
}

bool wgi_metadata_append(const wgi_job *job, wgi_metadata *metadata, const char *key,
                         const char *value) {
    return insert(job, metadata, metadata->count, key, value);
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const wgi_memory *)a)->data, ((const wgi_memory *)b)->data);
}

bool wgi_metadata_sort(const wgi_job *job, wgi_metadata *metadata) {
    wgi_sort(metadata->pairs.data, metadata->count, sizeof(wgi_memory), by_key);
    for (size_t i = 1; i < metadata->count; i++)
        if (by_key(pair_at(metadata, i - 1), pair_at(metadata, i)) == 0)
            return wgi_refuse(job, WGT_ERROR_VALUE, "the metadata has \"%.100s\" twice",
                              wgi_key_at(metadata, i));
    return true;
}

void wgi_metadata_keep_agreed(const wgi_job *job, wgi_metadata *metadata) {
    wgi_sort(metadata->pairs.data, metadata->count, sizeof(wgi_memory), by_key);
    size_t kept = 0;
    for (size_t first = 0, next = 1; first < metadata->count; first = next++) {
        bool agree = true;
        while (next < metadata->count &&
               by_key(pair_at(metadata, first), pair_at(metadata, next)) == 0) {
            agree &= strcmp(wgi_value_at(metadata, first), wgi_value_at(metadata, next)) == 0;
            wgi_give_back(job, pair_at(metadata, next++));
        }
        if (agree)
            *pair_at(metadata, kept++) = *pair_at(metadata, first);
        else
            wgi_give_back(job, pair_at(metadata, first));
    }
    metadata->count = kept;
}

void wgi_metadata_free(const wgi_job *job, wgi_metadata *metadata) {
    while (metadata->count)
        erase(job, metadata, metadata->count - 1);
    wgi_give_back(job, &metadata->pairs);
}
