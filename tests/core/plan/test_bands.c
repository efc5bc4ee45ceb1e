/* Bands change no bit, and save memory. An argument sets the number of random graphs. */
#include "tests/core/plan/replay.h"
#include "tests/support/edges.h"
#include "tests/support/fast_paths.h"

enum { INPUTS = 4, MOST_OUTPUTS = 2 + INPUTS };

static uint64_t graph_count = 250;

/* The inputs are two tensors [batch, steps, width], a weight and a bias. */
typedef struct graph {
    wgt_var in[INPUTS], out[MOST_OUTPUTS];
    size_t outputs;
    uint64_t seed, draws;
} graph;

typedef void recorder(graph *net);

static void add_gradients(graph *net) {
    wgt_var y = net->out[0];
    wgt_gradients(wgt_sum(wgt_square(y), ALL), net->in, INPUTS, net->out + net->outputs);
    net->outputs += INPUTS;
}

static graph recorded(wgt_tape *on, recorder *record, wgt_shape shape, uint64_t seed,
                      uint64_t data) {
    const int64_t width = shape.size[2];
    const wgt_shape shapes[] = {shape, shape, WGT_SHAPE(width, width), WGT_SHAPE(width)};
    graph net = {.outputs = 1, .seed = seed};
    for (size_t i = 0; i < INPUTS; i++)
        net.in[i] = noise(on, type, shapes[i], data * INPUTS + i);
    record(&net);
    assert_ok(on);
    return net;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static size_t banded_steps(const wgt_plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->program.step_count; i += 1 + plan->steps[i].merged)
        count += plan->steps[i].merged;
    for (size_t i = 0; i < plan->program.body_count; i++)
        count += banded_steps(plan->bodies[i]);
    return count;
}

/* What the bands have gained: how many more steps are merged, and how many bytes of slab. */
typedef struct gain {
    ptrdiff_t steps, bytes;
} gain;

static void assert_same_within_budget(const graph *net, size_t budget) {
    wgt_tape *on = net->in->tape;
    const wgt_plan_options options = {sizeof options, .budget = budget};
    on->escape.count = 0;
    wgt_plan *plan = wgt_compile(on, net->in, INPUTS, net->out, net->outputs, &options);
    if (!plan) {
        assert_fails(on, WGT_ERROR_MEMORY, "budget");
        return;
    }
    assert_true(wgt_plan_size(plan) <= budget);
    bind_leaves(plan, net->in);
    assert_replays(plan, net->out);
    wgt_plan_free(plan);
}

static wgt_tape *tape_for(uint64_t seed, int threads, bool deferred) {
    wgt_tape *on = wgt_tape_new(&(wgt_options){
        sizeof(wgt_options), .kernels = wgt_tape_kernels(tape), .threads = threads,
        .deferred = deferred, .precision = seed % 7 == 1 ? WGT_PRECISION_BFLOAT16 : 0});
    on->deferral.pauses += !deferred; /* or a plan would compute the large gradients */
    pretend_caches(on, 8 << 10, (size_t)(seed % 2 ? 8 : 32) << 10);
    return on;
}

static void assert_same_when_deferred(const graph *want, recorder *record, int threads) {
    wgt_tape *on = tape_for(want->seed, threads, true);
    const graph got = recorded(on, record, wgt_shape_of(want->in[0]), want->seed, 0);
    wgt_evaluate(got.out, got.outputs);
    for (size_t i = 0; i < got.outputs; i++)
        assert_same_bits(got.out[i], want->out[i]);
    wgt_tape_free(on);
}

