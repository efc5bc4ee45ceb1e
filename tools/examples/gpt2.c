/* Fine-tunes a GPT-2 checkpoint from Hugging Face, such as distilbert/distilgpt2, or writes its
 * logits. gpt2_net.c has the net, and docs/models.md shows a run. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpt2_net.h"

static const char usage[] =
    "Usage: gpt2 train FOLDER TOKENS STEPS RATE OUTPUT.safetensors\n"
    "       gpt2 logits FOLDER TOKENS OUTPUT.npy\n"
    "FOLDER has model.safetensors and config.json. TOKENS is a text file of token numbers.\n";

enum { BATCH = 4, LENGTH = 64 };

typedef struct text {
    int64_t *tokens, count;
} text;

static void require(bool condition, const char *subject, const char *fault) {
    if (condition)
        return;
    fprintf(stderr, "gpt2: %s: %s\n", subject, fault);
    exit(1);
}

/* ---- Reading ---- */

static text read_tokens(const char *path) {
    FILE *file = fopen(path, "r");
    require(file, path, "it cannot be read");
    text all = {0};
    size_t room = 0;
    for (char word[32], *end; fscanf(file, "%31s", word) == 1; all.count++) {
        if ((size_t)all.count == room) {
            int64_t *larger = realloc(all.tokens, (room = 2 * room + 1024) * sizeof *larger);
            require(larger, path, "out of memory");
            all.tokens = larger;
        }
        all.tokens[all.count] = strtoll(word, &end, 10);
        require(!*end, word, "that is no token number");
    }
    fclose(file);
    require(all.count >= 2, path, "it needs two tokens or more");
    return all;
}

/* The number after a key of the JSON text, or 0. */
static int64_t number_at(const char *json, const char *key) {
    const char *found = strstr(json, key), *colon = found ? strchr(found, ':') : NULL;
    return colon ? strtoll(colon + 1, NULL, 10) : 0;
}

/* The weights' shapes give every size but the number of heads. */
static gpt2 read_config(const char *folder) {
    static char path[4096], json[1 << 16];
    snprintf(path, sizeof path, "%s/config.json", folder);
    FILE *file = fopen(path, "r");
    require(file, path, "it cannot be read");
    json[fread(json, 1, sizeof json - 1, file)] = '\0';
    fclose(file);
    const gpt2 net = {.blocks = number_at(json, "\"n_layer\""),
                      .heads = number_at(json, "\"n_head\"")};
    require(net.blocks > 0 && net.heads > 0 && strstr(json, "\"gelu_new\""), path,
            "a GPT-2 needs n_layer, n_head and the activation gelu_new");
    return net;
}

static gpt2 load(wgt_file *file, const char *folder) {
    char path[4096];
    gpt2 net = read_config(folder);
    snprintf(path, sizeof path, "%s/model.safetensors", folder);
    net.store = wgt_store_new(NULL);
    const wgt_status status = wgt_file_load(file, net.store, path);
    require(status == WGT_OK, "loading", wgt_file_error(file));
    require(!wgt_store_has(net.store, "lm_head.weight"), path,
            "it has a head of its own, where GPT-2 shares the embedding's weight");
    net.prefix = wgt_store_has(net.store, "wte.weight") ? "" : "transformer.";
    return net;
}

/* ---- The two jobs ---- */

/* On a deferred tape, recording computes nothing, so it takes no memory for the step's values. */
static wgt_tape *deferred_tape(void) {
    return wgt_tape_new(&(wgt_options){.size = sizeof(wgt_options), .deferred = 1});
}

static void check(wgt_tape *tape) {
    require(wgt_tape_status(tape) == WGT_OK, "the net", wgt_tape_error(tape));
}

static void save(wgt_file *file, wgt_store *store, wgt_format format, const char *path) {
    const wgt_status status = wgt_file_save(file, store, format, path);
    require(status == WGT_OK, "saving", wgt_file_error(file));
}

