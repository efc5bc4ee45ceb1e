#include "tools/command/support/files.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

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

bool are_one_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool same_file(const char *a, const char *b) {
    return b && (are_one_file(a, b) || (strcmp(base_name(a), base_name(b)) == 0 &&
                                        are_one_file(folder_of(a).text, folder_of(b).text)));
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
    if (error == Z_MEM_ERROR)
        fail("out of memory");
    else if (error != Z_OK)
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
