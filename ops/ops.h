/* What the ops share. Unless it says otherwise, each call accepts failed values. */
#ifndef OPS_OPS_H
#define OPS_OPS_H

#include "core/tape/composite.h"
#include "core/tape/names.h"
#include "core/tape/operands.h"
#include "core/tape/record.h"
#include "ops/elementwise/functions.h"

/* wgi_check_operands, for operands that are all of one float type. */
bool wgi_check_floats(const char *op, wgt_var *xs, size_t count);

/* Gives two checked operands the same type, by casting one that is a rank-0 constant. If their
 * types differ and neither is one, it fails the tape. */
bool wgi_unify_types(const char *op, wgt_var *a, wgt_var *b);

/* Checks that -rank <= *axis < rank, or fails the tape, and adds `rank` to a negative axis. */
bool wgi_check_axis(const char *op, wgt_var x, int rank, int *axis);

/* A rank-0 constant of x's type. */
wgt_var wgi_number_like(wgt_var x, double number);

/* x in dense memory: always a copy, or a copy only if it needs one. */
wgt_var wgi_dense_copy(wgt_var x);
wgt_var wgi_make_dense(wgt_var x);

/* As wgt_reshape, wgt_broadcast and wgt_cast, but with no node if nothing would change. */
wgt_var wgi_reshaped(wgt_var x, wgt_shape shape);
wgt_var wgi_broadcasted(wgt_var x, wgt_shape shape);
wgt_var wgi_converted(wgt_var x, wgt_type type);

/* If ops computed x from constants alone, and it is a whole number of rank 0, returns it cast to
 * WGT_INDEX; otherwise returns x. Arithmetic on constants gives a float64, and this lets the result
 * serve as an index. */
wgt_var wgi_as_index(wgt_var x);

/* Overrides x's WGI_AFTER_POLE flag, where the ops that computed x give the wrong answer. For
 * example, layer_norm divides by a square root that epsilon keeps away from 0. */
static inline void wgi_set_after_pole(wgt_var x, bool after_pole) {
    if (!wgi_ok(x.tape))
        return;
    wgi_node *node = wgi_node_of(x);
    node->flags =
        (uint16_t)((node->flags & ~(unsigned)WGI_AFTER_POLE) | (after_pole ? WGI_AFTER_POLE : 0));
}
static inline bool wgi_is_after_pole(wgt_var x) { return wgi_node_of(x)->flags & WGI_AFTER_POLE; }

/* sum(x^2) / (n - correction) */
wgt_var wgi_mean_square(const char *op, wgt_var x, wgt_axes axes, int correction);

/* (x - mean) times a factor that is stored in *unit: 1, or 1/2 where the mean is so large that the
 * difference could overflow. */
wgt_var wgi_centered(const char *op, wgt_var x, wgt_axes axes, wgt_var *unit);

/* Recognizes g = u (n + n), which is what square(n) passes back to the norm n, and returns the
 * square's upstream u. For any other g it returns WGI_NONE. */
wgt_var wgi_upstream_of_square(wgt_var g, wgt_var n);

/* Turns a magnitude into a safe divisor: clamped to the range of normal floats, with no
 * gradient. */
wgt_var wgi_as_divisor(wgt_var size);

/* -log softmax(scores)[label] for each row of scores, or 0 where the label is *ignored. `ignored`
 * may be NULL. The scores and labels are dense. */
wgt_var wgi_row_entropies(wgt_var scores, wgt_var labels, const int64_t *ignored);

/* 0 where the dense labels are `ignored`, and 1 elsewhere. */
wgt_var wgi_counted(wgt_var labels, int64_t ignored, wgt_type type);

/* `size` bytes of zeros in one of the tape's arenas, or NULL after any error. */
static inline void *wgi_take_zeros(wgt_tape *tape, wgi_arena *arena, size_t size) {
    void *memory = wgi_ok(tape) ? wgi_take(tape, arena, size) : NULL;
    return memory ? memset(memory, 0, size) : NULL;
}

/* The same in that of its values. */
static inline void *wgi_new_zeros(wgt_tape *tape, size_t size) {
    return tape ? wgi_take_zeros(tape, &tape->values, size) : NULL;
}

/* Likewise, a list in which each value is WGI_NONE. */
static inline wgt_var *wgi_new_list(wgt_tape *tape, size_t count) {
    return wgi_new_zeros(tape, wgi_min(count, WGI_MAX_ELEMENTS) * sizeof(wgt_var));
}

/* All the elements of the xs, in a vector of `type`. */
wgt_var wgi_flatten(wgt_tape *tape, const wgt_var *xs, size_t count, wgt_type type);

/* For wgi_hooks. */
wgt_var wgi_add_gradients(wgt_var a, wgt_var b);
wgt_var wgi_unbroadcast(wgt_var g, wgt_var x);
wgt_var wgi_indexing_adjoint(wgt_var x, const wgi_partial_gradient *partials);

/* The shape of the matrix product a b: the broadcast batch axes, then a's rows and b's columns.
 * False if the batch axes do not broadcast. */
static inline bool wgi_product_shape(wgt_shape a, wgt_shape b, wgt_shape *shape) {
    a.size[a.rank - 1] = b.size[b.rank - 2] = 1;
    return wgi_broadcast_shapes(&a, &b, shape);
}

static inline wgt_shape wgi_input_shape(const wgi_node_info *info, size_t which) {
    return wgi_value(wgi_input(info, which)).shape;
}

#endif
