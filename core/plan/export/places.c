/* Turns the plan's addresses into places in static arrays. The slab is laid out anew, without the
 * room that this machine's kernels and threads wanted, and as one array for each type, since C
 * does not let one array hold several. */
#include "core/plan/export/export.h"

#include <string.h>

enum { NUMBERS_IN_A_LINE = 6 };

static void note(wgi_source *source, wgi_table *table, const void *key, const void *value) {
    wgi_entry *entry = wgi_table_put(table, &source->draft.tape->allocator, (uintptr_t)key);
    if (entry)
        entry->pointer = (void *)value;
    else
        wgi_out_of_memory(source->draft.tape, sizeof *entry);
}

static void *noted(const wgi_table *table, const void *key) {
    const wgi_entry *entry = key ? wgi_table_find(table, (uintptr_t)key) : NULL;
    return entry ? entry->pointer : NULL;
}

void wgi_make_constant(wgi_source *source, wgi_place *place, const void *numbers) {
    place->buffer.home = WGI_IN_CONSTANTS;
    place->buffer.source = numbers;
    (void)snprintf(place->name.text, sizeof place->name, "constant_%td", place - source->places);
}

void wgi_open_places(wgi_source *source) {
    const wgt_plan *plan = source->plan;
    source->places = wgi_draft_take(&source->draft, plan->buffer_count * sizeof(wgi_place));
    source->inputs = wgi_draft_take(&source->draft, plan->input_count * sizeof(wgi_place));
    source->slots = wgi_draft_take(&source->draft, plan->slot_count * sizeof *source->slots);
    for (size_t i = 0; i < plan->buffer_count && wgi_source_ok(source); i++) {
        wgi_place *place = &source->places[i];
        place->buffer = plan->buffers[i];
        for (size_t k = 0; place->buffer.parameter && k < plan->update_count; k++)
            place->changes |= plan->updated[k] == place->buffer.parameter;
        if (place->buffer.home == WGI_IN_SLAB)
            (void)snprintf(place->name.text, sizeof place->name, "slab%s",
                           wgi_type_suffix(place->buffer.type));
        else if (place->buffer.home == WGI_IN_CONSTANTS)
            wgi_make_constant(source, place, place->buffer.address);
    }
    for (size_t i = 0; i < plan->input_count && wgi_source_ok(source); i++) {
        source->inputs[i].buffer = (wgi_buffer){.home = WGI_IN_INPUT, .type = plan->inputs[i].type};
        for (const wgi_patch *patch = plan->inputs[i].patches; patch; patch = patch->next) {
            note(source, &source->patches, (const void *)patch->address, patch);
            note(source, &source->input_of, patch, &source->inputs[i]);
        }
    }
}

void *wgi_address_in(const wgi_source *source, void *const *field) {
    void *patch = noted(&source->patches, (const void *)field);
    return patch ? patch : *field;
}

/* NULL for a slot. Buffers that share an address are alive at different steps. */
wgi_place *wgi_place_of(wgi_source *source, const void *address, ptrdiff_t *offset) {
    wgi_place *place = noted(&source->input_of, address);
    *offset = place ? ((const wgi_patch *)address)->offset : 0;
    for (size_t i = 0; !place && i < source->plan->buffer_count; i++) {
        const wgi_buffer *buffer = &source->plan->buffers[i];
        const uintptr_t distance = (uintptr_t)address - (uintptr_t)buffer->address;
        const bool alive = buffer->first <= source->step && source->step <= buffer->last;
        if (distance < buffer->size && (alive || buffer->home != WGI_IN_SLAB))
            place = &source->places[i], *offset = (ptrdiff_t)distance;
    }
    if (place && place->buffer.home == WGI_IN_SLAB)
        *offset += (ptrdiff_t)place->buffer.place;
    if (place)
        *offset /= (ptrdiff_t)wgi_width(place->buffer.type);
    return place;
}

wgt_type wgi_type_at(wgi_source *source, const void *address) {
    ptrdiff_t offset;
    const wgi_place *place = wgi_place_of(source, address, &offset);
    return place ? place->buffer.type : WGT_FLOAT64;
}

/* Slots are numbered anew, since those of constants are left out. */
void wgi_say_slot(wgi_source *source, size_t slot) {
    if (source->slots[slot])
        wgi_say(source, "slots[%z]", (size_t)source->slots[slot] - 1);
    else
        wgi_say_number(source, WGT_FLOAT64, &source->plan->slots[slot]);
}

static size_t slot_at(const wgi_source *source, const void *address) {
    return (size_t)((const double *)address - source->plan->slots);
}

void wgi_say_pointer(wgi_source *source, const void *address) {
    ptrdiff_t offset;
    wgi_place *place = address ? wgi_place_of(source, address, &offset) : NULL;
    if (place) {
        place->is_used = true;
        wgi_say(source, offset ? "&%s[%i]" : "%s", place->name.text, (int64_t)offset);
    } else if (address) {
        wgi_say(source, "&");
        wgi_say_slot(source, slot_at(source, address));
    } else {
        wgi_say(source, "NULL");
    }
}

