/* Reads the EXIF orientation. A camera stores pixels in its sensor's order, however it was held. */
#include "tools/command/pictures/decoders.h"

#include <errno.h>
#include <libexif/exif-data.h>
#include <stdlib.h>

static int64_t orientation_in(ExifData *data) {
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const ExifByteOrder order = exif_data_get_byte_order(data);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        return exif_get_short(entry->data, order);
    if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong))
        return exif_get_long(entry->data, order);
    return 0;
}

/* Returns false if memory runs out. libexif then drops the tag, which would leave the picture
 * sideways, and only errno shows it. */
static bool load_block(canvas *c, const bytes *block) {
    ExifData *data = exif_data_new();
    if (!data)
        return false;
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* add no tags */
    errno = 0;
    exif_data_load_data(data, block->data, (unsigned)block->size);
    const bool has_memory = errno != ENOMEM;
    const int64_t orientation = orientation_in(data);
    if (orientation >= UPRIGHT && orientation <= LAST_ORIENTATION)
        c->orientation = (int)orientation;
    exif_data_unref(data);
    return has_memory;
}

bool read_orientation(canvas *c, const uint8_t *tiff, size_t size) {
    bytes block = {0}; /* as in a JPEG, which is what libexif reads */
    const bool ok = append(&block, EXIF_START, sizeof EXIF_START) && append(&block, tiff, size) &&
                    (load_block(c, &block) || refuse_for_memory(c));
    free(block.data);
    return ok;
}