static gain compare(recorder *record, wgt_shape shape, uint64_t seed, int threads) {
    wgt_tape *on = tape_for(seed, threads, false);
    const graph first = recorded(on, record, shape, seed, 0);
    wgt_plan *banded = plan_without(0, first.in, INPUTS, first.out, first.outputs);
    wgt_plan *plain = plan_without(WGI_BANDS, first.in, INPUTS, first.out, first.outputs);
    assert_replays(plain, first.out);
    assert_replays(banded, first.out);
    const graph second = recorded(on, record, shape, seed, 1);
    bind_leaves(banded, second.in);
    assert_replays(banded, second.out);
    const gain found = {(ptrdiff_t)banded_steps(banded) - (ptrdiff_t)banded_steps(plain),
                        (ptrdiff_t)plain->slab_size - (ptrdiff_t)banded->slab_size};
    if (seed % 4 == 2)
        assert_same_when_deferred(&first, record, threads);
    if (seed % 4 == 3)
        assert_same_within_budget(&first, wgt_plan_size(banded) / 10 * 9);
    wgt_plan_free(banded), wgt_plan_free(plain);
    wgt_tape_free(on);
    return found;
}

/* Returns the bytes that one thread saves. */
static ptrdiff_t assert_banded(recorder *record, wgt_shape shape) {
    gain found = {0};
    for (int threads = 3; threads; threads--) {
        name_case("of %d threads", threads);
        found = compare(record, shape, 0, threads);
        assert_true(found.steps > 0);
    }
    cases_passed();
    return found.bytes;
}

/* ---- Layers ---- */

static void norm_and_softmax(graph *net) {
    const wgt_var normed = wgt_layer_norm(wgt_add(net->in[0], net->in[1]), WGT_AXES(2), 1e-5);
    const wgt_var weights = wgt_softmax(wgt_mul(normed, net->in[3]), -1);
    net->out[0] = wgt_sum(wgt_mul(weights, normed), WGT_AXES(2));
}

static void trained_norm_and_softmax(graph *net) {
    norm_and_softmax(net);
    add_gradients(net);
}

EDGE(rows_go_through_a_norm_and_a_softmax) {
    assert_true(assert_banded(norm_and_softmax, WGT_SHAPE(6, 40, 67)) > 6 * 40 * 67 * 4);
    assert_banded(trained_norm_and_softmax, WGT_SHAPE(6, 20, 67));
    assert_banded(norm_and_softmax, WGT_SHAPE(200, 3, 27));
}

static wgt_var as_images(wgt_var x) {
    const wgt_shape shape = wgt_shape_of(x);
    return wgt_reshape(x, WGT_SHAPE(shape.size[0], shape.size[1] / 4, 4, shape.size[2]));
}

static void norm_and_pooling(graph *net) {
    const wgt_var normed =
        wgt_batch_norm(as_images(net->in[0]), net->in[3], net->in[3], 1e-5, NULL, NULL);
    net->out[0] = wgt_max_pool2d(wgt_relu(normed), 2, 2, NULL);
    add_gradients(net);
}

EDGE(images_go_through_batch_norm_and_pooling) {
    assert_banded(norm_and_pooling, WGT_SHAPE(6, 352, 17));
}

static void recurrence(graph *net) {
    wgt_var states[3], state = wgt_select(net->in[1], 1, 0);
    for (size_t i = 0; i < COUNT(states); i++) {
        const wgt_var gates = wgt_add(wgt_matmul(state, wgt_transpose(net->in[2])),
                                      wgt_select(net->in[0], 1, (int64_t)i));
        const wgt_var halves[] = {wgt_sigmoid(wgt_slice(gates, 1, 0, 16, 1)),
                                  wgt_tanh(wgt_slice(gates, 1, 16, 32, 1))};
        states[i] = state = wgt_concat((wgt_var[]){wgt_mul(halves[0], halves[1]), halves[1]}, 2, 1);
    }
    net->out[0] = wgt_stack(states, COUNT(states), 1);
    add_gradients(net);
}

EDGE(sequences_go_through_recurrent_steps) { assert_banded(recurrence, WGT_SHAPE(192, 3, 32)); }

/* The second state is the first one, a step late. With `shares`, each row reads the first row. */
typedef struct cell {
    wgt_var weight;
    bool shares;
} cell;

static void take_step(void *user, wgt_scan_step *step) {
    const cell *how = user;
    const wgt_var h = step->state[0], late = step->state[1];
    const wgt_var gates = wgt_add(wgt_matmul(h, how->weight), step->xs[0]);
    step->state[0] = wgt_softmax(wgt_sub(gates, how->shares ? wgt_select(late, 0, 0) : late), -1);
    step->state[1] = step->ys[1] = h;
    step->ys[0] = step->ys[2] = step->state[0], step->ys[3] = step->xs[0];
}

