/* Has the system's C compiler make a shared library, and loads that. */
#ifndef CORE_BASE_C_COMPILER_H
#define CORE_BASE_C_COMPILER_H

#include "core/base/error.h"

typedef struct wgi_c_job {
    const char *compiler;     /* a program's name or path; no shell sees it */
    const char *const *flags; /* up to 16, and then NULL */
    void (*write_source)(void *user, FILE *stream);
    void *user;
} wgi_c_job;

/* Returns the library, or NULL with an error. Leaves no file behind. */
void *wgi_compile_and_load(const wgi_c_job *job, wgi_error *error);
void *wgi_find_symbol(void *library, const char *name);
void wgi_unload(void *library);

#endif
