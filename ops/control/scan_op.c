/* The gradient of a loop is another loop, which runs the other way. Its body is the backward sweep
 * through the first one's, and its states are the gradients of the first one's states, and the
 * running sums of those of the captured values. So derivatives of any order work.
 *
 * That body needs the values that the first one had. It gets the states and the costly values as
 * further results of the first loop, with a row for each step, and computes the cheap ones again.
 */
#include "ops/control/scan_op.h"

#include "core/autodiff/sweep.h"
#include "core/tape/record_scan.h"
#include "core/tape/replay.h"

static void scan_rule(const wgi_node_info *info, const wgi_upstreams *upstreams);

static wgt_var with_dense_rows(wgt_var x) {
    if (!wgi_ok(x.tape))
        return x;
    wgi_tensor row = wgi_value(x);
    row.shape.size[0] = 1;
    return wgi_is_dense(&row) ? x : wgi_dense_copy(x);
}

wgt_var wgi_record_loop(const wgi_closed_loop *loop) {
    static const wgi_op scan_op = {"scan", .kind = WGI_SCAN_NODE, .rule_of_results = scan_rule};
    const wgi_closed_subgraph *closed = loop->closed;
    wgt_tape *tape = loop->steps.tape;
    wgi_scan *scan = wgi_new_zeros(tape, sizeof *scan);
    if (!scan)
        return wgi_failed(tape);
    *scan = loop->how;
    scan->body = closed->graph, scan->next = closed->outputs, scan->sequences = 0;
    scan->stop = loop->stop ? 1 + *loop->stop : 0;
    for (size_t i = 0; i < loop->sequences; i++)
        scan->sequences += closed->arguments[scan->states + i] != WGI_NOT_USED;
    wgt_var *in = closed->inputs;
    in[scan->body.input_count] = loop->steps;
    if (!wgi_check_operands("scan", in, scan->body.input_count + 1U))
        return wgi_failed(tape);
    for (size_t k = 0; k < scan->body.input_count; k++)
        in[k] = k >= scan->states && k < scan->states + scan->sequences ? with_dense_rows(in[k])
                                                                        : wgi_make_dense(in[k]);
    return wgi_record_scan(&scan_op, scan, in);
}

/* ---- What the backward loop is made from ---- */

/* An argument of the backward body stands for a value, or for the rows of a forward node. */
typedef struct argument {
    wgt_var value;
    uint32_t node;
} argument;

/* Where the gradient of one input comes from. */
typedef struct source {
    enum { NOWHERE, STATE, ROWS, PRODUCT } kind;
    size_t which;       /* the state, or the output; a product has that output and the next */
    bool is_transposed; /* the product */
} source;

typedef struct backward {
    wgt_tape *tape;
    const wgi_node_info *info;
    const wgi_upstreams *upstreams;
    const wgi_scan *scan;
    size_t inputs, varying; /* all of the forward body's; its states and sequences */
    uint8_t *marks;         /* by forward node, as the sweep's */
    bool *is_reached;       /* likewise: a gradient arrives there at some step */
    wgt_var *values;        /* likewise: its value in the backward body */
    wgt_var *carried;       /* by input: the state that has its gradient, or WGI_NONE */
    wgt_var *gradients;     /* by input: what one step passes to it, or WGI_NONE */
    source *sources;        /* by input */

    wgt_var *arguments, *outputs;
    argument *meanings;
    size_t argument_count, output_count, states, sequences;
} backward;

static wgi_result_attr result_of(const wgi_partial_gradient *result) {
    return *(const wgi_result_attr *)wgi_node_of(result->indexer)->details->attr;
}

static bool gets_gradient(const backward *job, size_t input) {
    return job->marks[input] & WGI_WANTED && job->is_reached[input] &&
           wgi_is_float(job->scan->body.nodes[input].layout->type);
}

