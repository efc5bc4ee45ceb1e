/* Walks the table of ops: values, derivatives of orders 1 to 3, kernel sets and the scalar path. */
#include "tests/support/op_cases.h"

enum { HIGHEST_ORDER = 3 };

static op_case begin_case(wgt_tape *tape, size_t index, wgt_type type, int64_t width) {
    op_case c = op_case_at(index, type, width);
    name_case("%s", c.label);
    wgt_tape_reset(tape);
    return c;
}

static double rounding_of(wgt_type type) { return type == WGT_FLOAT32 ? 0x1p-23 : 0x1p-52; }

static wgt_var record_order(wgt_tape *tape, op_case *c, int order) {
    wgt_var leaves[MAX_OPERANDS];
    op_case_leaves(tape, c, leaves);
    return derivative_record(&(derivative){op_case_record, c, c->operands, order}, tape, leaves);
}

static void check_value(wgt_tape *tape, size_t index, wgt_type type, int64_t width) {
    op_case c = begin_case(tape, index, type, width);
    wgt_var leaves[MAX_OPERANDS];
    op_case_leaves(tape, &c, leaves);
    wgt_var y = op_case_record(&c, tape, leaves);
    assert_ok(tape);
    assert_int_equal(
        wgt_type_of(y),
        !strncmp(c.row.name, "arg", 3) || !strcmp(c.row.name, "categorical") ? WGT_INDEX : type);
    if (c.row.elementwise || c.row.expect)
        assert_alike(y, op_case_expected(&c, leaves), (8 + width) * rounding_of(type));
}

static void values_match_the_references(void **state) {
    for (size_t i = 0; i < op_case_count(); i++)
        for (int64_t width = 3; width < 40; width += 34) {
            check_value(*state, i, WGT_FLOAT64, width);
            check_value(*state, i, WGT_FLOAT32, width);
        }
    cases_passed();
}

/* A mean over nothing is NaN, and a logsumexp -inf. */
static bool has_slopes(wgt_var y) {
    return wgt_takes_gradient(y) && isfinite(wgt_item(wgt_sum(y, WGT_ALL_AXES)));
}

static void derivatives_match_finite_differences(void **state) {
    wgt_tape *tape = *state;
    for (size_t i = 0; i < op_case_count(); i++)
        for (int order = 1; order <= HIGHEST_ORDER; order++) {
            op_case c = begin_case(tape, i, WGT_FLOAT64, 3);
            wgt_var leaves[MAX_OPERANDS];
            op_case_leaves(tape, &c, leaves);
            derivative below = {op_case_record, &c, c.operands, order - 1};
            if (c.row.defies_differences || !has_slopes(op_case_record(&c, tape, leaves)))
                continue;
            wgt_check_gradients(derivative_record, &below, leaves, c.operands, 1e-6);
            assert_ok(tape);
        }
    cases_passed();
}

/* Compares the two sweeps by every leaf, and returns the result whose gradients they leave. */
static wgt_var sweep_both_ways(wgt_tape *tape, op_case *c, int order, wgt_var *leaves) {
    op_case_leaves(tape, c, leaves);
    wgt_var y =
        derivative_record(&(derivative){op_case_record, c, c->operands, order}, tape, leaves);
    if (!is_float(y))
        return y;
    wgt_var upstream = seeded_leaf(tape, wgt_type_of(y), wgt_shape_of(y), 9, -1, 1, WGT_DATA);
    wgt_backward_from(y, upstream);
    for (size_t k = 0; k < c->operands; k++) {
        wgt_var recorded;
        if (!is_float(leaves[k]))
            continue;
        wgt_vjp(y, upstream, &leaves[k], 1, &recorded);
        assert_alike(wgt_grad(leaves[k]), recorded, 256 * rounding_of(c->setting.type));
        assert_int_equal(wgt_type_of(recorded), c->setting.type);
        assert_int_equal(wgt_type_of(wgt_grad(leaves[k])), c->setting.type);
        assert_int_equal(wgt_size(recorded), wgt_size(leaves[k]));
    }
    return y;
}

static void recorded_gradients_match_the_sweep(void **state) {
    wgt_var leaves[MAX_OPERANDS];
    for (size_t i = 0; i < op_case_count(); i++)
        for (int order = 0; order < HIGHEST_ORDER; order++) {
            op_case c = begin_case(*state, i, order == 1 ? WGT_FLOAT32 : WGT_FLOAT64, 3);
            sweep_both_ways(*state, &c, order, leaves);
        }
    cases_passed();
}

static void float32_follows_float64(void **state) {
    for (size_t i = 0; i < op_case_count(); i++)
        for (int order = 0; order <= HIGHEST_ORDER; order++) {
            op_case single = begin_case(*state, i, WGT_FLOAT32, 3);
            op_case wide = op_case_at(i, WGT_FLOAT64, 3);
            assert_alike(record_order(*state, &single, order), record_order(*state, &wide, order),
                         (8 << 2 * order) * rounding_of(WGT_FLOAT32));
        }
    cases_passed();
}

