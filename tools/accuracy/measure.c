#include "tools/accuracy/measure.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tools/accuracy/samples.h"

const char *const path_names[PATH_COUNT] = {"scalar", "plain", "avx2", "avx512", "neon"};

enum { BATCH = 509 }; /* a prime, so that every vector loop also runs its ragged end */

typedef struct batch {
    const reference *op;
    wgt_type type;
    double x[MAX_OPERANDS][BATCH];
    exact_result exact[BATCH];
} batch;

bool can_measure(wgt_type type) {
    return type == WGT_FLOAT32 || (LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP > 4 * DBL_MAX_EXP);
}

double ulps_between(double got, long double want, long double scale, wgt_type type) {
    if (isnan(got) || isnan(want))
        return isnan(got) && isnan(want) ? 0 : INFINITY;
    bool single = type == WGT_FLOAT32;
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG, top = single ? FLT_MAX_EXP : DBL_MAX_EXP;

    /* Infinity counts as the number after the largest one. */
    long double limit = ldexpl(1, top);
    long double from = fmaxl(-limit, fminl(got, limit)), to = fmaxl(-limit, fminl(want, limit));
    long double size = fmaxl(fmaxl(fabsl(to), scale), single ? FLT_MIN : DBL_MIN);
    int exponent = size >= limit ? top - 1 : ilogbl(size);
    return (double)ldexpl(fabsl(from - to), digits - 1 - exponent);
}

static void note_error(worst_error *worst, const batch *b, size_t i, double got, long double want,
                       long double scale) {
    double ulps = ulps_between(got, want, scale, b->type);
    if (ulps > worst->ulps)
        *worst = (worst_error){ulps, {b->x[0][i], b->x[1][i], b->x[2][i]}, got, want};
}

static void judge_values(const batch *b, size_t first, wgt_var y, worst_error *worst) {
    double got[BATCH];
    size_t count = wgt_size(y);
    wgt_read(y, WGT_FLOAT64, got, count);
    for (size_t i = first; i < first + count; i++)
        note_error(worst, b, i, got[i - first], b->exact[i].value, b->exact[i].value_term);
}

static void judge_slopes(const batch *b, size_t first, size_t operand, wgt_var gradient,
                         worst_error *worst) {
    double got[BATCH];
    size_t count = wgt_size(gradient);
    wgt_read(gradient, WGT_FLOAT64, got, count);
    for (size_t i = first; i < first + count; i++) {
        const exact_result *exact = &b->exact[i];
        bool has_nan = isnan(b->x[0][i]) || isnan(b->x[1][i]) || isnan(b->x[2][i]);
        if (!has_nan && !isnan(exact->value) && !isnan(exact->slope[operand]))
            note_error(worst, b, i, got[i - first], exact->slope[operand], exact->largest_term);
    }
}

/* Records the op on the samples from `first` on, as many as fill `shape`. */
static bool judge(wgt_tape *tape, const batch *b, size_t first, wgt_shape shape,
                  path_errors *errors) {
    wgt_tape_reset(tape);
    wgt_var x[MAX_OPERANDS], recorded[MAX_OPERANDS];
    for (size_t k = 0; k < b->op->operands; k++) {
        x[k] = wgt_tensor(tape, WGT_FLOAT64, shape, &b->x[k][first], WGT_VARIABLE);
        x[k] = b->type == WGT_FLOAT64 ? x[k] : wgt_cast(x[k], b->type);
    }
    wgt_var y = b->op->record(x), ones = wgt_full(tape, b->type, shape, 1);
    wgt_backward_from(y, ones);
    wgt_vjp(y, ones, x, b->op->operands, recorded);
    judge_values(b, first, y, &errors->value);
    for (size_t k = 0; k < b->op->operands; k++) {
        judge_slopes(b, first, k, wgt_grad(x[k]), &errors->slope);
        judge_slopes(b, first, k, recorded[k], &errors->slope);
    }
    return wgt_tape_status(tape) == WGT_OK;
}

static bool judge_path(wgt_tape *tape, const batch *b, size_t path, path_errors *errors) {
    if (path != SCALAR_PATH)
        return judge(tape, b, 0, WGT_SHAPE(BATCH), errors);
    for (size_t i = 0; i < BATCH; i++)
        if (!judge(tape, b, i, WGT_SCALAR_SHAPE, errors))
            return false;
    return true;
}

static void fill_batch(batch *b, uint64_t seed, size_t first) {
    for (size_t i = 0; i < BATCH; i++) {
        double x[MAX_OPERANDS] = {0};
        draw_sample(b->type, seed, first + i, b->op->operands, x);
        for (size_t k = 0; k < MAX_OPERANDS; k++)
            b->x[k][i] = x[k];
        b->exact[i] = b->op->exact(x[0], x[1], x[2]);
    }
}

bool measure_op(const reference *op, wgt_type type, uint64_t seed, size_t samples,
                path_errors errors[PATH_COUNT]) {
    wgt_tape *tapes[PATH_COUNT];
    for (size_t path = 0; path < PATH_COUNT; path++) {
        wgt_options options = {.size = sizeof options, .threads = 1};
        options.kernels = path == SCALAR_PATH ? NULL : path_names[path];
        tapes[path] = wgt_tape_new(&options);
        errors[path] = (path_errors){.measured = wgt_tape_status(tapes[path]) == WGT_OK &&
                                                 (path != SCALAR_PATH || type == WGT_FLOAT64)};
    }
    batch b = {.op = op, .type = type};
    bool ok = true;
    samples += special_sample_count(op->operands);
    for (size_t first = 0; ok && first < samples; first += BATCH) {
        fill_batch(&b, seed, first);
        for (size_t path = 0; ok && path < PATH_COUNT; path++)
            ok = !errors[path].measured || judge_path(tapes[path], &b, path, &errors[path]);
    }
    for (size_t path = 0; path < PATH_COUNT; path++)
        wgt_tape_free(tapes[path]);
    return ok;
}
