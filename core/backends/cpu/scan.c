/* At each step, a loop points its body at the next rows, runs it, and copies its outputs. A state
 * lies in the buffer of its last value throughout. */
#include "core/backends/cpu/scan.h"

#include "core/backends/cpu/bands.h"
#include "core/backends/cpu/map.h"

#include <string.h>

/* A smaller row is copied faster than the steps that write it can be pointed elsewhere. */
enum { LEAST_UNCOPIED = 256 };

/* The hardware fetches a long row ahead by itself, but loses track of dozens of short ones. */
enum { LEAST_PREFETCHED = 32, MOST_PREFETCHED = 512 };

/* An input or a result of the loop. */
typedef struct port {
    void *data;
    size_t size;             /* in bytes, of all of it or of one row */
    ptrdiff_t stride;        /* the bytes from row to row */
    wgi_bound_input writers; /* of a result: the body's pointers straight into its rows */
    const char *second;      /* of a result: where the body has it at the second step */
    const struct port *next_prefetched;
} port;

typedef struct wgi_prepared_scan {
    wgi_scan_step how;
    wgt_plan *body;
    wgi_cpu *cpu;
    wgi_error *error;
    void *taken;
    port *inputs, *results;
    size_t band; /* 1 + the step of the body at which a band starts that is all of it; or 0 */
    const port *prefetched; /* those whose next rows are asked for during a step */
} prepared_scan;

/* ---- Running ---- */

static inline void copy(void *to, const void *from, size_t size) {
    if (size == sizeof(double)) /* a constant size is inlined */
        memcpy(to, from, sizeof(double));
    else if (size == sizeof(float))
        memcpy(to, from, sizeof(float));
    else if (size && to != from)
        memcpy(to, from, size);
}

static void *row_of(const port *rows, int64_t t) { return (char *)rows->data + t * rows->stride; }

static void start(const prepared_scan *scan) {
    wgt_plan *body = scan->body;
    body->has_invariants = false;
    for (size_t i = 0; i < body->program.input_count; i++) {
        if (i < scan->how.states)
            copy(scan->results[i].data, scan->inputs[i].data, scan->results[i].size);
        wgi_patch_input(&body->inputs[i],
                        (i < scan->how.states ? scan->results : scan->inputs)[i].data);
    }
}

static int64_t count_of(const prepared_scan *scan) {
    return *(const int64_t *)scan->inputs[scan->body->program.input_count].data;
}

static int64_t row_at(const prepared_scan *scan, int64_t turn) {
    return scan->how.is_reversed ? count_of(scan) - 1 - turn : turn;
}

static void point_at_row(const prepared_scan *scan, int64_t t) {
    const size_t states = scan->how.states;
    for (size_t i = states; i < states + scan->how.sequences; i++)
        wgi_patch_input(&scan->body->inputs[i], row_of(&scan->inputs[i], t));
    for (size_t i = states; i < states + scan->how.results; i++)
        wgi_patch_input(&scan->results[i].writers, row_of(&scan->results[i], t));
}

static void prefetch_rows(const prepared_scan *scan, int64_t t) {
    for (const port *rows = scan->prefetched; rows; rows = rows->next_prefetched)
        for (size_t at = 0; at < rows->size; at += WGI_ALIGNMENT)
            wgi_prefetch(rows->data, t * rows->stride + (ptrdiff_t)at);
}

static wgt_status run_step(const prepared_scan *scan, int64_t t) {
    wgt_plan *body = scan->body;
    const size_t states = scan->how.states, results = states + scan->how.results;
    prefetch_rows(scan, scan->how.is_reversed ? t - 1 : t + 1);
    point_at_row(scan, t);
    const wgt_status status = wgi_run_steps(body, scan->cpu);
    for (size_t i = states; i < results && !status; i++)
        copy(row_of(&scan->results[i], t), body->outputs[i].data, scan->results[i].size);
    return status;
}

/* The rows come first, since one may be a state as it was before the step. */
static void keep_part(const void *loop, int64_t turn, size_t part, size_t parts) {
    const prepared_scan *scan = loop;
    const size_t count = scan->how.states + scan->how.results;
    for (size_t k = 0; k < count; k++) {
        const size_t i = (scan->how.states + k) % count;
        const port *result = &scan->results[i];
        const char *first = scan->body->outputs[i].data;
        const size_t size = result->size / parts;
        if (size)
            copy((char *)row_of(result, row_at(scan, turn)) + part * size,
                 first + turn * (result->second - first) + part * size, size);
    }
}

/* No step of a band can fail. */
static void run_in_parts(const prepared_scan *scan, int64_t count) {
    point_at_row(scan, row_at(scan, count > 1));
    wgi_repeat_band(&scan->body->steps[scan->band - 1], (wgi_repeats){count, keep_part, scan});
    for (size_t i = 0; i < scan->how.states + scan->how.results; i++)
        scan->results[i].second = scan->body->outputs[i].data;
    point_at_row(scan, row_at(scan, 0));
    (void)wgi_run_steps(scan->body, scan->cpu);
}

