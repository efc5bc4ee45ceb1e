#include "tools/command/model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "models/nets/convnet.h"
#include "models/nets/mlp.h"
#include "tools/command/model/preprocessing.h"
#include "tools/command/model/whitening.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/ranks.h"
#include "tools/command/support/text.h"

enum {
    CHUNK = 200,             /* images scored at once: more would spill from the cache */
    EAGER_CHUNK = 48,        /* fewer, as the tape keeps two float copies of them */
    CONVNET_PIXELS = 100000, /* in a chunk; each pixel grows into dozens of channels */
    CHUNK_SCORES = 1 << 20,  /* the most in a chunk, which matters with thousands of classes */
};

/* ---- The net ----------------------------------------------------------------------------- */

static wgt_var leaky_relu(wgt_var x) { return wgt_leaky_relu(x, wgt_constant(x.tape, 0.01)); }

static wgt_var (*const activations[])(wgt_var) = {
    [RELU] = wgt_relu,       [LEAKY_RELU] = leaky_relu, [GELU] = wgt_gelu,
    [SIGMOID] = wgt_sigmoid, [TANH] = wgt_tanh,         [NO_ACTIVATION] = NULL,
};

wgt_nn model_layers(const model *m, bool training) {
    const recipe *r = &m->recipe;
    return (wgt_nn){.size = sizeof(wgt_nn),
                    .store = m->store,
                    .training = training,
                    .start = r->init_scale == 0 ? WGT_START_ZEROS : (wgt_start)r->initialization,
                    .gain = r->init_scale == AUTO_SCALE ? 1 : r->init_scale,
                    .seed = r->seed};
}

graph model_graph(const model *m, recorder *record, void *user, size_t input_count) {
    const bool eager = m->recipe.eager;
    return (graph){eager ? m->tape : m->deferred, record, user, input_count, .eager = eager};
}

static wgt_var dense_scores(const model *m, const wgt_nn *nn, layer_hook hook, wgt_var x) {
    const hidden_layers *hidden = &m->recipe.hidden;
    int64_t sizes[MAX_LIST + 2] = {features_of(m->sample)};
    memcpy(sizes + 1, hidden->sizes, hidden->count * sizeof *sizes);
    sizes[hidden->count + 1] = m->classes.count;
    mlp_net net = {
        m->store, hidden->count + 1, sizes, activations[m->recipe.activation], m->recipe.batch_norm,
        hook};
    return mlp_apply(&net, nn, is_whitened(&m->recipe) ? whiten(m->store, x) : x);
}

static wgt_var convnet_scores(const model *m, const wgt_nn *nn, layer_hook hook, wgt_var x) {
    const recipe *r = &m->recipe;
    /* Blocks 1, 3 and 5 pool in the whitened net, and 1, 2 and 4 in the other. */
    const uint64_t pooling = is_whitened(r) ? 1 << 0 | 1 << 2 | 1 << 4 : 1 << 0 | 1 << 1 | 1 << 3;
    const conv_net net = {r->hidden.count,  r->hidden.sizes,
                          m->classes.count, activations[r->activation],
                          r->batch_norm,    hook,
                          pooling};
    x = as_images(x, m->sample);
    return convnet_apply(&net, nn, is_whitened(r) ? whiten_patches(m->store, x) : x);
}

static wgt_var scores_of(const model *m, wgt_var samples, bool training, layer_hook hook) {
    wgt_nn nn = model_layers(m, training);
    wgt_var x = preprocess(m->store, samples, m->is_float64 ? WGT_FLOAT64 : WGT_FLOAT32);
    x = (m->recipe.model == CONVNET ? convnet_scores : dense_scores)(m, &nn, hook, x);
    return is_regression(&m->recipe) ? in_target_units(m->store, x) : x;
}

wgt_var model_scores(const model *m, wgt_var samples, bool training) {
    return scores_of(m, samples, training, (layer_hook){0});
}

typedef struct training_pass {
    double dropout;
    wgt_var seed, *hidden;
} training_pass;

