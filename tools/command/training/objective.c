#include "tools/command/training/objective.h"

/* The L2 penalty, reg / 2 * sum(w^2). It leaves out biases and batch norm, whose rank is 1. */
static wgt_var penalty(const model *m, wgt_tape *tape) {
    wgt_scope_open(tape, "penalty");
    wgt_var parameters[MAX_PARAMETERS], squares = wgt_constant(tape, 0);
    const size_t count = wgt_used_parameters(tape, m->store, parameters, MAX_PARAMETERS);
    for (size_t i = 0; i < count; i++)
        if (wgt_shape_of(parameters[i]).rank > 1)
            squares = wgt_add(squares, wgt_sum(wgt_square(parameters[i]), WGT_ALL_AXES));
    const wgt_var total =
        wgt_mul(wgt_mul(squares, wgt_constant(tape, m->recipe.reg)), wgt_constant(tape, 0.5));
    wgt_scope_close(tape);
    return total;
}

wgt_var record_objective(const model *m, wgt_var samples, wgt_var labels, wgt_var step,
                         objective *parts) {
    parts->samples = samples, parts->labels = labels;
    parts->scores = model_training_scores(m, samples, step, parts->hidden);
    parts->data_loss = model_loss(m, parts->scores, labels);
    return m->recipe.reg > 0 ? wgt_add(parts->data_loss, penalty(m, samples.tape))
                             : parts->data_loss;
}

static wgt_var record_batch(const model *m, split batch, objective *parts) {
    wgt_var samples = wgt_tensor(m->tape, batch.type, WGT_SHAPE(batch.count, batch.features),
                                 batch.pixels, WGT_DATA);
    wgt_var labels =
        wgt_tensor(m->tape, label_type(m), WGT_SHAPE(batch.count), batch.labels, WGT_DATA);
    wgt_var step = wgt_full(m->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 0);
    wgt_var loss = record_objective(m, wgt_named(samples, "samples"), wgt_named(labels, "labels"),
                                    step, parts);
    wgt_named(parts->scores, "scores");
    wgt_discard(m->tape); /* batch norm's running statistics */
    return wgt_named(loss, "loss");
}

wgt_var record_training_graph(const model *m, split train, int64_t count, objective *parts) {
    objective unwanted;
    images batch = {0};
    wgt_tape_reset(m->tape);
    wgt_var loss = draw_samples(&batch, train, count)
                       ? record_batch(m, whole_of(&batch), parts ? parts : &unwanted)
                       : wgt_fail(m->tape, WGT_ERROR_MEMORY, "no memory for a batch");
    images_free(&batch);
    return loss;
}