static void fill_the_rest(const prepared_scan *scan, int64_t taken) {
    for (size_t i = scan->how.states; i < scan->how.states + scan->how.results; i++) {
        const wgi_tensor *row = &scan->body->outputs[i];
        wgi_fill(row_of(&scan->results[i], taken), row->type,
                 (size_t)(scan->how.length - taken) * wgi_count(&row->shape),
                 scan->how.is_gradient ? -0.0 : 0.0);
    }
}

static wgt_status run_scan(const void *work) {
    const prepared_scan *scan = work;
    const wgt_plan *body = scan->body;
    const int64_t count = count_of(scan);
    int64_t taken = 0;
    bool has_stopped = false;
    start(scan);
    if (scan->band && count > 0)
        run_in_parts(scan, count), taken = count;
    for (; taken < count && !has_stopped; taken++) {
        if (run_step(scan, row_at(scan, taken)))
            return scan->error->status;
        has_stopped =
            scan->how.stops && *(const int64_t *)body->outputs[body->program.output_count - 1].data;
        for (size_t i = 0; i < scan->how.states; i++)
            copy(scan->results[i].data, body->outputs[i].data, scan->results[i].size);
    }
    if (scan->how.must_stop && !has_stopped)
        return wgi_error_set(scan->error, WGT_ERROR_VALUE,
                             "scan: the loop has not stopped in %lld steps; unless its state has "
                             "become NaN, give it more, or set the option may_run_out",
                             (long long)count);
    *(int64_t *)scan->taken = taken;
    if (taken < scan->how.length)
        fill_the_rest(scan, taken);
    return WGT_OK;
}

/* ---- Preparing ---- */

static void write_port(wgi_writer *writer, port *to, uint32_t view, bool has_rows) {
    const wgi_tensor *layout = &writer->job->program->views[view].layout;
    const size_t width = wgi_width(layout->type);
    to->size = wgi_span(&layout->shape, has_rows, layout->shape.rank) * width;
    to->stride = has_rows && to->size ? layout->stride[0] * (ptrdiff_t)width : 0;
    wgi_write_address(writer, &to->data, view);
}

/* Lets the step that makes a large output of the body write it where it belongs. */
static void spare_the_copy(wgi_writer *body, size_t output, port *result) {
    const wgi_program *program = body->job->program;
    const wgi_view *view = &program->views[program->outputs[output].view];
    const wgi_buffer *buffer = &program->buffers[view->buffer];
    const uint32_t owner = wgi_owner_of(program, view->buffer);
    if (buffer->home == WGI_IN_SLAB && !buffer->persists && buffer->size >= LEAST_UNCOPIED &&
        wgi_is_whole(view, buffer, &view->layout) && !body->rows[owner])
        body->rows[owner] = &result->writers;
}

static const port *link_short_rows(port *ports, size_t count) {
    const port *first = NULL;
    for (port *each = ports; each < ports + count; each++)
        if (each->stride && each->size >= LEAST_PREFETCHED && each->size <= MOST_PREFETCHED)
            each->next_prefetched = first, first = each;
    return first;
}

void wgi_start_scan(wgi_scan_writer *scan, wgi_writer *body) {
    wgi_writer *writer = scan->outer;
    const wgi_program *program = writer->job->program;
    const wgi_step *step = scan->step;
    const wgi_scan_step how = *wgi_scan_at(program, step);
    const size_t results = how.states + how.results;
    prepared_scan *prepared = scan->prepared = wgi_write(writer, sizeof *prepared);
    port *ports = wgi_write(writer, (step->input_count + results) * sizeof *ports);
    body->rows =
        (wgi_bound_input **)wgi_write(writer, body->job->program->buffer_count * sizeof(void *));
    if (!prepared || !ports || !body->rows)
        return;
    *prepared = (prepared_scan){how,
                                NULL,
                                writer->cpu,
                                writer->error,
                                NULL,
                                ports,
                                ports + step->input_count,
                                body->repeated_band ? body->repeated_band->first + 1 : 0,
                                NULL};
    const uint32_t *operands = &program->operands[step->operands];
    wgi_write_address(writer, &prepared->taken, operands[0]);
    for (size_t i = 0; i < step->input_count; i++)
        write_port(writer, &ports[i], operands[1 + i],
                   i >= how.states && i < how.states + how.sequences);
    for (size_t i = 0; i < results; i++) {
        write_port(writer, &prepared->results[i], wgi_scan_result(program, step, i),
                   i >= how.states);
        if (i >= how.states)
            spare_the_copy(body, i, &prepared->results[i]);
    }
    prepared->prefetched = link_short_rows(ports, step->input_count + results);
}

wgi_prepared_step wgi_finish_scan(const wgi_scan_writer *scan, wgt_plan *body) {
    if (scan->prepared)
        scan->prepared->body = body;
    return (wgi_prepared_step){run_scan, .work = scan->prepared};
}
