/* Accumulates adjoints: adds up the terms that a node's users pass back to it. */
#include "core/autodiff/accumulate.h"

#include "core/autodiff/absent.h"
#include "core/backends/cpu/kernels/indexing.h"
#include "core/backends/cpu/map.h"
#include "core/tape/record.h"
#include "core/tape/small.h"

#include <string.h>

/* An adjoint that is still being accumulated: the total of the full-size terms so far, and the
 * partial gradients from nodes that index this one, which wgi_total adds at the end. */
typedef struct wgi_sum {
    wgt_var total;
    const wgi_partial_gradient *partials;
    const wgi_partial_gradient *products; /* that wait for wgi_op.joined_rule */
    size_t rows;                          /* the sum of their rows_to_join */
    bool private_total; /* nothing else refers to `total`, so an eager sweep may add in place */
} wgi_sum;

void wgi_touch(wgi_sweep *sweep, uint32_t index) {
    if (sweep->touched[index / WGI_PAGE])
        return;
    sweep->touched[index / WGI_PAGE] = true;
    const uint32_t first = index / WGI_PAGE * WGI_PAGE;
    for (size_t i = first, end = wgi_min(first + WGI_PAGE, sweep->end); i < end; i++)
        sweep->adjoints[i].scalar = WGI_ABSENT;
    sweep->floor = (uint32_t)wgi_min(sweep->floor, first);
}

static wgi_adjoint *adjoint_of(wgi_sweep *sweep, uint32_t index) {
    if (!sweep->marks)
        wgi_touch(sweep, index);
    return &sweep->adjoints[index - sweep->base];
}

static bool holds_number(const wgi_sweep *sweep, uint32_t index) {
    return !sweep->marks && wgi_is_scalar(wgi_node_at(sweep->tape, index));
}

static bool holds_node(const wgi_sweep *sweep, uint32_t index) {
    return sweep->marks && wgi_is_scalar(wgi_node_at(sweep->tape, index));
}

/* ---- Small tensors, in an eager sweep ---- */

static bool holds_elements(const wgi_sweep *sweep, uint32_t index) {
    return !sweep->marks && wgi_is_small(wgi_node_at(sweep->tape, index));
}

void *wgi_small_adjoint(wgi_sweep *sweep, uint32_t index, bool *is_new) {
    wgi_adjoint *adjoint = adjoint_of(sweep, index);
    *is_new = wgi_is_absent(adjoint->scalar);
    if (!*is_new)
        return adjoint->result->elements;
    wgt_tape *tape = sweep->tape;
    const wgi_details *small = wgi_node_at(tape, index)->details;
    wgi_result *result = wgi_take(
        tape, &tape->values, sizeof *result + small->small_count * wgi_width(small->value.type));
    if (!result)
        return NULL;
    *result = (wgi_result){.may_be_absent = true};
    adjoint->scalar = 0; /* clears the -0, which a 32-bit pointer would not overwrite */
    adjoint->result = result;
    return result->elements;
}

/* Adds a term to the whole adjoint, or with `by` to a slice or an element of it. Returns false if
 * the adjoint has taken memory just now. */
static bool add_to_elements(wgi_sweep *sweep, uint32_t index, const wgi_indexing *by,
                            wgt_var term) {
    bool is_new;
    wgi_tensor part = wgi_node_at(sweep->tape, index)->details->value;
    part.data = wgi_small_adjoint(sweep, index, &is_new);
    if (!part.data)
        return false;
    if (is_new)
        wgi_fill(part.data, part.type, wgi_count(&part.shape), WGI_ABSENT);
    if (by)
        part.data = (char *)part.data + wgi_narrow(&part, by);
    const wgi_tensor addend = wgi_value(term);
    wgi_map(sweep->tape->cpu, OP_add, &part, &part, &addend);
    return !is_new;
}

/* ---- Any other node ---- */

static wgi_sum *sum_of(wgi_sweep *sweep, uint32_t index) {
    wgi_adjoint *adjoint = adjoint_of(sweep, index);
    if (!wgi_is_absent(adjoint->scalar))
        return adjoint->sum;
    wgi_sum *sum = wgi_take(sweep->tape, &sweep->tape->work, sizeof *sum);
    if (sum) {
        *sum = (wgi_sum){.total = WGI_NONE};
        adjoint->scalar = 0; /* clears the -0, which a 32-bit pointer would not overwrite */
        adjoint->sum = sum;
    }
    return sum;
}

/* ---- The memory of an eager sweep ---- */

