/* The gradient checker: compares a backward sweep with central finite differences. In this file a
 * step is the h of (f(x + h) - f(x - h)) / 2h. */
#include "core/tape/ancestors.h"
#include "core/tape/compute.h"
#include "ops/ops.h"

#include <float.h>
#include <math.h>

/* A value whose gradient is checked: an input, or a parameter that f reads from a store. f sees
 * copies, so that one input may depend on another and no store is written to. */
typedef struct subject {
    wgt_var original, copy;
    size_t input;               /* SIZE_MAX for a parameter that is no input */
    double *numbers, *gradient; /* its elements, and the sweep's gradient for each */
} subject;

typedef struct check {
    wgt_tape *tape;
    wgt_function f;
    void *user;
    wgt_var *inputs;
    size_t count;
    double tolerance;
    subject *subjects;
    size_t subject_count;
    wgi_table stand_ins; /* see wgt_tape */
    wgt_var upstream;
    double least_noise; /* how much f can change and still round to the same numbers */
    double noise;       /* the largest rounding error seen in f so far */
    double largest;     /* the largest finite magnitude in any gradient */
} check;

/* ---- Calling f ---- */

/* What f assigns is dropped, so that each call of a dropout layer draws the same mask. */
static wgt_var call_function(const check *job) {
    const uint32_t count = job->tape->count;
    wgt_var both[] = {job->inputs[0], job->f(job->user, job->tape, job->inputs)};
    wgi_drop_assignments(job->tape, count);
    return wgi_check_operands("check_gradients", both, 2) && wgi_compute(both, 2)
               ? both[1]
               : wgi_failed(job->tape);
}

/* Makes the next calls of f see `value` instead of the subject. */
static void substitute(check *job, const subject *of, wgt_var value) {
    if (of->input != SIZE_MAX)
        job->inputs[of->input] = value;
    const wgi_node *leaf = wgi_node_of(of->original);
    if (!wgi_is_parameter(leaf))
        return;
    wgi_entry *entry =
        wgi_table_put(&job->stand_ins, &job->tape->allocator, (uintptr_t)leaf->details->source);
    if (entry)
        entry->number = value.id;
    else
        wgi_out_of_memory(job->tape, sizeof *entry);
}

static wgt_var call_at(check *job, const subject *of, size_t element, double number) {
    const double x = of->numbers[element];
    of->numbers[element] = number;
    substitute(
        job, of,
        wgt_tensor(job->tape, WGT_FLOAT64, wgt_shape_of(of->copy), of->numbers, WGT_VARIABLE));
    of->numbers[element] = x;
    const wgt_var result = wgi_ok(job->tape) ? call_function(job) : wgi_failed(job->tape);
    substitute(job, of, of->copy);
    return result;
}

/* upstream . (f(x + h) - f(x - h)) / 2h, for one element of x. The outputs are subtracted before
 * they are summed, so that a large or infinite one hides no other. A step that leaves f's domain,
 * as to a matrix with no Cholesky factor, gives NaN. */
static double central_difference(check *job, const subject *of, size_t element, double step) {
    const double above = of->numbers[element] + step, below = of->numbers[element] - step;
    const wgt_position start = wgt_mark(job->tape);
    const wgt_var high = call_at(job, of, element, above), low = call_at(job, of, element, below);
    const wgt_var rises = wgi_unless(wgt_sub(high, low), wgt_equal(high, low));
    const double rise = wgt_item(wgt_sum(wgt_mul(rises, job->upstream), WGT_ALL_AXES));
    if (wgi_ok(job->tape) || job->tape->error.status == WGT_ERROR_VALUE)
        wgt_rewind(job->tape, start);
    return rise / (above - below);
}

/* ---- Judging ---- */

/* A slope estimated from steps h and h / 2. `spread` is the gap between those two differences, and
 * so a measure of the error. */
typedef struct estimate {
    double slope, spread, step;
} estimate;

static estimate estimate_at(check *job, const subject *of, size_t element, double step) {
    const double wide = central_difference(job, of, element, step);
    const double narrow = central_difference(job, of, element, step / 2);
    /* Richardson: the step^2 errors cancel */
    return (estimate){narrow + (narrow - wide) / 3, fabs(narrow - wide), step};
}

/* Estimates the rounding error inside f, as in log(1 + tiny). An error e in f moves a slope by
 * about e / h, so it shows as short steps that disagree with the longest. */
static double inner_noise(const estimate *all, size_t count) {
    const estimate *longest = all;
    for (size_t i = 1; i < count; i++)
        longest = all[i].step > longest->step ? &all[i] : longest;
    double noise = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].step < longest->step / 50)
            noise = fmax(noise, fabs(all[i].slope - longest->slope) * all[i].step);
    return noise;
}

