#include "tests/support/fast_paths.h"

wgt_var noise(wgt_tape *tape, wgt_type type, wgt_shape shape, uint64_t seed) {
    const size_t count = count_of(shape);
    void *elements = calloc(count + 1, sizeof(double));
    uint64_t state = wgt_random_bits(seed, 0, 0);
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        wgi_put(elements, type, i, (double)(state >> 40) * 0x1p-23 - 1);
    }
    const wgt_var x = wgt_tensor(tape, type, shape, elements, WGT_VARIABLE);
    free(elements);
    return x;
}

wgt_var copy_to(wgt_tape *tape, wgt_type type, wgt_var x) {
    void *elements = calloc(wgt_size(x) + 1, sizeof(double));
    wgt_read(x, type, elements, wgt_size(x));
    const wgt_var copy = wgt_tensor(tape, type, wgt_shape_of(x), elements, WGT_VARIABLE);
    free(elements);
    assert_ok(x.tape);
    return copy;
}

void set_element(wgt_var leaf, size_t index, double number) {
    assert_in_range(index, 0, wgt_size(leaf) - 1);
    wgi_put(wgi_value(leaf).data, wgt_type_of(leaf), index, number);
}

void pretend_caches(wgt_tape *tape, size_t cached_bytes, size_t b_block_bytes) {
    static wgi_tuning tuning;
    tuning = *wgi_tuning_for(0, 0);
    tuning.cached_bytes = cached_bytes, tuning.b_block_bytes = b_block_bytes;
    tape->cpu->tuning = &tuning;
    tape->cpu->skips_zeros = true;
}

/* ---- Kernels ---- */

size_t nodes_of_kernel(wgt_tape *tape, wgi_kernel_id kernel, wgt_var *found, size_t most) {
    size_t count = 0;
    assert_ok(tape);
    for (size_t i = 0; i < wgt_node_count(tape) && count < most; i++)
        if (wgi_op_of(tape, wgi_node_of(wgt_node(tape, i)))->kernel == kernel)
            found[count++] = wgt_node(tape, i);
    return count;
}

wgt_var compute_with(wgt_var node, void (*set_up)(const wgi_call *call, wgi_setup *setup),
                     wgt_status (*run)(const wgi_call *call)) {
    enum { MARGIN = 1 << 14 };
    const wgi_details *details = wgi_node_of(node)->details;
    wgi_tensor in[8];
    assert_in_range(details->count, 1, COUNT(in));
    for (size_t i = 0; i < details->count; i++) {
        const wgt_var input = wgt_node(node.tape, details->in[i]);
        assert_int_equal(wgt_evaluate(&input, 1), WGT_OK);
        in[i] = wgi_value(input);
    }
    const wgt_var result = noise(node.tape, wgt_type_of(node), wgt_shape_of(node), 0);
    const wgi_tensor out = wgi_value(result);
    wgi_setup setup = {0};
    wgi_call call = {in, details->count, &out, details->attr, .cpu = node.tape->cpu};
    set_up(&call, &setup);
    const size_t size = wgi_round_up(setup.scratch, WGI_ALIGNMENT) + MARGIN;
    unsigned char *scratch = memset(wgi_allocate(&wgi_default_allocator, size), 0xff, size);
    call.setup = &setup, call.scratch = scratch;
    const wgt_status status = run(&call);
    size_t untouched = setup.scratch;
    while (untouched < size && scratch[untouched] == 0xff)
        untouched++;
    wgi_release(&wgi_default_allocator, scratch);
    assert_int_equal(status, WGT_OK);
    assert_int_equal(untouched, size);
    return result;
}

/* ---- Plans ---- */

wgt_plan *plan_without(unsigned passes, const wgt_var *inputs, size_t input_count,
                       const wgt_var *outputs, size_t output_count) {
    wgt_tape *tape = outputs->tape;
    tape->escape.count = 0; /* the test's earlier readings have steered nothing */
    wgt_plan *plan = wgi_compile(tape, inputs, input_count, outputs, output_count, NULL,
                                 WGI_ALL_PASSES & ~passes);
    assert_ok(tape);
    bind_leaves(plan, inputs);
    return plan;
}

void bind_leaves(wgt_plan *plan, const wgt_var *leaves) {
    for (size_t i = 0; i < plan->program.input_count; i++) {
        const wgi_tensor value = wgi_value(leaves[i]);
        assert_int_equal(wgt_plan_bind(plan, i, value.type, value.shape, value.data), WGT_OK);
    }
}

static bool are_the_same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static bool output_is(wgt_plan *plan, size_t output, wgt_var value) {
    const size_t count = wgt_size(value);
    const wgt_type type = wgt_type_of(value);
    void *got = calloc(count + 1, sizeof(double)), *want = calloc(count + 1, sizeof(double));
    const bool is_read =
        !wgt_plan_read(plan, output, type, got, count) && !wgt_read(value, type, want, count);
    size_t i = memcmp(got, want, count * wgi_width(type)) == 0 ? count : 0;
    while (i < count && are_the_same(wgi_load(got, type, i), wgi_load(want, type, i)))
        i++;
    if (i < count)
        print_error("output %zu, element %zu: got %.17g, want %.17g\n", output, i,
                    wgi_load(got, type, i), wgi_load(want, type, i));
    free(got), free(want);
    return is_read && i == count;
}

void check_replays(wgt_plan *plan, const wgt_var *want, const char *file, int line) {
    wgt_plan_run(plan);
    _assert_string_equal(wgt_plan_error(plan), "", file, line);
    for (size_t i = 0; i < plan->program.output_count; i++)
        if (!output_is(plan, i, want[i])) {
            wgt_plan_print(plan, stderr);
            _fail(file, line);
        }
}