/* The details of a node whose value an op has computed into memory of its own, or else NULL. */
static wgi_details *result_at(const wgt_tape *tape, uint32_t index) {
    const wgi_node *node = wgi_node_at(tape, index);
    return node->flags & WGI_HAS_DETAILS && node->details->count &&
                   node->details->op->kind != WGI_VIEW
               ? node->details
               : NULL;
}

void wgi_free_temporaries(const wgi_sweep *sweep, uint32_t first) {
    wgt_tape *tape = sweep->tape;
    for (uint32_t index = first; !sweep->marks && index < tape->count; index++) {
        wgi_details *result = result_at(tape, index);
        if (!result || result->is_settled)
            continue;
        result->is_settled = true;
        if (wgi_bytes(&result->value) >= WGI_SMALLEST_SPARE)
            wgi_give_spare(tape->sweep.spares, result->value.data, wgi_bytes(&result->value));
    }
}

/* Keeps the memory of x for an adjoint. Returns whether more terms may be added into it: whether
 * nothing else refers to it, and no two of x's elements share an address. */
static bool keep(wgt_var x, uint32_t fresh) {
    const uint32_t holder = wgi_holder_of(x.tape, wgi_index(x));
    wgi_details *result = result_at(x.tape, holder);
    if (result)
        result->is_settled = true;
    if (!result || holder < fresh)
        return false;
    const wgi_tensor once = wgi_without_repeats(&wgi_node_of(x)->details->value);
    return wgi_same_shape(&once.shape, &wgi_node_of(x)->details->value.shape);
}

/* ---- Adding ---- */

static void swap_last_axes(wgi_tensor *x) {
    const int last = x->shape.rank - 1;
    const int64_t size = x->shape.size[last], stride = x->stride[last];
    x->shape.size[last] = x->shape.size[last - 1], x->stride[last] = x->stride[last - 1];
    x->shape.size[last - 1] = size, x->stride[last - 1] = stride;
}

/* The gradient of a transposed weight is transposed too. It is walked in the order of its memory.
 */
static void add_in_place(wgi_cpu *cpu, wgi_tensor total, wgi_tensor term) {
    if (total.shape.rank >= 2 && total.stride[total.shape.rank - 2] == 1) {
        swap_last_axes(&total);
        swap_last_axes(&term);
    }
    wgi_map(cpu, OP_add, &total, &total, &term);
}

static bool add_to(wgi_sweep *sweep, wgi_sum *sum, wgt_var term, uint32_t fresh) {
    if (sum->private_total) {
        add_in_place(sweep->tape->cpu, wgi_value(sum->total), wgi_value(term));
        return true;
    }
    if (sum->total.tape) {
        fresh = sweep->tape->count;
        term = sweep->tape->hooks->add(sum->total, term);
    }
    sum->total = term;
    sum->private_total = !sweep->marks && wgi_ok(term.tape) && keep(term, fresh);
    return false;
}

bool wgi_add_term(wgi_sweep *sweep, uint32_t index, wgt_var term, uint32_t fresh) {
    if (!wgi_ok(term.tape))
        return false;
    if (holds_number(sweep, index)) {
        adjoint_of(sweep, index)->scalar += wgi_number_of(wgi_node_of(term));
        return true;
    }
    if (holds_node(sweep, index)) {
        wgi_add_to_node(sweep, index, term);
        return false;
    }
    if (holds_elements(sweep, index))
        return add_to_elements(sweep, index, NULL, term);
    wgi_sum *sum = sum_of(sweep, index);
    return sum && add_to(sweep, sum, term, fresh);
}

void wgi_add_partial(wgi_sweep *sweep, uint32_t index, wgt_var indexer, wgt_var upstream) {
    wgt_tape *tape = sweep->tape;
    const wgi_indexing *by = wgi_node_of(indexer)->details->attr;
    if (holds_elements(sweep, index) && by->kind != WGI_GATHER) {
        add_to_elements(sweep, index, by, upstream);
        return;
    }
    if (wgi_is_scalar(wgi_node_at(tape, index)) || holds_elements(sweep, index)) {
        wgi_partial_gradient partial = {NULL, indexer, upstream};
        wgi_add_term(sweep, index, tape->hooks->indexing_adjoint(wgi_var_at(tape, index), &partial),
                     UINT32_MAX);
        return;
    }
    wgi_sum *sum = sum_of(sweep, index);
    wgi_partial_gradient *partial = sum ? wgi_take(tape, &tape->work, sizeof *partial) : NULL;
    if (partial) {
        *partial = (wgi_partial_gradient){sum->partials, indexer, upstream};
        sum->partials = partial;
    }
}

