/* Creates, grows, rewinds and frees tapes, and keeps their first error. */
#include "core/tape/tape.h"

#include "core/base/options.h"

static void set_limit(wgt_tape *tape) {
    const bool has_chunk = tape->count < tape->chunk_count * WGI_CHUNK;
    const bool fast = has_chunk && !tape->error.status && !tape->check_finite;
    tape->next = has_chunk ? wgi_node_at(tape, tape->count) : NULL;
    tape->limit = fast ? (tape->count / WGI_CHUNK + 1) * WGI_CHUNK : 0;
}

static wgt_tape *empty_tape(const wgt_allocator *allocator, const wgi_hooks *hooks) {
    wgt_tape *tape = wgi_allocate(allocator, sizeof *tape);
    if (!tape)
        return NULL;
    *tape = (wgt_tape){.stamp = 1, .sweep.stamp = 1, .hooks = hooks, .allocator = *allocator};
    tape->cpu = &tape->own_cpu;
    tape->values = tape->gradients = tape->work = (wgi_arena){.allocator = &tape->allocator};
    tape->deferral.results.allocator = tape->deferral.plan.allocator = &tape->allocator;
    tape->deferral.few_bytes = 64 << 10;
    return tape;
}

wgt_tape *wgi_tape_new(const wgt_options *options, const wgi_hooks *hooks) {
    wgt_options known;
    wgi_error error = {0};
    wgi_read_options(&known, options, &error);
    wgt_tape *tape = empty_tape(known.allocator, hooks);
    if (!tape)
        return NULL;
    if (!error.status)
        wgi_cpu_init(tape->cpu, &known, &tape->allocator, &error);
    tape->error = error;
    tape->broken = error.status != WGT_OK;
    tape->check_finite = known.check_finite != 0;
    tape->deferral.always = known.deferred != 0;
    tape->deferral.pauses = tape->check_finite; /* which looks at each value as it is recorded */
    return tape;
}

static wgt_tape *tape_beside(wgt_tape *tape) {
    wgt_tape *other = empty_tape(&tape->allocator, tape->hooks);
    if (other)
        other->cpu = tape->cpu;
    else
        wgi_out_of_memory(tape, sizeof *tape);
    return other;
}

wgt_tape *wgi_inner_tape(wgt_tape *tape) {
    wgt_tape *inner = tape->inner = tape->inner ? tape->inner : tape_beside(tape);
    if (!inner)
        return NULL;
    inner->outer = tape;
    inner->check_finite = tape->check_finite;
    inner->deferral.pauses = 1;
    inner->nesting = tape->nesting + 1;
    wgt_tape_reset(inner);
    inner->after_failure = tape->after_failure;
    return inner;
}

wgt_tape *wgi_scratch_tape(wgt_tape *tape) {
    wgt_tape *scratch = tape_beside(tape);
    if (scratch)
        scratch->deferral.always = true;
    return scratch;
}

static void forget_names(wgt_tape *tape) {
    for (size_t i = 0; tape->names.count && i < tape->names.capacity; i++)
        wgi_release(&tape->allocator, tape->names.entries[i].pointer);
    wgi_table_clear(&tape->names, &tape->allocator);
}

void wgt_tape_free(wgt_tape *tape) {
    while (tape) {
        wgt_tape *inner = tape->inner;
        wgt_allocator allocator = tape->allocator;
        wgi_cpu_free(&tape->own_cpu);
        forget_names(tape);
        wgi_arena_free(&tape->values);
        wgi_arena_free(&tape->gradients);
        wgi_arena_free(&tape->work);
        wgi_drop_results(&tape->deferral.results, 0);
        wgi_free_spare_results(&tape->deferral.results);
        wgi_reused_free(&tape->deferral.plan);
        for (size_t i = 0; i < tape->chunk_count; i++)
            wgi_release(&allocator, wgi_node_at(tape, (uint32_t)i * WGI_CHUNK));
        wgi_release(&allocator, tape->chunks);
        wgi_release(&allocator, tape->sweep.adjoints);
        wgi_release(&allocator, tape->latest_leaves.nodes);
        wgi_release(&allocator, tape->latest_leaves.superseded);
        wgi_release(&allocator, tape->views.entries);
        wgi_release(&allocator, tape->names.entries);
        wgi_release(&allocator, tape->parameters.entries);
        wgi_release(&allocator, tape->gradient_leaves.entries);
        wgi_release(&allocator, tape);
        tape = inner;
    }
}

const char *wgt_tape_kernels(const wgt_tape *tape) {
    return tape && !tape->broken ? tape->cpu->set : "";
}

