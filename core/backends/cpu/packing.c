/* Finds the factors that are worth packing once, and packs them. */
#include "core/backends/cpu/packing.h"

/* With fewer readers, it is faster for each to pack the factor itself: its blocks are then in a
 * nearer cache than a shared copy would be. */
enum { LEAST_READERS = 4 };

/* A product's b, or a convolution's filters. Both keep their gemm in `blocks.matmul`. */
static uint32_t factor_of(const wgi_writer *writer, size_t step) {
    const wgi_program *program = writer->job->program;
    return program->operands[program->steps[step].operands + 2];
}

static bool pack_alike(const wgi_writer *writer, size_t first, size_t second) {
    const wgi_view *views = writer->job->program->views;
    const wgi_gemm *a = &writer->setups[first].blocks.matmul.gemm,
                   *b = &writer->setups[second].blocks.matmul.gemm;
    return views[factor_of(writer, first)].offset == views[factor_of(writer, second)].offset &&
           a->product.k == b->product.k && a->product.cols == b->product.cols &&
           a->product.b.row_stride == b->product.b.row_stride &&
           a->product.b.col_stride == b->product.b.col_stride && a->kc == b->kc &&
           a->slice_k == b->slice_k;
}

static bool *find_updated(const wgi_preparation *job) {
    bool *is_updated = wgi_workspace_take(job->work, job->program->parameter_count * sizeof(bool));
    for (size_t i = 0; is_updated && i < job->program->update_count; i++)
        is_updated[job->program->updates[i]] = true;
    return is_updated;
}

static bool can_be_kept(const wgi_writer *writer, const bool *is_updated, size_t step) {
    const wgi_buffer *factor = wgi_buffer_of(writer->job->program, factor_of(writer, step));
    return writer->job->features & WGI_KEPT_PACKING &&
           (factor->persists || factor->home == WGI_IN_CONSTANT ||
            wgi_is_fixed_input(writer->job->program, factor) ||
            (factor->home == WGI_IN_PARAMETER && !is_updated[factor->number]));
}

/* Points each step at the first that packs the same, and counts those that each such step serves.
 * A buffer remembers its latest two ways, as a weight is read both plainly and transposed. */
static void find_groups(const wgi_writer *writer, size_t (*latest)[2], size_t *readers) {
    const wgi_program *program = writer->job->program;
    for (size_t step = 0; step < program->step_count; step++) {
        if (!writer->setups[step].packed_size || program->steps[step].is_invariant)
            continue;
        size_t *ways = latest[program->views[factor_of(writer, step)].buffer], way = 0;
        while (way < 2 && !(ways[way] && pack_alike(writer, ways[way] - 1, step)))
            way++;
        if (way == 2)
            ways[1] = ways[0], ways[0] = step + 1, way = 0;
        writer->choices[step].packing = ways[way];
        readers[ways[way] - 1]++;
    }
}

void wgi_choose_packings(const wgi_writer *writer) {
    const wgi_preparation *job = writer->job;
    size_t(*latest)[2] = wgi_workspace_take(job->work, job->program->buffer_count * sizeof *latest);
    size_t *readers = wgi_workspace_take(job->work, job->program->step_count * sizeof *readers);
    const bool *is_updated = find_updated(job);
    if (!is_updated)
        return;
    find_groups(writer, latest, readers);
    for (size_t step = 0; step < job->program->step_count; step++) {
        if (!writer->choices[step].packing)
            continue;
        const size_t first = writer->choices[step].packing - 1,
                     size = writer->setups[step].packed_size;
        writer->choices[first].keeps_packing = can_be_kept(writer, is_updated, step);
        if (writer->choices[first].keeps_packing)
            *wgi_packing_request(writer, first) = (wgi_slab_request){size, 0, .last = SIZE_MAX};
        else if (job->features & WGI_SHARED_PACKING && readers[first] >= LEAST_READERS)
            *wgi_packing_request(writer, first) = (wgi_slab_request){size, first, .last = step};
        else
            writer->choices[step].packing = 0;
    }
}

const wgi_prepared_packing *wgi_write_packings(wgi_writer *writer, size_t first, size_t end) {
    const wgi_prepared_packing *list = NULL;
    for (size_t step = first; step < end; step++) {
        wgi_prepared_packing *added =
            writer->choices[step].packing == step + 1 ? wgi_write(writer, sizeof *added) : NULL;
        if (!added)
            continue;
        *added = (wgi_prepared_packing){list, writer->setups[step].blocks.matmul.gemm, NULL,
                                        wgi_packed_of(writer, step),
                                        writer->choices[step].keeps_packing};
        wgi_write_address(writer, &added->from, factor_of(writer, step));
        list = added;
    }
    return list;
}

void wgi_run_packings(const wgi_prepared_packing *list, wgi_cpu *cpu, bool unchanged) {
    for (; list; list = list->next)
        if (!list->is_kept || !unchanged)
            wgi_gemm_pack(cpu, &list->gemm, list->from, list->to);
}
