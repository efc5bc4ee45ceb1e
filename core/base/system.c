/* The one file that asks which system it is on. The first half is for Windows, and the second for
 * POSIX, of which Linux has more and WebAssembly's WASI less. */
#include "core/base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/integers.h"

#ifdef _WIN32

#include <windows.h>

size_t wgi_allowed_cpus(void) {
    DWORD_PTR own = 0, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
    return own ? (size_t)__builtin_popcountll(own) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

size_t wgi_cache_size(int level) { return (void)level, 0; }

double wgi_seconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks), QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

long wgi_process_id(void) { return (long)GetCurrentProcessId(); }

/* MinGW's lgamma overflows for a subnormal x. */
double wgi_log_gamma(double x) { return fabs(x) < 0x1p-60 ? -log(fabs(x)) : lgamma(x); }

/* These pointers lead to the functions of Windows's own C library, which has no acosh. */
extern double (*__imp_sin)(double), (*__imp_cos)(double), (*__imp_tan)(double);
extern double (*__imp_acos)(double), (*__imp_pow)(double, double);
double sin(double x) { return __imp_sin(x); }
double cos(double x) { return __imp_cos(x); }
double tan(double x) { return __imp_tan(x); }
double acos(double x) { return __imp_acos(x); }
double pow(double x, double y) { return __imp_pow(x, y); }
double acosh(double x) {
    const double t = x - 1;
    return x < 1 ? (double)NAN : x > 0x1p30 ? log(x) + M_LN2 : log1p(t + sqrt(t * t + 2 * t));
}

void *wgi_malloc_large(size_t size) { return malloc(size); }
void wgi_use_huge_pages(void *memory, size_t size) { (void)memory, (void)size; }

#ifndef WGI_NO_THREADS
bool wgi_start_thread(pthread_t *thread, void *(*function)(void *), void *argument) {
    return pthread_create(thread, NULL, function, argument) == 0;
}
#endif

/* A colon ends only a drive, as in "C:model". A later one names a hidden stream of a file. */
size_t wgi_folder_length(const char *path) {
    size_t length = strlen(path);
    while (length && !strchr(length == 2 ? "/\\:" : "/\\", path[length - 1]))
        length--;
    return length;
}

bool wgi_is_absolute(const char *path) { return *path && (strchr("/\\", *path) || path[1] == ':'); }

/* A path is UTF-8 or else, as main's arguments are, in the system's code page. One that is too long
 * becomes "", which names no file. */
#define WIDE(path) widened(path, (wchar_t[WGI_PATH_SIZE]){0})
static const wchar_t *widened(const char *path, wchar_t *wide) {
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, WGI_PATH_SIZE) &&
        !MultiByteToWideChar(CP_ACP, 0, path, -1, wide, WGI_PATH_SIZE))
        *wide = 0;
    return wide;
}

/* Opens a file, a folder or a device, through any links, only to ask about it. */
static HANDLE look_at(const char *path) {
    return CreateFileW(WIDE(path), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                       OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static bool succeeded(bool result) {
    const DWORD code = GetLastError();
    if (!result)
        errno = code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND     ? ENOENT
                : code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION ? EACCES
                : code == ERROR_INVALID_NAME || code == ERROR_INVALID_PARAMETER  ? EINVAL
                : code == ERROR_FILENAME_EXCED_RANGE                             ? ENAMETOOLONG
                                                                                 : EIO;
    return result;
}

static void describe(HANDLE file, wgi_file_status *status) {
    BY_HANDLE_FILE_INFORMATION is = {0};
    const bool on_disk =
        GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &is);
    *status =
        (wgi_file_status){on_disk && !(is.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY),
                          (uint64_t)is.nFileSizeHigh << 32 | is.nFileSizeLow,
                          .mode = is.dwFileAttributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0666};
}

bool wgi_status_of_path(const char *path, wgi_file_status *status) {
    HANDLE file = look_at(path);
    if (!succeeded(file != INVALID_HANDLE_VALUE))
        return false;
    describe(file, status);
    return CloseHandle(file);
}

bool wgi_status_of_file(int file, wgi_file_status *status) {
    describe((HANDLE)_get_osfhandle(file), status);
    return true;
}

int wgi_open_to_read(const char *path) {
    return _wopen(WIDE(path), O_RDONLY | O_BINARY | O_NOINHERIT);
}

int wgi_create(const char *path, unsigned mode) {
    return _wopen(WIDE(path), O_WRONLY | O_CREAT | O_EXCL | O_BINARY | O_NOINHERIT, mode & 0600);
}

ptrdiff_t wgi_read_at(int file, void *out, size_t size, uint64_t offset) {
    return _lseeki64(file, (int64_t)offset, SEEK_SET) < 0
               ? -1
               : _read(file, out, (unsigned)wgi_min(size, INT_MAX));
}

ptrdiff_t wgi_write_some(int file, const void *bytes, size_t size) {
    return _write(file, bytes, (unsigned)wgi_min(size, INT_MAX));
}

bool wgi_may_write(const char *path) { return _waccess(WIDE(path), W_OK) == 0; }

bool wgi_read_link(const char *path, char link[WGI_PATH_SIZE]) {
    const DWORD attributes = GetFileAttributesW(WIDE(path));
    if (attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_REPARSE_POINT))
        return false;
    wchar_t target[WGI_PATH_SIZE];
    HANDLE file = look_at(path);
    *link = '\0';
    if (file == INVALID_HANDLE_VALUE)
        return true;
    const DWORD length = GetFinalPathNameByHandleW(file, target, WGI_PATH_SIZE, 0);
    CloseHandle(file);
    if (!length || length >= WGI_PATH_SIZE ||
        !WideCharToMultiByte(CP_UTF8, 0, target, -1, link, WGI_PATH_SIZE, NULL, NULL))
        *link = '\0';
    return strcmp(link, path) != 0; /* a file in the cloud is a reparse point to itself */
}

