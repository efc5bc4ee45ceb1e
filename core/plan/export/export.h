/* A plan while it is being written as C.
 *
 *   export.c     checks the request, and writes the two files
 *   steps.c      writes each step as a function, with the help of
 *     chains.c     which writes products and fused ops,
 *     loops.c      which walks tensors, and each op's `say`
 *   places.c     turns addresses into places in static arrays
 *   interface.c  names and declares what the caller sees
 *   pieces.c     writes the definitions that the steps use, which embed.py has cut out
 *   text.c       writes code, numbers and strings
 *
 * The steps are first rehearsed without a stream, to learn what they use and to meet any error. */
#ifndef CORE_PLAN_EXPORT_EXPORT_H
#define CORE_PLAN_EXPORT_EXPORT_H

#include "core/grid.h"
#include "core/plan/draft.h"
#include "core/plan/export/source.h"

#define WGI_WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { WGI_TYPE_COUNT = WGT_BYTE + 1 };

typedef struct wgi_identifier {
    char text[112];
} wgi_identifier;

/* One of the plan's buffers, or an input. */
typedef struct wgi_place {
    wgi_buffer buffer;
    wgi_identifier name; /* of its array */
    bool is_used, changes;
} wgi_place;

struct wgi_source {
    wgt_plan *plan;
    const char *name;
    wgi_identifier capitals; /* the name, for macros */
    wgt_export_options options;
    wgi_draft draft; /* lends its memory, and its tape holds the first error */

    FILE *stream; /* NULL in a rehearsal */
    int depth;
    bool in_line;

    wgi_place *places, *inputs;
    bool *is_frozen; /* by step: it has been carried out, and its result is a constant */
    wgi_identifier *outputs;
    wgi_table patches;  /* by the address that each fills in */
    wgi_table input_of; /* by patch */
    uint32_t *slots;    /* 1 + each slot's new number, or 0 for a constant */
    size_t slot_count;
    size_t slab[WGI_TYPE_COUNT], scratch[WGI_TYPE_COUNT]; /* in elements */

    struct wgi_piece_text *pieces;
    size_t piece_count;
    wgi_table pieces_by_name;

    /* The step that is being written. */
    size_t step;
    wgt_type type;
    bool can_fail;
    wgi_grid grid;
    const void *operands[WGI_MAX_OPERANDS];
    const int64_t *picks;
};

static inline bool wgi_source_ok(const wgi_source *source) { return wgi_ok(source->draft.tape); }

static inline const char *wgi_c_type(wgt_type type) {
    return (const char *[]){"double", "float", "int64_t", "uint8_t"}[type];
}

/* Ends the names of what exists for each type. */
static inline const char *wgi_type_suffix(wgt_type type) {
    return (const char *[]){"_f64", "_f32", "_i64", "_u8"}[type];
}

/* text.c */
void wgi_say_raw(wgi_source *source, const char *text, size_t length);
void wgi_say_number(wgi_source *source, wgt_type type, const void *number);
void wgi_say_string(wgi_source *source, const char *text); /* also safe within a comment */

/* pieces.c */
void wgi_open_pieces(wgi_source *source);
bool wgi_is_piece(const wgi_source *source, const char *name);
size_t wgi_say_piece_name(wgi_source *source, const char *text); /* returns the name's length */
void wgi_say_pieces(wgi_source *source);

/* places.c. An input has no address, so wgi_address_in gives one that stands for it. */
void wgi_open_places(wgi_source *source);
void *wgi_address_in(const wgi_source *source, void *const *field);
wgi_place *wgi_place_of(wgi_source *source, const void *address, ptrdiff_t *offset);
void wgi_make_constant(wgi_source *source, wgi_place *place, const void *numbers);
wgt_type wgi_type_at(wgi_source *source, const void *address);
void wgi_say_pointer(wgi_source *source, const void *address);
void wgi_say_element(wgi_source *source, size_t operand, bool as_address);
void wgi_say_slot(wgi_source *source, size_t slot);
void wgi_lay_out_places(wgi_source *source);
void wgi_say_memory(wgi_source *source);

/* loops.c */
extern const char wgi_counters[WGT_MAX_RANK + 1];
void wgi_open_grid_loops(wgi_source *source);
void wgi_say_cast(wgi_source *source, wgt_type to, wgt_type from);
void wgi_say_formula(wgi_source *source, unsigned row); /* its name */

/* steps.c. The second writes the steps as functions, or else the calls of those. */
void wgi_freeze_copies(wgi_source *source);
void wgi_say_steps(wgi_source *source, bool as_calls);

/* chains.c */
void wgi_say_chain(wgi_source *source, const void *work);
void wgi_say_matmul(wgi_source *source, const wgi_call *call);

/* interface.c */
void wgi_name_interface(wgi_source *source);
void wgi_say_interface(wgi_source *source);
void wgi_say_signature(wgi_source *source);

#endif
