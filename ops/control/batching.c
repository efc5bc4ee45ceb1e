/* Each op is recorded by its batching rule, and one that has none runs in a loop over the samples.
 * A loop is recorded again, with a body that takes the whole batch. */
#include "ops/control/batching.h"

#include "core/tape/record_scan.h"
#include "core/tape/replay.h"
#include "ops/control/batch.h"
#include "ops/control/masked_loop.h"

/* One node, and if it is a loop, the nodes of its results. */
typedef struct group {
    const wgi_batch *all;
    const wgi_subgraph_node *node;
    wgi_batched_op op;
    uint32_t *results;
    size_t result_count;
    const uint8_t *in_body; /* by node of a loop's body: whether it is batched */
    bool is_masked;         /* the loop's samples take different numbers of steps */
} group;

bool wgi_start_batch(wgi_batch *all, wgt_tape *tape, int64_t size, const wgi_subgraph *graph) {
    *all = (wgi_batch){tape, size, graph, wgi_new_list(tape, graph->count),
                       wgi_new_zeros(tape, graph->count * sizeof(bool))};
    return all->values && all->is_batched && wgi_ok(tape);
}

wgt_var wgi_batched_value(const wgi_batch *all, uint32_t node) {
    const wgi_batched_op one = {
        .in = all->values, .is_batched = all->is_batched, .size = all->size};
    return wgi_with_batch(&one, node);
}

static wgi_result_attr result_at(const group *job, size_t which) {
    return *(const wgi_result_attr *)job->all->graph->nodes[job->results[which]].attr;
}

/* ---- A loop over the samples ---- */

static void run_one_sample(void *user, wgt_scan_step *step) {
    const group *job = user;
    for (size_t i = 0, next = 0; i < job->op.count; i++)
        job->op.in[i] = job->op.is_batched[i] ? step->xs[next++] : job->op.in[i];
    const wgt_var y = wgi_replay_node(job->node, job->op.in);
    for (size_t i = 0; i < job->result_count; i++)
        step->ys[i] =
            job->node->op->kind == WGI_SCAN_NODE ? wgi_record_result(y, result_at(job, i)) : y;
}

static void loop_over_samples(group *job) {
    const wgi_batch *all = job->all;
    wgt_var *xs = wgi_new_list(all->tape, job->op.count),
            *ys = wgi_new_list(all->tape, job->result_count);
    wgi_loop_call loop = {run_one_sample, job,      {.length = all->size},
                          .xs = xs,       .ys = ys, .y_count = job->result_count};
    for (size_t i = 0; ys && i < job->op.count; i++)
        if (job->op.is_batched[i])
            xs[loop.x_count++] = job->op.in[i];
    if (!ys || !wgi_run_loop(all->tape, &loop))
        return;
    for (size_t i = 0; i < job->result_count; i++)
        all->values[job->results[i]] = ys[i], all->is_batched[job->results[i]] = true;
}

/* ---- A loop whose body takes the whole batch ---- */

/* NOLINTBEGIN(misc-no-recursion): as deep as loops nest */

static const wgi_scan *scan_of(const group *job) {
    return ((const wgi_scan_attr *)job->op.attr)->scan;
}

static void run_batched_step(void *user, wgt_scan_step *step) {
    const group *job = user;
    const wgi_scan *scan = scan_of(job);
    wgi_batch body;
    if (!wgi_start_batch(&body, step->tape, job->all->size, &scan->body))
        return;
    for (size_t k = 0; k < scan->body.input_count; k++) {
        body.values[k] = k < scan->states                     ? step->state[k]
                         : k < scan->states + scan->sequences ? step->xs[k - scan->states]
                                                              : job->op.in[k];
        body.is_batched[k] = job->in_body[k];
    }
    wgi_record_batch(&body);
    for (size_t i = 0; i < scan->states; i++)
        step->state[i] =
            job->in_body[i] ? wgi_batched_value(&body, scan->next[i]) : body.values[scan->next[i]];
    for (size_t i = 0, next = 0; i < job->result_count; i++) {
        const uint32_t node = result_at(job, i).which;
        if (result_at(job, i).kind == WGI_ROWS)
            step->ys[next++] = job->in_body[node] || job->is_masked ? wgi_batched_value(&body, node)
                                                                    : body.values[node];
    }
    if (scan->stop)
        step->stop = body.values[scan->stop - 1];
}

static void take_results(const group *job, const wgi_loop_call *loop) {
    for (size_t i = 0, next = 0; i < job->result_count; i++) {
        const wgi_result_attr what = result_at(job, i);
        const bool is_batched =
            job->is_masked || (what.kind != WGI_STEPS_TAKEN && job->in_body[what.which]);
        job->all->is_batched[job->results[i]] = is_batched;
        job->all->values[job->results[i]] = what.kind == WGI_ROWS
                                                ? wgi_move_axis(loop->ys[next++], is_batched, 0)
                                            : what.kind == WGI_LAST_STATE ? loop->state[what.which]
                                                                          : *loop->steps_taken;
    }
}

/* Below this many samples, masks cost more than the vector lanes give. */
enum { LEAST_MASKED = 3 };

static bool can_mask(const group *job) {
    const wgi_scan *scan = scan_of(job);
    return job->all->size >= LEAST_MASKED &&
           !(scan->stop && job->op.is_batched[scan->body.input_count]) &&
           wgi_can_mask(scan, job->all->graph->nodes, job->results, job->result_count);
}