const wgi_partial_gradient *wgi_take_partials(wgi_sweep *sweep, uint32_t index) {
    wgi_adjoint *adjoint = adjoint_of(sweep, index);
    const wgi_partial_gradient *partials =
        wgi_is_absent(adjoint->scalar) ? NULL : adjoint->sum->partials;
    adjoint->scalar = WGI_ABSENT;
    return partials;
}

static void add_joined_products(wgi_sweep *sweep, uint32_t index, wgi_sum *sum) {
    const wgi_partial_gradient *products = sum->products;
    const uint32_t pinned = wgi_pin(sweep->tape);
    const wgt_var term = wgi_node_of(products->indexer)->details->op->joined_rule(products);
    sweep->tape->pinned = pinned;
    sum->products = NULL, sum->rows = 0;
    wgi_add_term(sweep, index, term, UINT32_MAX);
}

bool wgi_join_product(wgi_sweep *sweep, uint32_t index, const wgi_node_info *info,
                      wgt_var upstream) {
    enum { ENOUGH_ROWS = 256 };
    const wgi_adjoint *adjoint = adjoint_of(sweep, index);
    const size_t rows = wgi_is_absent(adjoint->scalar) ? 0 : info->op->rows_to_join(info);
    wgi_partial_gradient *use =
        rows ? wgi_take(sweep->tape, &sweep->tape->work, sizeof *use) : NULL;
    if (!use)
        return false;
    wgi_sum *sum = adjoint->sum;
    *use = (wgi_partial_gradient){sum->products, info->y, upstream};
    sum->products = use, sum->rows += rows;
    if (sum->rows >= ENOUGH_ROWS)
        add_joined_products(sweep, index, sum);
    return true;
}

/* The total's value, in memory that outlasts the sweep. A broadcast of one number may point into a
 * scalar node, which the sweep is about to drop, so that number is copied. */
static const wgi_tensor *lasting_value(wgt_tape *tape, wgi_details *total) {
    wgi_tensor *value = &total->value;
    if (total->op->kind != WGI_VIEW || !wgi_count(&value->shape))
        return value;
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (value->stride[axis] && value->shape.size[axis] > 1)
            return value;
    void *number = wgi_take(tape, &tape->values, sizeof(double));
    if (number)
        value->data = memcpy(number, value->data, wgi_width(value->type));
    return value;
}

static wgi_result *result_of(wgt_var total) {
    wgt_tape *tape = total.tape;
    wgi_result *result = wgi_take(tape, &tape->values, sizeof *result);
    if (result)
        *result = (wgi_result){lasting_value(tape, wgi_node_of(total)->details),
                               wgi_may_be_absent(total)};
    return result;
}

wgt_var wgi_adjoint_as_leaf(wgt_tape *tape, uint32_t index, const wgi_adjoint *adjoint) {
    const wgi_node *node = wgi_node_at(tape, index);
    if (node->is_single) /* a number that is too small for a float32 must not become absent */
        return wgi_scalar_constant(tape, WGT_FLOAT32, (float)adjoint->scalar + 0.0F);
    if (node->flags & WGI_SCALAR)
        return wgt_constant(tape, adjoint->scalar);
    const wgi_tensor value = wgi_result_value(node, adjoint->result);
    return wgi_record_leaf(tape, WGT_DATA, &value);
}

wgt_var wgi_total(wgi_sweep *sweep, uint32_t index) {
    wgt_tape *tape = sweep->tape;
    wgi_adjoint *adjoint = adjoint_of(sweep, index);
    if (wgi_is_absent(adjoint->scalar))
        return WGI_NONE;
    if (holds_number(sweep, index) || holds_elements(sweep, index))
        return wgi_adjoint_as_leaf(tape, index, adjoint);
    if (holds_node(sweep, index))
        return wgi_ok(tape) ? wgi_var_at(tape, (uint32_t)adjoint->node) : WGI_NONE;
    wgi_sum *sum = adjoint->sum;
    if (sum->products)
        add_joined_products(sweep, index, sum);
    if (sum->partials) {
        wgt_var assembled = tape->hooks->indexing_adjoint(wgi_var_at(tape, index), sum->partials);
        sum->partials = NULL;
        wgi_add_term(sweep, index, assembled, wgi_index(assembled));
    }
    if (!sweep->marks && wgi_ok(tape))
        adjoint->result = result_of(sum->total);
    return wgi_ok(tape) ? sum->total : WGI_NONE;
}
