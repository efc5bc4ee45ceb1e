/* Muon's direction, by the Newton-Schulz iteration. */
#include "models/optimizers/muon.h"

#include <math.h>

void wgi_check_muon_weight(wgt_var w) {
    if (wgt_shape_of(w).rank < 2)
        wgt_fail(w.tape, WGT_ERROR_SHAPE,
                 "optimizer: Muon is for matrices and filters, and %s is neither; freeze it here "
                 "with a group, and give it to an optimizer of another name",
                 wgt_node_name(w));
}

/* Takes each singular value s to a s + b s^3 + c s^5. The slope at 0 is steep, so small values grow
 * fast. In return they do not converge, but settle between 0.68 and 1.21. */
static wgt_var newton_schulz_step(wgt_var x) {
    const double a = 3.4445, b = -4.7750, c = 2.0315;
    const wgt_var gram = wgt_matmul(x, wgt_transpose(x));
    const wgt_var factor = wgt_add(wgt_scale(gram, b), wgt_scale(wgt_matmul(gram, gram), c));
    return wgt_add(wgt_scale(x, a), wgt_matmul(factor, x));
}

wgt_var wgi_muon_direction(wgt_var g, int64_t newton_schulz_steps) {
    const wgt_shape shape = wgt_shape_of(g);
    if (wgt_size(g) == 0 || shape.rank < 2)
        return g;
    const int64_t rows = shape.size[0], columns = (int64_t)wgt_size(g) / rows;
    const bool is_tall = rows > columns; /* then its transpose has the smaller Gram matrix */
    const wgt_var norm = wgt_max(wgt_norm(g, WGT_ALL_AXES), wgt_constant(g.tape, 1e-7));
    wgt_var x = wgt_reshape(wgt_div(g, norm), WGT_SHAPE(rows, columns));
    x = is_tall ? wgt_transpose(x) : x;
    for (int64_t i = 0; i < newton_schulz_steps; i++)
        x = newton_schulz_step(x);
    if (is_tall)
        x = wgt_scale(wgt_transpose(x), sqrt((double)rows / (double)columns));
    return wgt_reshape(x, shape);
}