/* Returns false if the samples must take their steps one sample after another. */
static bool batch_the_body(group *job) {
    const wgi_scan *scan = scan_of(job);
    wgt_tape *tape = job->all->tape;
    uint8_t *in_body = wgi_new_zeros(tape, scan->body.count);
    wgt_var *in = job->op.in, *ys = wgi_new_list(tape, job->result_count), taken;
    if (!ys)
        return true;
    for (size_t k = 0; k < scan->body.input_count; k++)
        in_body[k] = job->op.is_batched[k];
    wgi_spread_forward(scan, in_body, 1);
    job->is_masked =
        job->op.is_batched[scan->body.input_count] || (scan->stop && in_body[scan->stop - 1]);
    if (job->is_masked && !can_mask(job))
        return false;
    memset(in_body, 1, job->is_masked ? scan->states : 0);
    wgi_spread_forward(scan, in_body, 1);
    job->in_body = in_body;
    for (size_t k = 0; k < scan->states + scan->sequences; k++)
        if (in_body[k])
            in[k] = k < scan->states ? wgi_with_batch(&job->op, k) : wgi_move_axis(in[k], 1, 0);
    wgi_loop_call loop = {run_batched_step,
                          job,
                          *scan,
                          in[scan->body.input_count],
                          in,
                          in + scan->states,
                          scan->sequences,
                          ys,
                          .steps_taken = &taken};
    for (size_t i = 0; i < job->result_count; i++)
        loop.y_count += result_at(job, i).kind == WGI_ROWS;
    if (wgi_ok(tape) && (job->is_masked ? wgi_run_masked_loop(tape, &loop, job->all->size)
                                        : wgi_run_loop(tape, &loop)))
        take_results(job, &loop);
    return true;
}

static void record_batched_loop(group *job, uint32_t k) {
    const wgi_subgraph *graph = job->all->graph;
    job->results = wgi_new_zeros(job->all->tape, (graph->count - k) * sizeof *job->results);
    job->result_count = 0;
    for (uint32_t later = k + 1; job->results && later < graph->count; later++)
        if (graph->nodes[later].op->kind == WGI_RESULT && graph->nodes[later].in[0] == k)
            job->results[job->result_count++] = later;
    if (job->results && !batch_the_body(job))
        loop_over_samples(job);
}

/* ---- Any op ---- */

static wgt_var by_rule(const wgi_batched_op *job) {
    const wgi_op *op = job->op;
    if (op->kind == WGI_ELEMENTWISE) {
        const wgt_var a = wgi_aligned(job, 0);
        return wgi_elementwise(a, job->count == 2 ? wgi_aligned(job, 1) : a, op->opcode);
    }
    if (op->kind == WGI_CAST)
        return wgi_record_batched(job, NULL);
    if (op->kernel == WGI_KERNEL_finite) {
        wgt_require_finite(job->in[0], job->attr);
        return job->in[0];
    }
    return op->batch ? op->batch(job) : WGI_NONE;
}

static bool has_room_for_an_axis(const wgi_batch *all, const wgi_subgraph_node *node) {
    bool has_room = node->layout->shape.rank < WGT_MAX_RANK;
    for (size_t i = 0; i < node->count; i++)
        has_room = has_room && all->graph->nodes[node->in[i]].layout->shape.rank < WGT_MAX_RANK;
    if (!has_room)
        wgt_fail(all->tape, WGT_ERROR_SHAPE, "vmap: a batch of %s would have more than %d axes",
                 node->op->name, WGT_MAX_RANK);
    return has_room;
}

/* `in` and `is_batched` have room for the node's inputs. */
static void record_node(const wgi_batch *all, uint32_t k, wgt_var *in, bool *is_batched) {
    const wgi_subgraph_node *node = &all->graph->nodes[k];
    for (size_t i = 0; i < node->count; i++) {
        in[i] = all->values[node->in[i]];
        all->is_batched[k] |= is_batched[i] = all->is_batched[node->in[i]];
    }
    group job = {all,
                 node,
                 {node->op, node->attr, node->attr_size, node->layout, in, is_batched, node->count,
                  all->size},
                 &k,
                 .result_count = 1};
    if (!all->is_batched[k]) {
        all->values[k] = wgi_computed_if_eager(wgi_replay_node(node, in));
    } else if (node->op->kind == WGI_SCAN_NODE) {
        record_batched_loop(&job, k);
    } else if (has_room_for_an_axis(all, node)) {
        all->values[k] = by_rule(&job.op);
        if (!all->values[k].tape)
            loop_over_samples(&job);
    }
}

void wgi_record_batch(const wgi_batch *all) {
    wgt_tape *tape = all->tape;
    for (uint32_t k = all->graph->input_count; k < all->graph->count && wgi_ok(tape); k++) {
        const size_t position = tape->work.position, count = all->graph->nodes[k].count;
        wgt_var *in = wgi_take(tape, &tape->work, count * (sizeof *in + sizeof(bool)));
        if (in && !all->values[k].tape) /* a loop's results come with the loop */
            record_node(all, k, in, (bool *)(in + count));
        wgi_arena_back_to(&tape->work, position);
    }
}
/* NOLINTEND(misc-no-recursion) */
