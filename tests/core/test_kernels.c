/* The strips, folds and softmax of each kernel set against the plain set, at every length of a
 * last, partial vector. The op table checks the plain set against references of its own. */
#include "tests/support/edges.h"
#include "tests/support/fence.h"
#include "tools/accuracy/references.h"

enum { LONGEST = 4 * 16 + 18 }; /* past an unrolled loop of the widest vectors */

static wgt_tape *plain;
static fence fences[2][MAX_OPERANDS];

typedef struct trial {
    wgt_var (*record)(const wgt_var *x);
    size_t operands;
    wgt_shape shapes[MAX_OPERANDS];
    double low, high;
} trial;

static wgt_var sweep(wgt_tape *on, const trial *t, wgt_var *x) {
    wgt_tape_reset(on);
    for (size_t k = 0; k < t->operands; k++)
        x[k] = fenced_copy(&fences[on == plain][k],
                           random_tensor(on, type, t->shapes[k], k, t->low, t->high));
    wgt_var y = t->record(x);
    wgt_backward_from(y, random_tensor(on, type, wgt_shape_of(y), 9, 0.5, 1));
    return y;
}

static void compare(const trial *t, double tolerance) {
    wgt_var x[MAX_OPERANDS], model[MAX_OPERANDS];
    assert_alike(sweep(tape, t, x), sweep(plain, t, model), tolerance);
    for (size_t k = 0; k < t->operands; k++)
        assert_alike(wgt_grad(x[k]), wgt_grad(model[k]), tolerance);
}

/* One operand at a time is a row, a column or one number, so that its strip has a step of 0. */
EDGE(strips_agree) {
    for (const reference *op = references; op < references + reference_count; op++)
        for (int64_t n = 1; n <= LONGEST; n++)
            for (size_t form = 0; form <= (op->operands > 1 ? 3 * op->operands : 0); form++) {
                name_case("%s of length %d, form %zu", op->name, (int)n, form);
                const wgt_shape full = WGT_SHAPE(3, n);
                const wgt_shape less[] = {WGT_SHAPE(n), WGT_SHAPE(3, 1), WGT_SHAPE(1)};
                trial t = {op->record, op->operands, {full, full, full}, op->low, op->high};
                if (form)
                    t.shapes[(form - 1) / 3] = less[(form - 1) % 3];
                compare(&t, (form ? 2 + (double)n : 2) * FEW_ULPS);
            }
    cases_passed();
}

static wgt_var labels_for(wgt_var scores) {
    wgt_shape n = wgt_shape_of(scores);
    wgt_var drawn = random_tensor(scores.tape, WGT_FLOAT64, WGT_SHAPE(n.size[0], n.size[1]), 5, 0,
                                  (double)n.size[2]);
    return wgt_cast(drawn, WGT_INDEX);
}

/* Each takes [outer, length, inner]. */
#define ALONG_AN_AXIS(X)                                                                           \
    X(sum, *x, WGT_AXES(1))                                                                        \
    X(mean, *x, WGT_AXES(1))                                                                       \
    X(norm, *x, WGT_AXES(1))                                                                       \
    X(max_over, *x, WGT_AXES(1))                                                                   \
    X(min_over, *x, WGT_AXES(1))                                                                   \
    X(variance, *x, WGT_AXES(1), 0)                                                                \
    X(logsumexp, *x, WGT_AXES(1))                                                                  \
    X(softmax, *x, 1)                                                                              \
    X(log_softmax, *x, 1)                                                                          \
    X(cross_entropy, wgt_transpose(*x), labels_for(wgt_transpose(*x)), NULL)                       \
    X(svm_loss, wgt_transpose(*x), labels_for(wgt_transpose(*x)))
#define DEFINE(name, ...)                                                                          \
    static wgt_var record_##name(const wgt_var *x) { return wgt_##name(__VA_ARGS__); }
#define LIST(name, ...) {#name, record_##name},
ALONG_AN_AXIS(DEFINE)
static const struct {
    const char *name;
    wgt_var (*record)(const wgt_var *x);
} folds[] = {ALONG_AN_AXIS(LIST)};

/* Operands all above 0, and then all below, show a padding of zeros in a min or a max. */
static void compare_folds(wgt_shape shape) {
    for (size_t i = 0; i < 2 * COUNT(folds); i++) {
        name_case("%s of [%d,%d,%d]", folds[i / 2].name, (int)shape.size[0], (int)shape.size[1],
                  (int)shape.size[2]);
        double low = i % 2 ? -5 : 1;
        compare(&(trial){folds[i / 2].record, 1, {shape}, low, low + 4}, 8 * FEW_ULPS);
    }
}

