/* LSTM and GRU, with PyTorch's gates in PyTorch's order. One product projects the inputs of all the
 * steps, so that each step is left with only the product by its state. Inside, sequences are
 * [steps, batch, features], which makes each step's rows contiguous. */
#include "models/layers/layer.h"

#include <inttypes.h>

#include "models/shapes.h"

enum { H, C, MOST_STATES, MOST_LAYERS = 1024 };

/* One step, from x W_ih^T + b_ih and h W_hh^T + b_hh, which are [batch, gates * hidden]. */
typedef void cell_step(wgt_var from_x, wgt_var from_h, int64_t hidden, wgt_var *state);

typedef struct cell {
    const char *kind;
    int64_t gates;
    size_t states;
    bool only_adds; /* it takes just the sum of its two terms, so b_hh can join the first */
    cell_step *step;
} cell;

/* ---- The cells ---- */

static wgt_var gate(wgt_var gates, int64_t which, int64_t hidden) {
    return wgt_slice(gates, -1, which * hidden, (which + 1) * hidden, 1);
}

/* c = forget c + input candidate, and h = output tanh(c). */
static void lstm_step(wgt_var from_x, wgt_var from_h, int64_t hidden, wgt_var *state) {
    const wgt_var gates = wgt_add(from_x, from_h);
    const wgt_var input = wgt_sigmoid(gate(gates, 0, hidden));
    const wgt_var forget = wgt_sigmoid(gate(gates, 1, hidden));
    const wgt_var candidate = wgt_tanh(gate(gates, 2, hidden));
    const wgt_var output = wgt_sigmoid(gate(gates, 3, hidden));
    const wgt_var kept = wgt_mul(forget, state[C]);
    state[C] = wgt_add(kept, wgt_mul(input, candidate));
    state[H] = wgt_mul(output, wgt_tanh(state[C]));
}

/* h = (1 - update) candidate + update h. The reset gate scales the state's part in the candidate.
 */
static void gru_step(wgt_var from_x, wgt_var from_h, int64_t hidden, wgt_var *state) {
    wgt_var x[3], h[3];
    for (int64_t which = 0; which < 3; which++)
        x[which] = gate(from_x, which, hidden), h[which] = gate(from_h, which, hidden);
    const wgt_var reset = wgt_sigmoid(wgt_add(x[0], h[0]));
    const wgt_var update = wgt_sigmoid(wgt_add(x[1], h[1]));
    const wgt_var candidate = wgt_tanh(wgt_add(x[2], wgt_mul(reset, h[2])));
    state[H] = wgt_add(candidate, wgt_mul(update, wgt_sub(state[H], candidate)));
}

static const cell lstm = {"lstm", 4, 2, true, lstm_step}, gru = {"gru", 3, 1, false, gru_step};

/* ---- Running them ---- */

/* A pass is one layer in one direction. Passes are numbered as the states are: by layer, and then
 * forward before reverse. */
typedef struct recurrence {
    wgi_layer layer;
    const cell *cell;
    int64_t hidden, batch, steps, directions, passes;
    const wgt_var *initial; /* or NULL for zeros */
    wgt_var *lasts;         /* [states, passes] */
} recurrence;

typedef struct part_name {
    char text[48];
} part_name;

/* Such as "weight_ih_l0_reverse". */
static part_name part_of(const recurrence *run, const char *kind, int64_t pass) {
    part_name name;
    (void)snprintf(name.text, sizeof name.text, "%s_l%" PRId64 "%s", kind, pass / run->directions,
                   pass % run->directions ? "_reverse" : "");
    return name;
}

/* The pass's weight of this kind, as [inputs, gates * hidden]. */
static wgt_var weight_of(const recurrence *run, const char *kind, int64_t pass, int64_t inputs) {
    const wgt_shape shape = WGT_SHAPE(run->cell->gates * run->hidden, inputs);
    return wgt_transpose(wgi_layer_weight(&run->layer, part_of(run, kind, pass).text, shape));
}

static wgt_var biased(const recurrence *run, const char *kind, int64_t pass, wgt_var x) {
    return wgi_layer_biased(&run->layer, part_of(run, kind, pass).text, x,
                            run->cell->gates * run->hidden);
}

