/* The library's own definitions, as text.
 *
 * embed.py lists them so that each follows those that it uses. Each is a letter, its names with
 * spaces between them, a NUL, its text and a NUL. The letter is "-" if the float type makes no
 * difference to it, "t" if one text serves both types, and "f" or "d" for float or double alone.
 * The list is packed: a byte of 128 + n repeats n + 4 bytes, from as far back as the next two say.
 */
#include "core/plan/export/export.h"

#include <string.h>

extern const size_t wgi_pieces_size;
extern const unsigned char wgi_packed_pieces[];

/* In a text, these stand before the name of a piece, and for the float type. */
#define USE "\1"
#define REAL "\2"

typedef struct wgi_piece_text {
    const char *text;
    wgt_type type;
    bool is_typed, is_used;
} piece;

static void unpack(char *out, const char *end) {
    for (const unsigned char *in = wgi_packed_pieces; out < end; in++)
        if (*in < 128) {
            *out++ = (char)*in;
        } else {
            const size_t length = *in - 128U + 4;
            memcpy(out, out - (in[1] * 256 + in[2]), length);
            out += length, in += 2;
        }
}

static size_t name_length(const char *text) { return strspn(text, WGI_WORD_LETTERS); }

static uint64_t key_of(const char *name, wgt_type type) {
    return wgi_hash(type, name, name_length(name)) | 1;
}

static void enter(wgi_source *source, const char *names, wgt_type type, piece *found) {
    wgt_tape *tape = source->draft.tape;
    for (const char *name = names; name; name = strchr(name + 1, ' ')) {
        wgi_entry *entry =
            wgi_table_put(&source->pieces_by_name, &tape->allocator, key_of(name + 1, type));
        if (entry)
            entry->pointer = found;
        else
            wgi_out_of_memory(tape, sizeof *entry);
    }
}

void wgi_open_pieces(wgi_source *source) {
    char *all = wgi_draft_take(&source->draft, wgi_pieces_size);
    if (!all)
        return;
    const char *end = all + wgi_pieces_size;
    size_t strings = 0;
    unpack(all, end);
    for (const char *at = all; at != end; at += strlen(at) + 1)
        strings++;
    source->pieces = wgi_draft_take(&source->draft, strings * sizeof(piece));
    for (const char *at = all, *text; at != end && wgi_source_ok(source);
         at = text + strlen(text) + 1) {
        text = at + strlen(at) + 1;
        for (wgt_type type = WGT_FLOAT64; type <= WGT_FLOAT32; type++) {
            if (*at == (type == WGT_FLOAT32 ? 'd' : 'f'))
                continue;
            if (*at != '-' || type == WGT_FLOAT64)
                source->pieces[source->piece_count++] = (piece){text, type, *at != '-', false};
            enter(source, at, type, &source->pieces[source->piece_count - 1]);
        }
    }
}

bool wgi_is_piece(const wgi_source *source, const char *name) {
    return wgi_table_find(&source->pieces_by_name, key_of(name, WGT_FLOAT64)) != NULL;
}

static size_t say_name(wgi_source *source, const char *text, wgt_type type) {
    const wgi_entry *entry = wgi_table_find(&source->pieces_by_name, key_of(text, type));
    piece *found = entry->pointer;
    found->is_used = true;
    wgi_say_raw(source, text, name_length(text));
    if (found->is_typed)
        wgi_say_raw(source, wgi_type_suffix(type), strlen(wgi_type_suffix(type)));
    return name_length(text);
}

size_t wgi_say_piece_name(wgi_source *source, const char *text) {
    return say_name(source, text, source->type);
}

static void say_piece(wgi_source *source, const piece *each) {
    for (const char *at = each->text; *at;) {
        const size_t plain = strcspn(at, USE REAL);
        wgi_say_raw(source, at, plain);
        at += plain;
        if (*at == *REAL)
            wgi_say_raw(source, wgi_c_type(each->type), strlen(wgi_c_type(each->type)));
        at += !*at ? 0 : *at == *USE ? 1 + say_name(source, at + 1, each->type) : 1;
    }
    wgi_say_raw(source, "\n", 1);
}

/* Rehearsing them from the last to the first finds all that the used ones use. */
void wgi_say_pieces(wgi_source *source) {
    for (size_t i = 0; i < source->piece_count; i++) {
        const piece *each = &source->pieces[source->stream ? i : source->piece_count - 1 - i];
        if (each->is_used)
            say_piece(source, each);
    }
}
