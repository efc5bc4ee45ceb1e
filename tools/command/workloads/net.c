/* The training workloads. A step gathers a batch of random rows, and then is the forward pass, the
 * softmax cross-entropy, the backward pass and the update. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wengert_models.h>

#include "models/nets/mlp.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/writing.h"
#include "tools/command/workloads/workload.h"

enum {
    ROWS = 8000,
    BATCHES = 1000,    /* drawn beforehand, so that every peer takes the same steps */
    CHECKED_STEPS = 3, /* on one batch, so only the updates can lower their loss */
    MAX_PARAMETERS = 2 * MAX_LIST,
};
enum { WEIGHT_SEED = 1, ROW_SEED, LABEL_SEED, BATCH_SEED };
enum { ALL_ROWS, ALL_LABELS, BATCH, INPUTS };
static const double rate = 1e-3;

typedef struct training {
    workload base;
    net_shape shape;
    mlp_net net;
    size_t parameter_count;
    wgt_optimizer optimizer;
    float *rows;
    int64_t labels[ROWS], *batches, steps;
    double loss;
} training;

/* ---- The step ---------------------------------------------------------------------------- */

static const int64_t *current_batch(const training *t) {
    return t->batches + t->steps % BATCHES * t->shape.batch_size;
}

static wgt_shape shape_of_rows(const training *t) { return WGT_SHAPE(ROWS, t->net.sizes[0]); }

/* The weights and biases, which are in the store before the optimizer's state. */
static size_t get_parameters(const training *t, wgt_var *parameters) {
    size_t count = t->parameter_count;
    for (size_t i = 0; i < count; i++)
        parameters[i] = wgt_param(t->base.tape, t->net.store, wgt_store_name(t->net.store, i));
    return count;
}

static wgt_var borrow(const training *t, wgt_type type, wgt_shape shape, const void *data) {
    return wgt_tensor(t->base.tape, type, shape, data, WGT_DATA | WGT_BORROW);
}

/* One step, up to its assignments. */
static void record(workload *self) {
    const training *t = (training *)self;
    wgt_tape_reset(self->tape);
    wgt_var rows = borrow(t, WGT_FLOAT32, shape_of_rows(t), t->rows);
    wgt_var labels = borrow(t, WGT_INDEX, WGT_SHAPE(ROWS), t->labels);
    wgt_var batch = borrow(t, WGT_INDEX, WGT_SHAPE(t->shape.batch_size), current_batch(t));
    wgt_var parameters[MAX_PARAMETERS], gradients[MAX_PARAMETERS], x = wgt_gather(rows, 0, batch);
    size_t count = get_parameters(t, parameters);
    wgt_var scores = t->shape.is_conv ? conv_net_scores(parameters, x) : mlp_scores(&t->net, x);
    wgt_var loss = wgt_cross_entropy(scores, wgt_gather(labels, 0, batch), NULL);
    wgt_gradients(loss, parameters, count, gradients);
    wgt_optimizer_step(&t->optimizer, t->net.store, parameters, gradients, count,
                       wgt_constant(loss.tape, rate));
    self->inputs[ALL_ROWS] = rows;
    self->inputs[ALL_LABELS] = labels;
    self->inputs[BATCH] = batch;
    self->outputs[0] = loss;
}

static bool eager_step(void *self) {
    training *t = self;
    record(self);
    t->loss = wgt_item(t->base.outputs[0]);
    t->steps++;
    wgt_commit(t->base.tape);
    return tape_ok(t->base.tape);
}

static void bind(workload *self) {
    const training *t = (training *)self;
    wgt_plan_bind(self->plan, ALL_ROWS, WGT_FLOAT32, shape_of_rows(t), t->rows);
    wgt_plan_bind(self->plan, ALL_LABELS, WGT_INDEX, WGT_SHAPE(ROWS), t->labels);
}

static bool planned_step(void *self) {
    training *t = self;
    wgt_plan *plan = t->base.plan;
    wgt_plan_bind(plan, BATCH, WGT_INDEX, WGT_SHAPE(t->shape.batch_size), current_batch(t));
    wgt_status status = wgt_plan_run(plan);
    t->loss = wgt_plan_item(plan, 0);
    t->steps++;
    return plan_ok(plan, status);
}

static bool print_results(workload *self, timed_work *step) {
    const training *t = (training *)self;
    double losses[CHECKED_STEPS];
    for (int i = 0; i < CHECKED_STEPS; i++) {
        if (!step(self))
            return false;
        losses[i] = t->loss;
    }
    printf("loss %.9g\nloss-drop %.9g\n", losses[0], losses[0] - losses[CHECKED_STEPS - 1]);
    return true;
}

/* ---- The problem ------------------------------------------------------------------------- */

