/* The context of one load or save: its allocator, and where its error goes. */
#ifndef MODELS_FILES_JOB_H
#define MODELS_FILES_JOB_H

#include <wengert.h>

typedef struct wgi_job {
    wgt_tape *tape; /* carries values to and from the store, and holds the first error */
    wgt_allocator allocator;
    const char *call, *path; /* these start a message; a file in memory has no path */
} wgi_job;

/* Records an error, unless the job already has one, and returns false. */
bool wgi_refuse(const wgi_job *job, wgt_status status, const char *format, ...) WGT_PRINTF_(3, 4);

/* Refuses with "cannot WHAT: " and the text of errno. */
bool wgi_cannot(const wgi_job *job, const char *what);

/* The end of a path, short enough to leave room in a message for the cause. */
typedef struct wgi_short_path {
    char text[164];
} wgi_short_path;
wgi_short_path wgi_shorten(const char *path);

static inline bool wgi_job_ok(const wgi_job *job) { return wgt_tape_status(job->tape) == WGT_OK; }

/* Memory from the job's allocator. A zeroed struct is empty. */
typedef struct wgi_memory {
    void *data;
    size_t size;
} wgi_memory;

/* No block is as large as this. Sizes that a file controls stop here, so their sums cannot wrap. */
#define WGI_TOO_MANY_BYTES ((size_t)PTRDIFF_MAX)

static inline size_t wgi_capped_product(size_t count, size_t size) {
    return count < WGI_TOO_MANY_BYTES / size ? count * size : WGI_TOO_MANY_BYTES;
}

/* Makes it at least `size` bytes long, keeping what it holds. It grows by doubling. */
bool wgi_reserve(const wgi_job *job, wgi_memory *memory, size_t size);
void wgi_give_back(const wgi_job *job, wgi_memory *memory);

#endif
