/* Uses file descriptors, since a FILE would call malloc and bypass the user's allocator. */
#include "models/files/disk.h"

#include <errno.h>

#include "core/base/system.h"
#include "models/files/replace.h"

enum { BUFFER_SIZE = 1 << 18 };

static void drain(wgi_sink *sink) {
    for (size_t done = 0; done < sink->held && wgi_job_ok(sink->job);) {
        const ptrdiff_t count =
            wgi_write_some(sink->descriptor, sink->buffer + done, sink->held - done);
        if (count < 0 && errno != EINTR)
            wgi_cannot(sink->job, "write it");
        done += count > 0 ? (size_t)count : 0;
    }
    sink->held = 0;
}

typedef struct filling {
    const wgi_job *job;
    void (*fill)(wgi_sink *sink, void *user);
    void *user;
} filling;

static bool fill_through_sink(int descriptor, void *user) {
    const filling *f = user;
    wgi_memory buffer = {0};
    if (!wgi_reserve(f->job, &buffer, BUFFER_SIZE))
        return false;
    wgi_sink sink = {f->job, buffer.data, buffer.size, .drain = drain, .descriptor = descriptor};
    f->fill(&sink, f->user);
    drain(&sink);
    wgi_give_back(f->job, &buffer);
    return wgi_job_ok(f->job);
}

bool wgi_replace_file(const wgi_job *job, void (*fill)(wgi_sink *sink, void *user), void *user) {
    wgi_file_fault fault;
    return wgi_write_whole(job->path, fill_through_sink, &(filling){job, fill, user}, &fault) ||
           wgi_refuse(job, WGT_ERROR_IO, "%s", fault.text);
}
