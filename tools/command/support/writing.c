#include "tools/command/support/writing.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "models/files/replace.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/files.h"

static bool cannot_write(const char *file, const char *cause) {
    return fail("cannot write %s: %s", file, cause);
}

/* stdout or stderr if the path leads to where that goes, as /dev/stdout does; or else NULL. */
static FILE *standard_stream_at(const char *file) {
    if (are_one_file(file, "/dev/stdout"))
        return stdout;
    return are_one_file(file, "/dev/stderr") ? stderr : NULL;
}

bool is_stream(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 &&
           (!S_ISREG(status.st_mode) || standard_stream_at(file) ||
            strstr(file, "/dev/fd/") == file || strstr(file, "/proc/self/fd/") == file);
}

bool check_writable(const char *file) {
    struct stat status;
    wgi_file_fault fault;
    if (stat(file, &status) == 0 && S_ISDIR(status.st_mode))
        return cannot_write(file, "it is a folder");
    return is_stream(file) || wgi_can_write_whole(file, &fault) || cannot_write(file, fault.text);
}

typedef struct filling {
    const char *file;
    file_filler *fill;
    void *user;
} filling;

/* Writes through a copy of the descriptor, so that closing the stream leaves the original open. */
static bool fill_descriptor(int descriptor, void *user) {
    const filling *f = user;
    const int copy = dup(descriptor);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    const bool written = stream && f->fill(stream, f->user) && !ferror(stream);
    const bool closed = (stream ? fclose(stream) : close(copy)) == 0;
    return (written && closed) || cannot_write(f->file, strerror(errno));
}

/* Appends, so that `--dot /dev/stdout >>log` does not truncate the log. */
static bool fill_stream(filling *f) {
    FILE *standard = standard_stream_at(f->file);
    if (standard)
        return fflush(standard) == 0 ? fill_descriptor(fileno(standard), f)
                                     : cannot_write(f->file, strerror(errno));
    const int descriptor = open(f->file, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0)
        return cannot_write(f->file, strerror(errno));
    const bool written = fill_descriptor(descriptor, f);
    close(descriptor);
    return written;
}

bool save_file(const char *file, file_filler *fill, void *user) {
    filling f = {file, fill, user};
    wgi_file_fault fault;
    if (is_stream(file))
        return fill_stream(&f);
    return wgi_write_whole(file, fill_descriptor, &f, &fault) ||
           (*fault.text && cannot_write(file, fault.text));
}

static bool put_bytes(FILE *stream, void *user) {
    const bytes *contents = user;
    return fwrite(contents->data, 1, contents->size, stream) == contents->size;
}

bool save_bytes(const char *file, bytes contents) { return save_file(file, put_bytes, &contents); }
