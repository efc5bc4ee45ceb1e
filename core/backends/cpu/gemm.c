/* Runs a matrix product. The loops, from the outside in, are over: the threads' parts, blocks of NC
 * columns, blocks of KC terms, blocks of MC rows, strips, and the kernel's register tiles. gemm.h
 * explains the words. */
#include "core/backends/cpu/gemm.h"

enum { MOST_AREAS = 8 };

typedef struct job {
    const wgi_gemm *gemm;
    const wgi_kernels *kernels;
    const wgi_prologue *prologue;
    const wgi_epilogue *epilogue;
    wgi_factor a, b;
    wgi_matrix c;
    const char *packed_b;
    char *scratch, *partials;
} job;

/* A region of c, and the `k` terms of its sums that start at term `k_start`. */
typedef struct block {
    wgi_region region;
    size_t k_start, k;
} block;

/* Memory to prefetch by the time that `rows` more rows of c are done. */
typedef struct request {
    wgi_area area;
    size_t rows;
} request;

/* The state of one thread while it computes one part. */
typedef struct worker {
    const job *work;
    wgi_matrix c;
    char *scratch;
    bool finishes; /* this block completes its sums, so the epilogue runs */
    enum { UNCHECKED, FINITE, NOT_FINITE } block_of_b;
    wgi_product p; /* the kernel's next call */
    block next;
    request next_a, next_b;
    wgi_prefetcher ahead;
    wgi_area areas[MOST_AREAS];
} worker;

static void *address_of(const job *work, const wgi_matrix *matrix, size_t row, size_t col) {
    int64_t offset = (int64_t)row * matrix->row_stride + (int64_t)col * matrix->col_stride;
    return matrix->data ? wgi_offset(matrix->data, work->gemm->type, offset) : NULL;
}

/* What is left of a factor from this row and column on. */
static wgi_factor factor_at(const job *work, const wgi_factor *whole, size_t row, size_t col) {
    wgi_factor rest = *whole;
    if (whole->picks) {
        size_t *picked = whole->matrix.col_stride == 1 ? &row : &col;
        rest.picks += *picked;
        *picked = 0;
    }
    rest.matrix.data = address_of(work, &whole->matrix, row, col);
    return rest;
}

/* ---- Prefetching ---- */

/* The memory under a region of a matrix. It is empty if the matrix has no data, is broadcast, or
 * has no stride of 1. */
static wgi_area area_of(const job *work, const wgi_matrix *matrix, wgi_region part) {
    const size_t width = wgi_width(work->gemm->type);
    const uintptr_t start = (uintptr_t)address_of(work, matrix, part.row, part.col);
    if (!start || !part.rows || !part.cols || !matrix->row_stride || !matrix->col_stride)
        return (wgi_area){0};
    if (matrix->col_stride == 1)
        return (wgi_area){start, (uintptr_t)matrix->row_stride * width, part.rows,
                          .bytes = part.cols * width};
    return (wgi_area){start, (uintptr_t)matrix->col_stride * width,
                      matrix->row_stride == 1 ? part.cols : 0, .bytes = part.rows * width};
}

static wgi_area area_of_factor(const job *work, const wgi_factor *whole, wgi_region part) {
    const wgi_factor rest = factor_at(work, whole, part.row, part.col);
    wgi_area area = area_of(work, &rest.matrix, (wgi_region){0, 0, part.rows, part.cols});
    area.indices = rest.picks;
    return area;
}

/* Removes from a request, and returns, the share to prefetch during the next `rows` rows. */
static wgi_area take_share(request *wanted, size_t rows) {
    wgi_area some = wanted->area;
    if (rows < wanted->rows)
        some.runs = wgi_divide_up(some.runs * rows, wanted->rows);
    wgi_skip_runs(&wanted->area, some.runs);
    wanted->rows -= wgi_min(rows, wanted->rows);
    return some;
}

