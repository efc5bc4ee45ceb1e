/* Finds the loops that a plan needs, and records what it needs of each body on a scratch tape. */
#include "core/compile/bodies.h"

#include "core/tape/record.h"
#include "core/tape/replay.h"

static wgi_kind kind_if_needed(const wgi_compiler *compiler, uint32_t index) {
    const wgi_node *node = wgi_node_at(compiler->tape, index);
    const bool is_needed = compiler->marks[index] & WGI_NEEDED && node->flags & WGI_VARIES &&
                           node->flags & WGI_HAS_DETAILS && compiler->same[index] == index;
    return is_needed ? node->details->op->kind : WGI_LEAF;
}

wgi_compiled_body *wgi_body_at(const wgi_compiler *compiler, uint32_t loop) {
    wgi_compiled_body *body = compiler->bodies;
    for (size_t count = compiler->program.body_count; count > 1; count -= count / 2)
        body += body[count / 2].loop <= loop ? count / 2 : 0;
    return body;
}

static wgi_compiled_body *body_of_result(const wgi_compiler *compiler, uint32_t index) {
    return wgi_body_at(compiler,
                       compiler->same[wgi_node_at(compiler->tape, index)->details->in[0]]);
}

static void list_loops(wgi_compiler *compiler) {
    const uint32_t end = compiler->tape->count;
    size_t count = 0;
    for (uint32_t index = 0; index < end; index++)
        count += kind_if_needed(compiler, index) == WGI_SCAN_NODE;
    compiler->bodies = wgi_workspace_take(&compiler->work, count * sizeof *compiler->bodies);
    for (uint32_t index = 0; count && compiler->bodies && index < end; index++) {
        const wgi_kind kind = kind_if_needed(compiler, index);
        if (kind == WGI_SCAN_NODE)
            compiler->bodies[compiler->program.body_count++].loop = index;
        else if (kind == WGI_RESULT)
            body_of_result(compiler, index)->result_count++;
    }
}

static void list_results(wgi_compiler *compiler) {
    for (size_t i = 0; i < compiler->program.body_count; i++) {
        wgi_compiled_body *body = &compiler->bodies[i];
        body->results = wgi_workspace_take(&compiler->work, body->result_count * sizeof(uint32_t));
        body->result_numbers =
            wgi_workspace_take(&compiler->work, body->result_count * sizeof(size_t));
        body->result_count = 0;
    }
    for (uint32_t index = 0; index < compiler->tape->count && wgi_ok(compiler->tape); index++)
        if (kind_if_needed(compiler, index) == WGI_RESULT) {
            wgi_compiled_body *body = body_of_result(compiler, index);
            body->results[body->result_count++] = index;
        }
}

/* ---- One body ---- */

typedef struct body_job {
    wgi_compiler *outer;
    wgi_compiled_body *body;
    const wgi_details *loop;
    const wgi_scan *scan;
    bool *is_needed;       /* by node of the body */
    wgt_var *values;       /* likewise, on the scratch tape */
    size_t *state_numbers; /* by state: its number among the needed ones */
    wgt_var *inputs, *outputs, *required;
} body_job;

static wgi_result_attr result_at(const body_job *job, size_t which) {
    return *(const wgi_result_attr *)wgi_node_at(job->outer->tape, job->body->results[which])
                ->details->attr;
}

/* wgt_evaluate runs each op that can fail, as an ordinary tape would. A plan keeps only guards. */
static bool is_required(const body_job *job, uint32_t k) {
    const wgi_subgraph_node *node = &job->scan->body.nodes[k];
    return node->is_guard || (node->can_fail && job->outer->required_count);
}

static void find_needed(const body_job *job) {
    for (size_t i = 0; i < job->body->result_count; i++)
        if (result_at(job, i).kind != WGI_STEPS_TAKEN)
            job->is_needed[result_at(job, i).which] = true;
    for (uint32_t k = 0; k < job->scan->body.count; k++)
        job->is_needed[k] |= is_required(job, k) || k + 1 == job->scan->stop;
    wgi_spread_backward(job->scan, job->is_needed, false);
}

/* A captured constant of one element is known now, so the body gets it as a literal. */
static void add_input(const body_job *job, uint32_t k) {
    wgi_compiled_body *body = job->body;
    wgt_tape *scratch = body->compiler.tape;
    const wgi_node *given = wgi_node_at(job->outer->tape, job->loop->in[k]);
    const wgi_tensor *layout = job->scan->body.nodes[k].layout;
    const bool is_fixed = k >= job->scan->states + job->scan->sequences;
    if (is_fixed && !(given->flags & (WGI_VARIES | WGI_PENDING)) &&
        wgi_count(&layout->shape) == 1) {
        job->values[k] = wgt_tensor(scratch, layout->type, layout->shape,
                                    wgi_node_value(given).data, WGT_CONSTANT);
        return;
    }
    if (k < job->scan->states)
        job->state_numbers[k] = body->step.states++;
    else
        ++*(is_fixed ? &body->compiler.program.fixed_inputs : &body->step.sequences);
    job->values[k] = job->inputs[body->input_count] =
        wgi_record_placeholder(scratch, layout->type, &layout->shape, 0);
    body->inputs[body->input_count++] = job->loop->in[k];
}

