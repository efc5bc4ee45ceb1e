/* Finds the bands. From each step on, it adds steps for as long as some number of parts suits them
 * all. */
#include "core/backends/cpu/find_bands.h"

#include "core/backends/cpu/bands.h"
#include "core/backends/cpu/cuts.h"
#include "core/backends/cpu/picking.h"

#include <string.h>

enum {
    MOST_PARTS = 1024,
    LEAST_BYTES = 8 << 10, /* of a step that starts a band */
    LEAST_PART_BYTES = 4 << 10,
    LEAST_ROWS = 12 /* in a part of a matrix product */
};

/* A set of the candidates for the number of parts. */
typedef uint64_t mask;

/* What the band that is being grown has done with a buffer's memory. */
typedef struct use {
    size_t band; /* 1 + its first step; the other fields are stale if that is another */
    bool is_written;
    mask strays; /* the candidates for which a part reads more than its own share */
} use;

typedef struct search {
    const wgi_writer *writer;
    const wgi_program *program;
    use *uses; /* by buffer */
    size_t first;
    size_t candidates[64], count; /* rising */
    mask left;
    size_t bytes, work; /* the most that one step touches; the work of them all */
    bool is_body;       /* the band is to be all of a loop's body */
} search;

static size_t bytes_of(const wgi_program *program, const wgi_step *step) {
    size_t bytes = 0;
    for (size_t i = 0, count = wgi_count_operands(program, step); i < count; i++) {
        const wgi_view *view = &program->views[program->operands[step->operands + i]];
        const wgi_tensor once = wgi_without_repeats(&view->layout);
        const bool is_weight = step->kind == WGI_PRODUCT && i == 2 && once.shape.rank == 2;
        if (program->buffers[view->buffer].home != WGI_IN_STEP && !is_weight)
            bytes += wgi_bytes(&once);
    }
    return bytes;
}

/* Only numbers that keep all threads about equally busy. */
static void list_candidates(search *at, const wgi_step *step) {
    const size_t threads = wgi_threads(at->writer->job->cpu);
    const size_t elements = wgi_count(&wgi_operand_layout(at->program, step, 0)->shape);
    const size_t most = wgi_min(MOST_PARTS, bytes_of(at->program, step) / LEAST_PART_BYTES);
    at->count = 0;
    for (size_t parts = 2; parts <= most && at->count < 63; parts++)
        if (elements % parts == 0 && (parts % threads == 0 || parts >= 6 * threads))
            at->candidates[at->count++] = parts;
    at->left = ((mask)1 << at->count) - 1;
}

/* Each part reads all of b, which must therefore be small, and need no packing each time. */
static bool suits_product(const search *at, size_t index, size_t parts) {
    const wgi_step *step = &at->program->steps[index];
    const wgi_gemm *gemm = &at->writer->setups[index].blocks.matmul.gemm;
    const wgi_product *p = &gemm->product;
    if (step->kind != WGI_PRODUCT || wgi_operand_layout(at->program, step, 0)->shape.rank > 2)
        return true;
    const bool packs = gemm->packs_b && !at->writer->choices[index].packing;
    return p->rows / parts >= LEAST_ROWS * (packs ? 8 : 1) &&
           p->k * p->cols * wgi_width(gemm->type) <= at->writer->job->cpu->tuning->b_block_bytes;
}

/* Removes the candidates that cannot cut the operand. Returns those for which a part of it
 * reaches into another part's share of the buffer. */
static mask try_cuts(const search *at, const wgi_step *step, size_t which, mask *left) {
    const wgi_view *view = &at->program->views[at->program->operands[step->operands + which]];
    mask strays = 0;
    for (size_t i = 0; i < at->count; i++) {
        wgi_cut cut;
        if (!(*left >> i & 1) ||
            !wgi_cut_operand(at->program, step, which, at->candidates[i], &cut))
            *left &= ~((mask)1 << i);
        else if (!wgi_is_aligned(at->program, view, at->candidates[i], &cut))
            strays |= (mask)1 << i;
    }
    return strays;
}

static use *use_of(const search *at, uint32_t view) {
    use *found = &at->uses[wgi_owner_of(at->program, at->program->views[view].buffer)];
    if (found->band != at->first + 1)
        *found = (use){.band = at->first + 1};
    return found;
}

/* The candidates that are left if the step joins the band. Memory that the band writes may be
 * touched only by its own part. A later step must read some of that, or it would gain nothing. */
static mask try_step(const search *at, size_t index) {
    const wgi_step *step = &at->program->steps[index];
    const uint32_t *operands = &at->program->operands[step->operands];
    mask left = wgi_can_cut(at->program, step) && !wgi_has_picks(&at->writer->choices[index])
                    ? at->left
                    : 0;
    bool gains = index == at->first || at->is_body;
    for (size_t i = 0; left && i < at->count; i++)
        left &= ~((mask)!suits_product(at, index, at->candidates[i]) << i);
    for (wgi_cursor op = wgi_start_of(at->program, step); left && wgi_advance(&op);)
        for (size_t i = op.now.input_count + 1; i--;) {
            use *memory = use_of(at, op.now.result[i]);
            gains = gains || (i && memory->is_written &&
                              wgi_buffer_of(at->program, op.now.result[i])->first < index);
            memory->strays |= try_cuts(at, step, (size_t)(op.now.result + i - operands), &left);
            memory->is_written = memory->is_written || !i;
            left &= memory->is_written ? ~memory->strays : ~(mask)0;
        }
    return gains ? left : 0;
}

