/* The jobs that test_shortage.c runs short of memory. */
#ifndef TESTS_MODELS_SHORTAGE_H
#define TESTS_MODELS_SHORTAGE_H

#include <wengert_models.h>

#include "tests/support/op_cases.h"

typedef struct place {
    wgt_options options;
    wgt_tape *tape;
    wgt_store *store;
    op_case op;
} place;

/* Gives a number that depends on all that it did, and leaves any error on the tape. It changes no
 * parameter before its last request for memory, so that after a failure it can be done again. */
typedef double job(place *p);

typedef struct named_job {
    const char *name;
    job *work;
    bool is_slow; /* so it is not done again after each failure */
} named_job;

/* clang-format off */
#define JOB(function) {#function, .work = (function)}
#define SLOW_JOB(function) {#function, function, .is_slow = true}
/* clang-format on */

/* Each list ends with a name of NULL. */
extern const named_job op_jobs[], model_jobs[];

static inline wgt_var total_of(wgt_var x) {
    return wgt_sum(wgt_square(wgt_cast(x, WGT_FLOAT64)), WGT_ALL_AXES);
}

static inline wgt_var data(const place *p, wgt_shape shape) {
    return seeded_leaf(p->tape, WGT_FLOAT64, shape, 1, -1, 1, WGT_VARIABLE);
}

/* Compiles y, and runs the plan on the inputs' present values. */
double replayed(wgt_var y, const wgt_var *inputs, size_t count);

#endif
