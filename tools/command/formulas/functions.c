#include "tools/command/formulas/functions.h"

#include <string.h>

static wgt_var variance(wgt_var x, wgt_axes axes) { return wgt_variance(x, axes, 0); }

static wgt_var deviation(wgt_var x, wgt_axes axes) { return wgt_std(x, axes, 0); }

static wgt_var ascending(wgt_var x, int axis) { return wgt_sort(x, axis, WGT_ASCENDING); }

static wgt_var logdet(wgt_var a) { return wgt_logdet(a, NULL); }

static wgt_var cross_entropy(wgt_var scores, wgt_var target) {
    return wgt_cross_entropy(scores, target, NULL);
}

/* clang-format off */
#define UNARY(op)     {#op, .unary = wgt_##op}
#define BINARY(op)    {#op, .binary = wgt_##op}
#define TERNARY(op)   {#op, .ternary = wgt_##op}
#define REDUCTION(op) {#op, .reduction = wgt_##op}
#define ALONG(op)     {#op, .along = wgt_##op}

static const operation functions[] = {
    UNARY(abs), UNARY(copy), UNARY(cos), UNARY(erf), UNARY(exp), UNARY(expm1), UNARY(gelu),
    UNARY(log), UNARY(log1p), UNARY(neg), UNARY(reciprocal), UNARY(relu), UNARY(sigmoid),
    UNARY(silu), UNARY(sin), UNARY(softplus), UNARY(sqrt), UNARY(square), UNARY(stop_gradient),
    UNARY(tanh), UNARY(transpose),
    UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh), UNARY(cosh), UNARY(asinh),
    UNARY(acosh), UNARY(atanh), UNARY(erfc), UNARY(lgamma), UNARY(digamma), UNARY(log_ndtr),
    UNARY(ndtri), UNARY(floor), UNARY(round), UNARY(sign), UNARY(gelu_tanh),
    {"ln", .unary = wgt_log}, UNARY(inverse), {"logdet", .unary = logdet},
    BINARY(hypot), BINARY(logaddexp), BINARY(xlogy), BINARY(floor_div), BINARY(mod), BINARY(solve),
    BINARY(atan2), BINARY(hardshrink), BINARY(leaky_relu), BINARY(matmul), BINARY(pow),
    {"dot", .binary = wgt_matmul}, {"maximum", .binary = wgt_max}, {"minimum", .binary = wgt_min},
    TERNARY(clamp), TERNARY(where),
    REDUCTION(logsumexp), REDUCTION(mean), REDUCTION(product), REDUCTION(sum),
    {"norm", .reduction = wgt_norm, .names_its_axis = true},
    {"variance", .reduction = variance}, {"std", .reduction = deviation},
    {"max", .binary = wgt_max, .reduction = wgt_max_over, .names_its_axis = true},
    {"min", .binary = wgt_min, .reduction = wgt_min_over, .names_its_axis = true},
    ALONG(cumprod), ALONG(cumsum), {"sort", .along = ascending}, ALONG(log_softmax), ALONG(softmax),
    {"cross_entropy", .binary = cross_entropy, .takes_labels = true},
    {"svm_loss", .binary = wgt_svm_loss, .takes_labels = true},
    BINARY(sigmoid_cross_entropy), BINARY(squared_error),
};
/* clang-format on */

const operation *find_function(const char *name, size_t length) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strncmp(functions[i].name, name, length) == 0 && !functions[i].name[length])
            return &functions[i];
    return NULL;
}