static bool start(backward *job) {
    const wgi_subgraph *body = &job->scan->body;
    size_t results = 0;
    for (const wgi_partial_gradient *each = job->upstreams->results; each; each = each->next)
        results++;
    const size_t most = body->count + job->inputs + results;
    job->marks = wgi_new_zeros(job->tape, body->count);
    job->is_reached = wgi_new_zeros(job->tape, body->count * sizeof(bool));
    job->values = wgi_new_list(job->tape, body->count);
    job->carried = wgi_new_list(job->tape, job->inputs);
    job->gradients = wgi_new_list(job->tape, job->inputs);
    job->sources = wgi_new_zeros(job->tape, job->inputs * sizeof(source));
    job->arguments = wgi_new_list(job->tape, most);
    job->outputs = wgi_new_list(job->tape, 2 * job->inputs);
    job->meanings = wgi_new_zeros(job->tape, most * sizeof(argument));
    if (!job->meanings)
        return false;
    memcpy(job->marks, job->upstreams->marks, job->inputs);
    wgi_spread_forward(job->scan, job->marks, 0);
    for (const wgi_partial_gradient *each = job->upstreams->results; each; each = each->next)
        job->is_reached[result_of(each).which] = true;
    wgi_spread_backward(job->scan, job->is_reached, true);
    return true;
}

/* ---- The backward body ---- */

/* A captured value is used as it is, unless the sweep must stop at it. */
static void replay_forward(const backward *job) {
    for (uint32_t k = 0; k < job->inputs; k++) {
        const wgt_var input = wgi_input(job->info, k);
        job->values[k] =
            k < job->varying || job->marks[k]
                ? wgi_add_placeholder(input, k >= job->scan->states && k < job->varying,
                                      wgi_flags_in_body(job->info->attr, k))
                : input;
        if (k < job->scan->states && gets_gradient(job, k))
            job->carried[k] = wgi_add_placeholder(input, false, WGI_TAKES_GRADIENT);
    }
    wgi_replay_subgraph(&job->scan->body, NULL, job->tape, job->values);
}

/* Returns the placeholders for the rows of the results' gradients, in the order of their list. */
static wgt_var *sweep_one_step(const backward *job, size_t most_roots) {
    wgt_var *lists = wgi_new_list(job->tape, 2 * most_roots + 3 * job->inputs);
    if (!lists)
        return NULL;
    wgt_var *ys = lists, *upstreams = ys + most_roots, *xs = upstreams + most_roots,
            *moving = xs + job->inputs, *found = moving + job->inputs;
    wgi_derivatives sweep = {ys, upstreams, .xs = xs, .moving = moving,
                             .before_pole = job->upstreams->before_pole};
    for (const wgi_partial_gradient *each = job->upstreams->results; each; each = each->next)
        if (result_of(each).kind == WGI_ROWS) {
            ys[sweep.roots] = job->values[result_of(each).which];
            upstreams[sweep.roots++] =
                wgi_add_placeholder(each->upstream, true, WGI_TAKES_GRADIENT);
        }
    for (size_t k = 0; k < job->inputs; k++) {
        if (job->carried[k].tape)
            ys[sweep.roots] = job->values[job->scan->next[k]],
            upstreams[sweep.roots++] = job->carried[k];
        if (gets_gradient(job, k))
            xs[sweep.count++] = job->values[k];
        else if (job->marks[k])
            moving[sweep.moving_count++] = job->values[k];
    }
    if (sweep.roots && wgi_ok(job->tape))
        wgi_record_gradients(&sweep, found);
    for (size_t k = 0; k < job->inputs && wgi_ok(job->tape); k++) {
        const wgt_var term = gets_gradient(job, k) ? *found++ : WGI_NONE;
        if (term.tape && !wgi_is_leaf(wgi_node_of(term), WGI_UNREACHED_LEAF))
            job->gradients[k] = term;
    }
    return wgi_ok(job->tape) ? upstreams : NULL;
}