static void loop_of(graph *net, bool shares) {
    const wgt_var xs = wgt_permute(net->in[0], WGT_AXES(1, 0, 2));
    const int64_t steps = wgt_shape_of(xs).size[0];
    wgt_var state[] = {wgt_select(net->in[1], 1, 0), wgt_select(net->in[1], 1, -1)}, ys[4];
    wgt_scan(xs.tape, take_step, &(cell){net->in[2], shares}, steps, state, 2,
             &(wgt_scan_options){sizeof(wgt_scan_options), &xs, 1, ys, .y_count = 4});
    net->out[0] = wgt_add(wgt_concat(ys, 4, 0), wgt_mul(state[0], state[1]));
    add_gradients(net);
}

static void loop_of_rows(graph *net) { loop_of(net, false); }
static void loop_that_shares(graph *net) { loop_of(net, true); }

EDGE(a_part_goes_through_all_steps_of_a_loop) {
    for (int64_t steps = 1; steps < 6; steps += 2)
        assert_banded(loop_of_rows, WGT_SHAPE(192, steps, 32));
    for (int threads = 1; threads < 4; threads++)
        compare(loop_that_shares, WGT_SHAPE(192, 4, 32), (uint64_t)threads, threads);
}

/* In the first part, x and its first row are the same view. */
static void less_the_first_row(graph *net) {
    const wgt_var x = net->in[0];
    net->out[0] = wgt_softmax(wgt_sub(x, wgt_slice(x, 0, 0, 1, 1)), -1);
}

EDGE(views_that_start_together_stay_apart) {
    assert_banded(less_the_first_row, WGT_SHAPE(6, 47, 67));
}

static void stored_in_between(graph *net) {
    net->out[1] = wgt_softmax(net->in[0], -1);
    net->out[0] = wgt_softmax(wgt_mul(net->out[1], net->in[1]), -1);
    net->outputs = 2;
}

EDGE(an_output_may_lie_within_a_band) { assert_banded(stored_in_between, WGT_SHAPE(6, 40, 33)); }

/* A sum that is long enough for threads to share must be grouped as it is in the whole step. */
static void long_sums(graph *net) {
    const wgt_var x = wgt_mul(net->in[0], net->in[1]);
    net->out[0] = wgt_sum(x, WGT_AXES(1, 2));
    net->out[1] = wgt_sum(wgt_square(x), WGT_AXES(1));
    net->outputs = 2;
}

static void long_sums_keep_their_order(void **state) {
    tape = *state, type = WGT_FLOAT32;
    assert_true(compare(long_sums, WGT_SHAPE(2, 9001, 17), 0, 2).steps > 0);
}

static void the_real_caches_make_bands(void **state) {
    wgt_tape *on = tape_on(wgt_tape_kernels(*state), 1);
    type = WGT_FLOAT32;
    const graph net = recorded(on, norm_and_softmax, WGT_SHAPE(4, 256, 256), 0, 0);
    wgt_plan *plan = plan_without(0, net.in, INPUTS, net.out, 1);
    assert_true(lines_with(plan, "+ ") > 0);
    assert_replays(plan, net.out);
    wgt_plan_free(plan);
    wgt_tape_free(on);
}

static void compiling_may_run_out_of_memory(void **state) {
    counting_allocator counter;
    wgt_options options = counting_options(&counter);
    wgt_plan *plan = NULL;
    options.threads = 1, type = WGT_FLOAT32, (void)state;
    for (size_t call = 1; !plan; call++) {
        wgt_tape *on = wgt_tape_new(&options);
        pretend_caches(on, 8 << 10, 8 << 10);
        const graph net = recorded(on, recurrence, WGT_SHAPE(192, 3, 32), 0, 0);
        counter.fail_from = counter.calls + call;
        plan = wgt_compile(on, net.in, INPUTS, net.out, net.outputs, NULL);
        counter.fail_from = 0;
        assert_int_equal(wgt_tape_status(on), plan ? WGT_OK : WGT_ERROR_MEMORY);
        wgt_tape_free(on);
    }
    assert_true(banded_steps(plan) > 0);
    wgt_plan_free(plan);
    assert_int_equal(counter.live_bytes, 0);
}

