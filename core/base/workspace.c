/* Allocation and error reporting for a workspace. */
#include "core/base/workspace.h"

#include <string.h>

void wgi_workspace_fail(wgi_workspace *work, wgt_status status, const char *format, ...) {
    va_list list;
    va_start(list, format);
    if (wgi_workspace_ok(work))
        wgi_error_vset(work->error, status, format, list);
    va_end(list);
}

static void *out_of_memory(wgi_workspace *work, size_t size) {
    wgi_workspace_fail(work, WGT_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", size);
    return NULL;
}

void *wgi_workspace_take_uncleared(wgi_workspace *work, size_t size) {
    void *memory = wgi_workspace_ok(work) ? wgi_arena_take(&work->arena, size) : NULL;
    return memory ? memory : out_of_memory(work, size);
}

void *wgi_workspace_take(wgi_workspace *work, size_t size) {
    void *memory = wgi_workspace_take_uncleared(work, size);
    return memory ? memset(memory, 0, size) : NULL;
}

wgi_entry *wgi_workspace_put(wgi_workspace *work, wgi_table *table, uint64_t key) {
    wgi_entry *entry = wgi_table_put(table, work->arena.allocator, key);
    return entry ? entry : out_of_memory(work, 2 * table->capacity * sizeof *entry);
}
