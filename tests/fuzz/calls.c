/* Any sequence of public calls, on two tapes, with stale and foreign handles and with memory that
 * runs out. Each failure has a message, no value ever changes, and all memory comes back. */
#include "core/tape/tape.h"
#include "tests/fuzz/world.h"
#include "tests/support/op_cases.h"

static const double zeros[MOST_ELEMENTS];
static double room[MOST_ELEMENTS];

/* ---- Values ------------------------------------------------------------------------------ */

/* 0 if x cannot be read. The rewind makes the tape forget the reading, and any error. */
static uint64_t hash_of(wgt_var x) {
    wgt_position mark = wgt_mark(x.tape);
    uint64_t hash = 1, bits;
    size_t count = wgt_size(x);
    wgt_var guard = wgt_constant(x.tape, 0); /* a reading is forgotten with the next node */
    bool ok = wgt_read(x, WGT_FLOAT64, room, count) == WGT_OK && wgt_size(guard) == 1 &&
              wgt_tape_status(x.tape) == WGT_OK;
    for (size_t i = 0; ok && i < count; i++) {
        memcpy(&bits, &room[i], sizeof bits);
        hash = hash * 31 + bits;
    }
    wgt_rewind(x.tape, mark);
    return ok ? hash | 1 : 0;
}

void keep(world *w, wgt_var x) {
    memmove(w->values + 1, w->values, (KEPT - 1) * sizeof *w->values);
    memmove(w->hashes + 1, w->hashes, (KEPT - 1) * sizeof *w->hashes);
    w->values[0] = tamed(x);
    w->hashes[0] = w->reads_late ? 0 : hash_of(w->values[0]);
}

static void make_leaf(world *w) {
    wgt_type type = next_type(&w->script);
    wgt_shape shape = next_shape(&w->script);
    wgt_var full = tamed(wgt_full(w->tape, type, shape, next_number(&w->script)));
    unsigned role = pick(w, 11);
    if (role > 8) {
        keep(w, (role == 9 ? wgt_arange : wgt_eye)(w->tape, type, shape.size[0]));
        return;
    }
    wgt_read(full, type, room, wgt_size(full));
    keep(w, role == 8 ? full
                      : wgt_tensor(w->tape, type, shape, role & WGT_BORROW ? zeros : room, role));
}

/* ---- Ops --------------------------------------------------------------------------------- */

static op_case next_case(script *s) {
    size_t row = next_below(s, op_row_count());
    size_t within = next_below(s, op_row_at(row).setting_count * LAYOUT_COUNT);
    wgt_type type = (wgt_type)next_below(s, 2);
    op_case c = op_case_at(op_cases_before(row) + within, type, 3 + (int64_t)next_below(s, 16));
    if (strcmp(c.row.name, "einsum") != 0) /* whose setting is an index into the tests' formulas */
        change_setting(s, &c.setting);
    return c;
}

static op_case case_with_leaves(world *w, wgt_var x[MAX_OPERANDS]) {
    op_case c = next_case(&w->script), plain = c;
    plain.setting.type = c.setting.type == WGT_FLOAT32 ? WGT_FLOAT32 : WGT_FLOAT64;
    op_case_leaves(w->tape, &plain, x);
    for (size_t k = c.operands; k-- > 0;)
        keep(w, x[k]);
    return c;
}

static void apply_to_new_leaves(world *w) {
    wgt_var x[MAX_OPERANDS];
    op_case c = case_with_leaves(w, x);
    keep(w, op_case_record(&c, w->tape, x));
}

/* An op of which one operand has samples. */
typedef struct batched_op {
    op_case c;
    wgt_var x[MAX_OPERANDS];
    size_t which;
} batched_op;

static void apply_to_a_sample(void *user, wgt_tape *tape, const wgt_var *xs, wgt_var *ys) {
    batched_op *op = user;
    op->x[op->which] = *xs;
    *ys = tamed(op_case_record(&op->c, tape, op->x));
}

static void apply_to_a_batch(world *w) {
    batched_op op;
    op.c = case_with_leaves(w, op.x), op.which = pick(w, op.c.operands);
    const wgt_var x = op.x[op.which], three = wgt_stack((wgt_var[]){x, x, x}, 3, 0);
    wgt_var y, samples = wgt_slice(three, 0, (int64_t)pick(w, 4), 3, 1);
    wgt_vmap(apply_to_a_sample, &op, &samples, 1, &y, 1);
    keep(w, y);
}

static void apply_to_old_values(world *w) {
    wgt_var x[LISTED];
    op_case c = next_case(&w->script);
    values(w, x);
    keep(w, op_case_apply(&c, x));
}

static void apply_formula(world *w) {
    static const char *const parts[] = {"i", "j", "k", ",", "->", "...", "I", " ", "."};
    char formula[64] = "";
    wgt_var x[LISTED];
    for (size_t left = pick(w, 16), length = 0; left > 0; left--)
        length += (size_t)snprintf(formula + length, sizeof formula - length, "%s",
                                   parts[pick(w, COUNT(parts))]);
    const size_t count = values(w, x);
    keep(w, wgt_einsum(formula, x, count));
}

