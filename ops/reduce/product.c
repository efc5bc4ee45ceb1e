/* The product over axes, and running products. Their gradients multiply the other factors, and
 * never divide. */
#include "core/backends/cpu/kernels/product.h"
#include "ops/control/batch.h"
#include "ops/reduce/axes.h"

static wgt_var record(const wgi_op *op, int kind, wgt_var rows, wgt_shape shape) {
    const wgi_product_attr attr = {kind};
    return wgi_record(&(wgi_node_spec){op, &rows, 1, wgi_value(rows).type, shape, &attr,
                                       .attr_size = sizeof attr});
}

/* The product along the last axis, as a tree of ordinary multiplications, which can be
 * differentiated to any order. */
static wgt_var pairwise_product(wgt_var x, int64_t length) {
    for (; length > 1; length = (length + 1) / 2) {
        if (length % 2)
            x = wgt_pad(x, -1, 0, 1, 1);
        x = wgt_mul(wgt_slice(x, -1, 0, INT64_MAX, 2), wgt_slice(x, -1, 1, INT64_MAX, 2));
    }
    return x;
}

/* product_of_others is the gradient of the product, so its rule is the product's Hessian times
 * g. */
static wgt_var others_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgi_tensor rows = wgi_value(wgi_input(info, which));
    wgt_var x = wgt_copy(wgi_input(info, which)), passed;
    wgt_hvp(wgt_sum(pairwise_product(x, (int64_t)wgi_last_size(&rows)), WGT_ALL_AXES), &x, &g, 1,
            &passed);
    return passed;
}

static const wgi_op others_op = {"product_of_others", WGI_KERNEL_product, .rule = others_rule};

static wgt_var product_rule(wgi_node_info *info, size_t which, wgt_var g) {
    wgt_var x = wgi_input(info, which);
    const wgt_var others = record(&others_op, WGI_PRODUCT_OF_OTHERS, x, wgi_value(x).shape);
    return wgi_mul_or_zero(wgi_per_row(g, x), others);
}

static const wgi_op product_op = {"product", WGI_KERNEL_product, .rule = product_rule};

static wgt_var product(wgt_var x, wgt_axes axes) {
    wgi_reduction over;
    if (!wgi_check_reduction("product", x, axes, true, &over))
        return over.x;
    x = wgi_as_rows(&over);
    if (!wgi_ok(x.tape))
        return x;
    return record(&product_op, WGI_PRODUCT_OF_ROW, x, over.result);
}

wgt_var wgt_product(wgt_var x, wgt_axes axes) {
    return wgi_as_one_op("product", &x, 1, product(x, axes));
}

/* ---- Running products ---- */

/* Running products along the last axis, in ordinary multiplications. Each round doubles the number
 * of factors that an element has. */
static wgt_var doubling_products(wgt_var x, int64_t length) {
    for (int64_t reach = 1; reach < length; reach *= 2)
        x = wgt_mul(x, wgt_pad(wgt_slice(x, -1, 0, -reach, 1), -1, reach, 0, 1));
    return x;
}

static wgt_var running_gradient_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_tensor rows = wgi_value(info->y);
    wgt_var in[] = {wgt_copy(wgi_input(info, 0)), wgt_copy(wgi_input(info, 1))}, gradient, passed;
    wgt_vjp(doubling_products(in[0], (int64_t)wgi_last_size(&rows)), in[1], in, 1, &gradient);
    wgt_vjp(gradient, g, &in[which], 1, &passed);
    return passed;
}

static const wgi_op running_gradient_op = {"cumprod_gradient", WGI_KERNEL_product,
                                           running_gradient_rule, .batch = wgi_batch_rows};

static wgt_var running_rule(wgi_node_info *info, size_t which, wgt_var g) {
    const wgi_product_attr attr = {WGI_RUNNING_GRADIENT};
    const wgi_tensor rows = wgi_value(info->y);
    const wgt_var in[] = {wgi_input(info, which), wgi_make_dense(g)};
    return wgi_record(&(wgi_node_spec){&running_gradient_op, in, 2, rows.type, rows.shape, &attr,
                                       .attr_size = sizeof attr});
}

static const wgi_op running_op = {"cumprod", WGI_KERNEL_product, running_rule,
                                  .batch = wgi_batch_rows};

wgt_var wgt_cumprod(wgt_var x, int axis) {
    wgt_var in = x;
    if (!wgi_check_floats("cumprod", &in, 1) ||
        !wgi_check_axis("cumprod", in, wgi_value(in).shape.rank, &axis))
        return wgi_failed(x.tape);
    const int last = wgi_value(in).shape.rank - 1;
    const wgt_var rows = wgi_make_dense(wgi_move_axis(in, axis, last));
    if (!wgi_ok(x.tape))
        return rows;
    const wgt_var y = record(&running_op, WGI_RUNNING_PRODUCT, rows, wgi_value(rows).shape);
    return wgi_ok(x.tape) ? wgi_as_one_op("cumprod", &x, 1, wgi_move_axis(y, last, axis)) : y;
}
