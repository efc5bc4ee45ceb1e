/* Writes tiny.c and tiny.h: a training step of the net 8-32-32-4 with Adam, on 16 of 8000 rows.
 * The rows and their labels are constants, and so go to the device's flash. */
#include <wengert_models.h>

enum { ROWS = 8000, BATCH = 16 };

static wgt_var is_positive(wgt_var x) { return wgt_greater(x, wgt_constant(x.tape, 0)); }

/* Four classes, by the signs of x0 x1 and of x2, which no linear model could tell apart. */
static wgt_var labels_of(wgt_var rows) {
    const wgt_var product = wgt_mul(wgt_select(rows, 1, 0), wgt_select(rows, 1, 1));
    const wgt_var high = wgt_scale(is_positive(wgt_select(rows, 1, 2)), 2);
    return wgt_cast(wgt_add(high, is_positive(product)), WGT_INDEX);
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_nn nn = {sizeof nn, wgt_store_new(NULL), .training = 1};
    const wgt_optimizer adam = {sizeof adam, .method = WGT_ADAM};
    const wgt_var seed = wgt_full(tape, WGT_INDEX, WGT_SCALAR_SHAPE, 1);
    const wgt_var rows = wgt_normal(seed, 0, WGT_FLOAT32, WGT_SHAPE(ROWS, 8));
    const wgt_var batch =
        wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(BATCH), (int64_t[BATCH]){0}, WGT_DATA);

    wgt_var x = wgt_gather(rows, 0, wgt_named(batch, "batch"));
    x = wgt_relu(wgt_nn_linear(&nn, "fc1", x, 32, NULL));
    x = wgt_relu(wgt_nn_linear(&nn, "fc2", x, 32, NULL));
    x = wgt_nn_linear(&nn, "fc3", x, 4, NULL);
    const wgt_var loss = wgt_cross_entropy(x, wgt_gather(labels_of(rows), 0, batch), NULL);
    wgt_optimizer_minimize(&adam, nn.store, wgt_named(loss, "loss"), wgt_constant(tape, 1e-3));

    wgt_plan *plan = wgt_compile(tape, &batch, 1, &loss, 1, NULL);
    FILE *source = fopen("tiny.c", "w"), *header = fopen("tiny.h", "w");
    const wgt_status status = wgt_plan_export(plan, "tiny", source, header, NULL);
    if (status != WGT_OK)
        (void)fprintf(stderr, "%s\n", plan ? wgt_plan_error(plan) : wgt_tape_error(tape));
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(nn.store);
    return status != WGT_OK;
}
