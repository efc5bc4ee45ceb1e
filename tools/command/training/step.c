#include "tools/command/training/step.h"

#include <stdlib.h>
#include <string.h>

#include "tools/command/support/errors.h"
#include "tools/command/support/ranks.h"

/* The indices of the graphs' inputs, and of the metrics that come first among their outputs. */
enum { RATE, STEP, SAMPLES, LABELS, BATCH, WEIGHT, INPUTS };
enum { SUMS = STEP + 1, UPDATE_INPUTS };
enum { LOSS, HITS, METRICS };
_Static_assert(METRICS + MAX_PARAMETERS <= MAX_OUTPUTS, "a graph has room for them");

/* Under --optimizer muon, the hidden layers' weights get this, and the others AdamW at a share of
 * the rate. */
static wgt_optimizer muon_of(const recipe *r) {
    return (wgt_optimizer){.size = sizeof(wgt_optimizer),
                           .method = WGT_MUON,
                           .name = "optimizer.muon",
                           .momentum = 0.8,
                           .newton_schulz_steps = 3,
                           .weight_decay = r->weight_decay};
}
static const double adam_share_of_rate = 0.125;

/* ---- The graphs -------------------------------------------------------------------------- */

static void get_parameters(const stepper *s, wgt_tape *tape, wgt_var *parameters) {
    for (size_t i = 0; i < s->parameter_count; i++)
        parameters[i] = wgt_param(tape, s->model->store, s->names[i]);
}

static wgt_var scheduled_rate(const stepper *s, const wgt_var *inputs) {
    if (s->schedule.curve == WGT_CURVE_FLAT && s->schedule.warmup == 0)
        return inputs[RATE];
    wgt_var factor = wgt_schedule_at(&s->schedule, inputs[STEP]);
    return wgt_mul(inputs[RATE], wgt_cast(factor, WGT_FLOAT32));
}

/* The two-layer net's training accuracy comes from a pass of its own. A regression's loss is
 * 1 - R^2, so its hits are such that their mean is R^2. */
static wgt_var count_hits(const model *m, const objective *parts) {
    const wgt_var scores = parts->scores, labels = parts->labels;
    if (m->recipe.model == TWO_LAYER)
        return wgt_full(scores.tape, WGT_FLOAT32, WGT_SCALAR_SHAPE, 0);
    if (is_regression(&m->recipe))
        return wgt_scale(wgt_sub(wgt_constant(scores.tape, 1), parts->data_loss),
                         (double)wgt_size(labels));
    return wgt_sum(wgt_cast(wgt_equal(wgt_argmax(scores, -1), labels), WGT_FLOAT32), WGT_ALL_AXES);
}

/* Plain SGD needs only w -= rate * gradient. Seeding the backward sweep with the rate gives that
 * product directly, and saves a pass over the weights. `gradients` below then includes the rate. */
static bool is_plain_descent(const recipe *r) {
    return r->optimizer == SGD && r->weight_decay == 0;
}

static void differentiate(const stepper *s, const wgt_var *inputs, wgt_var loss,
                          wgt_var *gradients) {
    wgt_var parameters[MAX_PARAMETERS];
    get_parameters(s, inputs[RATE].tape, parameters);
    if (is_plain_descent(&s->model->recipe))
        wgt_vjp(loss, scheduled_rate(s, inputs), parameters, s->parameter_count, gradients);
    else
        wgt_gradients(loss, parameters, s->parameter_count, gradients);
}

/* Outputs the metrics, and then each parameter's gradient. With several ranks, each one's loss is
 * weighted by its fraction of the batch. */
static size_t record_gradients(void *self, const wgt_var *inputs, wgt_var *outputs) {
    const stepper *s = self;
    const model *m = s->model;
    wgt_var x =
        s->batches.augmented ? inputs[SAMPLES] : wgt_gather(inputs[SAMPLES], 0, inputs[BATCH]);
    wgt_var labels = wgt_gather(inputs[LABELS], 0, inputs[BATCH]);
    objective parts;
    wgt_var loss = record_objective(m, x, labels, inputs[STEP], &parts);
    if (rank_count() > 1)
        loss = wgt_mul(loss, inputs[WEIGHT]);
    outputs[LOSS] = loss;
    outputs[HITS] = count_hits(m, &parts);
    differentiate(s, inputs, loss, outputs + METRICS);
    return METRICS + s->parameter_count;
}

