/* Paths, folders, and reading whole files. Failures are reported with the path. */
#ifndef TOOLS_COMMAND_SUPPORT_FILES_H
#define TOOLS_COMMAND_SUPPORT_FILES_H

#include <dirent.h>
#include <limits.h>

#include "tools/command/support/bytes.h"

typedef struct path {
    char text[PATH_MAX];
} path;

/* FOLDER/NAME. A path too long to hold comes out empty, and so names no file. */
path path_in(const char *folder, const char *name);

/* What follows the last slash. */
const char *base_name(const char *file);

/* The folder that holds the file. It ends in "/.", so that it names nothing if that is a file. */
path folder_of(const char *file);

/* In any letter case. */
bool has_suffix(const char *file, const char *suffix);

bool is_file(const char *file);
bool is_folder(const char *folder);

/* The names in a folder, sorted, without hidden ones and those that archivers add. */
typedef struct listing {
    struct dirent **entries;
    int count; /* negative if the folder cannot be read */
} listing;

listing list_folder(const char *folder);
static inline const char *name_in(listing l, int i) { return l.entries[i]->d_name; }
void listing_free(listing l);

/* Says why list_folder has just failed, and returns false. */
bool refuse_folder(const char *folder);

/* Whether two paths lead to one file, which exists. */
bool are_one_file(const char *a, const char *b);

/* Whether two paths are, or will be, one file. The second may be NULL. */
bool same_file(const char *a, const char *b);

/* Whether FOLDER/NAME or FOLDER/NAME.gz is a file, and if so, which. */
bool find_file(const char *folder, const char *name, path *found);

/* Fails if `size` bytes are out of all proportion to the compressed file, as in a decompression
 * bomb. */
bool may_unpack_to(const char *file, double size, const char *remedy);

/* Appends a file's contents, unzipped if they are gzipped. A build without zlib always fails. */
bool append_file(bytes *buffer, const char *file);

/* The same, but refuses contents of more than `most` bytes. */
bool append_file_up_to(bytes *buffer, const char *file, double most);

#endif
