/* Temporary memory for one long job, such as a compilation, together with its first error. */
#ifndef CORE_BASE_WORKSPACE_H
#define CORE_BASE_WORKSPACE_H

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/table.h"

typedef struct wgi_workspace {
    wgi_arena arena;
    wgi_error *error;
} wgi_workspace;

static inline bool wgi_workspace_ok(const wgi_workspace *work) { return !work->error->status; }

/* Keeps the first error. */
void wgi_workspace_fail(wgi_workspace *work, wgt_status status, const char *format, ...)
    WGT_PRINTF_(3, 4);

/* Zeroed memory that lasts until the arena is freed. NULL after any error. */
void *wgi_workspace_take(wgi_workspace *work, size_t size);
void *wgi_workspace_take_uncleared(wgi_workspace *work, size_t size);

/* As wgi_table_put, but running out of memory also fails the workspace. */
wgi_entry *wgi_workspace_put(wgi_workspace *work, wgi_table *table, uint64_t key);

#endif