/* Adds "factor * counter" to a sum, and returns whether that has any terms. */
static bool say_term(wgi_source *source, bool has_terms, int64_t factor, char counter) {
    if (!factor)
        return has_terms;
    wgi_say(source, has_terms ? (factor < 0 ? " - " : " + ") : (factor < 0 ? "-" : ""));
    if (factor != 1 && factor != -1)
        wgi_say(source, "%i * ", factor < 0 ? -factor : factor);
    wgi_say_raw(source, &counter, 1);
    return true;
}

static void say_index(wgi_source *source, size_t operand, ptrdiff_t offset) {
    const wgi_grid *grid = &source->grid;
    bool has_terms = offset != 0;
    wgi_say(source, has_terms ? "[%i" : "[", (int64_t)offset);
    for (int axis = 0, loop = 0; axis < grid->rank; axis++)
        if (grid->size[axis] != 1)
            has_terms =
                say_term(source, has_terms, grid->stride[operand][axis], wgi_counters[loop++]);
    has_terms = say_term(source, has_terms, source->picks ? source->picks[operand] : 0, 'k');
    wgi_say(source, has_terms ? "]" : "0]");
}

void wgi_say_element(wgi_source *source, size_t operand, bool as_address) {
    ptrdiff_t offset;
    wgi_place *place = wgi_place_of(source, source->operands[operand], &offset);
    wgi_say(source, as_address ? "&" : "");
    if (!place) {
        wgi_say_slot(source, slot_at(source, source->operands[operand]));
        return;
    }
    const wgi_buffer *buffer = &place->buffer;
    if (!as_address && buffer->home == WGI_IN_CONSTANTS &&
        buffer->size == wgi_width(buffer->type)) {
        wgi_say_number(source, buffer->type, buffer->source);
        return;
    }
    place->is_used = true;
    wgi_say(source, "%s", place->name.text);
    say_index(source, operand, offset);
}

void wgi_lay_out_places(wgi_source *source) {
    wgi_draft *draft = &source->draft;
    for (wgt_type type = 0; type <= WGT_BYTE; type++) {
        draft->buffers = NULL;
        for (size_t i = 0; i < source->plan->buffer_count; i++) {
            wgi_buffer *buffer = &source->places[i].buffer;
            if (source->places[i].is_used && buffer->type == type)
                buffer->next = draft->buffers, draft->buffers = buffer;
        }
        draft->action_count = source->plan->step_count;
        draft->alignment = wgi_width(type);
        draft->slab_size = draft->live_peak = 0;
        wgi_lay_out_slab(draft);
        source->slab[type] = draft->slab_size / wgi_width(type);
    }
}

static bool is_all_zeros(const char *bytes, size_t size) {
    return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static void say_array(wgi_source *source, const wgi_place *place) {
    const wgi_buffer *buffer = &place->buffer;
    const size_t width = wgi_width(buffer->type), count = buffer->size / width;
    const bool is_shared = buffer->parameter && source->options.parameters_of;
    const char *storage = is_shared ? "extern " : buffer->parameter ? "" : "static ";
    wgi_say(source, "%s%s%s %s[%z]", storage, place->changes || is_shared ? "" : "const ",
            wgi_c_type(buffer->type), place->name.text, count);
    if (is_shared || is_all_zeros(buffer->source, buffer->size)) {
        wgi_say(source, is_shared ? ";\n" : " = {0};\n");
        return;
    }
    wgi_say(source, " = {\n");
    for (size_t i = 0; i < count; i++) {
        wgi_say(source, "%s", i % NUMBERS_IN_A_LINE ? " " : "");
        wgi_say_number(source, buffer->type, (const char *)buffer->source + i * width);
        wgi_say(source, (i + 1) % NUMBERS_IN_A_LINE && i + 1 < count ? "," : ",\n");
    }
    wgi_say(source, "};\n");
}

void wgi_say_memory(wgi_source *source) {
    for (wgt_type type = 0; type <= WGT_BYTE; type++) {
        if (source->slab[type])
            wgi_say(source, "static %s slab%s[%z];\n", wgi_c_type(type), wgi_type_suffix(type),
                    source->slab[type]);
        if (source->scratch[type])
            wgi_say(source, "static %s scratch%s[%z];\n", wgi_c_type(type), wgi_type_suffix(type),
                    source->scratch[type]);
    }
    if (source->slot_count)
        wgi_say(source, "static double slots[%z];\n", source->slot_count);
    for (size_t i = 0; i < source->plan->buffer_count; i++)
        if (source->places[i].is_used && source->places[i].buffer.home != WGI_IN_SLAB)
            say_array(source, &source->places[i]);
}
