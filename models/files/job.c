#include "models/files/job.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

wgi_short_path wgi_shorten(const char *path) {
    wgi_short_path shown;
    const size_t length = strlen(path), longest = sizeof shown.text - sizeof "...";
    const size_t cut = length > longest ? length - longest : 0;
    snprintf(shown.text, sizeof shown.text, "%s%.*s", cut ? "..." : "", (int)longest, path + cut);
    return shown;
}

bool wgi_refuse(const wgi_job *job, wgt_status status, const char *format, ...) {
    char cause[320];
    va_list list;
    va_start(list, format);
    vsnprintf(cause, sizeof cause, format, list);
    va_end(list);
    /* The cause may quote the file, whose control characters must not reach a terminal. */
    for (char *c = cause; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';

    const char *path = job->path ? job->path : "";
    wgt_fail(job->tape, status, "%s: %s%s%s", job->call, wgi_shorten(path).text, *path ? ": " : "",
             cause);
    return false;
}

bool wgi_cannot(const wgi_job *job, const char *what) {
    return wgi_refuse(job, WGT_ERROR_IO, "cannot %s: %s", what, strerror(errno));
}

bool wgi_reserve(const wgi_job *job, wgi_memory *memory, size_t size) {
    if (size <= memory->size)
        return true;
    if (size >= WGI_TOO_MANY_BYTES)
        return wgi_refuse(job, WGT_ERROR_MEMORY,
                          "out of memory for more bytes than can be counted");
    if (size / 2 < memory->size)
        size = 2 * memory->size;
    wgi_memory larger = {job->allocator.allocate(job->allocator.user, size), size};
    if (!larger.data)
        return wgi_refuse(job, WGT_ERROR_MEMORY, "out of memory for %zu bytes", size);
    if (memory->data)
        memcpy(larger.data, memory->data, memory->size);
    wgi_give_back(job, memory);
    *memory = larger;
    return true;
}

void wgi_give_back(const wgi_job *job, wgi_memory *memory) {
    if (memory->data)
        job->allocator.release(job->allocator.user, memory->data, memory->size);
    *memory = (wgi_memory){0};
}
