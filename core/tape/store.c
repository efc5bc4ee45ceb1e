/* The store: named tensors that outlive tapes. */
#include "core/backends/cpu/map.h"
#include "core/base/options.h"
#include "core/tape/value.h"

#include <string.h>

/* One allocation, which holds the parameters that one call added. */
typedef struct block {
    struct block *earlier;
    _Alignas(WGI_ALIGNMENT) char bytes[];
} block;

struct wgt_store {
    block *blocks; /* the latest */
    size_t held;   /* bytes, in all of them */
    wgi_parameter **parameters;
    size_t count, capacity;
    wgi_table by_hash;
    wgt_allocator allocator;
    bool is_sealed;
    wgi_error error;
};

wgt_store *wgt_store_new(const wgt_options *options) {
    wgt_options known;
    wgi_error error;
    if (wgi_read_allocator(&known, options, &error))
        return NULL;
    wgt_store *store = wgi_allocate(known.allocator, sizeof *store);
    if (store)
        *store = (wgt_store){.allocator = *known.allocator};
    return store;
}

void wgt_store_free(wgt_store *store) {
    if (!store)
        return;
    wgt_allocator allocator = store->allocator;
    while (store->blocks) {
        block *latest = store->blocks;
        store->blocks = latest->earlier;
        wgi_release(&allocator, latest);
    }
    wgi_release(&allocator, (void *)store->parameters);
    wgi_release(&allocator, store->by_hash.entries);
    wgi_release(&allocator, store);
}

const char *wgt_store_error(const wgt_store *store) {
    return store ? store->error.text : "out of memory: there is no store";
}

size_t wgt_store_count(const wgt_store *store) { return store ? store->count : 0; }

const char *wgt_store_name(const wgt_store *store, size_t index) {
    return index < wgt_store_count(store) ? store->parameters[index]->name : NULL;
}

/* The hash is seeded with the store's address, so that a hostile file cannot choose names that all
 * fall in one bucket. */
static uint64_t key_of(const wgt_store *store, const char *name) {
    return wgi_hash((uintptr_t)store, name, strlen(name)) | 1;
}

wgi_parameter *wgi_find_parameter(const wgt_store *store, const char *name) {
    const wgi_entry *entry =
        store && name ? wgi_table_find(&store->by_hash, key_of(store, name)) : NULL;
    wgi_parameter *parameter = entry ? entry->pointer : NULL;
    while (parameter && strcmp(parameter->name, name) != 0)
        parameter = parameter->same_hash;
    return parameter;
}

bool wgt_store_has(const wgt_store *store, const char *name) {
    return wgi_find_parameter(store, name) != NULL;
}

static wgt_status pass_on_error(wgt_store *store, const char *call, const char *name,
                                const wgt_tape *tape) {
    return wgi_error_set(&store->error, wgt_tape_status(tape), "%s: \"%s\": %s", call, name,
                         wgt_tape_error(tape));
}

/* Like a commit, a write first runs the tape's pending ops that can fail, such as a guard against
 * NaN. A constant cannot depend on those, so a layer can add its weights without computing
 * anything. */
static bool passes_checks(wgt_var x) {
    if (!x.tape->deferral.unchecked ||
        (!wgi_is_gradient(x) && !(wgi_node_of(x)->flags & WGI_VARIES)))
        return true;
    return x.tape->hooks->evaluate(x.tape, &(wgi_request){&x, 1, .checks = true});
}

/* Clears the last message, and checks what adding and setting have in common. */
static wgt_status look_up_value(wgt_store *store, const char *call, const char *name, wgt_var x,
                                bool needs_data, wgi_tensor *value) {
    wgi_error_clear(&store->error);
    if (!name)
        return wgi_error_set(&store->error, WGT_ERROR_ARGUMENT, "%s: the name is NULL", call);
    if (wgi_ok(x.tape) && wgi_look_up(call, x, false, value) && passes_checks(x) &&
        wgi_look_up(call, x, needs_data, value))
        return WGT_OK;
    return pass_on_error(store, call, name, x.tape);
}

static wgt_status check_role(wgt_store *store, const char *call, const char *name, unsigned role) {
    if (role == WGT_VARIABLE || role == WGT_DATA)
        return WGT_OK;
    return wgi_error_set(&store->error, WGT_ERROR_ARGUMENT,
                         "%s: \"%s\": the role must be WGT_VARIABLE or WGT_DATA", call, name);
}

/* ---- Adding ------------------------------------------------------------------------------ */

/* The arguments of a call that adds tensors. */
typedef struct addition {
    const char *call;
    const wgt_store_entry *entries;
    size_t count;
    wgt_fill_function fill; /* NULL for zeros */
    void *user;
} addition;

static wgt_status check_name_is_new(wgt_store *store, const char *call, const char *name) {
    if (!wgt_store_has(store, name))
        return WGT_OK;
    return wgi_error_set(&store->error, WGT_ERROR_ARGUMENT, "%s: the store already has \"%s\"",
                         call, name);
}

