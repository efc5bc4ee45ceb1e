/* The rules are by kernel. Each walks over a shape, along which the input and the result are both
 * laid out: a stride of 0 in the input is a broadcast, and one in the result a sum. */
#include "ops/derivatives/dependence.h"

#include "core/backends/cpu/kernels/convolve.h"
#include "core/backends/cpu/kernels/cumulative.h"
#include "core/backends/cpu/kernels/indexing.h"
#include "core/backends/cpu/kernels/pool.h"
#include "core/backends/cpu/kernels/reduce.h"
#include "core/backends/cpu/kernels/scatter.h"
#include "core/backends/cpu/kernels/triangular.h"
#include "core/tape/compute.h"

bool wgi_read_constant(const wgi_dependent *x, wgi_tensor *value) {
    if (!x->constant.tape || x->sets || !wgi_compute(&x->constant, 1))
        return false;
    *value = wgi_value(x->constant);
    return true;
}

/* One input of one node. */
typedef struct edge {
    wgi_column_sets *all;
    const wgi_subgraph_node *node;
    const wgi_dependent *in;
    size_t which;
    uint32_t *out;
    const uint32_t *sets; /* of the input */
    wgt_shape from, to;   /* the shapes of the input and the result */
} edge;

/* A layout of sets. Its type makes offsets in bytes count elements. */
static wgi_tensor grid(wgt_shape shape) { return wgi_dense(WGT_BYTE, &shape, NULL); }

static wgi_tensor grid3(size_t outer, size_t length, size_t inner) {
    return grid(WGT_SHAPE((int64_t)outer, (int64_t)length, (int64_t)inner));
}

/* out |= in, at each position of the shape to which the layouts broadcast. With a mask, which
 * broadcasts too, it skips the positions where that is 0. */
static void unite(const edge *e, uint32_t *out, wgi_tensor to, const uint32_t *in, wgi_tensor from,
                  const wgi_tensor *mask) {
    const wgi_tensor *layouts[] = {&to, &from, mask ? mask : &to};
    wgt_shape shape;
    int64_t index[WGT_MAX_RANK] = {0}, at[3] = {0}, strides[WGT_MAX_RANK][3];
    wgi_broadcast_shapes(&to.shape, &from.shape, &shape);
    for (int axis = 0; axis < shape.rank; axis++)
        for (int k = 0; k < 3; k++)
            strides[axis][k] = wgi_broadcast_stride(layouts[k], shape.rank, axis);
    for (size_t left = wgi_count(&shape); left--;) {
        if (!mask || wgi_load(wgi_offset(mask->data, mask->type, at[2]), mask->type, 0) != 0)
            out[at[0]] = wgi_union(e->all, out[at[0]], in[at[1]]);
        for (int axis = shape.rank; axis--; index[axis] = 0) {
            const bool goes_on = ++index[axis] < shape.size[axis];
            for (int k = 0; k < 3; k++)
                at[k] += strides[axis][k] * (goes_on ? 1 : 1 - shape.size[axis]);
            if (goes_on)
                break;
        }
    }
}

/* The input's sets are united down to the shape `groups`, and that is broadcast to the result. */
static void through_groups(const edge *e, wgi_tensor to, wgi_tensor groups, wgi_tensor from) {
    wgt_tape *tape = e->all->tape;
    uint32_t *sums = wgi_take_zeros(tape, &tape->work, wgi_count(&groups.shape) * sizeof *sums);
    if (!sums)
        return;
    unite(e, sums, groups, e->sets, from, NULL);
    unite(e, e->out, to, sums, groups, NULL);
}

/* Both are [outer, any length, inner], and every element along the middle axis meets every other.
 */
static void along_middle(const edge *e, size_t outer, size_t inner) {
    through_groups(e, grid3(outer, wgi_count(&e->to) / (outer * inner), inner),
                   grid3(outer, 1, inner),
                   grid3(outer, wgi_count(&e->from) / (outer * inner), inner));
}

/* ---- Elements that stay apart ---- */

static bool is_masked_by_other(const edge *e) {
    const unsigned opcode = e->node->op->opcode;
    return e->node->op->kind == WGI_ELEMENTWISE &&
           (opcode == OP_mul || opcode == OP_mul_or_zero || opcode == OP_mul_by_mask ||
            opcode == OP_mul_gradients || opcode == OP_when);
}

static void by_elements(const edge *e) {
    wgi_tensor mask;
    const bool is_masked = is_masked_by_other(e) && wgi_read_constant(&e->in[!e->which], &mask);
    const bool is_reshape =
        e->node->op->kind == WGI_VIEW && wgi_count(&e->from) == wgi_count(&e->to);
    unite(e, e->out, grid(e->to), e->sets, grid(is_reshape ? e->to : e->from),
          is_masked ? &mask : NULL);
}