static void add_argument(backward *job, wgt_var placeholder, wgt_var value, uint32_t node) {
    job->meanings[job->argument_count] = (argument){value, node};
    job->arguments[job->argument_count++] = placeholder;
}

static wgt_var absent_like(wgt_var x) {
    return wgt_full(x.tape, wgt_type_of(x), wgt_shape_of(x), WGI_ABSENT);
}

/* The node that x is a plain view of, if x has all its elements in their order; or else x. */
static wgt_var whole_of(wgt_var x) {
    wgt_var whole = x;
    for (wgi_node_info at; wgi_ok(x.tape); whole = wgi_input(&at, 0)) {
        at = wgi_node_info_at(x.tape, wgi_index(whole));
        if (at.op->kind != WGI_VIEW)
            return wgi_is_dense(wgi_layout_of(wgi_node_of(x))) && wgt_size(x) == wgt_size(whole)
                       ? whole
                       : x;
        if (at.count != 1 || at.op->detached)
            break;
    }
    return x;
}

/* A weight's gradient is the sum over the steps of the matrix products a_t b_t. To add those up one
 * by one would rewrite the whole sum at each step. So the loop only keeps each a_t^T and b_t, and
 * term_of makes one product of them all. Returns false if the gradient has another form. */
static bool keep_factors(backward *job, size_t input) {
    wgi_node_info term = wgi_node_info_at(job->tape, wgi_index(job->gradients[input]));
    const bool is_transposed = term.op->kind == WGI_VIEW && strcmp(term.op->name, "transpose") == 0;
    if (is_transposed)
        term = wgi_node_info_at(job->tape, term.in[0]);
    const wgt_var steps = wgi_input(job->info, job->inputs);
    if (term.op->kind != WGI_MATMUL || wgi_value(term.y).shape.rank != 2 || job->scan->stop ||
        wgi_node_of(steps)->flags & (WGI_VARIES | WGI_PENDING) ||
        wgt_peek(steps) != (double)job->scan->length)
        return false;
    const wgt_var a = wgi_input(&term, 0), b = wgi_input(&term, 1);
    if (!job->scan->length || !wgt_size(a) || wgt_size(a) + wgt_size(b) > wgt_size(term.y))
        return false;
    job->sources[input] = (source){PRODUCT, job->output_count, is_transposed};
    job->outputs[job->output_count++] = whole_of(wgt_transpose(a));
    job->outputs[job->output_count++] = whole_of(b);
    return true;
}

/* Lists the outputs: the next states, and then the rows. The number of states is known only at the
 * end, so they are collected in `next`. */
static void add_outputs(backward *job, wgt_var *next) {
    for (size_t k = 0; k < job->inputs && wgi_ok(job->tape); k++) {
        const wgt_var term = job->gradients[k];
        if (job->carried[k].tape) {
            next[job->states] = term.tape ? term : absent_like(job->carried[k]);
        } else if (!term.tape || (k >= job->varying && keep_factors(job, k))) {
            continue;
        } else if (k < job->varying) {
            job->sources[k] = (source){ROWS, .which = job->output_count};
            job->outputs[job->output_count++] = term;
            continue;
        } else {
            job->carried[k] = wgi_add_placeholder(job->values[k], false, WGI_TAKES_GRADIENT);
            next[job->states] = wgt_add(job->carried[k], term);
        }
        job->sources[k] = (source){STATE, .which = job->states++};
        add_argument(job, job->carried[k], WGI_NONE, (uint32_t)k);
    }
    memmove(job->outputs + job->states, job->outputs, job->output_count * sizeof *job->outputs);
    memcpy(job->outputs, next, job->states * sizeof *next);
    job->output_count += job->states;
}

/* As in x W + b. If that sum is kept, the backward body seldom needs to compute x W again. */
static bool adds_to_product(const wgi_subgraph *body, const wgi_subgraph_node *node) {
    bool adds = false;
    for (size_t i = 0; node->op->opcode == OP_add && i < node->count; i++)
        adds = adds || (node->in[i] >= body->input_count &&
                        body->nodes[node->in[i]].op->kind == WGI_MATMUL);
    return adds;
}

