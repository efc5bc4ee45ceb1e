/* wgt_plan_make_native: replaces steps of a plan with compiled C. Nothing else refers to this file,
 * so a program that does not call it needs no dynamic loader. */
#include "core/backends/c/printer.h"
#include "core/base/c_compiler.h"
#include "core/base/options.h"

#include <string.h>

typedef struct replacement {
    wgi_native_step *code;
    void *const *addresses;
    wgi_prepared_step original;
} replacement;

typedef struct wgi_native {
    void *library;
    replacement steps[];
} wgi_native;

/* Native code has no messages. A step that fails has changed none of its inputs, so the library's
 * own runs it again, and says why. */
static wgt_status run_native(const void *work) {
    const replacement *step = work;
    return step->code(step->addresses) ? step->original.run(step->original.work) : WGT_OK;
}

static void free_native(wgt_plan *plan) {
    wgi_unload(plan->native->library);
    wgi_release(&plan->allocator, plan->native);
}

typedef struct request {
    wgi_printer printer;
    const wgi_chosen_step *chosen;
} request;

static void write_source(void *user, FILE *stream) {
    request *job = user;
    job->printer.stream = stream;
    wgi_print_native_steps(&job->printer, job->chosen);
}

/* The instruction set is that of the plan's kernels. */
static void *compile(request *job, const char *compiler) {
    const char *flags[16] = {
        "-std=c99", "-O3", "-w", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"};
    const char **more = flags + 6, *set = job->printer.plan->cpu.set;
    if (strncmp(set, "avx", 3) == 0)
        *more++ = "-mavx2", *more++ = "-mfma";
    if (strcmp(set, "avx512") == 0) {
        *more++ = "-mavx512f", *more++ = "-mavx512dq", *more++ = "-mavx512bw",
        *more++ = "-mavx512vl";
        *more = "-mprefer-vector-width=512";
    }
    return wgi_compile_and_load(&(wgi_c_job){compiler ? compiler : "cc", flags, write_source, job},
                                job->printer.work.error);
}

static void replace_steps(const request *job, wgi_native *native, wgi_native_step *const *code) {
    replacement *next = native->steps;
    for (const wgi_chosen_step *each = job->chosen; each; each = each->next, next++) {
        wgi_prepared_step *step = &each->frame->plan->steps[each->step];
        *next = (replacement){*code++, each->frame->plan->addresses, *step};
        step->run = run_native, step->work = next, step->is_native = true;
    }
}

static void make_native(request *job, const char *compiler) {
    wgt_plan *plan = job->printer.plan;
    size_t size = sizeof(wgi_native);
    job->chosen = wgi_choose_native_steps(&job->printer);
    for (const wgi_chosen_step *each = job->chosen; each; each = each->next)
        size += sizeof(replacement);
    void *library = wgi_printer_ok(&job->printer) ? compile(job, compiler) : NULL;
    if (!library)
        return;
    wgi_native_step *const *code = (wgi_native_step *const *)wgi_find_symbol(library, "steps");
    wgi_native *native = code ? wgi_allocate(&plan->allocator, size) : NULL;
    if (!native) {
        wgi_workspace_fail(&job->printer.work, code ? WGT_ERROR_MEMORY : WGT_ERROR_UNSUPPORTED,
                           code ? "out of memory"
                                : "the compiler has made a library without the steps");
        wgi_unload(library);
        return;
    }
    native->library = library;
    replace_steps(job, native, code);
    plan->native = native, plan->free_native = free_native;
}

wgt_status wgt_plan_make_native(wgt_plan *plan, const wgt_native_options *options) {
    if (!plan)
        return WGT_ERROR_ARGUMENT;
    wgi_error error = {0};
    wgt_native_options known;
    request job = {
        .printer = {plan, .capitals = {"PLAN"}, .work = {{.allocator = &plan->allocator}, &error}}};
    if (!wgi_read_sized(&known, sizeof known, options, &error) && !plan->native)
        make_native(&job, known.compiler);
    wgi_arena_free(&job.printer.work.arena);
    return error.status
               ? wgi_error_set(&plan->error, error.status, "plan_make_native: %s", error.text)
               : WGT_OK;
}