void wgi_copy_permissions(const char *path, const wgi_file_status *status, int file) {
    uint64_t list[8200]; /* a list has at most 64 kB */
    wchar_t to[WGI_PATH_SIZE];
    const DWORD length =
        GetFinalPathNameByHandleW((HANDLE)_get_osfhandle(file), to, WGI_PATH_SIZE, 0);
    if (length && length < WGI_PATH_SIZE &&
        GetFileSecurityW(WIDE(path), DACL_SECURITY_INFORMATION, list, sizeof list, &(DWORD){0}))
        SetFileSecurityW(to, DACL_SECURITY_INFORMATION, list);
    (void)status;
}

bool wgi_sync_file(int file) { return _commit(file) == 0; }
bool wgi_sync_folder(const char *path) { return (void)path, true; } /* the rename writes through */

/* It fails while either file is open, as a virus scanner has a new one for a moment. So it is tried
 * again for about two seconds. */
bool wgi_rename(const char *from, const char *to) {
    const DWORD flags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
    for (DWORD pause = 1; !succeeded(MoveFileExW(WIDE(from), WIDE(to), flags)); pause *= 2) {
        if (errno != EACCES || pause > 1024)
            return false;
        Sleep(pause);
    }
    return true;
}

void wgi_remove(const char *path) { _wunlink(WIDE(path)); }

#else /* ---- POSIX ---- */

#include <stdio.h>

#ifdef __linux__
#include <sched.h>
#include <sys/mman.h>
#include <sys/xattr.h>

#include "core/base/cgroup.h"

/* Linux has up to 8,192 CPUs, and refuses a set that is too small for its own. One cpu_set_t holds
 * 1,024. */
typedef cpu_set_t cpu_list[8192 / CPU_SETSIZE];

/* An affinity belongs to a thread. This gives the union of the calling thread's and the main
 * thread's, which has the id of the process. `is_pinned`: the caller has only some of those. */
static bool find_cpus(cpu_list all, bool *is_pinned) {
    cpu_list own;
    if (sched_getaffinity(0, sizeof own, own) != 0)
        return false;
    if (sched_getaffinity(getpid(), sizeof own, all) != 0)
        memcpy(all, own, sizeof own);
    CPU_OR_S(sizeof own, all, all, own);
    *is_pinned = !CPU_EQUAL_S(sizeof own, all, own);
    return true;
}
#endif

size_t wgi_allowed_cpus(void) {
    long count = 0;
    size_t quota = SIZE_MAX;
#ifdef __linux__
    cpu_list cpus;
    count = find_cpus(cpus, &(bool){false}) ? CPU_COUNT_S(sizeof cpus, cpus) : 0;
    quota = wgi_cgroup_cpus();
#endif
    count = count ? count : sysconf(_SC_NPROCESSORS_ONLN);
    return wgi_min(count > 0 ? (size_t)count : 1, quota);
}

size_t wgi_cache_size(int level) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    const long size = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
    return size > 0 ? (size_t)size : 0;
#else
    return (void)level, 0;
#endif
}

double wgi_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#ifdef __APPLE__
#include <sys/sysctl.h>

bool wgi_system_has(const char *feature) {
    int has = 0;
    return sysctlbyname(feature, &has, &(size_t){sizeof has}, NULL, 0) == 0 && has;
}

double lgamma_r(double x, int *sign); /* which macOS declares only under _REENTRANT */
#endif
double wgi_log_gamma(double x) { return lgamma_r(x, &(int){0}); }

