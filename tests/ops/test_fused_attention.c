/* Attention with many keys, against its formula in public ops and against the portable kernel. */
#include "core/backends/cpu/kernels/attend.h"
#include "core/backends/cpu/kernels/cpu_only.h"
#include "tests/support/edges.h"
#include "tests/support/fast_paths.h"

enum { Q, KEYS, V, BIAS, LEAVES };
enum {
    CAUSAL = 1,
    BIASED = 2,
    MASKED = 4,     /* by bytes, which hide all keys from the first query */
    PADDED = 8,     /* by indices, the same for each query; a bias is then the same too */
    SHARED = 16,    /* one k and v for the whole batch */
    ONE_Q = 32,     /* one q and k for the whole batch */
    TURNED = 64,    /* the operands are transposed */
    SPACED = 128,   /* or have gaps, and run backward */
    ALL_SAME = 256, /* q is also k and v */
    DATA = 512      /* k and v are data, and no variables */
};

typedef struct head {
    int64_t batch, queries, keys, width, outputs;
    unsigned flags;
    int64_t position;
} head;

static const head heads[] = {
    {2, 5, 64, 8, 8, 0, 0},
    {1, 1, 131, 17, 3, CAUSAL, 100},
    {2, 1, 65, 1, 1, BIASED, 0},
    {1, 197, 197, 5, 7, CAUSAL, 0},
    {1, 97, 70, 16, 4, CAUSAL | BIASED | MASKED, -20},
    {1, 100, 64, 3, 2, CAUSAL, -98},
    {2, 3, 70, 4, 5, CAUSAL, INT64_MAX},
    {2, 3, 70, 4, 5, CAUSAL, INT64_MIN},
    {3, 7, 67, 6, 19, PADDED | BIASED | SHARED, 0},
    {3, 7, 67, 6, 5, MASKED | ONE_Q, 0},
    {2, 20, 66, 9, 18, TURNED | BIASED, 0},
    {2, 20, 66, 9, 18, SPACED | CAUSAL, 50},
    {2, 65, 65, 4, 4, ALL_SAME | CAUSAL, 0},
    {2, 4, 64, 4, 4, DATA | BIASED, 0},
    {1, 2, 1700, 4, 6, PADDED, 0},
};

typedef struct operands {
    wgt_var leaves[LEAVES + 2], qkv[3]; /* the last leaves are the mask and the position */
    head of;
} operands;

static wgt_var leaf_for(wgt_tape *on, const head *of, size_t which, uint64_t seed) {
    const bool is_shared = (of->flags & SHARED && which != Q) || (of->flags & ONE_Q && which != V);
    const int64_t batch = is_shared ? 1 : of->batch, rows = which == Q ? of->queries : of->keys;
    const int64_t cols = (which == V ? of->outputs : of->width) * (of->flags & SPACED ? 2 : 1);
    const wgt_shape shape =
        of->flags & TURNED ? WGT_SHAPE(batch, cols, rows) : WGT_SHAPE(batch, rows, cols);
    const wgt_var x = noise(on, type, shape, seed + which);
    return of->flags & DATA && which != Q ? wgt_tensor(on, type, shape, wgi_value(x).data, WGT_DATA)
                                          : x;
}

static wgt_var mask_for(wgt_tape *on, const head *of, wgt_shape shape, uint64_t seed) {
    uint8_t *bytes = malloc(count_of(shape));
    for (size_t i = 0; i < count_of(shape); i++)
        bytes[i] = of->flags & MASKED && i < (size_t)of->keys ? 0 : (i * i + seed) % 7 % 3 * 100;
    const wgt_var mask = wgt_tensor(on, WGT_BYTE, shape, bytes, WGT_DATA);
    free(bytes);
    return of->flags & PADDED ? copy_to(on, WGT_INDEX, mask) : mask;
}

static operands operands_of(wgt_tape *on, const head *of, uint64_t seed) {
    const wgt_shape masks = of->flags & PADDED ? WGT_SHAPE(of->batch, 1, of->keys)
                                               : WGT_SHAPE(1, of->queries, of->keys);
    operands all = {.of = *of};
    for (size_t i = 0; i < 3; i++) {
        const wgt_var x = all.leaves[i] = leaf_for(on, of, i, seed);
        all.qkv[i] = of->flags & ALL_SAME ? all.leaves[Q]
                     : of->flags & TURNED ? wgt_transpose(x)
                     : of->flags & SPACED ? wgt_slice(x, 2, INT64_MAX, INT64_MIN, -2)
                                          : x;
    }
    all.leaves[BIAS] = noise(on, type, masks, seed + BIAS);
    all.leaves[LEAVES] = mask_for(on, of, masks, seed);
    all.leaves[LEAVES + 1] = wgt_tensor(on, WGT_INDEX, WGT_SCALAR_SHAPE, &of->position, WGT_DATA);
    return all;
}

