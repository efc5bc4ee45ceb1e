/* Replaces a file atomically: writes a temporary file beside it, syncs that,
 * renames it over the file, and syncs the folder. */
#include "models/files/replace.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/system.h"

enum { MOST_LINKS = 40, MOST_ATTEMPTS = 10000, OWNER_MAY_WRITE = 0200 };

typedef struct replacement {
    char target[WGI_PATH_SIZE]; /* the path, once its links are followed */
    char temporary[WGI_PATH_SIZE];
    int descriptor; /* of the temporary file */
    bool has_earlier;
    wgi_file_status earlier;
    wgi_file_fault *fault;
} replacement;

static bool refuse(replacement *r, const char *cause) {
    (void)snprintf(r->fault->text, sizeof r->fault->text, "%s", cause);
    return false;
}

static bool cannot(replacement *r, const char *what) {
    (void)snprintf(r->fault->text, sizeof r->fault->text, "cannot %s: %s", what, strerror(errno));
    return false;
}

/* The path of `name` in the folder of `file`. */
static bool beside(char path[WGI_PATH_SIZE], const char *file, const char *name) {
    const size_t folder = wgi_is_absolute(name) ? 0 : wgi_folder_length(file);
    if (snprintf(path, WGI_PATH_SIZE, "%.*s%s", (int)folder, file, name) < WGI_PATH_SIZE)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* ---- The earlier file -------------------------------------------------------------------- */

/* A rename would replace a symbolic link and not its target. realpath will not do, since it fails
 * if the target does not exist yet. */
static bool follow_links(replacement *r) {
    char link[WGI_PATH_SIZE], next[WGI_PATH_SIZE];
    for (int count = 0; count <= MOST_LINKS; count++) {
        if (!wgi_read_link(r->target, link))
            return true;
        if (!*link)
            return refuse(r, "cannot follow its link; give the path that it leads to");
        if (!beside(next, r->target, link))
            return cannot(r, "follow its link");
        memcpy(r->target, next, sizeof next);
    }
    return refuse(r, "it leads through too many links");
}

static bool find_target(replacement *r, const char *path) {
    r->has_earlier = wgi_status_of_path(path, &r->earlier);
    if (!r->has_earlier && (errno != ENOENT || !*path))
        return cannot(r, "create it");
    if (!beside(r->target, "", path))
        return cannot(r, "create it");
    if (r->has_earlier && !r->earlier.is_regular)
        return refuse(r, "it is not a regular file");
    if (!follow_links(r))
        return false;
    if (!r->has_earlier || wgi_may_write(r->target))
        return true;
    if (errno != EACCES)
        return cannot(r, "replace it");
    /* A rename needs only write permission on the folder, so it would override a chmod -w on the
     * file. */
    return (r->earlier.mode & OWNER_MAY_WRITE) ||
           refuse(r, "it is write-protected; use chmod, or another name");
}

/* ---- The temporary file ------------------------------------------------------------------- */

/* The temporary file lies in the target's folder, since a rename cannot cross file systems. Its
 * name does not include the target's, which may already have the greatest length. A name may be
 * taken, by another thread's temporary file or by one that a killed process left. */
static bool open_temporary(replacement *r) {
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        char name[48];
        (void)snprintf(name, sizeof name, ".wengert-%ld-%d.part", wgi_process_id(), attempt);
        if (!beside(r->temporary, r->target, name))
            break;
        r->descriptor = wgi_create(r->temporary, r->has_earlier ? 0600 : 0666);
        if (r->descriptor >= 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    return cannot(r, "create a file in its folder");
}

/* Without the sync, a power cut could leave the new name on a file whose bytes never arrived. */
static bool fill_temporary(replacement *r, wgi_file_filler *fill, void *user) {
    if (r->has_earlier)
        wgi_copy_permissions(r->target, &r->earlier, r->descriptor);
    const bool filled =
        fill(r->descriptor, user) && (wgi_sync_file(r->descriptor) || cannot(r, "write it"));
    const bool closed = close(r->descriptor) == 0;
    return filled && (closed || cannot(r, "write it"));
}

/* Without this, a power cut could undo the rename. */
static bool sync_folder(replacement *r) {
    char path[WGI_PATH_SIZE];
    return (beside(path, r->target, ".") && wgi_sync_folder(path)) || cannot(r, "sync its folder");
}

static bool begin(replacement *r, const char *path, wgi_file_fault *fault) {
    r->fault = fault;
    *fault->text = '\0';
    return find_target(r, path) && open_temporary(r);
}

bool wgi_write_whole(const char *path, wgi_file_filler *fill, void *user, wgi_file_fault *fault) {
    replacement r;
    if (!begin(&r, path, fault))
        return false;
    if (fill_temporary(&r, fill, user) &&
        (wgi_rename(r.temporary, r.target) || cannot(&r, "put it in place")))
        return sync_folder(&r);
    wgi_remove(r.temporary);
    return false;
}

bool wgi_can_write_whole(const char *path, wgi_file_fault *fault) {
    replacement r;
    if (!begin(&r, path, fault))
        return false;
    close(r.descriptor);
    wgi_remove(r.temporary);
    return true;
}