/* A loop inside the body runs again, which is what lets nested loops save memory. */
static bool is_worth_keeping(const wgi_subgraph *body, const wgi_subgraph_node *node) {
    if (node->layout->shape.rank == WGT_MAX_RANK)
        return false;
    if (node->op->kind == WGI_ELEMENTWISE)
        return WGI_IS_TRANSCENDENTAL(node->op->opcode) || adds_to_product(body, node);
    return (node->op->kind == WGI_GENERAL || node->op->kind == WGI_MATMUL) &&
           node->op->kernel != WGI_KERNEL_concat && node->op->kernel != WGI_KERNEL_assemble &&
           node->op->kernel != WGI_KERNEL_gather;
}

static void add_other_arguments(backward *job, const wgt_var *upstream_rows) {
    const wgi_subgraph *body = &job->scan->body;
    for (const wgi_partial_gradient *each = job->upstreams->results; each; each = each->next)
        if (result_of(each).kind == WGI_ROWS)
            add_argument(job, *upstream_rows++, each->upstream, 0);
    for (uint32_t k = 0; k < body->count; k++)
        if (k < job->scan->states || (k >= job->inputs && is_worth_keeping(body, &body->nodes[k])))
            add_argument(job, job->values[k], WGI_NONE, k);
        else if (k < job->varying)
            add_argument(job, job->values[k], wgi_input(job->info, k), 0);
    job->sequences = job->argument_count - job->states;
    for (size_t k = job->varying; k < job->inputs; k++)
        if (job->marks[k])
            add_argument(job, job->values[k], wgi_input(job->info, k), 0);
}

static bool record_body(backward *job, wgi_closed_subgraph *closed) {
    size_t roots = job->scan->states;
    for (const wgi_partial_gradient *each = job->upstreams->results; each; each = each->next)
        roots++;
    const wgi_opening opening = wgi_open_subgraph(job->tape);
    replay_forward(job);
    const wgt_var *upstream_rows = sweep_one_step(job, roots);
    wgt_var *next = wgi_new_list(job->tape, job->inputs);
    if (upstream_rows && next) {
        add_outputs(job, next);
        add_other_arguments(job, upstream_rows);
    }
    const wgi_subgraph_ends ends = {
        "scan",      job->arguments,      job->outputs, job->argument_count, job->output_count,
        job->states, .drops_guards = true};
    return wgi_close_subgraph(&opening, &ends, closed);
}

/* ---- The backward loop ---- */

/* The gradients of the last states, and absent ones for the sums. */
static void give_states(const backward *job, const wgi_closed_subgraph *closed) {
    wgt_var *states = closed->inputs;
    for (const wgi_partial_gradient *each = job->upstreams->results; each; each = each->next) {
        const source *to =
            &job->sources[result_of(each).kind == WGI_LAST_STATE ? result_of(each).which : 0];
        if (result_of(each).kind == WGI_LAST_STATE && to->kind == STATE)
            states[to->which] = states[to->which].tape ? wgt_add(states[to->which], each->upstream)
                                                       : each->upstream;
    }
    for (size_t i = 0; i < job->states; i++)
        if (!states[i].tape)
            states[i] = absent_like(wgi_input(job->info, job->meanings[i].node));
}

