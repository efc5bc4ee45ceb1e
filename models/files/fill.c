#include "models/files/fill.h"

#include "models/files/tensor_data.h"
#include "models/names.h"
#include "models/optimizers/migration.h"
#include "models/shapes.h"

static const char cure[] = "an empty store takes any file";

/* A load into a store that already has tensors. */
typedef struct overwriting {
    const wgi_job *job;
    const wgi_contents *contents;
    wgt_store *store;
    size_t nodes;  /* the tape's length after checking the file's tensors */
    bool migrates; /* the file has an optimizer's state in version 1 */
} overwriting;

/* ---- The tensors that the store lacks ---------------------------------------------------- */

typedef struct adding {
    const wgi_contents *contents;
    const wgt_store_entry *entries;
    size_t next; /* in the contents: the entries are some of those, in the same order */
} adding;

static wgt_status read_entry(void *user, size_t index, void *data) {
    adding *a = user;
    while (wgi_listed_at(a->contents, a->next)->name != a->entries[index].name)
        a->next++;
    const wgi_listed *tensor = wgi_listed_at(a->contents, a->next);
    wgi_read_tensor(tensor, a->entries[index].type, data);
    return wgt_tape_status(tensor->source->job.tape);
}

static bool check_added(const wgi_job *job, const wgt_store *store, wgt_status status) {
    return status == WGT_OK || wgi_refuse(job, status, "%s", wgt_store_error(store));
}

/* Reads them straight into the store, all or none. A store that is not empty may lack only
 * counters and an optimizer's state, so what it gets takes no gradient. */
static bool add_lacking(const wgi_job *job, const wgi_contents *contents, wgt_store *store) {
    wgi_memory memory = {0};
    if (!wgi_reserve(job, &memory, contents->count * sizeof(wgt_store_entry)))
        return false;
    wgt_store_entry *entries = memory.data;
    size_t count = 0;
    for (size_t i = 0; i < contents->count; i++) {
        const wgi_listed *tensor = wgi_listed_at(contents, i);
        const unsigned role = wgt_store_count(store) ? WGT_DATA : tensor->role;
        if (!wgt_store_has(store, tensor->name))
            entries[count++] =
                (wgt_store_entry){tensor->name, tensor->encoding->type, role, tensor->shape};
    }
    const wgt_status status =
        wgt_store_add_filled(store, entries, count, read_entry, &(adding){contents, entries, 0});
    wgi_give_back(job, &memory);
    return check_added(job, store, status);
}

/* ---- The tensors that both have ---------------------------------------------------------- */

static bool check_fit(const overwriting *load, const wgi_listed *tensor) {
    wgt_var target = wgt_param(load->job->tape, load->store, tensor->name);
    wgt_type type = wgt_type_of(target), given = tensor->encoding->type;
    bool type_fits = type == given || (is_float(type) && is_float(given));
    return (type_fits && has_shape(target, tensor->shape)) ||
           wgi_refuse(&tensor->source->job, type_fits ? WGT_ERROR_SHAPE : WGT_ERROR_TYPE,
                      "\"%.100s\" is %s %s in the file, but %s %s in the store", tensor->name,
                      tensor->encoding->safetensors, text_of(tensor->shape).text,
                      wgi_encoding_of(type)->safetensors, text_of(wgt_shape_of(target)).text);
}

/* Whether the tensor goes through an assignment, and is not just added to the store. */
static bool is_assigned(const overwriting *load, const wgi_listed *tensor) {
    return load->migrates || wgt_store_has(load->store, tensor->name);
}

static wgt_type type_in_store(const overwriting *load, const wgi_listed *tensor) {
    return wgt_store_has(load->store, tensor->name)
               ? wgt_type_of(wgt_param(load->job->tape, load->store, tensor->name))
               : tensor->encoding->type;
}

/* The bytes in which a tensor waits for the commit, rounded up to keep the next one aligned. */
static size_t staged_size(const overwriting *load, const wgi_listed *tensor) {
    const wgt_type type = type_in_store(load, tensor);
    if (!is_assigned(load, tensor) || wgi_borrow_tensor(tensor, type))
        return 0;
    return (wgi_loaded_size(tensor, type) + 7) / 8 * 8;
}

/* A read can fail at the last byte, and the store must then be as it was. So the new values first
 * go into `staged`, one after another and in the store's types. */