static int64_t draw_below(int64_t limit, uint64_t seed, int64_t index) {
    return (int64_t)(wgt_random_bits(seed, 0, (uint64_t)index) % (uint64_t)limit);
}

static bool draw_data(training *t) {
    int64_t features = t->net.sizes[0], batch_size = t->shape.batch_size;
    t->rows = allocate((size_t)(ROWS * features), sizeof *t->rows);
    t->batches = t->rows ? allocate((size_t)(BATCHES * batch_size), sizeof *t->batches) : NULL;
    if (!t->batches)
        return false;
    for (int64_t i = 0; i < ROWS * features; i++) /* uniform in [-2, 2) */
        t->rows[i] = (float)draw_below(1 << 24, ROW_SEED, i) * 0x1p-22f - 2;
    for (int64_t i = 0; i < ROWS; i++)
        t->labels[i] = draw_below(t->net.sizes[t->net.layers], LABEL_SEED, i);
    for (int64_t i = 0; i < BATCHES * batch_size; i++)
        t->batches[i] =
            draw_below(ROWS, BATCH_SEED, i < CHECKED_STEPS * batch_size ? i % batch_size : i);
    return true;
}

static bool initialize_net(training *t) {
    double widest = 1;
    for (size_t i = 0; i < t->net.layers; i++)
        widest = fmax(widest, (double)t->net.sizes[i]);
    wgt_var seed = wgt_full(t->base.tape, WGT_INDEX, WGT_SCALAR_SHAPE, WEIGHT_SEED);
    wgt_var parameters[MAX_PARAMETERS];
    if (t->shape.is_conv)
        initialize_conv_net(t->net.store, seed);
    else
        mlp_init(&t->net, WGT_FLOAT32, 1 / sqrt(widest), seed);
    t->parameter_count = wgt_store_count(t->net.store);
    if (wgt_tape_status(seed.tape) == WGT_OK)
        wgt_optimizer_setup(&t->optimizer, t->net.store, parameters, get_parameters(t, parameters));
    return tape_ok(t->base.tape);
}

static bool write_parameter(wgt_var parameter, FILE *file) {
    size_t count = wgt_size(parameter);
    float *values = allocate(count, sizeof *values);
    bool ok = values && wgt_read(parameter, WGT_FLOAT32, values, count) == WGT_OK &&
              fwrite(values, sizeof *values, count, file) == count;
    free(values);
    return ok;
}

/* In the machine's byte order. As int64: the header, the sizes, the labels, the batches. Then as
 * float32: the rows, and each layer's weights [outputs, inputs] and biases. The conv net has 0
 * layers in the header, and its own parameters. */
static bool write_problem(FILE *file, void *user) {
    const training *t = user;
    const size_t layers = t->shape.is_conv ? 0 : t->net.layers;
    const int64_t header[] = {ROWS, BATCHES, t->shape.batch_size, t->optimizer.method == WGT_ADAM,
                              (int64_t)layers};
    fwrite(header, sizeof header, 1, file);
    fwrite(t->net.sizes, sizeof *t->net.sizes, layers + 1, file);
    fwrite(t->labels, sizeof t->labels, 1, file);
    fwrite(t->batches, sizeof *t->batches, (size_t)(BATCHES * t->shape.batch_size), file);
    fwrite(t->rows, sizeof *t->rows, (size_t)(ROWS * t->net.sizes[0]), file);
    wgt_var parameters[MAX_PARAMETERS];
    for (size_t i = 0, count = get_parameters(t, parameters); i < count; i++)
        if (!write_parameter(parameters[i], file))
            return false;
    return true;
}

static void release(workload *self) {
    training *t = (training *)self;
    wgt_tape_reset(self->tape);
    wgt_store_free(t->net.store);
    free(t->rows);
    free(t->batches);
    free(t);
}

workload *net_workload(wgt_tape *tape, const net_shape *shape, const char *dump_path) {
    training *t = allocate(1, sizeof *t);
    if (!t)
        return NULL;
    t->base = (workload){.tape = tape,
                         .eager_step = eager_step,
                         .planned_step = planned_step,
                         .record = record,
                         .input_count = INPUTS,
                         .output_count = 1,
                         .bind = bind,
                         .print_results = print_results,
                         .release = release};
    t->shape = *shape;
    t->net = (mlp_net){.store = wgt_store_new(NULL),
                       .layers = shape->layers.count - 1,
                       .sizes = t->shape.layers.sizes,
                       .activation = wgt_relu};
    t->optimizer.size = sizeof t->optimizer;
    t->optimizer.method = strcmp(shape->optimizer, "adam") == 0 ? WGT_ADAM : WGT_SGD;
    if (draw_data(t) && initialize_net(t) && (!dump_path || save_file(dump_path, write_problem, t)))
        return &t->base;
    release(&t->base);
    return NULL;
}
