/* Runs the compiler on files in a new folder that only this user can enter. */
#include "core/base/c_compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): not every unistd.h has it */

enum { LONGEST_FOLDER = 1024, SOURCE = 0, LIBRARY, LOG, FILES };

typedef struct folder {
    char path[LONGEST_FOLDER], files[FILES][LONGEST_FOLDER + 16];
} folder;

static wgt_status make_folder(folder *temporary, wgi_error *error) {
    static const char *const names[FILES] = {"plan.c", "plan.so", "log"};
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent == '/' ? parent : "/tmp";
    errno = ENAMETOOLONG;
    if (snprintf(temporary->path, sizeof temporary->path, "%s/wengert-XXXXXX", parent) >=
            LONGEST_FOLDER ||
        !mkdtemp(temporary->path))
        return wgi_error_set(error, WGT_ERROR_IO, "cannot make a folder in %.200s: %s", parent,
                             strerror(errno));
    for (size_t i = 0; i < FILES; i++)
        (void)snprintf(temporary->files[i], sizeof temporary->files[i], "%s/%s", temporary->path,
                       names[i]);
    return WGT_OK;
}

static wgt_status write_source(const wgi_c_job *job, const char *path, wgi_error *error) {
    FILE *stream = fopen(path, "we");
    if (stream) {
        job->write_source(job->user, stream);
        const bool has_failed = ferror(stream);
        if (fclose(stream) == 0 && !has_failed)
            return error->status;
    }
    return wgi_error_set(error, WGT_ERROR_IO, "cannot write %.300s: %s", path, strerror(errno));
}

/* Returns 0 or an errno. The compiler's output goes to the log: the library prints nothing. */
static int start_compiler(const wgi_c_job *job, const folder *temporary, pid_t *process) {
    const char *words[24] = {job->compiler, "-shared",
                             "-fPIC",       temporary->files[SOURCE],
                             "-o",          temporary->files[LIBRARY],
                             "-lm"};
    for (size_t i = 0; job->flags[i]; i++)
        words[7 + i] = job->flags[i];
    posix_spawn_file_actions_t streams;
    int fault = posix_spawn_file_actions_init(&streams);
    if (fault)
        return fault;
    fault = posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, temporary->files[LOG],
                                             O_WRONLY | O_CREAT, 0600);
    fault =
        fault ? fault : posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
    fault =
        fault ? fault
              : posix_spawnp(process, job->compiler, &streams, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&streams);
    return fault;
}

static wgt_status report_log(const wgi_c_job *job, const folder *temporary, wgi_error *error) {
    char said[256] = "";
    FILE *log = fopen(temporary->files[LOG], "re");
    if (log) {
        said[fread(said, 1, sizeof said - 1, log)] = '\0';
        (void)fclose(log);
    }
    return wgi_error_set(error, WGT_ERROR_UNSUPPORTED, "the C compiler \"%.100s\" has failed%s%s",
                         job->compiler, *said ? ": " : "", said);
}

/* If the host ignores SIGCHLD or reaps children itself, the exit status is lost. Success then means
 * that the library exists. */
static wgt_status run_compiler(const wgi_c_job *job, const folder *temporary, wgi_error *error) {
    pid_t process = 0;
    const int fault = start_compiler(job, temporary, &process);
    if (fault)
        return wgi_error_set(
            error, WGT_ERROR_UNSUPPORTED,
            "cannot run the C compiler \"%.100s\": %s; install it, or name another", job->compiler,
            strerror(fault));
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    return status || access(temporary->files[LIBRARY], F_OK) ? report_log(job, temporary, error)
                                                             : WGT_OK;
}

void *wgi_compile_and_load(const wgi_c_job *job, wgi_error *error) {
    folder temporary;
    void *library = NULL;
    if (make_folder(&temporary, error))
        return NULL;
    if (!write_source(job, temporary.files[SOURCE], error) &&
        !run_compiler(job, &temporary, error)) {
        library = dlopen(temporary.files[LIBRARY], RTLD_NOW | RTLD_LOCAL);
        if (!library)
            wgi_error_set(
                error, WGT_ERROR_UNSUPPORTED,
                "cannot load the code; TMPDIR must name a folder that programs may run from: %s",
                dlerror());
    }
    for (size_t i = 0; i < FILES; i++)
        unlink(temporary.files[i]);
    rmdir(temporary.path);
    return library;
}

void *wgi_find_symbol(void *library, const char *name) { return dlsym(library, name); }
void wgi_unload(void *library) { dlclose(library); }