/* The script at `user` chooses an op, and so the same one at each call. */
static wgt_var scripted_op(void *user, wgt_tape *tape, const wgt_var *x) {
    (void)tape;
    op_case c = next_case(&(script){user, (const uint8_t *)user + 8});
    return tamed(op_case_apply(&c, x));
}

static void call_back(world *w) {
    wgt_var x[LISTED];
    bool checks = values(w, x) == 0;
    if (w->script.end - w->script.at < 8)
        return;
    if (checks && hash_of(x[0]) && wgt_size(x[0]) < 32)
        wgt_check_gradients(scripted_op, (void *)w->script.at, (wgt_var[]){x[0], x[0], x[0]}, 3, 1);
    else
        keep(w, wgt_checkpoint(scripted_op, (void *)w->script.at, x, LISTED));
    w->script.at += 8;
}

/* ---- Derivatives ------------------------------------------------------------------------- */

static void sweep(world *w) {
    if (pick(w, 2)) {
        wgt_var y = value(w);
        wgt_backward_from(y, value(w));
    } else {
        wgt_backward(root(w));
    }
    keep(w, wgt_grad(value(w)));
}

static wgt_var checked_entries(wgt_sparse found) {
    REQUIRE(wgt_size(found.values) == wgt_size(found.rows));
    REQUIRE(wgt_size(found.values) == wgt_size(found.cols));
    return found.values;
}

static void derive(world *w) {
    wgt_var xs[LISTED], tangents[LISTED], out[LISTED] = {{0}};
    size_t kind = pick(w, 8);
    wgt_var y = kind % 2 ? value(w) : root(w);
    size_t count = values(w, xs);
    values(w, tangents);
    if (kind == 0)
        wgt_gradients(y, xs, count, out);
    else if (kind == 1)
        wgt_vjp(y, tangents[0], xs, count, out);
    else if (kind == 2)
        wgt_hvp(y, xs, tangents, count, out);
    else if (kind == 3)
        out[0] = wgt_jvp(y, xs, tangents, count);
    else if (kind < 6)
        out[0] = (kind == 4 ? wgt_hessian : wgt_jacobian)(y, xs, count);
    else
        out[0] = checked_entries(kind == 6 ? wgt_sparse_hessian(y, xs, count, (wgt_part)pick(w, 4))
                                           : wgt_sparse_jacobian(y, xs, count));
    for (size_t i = 0; i < LISTED && out[i].tape; i++)
        keep(w, out[i]);
}

/* ---- The tapes --------------------------------------------------------------------------- */

static void go_back(world *w) {
    size_t kind = pick(w, 6);
    wgt_tape *tape = w->tape;
    if (kind < 2)
        w->marks[kind] = wgt_mark(tape);
    else if (kind < 4)
        wgt_rewind(tape, w->marks[kind - 2]);
    else if (kind == 4)
        wgt_tape_reset(tape);
    else
        w->tape = w->other, w->other = tape;
}

static void draw(world *w, wgt_var x, size_t which) {
    if (which == 0)
        wgt_write_dot(w->tape, w->nowhere);
    else if (which == 1)
        wgt_write_part(x, (wgt_drawing)pick(w, 4), w->nowhere);
    else if (which == 2)
        wgt_scope_open(w->tape, next_name(&w->script));
    else
        wgt_scope_close(w->tape);
}

static void inspect(world *w) {
    wgt_var x = pick(w, 2) ? value(w) : tamed(wgt_node(w->tape, pick(w, 256)));
    size_t kind = pick(w, 7), which = pick(w, 4);
    REQUIRE(wgt_node_op(x) && wgt_node_name(x));
    if (kind == 0)
        keep(w, wgt_named(x, next_name(&w->script)));
    else if (kind == 1)
        keep(w, wgt_node_input(x, which));
    else if (kind == 2 && wgt_size(wgt_node_input(x, which)) <= MOST_ELEMENTS)
        wgt_local_gradient(x, which, pick(w, 4), room, wgt_size(wgt_node_input(x, which)));
    else if (kind == 3)
        wgt_branch(x);
    else if (kind == 4)
        (which ? wgt_peek : wgt_item)(x);
    else if (kind == 5)
        draw(w, x, which);
    else if (wgt_is_reached(x) || wgt_node_store(x))
        wgt_require_finite(x, next_name(&w->script));
}

static void compute(world *w) {
    wgt_var list[LISTED];
    const size_t kind = pick(w, 4), count = values(w, list), which = pick(w, KEPT);
    if (kind == 0)
        wgt_evaluate(list, count);
    else if (kind == 1)
        wgt_defer_open(w->tape);
    else if (kind == 2)
        wgt_defer_close(w->tape, list, count);
    else if (!w->hashes[which])
        w->hashes[which] = hash_of(w->values[which]);
}

static void run_short_of_memory(world *w) {
    w->counter.fail_from = pick(w, 4) ? w->counter.calls + 1 + pick(w, 4) : 0;
    w->counter.fails_once = pick(w, 2);
}

/* ---- Plans ------------------------------------------------------------------------------- */

