/* The parts that call libpng, libjpeg and libexif. */
#ifndef TOOLS_COMMAND_PICTURES_DECODERS_H
#define TOOLS_COMMAND_PICTURES_DECODERS_H

#include "tools/command/pictures/canvas.h"
#include "tools/command/support/errors.h"

/* Each decodes the stream from its start onto the canvas, and sets the canvas's orientation. */
bool decode_png(FILE *stream, canvas *c);
bool decode_jpeg(FILE *stream, canvas *c);

/* EXIF is a TIFF structure. In a JPEG, this and a NUL come before it. */
#define EXIF_START "Exif\0"

/* Sets the orientation from the TIFF structure, if that states one. */
bool read_orientation(canvas *c, const uint8_t *tiff, size_t size);

static inline bool refuse_for_memory(const canvas *c) {
    return fail("out of memory while decoding %s", c->file);
}

static inline bool refuse_damaged(const canvas *c, const char *cause) {
    return fail("%s is damaged, or of a kind that cannot be decoded: %s; save it again as a PNG or "
                "an 8-bit JPEG",
                c->file, cause);
}

#endif
