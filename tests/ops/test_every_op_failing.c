/* Every op of the table on failed, stale, foreign and ill-typed operands. */
#include "tests/support/op_cases.h"

/* The row's first case, with its operands. Returns how many of them the op reads. */
static size_t first_case(wgt_tape *tape, size_t row, op_case *c, wgt_var *x) {
    *c = op_case_at(op_cases_before(row), WGT_FLOAT64, 3);
    wgt_tape_reset(tape);
    op_case_leaves(tape, c, x);
    return c->operands - (strcmp(c->row.name, "gather") == 0);
}

static void assert_failed_value(wgt_var y) { assert_int_equal(wgt_node_index(y), SIZE_MAX); }

static void every_op_does_nothing_on_a_failed_tape(void **state) {
    for (size_t row = 0; row < op_row_count(); row++) {
        op_case c;
        wgt_var x[MAX_OPERANDS];
        first_case(*state, row, &c, x);
        const size_t nodes = wgt_node_count(*state);
        wgt_fail(*state, WGT_ERROR_IO, "the first error");
        assert_true(isnan(wgt_item(op_case_apply(&c, x))));
        assert_int_equal(wgt_node_count(*state), nodes);
        assert_fails(*state, WGT_ERROR_IO, "the first error");
    }
}

static void every_op_takes_values_of_no_tape(void **state) {
    (void)state;
    const wgt_var none = wgt_scalar(NULL, 1);
    for (size_t row = 0; row < op_row_count(); row++) {
        const op_case c = op_case_at(op_cases_before(row), WGT_FLOAT64, 3);
        assert_true(isnan(wgt_item(op_case_apply(&c, (wgt_var[]){none, none, none}))));
    }
}

static void every_op_refuses_a_dropped_operand_by_name(void **state) {
    for (size_t row = 0; row < op_row_count(); row++)
        for (size_t k = 0; k < MAX_OPERANDS; k++) {
            op_case c;
            wgt_var x[MAX_OPERANDS];
            if (k >= first_case(*state, row, &c, x))
                continue;
            wgt_position mark = wgt_mark(*state);
            wgt_var live = x[k];
            x[k] = wgt_copy(live);
            wgt_rewind(*state, mark);
            wgt_copy(live); /* takes the dropped node's place */
            assert_failed_value(op_case_apply(&c, x));
            assert_fails(*state, WGT_ERROR_STALE, is_equation(&c) ? "" : c.row.name);
        }
}

/* Operand k is data in a store, and is overwritten between two sweeps to operand `by`. */
static void sweep_past_a_write(op_case *c, wgt_var *x, size_t k, size_t by) {
    wgt_tape *tape = x[0].tape;
    wgt_store *store = wgt_store_new(NULL);
    wgt_store_add(store, "data", x[k], WGT_DATA);
    x[k] = wgt_param(tape, store, "data");
    wgt_var y = op_case_apply(c, x), before, after;
    y = wgt_sum(wgt_sin(is_float(y) ? y : wgt_cast(y, WGT_FLOAT64)), WGT_ALL_AXES);
    wgt_gradients(y, &x[by], 1, &before);
    assert_ok(tape);
    wgt_store_set(store, "data", wgt_full(tape, wgt_type_of(x[k]), wgt_shape_of(x[k]), 0));
    if (wgt_gradients(y, &x[by], 1, &after) == WGT_OK)
        assert_same_bits(after, before);
    else
        assert_fails(tape, WGT_ERROR_STALE, "\"data\" was overwritten");
    wgt_store_free(store);
}

static void no_rule_reads_overwritten_data(void **state) {
    for (size_t row = 0; row < op_row_count(); row++)
        for (size_t pair = 0; pair < (size_t)MAX_OPERANDS * MAX_OPERANDS; pair++) {
            const size_t k = pair / MAX_OPERANDS, by = pair % MAX_OPERANDS;
            op_case c;
            wgt_var x[MAX_OPERANDS];
            const size_t count = first_case(*state, row, &c, x);
            if (k != by && k < count && by < count && is_float(x[by]))
                sweep_past_a_write(&c, x, k, by);
        }
}

static void every_op_refuses_an_operand_of_another_tape(void **state) {
    wgt_tape *other = wgt_tape_new(NULL);
    for (size_t row = 0; row < op_row_count(); row++)
        for (size_t k = 0; k < MAX_OPERANDS; k++) {
            op_case c;
            wgt_var x[MAX_OPERANDS], foreign[MAX_OPERANDS];
            size_t count = first_case(*state, row, &c, x);
            if (count < 2 || k >= count || is_equation(&c))
                continue;
            first_case(other, row, &c, foreign);
            x[k] = foreign[k];
            assert_failed_value(op_case_apply(&c, x));
            assert_fails(*state, WGT_ERROR_ARGUMENT, "different tapes");
            assert_fails(other, WGT_ERROR_ARGUMENT, c.row.name);
        }
    wgt_tape_free(other);
}

/* The gradient of sum(x^2) / 2 is x. */
static void every_op_takes_a_swept_gradient(void **state) {
    for (size_t row = 0; row < op_row_count(); row++) {
        op_case c;
        wgt_var x[MAX_OPERANDS], swept[MAX_OPERANDS];
        first_case(*state, row, &c, x);
        wgt_var total = wgt_constant(*state, 0);
        for (size_t k = 0; k < c.operands; k++)
            if (is_float(x[k]))
                total = wgt_add(total, wgt_sum(wgt_square(x[k]), WGT_ALL_AXES));
        wgt_backward_from(total, wgt_constant(*state, 0.5));
        for (size_t k = 0; k < c.operands; k++)
            swept[k] = is_float(x[k]) ? wgt_grad(x[k]) : x[k];
        assert_alike(op_case_apply(&c, swept), op_case_apply(&c, x), 1e-15);
    }
}

static void every_op_takes_or_refuses_each_type_by_name(void **state) {
    size_t refusals = 0;
    for (size_t row = 0; row < op_row_count(); row++)
        for (unsigned types = 0; types < 4 * 4 * 4; types++) {
            op_case c;
            wgt_var x[MAX_OPERANDS];
            first_case(*state, row, &c, x);
            if (types >> 2 * c.operands || !strcmp(c.row.name, "custom") || is_checkpoint(&c) ||
                is_equation(&c))
                break;
            for (size_t k = 0; k < c.operands; k++)
                x[k] = wgt_cast(wgt_abs(x[k]), (wgt_type)(types >> 2 * k & 3));
            wgt_var y = op_case_apply(&c, x);
            wgt_status status = wgt_tape_status(*state);
            refusals += status == WGT_ERROR_TYPE;
            if (status == WGT_OK)
                assert_int_equal(wgt_backward(wgt_sum(wgt_cast(y, WGT_FLOAT64), WGT_ALL_AXES)), 0);
            else
                assert_fails(*state, status, c.row.name);
        }
    assert_true(refusals > op_row_count());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(every_op_does_nothing_on_a_failed_tape),
        cmocka_unit_test(every_op_takes_values_of_no_tape),
        TAPE_TEST(every_op_refuses_a_dropped_operand_by_name),
        TAPE_TEST(no_rule_reads_overwritten_data),
        TAPE_TEST(every_op_refuses_an_operand_of_another_tape),
        TAPE_TEST(every_op_takes_a_swept_gradient),
        TAPE_TEST(every_op_takes_or_refuses_each_type_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