int wgt_tape_threads(const wgt_tape *tape) {
    return tape && !tape->broken ? (int)wgi_threads(tape->cpu) : 0;
}

const wgt_allocator *wgt_tape_allocator(const wgt_tape *tape) {
    return tape && !tape->broken ? &tape->allocator : NULL;
}

/* ---- Errors ---- */

wgt_status wgt_tape_status(const wgt_tape *tape) {
    return tape ? tape->error.status : WGT_ERROR_MEMORY;
}

const char *wgt_tape_error(const wgt_tape *tape) {
    return tape ? tape->error.text : "out of memory: there is no tape";
}

wgt_var wgi_halt(wgt_tape *tape) {
    set_limit(tape);
    return wgi_failed(tape);
}

wgt_var wgt_fail(wgt_tape *tape, wgt_status status, const char *format, ...) {
    if (!wgi_ok(tape))
        return wgi_failed(tape);
    va_list list;
    va_start(list, format);
    wgi_error_vset(&tape->error, status ? status : WGT_ERROR_ARGUMENT,
                   format ? format : "failed with no message", list);
    va_end(list);
    return wgi_halt(tape);
}

wgt_var wgi_out_of_memory(wgt_tape *tape, size_t size) {
    return wgt_fail(tape, WGT_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", size);
}

void wgi_put_error_aside(wgt_tape *tape, wgi_earlier_error *earlier) {
    *earlier = (wgi_earlier_error){tape->error, tape->deferral.failed};
    wgi_error_clear(&tape->error);
    tape->deferral.failed = 0;
}

void wgi_forgive(wgt_tape *tape) {
    if (tape->error.status == WGT_ERROR_MEMORY)
        return;
    wgi_error_clear(&tape->error);
    tape->deferral.failed = 0;
    set_limit(tape);
}

bool wgi_restore_error(wgt_tape *tape, const wgi_earlier_error *earlier) {
    const bool ok = wgi_ok(tape);
    if (earlier->error.status)
        tape->error = earlier->error, tape->deferral.failed = earlier->node;
    set_limit(tape);
    return ok;
}

bool wgi_is_idle(wgt_tape *tape, const char *call) {
    const bool is_idle = !tape->pinned && !tape->subgraph;
    if (!is_idle)
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "%s: cannot be called from a rule or callback", call);
    return is_idle;
}

void wgi_note_escape(wgt_var x) {
    uint32_t index = wgi_index(x) & ~WGI_GRADIENT_BIT;
    if (x.tape->escape.count || !(wgi_node_at(x.tape, index)->flags & WGI_VARIES))
        return;
    x.tape->escape.node = wgi_index(x);
    x.tape->escape.count = x.tape->count;
}

/* ---- Growing ---- */

void *wgi_take(wgt_tape *tape, wgi_arena *arena, size_t size) {
    void *memory = wgi_arena_take(arena, size);
    if (!memory)
        wgi_out_of_memory(tape, size);
    return memory;
}

