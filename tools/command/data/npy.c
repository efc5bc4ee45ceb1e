/* NumPy's .npy files. The library reads those of numbers, and this file those of strings. */
#include <stdlib.h>
#include <wengert_models.h>

#include "tools/command/data/arrays.h"
#include "tools/command/support/errors.h"

enum { HEADER_ROOM = 256 };

/* ---- Numbers ----------------------------------------------------------------------------- */

static bool copy_out(array *a, wgt_store *store, const char *file) {
    if (!wgt_store_has(store, "array"))
        return fail("%s is not a .npy file", file);
    wgt_tape *tape = wgt_tape_new(NULL);
    const wgt_var x = wgt_param(tape, store, "array");
    a->type = wgt_type_of(x) == WGT_INDEX ? WGT_FLOAT64 : wgt_type_of(x);
    a->shape = wgt_shape_of(x);
    const size_t size = wgt_size(x) * width_of(a->type);
    bool ok = tape_ok(tape) && (size > 0 || fail("%s holds no data", file)) &&
              reserve(&a->elements, size);
    if (ok) {
        wgt_read(x, a->type, a->elements.data, wgt_size(x));
        a->elements.size = size;
    }
    ok = ok && tape_ok(tape);
    wgt_tape_free(tape);
    return ok;
}

/* From `contents` or, if that is NULL, from the file. */
static bool read_numbers(array *a, const bytes *contents, const char *file) {
    wgt_store *store = wgt_store_new(NULL);
    wgt_file *reader = wgt_file_new(NULL);
    const bool ok = (contents ? !wgt_file_decode(reader, store, contents->data, contents->size) ||
                                    fail("%s: %s", file, wgt_file_error(reader))
                              : file_ok(reader, wgt_file_load(reader, store, file))) &&
                    copy_out(a, store, file);
    wgt_file_free(reader);
    wgt_store_free(store);
    return ok;
}

/* ---- Strings ----------------------------------------------------------------------------- */

typedef struct strings {
    size_t unit;   /* bytes to a character: 4 for the type '<U', or 1 for '|S'; 0 for no strings */
    size_t length; /* the most characters of one */
    size_t count;
    size_t start;     /* of the first in the file */
    bool are_pickled; /* Python objects, as pandas gives for a column of text */
} strings;

/* Reads a header as NumPy writes it for a list of strings. */
static strings strings_in(const uint8_t *file, size_t size) {
    char header[HEADER_ROOM] = "";
    if (size < 12 || memcmp(file, "\x93NUMPY\1", 7) != 0)
        return (strings){0};
    memcpy(header, file + 10, size - 10 < HEADER_ROOM ? size - 10 : HEADER_ROOM - 1);
    const char *wide = strstr(header, "'<U"), *type = wide ? wide : strstr(header, "'|S");
    const char *shape = strchr(header, '(');
    if (!type || !shape)
        return (strings){.are_pickled = strstr(header, "'|O'") != NULL};
    return (strings){wide ? 4 : 1, strtoul(type + 3, NULL, 10), strtoul(shape + 1, NULL, 10),
                     10 + (size_t)(file[8] | file[9] << 8), false};
}

/* Appends UTF-32 as UTF-8, or a byte as it is. The NULs that pad a string are dropped. */
static bool append_character(bytes *text, const uint8_t *from, size_t unit) {
    uint32_t code = 0;
    for (size_t i = unit; i-- > 0;)
        code = code << 8 | from[i];
    const size_t more = unit == 1 || code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t utf8[4];
    for (size_t i = more; i > 0; i--, code >>= 6)
        utf8[i] = (uint8_t)(0x80 | (code & 0x3f));
    utf8[0] = (uint8_t)(more ? 0xff00U >> (more + 1) | code : code);
    return !utf8[0] || append(text, utf8, more + 1);
}

static bool read_strings(array *a, const bytes *contents, strings s, const char *file) {
    if (s.count == 0 || s.length == 0 ||
        (double)s.start + (double)s.count * (double)s.length * (double)s.unit !=
            (double)contents->size)
        return fail("%s holds text, but is damaged, or is not one list of labels; save samples "
                    "with text as a CSV table",
                    file);
    *a = (array){.shape = WGT_SHAPE((int64_t)s.count), .is_text = true};
    bool ok = true;
    for (size_t i = 0; ok && i < s.count * s.length; i++)
        ok = append_character(&a->elements, contents->data + s.start + i * s.unit, s.unit) &&
             ((i + 1) % s.length != 0 || append(&a->elements, "", 1));
    return ok;
}

bool decode_npy(array *a, const bytes *contents, const char *origin) {
    const strings s = strings_in(contents->data, contents->size);
    if (s.are_pickled)
        return fail(
            "%s holds Python objects; save labels as y.astype(str), and samples as X.astype(float)",
            origin);
    return s.unit ? read_strings(a, contents, s, origin) : read_numbers(a, contents, origin);
}

static bool holds_strings(const char *file) {
    uint8_t start[HEADER_ROOM];
    FILE *stream = is_file(file) ? fopen(file, "rb") : NULL;
    if (!stream)
        return false;
    const size_t size = fread(start, 1, sizeof start, stream);
    fclose(stream);
    const strings s = strings_in(start, size);
    return s.unit != 0 || s.are_pickled;
}

bool read_npy(array *a, const char *file) {
    if (!holds_strings(file))
        return read_numbers(a, NULL, file);
    bytes contents = {0};
    const bool ok = append_file(&contents, file) && decode_npy(a, &contents, file);
    free(contents.data);
    return ok;
}
