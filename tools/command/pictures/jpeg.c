/* JPEG in grey, colour or CMYK, through libjpeg. */
#include "tools/command/pictures/decoders.h"

#include <setjmp.h>

#include <jpeglib.h>
/* After jpeglib.h, whose settings choose among its messages. */
#include <jerror.h>

/* Every scan of a progressive JPEG is a pass over the picture, however few bytes it has. */
enum { MOST_SCANS = 500, EXIF_MARKER = JPEG_APP0 + 1 };

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, so that a callback can find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    canvas *canvas;
} decoder;

static void give_up(decoder *d, const char *cause) {
    refuse_damaged(d->canvas, cause);
    longjmp(d->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) {
        refuse_for_memory(((decoder *)jpeg)->canvas);
        longjmp(((decoder *)jpeg)->escape, 1);
    }
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    give_up((decoder *)jpeg, cause);
}

/* Where data is missing or corrupt, libjpeg only warns, and makes up pixels. So a warning is
 * treated as an error, unless it is only about a header. Levels of 0 or more are trace messages. */
static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool in_header = ((decoder *)jpeg)->jpeg.input_scan_number == 0;
    const bool is_harmless = code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
                             (code == JWRN_EXTRANEOUS_DATA && in_header);
    if (level < 0 && !is_harmless)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    if (((decoder *)jpeg)->jpeg.input_scan_number > MOST_SCANS)
        give_up((decoder *)jpeg, "it has more than 500 scans");
}

/* XMP has the same marker. */
static bool read_exif(decoder *d) {
    const size_t start = sizeof EXIF_START;
    for (jpeg_saved_marker_ptr marker = d->jpeg.marker_list; marker; marker = marker->next)
        if (marker->data_length > start && memcmp(marker->data, EXIF_START, start) == 0)
            return read_orientation(d->canvas, marker->data + start, marker->data_length - start);
    return true;
}

/* libjpeg gives a component its quantization table at the component's first scan. One with no table
 * had no scan, and would be decoded as a flat colour. */
static void check_components(decoder *d) {
    for (int i = 0; i < d->jpeg.num_components; i++)
        if (!d->jpeg.comp_info[i].quant_table)
            give_up(d, "a colour component has no scan");
}

/* 255 is full ink, except in files with Adobe's marker, where it is none. The light that is left is
 * red = (1 - cyan) (1 - black), and so on. */
static void convert_cmyk(const JSAMPLE *inks, bool is_inverted, uint16_t *pixel) {
    const unsigned flip = is_inverted ? 0 : UINT8_MAX, not_black = inks[3] ^ flip;
    for (int k = RED; k <= BLUE; k++)
        pixel[k] = (uint16_t)(((inks[k] ^ flip) * not_black * 257 + 127) / UINT8_MAX);
}

static void convert_row(const struct jpeg_decompress_struct *jpeg, const JSAMPLE *in,
                        uint16_t *out) {
    for (JDIMENSION x = 0; x < jpeg->output_width;
         x++, in += jpeg->output_components, out += RGBA) {
        if (jpeg->out_color_space == JCS_CMYK)
            convert_cmyk(in, jpeg->saw_Adobe_marker, out);
        else
            for (int k = RED; k <= BLUE; k++)
                out[k] = (uint16_t)(in[k] * 257); /* 255 * 257 = 65,535 */
        out[ALPHA] = UINT16_MAX;
    }
}

static void read_rows(decoder *d) {
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    JSAMPARRAY row =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * RGBA, 1);
    for (int64_t y = 0; y < d->canvas->height; y++) {
        jpeg_read_scanlines(jpeg, row, 1);
        convert_row(jpeg, *row, d->canvas->row);
        canvas_add_row(d->canvas, y);
    }
}

static bool read_jpeg(decoder *d, FILE *stream) {
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    if (setjmp(d->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &d->progress;
    jpeg_stdio_src(jpeg, stream);
    jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (!read_exif(d) || !canvas_start(d->canvas, jpeg->image_height, jpeg->image_width))
        return false;
    if (jpeg->out_color_space != JCS_CMYK)
        jpeg->out_color_space = JCS_RGB;
    jpeg_start_decompress(jpeg);
    check_components(d);
    read_rows(d);
    jpeg_finish_decompress(jpeg);
    return true;
}

bool decode_jpeg(FILE *stream, canvas *c) {
    decoder d = {.progress.progress_monitor = on_progress, .canvas = c};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    const bool ok = read_jpeg(&d, stream);
    jpeg_destroy_decompress(&d.jpeg);
    return ok;
}