static bool stage_all(const overwriting *load, wgi_memory *staged) {
    size_t total = 1, offset = 0; /* never empty, so that every tensor has an address */
    for (size_t i = 0; i < load->contents->count && total < WGI_TOO_MANY_BYTES; i++)
        total += staged_size(load, wgi_listed_at(load->contents, i));
    bool ok = wgi_job_ok(load->job) && wgi_reserve(load->job, staged, total);
    for (size_t i = 0; ok && i < load->contents->count; i++) {
        const wgi_listed *tensor = wgi_listed_at(load->contents, i);
        const size_t size = staged_size(load, tensor);
        ok = !size ||
             wgi_read_tensor(tensor, type_in_store(load, tensor), (char *)staged->data + offset);
        offset += size;
    }
    return ok;
}

static void assign_all(const overwriting *load, const char *staged) {
    wgt_tape *tape = load->job->tape;
    for (size_t i = 0; i < load->contents->count && wgi_job_ok(load->job); i++) {
        const wgi_listed *tensor = wgi_listed_at(load->contents, i);
        if (!is_assigned(load, tensor))
            continue;
        const wgt_type type = type_in_store(load, tensor);
        const void *borrowed = wgi_borrow_tensor(tensor, type),
                   *data = borrowed ? borrowed : staged;
        staged += staged_size(load, tensor);
        wgt_assign(wgt_param(tape, load->store, tensor->name),
                   wgt_tensor(tape, type, tensor->shape, data, WGT_DATA | WGT_BORROW));
    }
}

/* Checking a tensor's fit puts its leaf on the tape. So the file had this tensor if its leaf is
 * among the first `load->nodes`; otherwise wgt_param makes the leaf only now. */
static bool is_in_file(const overwriting *load, const char *name) {
    return wgt_node_index(wgt_param(load->job->tape, load->store, name)) < load->nodes;
}

/* ---- Optimizers' state, which need not match --------------------------------------------- */
/* A weight has state only from its first step on, so the file and the store may differ in which
 * weights have any. */

/* Cuts a name at its last dot, and returns whether it had one. */
static bool cut_last_part(wgi_state_name *name) {
    char *dot = strrchr(name->text, '.');
    if (dot)
        *dot = '\0';
    return dot != NULL;
}

/* The tensor's name without its last part. False if the name is too long for an optimizer's. */
static bool find_stem(const char *tensor, wgi_state_name *stem) {
    return snprintf(stem->text, sizeof stem->text, "%s", tensor) < (int)sizeof stem->text &&
           cut_last_part(stem);
}

static bool store_has(const overwriting *load, const wgi_state_name *stem, const char *part,
                      wgi_state_name *name) {
    return join_names(name->text, sizeof name->text, stem->text, part) &&
           wgt_store_has(load->store, name->text);
}

/* Whether the tensor is an optimizer's state for one weight, such as "opt.fc1.weight.momentum". If
 * so, sets `stem` to "opt.fc1.weight" and `settings` to "opt.settings", which the store has. */
static bool is_weights_state(const overwriting *load, const char *tensor, wgi_state_name *stem,
                             wgi_state_name *settings) {
    if (!(has_part(tensor, WGI_STEP) || has_part(tensor, WGI_MOMENTUM) ||
          has_part(tensor, WGI_SQUARES)) ||
        !find_stem(tensor, stem))
        return false;
    for (wgi_state_name optimizer = *stem; cut_last_part(&optimizer);)
        if (store_has(load, &optimizer, WGI_SETTINGS, settings))
            return true;
    return false;
}

static bool is_layers_count(const char *tensor, wgt_type type) {
    return type == WGT_INDEX &&
           (has_part(tensor, WGI_BATCH_COUNT) || after_prefix(tensor, WGI_DROPOUT_COUNTS));
}

static bool store_may_lack(const overwriting *load, const wgi_listed *tensor) {
    wgi_state_name stem, name;
    if (is_layers_count(tensor->name, tensor->encoding->type))
        return true;
    return is_weights_state(load, tensor->name, &stem, &name) &&
           !store_has(load, &stem, WGI_STEP, &name) && !store_has(load, &stem, WGI_MOMENTUM, &name);
}

/* Whether these are the settings of an optimizer whose state the file has in version 1. */
static bool needs_migration(const overwriting *load, const char *tensor,
                            wgi_state_name *optimizer) {
    if (!has_part(tensor, WGI_SETTINGS) || !find_stem(tensor, optimizer) ||
        is_in_file(load, tensor))
        return false;
    for (size_t i = 0; i < load->contents->count; i++)
        if (after_prefix(wgi_listed_at(load->contents, i)->name, optimizer->text))
            return true;
    return false;
}

