#include "tools/command/model/recipe.h"

#include <string.h>

#include "tools/command/support/errors.h"

/* ---- Readers ----------------------------------------------------------------------------- */

static const char *read_hidden(const char *text, void *target) {
    hidden_layers *hidden = target;
    hidden->count = read_list(text, read_count, hidden->sizes, sizeof *hidden->sizes);
    if (hidden->count == 0 && strcmp(text, "none") != 0)
        return "up to 64 layer sizes, such as 100,50, or none";
    return NULL;
}

static const char *read_share(const char *text, void *target) {
    bool ok = !read_nonnegative(text, target) && *(double *)target < 1;
    return ok ? NULL : "a number, 0 or more and below 1";
}

static const char *read_validation(const char *text, void *target) {
    *(double *)target = OWN_VALIDATION;
    return strcmp(text, "own") == 0 || !read_share(text, target)
               ? NULL
               : "a number, 0 or more and below 1, or own";
}

static const char *read_shift(const char *text, void *target) {
    bool ok = !read_seed(text, target) && *(int64_t *)target <= 1000;
    return ok ? NULL : "a whole number from 0 to 1000";
}

static const char *read_train_size(const char *text, void *target) {
    *(int64_t *)target = 0;
    return strcmp(text, "all") == 0 || !read_count(text, target)
               ? NULL
               : "a whole number from 1 to 10^9, or all";
}

static const char *read_init_scale(const char *text, void *target) {
    *(double *)target = AUTO_SCALE;
    return strcmp(text, "auto") == 0 || !read_nonnegative(text, target)
               ? NULL
               : "a number, 0 or more, or auto";
}

/* Sets the int to the text's index in a list such as "a, b or c". */
static const char *read_choice(const char *text, const char *choices, void *target) {
    int index = 0;
    for (const char *word = choices; *word; word += strspn(word, ", ")) {
        size_t length = strcspn(word, ", ");
        if (strncmp(word, "or ", 3) != 0) {
            *(int *)target = index++;
            if (strlen(text) == length && strncmp(text, word, length) == 0)
                return NULL;
        }
        word += length;
    }
    return choices;
}

static const char *read_yes_or_no(const char *text, void *target) {
    return read_choice(text, "no or yes", target);
}

/* ---- The recipes ------------------------------------------------------------------------- */

/* The first settings say what the net is. The others say only how it is trained. */
enum { NET_SETTINGS = 4 };