static void run_plan(world *w) {
    wgt_plan_time_steps(w->plan, pick(w, 2));
    REQUIRE((wgt_plan_run(w->plan) == WGT_OK) == !*wgt_plan_error(w->plan));
    wgt_plan_read(w->plan, pick(w, 4), next_type(&w->script), room, pick(w, 8));
    wgt_plan_print(w->plan, w->nowhere);
    wgt_plan_export(w->plan, next_name(&w->script), w->nowhere, w->nowhere, NULL);
}

/* Every leaf that could be an input is one, and is bound to its own value. */
static void compile(world *w) {
    static double bound[KEPT][MOST_ELEMENTS];
    wgt_var inputs[KEPT], outputs[LISTED];
    size_t count = 0, output_count = values(w, outputs);
    for (size_t i = 0; i < wgt_node_count(w->tape) && count < KEPT; i++) {
        wgt_var x = wgt_node(w->tape, i);
        if (!strcmp(wgt_node_op(x), "variable") || !strcmp(wgt_node_op(x), "data"))
            inputs[count++] = x;
    }
    const size_t choice = pick(w, 256);
    const wgt_plan_options options = {sizeof options,
                                      .budget = choice < 128 ? 0 : (choice - 127) << 9,
                                      .precision = choice < 64 ? 0 : (int64_t)choice % 4};
    wgt_plan_free(w->plan);
    w->plan = wgt_compile(w->tape, inputs, count, outputs, output_count, &options);
    REQUIRE(w->plan || wgt_tape_status(w->tape) != WGT_OK);
    for (size_t i = 0; w->plan && i < count && wgt_size(inputs[i]) <= MOST_ELEMENTS; i++) {
        wgt_read(inputs[i], wgt_type_of(inputs[i]), bound[i], wgt_size(inputs[i]));
        wgt_plan_bind(w->plan, i, wgt_type_of(inputs[i]), wgt_shape_of(inputs[i]), bound[i]);
    }
    run_plan(w);
}

/* ---- The target -------------------------------------------------------------------------- */

static void (*const calls[])(world *) = {
    [NEW_OP] = apply_to_new_leaves,
    [OLD_OP] = apply_to_old_values,
    [LEAF] = make_leaf,
    [CALL_BACK] = call_back,
    [SWEEP] = sweep,
    [DERIVE] = derive,
    [BACK] = go_back,
    [INSPECT] = inspect,
    [STORE] = use_store,
    [LAYER] = apply_layer,
    [OPTIMIZE] = optimize,
    [COMPILE] = compile,
    [RUN] = run_plan,
    [SHORTAGE] = run_short_of_memory,
    [COMPUTE] = compute,
    [FORMULA] = apply_formula,
    [LOOP] = run_loop,
    [BATCH] = run_batch,
    [EQUATION] = solve_equation,
    [BATCHED_OP] = apply_to_a_batch,
};

/* An error is mostly cleared, or else the rest of the script would do nothing. */
bool make_call(world *w) {
    if (w->calls++ >= MOST_CALLS)
        return true;
    size_t choice = pick(w, 256);
    wgt_tape *tapes[] = {w->tape, w->other};
    wgt_position marks[] = {wgt_mark(w->tape), wgt_mark(w->other)};
    calls[choice % COUNT(calls)](w);
    bool ok = true;
    for (size_t i = 0; i < 2; i++) {
        bool failed = wgt_tape_status(tapes[i]) != WGT_OK;
        REQUIRE(failed == (*wgt_tape_error(tapes[i]) != '\0'));
        if (failed && choice < 256 - COUNT(calls))
            wgt_rewind(tapes[i], marks[i]);
        ok &= !failed;
    }
    return ok;
}

static bool run(const uint8_t *data, size_t size) {
    world w = {.script = {data, data + size}, .nowhere = fopen("/dev/null", "w")};
    wgt_options options = counting_options(&w.counter);
    w.counter.most_bytes = MOST_BYTES;
    options.threads = 1;
    w.store = wgt_store_new(&options);
    w.other = wgt_tape_new(&options);
    const size_t kind = pick(&w, 8);
    options.check_finite = kind == 7;
    options.deferred = kind % 2;
    w.reads_late = kind >= 1 && kind <= 3;
    options.kernels = (const char *[]){NULL, "plain"}[pick(&w, 2)];
    w.tape = wgt_tape_new(&options);
    if (kind >= 2) /* so that even these small ops are deferred, and go through plans */
        w.tape->deferral.few_bytes = 0;

    bool ok = true;
    while (w.calls < MOST_CALLS && w.script.at < w.script.end)
        ok &= make_call(&w);
    for (size_t i = 0; i < KEPT; i++) {
        uint64_t hash = w.hashes[i] ? hash_of(w.values[i]) : 0;
        REQUIRE(!hash || hash == w.hashes[i]);
    }
    wgt_plan_free(w.plan);
    wgt_tape_free(w.tape), wgt_tape_free(w.other);
    wgt_store_free(w.store);
    fclose(w.nowhere);
    REQUIRE(w.counter.live_bytes == 0);
    return ok;
}

const fuzz_target calls_target = {"calls", run, make_call_seeds};
