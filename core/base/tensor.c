/* Checks, compares, broadcasts and prints shapes, and locates elements by their strides. */
#include "core/base/tensor.h"

#include <inttypes.h>

wgt_status wgi_check_shape(const char *op, const wgt_shape *shape, wgi_error *error) {
    if (shape->rank < 0 || shape->rank > WGT_MAX_RANK)
        return wgi_error_set(error, WGT_ERROR_SHAPE, "%s: rank %d is not from 0 to %d", op,
                             shape->rank, WGT_MAX_RANK);
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->size[axis];
        if (size < 0)
            return wgi_error_set(error, WGT_ERROR_SHAPE, "%s: %s has a negative size", op,
                                 wgi_shape_text(shape).text);
        if (size && (__builtin_mul_overflow(count, size, &count) || count > WGI_MAX_ELEMENTS))
            return wgi_error_set(error, WGT_ERROR_MEMORY, "%s: %s has too many elements", op,
                                 wgi_shape_text(shape).text);
    }
    return WGT_OK;
}

wgt_shape wgt_make_shape(int rank, const int64_t *sizes) {
    wgt_shape shape = {.rank = rank > 0 && !sizes ? -1 : rank};
    for (int axis = 0; sizes && axis < rank && axis < WGT_MAX_RANK; axis++)
        shape.size[axis] = sizes[axis];
    return shape;
}

wgt_axes wgt_make_axes(int count, const int *axes, bool keep) {
    wgt_axes result = {.count = count > 0 && !axes ? -2 : count, .keep = keep};
    for (int i = 0; axes && i < count && i < WGT_MAX_RANK; i++)
        result.axis[i] = axes[i];
    return result;
}

bool wgi_same_shape(const wgt_shape *a, const wgt_shape *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->size[axis] == b->size[axis];
    return same;
}

bool wgi_broadcast_shapes(const wgt_shape *a, const wgt_shape *b, wgt_shape *both) {
    const wgt_shape *shorter = a->rank < b->rank ? a : b;
    wgt_shape result = shorter == a ? *b : *a;
    int64_t *size = result.size + result.rank - shorter->rank;
    for (int axis = 0; axis < shorter->rank; axis++) {
        if (size[axis] == 1)
            size[axis] = shorter->size[axis];
        else if (shorter->size[axis] != 1 && shorter->size[axis] != size[axis])
            return false;
    }
    *both = result;
    return true;
}

wgi_text wgi_shape_text(const wgt_shape *shape) {
    wgi_text result = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank && axis < WGT_MAX_RANK; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis ? "," : "", shape->size[axis]);
    result.text[length] = ']';
    return result;
}

wgt_status wgi_mismatch(const wgi_tensor *a, const wgi_tensor *b) {
    if (a->type != b->type)
        return WGT_ERROR_TYPE;
    return wgi_same_shape(&a->shape, &b->shape) ? WGT_OK : WGT_ERROR_SHAPE;
}

wgi_text wgi_tensor_text(const wgi_tensor *x) {
    wgi_text result;
    (void)snprintf(result.text, sizeof result.text, "%.7s %.176s", wgi_type_name(x->type),
                   wgi_shape_text(&x->shape).text);
    return result;
}

void wgi_set_dense(wgi_tensor *x, wgt_type type, const wgt_shape *shape) {
    x->type = type;
    x->shape.rank = shape->rank;
    int64_t stride = 1;
    for (int axis = WGT_MAX_RANK - 1; axis >= 0; axis--) {
        const bool is_used = axis < shape->rank;
        x->shape.size[axis] = is_used ? shape->size[axis] : 0;
        x->stride[axis] = is_used ? stride : 0;
        stride *= is_used ? shape->size[axis] : 1;
    }
}

wgi_tensor wgi_dense(wgt_type type, const wgt_shape *shape, const void *data) {
    wgi_tensor x;
    x.data = (void *)data;
    wgi_set_dense(&x, type, shape);
    return x;
}

bool wgi_is_dense(const wgi_tensor *x) {
    int64_t stride = 1;
    bool dense = true;
    for (int axis = x->shape.rank - 1; axis >= 0; axis--) {
        dense &= x->shape.size[axis] == 1 || x->stride[axis] == stride;
        stride *= x->shape.size[axis];
    }
    return dense || stride == 0;
}

int64_t wgi_locate(const wgi_tensor *x, int first, int last, size_t index) {
    int64_t offset = 0, rest = (int64_t)index;
    for (int axis = last - 1; axis > first; axis--) {
        offset += rest % x->shape.size[axis] * x->stride[axis];
        rest /= x->shape.size[axis];
    }
    return first < last ? offset + rest * x->stride[first] : 0;
}

double wgi_element(const wgi_tensor *x, size_t index) {
    int64_t offset = wgi_locate(x, 0, x->shape.rank, index);
    return wgi_load(wgi_offset(x->data, x->type, offset), x->type, 0);
}

/* Working from the last axis, it merges old axes until the new size divides them. Two axes merge
 * only if the outer stride is the inner stride times the inner size. `left` is the size of the
 * merged axes that is not used yet. */
bool wgi_restride(const wgi_tensor *x, wgi_tensor *view) {
    int old = x->shape.rank;
    int64_t left = 1, stride = 1;
    for (int axis = view->shape.rank; axis--;) {
        int64_t size = view->shape.size[axis];
        while (left % size) {
            if (x->shape.size[--old] == 1)
                continue;
            if (left > 1 && x->stride[old] != stride * left)
                return false;
            stride = left > 1 ? stride : x->stride[old];
            left *= x->shape.size[old];
        }
        view->stride[axis] = stride;
        stride *= size;
        left /= size;
    }
    return true;
}

bool wgi_view_as(const wgi_tensor *x, const wgt_shape *broadcast, const wgt_shape *shape,
                 wgi_tensor *view) {
    wgi_tensor spread = {x->data, x->type, .shape = *broadcast};
    for (int axis = 0; axis < broadcast->rank; axis++)
        spread.stride[axis] = wgi_broadcast_stride(x, broadcast->rank, axis);
    *view = (wgi_tensor){x->data, x->type, .shape = *shape};
    return wgi_restride(&spread, view);
}
