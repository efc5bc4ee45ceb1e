#include "tools/command/model/whitening.h"

#include "tools/command/model/preprocessing.h"
#include "tools/command/support/errors.h"
#include "tools/command/support/text.h"

enum {
    COMPONENTS = 256,
    SPARE_COMPONENTS = 32, /* carried along, since subspace iteration finds its last ones badly */
    ITERATIONS = 3,
    SAMPLE_NUMBERS = 1 << 25, /* in the samples that a fit reads */
    PATCH_NUMBERS = 1 << 22,
};

/* Added to each variance, so that directions which hold only noise are not blown up. */
static const double sample_floor = 0.1, patch_floor = 5e-4;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* About `numbers` numbers' worth of the samples, preprocessed, on an empty tape. */
static wgt_var drawn_rows(wgt_store *store, wgt_tape *tape, split train, int64_t numbers) {
    images drawn = {0};
    wgt_tape_reset(tape);
    const wgt_var rows =
        draw_samples(&drawn, train, 1 + numbers / train.features)
            ? wgt_tensor(tape, drawn.type, WGT_SHAPE((int64_t)drawn.count, train.features),
                         drawn.pixels.data, WGT_DATA)
            : wgt_fail(tape, WGT_ERROR_MEMORY, "no memory to fit the whitening");
    images_free(&drawn);
    return preprocess(store, rows, WGT_FLOAT32);
}

/* x^T y / n, for the n rows of each. */
static wgt_var covariance(wgt_var x, wgt_var y) {
    return wgt_scale(wgt_matmul(wgt_transpose(x), y), 1 / (double)wgt_shape_of(x).size[0]);
}

/* The eigenvectors of the covariance of x as rows, the largest first, each divided by the root of
 * its variance plus `floor`. */
static wgt_var whitening_rows(wgt_var x, double floor) {
    wgt_var vectors, variances = wgt_relu(wgt_eigh(covariance(x, x), &vectors));
    const wgt_var scaled =
        wgt_div(vectors, wgt_sqrt(wgt_add(variances, wgt_constant(x.tape, floor))));
    return wgt_slice(wgt_transpose(scaled), 0, -1, INT64_MIN, -1);
}

/* Orthonormal columns that span the `count` leading components of x, by subspace iteration. The
 * floor keeps the columns independent where x has a lower rank. */
static wgt_var leading_subspace(wgt_var x, int64_t count) {
    const wgt_var seed = wgt_full(x.tape, WGT_INDEX, WGT_SCALAR_SHAPE, 0);
    wgt_var r, q = wgt_normal(seed, 0, WGT_FLOAT32, WGT_SHAPE(wgt_shape_of(x).size[1], count));
    for (int i = 0; i < ITERATIONS; i++)
        q = wgt_qr(wgt_add(covariance(x, wgt_matmul(x, q)), wgt_scale(q, sample_floor)), &r);
    return q;
}

static bool keep(wgt_store *store, wgt_var whitening) {
    const bool ok = tape_ok(whitening.tape) &&
                    store_ok(store, wgt_store_add(store, INPUT_WHITENING, whitening, WGT_DATA));
    wgt_tape_reset(whitening.tape);
    return ok;
}

bool fit_whitening(wgt_store *store, wgt_tape *tape, split train) {
    const wgt_var x = drawn_rows(store, tape, train, SAMPLE_NUMBERS);
    const wgt_var q = leading_subspace(x, smaller(COMPONENTS + SPARE_COMPONENTS, train.features));
    const wgt_var rows = whitening_rows(wgt_matmul(x, q), sample_floor);
    return keep(store, wgt_matmul(wgt_slice(rows, 0, 0, COMPONENTS, 1), wgt_transpose(q)));
}

bool fit_patch_whitening(wgt_store *store, wgt_tape *tape, split train, wgt_shape image) {
    if (image.rank != IMAGE_RANK || image.size[HEIGHT] < 2 || image.size[WIDTH] < 2)
        return fail("convnet-whitened needs images of 2x2 pixels or more, and these samples are "
                    "%s; use --model mlp-whitened",
                    text_of_shape(image).text);
    const int64_t channels = image.size[CHANNELS], size = 4 * channels;
    const wgt_shape filters = WGT_SHAPE(-1, channels, 2, 2);
    const wgt_var x = as_images(drawn_rows(store, tape, train, PATCH_NUMBERS), image);
    const wgt_var patches =
        wgt_conv2d(x, wgt_reshape(wgt_eye(tape, WGT_FLOAT32, size), filters), NULL);
    const wgt_var rows = whitening_rows(wgt_reshape(patches, WGT_SHAPE(-1, size)), patch_floor);
    return keep(store, wgt_reshape(wgt_concat((wgt_var[]){rows, wgt_neg(rows)}, 2, 0), filters));
}

wgt_var whiten(wgt_store *store, wgt_var rows) {
    wgt_scope_open(rows.tape, "whitening");
    rows = wgt_matmul(rows, wgt_transpose(wgt_param(rows.tape, store, INPUT_WHITENING)));
    wgt_scope_close(rows.tape);
    return rows;
}

/* Each filter comes with its negative, so the relu loses nothing. */
wgt_var whiten_patches(wgt_store *store, wgt_var x) {
    wgt_scope_open(x.tape, "whitening");
    x = wgt_relu(wgt_conv2d(x, wgt_param(x.tape, store, INPUT_WHITENING), NULL));
    wgt_scope_close(x.tape);
    return x;
}