/* Queues an area unless it is empty, already queued, or there is no room. Returns the bytes
 * added. */
static size_t add_area(worker *self, wgi_area area) {
    for (const wgi_area *known = self->areas; known < self->ahead.end; known++)
        area.runs = known->start == area.start && !area.indices ? 0 : area.runs;
    if (!area.runs || self->ahead.end == self->areas + MOST_AREAS)
        return 0;
    *self->ahead.end++ = area;
    return area.runs * area.bytes;
}

/* Chooses what to prefetch while a strip is multiplied: the operands of its epilogue, and its share
 * of the next blocks of a and b. Each iteration of the kernel advances by 16, 32 or 64 bytes, the
 * least that covers it all; or with few rows, by up to as much as it reads of b. */
static void plan_prefetch(worker *self, const wgi_region *strip) {
    const job *work = self->work;
    self->ahead = (wgi_prefetcher){.area = self->areas, .end = self->areas};
    size_t bytes = 0;
    for (size_t i = 0; self->finishes && i < work->epilogue->operand_count; i++)
        bytes += add_area(self, area_of(work, &work->epilogue->operands[i], *strip));
    bytes += add_area(self, take_share(&self->next_a, strip->rows));
    bytes += add_area(self, take_share(&self->next_b, strip->rows));
    const wgi_kernels *kernels = work->kernels;
    const bool is_thin = work->gemm->product.rows <= WGI_FEW_ROWS;
    const size_t read = work->gemm->method == WGI_BY_DOTS ? 4 * kernels->lanes : kernels->nr;
    const size_t iterations = strip->cols * self->p.k * (is_thin ? 1 : strip->rows) /
                              (is_thin ? read : kernels->mr * kernels->nr * kernels->k_unroll);
    const size_t fastest = is_thin ? read * wgi_width(work->gemm->type) : WGI_ALIGNMENT;
    for (self->ahead.shift = 4;
         2U << self->ahead.shift <= fastest && iterations << self->ahead.shift < bytes;)
        self->ahead.shift++;
    self->ahead.pace = (uintptr_t)1 << self->ahead.shift;
}

/* The rows are cut evenly, since a short last block would leave no time to prefetch the next. */
static size_t block_height(const job *work, size_t rows) {
    const size_t blocks = wgi_divide_up(wgi_max(rows, 1), work->gemm->mc);
    return wgi_round_up(wgi_divide_up(rows, blocks), work->kernels->mr);
}

static request request_a(const job *work, const block *of, size_t row, size_t rows_ahead) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): set when prefetching */
    wgi_region rows = {of->region.row + row, of->k_start,
                       wgi_min(block_height(work, of->region.rows), of->region.rows - row), of->k};
    return (request){area_of_factor(work, &work->a, rows), rows_ahead};
}

static request request_b(const job *work, const block *of, size_t rows_ahead) {
    /* Dot products read b row after row for each few rows of a, which the hardware foresees. */
    if (work->gemm->method == WGI_BY_DOTS && work->gemm->product.rows > WGI_FEW_ROWS)
        return (request){.rows = 0};
    if (work->packed_b) {
        const size_t k = wgi_packed_terms(work->gemm, of->k);
        const size_t bytes = of->region.cols * wgi_width(work->gemm->type);
        const size_t at =
            wgi_packed_offset(work->kernels, work->gemm, of->k_start, of->k, of->region.col);
        return (request){{(uintptr_t)work->packed_b + at, bytes, k, .bytes = bytes}, rows_ahead};
    }
    wgi_region terms = {of->k_start, of->region.col, of->k, of->region.cols};
    return (request){area_of_factor(work, &work->b, terms), rows_ahead};
}

/* ---- Multiplying ---- */

/* What a strip will write that is not in the thread's own scratch. */
static wgi_matrix claimed_at(const worker *self, const wgi_region *strip) {
    const job *work = self->work;
    wgi_matrix target = self->finishes ? *work->epilogue->result : self->c;
    target.data = address_of(work, &target, strip->row, strip->col);
    return target;
}