EDGE(folds_along_rows_agree) {
    for (int64_t length = 1; length <= LONGEST; length++)
        compare_folds(WGT_SHAPE(1 + length * 7 % 37, length, 1));
    for (int64_t length = 127; length < 20000; length = 2 * length + 3)
        compare_folds(WGT_SHAPE(2, length, 1));
    cases_passed();
}

EDGE(folds_down_columns_agree) {
    for (int64_t inner = 2; inner <= LONGEST; inner++)
        compare_folds(WGT_SHAPE(1 + inner % 3, 1 + inner * 5 % 11, inner));
    compare_folds(WGT_SHAPE(2, 531, 19));
    cases_passed();
}

/* Row i is all 1, but for `odd` in column i. */
static wgt_var ones_but(int64_t n, double odd) {
    wgt_var count = wgt_cumsum(wgt_full(tape, type, WGT_SHAPE(n), 1), 0);
    wgt_var diagonal = wgt_equal(count, wgt_reshape(count, WGT_SHAPE(n, 1)));
    return wgt_where(diagonal, wgt_full(tape, type, WGT_SHAPE(n, n), odd), K(1));
}

static void assert_all(wgt_var x, double want) {
    assert_alike(x, wgt_full(tape, type, wgt_shape_of(x), want), 0);
}

EDGE(every_lane_can_hold_the_extreme_or_a_nan) {
    for (int64_t n = 1; n <= LONGEST; n++)
        for (int axis = 0; axis < 2; axis++) {
            name_case("length %d, axis %d", (int)n, axis);
            wgt_tape_reset(tape);
            assert_all(wgt_max_over(ones_but(n, 2), WGT_AXES(axis)), 2);
            assert_all(wgt_min_over(ones_but(n, 0.5), WGT_AXES(axis)), 0.5);
            assert_all(wgt_logsumexp(ones_but(n, 5000), WGT_AXES(axis)), 5000);
            assert_all(wgt_norm(ones_but(n, BIG), WGT_AXES(axis)), BIG);
            assert_all(wgt_max_over(ones_but(n, NAN), WGT_AXES(axis)), NAN);
            assert_all(wgt_min_over(ones_but(n, NAN), WGT_AXES(axis)), NAN);
            assert_all(wgt_softmax(ones_but(n, NAN), axis), NAN);
        }
    cases_passed();
}

EDGE(bytes_become_the_same_floats) {
    uint8_t bytes[3 * LONGEST];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(255 - 7 * i);
    for (int64_t n = 1; n < LONGEST; n++)
        for (int64_t step = -1; step <= 1; step += 2) {
            wgt_var all = wgt_tensor(tape, WGT_BYTE, WGT_SHAPE(3, LONGEST), bytes, WGT_DATA);
            wgt_var some = wgt_slice(all, 1, step > 0 ? 0 : n, step > 0 ? n : 0, step);
            assert_same_bits(wgt_cast(some, type), wgt_cast(wgt_cast(some, WGT_INDEX), type));
        }
}

/* A kernel may refine an estimate, whose error repeats from one power of 4 to the next. */
EDGE(float32_roots_are_correctly_rounded) {
    enum { SPAN = 1 << 16 };
    static float numbers[SPAN], roots[SPAN];
    const uint32_t one = 0x3f800000, four = 0x40800000, step = 1 << 23;
    for (uint32_t first = 0; type == WGT_FLOAT32 && first < 0x7f800000;) {
        for (uint32_t i = 0, pattern = first; i < SPAN; i++, pattern++)
            memcpy(&numbers[i], &pattern, sizeof pattern);
        wgt_tape_reset(tape);
        wgt_var x = wgt_tensor(tape, type, WGT_SHAPE(SPAN), numbers, WGT_DATA | WGT_BORROW);
        assert_int_equal(wgt_read(wgt_sqrt(x), type, roots, SPAN), WGT_OK);
        for (uint32_t i = 0; i < SPAN; i++)
            if (roots[i] != sqrtf(numbers[i]))
                fail_msg("sqrt(%a) is %a", numbers[i], roots[i]);
        first += (first >= one && first < four) || first % step ? SPAN : step - SPAN;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EDGE_TEST(strips_agree),
        EDGE_TEST(bytes_become_the_same_floats),
        EDGE_TEST(float32_roots_are_correctly_rounded),
        EDGE_TEST(folds_along_rows_agree),
        EDGE_TEST(folds_down_columns_agree),
        EDGE_TEST(every_lane_can_hold_the_extreme_or_a_nan),
    };
    plain = tape_on("plain", 1);
    int failures = RUN_EVERYWHERE(tests);
    wgt_tape_free(plain);
    for (size_t k = 0; k < MAX_OPERANDS; k++)
        free_fence(&fences[0][k]), free_fence(&fences[1][k]);
    return failures;
}