#ifdef __linux__
void *wgi_malloc_large(size_t size) {
    void *memory = NULL;
    return posix_memalign(&memory, WGI_HUGE_PAGE, size) == 0 ? memory : NULL;
}
void wgi_use_huge_pages(void *memory, size_t size) { madvise(memory, size, MADV_HUGEPAGE); }
#else
void *wgi_malloc_large(size_t size) { return malloc(size); }
void wgi_use_huge_pages(void *memory, size_t size) { (void)memory, (void)size; }
#endif

#ifndef WGI_NO_THREADS
#include <signal.h>

/* The host's handlers should run on the host's threads. But a fault goes to the thread that caused
 * it, and if that blocks it, the process is killed despite its handler. */
bool wgi_start_thread(pthread_t *thread, void *(*function)(void *), void *argument) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool started = pthread_create(thread, NULL, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
#ifdef __linux__
    /* A thread inherits its creator's affinity, and would share a pinned creator's CPU. */
    cpu_list cpus;
    bool is_pinned = false;
    if (started && find_cpus(cpus, &is_pinned) && is_pinned)
        pthread_setaffinity_np(*thread, sizeof cpus, cpus);
#endif
    return started;
}
#endif

size_t wgi_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

bool wgi_is_absolute(const char *path) { return *path == '/'; }

static bool describe(int result, const struct stat *is, wgi_file_status *status) {
    if (result == 0)
        *status = (wgi_file_status){S_ISREG(is->st_mode), (uint64_t)is->st_size,
                                    is->st_mode & 0777U, is->st_uid, is->st_gid};
    return result == 0;
}

bool wgi_status_of_path(const char *path, wgi_file_status *status) {
    struct stat is;
    return describe(stat(path, &is), &is, status);
}

bool wgi_status_of_file(int file, wgi_file_status *status) {
    struct stat is;
    return describe(fstat(file, &is), &is, status);
}

int wgi_open_to_read(const char *path) { return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

int wgi_create(const char *path, unsigned mode) {
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

ptrdiff_t wgi_read_at(int file, void *out, size_t size, uint64_t offset) {
    return pread(file, out, size, (off_t)offset);
}

ptrdiff_t wgi_write_some(int file, const void *bytes, size_t size) {
    return write(file, bytes, size);
}

bool wgi_read_link(const char *path, char link[WGI_PATH_SIZE]) {
    const ssize_t length = readlink(path, link, WGI_PATH_SIZE - 1);
    link[length > 0 ? length : 0] = '\0';
    return length >= 0;
}

#ifdef __wasi__ /* has no processes and no users */

long wgi_process_id(void) { return 1; }
bool wgi_may_write(const char *path) { return (void)path, true; }
void wgi_copy_permissions(const char *path, const wgi_file_status *status, int file) {
    (void)path, (void)status, (void)file;
}

#else

long wgi_process_id(void) { return getpid(); }
bool wgi_may_write(const char *path) { return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0; }

/* Only root may change a file's owner, and others may only choose a group that they are in. If the
 * group cannot be kept, the new group gets no more access than "other" has. Failures are ignored,
 * since some file systems have no owners or modes. */
void wgi_copy_permissions(const char *path, const wgi_file_status *status, int file) {
    const bool keeps_group = fchown(file, status->owner, status->group) == 0 ||
                             fchown(file, (uid_t)-1, status->group) == 0;
#ifdef __linux__
    /* With an access control list, the mode's group bits are the list's mask. The mode without the
     * list could give the group more access than it had. */
    static const char name[] = "system.posix_acl_access";
    char list[4096];
    const ssize_t size = getxattr(path, name, list, sizeof list);
    if (size > 0)
        fsetxattr(file, name, list, (size_t)size, 0);
    else
        fremovexattr(file, name); /* inherited from the folder */
#endif
    const unsigned mode = status->mode, as_others = (mode & ~070U) | (mode & 07) << 3;
    (void)path, fchmod(file, (mode_t)(keeps_group ? mode : as_others));
}

#endif

/* EINVAL is from a file system that cannot sync. On macOS, fsync stops at the disk's own cache. */
bool wgi_sync_file(int file) {
#ifdef F_FULLFSYNC
    const bool synced = fcntl(file, F_FULLFSYNC) == 0;
    if (synced || errno == EIO || errno == ENOSPC) /* fsync might not report these again */
        return synced;
#endif
    return fsync(file) == 0 || errno == EINVAL;
}

/* The system is left to sync a folder that may be written but not read, which cannot be opened, and
 * one for which it answers EBADF or ENOTSUP, since it can sync only files. */
bool wgi_sync_folder(const char *path) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == EACCES;
    const bool synced = wgi_sync_file(folder) || errno == EBADF || errno == ENOTSUP;
    const int fault = errno;
    close(folder);
    errno = fault;
    return synced;
}

bool wgi_rename(const char *from, const char *to) { return rename(from, to) == 0; }
void wgi_remove(const char *path) { unlink(path); }

#endif
