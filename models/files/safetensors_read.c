/* Reads the header, and checks that its tensors cover the data exactly. */
#include "models/files/safetensors.h"

#include <string.h>

#include "models/files/json.h"
#include "models/files/sort.h"

typedef struct reader {
    wgi_scanner scanner;
    const wgi_source *source;
    wgi_contents *contents;
    char *room; /* for the next string */
    size_t data_start, data_size;
    bool has_metadata;
} reader;

/* ---- The header -------------------------------------------------------------------------- */

static const char *scan_key(reader *r) {
    const char *key = wgi_scan_string(&r->scanner, &r->room);
    return key && wgi_expect(&r->scanner, ":") ? key : NULL;
}

static bool scan_type(reader *r, wgi_listed *tensor) {
    const char *type = wgi_scan_string(&r->scanner, &r->room);
    if (!type)
        return false;
    tensor->encoding = wgi_safetensors_encoding(type);
    return tensor->encoding ||
           wgi_refuse(r->scanner.job, WGT_ERROR_UNSUPPORTED,
                      "\"%.100s\" has the type %.40s, which cannot be read", tensor->name, type);
}

static bool scan_shape(reader *r, wgi_listed *tensor) {
    wgi_expect(&r->scanner, "[");
    while (wgi_has_member(&r->scanner, (size_t)tensor->shape.rank, "]"))
        wgi_scan_axis(&r->scanner, tensor->name, &tensor->shape);
    return wgi_job_ok(r->scanner.job);
}

static bool scan_offsets(reader *r, wgi_listed *tensor) {
    wgi_scanner *scanner = &r->scanner;
    int64_t start, stop;
    if (!wgi_expect(scanner, "[") || !wgi_scan_size(scanner, &start) || !wgi_expect(scanner, ",") ||
        !wgi_scan_size(scanner, &stop) || !wgi_expect(scanner, "]"))
        return false;
    if (start > stop)
        return wgi_refuse(scanner->job, WGT_ERROR_VALUE, "\"%.100s\" ends before it starts",
                          tensor->name);
    if ((uint64_t)stop > r->data_size)
        return wgi_refuse(scanner->job, WGT_ERROR_VALUE,
                          "the file is truncated: \"%.100s\" ends at byte %lld of %zu of data",
                          tensor->name, (long long)stop, r->data_size);
    tensor->offset = r->data_start + (size_t)start;
    tensor->size = (size_t)(stop - start);
    return true;
}

static const struct {
    const char *key;
    bool (*scan)(reader *r, wgi_listed *tensor);
} fields[] = {{"dtype", scan_type}, {"shape", scan_shape}, {"data_offsets", scan_offsets}};
enum { FIELDS = sizeof fields / sizeof *fields };

/* An unknown field is skipped, as the format's own reader does. */
static bool scan_field(reader *r, wgi_listed *tensor, bool seen[FIELDS]) {
    const char *key = scan_key(r);
    if (!key)
        return false;
    size_t i = 0;
    while (i < FIELDS && strcmp(key, fields[i].key) != 0)
        i++;
    if (i == FIELDS)
        return wgi_skip_value(&r->scanner, r->room);
    if (seen[i])
        return wgi_refuse(r->scanner.job, WGT_ERROR_VALUE, "\"%.100s\" has a repeated field \"%s\"",
                          tensor->name, key);
    seen[i] = true;
    return fields[i].scan(r, tensor);
}

static bool scan_tensor(reader *r, const char *name) {
    const wgi_job *job = r->scanner.job;
    wgi_listed tensor = {.name = name, .source = r->source};
    bool seen[FIELDS] = {false};
    wgi_expect(&r->scanner, "{");
    for (size_t count = 0; wgi_has_member(&r->scanner, count, "}"); count++)
        scan_field(r, &tensor, seen);
    for (size_t i = 0; i < FIELDS; i++)
        if (!seen[i])
            return wgi_refuse(job, WGT_ERROR_VALUE, "\"%.100s\" has no %s", name, fields[i].key);
    return wgi_job_ok(job) && wgi_list_tensor(job, r->contents, &tensor);
}

static bool scan_pair(reader *r) {
    const char *key = scan_key(r);
    const char *value = key ? wgi_scan_string(&r->scanner, &r->room) : NULL;
    if (!value)
        return false;
    const char *owner = wgi_role_owner(key);
    return wgi_metadata_append(r->scanner.job, owner ? &r->contents->roles : &r->contents->metadata,
                               owner ? owner : key, value);
}