static const wgi_short_epilogue *short_epilogue_at(const job *work, const wgi_region *strip,
                                                   wgi_short_epilogue *moved) {
    *moved = *work->epilogue->is_short;
    moved->addend.data = address_of(work, &moved->addend, strip->row, strip->col);
    moved->gate.data = address_of(work, &moved->gate, strip->row, strip->col);
    return moved;
}

static bool should_skip_zeros(worker *self) {
    const wgi_kernels *kernels = self->work->kernels;
    if (!self->work->gemm->skips_zeros || !kernels->looks_sparse(&self->p))
        return false;
    if (self->block_of_b == UNCHECKED)
        self->block_of_b = kernels->has_finite_b(&self->p) ? FINITE : NOT_FINITE;
    return self->block_of_b == FINITE;
}

/* Multiplies a region of c strip by strip. `a` starts at the region's first row, and the caller has
 * set self->p.b. */
static void multiply_strips(worker *self, const wgi_factor *a, const wgi_region *region) {
    const job *work = self->work;
    const wgi_gemm *gemm = work->gemm;
    const bool is_short = work->epilogue && work->epilogue->is_short;
    wgi_short_epilogue then;
    wgi_product *p = &self->p;
    p->rows = region->rows, p->cols = region->cols;
    p->a = a->matrix, p->a_picks = a->picks;
    /* The sparse kernel needs many rows to pay for bringing b into the cache. */
    const bool is_sparse = should_skip_zeros(self);
    const bool in_strips = !is_sparse && ((self->finishes && !is_short) || gemm->prefetches);
    const size_t height = in_strips ? gemm->strip_rows : region->rows;
    p->c.row_stride = self->c.data ? self->c.row_stride : (ptrdiff_t)region->cols;
    for (size_t row = 0; row < region->rows; row += height) {
        p->rows = wgi_min(height, region->rows - row);
        const wgi_region strip = {region->row + row, region->col, p->rows, region->cols};
        const wgi_factor rows = factor_at(work, a, row, 0);
        p->a.data = rows.matrix.data, p->a_picks = rows.picks;
        p->c.data = self->c.data
                        ? address_of(work, &self->c, strip.row, strip.col)
                        : self->scratch + gemm->strip_at +
                              strip.row * strip.cols * wgi_width(gemm->type) % WGI_ALIGNMENT;
        if (gemm->prefetches)
            plan_prefetch(self, &strip);
        if (gemm->claims)
            p->claimed = claimed_at(self, &strip);
        if (is_short)
            p->then = short_epilogue_at(work, &strip, &then);
        (is_sparse ? work->kernels->sparse : wgi_gemm_kernel(work->kernels, gemm))(p);
        if (self->finishes && !is_short)
            work->epilogue->finish(work->epilogue->context, &strip, &p->c);
    }
}

/* These terms of some rows of a, as the kernel is to read them. */
static wgi_factor block_of_a(const worker *self, const wgi_region *terms) {
    const job *work = self->work;
    const wgi_gemm *gemm = work->gemm;
    wgi_factor a = factor_at(work, &work->a, terms->row, terms->col);
    if (work->prologue)
        a.matrix =
            work->prologue->fetch(work->prologue->context, terms, self->scratch + gemm->fetched_at);
    if (!gemm->packs_a)
        return a;
    return (wgi_factor){wgi_pack_a(work->kernels, gemm, terms->rows, terms->cols, &a,
                                   self->scratch + gemm->packed_a_at),
                        NULL};
}

