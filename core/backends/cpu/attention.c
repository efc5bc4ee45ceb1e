/* The CPU's version of kernels/attend.h. It takes the queries in blocks, whose scores stay in the
 * cache, and uses matrix products. Keys that a causal mask hides from a whole block are skipped. */
#include "core/backends/cpu/kernels/attend.h"
#include "core/backends/cpu/kernels/cpu_only.h"

enum {
    BLOCK = 96,    /* queries */
    KEY_UNIT = 64, /* a block takes a multiple of this many keys, or all */
    ROW_COST = 8   /* of a softmax, for each element */
};

/* The work on one block. Without `scratch`, it only finds how much of that the products need. */
typedef struct block {
    const wgi_head *head;
    wgi_cpu *cpu;
    size_t first, queries, keys;
    wgi_matrix weights, slopes; /* [queries, keys]: p, and the gradient of the scores */
    char *scratch;
    size_t needed;
} block;

static wgi_matrix rows_of(const block *at, wgi_matrix x) {
    x.data = x.data ? wgi_entry_at(&x, at->head->type, at->first, 0) : NULL;
    return x;
}

static void multiply(block *at, wgi_product product) {
    const wgi_gemm gemm = wgi_gemm_layout(at->cpu, at->head->type, &product,
                                          wgi_gemm_threads(at->cpu, &product, 1), false);
    at->needed = wgi_max(at->needed, wgi_gemm_scratch(&gemm));
    if (at->scratch)
        wgi_gemm_run(at->cpu, &gemm,
                     &(wgi_gemm_call){product.a.data, product.b.data, product.c.data,
                                      .scratch = at->scratch});
}

static wgi_matrix row_at(const block *at, const wgi_matrix *x, wgt_type type, size_t row) {
    return (wgi_matrix){wgi_entry_at(x, type, at->first + row, 0), 0, x->col_stride};
}

/* The row of `slopes` is still free, and takes the mask as floats. */
static void apply_masks(const block *at, size_t row, size_t keys, const wgi_matrix *scores) {
    const wgi_head *head = at->head;
    const wgi_kernels *kernels = at->cpu->kernels[head->type];
    if (head->bias.data) {
        const wgi_matrix bias = row_at(at, &head->bias, head->type, row);
        kernels->add(1, keys, scores, scores, &bias);
    }
    if (!head->visible.data)
        return;
    const wgi_matrix visible = row_at(at, &head->visible, head->visible_type, row);
    const wgi_matrix mask = {wgi_entry_at(&at->slopes, head->type, row, 0), 0, 1};
    void *hidden = head->type == WGT_FLOAT32 ? (void *)&(float){-INFINITY} : &(double){-INFINITY};
    wgi_convert(1, keys, &mask, head->type, &visible, head->visible_type);
    kernels->select(1, keys, scores, &mask, scores, &(wgi_matrix){hidden, 0, 0});
}

static void weigh_rows(const void *context, size_t first, size_t end) {
    const block *at = context;
    const wgt_type type = at->head->type;
    for (size_t row = first; row < end; row++) {
        const size_t keys = keys_seen(at->head, at->first + row);
        const wgi_matrix scores = {wgi_entry_at(&at->weights, type, row, 0), 0, 1};
        memset(wgi_entry_at(&scores, type, 0, keys), 0, (at->keys - keys) * wgi_width(type));
        if (!keys)
            continue;
        apply_masks(at, row, keys, &scores);
        at->cpu->kernels[type]->softmax(
            &(wgi_softmax){WGI_SOFTMAX, keys, scores.data, .out = scores.data}, 0, 1);
    }
}

static void pass_rows_back(const void *context, size_t first, size_t end) {
    const block *at = context;
    const wgt_type type = at->head->type;
    for (size_t row = first; row < end; row++)
        at->cpu->kernels[type]->softmax_gradient(at->keys, wgi_entry_at(&at->weights, type, row, 0),
                                                 wgi_entry_at(&at->slopes, type, row, 0));
}

static void each_row(const block *at, wgi_range_task *task) {
    if (at->scratch)
        wgi_parallel_range(at->cpu, at->queries, ROW_COST * at->keys, task, at);
}

static void attend(block *at, bool gradients) {
    const wgi_head *head = at->head;
    const size_t queries = at->queries, keys = at->keys, width = head->width,
                 outputs = head->outputs;
    const wgi_matrix q = rows_of(at, head->q), g = rows_of(at, head->g);
    at->weights.row_stride = at->slopes.row_stride = (ptrdiff_t)keys;
    const wgi_matrix p = at->weights, ds = at->slopes;
    multiply(at, (wgi_product){queries, keys, width, q, wgi_swap_axes(head->k), .c = p});
    each_row(at, weigh_rows);
    if (!gradients) {
        multiply(at, (wgi_product){queries, outputs, keys, p, head->v, .c = rows_of(at, head->y)});
        return;
    }
    multiply(at, (wgi_product){keys, outputs, queries, wgi_swap_axes(p), g, head->dv, .add = true});
    multiply(at, (wgi_product){queries, keys, outputs, g, wgi_swap_axes(head->v), .c = ds});
    each_row(at, pass_rows_back);
    multiply(at, (wgi_product){queries, width, keys, ds, head->k, .c = rows_of(at, head->dq)});
    multiply(at, (wgi_product){keys, width, queries, wgi_swap_axes(ds), q, head->dk, .add = true});
}

