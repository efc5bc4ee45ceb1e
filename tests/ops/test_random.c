/* Random numbers and dropout. The seeds are fixed; the margins are five standard errors. */
#include "tests/support/support.h"

enum { DRAWS = 100000 };

static const wgt_type float_types[] = {WGT_FLOAT32, WGT_FLOAT64};

static void assert_mean(wgt_var x, double mean, double deviation) {
    double got = mean_of(wgt_cast(x, WGT_FLOAT64));
    if (!(fabs(got - mean) <= 5 * deviation / sqrt(wgt_size(x))))
        fail_msg("the mean is %g, not %g %s", got, mean, wgt_tape_error(x.tape));
}

static void assert_share(wgt_var flags, double share) {
    assert_mean(flags, share, sqrt(share * (1 - share)));
}

static void every_bit_depends_on_every_argument(void **state) {
    (void)state;
    for (int flipped = 0; flipped < 3 * 64; flipped++) {
        int changes[64] = {0};
        for (uint64_t trial = 0; trial < 400; trial++) {
            uint64_t a[3] = {trial % 7, trial % 11, trial % 13};
            uint64_t before = wgt_random_bits(a[0], a[1], a[2]);
            a[flipped / 64] ^= 1ull << flipped % 64;
            uint64_t change = before ^ wgt_random_bits(a[0], a[1], a[2]);
            for (int bit = 0; bit < 64; bit++)
                changes[bit] += change >> bit & 1;
        }
        for (int bit = 0; bit < 64; bit++)
            assert_in_range(changes[bit], 130, 270);
    }
}

static int compare_bits(const void *a, const void *b) { return memcmp(a, b, sizeof(uint64_t)); }

static void neighbouring_seeds_and_streams_do_not_overlap(void **state) {
    (void)state;
    static uint64_t bits[32 * 32 * 32];
    for (uint64_t i = 0; i < COUNT(bits); i++)
        bits[i] = wgt_random_bits(i % 32, i / 32 % 32, i / 1024);
    qsort(bits, COUNT(bits), sizeof *bits, compare_bits);
    for (size_t i = 1; i < COUNT(bits); i++)
        assert_int_not_equal(bits[i], bits[i - 1]);
}

static void uniform_numbers_fill_the_unit_interval(void **state) {
    for (size_t t = 0; t < 2; t++) {
        wgt_var u = wgt_uniform(seed_of(*state, 1), 0, float_types[t], WGT_SHAPE(DRAWS));
        assert_int_equal(wgt_type_of(u), float_types[t]);
        assert_false(wgt_takes_gradient(u));
        for (int tenths = 0; tenths <= 10; tenths++)
            assert_share(wgt_less(u, wgt_constant(*state, tenths / 10.0)), tenths / 10.0);
    }
}

static void normal_numbers_follow_the_bell_curve(void **state) {
    for (size_t t = 0; t < 2; t++) {
        wgt_var z = wgt_normal(seed_of(*state, 2), 0, float_types[t], WGT_SHAPE(DRAWS + 1));
        assert_mean(z, 0, 1);
        assert_mean(wgt_square(z), 1, sqrt(2));
        for (int halves = -7; halves <= 7; halves++) {
            double at = halves / 2.0;
            assert_share(wgt_less(z, wgt_constant(*state, at)), erfc(-at / sqrt(2)) / 2);
        }
        wgt_var next = wgt_slice(z, 0, 1, INT64_MAX, 1), previous = wgt_slice(z, 0, 0, -1, 1);
        assert_mean(wgt_mul(next, previous), 0, 1);
        assert_mean(wgt_mul(wgt_square(next), wgt_square(previous)), 1, sqrt(12));
    }
}

static wgt_var normals(wgt_var seed, uint64_t stream) {
    return wgt_normal(seed, stream, WGT_FLOAT64, WGT_SHAPE(DRAWS / 10));
}

#define SEED(...) TENSOR(*state, WGT_INDEX, WGT_SHAPE(WGT_COUNT_(__VA_ARGS__)), __VA_ARGS__)

static void other_seeds_and_streams_are_independent(void **state) {
    const wgt_var all[] = {normals(SEED(1, 2), 0), normals(SEED(1, 2), 1), normals(SEED(2, 1), 0),
                           normals(SEED(1, 3), 0), normals(SEED(1), 2),    normals(SEED(1), 0),
                           normals(SEED(1, 0), 0), normals(SEED(0), 0),    normals(SEED(0, 0), 0)};
    for (size_t i = 0; i < COUNT(all); i++)
        for (size_t j = 0; j < i; j++)
            assert_mean(wgt_mul(all[i], all[j]), 0, 1);
}

static void a_number_depends_only_on_seed_stream_and_index(void **state) {
    wgt_var all = normals(SEED(1, 2), 5), reversed = wgt_slice(SEED(2, 1), 0, 1, INT64_MIN, -1);
    assert_alike(normals(reversed, 5), all, 0);
    assert_alike(wgt_normal(SEED(1, 2), 5, WGT_FLOAT64, WGT_SHAPE(3, 3)),
                 wgt_reshape(wgt_slice(all, 0, 0, 9, 1), WGT_SHAPE(3, 3)), 0);
    assert_alike(wgt_normal(SEED(1, 2), 5, WGT_FLOAT64, WGT_SCALAR_SHAPE), wgt_at(all, 0), 0);
}

static void dropout_drops_its_share_and_scales_the_rest(void **state) {
    for (size_t t = 0; t < 2; t++) {
        wgt_var x = random_tensor(*state, float_types[t], WGT_SHAPE(DRAWS), 1, 1, 2);
        wgt_var y = wgt_dropout(x, 0.75, seed_of(*state, 3), 0), four = wgt_constant(*state, 4);
        wgt_var kept = wgt_not_equal(y, wgt_constant(*state, 0));
        assert_share(kept, 0.25);
        assert_alike(y, wgt_mul(wgt_mul(x, four), kept), 0);
        wgt_backward(wgt_sum(y, WGT_ALL_AXES));
        assert_alike(wgt_grad(x), wgt_mul(kept, four), 0);
        assert_share(wgt_mul(kept, wgt_equal(y, wgt_dropout(x, 0.75, seed_of(*state, 3), 1))),
                     0.0625);
    }
}

static void dropout_at_rates_zero_and_one(void **state) {
    wgt_var x = TENSOR(*state, WGT_FLOAT32, WGT_SHAPE(3), 1, INFINITY, NAN);
    assert_values(wgt_dropout(x, 0, seed_of(*state, 1), 0), 0, 1, INFINITY, NAN);
    wgt_var none = wgt_dropout(x, 1, seed_of(*state, 1), 0);
    assert_values(none, 0, 0, 0, 0);
    wgt_backward(wgt_sum(wgt_sqrt(none), WGT_ALL_AXES));
    assert_values(wgt_grad(x), 0, 0, 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_bit_depends_on_every_argument),
        cmocka_unit_test(neighbouring_seeds_and_streams_do_not_overlap),
        TAPE_TEST(uniform_numbers_fill_the_unit_interval),
        TAPE_TEST(normal_numbers_follow_the_bell_curve),
        TAPE_TEST(other_seeds_and_streams_are_independent),
        TAPE_TEST(a_number_depends_only_on_seed_stream_and_index),
        TAPE_TEST(dropout_drops_its_share_and_scales_the_rest),
        TAPE_TEST(dropout_at_rates_zero_and_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