/* Multiplies `cols` columns of a block, MC rows at a time. */
static void multiply_rows(worker *self, const block *current, size_t col, size_t cols) {
    const job *work = self->work;
    const wgi_gemm *gemm = work->gemm;
    const size_t all = current->region.rows;
    const size_t height = gemm->packs_a || gemm->prefetches || gemm->skips_zeros || work->prologue
                              ? block_height(work, all)
                              : all;
    for (size_t row = 0; row < all; row += height) {
        const wgi_region rows = {current->region.row + row, col, wgi_min(height, all - row), cols};
        const wgi_factor a =
            block_of_a(self, &(wgi_region){rows.row, current->k_start, rows.rows, current->k});
        if (gemm->prefetches)
            self->next_a = row + height < all ? request_a(work, current, row + height, rows.rows)
                                              : request_a(work, &self->next, 0, rows.rows);
        multiply_strips(self, &a, &rows);
    }
}

/* The columns of a block of b that are read where they lie. If the microkernel reads whole vectors,
 * a last panel that ends within one is packed. */
static size_t columns_in_place(const job *work, size_t cols) {
    const wgi_kernels *kernels = work->kernels;
    if (work->gemm->packs_b)
        return 0;
    const bool all =
        work->gemm->method == WGI_BY_DOTS || kernels->reads_parts || !(cols & (kernels->lanes - 1));
    return all ? cols : cols / kernels->nr * kernels->nr;
}

/* Multiplies one block, packing b if needed. */
static void multiply_block(worker *self, const block *current) {
    const job *work = self->work;
    const size_t nr = work->kernels->nr, lanes = work->kernels->lanes;
    const size_t col = current->region.col, cols = current->region.cols;
    const size_t in_place = columns_in_place(work, cols), rest = cols - in_place;
    wgi_product *p = &self->p;
    p->k = wgi_packed_terms(work->gemm, current->k);
    self->block_of_b = UNCHECKED;
    if (in_place) {
        p->b = factor_at(work, &work->b, current->k_start, col).matrix;
        p->b_panel_stride = (ptrdiff_t)nr;
        multiply_rows(self, current, col, in_place);
    }
    if (!rest)
        return;
    if (work->packed_b) {
        const size_t at =
            wgi_packed_offset(work->kernels, work->gemm, current->k_start, current->k, col);
        p->b = (wgi_matrix){(char *)work->packed_b + at, (ptrdiff_t)nr, 1};
    } else {
        const wgi_factor b = factor_at(work, &work->b, current->k_start, col + in_place);
        p->b = wgi_pack_b(work->kernels, work->gemm, current->k, rest, &b,
                          wgi_min(nr, (rest + lanes - 1) & ~(lanes - 1)), self->scratch);
    }
    p->b_panel_stride = (ptrdiff_t)(nr * p->k);
    multiply_rows(self, current, col + in_place, rest);
}

/* The block that starts `col` columns and `k_start` terms into a part. Past the part's last column
 * it is empty. */
static inline block block_at(const wgi_gemm *gemm, const block *part, size_t col, size_t k_start) {
    const wgi_region *all = &part->region;
    if (col >= all->cols)
        return (block){{0}, 0, 0};
    return (block){{all->row, all->col + col, all->rows, wgi_min(gemm->nc, all->cols - col)},
                   part->k_start + k_start,
                   wgi_min(gemm->kc, part->k - k_start)};
}

/* Multiplies all blocks of a part. `after` is the part that this thread is likely to take next,
 * whose first block is prefetched. */
static void multiply_blocks(const job *work, const block *part, const block *after, void *c,
                            size_t thread) {
    const wgi_gemm *gemm = work->gemm;
    worker self;
    self.work = work;
    self.c = (wgi_matrix){c, work->c.row_stride, 1};
    self.scratch = work->scratch + thread * gemm->worker_size;
    self.ahead = (wgi_prefetcher){0};
    self.p.ahead = &self.ahead, self.p.c.col_stride = 1, self.p.then = NULL,
    self.p.claimed.data = NULL, self.p.clears_zeros = gemm->product.clears_zeros;
    for (size_t col = 0, k_start = 0; col < part->region.cols;) {
        const block current = block_at(gemm, part, col, k_start);
        const bool last = k_start + gemm->kc >= part->k;
        self.p.add = k_start > 0 || gemm->product.add;
        self.finishes = last && work->epilogue && gemm->slices == 1;
        col += last ? gemm->nc : 0;
        k_start = last ? 0 : k_start + gemm->kc;
        if (gemm->prefetches) {
            self.next = col < part->region.cols ? block_at(gemm, part, col, k_start)
                                                : block_at(gemm, after, 0, 0);
            self.next_b = request_b(work, &self.next, current.region.rows);
        }
        multiply_block(&self, &current);
    }
}