static wgt_status check_entry(wgt_store *store, const char *call, const wgt_store_entry *entry) {
    if (!entry->name) {
        wgi_error_set(&store->error, WGT_ERROR_ARGUMENT, "%s: a name is NULL", call);
        return WGT_ERROR_ARGUMENT;
    }
    if (!wgi_is_type(entry->type))
        return wgi_error_set(&store->error, WGT_ERROR_TYPE, "%s: \"%s\": %d is not a type", call,
                             entry->name, (int)entry->type);
    if (wgi_check_shape(call, &entry->shape, &store->error) ||
        check_role(store, call, entry->name, entry->role))
        return store->error.status;
    return check_name_is_new(store, call, entry->name);
}

/* In a block, a parameter and its name are followed by its elements. Both parts are aligned. */
static size_t header_size(const wgt_store_entry *entry) {
    return wgi_round_up(sizeof(wgi_parameter) + strlen(entry->name) + 1, WGI_ALIGNMENT);
}

static size_t data_size(const wgt_store_entry *entry) {
    const wgi_tensor layout = wgi_dense(entry->type, &entry->shape, NULL);
    return wgi_bytes(&layout);
}

static size_t entry_size(const wgt_store_entry *entry) {
    return header_size(entry) + wgi_round_up(data_size(entry), WGI_ALIGNMENT);
}

static block *new_block(wgt_store *store, const addition *a) {
    size_t size = sizeof(block), data = 0;
    for (size_t i = 0; i < a->count && size <= PTRDIFF_MAX; i++) { /* stops short of overflow */
        size += entry_size(&a->entries[i]);
        data += data_size(&a->entries[i]);
    }
    block *fresh =
        (a->fill ? wgi_allocate_pages : wgi_allocate_zeros)(&store->allocator, size, store->held);
    store->held += fresh ? size : 0;
    if (!fresh)
        wgi_error_set(&store->error, WGT_ERROR_MEMORY, "%s: \"%s\"%s: out of memory for %zu bytes",
                      a->call, a->entries[0].name, a->count > 1 ? " and the rest" : "", data);
    return fresh;
}

/* Makes the parameter in `memory`, and lists it. NULL if the lists cannot grow. */
static wgi_parameter *list_parameter(wgt_store *store, const wgt_store_entry *entry, char *memory) {
    void *list = wgi_grow(&store->allocator, (void *)store->parameters, sizeof(wgi_parameter *),
                          store->count, &store->capacity);
    if (!list)
        return NULL;
    store->parameters = list;
    wgi_entry *bucket =
        wgi_table_put(&store->by_hash, &store->allocator, key_of(store, entry->name));
    if (!bucket)
        return NULL;
    wgi_parameter *parameter = (void *)memory;
    *parameter =
        (wgi_parameter){.value = wgi_dense(entry->type, &entry->shape, memory + header_size(entry)),
                        .role = entry->role,
                        .same_hash = bucket->pointer,
                        .store = store};
    memcpy(parameter->name, entry->name, strlen(entry->name) + 1);
    bucket->pointer = store->parameters[store->count++] = parameter;
    return parameter;
}

static void unlist_latest(wgt_store *store) {
    const wgi_parameter *latest = store->parameters[--store->count];
    wgi_table_find(&store->by_hash, key_of(store, latest->name))->pointer = latest->same_hash;
}

static wgt_status add_entry(wgt_store *store, const addition *a, size_t index, char *memory) {
    const wgt_store_entry *entry = &a->entries[index];
    if (check_name_is_new(store, a->call, entry->name)) /* an earlier entry may have it */
        return store->error.status;
    const wgi_parameter *parameter = list_parameter(store, entry, memory);
    const wgt_status status = !parameter ? WGT_ERROR_MEMORY
                              : a->fill  ? a->fill(a->user, index, parameter->value.data)
                                         : WGT_OK;
    if (status)
        wgi_error_set(&store->error, status, "%s: \"%s\": %s", a->call, entry->name,
                      parameter ? "the fill function failed" : "out of memory");
    return status;
}

static wgt_status add_all(wgt_store *store, const addition *a) {
    for (size_t i = 0; i < a->count; i++)
        if (check_entry(store, a->call, &a->entries[i]))
            return store->error.status;
    block *fresh = a->count ? new_block(store, a) : NULL;
    if (!fresh)
        return store->error.status;
    const size_t count_before = store->count;
    for (size_t i = 0, offset = 0; i < a->count; offset += entry_size(&a->entries[i++])) {
        if (add_entry(store, a, i, fresh->bytes + offset)) {
            while (store->count > count_before)
                unlist_latest(store);
            wgi_release(&store->allocator, fresh);
            return store->error.status;
        }
    }
    fresh->earlier = store->blocks;
    store->blocks = fresh;
    return WGT_OK;
}

wgt_status wgt_store_add_filled(wgt_store *store, const wgt_store_entry *entries, size_t count,
                                wgt_fill_function fill, void *user) {
    if (!store)
        return WGT_ERROR_MEMORY;
    wgi_error_clear(&store->error);
    if (!fill || (count && !entries))
        return wgi_error_set(&store->error, WGT_ERROR_ARGUMENT, "store_add_filled: %s NULL",
                             fill ? "the entries are" : "the fill function is");
    return add_all(store, &(addition){"store_add_filled", entries, count, fill, user});
}