static void optimize(const stepper *s, const wgt_var *parameters, const wgt_var *gradients,
                     wgt_var rate) {
    const model *m = s->model;
    const wgt_optimizer muon = muon_of(&m->recipe);
    const size_t n = s->muon_count;
    if (n > 0)
        wgt_optimizer_step(&muon, m->store, parameters, gradients, n, rate);
    wgt_optimizer_step(&s->optimizer, m->store, parameters + n, gradients + n,
                       s->parameter_count - n,
                       m->recipe.optimizer == MUON ? wgt_scale(rate, adam_share_of_rate) : rate);
}

static void descend(const stepper *s, const wgt_var *inputs, const wgt_var *gradients) {
    wgt_var parameters[MAX_PARAMETERS];
    get_parameters(s, inputs[RATE].tape, parameters);
    if (is_plain_descent(&s->model->recipe))
        for (size_t i = 0; i < s->parameter_count; i++)
            wgt_assign(parameters[i], wgt_sub(parameters[i], gradients[i]));
    else
        optimize(s, parameters, gradients, scheduled_rate(s, inputs));
}

static size_t record_whole(void *self, const wgt_var *inputs, wgt_var *outputs) {
    record_gradients(self, inputs, outputs);
    descend(self, inputs, outputs + METRICS);
    return METRICS;
}

static size_t record_update(void *self, const wgt_var *inputs, wgt_var *outputs) {
    const stepper *s = self;
    wgt_var parameters[MAX_PARAMETERS], gradients[MAX_PARAMETERS];
    get_parameters(s, inputs[RATE].tape, parameters);
    int64_t start = METRICS;
    for (size_t i = 0; i < s->parameter_count; i++) {
        int64_t end = start + (int64_t)wgt_size(parameters[i]);
        wgt_var flat = wgt_slice(inputs[SUMS], 0, start, end, 1);
        gradients[i] = wgt_reshape(flat, wgt_shape_of(parameters[i]));
        start = end;
    }
    descend(s, inputs, gradients);
    (void)outputs;
    return 0;
}

/* ---- A step ------------------------------------------------------------------------------ */

static bool step_together(stepper *s, const input *inputs, bool has_share) {
    const input update_inputs[UPDATE_INPUTS] = {
        [RATE] = inputs[RATE],
        [STEP] = inputs[STEP],
        [SUMS] = {WGT_FLOAT32, WGT_SHAPE((int64_t)s->sum_count), s->sums},
    };
    if (!has_share)
        memset(s->sums, 0, s->sum_count * sizeof *s->sums);
    return (!has_share || graph_run(&s->gradients, inputs, s->sums)) &&
           ranks_sum(s->sums, s->sum_count) && graph_run(&s->update, update_inputs, NULL);
}

bool take_step(stepper *s, int64_t step, double rate, step_result *result) {
    batch taken = batch_at(&s->batches, step);
    split train = s->batches.train;
    float single_rate = (float)rate, weight = (float)taken.count / (float)taken.whole_count;
    input inputs[INPUTS] = {
        [RATE] = {WGT_FLOAT32, WGT_SCALAR_SHAPE, &single_rate},
        [STEP] = {WGT_INDEX, WGT_SCALAR_SHAPE, &step},
        [SAMPLES] = {train.type, WGT_SHAPE(train.count, train.features), train.pixels},
        [LABELS] = {label_type(s->model), WGT_SHAPE(train.count), train.labels},
        [BATCH] = {WGT_INDEX, WGT_SHAPE(taken.count), taken.indices},
        [WEIGHT] = {WGT_FLOAT32, WGT_SCALAR_SHAPE, &weight},
    };
    if (s->batches.augmented) {
        inputs[SAMPLES].shape.size[0] = taken.count;
        inputs[SAMPLES].data = s->batches.augmented;
    }
    bool ok = rank_count() == 1 ? graph_run(&s->whole, inputs, s->sums)
                                : step_together(s, inputs, taken.count > 0);
    *result = (step_result){s->sums[LOSS], s->sums[HITS], taken.whole_count};
    return ok;
}

bool take_trial_step(const stepper *s, model *copy, int64_t count) {
    stepper trial = *s;
    trial.model = copy;
    trial.schedule = (wgt_schedule){.size = sizeof trial.schedule};
    wgt_var loss = record_training_graph(copy, s->batches.train, count, NULL);
    const wgt_var inputs[INPUTS] = {
        [RATE] = wgt_full(copy->tape, WGT_FLOAT32, WGT_SCALAR_SHAPE, copy->recipe.rate)};
    wgt_var gradients[MAX_PARAMETERS];
    differentiate(&trial, inputs, loss, gradients);
    descend(&trial, inputs, gradients);
    wgt_commit(copy->tape);
    return tape_ok(copy->tape);
}

