/* Saved models: one that loads scores a sample, and its journal is read or refused. */
#include "tests/fuzz/fuzz.h"
#include "tools/command/model/defaults.h"
#include "tools/command/model/inputs.h"
#include "tools/command/model/model_file.h"
#include "tools/command/training/journal.h"

enum { STEPS_PER_EPOCH = 2 };

static bool check_scores(void *user, const scored_batch *batch) {
    (void)user;
    return are_finite(batch) || refuse_overflow();
}

static void use_model(model *m, const char *file) {
    int64_t features = features_of(m->sample);
    uint8_t *pixels = calloc(features, 1);
    split sample = {WGT_BYTE, 1, features, pixels, NULL};
    explained(check_scale(m, sample, file));
    explained(model_score(m, sample, check_scores, NULL));
    free(pixels);

    journal j = {0};
    explained(journal_read(&j, m->saved, file, STEPS_PER_EPOCH));
    journal_free(&j);
}

/* Hardly a change to a header would keep its length right. So an input is the header, a NUL and
 * the tensors, and the length is put before it here. */
static const char *file_with_length(const uint8_t *data, size_t size) {
    size_t header = strnlen((const char *)data, size), rest = size - header - (header < size);
    uint8_t *whole = malloc(8 + size);
    for (size_t i = 0; i < 8; i++)
        whole[i] = (uint8_t)((uint64_t)header >> 8 * i);
    memcpy(whole + 8, data, header);
    memcpy(whole + 8 + header, data + size - rest, rest);
    const char *file = file_of(whole, 8 + header + rest);
    free(whole);
    return file;
}

static void take_without_length(seed_taker *take, const char *file) {
    bytes whole = {0};
    REQUIRE(append_file(&whole, file));
    size_t header = whole.data[0] | whole.data[1] << 8;
    memmove(whole.data + 7, whole.data + 8, header);
    whole.data[7 + header] = '\0';
    take(whole.data + 7, whole.size - 7);
    free(whole.data);
}

static bool run(const uint8_t *data, size_t size) {
    const char *file = file_with_length(data, size);
    model m = {0};
    bool ok = explained(model_open(&m, 1) && model_load(&m, file));
    if (ok)
        use_model(&m, file);
    model_close(&m);
    return ok;
}

static void save_model(const char *kind, const char *file_name) {
    static const uint8_t pixels[16] = {1, 2, 3};
    model m = {.recipe.text = {kind, "2"}, .sample = WGT_SHAPE(1, 4, 4), .layout = CHANNELS_FIRST};
    split train = {WGT_BYTE, 1, sizeof pixels, pixels, NULL};
    journal j = {0};
    wgt_file *file = wgt_file_new(NULL);
    REQUIRE(resolve_recipe(&m.recipe) && model_open(&m, 1) && number_classes(&m.classes, 2));
    REQUIRE(fit_model(&m, train, NULL) && model_rehearse(&m, true));
    for (int step = 0; step < STEPS_PER_EPOCH; step++)
        journal_add_step(&j, 0.5, 1, 1, STEPS_PER_EPOCH);
    journal_end_epoch(&j, (epoch_result){0.5, 1, NAN, NAN});
    REQUIRE(journal_write(&j, mark_of(&j), file) && model_describe(&m, file));
    REQUIRE(wgt_file_save(file, m.store, WGT_SAFETENSORS, file_name) == WGT_OK);
    wgt_file_free(file);
    journal_free(&j);
    model_close(&m);
}

static void make_seeds(seed_taker *take) {
    const char *const kinds[] = {"two-layer", "mlp", "convnet"}, *file = "fuzz-seed.safetensors";
    for (size_t i = 0; i < COUNT(kinds); i++) {
        save_model(kinds[i], file);
        take_without_length(take, file);
        remove(file);
    }
}

const fuzz_target model_target = {"model", run, make_seeds};
