/* Descriptors, since a FILE would allocate behind the allocator's back. */
#include "models/files/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 18, LARGEST_READ = 1 << 30, MOST_DRAFTS = 10000 };

static bool cannot(const wgi_job *job, const char *what) {
    return wgi_refuse(job, WGT_ERROR_IO, "cannot %s: %s", what, strerror(errno));
}

/* A device or a pipe may never end, and a rename would replace it, not write to it. */
static bool check_regular(const wgi_job *job, const struct stat *status) {
    return S_ISREG(status->st_mode) || wgi_refuse(job, WGT_ERROR_IO, "it is not a regular file");
}

/* ---- Reading ----------------------------------------------------------------------------- */

static bool read_first(const wgi_job *job, int descriptor, uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t wanted = size - done < LARGEST_READ ? size - done : LARGEST_READ;
        ssize_t count = pread(descriptor, bytes + done, wanted, (off_t)done);
        if (count == 0)
            return wgi_refuse(job, WGT_ERROR_IO, "it shrank while it was read");
        if (count < 0 && errno != EINTR)
            return cannot(job, "read it");
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool read_all(const wgi_job *job, int descriptor, wgi_start_check *check,
                     wgi_memory *bytes) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return cannot(job, "read it");
    uint8_t start[WGI_START_SIZE];
    const size_t size = (uintmax_t)status.st_size < SIZE_MAX ? (size_t)status.st_size : SIZE_MAX;
    return check_regular(job, &status) &&
           read_first(job, descriptor, start, size < sizeof start ? size : sizeof start) &&
           check(job, start, size) && wgi_reserve(job, bytes, size) &&
           read_first(job, descriptor, bytes->data, size);
}

bool wgi_read_file(const wgi_job *job, wgi_start_check *check, wgi_memory *bytes) {
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    int descriptor = open(job->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return cannot(job, "open it");
    bool ok = read_all(job, descriptor, check, bytes);
    close(descriptor);
    return ok;
}

/* ---- Writing ----------------------------------------------------------------------------- */

static void drain(wgi_sink *sink) {
    for (size_t done = 0; done < sink->held && wgi_job_ok(sink->job);) {
        ssize_t count = write(sink->descriptor, sink->buffer + done, sink->held - done);
        if (count < 0 && errno != EINTR)
            cannot(sink->job, "write it");
        done += count > 0 ? (size_t)count : 0;
    }
    sink->held = 0;
}

/* A new file in the target's folder, as a rename cannot cross file systems. Other threads, and
 * processes that were killed, may have left drafts there. */
static int open_draft(const char *target, mode_t mode, char draft[PATH_MAX]) {
    const char *slash = strrchr(target, '/');
    int folder_length = slash ? (int)(slash + 1 - target) : 0;
    for (int attempt = 0; attempt < MOST_DRAFTS; attempt++) {
        if (snprintf(draft, PATH_MAX, "%.*s.wengert-%ld-%d.part", folder_length, target,
                     (long)getpid(), attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            break;
        }
        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

static void fill_draft(const wgi_job *job, int descriptor, void (*fill)(wgi_sink *, void *),
                       void *user) {
    wgi_memory buffer = {0};
    if (!wgi_reserve(job, &buffer, BUFFER_SIZE))
        return;
    wgi_sink sink = {job, buffer.data, buffer.size, .drain = drain, .descriptor = descriptor};
    fill(&sink, user);
    drain(&sink);
    wgi_give_back(job, &buffer);
    /* Or else a power cut could leave the new name on a file whose bytes never arrived. */
    if (wgi_job_ok(job) && fsync(descriptor) != 0 && errno != EINVAL)
        cannot(job, "write it");
}

bool wgi_replace_file(const wgi_job *job, void (*fill)(wgi_sink *sink, void *user), void *user) {
    char resolved[PATH_MAX], draft[PATH_MAX];
    const char *target = realpath(job->path, resolved) ? resolved : job->path; /* through links */
    struct stat earlier;
    bool exists = stat(target, &earlier) == 0;
    if (exists && !check_regular(job, &earlier))
        return false;
    mode_t mode = exists ? earlier.st_mode & 0777 : 0666;
    int descriptor = open_draft(target, mode, draft);
    if (descriptor < 0)
        return cannot(job, "create a file in its folder");
    if (exists)
        fchmod(descriptor, mode); /* undoes the umask, where the file system has modes */

    fill_draft(job, descriptor, fill, user);
    if (close(descriptor) != 0)
        cannot(job, "write it");
    if (wgi_job_ok(job) && rename(draft, target) != 0)
        cannot(job, "put it in place");
    if (!wgi_job_ok(job))
        unlink(draft);
    return wgi_job_ok(job);
}
