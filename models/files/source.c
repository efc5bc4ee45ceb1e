/* Uses file descriptors, since a FILE would call malloc and bypass the user's allocator. It does
 * not map the file: a mapped file that shrinks kills the process. */
#include "models/files/source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/base/system.h"

enum { LARGEST_READ = 1 << 30 };

wgi_source wgi_memory_source(const wgi_job *job, const void *bytes, size_t size) {
    return (wgi_source){*job, bytes, -1, size};
}

bool wgi_open_source(const wgi_job *job, const char *path, wgi_source *source) {
    *source = (wgi_source){.job = *job};
    source->job.path = path;
    source->descriptor = wgi_open_to_read(path);
    if (source->descriptor < 0)
        return wgi_cannot(&source->job, "open it");
    wgi_file_status status;
    if (!wgi_status_of_file(source->descriptor, &status))
        return wgi_cannot(&source->job, "read it");
    source->size = (size_t)status.size;
    if (source->size != status.size)
        return wgi_refuse(&source->job, WGT_ERROR_MEMORY, "it is too large for a 32-bit program");
    return status.is_regular || /* a device or a pipe may never end */
           wgi_refuse(&source->job, WGT_ERROR_IO, "it is not a regular file");
}

void wgi_close_source(wgi_source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
}

bool wgi_read_range(const wgi_source *source, size_t offset, size_t size, void *out) {
    if (source->bytes) {
        memcpy(out, source->bytes + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        const size_t wanted = size - done < LARGEST_READ ? size - done : LARGEST_READ;
        const ptrdiff_t count =
            wgi_read_at(source->descriptor, (char *)out + done, wanted, offset + done);
        if (count == 0)
            return wgi_refuse(&source->job, WGT_ERROR_IO, "it shrank while it was read");
        if (count < 0 && errno != EINTR)
            return wgi_cannot(&source->job, "read it");
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

const uint8_t *wgi_read_start(const wgi_source *source, size_t size, wgi_memory *room) {
    if (source->bytes)
        return source->bytes;
    return wgi_reserve(&source->job, room, size) && wgi_read_range(source, 0, size, room->data)
               ? room->data
               : NULL;
}