static wgt_var note_and_drop(void *user, size_t layer, wgt_var x) {
    const training_pass *pass = user;
    pass->hidden[layer - 1] = x;
    return pass->dropout > 0 ? wgt_dropout(x, pass->dropout, pass->seed, layer) : x;
}

/* The masks depend on the seed, the step and the rank alone. A counter in the store would fall
 * behind on a rank whose share of some batch is empty, and only rank 0's is saved. */
static wgt_var dropout_seed(const model *m, wgt_var step) {
    const int64_t numbers[] = {m->recipe.seed, share_of(rank_count(), 1).start};
    const wgt_var parts[] = {wgt_tensor(step.tape, WGT_INDEX, WGT_SHAPE(2), numbers, WGT_CONSTANT),
                             wgt_reshape(step, WGT_SHAPE(1))};
    return wgt_concat(parts, 2, 0);
}

wgt_var model_training_scores(const model *m, wgt_var samples, wgt_var step, wgt_var *hidden) {
    training_pass pass = {.dropout = m->recipe.dropout, .hidden = hidden};
    if (pass.dropout > 0)
        pass.seed = dropout_seed(m, step);
    return scores_of(m, samples, true, (layer_hook){note_and_drop, &pass});
}

layer_name name_of_layer(const model *m, size_t layer) {
    if (m->recipe.model != CONVNET)
        return numbered("fc", layer + 1);
    return layer < m->recipe.hidden.count ? numbered("conv", layer + 1) : (layer_name){"fc"};
}

wgt_var weight_of_layer(const model *m, size_t layer) {
    char name[sizeof(layer_name) + sizeof ".weight"];
    snprintf(name, sizeof name, "%s.weight", name_of_layer(m, layer).text);
    return wgt_param(m->tape, m->store, name);
}

wgt_var model_loss(const model *m, wgt_var scores, wgt_var labels) {
    if (is_regression(&m->recipe))
        return standardized_squared_error(m->store, scores, labels);
    wgt_cross_entropy_options options = {.size = sizeof options, .smoothing = m->recipe.smoothing};
    return m->recipe.loss == SVM_LOSS ? wgt_svm_loss(scores, labels)
                                      : wgt_cross_entropy(scores, labels, &options);
}

bool model_rehearse(const model *m, bool training) {
    if (m->recipe.model == CONVNET && m->sample.rank != IMAGE_RANK)
        return fail("a convnet needs images, and these samples are rows of %" PRId64
                    " numbers; use --model mlp, or arrays of 3 or 4 axes",
                    features_of(m->sample));
    wgt_tape_reset(m->tape);
    model_scores(m, wgt_full(m->tape, WGT_FLOAT32, WGT_SHAPE(2, features_of(m->sample)), 0),
                 training);
    return true;
}

/* ---- Scoring ----------------------------------------------------------------------------- */