static bool scan_metadata(reader *r) {
    const wgi_job *job = r->scanner.job;
    if (r->has_metadata)
        return wgi_refuse(job, WGT_ERROR_VALUE, "the header has \"" WGI_METADATA_KEY "\" twice");
    r->has_metadata = true;
    if (wgi_accept(&r->scanner, "null"))
        return true;
    wgi_expect(&r->scanner, "{");
    for (size_t count = 0; wgi_has_member(&r->scanner, count, "}"); count++)
        scan_pair(r);
    return wgi_job_ok(job) && wgi_metadata_sort(job, &r->contents->metadata) &&
           wgi_metadata_sort(job, &r->contents->roles);
}

static bool scan_header(reader *r) {
    wgi_expect(&r->scanner, "{");
    for (size_t count = 0; wgi_has_member(&r->scanner, count, "}"); count++) {
        const char *key = scan_key(r);
        if (!key || !(strcmp(key, WGI_METADATA_KEY) == 0 ? scan_metadata(r) : scan_tensor(r, key)))
            return false;
    }
    return wgi_job_ok(r->scanner.job) && wgi_expect_end(&r->scanner);
}

/* ---- The list as a whole ----------------------------------------------------------------- */

static int by_range(const void *a, const void *b) {
    const wgi_listed *x = a, *y = b;
    if (x->offset != y->offset)
        return x->offset < y->offset ? -1 : 1;
    return (x->size > y->size) - (x->size < y->size);
}

/* Tensors that shared their bytes would let a small file fill any amount of memory. */
static bool check_ranges(const reader *r) {
    size_t next = r->data_start;
    wgi_sort(r->contents->tensors.data, r->contents->count, sizeof(wgi_listed), by_range);
    for (size_t i = 0; i < r->contents->count; i++) {
        const wgi_listed *tensor = wgi_listed_at(r->contents, i);
        if (tensor->offset != next)
            return wgi_refuse(r->scanner.job, WGT_ERROR_VALUE, "\"%.100s\" %s", tensor->name,
                              tensor->offset < next ? "overlaps another tensor" : "follows a gap");
        next += tensor->size;
    }
    size_t left = r->source->size - next;
    return !left || wgi_refuse(r->scanner.job, WGT_ERROR_VALUE,
                               "the last %zu bytes belong to no tensor", left);
}

static void find_roles(wgi_contents *contents) {
    for (size_t i = 0; i < contents->count; i++) {
        wgi_listed *tensor = wgi_listed_at(contents, i);
        const char *role = wgi_metadata_get(&contents->roles, tensor->name);
        tensor->role = role && strcmp(role, WGI_DATA_ROLE) == 0 ? WGT_DATA : WGT_VARIABLE;
    }
}

bool wgi_may_be_safetensors(const uint8_t *bytes, size_t size) {
    return size >= WGI_LENGTH_SIZE &&
           wgi_get_bits(bytes, WGI_LENGTH_SIZE, false) <= size - WGI_LENGTH_SIZE;
}

bool wgi_read_safetensors(const wgi_source *source, const uint8_t *start, wgi_memory *room,
                          wgi_contents *contents) {
    const wgi_job *job = &source->job;
    const size_t length = (size_t)wgi_get_bits(start, WGI_LENGTH_SIZE, false);
    if (length > WGI_LONGEST_HEADER)
        return wgi_refuse(job, WGT_ERROR_VALUE, "the header has %zu bytes, and the limit is %d",
                          length, WGI_LONGEST_HEADER);
    const size_t end = WGI_LENGTH_SIZE + length;
    const uint8_t *bytes = wgi_read_start(source, end, room);
    if (!bytes || !wgi_reserve(job, &contents->strings, length))
        return false;
    reader r = {.scanner = {job, bytes, bytes + WGI_LENGTH_SIZE, bytes + end},
                .source = source,
                .contents = contents,
                .room = contents->strings.data,
                .data_start = end,
                .data_size = source->size - end};
    if (!scan_header(&r) || !wgi_check_listed_names(contents) || !check_ranges(&r))
        return false;
    wgi_sort_as_listed(contents);
    find_roles(contents);
    return true;
}
