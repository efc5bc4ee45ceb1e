/* PNG of any colour type and depth, through libpng. */
#include "tools/command/pictures/decoders.h"

#include <png.h>
#include <stdlib.h>

typedef struct decoder {
    canvas *canvas;
    bool lacks_memory;
} decoder;

/* libpng reports a failed allocation like damage, or only warns and drops the chunk. */
static png_voidp on_allocation(png_structp png, png_alloc_size_t size) {
    void *memory = malloc(size);
    ((decoder *)png_get_mem_ptr(png))->lacks_memory |= !memory;
    return memory;
}

static void on_error(png_structp png, png_const_charp cause) {
    const decoder *d = png_get_error_ptr(png);
    if (!d->lacks_memory)
        refuse_damaged(d->canvas, cause);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp cause) { (void)png, (void)cause; }

/* Makes any fault in the pixel data an error, surplus data included. Chunks that do not affect the
 * pixels are not parsed, so they can neither fail nor decompress into a lot of memory. */
static void set_checks(png_structp png) {
    png_set_benign_errors(png, 0);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but tRNS */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* the canvas has its own */
    png_set_chunk_malloc_max(png, 0); /* its 8 MB would also apply to a chunk that is skipped */
}

/* Asks for 16 bits each of red, green, blue and alpha, in this machine's byte order. */
static void set_format(png_structp png) {
    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
}

/* An interlaced picture comes in seven passes, each of which writes some pixels of some rows. */
static void read_rows(png_structp png, png_infop info, canvas *c) {
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < c->height; y++) {
            const bool has_pixels = passes == 1 || PNG_ROW_IN_INTERLACE_PASS(y, pass);
            if (passes > 1 && has_pixels)
                memset(c->row, 0, (size_t)c->width * RGBA * sizeof *c->row);
            png_read_row(png, (png_bytep)c->row, NULL);
            if (has_pixels)
                canvas_add_row(c, y);
        }
}

static bool has_exif(png_structp png, png_infop info) {
    return png_get_valid(png, info, PNG_INFO_eXIf) != 0;
}

static bool read_exif(png_structp png, png_infop info, canvas *c) {
    png_uint_32 size = 0;
    png_bytep tiff = NULL;
    return !png_get_eXIf_1(png, info, &size, &tiff) || read_orientation(c, tiff, size);
}

/* `info` gets the chunks before the pixels, and `end` those after. The first EXIF counts. */
static bool read_png(png_structp png, png_infop info, png_infop end, canvas *c) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    set_checks(png);
    png_read_info(png, info);
    if (!read_exif(png, info, c) ||
        !canvas_start(c, png_get_image_height(png, info), png_get_image_width(png, info)))
        return false;
    set_format(png);
    read_rows(png, info, c);
    png_read_end(png, end);
    return has_exif(png, info) || read_exif(png, end, c);
}

static bool decode_once(FILE *stream, canvas *c) {
    decoder d = {c, false};
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &d, on_error, on_warning, &d,
                                               on_allocation, NULL);
    png_infop info = png_create_info_struct(png), end = png_create_info_struct(png);
    rewind(stream);
    png_init_io(png, stream);
    const bool has_structs = info && end, ok = has_structs && read_png(png, info, end, c);
    png_destroy_read_struct(&png, &info, &end);
    return d.lacks_memory || !has_structs ? refuse_for_memory(c) : ok;
}

/* EXIF may come after the pixels. If it then swaps the width and height, the grid had the wrong
 * shape, and the picture is decoded again. */
bool decode_png(FILE *stream, canvas *c) {
    return decode_once(stream, c) && (canvas_fits_orientation(c) || decode_once(stream, c));
}
