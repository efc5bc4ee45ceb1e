/* Random ops, which have no state: the same seed and stream give the same numbers. */
#include "core/backends/cpu/kernels/random.h"
#include "ops/control/bounded.h"

uint64_t wgt_random_bits(uint64_t seed, uint64_t stream, uint64_t index) {
    return bits_at(wgi_mix(absorb(absorb(0, stream), seed)), index);
}

static const wgi_op uniform_op = {"uniform", .kernel = WGI_KERNEL_random};
static const wgi_op normal_op = {"normal", .kernel = WGI_KERNEL_random};

static wgt_var draw(const char *name, const wgi_op *op, wgt_var seed, uint64_t stream,
                    wgt_type type, wgt_shape shape) {
    if (!wgi_check_operands(name, &seed, 1))
        return seed;
    seed = wgi_as_index(seed);
    if (!wgi_ok(seed.tape))
        return seed;
    if (wgi_value(seed).type != WGT_INDEX)
        return wgt_fail(seed.tape, WGT_ERROR_TYPE, "%s: the seed has type %s, not %s", name,
                        wgi_type_name(wgi_value(seed).type), wgi_type_name(WGT_INDEX));
    if (!wgi_is_float(type))
        return wgt_fail(seed.tape, WGT_ERROR_TYPE, "%s: the type must be a float", name);
    seed = wgi_make_dense(seed);
    const wgi_random_attr attr = {op == &normal_op ? WGI_NORMAL : WGI_UNIFORM, (int64_t)stream};
    return wgi_record(&(wgi_node_spec){op, &seed, 1, type, shape, &attr, .attr_size = sizeof attr});
}

wgt_var wgt_uniform(wgt_var seed, uint64_t stream, wgt_type type, wgt_shape shape) {
    return draw("uniform", &uniform_op, seed, stream, type, shape);
}

wgt_var wgt_normal(wgt_var seed, uint64_t stream, wgt_type type, wgt_shape shape) {
    return draw("normal", &normal_op, seed, stream, type, shape);
}

wgt_var wgt_dropout(wgt_var x, double rate, wgt_var seed, uint64_t stream) {
    wgt_var in[] = {x, seed};
    if (!wgi_check_operands("dropout", in, 2) || !wgi_check_floats("dropout", in, 1))
        return in[0];
    if (!(rate >= 0 && rate <= 1))
        return wgt_fail(x.tape, WGT_ERROR_ARGUMENT, "dropout: the rate must be from 0 to 1, not %s",
                        wgi_number_text(rate, 6).text);
    wgi_tensor value = wgi_value(in[0]);
    wgt_var chance = draw("dropout", &uniform_op, in[1], stream, value.type, value.shape);
    in[1] = wgi_number_like(chance, rate); /* which a drawing shows, and not the seed */
    wgt_var kept = wgi_drop(in[0], wgt_greater_equal(chance, in[1]));
    return wgi_as_one_op("dropout", in, 2,
                         rate == 1 ? kept : wgt_div(kept, wgi_number_like(kept, 1 - rate)));
}

/* The largest of logit + noise, for noise from Gumbel's distribution, is each class with its
 * probability. */
wgt_var wgt_categorical(wgt_var logits, wgt_var seed, uint64_t stream) {
    wgt_var in[] = {logits, seed};
    if (!wgi_check_operands("categorical", in, 2) || !wgi_check_floats("categorical", in, 1))
        return in[0];
    const wgt_shape shape = wgi_value(in[0]).shape;
    if (!shape.rank || !shape.size[shape.rank - 1])
        return wgt_fail(logits.tape, WGT_ERROR_SHAPE, "categorical: the logits %s have no classes",
                        wgi_operand_text(in[0]).text);
    const wgt_var chance = draw("categorical", &uniform_op, in[1], stream, WGT_FLOAT64, shape);
    const wgt_var scores = wgi_converted(wgt_stop_gradient(in[0]), WGT_FLOAT64);
    wgt_var top = wgt_max_over(scores, WGT_KEEP_AXES(-1));
    const wgt_var nan_unless_finite = wgt_sum(wgt_sub(top, top), WGT_ALL_AXES);
    top = wgi_bounded(WGI_OF_CATEGORICAL, top, nan_unless_finite, wgi_number_like(top, 0));
    const wgt_var noise =
        wgt_log(wgt_sub(wgi_number_like(top, 0x1p-60), wgt_log1p(wgt_neg(chance))));
    return wgi_as_one_op("categorical", &logits, 1,
                         wgt_argmax(wgt_sub(wgt_sub(scores, top), noise), -1));
}
