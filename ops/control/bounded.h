/* A check that goes with a value, and so runs wherever that is computed. */
#ifndef OPS_CONTROL_BOUNDED_H
#define OPS_CONTROL_BOUNDED_H

#include "core/backends/cpu/kernels/bounded.h"
#include "ops/ops.h"

/* x, or the error `kind` unless the scalar `size` is at most `bound`. It takes no gradient. */
static inline wgt_var wgi_bounded(int kind, wgt_var x, wgt_var size, wgt_var bound) {
    static const wgi_op op = {"bounded", WGI_KERNEL_bounded, .detached = WGI_ALL_INPUTS,
                              .can_fail = true};
    const wgi_bounded_attr how = {kind};
    const wgt_var in[] = {wgi_make_dense(x), size, bound};
    return wgi_record(&(wgi_node_spec){&op, in, 3, wgt_type_of(x), wgt_shape_of(x), &how,
                                       .attr_size = sizeof how});
}

#endif
