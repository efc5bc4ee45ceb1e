#include "tools/command/model/initialization.h"

#include <math.h>

/* He initialization makes up for relu, which halves the activations' mean square. Other activations
 * need this factor on it: 1 / (sqrt(2) * f'(0)). */
static double gain_after(int activation) {
    if (activation == SIGMOID)
        return 4 / sqrt(2);
    return activation == TANH || activation == NO_ACTIVATION ? 1 / sqrt(2) : 1;
}

/* The first layer divides by the input's scale, the hidden layers preserve the
 * activations' scale, and the last has small weights, so that at first all classes are about
 * equally likely. Before a batch norm, smaller weights would only make the steps too long. */
bool add_scaled_layers(const model *m, double size) {
    const hidden_layers *hidden = &m->recipe.hidden;
    wgt_nn nn = model_layers(m, true);
    nn.start = nn.start == WGT_START_GLOROT ? nn.start : WGT_START_HE;
    wgt_tape_reset(m->tape);
    wgt_var x = wgt_full(m->tape, WGT_FLOAT32, WGT_SHAPE(1, features_of(m->sample)), 0);
    for (size_t i = 0; i <= hidden->count; i++) {
        bool is_last = i == hidden->count;
        const wgt_nn_options options = {.size = sizeof options,
                                        .no_bias = m->recipe.batch_norm && !is_last};
        nn.gain = (i == 0 ? 1 / size : gain_after(m->recipe.activation)) * (is_last ? 0.1 : 1);
        nn.gain = options.no_bias ? 1 : nn.gain;
        x = wgt_nn_linear(&nn, numbered("fc", i + 1).text, x,
                          is_last ? m->classes.count : hidden->sizes[i], &options);
    }
    return model_has_room(m);
}

bool start_from_identity(const model *m) {
    bool ok = model_rehearse(m, true) && model_has_room(m);
    wgt_discard(m->tape); /* batch norm's running statistics */
    for (size_t i = 0; ok && i < m->recipe.hidden.count; i++) {
        wgt_tape_reset(m->tape);
        const wgt_var w = weight_of_layer(m, i);
        const int64_t inputs = wgt_shape_of(w).size[1], outputs = wgt_shape_of(w).size[0];
        const wgt_var ones = wgt_slice(wgt_eye(m->tape, WGT_FLOAT32, inputs), 0, 0, outputs, 1);
        const wgt_var centres = wgt_reshape(ones, WGT_SHAPE(-1, inputs, 1, 1));
        const wgt_var parts[] = {wgt_pad(wgt_pad(centres, 2, 1, 1, 0), 3, 1, 1, 0),
                                 wgt_slice(w, 0, inputs, INT64_MAX, 1)};
        wgt_assign(w, wgt_concat(parts, 2, 0));
        wgt_commit(m->tape);
        ok = model_has_room(m);
    }
    return ok;
}