/* Returns the number of steps. */
static wgt_var give_rows(const backward *job, const wgi_closed_subgraph *closed) {
    wgt_var *results = wgi_new_list(job->tape, job->argument_count + 1);
    if (!results)
        return wgi_failed(job->tape);
    for (size_t i = job->states; i < job->argument_count; i++) {
        const argument *each = &job->meanings[i];
        if (!each->value.tape && closed->arguments[i] != WGI_NOT_USED)
            results[i] = wgi_record_result(job->info->y, (wgi_result_attr){WGI_ROWS, each->node});
        wgi_give_argument(closed, i, each->value.tape ? each->value : results[i]);
    }
    wgt_var *taken = &results[job->argument_count];
    if (job->scan->stop)
        *taken = wgi_record_result(job->info->y, (wgi_result_attr){.kind = WGI_STEPS_TAKEN});
    wgi_run_if_eager(results, job->argument_count + 1);
    return job->scan->stop ? *taken : wgi_input(job->info, job->inputs);
}

/* `results` has one for each output. A factor that is a row of a sequence is that sequence. */
static void record_results(const backward *job, wgt_var loop, const uint32_t *nodes,
                           wgt_var *results) {
    const wgi_scan *scan = wgi_scan_of(wgi_node_of(loop)->details);
    bool *is_factor = wgi_new_zeros(job->tape, job->output_count * sizeof(bool));
    for (size_t k = 0; is_factor && k < job->inputs; k++)
        if (job->sources[k].kind == PRODUCT)
            is_factor[job->states + job->sources[k].which] =
                is_factor[job->states + job->sources[k].which + 1] = true;
    for (uint32_t i = 0; is_factor && i < job->output_count; i++)
        if (i < job->states)
            results[i] = wgi_record_result(loop, (wgi_result_attr){WGI_LAST_STATE, i});
        else if (is_factor[i] && nodes[i] >= scan->states &&
                 nodes[i] < scan->states + scan->sequences)
            results[i] = wgi_var_at(job->tape, wgi_node_of(loop)->details->in[nodes[i]]);
        else
            results[i] = wgi_record_result(loop, (wgi_result_attr){WGI_ROWS, nodes[i]});
    wgi_run_if_eager(results, job->output_count);
}

static wgt_var term_of(const backward *job, size_t input, const wgt_var *results) {
    const source *from = &job->sources[input];
    const wgt_var *rows = results + job->states + from->which;
    if (from->kind != PRODUCT) /* an eager sweep needs it in memory that outlasts the loop's node */
        return (job->tape->sweep.spares ? wgi_dense_copy : wgi_make_dense)(
            from->kind == STATE ? results[from->which] : *rows);
    const wgt_shape shape = wgi_input_shape(job->info, input);
    const wgt_var a = wgt_reshape(rows[0], WGT_SHAPE(-1, shape.size[from->is_transposed]));
    const wgt_var b = wgt_reshape(rows[1], WGT_SHAPE(-1, shape.size[!from->is_transposed]));
    const wgt_var sum = wgt_matmul(wgt_transpose(a), b);
    return from->is_transposed ? wgt_transpose(sum) : sum;
}

static void scan_rule(const wgi_node_info *info, const wgi_upstreams *upstreams) {
    const wgi_scan *scan = ((const wgi_scan_attr *)info->attr)->scan;
    backward job = {info->y.tape,
                    info,
                    upstreams,
                    scan,
                    scan->body.input_count,
                    .varying = scan->states + scan->sequences};
    wgi_closed_subgraph closed;
    if (!start(&job) || !record_body(&job, &closed) || !job.output_count)
        return;
    give_states(&job, &closed);
    const wgi_scan how = {.states = job.states,
                          .length = scan->length,
                          .is_reversed = !scan->is_reversed,
                          .checks_finite = scan->checks_finite,
                          .is_gradient = true};
    const wgt_var loop = wgi_record_loop(
        &(wgi_closed_loop){how, &closed, job.sequences, .steps = give_rows(&job, &closed)});
    wgt_var *results = wgi_new_list(job.tape, job.output_count);
    if (results)
        record_results(&job, loop, closed.outputs, results);
    for (size_t k = 0; k < job.inputs && wgi_ok(job.tape); k++)
        if (upstreams->marks[k] & WGI_WANTED && job.sources[k].kind != NOWHERE)
            upstreams->terms[k] = term_of(&job, k, results);
}
