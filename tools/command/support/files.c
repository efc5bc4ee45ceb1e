#include "tools/command/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "models/files/replace.h"
#include "tools/command/support/errors.h"

enum { READ_SIZE = 1 << 16, UNPACKED_ANYWAY = 64 << 20, UNPACKED_PER_BYTE = 100 };

static path joined(const char *first, const char *separator, const char *last) {
    path result;
    if (snprintf(result.text, sizeof result.text, "%s%s%s", first, separator, last) >= PATH_MAX)
        result.text[0] = '\0';
    return result;
}

path path_in(const char *folder, const char *name) {
    const char *last_slash = strrchr(folder, '/');
    return joined(folder, last_slash && !last_slash[1] ? "" : "/", name);
}

bool is_file(const char *file) {
    struct stat status;
    return stat(file, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const char *folder) {
    struct stat status;
    return stat(folder, &status) == 0 && S_ISDIR(status.st_mode);
}

bool has_suffix(const char *file, const char *suffix) {
    return strlen(file) >= strlen(suffix) &&
           strcasecmp(file + strlen(file) - strlen(suffix), suffix) == 0;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0;
}

listing list_folder(const char *folder) {
    listing l = {0};
    l.count = scandir(folder, &l.entries, is_visible, alphasort);
    return l;
}

void listing_free(listing l) {
    for (int i = 0; i < l.count; i++)
        free(l.entries[i]);
    free((void *)l.entries);
}

bool refuse_folder(const char *folder) {
    return fail("cannot open the folder %s: %s", folder, strerror(errno));
}

const char *base_name(const char *file) {
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

path folder_of(const char *file) {
    path copy = joined(file, "", "");
    return path_in(dirname(copy.text), ".");
}

static bool exist_as_one(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool same_file(const char *a, const char *b) {
    return b && (exist_as_one(a, b) || (strcmp(base_name(a), base_name(b)) == 0 &&
                                        exist_as_one(folder_of(a).text, folder_of(b).text)));
}

bool find_file(const char *folder, const char *name, path *found) {
    *found = path_in(folder, name);
    if (!is_file(found->text))
        *found = joined(found->text, ".", "gz");
    return is_file(found->text);
}

bool may_unpack_to(const char *file, double size, const char *remedy) {
    struct stat status;
    if (size <= UNPACKED_ANYWAY ||
        (stat(file, &status) == 0 && size <= UNPACKED_PER_BYTE * (double)status.st_size))
        return true;
    return fail("%s unpacks to more than %d MiB and %d times its own size; %s", file,
                UNPACKED_ANYWAY >> 20, UNPACKED_PER_BYTE, remedy);
}

bool append_file(bytes *buffer, const char *file) {
    return append_file_up_to(buffer, file, INFINITY);
}

#ifdef HAVE_ZLIB

static bool is_within(const char *file, double size, double most) {
    return size <= most || fail("%s holds more than %.0f bytes, which is the limit", file, most);
}

/* zlib passes a plain file through. */
bool append_file_up_to(bytes *buffer, const char *file, double most) {
    struct stat status;
    if (stat(file, &status) == 0 && !is_within(file, (double)status.st_size, most))
        return false;
    gzFile stream = gzopen(file, "rb");
    if (!stream)
        return fail("cannot read %s: %s", file, strerror(errno));
    const size_t start = buffer->size;
    int count = 1, error;
    while (count > 0 && reserve(buffer, READ_SIZE) &&
           is_within(file, (double)(buffer->size - start), most) &&
           may_unpack_to(file, (double)(buffer->size - start), "if it should, gunzip it")) {
        count = gzread(stream, buffer->data + buffer->size, READ_SIZE);
        buffer->size += count > 0 ? (size_t)count : 0;
    }
    const char *file_and_cause = gzerror(stream, &error);
    if (error != Z_OK)
        fail("%s; the file is truncated or damaged, so fetch it again", file_and_cause);
    gzclose(stream);
    return count == 0 && error == Z_OK;
}

#else

bool append_file_up_to(bytes *buffer, const char *file, double most) {
    (void)buffer, (void)most;
    return fail("cannot read %s: this build has no zlib; install it (on Debian, zlib1g-dev) and "
                "build again",
                file);
}

#endif

/* ---- Writing ----------------------------------------------------------------------------- */

static bool cannot_write(const char *file, const char *cause) {
    return fail("cannot write %s: %s", file, cause);
}

/* stdout or stderr if the path leads to where that goes, as /dev/stdout does; or else NULL. */
static FILE *standard_stream_at(const char *file) {
    if (exist_as_one(file, "/dev/stdout"))
        return stdout;
    return exist_as_one(file, "/dev/stderr") ? stderr : NULL;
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