static wgt_var first_state(const recurrence *run, size_t which, int64_t pass) {
    if (run->initial)
        return wgt_select(run->initial[which], 0, pass);
    return wgt_full(run->layer.tape, run->layer.type, WGT_SHAPE(run->batch, run->hidden), 0);
}

/* What each step of one pass needs. */
typedef struct pass_body {
    const recurrence *run;
    int64_t pass;
    wgt_var by_h;
} pass_body;

static void take_step(void *user, wgt_scan_step *step) {
    const pass_body *body = user;
    const recurrence *run = body->run;
    wgt_var from_h = wgt_matmul(step->state[H], body->by_h);
    if (!run->cell->only_adds)
        from_h = biased(run, "bias_hh", body->pass, from_h);
    run->cell->step(step->xs[0], from_h, run->hidden, step->state);
    step->ys[0] = step->state[H];
}

static wgt_var in_direction(const recurrence *run, int64_t pass, wgt_var x) {
    return pass % run->directions ? wgt_slice(x, 0, INT64_MAX, INT64_MIN, -1) : x;
}

/* [steps, batch, inputs] -> [steps, batch, hidden] */
static wgt_var run_pass(const recurrence *run, int64_t pass, wgt_var x) {
    const wgt_var by_x = weight_of(run, "weight_ih", pass, wgt_shape_of(x).size[2]);
    pass_body body = {run, pass, weight_of(run, "weight_hh", pass, run->hidden)};
    wgt_var from_x = biased(run, "bias_ih", pass, wgt_matmul(x, by_x)), y;
    if (run->cell->only_adds)
        from_x = biased(run, "bias_hh", pass, from_x);
    from_x = in_direction(run, pass, from_x);
    wgt_var state[MOST_STATES] = {0};
    for (size_t i = 0; i < run->cell->states; i++)
        state[i] = first_state(run, i, pass);
    const wgt_scan_options rows = {sizeof rows, &from_x, 1, &y, .y_count = 1};
    wgt_scan(run->layer.tape, take_step, &body, run->steps, state, run->cell->states, &rows);
    for (size_t i = 0; i < run->cell->states; i++)
        run->lasts[(int64_t)i * run->passes + pass] = state[i];
    return in_direction(run, pass, y);
}

static wgt_var run_layers(const recurrence *run, wgt_var x, wgt_var *last) {
    const wgt_axes swap = WGT_AXES(1, 0, 2);
    x = wgt_permute(x, swap);
    for (int64_t pass = 0; pass < run->passes; pass += run->directions) {
        const wgt_var forward = run_pass(run, pass, x);
        x = run->directions == 1
                ? forward
                : wgt_concat((wgt_var[]){forward, run_pass(run, pass + 1, x)}, 2, -1);
        if (wgt_tape_status(run->layer.tape) != WGT_OK)
            return wgi_layer_failed(&run->layer);
    }
    for (size_t i = 0; last && i < run->cell->states; i++)
        last[i] = wgt_stack(run->lasts + (int64_t)i * run->passes, (size_t)run->passes, 0);
    return wgt_permute(x, swap);
}

/* ---- The call ---- */

static bool check_sizes(const recurrence *run) {
    const wgi_layer *layer = &run->layer;
    if (layer->options.layers < 1 || layer->options.layers > MOST_LAYERS)
        wgi_layer_fail(layer, WGT_ERROR_ARGUMENT, "layers must be from 1 to %d", MOST_LAYERS);
    else if (run->hidden < 1 || run->hidden > INT32_MAX)
        wgi_layer_fail(layer, WGT_ERROR_SHAPE, "the hidden size must be from 1 to 2^31 - 1");
    else if (run->steps < 1)
        wgi_layer_fail(layer, WGT_ERROR_SHAPE, "the input %s has no steps",
                       text_of(layer->shape).text);
    return wgt_tape_status(layer->tape) == WGT_OK;
}

