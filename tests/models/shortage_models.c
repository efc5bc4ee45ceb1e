/* Jobs for test_shortage.c with layers, optimizers, stores and files. */
#include "core/tape/tape.h"
#include "tests/models/shortage.h"

static wgt_nn layers(const place *p) {
    return (wgt_nn){.size = sizeof(wgt_nn), .store = p->store, .training = 1};
}

static double apply_every_layer(place *p) {
    const wgt_nn nn = layers(p);
    wgt_var tokens = wgt_full(p->tape, WGT_INDEX, WGT_SHAPE(2, 3), 1);
    wgt_var x = wgt_nn_embedding(&nn, "words", tokens, WGT_FLOAT32, 2, 4, NULL);
    x = wgt_nn_attention(&nn, "look", wgt_nn_dropout(&nn, "drop", x, 0.25, NULL), 2, NULL);
    x = wgt_reshape(wgt_nn_layer_norm(&nn, "norm", x, NULL), WGT_SHAPE(2, 3, 2, 2));
    x = wgt_nn_batch_norm(&nn, "bn", wgt_nn_conv2d(&nn, "conv", x, 2, 2, 2, NULL), NULL);
    return wgt_item(total_of(wgt_nn_linear(&nn, "fc", x, 3, NULL)));
}

static double apply_sequence_layers(place *p) {
    const wgt_nn nn = layers(p);
    const wgt_cache cache = {sizeof cache, p->store,
                             wgt_full(p->tape, WGT_INDEX, WGT_SCALAR_SHAPE, 0), 3};
    wgt_var x = wgt_nn_conv_transpose1d(&nn, "up", data(p, WGT_SHAPE(1, 1, 2)), 2, 2, NULL);
    x = wgt_nn_lstm(&nn, "lstm", wgt_nn_group_norm(&nn, "norm", x, 1, NULL), 2, NULL, NULL, NULL);
    return wgt_item(total_of(wgt_nn_cached_attention(&cache, "look", x, x, x, NULL)));
}

static double apply_the_other_layers(place *p) {
    const wgt_nn nn = layers(p);
    const wgt_nn_options both_ways = {sizeof both_ways, .bidirectional = 1};
    wgt_var x = wgt_nn_conv_transpose2d(&nn, "up", data(p, WGT_SHAPE(1, 1, 1, 2)), 2, 1, 2, NULL);
    x = wgt_nn_rms_norm(&nn, "norm", wgt_nn_conv1d(&nn, "conv", wgt_select(x, 1, 0), 2, 1, NULL),
                        NULL);
    return wgt_item(total_of(wgt_nn_flatten(wgt_nn_gru(&nn, "gru", x, 1, NULL, NULL, &both_ways))));
}

static double draw_in_every_way(place *p) {
    const wgt_nn nn = layers(p);
    const wgt_var rows = wgt_transpose(data(p, WGT_SHAPE(2, 2)));
    const wgt_var y = total_of(wgt_softmax(wgt_nn_linear(&nn, "fc", rows, 2, NULL), 0));
    FILE *file = tmpfile();
    wgt_backward(y);
    wgt_write_table(p->tape, file);
    wgt_write_dot(p->tape, file);
    wgt_write_trace(p->tape, file);
    wgt_write_part(y, WGT_TRACE, file);
    const long size = ftell(file);
    fclose(file);
    return (double)size;
}

static wgt_var small_net(void *user, wgt_store *store, const wgt_var *x) {
    return (void)user, total_of(wgt_nn_linear(&(wgt_nn){sizeof(wgt_nn), store, .training = 1}, "fc",
                                              *x, 1, NULL));
}

static double check_a_net(place *p) {
    const wgt_var x = data(p, WGT_SHAPE(1));
    wgt_checked_element found[2] = {{0}};
    small_net(NULL, p->store, &x);
    wgt_check_parameters(small_net, NULL, p->store, &x, 1, NULL, found, COUNT(found));
    return found[0].estimate + found[1].estimate;
}

static wgt_var record_a_step(place *p, wgt_var x) {
    const wgt_nn nn = layers(p);
    const wgt_schedule schedule = {sizeof schedule, WGT_CURVE_COSINE, .warmup = 2, .steps = 9};
    const wgt_optimizer adam = {sizeof adam, WGT_ADAMW, .clip_norm = 1, .schedule = &schedule};
    wgt_var loss = total_of(wgt_nn_linear(&nn, "fc", x, 2, NULL));
    wgt_optimizer_minimize(&adam, p->store, loss, wgt_constant(p->tape, 0.1));
    return loss;
}

static double train_by_a_plan(place *p) {
    wgt_var x = data(p, WGT_SHAPE(2, 3));
    return replayed(record_a_step(p, x), &x, 1);
}

static double train_eagerly(place *p) {
    double loss = wgt_item(record_a_step(p, data(p, WGT_SHAPE(2, 3))));
    wgt_commit(p->tape);
    return loss;
}