static void write_logits(const gpt2 *net, text all, wgt_file *file, const char *path) {
    wgt_tape *tape = deferred_tape();
    wgt_store *result = wgt_store_new(NULL);
    wgt_var tokens = wgt_tensor(tape, WGT_INDEX, WGT_SHAPE(1, all.count), all.tokens, WGT_DATA);
    wgt_store_add(result, "logits", wgt_select(gpt2_logits(net, tokens, NULL), 0, 0), WGT_DATA);
    check(tape);
    save(file, result, WGT_NPY, path);
    wgt_tape_free(tape);
    wgt_store_free(result);
}

/* One step of AdamW on every weight, from tokens of this shape. Its output is the loss. */
static wgt_plan *compile_step(const gpt2 *net, wgt_shape shape, const int64_t *batch, double rate) {
    wgt_tape *tape = deferred_tape();
    const wgt_optimizer adamw = {.size = sizeof adamw, .method = WGT_ADAMW, .weight_decay = 0.01};
    wgt_var tokens = wgt_tensor(tape, WGT_INDEX, shape, batch, WGT_DATA);
    wgt_var loss = gpt2_loss(net, tokens);
    wgt_optimizer_minimize(&adamw, net->store, loss, wgt_constant(tape, rate));
    wgt_plan *plan = wgt_compile(tape, &tokens, 1, &loss, 1, NULL);
    check(tape);
    wgt_tape_free(tape);
    wgt_plan_bind(plan, 0, WGT_INDEX, shape, batch);
    return plan;
}

/* Each step trains on BATCH passages from random positions in the text. */
static void train(const gpt2 *net, text all, int64_t steps, double rate) {
    const int64_t length = all.count <= LENGTH ? all.count : LENGTH + 1;
    int64_t batch[BATCH * (LENGTH + 1)] = {0};
    wgt_plan *plan = compile_step(net, WGT_SHAPE(BATCH, length), batch, rate);
    for (int64_t step = 1; step <= steps; step++) {
        for (int64_t row = 0; row < BATCH; row++) {
            const uint64_t bits = wgt_random_bits(0, (uint64_t)step, (uint64_t)row);
            memcpy(batch + row * length, all.tokens + bits % (uint64_t)(all.count - length + 1),
                   (size_t)length * sizeof *batch);
        }
        const wgt_status status = wgt_plan_run(plan);
        require(status == WGT_OK, "training", wgt_plan_error(plan));
        printf("step %" PRId64 " loss %.6f\n", step, wgt_plan_item(plan, 0));
        fflush(stdout);
    }
    wgt_plan_free(plan);
}

/* The first `count` tensors are the checkpoint's. The optimizer's state comes after them. */
static void save_weights(wgt_store *store, size_t count, wgt_file *file, const char *path) {
    wgt_tape *tape = wgt_tape_new(NULL);
    wgt_store *weights = wgt_store_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const char *name = wgt_store_name(store, i);
        const wgt_status status =
            wgt_store_add(weights, name, wgt_param(tape, store, name), WGT_VARIABLE);
        require(status == WGT_OK, name, wgt_store_error(weights));
    }
    save(file, weights, WGT_SAFETENSORS, path);
    wgt_tape_free(tape);
    wgt_store_free(weights);
}

static double positive_number(const char *word) {
    char *end;
    const double number = strtod(word, &end);
    require(!*end && number > 0 && number < 1e15, word, "that is no positive number");
    return number;
}

int main(int argc, char **argv) {
    const bool trains = argc == 7 && strcmp(argv[1], "train") == 0;
    if (!trains && (argc != 5 || strcmp(argv[1], "logits") != 0)) {
        fputs(usage, stderr);
        return 2;
    }
    const text all = read_tokens(argv[3]);
    wgt_file *file = wgt_file_new(NULL);
    const gpt2 net = load(file, argv[2]);
    const size_t weights = wgt_store_count(net.store);
    if (trains) {
        train(&net, all, (int64_t)positive_number(argv[4]), positive_number(argv[5]));
        save_weights(net.store, weights, file, argv[6]);
    } else {
        write_logits(&net, all, file, argv[4]);
    }
    wgt_store_free(net.store);
    wgt_file_free(file);
    free(all.tokens);
}
