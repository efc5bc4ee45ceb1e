/* The gradient checker. */
#include "ops/ops.h"

#include <float.h>
#include <math.h>

/* f is called on copies of the inputs, so that one of them may depend on another. */
typedef struct check {
    wgt_tape *tape;
    wgt_function f;
    void *user;
    wgt_var *inputs;
    size_t count;
    wgt_var upstream;
    double tolerance;
    double noise; /* how much f can change and still round to the same numbers */
} check;

static wgt_var call_function(const check *job) {
    wgt_var both[] = {job->inputs[0], job->f(job->user, job->tape, job->inputs)};
    return wgi_open("check_gradients", both, 2) ? both[1] : both[0];
}

/* f, with input `which` replaced by `numbers`. */
static wgt_var call_at(const check *job, size_t which, const double *numbers) {
    wgt_var original = job->inputs[which];
    job->inputs[which] =
        wgt_tensor(job->tape, WGT_FLOAT64, wgt_shape_of(original), numbers, WGT_VARIABLE);
    wgt_var result = call_function(job);
    job->inputs[which] = original;
    return result;
}

/* Outputs are subtracted one by one, so that a large or infinite one hides no other. */
static double central_difference(const check *job, size_t which, double *numbers, size_t element,
                                 double step) {
    const double x = numbers[element], above = x + step, below = x - step;
    wgt_position start = wgt_mark(job->tape);
    numbers[element] = above;
    wgt_var high = call_at(job, which, numbers);
    numbers[element] = below;
    wgt_var low = call_at(job, which, numbers);
    numbers[element] = x;
    wgt_var rises = wgi_unless(wgt_sub(high, low), wgt_equal(high, low));
    double rise = wgt_item(wgt_sum(wgt_mul(rises, job->upstream), WGT_ALL_AXES));
    if (wgi_ok(job->tape))
        wgt_rewind(job->tape, start);
    return rise / (above - below);
}

/* No one step suits both a corner close by and a large value, so any of several may agree. But a
 * step that is too small to show in f does not vouch for a gradient of 0. */
static void check_element(const check *job, size_t which, double *numbers, size_t element,
                          double gradient) {
    const double size = fabs(numbers[element]), unit = fmax(1, size), longest = 1e-3 * unit;
    const double steps[] = {1e-5 * unit, 1e-7 * unit, longest, 1e-9 * unit, 1e-4 * size};
    double reported = NAN;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && wgi_ok(job->tape); i++) {
        const double step = steps[i];
        double wide = central_difference(job, which, numbers, element, step);
        double narrow = central_difference(job, which, numbers, element, step / 2);
        double slope = narrow + (narrow - wide) / 3; /* Richardson: the step^2 errors cancel */
        if (slope == 0 && step < longest && job->noise > job->tolerance * step)
            continue;
        if (isfinite(gradient) &&
            fabs(slope - gradient) <= job->tolerance * fmax(1, fabs(gradient)))
            return;
        reported = isnan(reported) ? slope : reported;
    }
    wgt_fail(job->tape, WGT_ERROR_VALUE,
             "check_gradients: input %zu, element %zu: the gradient is %s, but finite differences "
             "give %s",
             which, element, wgi_number_text(gradient, 9).text, wgi_number_text(reported, 9).text);
}

/* Each input's numbers and then its gradient, one input after another. */
static double *read_inputs(const check *job) {
    size_t total = 0;
    for (size_t i = 0; i < job->count; i++)
        total += wgt_takes_gradient(job->inputs[i]) ? 2 * wgt_size(job->inputs[i]) : 0;
    double *all = wgi_take(job->tape, &job->tape->values, total * sizeof *all), *next = all;
    for (size_t i = 0; all && i < job->count; i++) {
        size_t size = wgt_size(job->inputs[i]);
        if (!wgt_takes_gradient(job->inputs[i]))
            continue;
        wgt_read(job->inputs[i], WGT_FLOAT64, next, size);
        wgt_read(wgt_grad(job->inputs[i]), WGT_FLOAT64, next + size, size);
        next += 2 * size;
    }
    return all;
}

static void copy_inputs(const check *job) {
    bool any = false;
    for (size_t i = 0; i < job->count && wgi_ok(job->tape); i++) {
        wgi_tensor value = wgi_value(job->inputs[i]);
        if (!wgt_takes_gradient(job->inputs[i]))
            continue;
        if (value.type != WGT_FLOAT64)
            wgt_fail(job->tape, WGT_ERROR_TYPE,
                     "check_gradients: input %zu is %s, but finite differences need %s", i,
                     wgi_type_name(value.type), wgi_type_name(WGT_FLOAT64));
        job->inputs[i] = wgi_record_copy(job->tape, WGT_VARIABLE, &value);
        any = true;
    }
    if (!any)
        wgt_fail(job->tape, WGT_ERROR_ARGUMENT,
                 "check_gradients: no input takes a gradient, so there is nothing to check");
}

static double largest_finite(wgt_var y) {
    const wgi_tensor value = wgi_value(y);
    double largest = 0;
    for (size_t i = 0, count = wgi_count(&value.shape); i < count; i++) {
        double size = fabs(wgi_element(&value, i));
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    return largest;
}

static void run_check(check *job) {
    copy_inputs(job);
    wgt_var y = wgi_ok(job->tape) ? call_function(job) : wgi_failed(job->tape);
    if (!wgi_open_floats("check_gradients", &y, 1))
        return;
    job->noise = largest_finite(y) * DBL_EPSILON;
    wgt_var seed = wgt_full(job->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1);
    job->upstream =
        wgt_add(wgt_uniform(seed, 0, wgt_type_of(y), wgt_shape_of(y)), wgi_number_like(y, 0.5));
    double *numbers = wgt_backward_from(y, job->upstream) ? NULL : read_inputs(job);
    for (size_t i = 0; numbers && i < job->count; i++) {
        size_t size = wgt_takes_gradient(job->inputs[i]) ? wgt_size(job->inputs[i]) : 0;
        for (size_t element = 0; element < size && wgi_ok(job->tape); element++)
            if (!isinf(numbers[element])) /* a mask */
                check_element(job, i, numbers, element, numbers[size + element]);
        numbers += 2 * size;
    }
}

wgt_status wgt_check_gradients(wgt_function f, void *user, const wgt_var *inputs, size_t count,
                               double tolerance) {
    if (!inputs || !count)
        return WGT_ERROR_ARGUMENT;
    wgt_tape *tape = inputs[0].tape;
    if (!f || !(tolerance >= 0))
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "check_gradients: needs a function, and a tolerance of 0 or more");
    if (!wgi_ok(tape) || !f || !wgi_is_idle(tape, "check_gradients"))
        return wgt_tape_status(tape);
    wgt_position start = wgt_mark(tape);
    wgt_var failed, *opened = wgi_open_list("check_gradients", inputs, count, &failed);
    if (opened)
        run_check(&(check){tape, f, user, opened, count, WGI_NONE, tolerance, 0});
    wgi_error verdict = tape->error;
    wgt_rewind(tape, start);
    if (verdict.status)
        wgt_fail(tape, verdict.status, "%s", verdict.text);
    return tape->error.status;
}