static wgt_var fused(const operands *all) {
    const unsigned flags = all->of.flags;
    const wgt_attention_options options = {sizeof options,
                                           flags & (MASKED | PADDED) ? &all->leaves[LEAVES] : NULL,
                                           flags & BIASED ? &all->leaves[BIAS] : NULL,
                                           flags & CAUSAL ? &all->leaves[LEAVES + 1] : NULL,
                                           0.75,
                                           flags & CAUSAL};
    return wgt_attention(all->qkv[Q], all->qkv[KEYS], all->qkv[V], &options);
}

static wgt_var composite(const operands *all) {
    const head *of = &all->of;
    wgt_var scores = wgt_scale(wgt_matmul(all->qkv[Q], wgt_transpose(all->qkv[KEYS])), 0.75);
    if (of->flags & BIASED)
        scores = wgt_add(scores, all->leaves[BIAS]);
    if (of->flags & (MASKED | PADDED))
        scores = wgt_where(wgt_cast(all->leaves[LEAVES], type), scores, K(-INF));
    const wgt_var ahead =
        wgt_sub(wgt_arange(tape, type, of->keys),
                wgt_reshape(wgt_arange(tape, type, of->queries), WGT_SHAPE(of->queries, 1)));
    if (of->flags & CAUSAL)
        scores = wgt_where(wgt_less_equal(ahead, K((double)of->position)), scores, K(-INF));
    return wgt_matmul(wgt_softmax(scores, -1), all->qkv[V]);
}

/* out = y, and then for each order the gradients of a number that is made of the order before. */
static void differentiate(const operands *all, wgt_var y, size_t orders, wgt_var *out) {
    wgt_var number = wgt_sum(wgt_sin(y), ALL);
    *out++ = y;
    for (size_t order = 0; order < orders; order++, out += LEAVES) {
        wgt_gradients(number, all->leaves, LEAVES, out);
        for (size_t i = 0; i < LEAVES; i++) {
            const wgt_var term = wgt_mean(wgt_sin(out[i]), ALL);
            number = i ? wgt_add(number, term) : term;
        }
    }
    assert_ok(y.tape);
}

#define TOLERANCE BY_TYPE(1e-4, 1e-11)

static void assert_like_composite(const head *of, size_t orders) {
    wgt_var got[1 + 3 * LEAVES], want[1 + 3 * LEAVES];
    wgt_tape_reset(tape);
    const operands all = operands_of(tape, of, 0);
    differentiate(&all, fused(&all), orders, got);
    differentiate(&all, composite(&all), orders, want);
    for (size_t i = 0; i < 1 + orders * LEAVES; i++) {
        name_case("%td, result %zu", of - heads, i);
        assert_alike(got[i], want[i], TOLERANCE);
    }
}

EDGE(the_value_and_gradients_agree_with_both_plain_versions) {
    for (const head *of = heads; of < heads + COUNT(heads); of++) {
        wgt_var nodes[2];
        assert_like_composite(of, 1);
        const size_t count = of->flags & DATA ? 1 : 2; /* data gets the composite's gradients */
        assert_int_equal(nodes_of_kernel(tape, WGI_KERNEL_attend, nodes, 2), count);
        for (size_t i = 0; i < count; i++) {
            assert_alike(nodes[i], compute_with(nodes[i], wgi_attend_setup, wgi_attend_kernel),
                         TOLERANCE);
            assert_same_bits(
                nodes[i], compute_with(nodes[i], wgi_tuned_attend_setup, wgi_tuned_attend_kernel));
        }
    }
    cases_passed();
}

/* The two versions round different factors, so they are only near each other. */
EDGE(its_products_may_be_in_bfloat16) {
    tape->cpu->precision = WGT_PRECISION_BFLOAT16;
    for (const head *of = heads; of < heads + COUNT(heads); of++) {
        wgt_var out[1 + LEAVES], nodes[2];
        name_case("%td", of - heads);
        wgt_tape_reset(tape);
        const operands all = operands_of(tape, of, 0);
        differentiate(&all, fused(&all), 1, out);
        for (size_t i = nodes_of_kernel(tape, WGI_KERNEL_attend, nodes, 2); i--;)
            assert_alike(compute_with(nodes[i], wgi_tuned_attend_setup, wgi_tuned_attend_kernel),
                         compute_with(nodes[i], wgi_attend_setup, wgi_attend_kernel),
                         BY_TYPE(0.02, 1e-11));
    }
    cases_passed();
}

EDGE(higher_derivatives_agree) {
    for (const head *of = heads; of < heads + COUNT(heads); of++)
        if (of->batch * of->queries * of->keys < 3000 || of->flags & ALL_SAME)
            assert_like_composite(of, 3);
    cases_passed();
}

/* The upstream gradient of a sum has strides of 0. */
EDGE(an_eager_sweep_agrees) {
    for (const head *of = heads; of < heads + COUNT(heads); of++) {
        wgt_var want[LEAVES];
        name_case("%td", of - heads);
        wgt_tape_reset(tape);
        const operands all = operands_of(tape, of, 0);
        wgt_gradients(wgt_sum(composite(&all), ALL), all.leaves, LEAVES, want);
        wgt_backward(wgt_sum(fused(&all), ALL));
        for (size_t i = 0; i < (of->flags & DATA ? 1 : LEAVES); i++)
            assert_alike(wgt_grad(all.leaves[i]), want[i], TOLERANCE);
    }
    cases_passed();
}

