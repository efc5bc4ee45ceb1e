/* Prepares the product that feeds a fused loop. A small one is worked out down to the calls of its
 * kernels. */
#include "core/backends/cpu/prepare_product.h"

#include "core/backends/cpu/picking.h"

/* ---- Short epilogues ---- */

/* Reads a step's instructions in order. `value` is the view of the result so far. */
typedef struct reader {
    wgi_writer *writer;
    wgi_cursor at;
    bool has_more;
    uint32_t value;
} reader;

/* Takes the next instruction if it has this opcode and the value so far as input `side`, and
 * nothing else needs that value. Its other input, as a matrix, must have this column stride. */
static bool take(reader *code, unsigned opcode, size_t side, int64_t col_stride, uint32_t *other) {
    const wgi_program *program = code->writer->job->program;
    const wgi_operation *op = &code->at.now;
    const uint32_t value = program->views[code->value].buffer;
    if (!code->has_more || op->opcode != opcode ||
        program->views[op->inputs[side]].buffer != value || !wgi_is_temporary(code->writer, value))
        return false;
    const uint32_t input = op->inputs[op->input_count == 2 ? !side : side];
    const wgi_view *view = &program->views[input];
    if (op->input_count == 2 && (wgi_is_temporary(code->writer, view->buffer) ||
                                 wgi_broadcast_stride(&view->layout, 2, 1) != col_stride ||
                                 (!col_stride && wgi_broadcast_stride(&view->layout, 2, 0))))
        return false;
    *other = input, code->value = *op->result;
    code->has_more = wgi_advance(&code->at);
    return true;
}

static void write_matrix(wgi_writer *writer, wgi_matrix *matrix, uint32_t view) {
    *matrix = (wgi_matrix){
        NULL, wgi_broadcast_stride(&writer->job->program->views[view].layout, 2, 0), 1};
    wgi_write_address(writer, &matrix->data, view);
}

/* Sets loop->then if the epilogue is a wgi_short_epilogue. Returns the view that the product is to
 * write. */
static uint32_t write_short_epilogue(wgi_writer *writer, size_t index, wgi_loop *loop) {
    const wgi_program *program = writer->job->program;
    const wgi_gemm *gemm = &writer->setups[index].blocks.matmul.gemm;
    reader code = {writer, .at = wgi_start_of(program, &program->steps[index])};
    wgi_advance(&code.at);
    const uint32_t product = code.value = *code.at.now.result;
    uint32_t factor = 0, addend = 0, gate = 0;
    code.has_more = wgi_advance(&code.at);
    const bool scales = take(&code, OP_mul, 0, 0, &factor) || take(&code, OP_mul, 1, 0, &factor);
    const bool negates = scales && take(&code, OP_sub, 1, 1, &addend);
    const bool adds =
        negates || take(&code, OP_add, 0, 1, &addend) || take(&code, OP_add, 1, 1, &addend);
    const bool has_relu = take(&code, OP_relu, 0, 1, &gate);
    const bool gates = !has_relu && take(&code, OP_gate, 0, 1, &gate);
    const bool fits = !code.has_more && code.value != product && gemm->method != WGI_BY_DOTS &&
                      writer->job->features & WGI_SUPERINSTRUCTIONS;
    wgi_short_epilogue *then = fits ? wgi_write(writer, sizeof *then) : NULL;
    if (!then)
        return product;
    then->negates = negates, then->has_relu = has_relu;
    if (scales)
        wgi_write_address(writer, &then->factor, factor);
    if (adds)
        write_matrix(writer, &then->addend, addend);
    if (gates)
        write_matrix(writer, &then->gate, gate);
    loop->then = then;
    return code.value;
}

/* ---- Small products ---- */

/* Whether b is read in place, in whole vectors, and its rows end within one. */
static bool would_read_past_b(const wgi_gemm *gemm, const wgi_kernels *kernels) {
    return gemm->method == WGI_BY_TILES && !gemm->packs_b && !kernels->reads_parts &&
           gemm->product.cols % kernels->lanes;
}

/* Whether the product is one block on one thread, and its result one strip and one tile. */
static bool is_small(const wgi_gemm *gemm, const wgi_kernels *kernels, const wgi_loop *loop) {
    const wgi_product *p = &gemm->product;
    return gemm->workers == 1 && wgi_gemm_streams(gemm) && gemm->row_parts == 1 &&
           p->cols <= gemm->nc && p->k && !gemm->packs_a && !gemm->prefetches &&
           !gemm->skips_zeros && (!would_read_past_b(gemm, kernels) || p->cols <= kernels->nr) &&
           (loop->then || (p->rows == gemm->strip_rows && p->rows * p->cols <= loop->tile));
}

static void write_small_product(wgi_writer *writer, size_t index, wgi_loop *loop, uint32_t result) {
    const wgi_gemm *gemm = &writer->setups[index].blocks.matmul.gemm;
    const wgi_kernels *kernels = writer->job->cpu->kernels[gemm->type];
    const uint32_t *operands =
        &writer->job->program->operands[writer->job->program->steps[index].operands];
    wgi_small_product *small = loop->small = wgi_write(writer, sizeof *small);
    if (!small || !loop->operands)
        return;
    wgi_product *p = &small->product;
    char *scratch = wgi_scratch_of(writer, index);
    *p = gemm->product;
    small->multiply = wgi_gemm_kernel(kernels, gemm);
    p->ahead = &small->no_prefetching, p->b_panel_stride = (ptrdiff_t)kernels->nr;
    wgi_write_address(writer, &p->a.data, operands[1]);
    wgi_write_address(writer, &p->c.data, result);
    p->then = loop->then;
    if (scratch && wgi_is_temporary(writer, writer->job->program->views[result].buffer))
        loop->operands[0].data = p->c.data = scratch + gemm->strip_at;
    const bool packs = gemm->packs_b || would_read_past_b(gemm, kernels);
    wgi_matrix *b = packs ? &small->unpacked : &p->b;
    *b = gemm->product.b;
    if (!writer->choices[index].packing)
        wgi_write_address(writer, &b->data, operands[2]);
    if (!packs)
        return;
    const size_t width = wgi_min(kernels->nr, wgi_round_up(p->cols, kernels->lanes));
    p->b = writer->choices[index].packing
               ? (wgi_matrix){wgi_packed_of(writer, index), (ptrdiff_t)kernels->nr, 1}
               : (wgi_matrix){scratch, (ptrdiff_t)width, 1};
    p->b_panel_stride = (ptrdiff_t)(kernels->nr * p->k);
}

/* ---- Any product ---- */

wgi_prepared_step wgi_write_product(wgi_writer *writer, size_t index, wgi_loop *loop) {
    const wgi_gemm *gemm = &writer->setups[index].blocks.matmul.gemm;
    const uint32_t result = write_short_epilogue(writer, index, loop);
    if (!wgi_has_picks(&writer->choices[index]) &&
        is_small(gemm, writer->job->cpu->kernels[gemm->type], loop)) {
        write_small_product(writer, index, loop, result);
        if (loop->dense)
            loop->cols *= loop->rows, loop->rows = 1;
        return (wgi_prepared_step){wgi_run_one_tile, .work = loop};
    }
    loop->gemm = wgi_write_bulk(writer, gemm, sizeof *gemm);
    wgi_write_factors(writer, index, &loop->product);
    wgi_write_address(writer, &loop->product.c, result);
    loop->product.scratch = wgi_scratch_of(writer, index);
    loop->product.packed_b = wgi_packed_of(writer, index);
    return (wgi_prepared_step){wgi_run_product, .work = loop};
}