/* ---- Setting up -------------------------------------------------------------------------- */

static wgt_optimizer optimizer_of(const recipe *r) {
    wgt_optimizer optimizer = {.size = sizeof optimizer, .weight_decay = r->weight_decay};
    if (r->optimizer == ADAM || r->optimizer == ADAMW || r->optimizer == MUON)
        optimizer.method = r->optimizer == ADAM ? WGT_ADAM : WGT_ADAMW;
    if (r->optimizer == RMSPROP)
        optimizer.method = WGT_RMSPROP;
    if (r->optimizer == MOMENTUM || r->optimizer == NESTEROV)
        optimizer.momentum = 0.9;
    optimizer.nesterov = r->optimizer == NESTEROV;
    return optimizer;
}

static wgt_schedule schedule_of(const recipe *r, int64_t steps) {
    wgt_schedule schedule = {.size = sizeof schedule};
    schedule.warmup = (int64_t)(r->warmup * (double)steps);
    if (r->schedule != FLAT) {
        schedule.curve = r->schedule == LINEAR ? WGT_CURVE_LINEAR : WGT_CURVE_COSINE;
        schedule.steps = steps - schedule.warmup;
    }
    return schedule;
}

/* The layers were recorded in order, so the first matrices and filters are the hidden ones. */
static void put_hidden_weights_first(stepper *s, wgt_var *parameters) {
    for (size_t i = 0; i < s->parameter_count && s->muon_count < s->model->recipe.hidden.count; i++)
        if (wgt_shape_of(parameters[i]).rank > 1) {
            const wgt_var weight = parameters[i];
            parameters[i] = parameters[s->muon_count];
            parameters[s->muon_count++] = weight;
        }
}

/* Lists the parameters that model_rehearse has put on the tape, and adds the optimizer's state for
 * them. */
static bool take_parameters(stepper *s) {
    const model *m = s->model;
    wgt_var parameters[MAX_PARAMETERS];
    s->parameter_count = wgt_used_parameters(m->tape, m->store, parameters, MAX_PARAMETERS);
    if (m->recipe.optimizer == MUON)
        put_hidden_weights_first(s, parameters);
    s->sum_count = METRICS;
    for (size_t i = 0; i < s->parameter_count; i++) {
        snprintf(s->names[i], sizeof s->names[i], "%s", wgt_node_name(parameters[i]));
        s->sum_count += rank_count() > 1 ? wgt_size(parameters[i]) : 0;
    }
    const wgt_optimizer muon = muon_of(&m->recipe);
    wgt_optimizer_setup(&s->optimizer, m->store, parameters + s->muon_count,
                        s->parameter_count - s->muon_count);
    if (s->muon_count > 0)
        wgt_optimizer_setup(&muon, m->store, parameters, s->muon_count);
    return model_has_room(m);
}

/* A tape's precision is fixed, and the model's own tapes must score and probe in float32. */
static bool open_rounding_tape(stepper *s) {
    const model *m = s->model;
    const wgt_options options = {.size = sizeof options,
                                 .pool = m->pool,
                                 .threads = wgt_tape_threads(m->tape),
                                 .deferred = !m->recipe.eager,
                                 .precision = m->recipe.precision};
    s->rounding = wgt_tape_new(&options);
    s->whole.tape = s->gradients.tape = s->update.tape = s->rounding;
    return tape_ok(s->rounding);
}

bool stepper_start(stepper *s, model *m, split train) {
    const recipe *r = &m->recipe;
    *s = (stepper){.model = m, .optimizer = optimizer_of(r)};
    s->whole = model_graph(m, record_whole, s, INPUTS);
    s->gradients = model_graph(m, record_gradients, s, INPUTS);
    s->update = model_graph(m, record_update, s, UPDATE_INPUTS);
    if (is_bfloat16(r) && !open_rounding_tape(s))
        return false;
    if (!batches_start(&s->batches, r, train, m->sample) || !model_rehearse(m, true) ||
        !take_parameters(s))
        return false;
    s->steps = s->batches.per_epoch * r->epochs;
    s->schedule = schedule_of(r, s->steps);
    s->sums = allocate(s->sum_count, sizeof *s->sums);
    return s->sums != NULL;
}

void stepper_free(stepper *s) {
    graph_free(&s->whole);
    graph_free(&s->gradients);
    graph_free(&s->update);
    wgt_tape_free(s->rounding);
    batches_free(&s->batches);
    free(s->sums);
}
