/* The factorizations at sizes that take several blocks, on hard matrices, and on bad ones. */
#include "core/backends/cpu/gemm.h"
#include "core/tape/tape.h"
#include "tests/support/support.h"

static const int64_t sizes[] = {5, 49, 64, 131};

static wgt_var matrix(wgt_tape *tape, int64_t rows, int64_t cols, uint64_t seed) {
    return random_tensor(tape, WGT_FLOAT64, WGT_SHAPE(rows, cols), seed, -1, 1);
}

static wgt_var gram(wgt_var a) { return wgt_matmul(wgt_transpose(a), a); }
static wgt_var eye_like(wgt_var a) {
    return wgt_eye(a.tape, wgt_type_of(a), wgt_shape_of(a).size[1]);
}

static void factors_multiply_back(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(kernel_sets) * COUNT(sizes); i++) {
        wgt_tape *tape = tape_on(kernel_sets[i / COUNT(sizes)], 2);
        const int64_t n = sizes[i % COUNT(sizes)];
        if (!tape)
            continue;
        name_case("%s, n = %d", wgt_tape_kernels(tape), (int)n);
        wgt_var a = matrix(tape, n, n, i), b = matrix(tape, n, i % 2 ? 1 : 70, 99), r, v;
        wgt_var definite = wgt_add(gram(a), eye_like(a)), factor = wgt_cholesky(definite);
        assert_alike(gram(wgt_transpose(factor)), definite, 1e-13);
        assert_alike(wgt_matmul(factor, wgt_solve_triangular(factor, b, WGT_LOWER)), b, 1e-13);
        wgt_var upper = wgt_transpose(factor);
        assert_alike(wgt_matmul(upper, wgt_solve_triangular(upper, b, WGT_UPPER)), b, 1e-13);
        assert_alike(wgt_matmul(a, wgt_solve(a, b)), b, 1e-10);
        assert_alike(wgt_matmul(a, wgt_inverse(a)), eye_like(a), 1e-11);
        wgt_var tall = wgt_concat((wgt_var[]){a, definite}, 2, 0), q = wgt_qr(tall, &r);
        assert_alike(gram(q), eye_like(q), 1e-14);
        assert_alike(wgt_matmul(q, r), tall, 1e-12);
        assert_true(wgt_item(wgt_min_over(wgt_diagonal(r, 0), WGT_ALL_AXES)) > 0);
        wgt_var w = wgt_eigh(definite, &v);
        assert_alike(gram(v), eye_like(v), 1e-13);
        assert_alike(wgt_matmul(definite, v), wgt_mul(v, w), 1e-12);
        assert_same_bits(wgt_sort(w, 0, WGT_ASCENDING), w);
        assert_alike(wgt_logdet(definite, NULL), wgt_sum(wgt_log(w), WGT_ALL_AXES), 1e-13);
        wgt_tape_free(tape);
    }
    cases_passed();
}

static wgt_var each_factorization(wgt_var a, int which) {
    wgt_var definite = wgt_add(gram(a), eye_like(a)), other;
    return which == 0   ? wgt_cholesky(definite)
           : which == 1 ? wgt_solve(wgt_add(a, definite), wgt_sin(a))
           : which == 2 ? wgt_logdet(wgt_add(a, definite), &other)
           : which == 3 ? wgt_qr(wgt_add(a, definite), NULL)
                        : (wgt_eigh(definite, &other), other);
}

/* A function of t, along one random direction. */
static wgt_var along_a_line(void *user, wgt_tape *tape, const wgt_var *t) {
    wgt_var a = wgt_add(wgt_stop_gradient(matrix(tape, 101, 101, 1)),
                        wgt_mul(wgt_scale(*t, 1e-3), wgt_stop_gradient(matrix(tape, 101, 101, 2))));
    return each_factorization(a, *(int *)user);
}

static void blocked_gradients_match_finite_differences(void **state) {
    wgt_var t = wgt_scalar(*state, 0);
    for (int which = 0; which < 5; which++) {
        wgt_check_gradients(along_a_line, &which, &t, 1, 1e-6);
        assert_ok(*state);
    }
}