/* ---- Heads and threads ---- */

static bool wants_gradients(const wgi_call *call) {
    return ((const wgi_attend_attr *)call->attr)->gradients;
}

/* The bytes of a block's weights, and of its slopes. */
static size_t block_size(const wgi_call *call) {
    const size_t queries = wgi_min(BLOCK, wgi_rows_of(&call->in[0]));
    return wgi_round_up(queries * wgi_rows_of(&call->in[1]) * wgi_width(call->out->type),
                        WGI_ALIGNMENT);
}

/* Each thread takes whole heads, if there are enough. Otherwise they share each product. */
static bool splits_heads(const wgi_call *call) {
    const wgi_tensor *q = &call->in[0];
    const wgi_product scores = {wgi_rows_of(q), wgi_rows_of(&call->in[1]), .k = 4 * wgi_cols_of(q)};
    const size_t threads = wgi_gemm_threads(call->cpu, &scores, wgi_batch_of(q));
    return threads > 1 && wgi_batch_of(q) >= threads;
}

static void attend_head(const void *context, size_t index, size_t worker) {
    const wgi_call *call = context;
    const wgi_head head = head_at(call, index);
    wgi_cpu alone = wgi_one_thread(call->cpu);
    char *room = (char *)call->scratch + worker * call->setup->blocks.split.part_size;
    block at = {&head, splits_heads(call) ? &alone : call->cpu, .weights = {room, 0, 1},
                .slopes = {room + block_size(call), 0, 1}, .scratch = room + 2 * block_size(call)};
    if (wants_gradients(call)) {
        memset(head.dk.data, 0, head.keys * head.width * wgi_width(head.type));
        memset(head.dv.data, 0, head.keys * head.outputs * wgi_width(head.type));
    }
    for (; at.first < head.queries; at.first += at.queries) {
        at.queries = wgi_min(BLOCK, head.queries - at.first);
        const size_t seen = wgi_max(keys_seen(&head, at.first + at.queries - 1), 1);
        at.keys = wgi_min(wgi_round_up(seen, KEY_UNIT), head.keys);
        attend(&at, wants_gradients(call));
    }
}

static wgi_matrix strides_of(const wgi_tensor *x) {
    return (wgi_matrix){NULL, x->stride[x->shape.rank - 2], x->stride[x->shape.rank - 1]};
}

/* Tries each size that a block can have. */
static size_t scratch_of_products(const wgi_call *call, wgi_cpu *cpu) {
    const wgi_tensor *in = call->in;
    const wgi_head head = {in->type,
                           .queries = wgi_rows_of(in),
                           .keys = wgi_rows_of(in + 1),
                           .width = wgi_cols_of(in),
                           .outputs = wgi_cols_of(in + 2),
                           .q = strides_of(in),
                           .k = strides_of(in + 1),
                           .v = strides_of(in + 2),
                           .g = strides_of(wants_gradients(call) ? in + 3 : in)};
    block at = {&head, cpu, .weights = {NULL, 0, 1}, .slopes = {NULL, 0, 1}};
    const size_t least = ((const wgi_attend_attr *)call->attr)->causal ? KEY_UNIT : head.keys;
    for (size_t keys = least; at.keys < head.keys; keys += KEY_UNIT) {
        at.keys = wgi_min(keys, head.keys);
        at.queries = wgi_min(BLOCK, head.queries);
        attend(&at, wants_gradients(call));
        at.queries = (head.queries - 1) % BLOCK + 1;
        attend(&at, wants_gradients(call));
    }
    return wgi_round_up(at.needed, WGI_ALIGNMENT);
}

/* A broadcast can give so many keys that the size of their scores would wrap. */
static bool scores_fit(const wgi_call *call) {
    const size_t queries = wgi_min(BLOCK, wgi_rows_of(&call->in[0]));
    const size_t per_key = 2 * queries * wgi_width(call->out->type) * wgi_threads(call->cpu);
    return wgi_rows_of(&call->in[1]) <= PTRDIFF_MAX / wgi_max(per_key, 1);
}

void wgi_tuned_attend_setup(const wgi_call *call, wgi_setup *setup) {
    if (!scores_fit(call)) {
        setup->scratch = PTRDIFF_MAX; /* which no allocation gives */
        return;
    }
    wgi_cpu alone = wgi_one_thread(call->cpu);
    const size_t size =
        2 * block_size(call) + scratch_of_products(call, splits_heads(call) ? &alone : call->cpu);
    setup->blocks.split.part_size = size;
    setup->scratch = size * (splits_heads(call) ? wgi_threads(call->cpu) : 1);
    setup->work = splits_heads(call) ? 2 * WGI_GRAIN : ROW_COST * block_size(call);
}

wgt_status wgi_tuned_attend_kernel(const wgi_call *call) {
    wgi_cpu alone = wgi_one_thread(call->cpu);
    wgi_parallel(splits_heads(call) ? call->cpu : &alone, wgi_batch_of(&call->in[0]), attend_head,
                 call);
    return WGT_OK;
}