static double train_groups_by_muon(place *p) {
    const wgt_nn nn = layers(p);
    const wgt_parameter_group biases = {sizeof biases, "*.bias", .frozen = 1};
    const wgt_optimizer muon = {sizeof muon, WGT_MUON, .groups = &biases, .group_count = 1,
                                .newton_schulz_steps = 1};
    const wgt_var loss = total_of(wgt_nn_linear(&nn, "fc", data(p, WGT_SHAPE(2, 3)), 2, NULL));
    wgt_optimizer_minimize(&muon, p->store, loss, wgt_constant(p->tape, 0.1));
    const double result = wgt_item(loss);
    wgt_commit(p->tape);
    return result;
}

static wgt_var dropped_layer(void *p, wgt_tape *tape, const wgt_var *x) {
    (void)tape;
    const wgt_nn nn = layers(p);
    return wgt_nn_dropout(&nn, "drop",
                          wgt_tanh(wgt_nn_linear(&nn, "hidden", wgt_select(*x, 0, 1), 130, NULL)),
                          0.5, NULL);
}

static wgt_var record_a_checkpoint(place *p, wgt_var x) {
    return record_a_step(p, wgt_checkpoint(dropped_layer, p, &x, 1));
}

static double checkpoint_in_a_plan(place *p) {
    wgt_var x = data(p, WGT_SHAPE(70, 2, 2));
    return replayed(record_a_checkpoint(p, x), &x, 1);
}

/* With few_bytes at 0, even these small ops are deferred, and computed through plans. */
static double train_deferring(place *p, bool always) {
    if (p->tape)
        p->tape->deferral.always = always, p->tape->deferral.few_bytes = 0;
    const double loss = wgt_peek(record_a_checkpoint(p, data(p, WGT_SHAPE(70, 2, 2))));
    wgt_commit(p->tape);
    return loss;
}

static double train_on_a_deferred_tape(place *p) { return train_deferring(p, true); }
static double defer_only_the_update(place *p) { return train_deferring(p, false); }

static double compile_on_a_deferred_tape(place *p) {
    if (p->tape)
        p->tape->deferral.always = true;
    return checkpoint_in_a_plan(p);
}

static double sweep_twins(place *p) {
    wgt_var x = wgt_tensor(p->tape, WGT_FLOAT64, WGT_SHAPE(2, 130), (double[260]){1}, WGT_VARIABLE);
    wgt_var y = wgt_constant(p->tape, 0), row = x;
    for (int i = 0; i < 12; i++)
        y = wgt_add(y, wgt_at(row = wgt_select(x, 0, 1), i));
    wgt_backward(y);
    return wgt_item(total_of(wgt_grad(row)));
}

static double save_and_load(place *p) {
    char bytes[1024];
    size_t size = sizeof bytes;
    const wgt_nn nn = layers(p);
    wgt_nn_linear(&nn, "fc", data(p, WGT_SHAPE(2, 3)), 2, NULL);
    wgt_file *file = wgt_file_new(&p->options);
    wgt_store *loaded = wgt_store_new(&p->options);
    wgt_status status = wgt_file_set_metadata(file, "epoch", "7");
    status = status ? status : wgt_file_encode(file, p->store, WGT_SAFETENSORS, bytes, &size);
    for (int round = 0; round < 2; round++) /* first it adds, and then it overwrites */
        status = status ? status : wgt_file_decode(file, loaded, bytes, size);
    if (status)
        wgt_fail(p->tape, status, "%s", wgt_file_error(file));
    double result = wgt_item(total_of(wgt_param(p->tape, loaded, "fc.weight")));
    wgt_store_free(loaded);
    wgt_file_free(file);
    return result;
}

static wgt_status fill_with_one(void *user, size_t index, void *numbers) {
    (void)user, (void)index, *(double *)numbers = 1;
    return WGT_OK;
}

static double fill_a_store(place *p) {
    const wgt_store_entry entries[] = {{"a", .role = WGT_VARIABLE}, {"b", .role = WGT_VARIABLE}};
    wgt_store *store = wgt_store_new(&p->options);
    wgt_status status = wgt_store_add_filled(store, entries, 2, fill_with_one, NULL);
    status = status ? status : wgt_store_set_role(store, "b", WGT_DATA);
    if (status)
        wgt_fail(p->tape, status, "%s", wgt_store_error(store));
    const wgt_var count = wgt_param(p->tape, store, "b");
    wgt_scope_open(p->tape, "twice");
    wgt_accumulate(count, 1, count);
    const double result = wgt_item(wgt_accumulate(count, 0.5, count));
    wgt_scope_close(p->tape);
    wgt_discard(p->tape);
    wgt_store_free(store);
    return result;
}

const named_job model_jobs[] = {
    JOB(apply_every_layer),
    JOB(apply_sequence_layers),
    JOB(apply_the_other_layers),
    JOB(draw_in_every_way),
    JOB(check_a_net),
    JOB(train_by_a_plan),
    JOB(train_eagerly),
    JOB(train_groups_by_muon),
    JOB(checkpoint_in_a_plan),
    JOB(train_on_a_deferred_tape),
    JOB(defer_only_the_update),
    JOB(compile_on_a_deferred_tape),
    JOB(sweep_twins),
    JOB(save_and_load),
    JOB(fill_a_store),
    {0},
};