static void threads_do_not_change_a_bit(void **state) {
    (void)state;
    for (int which = 0; which < 5; which++) {
        wgt_tape *tapes[] = {tape_on(NULL, 1), tape_on(NULL, 3)};
        wgt_var gradients[2];
        for (int i = 0; i < 2; i++) {
            wgt_var a = matrix(tapes[i], 260, 260, 3);
            wgt_gradients(wgt_sum(each_factorization(a, which), WGT_ALL_AXES), &a, 1,
                          &gradients[i]);
        }
        assert_same_bits(gradients[1], gradients[0]);
        wgt_tape_free(tapes[0]), wgt_tape_free(tapes[1]);
    }
}

/* Otherwise a product would fall to plain loops, and its bits could depend on the threads. */
static void the_scratch_suffices_for_every_product(void **state) {
    (void)state;
    for (size_t set = 0; set < COUNT(kernel_sets); set++) {
        wgt_tape *tape = tape_on(kernel_sets[set], 3);
        for (uint64_t i = 0; tape && i < 20000; i++) {
            size_t side[3], longest = 12;
            for (uint64_t k = 0; k < 3; k++) {
                side[k] = 1 + wgt_random_bits(1, k, i) % (2 << wgt_random_bits(2, k, i) % 13);
                longest = wgi_max(longest, side[k]);
            }
            const wgi_matrix layouts[] = {{NULL, (ptrdiff_t)longest, 1},
                                          {NULL, 1, (ptrdiff_t)longest}};
            const wgi_product p = {
                side[0],    side[1],    side[2], layouts[i % 2], layouts[i / 2 % 2],
                layouts[0], .add = true};
            const wgi_gemm gemm =
                wgi_gemm_layout(tape->cpu, WGT_FLOAT64, &p, longest < 64 ? 1 : 3, false);
            assert_in_range(wgi_gemm_scratch(&gemm), 0, wgi_gemm_add_scratch(tape->cpu, longest));
        }
        wgt_tape_free(tape);
    }
}

static void a_singular_matrix_is_an_error_that_says_so(void **state) {
    wgt_tape *tape = *state;
    for (wgt_type type = WGT_FLOAT64; type <= WGT_FLOAT32; type++) {
        wgt_var a =
            TENSOR(tape, type, WGT_SHAPE(3, 3), 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9);
        REFUSED(wgt_solve(a, wgt_select(a, 0, 0)), VALUE, "solve: matrix 0 is singular");
        REFUSED(wgt_inverse(wgt_stack((wgt_var[]){eye_like(a), a}, 2, 0)), VALUE,
                "inverse: matrix 1 is singular");
        REFUSED(wgt_logdet(wgt_scale(a, 0), NULL), VALUE, "logdet: matrix 0 is singular");
        wgt_var bad = wgt_log(wgt_triu(a, 0));
        REFUSED(wgt_inverse(bad), VALUE, "an infinity or a NaN");
        REFUSED(wgt_qr(bad, NULL), VALUE, "an infinity or a NaN");
        REFUSED(wgt_eigh(bad, NULL), VALUE, "an infinity or a NaN");
        REFUSED(wgt_eigh(a, NULL), VALUE, "not symmetric");
    }
    for (uint64_t seed = 0; seed < 20; seed++)
        REFUSED(
            wgt_inverse(wgt_matmul(matrix(tape, 30, 29, seed), matrix(tape, 29, 30, seed + 50))),
            VALUE, "singular");
}

/* With whole numbers the products are exact, and so exactly singular. The pivot that should be 0
 * then holds the rounding errors of all the earlier ones. */
static void rounding_does_not_hide_a_singular_matrix(void **state) {
    wgt_tape *tape = *state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        const int64_t n = seed % 4 ? 3 + (int64_t)(seed % 7) : 40;
        const wgt_type type = seed % 3 ? WGT_FLOAT64 : WGT_FLOAT32;
        wgt_tape_reset(tape);
        wgt_var b = wgt_round(random_tensor(tape, type, WGT_SHAPE(n - 1, n), seed, -9, 9)), slope;
        wgt_var c = wgt_round(random_tensor(tape, type, WGT_SHAPE(n, n - 1), seed + 999, -9, 9));
        const wgt_var a = wgt_matmul(c, b), loss = wgt_sum(wgt_qr(a, NULL), WGT_ALL_AXES);
        assert_ok(tape);
        REFUSED(wgt_inverse(a), VALUE, "is singular");
        REFUSED(wgt_cholesky(gram(b)), VALUE, "not positive definite");
        FAILS(wgt_gradients(loss, &a, 1, &slope), VALUE, "qr: matrix 0 has no gradient");
    }
}

