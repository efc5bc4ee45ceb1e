/* Stores that each release saved in the middle of a training go on as they did there. */
#include "tests/models/file_support.h"
#include "tests/models/old_stores.h"

static const char *release;

static void load(bench *b, wgt_store *store, const char *name, int part) {
    char path[4096];
    snprintf(path, sizeof path, "%s/saved-by-%s/%s-%d.safetensors", OLD_FOLDER, release, name,
             part);
    wgt_file_load(b->file, store, path);
    assert_string_equal(wgt_file_error(b->file), "");
}

static void set_up(bench *b, const wgt_optimizer *optimizer) {
    wgt_var parameters[4];
    old_loss(b->tape, b->store, 0);
    const size_t count = wgt_used_parameters(b->tape, b->store, parameters, COUNT(parameters));
    assert_int_equal(wgt_optimizer_setup(optimizer, b->store, parameters, count), WGT_OK);
    wgt_tape_reset(b->tape);
}

static void save_and_load(bench *b) {
    char bytes[4096];
    size_t size = sizeof bytes;
    assert_int_equal(wgt_file_encode(b->file, b->store, WGT_SAFETENSORS, bytes, &size), WGT_OK);
    empty_store(b);
    assert_int_equal(wgt_file_decode(b->file, b->store, bytes, size), WGT_OK);
}

static void assert_goes_on(bench *b, const struct old_training *old) {
    const char *const names[] = {"fc.weight", "fc.bias", "bn.weight", "bn.running_var"};
    wgt_store *then = wgt_store_new(NULL);
    load(b, then, old->name, 2);
    train_as_of_old(b->tape, b->store, &old->optimizer, OLD_STEPS);
    for (size_t i = 0; i < COUNT(names); i++)
        assert_alike(stored(b, names[i]), wgt_param(b->tape, then, names[i]), 1e-12);
    wgt_store_free(then);
    empty_store(b);
}

#define EACH_OLD_TRAINING                                                                          \
    for (const struct old_training *old = old_trainings;                                           \
         old < old_trainings + COUNT(old_trainings); old++)

static void in_an_empty_store(void **state) {
    bench *b = *state;
    EACH_OLD_TRAINING {
        load(b, b->store, old->name, 1);
        assert_goes_on(b, old);
    }
}

static void over_a_store_that_was_set_up(void **state) {
    bench *b = *state;
    EACH_OLD_TRAINING {
        set_up(b, &old->optimizer);
        load(b, b->store, old->name, 1);
        assert_goes_on(b, old);
    }
}

static void saved_again_before_and_after_the_migration(void **state) {
    bench *b = *state;
    EACH_OLD_TRAINING {
        load(b, b->store, old->name, 1);
        save_and_load(b);
        set_up(b, &old->optimizer);
        save_and_load(b);
        assert_goes_on(b, old);
    }
}

static void but_not_under_another_method(void **state) {
    bench *b = *state;
    load(b, b->store, "adam", 1);
    train_as_of_old(b->tape, b->store, &old_trainings[0].optimizer, OLD_STEPS);
    assert_fails(b->tape, WGT_ERROR_ARGUMENT, "another method");
    wgt_tape_reset(b->tape);
    assert_goes_on(b, &old_trainings[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(in_an_empty_store),
        FILE_TEST(over_a_store_that_was_set_up),
        FILE_TEST(saved_again_before_and_after_the_migration),
        FILE_TEST(but_not_under_another_method),
    };
    const char *const releases[] = {"0.1.0", "0.2.0"};
    int failures = 0;
    for (size_t i = 0; i < COUNT(releases); i++) {
        release = releases[i];
        failures += cmocka_run_group_tests_name(release, tests, NULL, NULL);
    }
    return failures;
}
