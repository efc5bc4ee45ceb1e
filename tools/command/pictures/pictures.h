/* PNG and JPEG pictures as samples. */
#ifndef TOOLS_COMMAND_PICTURES_PICTURES_H
#define TOOLS_COMMAND_PICTURES_PICTURES_H

#include "tools/command/data/images.h"

/* Whether the file has the signature or the name of any common picture format. read_picture takes
 * only PNG and JPEG. */
bool is_picture(const char *file);

/* Makes one sample of this shape from the middle of the picture, with values from 0 to `white`. */
bool read_picture(images *part, const char *file, wgt_shape sample, double white);

/* In pixels. It decodes the picture. */
bool read_shorter_side(const char *file, double *side);

#endif