EDGE(a_plan_takes_other_operands_masks_and_positions) {
    for (const head *of = heads; of < heads + COUNT(heads); of++) {
        wgt_var out[1 + LEAVES];
        name_case("%td", of - heads);
        wgt_tape_reset(tape);
        operands all = operands_of(tape, of, 0);
        differentiate(&all, fused(&all), 1, out);
        wgt_plan *plan = plan_without(0, all.leaves, COUNT(all.leaves), out, COUNT(out));
        assert_replays(plan, out);
        all.of.position = of->position / 2 + 3;
        all = operands_of(tape, &all.of, 9);
        differentiate(&all, fused(&all), 1, out);
        bind_leaves(plan, all.leaves);
        assert_replays(plan, out);
        wgt_plan_free(plan);
    }
    cases_passed();
}

static void assert_same_on(wgt_options options, const head *of) {
    wgt_var got[1 + LEAVES], want[1 + LEAVES];
    options.size = sizeof options, options.kernels = wgt_tape_kernels(tape);
    wgt_tape *other = wgt_tape_new(&options);
    const operands here = operands_of(tape, of, 0), there = operands_of(other, of, 0);
    tape->cpu->threads = 1;
    differentiate(&here, fused(&here), 1, want);
    differentiate(&there, fused(&there), 1, got);
    for (size_t i = 0; i < COUNT(got); i++)
        assert_same_bits(got[i], want[i]);
    wgt_tape_free(other);
    wgt_tape_reset(tape);
}

EDGE(deferring_and_checking_change_no_bit) {
    for (const head *of = heads; of < heads + COUNT(heads); of += 2) {
        name_case("%td", of - heads);
        assert_same_on((wgt_options){.deferred = true}, of);
        assert_same_on((wgt_options){.check_finite = true}, of);
    }
    cases_passed();
}

/* Threads take whole heads of the first, and share the products of the second. */
static void threads_change_no_bit(void **state) {
    static const head large[] = {{7, 100, 100, 16, 16, CAUSAL | MASKED, 0},
                                 {1, 100, 900, 48, 48, PADDED, 0}};
    tape = *state, type = WGT_FLOAT32;
    for (size_t i = 0; i < COUNT(large); i++)
        for (const int *threads = (const int[]){2, 3, 7, 0}; *threads; threads++)
            assert_same_on((wgt_options){.threads = *threads}, &large[i]);
}

static size_t peak_for(int64_t length) {
    counting_allocator counter;
    wgt_options options = counting_options(&counter);
    options.threads = 1;
    wgt_tape *on = wgt_tape_new(&options);
    const wgt_var x = noise(on, WGT_FLOAT32, WGT_SHAPE(length, 2), 1);
    const wgt_attention_options causal = {sizeof causal, .causal = true};
    wgt_var slope;
    wgt_gradients(wgt_sum(wgt_attention(x, x, x, &causal), ALL), &x, 1, &slope);
    wgt_plan_free(plan_without(0, &x, 1, &slope, 1));
    wgt_tape_free(on);
    return counter.peak_bytes;
}

static void memory_grows_with_the_keys_alone(void **state) {
    const size_t small = peak_for(1024), large = peak_for(2048);
    (void)state;
    assert_true(large < 5 * small / 2 && large < sizeof(float) * 2048 * 2048 / 2);
}

/* The scores of 64 queries, and their slopes, would take 2^32 or 2^64 bytes: 0 in a size_t. */
static void too_many_keys_are_out_of_memory(void **state) {
    wgt_tape *tape = *state;
    const wgt_var one = wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(1, 1), 1);
    const wgt_var q = wgt_broadcast(one, WGT_SHAPE(64, 1));
    const wgt_var k = wgt_broadcast(one, WGT_SHAPE((int64_t)(SIZE_MAX / 1024 + 1), 1));
    REFUSED(wgt_attention(q, k, k, NULL), MEMORY, "memory");
}

int main(void) {
    const struct CMUnitTest once[] = {
        TAPE_TEST(threads_change_no_bit),
        cmocka_unit_test(memory_grows_with_the_keys_alone),
        TAPE_TEST(too_many_keys_are_out_of_memory),
    };
    const struct CMUnitTest tests[] = {
        EDGE_TEST(the_value_and_gradients_agree_with_both_plain_versions),
        EDGE_TEST(its_products_may_be_in_bfloat16),
        EDGE_TEST(higher_derivatives_agree),
        EDGE_TEST(an_eager_sweep_agrees),
        EDGE_TEST(a_plan_takes_other_operands_masks_and_positions),
        EDGE_TEST(deferring_and_checking_change_no_bit),
    };
    return RUN_EVERYWHERE(tests) + cmocka_run_group_tests(once, NULL, NULL);
}