static void add_output(const body_job *job, uint32_t k) {
    wgi_compiler *compiler = &job->body->compiler;
    const wgt_var y = job->values[k];
    const bool is_dense = !wgi_ok(y.tape) || wgi_is_dense(wgi_layout_of(wgi_node_of(y)));
    job->outputs[compiler->output_count++] = is_dense ? y : wgi_record_dense_copy(y);
}

static void add_outputs(const body_job *job) {
    wgi_compiled_body *body = job->body;
    for (size_t i = 0; i < job->scan->states; i++)
        if (job->is_needed[i])
            add_output(job, job->scan->next[i]);
    for (size_t i = 0; i < body->result_count; i++) {
        const wgi_result_attr what = result_at(job, i);
        if (what.kind == WGI_ROWS)
            add_output(job, what.which),
                body->result_numbers[i] = body->step.states + ++body->step.results;
        else if (what.kind == WGI_LAST_STATE)
            body->result_numbers[i] = 1 + job->state_numbers[what.which];
    }
    if (job->scan->stop)
        add_output(job, job->scan->stop - 1);
}

/* check_finite applies to the values inside a loop too. */
static void add_checks(const body_job *job) {
    wgi_compiler *compiler = &job->body->compiler;
    for (uint32_t k = job->scan->body.input_count; k < job->scan->body.count; k++) {
        if (is_required(job, k))
            job->required[compiler->required_count++] = job->values[k];
        if (job->is_needed[k] && job->scan->checks_finite)
            wgi_node_of(job->values[k])->flags |= WGI_CHECKED;
    }
    compiler->required_count = job->outer->required_count ? compiler->required_count : 0;
}

static void record_body(const body_job *job) {
    wgi_compiled_body *body = job->body;
    const wgi_scan *scan = job->scan;
    find_needed(job);
    for (uint32_t k = 0; k < scan->body.input_count; k++)
        if (job->is_needed[k])
            add_input(job, k);
    body->compiler.input_count = body->input_count,
    body->compiler.first_row = 1 + body->step.states;
    body->inputs[body->input_count++] = job->loop->in[scan->body.input_count];
    wgi_replay_subgraph(&scan->body, job->is_needed, body->compiler.tape, job->values);
    if (!wgi_ok(body->compiler.tape))
        return;
    add_checks(job);
    add_outputs(job);
}

static void start_body(wgi_compiler *outer, size_t number) {
    wgi_compiled_body *body = &outer->bodies[number];
    const wgi_details *loop = wgi_node_at(outer->tape, body->loop)->details;
    const wgi_scan *scan = wgi_scan_of(loop);
    wgi_workspace *work = &outer->work;
    const size_t nodes = scan->body.count, outputs = scan->states + body->result_count + 1;
    const body_job job = {outer,
                          body,
                          loop,
                          scan,
                          wgi_workspace_take(work, nodes * sizeof(bool)),
                          wgi_workspace_take(work, nodes * sizeof(wgt_var)),
                          wgi_workspace_take(work, scan->states * sizeof(size_t)),
                          wgi_workspace_take(work, loop->count * sizeof(wgt_var)),
                          wgi_workspace_take(work, outputs * sizeof(wgt_var)),
                          wgi_workspace_take(work, nodes * sizeof(wgt_var))};
    body->inputs = wgi_workspace_take(work, loop->count * sizeof *body->inputs);
    wgt_tape *scratch = wgi_ok(outer->tape) ? wgi_scratch_tape(outer->tape) : NULL;
    if (!scratch)
        return;
    /* A body runs many times even in a plan that runs once. Its outputs must stay dense. */
    const unsigned passes =
        (outer->destinations ? WGI_ALL_PASSES : outer->passes) & ~(unsigned)WGI_CONSTANTS;
    body->step = (wgi_scan_step){number,
                                 .length = scan->length,
                                 .stops = scan->stop != 0,
                                 .must_stop = scan->must_stop,
                                 .is_reversed = scan->is_reversed,
                                 .is_gradient = scan->is_gradient};
    body->compiler =
        (wgi_compiler){scratch,     {{.allocator = &scratch->allocator}, &scratch->error},
                       passes,      job.inputs,
                       job.outputs, .required = job.required};
    record_body(&job);
}

void wgi_find_bodies(wgi_compiler *compiler) {
    list_loops(compiler);
    if (compiler->program.body_count)
        list_results(compiler);
    for (size_t i = 0; i < compiler->program.body_count && wgi_ok(compiler->tape); i++)
        start_body(compiler, i);
}
