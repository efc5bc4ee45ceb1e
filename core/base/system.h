/* All that differs between operating systems. Any folder may include this header. */
#ifndef CORE_BASE_SYSTEM_H
#define CORE_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- The CPUs, the clock and the process ---- */

/* The CPUs that the process may use: its affinity, within its container's quota. */
size_t wgi_allowed_cpus(void);

/* The bytes in one core's data cache of level 1 or 2, or 0 if the system does not tell. */
size_t wgi_cache_size(int level);

/* Whether an x86 processor has a feature. On macOS not every compiler has __builtin_cpu_supports,
 * so there the system is asked, by its own name for the feature. Elsewhere __builtin_cpu_init comes
 * first, since the caller may be a static constructor that runs before the compiler's own. */
#ifdef __APPLE__
bool wgi_system_has(const char *feature);
#define WGI_X86_HAS(name, name_on_macos) wgi_system_has("hw.optional." name_on_macos)
#define WGI_X86_IS_INTEL true
#else
#define WGI_X86_HAS(name, name_on_macos) (__builtin_cpu_init(), __builtin_cpu_supports(name))
#define WGI_X86_IS_INTEL (__builtin_cpu_init(), __builtin_cpu_is("intel"))
#endif

/* On a clock that never goes back. */
double wgi_seconds(void);

long wgi_process_id(void);

/* ---- The math library ---- */

/* lgamma, but without a write to the global `signgam` if the system has lgamma_r. */
double wgi_log_gamma(double x);

/* MinGW's own versions of these lose up to all their digits, as for the sine of 29 pi. */
#ifdef __MINGW32__
double sin(double x) __asm__("wgi_sin"), cos(double x) __asm__("wgi_cos");
double tan(double x) __asm__("wgi_tan"), acos(double x) __asm__("wgi_acos");
double acosh(double x) __asm__("wgi_acosh"), pow(double x, double y) __asm__("wgi_pow");
#endif

/* ---- Memory ---- */

#define WGI_HUGE_PAGE ((size_t)2 << 20)

/* As malloc, but aligned to WGI_HUGE_PAGE on a system that has huge pages. */
void *wgi_malloc_large(size_t size);

/* Asks for huge pages for a range whose ends are aligned to WGI_HUGE_PAGE. */
void wgi_use_huge_pages(void *memory, size_t size);

/* ---- Threads ---- */

#ifndef WGI_NO_THREADS
#include <pthread.h>

/* Starts a thread that takes no signal but those of its own faults, and may run on any CPU of the
 * process. */
bool wgi_start_thread(pthread_t *thread, void *(*function)(void *), void *argument);
#endif

/* ---- Files ----
 * These are the calls of POSIX that their names suggest, and set errno when they fail. Files are
 * binary, and no child process inherits them. */

enum { WGI_PATH_SIZE = 4096 };

/* The length of the part of a path that names its folder: 5 for "runs/model". */
size_t wgi_folder_length(const char *path);
bool wgi_is_absolute(const char *path);

typedef struct wgi_file_status {
    bool is_regular;
    uint64_t size;
    unsigned mode, owner, group;
} wgi_file_status;
bool wgi_status_of_path(const char *path, wgi_file_status *status);
bool wgi_status_of_file(int file, wgi_file_status *status);

/* It does not wait for the writer of a pipe. */
int wgi_open_to_read(const char *path);

/* Fails with EEXIST if the name is taken. */
int wgi_create(const char *path, unsigned mode);

ptrdiff_t wgi_read_at(int file, void *out, size_t size, uint64_t offset);
ptrdiff_t wgi_write_some(int file, const void *bytes, size_t size);
bool wgi_may_write(const char *path);

/* False if it is no symbolic link. `link` is "" if the system cannot tell where it leads, as on
 * Windows when there is no file there. */
bool wgi_read_link(const char *path, char link[WGI_PATH_SIZE]);

/* Gives a new file the owner and the permissions of the one at `path`, as far as it can. */
void wgi_copy_permissions(const char *path, const wgi_file_status *status, int file);

/* These return when the data, or the folder's names, are on the disk. */
bool wgi_sync_file(int file);
bool wgi_sync_folder(const char *path);

/* Replaces `to` in one step, if it exists. */
bool wgi_rename(const char *from, const char *to);
void wgi_remove(const char *path);

#endif
