/* The kernels that are a few lines each. cpu_only.h has their attributes. */
#include "core/backends/cpu/kernels/cpu_only.h"
#include "core/backends/cpu/map.h"
#include "core/program/opcodes.h"

#include <math.h>

void wgi_elementwise_setup(const wgi_call *call, wgi_setup *setup) {
    setup->work = wgi_count(&call->out->shape);
}

/* Arithmetic on indices is done in doubles. */
static bool is_exact(const wgi_tensor *x) { return wgi_first_beyond(x, 0x1p53) == SIZE_MAX; }

static bool has_zero(const wgi_tensor *x) {
    const wgi_tensor once = wgi_without_repeats(x);
    for (size_t i = 0, count = wgi_count(&once.shape); i < count; i++)
        if (wgi_element(&once, i) == 0)
            return true;
    return false;
}

/* A counter, such as an optimizer's, takes one of these at every step. */
static bool add_small_indices(const wgi_tensor *out, const wgi_tensor *a, const wgi_tensor *b) {
    const int64_t x = *(const int64_t *)a->data, y = *(const int64_t *)b->data;
    const bool are_small = ((uint64_t)x | (uint64_t)y) < (uint64_t)1 << 52;
    if (are_small)
        *(int64_t *)out->data = x + y;
    return are_small;
}

wgt_status wgi_elementwise_kernel(const wgi_call *call) {
    const unsigned opcode = *(const uint8_t *)call->attr;
    const wgi_tensor *a = &call->in[0], *b = &call->in[call->count - 1];
    if (opcode == OP_add && a->type == WGT_INDEX && !call->out->shape.rank &&
        add_small_indices(call->out, a, b))
        return WGT_OK;
    if ((opcode == OP_floor_div || opcode == OP_mod) && a->type == WGT_INDEX &&
        wgi_count(&call->out->shape) && has_zero(b))
        return wgi_error_set(call->error, WGT_ERROR_VALUE, "%s: an index is divided by 0",
                             wgi_opcodes[opcode].name);
    wgi_map(call->cpu, opcode, call->out, a, b);
    if (call->out->type == WGT_INDEX && !(is_exact(a) && is_exact(b) && is_exact(call->out)))
        return wgi_error_set(call->error, WGT_ERROR_VALUE,
                             "%s: arithmetic on indices needs sizes below 2^53",
                             wgi_opcodes[opcode].name);
    return WGT_OK;
}

wgt_status wgi_copy_kernel(const wgi_call *call) {
    wgi_copy(call->cpu, call->out, &call->in[0]);
    return WGT_OK;
}

wgt_status wgi_stored_kernel(const wgi_call *call) {
    wgi_copy(call->cpu, call->out, call->attr);
    return WGT_OK;
}

wgt_status wgi_refuse_branch(bool recorded, wgi_error *error) {
    return wgi_error_set(error, WGT_ERROR_BRANCH,
                         "branch: the condition was %s when the graph was recorded, and is now %s",
                         recorded ? "true" : "false", recorded ? "false" : "true");
}

wgt_status wgi_branch_kernel(const wgi_call *call) {
    const bool recorded = *(const bool *)call->attr;
    *(uint8_t *)call->out->data = recorded;
    if ((wgi_load(call->in[0].data, call->in[0].type, 0) != 0) == recorded)
        return WGT_OK;
    return wgi_refuse_branch(recorded, call->error);
}

wgt_status wgi_refuse_nonfinite(const char *what, size_t element, double number, wgi_error *error) {
    return wgi_error_set(error, WGT_ERROR_VALUE, "%s must be finite, but element %zu is %s", what,
                         element, wgi_nonfinite_name(number));
}

wgt_status wgi_finite_kernel(const wgi_call *call) {
    const size_t element = wgi_first_beyond(&call->in[0], INFINITY);
    *(uint8_t *)call->out->data = 0;
    if (element == SIZE_MAX)
        return WGT_OK;
    return wgi_refuse_nonfinite(call->attr, element, wgi_element(&call->in[0], element),
                                call->error);
}
