/* In exported code, the user's names stay text, and several exports go together. */
#include "tests/core/plan/export/loader.h"

static void names_stay_text(void **state) {
    static const char *const names[] = {"a.b",  "größe 猫7",     "größe 犬7",  "*/ int x; /*",
                                        "?\?/", "\"q\" \\",      "two\nlines", "int",
                                        "unit", "%s $name @0 {", "run",        "param int"};
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    wgt_var x[COUNT(names)], y[COUNT(names)];
    for (size_t i = 0; i < COUNT(names); i++) {
        wgt_store_add(store, names[i], wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2), i), WGT_DATA);
        x[i] = wgt_named(random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(2), i, 0, 1), names[i]);
        y[i] = wgt_named(wgt_add(x[i], wgt_param(tape, store, names[i])), names[i / 2]);
    }
    wgt_plan *plan = compiled(x, COUNT(x), y, COUNT(y));
    add_export(*state, plan, "odd",
               &(wgt_export_options){sizeof(wgt_export_options), .labels = names,
                                     .label_count = COUNT(names)});
    load_exports(*state, "-O0");
    assert_int_equal(compare_export(*state, "odd", plan, x), WGT_OK);
    const char *const *labels = (const char *const *)exported_symbol(*state, "odd_labels");
    for (size_t i = 0; i < COUNT(names); i++)
        assert_string_equal(labels[i], names[i]);
    wgt_plan_free(plan);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

/* Only the owner has both names, which differ past where they are cut. */
static void exports_agree_on_the_names_of_what_they_share(void **state) {
    const char *const names[] = {"model.encoder.layers.10.self_attention.projection.weight",
                                 "model.encoder.layers.10.self_attention.projection.bias"};
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *store = wgt_store_new(NULL);
    wgt_var y[2];
    for (size_t i = 0; i < 2; i++) {
        wgt_store_add(store, names[i], wgt_full(tape, WGT_FLOAT32, WGT_SHAPE(2), i + 3), WGT_DATA);
        y[i] = wgt_exp(wgt_param(tape, store, names[i]));
    }
    wgt_plan *both = compiled(NULL, 0, y, 2), *one = compiled(NULL, 0, y + 1, 1);
    add_export(*state, both, "both", NULL);
    add_export(*state, one, "one",
               &(wgt_export_options){sizeof(wgt_export_options), .parameters_of = "both"});
    load_exports(*state, "-O0");
    assert_int_equal(compare_export(*state, "one", one, NULL), WGT_OK);
    /* Programs are written against such names, so even the hash is kept. */
    const char *symbol = "both_param_model_encoder_layers_10_self_attention_projectio_fb25d304";
    assert_close(*(const float *)exported_symbol(*state, symbol), 4, 0);
    wgt_plan_free(both), wgt_plan_free(one);
    wgt_tape_free(tape);
    wgt_store_free(store);
}

static void names_that_differ_only_in_case_go_together(void **state) {
    const char *const names[] = {"net", "Net", "NET"};
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_plan *plans[COUNT(names)];
    wgt_var x[COUNT(names)];
    for (size_t i = 0; i < COUNT(names); i++) {
        x[i] = random_tensor(tape, WGT_FLOAT32, WGT_SHAPE(2 + 40 * i), i, -1, 1);
        const wgt_var y = wgt_exp(x[i]);
        add_export(*state, plans[i] = compiled(x + i, 1, &y, 1), names[i], NULL);
    }
    load_exports(*state, "-O0");
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_int_equal(compare_export(*state, names[i], plans[i], x + i), WGT_OK);
        wgt_plan_free(plans[i]);
    }
    wgt_tape_free(tape);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOADER_TEST(names_stay_text),
        LOADER_TEST(exports_agree_on_the_names_of_what_they_share),
        LOADER_TEST(names_that_differ_only_in_case_go_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
