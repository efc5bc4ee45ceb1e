/* The calls on stores, layers and optimizers. */
#include "tests/fuzz/world.h"

static wgt_status fill_with_zeros(void *size, size_t index, void *data) {
    if (!index && *(size_t *)size)
        memset(data, 0, *(size_t *)size);
    return index ? WGT_ERROR_IO : WGT_OK;
}

/* A second entry fails. */
static wgt_status add_filled(world *w, const char *name, wgt_var like) {
    const wgt_store_entry entries[] = {{name, WGT_BYTE, pick(w, 3), wgt_shape_of(like)},
                                       {next_name(&w->script), WGT_BYTE, WGT_DATA, {0}}};
    return wgt_store_add_filled(w->store, entries, pick(w, 3), fill_with_zeros,
                                &(size_t){wgt_size(like)});
}

void use_store(world *w) {
    size_t kind = pick(w, 10);
    const char *name = next_name(&w->script);
    wgt_var x = value(w);
    wgt_status status = WGT_OK;
    if (kind == 0)
        status = wgt_store_add(w->store, name, x, pick(w, 3));
    else if (kind == 1)
        status = wgt_store_set(w->store, name, x);
    else if (kind == 2)
        wgt_assign(wgt_param(w->tape, w->store, name), x);
    else if (kind == 3)
        wgt_commit(w->tape);
    else if (kind == 4)
        wgt_discard(w->tape);
    else if (kind == 5)
        keep(w, wgt_accumulate(wgt_param(w->tape, w->store, name), next_number(&w->script), x));
    else if (kind == 6)
        status = wgt_store_set_role(w->store, name, pick(w, 3));
    else if (kind == 7)
        wgt_store_seal(w->store, pick(w, 2));
    else if (kind == 8)
        status = add_filled(w, name, x);
    REQUIRE(status == WGT_OK || *wgt_store_error(w->store));
    if (wgt_store_has(w->store, name))
        keep(w, wgt_param(w->tape, w->store, name));
}

static wgt_var apply_sequence_layer(world *w, const wgt_nn *nn, const char *name, wgt_var x,
                                    wgt_nn_options options) {
    const size_t kind = pick(w, 8);
    const int64_t a = next_whole(&w->script), b = next_whole(&w->script);
    const wgt_lstm_state start = {value(w), value(w)}, *initial = pick(w, 2) ? &start : NULL;
    const wgt_cache cache = {sizeof cache, w->store, wgt_cast(start.h, WGT_INDEX), b};
    if (kind < 2)
        options.layers = a % 3, options.bidirectional = b % 2;
    return kind == 0   ? wgt_nn_lstm(nn, name, x, a, initial, NULL, &options)
           : kind == 1 ? wgt_nn_gru(nn, name, x, a, initial ? &start.h : NULL, NULL, &options)
           : kind == 2 ? wgt_nn_conv1d(nn, name, x, a, b, &options)
           : kind == 3 ? wgt_nn_conv_transpose1d(nn, name, x, a, b, &options)
           : kind == 4 ? wgt_nn_conv_transpose2d(nn, name, x, a, b, b, &options)
           : kind == 5 ? wgt_nn_rms_norm(nn, name, x, &options)
           : kind == 6 ? wgt_nn_group_norm(nn, name, x, a, &options)
                       : wgt_nn_cached_attention(&cache, name, x, x, start.c, NULL);
}

void apply_layer(world *w) {
    script *s = &w->script;
    size_t kind = pick(w, 12);
    const char *name = next_name(s);
    wgt_var x = value(w);
    int64_t a = next_whole(s), b = next_whole(s);
    wgt_nn nn = {.size = sizeof nn, .store = w->store, .training = !pick(w, 2)};
    wgt_nn_options options = {.size = sizeof options};
    if (pick(w, 2)) {
        nn.start = (wgt_start)pick(w, 5);
        nn.new_layers = (int)pick(w, 2);
        options.no_bias = (int)pick(w, 2);
        options.causal = (int)pick(w, 2);
        options.groups = next_whole(s);
        options.epsilon = next_number(s);
    }
    keep(w, kind == 0   ? wgt_nn_linear(&nn, name, x, a, &options)
            : kind == 1 ? wgt_nn_conv2d(&nn, name, x, a, b, next_whole(s), &options)
            : kind == 2 ? wgt_nn_batch_norm(&nn, name, x, &options)
            : kind == 3 ? wgt_nn_layer_norm(&nn, name, x, &options)
            : kind == 4 ? wgt_nn_embedding(&nn, name, x, next_type(s), a, b, NULL)
            : kind == 5 ? wgt_nn_dropout(&nn, name, x, next_number(s), NULL)
            : kind == 6 ? wgt_nn_attention(&nn, name, x, a, &options)
            : kind == 7 ? wgt_nn_flatten(x)
                        : apply_sequence_layer(w, &nn, name, x, options));
}

static wgt_var weighted(void *name, wgt_store *store, const wgt_var *x) {
    return wgt_sum(tamed(wgt_mul(*x, wgt_param(x->tape, store, name))), WGT_ALL_AXES);
}

void optimize(world *w) {
    script *s = &w->script;
    wgt_var y = root(w), parameters[LISTED], gradients[LISTED];
    wgt_schedule schedule = {.size = sizeof schedule};
    wgt_parameter_group group = {.size = sizeof group};
    wgt_optimizer optimizer = {.size = sizeof optimizer, .method = (wgt_method)pick(w, 5)};
    if (pick(w, 2)) {
        optimizer.momentum = next_number(s);
        optimizer.clip_norm = next_number(s);
        optimizer.weight_decay = next_number(s);
        optimizer.schedule = &schedule;
        schedule.curve = (wgt_curve)pick(w, 5);
        schedule.warmup = next_whole(s);
        schedule.steps = next_whole(s);
        group.names = next_name(s);
        group.rate_factor = next_number(s);
        group.frozen = (int)pick(w, 2);
        optimizer.groups = &group;
        optimizer.group_count = pick(w, 2);
    }
    wgt_var rate = wgt_constant(w->tape, 0.1);
    const size_t kind = pick(w, 3);
    if (kind == 0)
        wgt_optimizer_minimize(&optimizer, w->store, y, rate);
    else if (kind == 1)
        wgt_check_parameters(weighted, (void *)next_name(s), w->store, &y, 1, NULL,
                             (wgt_checked_element[5]){{0}}, 5);
    if (kind < 2)
        return;
    size_t count = values(w, parameters);
    values(w, gradients);
    wgt_optimizer_step(&optimizer, w->store, parameters, gradients, count, rate);
}
