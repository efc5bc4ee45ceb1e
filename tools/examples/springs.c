/* Tunes each of a membrane's 2,112 springs, so that it ends in the shape of another membrane, which
 * has a stiff patch. The gradient passes back through each step's solve by one more solve. None of
 * the iterations is on the tape. */
#include <math.h>
#include <wengert_models.h>

#include "springs_model.h"

/* The stiffnesses are 100 exp(weights), so they stay positive. */
static wgt_var heights_for(wgt_var weights) {
    double bump[SIDE][SIDE];
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            bump[i][j] = exp(-((i - 12) * (i - 12) + (j - 18) * (j - 18)) / 30.0);
    wgt_var start =
        wgt_tensor(weights.tape, WGT_FLOAT64, WGT_SHAPE(SIDE, SIDE), bump, WGT_CONSTANT);
    return final_heights(wgt_scale(wgt_exp(weights), 100), start);
}

int main(void) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    double patch[SPRINGS] = {0};
    for (int i = 10 * SIDE; i < 16 * SIDE; i++)
        patch[i] = i % SIDE < 16;
    wgt_var goal =
        heights_for(wgt_tensor(tape, WGT_FLOAT64, WGT_SHAPE(SPRINGS), patch, WGT_CONSTANT));

    wgt_store_add(store, "weights", wgt_full(tape, WGT_FLOAT64, WGT_SHAPE(SPRINGS), 0),
                  WGT_VARIABLE);
    wgt_var loss = wgt_squared_error(heights_for(wgt_param(tape, store, "weights")), goal);
    const wgt_optimizer adam = {.size = sizeof adam, .method = WGT_ADAM, .epsilon = 1e-9};
    wgt_optimizer_minimize(&adam, store, loss, wgt_constant(tape, 0.02));

    wgt_plan *plan = wgt_compile(tape, NULL, 0, &loss, 1, NULL);
    int step = 0;
    for (; step <= 40 && wgt_plan_run(plan) == WGT_OK; step++)
        if (step % 10 == 0)
            printf("step %d: %.3e\n", step, wgt_plan_item(plan, 0));
    fputs(plan ? wgt_plan_error(plan) : wgt_tape_error(tape), stderr);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
    return step <= 40;
}