static bool check_initial(const recurrence *run) {
    const wgt_shape wanted = WGT_SHAPE(run->passes, run->batch, run->hidden);
    for (size_t i = 0; run->initial && i < run->cell->states; i++) {
        const wgt_var state = run->initial[i];
        if (state.tape != run->layer.tape)
            wgi_layer_fail(&run->layer, WGT_ERROR_ARGUMENT, "the state is not on the input's tape");
        else if (!has_shape(state, wanted))
            wgi_layer_fail(&run->layer, WGT_ERROR_SHAPE,
                           "the state is %s, not [layers * directions, batch, hidden] = %s",
                           text_of(wgt_shape_of(state)).text, text_of(wanted).text);
    }
    return wgt_tape_status(run->layer.tape) == WGT_OK;
}

/* The first layer of a deeper net has the same shapes as a net of one layer, so a forgotten option
 * would otherwise run a part of a loaded net. */
static void check_nothing_left_out(const recurrence *run) {
    wgi_layer_lacks(&run->layer, part_of(run, "weight_ih", run->passes).text,
                    "the option `layers` leaves it out");
    if (run->directions == 1)
        wgi_layer_lacks(&run->layer, "weight_ih_l0_reverse", "`bidirectional` is not set");
}

/* wgt_stack takes an array, which for many layers is too large for the stack. */
static wgt_var run_with_list(recurrence *run, wgt_var x, wgt_var *last) {
    const wgt_allocator *allocator = wgt_tape_allocator(x.tape);
    const size_t bytes = MOST_STATES * (size_t)run->passes * sizeof(wgt_var);
    run->lasts = allocator->allocate(allocator->user, bytes);
    if (!run->lasts)
        return wgi_layer_fail(&run->layer, WGT_ERROR_MEMORY, "out of memory");
    const wgt_var y = run_layers(run, x, last);
    allocator->release(allocator->user, run->lasts, bytes);
    return y;
}

static wgt_var recur(recurrence *run, const wgt_nn *nn, wgt_var x, wgt_var *last,
                     const wgt_nn_options *options) {
    wgi_layer *layer = &run->layer;
    if (!wgi_layer_open(layer, nn, x, options, WGI_TAKES_NO_BIAS | WGI_TAKES_STACKING) ||
        !wgi_layer_expects(layer, 3, 3, "[batch, steps, features]"))
        return wgi_layer_failed(layer);
    run->batch = layer->shape.size[0], run->steps = layer->shape.size[1];
    if (!check_sizes(run))
        return wgi_layer_failed(layer);
    run->directions = layer->options.bidirectional ? 2 : 1;
    run->passes = layer->options.layers * run->directions;
    check_nothing_left_out(run);
    if (!check_initial(run))
        return wgi_layer_failed(layer);
    return wgi_layer_close(layer, run_with_list(run, x, last));
}

/* After an error, `last` holds failed values. */
static wgt_var recurrent_layer(const cell *of, const wgt_nn *nn, const char *name, wgt_var x,
                               int64_t hidden, const wgt_var *initial, wgt_var *last,
                               const wgt_nn_options *options) {
    recurrence run = {{.kind = of->kind, .name = name}, of, hidden, .initial = initial};
    const wgt_var y = recur(&run, nn, x, last, options);
    for (size_t i = 0; last && i < of->states && wgt_tape_status(x.tape) != WGT_OK; i++)
        last[i] = y;
    return y;
}

wgt_var wgt_nn_lstm(const wgt_nn *nn, const char *name, wgt_var x, int64_t hidden,
                    const wgt_lstm_state *initial, wgt_lstm_state *last,
                    const wgt_nn_options *options) {
    wgt_var state[MOST_STATES] = {0};
    if (initial)
        state[H] = initial->h, state[C] = initial->c;
    const wgt_var y = recurrent_layer(&lstm, nn, name, x, hidden, initial ? state : NULL,
                                      last ? state : NULL, options);
    if (last)
        *last = (wgt_lstm_state){state[H], state[C]};
    return y;
}

wgt_var wgt_nn_gru(const wgt_nn *nn, const char *name, wgt_var x, int64_t hidden,
                   const wgt_var *initial, wgt_var *last, const wgt_nn_options *options) {
    return recurrent_layer(&gru, nn, name, x, hidden, initial, last, options);
}