/* Runs a case on two tapes, and compares its value and gradients. */
static void compare_tapes(wgt_tape *tape, wgt_tape *model, op_case *c, double tolerance) {
    wgt_var leaves[MAX_OPERANDS], model_leaves[MAX_OPERANDS];
    wgt_tape_reset(model);
    wgt_var y = sweep_both_ways(tape, c, 0, leaves);
    assert_alike(y, sweep_both_ways(model, c, 0, model_leaves), tolerance);
    for (size_t k = 0; is_float(y) && k < c->operands; k++)
        if (is_float(leaves[k]))
            assert_alike(wgt_grad(leaves[k]), wgt_grad(model_leaves[k]), tolerance);
}

static void kernel_sets_agree_with_the_plain_one(void **state) {
    (void)state;
    static const int64_t widths[] = {4, 7, 15, 16, 17, 33, 67};
    wgt_tape *plain = tape_on("plain", 1);
    for (size_t set = 1; set < COUNT(kernel_sets); set++) {
        wgt_tape *tape = tape_on(kernel_sets[set], 1);
        for (size_t i = 0; tape && i < op_case_count(); i++)
            for (size_t w = 0; w < COUNT(widths); w++) {
                wgt_type type = (i / LAYOUT_COUNT + i + w) % 2 ? WGT_FLOAT32 : WGT_FLOAT64;
                op_case c = begin_case(tape, i, type, widths[w]);
                compare_tapes(tape, plain, &c, (16 + 2 * widths[w]) * rounding_of(type));
            }
        wgt_tape_free(tape);
    }
    wgt_tape_free(plain);
    cases_passed();
}

/* Element i of the op's derivative of some order, from operands of the given shape. */
static double derivative_at(wgt_tape *tape, const reference *op, wgt_shape shape, const double *at,
                            const size_t *by, int order) {
    wgt_var x[MAX_OPERANDS];
    for (size_t k = 0; k < op->operands; k++)
        x[k] = wgt_tensor(tape, WGT_FLOAT64, shape, (double[]){at[k], at[k]}, WGT_VARIABLE);
    wgt_var y = op->record(x);
    for (int i = 0; i < order; i++) {
        wgt_var next;
        wgt_vjp(y, wgt_full(tape, WGT_FLOAT64, shape, 1), &x[by[i]], 1, &next);
        y = next;
    }
    return wgt_item(wgt_at(y, 0));
}

static void the_scalar_path_agrees_with_the_tensor_path(void **state) {
    wgt_tape *tape = *state;
    for (const reference *op = references; op < references + reference_count; op++)
        for (uint64_t trial = 0; trial < 100; trial++) {
            name_case("%s", op->name);
            wgt_tape_reset(tape);
            double at[MAX_OPERANDS];
            size_t by[HIGHEST_ORDER];
            /* A coarse grid, so that ties and kinks come up. */
            for (size_t k = 0; k < MAX_OPERANDS; k++)
                at[k] = op->low + (op->high - op->low) * (wgt_random_bits(1, k, trial) % 9) / 8;
            for (size_t i = 0; i < HIGHEST_ORDER; i++)
                by[i] = wgt_random_bits(2, i, trial) % op->operands;
            for (int order = 0; order <= HIGHEST_ORDER; order++) {
                double scalar = derivative_at(tape, op, WGT_SCALAR_SHAPE, at, by, order);
                double tensor = derivative_at(tape, op, WGT_SHAPE(2), at, by, order);
                assert_true(isfinite(scalar));
                assert_alike(wgt_constant(tape, scalar), wgt_constant(tape, tensor), 1e-14);
            }
        }
    cases_passed();
}

static bool grows_linearly(size_t index) {
    op_case c = op_case_at(index, WGT_FLOAT32, 9);
    int most = 0;
    for (size_t k = 0; k < c.operands; k++) {
        int count = 0;
        for (int axis = 0; axis < c.setting.x[k].shape.rank; axis++)
            count += c.setting.x[k].shape.size[axis] == 9;
        most = count > most ? count : most;
    }
    return most == 1 && !(strcmp(c.row.name, "matmul") == 0 && c.setting.x[0].shape.size[0] == 9);
}

static void threads_do_not_change_a_bit(void **state) {
    (void)state;
    size_t compared = 0;
    wgt_tape *one = tape_on(NULL, 1), *three = tape_on(NULL, 3);
    for (size_t i = 0; i < op_case_count(); i++) {
        if (wgt_random_bits(3, 0, i) % 16 || !grows_linearly(i))
            continue;
        op_case c = begin_case(three, i, WGT_FLOAT32, 70001);
        wgt_tape_reset(one);
        assert_same_bits(record_order(three, &c, 1), record_order(one, &c, 1));
        compared++;
    }
    assert_true(compared > 20);
    wgt_tape_free(one), wgt_tape_free(three);
    cases_passed();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(values_match_the_references),
        TAPE_TEST(derivatives_match_finite_differences),
        TAPE_TEST(recorded_gradients_match_the_sweep),
        TAPE_TEST(float32_follows_float64),
        TAPE_TEST(kernel_sets_agree_with_the_plain_one),
        TAPE_TEST(the_scalar_path_agrees_with_the_tensor_path),
        TAPE_TEST(threads_do_not_change_a_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