/* Whether the gradient differs from the most accurate estimate by no more than that estimate's
 * error. A relative tolerance cannot pass a gradient of 0, so this is the only test for one. */
static bool is_within_noise(const check *job, const estimate *all, size_t count, double gradient) {
    double least = INFINITY, gap = INFINITY;
    const double noise = fmax(job->noise, inner_noise(all, count));
    bool is_flat = count > 0;
    for (size_t i = 0; i < count; i++) {
        is_flat = is_flat && all[i].slope == 0;
        const double error = all[i].spread + 32 * noise / all[i].step;
        if (error < least)
            least = error, gap = fabs(all[i].slope - gradient);
    }
    if (is_flat) /* f never changed, but the gradient's terms may cancel only to rounding */
        least = fmax(least, 64 * DBL_EPSILON);
    return gap <= fmin(least + 1e-3 * job->tolerance * job->largest,
                       job->tolerance * fmax(1, fabs(gradient)));
}

static wgi_text text_of(const subject *of) {
    wgi_text text;
    if (of->input != SIZE_MAX)
        (void)snprintf(text.text, sizeof text.text, "input %zu", of->input);
    else
        (void)snprintf(text.text, sizeof text.text, "parameter \"%.150s\"",
                       wgt_node_name(of->original));
    return text;
}

/* A nearby kink needs a short step and a large f needs a long one, so the element passes if any of
 * several steps agrees. A slope of 0 is ignored if the step was too short to change f at all. */
static void check_element(check *job, const subject *of, size_t element) {
    const double size = fabs(of->numbers[element]), unit = fmax(1, size), longest = 1e-3 * unit;
    const double steps[] = {1e-5 * unit, 1e-7 * unit, longest, 1e-9 * unit, 1e-4 * size};
    const double gradient = of->gradient[element];
    estimate all[sizeof steps / sizeof *steps] = {{NAN, NAN, NAN}};
    size_t count = 0;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && wgi_ok(job->tape); i++) {
        const estimate found = estimate_at(job, of, element, steps[i]);
        if (isnan(found.slope) || (found.slope == 0 && found.step < longest &&
                                   job->least_noise > job->tolerance * found.step))
            continue;
        if (isfinite(gradient) && fabs(found.slope - gradient) <= job->tolerance * fabs(gradient))
            return;
        /* Over so short a step f is linear, so the spread is all rounding error. */
        if (found.step <= 1e-7 * unit && isfinite(found.spread))
            job->noise = fmax(job->noise, found.spread * found.step);
        all[count++] = found;
    }
    if (!isfinite(gradient) || !is_within_noise(job, all, count, gradient))
        wgt_fail(
            job->tape, WGT_ERROR_VALUE,
            "check_gradients: %s, element %zu: the gradient is %s, but finite differences give %s",
            text_of(of).text, element, wgi_number_text(gradient, 9).text,
            wgi_number_text(all[0].slope, 9).text);
}

/* ---- The subjects ---- */

static void add_subject(check *job, wgt_var original, size_t input) {
    subject *of = &job->subjects[job->subject_count++];
    const wgi_tensor value = wgi_value(original);
    *of = (subject){.original = original, .input = input};
    if (value.type != WGT_FLOAT64)
        wgt_fail(job->tape, WGT_ERROR_TYPE,
                 "check_gradients: %s is %s, but finite differences need %s; make it so, or make "
                 "it WGT_DATA",
                 text_of(of).text, wgi_type_name(value.type), wgi_type_name(WGT_FLOAT64));
    of->copy = wgi_record_copy(job->tape, WGT_VARIABLE, &value);
    substitute(job, of, of->copy);
}

/* Whether the node is a variable that f has got from wgt_param, and that has no copy yet. */
static bool is_new_parameter(const check *job, const wgi_node *node) {
    if (!wgi_is_parameter(node) || !(node->flags & WGI_TAKES_GRADIENT))
        return false;
    const wgi_entry *entry = wgi_table_find(&job->stand_ins, (uintptr_t)node->details->source);
    return entry && !entry->number && !wgi_is_overwritten(node);
}

/* A first call of f shows which parameters it reads. */
static void find_subjects(check *job) {
    wgt_tape *tape = job->tape;
    const wgt_var y = call_function(job);
    wgi_set used;
    if (!wgi_ok(tape) || !wgi_find_ancestors(y, WGI_BY_VALUES, &used))
        return;
    job->subjects =
        wgi_take(tape, &tape->work, (job->count + job->stand_ins.count) * sizeof(subject));
    for (size_t i = 0; job->subjects && i < job->count; i++)
        if (wgt_takes_gradient(job->inputs[i]))
            add_subject(job, job->inputs[i], i);
    for (uint32_t index = 0; job->subjects && index <= wgi_index(y) && wgi_ok(tape); index++)
        if (wgi_is_member(&used, index) && is_new_parameter(job, wgi_node_at(tape, index)))
            add_subject(job, wgi_var_at(tape, index), SIZE_MAX);
}