static bool refuse_missing(const overwriting *load, const char *tensor) {
    return wgi_refuse(load->job, WGT_ERROR_ARGUMENT, "%s \"%.100s\"; %s",
                      load->contents->is_joined ? "no shard has" : "the file has no", tensor, cure);
}

/* Handles a tensor that the store has and the file lacks. A layer's counter keeps its value, since
 * PyTorch may not save one. An optimizer's state is reset to 0. Any other is an error. */
static bool settle_missing(overwriting *load, const char *tensor) {
    wgi_state_name stem, settings;
    const wgt_var x = wgt_param(load->job->tape, load->store, tensor);
    if (is_layers_count(tensor, wgt_type_of(x)))
        return true;
    if (needs_migration(load, tensor, &stem)) {
        load->migrates = true;
        return true;
    }
    if (!is_weights_state(load, tensor, &stem, &settings))
        return refuse_missing(load, tensor);
    if (!is_in_file(load, settings.text)) /* the migration sets the counts */
        return has_part(tensor, WGI_STEP) || refuse_missing(load, tensor);
    return wgt_assign(x, wgt_full(x.tape, wgt_type_of(x), wgt_shape_of(x), 0)) == WGT_OK;
}

/* State that is to be migrated must be in the store first, and must not be seen before its
 * migration. So it starts as zeros, which mean the same as no state. */
static bool add_blank_state(const overwriting *load) {
    for (size_t i = 0; i < load->contents->count; i++) {
        const wgi_listed *tensor = wgi_listed_at(load->contents, i);
        if (wgt_store_has(load->store, tensor->name))
            continue;
        const wgt_var zeros = wgt_full(load->job->tape, tensor->encoding->type, tensor->shape, 0);
        if (!check_added(load->job, load->store,
                         wgt_store_add(load->store, tensor->name, zeros, WGT_DATA)))
            return false;
    }
    return true;
}

static void migrate(const overwriting *load, const char *tensor) {
    wgt_tape *tape = load->job->tape;
    wgi_state_name optimizer;
    double settings[WGI_SETTING_COUNT];
    if (needs_migration(load, tensor, &optimizer) &&
        wgt_read(wgt_param(tape, load->store, tensor), WGT_FLOAT64, settings, WGI_SETTING_COUNT) ==
            WGT_OK)
        wgi_migrate_state(tape, load->store, optimizer.text, settings);
}

/* ---- The load ---------------------------------------------------------------------------- */

static bool match_names(overwriting *load) {
    for (size_t i = 0; i < load->contents->count && wgi_job_ok(load->job); i++) {
        const wgi_listed *tensor = wgi_listed_at(load->contents, i);
        if (wgt_store_has(load->store, tensor->name))
            check_fit(load, tensor);
        else if (!store_may_lack(load, tensor))
            wgi_refuse(&tensor->source->job, WGT_ERROR_ARGUMENT, "the store has no \"%.100s\"; %s",
                       tensor->name, cure);
    }
    load->nodes = wgt_node_count(load->job->tape);
    for (size_t i = 0; i < wgt_store_count(load->store) && wgi_job_ok(load->job); i++)
        if (!is_in_file(load, wgt_store_name(load->store, i)))
            settle_missing(load, wgt_store_name(load->store, i));
    return wgi_job_ok(load->job);
}

/* Adding what the store lacks is the last step that can fail. */
static bool overwrite_all(const wgi_job *job, const wgi_contents *contents, wgt_store *store) {
    overwriting load = {.job = job, .contents = contents, .store = store};
    wgi_memory staged = {0};
    if (match_names(&load) && stage_all(&load, &staged) &&
        (!load.migrates || add_blank_state(&load)))
        assign_all(&load, staged.data);
    for (size_t i = 0; i < wgt_store_count(store) && wgi_job_ok(job); i++)
        migrate(&load, wgt_store_name(store, i));
    const bool ok =
        wgi_job_ok(job) && add_lacking(job, contents, store) && wgt_commit(job->tape) == WGT_OK;
    wgi_give_back(job, &staged);
    return ok;
}

static bool has_weights(const wgi_contents *contents) {
    for (size_t i = 0; i < contents->count; i++)
        if (wgi_listed_at(contents, i)->role == WGT_VARIABLE &&
            is_float(wgi_listed_at(contents, i)->encoding->type))
            return true;
    return false;
}

bool wgi_fill_store(const wgi_job *job, const wgi_contents *contents, wgt_store *store) {
    if (!(wgt_store_count(store) ? overwrite_all : add_lacking)(job, contents, store))
        return false;
    if (has_weights(contents))
        wgt_store_seal(store, true);
    return true;
}