static size_t record_scoring(void *m, const wgt_var *inputs, wgt_var *outputs) {
    outputs[0] = model_scores(m, inputs[0], false);
    return 1;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t chunk_size(const model *m) {
    const int64_t size =
        smaller(m->recipe.eager ? EAGER_CHUNK : CHUNK, CHUNK_SCORES / m->classes.count);
    if (m->recipe.model != CONVNET)
        return size;
    return smaller(size, 1 + CONVNET_PIXELS / (m->sample.size[HEIGHT] * m->sample.size[WIDTH]));
}

bool model_score(model *m, split part, batch_taker *take, void *user) {
    const int64_t size = chunk_size(m), classes = m->classes.count;
    float *scores = allocate((size_t)size, (size_t)classes * sizeof *scores);
    bool ok = scores != NULL;
    if (!m->scoring.tape) /* the recipe is complete only now */
        m->scoring = model_graph(m, record_scoring, m, 1);
    for (int64_t start = 0; ok && start < part.count; start += size) {
        const split chunk = part_of(part, start, smaller(size, part.count - start));
        const input samples = {chunk.type, WGT_SHAPE(chunk.count, chunk.features), chunk.pixels};
        ok = graph_run(&m->scoring, &samples, scores) &&
             take(user, &(scored_batch){start, chunk.count, classes, scores});
    }
    free(scores);
    return ok;
}

/* ---- Setting up -------------------------------------------------------------------------- */

static bool open_store(model *m) {
    m->store = wgt_store_new(NULL);
    m->scoring = (graph){0};
    return tape_ok(m->tape) && tape_ok(m->deferred) && (m->store || fail("out of memory"));
}

bool model_open(model *m, int threads) {
    wgt_options options = {.size = sizeof options, .threads = threads};
    m->pool = options.pool = wgt_pool_new(&options); /* or else each plan would start its own */
    m->tape = wgt_tape_new(&options);
    options.deferred = 1;
    m->deferred = wgt_tape_new(&options);
    return open_store(m);
}

void model_close(model *m) {
    graph_free(&m->scoring);
    wgt_tape_free(m->tape);
    wgt_tape_free(m->deferred);
    wgt_pool_free(m->pool);
    wgt_store_free(m->store);
    wgt_file_free(m->saved);
    class_names_free(&m->classes);
    columns_free(&m->columns);
}

bool copy_tensors(wgt_tape *tape, wgt_store *from, wgt_store *to) {
    wgt_tape_reset(tape);
    bool ok = true;
    for (size_t i = 0; ok && i < wgt_store_count(from); i++) {
        const char *name = wgt_store_name(from, i);
        wgt_var x = wgt_param(tape, from, name);
        const unsigned role = wgt_takes_gradient(x) ? WGT_VARIABLE : WGT_DATA;
        ok = store_ok(to, wgt_store_has(to, name) ? wgt_store_set(to, name, x)
                                                  : wgt_store_add(to, name, x, role));
    }
    wgt_tape_reset(tape); /* so that it holds no leaf of a store that may be freed */
    return ok;
}

bool model_copy(model *copy, const model *m) {
    *copy = *m;
    wgt_tape_reset(m->tape);
    return open_store(copy) && copy_tensors(m->tape, m->store, copy->store);
}

void model_close_copy(model *copy) {
    graph_free(&copy->scoring);
    wgt_tape_reset(copy->tape); /* it may hold leaves of the store */
    wgt_store_free(copy->store);
}

read_request reading_for(model *m) {
    return (read_request){NULL, &m->columns, m->sample, m->white};
}

wgt_shape stored_shape(const model *m) {
    return m->sample.rank == IMAGE_RANK && m->layout == CHANNELS_LAST ? channels_last(m->sample)
                                                                      : m->sample;
}

bool model_has_room(const model *m) {
    if (wgt_tape_status(m->tape) == WGT_ERROR_MEMORY)
        return fail("%s; try smaller --hidden layers", wgt_tape_error(m->tape));
    return tape_ok(m->tape);
}

static void print_sizes(FILE *stream, const model *m) {
    if (m->recipe.model == CONVNET)
        fputs(text_of_shape(m->sample).text, stream);
    else
        fprintf(stream, "%" PRId64, features_of(m->sample));
    for (size_t i = 0; i < m->recipe.hidden.count; i++)
        fprintf(stream, "-%" PRId64, m->recipe.hidden.sizes[i]);
    fprintf(stream, "-%" PRId64, m->classes.count);
}

static const char *kind_of_net(const model *m) {
    if (is_whitened(&m->recipe))
        return m->recipe.model == CONVNET ? "whitened convnet" : "whitened net";
    return m->recipe.model == CONVNET ? "convnet" : "net";
}

void print_net(FILE *stream, const model *m) {
    fprintf(stream, "%s ", kind_of_net(m));
    print_sizes(stream, m);
}

void print_net_title(FILE *stream, const model *m) {
    const recipe *r = &m->recipe;
    const bool is_linear = r->hidden.count == 0 || r->activation == NO_ACTIVATION;
    print_sizes(stream, m);
    fprintf(stream, " %s %s", is_linear ? "linear" : setting_text(r, "activation"), kind_of_net(m));
}