/* ---- Splitting among threads ---- */

static size_t slice_of(const wgi_gemm *gemm, size_t part) {
    return gemm->slices_are_inner ? part % gemm->slices
                                  : part / (gemm->row_parts * gemm->col_parts);
}

/* The region and terms of part number `part`. It is empty if that is past the last, or if rounding
 * up the others' sizes has left it nothing. */
static block part_at(const job *work, size_t part) {
    const wgi_gemm *gemm = work->gemm;
    const wgi_product *p = &gemm->product;
    const size_t regions = gemm->row_parts * gemm->col_parts, slice = slice_of(gemm, part);
    const size_t region = gemm->slices_are_inner ? part / gemm->slices : part % regions;
    const size_t rows = gemm->part_rows, cols = gemm->part_cols;
    const size_t k = gemm->slice_k, k_start = slice * k;
    size_t row = region / gemm->col_parts * rows, col = region % gemm->col_parts * cols;
    if (row >= p->rows || col >= p->cols || slice >= gemm->slices)
        return (block){{0}, 0, 0};
    return (block){{row, col, wgi_min(rows, p->rows - row), wgi_min(cols, p->cols - col)},
                   k_start,
                   wgi_min(k, p->k - k_start)};
}

static void multiply_part(const void *context, size_t part, size_t thread) {
    const job *work = context;
    const wgi_gemm *gemm = work->gemm;
    const block own = part_at(work, part), after = part_at(work, part + 1);
    char *partial = work->partials + slice_of(gemm, part) * wgi_gemm_result_size(gemm);
    multiply_blocks(work, &own, &after, gemm->slices > 1 ? partial : work->c.data, thread);
}

static void add_slices(const job *work, wgi_cpu *cpu) {
    const wgi_gemm *gemm = work->gemm;
    const wgi_product *p = &gemm->product;
    wgi_add_parts(cpu, gemm->type, p->rows * p->cols, work->c.data, work->partials, gemm->slices);
    if (work->epilogue)
        work->epilogue->finish(work->epilogue->context, &(wgi_region){0, 0, p->rows, p->cols},
                               &work->c);
}

void wgi_gemm_run(wgi_cpu *cpu, const wgi_gemm *gemm, const wgi_gemm_call *call) {
    const wgi_product *p = &gemm->product;
    const job work = {gemm,
                      cpu->kernels[gemm->type],
                      call->prologue,
                      call->epilogue,
                      {{(void *)call->a, p->a.row_stride, p->a.col_stride}, call->picks[0]},
                      {{(void *)call->b, p->b.row_stride, p->b.col_stride}, call->picks[1]},
                      {call->c, p->c.row_stride, 1},
                      call->packed_b,
                      call->scratch,
                      (char *)call->scratch + gemm->workers * gemm->worker_size};
    const size_t parts = gemm->slices * gemm->row_parts * gemm->col_parts;
    if (parts == 1) {
        multiply_blocks(&work, &(block){{0, 0, p->rows, p->cols}, 0, p->k}, &(block){{0}, 0, 0},
                        call->c, 0);
    } else if (gemm->workers > 1) {
        wgi_parallel(cpu, parts, multiply_part, &work);
    } else {
        for (size_t part = 0; part < parts; part++)
            multiply_part(&work, part, 0);
    }
    if (gemm->slices > 1)
        add_slices(&work, cpu);
}
