/* Stands in for c_compiler.c on a system that cannot start a program and load what it makes. */
#include "core/base/c_compiler.h"

void *wgi_compile_and_load(const wgi_c_job *job, wgi_error *error) {
    (void)job;
    wgi_error_set(error, WGT_ERROR_UNSUPPORTED,
                  "this system has no native plans; run the plan as it is, or export it");
    return NULL;
}

void *wgi_find_symbol(void *library, const char *name) { return (void)library, (void)name, NULL; }
void wgi_unload(void *library) { (void)library; }
