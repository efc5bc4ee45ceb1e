/* Functions that call themselves without end are refused before the stack runs out. */
#include "tests/support/support.h"

typedef enum construct { SCAN, VMAP, ROOT, SOLVER, CHECKPOINT, IN_TURN } construct;

typedef struct nest {
    construct by;
    int levels; /* that are still to come */
} nest;

/* NOLINTBEGIN(misc-no-recursion) */
static wgt_var nested(nest rest, wgt_var x);

FUNCTION(as_function, nested(*(nest *)user, *x))

static void as_body(void *user, wgt_scan_step *step) {
    *step->state = nested(*(nest *)user, *step->state);
}

static void as_sample(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    (void)tape, *ys = nested(*(nest *)user, *xs);
}

static wgt_var nested(nest rest, wgt_var x) {
    if (!rest.levels--)
        return wgt_sin(x);
    const construct by = rest.by == IN_TURN ? (construct)(rest.levels % IN_TURN) : rest.by;
    if (by == SCAN)
        return wgt_scan(x.tape, as_body, &rest, 1, &x, 1, NULL), x;
    if (by == VMAP)
        return wgt_vmap(as_sample, &rest, (wgt_var[]){wgt_stack(&x, 1, 0)}, 1, &x, 1), x;
    return by == ROOT     ? wgt_root(as_function, &rest, x, NULL)
           : by == SOLVER ? wgt_conjugate_gradients(as_function, &rest, x, NULL)
                          : wgt_checkpoint(as_function, &rest, &x, 1);
}
/* NOLINTEND(misc-no-recursion) */

static void level_129_is_refused_and_leaves_no_trace(void **state) {
    wgt_tape *tape = *state;
    const wgt_var x = wgt_scalar(tape, 1);
    for (construct by = SCAN; by <= IN_TURN; by++)
        REFUSED(nested((nest){by, 129}, x), MEMORY, "nested more than 128 deep");
    assert_values(nested((nest){SCAN, 128}, x), 1e-15, sin(1));
}

int main(void) {
    const struct CMUnitTest tests[] = {TAPE_TEST(level_129_is_refused_and_leaves_no_trace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