/* ---- Random graphs ---- */

static int64_t draw(graph *net, int64_t count) {
    return (int64_t)(wgt_random_bits(net->seed, 0, net->draws++) % (uint64_t)count);
}

/* x, with its elements in other places, or some of them repeated. */
static wgt_var moved(graph *net, wgt_var x) {
    const int axis = (int)draw(net, 3);
    const wgt_shape shape = wgt_shape_of(x);
    const int64_t size = shape.size[axis], at = draw(net, 2) ? draw(net, size) : 0;
    switch (draw(net, 12)) {
    case 0:
        return wgt_broadcast(wgt_slice(x, axis, at, at + 1, 1), shape);
    case 1:
        return wgt_slice(x, axis, INT64_MAX, INT64_MIN, -1);
    case 2:
        return wgt_concat(
            (wgt_var[]){wgt_slice(x, axis, at, size, 1), wgt_slice(x, axis, 0, at, 1)}, 2, axis);
    case 3:
        return wgt_reshape(wgt_transpose(x), shape);
    case 4:
        return wgt_permute(wgt_reshape(x, WGT_SHAPE(shape.size[1], shape.size[0], shape.size[2])),
                           WGT_AXES(1, 0, 2));
    case 5:
        return wgt_pad(wgt_slice(x, axis, at, size, 1), axis, 0, at, 0.5);
    default:
        return x;
    }
}

static wgt_var reduced(graph *net, wgt_var x) {
    const wgt_axes axes[] = {WGT_KEEP_AXES(2), WGT_KEEP_AXES(1), WGT_KEEP_AXES(1, 2),
                             WGT_KEEP_AXES(0)};
    const wgt_axes over = axes[draw(net, COUNT(axes))];
    const int64_t kind = draw(net, 4);
    return kind == 3 ? wgt_variance(x, over, 0)
                     : (kind == 2 ? wgt_logsumexp
                        : kind    ? wgt_max_over
                                  : wgt_mean)(x, over);
}

/* A plan keeps a constant one packed. */
static wgt_var some_weight(graph *net) {
    const wgi_tensor fixed = wgi_value(noise(net->in->tape, type, wgt_shape_of(net->in[2]), 99));
    return draw(net, 2) ? net->in[2]
                        : wgt_tensor(net->in->tape, type, fixed.shape, fixed.data, WGT_CONSTANT);
}