static void by_permutation(const edge *e) {
    const wgi_tensor from = grid(e->from);
    wgi_tensor permuted = grid(e->to);
    for (int axis = 0; axis < e->to.rank; axis++)
        permuted.stride[axis] = from.stride[((const int *)e->node->attr)[axis]];
    unite(e, e->out, grid(e->to), e->sets, permuted, NULL);
}

static void by_running_sums(const edge *e) {
    const wgi_cumulative_attr *along = e->node->attr;
    for (size_t line = 0; line * (size_t)along->length < wgi_count(&e->to); line++)
        for (size_t i = 0, set = 0; i < (size_t)along->length; i++) {
            const size_t at = position_in_line(along, line, i);
            set = e->out[at] = wgi_union(e->all, (uint32_t)set, e->sets[at]);
        }
}

/* ---- Indexing. `reads` is false for its adjoint, whose result is the indexed tensor. ---- */

static void by_indices(const edge *e, int axis, const wgi_dependent *indices, bool reads) {
    const wgt_shape *whole = reads ? &e->from : &e->to;
    const size_t outer = wgi_span(whole, 0, axis), inner = wgi_span(whole, axis + 1, whole->rank);
    const size_t size = (size_t)whole->size[axis], count = wgi_count(&indices->layout->shape);
    wgi_tensor known;
    if (!wgi_read_constant(indices, &known)) {
        along_middle(e, outer, inner);
        return;
    }
    for (size_t j = 0; j < count; j++) {
        const double index = wgi_element(&known, j);
        for (size_t k = 0; k < outer * inner && index >= 0 && index < (double)size; k++) {
            const size_t in_whole = (k / inner * size + (size_t)index) * inner + k % inner;
            const size_t in_part = (k / inner * count + j) * inner + k % inner;
            uint32_t *out = &e->out[reads ? in_part : in_whole];
            *out = wgi_union(e->all, *out, e->sets[reads ? in_whole : in_part]);
        }
    }
}

static void by_indexing(const edge *e, const wgi_indexing *by, size_t indices, bool reads) {
    if (by->kind == WGI_GATHER) {
        by_indices(e, by->axis, &e->in[indices], reads);
        return;
    }
    wgi_tensor part = grid(reads ? e->from : e->to);
    const ptrdiff_t offset = wgi_narrow(&part, by);
    if (reads)
        unite(e, e->out, grid(e->to), e->sets + offset, part, NULL);
    else
        unite(e, e->out + offset, part, e->sets, grid(e->from), NULL);
}

/* ---- Matrices and images ---- */

/* The last two axes with a new one of size 1 at `position`, from 0 to 2, among them. */
static wgi_tensor with_third_axis(wgi_tensor x, int position) {
    for (int axis = x.shape.rank; axis > x.shape.rank - 2 + position; axis--)
        x.shape.size[axis] = x.shape.size[axis - 1], x.stride[axis] = x.stride[axis - 1];
    x.shape.size[x.shape.rank++ - 2 + position] = 1;
    return x;
}

static bool has_a_zero(const wgi_tensor *x) {
    for (size_t i = 0, count = wgi_count(&x->shape); i < count; i++)
        if (wgi_element(x, i) == 0)
            return true;
    return false;
}

/* A constant factor with zeros masks the terms, which are [rows, k, cols]. */
static void by_product(const edge *e) {
    wgi_tensor other;
    if (e->to.rank < WGT_MAX_RANK && wgi_read_constant(&e->in[!e->which], &other) &&
        has_a_zero(&other)) {
        other = with_third_axis(other, e->which ? 2 : 0);
        unite(e, e->out, with_third_axis(grid(e->to), 1), e->sets,
              with_third_axis(grid(e->from), e->which ? 0 : 2), &other);
        return;
    }
    wgt_shape lines = e->from;
    lines.size[lines.rank - 1 - (int)e->which] = 1;
    through_groups(e, grid(e->to), grid(lines), grid(e->from));
}

static void by_matrices(const edge *e) {
    wgt_shape batch = e->from;
    batch.size[batch.rank - 2] = batch.size[batch.rank - 1] = 1;
    through_groups(e, grid(e->to), grid(batch), grid(e->from));
}

/* The input that a tap reads for an output, or -1: see wgi_slide. */
static int64_t tap_source(const wgi_slide *slide, int64_t output, int64_t tap) {
    const int64_t at = output * slide->stride + tap * slide->dilation - slide->padding;
    return at < 0 || at % slide->spread || at / slide->spread >= slide->in ? -1
                                                                           : at / slide->spread;
}

