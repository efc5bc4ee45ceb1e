#include "tools/command/pictures/pictures.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/command/pictures/decoders.h"
#include "tools/command/support/text.h"

/* ---- Formats ----------------------------------------------------------------------------- */

/* Each format's signature, and its offset in the file. Only the first two formats are decoded. The
 * others are listed so that an error can name them. */
static const struct {
    const char *name;
    size_t offset;
    const char *mark;
} formats[] = {
    {"PNG", 0, "\x89PNG"},
    {"JPEG", 0, "\xff\xd8\xff"},
    {"BMP", 0, "BM"},
    {"GIF", 0, "GIF8"},
    {"WebP", 8, "WEBP"},
    {"TIFF", 0, "II"},
    {"TIFF", 0, "MM"},
    {"AVIF", 4, "ftypavi"},
    {"HEIC or video", 4, "ftyp"},
    {"JPEG XL", 0, "\xff\x0a"},
    {"JPEG XL", 4, "JXL "},
    {"JPEG 2000", 4, "jP  "},
    {"Photoshop", 0, "8BPS"},
    {"QOI", 0, "qoif"},
    {"OpenEXR", 0, "v/1\x01"},
    {"PDF", 0, "%PDF"},
    {"SVG", 0, "<svg"},
    {"SVG or XML", 0, "<?xml"},
    {"PBM", 0, "P1"},
    {"PGM", 0, "P2"},
    {"PPM", 0, "P3"},
    {"PBM", 0, "P4"},
    {"PGM", 0, "P5"},
    {"PPM", 0, "P6"},
};
enum {
    FORMAT_PNG,
    FORMAT_JPEG,
    UNKNOWN_FORMAT = sizeof formats / sizeof *formats,
    UNREADABLE,
    NO_PICTURE
};

/* Some formats have no mark, and a failed download may leave a web page under a picture's name. */
static bool has_name_of_picture(const char *file) {
    static const char *const suffixes[] = {".png", ".jpg", ".jpeg", ".ico", ".tga", ".pcx", ".svg"};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
        if (has_suffix(file, suffixes[i]))
            return true;
    return false;
}

/* A safetensors file may start with any four bytes, so it could match a signature. The four zeros
 * and the brace that follow tell it apart. */
static size_t format_of(const char *file) {
    char start[16] = {0};
    struct stat status;
    if (stat(file, &status) == 0 &&
        !S_ISREG(status.st_mode)) /* looking at a pipe would use up its first bytes */
        return NO_PICTURE;
    FILE *stream = fopen(file, "rb");
    if (!stream) /* a link to nothing, say, which must not quietly drop out of a data set */
        return has_name_of_picture(file) ? UNREADABLE : NO_PICTURE;
    const size_t size = fread(start, 1, sizeof start, stream);
    fclose(stream);
    if (memcmp(start, "\x93NUMPY", 6) == 0 || memcmp(start + 4, "\0\0\0\0{", 5) == 0)
        return NO_PICTURE;
    for (size_t i = 0; i < UNKNOWN_FORMAT; i++) {
        const size_t offset = formats[i].offset, length = strlen(formats[i].mark);
        if (offset + length <= size && memcmp(start + offset, formats[i].mark, length) == 0)
            return i;
    }
    return has_name_of_picture(file) ? UNKNOWN_FORMAT : NO_PICTURE;
}

bool is_picture(const char *file) { return format_of(file) != NO_PICTURE; }

/* ---- Reading ----------------------------------------------------------------------------- */

#ifdef HAVE_PICTURES

static bool decode(canvas *c, size_t format) {
    FILE *stream = fopen(c->file, "rb");
    if (!stream)
        return fail("cannot read %s: %s", c->file, strerror(errno));
    const bool ok = (format == FORMAT_PNG ? decode_png : decode_jpeg)(stream, c);
    fclose(stream);
    return ok;
}

#else

static bool decode(canvas *c, size_t format) {
    (void)format;
    return fail("%s is a picture, and this build has no decoders; install libpng-dev, libjpeg-dev "
                "and libexif-dev and build again, or give a .npy array",
                c->file);
}

#endif

/* Call it right after format_of, which may have set errno. */
static bool check_request(const char *file, size_t format, wgt_shape sample, double white) {
    if (format == UNREADABLE)
        return fail("cannot read %s: %s", file, strerror(errno));
    if (format > FORMAT_JPEG)
        return fail("%s is %s, but only PNG and JPEG pictures are read; convert it", file,
                    format < UNKNOWN_FORMAT ? formats[format].name : "in an unknown format");
    if (sample.rank != IMAGE_RANK || sample.size[CHANNELS] > RGBA)
        return fail("%s is a picture, but the model takes samples of the shape %s; give it a .npy "
                    "array",
                    file, text_of_shape(sample).text);
    return white != 0 ||
           fail("%s is a picture, but the model was trained on numbers that are not known to run "
                "from 0 to 1 or to 255; give it a .npy array, scaled as they were",
                file);
}

static bool check_not_blank(const canvas *c) {
    return !canvas_is_blank(c) ||
           fail("%s is blank on the white ground that fills its transparent parts; save it with an "
                "opaque background",
                c->file);
}

bool read_picture(images *part, const char *file, wgt_shape sample, double white) {
    const size_t format = format_of(file);
    canvas c = {.file = file, .sample = sample, .orientation = UPRIGHT};
    *part = (images){.type = WGT_FLOAT32, .sample = sample, .count = 1};
    const bool ok = check_request(file, format, sample, white) && decode(&c, format) &&
                    check_not_blank(&c) &&
                    reserve(&part->pixels, (size_t)features_of(sample) * sizeof(float));
    if (ok)
        canvas_read(&c, white, (float *)part->pixels.data);
    canvas_free(&c);
    return ok;
}

bool read_shorter_side(const char *file, double *side) {
    const size_t format = format_of(file);
    canvas c = {.file = file, .sample = WGT_SHAPE(1, 1, 1), .orientation = UPRIGHT};
    const bool ok = check_request(file, format, c.sample, 1) && decode(&c, format);
    *side = (double)(c.height < c.width ? c.height : c.width);
    canvas_free(&c);
    return ok;
}