static size_t work_of(const search *at, size_t index) {
    const wgi_step *step = &at->program->steps[index];
    const wgi_tensor *result = wgi_operand_layout(at->program, step, 0);
    if (step->kind != WGI_PRODUCT)
        return at->writer->setups[index].work;
    const size_t terms = at->writer->setups[index].blocks.matmul.gemm.product.k;
    return wgi_count(&result->shape) * (terms / 16 + 1 + step->instruction_count);
}

/* Returns the end of the longest band that starts at this step. */
static size_t grow(search *at, size_t first) {
    const wgi_program *program = at->program;
    at->first = first, at->bytes = at->work = 0;
    if (!wgi_can_cut(program, &program->steps[first]) ||
        bytes_of(program, &program->steps[first]) < LEAST_BYTES)
        return first;
    list_candidates(at, &program->steps[first]);
    size_t end = first;
    for (mask left; end < program->step_count && (left = try_step(at, end)); end++) {
        at->left = left;
        at->bytes = wgi_max(at->bytes, bytes_of(program, &program->steps[end]));
        at->work += work_of(at, end);
    }
    return end;
}

/* The fewest parts that fit the cache, or else the most; or 0 if the band would gain nothing. */
static size_t choose_parts(const search *at) {
    wgi_cpu *cpu = at->writer->job->cpu;
    size_t parts = 0;
    if (at->bytes <= cpu->tuning->cached_bytes && wgi_threads_for(cpu, at->work / 2) == 1)
        return 0;
    for (size_t i = 0; i < at->count && (!parts || at->bytes / parts > cpu->tuning->b_block_bytes);
         i++)
        parts = at->left >> i & 1 ? at->candidates[i] : parts;
    return parts;
}

static void add_band(wgi_writer *writer, size_t first, size_t end, size_t parts,
                     uint32_t *numbers) {
    wgi_band *band = parts ? wgi_workspace_take(writer->job->work, sizeof *band) : NULL;
    if (!band)
        return;
    band->first = first, band->end = end, band->parts = parts;
    wgi_set_up_band(writer, band, numbers);
    writer->choices[first].band = band;
}

/* ---- A loop's body as one band ---- */

/* After each step of the loop, a part copies its own share of each output. */
static void cut_outputs(search *at) {
    for (size_t k = 0; k < at->program->output_count; k++) {
        const wgi_view *view = &at->program->views[at->program->outputs[k].view];
        const bool is_whole =
            wgi_is_whole(view, &at->program->buffers[view->buffer], &view->layout);
        for (size_t i = 0; i < at->count; i++)
            at->left &=
                ~((mask)(!is_whole || wgi_count(&view->layout.shape) % at->candidates[i]) << i);
    }
}

static size_t repeated(size_t work, const wgi_scan_step *loop) {
    return loop ? wgi_min(work, SIZE_MAX >> 16) * wgi_min((size_t)loop->length, 1 << 16) : work;
}

/* The number of parts, or 0. The loop overwrites its states, so they count as written. */
static size_t parts_of_body(search *at, size_t first, const wgi_scan_step *loop) {
    at->first = first, at->is_body = true;
    for (size_t i = 0; i < loop->states; i++)
        use_of(at, at->program->inputs[i].view)->is_written = true;
    if (grow(at, first) < at->program->step_count)
        return 0;
    cut_outputs(at);
    at->work = repeated(at->work, loop);
    return choose_parts(at);
}

static bool add_band_of_body(wgi_writer *writer, search at, uint32_t *numbers) {
    const size_t end = at.program->step_count;
    size_t first = 0;
    while (first < end && at.program->steps[first].is_invariant)
        first++;
    if (!writer->loop || writer->loop->stops || first == end)
        return false;
    add_band(writer, first, end, parts_of_body(&at, first, writer->loop), numbers);
    memset(at.uses, 0, at.program->buffer_count * sizeof(use));
    writer->repeated_band = writer->choices[first].band;
    return writer->repeated_band;
}

/* ---- All bands ---- */

/* A band lies within a run of steps that can be cut. Marks the runs that are large enough for one,
 * without regard to the threads. */
static void mark_runs(const search *at) {
    const wgi_program *program = at->program;
    for (size_t first = 0, end = 0; first < program->step_count; first = ++end) {
        size_t bytes = 0, work = 0;
        for (; end < program->step_count && wgi_can_cut(program, &program->steps[end]); end++)
            bytes = wgi_max(bytes, bytes_of(program, &program->steps[end])),
            work += work_of(at, end);
        const bool is_large = bytes > WGI_LEAST_CACHED_BYTES ||
                              wgi_max(work, repeated(work, at->writer->loop)) >= 4 * WGI_GRAIN;
        for (size_t i = first; i < end; i++)
            at->writer->choices[i].may_join_band = bytes >= LEAST_BYTES && is_large;
    }
}

void wgi_choose_bands(wgi_writer *writer) {
    const wgi_program *program = writer->job->program;
    wgi_workspace *work = writer->job->work;
    search at = {writer, program,
                 .uses = wgi_workspace_take(work, program->buffer_count * sizeof(use))};
    uint32_t *numbers = wgi_workspace_take(work, program->buffer_count * sizeof *numbers);
    mark_runs(&at);
    if (!wgi_workspace_ok(work) || add_band_of_body(writer, at, numbers))
        return;
    for (size_t first = 0, end = 0; first < program->step_count && wgi_workspace_ok(work);
         first = wgi_max(end, first + 1)) {
        end = grow(&at, first);
        add_band(writer, first, end, end > first + 1 ? choose_parts(&at) : 0, numbers);
    }
}