/* A choice lists its words in the order of its enum. */
static const struct setting {
    const char *name, *placeholder;
    size_t offset;
    flag_reader *read;           /* NULL for a choice */
    const char *help;            /* for a choice, the list */
    const char *presets[MODELS]; /* NULL repeats the previous model's */
} settings[] = {
#define AT(field) offsetof(recipe, field)
    /* clang-format off */
    {"model", "NAME", AT(name), NULL, "two-layer, mlp, convnet, mlp-whitened or convnet-whitened",
     {"two-layer"}},
    {"hidden", "N,...", AT(hidden), read_hidden, "layer sizes or channels, or none",
     {"100", "256,512,512", "32,64,64,128,128"}},
    {"activation", "NAME", AT(activation), NULL, "relu, leaky-relu, gelu, sigmoid, tanh or none",
     {"relu", "gelu", "relu"}},
    {"batch-norm", NULL, AT(batch_norm), read_yes_or_no, "batch norm before each activation",
     {"no", "yes"}},
    {"dropout", "X", AT(dropout), read_share, "share of the hidden activations to drop", {"0"}},
    {"loss", "NAME", AT(loss), NULL, "softmax, svm or squared", {"softmax"}},
    {"smoothing", "X", AT(smoothing), read_share, "label smoothing, for softmax", {"0", "0.1"}},
    {"reg", "X,...", AT(reg), read_nonnegative, "adds X/2 times the squared weights", {"0"}},
    {"optimizer", "NAME", AT(optimizer), NULL,
     "sgd, momentum, nesterov, adam, adamw, rmsprop or muon", {"sgd", "adamw"}},
    {"weight-decay", "X", AT(weight_decay), read_nonnegative, "the optimizer's weight decay",
     {"0", "0.1", "0.05"}},
    {"lr", "X,...", AT(rate), read_positive, "peak learning rate", {"1e-3", "2e-3", "5e-3"}},
    {"lr-decay", "X", AT(rate_decay), read_positive, "its factor after each epoch", {"0.95", "1"}},
    {"warmup", "X", AT(warmup), read_share, "share of the steps in which it rises", {"0", "0.2"}},
    {"schedule", "NAME", AT(schedule), NULL, "flat, linear or cosine", {"flat", "linear"}},
    {"init", "NAME", AT(initialization), NULL, "he, glorot or normal", {"normal", "he"}},
    {"init-scale", "X", AT(init_scale), read_init_scale, "factor on the initial weights, or auto",
     {"1e-3", "0.4"}},
    {"epochs", "N", AT(epochs), read_count, "passes over the samples", {"15", "23", "9"}},
    {"batch-size", "N", AT(batch_size), read_count, "samples in a step", {"100", "256", "128"}},
    {"flip", "yes|no", AT(flip), read_yes_or_no, "mirror each image in every other epoch",
     {"no", "yes"}},
    {"shift", "N", AT(shift), read_shift, "move images by up to N pixels", {"0", "2"}},
    {"validation", "X", AT(validation), read_validation, "share held back, 0 for none, or own",
     {"0.2"}},
    {"train-size", "N", AT(train_size), read_train_size, "train on only N samples", {"all"}},
    {"seed", "N", AT(seed), read_seed, "decides the initial weights and the batches", {"1"}},
    {"precision", "NAME", AT(precision), read_precision, "of the products: float32 or bfloat16",
     {"float32"}},
    {"eager", NULL, AT(eager), read_yes_or_no, "record every step instead of replaying a plan",
     {"no"}},
    /* clang-format on */
};
_Static_assert(sizeof settings / sizeof *settings == SETTINGS, "SETTINGS counts the table");

static int family_of(int name) {
    return name == MLP_WHITENED ? MLP : name == CONVNET_WHITENED ? CONVNET : name;
}

/* Where mlp-whitened and convnet-whitened differ from mlp and convnet. */
static const struct {
    const char *name, *presets[2];
} whitened[] = {
    {"hidden", {"640,640,640", "32,32,128,128,160,160"}},
    {"optimizer", {"muon", "muon"}},
    {"weight-decay", {"0.1", "0.1"}},
    {"lr", {"0.04", "0.04"}},
    {"warmup", {"0.05", "0.05"}},
    {"epochs", {"32", "9"}},
    {"batch-size", {"2000", "250"}},
    {"shift", {"3", "2"}},
};

static const char *preset_of(const struct setting *s, int model) {
    for (size_t i = 0; model >= MODELS && i < sizeof whitened / sizeof *whitened; i++)
        if (strcmp(whitened[i].name, s->name) == 0)
            return whitened[i].presets[model - MLP_WHITENED];
    model = family_of(model);
    while (!s->presets[model])
        model--;
    return s->presets[model];
}

const char *setting_name(size_t index) { return settings[index].name; }

bool is_switch(size_t index) { return !settings[index].placeholder; }

bool goes_unsaid(const recipe *r, size_t index) {
    return settings[index].offset == AT(precision) && !is_bfloat16(r);
}

const char *model_name(const recipe *r) { return r->text[0]; }

static size_t index_of(const char *name) {
    size_t i = 0;
    while (strcmp(settings[i].name, name) != 0)
        i++;
    return i;
}

const char *setting_text(const recipe *r, const char *name) { return r->text[index_of(name)]; }

bool was_typed(const recipe *r, const char *name) { return r->typed[index_of(name)]; }

/* ---- From the command line --------------------------------------------------------------- */

static const char *keep_text(const char *text, void *target) {
    *(const char **)target = text;
    return NULL;
}

static const char *keep_no(const char *text, void *target) {
    (void)text;
    return keep_text("no", target);
}

