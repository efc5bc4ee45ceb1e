/* The settings that decide a run's results. Each is a flag, has a default in each model's recipe,
 * and is saved in the model's file as the text that was typed. */
#ifndef TOOLS_COMMAND_MODEL_RECIPE_H
#define TOOLS_COMMAND_MODEL_RECIPE_H

#include <wengert_models.h>

#include "tools/command/support/flags.h"

enum { SETTINGS = 25 };
enum { TWO_LAYER, MLP, CONVNET, MODELS, MLP_WHITENED = MODELS, CONVNET_WHITENED };
enum { RELU, LEAKY_RELU, GELU, SIGMOID, TANH, NO_ACTIVATION };
enum { SOFTMAX_LOSS, SVM_LOSS, SQUARED_LOSS };
enum { SGD, MOMENTUM, NESTEROV, ADAM, ADAMW, RMSPROP, MUON };
enum { FLAT, LINEAR, COSINE };
enum { AUTO_SCALE = -1 };     /* --init-scale auto */
enum { OWN_VALIDATION = -1 }; /* --validation own */

typedef struct hidden_layers {
    size_t count;
    int64_t sizes[MAX_LIST];
} hidden_layers;

/* Starts as zeros. */
typedef struct recipe {
    const char *text[SETTINGS]; /* borrowed from argv, a file or the defaults */
    bool typed[SETTINGS];       /* on the command line */
    char rate_text[16], epochs_text[24], batch_text[24]; /* hold defaults that were worked out */
    int name;                                            /* --model */
    int model; /* the same, but MLP or CONVNET for a whitened one */
    int activation, loss, optimizer, schedule, initialization, batch_norm, flip, eager;
    wgt_precision precision; /* of the training step alone */
    hidden_layers hidden;
    double dropout, smoothing, rate, rate_decay, warmup, weight_decay, reg, init_scale, validation;
    int64_t epochs, batch_size, shift, seed;
    int64_t train_size; /* 0 for all */
} recipe;

/* Batch norm follows hidden layers, so a linear classifier has none. */
static inline bool has_batch_norm(const recipe *r) { return r->batch_norm && r->hidden.count > 0; }

static inline bool is_bfloat16(const recipe *r) { return r->precision == WGT_PRECISION_BFLOAT16; }

static inline bool is_adaptive(const recipe *r) {
    return r->optimizer == ADAM || r->optimizer == ADAMW || r->optimizer == RMSPROP ||
           r->optimizer == MUON;
}

static inline bool is_whitened(const recipe *r) { return r->name != r->model; }

static inline bool is_regression(const recipe *r) { return r->loss == SQUARED_LOSS; }

/* What a run calls its accuracy, in keys and in sentences. That of a regression is R squared. */
static inline const char *accuracy_key(const recipe *r) { return is_regression(r) ? "r2" : "acc"; }
static inline const char *accuracy_name(const recipe *r) {
    return is_regression(r) ? "explained variance" : "accuracy";
}

/* A subcommand's own flags and then the settings', which store the typed texts. */
enum { MOST_OWN_FLAGS = 16 };
typedef struct recipe_flags {
    flag flags[MOST_OWN_FLAGS + SETTINGS + 2]; /* also --no-batch-norm, and the end */
    char help[SETTINGS][160];
} recipe_flags;

/* Fills the table, from `own` up to its empty entry, and returns its flags. */
const flag *with_recipe_flags(const flag *own, recipe *r, recipe_flags *table);

/* Fills the gaps with the model's defaults, and reads the texts into the other fields. */
bool resolve_recipe(recipe *r);

/* Makes another model the default, and with it the defaults of the settings that were not typed.
 * The loss and the validation part stay, since the data has decided them. */
void set_default_model(recipe *r, const char *name);

/* Whether --model names a recipe. Other options change only their own setting. */
bool has_typed_recipe(const recipe *r);

/* Gives a setting that was not typed another default. The text must outlive the recipe. */
void set_default(recipe *r, const char *name, const char *text);

/* Gives any setting another value. The text must be valid, and outlive the recipe. */
void set_text(recipe *r, const char *name, const char *text);

/* Treats a setting as typed, so that no default replaces it. */
void keep_setting(recipe *r, const char *name);

/* Takes the settings of a saved run, which must outlive the recipe. Only --epochs, --lr and
 * --lr-decay may have been typed with other values. A missing setting never gets a default, or
 * changing a default would change what old files mean. The net's settings are always required, and
 * the others are required to resume. */
bool read_recipe(recipe *r, const wgt_file *saved, const char *path);

/* The name of the first setting that the file lacked, or NULL. */
const char *missing_setting(const recipe *r);

bool write_recipe(const recipe *r, wgt_file *file);

const char *setting_name(size_t index);
bool is_switch(size_t index);

/* Whether files and reports leave the setting out. That is so for --precision float32, which is
 * what a file with no precision means. */
bool goes_unsaid(const recipe *r, size_t index);

const char *model_name(const recipe *r);
const char *setting_text(const recipe *r, const char *name);
bool was_typed(const recipe *r, const char *name);

#endif
