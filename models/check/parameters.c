/* The gradient check for nets. It works on a float64 copy of the store, and moves one element of
 * that at a time. */
#include "core/base/sized.h"
#include "models/check/differences.h"
#include "models/shapes.h"
#include "wengert_models.h"

#include <math.h>

typedef struct check {
    wgt_loss_function f;
    void *user;
    wgt_check_options options;
    wgt_store *store, *copy;
    wgt_tape *tape, *gradient_tape; /* for the differences, and for the one backward sweep */
    const wgt_var *given;           /* the caller's inputs, on the caller's tape */
    wgt_var *inputs;
    size_t count;
    wgt_checked_element *out;
    size_t found, capacity;
    double loss;
    const char *name; /* the parameter that is being moved, its numbers, and the element */
    double *numbers;
    size_t element;
} check;

static bool is_ok(const wgt_tape *tape) { return wgt_tape_status(tape) == WGT_OK; }

/* Passes an error of one of the check's own tapes on to the caller's. */
static bool passes(const check *job, const wgt_tape *tape) {
    if (!is_ok(tape))
        wgt_fail(job->given->tape, wgt_tape_status(tape), "check_parameters: %s",
                 wgt_tape_error(tape));
    return is_ok(job->given->tape);
}

static void *take(const check *job, size_t size) {
    const wgt_allocator *allocator = wgt_tape_allocator(job->given->tape);
    void *memory = allocator->allocate(allocator->user, size + 1);
    if (!memory)
        wgt_fail(job->given->tape, WGT_ERROR_MEMORY,
                 "check_parameters: out of memory for %zu bytes", size);
    return memory;
}

static void give_back(const check *job, void *memory, size_t size) {
    const wgt_allocator *allocator = wgt_tape_allocator(job->given->tape);
    if (memory)
        allocator->release(allocator->user, memory, size + 1);
}

/* ---- The copies -------------------------------------------------------------------------- */

static wgt_type widened(wgt_type type) { return is_float(type) ? WGT_FLOAT64 : type; }

static void copy_store(const check *job) {
    for (size_t i = 0; i < wgt_store_count(job->store) && passes(job, job->tape); i++) {
        const char *name = wgt_store_name(job->store, i);
        wgt_tape_reset(job->tape);
        const wgt_var x = wgt_param(job->tape, job->store, name);
        const wgt_status status =
            wgt_store_add(job->copy, name, wgt_cast(x, widened(wgt_type_of(x))),
                          wgt_takes_gradient(x) ? WGT_VARIABLE : WGT_DATA);
        if (status != WGT_OK)
            wgt_fail(job->tape, status, "%s", wgt_store_error(job->copy));
    }
    wgt_store_seal(job->copy, true);
}

static wgt_var copy_input(const check *job, wgt_tape *tape, wgt_var x) {
    const wgt_type type = widened(wgt_type_of(x));
    const size_t size = wgt_size(x) * sizeof(double);
    void *data = take(job, size);
    if (data && x.tape == job->given->tape) {
        /* The rewind makes the tape forget the read, which a later wgt_compile would refuse. */
        const wgt_position before = wgt_mark(x.tape);
        if (wgt_read(x, type, data, wgt_size(x)) == WGT_OK)
            wgt_rewind(x.tape, before);
    } else {
        wgt_fail(job->given->tape, WGT_ERROR_ARGUMENT,
                 "check_parameters: the inputs belong to different tapes");
    }
    const wgt_var copy =
        wgt_tensor(tape, type, wgt_shape_of(x), is_ok(job->given->tape) ? data : NULL, WGT_DATA);
    give_back(job, data, size);
    return copy;
}

static void copy_inputs(const check *job, wgt_tape *tape) {
    for (size_t i = 0; i < job->count; i++)
        job->inputs[i] = copy_input(job, tape, job->given[i]);
}

/* ---- The loss, as a function of one element ---------------------------------------------- */