const flag *with_recipe_flags(const flag *own, recipe *r, recipe_flags *table) {
    *table = (recipe_flags){0};
    flag *flags = table->flags;
    while (own->name)
        *flags++ = *own++;
    for (size_t i = 0; i < SETTINGS; i++) {
        const struct setting *s = &settings[i];
        const char *format = s->presets[1]    ? "%s (%s | %s | %s)"
                             : s->placeholder ? "%s (%s)"
                                              : "%s";
        snprintf(table->help[i], sizeof table->help[i], format, s->help, preset_of(s, TWO_LAYER),
                 preset_of(s, MLP), preset_of(s, CONVNET));
        flags[i] =
            (flag){s->name, s->placeholder, NULL, keep_text, (void *)&r->text[i], table->help[i]};
    }
    flags[SETTINGS] =
        (flag){"no-batch-norm",       NULL, NULL, keep_no, (void *)&r->text[index_of("batch-norm")],
               "leave batch norm out"};
    return table->flags;
}

/* Reads the text of setting i into its field. Returns NULL, or what it should have been. */
static const char *read_setting(recipe *r, size_t i) {
    const struct setting *s = &settings[i];
    void *field = (char *)r + s->offset;
    const char *wanted =
        s->read ? s->read(r->text[i], field) : read_choice(r->text[i], s->help, field);
    r->model = family_of(r->name);
    return wanted;
}

bool resolve_recipe(recipe *r) {
    for (size_t i = 0; i < SETTINGS; i++) {
        r->typed[i] = r->text[i] != NULL;
        if (!r->typed[i])
            r->text[i] = preset_of(&settings[i], r->name);
        const char *wanted = read_setting(r, i);
        if (wanted)
            return fail("--%s must be %s, not '%s'", settings[i].name, wanted, r->text[i]);
    }
    return true;
}

void set_default_model(recipe *r, const char *name) {
    set_default(r, "model", name);
    for (const struct setting *s = settings + 1; s < settings + SETTINGS; s++)
        if (s->offset != AT(loss) && s->offset != AT(validation))
            set_default(r, s->name, preset_of(s, r->name));
}

bool has_typed_recipe(const recipe *r) { return was_typed(r, "model"); }

void set_default(recipe *r, const char *name, const char *text) {
    if (!was_typed(r, name))
        set_text(r, name, text);
}

void set_text(recipe *r, const char *name, const char *text) {
    const size_t i = index_of(name);
    r->text[i] = text;
    read_setting(r, i);
}

void keep_setting(recipe *r, const char *name) { r->typed[index_of(name)] = true; }

/* ---- From and to a file ------------------------------------------------------------------ */

/* A number has many spellings, such as 0.002 and 2e-3. */
static bool mean_the_same(const char *a, const char *b) {
    double x, y;
    return strcmp(a, b) == 0 || (!read_number(a, &x) && !read_number(b, &y) && x == y);
}

static bool may_change(const struct setting *s) {
    return s->offset == AT(epochs) || s->offset == AT(rate) || s->offset == AT(rate_decay);
}

bool read_recipe(recipe *r, const wgt_file *saved, const char *path) {
    for (size_t i = 0; i < SETTINGS; i++) {
        const char *name = settings[i].name, *typed = r->typed[i] ? r->text[i] : NULL;
        const char *own = wgt_file_metadata(saved, name);
        if (typed && may_change(&settings[i]) && !(own && mean_the_same(typed, own)))
            continue;
        r->text[i] = own;
        if (!r->text[i] && i < NET_SETTINGS)
            return fail("%s: its metadata has no \"%s\"", path, name);
        if (!r->text[i])
            continue;
        const char *wanted = read_setting(r, i);
        if (wanted)
            return fail("%s: its %s must be %s, not '%s'", path, name, wanted, r->text[i]);
        if (typed && !mean_the_same(typed, r->text[i]))
            return fail("%s was trained with --%s %s, not %s; of a run's settings, only --epochs, "
                        "--lr and --lr-decay can change",
                        path, name, r->text[i], typed);
    }
    return true;
}

const char *missing_setting(const recipe *r) {
    for (size_t i = 0; i < SETTINGS; i++)
        if (!r->text[i])
            return settings[i].name;
    return NULL;
}

bool write_recipe(const recipe *r, wgt_file *file) {
    for (size_t i = 0; i < SETTINGS; i++)
        if (!goes_unsaid(r, i) &&
            !file_ok(file, wgt_file_set_metadata(file, settings[i].name, r->text[i])))
            return false;
    return true;
}