/* The covariance of a smooth process is singular but for the jitter on its diagonal. */
static void a_small_jitter_is_enough(void **state) {
    for (wgt_type type = WGT_FLOAT64; type <= WGT_FLOAT32; type++) {
        const wgt_var t = wgt_reshape(wgt_arange(*state, type, 100), WGT_SHAPE(100, 1));
        wgt_var a = wgt_exp(wgt_scale(wgt_square(wgt_sub(t, wgt_transpose(t))), -1e-3)), slope;
        a = wgt_add(a, wgt_scale(eye_like(a), type == WGT_FLOAT32 ? 1e-5 : 1e-12));
        assert_alike(gram(wgt_transpose(wgt_cholesky(a))), a, 1e-5);
        assert_true(isfinite(wgt_item(wgt_logdet(a, NULL))));
        assert_int_equal(wgt_gradients(wgt_at(wgt_qr(a, NULL), 0), &a, 1, &slope), WGT_OK);
    }
}

static void scale_alone_does_not_make_a_matrix_singular(void **state) {
    wgt_var a = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(2, 2), 0, 1e-150, 2e150, 1), sign;
    assert_values(wgt_inverse(a), 1e-15, -0.5, 0.5e-150, 1e150, 0);
    assert_close(wgt_item(wgt_logdet(a, &sign)), log(2), 1e-12);
    assert_values(sign, 0, -1);
    assert_values(wgt_logdet(a, NULL), 0, NAN);
    a = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(2, 2), 2e300, 1e300, 1e300, 2e300);
    assert_values(wgt_eigh(a, NULL), 1e-15, 1e300, 3e300);
    assert_values(wgt_select(wgt_qr(a, NULL), 1, 0), 1e-15, 2 / sqrt(5), 1 / sqrt(5));
    const wgt_var scales = wgt_exp(wgt_scale(matrix(*state, 20, 1, 1), 100));
    const wgt_var definite = gram(matrix(*state, 30, 20, 2));
    a = wgt_mul(wgt_mul(definite, scales), wgt_transpose(scales));
    assert_alike(wgt_div(wgt_cholesky(a), scales), wgt_cholesky(definite), 1e-13);
    assert_alike(wgt_mul(wgt_mul(wgt_inverse(a), scales), wgt_transpose(scales)),
                 wgt_inverse(definite), 1e-9);
}

/* I + u u^T has the eigenvalues 1, 1 and 1 + |u|^2, and the last belongs to u. */
static void repeated_eigenvalues_spoil_only_their_own_vectors(void **state) {
    wgt_var u = TENSOR(*state, WGT_FLOAT64, WGT_SHAPE(1, 3), 1, 2, 2), v;
    wgt_var w = wgt_eigh(wgt_add(gram(u), eye_like(u)), &v);
    wgt_backward(wgt_sum(wgt_square(w), WGT_ALL_AXES));
    assert_values(wgt_grad(u), 1e-14, 40, 80, 80);
    wgt_backward(wgt_at(v, 2));
    assert_values(wgt_grad(u), 1e-13, 8. / 27, -2. / 27, -2. / 27);
    wgt_backward(wgt_at(v, 0));
    assert_false(isfinite(wgt_item(wgt_sum(wgt_grad(u), WGT_ALL_AXES))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TAPE_TEST(factors_multiply_back),
        TAPE_TEST(blocked_gradients_match_finite_differences),
        TAPE_TEST(threads_do_not_change_a_bit),
        TAPE_TEST(the_scratch_suffices_for_every_product),
        TAPE_TEST(a_singular_matrix_is_an_error_that_says_so),
        TAPE_TEST(rounding_does_not_hide_a_singular_matrix),
        TAPE_TEST(a_small_jitter_is_enough),
        TAPE_TEST(scale_alone_does_not_make_a_matrix_singular),
        TAPE_TEST(repeated_eigenvalues_spoil_only_their_own_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
