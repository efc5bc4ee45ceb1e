/* Names and declares what the caller of exported code sees. */
#include "core/plan/export/export.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_NAME = 48 }; /* of the part of an identifier that comes from a user's name */

/* ---- Names ---- */

/* The prefix keeps a name from being a keyword or a macro. */
static wgi_identifier identifier_for(const char *owner, const char *prefix, const char *name) {
    wgi_identifier result;
    size_t length = (size_t)snprintf(result.text, sizeof result, "%s%s", owner, prefix);
    for (const size_t end = length + LONGEST_NAME; *name && length < end; name++)
        if (*name != '_' && strchr(WGI_WORD_LETTERS, *name))
            result.text[length++] = *name;
        else if (result.text[length - 1] != '_')
            result.text[length++] = '_';
    result.text[length] = '\0';
    return result;
}

/* Counts the uses of an identifier, and returns their number so far. */
static uint64_t count_use(wgi_source *source, wgi_table *uses, const wgi_identifier *name) {
    const uint64_t key = wgi_hash(0, name->text, strlen(name->text)) | 1;
    wgi_entry *entry = wgi_table_put(uses, &source->draft.tape->allocator, key);
    if (!entry)
        wgi_out_of_memory(source->draft.tape, sizeof *entry);
    return entry ? ++entry->number : 0;
}

/* Such as "in_x" or, without a name of its own, "in0". */
static wgi_identifier argument_name(wgi_source *source, wgi_table *uses, const char *prefix,
                                    const char *given, size_t number) {
    wgi_identifier name = identifier_for(prefix, "_", given);
    if (!*given || count_use(source, uses, &name) > 1 || wgi_is_piece(source, name.text))
        (void)snprintf(name.text, sizeof name, "%s%zu", prefix, number);
    return name;
}

/* Names that come out alike all get a hash, so that none depends on the order of the others. */
static void name_parameters(wgi_source *source, wgi_table *uses) {
    const char *owner = source->options.parameters_of;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < source->plan->buffer_count; i++) {
            wgi_place *place = &source->places[i];
            if (!place->buffer.parameter)
                continue;
            const char *given = place->buffer.parameter->name;
            place->name = identifier_for(owner ? owner : source->name, "_param_", given);
            const size_t length = strlen(place->name.text);
            if (count_use(source, uses, &place->name) > 2 && pass)
                (void)snprintf(place->name.text + length, sizeof place->name - length,
                               "_%08" PRIx32, (uint32_t)wgi_hash(0, given, strlen(given)));
        }
}

void wgi_name_interface(wgi_source *source) {
    const wgt_plan *plan = source->plan;
    wgi_table uses = {0};
    source->outputs = wgi_draft_take(&source->draft, plan->output_count * sizeof *source->outputs);
    if (!source->outputs)
        return;
    for (size_t i = 0; i < plan->input_count; i++)
        source->inputs[i].name = argument_name(source, &uses, "in", plan->names[i], i);
    for (size_t i = 0; i < plan->output_count; i++)
        source->outputs[i] =
            argument_name(source, &uses, "out", plan->names[plan->input_count + i], i);
    name_parameters(source, &uses);
    wgi_release(&source->draft.tape->allocator, uses.entries);
}

/* ---- Declarations ---- */

static void say_description(wgi_source *source, wgt_type type, const wgt_shape *shape,
                            const char *name) {
    wgi_say(source, "/* %s %s%s", wgi_type_name(type), wgi_shape_text(shape).text,
            *name ? " " : "");
    if (*name)
        wgi_say_string(source, name);
    wgi_say(source, " */");
}

void wgi_say_signature(wgi_source *source) {
    const wgt_plan *plan = source->plan;
    const size_t inputs = plan->input_count, count = inputs + plan->output_count;
    wgi_say(source, count ? "int %s_run(\n" : "int %s_run(void", source->name);
    for (size_t i = 0; i < count; i++) {
        const bool is_input = i < inputs;
        const wgt_type type = is_input ? plan->inputs[i].type : plan->outputs[i - inputs].type;
        wgi_say(source, "    %s%s *%s%s ", is_input ? "const " : "", wgi_c_type(type),
                is_input ? source->inputs[i].name.text : source->outputs[i - inputs].text,
                i + 1 < count ? "," : "");
        say_description(source, type,
                        is_input ? &plan->inputs[i].shape : &plan->outputs[i - inputs].shape,
                        plan->names[i]);
        wgi_say(source, "\n");
    }
    wgi_say(source, ")");
}

static bool owns(const wgi_source *source, const wgi_place *place) {
    return place->is_used && place->buffer.home != WGI_IN_SLAB &&
           !(place->buffer.parameter && source->options.parameters_of);
}

static void say_macros(wgi_source *source) {
    size_t ram = source->slot_count * sizeof(double), constant = 0;
    for (wgt_type type = 0; type <= WGT_BYTE; type++)
        ram += (source->slab[type] + source->scratch[type]) * wgi_width(type);
    for (const wgi_place *place = source->places;
         place < source->places + source->plan->buffer_count; place++)
        *(place->changes ? &ram : &constant) += owns(source, place) ? place->buffer.size : 0;
    const char *name = source->capitals.text;
    wgi_say(source,
            "/* The static arrays: those that a run writes to, and those that are const. */\n"
            "#define %s_RAM_BYTES %z\n#define %s_CONST_BYTES %z\n\n"
            "/* A bad index or label, or a matrix with no factor; a branch that has flipped. */\n"
            "#define %s_ERROR_VALUE %d\n#define %s_ERROR_BRANCH %d\n\n",
            name, ram, name, constant, name, WGT_ERROR_VALUE, name, WGT_ERROR_BRANCH);
}

void wgi_say_interface(wgi_source *source) {
    say_macros(source);
    wgi_say(source,
            "/* Computes the outputs, of which any may be NULL, and updates the parameters. Arrays "
            "are\n * row-major. Returns 0, or an error, and has then changed no output and no "
            "parameter.\n * Its memory is static, so only one call may run at a time. */\n");
    wgi_say_signature(source);
    wgi_say(source, ";\n");
    for (size_t i = 0; i < source->plan->buffer_count; i++) {
        const wgi_place *place = &source->places[i];
        const wgi_parameter *parameter = place->buffer.parameter;
        if (!parameter || !owns(source, place))
            continue;
        wgi_say(source, "\n");
        say_description(source, parameter->value.type, &parameter->value.shape, parameter->name);
        wgi_say(source, "\nextern %s%s %s[%z];\n", place->changes ? "" : "const ",
                wgi_c_type(place->buffer.type), place->name.text,
                wgi_count(&parameter->value.shape));
    }
    if (source->options.label_count)
        wgi_say(source, "\n#define %s_LABEL_COUNT %z\nextern const char *const %s_labels[%z];\n",
                source->capitals.text, source->options.label_count, source->name,
                source->options.label_count);
}