/* What f assigns is dropped, so that each call of a dropout layer draws the same mask. */
static wgt_var call_function(const check *job, wgt_tape *tape) {
    const wgt_var loss =
        passes(job, tape) ? job->f(job->user, job->copy, job->inputs) : job->inputs[0];
    if (loss.tape != tape)
        return wgt_fail(tape, WGT_ERROR_ARGUMENT,
                        "the function must record on the tape of its inputs");
    wgt_discard(tape);
    return loss;
}

/* A value outside f's domain, such as a matrix with no Cholesky factor, gives NaN. */
static double loss_now(const check *job) {
    const wgt_position start = wgt_mark(job->tape);
    const double loss = wgt_item(call_function(job, job->tape));
    if (is_ok(job->tape) || wgt_tape_status(job->tape) == WGT_ERROR_VALUE)
        wgt_rewind(job->tape, start);
    return loss;
}

static void store_numbers(const check *job) {
    const wgt_position start = wgt_mark(job->tape);
    const wgt_shape shape = wgt_shape_of(wgt_param(job->tape, job->copy, job->name));
    wgt_store_set(job->copy, job->name,
                  wgt_tensor(job->tape, WGT_FLOAT64, shape, job->numbers, WGT_DATA | WGT_BORROW));
    if (is_ok(job->tape))
        wgt_rewind(job->tape, start);
}

static double loss_at(void *user, double number) {
    const check *job = user;
    const double original = job->numbers[job->element];
    job->numbers[job->element] = number;
    store_numbers(job);
    job->numbers[job->element] = original;
    return loss_now(job);
}

/* ---- Judging ----------------------------------------------------------------------------- */

static void judge(wgt_checked_element *e, wgi_slope found, double tolerance) {
    const double gap = fabs(e->gradient - found.slope),
                 size = fmax(fabs(e->gradient), fabs(found.slope));
    e->estimate = found.slope;
    e->uncertainty = found.uncertainty;
    e->error = gap == 0 ? 0 : gap / size;
    if (!isfinite(e->gradient) || gap > tolerance * size + found.uncertainty)
        e->verdict = WGT_DIFFERS;
    else if (found.is_kink && !(found.uncertainty <= tolerance * size))
        e->verdict = WGT_ON_KINK;
    else
        e->verdict = e->error <= tolerance ? WGT_AGREES : WGT_UNSURE;
}

/* The root mean square, or 1 for a parameter that starts as zeros. */
static double typical_size(const double *numbers, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += isfinite(numbers[i]) ? numbers[i] * numbers[i] : 0;
    return squares > 0 ? sqrt(squares / (double)count) : 1;
}

/* One element from each of `samples` equal runs, so that none is drawn twice. */
static size_t sample_of(const check *job, size_t sample, size_t samples, size_t count) {
    const size_t first =
        count / samples * sample + (sample < count % samples ? sample : count % samples);
    const size_t length = count / samples + (sample < count % samples);
    return first + (size_t)(wgt_random_bits((uint64_t)job->options.seed, 0, job->found) % length);
}

static void check_samples(check *job, const double *gradient, size_t count) {
    const size_t samples =
        (uint64_t)job->options.samples < count ? (size_t)job->options.samples : count;
    const double typical = typical_size(job->numbers, count);
    if (samples > job->capacity - job->found)
        wgt_fail(job->tape, WGT_ERROR_ARGUMENT,
                 "there are more than %zu results; give room for wgt_store_count * samples",
                 job->capacity);
    for (size_t i = 0; i < samples && passes(job, job->tape); i++) {
        job->element = sample_of(job, i, samples, count);
        const double x = job->numbers[job->element];
        const wgi_curve curve = {loss_at, job, x, job->loss, fmax(fabs(x), typical)};
        wgt_checked_element *e = &job->out[job->found++];
        *e = (wgt_checked_element){job->name, job->element, .gradient = gradient[job->element]};
        const wgi_slope found = wgi_estimate_slope(&curve, job->options.tolerance);
        judge(e, found, job->options.tolerance);
        if (e->verdict == WGT_DIFFERS)
            judge(e, wgi_recheck_slope(&curve, found), job->options.tolerance);
    }
    store_numbers(job);
}

