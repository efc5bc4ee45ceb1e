#include "tools/command/support/outputs.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/writing.h"

enum { LONGEST_START = 65536 }; /* a report's heading comes after its style */

/* A file is of a kind if its first `size` bytes match the shell pattern. */
static const struct kind {
    const char *complaint;
    size_t size;
    const char *pattern;
} kinds[] = {
    [MODEL_OUTPUT] = {"already exists; to go on with its run, use --resume. Otherwise", 0, NULL},
    [REPORT_OUTPUT] = {"exists, and is not a report that wengert wrote;", LONGEST_START,
                       "<!DOCTYPE html>\n*</h1>\n<p>A * samples to train, * to validate and *"},
    [DOT_OUTPUT] = {"exists, and is not a graph that wengert wrote;", 128,
                    "digraph tape {\n  rankdir=[LT][RB];\n  node \\[shape=box, style=rounded*"},
    [PAGE_OUTPUT] = {"exists, and is not a page of wengert's viewer;", 128,
                     "<!DOCTYPE html>\n<html lang=\"en\" class=\"wengert-viewer\">*"},
    [C_OUTPUT] = {"exists, and is not C that wengert exported;", 80,
                  "/\\* *: a plan, exported by wengert *"},
    [WEIGHTS_OUTPUT] = {"exists, and is not the weights of an export;", 8, "wengert\n"},
    [DUMP_OUTPUT] = {"already exists;", 0, NULL},
};

flag force_flag(bool *force) {
    return (flag){"force",     NULL,  NULL,
                  read_switch, force, "replace output files, whatever they hold"};
}

static bool is_of_kind(const char *file, const struct kind *kind) {
    FILE *stream = kind->pattern ? fopen(file, "rb") : NULL;
    if (!stream)
        return false;
    char start[LONGEST_START + 1];
    start[fread(start, 1, kind->size, stream)] = '\0';
    fclose(stream);
    return fnmatch(kind->pattern, start, 0) == 0;
}

bool check_output(const char *file, output_kind kind, bool force) {
    struct stat status;
    if (!check_writable(file))
        return false;
    if (is_stream(file)) /* a stream is appended to, but each save must replace the last */
        return kind != MODEL_OUTPUT ||
               fail("%s is a device or a stream; give --save a file, or leave it out", file);
    return force || stat(file, &status) != 0 || status.st_size == 0 ||
           is_of_kind(file, &kinds[kind]) ||
           fail("%s %s choose another name, or give --force to replace it", file,
                kinds[kind].complaint);
}

/* The lock is a separate file, since each save replaces the output with a new file. Its name has a
 * hash of the output's name, which may be too long to take a suffix. */
static path lock_path(const char *file) {
    path target, lock;
    const char *resolved = realpath(file, target.text) ? target.text : file;
    const char *name = base_name(resolved);
    snprintf(lock.text, sizeof lock.text, "%.*s.wengert-%016" PRIx64 ".lock",
             (int)(name - resolved), resolved, hash_bytes(0, name, strlen(name)));
    return lock;
}

bool lock_output(output_lock *lock, const char *file) {
    struct stat status;
    if (is_stream(file)) /* it can be shared */
        return true;
    lock->file = lock_path(file);
    for (;;) {
        FILE *stream = fopen(lock->file.text, "a");
        if (!stream)
            return fail("cannot write %s, the lock of %s: %s", lock->file.text, file,
                        strerror(errno));
        /* Any other error is from a file system without locks, on which a run must still work. */
        if (flock(fileno(stream), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            fclose(stream);
            return fail("%s belongs to another run, which is still going; choose another name, or "
                        "stop that run",
                        file);
        }
        /* The last holder may have removed the lock's file since it was opened here. */
        if (fstat(fileno(stream), &status) != 0 || status.st_nlink > 0) {
            lock->stream = stream;
            return true;
        }
        fclose(stream);
    }
}

void unlock_output(output_lock *lock) {
    if (!lock->stream)
        return;
    remove(lock->file.text);
    fclose(lock->stream);
}