/* A pixel depends on all the channels in its window. */
static void by_windows(const edge *e, const wgi_slide slide[2]) {
    const int64_t channels = e->from.size[3], filters = e->to.size[3];
    for (int64_t pixel = 0; pixel * filters < (int64_t)wgi_count(&e->to); pixel++) {
        const int64_t row = pixel / slide[1].out, image = row / slide[0].out;
        uint32_t set = 0;
        for (int64_t tap = 0; tap < slide[0].taps * slide[1].taps; tap++) {
            const int64_t y = tap_source(&slide[0], row % slide[0].out, tap / slide[1].taps),
                          x = tap_source(&slide[1], pixel % slide[1].out, tap % slide[1].taps);
            for (int64_t c = 0; y >= 0 && x >= 0 && c < channels; c++)
                set = wgi_union(
                    e->all, set,
                    e->sets[((image * slide[0].in + y) * slide[1].in + x) * channels + c]);
        }
        for (uint32_t *out = e->out + pixel * filters; out < e->out + (pixel + 1) * filters; out++)
            *out = wgi_union(e->all, *out, set);
    }
}

/* ---- Any op ---- */

static void by_anything(const edge *e) { along_middle(e, 1, 1); }
static void by_rows(const edge *e) { along_middle(e, wgi_span(&e->from, 0, e->from.rank - 1), 1); }

static void by_reduction(const edge *e) {
    const size_t inner = (size_t)((const wgi_reduce_attr *)e->node->attr)->inner;
    along_middle(e, wgi_count(&e->to) / inner, inner);
}

static void by_placement(const edge *e) {
    const wgi_placement *where = (const wgi_placement *)e->node->attr + e->which;
    by_indexing(e, &where->indexing, where->indices, false);
}

static void by_scatter(const edge *e) {
    if (e->which == 0)
        by_elements(e);
    else
        by_indices(e, (int)((const wgi_scatter_attr *)e->node->attr)->axis, &e->in[1], false);
}

static void by_triangular(const edge *e) {
    (((const wgi_triangular_attr *)e->node->attr)->kind < WGI_SOLVE ? by_elements : by_matrices)(e);
}

static void by_convolution(const edge *e) {
    if (e->which == 0)
        by_windows(e, ((const wgi_convolve_attr *)e->node->attr)->slide);
    else
        by_anything(e);
}

static void by_pooling(const edge *e) {
    const wgi_pool_attr *how = e->node->attr;
    if (how->kind == WGI_POOL_SPREAD)
        by_anything(e);
    else
        by_windows(e, how->slide);
}

static void (*const rules[WGI_KERNEL_COUNT])(const edge *e) = {
    [WGI_KERNEL_mark_absent] = by_elements, [WGI_KERNEL_assemble] = by_placement,
    [WGI_KERNEL_concat] = by_placement,     [WGI_KERNEL_scatter] = by_scatter,
    [WGI_KERNEL_reduce] = by_reduction,     [WGI_KERNEL_softmax] = by_rows,
    [WGI_KERNEL_product] = by_rows,         [WGI_KERNEL_cumulative] = by_running_sums,
    [WGI_KERNEL_matmul] = by_product,       [WGI_KERNEL_triangular] = by_triangular,
    [WGI_KERNEL_lu] = by_matrices,          [WGI_KERNEL_orthogonal] = by_matrices,
    [WGI_KERNEL_convolve] = by_convolution, [WGI_KERNEL_pool] = by_pooling,
};

void wgi_add_dependence(wgi_column_sets *all, const wgi_subgraph_node *node,
                        const wgi_dependent *in, size_t which,
                        uint32_t *out) { /* NOLINT(readability-non-const-parameter) */
    const edge e = {
        all, node, in, which, out, in[which].sets, in[which].layout->shape, node->layout->shape};
    const wgi_op *op = node->op;
    if (!wgi_count(&e.from) || !wgi_count(&e.to))
        return;
    if (op->indexes)
        by_indexing(&e, node->attr, 1, true);
    else if (op->kind == WGI_VIEW && node->count > 1) /* a norm, with a rule of its own */
        by_anything(&e);
    else if (op->kind == WGI_VIEW && node->attr_size)
        by_permutation(&e);
    else if (op->kind == WGI_VIEW || op->kind == WGI_ELEMENTWISE || op->kind == WGI_CAST)
        by_elements(&e);
    else
        (rules[op->kernel] ? rules[op->kernel] : by_anything)(&e);
}
