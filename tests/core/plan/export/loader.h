/* Exports plans, compiles them together, and calls them. */
#ifndef TESTS_CORE_PLAN_EXPORT_LOADER_H
#define TESTS_CORE_PLAN_EXPORT_LOADER_H

#include "tests/core/plan/replay.h"

typedef struct loader {
    char folder[32];
    void *library;
} loader;

/* A test that finds an empty loader in *state. */
#define LOADER_TEST(function) cmocka_unit_test_setup_teardown(function, open_loader, close_loader)
int open_loader(void **state);
int close_loader(void **state);

static inline wgt_plan *compiled(const wgt_var *inputs, size_t input_count, const wgt_var *outputs,
                                 size_t output_count) {
    wgt_plan *plan = wgt_compile(outputs->tape, inputs, input_count, outputs, output_count, NULL);
    assert_ok(outputs->tape);
    return plan;
}

void add_export(loader *all, wgt_plan *plan, const char *name, const wgt_export_options *options);

/* Any warning is a failure. */
bool compile_exports(const loader *all, const char *flags);
void load_exports(loader *all, const char *flags);

void *exported_symbol(const loader *all, const char *name);

/* Calls NAME_run with the inputs and then the outputs. */
int run_export(const loader *all, const char *name, void **arguments);

/* Runs the plan and its export on these leaves, which must give the same status, and outputs that
 * are alike. Returns the status. */
int compare_export(const loader *all, const char *name, wgt_plan *plan, const wgt_var *leaves);

/* The elements differ by no more than rounding does in a few dozen ops. */
void assert_near(const void *got, const wgi_tensor *want, const char *label);

#endif