/* A pending constant, such as a layer's initial weights, is computed straight into the store. It
 * can be computed again at any time, so the tape need not keep it. */
static bool is_computed_into_store(wgt_var x) {
    const wgi_node *node = wgi_ok(x.tape) ? wgi_live_node(x) : NULL;
    const unsigned needed = WGI_PENDING | WGI_HAS_DETAILS;
    return node && (node->flags & (needed | WGI_VARIES)) == needed &&
           node->details->op->kind != WGI_VIEW && node->details->op->kernel != WGI_KERNEL_custom;
}

/* Whether x is one 0, broadcast, as an optimizer's new state is. */
static bool is_zeros(const wgi_tensor *x) {
    const wgi_tensor once = wgi_without_repeats(x);
    return x->data && wgi_count(&once.shape) == 1 &&
           memcmp(x->data, &(uint64_t){0}, wgi_width(x->type)) == 0;
}

static wgt_status copy_original(void *user, size_t index, void *data) {
    const wgt_var *x = user;
    wgi_tensor from;
    (void)index;
    if (is_computed_into_store(*x)) {
        x->tape->hooks->evaluate(x->tape, &(wgi_request){x, 1, .into = data});
    } else if (wgi_look_up("store_add", *x, true, &from)) {
        const wgi_tensor to = wgi_dense(from.type, &from.shape, data);
        wgi_copy(x->tape->cpu, &to, &from);
    }
    return wgt_tape_status(x->tape);
}

wgt_status wgt_store_add(wgt_store *store, const char *name, wgt_var value, unsigned role) {
    wgi_tensor given = {0};
    if (!store ||
        look_up_value(store, "store_add", name, value, !is_computed_into_store(value), &given))
        return store ? store->error.status : WGT_ERROR_MEMORY;
    const wgt_store_entry entry = {name, given.type, role, given.shape};
    add_all(store,
            &(addition){"store_add", &entry, 1, is_zeros(&given) ? NULL : copy_original, &value});
    return wgi_ok(value.tape) ? store->error.status
                              : pass_on_error(store, "store_add", name, value.tape);
}

/* ---- Changing ---------------------------------------------------------------------------- */

wgt_status wgi_check_fit(const char *call, const wgi_parameter *parameter, const wgi_tensor *value,
                         wgi_error *error) {
    const wgt_status status = wgi_mismatch(&parameter->value, value);
    if (status)
        wgi_error_set(error, status, "%s: \"%s\" is %s, but the value is %s", call, parameter->name,
                      wgi_tensor_text(&parameter->value).text, wgi_tensor_text(value).text);
    return status;
}

/* The value may be a view of the parameter itself, such as its transpose. */
static wgt_status overwrite(wgt_store *store, wgi_parameter *parameter, wgt_var x,
                            wgi_tensor value) {
    void *copy = NULL;
    if (!wgi_is_gradient(x) && wgi_node_of(x)->flags & WGI_IN_STORE) {
        copy = wgi_allocate(&store->allocator, wgi_bytes(&value));
        if (!copy)
            return wgi_error_set(&store->error, WGT_ERROR_MEMORY, "store_set: out of memory");
        wgi_tensor view = value;
        value = wgi_dense(view.type, &view.shape, copy);
        wgi_copy(x.tape->cpu, &value, &view);
    }
    wgi_copy(x.tape->cpu, &parameter->value, &value);
    wgi_note_write(parameter);
    wgi_release(&store->allocator, copy);
    return WGT_OK;
}

wgt_status wgt_store_set(wgt_store *store, const char *name, wgt_var value) {
    wgi_tensor given = {0};
    if (!store || look_up_value(store, "store_set", name, value, true, &given))
        return store ? store->error.status : WGT_ERROR_MEMORY;
    wgi_parameter *parameter = wgi_find_parameter(store, name);
    if (!parameter)
        return wgi_error_set(&store->error, WGT_ERROR_ARGUMENT,
                             "store_set: the store has no \"%s\"", name);
    if (wgi_check_fit("store_set", parameter, &given, &store->error))
        return store->error.status;
    return overwrite(store, parameter, value, given);
}

wgt_status wgt_store_set_role(wgt_store *store, const char *name, unsigned role) {
    if (!store)
        return WGT_ERROR_MEMORY;
    wgi_error_clear(&store->error);
    wgi_parameter *parameter = wgi_find_parameter(store, name);
    if (!parameter)
        return wgi_error_set(&store->error, WGT_ERROR_ARGUMENT,
                             "store_set_role: the store has no \"%s\"", name ? name : "");
    if (check_role(store, "store_set_role", name, role) || parameter->role == role)
        return store->error.status;
    parameter->role = role;
    wgi_note_write(parameter);
    return WGT_OK;
}

void wgt_store_seal(wgt_store *store, bool sealed) {
    if (store)
        store->is_sealed = sealed;
}

bool wgt_store_is_sealed(const wgt_store *store) { return store && store->is_sealed; }