/* Whether x is the result y, or an input of a node that f recorded (node `first` or later). That
 * node need not lead to y: if f is the gradient of a linear op, y is rightly a constant. */
static bool is_used(wgt_var x, wgt_var y, uint32_t first) {
    for (uint32_t index = first; index < y.tape->count; index++) {
        const wgi_node_info info = wgi_node_info_at(y.tape, index);
        for (size_t which = 0; which < info.count; which++)
            if (info.in[which] == wgi_index(x))
                return true;
    }
    return x.id == y.id;
}

/* Where f does not use a copy, the gradient and the differences are 0 and prove nothing. */
static void check_use(const check *job, wgt_var y, uint32_t first) {
    wgi_set feeds_y;
    if (!wgi_find_ancestors(y, WGI_BY_VALUES, &feeds_y))
        return;
    bool any = false;
    for (const subject *of = job->subjects; of < job->subjects + job->subject_count; of++) {
        const bool copy = is_used(of->copy, y, first);
        if (!copy && of->input != SIZE_MAX && wgi_is_member(&feeds_y, wgi_index(of->original)))
            wgt_fail(job->tape, WGT_ERROR_ARGUMENT,
                     "check_gradients: the function has input %zu from elsewhere; it must use the "
                     "`inputs` that it is given",
                     of->input);
        any = any || copy;
    }
    if (!any)
        wgt_fail(job->tape, WGT_ERROR_ARGUMENT,
                 "check_gradients: no input takes a gradient and is used, nor does any parameter, "
                 "so there is nothing to check");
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

static void read_subject(check *job, subject *of) {
    const size_t size = wgt_size(of->copy);
    of->numbers = wgi_take(job->tape, &job->tape->work, 2 * size * sizeof(double));
    if (!of->numbers)
        return;
    of->gradient = of->numbers + size;
    wgt_read(of->copy, WGT_FLOAT64, of->numbers, size);
    wgt_read(wgt_grad(of->copy), WGT_FLOAT64, of->gradient, size);
    for (size_t i = 0; i < size; i++)
        job->largest =
            isfinite(of->gradient[i]) ? fmax(job->largest, fabs(of->gradient[i])) : job->largest;
}

static void run_check(check *job) {
    wgt_tape *tape = job->tape;
    find_subjects(job);
    const uint32_t first = tape->count;
    wgt_var y = wgi_ok(tape) ? call_function(job) : wgi_failed(tape);
    if (!wgi_check_floats("check_gradients", &y, 1))
        return;
    check_use(job, y, first);
    job->noise = job->least_noise = largest_finite(y) * DBL_EPSILON;
    wgt_var seed = wgt_full(tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1);
    job->upstream =
        wgt_add(wgt_uniform(seed, 0, wgt_type_of(y), wgt_shape_of(y)), wgi_number_like(y, 0.5));
    wgt_backward_from(y, job->upstream);
    for (size_t i = 0; job->subjects && i < job->subject_count && wgi_ok(tape); i++)
        read_subject(job, &job->subjects[i]);
    for (const subject *of = job->subjects; of < job->subjects + job->subject_count; of++)
        for (size_t element = 0; wgi_ok(tape) && element < wgt_size(of->copy); element++)
            if (!isinf(of->numbers[element])) /* that is a mask, with no finite difference */
                check_element(job, of, element);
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
    const wgt_position start = wgt_mark(tape);
    const size_t position = tape->work.position;
    wgi_table *outer = tape->stand_ins;
    wgt_var failed, *checked = wgi_check_list("check_gradients", inputs, count, &failed);
    check job = {tape, f, user, checked, count, .tolerance = tolerance};
    tape->stand_ins = &job.stand_ins;
    tape->deferral.pauses++;
    if (checked && wgi_compute(checked, count))
        run_check(&job);
    tape->deferral.pauses--;
    tape->stand_ins = outer;
    wgi_release(&tape->allocator, job.stand_ins.entries);
    wgi_arena_back_to(&tape->work, position);
    wgi_error verdict = tape->error;
    wgt_rewind(tape, start);
    /* The check's gradients were the copies'. Older ones go stale, even if it made no sweep. */
    tape->sweep.count = tape->sweep.end = 0, tape->sweep.stamp = tape->stamp;
    if (verdict.status)
        wgt_fail(tape, verdict.status, "%s", verdict.text);
    return tape->error.status;
}