static wgt_var random_op(graph *net, wgt_var a, wgt_var b) {
    const wgt_window same = {sizeof same, {1, 1}, .padding = {1, 1}};
    const wgt_shape shape = wgt_shape_of(a);
    switch (draw(net, 18)) {
    case 0:
        return wgt_layer_norm(a, draw(net, 2) ? WGT_AXES(2) : WGT_AXES(1, 2), 1e-3);
    case 1:
        return wgt_softmax(a, -1 - (draw(net, 4) == 0));
    case 2:
        return wgt_log_softmax(wgt_sub(a, b), -1);
    case 3:
        return wgt_sub(a, reduced(net, b));
    case 4:
        return wgt_tanh(wgt_add(wgt_matmul(a, net->in[2]), net->in[3]));
    case 5:
        return wgt_add(wgt_scale(wgt_matmul(a, wgt_transpose(some_weight(net))), 0.25), b);
    case 6:
        return wgt_relu(wgt_batch_norm(a, net->in[3], net->in[3], 1e-3, NULL, NULL));
    case 7:
        return wgt_reshape(
            (draw(net, 2) ? wgt_max_pool2d : wgt_avg_pool2d)(as_images(a), 3, 3, &same), shape);
    case 8:
        return wgt_matmul(wgt_softmax(wgt_matmul(a, wgt_transpose(b)), -1), b);
    case 9:
        return wgt_cast(wgt_sin(wgt_cast(a, type == WGT_FLOAT32 ? WGT_FLOAT64 : WGT_FLOAT32)),
                        type);
    case 10:
        return wgt_reshape(wgt_sigmoid(wgt_reshape(a, WGT_SHAPE(-1, 4))), shape);
    case 11:
        return wgt_where(wgt_less(a, b), wgt_mul(a, net->in[3]), b);
    case 12:
        return wgt_mul(wgt_rms_norm(a, WGT_AXES(2), 1e-3), wgt_norm(b, WGT_KEEP_AXES(2)));
    case 13:
        return wgt_add(a, wgt_reshape(wgt_cast(wgt_argmax(b, 2), type),
                                      WGT_SHAPE(shape.size[0], shape.size[1], 1)));
    case 14:
        return wgt_reshape(wgt_upsample2d(wgt_avg_pool2d(as_images(a), 2, 2, NULL),
                                          shape.size[1] / 4, 4, (wgt_interpolation)draw(net, 2)),
                           shape);
    case 15:
        return wgt_add(a, wgt_cross_entropy(
                              wgt_reshape(a, WGT_SHAPE(-1, shape.size[2])),
                              wgt_softmax(wgt_reshape(b, WGT_SHAPE(-1, shape.size[2])), -1), NULL));
    case 16:
        return wgt_group_norm(wgt_add(a, b), 1, 1e-3);
    default:
        return wgt_mul(wgt_tanh(a), b);
    }
}

static void random_ops(graph *net) {
    wgt_var values[9] = {net->in[0], net->in[1]};
    const int64_t count = 4 + draw(net, COUNT(values) - 3);
    for (int64_t i = 2; i < count; i++) {
        const wgt_var a = moved(net, values[i - 1]), b = moved(net, values[draw(net, i)]);
        values[i] = random_op(net, a, b);
    }
    net->out[0] = values[count - 1], net->out[1] = values[2 + draw(net, count - 2)];
    net->outputs = 1 + (size_t)draw(net, 2);
    if (draw(net, 2))
        add_gradients(net);
}

static void random_graphs_keep_their_bits(void **state) {
    static const int64_t batches[] = {1, 2, 3, 4, 6}, steps[] = {24, 36, 48, 96},
                         widths[] = {17, 32, 33, 48};
    uint64_t banded = 0;
    tape = *state;
    for (uint64_t seed = 0; seed < graph_count; seed++) {
        graph dice = {.seed = ~seed};
        const int64_t batch = batches[draw(&dice, 5)], length = steps[draw(&dice, 4)];
        const wgt_shape shape = WGT_SHAPE(batch, length, widths[draw(&dice, 4)]);
        type = draw(&dice, 3) ? WGT_FLOAT32 : WGT_FLOAT64;
        name_case("of seed %d", (int)seed);
        banded += compare(random_ops, shape, seed, 1 + (int)(seed % 3)).steps > 0;
    }
    cases_passed();
    assert_true(banded > graph_count / 2);
}

int main(int count, char **arguments) {
    const struct CMUnitTest once[] = {
        TAPE_TEST(long_sums_keep_their_order),
        TAPE_TEST(the_real_caches_make_bands),
        cmocka_unit_test(compiling_may_run_out_of_memory),
        TAPE_TEST(random_graphs_keep_their_bits),
    };
    const struct CMUnitTest tests[] = {
        EDGE_TEST(rows_go_through_a_norm_and_a_softmax),
        EDGE_TEST(images_go_through_batch_norm_and_pooling),
        EDGE_TEST(sequences_go_through_recurrent_steps),
        EDGE_TEST(a_part_goes_through_all_steps_of_a_loop),
        EDGE_TEST(views_that_start_together_stay_apart),
        EDGE_TEST(an_output_may_lie_within_a_band),
    };
    if (count > 1)
        graph_count = strtoull(arguments[1], NULL, 10);
    return RUN_EVERYWHERE(tests) + cmocka_run_group_tests(once, NULL, NULL);
}