/* With a size_t of 32 bits, a list that fits in memory can have a product that wraps around. */
void *wgi_take_array(wgt_tape *tape, wgi_arena *arena, size_t count, size_t size) {
    size_t bytes;
    return wgi_take(tape, arena, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

bool wgi_new_set(wgt_tape *tape, wgi_set *set, uint32_t end) {
    if (wgi_start_set(set, &tape->work, end))
        return true;
    wgi_out_of_memory(tape, end / 8);
    return false;
}

bool wgi_make_room(wgt_tape *tape) {
    if (tape->count < tape->limit)
        return true;
    set_limit(tape);
    if (tape->next)
        return true;
    if (tape->count >= WGI_MAX_NODES) {
        wgt_fail(tape, WGT_ERROR_MEMORY, "a tape holds at most %u nodes", WGI_MAX_NODES);
        return false;
    }
    void *chunks = wgi_grow(&tape->allocator, tape->chunks, sizeof *tape->chunks, tape->chunk_count,
                            &tape->chunk_capacity);
    if (chunks)
        tape->chunks = chunks;
    wgi_node *chunk = chunks ? wgi_allocate(&tape->allocator, WGI_CHUNK * sizeof *chunk) : NULL;
    if (!chunk) {
        wgi_out_of_memory(tape, WGI_CHUNK * sizeof *chunk);
        return false;
    }
    tape->chunks[tape->chunk_count++] = (uintptr_t)chunk - tape->count * sizeof *chunk;
    set_limit(tape);
    return true;
}

/* ---- Dropping nodes: reset and rewind ---- */

static void forget_pending(wgt_tape *tape, uint32_t count) {
    uint32_t *const nodes[] = {&tape->deferral.first, &tape->deferral.unchecked,
                               &tape->deferral.failed, &tape->deferral.loss};
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++)
        *nodes[i] = *nodes[i] > count ? 0 : *nodes[i];
    if (tape->deferral.results.used)
        wgi_drop_results(&tape->deferral.results, count);
}

void wgi_drop_nodes(wgt_tape *tape, uint32_t count) {
    forget_pending(tape, count);
    wgi_drop_latest_leaves(&tape->latest_leaves, count);
    if (tape->assignment > count)
        wgi_drop_assignments(tape, count);
    while (tape->composite && tape->composite->node >= count)
        tape->composite = tape->composite->earlier;
    if (tape->escape.count > count)
        tape->escape.count = 0;
    if (tape->sweep.end > count)
        tape->sweep.end = count;
    if (tape->sweep.count > count)
        tape->sweep.count = count;
    tape->count = count;
    tape->stamp += tape->stamp == UINT32_MAX ? 2 : 1;
    set_limit(tape);
}

static void drop_values(wgt_tape *tape, size_t position) {
    while (tape->scope_change && tape->scope_change->position >= position)
        tape->scope_change = tape->scope_change->earlier;
    wgi_arena_back_to(&tape->values, position);
}

static void clear_error(wgt_tape *tape) {
    if (!tape->broken)
        wgi_error_clear(&tape->error);
    tape->deferral.failed = 0;
    set_limit(tape);
}

void wgt_tape_reset(wgt_tape *tape) {
    if (!tape || !wgi_is_idle(tape, "reset"))
        return;
    wgi_drop_nodes(tape, 0);
    drop_values(tape, 0);
    forget_names(tape);
    wgi_table_clear(&tape->parameters, &tape->allocator);
    wgi_table_clear(&tape->gradient_leaves, &tape->allocator);
    wgi_table_clear(&tape->views, &tape->allocator);
    tape->deferral.depth = 0;
    tape->checkpoints.any = false;
    clear_error(tape);
}

/* The words of a wgt_position. A mark is valid as long as the last node before it is on the
 * tape. */
enum { MARK_TAPE, MARK_LAST_NODE, MARK_VALUES, MARK_FLAGS };
enum { HAD_FAILED = 1, HAD_ESCAPED = 2, DEFERRAL_DEPTH = 4 /* times the depth */ };

wgt_position wgt_mark(const wgt_tape *tape) {
    wgt_position mark = {{0}};
    if (!tape)
        return mark;
    mark.opaque[MARK_TAPE] = (uintptr_t)tape;
    if (tape->count)
        mark.opaque[MARK_LAST_NODE] = wgi_var_at((wgt_tape *)tape, tape->count - 1).id;
    mark.opaque[MARK_VALUES] = tape->pinned ? SIZE_MAX : tape->values.position;
    mark.opaque[MARK_FLAGS] = (tape->error.status ? HAD_FAILED : 0U) |
                              (tape->escape.count ? HAD_ESCAPED : 0U) |
                              (uint64_t)tape->deferral.depth * DEFERRAL_DEPTH;
    return mark;
}

wgt_status wgt_rewind(wgt_tape *tape, wgt_position mark) {
    if (!tape)
        return WGT_ERROR_MEMORY;
    wgt_var last = {tape, mark.opaque[MARK_LAST_NODE]};
    uint32_t count = last.id ? wgi_index(last) + 1 : 0;
    if (mark.opaque[MARK_TAPE] != (uintptr_t)tape) {
        wgt_fail(tape, WGT_ERROR_ARGUMENT, "rewind: the mark belongs to another tape");
    } else if (last.id && !wgi_live_node(last)) {
        wgt_fail(tape, WGT_ERROR_STALE, "rewind: a reset or rewind has dropped the mark's past");
    } else if (count + 1 < wgi_max(tape->pinned, tape->subgraph)) {
        wgt_fail(tape, WGT_ERROR_ARGUMENT,
                 "rewind: a rule or callback may drop only its own nodes");
    } else {
        wgi_drop_nodes(tape, count);
        if (!tape->pinned) /* during a sweep, `values` may be the arena of gradients */
            drop_values(tape, (size_t)mark.opaque[MARK_VALUES]);
        if (!(mark.opaque[MARK_FLAGS] & HAD_ESCAPED))
            tape->escape.count = 0;
        if (tape->deferral.depth > mark.opaque[MARK_FLAGS] / DEFERRAL_DEPTH)
            tape->deferral.depth = (unsigned)(mark.opaque[MARK_FLAGS] / DEFERRAL_DEPTH);
        if (!(mark.opaque[MARK_FLAGS] & HAD_FAILED) && !tape->deferral.failed)
            clear_error(tape);
    }
    return tape->error.status;
}