static void check_parameter(check *job, wgt_var parameter) {
    const size_t count = wgt_size(parameter), size = 2 * count * sizeof(double);
    job->numbers = take(job, size);
    if (!job->numbers)
        return;
    wgt_read(parameter, WGT_FLOAT64, job->numbers, count);
    wgt_read(wgt_grad(parameter), WGT_FLOAT64, job->numbers + count, count);
    if (passes(job, job->gradient_tape))
        check_samples(job, job->numbers + count, count);
    give_back(job, job->numbers, size);
}

/* ---- The check --------------------------------------------------------------------------- */

static void sweep(check *job) {
    copy_inputs(job, job->gradient_tape);
    const wgt_var loss = call_function(job, job->gradient_tape);
    wgt_backward(loss);
    job->loss = wgt_item(loss);
    if (!isfinite(job->loss))
        wgt_fail(job->gradient_tape, WGT_ERROR_VALUE, "the loss is not finite");
    if (!passes(job, job->gradient_tape))
        return;
    wgt_tape_reset(job->tape);
    copy_inputs(job, job->tape);
    if (loss_now(job) != job->loss)
        wgt_fail(job->tape, WGT_ERROR_VALUE,
                 "the function gave two losses for the same weights; it must depend on its "
                 "arguments alone");
}

/* A parameter that f did not use has no leaf yet, and so gets a new one. */
static void run(check *job) {
    copy_store(job);
    if (!passes(job, job->tape))
        return;
    sweep(job);
    const size_t used = wgt_node_count(job->gradient_tape);
    for (size_t i = 0; i < wgt_store_count(job->store) && passes(job, job->tape); i++) {
        job->name = wgt_store_name(job->store, i);
        const wgt_var parameter = wgt_param(job->gradient_tape, job->copy, job->name);
        if (passes(job, job->gradient_tape) && wgt_node_index(parameter) < used &&
            wgt_takes_gradient(parameter))
            check_parameter(job, parameter);
    }
    if (!job->found)
        wgt_fail(job->tape, WGT_ERROR_ARGUMENT,
                 "the function uses no variable of the store that it is given, so there is nothing "
                 "to check");
    passes(job, job->tape);
}

static const char *read_options(wgt_check_options *options, const wgt_check_options *given) {
    const char *fault = wgi_copy_sized(options, sizeof *options, given);
    if (fault)
        return fault;
    options->samples = options->samples ? options->samples : 5;
    options->tolerance = options->tolerance != 0 ? options->tolerance : 1e-5;
    return options->samples > 0 && options->tolerance > 0
               ? NULL
               : "samples and tolerance must not be negative";
}

size_t wgt_check_parameters(wgt_loss_function f, void *user, wgt_store *store,
                            const wgt_var *inputs, size_t count, const wgt_check_options *options,
                            wgt_checked_element *out, size_t capacity) {
    wgt_tape *tape = inputs && count ? inputs->tape : NULL;
    check job = {
        f, user, .store = store, .given = inputs, .count = count, .out = out, .capacity = capacity};
    const char *fault =
        f && out ? read_options(&job.options, options) : "the function or `out` is NULL";
    if (fault || !store)
        wgt_fail(tape, fault ? WGT_ERROR_ARGUMENT : WGT_ERROR_MEMORY, "check_parameters: %s",
                 fault ? fault : wgt_store_error(store));
    if (!tape || fault || !is_ok(tape))
        return 0;
    const wgt_options like = {sizeof like, wgt_tape_allocator(tape),
                              .kernels = wgt_tape_kernels(tape), .threads = wgt_tape_threads(tape)};
    job.tape = wgt_tape_new(&like);
    job.gradient_tape = wgt_tape_new(&like);
    job.copy = wgt_store_new(&like);
    job.inputs = take(&job, count * sizeof *inputs);
    if (job.inputs && passes(&job, job.tape) && passes(&job, job.gradient_tape))
        run(&job);
    give_back(&job, job.inputs, count * sizeof *inputs);
    wgt_tape_free(job.tape);
    wgt_tape_free(job.gradient_tape);
    wgt_store_free(job.copy);
    return is_ok(tape) ? job.found : 0;
}
